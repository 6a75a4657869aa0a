/* Reads an input file in blocks. With zlib, it decompresses gzip. */
#define _POSIX_C_SOURCE 200809L
#include "input.h"

#include "../common/macros.h"
#include "../common/memory.h"
#include "../common/messages.h"
#include "../common/paths.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#ifdef CLI_HAS_ZLIB
#include <zlib.h>
#endif

#define BLOCK_BYTES 65536

typedef struct watched_file {
    const char *path;
    bool was_read;
    cli_fingerprint first; /* of the first reading */
} watched_file;

static watched_file *watched;
static size_t watched_count;

struct cli_input {
    const char *name;
    FILE *handle;
    struct stat at_opening;
    watched_file *watch; /* or null */
    cli_fingerprint seen;
    bool ended;
    bool has_delivered; /* any bytes to the reader */

    unsigned char block[BLOCK_BYTES];
    size_t next, end; /* the unread part of `block` */

    bool compressed;
#ifdef CLI_HAS_ZLIB
    bool in_member; /* a gzip file is a series of members */
    z_stream stream;
#endif
};

/* Files are read in order, so the search starts where the last one ended. */
static watched_file *find_watched(const char *path) {
    static size_t cursor;
    for (size_t i = 0; i < watched_count; i++, cursor++) {
        cursor %= watched_count;
        if (watched[cursor].path == path) {
            return &watched[cursor];
        }
    }
    return NULL;
}

void cli_watch_inputs(char *const *paths, size_t count) {
    watched = cli_resize(watched, watched_count + count, sizeof *watched);
    for (size_t i = 0; i < count; i++) {
        watched[watched_count++] = (watched_file){.path = paths[i]};
    }
}

cli_fingerprint cli_fingerprint_of(const char *path) {
    return find_watched(path)->first;
}

/* Each step is a bijection, so a change to one word always changes the hash. */
static void hash_block(cli_input *input) {
    size_t padded = (input->end + 7) / 8 * 8;
    memset(input->block + input->end, 0, padded - input->end);
    uint64_t hash = input->seen.hash;
    for (size_t i = 0; i < padded; i += sizeof hash) {
        uint64_t word;
        memcpy(&word, input->block + i, sizeof word);
        hash = (hash ^ word) * UINT64_C(0x9e3779b97f4a7c15);
        hash ^= hash >> 32;
    }
    input->seen.hash = hash;
    input->seen.size += input->end;
}

static bool was_modified(const cli_input *input) {
    struct stat now;
    return S_ISREG(input->at_opening.st_mode) && input->at_opening.st_size > 0 &&
           fstat(fileno(input->handle), &now) == 0 &&
           (now.st_size != input->at_opening.st_size || now.st_mtime != input->at_opening.st_mtime);
}

static void check_unchanged(cli_input *input) {
    watched_file *watch = input->watch;
    if (watch && !watch->was_read) {
        watch->first = input->seen;
        watch->was_read = true;
    }
    if (watch && (watch->first.size != input->seen.size || watch->first.hash != input->seen.hash)) {
        cli_fail(CLI_FAILED, "%s changed between two passes over it", input->name);
    }
    if (was_modified(input)) {
        cli_fail(CLI_FAILED, "%s changed while it was being read", input->name);
    }
}

/* Returns whether any bytes are left, after reading the next block if needed. */
static bool has_bytes(cli_input *input) {
    if (input->next < input->end || input->ended) {
        return input->next < input->end;
    }
    input->next = 0;
    input->end = fread(input->block, 1, BLOCK_BYTES, input->handle);
    if (ferror(input->handle)) {
        cli_fail(CLI_FAILED, "cannot read %s: %s", input->name, strerror(errno));
    }
    if (input->watch) {
        hash_block(input);
    }
    input->ended = input->end < BLOCK_BYTES;
    if (input->ended) {
        check_unchanged(input);
    }
    return input->end > 0;
}

void cli_check_input_unchanged(cli_input *input) {
    while (input->watch && input->watch->was_read && has_bytes(input)) {
        input->next = input->end;
    }
}

#ifdef CLI_HAS_ZLIB
static _Noreturn void refuse_gzip(cli_input *input) {
    cli_check_input_unchanged(input);
    cli_fail(CLI_FAILED, "cannot read %s: its gzip data is damaged or cut off", input->name);
}

static void start_decompressing(cli_input *input) {
    const int gzip_only = 16;
    input->compressed =
        has_bytes(input) && input->end >= 2 && input->block[0] == 0x1f && input->block[1] == 0x8b;
    if (input->compressed && inflateInit2(&input->stream, MAX_WBITS + gzip_only) != Z_OK) {
        cli_fail(CLI_FAILED, "cannot read %s: out of memory", input->name);
    }
}

