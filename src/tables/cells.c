/* Turning the text of a cell into its column's code, for the readers of every format. */

#define GBTI_LONGEST_FIELD ((size_t)1 << 20)

typedef struct gbti_field {
    gbti_bytes text; /* without its quotes and padding */
    bool escaped;    /* it holds doubled quotes */
} gbti_field;

/* Windows-1252 differs from Unicode only in the 32 characters from 0x80 on. */
static uint32_t gbti_from_windows_1252(unsigned char byte) {
    static const uint16_t codes[] = {
        0x20ac, 0x0081, 0x201a, 0x0192, 0x201e, 0x2026, 0x2020, 0x2021, 0x02c6, 0x2030, 0x0160,
        0x2039, 0x0152, 0x008d, 0x017d, 0x008f, 0x0090, 0x2018, 0x2019, 0x201c, 0x201d, 0x2022,
        0x2013, 0x2014, 0x02dc, 0x2122, 0x0161, 0x203a, 0x0153, 0x009d, 0x017e, 0x0178};
    return byte >= 0x80 && byte < 0xa0 ? codes[byte - 0x80] : byte;
}

/* Makes a field the text that it stands for, as UTF-8 with a terminator. That lasts until the next
 * call. */
static gbt_status gbti_decode_field(gbti_loader *loader, gbti_field *field) {
    gbti_bytes raw = field->text;
    bool escaped = field->escaped;
    if (raw.length > GBTI_LONGEST_FIELD) {
        return gbti_fail(loader->error, GBT_ERROR_FORMAT,
                         "%s %zu has a text of %zu bytes; the limit is %zu", loader->unit,
                         loader->line, raw.length, GBTI_LONGEST_FIELD);
    }
    if (memchr(raw.start, 0, raw.length)) {
        return gbti_fail(loader->error, GBT_ERROR_FORMAT, "%s %zu is not text: it holds a 0 byte",
                         loader->unit, loader->line);
    }
    GBTI_TRY(GBTI_RESERVE(&loader->heap, loader->spare, 3 * raw.length + 1, loader->error));
    bool is_utf8 = gbti_is_utf8(raw.start, raw.length);
    char *next = loader->spare;
    for (size_t i = 0; i < raw.length; i++) {
        if (is_utf8) {
            *next++ = raw.start[i];
        } else {
            next += gbti_write_utf8(next, gbti_from_windows_1252((unsigned char)raw.start[i]));
        }
        i += escaped && raw.start[i] == '"';
    }
    *next = '\0';
    field->text = gbti_bytes_between(loader->spare, next);
    field->escaped = false;
    return GBT_OK;
}

static inline bool gbti_reads_words(const gbti_table_column *column) {
    return column->reading >= GBTI_READ_NEW_WORDS;
}

/* In any column; among figures, NA and its like are gaps too. */
static inline bool gbti_is_gap(const gbti_loader *loader, gbti_bytes text) {
    return text.length == 0 || gbti_find_word(&loader->missing, text) != GBTI_NO_WORD;
}

/* Other programs write the categories 7 and TRUE as 7.0 and True. */
static uint32_t gbti_find_respelt_word(const gbti_words *words, gbti_bytes text) {
    int truth = gbti_spelt_truth(text);
    if (truth >= 0) {
        return gbti_find_word(words, gbti_bytes_of(truth ? "TRUE" : "FALSE"));
    }
    gbti_bytes rest = text;
    gbti_take_char(&rest, '-');
    if (gbti_take_digits(&rest).length == 0 || !gbti_is_word(rest, ".0")) {
        return GBTI_NO_WORD;
    }
    return gbti_find_word(words, gbti_bytes_between(text.start, rest.start));
}

GBTI_OUTLINED void gbti_note_unknown_cell(gbti_loader *loader, const gbti_table_column *column) {
    if (column->part == GBTI_PART_FEATURES && loader->notes.unknown_cells++ == 0) {
        loader->notes.first_unknown_feature = column->place;
    }
}

