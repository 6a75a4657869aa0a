#include "check.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    MOST_REPORTS_PER_TEST = 10
};

static int failed_checks;
static int failed_tests;
static const char *skip_reason;

/* Counts a failure, and says whether there is still room to describe it. */
static bool report(const char *file, int line) {
    if (++failed_checks > MOST_REPORTS_PER_TEST) {
        return false;
    }
    printf("  %s:%d: ", file, line);
    return true;
}

bool check_true(bool holds, const char *text, const char *file, int line) {
    if (!holds && report(file, line)) {
        printf("%s does not hold\n", text);
    }
    return holds;
}

bool check_near(double got, double want, double tolerance, const char *text, const char *file,
                int line) {
    bool holds = got == want || fabs(got - want) <= tolerance;
    if (!holds && report(file, line)) {
        printf("%s is %.17g, not %.17g within %g\n", text, got, want, tolerance);
    }
    return holds;
}

bool check_text(const char *got, const char *want, const char *file, int line) {
    bool holds = got && strcmp(got, want) == 0;
    if (!holds && report(file, line)) {
        printf("got \"%s\", not \"%s\"\n", got ? got : "(null)", want);
    }
    return holds;
}

bool check_error(const gbt_error *error, gbt_status status, const char *words, const char *file,
                 int line) {
    bool holds = error->status == status && strstr(error->message, words);
    if (!holds && report(file, line)) {
        printf("got %s \"%s\", not %s with \"%s\"\n", gbt_status_name(error->status),
               error->message, gbt_status_name(status), words);
    }
    return holds;
}

void run_test(void (*test)(void), const char *name) {
    failed_checks = 0;
    skip_reason = NULL;
    test();
    if (failed_checks > 0) {
        failed_tests++;
        printf("FAIL %s\n", name);
    } else if (skip_reason) {
        printf("skip %s: %s\n", name, skip_reason);
    } else {
        printf("ok %s\n", name);
    }
    fflush(stdout);
}

void skip_test(const char *reason) {
    skip_reason = reason;
}

int failed_check_count(void) {
    return failed_checks;
}

int test_status(void) {
    return failed_tests > 0;
}

const char *scratch_path(const char *name) {
    static char path[1024];
    const char *folder = getenv("SCRATCH");
    snprintf(path, sizeof path, "%s/%s", folder ? folder : "build", name);
    return path;
}
