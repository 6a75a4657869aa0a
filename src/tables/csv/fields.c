/* Splits CSV text into records and fields. The text always ends with '\n'. */

/* Returns the quote that closes a field which opens at `at`, or null. */
static inline const char *gbti_closing_quote(const char *at, const char *end, bool *escaped) {
    for (;; at++) {
        at = (const char *)memchr(at + 1, '"', (size_t)(end - at - 1));
        if (!at || at[1] != '"') {
            return at;
        }
        *escaped = true;
    }
}

/* Reads a field without regard to quotes, and returns the separator or line end that follows it. */
static inline const char *gbti_scan_bare_field(const char *at, char separator, gbti_field *field) {
    const char *after = at;
    while (*after != separator && *after != '\n') {
        after++;
    }
    field->text = gbti_trim(gbti_bytes_between(at, after));
    field->escaped = false;
    return after;
}

/* Reads the field at `at`. Returns the separator or line end that follows it, or null if a quote is
 * still open at `end`. Quotes that do not enclose the whole field are part of its text. */
static inline const char *gbti_scan_field(const char *at, const char *end, char separator,
                                          gbti_field *field) {
    at = gbti_skip_padding(at, separator);
    field->escaped = false;
    if (*at == '"') {
        const char *closing = gbti_closing_quote(at, end, &field->escaped);
        if (!closing) {
            return NULL;
        }
        const char *after = gbti_skip_padding(closing + 1, separator);
        if (*after == separator || *after == '\n') {
            field->text = gbti_trim(gbti_bytes_between(at + 1, closing));
            return after;
        }
    }
    return gbti_scan_bare_field(at, separator, field);
}

/* Consumes the first field of a record. Returns false if none is left. */
static inline bool gbti_take_field(gbti_record *rest, char separator, gbti_field *field) {
    if (rest->begin == rest->end) {
        return false;
    }
    const char *after = gbti_scan_field(rest->begin, rest->end, separator, field);
    if (!after) {
        /* A quote that is still open at the end of its record is an ordinary character. */
        after = gbti_scan_bare_field(rest->begin, separator, field);
    }
    rest->begin = after + 1;
    return true;
}

/* Consumes the first record of `rest`, which holds whole lines. Returns false if it is
 * incomplete. */
static inline bool gbti_take_record(gbti_record *rest, char separator, gbti_record *record) {
    const char *begin = rest->begin;
    if (begin == rest->end) {
        return false;
    }
    const char *last = (const char *)memchr(begin, '\n', (size_t)(rest->end - begin));
    size_t lines = 1;
    if (memchr(begin, '"', (size_t)(last - begin))) {
        const char *first_line_end = last;
        gbti_field field;
        last = gbti_scan_field(begin, rest->end, separator, &field);
        while (last && *last != '\n') {
            last = gbti_scan_field(last + 1, rest->end, separator, &field);
        }
        if (!last) {
            return false;
        }
        for (const char *at = first_line_end; at < last; at++) {
            lines += *at == '\n';
        }
    }
    record->begin = begin;
    record->end = last + 1;
    record->line = rest->line;
    rest->begin = last + 1;
    rest->line += lines;
    return true;
}

/* Whether a record holds nothing but padding and separators. */
static inline bool gbti_record_is_blank(const gbti_record *record, char separator) {
    gbti_record rest = *record;
    gbti_field field;
    while (gbti_take_field(&rest, separator, &field)) {
        if (field.text.length > 0) {
            return false;
        }
    }
    return true;
}

/* Reads more input, when `rest` starts with an incomplete record. */
static gbt_status gbti_read_rest_of_record(gbti_input *input, const gbti_record *rest) {
    size_t open = (size_t)(rest->end - rest->begin);
    if (open > 0 && (input->ended || open > GBTI_MAX_LINE_LENGTH / 8)) {
        return gbti_fail(input->error, GBT_ERROR_FORMAT,
                         "line %zu opens a quote that is not closed", rest->line);
    }
    return gbti_input_continue(input, rest->line);
}
