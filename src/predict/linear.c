/* The margins of a linear model. */

/* In XGBoost's order: the bias, and then each feature that is present. */
static void gbti_add_linear(const gbt_model *model, const float *row, gbti_margin_span margins) {
    size_t features = model->schema.feature_count;
    size_t outputs = model->task.outputs;
    for (size_t k = 0; k < margins.count; k++) {
        const float *weights = model->coefficients + margins.first + k;
        margins.values[k] += weights[features * outputs];
        for (size_t f = 0; f < features; f++) {
            if (!gbti_is_missing(row[f])) {
                margins.values[k] += gbti_mulf(row[f], weights[f * outputs]);
            }
        }
    }
}
