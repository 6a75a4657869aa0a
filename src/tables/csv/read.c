/* Reads the rows of a CSV file, a window at a time.
 *
 * Threads read all the rows first, changing nothing that they share. A row with a new word or a
 * fault is put off, and read again by the calling thread, which may add words and report errors.
 * So words and errors come in the order of the file. */

typedef struct gbti_csv_row {
    gbti_record record;
    bool put_off;
} gbti_csv_row;

typedef struct gbti_csv {
    gbti_loader *loader;
    gbti_record text; /* the lines of the window that have not been read */
    bool started;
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

/* Reads up to 7 digits out of 8 bytes, and returns how many there are. A loop would stop at a place
 * that the processor cannot foresee, which costs more than all of this. */
static inline size_t gbti_read_short_whole(const char *text, float *value) {
    const uint64_t each_byte = 0x0101010101010101u;
    const unsigned char *b = (const unsigned char *)text;
    uint32_t low = b[0] | (uint32_t)b[1] << 8 | (uint32_t)b[2] << 16 | (uint32_t)b[3] << 24;
    uint32_t high = b[4] | (uint32_t)b[5] << 8 | (uint32_t)b[6] << 16 | (uint32_t)b[7] << 24;
    uint64_t digits = (low | (uint64_t)high << 32) ^ '0' * each_byte;

    /* The top bit of each byte above 9, and of the last. Below the first of them lie the digits. */
    uint64_t stops = ((digits | (digits + 0x76 * each_byte)) & 0x80 * each_byte) | (uint64_t)1
                                                                                       << 63;
    uint64_t before_stop = ((stops & (0 - stops)) >> 7) - 1;
    size_t length = (size_t)((before_stop & each_byte) * each_byte >> 56);

    /* With zeroes before them, join the digits into pairs, fours and one eight. */
    digits = digits << 8 << (56 - 8 * length);
    digits = (digits * 10 + (digits >> 8)) & 0x00ff00ff00ff00ffu;
    digits = (digits * 100 + (digits >> 16)) & 0x0000ffff0000ffffu;
    *value = (float)(int32_t)((digits * 10000 + (digits >> 32)) & 0xffffffffu);
    return length;
}

/* The usual case, in one pass over the bytes: a number, and straight after it the separator. */
static inline bool gbti_take_plain_number(gbti_record *rest, char separator, bool likely_whole,
                                          float *cell) {
    size_t room = (size_t)(rest->end - rest->begin);
    const char *after = rest->begin;
    if (likely_whole && room >= 8) {
        after += gbti_read_short_whole(rest->begin, cell);
    }
    if (after == rest->begin || (*after != separator && *after != '\n')) {
        after = rest->begin + gbti_parse_float(rest->begin, room, cell);
    }
    if (after == rest->begin || (*after != separator && *after != '\n')) {
        return false;
    }
    rest->begin = after + 1;
    return true;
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

/* "" or ",," is a row where features are all that a row has. In prediction, where results must line
 * up with the rows, it is one if data follows, and so is an empty line in a file of one column. */
static bool gbti_blank_record_is_data(gbti_csv *csv, const gbti_record *record) {
    bool empty = *gbti_skip_padding(record->begin, csv->separator) == '\n';
    bool fits = gbti_check_row_width(csv, record, NULL) == GBT_OK;
    if (fits && !empty && csv->keeps_bare_rows) {
        return true;
    }
    if (!fits || !csv->loader->options.features_only) {
        csv->blank_run++;
    } else if (csv->pending_rows++ == 0) {
        csv->pending_line = record->line;
    }
    return false;
}

/* Adds a row of data to the window's `count` rows, after those that were waiting for one. */
static gbt_status gbti_add_csv_row(gbti_csv *csv, gbti_record record, size_t *count) {
    gbti_loader *loader = csv->loader;
    size_t width = loader->column_count;
    GBTI_TRY(GBTI_RESERVE(&loader->heap, csv->rows, *count + csv->pending_rows + 1, loader->error));
    if (csv->pending_rows > 0 && !csv->bare_row) {
        GBTI_TRY(GBTI_CALLOC(&loader->heap, csv->bare_row, width, loader->error));
        memset(csv->bare_row, csv->separator, width - 1);
        csv->bare_row[width - 1] = '\n';
    }
    for (; csv->pending_rows > 0; csv->pending_rows--) {
        gbti_record bare = {csv->bare_row, csv->bare_row + width, csv->pending_line++};
        csv->rows[(*count)++].record = bare;
    }
    csv->rows[(*count)++].record = record;
    loader->notes.blank_rows += csv->blank_run;
    csv->blank_run = 0;
    return GBT_OK;
}

static bool gbti_record_is_data(gbti_csv *csv, const gbti_record *record) {
    if (gbti_record_is_blank(record, csv->separator)) {
        return gbti_blank_record_is_data(csv, record);
    }
    bool bad =
        csv->loader->options.skip_bad_rows && gbti_check_row_width(csv, record, NULL) != GBT_OK;
    csv->loader->notes.bad_rows += bad;
    return !bad;
}

/* Reads the whole records of `text`, and moves it past them. Under `stop_at_totals` it stops before
 * a row that is named as totals, if no other row follows that in `text`. */
static gbt_status gbti_read_csv_rows(gbti_csv *csv, gbti_record *text, bool stop_at_totals) {
    gbti_loader *loader = csv->loader;
    size_t size = (size_t)(text->end - text->begin);
    size_t count = 0;
    gbti_record record;
    while (gbti_take_record(text, csv->separator, &record)) {
        if (stop_at_totals && gbti_is_named_as_totals(record, csv->separator) &&
            gbti_has_no_rows(*text, csv->separator)) {
            text->begin = record.begin;
            text->line = record.line;
            break;
        }
        if (!gbti_record_is_data(csv, &record)) {
            continue;
        }
        /* Room is made by the header's width, which short rows must not be able to claim. */
        if ((size_t)(record.end - record.begin) < loader->column_count) {
            return gbti_check_row_width(csv, &record, loader->error);
        }
        GBTI_TRY(gbti_add_csv_row(csv, record, &count));
    }
    GBTI_TRY(gbti_loader_extend(loader, count, GBTI_PARTS, csv->parts));
    gbti_parallel_for(&loader->pool, count, gbti_rows_per_share(count, size), gbti_try_rows, csv);
    for (size_t row = 0; row < count; row++) {
        if (csv->rows[row].put_off) {
            GBTI_TRY(gbti_read_row_alone(csv, row));
        }
    }
    return stop_at_totals ? gbti_add_to_totals(loader, &csv->totals, csv->parts, count) : GBT_OK;
}

/* Leaves out a last row of totals, except in prediction, where results must line up with rows. A
 * row that may be one stays in `text` until the input has ended. */
static gbt_status gbti_read_csv_window(gbti_csv *csv, gbti_record *text) {
    gbti_loader *loader = csv->loader;
    GBTI_TRY(gbti_read_csv_rows(csv, text, !loader->options.features_only));
    gbti_record rest = *text;
    gbti_record last;
    if (!loader->input.ended || !gbti_take_record(&rest, csv->separator, &last)) {
        return GBT_OK;
    }
    if (!gbti_holds_the_sums(loader, &csv->totals, last, csv->separator)) {
        return gbti_read_csv_rows(csv, text, false);
    }
    loader->notes.total_rows++;
    text->begin = text->end;
    return GBT_OK;
}

static gbt_status gbti_open_csv(gbti_csv *csv, gbti_loader *loader, size_t first_line) {
    csv->loader = loader;
    csv->text.line = first_line;
    GBTI_TRY(gbti_survey_csv(loader, &csv->text, &csv->separator));
    /* Only a file with semicolons is likely to group its thousands with points. */
    loader->points_are_decimal =
        loader->decimal_mark ? loader->decimal_mark == '.' : csv->separator != ';';
    csv->plain_numbers = loader->points_are_decimal;
    csv->second_look = loader->doubles || loader->missing_number_count > 0;
    csv->keeps_bare_rows = loader->widths[GBTI_PART_FEATURES] == loader->column_count;
    return GBT_OK;
}

static gbt_status gbti_advance_csv(gbti_loader *loader, void *reader) {
    gbti_csv *csv = (gbti_csv *)reader;
    gbti_input *input = &loader->input;
    if (csv->started) {
        GBTI_TRY(gbti_read_rest_of_record(input, &csv->text));
        csv->text = gbti_lines_in_window(input, csv->text.line);
    }
    csv->started = true;
    GBTI_TRY(gbti_read_csv_window(csv, &csv->text));
    input->begin = (size_t)(csv->text.begin - input->bytes);
    loader->ended = input->ended && input->begin == input->end;
    return GBT_OK;
}
