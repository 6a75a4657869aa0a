/* Turning the text of a cell into its column's code, for the readers of every format. */

#define GBTI_LONGEST_FIELD ((size_t)1 << 20)

typedef struct gbti_field {
    gbti_bytes text; /* without its quotes and padding */
    bool escaped;    /* it holds doubled quotes */
} gbti_field;

/* Makes a field the text that it stands for, as UTF-8 with a terminator. That lasts until the next
 * call. */
static gbt_status gbti_decode_field(gbti_loader *loader, gbti_field *field) {
    gbti_bytes raw = field->text;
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
    char *end = gbti_copy_as_utf8(raw, field->escaped, loader->spare);
    field->text = gbti_bytes_between(loader->spare, end);
    field->escaped = false;
    return GBT_OK;
}

/* Whether a text that is not among the column's words means missing. */
static bool gbti_is_missing_word(const gbti_loader *loader, const gbti_table_column *column,
                                 gbti_bytes text) {
    if (text.length == 0 ||
        (gbti_has_missing_values(loader, column) && gbti_spells_missing_number(loader, text))) {
        return true;
    }
    if (column->reading == GBTI_READ_KNOWN_WORDS) {
        return gbti_means_missing(text);
    }
    return column->part != GBTI_PART_QUERIES && !loader->options.keep_na && gbti_is_na_string(text);
}

/* A spreadsheet with a decimal comma writes the category 2.5 as 2,5. */
static uint32_t gbti_find_comma_category(const gbti_table_column *column, gbti_bytes text) {
    char with_point[GBTI_KEY_DIGITS];
    const char *comma = (const char *)memchr(text.start, ',', text.length);
    float value = 0;
    if (!comma || text.length > sizeof with_point || !gbti_read_number(text, ',', &value)) {
        return GBTI_NO_WORD;
    }
    memcpy(with_point, text.start, text.length);
    with_point[comma - text.start] = '.';
    return gbti_find_category(&column->words, &column->spellings,
                              gbti_bytes_between(with_point, with_point + text.length),
                              GBTI_MATCH_KEY);
}

/* Sets `cell` to the code of a text with its padding, or to NaN if it means missing, and returns 0;
 * or else returns GBTI_NO_WORD or GBTI_SEVERAL_WORDS. It changes nothing that workers share. */
static uint32_t gbti_look_up_word(const gbti_loader *loader, const gbti_table_column *column,
                                  gbti_bytes padded, float *cell) {
    const gbti_dictionary *words = &column->words;
    bool known = column->reading == GBTI_READ_KNOWN_WORDS;
    gbti_bytes text = known ? gbti_strip_spaces(padded) : padded;
    *cell = gbti_nan();
    if (gbti_is_missing_text(loader, column, gbti_strip_spaces(text)) ||
        (known && words->count == 0)) {
        return 0;
    }
    uint32_t word = known
                        ? gbti_find_category(words, &column->spellings, padded, GBTI_MATCH_STRIPPED)
                        : gbti_find_word(words, text);
    if (word == GBTI_NO_WORD && gbti_is_missing_word(loader, column, text)) {
        return 0;
    }
    if (word == GBTI_NO_WORD && known) {
        word = gbti_find_category(words, &column->spellings, padded, GBTI_MATCH_KEY);
    }
    if (word == GBTI_NO_WORD && known && loader->decimal_mark == ',') {
        word = gbti_find_comma_category(column, text);
    }
    /* Added categories match only exactly, or their list would depend on the order of the rows. */
    if (column->adds_categories && word >= column->known_count && word != GBTI_SEVERAL_WORDS) {
        word = gbti_find_word(words, text);
    }
    if (word == GBTI_NO_WORD || word == GBTI_SEVERAL_WORDS) {
        return word;
    }
    *cell = (float)word;
    return 0;
}

static void gbti_note_unknown_cell(gbti_loader *loader, const gbti_table_column *column) {
    if (column->part == GBTI_PART_FEATURES && loader->notes.unknown_cells++ == 0) {
        loader->notes.first_unknown_feature = column->place;
    }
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
    /* Among known categories, a line would mark the entry as a repeat. */
    size_t line = column->adds_categories ? 0 : loader->line;
    return gbti_add_word(&loader->heap, &column->words, text, line, loader->error);
}

