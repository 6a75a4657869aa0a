/* A window that moves over a stream. Text arrives in it with 8-bit units and '\n' line ends. */

/* The window starts small, as most files are, and grows to a size worth sharing among threads. */
#define GBTI_FIRST_WINDOW GBTI_TUNED((size_t)1 << 18, 64)
#define GBTI_FULL_WINDOW GBTI_TUNED((size_t)1 << 21, 256)
#define GBTI_LONGEST_LINE ((size_t)1 << 26)

typedef enum gbti_encoding {
    GBTI_BINARY,
    GBTI_EIGHT_BIT,
    GBTI_UTF16_LITTLE,
    GBTI_UTF16_BIG
} gbti_encoding;

typedef struct gbti_input {
    gbt_byte_stream stream;
    gbti_heap *heap;
    gbt_error *error;
    gbti_encoding encoding;
    char *bytes;
    size_t begin, end; /* what has been read and not yet used */
    size_t window;
    uint64_t total; /* read from the stream so far */
    bool ended;

    bool after_return;     /* the last byte was '\r' */
    unsigned char *units;  /* room for UTF-16 on its way in */
    uint32_t leading_half; /* of a surrogate pair, or 0 */
    gbti_gutters gutters;
} gbti_input;

/* Stores fewer than `size` bytes only at the end of the stream. */
static gbt_status gbti_read_fully(gbti_input *input, void *out, size_t size, size_t *count) {
    *count = 0;
    while (*count < size && !input->ended) {
        ptrdiff_t got = input->stream.read(input->stream.user, (char *)out + *count, size - *count);
        if (got < 0 || (size_t)got > size - *count) {
            return gbti_fail(input->error, GBT_ERROR_IO, "the input could not be read");
        }
        *count += (size_t)got;
        input->total += (size_t)got;
        input->ended = got == 0;
    }
    return GBT_OK;
}

/* Turns CRLF and CR into LF in place, and returns the new size. */
static size_t gbti_unify_line_ends(gbti_input *input, char *text, size_t size) {
    const char *from = text;
    const char *end = text + size;
    char *to = text;
    while (from < end) {
        from += input->after_return && *from == '\n';
        const char *found = (const char *)memchr(from, '\r', (size_t)(end - from));
        size_t length = (size_t)((found ? found : end) - from);
        if (to != from) {
            memmove(to, from, length);
        }
        to += length;
        from += length;
        input->after_return = found != NULL;
        if (found) {
            *to++ = '\n';
            from++;
        }
    }
    return (size_t)(to - text);
}

/* Writes at most 3 bytes of UTF-8 for each unit, and 3 more. */
static gbt_status gbti_decode_utf16(gbti_input *input, size_t *size, char *out) {
    size_t high = input->encoding == GBTI_UTF16_LITTLE;
    char *next = out;
    bool whole = *size % 2 == 0;
    for (size_t i = 0; whole && i < *size; i += 2) {
        uint32_t code = (uint32_t)input->units[i + high] << 8 | input->units[i + 1 - high];
        bool trailing = code >= 0xdc00 && code <= 0xdfff;
        whole = trailing == (input->leading_half != 0);
        if (trailing) {
            code = 0x10000 + ((input->leading_half & 0x3ff) << 10 | (code & 0x3ff));
        }
        input->leading_half = code >= 0xd800 && code <= 0xdbff ? code : 0;
        next += input->leading_half ? 0 : gbti_write_utf8(next, code);
    }
    if (!whole || (input->ended && input->leading_half)) {
        return gbti_fail(input->error, GBT_ERROR_FORMAT,
                         "the UTF-16 text has half a character in it");
    }
    *size = (size_t)(next - out);
    return GBT_OK;
}

/* Where the last whole line in the window ends. */
static const char *gbti_input_lines_end(const gbti_input *input) {
    size_t end = input->end;
    while (end > input->begin && input->bytes[end - 1] != '\n') {
        end--;
    }
    return input->bytes + end;
}

/* Adds `size` bytes, just read, to the window. The last line of a text gets a line end. */
static gbt_status gbti_input_accept(gbti_input *input, size_t size) {
    char *fresh = input->bytes + input->end;
    if (input->units) {
        GBTI_TRY(gbti_decode_utf16(input, &size, fresh));
    }
    if (input->encoding == GBTI_BINARY) {
        input->end += size;
        return GBT_OK;
    }
    size_t unfinished_line = (size_t)(gbti_input_lines_end(input) - input->bytes);
    input->end += gbti_unify_line_ends(input, fresh, size);
    if (input->ended && input->end > input->begin && input->bytes[input->end - 1] != '\n') {
        input->bytes[input->end++] = '\n';
    }
    gbti_mark_gutters(&input->gutters, input->bytes + unfinished_line, gbti_input_lines_end(input));
    return GBT_OK;
}

