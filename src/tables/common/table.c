/* gbt_table, and the state that the readers of all formats share. */

/* The array that a column's values go to. Those before the features have the values of their
 * roles. */
typedef enum gbti_part {
    GBTI_PART_LABELS = GBT_ROLE_LABEL,
    GBTI_PART_UPPER = GBT_ROLE_LABEL_UPPER,
    GBTI_PART_WEIGHTS = GBT_ROLE_WEIGHT,
    GBTI_PART_QUERIES = GBT_ROLE_QUERY,
    GBTI_PART_MARGINS = GBT_ROLE_MARGIN,
    GBTI_PART_FEATURES,
    GBTI_PARTS,
    GBTI_PART_NONE = GBTI_PARTS
} gbti_part;

struct gbt_table {
    gbti_heap heap;
    float *parts[GBTI_PARTS]; /* row-major, or null */
    gbti_schema schema;
    gbti_batches
        blocks; /* the features of a dense or Arrow table; their entry in `parts` is null */
    gbt_table_contents contents;
    gbt_allocator allocator;   /* as given; the heap's limit leaves room for the reader */
    gbt_attribute *attributes; /* those of `contents` */
    bool doubles;              /* it was read for a model that compares doubles */
};

typedef struct gbti_table_column {
    const char *name; /* null in a file without a header */
    gbti_part part;
    size_t place; /* its index among the columns of its part */
    gbti_column_type type;
    bool forced;         /* its type was set by a role or a binary format, and is not inferred */
    bool likely_integer; /* most early fields are digits alone; a hint for speed */
    gbti_notation notation;
    gbti_dictionary strings;
    gbti_spellings spellings; /* for loose matches with the known categories */

    bool has_role;          /* it was given a role that makes it no feature */
    bool named_categorical; /* by the caller */
    bool typed_as_strings;  /* a binary format stores it as strings, even if they spell numbers */
    bool partly_known;      /* the model has the names of only some of its categories */
    bool unused;            /* no split of the model uses it */
    bool left_out_unasked;  /* as an id or an index */
    bool named_numeric;     /* by the caller, now or in training */
    bool has_ordered_dates; /* such as 1/2/2024, for which the order of day and month matters */
    bool adds_categories;   /* new categories follow the `known_count` known ones */
    size_t known_count;
    size_t category_values, unseen_values;
    char first_unseen[40];
} gbti_table_column;

/* The columns that had roles in training. Each has a name, or else a position. */
typedef struct gbti_remembered {
    const char **names;
    size_t *positions;
    gbt_role *roles;
    size_t count;
    size_t column_count; /* of a file without a header, or 0 */
} gbti_remembered;

/* How a column was written in training, which later files are read by. */
typedef struct gbti_column_note {
    const char *unit;     /* from gbti_find_unit, or null */
    unsigned date_orders; /* each gbt_date_order that was met, as a bit */
    bool numeric;         /* by GBT_ROLE_NUMERIC */
    bool rare_categories; /* so many that most values of a later file may well be unknown */
    size_t value_count;   /* of a column whose categories come from the file; no model stores it */
} gbti_column_note;

typedef struct gbti_table_notes {
    gbti_column_note *columns; /* by gbti_note_index; null if there are none */
    size_t count;
    char decimal_mark; /* that the caller gave, or 0 */
} gbti_table_notes;

typedef struct gbti_missing_number {
    double exact;
    float rounded;
} gbti_missing_number;

