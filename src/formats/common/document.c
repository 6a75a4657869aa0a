/* A parsed JSON or UBJSON document, and look-ups in it.
 *
 * A document is one array of values in file order, each followed by those inside it. The numbers in
 * an array get no entries: they are parsed from the file on demand. */

/* Far deeper than any model. Without a limit, each byte of a file could cost an entry. */
#define GBTI_MAX_JSON_DEPTH 128

typedef enum gbti_value_kind {
    GBTI_VALUE_NULL,
    GBTI_VALUE_NUMBER, /* true and false are 1 and 0 */
    GBTI_VALUE_STRING,
    GBTI_VALUE_ARRAY,
    GBTI_VALUE_OBJECT
} gbti_value_kind;

typedef struct gbti_value {
    gbti_bytes key;       /* empty outside an object */
    gbti_bytes content;   /* a string's bytes; else only the start of the number or first item */
    const char *position; /* in the file, for messages */
    size_t count;         /* of items or members; 1 in a number */
    size_t extent;        /* entries, its own included */
    gbti_value_kind kind;
    bool binary;
    char marker; /* in UBJSON, the type of its numbers, or 0 if each names its own */

    /* Used while the container is being parsed. */
    size_t parent;
    size_t declared_count; /* or SIZE_MAX if a bracket ends it */
} gbti_value;

typedef struct gbti_parser {
    gbti_source *source;
    const char *next, *end;
    gbti_value *values;
    size_t count;
    size_t open;      /* the innermost array or object that has not ended */
    size_t depth;     /* how many have not */
    gbti_value value; /* the one being read */
} gbti_parser;

/* Reads the next value with its key, or else consumes the end of `open` and returns false. `open`
 * is null for the outermost value. Errors are recorded in the source. */
typedef bool (*gbti_parser_step)(gbti_parser *parser, gbti_value *open);

/* The result of a failed look-up: it has no key, no content and no items. */
static const gbti_value *gbti_no_value(void) {
    static const gbti_value none = {{"", 0},         {"", 0}, NULL, 0, 1,
                                    GBTI_VALUE_NULL, false,   0,    0, SIZE_MAX};
    return &none;
}

static inline bool gbti_exists(const gbti_value *value) {
    return value->kind != GBTI_VALUE_NULL;
}

/* Adds the value that was read to the open container. An array or object then is the open one. */
static gbt_status gbti_parser_add(gbti_parser *parser, gbti_value *open) {
    gbti_source *source = parser->source;
    gbti_value *value = &parser->value;
    if (open) {
        open->count++;
        if (open->kind == GBTI_VALUE_ARRAY && value->kind == GBTI_VALUE_NUMBER) {
            return GBT_OK;
        }
    }
    value->count = value->kind == GBTI_VALUE_NUMBER;
    if (value->kind == GBTI_VALUE_ARRAY || value->kind == GBTI_VALUE_OBJECT) {
        value->parent = parser->open;
        parser->open = parser->count;
        if (++parser->depth > GBTI_MAX_JSON_DEPTH) {
            return gbti_reject(source, parser->next, "values nest more than %d deep",
                               GBTI_MAX_JSON_DEPTH);
        }
    }
    GBTI_TRY(GBTI_RESERVE(&source->scratch, parser->values, parser->count + 1, source->error));
    parser->values[parser->count++] = *value;
    return GBT_OK;
}

static void gbti_parser_close(gbti_parser *parser, gbti_value *open) {
    open->extent = parser->count - parser->open;
    parser->open = open->parent;
    parser->depth--;
}

/* Repeats `step` until the outermost value has ended, and returns that value, or gbti_no_value()
 * after an error. White space and zero bytes may follow it. */
static const gbti_value *gbti_parse_document(gbti_source *source, gbti_bytes text,
                                             gbti_parser_step step) {
    gbti_parser parser;
    memset(&parser, 0, sizeof parser);
    parser.source = source;
    parser.next = text.start;
    parser.end = text.start + text.length;
    do {
        gbti_value *open = parser.depth > 0 ? &parser.values[parser.open] : NULL;
        parser.value = *gbti_no_value();
        if (!step(&parser, open)) {
            gbti_parser_close(&parser, open);
        } else if (source->status == GBT_OK) {
            source->status = gbti_parser_add(&parser, open);
        }
    } while (parser.depth > 0 && source->status == GBT_OK);
    for (; parser.next < parser.end && source->status == GBT_OK; parser.next++) {
        if (*parser.next != '\0' && !gbti_is_space(*parser.next)) {
            gbti_reject(source, parser.next, "something follows the end of the model");
        }
    }
    return source->status == GBT_OK ? parser.values : gbti_no_value();
}

