/* The table of commands, in the order that help shows them. */
#include "cli.h"

const cli_command *const cli_commands[] = {
    &cli_train,  &cli_predict, &cli_eval,  &cli_cv,          &cli_inspect, &cli_dump,
    &cli_report, &cli_convert, &cli_embed, &cli_list_params, NULL,
};
