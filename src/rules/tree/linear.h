/* The margin of a linear model. */

/* One output's coefficients: feature f's is at f * stride, and the bias follows the last. */
typedef struct gbti_linear_weights {
    const float *coefficients;
    size_t features, stride;
} gbti_linear_weights;

GBTI_HOST_DEVICE float gbti_linear_bias(gbti_linear_weights weights) {
    return weights.coefficients[weights.features * weights.stride];
}

GBTI_HOST_DEVICE float gbti_linear_term(gbti_linear_weights weights, size_t feature, float value) {
    return gbti_is_missing(value)
               ? 0
               : gbti_mulf(value, weights.coefficients[feature * weights.stride]);
}

/* In XGBoost's order: the bias, and then each feature that is present. */
GBTI_HOST_DEVICE float gbti_add_linear_terms(gbti_linear_weights weights, const float *row,
                                             size_t feature_stride, float margin) {
    margin += gbti_linear_bias(weights);
    for (size_t f = 0; f < weights.features; f++) {
        if (!gbti_is_missing(row[f * feature_stride])) {
            margin += gbti_linear_term(weights, f, row[f * feature_stride]);
        }
    }
    return margin;
}
