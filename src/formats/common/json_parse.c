/* Parsing JSON into a document. As in XGBoost, NaN and Infinity are numbers. */

/* A token is a number, true, false or null. It is validated only when its value is read. */
static inline bool gbti_is_json_token_char(char c) {
    return gbti_is_digit(c) || c == '.' || c == '-' || c == '+' ||
           (unsigned char)((c | ' ') - 'a') < 26;
}

static inline const char *gbti_json_token_end(const char *next, const char *end) {
    while (next < end && gbti_is_json_token_char(*next)) {
        next++;
    }
    return next;
}

/* Skips white space, after which there must be more. Returns the next byte, or else 0. */
static inline char gbti_json_peek(gbti_parser *parser) {
    parser->next = gbti_skip_space(parser->next, parser->end);
    if (parser->next == parser->end) {
        gbti_reject_truncated(parser->source);
        return '\0';
    }
    return *parser->next;
}

static inline void gbti_json_take(gbti_parser *parser, char mark, const char *name) {
    if (gbti_json_peek(parser) == mark) {
        parser->next++;
    } else {
        gbti_reject(parser->source, parser->next, "expected %s in the JSON", name);
    }
}

static gbti_bytes gbti_json_string(gbti_parser *parser) {
    gbti_json_take(parser, '"', "a quote");
    size_t room = (size_t)(parser->end - parser->next);
    gbti_bytes text = {parser->next, 0};
    bool escaped = false;
    while (text.length < room && text.start[text.length] != '"') {
        escaped = escaped || text.start[text.length] == '\\';
        text.length += text.start[text.length] == '\\' ? 2 : 1;
    }
    if (text.length >= room) {
        gbti_reject_truncated(parser->source);
        return text;
    }
    parser->next += text.length + 1;
    char *decoded = escaped ? GBTI_SCRATCH(parser->source, char, text.length) : NULL;
    return decoded ? gbti_unescape(text, decoded) : text;
}

static void gbti_json_value(gbti_parser *parser) {
    gbti_value *value = &parser->value;
    char first = gbti_json_peek(parser);
    value->position = parser->next;
    if (first == '"') {
        value->kind = GBTI_VALUE_STRING;
        value->content = gbti_json_string(parser);
    } else if (first == '{' || first == '[') {
        value->kind = first == '{' ? GBTI_VALUE_OBJECT : GBTI_VALUE_ARRAY;
        value->content.start = ++parser->next;
    } else {
        parser->next = gbti_json_token_end(value->position, parser->end);
        value->content = gbti_bytes_between(value->position, parser->next);
        value->kind =
            gbti_bytes_equal(value->content, "null") ? GBTI_VALUE_NULL : GBTI_VALUE_NUMBER;
        if (value->content.length == 0) {
            gbti_reject(parser->source, value->position, "expected a value in the JSON");
        }
    }
}

/* A fast path for numbers after a comma in an array, which are nearly all of a model. */
static void gbti_json_skip_numbers(gbti_parser *parser, gbti_value *array) {
    const char *next = parser->next;
    while (parser->end - next > 1 && next[0] == ',' && (gbti_is_digit(next[1]) || next[1] == '-')) {
        next = gbti_json_token_end(next + 2, parser->end);
        array->count++;
    }
    parser->next = next;
}

/* Takes the comma and the key before the next value, or else the bracket that ends `open`. */
static bool gbti_json_reach_value(gbti_parser *parser, gbti_value *open) {
    bool in_object = open->kind == GBTI_VALUE_OBJECT;
    if (!in_object && open->count > 0) {
        gbti_json_skip_numbers(parser, open);
    }
    if (gbti_json_peek(parser) == (in_object ? '}' : ']')) {
        parser->next++;
        return false;
    }
    if (open->count > 0) {
        gbti_json_take(parser, ',', "a comma or a closing bracket");
    }
    if (in_object) {
        parser->value.key = gbti_json_string(parser);
        gbti_json_take(parser, ':', "a colon");
    }
    return true;
}

static bool gbti_json_step(gbti_parser *parser, gbti_value *open) {
    if (open && !gbti_json_reach_value(parser, open)) {
        return false;
    }
    gbti_json_value(parser);
    return true;
}

/* Parses a string value that holds a JSON array of names. Returns null after an error. */
static const char **gbti_read_names_in_string(gbti_source *source, const gbti_value *text,
                                              size_t *count) {
    if (source->status != GBT_OK) {
        return NULL;
    }
    /* An unescaped string lies outside the file, so it replaces the file while it is parsed. */
    const char *start = source->start;
    const char *end = source->end;
    source->start = text->content.start;
    source->end = source->start + text->content.length;
    const gbti_value *list = gbti_parse_document(source, text->content, gbti_json_step);
    *count = gbti_expect(source, list, GBTI_VALUE_ARRAY)->count;
    const char **names = gbti_read_names(source, list, *count);
    source->start = start;
    source->end = end;
    if (source->status == GBT_ERROR_FORMAT) {
        source->status = GBT_OK; /* report the error at a position in the file */
        gbti_reject_value(source, text, "should hold a JSON array of names");
    }
    return names;
}
