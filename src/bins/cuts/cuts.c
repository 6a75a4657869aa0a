/* Finds the cuts that rules/tree/cuts.h describes. A column with few distinct values is cut from
 * its statistics alone, and any other from a sorted sample. */

/* One thread's scratch memory for the samples of one strip. */
typedef struct gbti_sample_scratch {
    gbti_sort_items samples; /* keys and any weights' bits, `capacity` per column */
    uint64_t *slots;         /* `slot_count` per column */
    gbti_sort_items spare;
    uint64_t *cumulative_weights;
} gbti_sample_scratch;

typedef struct gbti_cut_job {
    gbti_sampler sampler;
    size_t strip_width;
    size_t capacity;   /* of the largest sample */
    size_t slot_count; /* likewise */
    gbti_sample_scratch *worker_scratch;
    gbti_cuts *cuts; /* sized by each column's upper bound */
    uint32_t *bin_counts;
} gbti_cut_job;

static uint32_t gbti_cut_at_quantiles(const gbti_sampler *sampler, size_t column,
                                      gbti_column_sample column_sample,
                                      const gbti_sample_scratch *scratch, float *cuts) {
    gbti_add_slot_values(&column_sample, gbti_column_slot_count(sampler, column));
    gbti_sort_keys(column_sample.items, scratch->spare, column_sample.count);
    uint32_t shift = gbti_column_shift(sampler, column);
    uint64_t total = 0;
    for (size_t i = 0; column_sample.items.payload && i < column_sample.count; i++) {
        float weight = gbti_float_from_bits(column_sample.items.payload[i]);
        total += gbti_sampled_weight(&sampler->weighting, shift, weight);
        scratch->cumulative_weights[i] = total;
    }
    gbti_sample sample = {column_sample.items.keys, scratch->cumulative_weights,
                          (uint32_t)column_sample.count};
    return gbti_quantile_cuts(&sample, gbti_column_bin_limit(sampler, column), cuts);
}

static uint32_t gbti_cut_at_values(const gbti_column_stats *stats, gbti_sort_items spare,
                                   float *cuts) {
    gbti_sort_items distinct = {stats->distinct, NULL};
    gbti_sort_keys(distinct, spare, stats->distinct_count);
    uint32_t count = 0;
    for (; count + 1 < stats->distinct_count; count++) {
        cuts[count] = gbti_key_value(distinct.keys[count + 1]);
    }
    return count;
}

static void gbti_cut_column(const gbti_cut_job *job, size_t column,
                            gbti_column_sample column_sample, const gbti_sample_scratch *scratch) {
    const gbti_sampler *sampler = &job->sampler;
    if (sampler->source->category_limits[column] > 0) {
        return;
    }
    const gbti_column_stats *stats = &sampler->column_stats[column];
    float *cuts = job->cuts->values + job->cuts->starts[column];
    uint32_t count = gbti_needs_sample(sampler, column)
                         ? gbti_cut_at_quantiles(sampler, column, column_sample, scratch, cuts)
                         : gbti_cut_at_values(stats, scratch->spare, cuts);
    cuts[count] = gbti_closing_cut(stats->largest);
    job->bin_counts[column] = count + 1;
}

static gbti_column_sample gbti_empty_column_sample(const gbti_cut_job *job,
                                                   const gbti_sample_scratch *scratch,
                                                   size_t strip_column) {
    gbti_column_sample sample = {{NULL, NULL}, 0, scratch->slots + strip_column * job->slot_count};
    sample.items.keys = scratch->samples.keys + strip_column * job->capacity;
    sample.items.payload =
        scratch->samples.payload ? scratch->samples.payload + strip_column * job->capacity : NULL;
    memset(sample.slots, 0, job->slot_count * sizeof *sample.slots);
    return sample;
}

static void gbti_cut_columns(void *context, size_t begin, size_t end, size_t worker) {
    const gbti_cut_job *job = (const gbti_cut_job *)context;
    const gbti_sample_scratch *scratch = &job->worker_scratch[worker];
    gbti_column_sample samples[GBTI_MAX_STRIP_WIDTH];
    for (size_t strip_column = 0; strip_column < end - begin; strip_column++) {
        samples[strip_column] = gbti_empty_column_sample(job, scratch, strip_column);
    }
    gbti_sample_columns(&job->sampler, begin, end, samples);
    for (size_t strip_column = 0; strip_column < end - begin; strip_column++) {
        gbti_cut_column(job, begin + strip_column, samples[strip_column], scratch);
    }
}

/* Sets `capacity` and `slot_count` to the most that any column needs. */
static void gbti_measure_samples(gbti_cut_job *job) {
    const gbti_sampler *sampler = &job->sampler;
    size_t sampled_rows[GBTI_SAMPLE_SHIFTS] = {0};
    for (size_t column = 0; column < job->cuts->features; column++) {
        const gbti_column_stats *stats = &sampler->column_stats[column];
        size_t slots = gbti_column_slot_count(sampler, column);
        size_t keys = gbti_needs_sample(sampler, column)
                          ? gbti_max_sampled_rows(sampler, column, stats->weighted, sampled_rows)
                          : stats->distinct_count;
        job->capacity = gbti_max(job->capacity, keys + slots);
        job->slot_count = gbti_max(job->slot_count, slots);
    }
}

