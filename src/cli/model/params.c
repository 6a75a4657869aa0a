/* Applies name=value settings to the defaults, or to the parameters stored in a model. */
#include "params.h"

#include "../common/arguments.h"
#include "../common/messages.h"

#include <string.h>

bool cli_has_param(const cli_args *args, const char *param) {
    for (size_t i = 0; i < args->param_count; i++) {
        if (strcmp(args->params[i].name, param) == 0) {
            return true;
        }
    }
    return false;
}

static gbt_params stored_params(const cli_args *args, const gbt_model *model) {
    gbt_params params = gbt_default_params();
    gbt_error error;
    gbt_model_params(model, &params, &error);
    cli_check(&error, NULL);
    /* Setting eval_metric appends to the list, but the user's metrics replace the stored ones. */
    if (cli_has_param(args, "eval_metric")) {
        gbt_params_set(&params, "eval_metric", "", NULL);
    }
    return params;
}

gbt_params cli_make_params(const cli_args *args, const gbt_model *model) {
    gbt_params params = model ? stored_params(args, model) : gbt_default_params();
    for (size_t i = 0; i < args->param_count; i++) {
        cli_setting given = args->params[i];
        gbt_error error;
        gbt_status status = gbt_params_set_borrowed(&params, given.name, given.value, &error);
        if (status != GBT_OK && given.line > 0) {
            cli_fail(CLI_USAGE_ERROR, "%s, line %zu: %s", cli_option_value(args, "--params"),
                     given.line, error.message);
        }
        cli_check(&error, NULL);
    }
    if (cli_option_value(args, "--quiet") || params.verbosity == 0) {
        cli_be_quiet();
    }
    return params;
}

void cli_check_label_upper(const cli_args *args, const gbt_params *params) {
    if (cli_option_value(args, "--label-upper") && strcmp(params->objective, "survival:aft") != 0) {
        cli_fail(CLI_USAGE_ERROR, "--label-upper has no effect without objective=survival:aft");
    }
}
