/* Reading and writing UTF-8. */

/* Writes 1 to 4 bytes, and returns how many. */
static inline size_t gbti_write_utf8(char *out, uint32_t code) {
    static const unsigned char marks[] = {0x00, 0xc0, 0xe0, 0xf0};
    size_t following = (size_t)(code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
    for (size_t i = following; i > 0; i--) {
        out[i] = (char)(0x80 | (code & 0x3f));
        code >>= 6;
    }
    out[0] = (char)(marks[following] | code);
    return following + 1;
}

/* The length of the first character of a non-empty string, or 0 if it is malformed. */
static inline size_t gbti_utf8_length(const char *text, size_t length) {
    static const uint32_t least[] = {0, 0x80, 0x800, 0x10000};
    uint32_t code = (unsigned char)text[0];
    if (code < 0x80) {
        return 1;
    }
    size_t following = (size_t)(code >= 0xc0) + (code >= 0xe0) + (code >= 0xf0);
    if (following == 0 || following >= length || code > 0xf4) {
        return 0;
    }
    code &= 0x3fu >> following;
    for (size_t i = 1; i <= following; i++) {
        if ((text[i] & 0xc0) != 0x80) {
            return 0;
        }
        code = code << 6 | (text[i] & 0x3f);
    }
    bool surrogate = code >= 0xd800 && code <= 0xdfff;
    return code < least[following] || code > 0x10ffff || surrogate ? 0 : following + 1;
}

static inline bool gbti_is_utf8(const char *text, size_t length) {
    for (size_t used = 0, step = 0; used < length; used += step) {
        step = gbti_utf8_length(text + used, length - used);
        if (step == 0) {
            return false;
        }
    }
    return true;
}
