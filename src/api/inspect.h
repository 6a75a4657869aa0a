/* Feature importances, and dumps of trees. */

typedef enum gbt_importance {
    GBT_IMPORTANCE_WEIGHT,     /* how many splits use the feature */
    GBT_IMPORTANCE_GAIN,       /* their mean gain */
    GBT_IMPORTANCE_COVER,      /* their mean cover */
    GBT_IMPORTANCE_TOTAL_GAIN, /* the sum of their gains */
    GBT_IMPORTANCE_TOTAL_COVER /* the sum of their covers */
} gbt_importance;

/* Writes one value per feature to `out`, which has room for `out_count`; an unused feature gets 0.
 * A linear model has only GBT_IMPORTANCE_WEIGHT, which writes its coefficients: features x outputs.
 * A model that was stripped of its statistics has gains and covers of 0. */
GBT_API gbt_status gbt_model_importance(const gbt_model *model, gbt_importance kind, double *out,
                                        size_t out_count, gbt_error *error);

typedef enum gbt_dump_format {
    GBT_DUMP_TEXT,
    GBT_DUMP_JSON,
    GBT_DUMP_DOT /* Graphviz; not for a linear model */
} gbt_dump_format;

typedef struct gbt_dump_options {
    gbt_dump_format format;
    int with_statistics; /* add each node's gain and cover */
} gbt_dump_options;

/* Writes one tree as XGBoost's get_dump does; a linear model counts as tree 0. Sets `*size` to the
 * length of the string plus its terminator. Pass a null `out` to get only that. Too small a
 * `capacity` is GBT_ERROR_ARGUMENT. */
GBT_API gbt_status gbt_model_dump(const gbt_model *model, size_t tree,
                                  const gbt_dump_options *options, char *out, size_t capacity,
                                  size_t *size, gbt_error *error);