static gbt_status gbti_read_unknown_word(gbti_loader *loader, const gbti_table_column *column,
                                         gbti_bytes text, float *cell) {
    uint32_t word = gbti_find_respelt_word(&column->words, text);
    *cell = word == GBTI_NO_WORD ? gbti_nan() : (float)word;
    if (word != GBTI_NO_WORD || gbti_means_missing(text)) {
        return GBT_OK;
    }
    if (column->part == GBTI_PART_LABELS) {
        return gbti_refuse_field(loader, column, &text,
                                 "is not among the classes that were trained on");
    }
    gbti_note_unknown_cell(loader, column);
    return GBT_OK;
}

static gbt_status gbti_read_new_word(gbti_loader *loader, gbti_table_column *column,
                                     gbti_bytes text, float *cell) {
    if (column->words.count == GBTI_MOST_WORDS) {
        return gbti_fail(loader->error, GBT_ERROR_DATA,
                         "%s %zu, %s: past the limit of %zu distinct texts; --ignore the column",
                         loader->unit, loader->line, gbti_name_column(loader, column),
                         GBTI_MOST_WORDS);
    }
    *cell = (float)(uint32_t)column->words.count;
    return gbti_add_word(&loader->heap, &column->words, text, loader->line, loader->error);
}

/* For a column that is read as words. It may add one, so it is not for workers. */
static gbt_status gbti_read_word(gbti_loader *loader, gbti_table_column *column, gbti_field *field,
                                 float *cell) {
    GBTI_TRY(gbti_decode_field(loader, field));
    gbti_bytes text = field->text;
    if (gbti_is_gap(loader, text)) {
        *cell = gbti_nan();
        return GBT_OK;
    }
    uint32_t word = gbti_find_word(&column->words, text);
    if (word != GBTI_NO_WORD) {
        *cell = (float)word;
        return GBT_OK;
    }
    return column->reading == GBTI_READ_NEW_WORDS
               ? gbti_read_new_word(loader, column, text, cell)
               : gbti_read_unknown_word(loader, column, text, cell);
}

static inline bool gbti_takes_numbers_as_they_are(const gbti_loader *loader,
                                                  const gbti_table_column *column) {
    return !gbti_reads_words(column) && loader->missing.count == 0;
}

/* A number from a binary format. In a column of words it stands for its text, as in CSV. */
static gbt_status gbti_read_typed_cell(gbti_loader *loader, gbti_table_column *column,
                                       const char *place, gbt_type type, float *cell) {
    *cell = gbti_load_float(place, type, gbti_nan());
    if (gbti_is_missing(*cell) || gbti_takes_numbers_as_they_are(loader, column)) {
        return GBT_OK;
    }
    char text[GBT_FLOAT_TEXT_SIZE + 20];
    double exact = type == GBT_F64 ? gbti_load_scalar(place, type).f64 : *cell;
    bool integer = gbti_is_integer_type(type);
    if (integer || (exact > -1e18 && exact < 1e18 && exact == (double)(long long)exact)) {
        long long whole = integer ? gbti_load_integer(place, type, 0) : (long long)exact;
        gbti_format(text, sizeof text, "%lld", whole);
    } else {
        gbt_float_text(*cell, text);
    }
    gbti_field field = {gbti_bytes_of(text), false};
    if (gbti_reads_words(column)) {
        return gbti_read_word(loader, column, &field, cell);
    }
    *cell = gbti_is_gap(loader, field.text) ? gbti_nan() : *cell;
    return GBT_OK;
}

/* Binary formats say what their columns are, so the look of the values decides nothing. */
GBTI_COLD
static gbt_status gbti_assign_typed_columns(gbti_loader *loader) {
    loader->unit = "row";
    GBTI_TRY(gbti_assign_columns(loader));
    for (size_t i = 0; i < loader->column_count; i++) {
        loader->columns[i].forced = true;
    }
    return GBT_OK;
}
