/* Reads the values of a CSV row.
 *
 * Threads read all the rows of a window first, changing nothing that they share. A row with a new
 * string or an error is deferred, and read again by the calling thread, which may add strings and
 * report errors. So both come in the order of the file. */

typedef struct gbti_csv_row {
    gbti_record record;
    bool put_off;
} gbti_csv_row;

typedef struct gbti_csv {
    gbti_loader *loader;
    gbti_record text; /* the lines of the window that have not been read */
    bool started;
    gbti_gutters gutters;
    char separator;
    bool plain_numbers;   /* what the number parser accepts needs no second look */
    bool keeps_bare_rows; /* a row of separators alone is data with every value missing */
    bool second_look;     /* a number may be a missing value, or be wanted as a double */
    size_t blank_run;     /* the blank rows that were left out since the last row of data */
    /* In prediction, the blank rows since then that count if more data follows. */
    size_t pending_rows, pending_line;
    char *bare_row;     /* which stands in for each of them */
    gbti_csv_row *rows; /* the window's */
    float *parts[GBTI_PARTS];
    gbti_csv_totals totals;
} gbti_csv;

#define GBTI_WORDS_AT_ONCE GBTI_TUNED(64, 3)

/* The words that a thread has met, and has yet to look up. */
typedef struct gbti_waiting_words {
    gbti_word_search searches[GBTI_WORDS_AT_ONCE];
    float *cells[GBTI_WORDS_AT_ONCE];
    gbti_csv_row *rows[GBTI_WORDS_AT_ONCE];
    const gbti_table_column *columns[GBTI_WORDS_AT_ONCE];
    const gbti_loader *loader;
    size_t count;
} gbti_waiting_words;

/* Returns false for a word that only the calling thread can deal with. */
static bool gbti_try_other_word(const gbti_loader *loader, const gbti_table_column *column,
                                gbti_bytes text, float *cell) {
    return gbti_look_up_word(loader, column, text, cell) == 0 &&
           gbti_is_usable(loader, column->part, *cell);
}

static void gbti_read_waiting_words(gbti_waiting_words *waiting) {
    gbti_find_words(waiting->searches, waiting->count);
    for (size_t i = 0; i < waiting->count; i++) {
        const gbti_word_search *search = &waiting->searches[i];
        *waiting->cells[i] = (float)search->found;
        if (search->found == GBTI_NO_WORD && !waiting->rows[i]->put_off) {
            waiting->rows[i]->put_off = !gbti_try_other_word(waiting->loader, waiting->columns[i],
                                                             search->text, waiting->cells[i]);
        }
    }
    waiting->count = 0;
}

static inline bool gbti_try_word(gbti_waiting_words *waiting, const gbti_table_column *column,
                                 const gbti_field *field, gbti_csv_row *row, float *cell) {
    if (field->escaped) {
        return false;
    }
    if (column->words.count == 0 ||
        gbti_is_missing_text(waiting->loader, column, gbti_strip_spaces(field->text))) {
        return gbti_try_other_word(waiting->loader, column, field->text, cell);
    }
    gbti_word_search search = {&column->words, field->text, 0, 0};
    waiting->searches[waiting->count] = search;
    waiting->columns[waiting->count] = column;
    waiting->cells[waiting->count] = cell;
    waiting->rows[waiting->count] = row;
    if (++waiting->count == GBTI_WORDS_AT_ONCE) {
        gbti_read_waiting_words(waiting);
    }
    return true;
}

/* Gives a field back its padding, where some of the column's categories have any. `whole` is all
 * that lies between its separators. */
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
                   gbti_find_word(&column->words, whole) != GBTI_NO_WORD;
    if (!aligned && (!quoted || literal)) {
        field->text = whole;
        field->escaped = false;
    } else if (quoted) {
        field->text = gbti_bytes_between(bare.start + 1, bare.start + bare.length - 1);
    }
}

static inline bool gbti_take_cell(const gbti_csv *csv, const gbti_table_column *column,
                                  gbti_record *rest, gbti_field *field) {
    const char *begin = rest->begin;
    bool taken = gbti_take_field(rest, csv->separator, field);
    if (taken && column->spellings.stripped.count > 0) {
        gbti_restore_padding(csv, column, gbti_bytes_between(begin, rest->begin - 1), field);
    }
    return taken;
}

/* For a cell whose `text` has been read as a float. */
static void gbti_finish_figure(const gbti_csv *csv, const gbti_table_column *column,
                               gbti_bytes text, size_t row) {
    const gbti_loader *loader = csv->loader;
    float *cell = gbti_cell_in(loader, csv->parts, column, row);
    double *exact = gbti_exact_cell(loader, column, row);
    if (gbti_is_missing_figure(loader, column, text, *cell)) {
        *cell = gbti_nan();
    } else if (exact && !gbti_is_missing(*cell)) {
        *exact = gbti_read_exact_figure(loader, column, text);
    }
}

