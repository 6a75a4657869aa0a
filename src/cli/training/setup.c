/* Chooses the objective from the labels, and applies --feature-weight. */
#include "setup.h"

#include "../common/arguments.h"
#include "../common/memory.h"
#include "../common/messages.h"
#include "../data/tables.h"
#include "../model/params.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

const cli_option cli_training_options[] = {
    {"--params", "FILE", "lines of name = value; the command line overrides them"},
    {"--feature-weight", "NAME=W", "a feature's weight in column sampling; 1 by default"},
    {"--quiet", NULL, "print only warnings and errors, as verbosity=0 does"},
    {NULL, NULL, NULL},
};

static bool classifies(const char *objective) {
    return strstr(objective, "binary:") || strstr(objective, "multi:") ||
           strstr(objective, ":logistic");
}

/* The library refuses such labels, but cannot suggest the command's option. */
static void warn_of_coded_classes(const gbt_table_contents *contents, const char *objective) {
    if (!strstr(objective, "binary:") || contents->x.layout != GBT_LAYOUT_DENSE) {
        return;
    }
    size_t count =
        contents->x.values && contents->options.label_columns == 1 ? contents->x.rows : 0;
    for (size_t row = 0; row < count; row++) {
        float label = contents->labels[row];
        if ((label < 0 && label != -1) || label > 1) {
            cli_warn("if the labels are codes for classes, name their column in --categorical too");
            return;
        }
    }
}

void cli_choose_objective(const cli_args *args, const gbt_table_contents *contents,
                          gbt_params *params) {
    gbt_data_options options = contents->options;
    if (options.class_count == 1) {
        cli_fail(CLI_FAILED, "every label is \"%s\"; classification needs two classes or more",
                 options.classes[0]);
    }
    if (options.class_count == 0) {
        warn_of_coded_classes(contents, params->objective);
        return;
    }
    if (!cli_has_param(args, "objective")) {
        bool binary = options.class_count == 2 && params->num_class == 0;
        params->objective = binary ? "binary:logistic" : "multi:softprob";
    } else if (!classifies(params->objective)) {
        cli_fail(CLI_FAILED,
                 "the labels are strings, such as \"%s\", which means classification, but the "
                 "objective is %s",
                 options.classes[0], params->objective);
    }
}

/* A feature without a name is matched by its number. */
static bool has_name(const gbt_table_contents *contents, size_t feature, const char *name,
                     size_t length) {
    const char *own = contents->options.features ? contents->options.features[feature].name : NULL;
    char number[32];
    snprintf(number, sizeof number, "%zu", feature);
    own = own ? own : number;
    return strlen(own) == length && strncmp(own, name, length) == 0;
}

static void set_feature_weight(const gbt_table_contents *contents, const char *setting,
                               float *weights) {
    const char *equals = strrchr(setting, '=');
    char *end = NULL;
    float weight = equals ? strtof(equals + 1, &end) : 0;
    if (!equals || end == equals + 1 || *end) {
        cli_fail(CLI_USAGE_ERROR, "--feature-weight takes NAME=NUMBER, not \"%s\"", setting);
    }
    for (size_t i = 0; i < contents->x.columns; i++) {
        if (has_name(contents, i, setting, (size_t)(equals - setting))) {
            weights[i] = weight;
            return;
        }
    }
    cli_fail(CLI_USAGE_ERROR, "--feature-weight %s names no feature", setting);
}

float *cli_feature_weights(const cli_args *args, const gbt_table_contents *contents) {
    if (!cli_option_value(args, "--feature-weight")) {
        return NULL;
    }
    float *weights = cli_resize(NULL, contents->x.columns, sizeof *weights);
    for (size_t i = 0; i < contents->x.columns; i++) {
        weights[i] = 1;
    }
    const char *setting = NULL;
    for (size_t cursor = 0; (setting = cli_next_option_value(args, "--feature-weight", &cursor));) {
        set_feature_weight(contents, setting, weights);
    }
    return weights;
}

gbt_data *cli_training_data(const cli_args *args, gbt_table_contents contents) {
    float *weights = cli_feature_weights(args, &contents);
    contents.options.feature_weights = weights;
    gbt_data *data = cli_make_data(&contents, args->operands[0]);
    free(weights);
    return data;
}
