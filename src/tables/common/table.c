/* gbt_table, and the state that the readers of all formats share. */

/* Where a column's values go. The parts before the features are the roles of the same order. */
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
    gbti_batches blocks; /* the features of a dense or Arrow table, in place of their part */
    gbt_table_contents contents;
    gbt_allocator allocator;   /* as given; the heap's limit leaves room for the reader */
    gbt_attribute *attributes; /* those of `contents` */
    bool doubles;              /* it was read for a model that compares doubles */
};

typedef struct gbti_table_column {
    const char *name; /* null in a file without a header */
    gbti_part part;
    size_t place; /* among the columns of its part */
    gbti_reading reading;
    bool forced;       /* by GBT_ROLE_NUMERIC or GBT_ROLE_CATEGORICAL */
    bool likely_whole; /* most early cells are digits alone; this only picks the faster way */
    gbti_notation notation;
    gbti_dictionary words;
    gbti_spellings spellings; /* of known words */

    bool has_role;          /* other than that of a feature */
    bool named_categorical; /* by the caller */
    bool typed_as_strings;  /* by a binary format, whatever they spell */
    bool partly_known;      /* the model has the names of only some of its categories */
    bool unused;            /* by the splits of the model */
    bool left_out_unasked;  /* as an id or an index */
    bool named_numeric;     /* by the caller, now or in training */
    bool has_ordered_dates; /* such as 1/2/2024, for which the order of day and month matters */
    bool adds_categories;   /* after the known ones, of which there are `known_count` */
    size_t known_count;
    size_t category_cells, unseen_cells;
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
    gbti_heap heap; /* for all that the table will not keep */
    gbt_error *error;
    const char *unit; /* what messages count: "line", from 1, or in binary formats "row", from 0 */
    size_t line;      /* of the cell that the calling thread is reading */
    const gbti_schema *known;   /* of `model` or `like`; null if the file decides */
    gbti_table_column *columns; /* the file's */
    size_t column_count;
    size_t rows;             /* on the piles and in the blocks */
    bool in_batches;         /* the piles are emptied after each window */
    bool ended;              /* the last window has been read */
    char decimal_mark;       /* 0 if the file does not show it */
    bool points_are_decimal; /* at least in a number without a comma */

    gbti_heap kept; /* within `heap`, for the piles; the next table takes it over */
    gbt_table_options options;
    gbti_pool pool;
    gbti_input input;
    bool has_reader; /* the rows go to the caller batch by batch */
    gbti_remembered remembered;
    gbti_table_notes known_notes;
    gbti_dictionary missing; /* given, or else remembered */
    gbti_missing_number *missing_numbers;
    size_t missing_number_count;
    bool missing_in_features_only; /* and there, in the numeric ones */
    char *spare;                   /* for a decoded text */

    size_t widths[GBTI_PARTS];
    gbti_byte_buffer piles[GBTI_PARTS]; /* the rows that no table holds yet */
    gbti_batches blocks;                /* the features of those rows that have left their pile */
    /* For a model that compares doubles, the features have a second pile. The floats still say
     * what is missing, and hold the codes of categories. */
    bool doubles;
    gbti_byte_buffer exact_pile;
    double *exact_rows; /* those of the last gbti_loader_extend */
    gbt_table_contents notes;
    char column_name[48]; /* the last that gbti_name_column gave */
} gbti_loader;

/* The known schema, if it names its features; or null. */
static const gbti_schema *gbti_known_names(const gbti_loader *loader) {
    return loader->known && gbti_schema_is_named(loader->known) ? loader->known : NULL;
}

/* Whether the file decides some of the column's codes, which are then final only at its end. */
static inline bool gbti_finds_categories(const gbti_table_column *column) {
    return column->reading == GBTI_READ_NEW_WORDS || column->adds_categories;
}

