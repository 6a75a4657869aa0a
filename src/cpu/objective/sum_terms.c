/* Sums losses and weights exactly, over all threads and ranks. */

/* About the fewest values (rows x outputs) that are worth waking a thread for. */
#define GBTI_OUTPUTS_PER_RANGE GBTI_TUNED(8192, 48)

/* A multiple of eight, so that only the last range leaves rows to scalar code. */
static size_t gbti_rows_per_range(const gbti_objective_config *config) {
    return gbti_divide_up(GBTI_OUTPUTS_PER_RANGE, (size_t)config->outputs * 8) * 8;
}

typedef struct gbti_term_sums {
    gbti_sum loss, weight;
} gbti_term_sums;

/* Writes the terms of `count` items, from `first` on. */
typedef void (*gbti_terms_job)(const void *context, size_t first, size_t count,
                               gbti_weighted_loss *out);

typedef struct gbti_sum_loop {
    gbti_terms_job job;
    const void *context;
    gbti_term_sums *sums; /* per worker */
} gbti_sum_loop;

/* The address that an exact sum adds a term to depends on the term's value, which would stall the
 * computing of the next. So terms are computed in batches, and then added. */
#define GBTI_TERMS_PER_BATCH 128

static void gbti_sum_range(void *context, size_t begin, size_t end, size_t worker) {
    const gbti_sum_loop *loop = (const gbti_sum_loop *)context;
    gbti_term_sums *sums = &loop->sums[worker];
    gbti_weighted_loss batch[GBTI_TERMS_PER_BATCH];
    size_t unit_weights = 0;
    for (size_t first = begin; first < end; first += GBTI_TERMS_PER_BATCH) {
        size_t count = gbti_min(end - first, GBTI_TERMS_PER_BATCH);
        loop->job(loop->context, first, count, batch);
        for (size_t i = 0; i < count; i++) {
            gbti_sum_add(&sums->loss, batch[i].loss);
            if (batch[i].weight == 1) {
                unit_weights++;
            } else {
                gbti_sum_add(&sums->weight, batch[i].weight);
            }
        }
    }
    gbti_sum_add(&sums->weight, (double)unit_weights);
}

static gbt_status gbti_sum_terms(const gbti_context *ctx, size_t count, size_t grain,
                                 gbti_terms_job job, const void *context,
                                 gbti_weighted_loss *totals, gbt_error *error) {
    size_t workers = gbti_max(gbti_worker_count(&ctx->pool, count, grain), 1);
    gbti_term_sums *sums = NULL;
    GBTI_TRY(GBTI_CALLOC(ctx->heap, sums, workers, error));
    gbti_sum_loop loop = {job, context, sums};
    gbti_parallel_for(&ctx->pool, count, grain, gbti_sum_range, &loop);
    for (size_t worker = 1; worker < workers; worker++) {
        gbti_sum_merge(&sums->loss, &sums[worker].loss);
        gbti_sum_merge(&sums->weight, &sums[worker].weight);
    }
    GBTI_TRY(gbti_allreduce_exact_sums(ctx->comm, &sums->loss, 2, error));
    totals->loss = gbti_sum_value(&sums->loss);
    totals->weight = gbti_sum_value(&sums->weight);
    gbti_free(ctx->heap, sums);
    return GBT_OK;
}
