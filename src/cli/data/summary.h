/* The summary of the training data. */
#ifndef CLI_SUMMARY_H
#define CLI_SUMMARY_H

#include "../common/arguments.h"
#include "gbt.h"

/* Prints the rows, features, classes and dropped columns, and then any warnings. */
void cli_describe_table(const cli_args *args, gbt_table_contents contents, const char *path);

#endif
