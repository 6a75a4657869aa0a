/* gbt dump: a model's trees as text, JSON or Graphviz. */
#include "../common/arguments.h"
#include "../common/memory.h"
#include "../common/messages.h"
#include "../common/output.h"
#include "../model/load.h"

#include <stdio.h>
#include <stdlib.h>

/* The caller frees the text. */
static char *dump_tree(const gbt_model *model, size_t tree, const gbt_dump_options *options) {
    size_t size = 0;
    gbt_error error;
    gbt_model_dump(model, tree, options, NULL, 0, &size, &error);
    cli_check(&error, NULL);
    char *text = cli_resize(NULL, size, 1);
    gbt_model_dump(model, tree, options, text, size, &size, &error);
    cli_check(&error, NULL);
    return text;
}

static void write_tree(FILE *out, const gbt_model *model, size_t tree,
                       const gbt_dump_options *options) {
    char *text = dump_tree(model, tree, options);
    fprintf(out, "%s%s", text, options->format == GBT_DUMP_TEXT ? "" : "\n");
    free(text);
}

/* Separates the trees as XGBoost's dump_model does. Graphviz reads consecutive graphs. */
static void write_all_trees(FILE *out, const gbt_model *model, const gbt_dump_options *options) {
    size_t count = gbt_model_is_linear(model) ? 1 : gbt_model_tree_count(model);
    bool json = options->format == GBT_DUMP_JSON;
    fputs(json ? "[\n" : "", out);
    for (size_t tree = 0; tree < count; tree++) {
        if (options->format == GBT_DUMP_TEXT) {
            fprintf(out, "booster[%zu]:\n", tree);
        }
        fputs(json && tree > 0 ? ",\n" : "", out);
        write_tree(out, model, tree, options);
    }
    fputs(json ? "]\n" : "", out);
}

static void run(const cli_args *args) {
    static const char *const forms[] = {"text", "json", "dot", NULL};
    gbt_dump_options options = {.format =
                                    (gbt_dump_format)cli_option_choice(args, "--format", forms),
                                .with_statistics = cli_option_value(args, "--statistics") != NULL};
    cli_check_output_path(args, cli_option_value(args, "-o"));
    gbt_model *model = cli_read_model(args, args->operands[0]);
    FILE *out = cli_open_output(cli_option_value(args, "-o"));
    if (cli_option_value(args, "--tree")) {
        write_tree(out, model, cli_option_count(args, "--tree", 0), &options);
    } else {
        write_all_trees(out, model, &options);
    }
    cli_close_output(out);
    gbt_model_free(model);
}

static const cli_option options[] = {
    {"--format", "FORMAT", "text (the default), json, or dot for Graphviz"},
    {"--tree", "NUMBER", "only this tree, counting from 0"},
    {"--statistics", NULL, "add each node's gain and cover"},
    {"-o", "FILE", "where to write; standard output by default"},
    {NULL, NULL, NULL},
};

const cli_command cli_dump = {
    .name = "dump",
    .operands = "MODEL",
    .min_operands = 1,
    .max_operands = 1,
    .summary = "Write a model's trees as text, JSON or Graphviz",
    .options = {options, cli_model_options},
    .run = run,
};
