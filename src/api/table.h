/* Tables: data read from CSV, TSV, LIBSVM or NumPy .npy files, or from Arrow.
 *
 * The format, separator, header, decimal mark and each column's type are detected. A column of
 * strings becomes a categorical feature, and labels that are strings become classes; both are coded
 * in the byte order of their UTF-8, but categories that are all numbers in the order of their
 * values. Messages count lines from 1, and spell an option as the command line does: --ignore for
 * GBT_ROLE_IGNORED, --skip-lines for `skip_lines`. */

typedef struct gbt_table gbt_table;

typedef enum gbt_role {
    GBT_ROLE_LABEL,       /* several columns may have it; unless told, the column named "label" */
    GBT_ROLE_LABEL_UPPER, /* the upper bound of a survival time */
    GBT_ROLE_WEIGHT,
    GBT_ROLE_QUERY,
    GBT_ROLE_MARGIN, /* one column for each of the model's outputs */
    GBT_ROLE_IGNORED,
    /* These two force a type on a feature or a label. */
    GBT_ROLE_NUMERIC, /* what is not a number is missing */
    GBT_ROLE_CATEGORICAL
} gbt_role;

typedef struct gbt_column_role {
    /* A name; a prefix followed by '*'; or a position, from "0", or from "-1" for the last. */
    const char *column;
    gbt_role role;
} gbt_column_role;

/* The format of a text file. A .npy file is always known by its first bytes. */
typedef enum gbt_table_format {
    GBT_TABLE_AUTO,
    GBT_TABLE_CSV,
    GBT_TABLE_LIBSVM
} gbt_table_format;

typedef enum gbt_header {
    GBT_HEADER_AUTO,
    GBT_HEADER_PRESENT,
    GBT_HEADER_ABSENT
} gbt_header;

typedef struct gbt_table_options {
    const gbt_column_role *roles; /* a column without one is a feature */
    size_t role_count;
    int features_only;   /* for prediction: read nothing but the features and any margins */
    int skip_unlabelled; /* leave out the rows without a label, which are an error otherwise */
    int skip_bad_rows;   /* the same for rows with too few or too many fields */

    /* Read the features of this model, or of this table, and code categories and classes as it
     * does. Columns are matched by name, or by position if either side has no names. Other columns
     * are ignored, and a category that it does not know is missing. The roles, missing values
     * and notation of its training file apply too, unless they are given here. */
    const gbt_model *model;
    const gbt_table *like;

    gbt_table_format format;
    char separator;    /* 0 to find it among comma, semicolon, tab and bar */
    char decimal_mark; /* '.' or ','; 0 to find it */
    gbt_header header;
    size_t skip_lines;
    const char *const *missing; /* in any column; "-999" stands for -999.0 too */
    size_t missing_count;

    /* Keep no rows, and only find the features and classes: a first pass over input of any size. */
    int survey_only;

    int nthread; /* 0 for gbt_default_threads */
    const gbt_jobs *jobs;
    const gbt_allocator *allocator;

    /* Accept a column most of whose values `model` or `like` does not know. That is an error
     * otherwise, which a reader reports in place of its last batch. */
    int allow_unseen;
    int no_margin;       /* do without remembered margin columns, and any side file of margins */
    int keep_na;         /* NA, None and their like are ordinary strings in a column of strings */
    int drop_id_columns; /* leave out what gbt_find_id_columns finds; not with `model` or `like` */

    gbt_date_order date_order;
    gbt_libsvm_labels libsvm_labels;
    int ignore_extra_indices; /* in LIBSVM, those beyond the features of `model` or `like` */
    /* The file that a stream reads, so that side files such as PATH.query are found; or null.
     * gbt_table_load sets it. */
    const char *path;

    /* For further training of `model`: a category that it does not know gets a code after its own,
     * in place of being missing. A load or a survey does this; a reader cannot. */
    int add_categories;
    /* With `model`: take the categories and attributes of this table, such as a survey that was
     * made under `add_categories`. */
    const gbt_table *categories_from;
} gbt_table_options;

/* Any source of bytes. `read` stores up to `size` of them and returns how many: 0 at the end, and
 * less than 0 after a failure, which is GBT_ERROR_IO. It runs on the calling thread. */
typedef struct gbt_byte_stream {
    ptrdiff_t (*read)(void *user, void *buffer, size_t size);
    void *user;
    uint64_t size; /* of it all, or 0 if unknown; a guess that only saves memory */
} gbt_byte_stream;

/* The table borrows nothing; free it with gbt_table_free. A failure names the line and column. */
GBT_API gbt_table *gbt_table_load_stream(gbt_byte_stream stream, const gbt_table_options *options,
                                         gbt_error *error);
GBT_API gbt_table *gbt_table_load_memory(const void *bytes, size_t size,
                                         const gbt_table_options *options, gbt_error *error);
#ifndef GBT_NO_STDIO
/* The path "-" means standard input. */
GBT_API gbt_table *gbt_table_load(const char *path, const gbt_table_options *options,
                                  gbt_error *error);
