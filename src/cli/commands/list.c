/* The table of commands, in the order that help shows them. */
#include "list.h"

#include "../common/arguments.h"

extern const cli_command cli_train, cli_predict, cli_eval, cli_cv, cli_list_params;
extern const cli_command cli_inspect, cli_dump, cli_report, cli_convert, cli_embed;

const cli_command *const cli_commands[] = {
    &cli_train,  &cli_predict, &cli_eval,  &cli_cv,          &cli_inspect, &cli_dump,
    &cli_report, &cli_convert, &cli_embed, &cli_list_params, NULL,
};
