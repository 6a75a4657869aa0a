/* Writing JSON or UBJSON, in the forms that XGBoost reads.
 *
 * A member of an object is a key and then a value. An array needs its count when it begins. The
 * emitter remembers the first allocation failure, so a writer need not check each step. */

typedef struct gbti_emitter {
    gbti_sink sink; /* first, so that `drain` can cast it to the emitter */
    bool binary;
    bool needs_comma; /* in JSON, after a value */
    char marker;      /* the UBJSON type of all items of the open array, or 0 */

    /* For the writers that need memory. */
    gbt_status status;
    gbti_heap *scratch;
    gbt_error *error;
} gbti_emitter;

#define GBTI_ANY_ITEMS '\0'
#define GBTI_FLOAT_ITEMS 'd'
#define GBTI_INT8_ITEMS 'i'
#define GBTI_UINT8_ITEMS 'U'
#define GBTI_INT32_ITEMS 'l'
#define GBTI_INT64_ITEMS 'L'

/* The emitter starts as JSON with a sink that discards everything. */
static inline void gbti_start_emitter(gbti_emitter *out, gbti_heap *scratch, gbt_error *error) {
    memset(out, 0, sizeof *out);
    out->scratch = scratch;
    out->error = error;
}

/* gbti_reserve in scratch memory. Returns false after any failure. */
static bool gbti_emitter_reserve(gbti_emitter *out, void *array, size_t count, size_t item_size) {
    if (out->status == GBT_OK) {
        out->status = gbti_reserve(out->scratch, array, count, item_size, out->error);
    }
    return out->status == GBT_OK;
}

#define GBTI_EMITTER_RESERVE(out, array, count)                                                    \
    gbti_emitter_reserve((out), (void *)&(array), (count), sizeof *(array))

/* Writes nothing in UBJSON. */
static void gbti_put_json_punctuation(gbti_emitter *out, char mark) {
    if (!out->binary) {
        gbti_put_byte(&out->sink, mark);
    }
}

static void gbti_start_value(gbti_emitter *out) {
    if (out->needs_comma) {
        gbti_put_json_punctuation(out, ',');
    }
    out->needs_comma = true;
}

/* The marker is left out inside a typed array, whose header has it. */
static inline void gbti_put_ubjson_number(gbti_emitter *out, char marker, uint64_t bits) {
    if (!out->marker) {
        gbti_put_byte(&out->sink, marker);
    }
    for (int byte = gbti_ubjson_width(marker) - 1; byte >= 0; byte--) {
        gbti_put_byte(&out->sink, (char)(bits >> 8 * byte & 0xff));
    }
}

static void gbti_emit_integer(gbti_emitter *out, int64_t value) {
    gbti_start_value(out);
    if (out->binary) {
        char fitting = value == (int32_t)value ? GBTI_INT32_ITEMS : GBTI_INT64_ITEMS;
        fitting = (char)(value >= INT8_MIN && value <= INT8_MAX ? GBTI_INT8_ITEMS : fitting);
        gbti_put_ubjson_number(out, (char)(out->marker ? out->marker : fitting), (uint64_t)value);
    } else {
        char text[24];
        gbti_format(text, sizeof text, "%lld", (long long)value);
        gbti_put_text(&out->sink, text);
    }
}

/* Always with an exponent: XGBoost reads "3" as an integer, which it refuses among floats. */
static size_t gbti_write_json_float(char *out, float value) {
    static const gbti_float_style style = {"NaN", "Infinity", 'E', 1, 0};
    return gbti_write_styled_float(out, value, &style);
}

static inline void gbti_emit_float(gbti_emitter *out, float value) {
    gbti_start_value(out);
    if (out->binary) {
        gbti_put_ubjson_number(out, GBTI_FLOAT_ITEMS, gbti_float_bits(value));
    } else {
        char text[GBT_FLOAT_TEXT_SIZE];
        gbti_write_json_float(text, value);
        gbti_put_text(&out->sink, text);
    }
}

static void gbti_put_string(gbti_emitter *out, const char *text) {
    if (out->binary) {
        gbti_put_ubjson_number(out, GBTI_INT64_ITEMS, strlen(text));
        gbti_put_text(&out->sink, text);
        return;
    }
    gbti_put_byte(&out->sink, '"');
    while (*text) {
        char spelling[GBTI_UNICODE_ESCAPE_LENGTH + 1];
        text += gbti_escape(text, spelling);
        gbti_put_text(&out->sink, spelling);
    }
    gbti_put_byte(&out->sink, '"');
}

