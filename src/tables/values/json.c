/* Reads and writes the little JSON that a table's attributes need: strings and counts, in arrays
 * and objects. */

typedef struct gbti_attribute_parser {
    gbti_heap *heap;
    gbt_error *error;
    const char *name;
    gbti_bytes rest;
} gbti_attribute_parser;

static gbt_status gbti_refuse_json(const gbti_attribute_parser *parser) {
    return gbti_fail(parser->error, GBT_ERROR_FORMAT,
                     "the model's attribute %s is damaged at \"%.*s\"", parser->name,
                     gbti_excerpt_length(parser->rest), parser->rest.start);
}

/* Moves past any white space, and then past `token` if that comes next. */
static bool gbti_take_json_token(gbti_attribute_parser *parser, char token) {
    while (parser->rest.length > 0 && strchr(" \t\r\n", parser->rest.start[0])) {
        gbti_bytes_drop(&parser->rest, 1);
    }
    return gbti_take_char(&parser->rest, token);
}

static gbt_status gbti_expect_json_token(gbti_attribute_parser *parser, char token) {
    return gbti_take_json_token(parser, token) ? GBT_OK : gbti_refuse_json(parser);
}

/* A string, which stays on the parser's heap; or else a count, and then `string` is null. */
static gbt_status gbti_take_json_item(gbti_attribute_parser *parser, const char **string,
                                      size_t *number) {
    gbti_bytes *rest = &parser->rest;
    *string = NULL;
    if (!gbti_take_json_token(parser, '"')) {
        int64_t whole = gbti_take_unsigned(rest, 1, 10);
        *number = (size_t)whole;
        return whole >= 0 ? GBT_OK : gbti_refuse_json(parser);
    }
    gbti_bytes escaped = {rest->start, 0};
    while (escaped.length < rest->length && rest->start[escaped.length] != '"') {
        escaped.length += rest->start[escaped.length] == '\\' ? 2 : 1;
    }
    if (escaped.length >= rest->length) {
        return gbti_refuse_json(parser);
    }
    char *room = NULL;
    GBTI_TRY(GBTI_CALLOC(parser->heap, room, escaped.length + 1, parser->error));
    *string = gbti_unescape(escaped, room).start;
    gbti_bytes_drop(rest, escaped.length + 1);
    return GBT_OK;
}

/* A member's key, and the colon after it. */
static gbt_status gbti_take_json_key(gbti_attribute_parser *parser, const char **key) {
    size_t number = 0;
    GBTI_TRY(gbti_take_json_item(parser, key, &number));
    return *key && gbti_take_json_token(parser, ':') ? GBT_OK : gbti_refuse_json(parser);
}

/* After a failure it ignores further output, so the status need only be checked at the end. */
typedef struct gbti_attribute_writer {
    gbti_heap *heap;
    gbt_error *error;
    char *text;
    size_t length;
    gbt_status status;
} gbti_attribute_writer;

static void gbti_attribute_put(gbti_attribute_writer *writer, const char *part) {
    size_t size = strlen(part) + 1;
    if (writer->status == GBT_OK) {
        writer->status =
            GBTI_RESERVE(writer->heap, writer->text, writer->length + size, writer->error);
    }
    if (writer->status == GBT_OK) {
        memcpy(writer->text + writer->length, part, size);
        writer->length += size - 1;
    }
}

static void gbti_attribute_put_string(gbti_attribute_writer *writer, const char *string) {
    gbti_attribute_put(writer, "\"");
    while (*string) {
        char spelling[GBTI_UNICODE_ESCAPE_LENGTH + 1];
        string += gbti_escape(string, spelling);
        gbti_attribute_put(writer, spelling);
    }
    gbti_attribute_put(writer, "\"");
}

static void gbti_attribute_put_count(gbti_attribute_writer *writer, size_t count) {
    char digits[24];
    gbti_format(digits, sizeof digits, "%zu", count);
    gbti_attribute_put(writer, digits);
}

/* Starts a member of the object that is open. */
static void gbti_attribute_put_key(gbti_attribute_writer *writer, const char *key) {
    bool first = writer->length > 0 && writer->text[writer->length - 1] == '{';
    gbti_attribute_put(writer, first ? "" : ",");
    gbti_attribute_put_string(writer, key);
    gbti_attribute_put(writer, ":");
}
