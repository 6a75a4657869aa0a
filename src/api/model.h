/* Models. A model never changes, so threads share it without locks. What the calls below return
 * lives as long as the model; an index out of range gives null or 0. */

typedef struct gbt_model gbt_model;

/* Reads a model of any format that gbt knows, telling which by its content. The model is yours to
 * free. A damaged file is GBT_ERROR_FORMAT, with a message that names the byte or the node. */
GBT_API gbt_model *gbt_model_load(const char *path, const gbt_allocator *allocator,
                                  gbt_error *error);

/* The same from bytes, which need no terminator or alignment and are not kept. */
GBT_API gbt_model *gbt_model_load_memory(const void *bytes, size_t size,
                                         const gbt_allocator *allocator, gbt_error *error);

GBT_API void gbt_model_free(gbt_model *model);

typedef enum gbt_format {
    GBT_FORMAT_JSON,  /* .json: XGBoost's text format */
    GBT_FORMAT_UBJSON /* .ubj: XGBoost's binary format */
} gbt_format;

/* The format that a path's extension names, in either case; any other is GBT_ERROR_ARGUMENT. */
GBT_API gbt_status gbt_format_of_path(const char *path, gbt_format *format, gbt_error *error);

/* Writes the format that the path's extension names. Until the new file is complete it has another
 * name, so whatever goes wrong, a file that was at `path` stays whole. */
GBT_API gbt_status gbt_model_save(const gbt_model *model, const char *path, gbt_error *error);

/* Sets `size` to the bytes that the model takes, and writes them to `out` unless that is null. Too
 * small a `capacity` is GBT_ERROR_ARGUMENT. There is no terminator. */
GBT_API gbt_status gbt_model_save_memory(const gbt_model *model, gbt_format format, void *out,
                                         size_t capacity, size_t *size, gbt_error *error);

/* XGBoost's name for it, such as "binary:logistic". */
GBT_API const char *gbt_model_objective(const gbt_model *model);

GBT_API size_t gbt_model_feature_count(const gbt_model *model);
GBT_API gbt_feature gbt_model_feature(const gbt_model *model, size_t index);

/* Margins per row: one, or one per class, target or quantile. */
GBT_API size_t gbt_model_output_count(const gbt_model *model);
GBT_API size_t gbt_model_round_count(const gbt_model *model);
GBT_API size_t gbt_model_tree_count(const gbt_model *model);
/* Nonzero for a model of booster=gblinear, which has coefficients and no trees. */
GBT_API int gbt_model_is_linear(const gbt_model *model);

/* The classes that have names: none, for a model trained on numeric labels. */
GBT_API size_t gbt_model_class_count(const gbt_model *model);
GBT_API const char *gbt_model_class_name(const gbt_model *model, size_t index);

/* The text stored under `name` in the model's attributes, such as "best_score", or null. */
GBT_API const char *gbt_model_attribute(const gbt_model *model, const char *name);
/* The attributes' names in byte order, and null after the last. */
GBT_API const char *gbt_model_attribute_name(const gbt_model *model, size_t index);

typedef struct gbt_tree {
    size_t node_count; /* with any that pruning cut off; walk from the root, which is node 0 */
    size_t depth;      /* splits on the longest path */
    size_t output;     /* the first margin that it adds to */
    size_t leaf_size;  /* values per leaf: 1, or one per output */
    float weight;      /* multiplies its leaves; 1 unless there was dropout */
} gbt_tree;

GBT_API gbt_tree gbt_model_tree(const gbt_model *model, size_t index);

/* Nodes have XGBoost's numbers. A row goes right if its value is at least the threshold or, at a
 * categorical split, if its code c is in the set: bit c % 32 of categories[c / 32]. */
typedef struct gbt_node {
    size_t left, right; /* 0 in a leaf */
    size_t feature;
    int missing_left; /* whether a missing value goes left */
    float threshold;
    const uint32_t *categories; /* null unless the split is categorical */
    size_t category_words;
    const float *values; /* a leaf's, with eta included; null in a split */
    float gain;          /* of a split */
    float cover;         /* the sum of the hessians that reached the node in training */
} gbt_node;

GBT_API gbt_node gbt_model_node(const gbt_model *model, size_t tree, size_t index);
