/* The parallel loop that ends in two exact totals. */

/* About as many outputs of rows as are worth waking a thread for. */
#define GBTI_OUTPUTS_PER_RANGE GBTI_TUNED(8192, 48)

/* A multiple of eight, so that only the last range leaves rows to scalar code. */
static size_t gbti_rows_per_range(const gbti_task *task) {
    return gbti_divide_up(GBTI_OUTPUTS_PER_RANGE, (size_t)task->outputs * 8) * 8;
}

typedef struct gbti_term_sums {
    gbti_sum loss, weight;
} gbti_term_sums;

static inline void gbti_add_terms(gbti_term_sums *sums, gbti_terms terms) {
    gbti_sum_add(&sums->loss, terms.loss);
    gbti_sum_add(&sums->weight, terms.weight);
}

/* A gbti_range_job that adds its items' terms to `sums`. */
typedef void (*gbti_terms_job)(const void *context, size_t begin, size_t end, size_t worker,
                               gbti_term_sums *sums);

typedef struct gbti_summing {
    gbti_terms_job job;
    const void *context;
    gbti_term_sums *sums; /* per worker */
} gbti_summing;

static void gbti_sum_range(void *context, size_t begin, size_t end, size_t worker) {
    const gbti_summing *summing = (const gbti_summing *)context;
    summing->job(summing->context, begin, end, worker, &summing->sums[worker]);
}

static gbt_status gbti_sum_terms(const gbti_host *host, size_t count, size_t grain,
                                 gbti_terms_job job, const void *context, gbti_terms *totals,
                                 gbt_error *error) {
    gbti_term_sums *sums = GBTI_NEW_ZEROED(host->heap, gbti_term_sums, host->pool.threads);
    if (!sums) {
        return gbti_out_of_memory(host->heap, error);
    }
    gbti_summing summing = {job, context, sums};
    gbti_parallel_for(&host->pool, count, grain, gbti_sum_range, &summing);
    for (size_t worker = 1; worker < host->pool.threads; worker++) {
        gbti_sum_merge(&sums->loss, &sums[worker].loss);
        gbti_sum_merge(&sums->weight, &sums[worker].weight);
    }
    totals->loss = gbti_sum_value(&sums->loss);
    totals->weight = gbti_sum_value(&sums->weight);
    gbti_free(host->heap, sums);
    return GBT_OK;
}
