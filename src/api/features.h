/* Features: the columns of a table, as data and models describe them. */

typedef enum gbt_feature_kind {
    GBT_NUMERIC,
    GBT_CATEGORICAL /* values are integer codes from 0 */
} gbt_feature_kind;

typedef struct gbt_feature {
    const char *name; /* UTF-8; name every feature or none */
    gbt_feature_kind kind;
    const char *const *categories; /* the name of each code, or null if there are only codes */
    size_t category_count;
} gbt_feature;
