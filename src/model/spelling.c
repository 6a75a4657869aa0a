/* Matching a value to a category although pandas, R and spreadsheets write values differently.
 *
 * Three comparisons are tried in order: exact, without surrounding spaces, and by a canonical key
 * for numbers and booleans. The first that matches any category decides, and it must match only
 * one. */
#ifndef GBT_VIEW_ONLY

#define GBTI_KEY_DIGITS 40
#define GBTI_FRACTION_DIGITS 15 /* R and spreadsheets write no more */

typedef struct gbti_key_buffer {
    char text[GBTI_KEY_DIGITS + 32];
} gbti_key_buffer;

static inline gbti_bytes gbti_strip_spaces(gbti_bytes text) {
    const char *start = text.start;
    const char *end = start + text.length;
    while (start < end && (end[-1] == ' ' || end[-1] == '\t')) {
        end--;
    }
    while (start < end && (*start == ' ' || *start == '\t')) {
        start++;
    }
    return gbti_bytes_between(start, end);
}

/* What read_csv of pandas takes as missing, even in a column of strings. */
static bool gbti_is_na_string(gbti_bytes text) {
    static const char *const strings[] = {
        "NA",  "N/A", "n/a",  "#N/A", "#NA",    "#N/A N/A", "<NA>",    "None",     "NULL", "null",
        "NaN", "nan", "-NaN", "-nan", "1.#IND", "-1.#IND",  "1.#QNAN", "-1.#QNAN", NULL};
    return text.length == 0 ||
           (text.length <= 8 && gbti_find_string(strings, text.start, text.length) >= 0);
}

static bool gbti_equals_ignoring_case(gbti_bytes text, const char *lower_case) {
    bool same = text.length == strlen(lower_case);
    for (size_t i = 0; same && i < text.length; i++) {
        same = (text.start[i] | ' ') == lower_case[i];
    }
    return same;
}

/* Keeps the first GBTI_FRACTION_DIGITS of more digits, rounded. Returns the power of the last. */
static int64_t gbti_round_key_digits(char *digits, size_t *count, int64_t power) {
    bool up = digits[GBTI_FRACTION_DIGITS] >= '5';
    size_t kept = GBTI_FRACTION_DIGITS;
    while (kept > 0 && digits[kept - 1] == (up ? '9' : '0')) {
        kept--;
    }
    power += (int64_t)(*count - kept);
    if (kept == 0) {
        digits[kept++] = '1';
    } else if (up) {
        digits[kept - 1]++;
    }
    *count = kept;
    return power;
}

/* A number's key is its significant digits and a power of ten: 2.50 is "25e-1". Using the digits
 * keeps long ids distinct even if they round to the same double. */
static bool gbti_write_number_key(gbti_decimal number, gbti_key_buffer *key) {
    while (number.first < number.last && (*number.first == '0' || *number.first == '.')) {
        number.first++;
    }
    while (number.first < number.last && (number.last[-1] == '0' || number.last[-1] == '.')) {
        number.power += *--number.last == '0';
    }
    char digits[GBTI_KEY_DIGITS];
    size_t count = 0;
    for (const char *next = number.first; next < number.last; next++) {
        if (count == GBTI_KEY_DIGITS) {
            return false;
        }
        if (*next != '.') {
            digits[count++] = *next;
        }
    }
    bool long_fraction = count > GBTI_FRACTION_DIGITS && number.power < 0 &&
                         (int64_t)count + number.power < GBTI_FRACTION_DIGITS;
    if (long_fraction) {
        number.power = gbti_round_key_digits(digits, &count, number.power);
    }
    if (count == 0) {
        gbti_format(key->text, sizeof key->text, "0");
    } else {
        gbti_format(key->text, sizeof key->text, "%s%.*se%lld", number.negative ? "-" : "",
                    (int)count, digits, (long long)number.power);
    }
    return true;
}

/* LightGBM stores a float32 category with a double's digits (0.10000000149011612), while pandas
 * writes it as 0.1. So a fraction that is exactly a float is replaced by its shortest digits. */
