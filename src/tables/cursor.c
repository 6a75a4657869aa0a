/* Reading a short text from left to right. */

typedef struct gbti_slice {
    const char *text;
    size_t length;
} gbti_slice;

static inline gbti_slice gbti_slice_between(const char *begin, const char *end) {
    gbti_slice slice = {begin, (size_t)(end - begin)};
    return slice;
}

static inline gbti_slice gbti_slice_of(const char *text) {
    return gbti_slice_between(text, text + strlen(text));
}

static inline bool gbti_same_slice(gbti_slice a, gbti_slice b) {
    return a.length == b.length && memcmp(a.text, b.text, a.length) == 0;
}

static inline char gbti_lower_case(char c) {
    return (char)(c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c);
}

/* `word` is in lower case. */
static inline bool gbti_is_word(gbti_slice slice, const char *word) {
    size_t i = 0;
    while (i < slice.length && word[i] && gbti_lower_case(slice.text[i]) == word[i]) {
        i++;
    }
    return i == slice.length && !word[i];
}

static inline void gbti_slice_drop(gbti_slice *rest, size_t count) {
    rest->text += count;
    rest->length -= count;
}

/* Each `take` moves past what it names if the rest starts with that, and says whether it did. */
static inline bool gbti_take_char(gbti_slice *rest, char c) {
    bool found = rest->length > 0 && rest->text[0] == c;
    gbti_slice_drop(rest, found);
    return found;
}

static inline bool gbti_take_text(gbti_slice *rest, const char *text) {
    size_t length = strlen(text);
    bool found = rest->length >= length && memcmp(rest->text, text, length) == 0;
    gbti_slice_drop(rest, found ? length : 0);
    return found;
}

static inline gbti_slice gbti_take_digits(gbti_slice *rest) {
    gbti_slice digits = {rest->text, 0};
    while (digits.length < rest->length && gbti_is_digit(rest->text[digits.length])) {
        digits.length++;
    }
    gbti_slice_drop(rest, digits.length);
    return digits;
}

/* A whole number of `fewest` to `most` digits, where `most` is 18 or less. */
static inline bool gbti_take_whole(gbti_slice *rest, size_t fewest, size_t most, int64_t *value) {
    gbti_slice digits = gbti_take_digits(rest);
    *value = 0;
    if (digits.length < fewest || digits.length > most) {
        return false;
    }
    for (size_t i = 0; i < digits.length; i++) {
        *value = 10 * *value + (digits.text[i] - '0');
    }
    return true;
}

/* Fixed-width exports pad with NUL. */
static inline bool gbti_is_padding(char c) {
    return c == ' ' || c == '\t' || c == '\0';
}

static inline gbti_slice gbti_trim(gbti_slice slice) {
    while (slice.length > 0 && gbti_is_padding(slice.text[slice.length - 1])) {
        slice.length--;
    }
    while (slice.length > 0 && gbti_is_padding(slice.text[0])) {
        gbti_slice_drop(&slice, 1);
    }
    return slice;
}

/* For "%.*s" in a message that has more to say after it. */
static inline int gbti_excerpt_length(gbti_slice slice) {
    size_t length = gbti_min(slice.length, 32);
    while (length > 0 && length < slice.length && (slice.text[length] & 0xc0) == 0x80) {
        length--;
    }
    return (int)length;
}
