/* The names and kinds of a table's features and classes, which a model takes over from its data. */

typedef struct gbti_schema {
    size_t feature_count;
    gbt_feature *features; /* null when all are unnamed numbers */
    const char *const *classes;
    size_t class_count;
    /* Per feature, its type in the data frame that a peer trained on, which only model files need
     * (formats/xgboost_names.c). Null for floats and text categories. */
    const uint8_t *frame_types;
} gbti_schema;

static inline gbt_feature gbti_schema_feature(const gbti_schema *schema, size_t index) {
    gbt_feature plain;
    memset(&plain, 0, sizeof plain);
    return schema->features && index < schema->feature_count ? schema->features[index] : plain;
}

static inline bool gbti_schema_is_named(const gbti_schema *schema) {
    return schema->features && schema->features[0].name;
}
