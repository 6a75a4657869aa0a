/* Areas under the ROC and precision-recall curves. There is one curve for each output:
 *
 *   1. Sort the rows by gbti_descending_key of their input. Ties may be in any order.
 *   2. Take prefix sums of gbti_row_label_weights. They are integers, so any order of adding works.
 *   3. Each run of equal keys is one step. Add gbti_step_area of all steps in an exact sum.
 *   4. Combine the curves with gbti_add_curve, in the order of the outputs. */

/* The quantised weights of the positives and of the negatives. */
typedef struct gbti_label_weights {
    int64_t positive, negative;
} gbti_label_weights;

GBTI_HOST_DEVICE gbti_label_weights gbti_label_weights_add(gbti_label_weights a,
                                                           gbti_label_weights b) {
    gbti_label_weights sum = {a.positive + b.positive, a.negative + b.negative};
    return sum;
}

GBTI_HOST_DEVICE uint32_t gbti_descending_key(float value) {
    return ~gbti_sort_key(value);
}

/* The power of two that scales a positive total to between 2^60 and 2^61. */
GBTI_HOST_DEVICE double gbti_scale_for_total(double total) {
    int exponent = (int)(gbti_double_bits(total) >> 52) - 1023;
    return gbti_power_of_two(60 - exponent);
}

/* `scale` is gbti_scale_for_total of the total weight. A label between 0 and 1 is partly positive
 * and partly negative. */
GBTI_HOST_DEVICE gbti_label_weights gbti_row_label_weights(const gbti_objective_config *config,
                                                           const gbti_meta_info *info, size_t row,
                                                           uint32_t output, double scale) {
    const float *labels = gbti_row_labels(info, row);
    double positive_fraction =
        config->num_class > 0 ? (double)(labels[0] == (float)output) : labels[output];
    double weight = gbti_mul(gbti_row_weight(info, row), scale);
    int64_t positive = (int64_t)gbti_mul(weight, positive_fraction);
    gbti_label_weights weights = {positive, (int64_t)weight - positive};
    return weights;
}

/* Precision, integrated over positives, where negatives come at an even rate within the step. */
GBTI_HOST_DEVICE double gbti_precision_area(gbti_label_weights before, double positives,
                                            double negatives) {
    if (positives == 0) {
        return 0;
    }
    double earlier = (double)(before.positive + before.negative);
    double precision = positives / (positives + negatives);
    double area = gbti_mul(precision, positives);
    if (earlier > 0) {
        double lead = (double)before.positive - gbti_mul(precision, earlier);
        area += gbti_mul(gbti_mul(precision, lead), gbti_log1p((positives + negatives) / earlier));
    }
    return area;
}

/* `before` and `after` are the running totals on either side of the step. */
GBTI_HOST_DEVICE double gbti_step_area(const gbti_metric *metric, gbti_label_weights before,
                                       gbti_label_weights after) {
    double negatives = (double)(after.negative - before.negative);
    if (metric->kind == GBTI_AUCPR) {
        return gbti_precision_area(before, (double)(after.positive - before.positive), negatives);
    }
    return gbti_mul(negatives, (double)(before.positive + after.positive)) / 2;
}

/* From 0 to 1, or NaN if there are no positives or no negatives. */
GBTI_HOST_DEVICE double gbti_normalised_area(const gbti_metric *metric, double area,
                                             gbti_label_weights total) {
    if (total.positive == 0 || total.negative == 0) {
        return gbti_nan();
    }
    double width = metric->kind == GBTI_AUCPR ? 1 : (double)total.negative;
    return gbti_at_most(area / gbti_mul(width, (double)total.positive), 1);
}

/* As in XGBoost, classes count by their weight in auc, and all other curves count alike. */
GBTI_HOST_DEVICE void gbti_add_curve(const gbti_metric *metric, const gbti_objective_config *config,
                                     double area, gbti_label_weights total,
                                     gbti_weighted_loss *terms) {
    double weight = metric->kind == GBTI_AUC && config->num_class > 0 ? (double)total.positive : 1;
    terms->loss += gbti_mul(weight, gbti_normalised_area(metric, area, total));
    terms->weight += weight;
}

/* The approximate median significance (ams) of a cut after `place`. It uses steps 1 and 2, with
 * ties in the order of the rows, and `weights` includes the row at `place`. The metric is the
 * largest of these over all places. */
GBTI_HOST_DEVICE double gbti_ams_at(const gbti_metric *metric, const uint32_t *sorted_keys,
                                    size_t rows, size_t place, gbti_label_weights weights,
                                    double scale) {
    const double regulariser = 10;
    size_t top = (size_t)gbti_mulf(metric->setting, (float)rows);
    bool is_cut = top > 0 && top < rows
                      ? place + 1 == top
                      : place + 1 < rows && sorted_keys[place] != sorted_keys[place + 1];
    if (!is_cut) {
        return 0;
    }
    double signal = (double)weights.positive / scale;
    double background = (double)weights.negative / scale + regulariser;
    double evidence = gbti_mul(signal + background, gbti_log1p(signal / background)) - signal;
    return sqrt(gbti_mul(2, gbti_at_least(evidence, 0)));
}
