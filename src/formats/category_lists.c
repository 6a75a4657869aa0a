/* Applying gbt_copy_options.category_lists to a copy of a model. */

static gbt_status gbti_check_list_covers_splits(const gbt_model *model,
                                                const gbt_category_list *list, gbt_error *error) {
    const gbti_forest *forest = &model->forest;
    for (size_t i = 0; i < forest->node_count; i++) {
        const gbti_node *node = &forest->nodes[i];
        uint32_t code = (uint32_t)gbti_min(list->category_count, UINT32_MAX);
        if (gbti_has_set(node) && gbti_node_feature(node) == list->feature &&
            gbti_next_in_set(forest->sets + node->extra, &code)) {
            return gbti_fail(error, GBT_ERROR_ARGUMENT,
                             "%zu categories are given for %s, but the model splits on code %u; "
                             "list all of them, in the order of their codes",
                             list->category_count,
                             gbti_label_feature(&model->schema, list->feature).text, code);
        }
    }
    return GBT_OK;
}

/* The names that the model does have must match the start of the list. */
static gbt_status gbti_check_list_keeps_names(const gbti_schema *schema,
                                              const gbt_category_list *list, gbt_error *error) {
    const gbt_feature *feature = &schema->features[list->feature];
    for (size_t code = 0; code < feature->category_count; code++) {
        const char *given = code < list->category_count ? list->categories[code] : NULL;
        if (!given || !gbti_same_string(given, feature->categories[code])) {
            return gbti_fail(error, GBT_ERROR_ARGUMENT,
                             "code %zu of %s is \"%.*s\" in the model, but not in the given list",
                             code, gbti_label_feature(schema, list->feature).text, 40,
                             feature->categories[code]);
        }
    }
    return GBT_OK;
}

static gbt_status gbti_check_category_list(const gbt_model *model, const gbt_category_list *list,
                                           const bool *unknown, gbt_error *error) {
    const gbti_schema *schema = &model->schema;
    if (list->feature >= schema->feature_count) {
        return gbti_fail(error, GBT_ERROR_ARGUMENT,
                         "categories are given for column %zu, but the model has %zu columns",
                         list->feature, schema->feature_count);
    }
    if (list->category_count == 0) {
        return GBT_OK;
    }
    GBTI_TRY(gbti_require(list->categories, "a list's categories pointer", error));
    bool numeric = gbti_schema_feature(schema, list->feature).kind == GBT_NUMERIC;
    if (!schema->features || (numeric && !unknown[list->feature])) {
        return gbti_fail(error, GBT_ERROR_ARGUMENT,
                         "categories are given for %s, which is a number in the model",
                         gbti_label_feature(schema, list->feature).text);
    }
    if (unknown[list->feature]) {
        GBTI_TRY(gbti_check_list_keeps_names(schema, list, error));
    }
    return gbti_check_list_covers_splits(model, list, error);
}

static gbt_status gbti_apply_category_list(gbt_model *model, const gbt_category_list *list,
                                           uint8_t *types, gbt_error *error) {
    gbti_schema *schema = &model->schema;
    gbt_feature *feature = &schema->features[list->feature];
    feature->kind = list->category_count > 0 ? GBT_CATEGORICAL : feature->kind;
    feature->categories = list->categories;
    feature->category_count = list->category_count;
    GBTI_TRY(gbti_copy_categories(&model->heap, schema, list->feature, error));
    if (feature->kind == GBT_CATEGORICAL) {
        types[list->feature] = gbti_infer_category_type(feature);
    }
    return GBT_OK;
}

/* `model` owns its schema. */
static gbt_status gbti_apply_category_lists(gbt_model *model, const gbt_copy_options *options,
                                            gbt_error *error) {
    const char *attribute = GBTI_UNKNOWN_CATEGORIES_ATTRIBUTE;
    if (options->category_list_count == 0) {
        return GBT_OK;
    }
    GBTI_TRY(gbti_require(options->category_lists, "the category_lists pointer", error));
    bool *unknown = NULL;
    uint8_t *types = NULL;
    GBTI_TRY(model->schema.features ? gbti_own_frame_types(model, &types, error) : GBT_OK);
    GBTI_TRY(gbti_read_feature_list(model, attribute, &model->heap, &unknown, error));
    for (size_t i = 0; i < options->category_list_count; i++) {
        const gbt_category_list *list = &options->category_lists[i];
        GBTI_TRY(gbti_check_category_list(model, list, unknown, error));
        if (model->schema.features) {
            GBTI_TRY(gbti_apply_category_list(model, list, types, error));
        }
        unknown[list->feature] = false;
    }
    GBTI_TRY(gbti_write_feature_list(model, attribute, unknown, error));
    gbti_free(&model->heap, unknown);
    return GBT_OK;
}
