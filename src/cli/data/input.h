/* Reads the bytes of an input file, and detects a file that changes between passes. */
#ifndef CLI_INPUT_H
#define CLI_INPUT_H

#include <stddef.h>
#include <stdint.h>

typedef struct cli_input cli_input;

typedef struct cli_fingerprint {
    uint64_t size, hash;
} cli_fingerprint;

/* "-" means standard input. */
cli_input *cli_open_input(const char *path);
/* The callback of a gbt_byte_stream, with the input as `user`. */
ptrdiff_t cli_read_input(void *user, void *buffer, size_t size);
/* Reads the rest of the file first, to find damage and changes there too. */
void cli_close_input(cli_input *input);

/* Every later pass over a watched file must read the same bytes as the first. Files are identified
 * by the address of their path. No input may be open during this call. */
void cli_watch_inputs(char *const *paths, size_t count);
/* For a watched file that has been read. */
cli_fingerprint cli_fingerprint_of(const char *path);
/* Skips the rest of a watched file, and fails if it has changed. */
void cli_check_input_unchanged(cli_input *input);

#endif
