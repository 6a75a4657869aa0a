/* Names and numbers as `gbt inspect` and `gbt report` show them. */
#ifndef CLI_TEXT_H
#define CLI_TEXT_H

#include "../common/macros.h"
#include "gbt.h"

/* A short text that travels by value. It may hold any name, unescaped. */
typedef struct cli_text {
    char text[1024];
} cli_text;

/* The most characters of a name that are ever shown. */
#define CLI_LONGEST_NAME 100

/* What does not fit is dropped. */
CLI_PRINTF_LIKE(2, 3) void cli_append(cli_text *to, const char *format, ...);
/* Up to `longest` characters of a name, the last three of them dots if it has more. */
cli_text cli_clip(const char *name, size_t longest);
/* The same for a feature's name, or "f3" for one without. */
cli_text cli_feature_name(const gbt_model *model, size_t feature, size_t longest);
/* An output's class, or "output 2"; empty for a lone output that has no name. */
cli_text cli_output_name(const gbt_model *model, size_t output);
/* Three or four digits, for reading: "0.0123", "45.6", "7890", "123k", "4.56M". */
cli_text cli_figure(double value);

#endif
