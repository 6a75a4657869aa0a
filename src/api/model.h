/* Models. A model never changes, so threads share it without locks. What the calls below return
 * lives as long as the model; an index out of range gives null or 0. */

typedef struct gbt_model gbt_model;

/* Room for a view. What it holds is private, and a later version may make it larger. */
typedef union gbt_model_storage {
    unsigned char bytes[1280];
    uint64_t aligned_as_a_number;
    void *aligned_as_a_pointer;
} gbt_model_storage;

/* Checks a model in the flat format and uses it where it lies, at any alignment, with no heap. The
 * bytes and `storage` must stay as they are while the view is in use; there is nothing to free.
 *
 * A view serves gbt_predict, gbt_predict_row, gbt_predict_out_count, gbt_model_best_rounds and the
 * calls up to gbt_model_attribute_name. To all others it shows no trees, or is
 * GBT_ERROR_UNSUPPORTED. */
GBT_API const gbt_model *gbt_model_view(const void *bytes, size_t size, gbt_model_storage *storage,
                                        gbt_error *error);

/* XGBoost's name for it, such as "binary:logistic". */
GBT_API const char *gbt_model_objective(const gbt_model *model);

GBT_API size_t gbt_model_feature_count(const gbt_model *model);
/* A view gives the name and the kind, but no list of categories. */
GBT_API gbt_feature gbt_model_feature(const gbt_model *model, size_t index);
/* The index of the feature with exactly this name, or -1. It searches, so keep the answer. */
GBT_API ptrdiff_t gbt_model_find_feature(const gbt_model *model, const char *name);
/* The value that stands for a category in a row, or NaN, which means missing, if there is none.
 * Unless one matches exactly, spaces around a name, the case of true and false, and the spelling of
 * a number (2, 2.0) do not matter; it is NaN if several then fit. A view-only build matches only
 * exactly. */
GBT_API float gbt_model_category_code(const gbt_model *model, size_t feature, const char *name);

/* Margins per row: one, or one per class, target or quantile. */
GBT_API size_t gbt_model_output_count(const gbt_model *model);
GBT_API size_t gbt_model_round_count(const gbt_model *model);
/* The rounds that a prediction uses if its end_round is 0. That is all, but only those up to the
 * best for a model that XGBoost's scikit-learn classes saved after early stopping. */
GBT_API size_t gbt_model_default_rounds(const gbt_model *model);
GBT_API size_t gbt_model_tree_count(const gbt_model *model);
/* Nonzero for a model of booster=gblinear, which has coefficients and no trees. */
GBT_API int gbt_model_is_linear(const gbt_model *model);

/* The classes that have names: none, for a model trained on numeric labels. */
GBT_API size_t gbt_model_class_count(const gbt_model *model);
GBT_API const char *gbt_model_class_name(const gbt_model *model, size_t index);

/* Names that start with "gbt." are the library's own. */
typedef struct gbt_attribute {
    const char *name, *value;
} gbt_attribute;

/* The text stored under `name` in the model's attributes, such as "best_score", or null. */
GBT_API const char *gbt_model_attribute(const gbt_model *model, const char *name);
/* The attributes' names in byte order, and null after the last. */
GBT_API const char *gbt_model_attribute_name(const gbt_model *model, size_t index);
