/* Writing a tree of values as JSON or as UBJSON, in the forms that XGBoost reads.
 *
 * A member of an object is a key and then a value. An array is told its count when it begins. */

typedef struct gbti_emitter {
    gbti_sink *sink;
    bool binary;
    bool follows; /* a value came before, so JSON needs a comma */
    char marker;  /* the UBJSON type of all items of the open array, or 0 */

    /* For the writers that need memory. */
    gbti_heap *scratch;
    gbt_error *error;
} gbti_emitter;

#define GBTI_ANY_ITEMS '\0'
#define GBTI_FLOAT_ITEMS 'd'
#define GBTI_INT8_ITEMS 'i'
#define GBTI_UINT8_ITEMS 'U'
#define GBTI_INT32_ITEMS 'l'
#define GBTI_INT64_ITEMS 'L'

GBTI_OUTLINED gbti_emitter gbti_emitter_to(gbti_sink *sink, bool binary) {
    gbti_emitter emitter = {sink, binary, false, GBTI_ANY_ITEMS, NULL, NULL};
    return emitter;
}

static void gbti_start_value(gbti_emitter *out) {
    if (out->follows && !out->binary) {
        gbti_put_byte(out->sink, ',');
    }
    out->follows = true;
}

/* A UBJSON number, whose marker an array of one type has given already. */
GBTI_OUTLINED void gbti_put_marked(gbti_emitter *out, char marker, uint64_t bits) {
    if (!out->marker) {
        gbti_put_byte(out->sink, marker);
    }
    for (int byte = gbti_ubjson_width(marker) - 1; byte >= 0; byte--) {
        gbti_put_byte(out->sink, (char)(bits >> 8 * byte & 0xff));
    }
}

static void gbti_emit_integer(gbti_emitter *out, int64_t value) {
    gbti_start_value(out);
    if (out->binary) {
        char fitting = value == (int32_t)value ? GBTI_INT32_ITEMS : GBTI_INT64_ITEMS;
        fitting = (char)(value >= INT8_MIN && value <= INT8_MAX ? GBTI_INT8_ITEMS : fitting);
        gbti_put_marked(out, (char)(out->marker ? out->marker : fitting), (uint64_t)value);
    } else {
        char text[24];
        gbti_format(text, sizeof text, "%lld", (long long)value);
        gbti_put_text(out->sink, text);
    }
}

/* Always with an exponent: XGBoost takes "3" for an integer, which it refuses among floats. */
static size_t gbti_write_json_float(char *out, float value) {
    static const gbti_float_style style = {"NaN", "Infinity", 'E', 1, 0};
    return gbti_write_styled_float(out, value, &style);
}

GBTI_OUTLINED void gbti_emit_float(gbti_emitter *out, float value) {
    gbti_start_value(out);
    if (out->binary) {
        gbti_put_marked(out, GBTI_FLOAT_ITEMS, gbti_float_bits(value));
    } else {
        char text[GBT_FLOAT_TEXT_SIZE];
        gbti_write_json_float(text, value);
        gbti_put_text(out->sink, text);
    }
}

static void gbti_put_string(gbti_emitter *out, const char *text) {
    if (out->binary) {
        gbti_put_marked(out, GBTI_INT64_ITEMS, strlen(text));
        gbti_put_text(out->sink, text);
        return;
    }
    gbti_put_byte(out->sink, '"');
    while (*text) {
        char spelling[GBTI_UNICODE_ESCAPE_LENGTH + 1];
        text += gbti_escape(text, spelling);
        gbti_put_text(out->sink, spelling);
    }
    gbti_put_byte(out->sink, '"');
}

static void gbti_emit_text(gbti_emitter *out, const char *text) {
    gbti_start_value(out);
    gbti_put_text(out->sink, out->binary ? "S" : "");
    gbti_put_string(out, text);
}

static void gbti_emit_key(gbti_emitter *out, const char *key) {
    gbti_start_value(out);
    gbti_put_string(out, key);
    gbti_put_text(out->sink, out->binary ? "" : ":");
    out->follows = false;
}

/* `key` is null outside an object, here and below. */
static void gbti_begin_container(gbti_emitter *out, const char *key, char bracket) {
    if (key) {
        gbti_emit_key(out, key);
    }
    gbti_start_value(out);
    gbti_put_byte(out->sink, bracket);
    out->follows = false;
}

static void gbti_begin_object(gbti_emitter *out, const char *key) {
    gbti_begin_container(out, key, '{');
}

static void gbti_end_object(gbti_emitter *out) {
    gbti_put_byte(out->sink, '}');
    out->follows = true;
}

static void gbti_begin_array(gbti_emitter *out, const char *key, char items, size_t count) {
    gbti_begin_container(out, key, '[');
    if (out->binary) {
        if (items != GBTI_ANY_ITEMS) {
            gbti_put_byte(out->sink, '$');
            gbti_put_byte(out->sink, items);
        }
        gbti_put_byte(out->sink, '#');
        gbti_put_marked(out, GBTI_INT64_ITEMS, count);
        out->marker = items;
    }
}

static void gbti_end_array(gbti_emitter *out) {
    gbti_put_text(out->sink, out->binary ? "" : "]");
    out->marker = GBTI_ANY_ITEMS;
    out->follows = true;
}

static void gbti_emit_setting(gbti_emitter *out, const char *key, const char *text) {
    gbti_emit_key(out, key);
    gbti_emit_text(out, text);
}

/* XGBoost keeps the numbers of its settings in texts. */
GBTI_COLD
static void gbti_emit_whole_setting(gbti_emitter *out, const char *key, size_t value) {
    char text[24];
    gbti_format(text, sizeof text, "%zu", value);
    gbti_emit_setting(out, key, text);
}

GBTI_COLD
static void gbti_emit_float_setting(gbti_emitter *out, const char *key, float value) {
    char text[GBT_FLOAT_TEXT_SIZE];
    gbti_write_json_float(text, value);
    gbti_emit_setting(out, key, text);
}

GBTI_COLD
static void gbti_put_float_list(gbti_sink *sink, const float *values, size_t count) {
    gbti_emitter list = gbti_emitter_to(sink, false);
    gbti_begin_array(&list, NULL, GBTI_ANY_ITEMS, count);
    for (size_t i = 0; i < count; i++) {
        gbti_emit_float(&list, values[i]);
    }
    gbti_end_array(&list);
}

/* A text such as "[1E0,2.5E0]". */
GBTI_COLD
static void gbti_emit_list_setting(gbti_emitter *out, const char *key, const float *values,
                                   size_t count) {
    gbti_emit_key(out, key);
    gbti_start_value(out);
    if (out->binary) {
        gbti_sink measure = gbti_memory_sink(NULL, 0);
        gbti_put_float_list(&measure, values, count);
        gbti_put_byte(out->sink, 'S');
        gbti_put_marked(out, GBTI_INT64_ITEMS, measure.size);
    }
    gbti_put_text(out->sink, out->binary ? "" : "\"");
    gbti_put_float_list(out->sink, values, count);
    gbti_put_text(out->sink, out->binary ? "" : "\"");
}

GBTI_COLD
static gbt_status gbti_emit_spelt(gbti_emitter *out, const char *key, gbti_speller spell,
                                  const void *subject) {
    char *text = gbti_spell(out->scratch, spell, subject);
    if (!text) {
        return gbti_out_of_memory(out->scratch, out->error);
    }
    if (key) {
        gbti_emit_key(out, key);
    }
    gbti_emit_text(out, text);
    gbti_free(out->scratch, text);
    return GBT_OK;
}
