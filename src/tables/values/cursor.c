/* Helpers that parse a short string from left to right. `rest` is what has not been consumed. */

static inline gbti_bytes gbti_bytes_of(const char *text) {
    return gbti_bytes_between(text, text + strlen(text));
}

static inline bool gbti_same_bytes(gbti_bytes a, gbti_bytes b) {
    return a.length == b.length && memcmp(a.start, b.start, a.length) == 0;
}

static inline char gbti_lower_case(char c) {
    return (char)(c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c);
}

/* Compares without regard to ASCII case. `lower` must be in lower case. */
static inline bool gbti_lowercase_equals(gbti_bytes bytes, const char *lower) {
    size_t i = 0;
    while (i < bytes.length && lower[i] && gbti_lower_case(bytes.start[i]) == lower[i]) {
        i++;
    }
    return i == bytes.length && !lower[i];
}

static inline void gbti_bytes_drop(gbti_bytes *rest, size_t count) {
    rest->start += count;
    rest->length -= count;
}

/* Each gbti_take_ function consumes what it names if `rest` starts with that. This one returns
 * whether it did. */
static inline bool gbti_take_char(gbti_bytes *rest, char c) {
    bool found = rest->length > 0 && rest->start[0] == c;
    gbti_bytes_drop(rest, found);
    return found;
}

/* Takes one of the characters of `choices` and returns it, or else 0. */
static inline char gbti_take_one_of(gbti_bytes *rest, const char *choices) {
    while (*choices && !gbti_take_char(rest, *choices)) {
        choices++;
    }
    return *choices;
}

static inline bool gbti_take_prefix(gbti_bytes *rest, const char *text) {
    size_t length = 0;
    for (; text[length]; length++) {
        if (length == rest->length || rest->start[length] != text[length]) {
            return false;
        }
    }
    gbti_bytes_drop(rest, length);
    return true;
}

static inline gbti_bytes gbti_take_digits(gbti_bytes *rest) {
    gbti_bytes digits = {rest->start, 0};
    while (digits.length < rest->length && gbti_is_digit(rest->start[digits.length])) {
        digits.length++;
    }
    gbti_bytes_drop(rest, digits.length);
    return digits;
}

static inline bool gbti_is_ascii_letter(char c) {
    return gbti_lower_case(c) >= 'a' && gbti_lower_case(c) <= 'z';
}

static inline gbti_bytes gbti_take_letters(gbti_bytes *rest) {
    gbti_bytes letters = {rest->start, 0};
    while (letters.length < rest->length && gbti_is_ascii_letter(rest->start[letters.length])) {
        letters.length++;
    }
    gbti_bytes_drop(rest, letters.length);
    return letters;
}

/* Consumes an integer of `min_digits` to `max_digits` digits, at most 18. Returns it, or -1. */
static inline int64_t gbti_take_unsigned(gbti_bytes *rest, size_t min_digits, size_t max_digits) {
    gbti_bytes digits = gbti_take_digits(rest);
    if (digits.length < min_digits || digits.length > max_digits) {
        return -1;
    }
    int64_t value = 0;
    for (size_t i = 0; i < digits.length; i++) {
        value = 10 * value + (digits.start[i] - '0');
    }
    return value;
}

/* Fixed-width exports pad with NUL. */
static inline bool gbti_is_padding(char c) {
    return c == ' ' || c == '\t' || c == '\0';
}

static inline gbti_bytes gbti_trim(gbti_bytes bytes) {
    while (bytes.length > 0 && gbti_is_padding(bytes.start[bytes.length - 1])) {
        bytes.length--;
    }
    while (bytes.length > 0 && gbti_is_padding(bytes.start[0])) {
        gbti_bytes_drop(&bytes, 1);
    }
    return bytes;
}

/* The length to quote in a message with "%.*s": at most 32 bytes, and whole UTF-8 characters. */
static inline int gbti_excerpt_length(gbti_bytes bytes) {
    size_t length = gbti_min(bytes.length, 32);
    while (length > 0 && length < bytes.length && (bytes.start[length] & 0xc0) == 0x80) {
        length--;
    }
    return (int)length;
}
