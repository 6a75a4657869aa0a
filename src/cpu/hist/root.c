/* Starts a tree: samples the rows, quantises the gradients to integers, and gives the root its rows
 * and their sums. Each pass runs in parallel over the chunks of the row partition. */

typedef struct gbti_root_job {
    gbti_grower *grower;
    gbti_expand_entry *root;
    const gbti_gradient_pair *gradients; /* output-major */
    float norm_threshold;
    gbti_pool pool;
} gbti_root_job;

static void gbti_run_root_pass(gbti_root_job *job, gbti_range_job pass) {
    const gbti_grower *grower = job->grower;
    gbti_parallel_for(&job->pool, grower->binned->rows, grower->partition.chunk_rows, pass, job);
}

/* Runs a pass in which each thread adds to 64-bit counters, the first `bytes` of its `counts`. The
 * totals over all threads and ranks end up in the first thread's. */
static gbt_status gbti_run_counting_pass(gbti_root_job *job, gbti_range_job pass, size_t bytes,
                                         gbt_error *error) {
    const gbti_grower *grower = job->grower;
    const gbti_thread_scratch *thread_scratch = grower->thread_scratch;
    size_t workers = gbti_max(gbti_worker_count(&job->pool, grower->partition.chunk_count, 1), 1);
    size_t count = bytes / sizeof(uint64_t);
    uint64_t *totals = (uint64_t *)thread_scratch->counts;
    for (size_t worker = 0; worker < workers; worker++) {
        memset(thread_scratch[worker].counts, 0, bytes);
    }
    gbti_run_root_pass(job, pass);
    for (size_t worker = 1; worker < workers; worker++) {
        const uint64_t *counts = (const uint64_t *)thread_scratch[worker].counts;
        for (size_t i = 0; i < count; i++) {
            totals[i] += counts[i];
        }
    }
    return gbti_allreduce(grower->job->ctx.comm, (int64_t *)totals, count, error);
}

static inline float gbti_row_gradient_norm(const gbti_root_job *job, size_t row) {
    return gbti_gradient_norm(job->gradients + row, job->grower->outputs,
                              job->grower->binned->rows);
}

static void gbti_count_norms(void *context, size_t begin, size_t end, size_t worker) {
    const gbti_root_job *job = (const gbti_root_job *)context;
    uint64_t *buckets = (uint64_t *)job->grower->thread_scratch[worker].counts;
    for (size_t row = begin; row < end; row++) {
        buckets[gbti_norm_bucket(gbti_row_gradient_norm(job, row))]++;
    }
}

/* For sampling_method=gradient_based. */
static gbt_status gbti_choose_norm_threshold(gbti_root_job *job, gbt_error *error) {
    const gbti_grower *grower = job->grower;
    const uint64_t *buckets = (const uint64_t *)grower->thread_scratch->counts;
    GBTI_TRY(
        gbti_run_counting_pass(job, gbti_count_norms, GBTI_NORM_BUCKETS * sizeof *buckets, error));
    uint64_t rows = gbti_comm_total_rows(grower->job->ctx.comm, grower->binned->rows);
    job->norm_threshold = gbti_norm_threshold(buckets, rows, grower->config->rows.share);
    return GBT_OK;
}

/* Lists a chunk's sampled rows before its others. Their gradients, scaled for the sampling, go to
 * `quantised`, where they are later quantised in place. */
static void gbti_sample_chunk(void *context, size_t begin, size_t end, size_t worker) {
    const gbti_root_job *job = (const gbti_root_job *)context;
    const gbti_grower *grower = job->grower;
    gbti_row_sampling sampling = grower->config->rows;
    size_t rows = grower->binned->rows;
    uint64_t first_row = gbti_comm_first_row(grower->job->ctx.comm);
    gbti_partitioner partitioner = {grower->partition.row_indices + begin,
                                    grower->thread_scratch[worker].spare_rows, 0, 0};
    for (size_t row = begin; row < end; row++) {
        float norm = sampling.by_gradient ? gbti_row_gradient_norm(job, row) : 0;
        float factor = gbti_row_factor(&sampling, first_row + row, norm, job->norm_threshold);
        for (size_t k = 0; k < grower->outputs; k++) {
            grower->quantised[k * rows + row] =
                gbti_apply_row_weight(job->gradients[k * rows + row], factor);
        }
        gbti_partition_row(&partitioner, (uint32_t)row, factor == 0);
    }
    size_t chunk = begin / grower->partition.chunk_rows;
    gbti_span sampled = {(uint32_t)begin, (uint32_t)(begin + gbti_finish_partition(partitioner))};
    gbti_span left_out = {sampled.end, (uint32_t)end};
    job->root->spans[chunk] = sampled;
    job->root->spans[grower->partition.chunk_count + chunk] = left_out;
}