static void gbti_emit_string(gbti_emitter *out, const char *text) {
    gbti_start_value(out);
    if (out->binary) {
        gbti_put_byte(&out->sink, 'S');
    }
    gbti_put_string(out, text);
}

static void gbti_emit_key(gbti_emitter *out, const char *key) {
    gbti_start_value(out);
    gbti_put_string(out, key);
    gbti_put_json_punctuation(out, ':');
    out->needs_comma = false;
}

/* `key` is null outside an object, here and below. */
static void gbti_begin_container(gbti_emitter *out, const char *key, char bracket) {
    if (key) {
        gbti_emit_key(out, key);
    }
    gbti_start_value(out);
    gbti_put_byte(&out->sink, bracket);
    out->needs_comma = false;
}

static void gbti_begin_object(gbti_emitter *out, const char *key) {
    gbti_begin_container(out, key, '{');
}

static void gbti_end_object(gbti_emitter *out) {
    gbti_put_byte(&out->sink, '}');
    out->needs_comma = true;
}

static void gbti_begin_array(gbti_emitter *out, const char *key, char items, size_t count) {
    gbti_begin_container(out, key, '[');
    if (out->binary) {
        if (items != GBTI_ANY_ITEMS) {
            gbti_put_byte(&out->sink, '$');
            gbti_put_byte(&out->sink, items);
        }
        gbti_put_byte(&out->sink, '#');
        gbti_put_ubjson_number(out, GBTI_INT64_ITEMS, count);
        out->marker = items;
    }
}

static void gbti_end_array(gbti_emitter *out) {
    gbti_put_json_punctuation(out, ']');
    out->marker = GBTI_ANY_ITEMS;
    out->needs_comma = true;
}

static void gbti_emit_setting(gbti_emitter *out, const char *key, const char *text) {
    gbti_emit_key(out, key);
    gbti_emit_string(out, text);
}

/* XGBoost stores numeric settings as strings. */
static void gbti_emit_uint_setting(gbti_emitter *out, const char *key, size_t value) {
    char text[24];
    gbti_format(text, sizeof text, "%zu", value);
    gbti_emit_setting(out, key, text);
}

static void gbti_emit_float_setting(gbti_emitter *out, const char *key, float value) {
    char text[GBT_FLOAT_TEXT_SIZE];
    gbti_write_json_float(text, value);
    gbti_emit_setting(out, key, text);
}

static void gbti_grow_nested_json(gbti_sink *sink) {
    size_t capacity = sink->capacity + sink->capacity / 2 + 64;
    if (GBTI_EMITTER_RESERVE((gbti_emitter *)sink, sink->buffer, capacity)) {
        sink->capacity = capacity;
    }
}

/* Starts collecting JSON in scratch memory, to become one string value of `out`. */
static void gbti_begin_nested_json(gbti_emitter *nested, const gbti_emitter *out) {
    gbti_start_emitter(nested, out->scratch, out->error);
    nested->status = out->status;
    nested->sink.drain = gbti_grow_nested_json;
}

/* Returns the collected string, or "" after a failure. */
static const char *gbti_end_nested_json(gbti_emitter *nested, gbti_emitter *out) {
    gbti_put_byte(&nested->sink, '\0');
    out->status = nested->status;
    return nested->status == GBT_OK ? nested->sink.buffer : "";
}

static void gbti_emit_nested_json(gbti_emitter *out, gbti_emitter *nested) {
    gbti_emit_string(out, gbti_end_nested_json(nested, out));
    gbti_free(out->scratch, nested->sink.buffer);
}

static void gbti_emit_floats(gbti_emitter *out, const char *key, const float *values,
                             size_t count) {
    gbti_begin_array(out, key, GBTI_FLOAT_ITEMS, count);
    for (size_t i = 0; i < count; i++) {
        gbti_emit_float(out, values[i]);
    }
    gbti_end_array(out);
}

/* Writes a string such as "[1E0,2.5E0]". */
static void gbti_emit_list_setting(gbti_emitter *out, const char *key, const float *values,
                                   size_t count) {
    gbti_emitter list;
    gbti_begin_nested_json(&list, out);
    gbti_emit_floats(&list, NULL, values, count);
    gbti_emit_key(out, key);
    gbti_emit_nested_json(out, &list);
}