static gbti_bytes gbti_shorten_float_fraction(gbti_bytes text, char digits[GBT_FLOAT_TEXT_SIZE]) {
    const size_t longest_already_short = 6;
    double value = 0;
    if (text.length <= longest_already_short ||
        gbti_parse_double(text.start, text.length, &value) != text.length ||
        !(fabs(value) < 0x1p23) || value == floor(value) || (float)value != value) {
        return text;
    }
    gbti_write_float(digits, (float)value);
    return gbti_bytes_between(digits, digits + strlen(digits));
}

/* Returns false if `text` is not a number, or has too many digits for a key. */
static bool gbti_parse_number_key(gbti_bytes text, gbti_key_buffer *key) {
    char digits[GBT_FLOAT_TEXT_SIZE];
    text = gbti_shorten_float_fraction(text, digits);
    const char *end = text.start + text.length;
    gbti_decimal number;
    return gbti_scan_decimal(text.start, end, &number) == end && number.digit_count > 0 &&
           gbti_write_number_key(number, key);
}

/* Returns a key that is equal for all spellings of a number or a boolean. It points into `text` or
 * `buffer`. */
static gbti_bytes gbti_spelling_key(gbti_bytes text, gbti_key_buffer *buffer) {
    text = gbti_strip_spaces(text);
    /* pandas keeps the quotes of a field that starts with a space. */
    if (text.length >= 2 && text.start[0] == '"' && text.start[text.length - 1] == '"') {
        text = gbti_strip_spaces(gbti_bytes_between(text.start + 1, text.start + text.length - 1));
    }
    if (gbti_equals_ignoring_case(text, "true") || gbti_equals_ignoring_case(text, "false")) {
        gbti_format(buffer->text, sizeof buffer->text, "%s", text.length == 4 ? "TRUE" : "FALSE");
    } else if (!gbti_parse_number_key(text, buffer)) {
        return text;
    }
    return gbti_bytes_between(buffer->text, buffer->text + strlen(buffer->text));
}

typedef enum gbti_match {
    GBTI_MATCH_EXACT,
    GBTI_MATCH_STRIPPED,
    GBTI_MATCH_KEY,
    GBTI_MATCH_NONE
} gbti_match;

static inline bool gbti_equal_spellings(gbti_bytes a, gbti_bytes b) {
    return a.length == b.length && memcmp(a.start, b.start, a.length) == 0;
}

/* To pandas, an empty field and NA are missing even beside the categories " " and " NA". But if all
 * categories start with a space, so did every field of the file, and those are the same values. */
static inline bool gbti_matches_only_exactly(gbti_bytes value, bool all_spaced) {
    return !all_spaced && gbti_is_na_string(value);
}

static gbti_match gbti_match_category(gbti_bytes value, gbti_bytes category) {
    if (gbti_equal_spellings(value, category)) {
        return GBTI_MATCH_EXACT;
    }
    if (gbti_equal_spellings(gbti_strip_spaces(value), gbti_strip_spaces(category))) {
        return GBTI_MATCH_STRIPPED;
    }
    gbti_key_buffer buffers[2];
    bool same = gbti_equal_spellings(gbti_spelling_key(value, &buffers[0]),
                                     gbti_spelling_key(category, &buffers[1]));
    return same ? GBTI_MATCH_KEY : GBTI_MATCH_NONE;
}

/* Returns the code of `value` among `count` categories, or NaN if none or several match. They are
 * `list` or, if that is null, consecutive terminated strings starting at `packed`. */
static inline float gbti_find_matching_category(const char *value, const char *const *list,
                                                const char *packed, size_t count) {
    gbti_bytes wanted = {value, strlen(value)};
    gbti_match best = GBTI_MATCH_NONE;
    float found = gbti_nan();
    bool all_spaced = true;
    for (size_t code = 0; code < count; code++) {
        const char *name = list ? list[code] : packed;
        gbti_bytes category = {name, strlen(name)};
        packed = name + category.length + 1;
        all_spaced = all_spaced && name[0] == ' ';
        gbti_match match = gbti_match_category(wanted, category);
        if (match <= best) {
            found = match < best ? (float)code : gbti_nan();
            best = match;
        }
    }
    bool too_loose = best != GBTI_MATCH_EXACT && gbti_matches_only_exactly(wanted, all_spaced);
    return too_loose ? gbti_nan() : found;
}

#endif
