/* Whether data suits a model: its columns, categories, classes and margins. */

/* Codes agree if the shorter list of names is a prefix of the longer. */
static gbt_status gbti_check_same_codes(const char *const *ours, const char *const *theirs,
                                        size_t count, const char *what, gbt_error *error) {
    for (size_t code = 0; code < count; code++) {
        if (!gbti_same_string(ours[code], theirs[code])) {
            return gbti_fail(error, GBT_ERROR_DATA,
                             "code %zu of %s is \"%.*s\" here but \"%.*s\" in the model", code,
                             what, 40, theirs[code], 40, ours[code]);
        }
    }
    return GBT_OK;
}

static gbt_status gbti_check_same_feature(const gbti_schema *model, const gbti_schema *data,
                                          size_t index, gbt_error *error) {
    gbt_feature ours = gbti_schema_feature(model, index);
    gbt_feature theirs = gbti_schema_feature(data, index);
    gbti_feature_label label = gbti_label_feature(data, index);
    if (ours.name && theirs.name && !gbti_same_string(ours.name, theirs.name)) {
        return gbti_fail(error, GBT_ERROR_DATA, "%s is \"%s\" in the model", label.text, ours.name);
    }
    if (ours.kind != theirs.kind) {
        return gbti_fail(error, GBT_ERROR_DATA, "%s is categorical %s", label.text,
                         ours.kind == GBT_CATEGORICAL ? "in the model but not here"
                                                      : "here but not in the model");
    }
    size_t count = gbti_min(ours.category_count, theirs.category_count);
    return gbti_check_same_codes(ours.categories, theirs.categories, count, label.text, error);
}

/* Data without a description of its features is taken to have the model's. */
static gbt_status gbti_check_same_schema(const gbti_schema *model, const gbti_schema *data,
                                         gbt_error *error) {
    if (data->feature_count != model->feature_count) {
        return gbti_fail(error, GBT_ERROR_DATA, "it has %zu columns, and the model %zu",
                         data->feature_count, model->feature_count);
    }
    for (size_t i = 0; data->features && i < data->feature_count; i++) {
        GBTI_TRY(gbti_check_same_feature(model, data, i, error));
    }
    size_t classes = gbti_min(model->class_count, data->class_count);
    return gbti_check_same_codes(model->classes, data->classes, classes, "the classes", error);
}

static gbt_status gbti_check_base_margin(const gbti_objective_config *config, const gbt_data *data,
                                         gbt_error *error) {
    if (data->set.base_margin && data->base_margin_columns != config->outputs) {
        return gbti_fail(error, GBT_ERROR_DATA,
                         "the base margin has %zu columns, and the model %u outputs",
                         data->base_margin_columns, config->outputs);
    }
    return GBT_OK;
}

static gbt_status gbti_check_data_suits(const gbt_model *model, const gbt_data *data,
                                        gbt_error *error) {
    GBTI_TRY(gbti_check_same_schema(&model->schema, &data->schema, error));
    return gbti_check_base_margin(&model->objective, data, error);
}
