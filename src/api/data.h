/* Data: a matrix with its labels, for training and validation. */

typedef struct gbt_bins gbt_bins;

/* All of it is copied, but for `for_model`. */
typedef struct gbt_data_options {
    const gbt_feature *features; /* one per column; null for unnamed numbers */
    const float *weights;        /* one per row, none negative */
    const char *const *classes;  /* the name of each class that the labels number */
    size_t class_count;

    size_t label_columns;     /* labels per row, row-major, for several targets; 0 means 1 */
    const float *label_upper; /* survival:aft: each row's upper bound; the label is the lower */
    /* For ranking, one per row. A query's rows are adjacent, with one weight. */
    const int64_t *query_ids;
    const float *base_margin;     /* rows x base_margin_columns, in place of the intercept */
    size_t base_margin_columns;   /* the model's outputs; 0 means 1 */
    const float *feature_weights; /* one per column: its weight in column sampling */
    int is_share; /* nonzero for one rank's share of a table, which may have no rows or no weight */

    const gbt_allocator *allocator;

    /* For the models that are trained on this data. A table notes its columns' roles here. */
    const struct gbt_attribute *attributes;
    size_t attribute_count;

    /* Bin by the cuts of these bins, in place of finding cuts, so that trees grown on them can
     * score this data. A column gains a bin for values beyond its last cut, and for each new
     * category. */
    const gbt_bins *cuts_from;
    /* Bin so that this model can be scored or trained further on the data, whatever it was grown
     * on. Columns that it splits between the cuts are binned twice, which takes up to twice the
     * memory. It is read whenever the data is binned, and must be alive then. */
    const struct gbt_model *for_model;
} gbt_data_options;

typedef struct gbt_data gbt_data;

/* Borrows the values of `x`, which must stay unchanged until the data is freed, and copies the
 * rest. Labels and weights are checked here, and feature values when training first reads them; a
 * bad one is GBT_ERROR_DATA. A sparse matrix in a GPU's memory is copied too, to the host. */
GBT_API gbt_data *gbt_data_create(gbt_matrix x, const float *labels,
                                  const gbt_data_options *options, gbt_error *error);
GBT_API void gbt_data_free(gbt_data *data);

GBT_API size_t gbt_data_row_count(const gbt_data *data);
GBT_API size_t gbt_data_column_count(const gbt_data *data);
