/* Parsing JSON into a document. As in XGBoost, NaN and Infinity are numbers. */

/* A word is a number, true, false or null. What it spells is checked when it is asked for. */
static inline bool gbti_json_in_word(char c) {
    return gbti_is_digit(c) || c == '.' || c == '-' || c == '+' ||
           (unsigned char)((c | ' ') - 'a') < 26;
}

static inline const char *gbti_json_word_end(const char *next, const char *end) {
    while (next < end && gbti_json_in_word(*next)) {
        next++;
    }
    return next;
}

/* Skips white space, after which there must be more. */
static inline gbt_status gbti_json_advance(gbti_parser *parser) {
    parser->next = gbti_skip_space(parser->next, parser->end);
    return parser->next < parser->end ? GBT_OK : gbti_reject_cut(parser->source);
}

static inline gbt_status gbti_json_take(gbti_parser *parser, char mark, const char *name) {
    GBTI_TRY(gbti_json_advance(parser));
    if (*parser->next != mark) {
        return gbti_reject(parser->source, parser->next, "expected %s in the JSON", name);
    }
    parser->next++;
    return GBT_OK;
}

static gbt_status gbti_json_text(gbti_parser *parser, gbti_bytes *text) {
    GBTI_TRY(gbti_json_take(parser, '"', "a quote"));
    size_t room = (size_t)(parser->end - parser->next);
    size_t length = 0;
    bool escaped = false;
    while (length < room && parser->next[length] != '"') {
        escaped = escaped || parser->next[length] == '\\';
        length += parser->next[length] == '\\' ? 2 : 1;
    }
    if (length >= room) {
        return gbti_reject_cut(parser->source);
    }
    *text = gbti_bytes_between(parser->next, parser->next + length);
    parser->next += length + 1;
    char *decoded = escaped ? GBTI_SCRATCH(parser->source, char, length) : NULL;
    if (decoded) {
        *text = gbti_unescape(*text, decoded);
    }
    return parser->source->status;
}

static gbt_status gbti_json_value(gbti_parser *parser, gbti_bytes key) {
    GBTI_TRY(gbti_json_advance(parser));
    const char *first = parser->next;
    gbti_value value = gbti_value_at(first);
    value.key = key;
    if (*first == '"') {
        value.kind = GBTI_VALUE_TEXT;
        GBTI_TRY(gbti_json_text(parser, &value.content));
    } else if (*first == '{' || *first == '[') {
        value.kind = *first == '{' ? GBTI_VALUE_OBJECT : GBTI_VALUE_ARRAY;
        value.content.start = ++parser->next;
    } else {
        parser->next = gbti_json_word_end(first, parser->end);
        if (parser->next == first) {
            return gbti_reject(parser->source, first, "expected a value in the JSON");
        }
        value.content = gbti_bytes_between(first, parser->next);
        value.kind = gbti_spells(value.content, "null") ? GBTI_VALUE_NULL : GBTI_VALUE_NUMBER;
    }
    return gbti_parser_add(parser, &value);
}

/* Nearly all of a model is numbers that follow a comma in an array, so those take a short cut. */
static void gbti_json_skip_numbers(gbti_parser *parser, gbti_value *array) {
    const char *next = parser->next;
    while (parser->end - next > 1 && next[0] == ',' && (gbti_is_digit(next[1]) || next[1] == '-')) {
        next = gbti_json_word_end(next + 2, parser->end);
        array->count++;
    }
    parser->next = next;
}

/* Takes the next value, with its comma and its key, or the bracket that ends the open container. */
static gbt_status gbti_json_step(gbti_parser *parser) {
    gbti_bytes key = {"", 0};
    if (parser->depth == 0) {
        return gbti_json_value(parser, key);
    }
    gbti_value *open = &parser->values[parser->open];
    bool in_object = open->kind == GBTI_VALUE_OBJECT;
    if (!in_object && open->count > 0) {
        gbti_json_skip_numbers(parser, open);
    }
    GBTI_TRY(gbti_json_advance(parser));
    if (*parser->next == (in_object ? '}' : ']')) {
        parser->next++;
        gbti_parser_close(parser);
        return GBT_OK;
    }
    if (open->count > 0) {
        GBTI_TRY(gbti_json_take(parser, ',', "a comma or a closing bracket"));
    }
    if (in_object) {
        GBTI_TRY(gbti_json_text(parser, &key));
        GBTI_TRY(gbti_json_take(parser, ':', "a colon"));
    }
    return gbti_json_value(parser, key);
}

/* The names in a text that holds a JSON array of them; null after any fault. */
GBTI_COLD
static const char **gbti_read_packed_names(gbti_source *source, const gbti_value *text,
                                           size_t *count) {
    gbti_source inner = *source;
    inner.start = text->content.start;
    inner.end = inner.start + text->content.length;
    const gbti_value *list = NULL;
    const char **names = NULL;
    gbt_status status = source->status;
    if (status == GBT_OK) {
        status = gbti_parse_document(&inner, text->content, gbti_json_step, &list);
    }
    if (status == GBT_OK) {
        *count = list->count;
        names = gbti_read_names(&inner, gbti_expect(&inner, list, GBTI_VALUE_ARRAY), *count);
        status = inner.status;
    }
    source->scratch = inner.scratch;
    if (status == GBT_ERROR_FORMAT) {
        gbti_reject_value(source, text, "should hold a JSON array of names");
    } else {
        source->status = status;
    }
    return names;
}
