/* Parsing UBJSON, the binary spelling of JSON, into a document. */

/* The bytes that follow a number's marker, or -1 if it marks no number. */
static inline int gbti_ubjson_width(char marker) {
    switch (marker) {
    case 'T':
    case 'F':
        return 0;
    case 'i':
    case 'U':
    case 'C':
        return 1;
    case 'I':
        return 2;
    case 'l':
    case 'd':
        return 4;
    case 'L':
    case 'D':
        return 8;
    default:
        return -1;
    }
}

static inline bool gbti_ubjson_is_real(char marker) {
    return marker == 'd' || marker == 'D';
}

/* The number after `marker`, or its bits if it is real. */
static inline int64_t gbti_ubjson_number(const char *bytes, char marker) {
    int width = gbti_ubjson_width(marker);
    bool negative = width > 0 && marker != 'U' && bytes[0] & 0x80;
    uint64_t bits = negative ? UINT64_MAX : marker == 'T';
    for (int i = 0; i < width; i++) {
        bits = bits << 8 | (unsigned char)bytes[i];
    }
    return (int64_t)bits;
}

static gbt_status gbti_ubjson_skip(gbti_parser *parser, size_t count, size_t width) {
    if (width > 0 && count > (size_t)(parser->end - parser->next) / width) {
        return gbti_reject_cut(parser->source);
    }
    parser->next += count * width;
    return GBT_OK;
}

static gbt_status gbti_ubjson_marker(gbti_parser *parser, char *marker) {
    GBTI_TRY(gbti_ubjson_skip(parser, 1, 1));
    *marker = parser->next[-1];
    return GBT_OK;
}

static bool gbti_ubjson_takes(gbti_parser *parser, char marker) {
    bool found = parser->next < parser->end && *parser->next == marker;
    parser->next += found;
    return found;
}

/* A length or a count, which the bytes that remain must have room for. */
static gbt_status gbti_ubjson_length(gbti_parser *parser, size_t *length) {
    const char *place = parser->next;
    char marker = 0;
    GBTI_TRY(gbti_ubjson_marker(parser, &marker));
    int width = gbti_ubjson_width(marker);
    if (width <= 0 || gbti_ubjson_is_real(marker)) {
        return gbti_reject(parser->source, place, "expected a length in the UBJSON");
    }
    GBTI_TRY(gbti_ubjson_skip(parser, 1, (size_t)width));
    int64_t value = gbti_ubjson_number(place + 1, marker);
    if (value < 0 || value > parser->end - parser->next) {
        return gbti_reject(parser->source, place,
                           "a length of %lld passes the end: the model is cut off or damaged",
                           (long long)value);
    }
    *length = (size_t)value;
    return GBT_OK;
}

static gbt_status gbti_ubjson_text(gbti_parser *parser, gbti_bytes *text) {
    GBTI_TRY(gbti_ubjson_length(parser, &text->length));
    text->start = parser->next;
    parser->next += text->length;
    return GBT_OK;
}

/* After its bracket, a container may give one type for all its values, and their count. */
GBTI_COLD
static gbt_status gbti_ubjson_container(gbti_parser *parser, gbti_value *container) {
    bool typed = gbti_ubjson_takes(parser, '$');
    if (typed) {
        GBTI_TRY(gbti_ubjson_marker(parser, &container->marker));
    }
    if (typed && gbti_ubjson_width(container->marker) <= 0 && container->marker != 'S') {
        return gbti_reject(parser->source, parser->next - 1, "expected a type in the UBJSON");
    }
    if (gbti_ubjson_takes(parser, '#')) {
        GBTI_TRY(gbti_ubjson_length(parser, &container->declared_count));
    } else if (typed) {
        return gbti_reject(parser->source, parser->next, "expected a count in the UBJSON");
    }
    container->content.start = parser->next;
    return GBT_OK;
}

/* `marker` is the container's type, or 0. */
static gbt_status gbti_ubjson_value(gbti_parser *parser, gbti_bytes key, char marker) {
    gbti_value value = gbti_value_at(parser->next);
    value.key = key;
    value.binary = true;
    if (!marker) {
        GBTI_TRY(gbti_ubjson_marker(parser, &marker));
    }
    if (gbti_ubjson_width(marker) >= 0) {
        value.kind = GBTI_VALUE_NUMBER;
        value.marker = marker;
        value.content.start = parser->next;
        GBTI_TRY(gbti_ubjson_skip(parser, 1, (size_t)gbti_ubjson_width(marker)));
    } else if (marker == 'S' || marker == 'H') {
        value.kind = GBTI_VALUE_TEXT;
        GBTI_TRY(gbti_ubjson_text(parser, &value.content));
    } else if (marker == '{' || marker == '[') {
        value.kind = marker == '{' ? GBTI_VALUE_OBJECT : GBTI_VALUE_ARRAY;
        GBTI_TRY(gbti_ubjson_container(parser, &value));
    } else if (marker != 'Z') {
        return gbti_reject(parser->source, value.place, "expected a value in the UBJSON");
    }
    return gbti_parser_add(parser, &value);
}

/* Takes the next value with its key, or ends the open container. */
static gbt_status gbti_ubjson_step(gbti_parser *parser) {
    gbti_bytes key = {"", 0};
    if (parser->depth == 0) {
        return gbti_ubjson_value(parser, key, 0);
    }
    gbti_value *open = &parser->values[parser->open];
    bool in_object = open->kind == GBTI_VALUE_OBJECT;
    int width = gbti_ubjson_width(open->marker);
    if (!in_object && width > 0) {
        GBTI_TRY(gbti_ubjson_skip(parser, open->declared_count, (size_t)width));
        open->count = open->declared_count;
    }
    if (open->declared_count == SIZE_MAX ? gbti_ubjson_takes(parser, in_object ? '}' : ']')
                                         : open->count == open->declared_count) {
        gbti_parser_close(parser);
        return GBT_OK;
    }
    if (in_object) {
        GBTI_TRY(gbti_ubjson_text(parser, &key));
    }
    return gbti_ubjson_value(parser, key, open->marker);
}
