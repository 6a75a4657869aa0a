/* Compares predictions with labels: ROC curves for a classifier, or residuals for a regression. */
#include "fit.h"

#include "../common/memory.h"
#include "../common/messages.h"
#include "../model/text.h"
#include "chart.h"
#include "context.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define MAX_DOTS 3000
/* A ROC curve gets a new point once it has moved this far, as a fraction of the axes. */
#define MIN_ROC_STEP 0.004

typedef struct scored_row {
    float score, weight;
    float share; /* of the weight that is positive: mostly 0 or 1 */
} scored_row;

/* Returns rows x outputs predictions for the data. The caller frees them. */
static float *predict_data(const cli_page *page, gbt_output output) {
    gbt_predict_options options = {.output = output,
                                   .base_margin = page->table.options.base_margin};
    size_t count = gbt_predict_out_count(page->model, page->table.x.rows, &options);
    float *values = cli_resize(NULL, count, sizeof *values);
    gbt_error error;
    gbt_predict(page->model, page->table.x, &options, values, count, &error);
    cli_check(&error, page->data_name);
    return values;
}

/* Returns the label for an output. The outputs of a quantile model share one. */
static float label_of(const cli_page *page, size_t row, size_t output) {
    size_t columns = page->table.options.label_columns;
    return page->table.labels[columns > 1 ? row * columns + output : row];
}

static bool is_multiclass(const gbt_model *model) {
    return strncmp(gbt_model_objective(model), "multi:", strlen("multi:")) == 0;
}

/* Returns the log odds of one class from the margins, since multi:softmax has no probabilities. */
static float class_score(const float *margins, size_t classes, size_t chosen) {
    double odds_against = 0;
    for (size_t other = 0; other < classes; other++) {
        odds_against += other == chosen ? 0 : exp((double)margins[other] - margins[chosen]);
    }
    return (float)-log(odds_against);
}

static int compare_scores(const void *a, const void *b) {
    float first = ((const scored_row *)a)->score;
    float second = ((const scored_row *)b)->score;
    return (first < second) - (first > second);
}

/* Sorts by descending score. Binary labels may be -1 and 1. */
static void rank_rows(const cli_page *page, const float *margins, size_t output, scored_row *rows) {
    size_t outputs = gbt_model_output_count(page->model);
    const float *weights = page->table.options.weights;
    bool multiclass = is_multiclass(page->model);
    for (size_t row = 0; row < page->table.x.rows; row++) {
        const float *own = margins + row * outputs;
        float label = label_of(page, row, output);
        rows[row].score = multiclass ? class_score(own, outputs, output) : own[output];
        rows[row].weight = weights ? weights[row] : 1;
        rows[row].share = multiclass ? (float)(label == (float)output) : fmaxf(label, 0);
    }
    qsort(rows, page->table.x.rows, sizeof *rows, compare_scores);
}

static cli_point add_row(cli_point sums, scored_row row) {
    return (cli_point){sums.x + row.weight * (1.0 - row.share), sums.y + row.weight * row.share};
}

/* Returns the area under the curve, or NaN unless there are positive and negative rows. Rows with
 * equal scores make one straight segment. */
static double trace_roc(const scored_row *rows, size_t count, cli_series *curve) {
    cli_point total = {0, 0};
    for (size_t i = 0; i < count; i++) {
        total = add_row(total, rows[i]);
    }
    cli_point sums = {0, 0};
    cli_point before = {0, 0};
    double area = 0;
    curve->points[curve->count++] = before;
    for (size_t i = 0; i < count; i++) {
        sums = add_row(sums, rows[i]);
        if (i + 1 < count && rows[i + 1].score == rows[i].score) {
            continue;
        }
        cli_point now = {sums.x / total.x, sums.y / total.y};
        cli_point drawn = curve->points[curve->count - 1];
        if (now.x - drawn.x + now.y - drawn.y >= MIN_ROC_STEP || i + 1 == count) {
            curve->points[curve->count++] = now;
        }
        area += (now.x - before.x) * (now.y + before.y) / 2;
        before = now;
    }
    return area;
}

/* Draws one-vs-rest curves for up to CLI_MAX_SERIES classes, starting at `page->output`. */
static void chart_roc(const cli_page *page) {
    size_t outputs = gbt_model_output_count(page->model);
    size_t count = page->table.x.rows;
    float *margins = predict_data(page, GBT_OUTPUT_MARGIN);
    scored_row *rows = cli_resize(NULL, count, sizeof *rows);
    cli_chart chart = {.title = {"ROC: true positive rate"},
                       .x_name = "false positive rate",
                       .guide = CLI_DIAGONAL_GUIDE};
    for (size_t i = 0; i < outputs && i < CLI_MAX_SERIES; i++) {
        size_t output = (page->output + i) % outputs;
        rank_rows(page, margins, output, rows);
        cli_series *curve =
            cli_add_series(&chart, cli_output_name(page->model, output).text, count + 1);
        double area = trace_roc(rows, count, curve);
        cli_string_append(&curve->name, "%s", curve->name.text[0] ? ": " : "");
        if (isnan(area)) {
            cli_string_append(&curve->name, "no curve without positive and negative rows");
        } else {
            cli_string_append(&curve->name, "AUC %.4f", area);
        }
    }
    cli_finish_chart(page->out, &chart);
    free(rows);
    free(margins);
}

static void chart_residuals(const cli_page *page) {
    size_t outputs = gbt_model_output_count(page->model);
    size_t count = page->table.x.rows;
    size_t dots = count < MAX_DOTS ? count : MAX_DOTS;
    float *values = predict_data(page, GBT_OUTPUT_VALUE);
    cli_chart chart = {.title = {"residuals: label minus prediction"},
                       .x_name = "prediction",
                       .has_dots = true,
                       .guide = CLI_ZERO_GUIDE};
    cli_series *series =
        cli_add_series(&chart, cli_output_name(page->model, page->output).text, dots);
    cli_string_append(&series->name, "%s%zu of %zu rows", series->name.text[0] ? ": " : "", dots,
                      count);
    for (size_t i = 0; i < dots; i++) {
        size_t row = (size_t)((uint64_t)i * count / dots);
        double value = values[row * outputs + page->output];
        double residual = label_of(page, row, page->output) - value;
        series->points[series->count++] = (cli_point){value, residual};
    }
    cli_finish_chart(page->out, &chart);
    free(values);
}

/* A ranking or a survival model predicts no label, so it has neither chart. */
void cli_report_fit(const cli_page *page) {
    const char *objective = gbt_model_objective(page->model);
    if (is_multiclass(page->model) || strstr(objective, "binary:")) {
        chart_roc(page);
    } else if (!strstr(objective, "rank:") && !strstr(objective, "survival:")) {
        chart_residuals(page);
    }
}
