/* Help texts, which the manual page shares. */
#ifndef CLI_HELP_H
#define CLI_HELP_H

#include "../common/arguments.h"

#include <stdio.h>

extern const char cli_examples[], cli_table_note[]; /* lines of text */

/* "DATA... [OPTION ...] [name=value ...]" */
void cli_print_synopsis(FILE *out, const cli_command *command);
void cli_print_commands(FILE *out);
void cli_print_usage(FILE *out, const cli_command *command);
void cli_print_version(void);

#endif