static void gbti_list_chunk_rows(const gbti_root_job *job, size_t begin, size_t end) {
    const gbti_row_partition *partition = &job->grower->partition;
    uint32_t *list = partition->row_indices;
    for (size_t row = begin; row < end; row++) {
        list[row] = (uint32_t)row;
    }
    gbti_span all = {(uint32_t)begin, (uint32_t)end};
    job->root->spans[begin / partition->chunk_rows] = all;
}

static void gbti_count_exponents(void *context, size_t begin, size_t end, size_t worker) {
    const gbti_root_job *job = (const gbti_root_job *)context;
    const gbti_grower *grower = job->grower;
    for (size_t k = 0; k < grower->outputs; k++) {
        const gbti_gradient_pair *gradients = job->gradients + k * grower->binned->rows;
        gbti_gradient_exponents *exponents =
            (gbti_gradient_exponents *)grower->thread_scratch[worker].counts + k;
        for (size_t row = begin; row < end; row++) {
            exponents->g.counts[gbti_exponent_field(gradients[row].g)]++;
            exponents->h.counts[gbti_exponent_field(gradients[row].h)]++;
        }
    }
}

static void gbti_quantise_chunk(void *context, size_t begin, size_t end, size_t worker) {
    const gbti_root_job *job = (const gbti_root_job *)context;
    const gbti_grower *grower = job->grower;
    for (size_t k = 0; k < grower->outputs; k++) {
        size_t first = k * grower->binned->rows + begin;
        gbti_gradient_sum sum = gbti_quantise_rows(job->gradients + first, end - begin,
                                                   &grower->scales[k], grower->quantised + first);
        gbti_gradient_sum *total = (gbti_gradient_sum *)grower->thread_scratch[worker].counts + k;
        *total = gbti_sum_of_gradients(*total, sum);
    }
    if (!gbti_samples_rows(grower->config)) {
        gbti_list_chunk_rows(job, begin, end);
    }
}

/* Chooses a scale, and returns an upper bound on any sum of the values once they are quantised. */
static double gbti_fit_scale(const gbti_exponent_counts *exponents, gbti_scale *scale) {
    *scale = gbti_choose_scale(exponents);
    double largest = 0;
    for (int field = 0; field < GBTI_NOT_FINITE_EXPONENT; field++) {
        if (exponents->counts[field] > 0) {
            double max_quantised = gbti_power_of_two(field - 126) * scale->factor + 1;
            largest += (double)exponents->counts[field] * max_quantised;
        }
    }
    return largest;
}

static gbt_status gbti_choose_scales(gbti_root_job *job, gbt_error *error) {
    gbti_grower *grower = job->grower;
    const gbti_gradient_exponents *exponents =
        (const gbti_gradient_exponents *)grower->thread_scratch->counts;
    GBTI_TRY(gbti_run_counting_pass(job, gbti_count_exponents, grower->outputs * sizeof *exponents,
                                    error));
    double largest_sum = 0;
    for (size_t k = 0; k < grower->outputs; k++, exponents++) {
        if (exponents->g.counts[GBTI_NOT_FINITE_EXPONENT] +
                exponents->h.counts[GBTI_NOT_FINITE_EXPONENT] >
            0) {
            return gbti_fail(error, GBT_ERROR_DATA, "a gradient is not finite");
        }
        gbti_scales *scales = &grower->scales[k];
        largest_sum +=
            gbti_fit_scale(&exponents->g, &scales->g) + gbti_fit_scale(&exponents->h, &scales->h);
    }
    grower->bound_kernel = gbti_choose_bound_kernel(largest_sum);
    return GBT_OK;
}

/* `gradients` are those of the tree's outputs. */
static gbt_status gbti_fill_root(gbti_grower *grower, const gbti_gradient_pair *gradients,
                                 gbti_expand_entry *root, gbt_error *error) {
    const gbti_tree_config *config = grower->config;
    size_t work = grower->binned->rows * grower->outputs * 2;
    gbti_root_job job = {grower, root, gradients, 0,
                         gbti_pool_for_work(&grower->job->ctx.pool, work)};
    if (config->rows.by_gradient) {
        GBTI_TRY(gbti_choose_norm_threshold(&job, error));
    }
    if (gbti_samples_rows(config)) {
        gbti_run_root_pass(&job, gbti_sample_chunk);
        job.gradients = grower->quantised;
    }
    GBTI_TRY(gbti_choose_scales(&job, error));
    const gbti_gradient_sum *sums = (const gbti_gradient_sum *)grower->thread_scratch->counts;
    GBTI_TRY(
        gbti_run_counting_pass(&job, gbti_quantise_chunk, grower->outputs * sizeof *sums, error));
    for (size_t k = 0; k < grower->outputs; k++) {
        root->nodes[k] =
            gbti_search_node_of(&config->params, grower->scales[k], sums[k], gbti_no_bounds());
    }
    root->rows = (uint32_t)gbti_count_rows(root->spans, grower->partition.chunk_count);
    return GBT_OK;
}
