/* Allocation. Running out of memory ends the program. */
#ifndef CLI_MEMORY_H
#define CLI_MEMORY_H

#include "macros.h"

#include <stddef.h>

/* realloc for an array, with room for at least one item. */
void *cli_resize(void *items, size_t count, size_t item_size);
/* Returns a new string. The caller frees it. */
CLI_PRINTF_LIKE(1, 2) char *cli_format(const char *format, ...);

/* A growing array of bytes. Start with a zeroed one, and free `bytes`. */
typedef struct cli_buffer {
    char *bytes;
    size_t size, capacity;
} cli_buffer;

void cli_buffer_append(cli_buffer *buffer, const void *items, size_t size);

#endif
