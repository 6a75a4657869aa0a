/* Which categories are integers. XGBoost takes a data frame only if its categories have the type
 * that the model's have, and pandas reads a column of whole numbers as 64-bit integers. */

#define GBTI_INTEGER_TEXT_SIZE 24

/* A data attribute: the features whose categories are strings in the file, whatever they spell. */
#define GBTI_STRING_CATEGORIES_ATTRIBUTE "gbt.string_categories"

/* How pandas writes an integer in a column that has missing values. */
#define GBTI_WHOLE_FLOAT_SUFFIX ".0"

static int64_t gbti_category_integer(const char *name) {
    int64_t value = 0;
    gbti_parse_integer(name, strlen(name), &value);
    return value;
}

/* Whether each name is an integer in its plain spelling, and then `suffix`. "07" and "+7" are not:
 * they would read back as other names. */
static bool gbti_names_spell_integers(const gbt_feature *feature, const char *suffix) {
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

/* A schema that a model borrows gets frame types of its own first. */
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
    bool integers = gbti_names_spell_integers(feature, "") ||
                    gbti_names_spell_integers(feature, GBTI_WHOLE_FLOAT_SUFFIX);
    return (uint8_t)(integers ? GBTI_FRAME_INT64 : GBTI_FRAME_PLAIN);
}

/* For a model in training, once it has the data's attributes. It takes the data's names for those
 * that it was saved without, and gives a type to all that are new to it. */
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
