/* Reading rows as gbt_data_options.for_model does, since the bins will not keep their values. */

/* Gives `x` the model's missing value, and refuses what floats and bins cannot express. `model` may
 * be null. */
static gbt_status gbti_prepare_rows_for_model(const gbti_context *ctx, const gbt_model *model,
                                              gbt_matrix *x, gbt_error *error) {
    if (!model || x->rows == 0) {
        return GBT_OK;
    }
    if (gbti_is_nan(x->missing) && !gbti_set_matrix_missing(model, x)) {
        return gbti_fail(error, GBT_ERROR_UNSUPPORTED,
                         "the model's gbt.missing cannot be applied while binning; store NaN, and "
                         "set the matrix's ignore_model_missing");
    }
    float *exact = NULL;
    if (gbti_model_compares_doubles(model) && gbti_is_wide(x)) {
        gbt_model copy = *model;
        GBTI_TRY(gbti_find_exact_margins(ctx, &copy, *x, NULL, &exact, error));
    }
    if (exact) {
        return gbti_fail(error, GBT_ERROR_UNSUPPORTED,
                         "the model tells apart doubles of this data that bins cannot; use the raw "
                         "values, without streaming or binning first");
    }
    return GBT_OK;
}
