/* Hashes of models and numbers, which are the same on every platform. */
#ifndef TESTS_HASHING_H
#define TESTS_HASHING_H

#include "gbt.h"

#define EMPTY_HASH 0xcbf29ce484222325u

/* Of the model's JSON. */
uint64_t hash_file(uint64_t hash, const gbt_model *model);
/* Frees the values. */
uint64_t hash_floats(uint64_t hash, float *values, size_t count);
uint64_t hash_doubles(uint64_t hash, const double *values, size_t count);

void check_hash(uint64_t hash, const char *pinned);

#endif
