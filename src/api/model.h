/* Models. A model never changes, so threads can share it without locks. Pointers that these calls
 * return live as long as the model. An index out of range returns null or 0. */

typedef struct gbt_model gbt_model;

/* Storage for a view. Its content is private, and a later version may make it larger. */
typedef union gbt_model_storage {
    unsigned char bytes[1280];
    uint64_t aligned_as_a_number;
    void *aligned_as_a_pointer;
} gbt_model_storage;

/* Checks a model in the flat format and uses it in place, at any alignment, without allocating. The
 * bytes and `storage` must not change while the view is in use. There is nothing to free.
 *
 * A view supports gbt_predict, gbt_predict_row, gbt_predict_out_count, gbt_model_best_rounds and
 * the calls up to gbt_model_attribute_name. Other calls see no trees, or return
 * GBT_ERROR_UNSUPPORTED. */
GBT_API const gbt_model *gbt_model_view(const void *bytes, size_t size, gbt_model_storage *storage,
                                        gbt_error *error);

/* XGBoost's name for it, such as "binary:logistic". */
GBT_API const char *gbt_model_objective(const gbt_model *model);

GBT_API size_t gbt_model_feature_count(const gbt_model *model);
/* A view returns the name and the kind, but no list of categories. */
GBT_API gbt_feature gbt_model_feature(const gbt_model *model, size_t index);
/* The index of the feature with exactly this name, or -1. The search is linear, so keep the
 * result. */
GBT_API ptrdiff_t gbt_model_find_feature(const gbt_model *model, const char *name);
/* The code of a category, to put in a row; NaN (missing) if it is unknown. An exact match wins.
 * Otherwise surrounding spaces, the case of true and false, and the spelling of a number (2, 2.0)
 * are ignored, and several matches return NaN. A view-only build matches only exactly. */
GBT_API float gbt_model_category_code(const gbt_model *model, size_t feature, const char *name);

/* Margins per row: one, or one per class, target or quantile. */
GBT_API size_t gbt_model_output_count(const gbt_model *model);
GBT_API size_t gbt_model_round_count(const gbt_model *model);
/* The rounds that a prediction uses if its end_round is 0: all of them, or those up to the best if
 * XGBoost's scikit-learn classes saved the model after early stopping. */
GBT_API size_t gbt_model_default_rounds(const gbt_model *model);
GBT_API size_t gbt_model_tree_count(const gbt_model *model);
/* Nonzero for a model of booster=gblinear, which has coefficients and no trees. */
GBT_API int gbt_model_is_linear(const gbt_model *model);

/* The number of class names; 0 for a model trained on numeric labels. */
GBT_API size_t gbt_model_class_count(const gbt_model *model);
GBT_API const char *gbt_model_class_name(const gbt_model *model, size_t index);

/* Names that start with "gbt." are the library's own. */
typedef struct gbt_attribute {
    const char *name, *value;
} gbt_attribute;

/* The value of an attribute, such as "best_score", or null. */
GBT_API const char *gbt_model_attribute(const gbt_model *model, const char *name);
/* The attributes' names in byte order, and null after the last. */
GBT_API const char *gbt_model_attribute_name(const gbt_model *model, size_t index);
