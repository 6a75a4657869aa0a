/* gbt eval: scores a saved model on labelled data. */
#include "../common/arguments.h"
#include "../common/output.h"
#include "../data/tables.h"
#include "../data/warnings.h"
#include "../model/changes.h"
#include "../model/load.h"
#include "../model/params.h"
#include "../model/scores.h"

#include <stdio.h>
#include <stdlib.h>

/* All scores are computed before any is printed, so that a failure leaves no output. */
static void print_scores(const gbt_model *model, const gbt_data *data, gbt_list metrics,
                         const gbt_predict_options *options) {
    size_t count = 0;
    gbt_evaluation *results = cli_score_all(model, data, metrics, options, &count);
    puts("metric,value");
    for (size_t i = 0; i < count; i++) {
        printf("%s,%.9g\n", results[i].metric, results[i].value);
    }
    free(results);
}

static void run(const cli_args *args) {
    cli_check_output_path(args, NULL);
    gbt_model *model = cli_read_model(args, args->operands[0]);
    gbt_params params = cli_make_params(args, model);
    cli_check_label_upper(args, &params);
    gbt_predict_options options = {.end_round = cli_end_round(args, model),
                                   .nthread = params.nthread};
    gbt_table_options reading = {.model = model, .nthread = options.nthread};
    gbt_table *table = cli_load_table(args, args->operands[1], reading);
    gbt_table_contents contents = gbt_table_describe(table);
    gbt_data *data = cli_make_data(&contents, args->operands[1]);
    cli_warn_of_skipped(&contents, args->operands[1]);
    cli_note_positive_class(model);
    print_scores(model, data, params.eval_metric, &options);
    gbt_data_free(data);
    gbt_table_free(table);
    gbt_model_free(model);
}

static const cli_option options[] = {
    {"--rounds", "COUNT", "use only the first rounds; or best, or all"},
    {"eval_metric", "NAMES", "such as auc,error; by default those of training"},
    {"nthread", "COUNT", "by default, every processor that may be used"},
    {NULL, NULL, NULL},
};

const cli_command cli_eval = {
    .name = "eval",
    .operands = "MODEL DATA",
    .min_operands = 2,
    .max_operands = 2,
    .summary = "Score a model on a table with labels",
    .options = {options, cli_model_options, cli_column_options, cli_file_options},
    .run = run,
};