static gbt_status gbti_alloc_sample_scratch(gbti_heap *heap, const gbti_cut_job *job, bool weighted,
                                            gbti_sample_scratch *scratch, gbt_error *error) {
    size_t words = gbti_saturating_mul(job->capacity, 1 + job->strip_width);
    GBTI_TRY(GBTI_RESERVE(heap, scratch->spare.keys, words, error));
    scratch->samples.keys = scratch->spare.keys + job->capacity;
    GBTI_TRY(GBTI_RESERVE(heap, scratch->slots, job->slot_count * job->strip_width, error));
    if (weighted) {
        GBTI_TRY(GBTI_RESERVE(heap, scratch->spare.payload, words, error));
        scratch->samples.payload = scratch->spare.payload + job->capacity;
        GBTI_TRY(GBTI_RESERVE(heap, scratch->cumulative_weights, job->capacity, error));
    }
    return GBT_OK;
}

static gbt_status gbti_alloc_worker_samples(gbti_heap *heap, gbti_cut_job *job, size_t workers,
                                            bool weighted, gbt_error *error) {
    GBTI_TRY(GBTI_CALLOC(heap, job->worker_scratch, workers, error));
    for (size_t worker = 0; worker < workers; worker++) {
        GBTI_TRY(
            gbti_alloc_sample_scratch(heap, job, weighted, &job->worker_scratch[worker], error));
    }
    return GBT_OK;
}

static void gbti_choose_sampler_weighting(gbti_sampler *sampler) {
    const gbti_cut_source *source = sampler->source;
    gbti_exponent_counts exponents = {{0}};
    for (size_t row = 0; source->weights && row < source->x->rows; row++) {
        exponents.counts[gbti_exponent_field(source->weights[row])]++;
    }
    gbti_choose_weighting(&exponents, source->max_bin, &sampler->weighting);
}

/* Sets each column's bin count to an upper bound, which is exact for a categorical one. */
static void gbti_bound_bin_counts(const gbti_cut_job *job) {
    size_t *starts = job->cuts->starts;
    for (size_t column = 0; column < job->cuts->features; column++) {
        const gbti_column_stats *stats = &job->sampler.column_stats[column];
        job->bin_counts[column] = job->sampler.source->category_limits[column] > 0
                                      ? (uint32_t)stats->largest + 1
                                      : (uint32_t)gbti_max(stats->distinct_count, 1);
        starts[column + 1] = starts[column] + job->bin_counts[column];
    }
}

/* Compacts the cuts, since a column may have fewer than its upper bound. */
static void gbti_pack_cuts(gbti_cuts *cuts, const uint32_t *bin_counts) {
    size_t used = 0;
    for (size_t column = 0; column < cuts->features; column++) {
        memmove(cuts->values + used, cuts->values + cuts->starts[column],
                bin_counts[column] * sizeof *cuts->values);
        cuts->starts[column] = used;
        used += bin_counts[column];
    }
    cuts->starts[cuts->features] = used;
}

/* The caller has set the job's sampler and `cuts`. The counts and the values get one extra item, so
 * that ranks can all-reduce them in pairs. */
static gbt_status gbti_begin_cuts(gbti_heap *heap, gbti_cut_job *job, size_t columns,
                                  gbt_error *error) {
    job->cuts->features = columns;
    GBTI_TRY(GBTI_CALLOC(heap, job->bin_counts, columns + 1, error));
    GBTI_TRY(GBTI_CALLOC(heap, job->cuts->starts, columns + 1, error));
    gbti_bound_bin_counts(job);
    return GBTI_CALLOC(heap, job->cuts->values, job->cuts->starts[columns] + 1, error);
}

static void gbti_end_cuts(gbti_heap *heap, const gbti_cut_job *job) {
    gbti_pack_cuts(job->cuts, job->bin_counts);
    gbti_free(heap, job->bin_counts);
}

static gbt_status gbti_cut_all_columns(gbti_heap *heap, const gbti_strips *strips,
                                       gbti_cut_job *job, gbt_error *error) {
    size_t columns = job->cuts->features;
    bool weighted = job->sampler.source->weights != NULL;
    GBTI_TRY(gbti_alloc_worker_samples(heap, job, strips->workers, weighted, error));
    if (gbti_any_needs_sample(&job->sampler, 0, columns)) {
        gbti_for_strips(strips, 0, columns, gbti_cut_columns, job);
    } else {
        gbti_parallel_for(&strips->pool, columns, strips->width, gbti_cut_columns, job);
    }
    return GBT_OK;
}

/* For a table that is one matrix. The arrays of `cuts` are allocated on the context's heap. */
static gbt_status gbti_find_cuts(const gbti_context *ctx, const gbti_cut_source *source,
                                 const gbti_column_stats *column_stats, gbti_cuts *cuts,
                                 gbt_error *error) {
    size_t columns = source->x->columns;
    gbti_strips strips;
    gbti_plan_strips(ctx, source->x, &strips);
    gbti_cut_job job;
    memset(&job, 0, sizeof job);
    job.sampler.source = source;
    job.sampler.column_stats = column_stats;
    gbti_choose_sampler_weighting(&job.sampler);
    job.strip_width = strips.width;
    job.cuts = cuts;
    GBTI_TRY(gbti_begin_cuts(ctx->heap, &job, columns, error));
    gbti_measure_samples(&job);
    gbti_heap scratch = gbti_heap_within(ctx->heap);
    gbt_status status = gbti_cut_all_columns(&scratch, &strips, &job, error);
    gbti_heap_destroy(&scratch);
    GBTI_TRY(status);
    gbti_end_cuts(ctx->heap, &job);
    return GBT_OK;
}
