/* Charts the scores stored in training, the score on the given data, and the total gain of each
 * round's splits. */
#include "learning.h"

#include "../common/macros.h"
#include "../common/messages.h"
#include "../model/scores.h"
#include "../model/text.h"
#include "chart.h"
#include "context.h"

#include <stdlib.h>
#include <string.h>

#define HISTORY_PREFIX "gbt.history."
/* Each evaluation is a pass over the data. */
#define MAX_EVALUATIONS 24

/* Returns "valid-auc" for the attribute "gbt.history.valid-auc", or null for other attributes. */
static const char *score_name(const gbt_model *model, size_t attribute) {
    const char *name = gbt_model_attribute_name(model, attribute);
    size_t length = strlen(HISTORY_PREFIX);
    bool is_history = strncmp(name, HISTORY_PREFIX, length) == 0 && strchr(name, '-');
    return is_history ? name + length : NULL;
}

static const char *metric_of(const char *score) {
    return strchr(score, '-') + 1;
}

/* A history lists the model's last rounds. */
static void add_history(cli_chart *chart, const gbt_model *model, size_t attribute) {
    const char *score = score_name(model, attribute);
    const char *text = gbt_model_attribute(model, gbt_model_attribute_name(model, attribute));
    cli_string set = {""};
    cli_string_append(&set, "%.*s", (int)(metric_of(score) - 1 - score), score);
    cli_series *series = cli_add_series(chart, set.text, strlen(text));
    for (char *end = NULL;; text = end) {
        double value = strtod(text, &end);
        if (end == text) {
            break;
        }
        series->points[series->count++].y = value;
    }
    double first = (double)gbt_model_round_count(model) - (double)series->count + 1;
    for (size_t i = 0; i < series->count; i++) {
        series->points[i].x = first + (double)i;
    }
}

static bool has_metric(const gbt_model *model, size_t attribute, const char *metric) {
    const char *score = score_name(model, attribute);
    return score && strcmp(metric_of(score), metric) == 0;
}

/* Every set that was scored by this metric, on one chart. */
static void chart_history(const cli_page *page, const char *metric) {
    cli_chart chart = {.x_name = "rounds", .integer_x = true};
    cli_string_append(&chart.title, "%s during training",
                      cli_truncate(metric, CLI_MAX_NAME_LENGTH).text);
    for (size_t i = 0; gbt_model_attribute_name(page->model, i); i++) {
        if (has_metric(page->model, i, metric) && chart.series_count < CLI_MAX_SERIES) {
            add_history(&chart, page->model, i);
        }
    }
    cli_finish_chart(page->out, &chart);
}

static void chart_histories(const cli_page *page) {
    const char *charted[8];
    size_t count = 0;
    for (size_t i = 0; gbt_model_attribute_name(page->model, i); i++) {
        bool is_new = score_name(page->model, i) && count < CLI_COUNT_OF(charted);
        for (size_t j = 0; is_new && j < count; j++) {
            is_new = !has_metric(page->model, i, charted[j]);
        }
        if (is_new) {
            charted[count] = metric_of(score_name(page->model, i));
            chart_history(page, charted[count++]);
        }
    }
}

/* The rounds that are scored lie closer together at the start, where the curve bends. */
static void chart_scores(const cli_page *page) {
    size_t rounds = gbt_model_round_count(page->model);
    cli_chart chart = {.x_name = "rounds", .integer_x = true};
    cli_series *series = cli_add_series(&chart, page->data_name, MAX_EVALUATIONS);
    gbt_predict_options options = {0};
    gbt_evaluation metric = cli_main_score(page->model, page->data);
    gbt_evaluation score = metric;
    for (size_t i = 1; options.end_round < rounds; i++) {
        size_t spaced = rounds * i * i / MAX_EVALUATIONS / MAX_EVALUATIONS;
        options.end_round = spaced > i ? spaced : i;
        gbt_error error;
        gbt_evaluate(page->model, page->data, metric.metric, &options, &score, &error);
        cli_check(&error, page->data_name);
        series->points[series->count++] = (cli_point){(double)options.end_round, score.value};
    }
    cli_string_append(&chart.title, "%s on the data", score.metric);
    cli_finish_chart(page->out, &chart);
}

static double total_gain(const gbt_model *model, size_t tree) {
    double total = 0;
    for (size_t index = 0; index < gbt_model_tree(model, tree).node_count; index++) {
        gbt_node node = gbt_model_node(model, tree, index);
        total += node.left ? node.gain : 0;
    }
    return total;
}

/* Needs only the trees, so models from other libraries have this chart too. */
static void chart_gains(const cli_page *page) {
    size_t rounds = gbt_model_round_count(page->model);
    size_t trees = gbt_model_tree_count(page->model);
    cli_chart chart = {
        .title = {"gain of each round's splits"}, .x_name = "rounds", .integer_x = true};
    cli_series *series = cli_add_series(&chart, "", rounds);
    for (; series->count < rounds; series->count++) {
        series->points[series->count] = (cli_point){(double)series->count + 1, 0};
    }
    for (size_t tree = 0; tree < trees; tree++) {
        series->points[tree * rounds / trees].y += total_gain(page->model, tree);
    }
    cli_finish_chart(page->out, &chart);
}

void cli_report_learning(const cli_page *page) {
    chart_histories(page);
    if (gbt_model_tree_count(page->model) > 0) {
        if (page->data) {
            chart_scores(page);
        }
        chart_gains(page);
    }
}
