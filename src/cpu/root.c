/* Starts a tree: samples the rows, picks the scales, turns the gradients into whole units, and
 * gives the root its rows and their sums. Each pass takes one shard at a time. */

typedef struct gbti_root_job {
    gbti_grower *grower;
    gbti_pool pool;
    size_t workers;
    const gbti_gradient *gradients; /* output-major */
    float size_threshold;
    gbti_bud *root;
} gbti_root_job;

static void gbti_run_root_pass(gbti_root_job *job, gbti_range_job pass) {
    const gbti_grower *grower = job->grower;
    gbti_parallel_for(&job->pool, grower->binned->rows, grower->shards.rows_each, pass, job);
}

static inline float gbti_row_size(const gbti_root_job *job, size_t row) {
    return gbti_gradient_size(job->gradients + row, job->grower->outputs,
                              job->grower->binned->rows);
}

static void gbti_count_sizes(void *context, size_t begin, size_t end, size_t worker) {
    const gbti_root_job *job = (const gbti_root_job *)context;
    uint64_t *buckets = job->grower->benches[worker].size_buckets;
    for (size_t row = begin; row < end; row++) {
        buckets[gbti_size_bucket(gbti_row_size(job, row))]++;
    }
}

GBTI_COLD
static gbt_status gbti_choose_size_threshold(gbti_root_job *job, gbt_error *error) {
    const gbti_grower *grower = job->grower;
    gbti_team *team = grower->job->host.team;
    uint64_t *all = grower->benches[0].size_buckets;
    for (size_t worker = 0; worker < job->workers; worker++) {
        memset(grower->benches[worker].size_buckets, 0, GBTI_SIZE_BUCKETS * sizeof *all);
    }
    gbti_run_root_pass(job, gbti_count_sizes);
    for (size_t worker = 1; worker < job->workers; worker++) {
        for (size_t bucket = 0; bucket < GBTI_SIZE_BUCKETS; bucket++) {
            all[bucket] += grower->benches[worker].size_buckets[bucket];
        }
    }
    GBTI_TRY(gbti_team_sum(team, (int64_t *)all, GBTI_SIZE_BUCKETS, error));
    uint64_t rows = gbti_team_rows(team, grower->binned->rows);
    job->size_threshold = gbti_size_threshold(all, rows, grower->plan->rows.share);
    return GBT_OK;
}

/* Lists the sample's rows first, and leaves its gradients where their units will be. */
static void gbti_sample_shard(void *context, size_t begin, size_t end, size_t worker) {
    const gbti_root_job *job = (const gbti_root_job *)context;
    const gbti_grower *grower = job->grower;
    gbti_row_sampling sampling = grower->plan->rows;
    size_t rows = grower->binned->rows;
    uint64_t first_row = gbti_team_first_row(grower->job->host.team);
    gbti_parting parting = {grower->shards.list + begin, grower->benches[worker].spare_rows, 0, 0};
    for (size_t row = begin; row < end; row++) {
        float size = sampling.by_gradient ? gbti_row_size(job, row) : 0;
        float factor = gbti_row_factor(&sampling, first_row + row, size, job->size_threshold);
        for (size_t k = 0; k < grower->outputs; k++) {
            grower->units[k * rows + row] = gbti_weigh(job->gradients[k * rows + row], factor);
        }
        gbti_part_row(&parting, (uint32_t)row, factor == 0);
    }
    size_t shard = begin / grower->shards.rows_each;
    gbti_span sampled = {(uint32_t)begin, (uint32_t)(begin + gbti_end_parting(parting))};
    gbti_span left_out = {sampled.end, (uint32_t)end};
    job->root->spans[shard] = sampled;
    job->root->spans[grower->shards.count + shard] = left_out;
}

static void gbti_list_shard(const gbti_root_job *job, size_t begin, size_t end) {
    const gbti_shards *shards = &job->grower->shards;
    uint32_t *list = shards->list;
    for (size_t row = begin; row < end; row++) {
        list[row] = (uint32_t)row;
    }
    gbti_span all = {(uint32_t)begin, (uint32_t)end};
    job->root->spans[begin / shards->rows_each] = all;
}

static void gbti_count_magnitudes(void *context, size_t begin, size_t end, size_t worker) {
    const gbti_root_job *job = (const gbti_root_job *)context;
    const gbti_grower *grower = job->grower;
    for (size_t k = 0; k < grower->outputs; k++) {
        const gbti_gradient *gradients = job->gradients + k * grower->binned->rows;
        gbti_census *census = &grower->benches[worker].censuses[k];
        for (size_t row = begin; row < end; row++) {
            census->g.counts[gbti_exponent_field(gradients[row].g)]++;
            census->h.counts[gbti_exponent_field(gradients[row].h)]++;
        }
    }
}

