/* Rewrites text whose columns are separated by runs of blanks ("gutters") as TSV, in place. One
 * blank of each gutter becomes a tab, and the others are padding. */

/* Zeroed, it changes nothing. */
typedef struct gbti_gutters {
    bool present;
    /* Where fields may hold spaces or be empty: for each gutter, a position in characters. */
    size_t *positions;
    size_t count;
} gbti_gutters;

static inline bool gbti_starts_character(char byte) {
    return (byte & 0xc0) != 0x80;
}

/* NumPy writes "# " before a header, and that is no column. */
static gbti_bytes gbti_after_comment_mark(gbti_bytes line) {
    gbti_take_prefix(&line, "# ");
    return line;
}

static void gbti_mark_between_tokens(char *line, size_t length) {
    gbti_bytes rest = gbti_after_comment_mark(gbti_bytes_between(line, line + length));
    for (size_t i = 0; i < length; i++) {
        line[i] = (char)(line[i] == '\t' ? ' ' : line[i]);
    }
    gbti_bytes token;
    gbti_take_token(&rest, &token);
    while (gbti_take_token(&rest, &token)) {
        line[token.start - line - 1] = '\t';
    }
}

/* Returns false, with some of the tabs written, if the line is not blank at every position. */
static bool gbti_mark_at_positions(const gbti_gutters *gutters, char *line, size_t length) {
    size_t next = 0;
    for (size_t i = 0, position = 0; i < length && next < gutters->count; i++) {
        if (gbti_starts_character(line[i]) && position++ == gutters->positions[next]) {
            if (line[i] != ' ') {
                return false;
            }
            line[i] = '\t';
            next++;
        }
    }
    return next == gutters->count;
}

/* `begin` and `end` enclose whole lines. */
static void gbti_mark_gutters(const gbti_gutters *gutters, char *begin, const char *end) {
    while (gutters->present && begin < end) {
        char *last = (char *)memchr(begin, '\n', (size_t)(end - begin));
        size_t length = (size_t)(last - begin);
        if (gutters->count == 0 || !gbti_mark_at_positions(gutters, begin, length)) {
            gbti_mark_between_tokens(begin, length);
        }
        begin = last + 1;
    }
}
