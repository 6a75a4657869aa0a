/* Makes a model ready to predict. */

static gbt_status gbti_prepare_for_prediction(gbt_model *model, gbt_error *error) {
    GBTI_TRY(gbti_apply_conventions(model, error));
    GBTI_TRY(GBTI_RESERVE(&model->heap, model->layout, 1, error));
    size_t features = model->coefficients ? 0 : model->schema.feature_count;
    GBTI_TRY(gbti_make_layout(&model->heap, &model->forest, features, model->layout, error));
    return gbti_model_compares_doubles(model) ? gbti_make_ranked_trees(model, error) : GBT_OK;
}

/* The last step of loading or training a model. */
static inline gbt_status gbti_model_finish(gbt_model *model, gbt_error *error) {
    GBTI_TRY(gbti_model_check(model, error));
    uint64_t mode = gbti_enter_standard_floats();
    gbt_status status = gbti_prepare_for_prediction(model, error);
    gbti_restore_floats(mode);
    return status;
}
