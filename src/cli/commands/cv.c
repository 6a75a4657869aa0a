/* gbt cv: cross-validates parameters, and writes each round's scores as CSV. */
#include "../common/arguments.h"
#include "../common/exchange.h"
#include "../common/messages.h"
#include "../common/output.h"
#include "../common/ranks.h"
#include "../data/summary.h"
#include "../data/tables.h"
#include "../model/params.h"
#include "../training/positions.h"
#include "../training/progress.h"
#include "../training/setup.h"

#include <stdio.h>

static int show_round(void *display, const gbt_progress *progress) {
    cli_progress_show(display, progress);
    return 0;
}

/* As in XGBoost, the table ends at the best round after early stopping. */
static void write_scores(FILE *out, const gbt_progress *progress) {
    fputs("round", out);
    for (size_t i = 0; i < progress->score_count; i++) {
        gbt_score score = progress->scores[i];
        fprintf(out, ",%s-%s-mean,%s-%s-std", score.set, score.metric, score.set, score.metric);
    }
    fputc('\n', out);
    for (size_t round = 0; round < progress->best_rounds; round++) {
        fprintf(out, "%zu", round + 1);
        for (size_t i = 0; i < progress->score_count; i++) {
            size_t index = round * progress->score_count + i;
            fprintf(out, ",%.9g,%.9g", progress->history[index], progress->deviations[index]);
        }
        fputc('\n', out);
    }
}

static void run(const cli_args *args) {
    cli_join_ranks();
    if (cli_ranks().size > 0) {
        cli_fail(CLI_USAGE_ERROR, "cv cannot run on several ranks; run it without mpirun");
    }
    cli_leave_ranks();
    gbt_params params = cli_make_params(args, NULL);
    cli_check_label_upper(args, &params);
    gbt_cv_options cv_options = {.folds = cli_option_count(args, "--folds", 5),
                                 .stratified = cli_option_value(args, "--stratified") != NULL};
    if (cv_options.folds < 2) {
        cli_fail(CLI_USAGE_ERROR, "--folds must be 2 or more");
    }
    if (cli_option_value(args, "--group") && cli_option_value(args, "--query")) {
        cli_fail(CLI_USAGE_ERROR,
                 "--group cannot be used with --query, whose rows stay together anyway");
    }
    if (cv_options.stratified &&
        (cli_option_value(args, "--group") || cli_option_value(args, "--query"))) {
        cli_fail(CLI_USAGE_ERROR, "--stratified cannot be used with --group or --query");
    }
    cli_check_output_path(args, cli_option_value(args, "-o"));
    gbt_table_options reading = {.nthread = params.nthread, .drop_id_columns = 1};
    gbt_table *table = cli_load_table(args, args->operands[0], reading);
    gbt_table_contents contents = gbt_table_describe(table);
    /* Groups are read as queries are, but their rows may be scattered. */
    if (cli_option_value(args, "--group")) {
        cv_options.group_ids = contents.options.query_ids;
        contents.options.query_ids = NULL;
    }
    gbt_data *data = cli_training_data(args, contents);
    cli_describe_table(args, gbt_table_describe(table), args->operands[0]);
    cli_check_positions(args, &params, &contents);
    cli_choose_objective(args, &contents, &params);
    cli_note("objective %s, %zu folds", params.objective, cv_options.folds);

    cli_progress display = cli_progress_start();
    params.on_round = show_round;
    params.user = &display;
    gbt_error error;
    gbt_cv *cv = gbt_cross_validate(&params, data, &cv_options, &error);
    cli_check(&error, NULL);
    gbt_progress progress = gbt_cv_progress(cv);
    cli_progress_end(&display, &progress);
    FILE *out = cli_open_output(cli_option_value(args, "-o"));
    write_scores(out, &progress);
    cli_close_output(out);
    gbt_cv_free(cv);
    gbt_data_free(data);
    gbt_table_free(table);
}

static const cli_option options[] = {
    {"--folds", "COUNT", "5 by default"},
    {"--stratified", NULL, "give each fold an even share of every label"},
    {"--group", "COLUMN", "keep the rows that share a value of this column in one fold"},
    {"-o", "FILE", "where to write; standard output by default"},
    {NULL, NULL, NULL},
};

const cli_command cli_cv = {
    .name = "cv",
    .operands = "DATA",
    .min_operands = 1,
    .max_operands = 1,
    .summary = "Cross-validate, and write each round's scores as CSV",
    .options = {options, cli_training_options, cli_column_options, cli_file_options},
    .takes_params = true,
    .run = run,
};
