/* Binning rows for a model that will be trained further or scored on them. */

/* For rows that are about to be binned for training on from `start`, which may be null. Their raw
 * values will be gone when the trainer comes to follow the model's conventions. */
static inline gbt_status gbti_prepare_rows_for_start(const gbti_context *ctx,
                                                     const gbt_model *start, gbt_matrix *x,
                                                     gbt_error *error) {
    if (!start || x->rows == 0) {
        return GBT_OK;
    }
    if (gbti_is_nan(x->missing) && !gbti_set_matrix_missing(start, x)) {
        return gbti_fail(error, GBT_ERROR_UNSUPPORTED,
                         "the model's gbt.missing cannot be applied while binning; store NaN, and "
                         "set the matrix's ignore_model_missing");
    }
    float *exact = NULL;
    if (gbti_model_compares_doubles(start) && gbti_is_wide(x)) {
        gbt_model copy = *start;
        GBTI_TRY(gbti_find_exact_margins(ctx, &copy, *x, NULL, &exact, error));
    }
    if (exact) {
        return gbti_fail(error, GBT_ERROR_UNSUPPORTED,
                         "the model to start from tells apart doubles of this data that bins "
                         "cannot; train on the raw values, without streaming or binning first");
    }
    return GBT_OK;
}