static inline bool gbti_reads_words(const gbti_table_column *column) {
    return column->reading >= GBTI_READ_NEW_WORDS;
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

static inline gbti_cell_kind gbti_read_figure(const gbti_loader *loader,
                                              const gbti_table_column *column, gbti_bytes text,
                                              float *value) {
    return gbti_read_cell(text, gbti_decimal_mark_of(loader, text), &column->notation, value);
}

/* Most numbers are a quotient of two doubles that are exact, which one division rounds rightly. */
static inline double gbti_read_exact_figure(const gbti_loader *loader,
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
    return gbti_read_double(text, gbti_decimal_mark_of(loader, text), &column->notation);
}

/* How a message speaks of a column: by name, or by the position that options take. */
static const char *gbti_name_column(gbti_loader *loader, const gbti_table_column *column) {
    char *text = loader->column_name;
    if (column->name) {
        int length = gbti_excerpt_length(gbti_bytes_of(column->name));
        gbti_format(text, sizeof loader->column_name, "column \"%.*s\"", length, column->name);
    } else {
        gbti_format(text, sizeof loader->column_name, "column %zu",
                    (size_t)(column - loader->columns));
    }
    return text;
}

static const char *gbti_describe_misfit(const gbti_loader *loader, const gbti_table_column *column,
                                        gbti_bytes text) {
    float value = 0;
    gbti_cell_kind kind = gbti_read_figure(loader, column, text, &value);
    if (kind == GBTI_CELL_AMBIGUOUS_DATE) {
        return "may have the day or the month first; say --dates day-first or --dates month-first";
    }
    if (kind == GBTI_CELL_AMBIGUOUS) {
        return "may have a decimal mark or a thousands separator; say --decimal . or --decimal ,";
    }
    if (column->reading == GBTI_READ_TIMES) {
        return "is not a date or time, as the others are; --numeric reads such cells as "
               "missing, and --categorical the column as text";
    }
    if (gbti_read_marked_number(text, 0, &value) != GBTI_CELL_WORD) {
        return "has another decimal mark than the rest; choose one with --decimal, or read the "
               "column as text with --categorical";
    }
    gbti_bytes number;
    if (loader->known && gbti_find_unit(text, &number) && !column->notation.unit) {
        return "has a unit, but training had plain numbers; write the column as it was there";
    }
    if (column->reading == GBTI_READ_EITHER) {
        return "is not a number, which this column must hold; --numeric reads such cells as "
               "missing";
    }
    return "is not a number, as the others are; --numeric reads such cells as missing, and "
           "--categorical the column as text";
}

/* The error for one cell, with its text unless that is null. */
static gbt_status gbti_refuse_field(gbti_loader *loader, const gbti_table_column *column,
                                    const gbti_bytes *text, const char *problem) {
    char quoted[40] = "";
    if (text) {
        gbti_format(quoted, sizeof quoted, "\"%.*s\" ", gbti_excerpt_length(*text), text->start);
    }
    return gbti_fail(loader->error, GBT_ERROR_DATA, "%s %zu, %s: %s%s", loader->unit, loader->line,
                     gbti_name_column(loader, column), quoted, problem);
}

/* For a value that is not of its column's kind. */
static gbt_status gbti_refuse_misfit(gbti_loader *loader, const gbti_table_column *column,
                                     gbti_bytes text) {
    gbti_bytes number;
    const char *unit = gbti_find_unit(text, &number);
    const char *expected = column->notation.unit;
    if (loader->known && unit && expected && unit != expected) {
        char problem[80];
        gbti_format(problem, sizeof problem, "has another unit than training had; convert it to %s",
                    expected);
        return gbti_refuse_field(loader, column, &text, problem);
    }
    return gbti_refuse_field(loader, column, &text, gbti_describe_misfit(loader, column, text));
}

/* Features may have gaps, and be infinite unless they are to be trained on. An upper bound may be
 * either. */
static inline bool gbti_is_usable(const gbti_loader *loader, gbti_part part, float value) {
    if (gbti_is_finite(value) || part == GBTI_PART_UPPER) {
        return true;
    }
    if (part == GBTI_PART_FEATURES) {
        return gbti_is_missing(value) || loader->known || loader->options.features_only;
    }
    return part == GBTI_PART_LABELS && gbti_is_missing(value) && loader->options.skip_unlabelled;
}

static gbt_status gbti_check_usable(gbti_loader *loader, const gbti_table_column *column,
                                    float value) {
    if (gbti_is_usable(loader, column->part, value)) {
        return GBT_OK;
    }
    const char *problem = "the value is missing, and only a feature's may be";
    if (!gbti_is_missing(value)) {
        problem = "the value is infinite or too large for a float; --missing can name its text";
    } else if (column->part == GBTI_PART_LABELS) {
        problem = "the label is missing; --skip-unlabelled leaves such rows out";
    }
    return gbti_refuse_field(loader, column, NULL, problem);
}

/* Where a column's value goes, in rows for which gbti_loader_extend has made room. */
static inline float *gbti_cell_in(const gbti_loader *loader, float *const *parts,
                                  const gbti_table_column *column, size_t row) {
    return parts[column->part] + row * loader->widths[column->part] + column->place;
}

/* Where its double goes too, or null if none is kept. */
static inline double *gbti_exact_cell(const gbti_loader *loader, const gbti_table_column *column,
                                      size_t row) {
    if (!loader->doubles || column->part != GBTI_PART_FEATURES || gbti_reads_words(column)) {
        return NULL;
    }
    return loader->exact_rows + row * loader->widths[GBTI_PART_FEATURES] + column->place;
}

/* The caller's allocator cannot grow a block in place, and a copy would hold the features twice.
 * So where their size cannot be foreseen, those of each window stay in a block of their own. */
static bool gbti_keeps_windows_apart(const gbti_loader *loader) {
    return loader->kept.allocator.allocate && loader->input.stream.size == 0 &&
           !loader->in_batches && !loader->doubles;
}

/* Empties the pile of features into a block that ends at row `end`. */
static gbt_status gbti_end_block(gbti_heap *heap, gbti_byte_buffer *pile, size_t end,
                                 gbti_batches *blocks, gbt_error *error) {
    GBTI_TRY(GBTI_RESERVE(heap, blocks->floats, blocks->count + 1, error));
    GBTI_TRY(GBTI_RESERVE(heap, blocks->ends, blocks->count + 1, error));
    blocks->ends[blocks->count] = end;
    blocks->floats[blocks->count] = (float *)gbti_pile_take(heap, pile);
    return blocks->floats[blocks->count++] ? GBT_OK : gbti_out_of_memory(heap, error);
}

/* Room for more items on one of the piles that the table will keep, or null. */
static void *gbti_pile_on(gbti_loader *loader, gbti_byte_buffer *pile, size_t count,
                          size_t item_size) {
    bool exact = loader->in_batches ||
                 (pile == &loader->piles[GBTI_PART_FEATURES] && gbti_keeps_windows_apart(loader));
    double to_come = exact ? 0 : gbti_input_to_come(&loader->input);
    return gbti_pile_extend(&loader->kept, pile, count, item_size, to_come);
}

#define GBTI_PILE_ON(loader, pile, type, count)                                                    \
    ((type *)gbti_pile_on((loader), (pile), (count), sizeof(type)))

/* Makes room for more rows in the parts before `end`, and points `parts` at it. */
static gbt_status gbti_loader_extend(gbti_loader *loader, size_t rows, size_t end, float **parts) {
    gbti_byte_buffer *features = &loader->piles[GBTI_PART_FEATURES];
    if (rows > 0 && features->size > 0 && gbti_keeps_windows_apart(loader)) {
        GBTI_TRY(
            gbti_end_block(&loader->kept, features, loader->rows, &loader->blocks, loader->error));
    }
    for (size_t part = 0; part < end; part++) {
        size_t row_size = loader->widths[part] * sizeof(float);
        parts[part] = NULL;
        if (row_size > 0) {
            parts[part] = (float *)gbti_pile_on(loader, &loader->piles[part], rows, row_size);
            if (!parts[part]) {
                return gbti_out_of_memory(&loader->kept, loader->error);
            }
        }
    }
    if (loader->doubles && end == GBTI_PARTS) {
        size_t row_size = loader->widths[GBTI_PART_FEATURES] * sizeof(double);
        loader->exact_rows = (double *)gbti_pile_on(loader, &loader->exact_pile, rows, row_size);
        if (!loader->exact_rows) {
            return gbti_out_of_memory(&loader->kept, loader->error);
        }
    }
    loader->rows += rows;
    return GBT_OK;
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