#endif

struct ArrowSchema;
struct ArrowArray;

/* An array of record batches of one schema, by Arrow's C data interface. Numeric and dictionary
 * features are read in place, so release the batches only after freeing the table; gbt releases
 * nothing. Nulls are missing. The options that describe a text file do not apply. */
GBT_API gbt_table *gbt_table_from_arrow(const struct ArrowSchema *schema,
                                        const struct ArrowArray *batches, size_t batch_count,
                                        const gbt_table_options *options, gbt_error *error);

/* A table without rows, for `like`, with a copy of the features, classes and attributes of
 * `options`. */
GBT_API gbt_table *gbt_table_create_empty(size_t columns, const gbt_data_options *options,
                                          gbt_error *error);

/* For a table in several files. `table` comes from gbt_table_create_empty, with the merged features
 * of their surveys, and `notations` has each survey's `notation`. The table then remembers units,
 * date orders and rare categories as it would for one file. Different units are an error. */
GBT_API gbt_status gbt_table_merge_notations(gbt_table *table, const char *const *notations,
                                             size_t count, gbt_error *error);

GBT_API void gbt_table_free(gbt_table *table);

/* What a table holds, and how its file was read. The pointers live as long as the table. */
typedef struct gbt_table_contents {
    /* From a file: gbt_dense, or for LIBSVM CSR of U64, U32 and F32. With your own allocator and a
     * stream of unknown size, dense rows may lie in several blocks, as GBT_LAYOUT_ARROW. For a
     * model of LightGBM's, which compares doubles, the values are GBT_F64. */
    gbt_matrix x;
    const float *labels;      /* null under `features_only` */
    gbt_data_options options; /* features, classes, weights and the rest, for gbt_data_create */

    size_t surveyed_rows; /* under `survey_only`, where `x` has none */
    size_t missing_cells; /* among the features */
    /* Of those, the unseen categories (in an Arrow dictionary, each once) and the strings in a
     * column that GBT_ROLE_NUMERIC forced. */
    size_t unknown_cells;
    size_t first_unknown_feature; /* which has the first of them */
    size_t title_lines;           /* found above the header, and left out */
    size_t unlabelled_rows;       /* left out under `skip_unlabelled` */
    size_t bad_rows;              /* left out under `skip_bad_rows` */
    size_t blank_rows;            /* left out before a row of a CSV file */
    size_t ignored_columns;
    int row_names;     /* the first column had no name, and is among the ignored */
    size_t total_rows; /* 1 if a last row of totals was left out */

    /* Per feature, its fields that hold a string; 0 if it is numeric or GBT_ROLE_CATEGORICAL. Null
     * for LIBSVM, and with `model` or `like`. */
    const size_t *string_cells;
    /* Left out under `drop_id_columns`, and among the ignored: names, or else positions. */
    const char *const *id_columns;
    size_t id_column_count;

    /* Under `survey_only`: what the file showed of its columns, for gbt_table_merge_notations. */
    const char *notation;
    /* How many features follow a column that was left out unasked, as an id or as pandas' index.
     * Their numbers are lower than the file suggests. */
    size_t shifted_features;
} gbt_table_contents;

GBT_API gbt_table_contents gbt_table_describe(const gbt_table *table);

/* Sets a flag in `is_id` for each of `count` features, and returns how many are set. An id has 50
 * or more `string_cells`, of which nine in ten are distinct; but if all features are ids, none is.
 * For a table in several files, merge their surveys' categories and add their counts. */
GBT_API size_t gbt_find_id_columns(const gbt_feature *features, const size_t *string_cells,
                                   size_t count, unsigned char *is_id);

/* Fails if a feature that `is_id` flags holds amounts, such as "98.8 furlongs", and not ids. */
GBT_API gbt_status gbt_check_id_columns(const gbt_feature *features, const unsigned char *is_id,
                                        size_t count, gbt_error *error);

/* Puts a feature's categories in the order in which a table codes them. */
GBT_API void gbt_sort_categories(const char **names, size_t count);

/* gbt_data_create on the table's contents. The table must outlive the data. */
GBT_API gbt_data *gbt_data_from_table(const gbt_table *table, gbt_error *error);

/* A reader returns input of any size batch by batch. It needs `model` or `like`, since codes are
 * not final before the last row. The stream, and what the options point to, must outlive it. Use it
 * from one thread at a time. */
typedef struct gbt_table_reader gbt_table_reader;

GBT_API gbt_table_reader *
gbt_table_reader_create(gbt_byte_stream stream, const gbt_table_options *options, gbt_error *error);
GBT_API void gbt_table_reader_free(gbt_table_reader *reader);

/* The next rows, which may be none. The reader owns them, until its next call. Null after the last
 * batch, when `error` holds GBT_OK, and from a failure on. */
GBT_API const gbt_table *gbt_table_reader_next(gbt_table_reader *reader, gbt_error *error);
