/* What `gbt train` and `gbt cv` both do before the first round. */
#ifndef CLI_SETUP_H
#define CLI_SETUP_H

#include "../common/arguments.h"
#include "gbt.h"

extern const cli_option cli_training_options[];

/* Returns a weight for each feature, or null without --feature-weight. The caller frees them. */
float *cli_feature_weights(const cli_args *args, const gbt_table_contents *contents);
/* cli_make_data for the first operand's table, with any feature weights. */
gbt_data *cli_training_data(const cli_args *args, gbt_table_contents contents);
/* String labels mean classification: sets the objective for them, unless the user chose one. */
void cli_choose_objective(const cli_args *args, const gbt_table_contents *contents,
                          gbt_params *params);

#endif
