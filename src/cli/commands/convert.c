/* gbt convert: saves a model in another format. */
#include "../common/arguments.h"
#include "../common/messages.h"
#include "../common/output.h"
#include "../model/changes.h"
#include "../model/load.h"

static void run(const cli_args *args) {
    const char *input[] = {args->operands[0], NULL};
    cli_args inputs = *args;
    inputs.operands = input;
    cli_check_model_path(&inputs, args->operands[1]);
    gbt_model *model =
        cli_load_changed_model(args, cli_option_value(args, "--no-statistics") != NULL);
    gbt_error error;
    cli_save_model(model, args->operands[1], &error);
    cli_check(&error, NULL);
    gbt_model_free(model);
}

static const cli_option options[] = {
    {"--no-statistics", NULL,
     "drop gains, covers and training history, which predicting does not need"},
    {NULL, NULL, NULL},
};

const cli_command cli_convert = {
    .name = "convert",
    .operands = "IN OUT",
    .min_operands = 2,
    .max_operands = 2,
    .summary = "Write a model as .json, .ubj or .gbt, whole or in part",
    .options = {options, cli_change_options, cli_model_options},
    .run = run,
};
