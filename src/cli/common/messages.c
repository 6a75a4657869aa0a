/* Prints messages, and ends the program after an error. */
#define _POSIX_C_SOURCE 200809L
#include "messages.h"

#include "macros.h"
#include "ranks.h"
#include "signals.h"

#include <signal.h>
#include <stdarg.h>
#include <stdlib.h>

static bool quiet;

void cli_be_quiet(void) {
    quiet = true;
}

bool cli_is_quiet(void) {
    return quiet || cli_ranks().rank > 0;
}

size_t cli_control_length(const char *text) {
    const unsigned char *bytes = (const unsigned char *)text;
    if (bytes[0] == 0xc2 && bytes[1] >= 0x80 && bytes[1] < 0xa0) {
        return 2;
    }
    return bytes[0] < 0x20 || bytes[0] == 0x7f;
}

void cli_put_string(FILE *out, const char *text) {
    while (*text) {
        size_t control = cli_control_length(text);
        fputc(control ? '?' : *text, out);
        text += control ? control : 1;
    }
}

CLI_PRINTF_LIKE(2, 0)
static void print_message(const char *prefix, const char *format, va_list values) {
    char line[2048];
    vsnprintf(line, sizeof line, format, values);
    /* A closed pipe on standard error must not end the work. */
    void (*previous)(int) = signal(SIGPIPE, SIG_IGN);
    fputs(prefix, stderr);
    cli_put_string(stderr, line);
    fputc('\n', stderr);
    fflush(stderr);
    signal(SIGPIPE, previous);
}

void cli_note(const char *format, ...) {
    if (!cli_is_quiet()) {
        va_list values;
        va_start(values, format);
        print_message("", format, values);
        va_end(values);
    }
}

void cli_warn(const char *format, ...) {
    if (cli_ranks().rank > 0) {
        return;
    }
    va_list values;
    va_start(values, format);
    print_message("gbt: warning: ", format, values);
    va_end(values);
}

/* Nothing is freed here, so _Exit is used to skip the leak check of a sanitised build. */
void cli_fail(int status, const char *format, ...) {
    fflush(stdout);
    cli_let_rank_0_report();
    va_list values;
    va_start(values, format);
    print_message("gbt: ", format, values);
    va_end(values);
    cli_remove_draft();
    fflush(NULL); /* for results that go to a pipe or a device */
    cli_abort_ranks(status);
    _Exit(status);
}

void cli_check(const gbt_error *error, const char *subject) {
    if (error->status != GBT_OK) {
        int status = error->status == GBT_ERROR_PARAMETER ? CLI_USAGE_ERROR : CLI_FAILED;
        cli_fail(status, "%s%s%s", subject ? subject : "", subject ? ": " : "", error->message);
    }
}

const char *cli_plural(size_t count) {
    return count == 1 ? "" : "s";
}
