/* Cox regression's gradients and loss on the CPU, by rules/objective/cox.h. */

#define GBTI_COX_BLOCKS_PER_RANGE GBTI_TUNED(8, 1)

typedef enum gbti_cox_step {
    GBTI_ADD_RISKS,
    GBTI_ADD_HAZARDS,
    GBTI_WRITE_GRADIENTS
} gbti_cox_step;

typedef struct gbti_cox_work {
    const gbti_context *ctx;
    gbti_cox_step step;
    gbti_gradient_pair *out;
    gbti_cox cox;
} gbti_cox_work;

static void gbti_run_cox_blocks(void *context, size_t begin, size_t end, size_t worker) {
    const gbti_cox_work *work = (const gbti_cox_work *)context;
    (void)worker;
    for (size_t block = begin; block < end; block++) {
        if (work->step == GBTI_ADD_RISKS) {
            gbti_cox_add_risks(&work->cox, block);
        } else if (work->step == GBTI_ADD_HAZARDS) {
            gbti_cox_add_hazards(&work->cox, block);
        } else {
            gbti_cox_gradients(&work->cox, block, work->out);
        }
    }
}

static void gbti_run_cox_step(gbti_cox_work *work, gbti_cox_step step) {
    work->step = step;
    gbti_parallel_for(&work->ctx->pool, gbti_cox_block_count(&work->cox.info),
                      GBTI_COX_BLOCKS_PER_RANGE, gbti_run_cox_blocks, work);
}

static void gbti_fill_cox_terms(const void *context, size_t first, size_t count,
                                gbti_weighted_loss *out) {
    for (size_t i = 0; i < count; i++) {
        out[i] = gbti_cox_block_loss((const gbti_cox *)context, first + i);
    }
}

/* Sums the risk sets. Here and below, the context's heap is a scratch heap. */
static gbt_status gbti_open_cox(const gbti_context *ctx, const gbti_meta_info *info,
                                const float *margins, gbti_cox_work *work, gbt_error *error) {
    gbti_cox *cox = &work->cox;
    work->ctx = ctx;
    cox->info = *info;
    cox->margins = margins;
    cox->places = GBTI_NEW(ctx->heap, gbti_cox_row, info->rows);
    cox->blocks = GBTI_NEW(ctx->heap, gbti_cox_block, gbti_cox_block_count(info));
    if (!cox->places || !cox->blocks) {
        return gbti_out_of_memory(ctx->heap, error);
    }
    gbti_run_cox_step(work, GBTI_ADD_RISKS);
    gbti_cox_join_risks(cox);
    return GBT_OK;
}

static gbt_status gbti_gradients_by_risk_sets(const gbti_context *ctx, const gbti_meta_info *info,
                                              const float *margins, gbti_gradient_pair *out,
                                              gbt_error *error) {
    gbti_cox_work work;
    work.out = out;
    GBTI_TRY(gbti_open_cox(ctx, info, margins, &work, error));
    gbti_run_cox_step(&work, GBTI_ADD_HAZARDS);
    gbti_cox_join_hazards(&work.cox);
    gbti_run_cox_step(&work, GBTI_WRITE_GRADIENTS);
    return GBT_OK;
}

static gbt_status gbti_total_risk_sets(const gbti_context *ctx, const gbti_meta_info *info,
                                       const float *margins, gbti_weighted_loss *totals,
                                       gbt_error *error) {
    gbti_cox_work work;
    GBTI_TRY(gbti_open_cox(ctx, info, margins, &work, error));
    return gbti_sum_terms(ctx, gbti_cox_block_count(info), GBTI_COX_BLOCKS_PER_RANGE,
                          gbti_fill_cox_terms, &work.cox, totals, error);
}
