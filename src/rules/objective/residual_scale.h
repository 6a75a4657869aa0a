/* Absolute and quantile error. Their losses have a corner and no curvature, so XGBoost smooths the
 * corner, over a width that follows the scale of the residuals. For each output, in every round:
 *
 *   1. Take exact sums of gbti_residual_scale_terms over the rows.
 *   2. Pass those sums to gbti_residual_scale_of.
 *   3. Give each row gbti_smoothed_gradient. */

#define GBTI_QUANTILE_WIDTH 0.04
#define GBTI_QUANTILE_MIN_CURVATURE 3e-4

/* `margins` are those of all rows. */
GBTI_HOST_DEVICE double gbti_residual(const gbti_objective_config *config,
                                      const gbti_meta_info *info, const float *margins, size_t row,
                                      uint32_t output) {
    float label = gbti_row_labels(info, row)[info->label_columns > 1 ? output : 0];
    return (double)margins[row * config->outputs + output] - label;
}

GBTI_HOST_DEVICE gbti_weighted_loss gbti_residual_scale_terms(double residual, float weight) {
    gbti_weighted_loss terms = {gbti_mul(weight, sqrt(fabs(residual))), weight};
    return terms;
}

GBTI_HOST_DEVICE double gbti_residual_scale_of(gbti_weighted_loss totals) {
    double mean_root = totals.loss / totals.weight;
    return gbti_mul(mean_root, mean_root);
}

GBTI_HOST_DEVICE gbti_gradient_pair gbti_absolute_derivatives(double residual,
                                                              double residual_scale) {
    double length =
        sqrt(gbti_mul_add(residual_scale, residual_scale, gbti_mul(residual, residual)));
    double curvature = length > 0 ? residual_scale / length : 1;
    return gbti_gradient_of(gbti_mul(residual, curvature), curvature);
}

GBTI_HOST_DEVICE gbti_gradient_pair gbti_quantile_derivatives(double residual,
                                                              double residual_scale, double alpha) {
    if (residual_scale == 0) {
        return gbti_gradient_of(0, 0);
    }
    double x = residual / gbti_mul(GBTI_QUANTILE_WIDTH, residual_scale);
    double side = gbti_tanh(x);
    double curvature = gbti_at_least(x == 0 ? 1 : side / x, GBTI_QUANTILE_MIN_CURVATURE);
    return gbti_gradient_of(gbti_mul(residual_scale, gbti_mul_add(side, 0.5, 0.5 - alpha)),
                            gbti_mul(curvature, 0.5 / GBTI_QUANTILE_WIDTH));
}

GBTI_HOST_DEVICE gbti_gradient_pair gbti_smoothed_gradient(const gbti_objective_config *config,
                                                           uint32_t output, double residual,
                                                           float weight, double residual_scale) {
    if (config->kind == GBTI_ABSOLUTE_ERROR) {
        return gbti_apply_row_weight(gbti_absolute_derivatives(residual, residual_scale), weight);
    }
    return gbti_apply_row_weight(
        gbti_quantile_derivatives(residual, residual_scale, config->alphas[output]), weight);
}
