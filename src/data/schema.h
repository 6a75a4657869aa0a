/* The names and kinds of a table's features and classes, which a model takes over from its data. */

typedef struct gbti_schema {
    size_t feature_count;
    gbt_feature *features; /* null when all are unnamed numbers */
    const char *const *classes;
    size_t class_count;
    /* Per feature, its type in the data frame that XGBoost trained on, which only model files need.
     * Null for floats and string categories. */
    const uint8_t *frame_types;
    const uint8_t *category_states; /* a model's gbti_category_state per feature, or null */
} gbti_schema;

/* What a schema's frame_types hold, in XGBoost's numbers from GBTI_FRAME_FIRST_INTEGER on. */
enum {
    GBTI_FRAME_PLAIN,
    GBTI_FRAME_INT,
    GBTI_FRAME_INDICATOR,
    GBTI_FRAME_QUANTITY,
    GBTI_FRAME_CATEGORY, /* only in a file: a feature's kind says it */
    /* Categories that are integers of 8, 16, 32 and 64 bits, each signed and then unsigned. */
    GBTI_FRAME_FIRST_INTEGER = 9,
    GBTI_FRAME_UINT16 = 12,
    GBTI_FRAME_UINT32 = 14,
    GBTI_FRAME_INT64 = 15,
    GBTI_FRAME_LAST_INTEGER = 16
};

static inline uint8_t gbti_frame_type(const gbti_schema *schema, size_t feature) {
    return schema->frame_types ? schema->frame_types[feature] : (uint8_t)GBTI_FRAME_PLAIN;
}

/* See model/categories.c. */
typedef enum gbti_category_state {
    GBTI_CATEGORIES_KNOWN, /* it has names, or its values are codes or plain numbers */
    GBTI_CATEGORIES_LACKING,
    GBTI_CATEGORIES_DROPPED
} gbti_category_state;

static inline gbti_category_state gbti_category_state_of(const gbti_schema *schema, size_t index) {
    bool listed = schema->category_states && index < schema->feature_count;
    return listed ? (gbti_category_state)schema->category_states[index] : GBTI_CATEGORIES_KNOWN;
}

static inline gbt_feature gbti_schema_feature(const gbti_schema *schema, size_t index) {
    gbt_feature plain;
    memset(&plain, 0, sizeof plain);
    return schema->features && index < schema->feature_count ? schema->features[index] : plain;
}

static inline bool gbti_schema_is_named(const gbti_schema *schema) {
    return schema->features && schema->features[0].name;
}
