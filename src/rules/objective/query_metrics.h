/* Metrics that score each query:
 *
 *   1. Within each query, sort the rows by gbti_descending_key of their input, ties in order.
 *   2. Take exact sums of gbti_query_weighted_score over the queries. */

#define GBTI_DEFAULT_TOP_K 32
#define GBTI_MAX_RELEVANCE 31

GBTI_HOST_DEVICE double gbti_relevance_gain(const gbti_objective_config *config, float label) {
    return config->ndcg_exp_gain ? gbti_power_of_two((int)label) - 1 : label;
}

GBTI_HOST_DEVICE double gbti_rank_discount(uint32_t rank) {
    return GBTI_LN2 / gbti_log(rank + 2.0);
}

/* The discounted cumulative gain of `count` rows, in the order given. */
GBTI_HOST_DEVICE double gbti_dcg(const gbti_objective_config *config, const gbti_meta_info *info,
                                 const uint32_t *rows, size_t count) {
    double total = 0;
    for (uint32_t rank = 0; rank < count; rank++) {
        float label = info->labels[rows[rank]];
        if (label > 0) {
            total += gbti_mul(gbti_relevance_gain(config, label), gbti_rank_discount(rank));
        }
    }
    return total;
}

GBTI_HOST_DEVICE double gbti_count_relevant(const gbti_meta_info *info, const uint32_t *rows,
                                            size_t count) {
    double relevant = 0;
    for (size_t rank = 0; rank < count; rank++) {
        relevant += info->labels[rows[rank]];
    }
    return relevant;
}

GBTI_HOST_DEVICE double gbti_sum_of_precisions(const gbti_meta_info *info, const uint32_t *rows,
                                               size_t count) {
    double relevant = 0;
    double total = 0;
    for (uint32_t rank = 0; rank < count; rank++) {
        if (info->labels[rows[rank]] > 0) {
            relevant += 1;
            total += relevant / (rank + 1);
        }
    }
    return total;
}

/* One query's rows after step 1. `scratch` has one integer for each, and `inputs` are those of all
 * rows. */
typedef struct gbti_ranked_query {
    const uint32_t *rows;
    size_t count;
    const float *inputs;
    uint32_t *scratch;
} gbti_ranked_query;

/* How many of the query's rows have a key below `key`, and so a higher input. */
GBTI_HOST_DEVICE size_t gbti_ranks_before(const gbti_ranked_query *query, uint64_t key) {
    size_t low = 0;
    size_t high = query->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (gbti_descending_key(query->inputs[query->rows[middle]]) < key) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low;
}

/* A Fenwick tree counts the rows that have been seen at each rank. */
GBTI_HOST_DEVICE void gbti_count_rank(uint32_t *tree, size_t size, size_t rank) {
    for (; rank < size; rank |= rank + 1) {
        tree[rank]++;
    }
}

GBTI_HOST_DEVICE uint64_t gbti_counted_before(const uint32_t *tree, size_t rank) {
    uint64_t total = 0;
    for (; rank > 0; rank &= rank - 1) {
        total += tree[rank - 1];
    }
    return total;
}

/* The fraction of all pairs in which the row that is earlier in `by_label` scores higher; a tie
 * counts half. As in XGBoost, rows of equal label form a pair too. */
GBTI_HOST_DEVICE double gbti_fraction_in_order(const gbti_ranked_query *query,
                                               const uint32_t *by_label) {
    size_t count = query->count;
    uint64_t halves = 0;
    for (size_t i = 0; i < count; i++) {
        query->scratch[i] = 0;
    }
    for (size_t i = 0; i < count; i++) {
        uint64_t key = gbti_descending_key(query->inputs[by_label[i]]);
        size_t higher = gbti_ranks_before(query, key);
        halves += gbti_counted_before(query->scratch, higher);
        halves += gbti_counted_before(query->scratch, gbti_ranks_before(query, key + 1));
        gbti_count_rank(query->scratch, count, higher);
    }
    return count < 3 ? gbti_nan() : (double)halves / gbti_mul((double)count, (double)(count - 1));
}

GBTI_HOST_DEVICE double gbti_query_aucpr(const gbti_metric *metric,
                                         const gbti_objective_config *config,
                                         const gbti_meta_info *info,
                                         const gbti_ranked_query *query) {
    const uint32_t *ranked = query->rows;
    const float *inputs = query->inputs;
    size_t count = query->count;
    double scale = gbti_scale_for_total(gbti_mul(gbti_row_weight(info, ranked[0]), (double)count));
    double area = 0;
    gbti_label_weights before = {0, 0};
    gbti_label_weights after = before;
    for (size_t i = 0; i < count; i++) {
        after = gbti_label_weights_add(after,
                                       gbti_row_label_weights(config, info, ranked[i], 0, scale));
        if (i + 1 == count || inputs[ranked[i + 1]] != inputs[ranked[i]]) {
            area += gbti_step_area(metric, before, after);
            before = after;
        }
    }
    return gbti_normalised_area(metric, area, after);
}

/* The score as a fraction of the best that the query allows. */
GBTI_HOST_DEVICE double gbti_fraction_of_ideal(const gbti_metric *metric, double score,
                                               double best) {
    return best > 0 ? score / best : !metric->empty_is_zero;
}

/* `ideal` lists the query's rows by descending label. Returns NaN if the query cannot be scored. */
GBTI_HOST_DEVICE double gbti_query_score(const gbti_metric *metric,
                                         const gbti_objective_config *config,
                                         const gbti_meta_info *info, const gbti_ranked_query *query,
                                         const uint32_t *ideal) {
    const uint32_t *ranked = query->rows;
    size_t top = gbti_min(query->count, metric->top);
    switch (metric->kind) {
    case GBTI_NDCG:
        return gbti_fraction_of_ideal(metric, gbti_dcg(config, info, ranked, top),
                                      gbti_dcg(config, info, ideal, top));
    case GBTI_MAP:
        return gbti_fraction_of_ideal(metric, gbti_sum_of_precisions(info, ranked, top),
                                      gbti_count_relevant(info, ideal, top));
    case GBTI_PRECISION:
        return gbti_count_relevant(info, ranked, top) / (double)top;
    case GBTI_AUC:
        return gbti_fraction_in_order(query, ideal);
    default:
        return gbti_query_aucpr(metric, config, info, query);
    }
}

/* As in XGBoost, auc and aucpr give all queries the same weight. */
GBTI_HOST_DEVICE gbti_weighted_loss gbti_query_weighted_score(const gbti_metric *metric,
                                                              const gbti_objective_config *config,
                                                              const gbti_meta_info *info,
                                                              size_t index,
                                                              const gbti_ranked_query *query) {
    gbti_weighted_loss terms = {0, 0};
    const uint32_t *ideal = info->by_label + gbti_query_start(info, index);
    double weight = gbti_row_weight(info, query->rows[0]);
    double score = weight > 0 ? gbti_query_score(metric, config, info, query, ideal) : gbti_nan();
    if (score == score) {
        terms.weight = metric->kind == GBTI_AUC || metric->kind == GBTI_AUCPR ? 1 : weight;
        terms.loss = gbti_mul(terms.weight, score);
    }
    return terms;
}
