#include "hashing.h"

#include "training.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* One step of FNV-1a. */
static uint64_t mix(uint64_t hash, uint32_t value) {
    return (hash ^ value) * 0x100000001b3u;
}

uint64_t hash_file(uint64_t hash, const gbt_model *model) {
    char *text = json_of(model);
    for (const char *next = text; *next; next++) {
        hash = mix(hash, (unsigned char)*next);
    }
    free(text);
    return hash;
}

uint64_t hash_floats(uint64_t hash, float *values, size_t count) {
    for (size_t i = 0; i < count; i++) {
        uint32_t bits = 0;
        memcpy(&bits, &values[i], sizeof bits);
        hash = mix(hash, bits);
    }
    free(values);
    return hash;
}

void check_hash(uint64_t hash, const char *pinned) {
    char text[17];
    snprintf(text, sizeof text, "%016" PRIx64, hash);
    CHECK_TEXT(text, pinned);
}

uint64_t hash_doubles(uint64_t hash, const double *values, size_t count) {
    for (size_t i = 0; i < count; i++) {
        uint64_t bits = 0;
        memcpy(&bits, &values[i], sizeof bits);
        hash = mix(mix(hash, (uint32_t)bits), (uint32_t)(bits >> 32));
    }
    return hash;
}
