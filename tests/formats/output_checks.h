/* What the tests of output files share. */
#include "check.h"

#include <stdio.h>
#include <string.h>

static inline gbt_output_file *start_writing(const char *path, const char *text, gbt_error *error) {
    gbt_output_file *file = gbt_output_file_open(path, NULL, error);
    if (file) {
        fputs(text, gbt_output_file_stream(file));
    }
    return file;
}

static inline bool write_text(const char *path, const char *text, gbt_error *error) {
    gbt_output_file *file = start_writing(path, text, error);
    bool written = file && gbt_output_file_commit(file, error) == GBT_OK;
    gbt_output_file_free(file);
    return written;
}

static inline bool holds_text(const char *path, const char *text) {
    char found[256] = "";
    FILE *file = fopen(path, "rb");
    size_t size = file ? fread(found, 1, sizeof found, file) : 0;
    return file && fclose(file) == 0 && size == strlen(text) && memcmp(found, text, size) == 0;
}
