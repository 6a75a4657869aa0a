/* Sorts rows by label, for ranking, Cox regression and quantiles. */

static void gbti_sort_ascending(const gbti_meta_info *info, bool by_magnitude,
                                const gbti_row_sorter *sorter) {
    for (size_t row = 0; row < info->rows; row++) {
        sorter->items.keys[row] =
            gbti_sort_key(by_magnitude ? fabsf(info->labels[row]) : info->labels[row]);
        sorter->items.payload[row] = (uint32_t)row;
    }
    gbti_sort_keys(sorter->items, sorter->spare, info->rows);
}

static void gbti_sort_by_relevance(const gbti_meta_info *info, gbti_row_sorter sorter) {
    for (size_t query = 0; query < gbti_query_count(info); query++) {
        size_t first = gbti_query_start(info, query);
        gbti_sort_rows(gbti_sorter_from(sorter, first), info->labels, 1, first,
                       gbti_query_size(info, query));
    }
}

/* Sums the terms of `count` items over all ranks. */
static gbt_status gbti_sum_row_terms(const gbti_context *ctx, size_t count, gbti_terms_job job,
                                     const void *context, gbti_weighted_loss *totals,
                                     gbt_error *error) {
    return gbti_sum_terms(ctx, count, GBTI_OUTPUTS_PER_RANGE, job, context, totals, error);
}

static void gbti_query_weight_terms(const void *context, size_t first, size_t count,
                                    gbti_weighted_loss *out) {
    const gbti_meta_info *info = (const gbti_meta_info *)context;
    for (size_t i = 0; i < count; i++) {
        out[i].loss = gbti_row_weight(info, gbti_query_start(info, first + i));
        out[i].weight = 1;
    }
}

/* Sets `by_label` and `mean_query_weight` in `info`, if the objective or a metric needs them. */
static gbt_status gbti_order_labels(const gbti_context *ctx, const gbti_objective_config *config,
                                    const gbti_metric *metrics, size_t metric_count,
                                    gbti_meta_info *info, gbt_error *error) {
    gbti_gradient_shape shape = gbti_objective_of(config->kind)->shape;
    bool needed = shape == GBTI_BY_PAIRS || shape == GBTI_BY_RISK_SETS;
    for (size_t i = 0; i < metric_count; i++) {
        needed |= gbti_shape_of(&metrics[i], info) == GBTI_OVER_QUERIES;
    }
    if (!needed) {
        return GBT_OK;
    }
    if (!info->query_starts && gbti_comm_size(ctx->comm) > 1) {
        return gbti_fail(error, GBT_ERROR_DATA,
                         "without query ids all rows are one query, which ranks cannot share");
    }
    gbti_heap *heap = ctx->heap;
    gbti_weighted_loss weights;
    GBTI_TRY(gbti_sum_row_terms(ctx, gbti_query_count(info), gbti_query_weight_terms, info,
                                &weights, error));
    info->mean_query_weight = weights.loss / weights.weight;
    gbti_row_sorter sorter;
    GBTI_TRY(gbti_alloc_row_sorter(heap, info->rows, &sorter, error));
    if (shape == GBTI_BY_RISK_SETS) {
        gbti_sort_ascending(info, true, &sorter);
    } else {
        gbti_sort_by_relevance(info, sorter);
    }
    info->by_label = sorter.items.payload;
    gbt_status status = GBTI_DUPLICATE(heap, info->by_label, info->rows, error);
    gbti_free(heap, sorter.items.keys);
    return status;
}
