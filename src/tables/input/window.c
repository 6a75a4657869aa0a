/* A window that moves over a stream. Text arrives in it with 8-bit units and '\n' line ends. */

/* The window starts small, as most files are, and grows to a size worth sharing among threads. */
#define GBTI_FIRST_WINDOW GBTI_TUNED((size_t)1 << 18, 64)
#define GBTI_FULL_WINDOW GBTI_TUNED((size_t)1 << 21, 256)
#define GBTI_MAX_LINE_LENGTH ((size_t)1 << 26)

typedef struct gbti_input {
    gbt_byte_stream stream;
    gbti_heap *heap;
    gbt_error *error;
    char *bytes;
    size_t begin, end; /* what has been read and not yet used */
    size_t window;
    uint64_t total; /* read from the stream so far */
    bool ended;

    bool is_text;
    gbti_decoder decoder;
    char *utf16; /* where UTF-16 is read before it is decoded; null for other input */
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
    if (input->is_text) {
        const char *raw = input->utf16 ? input->utf16 : fresh;
        GBTI_TRY(gbti_decode_text(&input->decoder, raw, input->ended, fresh, &size, input->error));
    }
    input->end += size;
    if (input->is_text && input->ended && input->end > input->begin &&
        input->bytes[input->end - 1] != '\n') {
        input->bytes[input->end++] = '\n';
    }
    return GBT_OK;
}

/* Reads more input, keeping what has not been used. Pointers into the window become invalid. */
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
    if (input->utf16) {
        GBTI_TRY(GBTI_RESERVE(input->heap, input->utf16, room, input->error));
        GBTI_TRY(gbti_read_fully(input, input->utf16, room / 3 * 2, &size));
    } else {
        GBTI_TRY(gbti_read_fully(input, input->bytes + kept, room, &size));
    }
    return gbti_input_accept(input, size);
}

static bool gbti_input_starts_with(const gbti_input *input, const char *prefix) {
    return gbti_starts_with(
        gbti_bytes_between(input->bytes + input->begin, input->bytes + input->end), prefix);
}

/* Call it after the first fill: decodes the window, and all later input, as text. */
static gbt_status gbti_input_begin_text(gbti_input *input) {
    size_t size = input->end;
    input->is_text = true;
    input->decoder = gbti_decoder_for(gbti_bytes_between(input->bytes, input->bytes + size));
    input->end = 0;
    if (input->decoder.encoding != GBTI_EIGHT_BIT) {
        input->utf16 = input->bytes;
        input->bytes = NULL;
        input->window *= 2;
        GBTI_TRY(GBTI_RESERVE(input->heap, input->bytes, input->window + 4, input->error));
    }
    GBTI_TRY(gbti_input_accept(input, size));
    input->begin = gbti_input_starts_with(input, "\xef\xbb\xbf") ? 3 : 0;
    if (memchr(input->bytes, 0, gbti_min(input->end, 8))) {
        return gbti_fail(input->error, GBT_ERROR_FORMAT,
                         "the file is not text: it has a 0 byte near its start");
    }
    return GBT_OK;
}

/* Reads more text. What is left in the window must be the start of line `line`. */
static gbt_status gbti_input_continue(gbti_input *input, size_t line) {
    if (input->end - input->begin > GBTI_MAX_LINE_LENGTH) {
        return gbti_fail(input->error, GBT_ERROR_FORMAT,
                         "line %zu is longer than the limit of %zu MiB", line,
                         GBTI_MAX_LINE_LENGTH >> 20);
    }
    return gbti_input_fill(input);
}

/* How many of a window's rows a thread takes at a time, when together they have `size` bytes. */
static size_t gbti_rows_per_task(size_t rows, size_t size) {
    return 1 + rows / (1 + size / GBTI_TUNED(1 << 15, 16));
}

/* The size of the unread input as a multiple of what has been read, or -1 if it is unknown. */
static double gbti_input_remaining_ratio(const gbti_input *input) {
    if (input->ended) {
        return 0;
    }
    int64_t done = (int64_t)input->total;
    int64_t left = (int64_t)(input->stream.size - input->total);
    return done > 0 && left >= 0 ? (double)left / (double)done : -1;
}
