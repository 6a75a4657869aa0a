/* SHAP for a batch on the CPU. The trees are planned a few at a time, so that their tables stay in
 * the cache for all rows and take little memory however large the model is. */

#define GBTI_NODES_PER_PLAN GBTI_TUNED(4096, 40)

typedef struct gbti_explanation {
    const gbt_model *model;
    const gbti_predict_call *call;
    bool is_first, is_last; /* which of the call's plans this is */

    /* Scratch memory for each worker. */
    float *buffer;
    float *scratch;

    gbti_shap_plan plan;
} gbti_explanation;

static void gbti_explain_trees_scalar(const gbti_explanation *explanation, gbti_shap_rows rows) {
    const gbti_shap_plan *plan = &explanation->plan;
    for (size_t t = 0; t < plan->tree_count; t++) {
        gbti_explain_tree(plan, &plan->trees[t], &explanation->model->forest,
                          explanation->call->shap, &rows);
    }
}

/* The same code compiled again for AVX2, unless the build is optimised for size. */
#if defined(GBTI_HAS_AVX2) && !defined(__OPTIMIZE_SIZE__)
#define GBTI_HAS_WIDE_SHAP
GBTI_AVX2 __attribute__((flatten)) static void
gbti_explain_trees_avx2(const gbti_explanation *explanation, gbti_shap_rows rows) {
    gbti_explain_trees_scalar(explanation, rows);
}
#endif

static void gbti_explain_trees(const gbti_explanation *explanation, gbti_shap_rows rows) {
#ifdef GBTI_HAS_WIDE_SHAP
    if (gbti_runs_avx2()) {
        gbti_explain_trees_avx2(explanation, rows);
        return;
    }
#endif
    gbti_explain_trees_scalar(explanation, rows);
}

static void gbti_explain_lanes(const gbti_explanation *explanation, size_t first_row, size_t count,
                               size_t worker) {
    const gbt_model *model = explanation->model;
    const gbti_predict_call *call = explanation->call;
    size_t features = call->x.columns;
    gbti_window window = {first_row, count, 0, features};
    gbti_tile tile = gbti_matrix_tile(&call->x, window,
                                      explanation->buffer + worker * GBTI_SHAP_LANES * features);
    size_t scratch_size = explanation->plan.scratch_slots * GBTI_SHAP_LANES;
    gbti_shap_rows rows = {count,          features, tile.values,
                           tile.stride,    1,        call->out + first_row * call->row_size,
                           call->row_size, 1,        explanation->scratch + worker * scratch_size,
                           GBTI_SHAP_LANES};
    size_t outputs = model->objective.outputs;
    for (size_t lane = 0; explanation->is_first && lane < count; lane++) {
        const float *start = call->base_margin ? call->base_margin + (first_row + lane) * outputs
                                               : model->intercepts;
        gbti_begin_explanation(&rows, lane, call->shap, start, call->scaling.start, outputs,
                               model->coefficients);
    }
    gbti_explain_trees(explanation, rows);
    for (size_t lane = 0; explanation->is_last && lane < count; lane++) {
        gbti_finish_explanation(&rows, lane, call->shap, call->scaling.total, outputs);
    }
}

static void gbti_explain_range(void *context, size_t begin, size_t end, size_t worker) {
    for (size_t row = begin; row < end; row += GBTI_SHAP_LANES) {
        gbti_explain_lanes((const gbti_explanation *)context, row,
                           gbti_min(GBTI_SHAP_LANES, end - row), worker);
    }
}

static gbt_status gbti_explain_tree_range(gbti_explanation *explanation, size_t first, size_t end,
                                          size_t workers, gbti_heap *heap, gbt_error *error) {
    const gbti_predict_call *call = explanation->call;
    gbti_shap_plan *plan = &explanation->plan;
    GBTI_TRY(call->plan_shap(heap, explanation->model, first, end, call->shap, plan, error));
    size_t floats = gbti_saturating_mul(plan->scratch_slots, workers * GBTI_SHAP_LANES);
    GBTI_TRY(GBTI_CALLOC(heap, explanation->scratch, floats, error));
    explanation->is_first = first == call->first_tree;
    explanation->is_last = end == call->end_tree;
    gbti_parallel_for(&call->ctx.pool, call->x.rows, GBTI_SHAP_LANES, gbti_explain_range,
                      explanation);
    return GBT_OK;
}

static gbt_status gbti_cpu_explain(void *session, const gbti_predict_call *call, gbt_error *error) {
    gbti_explanation explanation;
    explanation.buffer = NULL;
    explanation.model = ((const gbti_served_model *)session)->whole;
    explanation.call = call;
    size_t workers = gbti_worker_count(&call->ctx.pool, call->x.rows, GBTI_SHAP_LANES);
    size_t rows = workers * GBTI_SHAP_LANES;
    GBTI_TRY(GBTI_RESERVE(call->ctx.heap, explanation.buffer,
                          gbti_saturating_mul(rows, call->x.columns), error));
    size_t end = call->first_tree;
    do {
        size_t first = end;
        for (size_t nodes = 0; end < call->end_tree && nodes < GBTI_NODES_PER_PLAN; end++) {
            nodes += explanation.model->forest.trees[end].node_count;
        }
        gbti_heap scratch = gbti_heap_within(call->ctx.heap);
        gbt_status status =
            gbti_explain_tree_range(&explanation, first, end, workers, &scratch, error);
        gbti_heap_destroy(&scratch);
        GBTI_TRY(status);
    } while (end < call->end_tree);
    return GBT_OK;
}
