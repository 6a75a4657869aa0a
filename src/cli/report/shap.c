/* For each of the most important features, draws a dot for each row's SHAP value, coloured by the
 * feature's value in that row. */
#include "shap.h"

#include "../common/memory.h"
#include "../common/messages.h"
#include "../data/tables.h"
#include "../model/importance.h"
#include "../model/text.h"
#include "chart.h"
#include "context.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define MAX_ROWS 400
#define MAX_KEPT_RESULTS ((size_t)1 << 24)
/* A row has a result for every column, used or not, so wide rows are explained a few at a time. */
#define MAX_BATCH_RESULTS ((size_t)1 << 16)

enum {
    STRIP_HEIGHT = 30,
    SLICES = 80 /* of a strip; the dots in one slice stack up */
};

/* Evenly spaced rows of the data, in the columns that the model uses. */
typedef struct sample {
    size_t rows, columns;
    const cli_ranked_feature *features; /* of the columns */
    float *values, *shap_values;        /* rows x columns */
} sample;

/* A batch of the sampled rows, with all their columns. A table from a file is dense, or CSR with
 * 64-bit starts and 32-bit indices. */
typedef struct batch {
    gbt_matrix x;
    char *values;
    uint64_t *starts;
    uint32_t *indices;
} batch;

static batch make_batch(gbt_matrix table, size_t rows) {
    batch made = {table, cli_resize(NULL, rows * table.columns, cli_value_size(table)),
                  cli_resize(NULL, rows + 1, sizeof *made.starts),
                  cli_resize(NULL, rows * table.columns, sizeof *made.indices)};
    made.starts[0] = 0;
    made.x.values = made.values;
    made.x.starts = made.starts;
    made.x.indices = made.indices;
    return made;
}

static void add_row(batch *rows, gbt_matrix table, size_t row) {
    bool sparse = table.layout == GBT_LAYOUT_CSR;
    const uint64_t *starts = table.starts;
    size_t first = sparse ? (size_t)starts[row] : row * table.columns;
    size_t count = sparse ? (size_t)starts[row + 1] - first : table.columns;
    size_t index = (size_t)rows->starts[rows->x.rows];
    size_t size = cli_value_size(table);
    memcpy(rows->values + index * size, (const char *)table.values + first * size, count * size);
    for (size_t i = 0; i < count; i++) {
        rows->indices[index + i] =
            sparse ? ((const uint32_t *)table.indices)[first + i] : (uint32_t)i;
    }
    rows->starts[++rows->x.rows] = index + count;
}

static int compare_indices(const void *a, const void *b) {
    uint32_t first = *(const uint32_t *)a;
    uint32_t second = *(const uint32_t *)b;
    return (first > second) - (first < second);
}

static float value_in(const batch *rows, size_t row, uint32_t feature) {
    size_t count = (size_t)(rows->starts[row + 1] - rows->starts[row]);
    const uint32_t *found = bsearch(&feature, rows->indices + rows->starts[row], count,
                                    sizeof feature, compare_indices);
    if (!found) {
        return NAN;
    }
    size_t index = (size_t)(found - rows->indices);
    return rows->x.type == GBT_F64 ? (float)((const double *)rows->x.values)[index]
                                   : ((const float *)rows->x.values)[index];
}

/* `results` are one row's, for the page's output. */
static void keep_row(sample *sampled, size_t index, const batch *rows, size_t row,
                     const float *results) {
    for (size_t column = 0; column < sampled->columns; column++) {
        size_t feature = sampled->features[column].feature;
        sampled->values[index * sampled->columns + column] = value_in(rows, row, (uint32_t)feature);
        sampled->shap_values[index * sampled->columns + column] = results[feature];
    }
}

static void explain_sample(const cli_page *page, sample *sampled, gbt_error *error) {
    gbt_matrix table = page->table.x;
    size_t width = gbt_shap_out_count(page->model, 1, NULL);
    size_t max_rows = 1 + MAX_BATCH_RESULTS / (1 + table.columns + width);
    float *results = cli_resize(NULL, max_rows * width, sizeof *results);
    batch rows = make_batch(table, max_rows);
    for (size_t first = 0; first < sampled->rows && error->status == GBT_OK; first += max_rows) {
        rows.x.rows = 0;
        for (size_t i = first; i < sampled->rows && i < first + max_rows; i++) {
            add_row(&rows, table, (size_t)((uint64_t)i * table.rows / sampled->rows));
        }
        gbt_shap(page->model, rows.x, NULL, results, max_rows * width, error);
        for (size_t i = 0; i < rows.x.rows && error->status == GBT_OK; i++) {
            keep_row(sampled, first + i, &rows, i,
                     results + i * width + page->output * (table.columns + 1));
        }
    }
    free(rows.indices);
    free(rows.starts);
    free(rows.values);
    free(results);
}

static sample make_sample(const cli_page *page, const cli_importances *importances) {
    sample sampled = {.columns = importances->used, .features = importances->ranking};
    size_t max_rows = 1 + MAX_KEPT_RESULTS / (1 + sampled.columns);
    max_rows = max_rows < MAX_ROWS ? max_rows : MAX_ROWS;
    sampled.rows = page->table.x.rows < max_rows ? page->table.x.rows : max_rows;
    sampled.values = cli_resize(NULL, sampled.rows * sampled.columns, sizeof *sampled.values);
    sampled.shap_values =
        cli_resize(NULL, sampled.rows * sampled.columns, sizeof *sampled.shap_values);
    return sampled;
}

