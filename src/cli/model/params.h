/* A command's training parameters. */
#ifndef CLI_PARAMS_H
#define CLI_PARAMS_H

#include "../common/arguments.h"
#include "gbt.h"

#include <stdbool.h>

/* Returns the parameters that `model` was trained with, or the defaults if it is null, with the
 * user's applied on top. The result borrows from `args` and `model`. */
gbt_params cli_make_params(const cli_args *args, const gbt_model *model);
bool cli_has_param(const cli_args *args, const char *param);
/* Fails if --label-upper is given with an objective that would ignore it. */
void cli_check_label_upper(const cli_args *args, const gbt_params *params);

#endif
