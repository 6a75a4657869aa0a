/* Giving the model the attributes, feature names and categories of its training data, and undoing
 * that if the data is refused. */

#define GBTI_FEATURE_WEIGHTS_ATTRIBUTE "gbt.feature_weights"

/* The data may describe a model that has no description, and add categories after the model's.
 * Returns whether it has names that the model lacked. */
static bool gbti_extend_schema(gbti_schema *model, const gbti_schema *data) {
    if (!model->features) {
        model->features = data->features;
        return model->features != NULL;
    }
    bool extended = false;
    for (size_t i = 0; data->features && i < data->feature_count; i++) {
        gbt_feature *feature = &model->features[i];
        extended |= data->features[i].category_count > feature->category_count;
        if (feature->categories && data->features[i].category_count > feature->category_count) {
            feature->categories = data->features[i].categories;
            feature->category_count = data->features[i].category_count;
        }
    }
    return extended;
}

/* Until the last step, the model's schema borrows from `scratch` and from the data. */
static gbt_status gbti_merge_schema(gbt_booster *booster, const gbti_schema *data,
                                    gbti_heap *scratch, gbt_error *error) {
    gbt_model *model = booster->model;
    gbti_metadata_backup *backup = &booster->backup;
    GBTI_TRY(GBTI_DUPLICATE(scratch, model->schema.features, data->feature_count, error));
    if (!gbti_extend_schema(&model->schema, data) && backup->attributes) {
        model->schema = backup->schema;
        return GBT_OK;
    }
    backup->has_new_schema = true;
    backup->schema_heap = booster->schema_heap;
    booster->schema_heap = gbti_heap_within(&booster->heap);
    GBTI_TRY(gbti_learn_categories(model, data, error));
    return gbti_schema_own(&booster->schema_heap, &model->schema, error);
}

/* An update grows nothing, so the model keeps the weights that grew it. */
static gbt_status gbti_store_feature_weights(gbt_booster *booster, const gbt_data *data,
                                             gbt_error *error) {
    if (!data->feature_weights || booster->config.updater == GBTI_REFRESH_UPDATER) {
        return GBT_OK;
    }
    return gbti_set_number_attribute(booster->model, GBTI_FEATURE_WEIGHTS_ATTRIBUTE,
                                     data->feature_weights, data->schema.feature_count, error);
}

/* The data has been checked against the model. After a failure the model must be discarded, or
 * restored from a backup. */
static gbt_status gbti_take_data_metadata(gbt_booster *booster, const gbt_data *data,
                                          gbt_error *error) {
    GBTI_TRY(gbti_inherit_data_attributes(booster, data, error));
    GBTI_TRY(gbti_list_missing_numbers(booster->model, error));
    gbti_heap scratch = gbti_heap_within(&booster->heap);
    gbt_status status = gbti_merge_schema(booster, &data->schema, &scratch, error);
    gbti_heap_destroy(&scratch);
    return status;
}

/* A model never frees an attribute's strings, so a copy of the list is enough. */
static gbt_status gbti_back_up_metadata(gbt_booster *booster, gbt_error *error) {
    const gbt_model *model = booster->model;
    gbti_metadata_backup *backup = &booster->backup;
    GBTI_TRY(gbti_store_position_bias(booster, error));
    GBTI_TRY(GBTI_CALLOC(&booster->heap, backup->attributes, model->attribute_count + 1, error));
    for (size_t i = 0; i < model->attribute_count; i++) {
        backup->attributes[i] = model->attributes[i];
    }
    backup->attribute_count = model->attribute_count;
    backup->schema = model->schema;
    return GBT_OK;
}

static void gbti_drop_metadata_backup(gbt_booster *booster) {
    gbti_metadata_backup *backup = &booster->backup;
    gbti_free(&booster->heap, backup->attributes);
    gbti_heap_destroy(&backup->schema_heap);
    memset(backup, 0, sizeof *backup);
}

/* There is a backup. The model's arrays have only grown since, so this cannot fail. */
static void gbti_restore_metadata(gbt_booster *booster) {
    gbt_model *model = booster->model;
    gbti_metadata_backup *backup = &booster->backup;
    for (size_t i = 0; i < backup->attribute_count; i++) {
        model->attributes[i] = backup->attributes[i];
    }
    model->attribute_count = backup->attribute_count;
    model->schema = backup->schema;
    if (backup->has_new_schema) {
        gbti_heap refused = booster->schema_heap;
        booster->schema_heap = backup->schema_heap;
        backup->schema_heap = refused;
    }
    gbti_list_missing_numbers(model, NULL);
}
