/* Saving a model without the category names that no split uses. */

/* XGBoost recodes a data frame's categories for all columns or for none, and refuses a categorical
 * column whose list is empty. So if any list is needed, short unused lists are kept too. */
#define GBTI_MAX_UNUSED_CATEGORIES 256

static gbt_status gbti_drop_unused_categories(gbt_model *copy, gbt_error *error) {
    const char *attribute = GBTI_UNKNOWN_CATEGORIES_ATTRIBUTE;
    gbti_schema *schema = &copy->schema;
    /* The rounds that follow a checkpoint may use any column. */
    if (gbti_count_categories(schema) == 0 ||
        gbt_model_attribute(copy, GBTI_CHECKPOINT_ATTRIBUTE)) {
        return GBT_OK;
    }
    bool *used = NULL;
    bool *unknown = NULL;
    uint8_t *types = NULL;
    GBTI_TRY(gbti_find_used_features(copy, &copy->heap, &used, error));
    GBTI_TRY(gbti_read_feature_list(copy, attribute, &copy->heap, &unknown, error));
    GBTI_TRY(gbti_own_frame_types(copy, &types, error));
    GBTI_TRY(GBTI_DUPLICATE(&copy->heap, schema->features, schema->feature_count, error));
    size_t max_kept = 0;
    for (size_t f = 0; f < schema->feature_count; f++) {
        if (used[f] && schema->features[f].category_count > 0) {
            max_kept = GBTI_MAX_UNUSED_CATEGORIES;
        }
    }
    for (size_t f = 0; f < schema->feature_count; f++) {
        if (!used[f] && schema->features[f].category_count > max_kept) {
            schema->features[f].categories = NULL;
            schema->features[f].category_count = 0;
            types[f] = GBTI_FRAME_PLAIN;
            unknown[f] = true;
        }
    }
    return gbti_write_feature_list(copy, attribute, unknown, error);
}
