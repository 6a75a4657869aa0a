/* Warnings about the contents of a table. */
#ifndef CLI_WARNINGS_H
#define CLI_WARNINGS_H

#include "../common/arguments.h"
#include "gbt.h"

/* Adds a batch's counts of dropped rows and unreadable values to `total`. */
void cli_add_skipped(gbt_table_contents *total, const gbt_table_contents *part);
/* Reports those counts. */
void cli_warn_of_skipped(const gbt_table_contents *contents, const char *path);
/* Warns of columns that look like ids, misread numbers or misspelt categories. */
void cli_warn_of_columns(const cli_args *args, const gbt_table_contents *contents);

#endif
