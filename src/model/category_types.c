/* Deciding which categories are integers. XGBoost accepts a data frame only if its categories have
 * the same type as the model's, and pandas reads a column of integers as int64. */

#define GBTI_INTEGER_TEXT_SIZE 24

/* An attribute of the data: the features whose categories are strings even if they look like
 * numbers. */
#define GBTI_STRING_CATEGORIES_ATTRIBUTE "gbt.string_categories"

/* How pandas writes an integer in a column that has missing values. */
#define GBTI_WHOLE_FLOAT_SUFFIX ".0"

static int64_t gbti_category_integer(const char *name) {
    int64_t value = 0;
    gbti_parse_integer(name, strlen(name), &value);
    return value;
}

/* Whether each name is an integer in canonical form followed by `suffix`. "07" and "+7" are not,
 * since they would read back as different names. */
static bool gbti_names_are_integers(const gbt_feature *feature, const char *suffix) {
    for (size_t code = 0; code < feature->category_count; code++) {
        const char *name = feature->categories[code];
        char text[GBTI_INTEGER_TEXT_SIZE];
        gbti_format(text, sizeof text, "%lld%s", (long long)gbti_category_integer(name), suffix);
        if (!gbti_same_string(text, name)) {
            return false;
        }
    }
    return feature->category_count > 0;
}

/* Gives the model its own writable copy of the frame types, which its schema may be borrowing. */
static gbt_status gbti_own_frame_types(gbt_model *model, uint8_t **types, gbt_error *error) {
    gbti_schema *schema = &model->schema;
    GBTI_TRY(GBTI_CALLOC(&model->heap, *types, schema->feature_count, error));
    for (size_t f = 0; f < schema->feature_count; f++) {
        (*types)[f] = gbti_frame_type(schema, f);
    }
    schema->frame_types = *types;
    return GBT_OK;
}

/* For a categorical feature whose names came without a type. */
static uint8_t gbti_infer_category_type(const gbt_feature *feature) {
    bool integers = gbti_names_are_integers(feature, "") ||
                    gbti_names_are_integers(feature, GBTI_WHOLE_FLOAT_SUFFIX);
    return (uint8_t)(integers ? GBTI_FRAME_INT64 : GBTI_FRAME_PLAIN);
}

/* Call this once a model in training has the data's attributes. It takes from the data the category
 * names that the model was saved without, and infers the type of each list that is new. */
static inline gbt_status gbti_learn_categories(gbt_model *model, const gbti_schema *data,
                                               gbt_error *error) {
    gbti_schema *schema = &model->schema;
    gbti_heap *heap = &model->heap;
    if (!data->features) {
        return GBT_OK;
    }
    bool all_new = schema->features == data->features;
    uint8_t *types = NULL;
    bool *strings = NULL;
    bool *unknown = NULL;
    GBTI_TRY(gbti_own_frame_types(model, &types, error));
    GBTI_TRY(
        gbti_read_feature_list(model, GBTI_STRING_CATEGORIES_ATTRIBUTE, heap, &strings, error));
    GBTI_TRY(
        gbti_read_feature_list(model, GBTI_UNKNOWN_CATEGORIES_ATTRIBUTE, heap, &unknown, error));
    for (size_t f = 0; f < schema->feature_count; f++) {
        const gbt_feature *given = &data->features[f];
        if (given->category_count == 0 || !(all_new || gbti_model_dropped_categories(model, f))) {
            continue;
        }
        if (!all_new) {
            schema->features[f].categories = given->categories;
            schema->features[f].category_count = given->category_count;
        }
        types[f] = strings[f] ? (uint8_t)GBTI_FRAME_PLAIN : gbti_infer_category_type(given);
        unknown[f] = false;
    }
    gbti_model_remove_attribute(model, GBTI_STRING_CATEGORIES_ATTRIBUTE);
    GBTI_TRY(gbti_write_feature_list(model, GBTI_UNKNOWN_CATEGORIES_ATTRIBUTE, unknown, error));
    gbti_free(heap, unknown);
    gbti_free(heap, strings);
    return GBT_OK;
}
