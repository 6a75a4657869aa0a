/* Escaping and unescaping JSON strings.
 *
 * A name may hold bytes that are not UTF-8. As in Python, such a byte is written as a lone
 * surrogate from \udc80 to \udcff, which keeps the file valid and loses nothing. */

#define GBTI_HIGH_SURROGATES 0xd800u
#define GBTI_LOW_SURROGATES 0xdc00u
#define GBTI_SURROGATE_COUNT 0x400u
#define GBTI_UNICODE_ESCAPE_LENGTH 6

/* The length of the first character of a terminated string, or 0 if it is not UTF-8. No character
 * contains a zero byte, so reading stops at the terminator. */
static size_t gbti_character_length(const char *text) {
    return gbti_utf8_length(text, SIZE_MAX);
}

/* The code of the \uXXXX at `next`, or UINT32_MAX if there is none. */
static uint32_t gbti_unicode_escape(const char *next, const char *end) {
    if (end - next < GBTI_UNICODE_ESCAPE_LENGTH || next[0] != '\\' || next[1] != 'u') {
        return UINT32_MAX;
    }
    uint32_t code = 0;
    for (int i = 2; i < GBTI_UNICODE_ESCAPE_LENGTH; i++) {
        int letter = (next[i] | ' ') - 'a';
        if (!gbti_is_digit(next[i]) && (letter < 0 || letter > 5)) {
            return UINT32_MAX;
        }
        code = code * 16 + (uint32_t)(gbti_is_digit(next[i]) ? next[i] - '0' : letter + 10);
    }
    return code;
}

/* Decodes the escape at `next`, and returns what follows it. XGBoost writes the backslash of a
 * name like "c:\users" as it is, so one that starts no escape stands for itself. */
static const char *gbti_decode_escape(const char *next, const char *end, char **out) {
    static const char letters[] = "\"\\/bfnrt";
    static const char meanings[] = "\"\\/\b\f\n\r\t";
    uint32_t code = gbti_unicode_escape(next, end);
    if (code == UINT32_MAX) {
        const char *letter = (const char *)memchr(letters, next[1], sizeof letters - 1);
        *(*out)++ = (char)(letter ? meanings[letter - letters] : '\\');
        return next + (letter ? 2 : 1);
    }
    next += GBTI_UNICODE_ESCAPE_LENGTH;
    uint32_t high = code - GBTI_HIGH_SURROGATES;
    uint32_t low = gbti_unicode_escape(next, end) - GBTI_LOW_SURROGATES;
    if (high < GBTI_SURROGATE_COUNT && low < GBTI_SURROGATE_COUNT) {
        code = 0x10000 + high * GBTI_SURROGATE_COUNT + low;
        next += GBTI_UNICODE_ESCAPE_LENGTH;
    }
    if (code - (GBTI_LOW_SURROGATES + 0x80) < 0x80) {
        *(*out)++ = (char)(code & 0xff);
    } else {
        *out += gbti_write_utf8(*out, code);
    }
    return next;
}

/* `text` is the content of a JSON string, without its quotes. The result is written to `room`, and
 * is never longer. */
static gbti_bytes gbti_unescape(gbti_bytes text, char *room) {
    const char *end = text.start + text.length;
    char *out = room;
    for (const char *next = text.start; next < end;) {
        if (*next == '\\') {
            next = gbti_decode_escape(next, end, &out);
        } else {
            *out++ = *next++;
        }
    }
    return gbti_bytes_between(room, out);
}

/* Writes \uXXXX: the four characters of `prefix`, and the byte in hexadecimal. */
static void gbti_write_byte_escape(const char *prefix, unsigned char byte, char *escape) {
    static const char hex[] = "0123456789abcdef";
    gbti_format(escape, GBTI_UNICODE_ESCAPE_LENGTH + 1, "%s%.*s%.*s", prefix, 1, hex + byte / 16, 1,
                hex + byte % 16);
}

/* Writes the first character of a terminated string as JSON needs it, and returns how many bytes it
 * consumed. XGBoost reads only the escapes \", \\, \n, \r and \t. */
static size_t gbti_escape(const char *text, char escape[GBTI_UNICODE_ESCAPE_LENGTH + 1]) {
    static const char meanings[] = "\"\\\n\r\t";
    static const char letters[] = "\"\\nrt";
    unsigned char first = (unsigned char)text[0];
    size_t length = gbti_character_length(text);
    const char *meaning = strchr(meanings, first);
    memset(escape, 0, GBTI_UNICODE_ESCAPE_LENGTH + 1);
    if (meaning) {
        escape[0] = '\\';
        escape[1] = letters[meaning - meanings];
    } else if (length == 0 || first < ' ') {
        gbti_write_byte_escape(length == 0 ? "\\udc" : "\\u00", first, escape);
    } else {
        memcpy(escape, text, length);
    }
    return gbti_max(length, 1);
}
