/* Loading, saving and copying models. */

/* Reads an XGBoost, LightGBM or gbt model, and detects the format from the content. The bytes need
 * no terminator or alignment, and are not kept. The caller frees the model. A damaged file is
 * GBT_ERROR_FORMAT, with a message that names the byte or the node. */
GBT_API gbt_model *gbt_model_load_memory(const void *bytes, size_t size,
                                         const gbt_allocator *allocator, gbt_error *error);

/* Does nothing to null or to a view. */
GBT_API void gbt_model_free(gbt_model *model);

typedef enum gbt_model_format {
    GBT_MODEL_JSON,   /* .json: XGBoost's text format */
    GBT_MODEL_UBJSON, /* .ubj: XGBoost's binary format */
    GBT_MODEL_FLAT    /* .gbt: the smallest, which gbt_model_view uses in place */
} gbt_model_format;

/* The format that a path's extension names, in either case; any other is GBT_ERROR_ARGUMENT. */
GBT_API gbt_status gbt_model_format_of(const char *path, gbt_model_format *format,
                                       gbt_error *error);

/* Sets `size` to the bytes that the model takes, and writes them to `out` unless that is null. Too
 * small a `capacity` is GBT_ERROR_ARGUMENT. There is no terminator. A model that XGBoost would
 * predict differently from is GBT_ERROR_UNSUPPORTED in its formats. */
GBT_API gbt_status gbt_model_save_memory(const gbt_model *model, gbt_model_format format, void *out,
                                         size_t capacity, size_t *size, gbt_error *error);

#ifndef GBT_NO_STDIO
/* gbt_model_load_memory on the bytes of a file. */
GBT_API gbt_model *gbt_model_load(const char *path, const gbt_allocator *allocator,
                                  gbt_error *error);

/* Saves atomically, through a gbt_output_file, in the format of the path's extension. */
GBT_API gbt_status gbt_model_save(const gbt_model *model, const char *path, gbt_error *error);
#endif

/* A feature's categories, for a model whose file does not name them. */
typedef struct gbt_category_list {
    size_t feature;
    /* The name of each code, from code 0 on. With a count of 0, the feature's values are the codes
     * themselves, or plain numbers. */
    const char *const *categories;
    size_t category_count;
} gbt_category_list;

typedef struct gbt_copy_options {
    /* Keeps the rounds from first_round up to but not including end_round; an end of 0 means all. A
     * slice loses the attributes that describe the training run, such as "best_iteration". */
    size_t first_round, end_round;
    const gbt_attribute *attributes; /* copied into the model; a null value removes one */
    size_t attribute_count;
    /* Drops the training history, and the gains and covers. SHAP needs them; prediction does
     * not. */
    int without_statistics;
    const gbt_allocator *allocator;
    const gbt_category_list *category_lists; /* copied into the model */
    size_t category_list_count;
    /* Keeps every round_step-th round from first_round on, as XGBoost's model[a:b:step] does. 0
     * means 1. */
    size_t round_step;
} gbt_copy_options;

/* Returns a new model, which shares nothing with the old one. The caller frees it. */
GBT_API gbt_model *gbt_model_copy(const gbt_model *model, const gbt_copy_options *options,
                                  gbt_error *error);

/* The rounds up to and including "best_iteration", or all if there is no such attribute. XGBoost's
 * early stopping keeps later rounds, and its scikit-learn classes predict with only these. */
GBT_API size_t gbt_model_best_rounds(const gbt_model *model);
