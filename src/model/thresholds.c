/* Exact thresholds, for models that compare doubles as LightGBM does. Each is the smallest double
 * that goes right. */

/* For any double but NaN and positive infinity. */
static double gbti_next_double_up(double value) {
    uint64_t bits = gbti_double_bits(value);
    return gbti_double_from_bits(value == 0 ? 1 : value > 0 ? bits + 1 : bits - 1);
}

/* The smallest float that goes right. */
static float gbti_float_threshold(double exact) {
    float nearest = (float)exact;
    return nearest >= exact ? nearest : gbti_key_value(gbti_sort_key(nearest) + 1);
}

/* Converts to double, with infinity at 2^128, where the float after FLT_MAX would be. */
static double gbti_float_on_number_line(float value) {
    return gbti_is_finite(value) ? value : value > 0 ? 0x1p128 : -0x1p128;
}

/* The smallest double that goes right at a split that first rounds it to a float. */
static double gbti_rounding_threshold(float threshold) {
    if (gbti_is_missing(threshold) || threshold == -gbti_infinity()) {
        return threshold;
    }
    float below = threshold == 0 ? -0x1p-149f : gbti_key_value(gbti_sort_key(threshold) - 1);
    double middle = (gbti_float_on_number_line(below) + gbti_float_on_number_line(threshold)) / 2;
    bool wins_ties = gbti_float_bits(threshold) % 2 == 0;
    return wins_ties ? middle : gbti_next_double_up(middle);
}

static bool gbti_thresholds_agree(double exact, float threshold) {
    return !gbti_is_nan(exact) && gbti_float_threshold(exact) == threshold;
}

/* For the numeric split at `node_index` of any finished model. */
static double gbti_exact_threshold(const gbti_forest *forest, size_t node_index) {
    return node_index < forest->exact_count
               ? forest->exact_thresholds[node_index]
               : gbti_rounding_threshold(forest->nodes[node_index].value);
}

/* Extends the array of exact thresholds to all nodes. New entries are NaN. */
static gbt_status gbti_extend_exact_thresholds(gbti_heap *heap, gbti_forest *forest,
                                               gbt_error *error) {
    GBTI_TRY(GBTI_RESERVE(heap, forest->exact_thresholds, forest->node_count, error));
    while (forest->exact_count < forest->node_count) {
        forest->exact_thresholds[forest->exact_count++] = gbti_nan();
    }
    return GBT_OK;
}

/* For the last tree of `to`, which is a copy of `tree`. */
static inline gbt_status gbti_copy_exact_thresholds(gbti_heap *heap, gbti_forest *to,
                                                    const gbti_forest *from, const gbti_tree *tree,
                                                    gbt_error *error) {
    if (tree->first_node + tree->node_count > from->exact_count) {
        return GBT_OK;
    }
    GBTI_TRY(gbti_extend_exact_thresholds(heap, to, error));
    memcpy(to->exact_thresholds + to->node_count - tree->node_count,
           from->exact_thresholds + tree->first_node, tree->node_count * sizeof(double));
    return GBT_OK;
}

/* Trees that gbt added to a LightGBM model were trained on floats, so their exact thresholds
 * reproduce that rounding. */
static gbt_status gbti_complete_exact_thresholds(gbti_heap *heap, gbti_forest *forest,
                                                 gbt_error *error) {
    GBTI_TRY(gbti_extend_exact_thresholds(heap, forest, error));
    for (size_t i = 0; i < forest->node_count; i++) {
        gbti_node *node = &forest->nodes[i];
        double *exact = &forest->exact_thresholds[i];
        if (gbti_has_set(node)) {
            node->test |= GBTI_TRUNCATES_CODES;
        } else if (node->left && !gbti_thresholds_agree(*exact, node->value)) {
            *exact = gbti_rounding_threshold(node->value);
        }
    }
    return GBT_OK;
}