static gbt_status gbti_read_unknown_word(gbti_loader *loader, gbti_table_column *column,
                                         gbti_bytes text, float *cell) {
    if (column->part == GBTI_PART_LABELS) {
        return gbti_refuse_field(loader, column, &text,
                                 "is not among the classes that were trained on");
    }
    if (column->partly_known) {
        return gbti_refuse_field(loader, column, &text,
                                 "may be one of the categories whose names the model has lost; "
                                 "give the whole list with --categories");
    }
    if (!column->first_unseen[0]) {
        gbti_format(column->first_unseen, sizeof column->first_unseen, "%.*s",
                    gbti_excerpt_length(text), text.start);
    }
    if (column->adds_categories) {
        return gbti_read_new_word(loader, column, gbti_strip_spaces(text), cell);
    }
    *cell = gbti_float_from_bits(GBTI_UNSEEN_BITS);
    gbti_note_unknown_cell(loader, column);
    return GBT_OK;
}

/* Names the first two of the categories that fit equally well. */
static gbt_status gbti_refuse_ambiguous_word(gbti_loader *loader, const gbti_table_column *column,
                                             gbti_bytes text) {
    gbti_bytes fits[2] = {{"", 0}, {"", 0}};
    size_t count = 0;
    for (int way = GBTI_MATCH_STRIPPED; count == 0 && way <= GBTI_MATCH_KEY; way++) {
        for (size_t i = 0; count < 2 && i < column->words.count; i++) {
            if ((int)gbti_match_category(text, gbti_word_text(&column->words, i)) == way) {
                fits[count++] = gbti_word_text(&column->words, i);
            }
        }
    }
    char problem[160] = "fits several categories; spell it as one, or name it in --missing";
    if (count == 2) {
        gbti_format(problem, sizeof problem,
                    "fits both \"%.*s\" and \"%.*s\"; spell it as one, or name it in --missing",
                    gbti_excerpt_length(fits[0]), fits[0].start, gbti_excerpt_length(fits[1]),
                    fits[1].start);
    }
    return gbti_refuse_field(loader, column, &text, problem);
}

/* "None" may well be a class, so leaving the row out is not the only remedy. */
static gbt_status gbti_check_na_label(gbti_loader *loader, const gbti_table_column *column,
                                      gbti_bytes text) {
    bool doubtful = column->part == GBTI_PART_LABELS && column->reading == GBTI_READ_NEW_WORDS &&
                    text.length > 0 && gbti_is_na_string(text) &&
                    !gbti_is_missing_text(loader, column, text);
    if (doubtful && !loader->options.skip_unlabelled) {
        char problem[128];
        gbti_format(problem, sizeof problem,
                    "the label is missing; --skip-unlabelled leaves such rows out, and --keep-na "
                    "makes \"%.*s\" a class",
                    gbti_excerpt_length(text), text.start);
        return gbti_refuse_field(loader, column, NULL, problem);
    }
    return GBT_OK;
}

/* For a column that is read as words. It may add one, so it is not for workers. */
static gbt_status gbti_read_word(gbti_loader *loader, gbti_table_column *column, gbti_field *field,
                                 float *cell) {
    GBTI_TRY(gbti_decode_field(loader, field));
    gbti_bytes text = field->text;
    uint32_t outcome = gbti_look_up_word(loader, column, text, cell);
    if (outcome == 0) {
        return gbti_is_missing(*cell) ? gbti_check_na_label(loader, column, text) : GBT_OK;
    }
    if (column->reading == GBTI_READ_NEW_WORDS) {
        return gbti_read_new_word(loader, column, text, cell);
    }
    if (outcome == GBTI_SEVERAL_WORDS && !column->unused) {
        return gbti_refuse_ambiguous_word(loader, column, text);
    }
    return gbti_read_unknown_word(loader, column, text, cell);
}