/* Reads a missing value or a figure, in a numeric column. Returns false for anything else. */
static inline bool gbti_try_cell(const gbti_csv *csv, const gbti_table_column *column,
                                 const gbti_field *field, float *cell) {
    const gbti_loader *loader = csv->loader;
    if (field->text.length == 0 || gbti_is_missing_text(loader, column, field->text)) {
        *cell = gbti_nan();
        return true;
    }
    return !field->escaped &&
           gbti_reading_takes(column->reading, gbti_read_figure(loader, column, field->text, cell));
}

/* For a cell that gbti_try_cell has turned down. */
static gbt_status gbti_read_hard_cell(gbti_csv *csv, gbti_table_column *column, gbti_field *field,
                                      float *cell) {
    gbti_loader *loader = csv->loader;
    GBTI_TRY(gbti_decode_field(loader, field));
    if (gbti_try_cell(csv, column, field, cell)) {
        return GBT_OK;
    }
    if (!column->forced || gbti_read_marked_number(field->text, 0, cell) != GBTI_CELL_WORD) {
        return gbti_refuse_misfit(loader, column, field->text);
    }
    *cell = gbti_nan();
    gbti_note_unknown_cell(loader, column);
    return GBT_OK;
}

static inline bool gbti_try_figure(const gbti_csv *csv, const gbti_table_column *column,
                                   gbti_record *rest, size_t row, float *cell) {
    const char *begin = rest->begin;
    gbti_field field;
    if (column->reading != GBTI_READ_TIMES && csv->plain_numbers && begin < rest->end &&
        gbti_take_plain_number(rest, csv->separator, column->likely_whole, cell)) {
        field.text = gbti_bytes_between(begin, rest->begin - 1);
    } else if (!gbti_take_field(rest, csv->separator, &field) ||
               !gbti_try_cell(csv, column, &field, cell)) {
        return false;
    }
    if (csv->second_look) {
        gbti_finish_figure(csv, column, field.text, row);
    }
    return true;
}

static bool gbti_try_row(const gbti_csv *csv, size_t row, gbti_waiting_words *waiting) {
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
        float *cell = gbti_cell_in(loader, csv->parts, column, row);
        if (gbti_reads_words(column)) {
            if (!gbti_take_cell(csv, column, &rest, &field) ||
                !gbti_try_word(waiting, column, &field, &csv->rows[row], cell)) {
                return false;
            }
            continue;
        }
        if (!gbti_try_figure(csv, column, &rest, row, cell)) {
            return false;
        }
        if (!gbti_is_usable(loader, column->part, *cell)) {
            return false;
        }
    }
    return gbti_record_is_blank(&rest, csv->separator);
}

static void gbti_try_rows(void *context, size_t begin, size_t end, size_t worker) {
    const gbti_csv *csv = (const gbti_csv *)context;
    gbti_waiting_words waiting;
    waiting.loader = csv->loader;
    waiting.count = 0;
    (void)worker;
    for (size_t row = begin; row < end; row++) {
        csv->rows[row].put_off = false;
        if (!gbti_try_row(csv, row, &waiting)) {
            csv->rows[row].put_off = true;
        }
    }
    gbti_read_waiting_words(&waiting);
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
                         "line %zu has %zu fields, where the columns are %zu; quote a text that "
                         "holds the separator, or leave such rows out with --skip-bad-rows",
                         record.line, fields, loader->column_count);
    }
    return GBT_OK;
}

static gbt_status gbti_read_row_alone(gbti_csv *csv, size_t row) {
    gbti_loader *loader = csv->loader;
    gbti_record rest = csv->rows[row].record;
    GBTI_TRY(gbti_check_row_width(csv, &rest, loader->error));
    loader->line = rest.line;
    gbti_field field;
    for (size_t i = 0; i < loader->column_count; i++) {
        gbti_table_column *column = &loader->columns[i];
        if (!gbti_take_cell(csv, column, &rest, &field) || column->part == GBTI_PART_NONE) {
            continue;
        }
        float *cell = gbti_cell_in(loader, csv->parts, column, row);
        if (gbti_reads_words(column)) {
            GBTI_TRY(gbti_read_word(loader, column, &field, cell));
        } else {
            if (!gbti_try_cell(csv, column, &field, cell)) {
                GBTI_TRY(gbti_read_hard_cell(csv, column, &field, cell));
            }
            gbti_finish_figure(csv, column, field.text, row);
        }
        GBTI_TRY(gbti_check_usable(loader, column, *cell));
    }
    return GBT_OK;
}
