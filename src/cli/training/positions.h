/* Features that constraints and --feature-weight refer to by position. */
#ifndef CLI_POSITIONS_H
#define CLI_POSITIONS_H

#include "../common/arguments.h"
#include "gbt.h"

/* Fails if such a position comes after a column that was left out automatically, since the user may
 * have counted with or without that column. */
void cli_check_positions(const cli_args *args, const gbt_params *params,
                         const gbt_table_contents *contents);

#endif
