/* gbt report: one page of HTML about a model. */
#include "../common/arguments.h"
#include "../common/messages.h"
#include "../common/output.h"
#include "../common/paths.h"
#include "../data/tables.h"
#include "../data/warnings.h"
#include "../model/importance.h"
#include "../model/load.h"
#include "../report/context.h"
#include "../report/page.h"

#include <string.h>

#define FEATURES_SHOWN 20

static size_t choose_index(const cli_args *args, const char *option, size_t count) {
    size_t index = cli_option_count(args, option, 0);
    if (cli_option_value(args, option) && index >= count) {
        cli_fail(CLI_USAGE_ERROR, "%s is %zu, but the model has %zu, counted from 0", option, index,
                 count);
    }
    return index;
}

/* A class's name goes before a number, as a column's does. Two classes share one output. */
static size_t choose_output(const cli_args *args, const gbt_model *model) {
    const char *wanted = cli_option_value(args, "--class");
    size_t outputs = gbt_model_output_count(model);
    for (size_t i = 0; wanted && outputs > 1 && gbt_model_class_name(model, i); i++) {
        if (strcmp(gbt_model_class_name(model, i), wanted) == 0) {
            return i;
        }
    }
    return choose_index(args, "--class", outputs);
}

static void run(const cli_args *args) {
    const char *data_path = args->operands[1];
    cli_check_output_path(args, cli_option_value(args, "-o"));
    gbt_model *model = cli_read_model(args, args->operands[0]);
    cli_page page = {.model = model,
                     .tree = choose_index(args, "--tree", gbt_model_tree_count(model)),
                     .output = choose_output(args, model),
                     .features = cli_option_count(args, "--top", FEATURES_SHOWN)};
    cli_importances importances = cli_find_importances(args, model);
    gbt_table *table = NULL;
    gbt_data *data = NULL;
    if (data_path) {
        table = cli_load_table(args, data_path, (gbt_table_options){.model = model});
        page.table = gbt_table_describe(table);
        page.data = data = cli_make_data(&page.table, data_path);
        page.data_name = cli_file_name(cli_path_name(data_path));
        cli_warn_of_skipped(&page.table, data_path);
    }
    page.out = cli_open_output(cli_option_value(args, "-o"));
    cli_write_page(&page, cli_file_name(args->operands[0]), &importances);
    cli_close_output(page.out);
    gbt_data_free(data);
    gbt_table_free(table);
    cli_free_importances(importances);
    gbt_model_free(model);
}

static const cli_option options[] = {
    {"-o", "FILE", "where to write the page; standard output by default"},
    {"--tree", "NUMBER", "the tree to draw, counting from 0"},
    {"--class", "CLASS", "the class or output to chart, by name or counting from 0"},
    {NULL, NULL, NULL},
};

const cli_command cli_report = {
    .name = "report",
    .operands = "MODEL [DATA]",
    .min_operands = 1,
    .max_operands = 2,
    .summary = "Write a web page about a model and its results on a table",
    .options = {options, cli_importance_options, cli_model_options, cli_column_options,
                cli_file_options},
    .run = run,
};
