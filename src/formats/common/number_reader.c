/* Reading the numbers of a document. After an error they all read as 0. */

typedef struct gbti_numbers {
    gbti_source *source;
    gbti_bytes key;
    bool binary;
    char marker;
    const char *next;
    size_t left;
} gbti_numbers;

/* `value` is an array of numbers, or a single number. */
static inline gbti_numbers gbti_numbers_in(gbti_source *source, const gbti_value *value) {
    gbti_numbers numbers = {source,        value->key,           value->binary,
                            value->marker, value->content.start, value->count};
    if (value->extent > 1) {
        gbti_reject_value(source, value, "should hold numbers only");
        numbers.left = 0;
    }
    return numbers;
}

/* The numbers of a member, however many it has; none if it is absent. */
static gbti_numbers gbti_listed_numbers(gbti_source *source, const gbti_value *object,
                                        const char *key) {
    return gbti_numbers_in(source, gbti_optional(source, object, key, GBTI_VALUE_ARRAY));
}

/* The `count` numbers of a member. One that is absent reads as zeroes. */
static gbti_numbers gbti_optional_numbers(gbti_source *source, const gbti_value *object,
                                          const char *key, size_t count) {
    const gbti_value *array = gbti_optional(source, object, key, GBTI_VALUE_ARRAY);
    if (gbti_exists(array)) {
        gbti_expect_count(source, array, count);
    }
    return gbti_numbers_in(source, array);
}

static gbti_numbers gbti_required_numbers(gbti_source *source, const gbti_value *object,
                                          const char *key, size_t count) {
    gbti_require_member(source, object, key);
    return gbti_optional_numbers(source, object, key, count);
}

static void gbti_reject_number(gbti_numbers *numbers, const char *position, const char *wanted) {
    gbti_bytes key = numbers->key;
    gbti_reject(numbers->source, position, "\"%.*s\" needs %s here", gbti_quoted_length(key),
                key.start, wanted);
    numbers->left = 0;
}

/* Steps over the next number of a UBJSON document. Returns its marker. */
static inline char gbti_take_binary_number(gbti_numbers *numbers, int64_t *bits) {
    char marker = numbers->marker;
    if (!marker) {
        marker = *numbers->next++;
    }
    *bits = gbti_ubjson_number(numbers->next, marker);
    numbers->next += gbti_ubjson_width(marker);
    return marker;
}

/* Steps over the next token of a JSON document. */
static inline gbti_bytes gbti_take_number_token(gbti_numbers *numbers) {
    const char *first = numbers->next;
    while (!gbti_is_json_token_char(*first)) {
        first++;
    }
    numbers->next = gbti_json_token_end(first, numbers->source->end);
    return gbti_bytes_between(first, numbers->next);
}

static float gbti_next_float(gbti_numbers *numbers) {
    if (numbers->left == 0) {
        return 0;
    }
    numbers->left--;
    if (numbers->binary) {
        int64_t bits = 0;
        char marker = gbti_take_binary_number(numbers, &bits);
        return marker == 'd'   ? gbti_float_from_bits((uint32_t)bits)
               : marker == 'D' ? (float)gbti_double_from_bits((uint64_t)bits)
                               : (float)bits;
    }
    gbti_bytes token = gbti_take_number_token(numbers);
    float value = 0;
    if (gbti_parse_float(token.start, token.length, &value) != token.length) {
        gbti_reject_number(numbers, token.start, "a number");
    }
    return value;
}

/* The result is in range, or else 0. */
static int64_t gbti_next_integer(gbti_numbers *numbers, int64_t min, int64_t max) {
    if (numbers->left == 0) {
        return 0;
    }
    numbers->left--;
    const char *position = numbers->next;
    int64_t value = 0;
    bool is_integer = false;
    if (numbers->binary) {
        is_integer = !gbti_ubjson_is_real(gbti_take_binary_number(numbers, &value));
    } else {
        gbti_bytes token = gbti_take_number_token(numbers);
        position = token.start;
        is_integer = gbti_parse_integer(token.start, token.length, &value) == token.length;
        if (!is_integer) {
            value = gbti_bytes_equal(token, "true");
            is_integer = value || gbti_bytes_equal(token, "false");
        }
    }
    if (!is_integer || value < min || value > max) {
        char wanted[80];
        gbti_format(wanted, sizeof wanted, "a whole number from %lld to %lld", (long long)min,
                    (long long)max);
        gbti_reject_number(numbers, position, wanted);
        return 0;
    }
    return value;
}

static bool gbti_is_integer_string(gbti_bytes text, int64_t *value) {
    return text.length > 0 && gbti_parse_integer(text.start, text.length, value) == text.length;
}

/* A setting is a number or, as XGBoost writes most, a string that holds one. */
static uint32_t gbti_uint_setting(gbti_source *source, const gbti_value *setting, uint32_t min,
                                  uint32_t max) {
    if (setting->kind == GBTI_VALUE_NUMBER) {
        gbti_numbers number = gbti_numbers_in(source, setting);
        return (uint32_t)gbti_max((size_t)gbti_next_integer(&number, min, max), min);
    }
    int64_t value = 0;
    if (gbti_is_integer_string(setting->content, &value) && value >= min && value <= max) {
        return (uint32_t)value;
    }
    if (gbti_exists(setting)) {
        char problem[80];
        gbti_format(problem, sizeof problem, "should be a whole number from %u to %u", min, max);
        gbti_reject_value(source, setting, problem);
    }
    return min;
}

/* Reads a number, or a string such as "5E-1" or "[1, 2.5]". Stores at most `room` numbers, and
 * returns how many there are. */
static size_t gbti_float_settings(gbti_source *source, const gbti_value *setting, float *out,
                                  size_t room) {
    size_t count = 0;
    if (setting->kind == GBTI_VALUE_NUMBER || setting->kind == GBTI_VALUE_ARRAY) {
        gbti_numbers numbers = gbti_numbers_in(source, setting);
        for (; count < gbti_min(setting->count, room); count++) {
            out[count] = gbti_next_float(&numbers);
        }
        return setting->count;
    }
    const char *end = setting->content.start + setting->content.length;
    for (const char *next = setting->content.start; next < end;) {
        float value = 0;
        size_t used = gbti_parse_float(next, (size_t)(end - next), &value);
        if (used == 0 && !(*next && strchr("[](), ", *next))) {
            gbti_reject_value(source, setting, "should hold numbers only");
            return 0;
        }
        if (used > 0 && count++ < room) {
            out[count - 1] = value;
        }
        next += gbti_max(used, 1);
    }
    return count;
}
