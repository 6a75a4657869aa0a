/* Training parameters from the command line. */
#include "cli.h"

#include <string.h>

gbt_params cli_params(const cli_args *args) {
    gbt_params params = gbt_default_params();
    for (size_t i = 0; i < args->param_count; i++) {
        gbt_error error;
        gbt_params_set_borrowed(&params, args->params[i].name, args->params[i].value, &error);
        cli_check(&error, NULL);
    }
    return params;
}

static bool was_given(const cli_args *args, const char *name) {
    for (size_t i = 0; i < args->param_count; i++) {
        if (strcmp(args->params[i].name, name) == 0) {
            return true;
        }
    }
    return false;
}

static bool classifies(const char *objective) {
    return strstr(objective, "binary:") || strstr(objective, "multi:") ||
           strstr(objective, ":logistic");
}

void cli_fit_objective(const cli_args *args, const gbt_table *table, gbt_params *params) {
    gbt_data_options options = gbt_table_view(table).options;
    if (options.class_count == 1) {
        cli_fail(CLI_FAILED, "every label is \"%s\"; classification needs two classes or more",
                 options.classes[0]);
    }
    if (options.class_count == 0) {
        return;
    }
    if (!was_given(args, "objective")) {
        bool binary = options.class_count == 2 && params->num_class == 0;
        params->objective = binary ? "binary:logistic" : "multi:softprob";
    } else if (!classifies(params->objective)) {
        cli_fail(CLI_FAILED,
                 "the labels are text, such as \"%s\", which means classification, but the "
                 "objective is %s",
                 options.classes[0], params->objective);
    }
}