static float shap_value_of(const sample *sampled, size_t row, size_t column) {
    return sampled->shap_values[row * sampled->columns + column];
}

/* Ranks the sample's columns by mean absolute SHAP value, and widens `shap_values` to cover
 * them. */
static cli_ranked_feature *rank_by_shap(const sample *sampled, cli_range *shap_values) {
    double *means = cli_resize(NULL, sampled->columns, sizeof *means);
    for (size_t column = 0; column < sampled->columns; column++) {
        means[column] = 0;
        for (size_t row = 0; row < sampled->rows; row++) {
            means[column] += fabsf(shap_value_of(sampled, row, column)) / (double)sampled->rows;
            cli_widen(shap_values, shap_value_of(sampled, row, column));
        }
    }
    cli_ranked_feature *ranking = cli_rank_features(means, sampled->columns);
    free(means);
    return ranking;
}

/* Returns the CSS class for a value: v0 to v4 by its rank in the column, so that one outlier does
 * not give all other values the same colour. */
static const char *colour_of(const sample *sampled, size_t row, size_t column) {
    static const char *const colours[] = {"v0", "v1", "v2", "v3", "v4"};
    float value = sampled->values[row * sampled->columns + column];
    size_t below = 0;
    size_t above = 0;
    for (size_t other = 0; other < sampled->rows; other++) {
        below += sampled->values[other * sampled->columns + column] < value;
        above += sampled->values[other * sampled->columns + column] > value;
    }
    double rank = below + above > 0 ? (double)below / (double)(below + above) : 0.5;
    return isnan(value) ? "unordered" : colours[lround(4 * rank)];
}

static double share_of(cli_range range, double value) {
    return (value - range.low) / (range.high - range.low);
}

/* Dots that would hide each other go above and below in turn, and wrap round at the edge. */
static void draw_strip(const cli_page *page, const sample *sampled, size_t column,
                       cli_range shap_values) {
    FILE *out = page->out;
    bool ordered =
        gbt_model_feature(page->model, sampled->features[column].feature).kind == GBT_NUMERIC;
    fprintf(out, "<svg height=%d><rect class=zero x=%.1f%% width=1 height=%d />\n", STRIP_HEIGHT,
            100 * share_of(shap_values, 0), STRIP_HEIGHT);
    int stacked[SLICES + 1] = {0};
    for (size_t row = 0; row < sampled->rows; row++) {
        double share = share_of(shap_values, shap_value_of(sampled, row, column));
        if (isfinite(share)) {
            int index = stacked[(size_t)(share * SLICES)]++;
            int rise = (index + 1) / 2 % (STRIP_HEIGHT / 2 - 2) * (index % 2 ? 1 : -1);
            fprintf(out, "<circle class=%s cx=%.1f%% cy=%d r=2 />",
                    ordered ? colour_of(sampled, row, column) : "unordered", 100 * share,
                    STRIP_HEIGHT / 2 + rise);
        }
    }
    fputs("</svg>", out);
}

static void write_summary(const cli_page *page, const sample *sampled) {
    FILE *out = page->out;
    cli_range shap_values = {0, 0};
    cli_ranked_feature *ranking = rank_by_shap(sampled, &shap_values);
    cli_string output = cli_output_name(page->model, page->output);
    fprintf(out, "What each feature adds to the margin%s", output.text[0] ? " of " : "");
    cli_put_html(out, output.text);
    fprintf(out,
            ", in %zu row%s.</p>\n<p class=legend><span><i class=v0></i>low value</span> <span><i "
            "class=v4></i>high value</span> <span><i class=unordered></i>missing, or a category"
            "</span></p>\n<table>\n<tr><th>feature<th class=strip><span>%s</span>%s<th>mean "
            "magnitude\n",
            sampled->rows, cli_plural(sampled->rows), cli_short_number(shap_values.low).text,
            cli_short_number(shap_values.high).text);
    for (size_t i = 0; i < page->features && i < sampled->columns && ranking[i].score > 0; i++) {
        fputs("<tr><td>", out);
        size_t feature = sampled->features[ranking[i].feature].feature;
        cli_put_html(out, cli_feature_name(page->model, feature, CLI_MAX_NAME_LENGTH).text);
        fputs("<td>", out);
        draw_strip(page, sampled, ranking[i].feature, shap_values);
        fprintf(out, "<td>%s\n", cli_short_number(ranking[i].score).text);
    }
    fputs("</table>\n", out);
    free(ranking);
}

/* A model that cannot be explained still gets the rest of its report, and the reason. */
void cli_report_shap(const cli_page *page, const cli_importances *importances) {
    sample sampled = make_sample(page, importances);
    gbt_error error = {GBT_OK, ""};
    explain_sample(page, &sampled, &error);
    fputs("<h2>SHAP values</h2>\n<p class=note>", page->out);
    if (error.status == GBT_ERROR_UNSUPPORTED) {
        cli_put_html(page->out, error.message);
        fputs("</p>\n", page->out);
    } else {
        cli_check(&error, page->data_name);
        write_summary(page, &sampled);
    }
    free(sampled.shap_values);
    free(sampled.values);
}
