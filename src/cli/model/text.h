/* Names and numbers as `gbt inspect` and `gbt report` show them. */
#ifndef CLI_TEXT_H
#define CLI_TEXT_H

#include "../common/macros.h"
#include "gbt.h"

/* A short string that is passed by value. Names in it are not escaped. */
typedef struct cli_string {
    char text[1024];
} cli_string;

/* The most characters of a name that are ever shown. */
#define CLI_MAX_NAME_LENGTH 100

/* Drops what does not fit. */
CLI_PRINTF_LIKE(2, 3) void cli_string_append(cli_string *to, const char *format, ...);
/* Returns at most `max_length` characters of a name, ending in "..." if it is longer. */
cli_string cli_truncate(const char *name, size_t max_length);
/* The same for a feature's name. An unnamed feature is called "f3" and so on. */
cli_string cli_feature_name(const gbt_model *model, size_t feature, size_t max_length);
/* Returns an output's class or "output 2", or "" for a single output without a name. */
cli_string cli_output_name(const gbt_model *model, size_t output);
/* Rounds to three or four digits: "0.0123", "45.6", "7890", "123k", "4.56M". */
cli_string cli_short_number(double value);

#endif
