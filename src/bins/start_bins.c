/* Bins for a model to start from whose thresholds are not all among the data's cuts.
 *
 * A bin that such a threshold passes through does not say which way its rows go. So the rows are
 * binned a second time, at those thresholds alone. The two bins of a cell together decide every
 * split of the model; see stand_ins.c. New trees are grown on the first bins, as from raw values.
 */

static bool gbti_is_cut_at(const gbti_cuts *cuts, size_t feature, float threshold) {
    const float *values = cuts->values + cuts->starts[feature];
    uint32_t bins = (uint32_t)(cuts->starts[feature + 1] - cuts->starts[feature]);
    uint32_t bin = gbti_find_bin(values, bins, threshold);
    bool is_outside = threshold == -gbti_infinity() || threshold >= values[bins - 1];
    return is_outside || (bin > 0 && values[bin - 1] == threshold);
}

#define GBTI_MOST_SPLIT_THRESHOLDS 3

/* Lists the values at which a numeric split changes its answer, and returns how many. */
static size_t gbti_list_split_thresholds(const gbti_node *split, float *thresholds) {
    thresholds[0] = split->value;
    thresholds[1] = -GBTI_LARGEST_ZERO;
    thresholds[2] = gbti_key_value(gbti_sort_key(GBTI_LARGEST_ZERO) + 1);
    return split->test & GBTI_ZERO_IS_MISSING ? GBTI_MOST_SPLIT_THRESHOLDS : 1;
}

/* Whether each row's bins say which way it goes at a numeric split. */
static bool gbti_bins_decide_split(const gbti_host_bins *binned, const gbti_node *split) {
    size_t feature = gbti_node_feature(split);
    float thresholds[GBTI_MOST_SPLIT_THRESHOLDS];
    size_t count = gbti_list_split_thresholds(split, thresholds);
    for (size_t i = 0; i < count; i++) {
        if (!gbti_is_cut_at(&binned->cuts, feature, thresholds[i]) &&
            !(binned->start_bins &&
              gbti_is_cut_at(&binned->start_bins->cuts, feature, thresholds[i]))) {
            return false;
        }
    }
    return true;
}

/* Thresholds as sort keys, with their features as the payload. */
typedef struct gbti_threshold_list {
    gbti_keyed items;
    size_t count;
} gbti_threshold_list;

/* Splits that do not suit the data's columns are left for the trainer to refuse. */
static gbt_status gbti_list_other_thresholds(gbti_heap *heap, const gbti_host_bins *binned,
                                             const gbti_node *node, gbti_threshold_list *list,
                                             gbt_error *error) {
    size_t feature = gbti_node_feature(node);
    if (!node->left || node->test & GBTI_CATEGORY_SPLIT || feature >= binned->cuts.features ||
        binned->features[feature].categorical) {
        return GBT_OK;
    }
    float thresholds[GBTI_MOST_SPLIT_THRESHOLDS];
    size_t count = gbti_list_split_thresholds(node, thresholds);
    for (size_t i = 0; i < count; i++) {
        if (!gbti_is_cut_at(&binned->cuts, feature, thresholds[i])) {
            GBTI_TRY(GBTI_RESERVE(heap, list->items.keys, list->count + 1, error));
            GBTI_TRY(GBTI_RESERVE(heap, list->items.payload, list->count + 1, error));
            list->items.keys[list->count] = gbti_sort_key(thresholds[i]);
            list->items.payload[list->count++] = (uint32_t)feature;
        }
    }
    return GBT_OK;
}

/* By feature, and then by value. */
static gbt_status gbti_order_threshold_list(gbti_heap *heap, const gbti_threshold_list *list,
                                            gbt_error *error) {
    gbti_keyed spare = {NULL, NULL};
    GBTI_TRY(GBTI_RESERVE(heap, spare.keys, list->count, error));
    GBTI_TRY(GBTI_RESERVE(heap, spare.payload, list->count, error));
    gbti_keyed by_feature = {list->items.payload, list->items.keys};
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
        if (used - cuts->starts[feature] > GBTI_MOST_BINS) {
            return gbti_fail(error, GBT_ERROR_UNSUPPORTED,
                             "the model to start from splits column %zu at over %u values, which "
                             "needs the raw values in memory",
                             feature, GBTI_MOST_BINS - 1);
        }
    }
    return GBT_OK;
}

/* A column without thresholds counts as having no values, so that it is not stored. */
static gbt_status gbti_lay_out_start_bins(gbti_heap *heap, gbti_heap *scratch,
                                          const gbti_cut_source *table,
                                          const gbti_host_bins *binned, gbt_error *error) {
    gbti_host_bins *start_bins = binned->start_bins;
    const size_t *starts = start_bins->cuts.starts;
    gbti_column_stats *surveys = NULL;
    GBTI_TRY(GBTI_CALLOC(scratch, surveys, binned->cuts.features, error));
    for (size_t f = 0; f < binned->cuts.features; f++) {
        surveys[f].present = starts[f + 1] - starts[f] > 1 ? binned->features[f].present : 0;
    }
    start_bins->skips_column_copies = true;
    return gbti_lay_out_bins(heap, start_bins, table, surveys, binned->sparse, error);
}

static gbt_status gbti_plan_start_bins_with(gbti_heap *heap, gbti_heap *scratch,
                                            const gbti_cut_source *table, const gbti_forest *start,
                                            gbti_host_bins *binned, gbt_error *error) {
    gbti_threshold_list list = {{NULL, NULL}, 0};
    for (size_t i = 0; i < start->node_count; i++) {
        GBTI_TRY(gbti_list_other_thresholds(scratch, binned, &start->nodes[i], &list, error));
    }
    if (list.count == 0) {
        return GBT_OK;
    }
    GBTI_TRY(gbti_order_threshold_list(scratch, &list, error));
    GBTI_TRY(GBTI_CALLOC(heap, binned->start_bins, 1, error));
    GBTI_TRY(gbti_cut_at_thresholds(heap, &list, binned->cuts.features, &binned->start_bins->cuts,
                                    error));
    return gbti_lay_out_start_bins(heap, scratch, table, binned, error);
}

/* Gives `binned`, which is laid out, its start bins if `start` needs any. They are laid out for the
 * whole table, and still to be filled. `start` may be null. */
static gbt_status gbti_plan_start_bins(gbti_heap *heap, const gbti_cut_source *table,
                                       const gbti_forest *start, gbti_host_bins *binned,
                                       gbt_error *error) {
    if (!start) {
        return GBT_OK;
    }
    gbti_heap scratch = gbti_heap_within(heap);
    gbt_status status = gbti_plan_start_bins_with(heap, &scratch, table, start, binned, error);
    gbti_heap_destroy(&scratch);
    return status;
}

/* Fills start bins in memory. Of a sparse matrix they keep a bin for each entry and no more, since
 * the data's own bins list the same entries. */
static gbt_status gbti_fill_start_bins(const gbti_context *ctx, const gbt_matrix *x,
                                       gbti_host_bins *start_bins, gbt_error *error) {
    start_bins->rows = x->rows;
    if (!gbti_is_sparse(x)) {
        return gbti_bin_dense(ctx, x, start_bins, error);
    }
    gbti_column_view columns;
    GBTI_TRY(gbti_view_columns(ctx, x, start_bins, &columns, error));
    gbti_bin_listed_entries(ctx, &columns.x, start_bins);
    gbti_free(ctx->heap, start_bins->entry_rows);
    start_bins->entry_rows = NULL;
    return GBT_OK;
}
