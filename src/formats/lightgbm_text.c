/* The text of LightGBM's models: blocks of "key=value" lines, whose values are lists of words. */

/* Takes the first line off `text`, and gives it without its ending. */
static gbti_bytes gbti_take_line(gbti_bytes *text) {
    const char *end = text->start + text->length;
    const char *feed = (const char *)memchr(text->start, '\n', text->length);
    gbti_bytes line = gbti_bytes_between(text->start, feed ? feed : end);
    line.length -= line.length > 0 && line.start[line.length - 1] == '\r';
    *text = gbti_bytes_between(feed ? feed + 1 : end, end);
    return line;
}

/* Takes the first word off `line`. It is empty if there is none. */
static gbti_bytes gbti_take_spaced_word(gbti_bytes *line) {
    const char *end = line->start + line->length;
    const char *first = gbti_skip_space(line->start, end);
    const char *space = (const char *)memchr(first, ' ', (size_t)(end - first));
    *line = gbti_bytes_between(space ? space : end, end);
    return gbti_bytes_between(first, line->start);
}

/* Takes a line off `text`, and those after it up to the next tree or the end of the trees. */
static gbti_bytes gbti_take_block(gbti_bytes *text) {
    const char *start = text->start;
    do {
        gbti_take_line(text);
    } while (text->length > 0 && !gbti_starts_with(*text, "Tree=") &&
             !gbti_starts_with(*text, "end of trees"));
    return gbti_bytes_between(start, text->start);
}

/* The rest of the line that starts with `opening`, as a text whose key is the opening without its
 * last mark. It does not exist if there is no such line. */
static gbti_value gbti_find_line(gbti_bytes block, const char *opening) {
    gbti_value found = gbti_value_at(block.start);
    while (block.length > 0) {
        gbti_bytes line = gbti_take_line(&block);
        if (gbti_starts_with(line, opening)) {
            const char *rest = line.start + strlen(opening);
            found.kind = GBTI_VALUE_TEXT;
            found.place = line.start;
            found.key = gbti_bytes_between(line.start, rest - 1);
            found.content = gbti_bytes_between(rest, line.start + line.length);
            break;
        }
    }
    return found;
}

static gbti_value gbti_required_line(gbti_source *source, gbti_bytes block, const char *opening) {
    gbti_value line = gbti_find_line(block, opening);
    if (!gbti_exists(&line)) {
        gbti_reject(source, block.start, "this block has no line \"%s\"", opening);
    }
    return line;
}

static uint32_t gbti_whole_line(gbti_source *source, gbti_bytes block, const char *opening,
                                uint32_t least, uint32_t most) {
    gbti_value line = gbti_required_line(source, block, opening);
    return gbti_whole_setting(source, &line, least, most);
}

/* The numbers on a line, whatever stands between them. */
static gbti_numbers gbti_numbers_on(gbti_source *source, gbti_value line) {
    const char *end = line.content.start + line.content.length;
    for (const char *next = line.content.start; next < end;) {
        line.count += gbti_json_in_word(*next);
        next = gbti_json_in_word(*next) ? gbti_json_word_end(next, end) : next + 1;
    }
    return gbti_numbers_in(source, &line);
}

/* A line that must have `count` numbers. One for none may be absent. */
GBTI_COLD
static gbti_numbers gbti_number_line(gbti_source *source, gbti_bytes block, const char *opening,
                                     size_t count) {
    gbti_value line = count > 0 ? gbti_required_line(source, block, opening) : *gbti_no_value();
    gbti_numbers numbers = gbti_numbers_on(source, line);
    line.count = numbers.left;
    gbti_expect_count(source, &line, count);
    return numbers;
}

static double gbti_next_double(gbti_numbers *numbers) {
    double value = 0;
    if (numbers->left > 0) {
        numbers->left--;
        gbti_bytes word = gbti_take_word(numbers);
        if (gbti_parse_double(word.start, word.length, &value) != word.length) {
            gbti_reject_number(numbers, word.start, "a number");
        }
    }
    return value;
}
