/* Turns a string into its category's code, for the readers of every format. */

#define GBTI_MAX_FIELD_LENGTH ((size_t)1 << 20)

typedef struct gbti_field {
    gbti_bytes text; /* without its quotes and padding */
    bool escaped;    /* it holds doubled quotes */
} gbti_field;

/* Replaces a field's text with its UTF-8, unescaped and terminated. It is valid until the next
 * call. */
static gbt_status gbti_decode_field(gbti_loader *loader, gbti_field *field) {
    gbti_bytes raw = field->text;
    if (raw.length > GBTI_MAX_FIELD_LENGTH) {
        return gbti_fail(loader->error, GBT_ERROR_FORMAT,
                         "%s %zu has a string of %zu bytes; the limit is %zu", loader->unit,
                         loader->line, raw.length, GBTI_MAX_FIELD_LENGTH);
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

/* Whether a string that is not among the column's categories means missing. */
static bool gbti_is_missing_string(const gbti_loader *loader, const gbti_table_column *column,
                                   gbti_bytes text) {
    if (text.length == 0 ||
        (gbti_has_missing_values(loader, column) && gbti_spells_missing_number(loader, text))) {
        return true;
    }
    if (column->type == GBTI_COLUMN_KNOWN_STRINGS) {
        return gbti_means_missing(text);
    }
    return column->part != GBTI_PART_QUERIES && !loader->options.keep_na && gbti_is_na_string(text);
}

/* A spreadsheet with a decimal comma writes the category 2.5 as 2,5. */
static uint32_t gbti_find_comma_category(const gbti_table_column *column, gbti_bytes text) {
    char with_point[GBTI_KEY_DIGITS];
    const char *comma = (const char *)memchr(text.start, ',', text.length);
    float value = 0;
    if (!comma || text.length > sizeof with_point || !gbti_parse_marked_float(text, ',', &value)) {
        return GBTI_NO_ENTRY;
    }
    memcpy(with_point, text.start, text.length);
    with_point[comma - text.start] = '.';
    return gbti_find_category(&column->strings, &column->spellings,
                              gbti_bytes_between(with_point, with_point + text.length),
                              GBTI_MATCH_KEY);
}

/* Sets `dest` to the code of a string, or to NaN if it means missing, and returns 0. Otherwise
 * returns GBTI_NO_ENTRY or GBTI_SEVERAL_ENTRIES. Threads may call it concurrently. */
static uint32_t gbti_look_up_string(const gbti_loader *loader, const gbti_table_column *column,
                                    gbti_bytes padded, float *dest) {
    const gbti_dictionary *strings = &column->strings;
    bool known = column->type == GBTI_COLUMN_KNOWN_STRINGS;
    gbti_bytes text = known ? gbti_strip_spaces(padded) : padded;
    *dest = gbti_nan();
    if (gbti_is_listed_as_missing(loader, column, gbti_strip_spaces(text)) ||
        (known && strings->count == 0)) {
        return 0;
    }
    uint32_t code =
        known ? gbti_find_category(strings, &column->spellings, padded, GBTI_MATCH_STRIPPED)
              : gbti_dictionary_find(strings, text);
    if (code == GBTI_NO_ENTRY && gbti_is_missing_string(loader, column, text)) {
        return 0;
    }
    if (code == GBTI_NO_ENTRY && known) {
        code = gbti_find_category(strings, &column->spellings, padded, GBTI_MATCH_KEY);
    }
    if (code == GBTI_NO_ENTRY && known && loader->decimal_mark == ',') {
        code = gbti_find_comma_category(column, text);
    }
    /* Added categories match only exactly, or their list would depend on the order of the rows. */
    if (column->adds_categories && code >= column->known_count && code != GBTI_SEVERAL_ENTRIES) {
        code = gbti_dictionary_find(strings, text);
    }
    if (code == GBTI_NO_ENTRY || code == GBTI_SEVERAL_ENTRIES) {
        return code;
    }
    *dest = (float)code;
    return 0;
}

static void gbti_note_unknown_value(gbti_loader *loader, const gbti_table_column *column) {
    if (column->part == GBTI_PART_FEATURES && loader->notes.unknown_cells++ == 0) {
        loader->notes.first_unknown_feature = column->place;
    }
}

static gbt_status gbti_add_new_string(gbti_loader *loader, gbti_table_column *column,
                                      gbti_bytes text, float *dest) {
    if (column->strings.count == GBTI_MAX_DISTINCT_STRINGS) {
        return gbti_fail(loader->error, GBT_ERROR_DATA,
                         "%s %zu, %s: past the limit of %zu distinct strings; --ignore the column",
                         loader->unit, loader->line, gbti_name_column(loader, column),
                         GBTI_MAX_DISTINCT_STRINGS);
    }
    *dest = (float)(uint32_t)column->strings.count;
    /* Among known categories, a line would mark the entry as a repeat. */
    size_t line = column->adds_categories ? 0 : loader->line;
    return gbti_dictionary_add(&loader->heap, &column->strings, text, line, loader->error);
}

static gbt_status gbti_read_unknown_string(gbti_loader *loader, gbti_table_column *column,
                                           gbti_bytes text, float *dest) {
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
        return gbti_add_new_string(loader, column, gbti_strip_spaces(text), dest);
    }
    *dest = gbti_float_from_bits(GBTI_UNSEEN_BITS);
    gbti_note_unknown_value(loader, column);
    return GBT_OK;
}

/* Names the first two of the categories that fit equally well. */
static gbt_status gbti_refuse_ambiguous_category(gbti_loader *loader,
                                                 const gbti_table_column *column, gbti_bytes text) {
    gbti_bytes fits[2] = {{"", 0}, {"", 0}};
    size_t count = 0;
    for (int way = GBTI_MATCH_STRIPPED; count == 0 && way <= GBTI_MATCH_KEY; way++) {
        for (size_t i = 0; count < 2 && i < column->strings.count; i++) {
            if ((int)gbti_match_category(text, gbti_dictionary_string(&column->strings, i)) ==
                way) {
                fits[count++] = gbti_dictionary_string(&column->strings, i);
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
    bool doubtful = column->part == GBTI_PART_LABELS && column->type == GBTI_COLUMN_NEW_STRINGS &&
                    text.length > 0 && gbti_is_na_string(text) &&
                    !gbti_is_listed_as_missing(loader, column, text);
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

/* Reads a field of a string column. It may add a category, so only the calling thread may use
 * it. */
static gbt_status gbti_read_string_field(gbti_loader *loader, gbti_table_column *column,
                                         gbti_field *field, float *dest) {
    GBTI_TRY(gbti_decode_field(loader, field));
    gbti_bytes text = field->text;
    uint32_t outcome = gbti_look_up_string(loader, column, text, dest);
    if (outcome == 0) {
        return gbti_is_missing(*dest) ? gbti_check_na_label(loader, column, text) : GBT_OK;
    }
    if (column->type == GBTI_COLUMN_NEW_STRINGS) {
        return gbti_add_new_string(loader, column, text, dest);
    }
    if (outcome == GBTI_SEVERAL_ENTRIES && !column->unused) {
        return gbti_refuse_ambiguous_category(loader, column, text);
    }
    return gbti_read_unknown_string(loader, column, text, dest);
}
