/* gbt inspect: prints a summary of a model and its most important features. */
#include "../common/arguments.h"
#include "../common/messages.h"
#include "../common/output.h"
#include "../model/importance.h"
#include "../model/load.h"
#include "../model/overview.h"
#include "../model/text.h"

#include <stdio.h>
#include <string.h>

#define TOPIC_WIDTH 12
#define LINE_WIDTH 79
#define FEATURES_SHOWN 12
#define MAX_NAME_SHOWN 27

/* Breaks lines between parameters, so that they fit a terminal. */
static void print_wrapped(char *settings) {
    size_t used = 0;
    for (const char *setting = strtok(settings, " "); setting; setting = strtok(NULL, " ")) {
        if (used > 0 && TOPIC_WIDTH + used + 1 + strlen(setting) > LINE_WIDTH) {
            printf("\n%*s", TOPIC_WIDTH, "");
            used = 0;
        }
        fputs(used > 0 ? " " : "", stdout);
        cli_put_string(stdout, setting);
        used += (used > 0) + strlen(setting);
    }
}

static void print_facts(const gbt_model *model) {
    cli_facts facts = cli_model_facts(model);
    for (size_t i = 0; i < facts.count; i++) {
        cli_fact *fact = &facts.list[i];
        printf("%-*s", TOPIC_WIDTH, fact->topic);
        if (strcmp(fact->topic, "parameters") == 0) {
            print_wrapped(fact->value.text);
        } else {
            cli_put_string(stdout, fact->value.text);
        }
        putchar('\n');
    }
}

/* The name comes last, so that its width cannot misalign the columns. */
static void print_feature(const gbt_model *model, const cli_importances *importances,
                          size_t feature, size_t max_length) {
    for (size_t kind = 0; kind < importances->kinds; kind++) {
        printf("%*s", kind < GBT_IMPORTANCE_TOTAL_GAIN ? 9 : 12,
               cli_short_number(importances->values[kind][feature]).text);
    }
    fputs("  ", stdout);
    cli_string name = cli_feature_name(model, feature, max_length);
    cli_put_string(stdout, name.text);
    putchar('\n');
}

static void print_importances(const cli_args *args, const gbt_model *model,
                              const cli_importances *importances) {
    size_t shown = cli_option_count(args, "--top", FEATURES_SHOWN);
    shown = shown < importances->used ? shown : importances->used;
    if (shown > 0) {
        putchar('\n');
        for (size_t kind = 0; kind < importances->kinds; kind++) {
            printf("%*s", kind < GBT_IMPORTANCE_TOTAL_GAIN ? 9 : 12, cli_importance_names[kind]);
        }
        puts("  feature");
    }
    size_t max_length = cli_option_value(args, "--top") ? CLI_MAX_NAME_LENGTH : MAX_NAME_SHOWN;
    for (size_t i = 0; i < shown; i++) {
        print_feature(model, importances, importances->ranking[i].feature, max_length);
    }
    size_t unused = gbt_model_feature_count(model) - importances->used;
    if (shown < importances->used) {
        printf("\n%zu more in use (--top shows them), %zu unused\n", importances->used - shown,
               unused);
    } else if (unused > 0) {
        printf("\n%zu feature%s unused\n", unused, cli_plural(unused));
    }
}

static void run(const cli_args *args) {
    cli_check_output_path(args, NULL);
    gbt_model *model = cli_read_model(args, args->operands[0]);
    cli_importances importances = cli_find_importances(args, model);
    print_facts(model);
    print_importances(args, model, &importances);
    cli_free_importances(importances);
    gbt_model_free(model);
}

const cli_command cli_inspect = {
    .name = "inspect",
    .operands = "MODEL",
    .min_operands = 1,
    .max_operands = 1,
    .summary = "Show a model's size and its most important features",
    .options = {cli_importance_options, cli_model_options},
    .run = run,
};
