/* The test harness. A test is a function; main calls RUN on each and returns test_status(). */
#ifndef TESTS_CHECK_H
#define TESTS_CHECK_H

#include "gbt.h"

#include <stdbool.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Each check records a failure, lets the test go on, and yields whether it held. */
#define CHECK(condition) check_true((condition), #condition, __FILE__, __LINE__)
#define CHECK_NEAR(got, want, tolerance)                                                           \
    check_near((got), (want), (tolerance), #got, __FILE__, __LINE__)
#define CHECK_TEXT(got, want) check_text((got), (want), __FILE__, __LINE__)
#define CHECK_OK(error) check_error(&(error), GBT_OK, "", __FILE__, __LINE__)
/* The error has this status, and `words` stand in its message. */
#define CHECK_ERROR(error, status, words)                                                          \
    check_error(&(error), (status), (words), __FILE__, __LINE__)

#define RUN(test) run_test((test), #test)

bool check_true(bool holds, const char *text, const char *file, int line);
bool check_near(double got, double want, double tolerance, const char *text, const char *file,
                int line);
bool check_text(const char *got, const char *want, const char *file, int line);
bool check_error(const gbt_error *error, gbt_status status, const char *words, const char *file,
                 int line);

void run_test(void (*test)(void), const char *name);
/* Marks the running test as skipped; it should then return. */
void skip_test(const char *reason);
/* Of the running test. */
int failed_check_count(void);
int test_status(void);

/* A path in this program's scratch folder, good until the next call. */
const char *scratch_path(const char *name);

#ifdef __cplusplus
}
#endif
#endif