/* Zeros may pad the file, as they do on a tape, but only up to its end. */
static bool has_another_member(cli_input *input) {
    if (has_bytes(input) && input->block[input->next] != 0) {
        return true;
    }
    while (has_bytes(input)) {
        if (input->block[input->next++] != 0) {
            refuse_gzip(input);
        }
    }
    return false;
}

/* zlib's own gzread would silently drop whatever follows a member and does not start another. */
static size_t decompress(cli_input *input, void *buffer, size_t size) {
    z_stream *stream = &input->stream;
    const size_t max_size = (size_t)1 << 30;
    size = size < max_size ? size : max_size;
    stream->next_out = buffer;
    stream->avail_out = (uInt)size;
    while (stream->avail_out > 0 && (input->in_member || has_another_member(input))) {
        has_bytes(input);
        stream->next_in = input->block + input->next;
        stream->avail_in = (uInt)(input->end - input->next);
        int code = inflate(stream, Z_NO_FLUSH);
        input->next = input->end - stream->avail_in;
        input->in_member = code != Z_STREAM_END;
        if (code == Z_STREAM_END) {
            inflateReset(stream);
        } else if (code != Z_OK) {
            refuse_gzip(input);
        }
    }
    return size - stream->avail_out;
}
#endif

cli_input *cli_open_input(const char *path) {
    cli_input *input = memset(cli_resize(NULL, 1, sizeof *input), 0, sizeof *input);
    input->name = cli_path_name(path);
    input->watch = find_watched(path);
    input->handle = strcmp(path, "-") == 0 ? stdin : fopen(path, "rb");
    if (!input->handle || fstat(fileno(input->handle), &input->at_opening) != 0) {
        cli_fail(CLI_FAILED, "cannot open %s: %s", input->name, strerror(errno));
    }
#ifdef CLI_HAS_ZLIB
    start_decompressing(input);
#endif
    return input;
}

/* The parser would reject these files too, but with a message that does not say what to do. */
static void refuse_other_formats(const cli_input *input, const char *start, size_t size) {
    static const char compressed[] = "compressed; unpack it first";
    static const char container[] = "a workbook, a ZIP archive or Parquet; save it as CSV";
    static const struct {
        const char *signature, *description;
    } formats[] = {
        {"\x1f\x8b", compressed},         /* gzip, in a build without zlib */
        {"BZh91AY", compressed},          /* bzip2 */
        {"\3757zXZ", compressed},         /* xz */
        {"\x28\xb5\x2f\xfd", compressed}, /* Zstandard */
        {"PK\x03\x04", container},        /* ZIP, including .xlsx */
        {"\xd0\xcf\x11\xe0", container},  /* .xls */
        {"PAR1\x15", container},          /* Parquet */
    };
    for (size_t i = 0; i < CLI_COUNT_OF(formats); i++) {
        size_t length = strlen(formats[i].signature);
        if (size >= length && memcmp(start, formats[i].signature, length) == 0) {
            cli_fail(CLI_FAILED, "%s: the file is %s", input->name, formats[i].description);
        }
    }
}

static size_t read_bytes(cli_input *input, void *buffer, size_t size) {
#ifdef CLI_HAS_ZLIB
    if (input->compressed) {
        return decompress(input, buffer, size);
    }
#endif
    size_t count = 0;
    while (count < size && has_bytes(input)) {
        size_t left = input->end - input->next;
        size_t taken = left < size - count ? left : size - count;
        memcpy((char *)buffer + count, input->block + input->next, taken);
        input->next += taken;
        count += taken;
    }
    return count;
}

ptrdiff_t cli_read_input(void *user, void *buffer, size_t size) {
    cli_input *input = user;
    size_t count = read_bytes(input, buffer, size);
    if (!input->has_delivered) {
        refuse_other_formats(input, buffer, count);
        input->has_delivered = true;
    }
    return (ptrdiff_t)count;
}

void cli_close_input(cli_input *input) {
    if (input->watch && input->watch->was_read) {
        cli_check_input_unchanged(input);
    } else {
        char rest[4096];
        while (cli_read_input(input, rest, sizeof rest) > 0) {
        }
    }
#ifdef CLI_HAS_ZLIB
    if (input->compressed) {
        inflateEnd(&input->stream);
    }
#endif
    if (input->handle != stdin) {
        fclose(input->handle);
    }
    free(input);
}
