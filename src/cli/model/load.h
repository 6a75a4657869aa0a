/* Loads the model that a command is given. */
#ifndef CLI_LOAD_H
#define CLI_LOAD_H

#include "../common/arguments.h"
#include "gbt.h"

#include <stdbool.h>

extern const cli_option cli_model_options[]; /* for every command that reads a model */

/* Loads a model, and adds the category lists of --categories. */
gbt_model *cli_read_model(const cli_args *args, const char *path);
bool cli_is_checkpoint(const gbt_model *model);
/* For a binary model. The class was chosen by byte order, so the user may expect the other. */
void cli_note_positive_class(const gbt_model *model);

#endif
