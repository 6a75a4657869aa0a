/* Reads a data file under the command's options, whole or in batches. */
#ifndef CLI_TABLES_H
#define CLI_TABLES_H

#include "../common/arguments.h"
#include "gbt.h"

#include <stdbool.h>

extern const cli_option cli_column_options[]; /* the roles of columns */
extern const cli_option cli_file_options[];   /* the file's format */

/* Reads `path` under `options` and the user's choices from the two lists above. */
gbt_table *cli_load_table(const cli_args *args, const char *path, gbt_table_options options);

/* The same in batches, with the columns of `options.model` or `options.like`. */
typedef struct cli_file cli_file;
cli_file *cli_open_file(const cli_args *args, const char *path, gbt_table_options options);
/* Returns false after the last batch. A batch is valid until the next call, and may be empty. */
bool cli_read_batch(cli_file *file, gbt_table_contents *batch);
void cli_close_file(cli_file *file);

/* For a file without a header: returns the first column from `position` on that is a feature. */
size_t cli_next_feature_position(const cli_args *args, const gbt_table_contents *contents,
                                 size_t position);
/* A table's values are floats or doubles. */
size_t cli_value_size(gbt_matrix x);
/* Returns a range of rows of a table's matrix, which is dense or CSR. */
gbt_matrix cli_rows_of(gbt_matrix x, size_t first, size_t count);
/* Fails for a table without rows, unless it is one rank's share. */
gbt_data *cli_make_data(const gbt_table_contents *contents, const char *path);

#endif
