/* Models. A model never changes, so threads share it without locks. What the calls below return
 * lives as long as the model; an index out of range gives null or 0. */

typedef struct gbt_model gbt_model;

GBT_API void gbt_model_free(gbt_model *model);

GBT_API size_t gbt_model_feature_count(const gbt_model *model);
GBT_API gbt_feature gbt_model_feature(const gbt_model *model, size_t index);

/* Margins per row: one, or one per class, target or quantile. */
GBT_API size_t gbt_model_output_count(const gbt_model *model);
GBT_API size_t gbt_model_round_count(const gbt_model *model);
GBT_API size_t gbt_model_tree_count(const gbt_model *model);

/* The classes that have names: none, for a model trained on numeric labels. */
GBT_API size_t gbt_model_class_count(const gbt_model *model);
GBT_API const char *gbt_model_class_name(const gbt_model *model, size_t index);

/* The text stored under `name` in the model's attributes, such as "best_score", or null. */
GBT_API const char *gbt_model_attribute(const gbt_model *model, const char *name);
