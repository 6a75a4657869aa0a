/* Model bins: a second set of indices, for a model whose thresholds are not all among the cuts.
 *
 * A bin that such a threshold passes through does not say which way its rows go. So the rows are
 * binned again, at those thresholds alone. A value's two indices together decide every split of the
 * model; see bins/thresholds.h. New trees are grown on the first bins, as from raw values. */

/* Thresholds as sort keys, with their features as the payload. */
typedef struct gbti_threshold_list {
    gbti_sort_items items;
    size_t count;
} gbti_threshold_list;

/* Splits that do not suit the data's columns are refused when the trees are used. */
static gbt_status gbti_list_other_thresholds(gbti_heap *heap, const gbti_host_bins *binned,
                                             const gbti_node *node, gbti_threshold_list *list,
                                             gbt_error *error) {
    size_t feature = gbti_node_feature(node);
    if (!node->left || node->test & GBTI_CATEGORY_SPLIT || feature >= binned->cuts.features ||
        binned->features[feature].categorical) {
        return GBT_OK;
    }
    float thresholds[GBTI_MAX_SPLIT_THRESHOLDS];
    size_t count = gbti_list_split_thresholds(node, thresholds);
    for (size_t i = 0; i < count; i++) {
        if (!gbti_is_cut_at(binned, feature, thresholds[i])) {
            GBTI_TRY(GBTI_RESERVE(heap, list->items.keys, list->count + 1, error));
            GBTI_TRY(GBTI_RESERVE(heap, list->items.payload, list->count + 1, error));
            list->items.keys[list->count] = gbti_sort_key(thresholds[i]);
            list->items.payload[list->count++] = (uint32_t)feature;
        }
    }
    return GBT_OK;
}

/* By feature, and then by value. */
static gbt_status gbti_sort_threshold_list(gbti_heap *heap, const gbti_threshold_list *list,
                                           gbt_error *error) {
    gbti_sort_items spare = {NULL, NULL};
    GBTI_TRY(GBTI_RESERVE(heap, spare.keys, list->count, error));
    GBTI_TRY(GBTI_RESERVE(heap, spare.payload, list->count, error));
    gbti_sort_items by_feature = {list->items.payload, list->items.keys};
    gbti_sort_keys(list->items, spare, list->count);
    gbti_sort_keys(by_feature, spare, list->count);
    return GBT_OK;
}

/* `list` is sorted. */
static gbt_status gbti_cut_at_thresholds(gbti_heap *heap, const gbti_threshold_list *list,
                                         size_t features, gbti_cuts *cuts, gbt_error *error) {
    const uint32_t *keys = list->items.keys;
    cuts->features = features;
    GBTI_TRY(GBTI_CALLOC(heap, cuts->starts, features + 1, error));
    GBTI_TRY(GBTI_CALLOC(heap, cuts->values, list->count + features, error));
    size_t used = 0;
    for (size_t feature = 0, i = 0; feature < features; feature++) {
        for (size_t first = i; i < list->count && list->items.payload[i] == feature; i++) {
            if (i == first || keys[i] != keys[i - 1]) {
                cuts->values[used++] = gbti_key_value(keys[i]);
            }
        }
        cuts->values[used++] = gbti_infinity();
        cuts->starts[feature + 1] = used;
        if (used - cuts->starts[feature] > GBTI_MAX_BINS) {
            return gbti_fail(error, GBT_ERROR_UNSUPPORTED,
                             "the model splits column %zu at over %u values, which "
                             "needs the raw values in memory",
                             feature, GBTI_MAX_BINS - 1);
        }
    }
    return GBT_OK;
}

/* A column without thresholds counts as having no values, so that it is not stored. */
static gbt_status gbti_lay_out_model_bins(gbti_heap *heap, gbti_heap *scratch,
                                          const gbti_cut_source *table,
                                          const gbti_host_bins *binned, gbt_error *error) {
    gbti_host_bins *model_bins = binned->model_bins;
    const size_t *starts = model_bins->cuts.starts;
    gbti_column_stats *stats = NULL;
    GBTI_TRY(GBTI_CALLOC(scratch, stats, binned->cuts.features, error));
    for (size_t f = 0; f < binned->cuts.features; f++) {
        stats[f].present = starts[f + 1] - starts[f] > 1 ? binned->features[f].present : 0;
    }
    model_bins->skips_column_copies = true;
    return gbti_lay_out_bins(heap, model_bins, table, stats, binned->sparse, error);
}

static gbt_status gbti_plan_model_bins_with(gbti_heap *heap, gbti_heap *scratch,
                                            const gbti_cut_source *table, const gbti_forest *forest,
                                            gbti_host_bins *binned, gbt_error *error) {
    gbti_threshold_list list = {{NULL, NULL}, 0};
    for (size_t i = 0; i < forest->node_count; i++) {
        GBTI_TRY(gbti_list_other_thresholds(scratch, binned, &forest->nodes[i], &list, error));
    }
    if (list.count == 0) {
        return GBT_OK;
    }
    GBTI_TRY(gbti_sort_threshold_list(scratch, &list, error));
    GBTI_TRY(GBTI_CALLOC(heap, binned->model_bins, 1, error));
    GBTI_TRY(gbti_cut_at_thresholds(heap, &list, binned->cuts.features, &binned->model_bins->cuts,
                                    error));
    return gbti_lay_out_model_bins(heap, scratch, table, binned, error);
}

/* Gives `binned`, which is laid out, its model bins if `forest` needs any. They are laid out for
 * the whole table, and still to be filled. */
static gbt_status gbti_plan_model_bins(gbti_heap *heap, const gbti_cut_source *table,
                                       const gbti_forest *forest, gbti_host_bins *binned,
                                       gbt_error *error) {
    gbti_heap scratch = gbti_heap_within(heap);
    gbt_status status = gbti_plan_model_bins_with(heap, &scratch, table, forest, binned, error);
    gbti_heap_destroy(&scratch);
    return status;
}

/* Fills model bins in memory. They partition no rows, so they keep no lists by column. */
static gbt_status gbti_fill_model_bins(const gbti_context *ctx, const gbt_matrix *x,
                                       gbti_host_bins *model_bins, gbt_error *error) {
    model_bins->rows = x->rows;
    if (!gbti_is_sparse(x)) {
        return gbti_bin_dense(ctx, x, model_bins, error);
    }
    GBTI_TRY(gbti_bin_sparse_matrix(ctx, x, model_bins, error));
    gbti_free_entry_lists(ctx->heap, model_bins);
    return GBT_OK;
}
