/* Reads the answers that the scripts tests/oracle/record_*.py took down from our peers.
 *
 * A file is blocks of "key value value ..." lines, with an empty line between blocks. The first
 * block holds arrays that the others share by writing "key @name". Each other block is one case. */
#ifndef TESTS_FIXTURE_H
#define TESTS_FIXTURE_H

#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct fixture fixture;

typedef struct fixture_array {
    float *values; /* null if the case lacks the key; freed when the case ends */
    size_t count;
} fixture_array;

/* Runs `test` on each case of the file, as a test named by the case's "name". */
void run_fixtures(const char *path, void (*test)(fixture *));
/* The same within the running test. */
void visit_fixtures(const char *path, void (*visit)(fixture *));

fixture_array fixture_floats(fixture *from, const char *key);

/* The rest of the case's line for `key`, up to a line feed; or null. */
const char *fixture_line(const fixture *from, const char *key);

/* The rest of the key's line, good until the next call. */
const char *fixture_text(fixture *from, const char *key);

#ifdef __cplusplus
}
#endif
#endif
