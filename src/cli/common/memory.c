/* Arrays, strings and buffers on the C library's heap. */
#include "memory.h"

#include "messages.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void *cli_resize(void *items, size_t count, size_t item_size) {
    count = count > 0 ? count : 1;
    void *resized = count <= SIZE_MAX / item_size ? realloc(items, count * item_size) : NULL;
    if (!resized) {
        cli_fail(CLI_FAILED, "out of memory: %zu items of %zu bytes wanted", count, item_size);
    }
    return resized;
}

char *cli_format(const char *format, ...) {
    va_list values;
    va_start(values, format);
    size_t size = (size_t)vsnprintf(NULL, 0, format, values) + 1;
    va_end(values);
    char *text = cli_resize(NULL, size, 1);
    va_start(values, format);
    vsnprintf(text, size, format, values);
    va_end(values);
    return text;
}

void cli_buffer_append(cli_buffer *buffer, const void *items, size_t size) {
    if (!buffer->bytes || size > buffer->capacity - buffer->size) {
        buffer->capacity = buffer->size + buffer->size / 2 + size;
        buffer->bytes = cli_resize(buffer->bytes, buffer->capacity, 1);
    }
    if (size > 0) {
        memcpy(buffer->bytes + buffer->size, items, size);
        buffer->size += size;
    }
}
