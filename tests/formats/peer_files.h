/* The model files inside the fixtures. */
#ifndef TESTS_PEER_FILES_H
#define TESTS_PEER_FILES_H

#include "check.h"
#include "fixture.h"
#include "saved_model.h"

#include <stdlib.h>
#include <string.h>

/* A copy with nothing after it, so that a sanitizer sees any read past the end. */
static inline char *exact_copy(const char *bytes, size_t size) {
    char *copy = (char *)malloc(size > 0 ? size : 1);
    return copy ? (char *)memcpy(copy, bytes, size) : NULL;
}

/* The case's file under `key`, or no bytes. UBJSON is kept in hexadecimal, and LightGBM's line
 * feeds as '|'. */
static inline saved_model peer_file(const fixture *from, const char *key) {
    saved_model file = {NULL, 0};
    const char *line = fixture_line(from, key);
    if (!line) {
        return file;
    }
    bool hexadecimal = strcmp(key, "ubjson") == 0;
    file.size = strcspn(line, "\n") / (hexadecimal ? 2 : 1);
    file.bytes = exact_copy(line, file.size);
    for (size_t i = 0; hexadecimal && file.bytes && i < file.size; i++) {
        const char pair[] = {line[2 * i], line[2 * i + 1], '\0'};
        file.bytes[i] = (char)strtoul(pair, NULL, 16);
    }
    for (size_t i = 0; strcmp(key, "lightgbm") == 0 && file.bytes && i < file.size; i++) {
        file.bytes[i] = (char)(line[i] == '|' ? '\n' : line[i]);
    }
    return file;
}

/* Frees the bytes. A failure is recorded as a failed check. */
static inline gbt_model *load_and_free(saved_model file) {
    gbt_error error;
    gbt_model *model = gbt_model_load_memory(file.bytes, file.size, NULL, &error);
    CHECK_OK(error);
    free(file.bytes);
    return model;
}

/* Gives a flat model the CRC-32 of its bytes, worked out bit by bit. */
static inline void mend_checksum(char *bytes, size_t size) {
    uint32_t crc = UINT32_MAX;
    for (size_t bit = 0; bit < 8 * (size - 4); bit++) {
        bool differs = ((uint32_t)(unsigned char)bytes[bit / 8] >> bit % 8 ^ crc) & 1;
        crc = crc >> 1 ^ (differs ? 0xedb88320u : 0);
    }
    for (size_t i = 0; i < 4; i++) {
        bytes[size - 4 + i] = (char)(~crc >> 8 * i & 0xff);
    }
}

static inline bool case_is(const fixture *from, const char *message) {
    const char *name = fixture_line(from, "name");
    const char *found = strstr(name, message);
    return found && found < strchr(name, '\n');
}

#endif
