/* Evaluates a model by a list of metrics. */
#include "scores.h"

#include "../common/arguments.h"
#include "../common/memory.h"
#include "../common/messages.h"
#include "params.h"

#include <stdlib.h>
#include <string.h>

static gbt_evaluation score(const gbt_model *model, const gbt_data *data, const char *metric,
                            const gbt_predict_options *options) {
    gbt_evaluation result;
    gbt_error error;
    gbt_evaluate(model, data, metric, options, &result, &error);
    cli_check(&error, NULL);
    return result;
}

gbt_evaluation *cli_score_all(const gbt_model *model, const gbt_data *data, gbt_list metrics,
                              const gbt_predict_options *options, size_t *count) {
    static const char between_names[] = ",[]()'\" ";
    char *names = metrics.borrowed
                      ? cli_format("%.*s", (int)metrics.borrowed_size, metrics.borrowed)
                      : cli_format("%s", metrics.text);
    gbt_evaluation *results = cli_resize(NULL, strlen(names), sizeof *results);
    *count = 0;
    const char *metric = strtok(names, between_names); /* null for the objective's own */
    do {
        results[(*count)++] = score(model, data, metric, options);
    } while (metric && (metric = strtok(NULL, between_names)));
    free(names);
    return results;
}

gbt_evaluation cli_main_score(const gbt_model *model, const gbt_data *data) {
    gbt_params params = cli_make_params(&(cli_args){0}, model);
    size_t count = 0;
    gbt_evaluation *results = cli_score_all(model, data, params.eval_metric, NULL, &count);
    gbt_evaluation last = results[count - 1];
    free(results);
    return last;
}
