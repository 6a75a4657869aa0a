/* Recognises the row of totals that spreadsheets and reports put under a table. */

/* Whether a row has "Total" or the like as its first cell, and otherwise only numbers. */
static bool gbti_looks_like_totals(gbti_record row, char separator) {
    static const char *const names[] = {"total", "totals", "total:", "grand total", "sum"};
    const char *first = row.begin;
    while (*first == separator || *first == '"' || gbti_is_padding(*first)) {
        first++;
    }
    char initial = gbti_lower_case(*first);
    if (initial != 't' && initial != 'g' && initial != 's') {
        return false;
    }
    gbti_field field = {{"", 0}, false};
    while (field.text.length == 0 && gbti_take_field(&row, separator, &field)) {
    }
    bool named = false;
    for (size_t i = 0; i < GBTI_COUNT_OF(names); i++) {
        named = named || gbti_is_word(field.text, names[i]);
    }
    while (named && gbti_take_field(&row, separator, &field)) {
        float value = 0;
        named = gbti_read_value(field.text, 0, &value) != GBTI_CELL_WORD;
    }
    return named;
}

/* Whether `text`, which holds whole lines, has only blank rows. */
static bool gbti_has_no_rows(gbti_record text, char separator) {
    gbti_record record;
    while (gbti_take_record(&text, separator, &record)) {
        if (!gbti_record_is_blank(&record, separator)) {
            return false;
        }
    }
    return text.begin == text.end;
}

/* gbti_take_record, but for a last row of totals, which it leaves out unless each row is to be
 * predicted. Where that cannot be told before the next window, the row stays in `text`. A name that
 * an earlier row had too is a category, and `is_category` remembers that. */
static bool gbti_take_unless_totals(gbti_loader *loader, gbti_record *text, char separator,
                                    bool *is_category, gbti_record *record) {
    if (!gbti_take_record(text, separator, record)) {
        return false;
    }
    if (loader->options.features_only || *is_category ||
        !gbti_looks_like_totals(*record, separator)) {
        return true;
    }
    if (!gbti_has_no_rows(*text, separator)) {
        *is_category = true;
        return true;
    }
    if (loader->input.ended) {
        loader->notes.total_rows++;
        text->begin = text->end;
    } else {
        text->begin = record->begin;
        text->line = record->line;
    }
    return false;
}
