/* Areas under curves. There is one curve for each output:
 *
 *   1. Sort the rows by gbti_descending_key of their input. The order within a tie is free.
 *   2. Take running totals of gbti_row_tally. They are whole numbers, so a scan may go in any
 * order.
 *   3. Each run of equal keys is one step. Add gbti_step_area of all steps in an exact sum.
 *   4. Fold the curves into one gbti_terms with gbti_add_curve, in the order of the outputs. */

/* The weight of positives and of negatives, in whole units. */
typedef struct gbti_tally {
    int64_t positive, negative;
} gbti_tally;

GBTI_RULE gbti_tally gbti_tally_add(gbti_tally a, gbti_tally b) {
    gbti_tally sum = {a.positive + b.positive, a.negative + b.negative};
    return sum;
}

GBTI_RULE uint32_t gbti_descending_key(float value) {
    return ~gbti_sort_key(value);
}

/* The power of two that brings a positive total to between 2^60 and 2^61 units. */
GBTI_RULE double gbti_units_for_total(double total) {
    int exponent = (int)(gbti_double_bits(total) >> 52) - 1023;
    return gbti_power_of_two(60 - exponent);
}

/* `units` is gbti_units_for_total of gbti_total_weight. A label between 0 and 1 is partly each. */
GBTI_RULE gbti_tally gbti_row_tally(const gbti_task *task, const gbti_truth *truth, size_t row,
                                    uint32_t output, double units) {
    const float *labels = gbti_row_labels(truth, row);
    double share = task->num_class > 0 ? (double)(labels[0] == (float)output) : labels[output];
    double weight = gbti_mul(gbti_row_weight(truth, row), units);
    int64_t positive = (int64_t)gbti_mul(weight, share);
    gbti_tally tally = {positive, (int64_t)weight - positive};
    return tally;
}

/* `before` and `after` are the running totals on either side of the step. */
GBTI_RULE double gbti_step_area(const gbti_metric *metric, gbti_tally before, gbti_tally after) {
    (void)metric;
    double width = (double)(after.negative - before.negative);
    return gbti_mul(width, (double)(before.positive + after.positive)) / 2;
}

/* A curve with no positives or no negatives makes the metric NaN. As in XGBoost, classes count by
 * their weight, and the columns of a multi-label task alike. */
GBTI_RULE void gbti_add_curve(const gbti_metric *metric, const gbti_task *task, double area,
                              gbti_tally total, gbti_terms *terms) {
    (void)metric;
    double whole = gbti_mul((double)total.positive, (double)total.negative);
    double weight = task->num_class > 0 ? (double)total.positive : 1;
    terms->loss += whole > 0 ? gbti_mul(weight, area / whole) : gbti_nan();
    terms->weight += weight;
}
