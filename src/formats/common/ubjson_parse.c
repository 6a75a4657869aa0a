/* Parsing UBJSON, the binary form of JSON, into a document. */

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

/* Returns false if the file ends first. */
static bool gbti_ubjson_skip(gbti_parser *parser, size_t count, size_t width) {
    if (width > 0 && count > (size_t)(parser->end - parser->next) / width) {
        gbti_reject_truncated(parser->source);
        return false;
    }
    parser->next += count * width;
    return true;
}

static char gbti_ubjson_marker(gbti_parser *parser) {
    return (char)(gbti_ubjson_skip(parser, 1, 1) ? parser->next[-1] : '\0');
}

static bool gbti_ubjson_takes(gbti_parser *parser, char marker) {
    bool found = parser->next < parser->end && *parser->next == marker;
    parser->next += found;
    return found;
}

static void gbti_ubjson_reject(gbti_parser *parser, const char *position, const char *wanted) {
    gbti_reject(parser->source, position, "expected a %s in the UBJSON", wanted);
}

/* Reads a length or a count, which must fit in the remaining bytes. Returns 0 after an error. */
static size_t gbti_ubjson_length(gbti_parser *parser) {
    const char *position = parser->next;
    char marker = gbti_ubjson_marker(parser);
    int width = gbti_ubjson_width(marker);
    if (width <= 0 || gbti_ubjson_is_real(marker)) {
        gbti_ubjson_reject(parser, position, "length");
    } else if (gbti_ubjson_skip(parser, 1, (size_t)width)) {
        int64_t length = gbti_ubjson_number(position + 1, marker);
        if (length >= 0 && length <= parser->end - parser->next) {
            return (size_t)length;
        }
        gbti_reject(parser->source, position,
                    "a length of %lld passes the end: the model is cut off or damaged",
                    (long long)length);
    }
    return 0;
}

static gbti_bytes gbti_ubjson_string(gbti_parser *parser) {
    size_t length = gbti_ubjson_length(parser);
    gbti_bytes text = {parser->next, length};
    parser->next += length;
    return text;
}

/* After its bracket, a container may give one type for all its values, and their count. */
static void gbti_ubjson_container(gbti_parser *parser, gbti_value *container) {
    if (gbti_ubjson_takes(parser, '$')) {
        container->marker = gbti_ubjson_marker(parser);
        if (gbti_ubjson_width(container->marker) <= 0 && container->marker != 'S') {
            gbti_ubjson_reject(parser, parser->next - 1, "type");
        }
    }
    if (gbti_ubjson_takes(parser, '#')) {
        container->declared_count = gbti_ubjson_length(parser);
    } else if (container->marker) {
        gbti_ubjson_reject(parser, parser->next, "count");
    }
    container->content.start = parser->next;
}

/* `marker` is the container's type, or 0. */
static void gbti_ubjson_value(gbti_parser *parser, char marker) {
    gbti_value *value = &parser->value;
    value->position = parser->next;
    value->binary = true;
    if (!marker) {
        marker = gbti_ubjson_marker(parser);
    }
    int width = gbti_ubjson_width(marker);
    if (width >= 0) {
        value->kind = GBTI_VALUE_NUMBER;
        value->marker = marker;
        value->content.start = parser->next;
        gbti_ubjson_skip(parser, 1, (size_t)width);
    } else if (marker == 'S' || marker == 'H') {
        value->kind = GBTI_VALUE_STRING;
        value->content = gbti_ubjson_string(parser);
    } else if (marker == '{' || marker == '[') {
        value->kind = marker == '{' ? GBTI_VALUE_OBJECT : GBTI_VALUE_ARRAY;
        gbti_ubjson_container(parser, value);
    } else if (marker != 'Z') {
        gbti_ubjson_reject(parser, value->position, "value");
    }
}

/* Takes the key before the next value, unless `open` ends first. */
static bool gbti_ubjson_reach_value(gbti_parser *parser, gbti_value *open) {
    bool in_object = open->kind == GBTI_VALUE_OBJECT;
    int width = gbti_ubjson_width(open->marker);
    if (!in_object && width > 0) {
        gbti_ubjson_skip(parser, open->declared_count, (size_t)width);
        open->count = open->declared_count;
    }
    if (open->declared_count == SIZE_MAX ? gbti_ubjson_takes(parser, in_object ? '}' : ']')
                                         : open->count == open->declared_count) {
        return false;
    }
    if (in_object) {
        parser->value.key = gbti_ubjson_string(parser);
    }
    return true;
}

static bool gbti_ubjson_step(gbti_parser *parser, gbti_value *open) {
    if (open && !gbti_ubjson_reach_value(parser, open)) {
        return false;
    }
    gbti_ubjson_value(parser, (char)(open ? open->marker : '\0'));
    return true;
}