/* Iterates over `container`: pass null for the first value. Returns null after the last. */
static const gbti_value *gbti_next_value(const gbti_value *container, const gbti_value *previous) {
    const gbti_value *next = previous ? previous + previous->extent : container + 1;
    return next < container + container->extent ? next : NULL;
}

static const gbti_value *gbti_find_member(const gbti_value *object, const char *key) {
    for (const gbti_value *member = NULL; (member = gbti_next_value(object, member));) {
        if (gbti_bytes_equal(member->key, key)) {
            return member;
        }
    }
    return gbti_no_value();
}

/* Records an error about `value`, naming it by its key. */
static gbt_status gbti_reject_value(gbti_source *source, const gbti_value *value,
                                    const char *problem) {
    const char *position = value->position ? value->position : source->start;
    if (value->key.length == 0) {
        return gbti_reject(source, position, "this item %s", problem);
    }
    return gbti_reject(source, position, "\"%.*s\" %s", gbti_quoted_length(value->key),
                       value->key.start, problem);
}

/* The look-ups below return gbti_no_value() for a value that is absent or invalid. */

static const gbti_value *gbti_expect(gbti_source *source, const gbti_value *value,
                                     gbti_value_kind kind) {
    static const char *const problems[] = {"should be null", "should be a number",
                                           "should be a string", "should be an array",
                                           "should be an object"};
    if (value->kind != kind) {
        gbti_reject_value(source, value, problems[kind]);
        return gbti_no_value();
    }
    return value;
}

static const gbti_value *gbti_optional(gbti_source *source, const gbti_value *object,
                                       const char *key, gbti_value_kind kind) {
    const gbti_value *member = gbti_find_member(object, key);
    return gbti_exists(member) ? gbti_expect(source, member, kind) : member;
}

static inline const gbti_value *gbti_require_member(gbti_source *source, const gbti_value *object,
                                                    const char *key) {
    const gbti_value *member = gbti_find_member(object, key);
    if (!gbti_exists(member)) {
        char problem[64];
        gbti_format(problem, sizeof problem, "has no \"%s\"", key);
        gbti_reject_value(source, object, problem);
    }
    return member;
}

static const gbti_value *gbti_required(gbti_source *source, const gbti_value *object,
                                       const char *key, gbti_value_kind kind) {
    return gbti_expect(source, gbti_require_member(source, object, key), kind);
}

static gbt_status gbti_expect_count(gbti_source *source, const gbti_value *array, size_t count) {
    if (array->count != count) {
        char problem[80];
        gbti_format(problem, sizeof problem, "has %zu items, not %zu", array->count, count);
        gbti_reject_value(source, array, problem);
    }
    return source->status;
}

/* Checks that the array has `count` items, all strings or all objects. */
static gbt_status gbti_expect_items(gbti_source *source, const gbti_value *array, size_t count,
                                    gbti_value_kind kind) {
    size_t found = 0;
    for (const gbti_value *item = NULL; (item = gbti_next_value(array, item)); found++) {
        gbti_expect(source, item, kind);
    }
    if (found != array->count) {
        gbti_reject_value(source, array, "should hold no numbers");
    }
    return gbti_expect_count(source, array, count);
}

/* Returns terminated copies of an array's `count` strings in scratch memory, or null after an
 * error. */
static const char **gbti_read_names(gbti_source *source, const gbti_value *array, size_t count) {
    gbti_expect_items(source, array, count, GBTI_VALUE_STRING);
    const char **names = GBTI_SCRATCH(source, const char *, count);
    const gbti_value *item = NULL;
    for (size_t i = 0; names && i < count; i++) {
        item = gbti_next_value(array, item);
        names[i] = gbti_scratch_name(source, item->content, item->position);
    }
    return source->status == GBT_OK ? names : NULL;
}
