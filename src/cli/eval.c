/* gbt eval: scores a saved model on labelled data. */
#include "cli.h"

#include <stdlib.h>

/* One for each --metric, or else the objective's own. Returns how many. */
static size_t evaluate(const cli_args *args, const gbt_model *model, const gbt_data *data,
                       const gbt_predict_options *options, gbt_evaluation *results) {
    size_t count = 0;
    size_t place = 0;
    const char *metric = cli_next_value(args, "--metric", &place);
    do {
        gbt_error error;
        gbt_evaluate(model, data, metric, options, &results[count++], &error);
        cli_check(&error, NULL);
        metric = cli_next_value(args, "--metric", &place);
    } while (metric);
    return count;
}

static void run(const cli_args *args) {
    gbt_model *model = cli_load_model(args->operands[0]);
    gbt_predict_options options = {.end_round = cli_end_round(args, model),
                                   .nthread = (int)cli_count(args, "--threads", 0)};
    gbt_table_options reading = {.model = model, .nthread = options.nthread};
    gbt_table *table = cli_load_table(args, args->operands[1], reading);
    gbt_table_contents contents = gbt_table_describe(table);
    gbt_data *data = cli_make_data(&contents, args->operands[1]);
    cli_warn_of_losses(&contents, args->operands[1]);

    gbt_evaluation *results = cli_resize(NULL, args->option_count, sizeof *results);
    size_t count = evaluate(args, model, data, &options, results);
    puts("metric,value");
    for (size_t i = 0; i < count; i++) {
        printf("%s,%.9g\n", results[i].metric, results[i].value);
    }
    free(results);
    gbt_data_free(data);
    gbt_table_free(table);
    gbt_model_free(model);
}

static const cli_option options[] = {
    {"--metric", "NAME", "such as auc; repeat it for more; by default the objective's own"},
    {"--rounds", "COUNT", "use only the first rounds; \"best\" for those up to best_iteration"},
    {"--threads", "COUNT", "by default, every processor that may be used"},
    {NULL, NULL, NULL},
};

const cli_command cli_eval = {
    .name = "eval",
    .operands = "MODEL DATA",
    .least_operands = 2,
    .most_operands = 2,
    .summary = "Score a model on a table with labels",
    .options = {options, cli_column_options, cli_file_options},
    .run = run,
};
