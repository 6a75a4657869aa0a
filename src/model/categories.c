/* Features whose category names the model lacks, so that a value in a data file cannot be turned
 * into a code. An attribute lists them, because every format and XGBoost itself keep attributes. */

#define GBTI_UNKNOWN_CATEGORIES_ATTRIBUTE "gbt.unknown_categories"

/* Whether a split uses the feature although its names are incomplete. The feature may be numeric,
 * since LightGBM splits an ordered categorical as a number. Any names that it has are correct, but
 * cover only its first codes. */
static inline bool gbti_model_lacks_categories(const gbt_model *model, size_t feature) {
    return gbti_category_state_of(&model->schema, feature) == GBTI_CATEGORIES_LACKING;
}

/* Whether the feature's names are not stored, and no split needs them. */
static inline bool gbti_model_dropped_categories(const gbt_model *model, size_t feature) {
    return gbti_category_state_of(&model->schema, feature) == GBTI_CATEGORIES_DROPPED;
}

/* Reads an attribute that is a JSON array of feature indices. Sets `listed` to a new array with a
 * boolean for each feature. */
static gbt_status gbti_read_feature_list(const gbt_model *model, const char *attribute,
                                         gbti_heap *heap, bool **listed, gbt_error *error) {
    size_t count = model->schema.feature_count;
    GBTI_TRY(GBTI_CALLOC(heap, *listed, count, error));
    const char *next = gbt_model_attribute(model, attribute);
    while (next && *(next += strspn(next, "[], "))) {
        int64_t feature = 0;
        size_t length = strcspn(next, "[], ");
        if (gbti_parse_integer(next, length, &feature) != length || (uint64_t)feature >= count) {
            return gbti_fail(error, GBT_ERROR_FORMAT,
                             "the attribute %s should list features from 0 to %zu", attribute,
                             count - 1);
        }
        (*listed)[feature] = true;
        next += length;
    }
    return GBT_OK;
}

/* Writes such an attribute, or removes it if no feature is listed. */
static gbt_status gbti_write_feature_list(gbt_model *model, const char *attribute,
                                          const bool *listed, gbt_error *error) {
    gbti_json_array list = {&model->heap, NULL, 0};
    for (size_t f = 0; f < model->schema.feature_count; f++) {
        if (listed[f]) {
            char number[24];
            gbti_format(number, sizeof number, "%zu", f);
            GBTI_TRY(gbti_append_json_item(&list, number, error));
        }
    }
    return gbti_set_array_attribute(model, attribute, &list, error);
}

/* Sets `used` to a new array with a boolean for each feature: whether it affects predictions. */
static gbt_status gbti_find_used_features(const gbt_model *model, gbti_heap *heap, bool **used,
                                          gbt_error *error) {
    GBTI_TRY(GBTI_CALLOC(heap, *used, model->schema.feature_count, error));
    for (size_t f = 0; model->coefficients && f < model->schema.feature_count; f++) {
        (*used)[f] = true;
    }
    for (size_t i = 0; i < model->forest.node_count; i++) {
        const gbti_node *node = &model->forest.nodes[i];
        if (node->left) {
            (*used)[gbti_node_feature(node)] = true;
        }
    }
    return GBT_OK;
}

/* Fills in the schema's category_states, once the trees are complete. */
static inline gbt_status gbti_derive_category_states(gbt_model *model, gbt_error *error) {
    gbti_schema *schema = &model->schema;
    schema->category_states = NULL;
    if (!schema->features || !gbt_model_attribute(model, GBTI_UNKNOWN_CATEGORIES_ATTRIBUTE)) {
        return GBT_OK;
    }
    gbti_heap *heap = &model->heap;
    uint8_t *states = NULL;
    bool *unknown = NULL;
    bool *used = NULL;
    GBTI_TRY(GBTI_CALLOC(heap, states, schema->feature_count, error));
    GBTI_TRY(
        gbti_read_feature_list(model, GBTI_UNKNOWN_CATEGORIES_ATTRIBUTE, heap, &unknown, error));
    GBTI_TRY(gbti_find_used_features(model, heap, &used, error));
    for (size_t f = 0; f < schema->feature_count; f++) {
        const gbt_feature *feature = &schema->features[f];
        if (unknown[f] && used[f]) {
            states[f] = GBTI_CATEGORIES_LACKING;
        } else if (unknown[f] && feature->kind == GBT_CATEGORICAL && !feature->categories) {
            states[f] = GBTI_CATEGORIES_DROPPED;
        }
    }
    gbti_free(heap, used);
    gbti_free(heap, unknown);
    schema->category_states = states;
    return GBT_OK;
}
