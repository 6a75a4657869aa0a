/* The margins of a linear model. */

static inline gbti_linear_weights gbti_linear_weights_of(const gbt_model *model, size_t output) {
    gbti_linear_weights weights = {model->coefficients + output, model->schema.feature_count,
                                   model->objective.outputs};
    return weights;
}

static void gbti_add_linear(const gbt_model *model, const float *row,
                            const gbti_margin_span *margins) {
    for (size_t k = 0; k < margins->count; k++) {
        gbti_linear_weights weights = gbti_linear_weights_of(model, margins->first + k);
        margins->values[k] = gbti_add_linear_terms(weights, row, 1, margins->values[k]);
    }
}
