/* The fuzz targets. Each passes any bytes to one parser, uses what comes of them, and records a
 * broken promise as a failed check. libFuzzer calls them in fuzzer.c, and test_replay.c without it.
 */
#ifndef TESTS_FUZZ_TARGETS_H
#define TESTS_FUZZ_TARGETS_H

#include "check.h"

typedef void (*fuzz_function)(const char *bytes, size_t size);

void fuzz_model(const char *bytes, size_t size);
void fuzz_flat(const char *bytes, size_t size);
void fuzz_csv(const char *bytes, size_t size);
void fuzz_libsvm(const char *bytes, size_t size);
void fuzz_params(const char *bytes, size_t size);

typedef struct fuzz_target {
    const char *name; /* also of its folder in tests/fuzz/inputs; null after the last */
    fuzz_function run;
} fuzz_target;

extern const fuzz_target fuzz_targets[];

/* Hands `take` each seed that is made for the target, and each input that is kept for it. */
void for_each_input(const char *target, fuzz_function take);

/* ---- What the targets share ---- */

/* No input of a few KiB has a reason to need more. */
extern const gbt_allocator fuzz_cap;

/* Checks that a failure has a message of one line, and a success none. Returns `succeeded`. */
bool check_outcome(bool succeeded, const gbt_error *error);

/* Predicts, explains, dumps and saves; what was saved must load and predict the same. */
void use_model(const gbt_model *model);

#endif
