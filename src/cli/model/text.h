/* Names and numbers as `gbt inspect` and `gbt report` show them. */
#ifndef CLI_TEXT_H
#define CLI_TEXT_H

#include "../common/macros.h"
#include "gbt.h"

/* A short text that travels by value. It may hold any name, unescaped. */
typedef struct cli_string {
    char text[1024];
} cli_string;

/* The most characters of a name that are ever shown. */
#define CLI_MAX_NAME_LENGTH 100

/* What does not fit is dropped. */
CLI_PRINTF_LIKE(2, 3) void cli_string_append(cli_string *to, const char *format, ...);
/* Up to `max_length` characters of a name, the last three of them dots if it has more. */
cli_string cli_truncate(const char *name, size_t max_length);
/* The same for a feature's name, or "f3" for one without. */
cli_string cli_feature_name(const gbt_model *model, size_t feature, size_t max_length);
/* An output's class, or "output 2"; empty for a lone output that has no name. */
cli_string cli_output_name(const gbt_model *model, size_t output);
/* Three or four digits, for reading: "0.0123", "45.6", "7890", "123k", "4.56M". */
cli_string cli_short_number(double value);

#endif
