/* Notes, warnings and errors, on standard error. An error ends the program where it is found, so
 * few of its functions return one. */
#ifndef CLI_MESSAGES_H
#define CLI_MESSAGES_H

#include "macros.h"
#include "gbt.h"

#include <stdbool.h>
#include <stdio.h>

/* Exit statuses. */
enum {
    CLI_FAILED = 1,
    CLI_USAGE_ERROR = 2
};

/* Each prints one line, with control characters replaced. */
CLI_PRINTF_LIKE(1, 2) void cli_note(const char *format, ...);
CLI_PRINTF_LIKE(1, 2) void cli_warn(const char *format, ...);
CLI_PRINTF_LIKE(2, 3) _Noreturn void cli_fail(int status, const char *format, ...);
/* Fails if `error` is set. `subject`, such as a path, starts the message and may be null. */
void cli_check(const gbt_error *error, const char *subject);
/* Turns notes off. Warnings and errors are still printed. */
void cli_be_quiet(void);
bool cli_is_quiet(void);

/* Writes a string with '?' for each control character, so that it cannot control the terminal. */
void cli_put_string(FILE *out, const char *text);
/* Returns the length of the control character that `text` starts with: 0, 1 or 2 bytes. */
size_t cli_control_length(const char *text);
/* Returns "s" unless `count` is 1. */
const char *cli_plural(size_t count);

#endif