/* Reads on, keeping what has not been used. Pointers into the window do not survive. */
static gbt_status gbti_input_fill(gbti_input *input) {
    size_t kept = input->end - input->begin;
    if (kept > 0) {
        memmove(input->bytes, input->bytes + input->begin, kept);
    }
    input->begin = 0;
    input->end = kept;
    if (input->window < GBTI_FULL_WINDOW || kept > input->window / 2) {
        input->window = gbti_max(2 * input->window, GBTI_FIRST_WINDOW);
    }
    GBTI_TRY(GBTI_RESERVE(input->heap, input->bytes, input->window + 4, input->error));
    size_t room = input->window - kept;
    size_t size = 0;
    if (input->units) {
        GBTI_TRY(GBTI_RESERVE(input->heap, input->units, room, input->error));
        GBTI_TRY(gbti_read_fully(input, input->units, room / 3 * 2, &size));
    } else {
        GBTI_TRY(gbti_read_fully(input, input->bytes + kept, room, &size));
    }
    return gbti_input_accept(input, size);
}

static bool gbti_input_starts_with(const gbti_input *input, const char *prefix) {
    return gbti_starts_with(
        gbti_bytes_between(input->bytes + input->begin, input->bytes + input->end), prefix);
}

/* Without a byte-order mark, UTF-16 shows by the zero bytes of its first two characters. */
static gbti_encoding gbti_guess_encoding(const gbti_input *input) {
    const char *bytes = input->bytes;
    bool long_enough = input->end >= 4;
    if (gbti_input_starts_with(input, "\xff\xfe") ||
        (long_enough && bytes[0] && !bytes[1] && bytes[2] && !bytes[3])) {
        return GBTI_UTF16_LITTLE;
    }
    if (gbti_input_starts_with(input, "\xfe\xff") ||
        (long_enough && !bytes[0] && bytes[1] && !bytes[2] && bytes[3])) {
        return GBTI_UTF16_BIG;
    }
    return GBTI_EIGHT_BIT;
}

static gbt_status gbti_refuse_other_formats(const gbti_input *input) {
    static const char starts[][8] = {"\x1f\x8b",         "BZh91AY",    "\3757zXZ",
                                     "\x28\xb5\x2f\xfd", "PK\x03\x04", "\xd0\xcf\x11\xe0",
                                     "PAR1\x15"};
    const size_t compressed = 4; /* gzip, bzip2, xz and Zstandard */
    for (size_t i = 0; i < GBTI_COUNT_OF(starts); i++) {
        if (gbti_input_starts_with(input, starts[i])) {
            return gbti_fail(input->error, GBT_ERROR_FORMAT, "the file is %s",
                             i < compressed
                                 ? "compressed; unpack it first"
                                 : "a workbook, a ZIP archive or Parquet; save it as CSV");
        }
    }
    return GBT_OK;
}

/* After the first fill: takes the window, and all that follows, as text. */
static gbt_status gbti_input_begin_text(gbti_input *input) {
    GBTI_TRY(gbti_refuse_other_formats(input));
    size_t size = input->end;
    input->encoding = gbti_guess_encoding(input);
    input->end = 0;
    if (input->encoding != GBTI_EIGHT_BIT) {
        input->units = (unsigned char *)input->bytes;
        input->bytes = NULL;
        input->window *= 2;
        GBTI_TRY(GBTI_RESERVE(input->heap, input->bytes, input->window + 4, input->error));
    }
    GBTI_TRY(gbti_input_accept(input, size));
    input->begin = gbti_input_starts_with(input, "\xef\xbb\xbf") ? 3 : 0;
    if (memchr(input->bytes, 0, gbti_min(input->end, 8))) {
        return gbti_fail(input->error, GBT_ERROR_FORMAT,
                         "the file is not text: it starts with a 0 byte");
    }
    return GBT_OK;
}

/* Reads on in a text, when what is left in the window is the start of line `line`. */
static gbt_status gbti_input_continue(gbti_input *input, size_t line) {
    if (input->end - input->begin > GBTI_LONGEST_LINE) {
        return gbti_fail(input->error, GBT_ERROR_FORMAT,
                         "line %zu is longer than the limit of %zu MiB", line,
                         GBTI_LONGEST_LINE >> 20);
    }
    return gbti_input_fill(input);
}

/* How many of a window's rows a thread takes at a time, when together they have `size` bytes. */
static size_t gbti_rows_per_share(size_t rows, size_t size) {
    return 1 + rows / (1 + size / GBTI_TUNED(1 << 15, 16));
}

/* How many times what has been read is still to come, or -1 if the stream's size is not known. */
static double gbti_input_to_come(const gbti_input *input) {
    if (input->ended) {
        return 0;
    }
    int64_t done = (int64_t)input->total;
    int64_t left = (int64_t)(input->stream.size - input->total);
    return done > 0 && left >= 0 ? (double)left / (double)done : -1;
}
