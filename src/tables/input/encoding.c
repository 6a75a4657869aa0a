/* Turns the bytes of a file into text with 8-bit units and '\n' line ends. */

typedef enum gbti_encoding {
    GBTI_EIGHT_BIT, /* UTF-8 or Windows-1252, which gbti_copy_as_utf8 tells apart field by field */
    GBTI_UTF16_LITTLE,
    GBTI_UTF16_BIG
} gbti_encoding;

typedef struct gbti_decoder {
    gbti_encoding encoding;
    bool after_return;       /* the last byte was '\r' */
    uint32_t high_surrogate; /* that waits for its low one, or 0 */
} gbti_decoder;

/* UTF-16 is known by its byte-order mark. */
static gbti_decoder gbti_decoder_for(gbti_bytes start) {
    gbti_decoder decoder = {GBTI_EIGHT_BIT, false, 0};
    if (gbti_starts_with(start, "\xff\xfe")) {
        decoder.encoding = GBTI_UTF16_LITTLE;
    } else if (gbti_starts_with(start, "\xfe\xff")) {
        decoder.encoding = GBTI_UTF16_BIG;
    }
    return decoder;
}

/* Turns CRLF and CR into LF in place, and returns the new size. */
static size_t gbti_unify_line_ends(gbti_decoder *decoder, char *text, size_t size) {
    const char *from = text;
    const char *end = text + size;
    char *to = text;
    while (from < end) {
        from += decoder->after_return && *from == '\n';
        const char *found = (const char *)memchr(from, '\r', (size_t)(end - from));
        size_t length = (size_t)((found ? found : end) - from);
        if (to != from) {
            memmove(to, from, length);
        }
        to += length;
        from += length;
        decoder->after_return = found != NULL;
        if (found) {
            *to++ = '\n';
            from++;
        }
    }
    return (size_t)(to - text);
}

/* Writes at most 3 bytes of UTF-8 for each unit, and 3 more. Returns false for half a character. */
static bool gbti_decode_utf16(gbti_decoder *decoder, const unsigned char *raw, char *out,
                              size_t *size) {
    size_t high = decoder->encoding == GBTI_UTF16_LITTLE;
    char *next = out;
    bool whole = *size % 2 == 0;
    for (size_t i = 0; whole && i < *size; i += 2) {
        uint32_t code = (uint32_t)raw[i + high] << 8 | raw[i + 1 - high];
        bool low_surrogate = code >= 0xdc00 && code <= 0xdfff;
        whole = low_surrogate == (decoder->high_surrogate != 0);
        if (low_surrogate) {
            code = 0x10000 + ((decoder->high_surrogate & 0x3ff) << 10 | (code & 0x3ff));
        }
        decoder->high_surrogate = code >= 0xd800 && code <= 0xdbff ? code : 0;
        next += decoder->high_surrogate ? 0 : gbti_write_utf8(next, code);
    }
    *size = (size_t)(next - out);
    return whole;
}

/* Decodes the next `*size` bytes of a file into `out`, and sets `*size` to the length of the text.
 * 8-bit text is decoded in place, so for it `raw` must be `out`. */
static gbt_status gbti_decode_text(gbti_decoder *decoder, const char *raw, bool last, char *out,
                                   size_t *size, gbt_error *error) {
    if (decoder->encoding != GBTI_EIGHT_BIT &&
        (!gbti_decode_utf16(decoder, (const unsigned char *)raw, out, size) ||
         (last && decoder->high_surrogate))) {
        return gbti_fail(error, GBT_ERROR_FORMAT, "the UTF-16 text has half a character in it");
    }
    *size = gbti_unify_line_ends(decoder, out, *size);
    return GBT_OK;
}

/* Windows-1252 differs from Unicode only in the 32 characters from 0x80 on. */
static uint32_t gbti_from_windows_1252(unsigned char byte) {
    static const uint16_t codes[] = {
        0x20ac, 0x0081, 0x201a, 0x0192, 0x201e, 0x2026, 0x2020, 0x2021, 0x02c6, 0x2030, 0x0160,
        0x2039, 0x0152, 0x008d, 0x017d, 0x008f, 0x0090, 0x2018, 0x2019, 0x201c, 0x201d, 0x2022,
        0x2013, 0x2014, 0x02dc, 0x2122, 0x0161, 0x203a, 0x0153, 0x009d, 0x017e, 0x0178};
    return byte >= 0x80 && byte < 0xa0 ? codes[byte - 0x80] : byte;
}

/* Copies a field as UTF-8 with a terminator, and returns where that is. A field that is not UTF-8
 * is Windows-1252, as spreadsheets export it without any mark. `out` needs 3 bytes for each, and
 * one. */
static char *gbti_copy_as_utf8(gbti_bytes raw, bool doubled_quotes, char *out) {
    bool is_utf8 = gbti_is_utf8(raw.start, raw.length);
    for (size_t i = 0; i < raw.length; i++) {
        if (is_utf8) {
            *out++ = raw.start[i];
        } else {
            out += gbti_write_utf8(out, gbti_from_windows_1252((unsigned char)raw.start[i]));
        }
        i += doubled_quotes && raw.start[i] == '"';
    }
    *out = '\0';
    return out;
}
