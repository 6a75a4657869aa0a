/* The options that choose a model's rounds and attributes. */
#ifndef CLI_CHANGES_H
#define CLI_CHANGES_H

#include "../common/arguments.h"
#include "gbt.h"

#include <stdbool.h>

extern const cli_option cli_change_options[];

/* Returns the end_round that --rounds asks for. Without that option, it prints a note if early
 * stopping chose an earlier round than the last. */
size_t cli_end_round(const cli_args *args, const gbt_model *model);
/* Loads the first operand and applies the options. `strip` keeps only what prediction needs. */
gbt_model *cli_load_changed_model(const cli_args *args, bool strip);

#endif
