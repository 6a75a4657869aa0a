/* Reads the values of a CSV row.
 *
 * Threads read all the rows of a window first, changing nothing that they share. A row with a new
 * string or an error is deferred, and read again by the calling thread, which may add strings and
 * report errors. So both come in the order of the file. */

typedef struct gbti_csv_row {
    gbti_record record;
    bool deferred;
} gbti_csv_row;

typedef struct gbti_csv {
    gbti_loader *loader;
    gbti_record text; /* the lines of the window that have not been read */
    bool started;
    gbti_gutters gutters;
    char separator;
    bool plain_numbers;   /* the float parser's syntax is the file's, so the fast path applies */
    bool keeps_bare_rows; /* a row of separators alone is data with every value missing */
    bool needs_postprocessing; /* a number may be a missing value, or be wanted as a double */
    size_t blank_run;          /* the blank rows that were left out since the last row of data */
    /* In prediction, the blank rows since then that count if more data follows. */
    size_t pending_rows, pending_line;
    char *bare_row;     /* a row of separators, which stands in for each of them */
    gbti_csv_row *rows; /* the window's */
    float *parts[GBTI_PARTS];
    gbti_csv_totals totals;
} gbti_csv;

#define GBTI_LOOKUP_BATCH GBTI_TUNED(64, 3)

/* The strings that a thread has read, and will look up in one batch. */
typedef struct gbti_pending_lookups {
    gbti_dictionary_lookup lookups[GBTI_LOOKUP_BATCH];
    float *dests[GBTI_LOOKUP_BATCH];
    gbti_csv_row *rows[GBTI_LOOKUP_BATCH];
    const gbti_table_column *columns[GBTI_LOOKUP_BATCH];
    const gbti_loader *loader;
    size_t count;
} gbti_pending_lookups;

/* For a string without an exact match. Returns false if only the calling thread can handle it. */
static bool gbti_try_inexact_string(const gbti_loader *loader, const gbti_table_column *column,
                                    gbti_bytes text, float *dest) {
    return gbti_look_up_string(loader, column, text, dest) == 0 &&
           gbti_is_usable(loader, column->part, *dest);
}

static void gbti_resolve_pending_lookups(gbti_pending_lookups *pending) {
    gbti_dictionary_find_batch(pending->lookups, pending->count);
    for (size_t i = 0; i < pending->count; i++) {
        const gbti_dictionary_lookup *lookup = &pending->lookups[i];
        *pending->dests[i] = (float)lookup->found;
        if (lookup->found == GBTI_NO_ENTRY && !pending->rows[i]->deferred) {
            pending->rows[i]->deferred = !gbti_try_inexact_string(
                pending->loader, pending->columns[i], lookup->text, pending->dests[i]);
        }
    }
    pending->count = 0;
}

static inline bool gbti_try_string(gbti_pending_lookups *pending, const gbti_table_column *column,
                                   const gbti_field *field, gbti_csv_row *row, float *dest) {
    if (field->escaped) {
        return false;
    }
    if (column->strings.count == 0 ||
        gbti_is_listed_as_missing(pending->loader, column, gbti_strip_spaces(field->text))) {
        return gbti_try_inexact_string(pending->loader, column, field->text, dest);
    }
    gbti_dictionary_lookup lookup = {&column->strings, field->text, 0, 0};
    pending->lookups[pending->count] = lookup;
    pending->columns[pending->count] = column;
    pending->dests[pending->count] = dest;
    pending->rows[pending->count] = row;
    if (++pending->count == GBTI_LOOKUP_BATCH) {
        gbti_resolve_pending_lookups(pending);
    }
    return true;
}

/* Restores the spaces around a field, for a column whose categories have any. `whole` is everything
 * between its separators. */
static void gbti_restore_padding(const gbti_csv *csv, const gbti_table_column *column,
                                 gbti_bytes whole, gbti_field *field) {
    if (memchr(whole.start, 0, whole.length)) {
        return;
    }
    gbti_bytes bare = gbti_strip_spaces(whole);
    bool quoted = bare.length >= 2 && bare.start[0] == '"' && bare.start != field->text.start;
    bool aligned = csv->separator == ' ';
    /* After a space, pandas takes quotes for a part of the value. */
    bool literal = quoted && bare.start != whole.start &&
                   gbti_dictionary_find(&column->strings, whole) != GBTI_NO_ENTRY;
    if (!aligned && (!quoted || literal)) {
        field->text = whole;
        field->escaped = false;
    } else if (quoted) {
        field->text = gbti_bytes_between(bare.start + 1, bare.start + bare.length - 1);
    }
}

static inline bool gbti_take_column_field(const gbti_csv *csv, const gbti_table_column *column,
                                          gbti_record *rest, gbti_field *field) {
    const char *begin = rest->begin;
    bool taken = gbti_take_field(rest, csv->separator, field);
    if (taken && column->spellings.stripped.count > 0) {
        gbti_restore_padding(csv, column, gbti_bytes_between(begin, rest->begin - 1), field);
    }
    return taken;
}

/* Applies the missing values to a field that has been parsed as a float, and stores its double. */
static void gbti_finish_number(const gbti_csv *csv, const gbti_table_column *column,
                               gbti_bytes text, size_t row) {
    const gbti_loader *loader = csv->loader;
    float *dest = gbti_value_address(loader, csv->parts, column, row);
    double *exact = gbti_double_address(loader, column, row);
    if (gbti_is_missing_csv_number(loader, column, text, *dest)) {
        *dest = gbti_nan();
    } else if (exact && !gbti_is_missing(*dest)) {
        *exact = gbti_parse_column_double(loader, column, text);
    }
}

