/* Lines and blank-separated tokens, for every text format. */

/* A row of the file; quotes may make it longer than a line. */
typedef struct gbti_record {
    const char *begin;
    const char *end; /* just past its '\n' */
    size_t line;
} gbti_record;

static inline const char *gbti_skip_padding(const char *at, char separator) {
    while (gbti_is_padding(*at) && *at != separator) {
        at++;
    }
    return at;
}

/* The whole lines in the window, of which the first is number `line`. */
static gbti_record gbti_lines_in_window(const gbti_input *input, size_t line) {
    gbti_record lines = {input->bytes + input->begin, gbti_input_lines_end(input), line};
    return lines;
}

/* Consumes a line of `rest`, and returns it without any # comment. */
static gbti_bytes gbti_take_uncommented_line(gbti_record *rest) {
    const char *begin = rest->begin;
    const char *end = (const char *)memchr(begin, '\n', (size_t)(rest->end - begin));
    const char *comment = (const char *)memchr(begin, '#', (size_t)(end - begin));
    rest->begin = end + 1;
    rest->line++;
    return gbti_trim(gbti_bytes_between(begin, comment ? comment : end));
}

static gbt_status gbti_skip_lines(gbti_input *input, size_t count) {
    for (size_t skipped = 0; skipped < count;) {
        const char *begin = input->bytes + input->begin;
        const char *last = (const char *)memchr(begin, '\n', input->end - input->begin);
        if (last) {
            input->begin += (size_t)(last - begin) + 1;
            skipped++;
        } else if (input->ended) {
            return gbti_fail(input->error, GBT_ERROR_DATA, "the file has only %zu lines to skip",
                             skipped);
        } else {
            GBTI_TRY(gbti_input_continue(input, skipped + 1));
        }
    }
    return GBT_OK;
}

static inline bool gbti_is_blank(char c) {
    return c == ' ' || c == '\t';
}

/* Returns the position after the closing quote of a token that starts with one, or `end`. */
static const char *gbti_quoted_token_end(const char *at, const char *end) {
    for (at++; at < end; at++) {
        if (*at != '"') {
            continue;
        }
        if (at + 1 == end || gbti_is_blank(at[1])) {
            return at + 1;
        }
        at += at[1] == '"';
    }
    return end;
}

/* Consumes the next token between blanks. Returns false if none is left. */
static bool gbti_take_token(gbti_bytes *rest, gbti_bytes *token) {
    const char *at = rest->start;
    const char *end = at + rest->length;
    while (at < end && gbti_is_blank(*at)) {
        at++;
    }
    const char *first = at;
    if (at < end && *at == '"') {
        at = gbti_quoted_token_end(at, end);
    }
    while (at < end && !gbti_is_blank(*at)) {
        at++;
    }
    *token = gbti_bytes_between(first, at);
    *rest = gbti_bytes_between(at, end);
    return token->length > 0;
}
