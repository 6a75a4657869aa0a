/* Helpers for code that reads rows as plain floats, as training and binning do, and must still
 * match the way that a finished model reads them. */

static bool gbti_is_any_named_code(const gbti_schema *schema, double number) {
    for (size_t f = 0; number >= 0 && schema->features && f < schema->feature_count; f++) {
        if (number < (double)schema->features[f].category_count) {
            return true;
        }
    }
    return false;
}

/* One number fits the matrix's own field, which keeps it sparse or on its device. That field is
 * compared before any rounding, so for wide values the number must be one that a float holds.
 * Returns whether the matrix now has all of the model's numbers. */
static bool gbti_set_matrix_missing(const gbt_model *model, gbt_matrix *x) {
    size_t count = gbti_missing_count_for(model, x);
    if (count != 1) {
        return count == 0;
    }
    double number = model->missing[0];
    if (gbti_is_nan(x->missing) && (number == (float)number || !gbti_is_wide(x)) &&
        !gbti_is_any_named_code(&model->schema, number)) {
        x->missing = number;
    }
    return (float)x->missing == (float)number;
}

static bool gbti_separates_zero_from_missing(const gbti_forest *forest) {
    for (size_t i = 0; i < forest->node_count; i++) {
        const gbti_node *node = &forest->nodes[i];
        if (node->left && gbti_goes_right(node, forest->sets, 0) !=
                              gbti_goes_right(node, forest->sets, gbti_nan())) {
            return true;
        }
    }
    return false;
}

/* Sets `exact` to the margins of all rounds, or to null if the trees give the same from floats.
 * `model` is a copy of the struct, for this to change. */
static gbt_status gbti_find_exact_margins(const gbti_context *ctx, gbt_model *model, gbt_matrix x,
                                          const float *base_margin, float **exact,
                                          gbt_error *error) {
    gbt_allocator within = gbti_allocator_within(ctx->heap);
    gbt_predict_options options;
    memset(&options, 0, sizeof options);
    options.output = GBT_OUTPUT_MARGIN;
    options.end_round = model->round_count;
    options.base_margin = base_margin;
    options.nthread = (int)ctx->pool.threads;
    options.jobs = &ctx->pool.jobs;
    options.allocator = &within;
    size_t count = gbti_saturating_mul(x.rows, model->objective.outputs);
    float *rounded = NULL;
    GBTI_TRY(GBTI_CALLOC(ctx->heap, *exact, count, error));
    GBTI_TRY(GBTI_CALLOC(ctx->heap, rounded, count, error));
    GBTI_TRY(gbt_predict(model, x, &options, *exact, count, error));
    model->ranked = NULL;
    GBTI_TRY(gbt_predict(model, x, &options, rounded, count, error));
    if (memcmp(*exact, rounded, count * sizeof *rounded) == 0) {
        gbti_free(ctx->heap, *exact);
        *exact = NULL;
    }
    gbti_free(ctx->heap, rounded);
    return GBT_OK;
}
