/* Writing results and models. A command has one output open at a time. */
#ifndef CLI_OUTPUT_H
#define CLI_OUTPUT_H

#include "arguments.h"
#include "gbt.h"

#include <stdbool.h>
#include <stdio.h>

/* Fails before any work is done if `path` cannot be written or is one of the inputs. Null means
 * standard output. */
void cli_check_output_path(const cli_args *args, const char *path);
/* Also checks that the extension names a model format. `path` must not be null. */
void cli_check_model_path(const cli_args *args, const char *path);
/* Fails if the format of `path` cannot hold the model. */
void cli_check_model_format(const gbt_model *model, const char *path);

/* Null or "-" means standard output. A file is replaced only when it is closed. */
FILE *cli_open_output(const char *path);
void cli_close_output(FILE *out);
/* Returns false on failure, so that the caller can save the model elsewhere. */
bool cli_save_model(const gbt_model *model, const char *path, gbt_error *error);

/* Writes a CSV field, escaped so that a spreadsheet does not take it for a formula. */
void cli_put_csv_string(FILE *out, const char *text);
void cli_put_float(FILE *out, float value);

#endif
