/* Makes a column that has strings in one file categorical in the others too. */
#ifndef CLI_REREAD_H
#define CLI_REREAD_H

#include "../common/arguments.h"
#include "gbt.h"

/* For qsort, on an array of strings. */
int cli_compare_names(const void *a, const void *b);
/* Surveys a file again if `found` has numbers in a column that has strings `elsewhere`, and
 * otherwise returns null. `elsewhere` has the classes of all files, and the merged feature that
 * matches each feature of this file. */
gbt_table *cli_reread_as_categorical(const cli_args *args, const char *path,
                                     gbt_table_options options, const gbt_table_contents *found,
                                     gbt_data_options elsewhere);

#endif
