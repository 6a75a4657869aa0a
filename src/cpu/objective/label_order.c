/* The order in which ranking, Cox's loss and the quantiles want a set's labels. */

static void gbti_sort_ascending(const gbti_truth *truth, bool by_size,
                                const gbti_row_sorter *sorter) {
    for (size_t row = 0; row < truth->rows; row++) {
        sorter->items.keys[row] =
            gbti_sort_key(by_size ? fabsf(truth->labels[row]) : truth->labels[row]);
        sorter->items.payload[row] = (uint32_t)row;
    }
    gbti_sort_keys(sorter->items, sorter->spare, truth->rows);
}

static void gbti_sort_by_relevance(const gbti_truth *truth, gbti_row_sorter sorter) {
    for (size_t query = 0; query < gbti_query_count(truth); query++) {
        size_t first = gbti_query_start(truth, query);
        gbti_sort_rows(gbti_sorter_from(sorter, first), truth->labels, 1, first,
                       gbti_query_size(truth, query));
    }
}

/* Sums the terms of `count` items over all ranks. */
static gbt_status gbti_add_up(const gbti_host *host, size_t count, gbti_terms_job job,
                              const void *context, gbti_terms *totals, gbt_error *error) {
    return gbti_sum_terms(host, count, GBTI_OUTPUTS_PER_RANGE, job, context, totals, error);
}

static void gbti_weigh_queries(const void *context, size_t first, size_t count, gbti_terms *out) {
    const gbti_truth *truth = (const gbti_truth *)context;
    for (size_t i = 0; i < count; i++) {
        out[i].loss = gbti_row_weight(truth, gbti_query_start(truth, first + i));
        out[i].weight = 1;
    }
}

/* Fills in the last fields of `truth`, if the objective or one of the metrics needs them. */
static gbt_status gbti_order_labels(const gbti_host *host, const gbti_task *task,
                                    const gbti_metric *metrics, size_t metric_count,
                                    gbti_truth *truth, gbt_error *error) {
    gbti_gradient_shape shape = gbti_objective_of(task->objective)->shape;
    bool needed = shape == GBTI_BY_PAIRS || shape == GBTI_BY_RISK;
    for (size_t i = 0; i < metric_count; i++) {
        needed |= gbti_shape_of(&metrics[i], truth) == GBTI_OVER_QUERIES;
    }
    if (!needed) {
        return GBT_OK;
    }
    if (!truth->query_starts && gbti_team_size(host->team) > 1) {
        return gbti_fail(error, GBT_ERROR_DATA,
                         "without query ids all rows are one query, which ranks cannot share");
    }
    gbti_heap *heap = host->heap;
    gbti_terms weights;
    GBTI_TRY(
        gbti_add_up(host, gbti_query_count(truth), gbti_weigh_queries, truth, &weights, error));
    truth->mean_query_weight = weights.loss / weights.weight;
    gbti_row_sorter sorter;
    GBTI_TRY(gbti_take_row_sorter(heap, truth->rows, &sorter, error));
    if (shape == GBTI_BY_RISK) {
        gbti_sort_ascending(truth, true, &sorter);
    } else {
        gbti_sort_by_relevance(truth, sorter);
    }
    truth->by_label = sorter.items.payload;
    gbt_status status = GBTI_OWN(heap, truth->by_label, truth->rows, error);
    gbti_free(heap, sorter.items.keys);
    return status;
}