typedef struct gbti_loader {
    gbti_heap heap; /* for everything that the table will not keep */
    gbt_error *error;
    const char *unit; /* what messages count: "line", from 1, or in binary formats "row", from 0 */
    size_t line;      /* of the field that the calling thread is reading */
    const gbti_schema *known;   /* of `model` or `like`; null if the file decides */
    gbti_table_column *columns; /* the file's */
    size_t column_count;
    size_t rows;             /* in the buffers and the blocks */
    bool in_batches;         /* the buffers are emptied after each window */
    bool ended;              /* the last window has been read */
    char decimal_mark;       /* 0 if the file does not show it */
    bool points_are_decimal; /* a point is the decimal mark in any number without a comma */

    gbti_heap kept; /* within `heap`, for the buffers; the next table takes it over */
    gbt_table_options options;
    gbti_pool pool;
    gbti_input input;
    bool has_reader; /* the rows go to the caller batch by batch */
    gbti_remembered remembered;
    gbti_table_notes known_notes;
    gbti_dictionary missing; /* given, or else remembered */
    gbti_missing_number *missing_numbers;
    size_t missing_number_count;
    bool missing_in_features_only; /* the missing values apply only to numeric features */
    char *spare;                   /* holds the field that was decoded last */

    size_t widths[GBTI_PARTS];
    gbti_byte_buffer buffers[GBTI_PARTS]; /* the rows that no table holds yet */
    gbti_batches blocks;                  /* features that have been moved out of their buffer */
    /* For a model that compares doubles, the features have a second buffer. The floats still say
     * what is missing, and hold the codes of categories. */
    bool doubles;
    gbti_byte_buffer double_buffer;
    double *double_rows; /* the rows that the last gbti_loader_extend added */
    gbt_table_contents notes;
    char column_name[48]; /* holds the result of gbti_name_column */
} gbti_loader;

/* The known schema, if it names its features; or null. */
static const gbti_schema *gbti_known_names(const gbti_loader *loader) {
    return loader->known && gbti_schema_is_named(loader->known) ? loader->known : NULL;
}

/* Whether the file decides some of the column's codes, which are then final only at its end. */
static inline bool gbti_finds_categories(const gbti_table_column *column) {
    return column->type == GBTI_COLUMN_NEW_STRINGS || column->adds_categories;
}

static inline bool gbti_is_string_column(const gbti_table_column *column) {
    return column->type >= GBTI_COLUMN_NEW_STRINGS;
}

/* The mark that the caller gave, now or else in training; or 0. */
static char gbti_given_decimal_mark(const gbti_loader *loader) {
    char given = loader->options.decimal_mark;
    return (char)(given ? given : loader->known_notes.decimal_mark);
}

static inline char gbti_decimal_mark_of(const gbti_loader *loader, gbti_bytes text) {
    bool by_point = loader->points_are_decimal && !memchr(text.start, ',', text.length);
    return (char)(by_point ? '.' : loader->decimal_mark);
}

static inline gbti_field_type gbti_parse_column_value(const gbti_loader *loader,
                                                      const gbti_table_column *column,
                                                      gbti_bytes text, float *value) {
    return gbti_parse_field(text, gbti_decimal_mark_of(loader, text), &column->notation, value);
}

/* Most numbers are the quotient of two exact doubles, so one division rounds them correctly. */
static inline double gbti_parse_column_double(const gbti_loader *loader,
                                              const gbti_table_column *column, gbti_bytes text) {
    static const double powers[] = {1e0, 1e1, 1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                    1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15};
    const char *end = text.start + text.length;
    gbti_decimal decimal;
    bool plain = loader->points_are_decimal && gbti_scan_decimal(text.start, end, &decimal) == end;
    if (plain && decimal.digit_count > 0 && decimal.digit_count <= DBL_DIG && decimal.power <= 0 &&
        decimal.power >= -DBL_DIG && FLT_EVAL_METHOD != 2) {
        double size = (double)decimal.digits / powers[-decimal.power];
        return decimal.negative ? -size : size;
    }
    return gbti_parse_field_as_double(text, gbti_decimal_mark_of(loader, text), &column->notation);
}

GBT_API void gbt_table_free(gbt_table *table) {
    if (table) {
        gbti_heap_destroy(&table->heap);
    }
}

GBT_API gbt_table_contents gbt_table_describe(const gbt_table *table) {
    gbt_table_contents nothing;
    memset(&nothing, 0, sizeof nothing);
    return table ? table->contents : nothing;
}

GBT_API gbt_data *gbt_data_from_table(const gbt_table *table, gbt_error *error) {
    if (gbti_require(table, "the table", error) != GBT_OK) {
        return NULL;
    }
    const gbt_table_contents *contents = &table->contents;
    return gbt_data_create(contents->x, contents->labels, &contents->options, error);
}