static void gbti_quantise_shard(void *context, size_t begin, size_t end, size_t worker) {
    const gbti_root_job *job = (const gbti_root_job *)context;
    const gbti_grower *grower = job->grower;
    for (size_t k = 0; k < grower->outputs; k++) {
        size_t first = k * grower->binned->rows + begin;
        gbti_pair sum = gbti_quantise_rows(job->gradients + first, end - begin, grower->scales[k],
                                           grower->units + first);
        gbti_census *census = &grower->benches[worker].censuses[k];
        census->sum = gbti_pair_add(census->sum, sum);
    }
    if (!gbti_samples_rows(grower->plan)) {
        gbti_list_shard(job, begin, end);
    }
}

/* No sum of the counted values is larger, in units. */
static double gbti_largest_sum(const gbti_magnitudes *magnitudes, gbti_scale scale) {
    double largest = 0;
    for (int field = 0; field < GBTI_NOT_FINITE_EXPONENT; field++) {
        if (magnitudes->counts[field] > 0) {
            double most_units = gbti_power_of_two(field - 126) * scale.factor + 1;
            largest += (double)magnitudes->counts[field] * most_units;
        }
    }
    return largest;
}

/* Adds the other workers' counts to the first's. */
static gbti_census *gbti_merge_magnitudes(const gbti_root_job *job, size_t output) {
    gbti_census *all = &job->grower->benches[0].censuses[output];
    for (size_t worker = 1; worker < job->workers; worker++) {
        const gbti_census *census = &job->grower->benches[worker].censuses[output];
        for (size_t field = 0; field < GBTI_EXPONENTS; field++) {
            all->g.counts[field] += census->g.counts[field];
            all->h.counts[field] += census->h.counts[field];
        }
    }
    return all;
}

static gbt_status gbti_choose_scales(gbti_root_job *job, gbt_error *error) {
    gbti_grower *grower = job->grower;
    for (size_t worker = 0; worker < job->workers; worker++) {
        memset(grower->benches[worker].censuses, 0, grower->outputs * sizeof(gbti_census));
    }
    gbti_run_root_pass(job, gbti_count_magnitudes);
    double largest_sum = 0;
    for (size_t k = 0; k < grower->outputs; k++) {
        gbti_census *all = gbti_merge_magnitudes(job, k);
        GBTI_TRY(gbti_team_sum(grower->job->host.team, (int64_t *)(void *)all,
                               sizeof *all / sizeof(int64_t), error));
        if (all->g.counts[GBTI_NOT_FINITE_EXPONENT] + all->h.counts[GBTI_NOT_FINITE_EXPONENT] > 0) {
            return gbti_fail(error, GBT_ERROR_DATA, "a gradient is not finite");
        }
        gbti_scales scales = {gbti_choose_scale(&all->g), gbti_choose_scale(&all->h)};
        grower->scales[k] = scales;
        largest_sum += gbti_largest_sum(&all->g, scales.g) + gbti_largest_sum(&all->h, scales.h);
    }
    grower->find_ceilings = gbti_choose_ceiling_kernel(largest_sum);
    return GBT_OK;
}

/* `gradients` are those of the tree's outputs. */
static gbt_status gbti_fill_root(gbti_grower *grower, const gbti_gradient *gradients,
                                 gbti_bud *root, gbt_error *error) {
    const gbti_tree_plan *plan = grower->plan;
    size_t rows = grower->binned->rows;
    gbti_pool pool = gbti_pool_for_work(&grower->job->host.pool, rows * grower->outputs * 2);
    size_t workers = gbti_max(gbti_worker_count(&pool, rows, grower->shards.rows_each), 1);
    gbti_root_job job = {grower, pool, workers, gradients, 0, root};
    if (plan->rows.by_gradient) {
        GBTI_TRY(gbti_choose_size_threshold(&job, error));
    }
    if (gbti_samples_rows(plan)) {
        gbti_run_root_pass(&job, gbti_sample_shard);
        job.gradients = grower->units;
    }
    GBTI_TRY(gbti_choose_scales(&job, error));
    gbti_run_root_pass(&job, gbti_quantise_shard);
    for (size_t k = 0; k < grower->outputs; k++) {
        gbti_pair sum = {0, 0};
        for (size_t worker = 0; worker < workers; worker++) {
            sum = gbti_pair_add(sum, grower->benches[worker].censuses[k].sum);
        }
        GBTI_TRY(gbti_team_sum(grower->job->host.team, (int64_t *)(void *)&sum, 2, error));
        root->nodes[k] =
            gbti_search_node_of(&plan->params, grower->scales[k], sum, gbti_no_bounds());
    }
    root->rows = gbti_count_rows(&grower->shards, root->spans);
    return GBT_OK;
}