/* Reads a missing value or a number, in a numeric column. Returns false for anything else. */
static inline bool gbti_try_numeric_field(const gbti_csv *csv, const gbti_table_column *column,
                                          const gbti_field *field, float *dest) {
    const gbti_loader *loader = csv->loader;
    if (field->text.length == 0 || gbti_is_listed_as_missing(loader, column, field->text)) {
        *dest = gbti_nan();
        return true;
    }
    return !field->escaped &&
           gbti_column_type_accepts(column->type,
                                    gbti_parse_column_value(loader, column, field->text, dest));
}

/* For a field that gbti_try_numeric_field has rejected: decodes it, and tries again or fails. */
static gbt_status gbti_read_rejected_field(gbti_csv *csv, gbti_table_column *column,
                                           gbti_field *field, float *dest) {
    gbti_loader *loader = csv->loader;
    GBTI_TRY(gbti_decode_field(loader, field));
    if (gbti_try_numeric_field(csv, column, field, dest)) {
        return GBT_OK;
    }
    if (!column->forced || gbti_classify_number(field->text, 0, dest) != GBTI_FIELD_STRING) {
        return gbti_refuse_type_mismatch(loader, column, field->text);
    }
    *dest = gbti_nan();
    gbti_note_unknown_value(loader, column);
    return GBT_OK;
}

static inline bool gbti_try_number(const gbti_csv *csv, const gbti_table_column *column,
                                   gbti_record *rest, size_t row, float *dest) {
    const char *begin = rest->begin;
    gbti_field field;
    if (column->type != GBTI_COLUMN_TIMES && csv->plain_numbers && begin < rest->end &&
        gbti_take_plain_number(rest, csv->separator, column->likely_integer, dest)) {
        field.text = gbti_bytes_between(begin, rest->begin - 1);
    } else if (!gbti_take_field(rest, csv->separator, &field) ||
               !gbti_try_numeric_field(csv, column, &field, dest)) {
        return false;
    }
    if (csv->needs_postprocessing) {
        gbti_finish_number(csv, column, field.text, row);
    }
    return true;
}

static bool gbti_try_row(const gbti_csv *csv, size_t row, gbti_pending_lookups *pending) {
    const gbti_loader *loader = csv->loader;
    gbti_record rest = csv->rows[row].record;
    gbti_field field;
    for (size_t i = 0; i < loader->column_count; i++) {
        const gbti_table_column *column = &loader->columns[i];
        if (column->part == GBTI_PART_NONE) {
            if (!gbti_take_field(&rest, csv->separator, &field)) {
                return false;
            }
            continue;
        }
        float *dest = gbti_value_address(loader, csv->parts, column, row);
        if (gbti_is_string_column(column)) {
            if (!gbti_take_column_field(csv, column, &rest, &field) ||
                !gbti_try_string(pending, column, &field, &csv->rows[row], dest)) {
                return false;
            }
            continue;
        }
        if (!gbti_try_number(csv, column, &rest, row, dest)) {
            return false;
        }
        if (!gbti_is_usable(loader, column->part, *dest)) {
            return false;
        }
    }
    return gbti_record_is_blank(&rest, csv->separator);
}

static void gbti_try_rows(void *context, size_t begin, size_t end, size_t worker) {
    const gbti_csv *csv = (const gbti_csv *)context;
    gbti_pending_lookups pending;
    pending.loader = csv->loader;
    pending.count = 0;
    (void)worker;
    for (size_t row = begin; row < end; row++) {
        csv->rows[row].deferred = false;
        if (!gbti_try_row(csv, row, &pending)) {
            csv->rows[row].deferred = true;
        }
    }
    gbti_resolve_pending_lookups(&pending);
}

static gbt_status gbti_check_row_width(const gbti_csv *csv, const gbti_record *row,
                                       gbt_error *error) {
    gbti_record record = *row;
    gbti_loader *loader = csv->loader;
    size_t fields = 0;
    size_t reach = 0;
    gbti_field field;
    while (gbti_take_field(&record, csv->separator, &field)) {
        fields++;
        reach = field.text.length > 0 ? fields : reach;
    }
    if (fields < loader->column_count) {
        return gbti_fail(error, GBT_ERROR_DATA,
                         "line %zu has %zu of its %zu fields, and stops before %s; --skip-bad-rows "
                         "leaves such rows out",
                         record.line, fields, loader->column_count,
                         gbti_name_column(loader, &loader->columns[fields]));
    }
    if (reach > loader->column_count) {
        return gbti_fail(error, GBT_ERROR_DATA,
                         "line %zu has %zu fields, where the columns are %zu; quote a field that "
                         "holds the separator, or leave such rows out with --skip-bad-rows",
                         record.line, fields, loader->column_count);
    }
    return GBT_OK;
}

static gbt_status gbti_read_row_serially(gbti_csv *csv, size_t row) {
    gbti_loader *loader = csv->loader;
    gbti_record rest = csv->rows[row].record;
    GBTI_TRY(gbti_check_row_width(csv, &rest, loader->error));
    loader->line = rest.line;
    gbti_field field;
    for (size_t i = 0; i < loader->column_count; i++) {
        gbti_table_column *column = &loader->columns[i];
        if (!gbti_take_column_field(csv, column, &rest, &field) || column->part == GBTI_PART_NONE) {
            continue;
        }
        float *dest = gbti_value_address(loader, csv->parts, column, row);
        if (gbti_is_string_column(column)) {
            GBTI_TRY(gbti_read_string_field(loader, column, &field, dest));
        } else {
            if (!gbti_try_numeric_field(csv, column, &field, dest)) {
                GBTI_TRY(gbti_read_rejected_field(csv, column, &field, dest));
            }
            gbti_finish_number(csv, column, field.text, row);
        }
        GBTI_TRY(gbti_check_usable(loader, column, *dest));
    }
    return GBT_OK;
}
