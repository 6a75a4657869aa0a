/* The steps of rules/cox.h on the CPU. */

#define GBTI_COX_BLOCKS_PER_RANGE GBTI_TUNED(8, 1)

typedef struct gbti_cox_work {
    gbti_cox cox;
    gbti_gradient *out;
} gbti_cox_work;

static void gbti_add_risks_of_blocks(void *context, size_t begin, size_t end, size_t worker) {
    (void)worker;
    for (size_t block = begin; block < end; block++) {
        gbti_cox_add_risks((const gbti_cox *)context, block);
    }
}

static void gbti_add_hazards_of_blocks(void *context, size_t begin, size_t end, size_t worker) {
    (void)worker;
    for (size_t block = begin; block < end; block++) {
        gbti_cox_add_hazards((const gbti_cox *)context, block);
    }
}

static void gbti_gradients_of_blocks(void *context, size_t begin, size_t end, size_t worker) {
    const gbti_cox_work *work = (const gbti_cox_work *)context;
    (void)worker;
    for (size_t block = begin; block < end; block++) {
        gbti_cox_gradients(&work->cox, block, work->out);
    }
}

static void gbti_fill_cox_terms(const void *context, size_t first, size_t count, gbti_terms *out) {
    for (size_t i = 0; i < count; i++) {
        out[i] = gbti_cox_terms((const gbti_cox *)context, first + i);
    }
}

/* Step 1. The scratch is freed by gbti_free_since of the places. */
GBTI_COLD
static gbt_status gbti_open_cox(const gbti_host *host, gbti_cox *cox, gbt_error *error) {
    size_t blocks = gbti_cox_block_count(&cox->truth);
    cox->places = GBTI_NEW(host->heap, gbti_cox_place, cox->truth.rows);
    cox->blocks = GBTI_NEW(host->heap, gbti_cox_block, blocks);
    if (!cox->places || !cox->blocks) {
        return gbti_out_of_memory(host->heap, error);
    }
    gbti_parallel_for(&host->pool, blocks, GBTI_COX_BLOCKS_PER_RANGE, gbti_add_risks_of_blocks,
                      cox);
    gbti_cox_join_risks(cox);
    return GBT_OK;
}

GBTI_COLD
static gbt_status gbti_gradients_by_risk(const gbti_host *host, const gbti_truth *truth,
                                         const float *margins, gbti_gradient *out,
                                         gbt_error *error) {
    gbti_cox_work work = {{*truth, margins, NULL, NULL}, out};
    size_t blocks = gbti_cox_block_count(truth);
    GBTI_TRY(gbti_open_cox(host, &work.cox, error));
    gbti_parallel_for(&host->pool, blocks, GBTI_COX_BLOCKS_PER_RANGE, gbti_add_hazards_of_blocks,
                      &work.cox);
    gbti_cox_join_hazards(&work.cox);
    gbti_parallel_for(&host->pool, blocks, GBTI_COX_BLOCKS_PER_RANGE, gbti_gradients_of_blocks,
                      &work);
    gbti_free_since(host->heap, work.cox.places);
    return GBT_OK;
}

GBTI_COLD
static gbt_status gbti_total_risks(const gbti_host *host, const gbti_truth *truth,
                                   const float *margins, gbti_terms *totals, gbt_error *error) {
    gbti_cox cox = {*truth, margins, NULL, NULL};
    GBTI_TRY(gbti_open_cox(host, &cox, error));
    GBTI_TRY(gbti_sum_terms(host, gbti_cox_block_count(truth), GBTI_COX_BLOCKS_PER_RANGE,
                            gbti_fill_cox_terms, &cox, totals, error));
    gbti_free_since(host->heap, cox.places);
    return GBT_OK;
}
