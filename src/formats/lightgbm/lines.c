/* The syntax of LightGBM models: blocks of "key=value" lines, whose values are lists of tokens. */

/* Takes the first line off `text`, and returns it without its line ending. */
static gbti_bytes gbti_take_line(gbti_bytes *text) {
    const char *end = text->start + text->length;
    const char *newline = (const char *)memchr(text->start, '\n', text->length);
    gbti_bytes line = gbti_bytes_between(text->start, newline ? newline : end);
    line.length -= line.length > 0 && line.start[line.length - 1] == '\r';
    *text = gbti_bytes_between(newline ? newline + 1 : end, end);
    return line;
}

/* Takes the first space-separated token off `line`. It is empty if there is none. */
static gbti_bytes gbti_take_line_token(gbti_bytes *line) {
    const char *end = line->start + line->length;
    const char *first = gbti_skip_space(line->start, end);
    const char *space = (const char *)memchr(first, ' ', (size_t)(end - first));
    *line = gbti_bytes_between(space ? space : end, end);
    return gbti_bytes_between(first, line->start);
}

/* What may follow the last tree. Before version 2.2 no line says that the trees end. */
static const char *const gbti_lightgbm_trailers[] = {
    "end of trees", "feature importances:", "feature_importances:",
    "parameters:",  "pandas_categorical:",  NULL};

/* Takes a line off `text`, and those after it up to the next tree or the end of the trees. */
static gbti_bytes gbti_take_block(gbti_bytes *text) {
    const char *start = text->start;
    do {
        gbti_take_line(text);
    } while (text->length > 0 && !gbti_starts_with(*text, "Tree=") &&
             !gbti_starts_with_any(*text, gbti_lightgbm_trailers));
    return gbti_bytes_between(start, text->start);
}

/* A block in which lines are looked up. */
typedef struct gbti_lines {
    gbti_source *source;
    gbti_bytes block;
    gbti_value found; /* by the last look-up */
} gbti_lines;

/* Returns the rest of the line that starts with `prefix`, as a string value whose key is the prefix
 * without its last character. The value is null if there is no such line, and is valid until the
 * next look-up. */
static gbti_value *gbti_find_line(gbti_lines *lines, const char *prefix) {
    gbti_value *found = &lines->found;
    *found = *gbti_no_value();
    for (gbti_bytes rest = lines->block; rest.length > 0 && !gbti_exists(found);) {
        gbti_bytes line = gbti_take_line(&rest);
        if (gbti_starts_with(line, prefix)) {
            const char *content = line.start + strlen(prefix);
            found->kind = GBTI_VALUE_STRING;
            found->position = line.start;
            found->key = gbti_bytes_between(line.start, content - 1);
            found->content = gbti_bytes_between(content, line.start + line.length);
        }
    }
    return found;
}

static gbti_value *gbti_required_line(gbti_lines *lines, const char *prefix) {
    if (!gbti_exists(gbti_find_line(lines, prefix))) {
        gbti_reject(lines->source, lines->block.start, "this block has no line \"%s\"", prefix);
    }
    return &lines->found;
}

static uint32_t gbti_uint_line(gbti_lines *lines, const char *prefix, uint32_t min, uint32_t max) {
    return gbti_uint_setting(lines->source, gbti_required_line(lines, prefix), min, max);
}

/* The numbers on a line, with any separators. Unless `count` is 0, the line must be there
 * and have that many. */
static gbti_numbers gbti_number_line(gbti_lines *lines, const char *prefix, size_t count) {
    gbti_value *line =
        count > 0 ? gbti_required_line(lines, prefix) : gbti_find_line(lines, prefix);
    const char *end = line->content.start + line->content.length;
    for (const char *next = line->content.start; next < end;) {
        const char *token_end = gbti_json_token_end(next, end);
        line->count += token_end > next;
        next = token_end > next ? token_end : next + 1;
    }
    if (count > 0) {
        gbti_expect_count(lines->source, line, count);
    }
    return gbti_numbers_in(lines->source, line);
}

static double gbti_next_double(gbti_numbers *numbers) {
    double value = 0;
    if (numbers->left > 0) {
        numbers->left--;
        gbti_bytes token = gbti_take_number_token(numbers);
        if (gbti_parse_double(token.start, token.length, &value) != token.length) {
            gbti_reject_number(numbers, token.start, "a number");
        }
    }
    return value;
}
