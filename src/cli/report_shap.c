/* The report's SHAP summary: for each leading feature, a dot for what it adds to each row's margin,
 * coloured by the feature's value there. */
#include "report.h"

#include <math.h>
#include <stdlib.h>

#define MOST_ROWS 400
#define MOST_RESULTS ((size_t)1 << 24)

enum {
    STRIP_HEIGHT = 30,
    SLICES = 80 /* of a strip; the dots in one slice stack up */
};

/* Evenly spaced rows of the data, and their explanations. */
typedef struct sample {
    size_t rows, columns;
    float *values;        /* rows x columns */
    float *results;       /* as gbt_shap gives them */
    size_t width, offset; /* the results of a row, and where those of the page's output start */
} sample;

/* A table from a file is of floats, dense or with 64-bit starts and 32-bit indices. */
static void copy_row(gbt_matrix x, size_t row, float *out) {
    const float *values = x.values;
    bool sparse = x.layout == GBT_LAYOUT_CSR;
    for (size_t column = 0; column < x.columns; column++) {
        out[column] = sparse ? NAN : values[row * x.columns + column];
    }
    const uint64_t *starts = x.starts;
    const uint32_t *indices = x.indices;
    for (uint64_t entry = sparse ? starts[row] : 0; sparse && entry < starts[row + 1]; entry++) {
        out[indices[entry]] = values[entry];
    }
}

static sample draw_sample(const cli_page *page) {
    gbt_matrix x = page->table.x;
    sample drawn = {.columns = x.columns,
                    .width = gbt_shap_out_count(page->model, 1, NULL),
                    .offset = page->output * (x.columns + 1)};
    size_t most = 1 + MOST_RESULTS / (1 + drawn.width);
    most = most < MOST_ROWS ? most : MOST_ROWS;
    drawn.rows = x.rows < most ? x.rows : most;
    drawn.values = cli_resize(NULL, drawn.rows * x.columns, sizeof *drawn.values);
    drawn.results = cli_resize(NULL, drawn.rows * drawn.width, sizeof *drawn.results);
    for (size_t i = 0; i < drawn.rows; i++) {
        copy_row(x, (size_t)((uint64_t)i * x.rows / drawn.rows), drawn.values + i * x.columns);
    }
    return drawn;
}

static float effect_of(const sample *drawn, size_t row, size_t feature) {
    return drawn->results[row * drawn->width + drawn->offset + feature];
}

/* By the mean size of their effects. `effects` is widened to hold them all. */
static cli_ranked_feature *rank_by_effect(const sample *drawn, cli_range *effects) {
    double *means = cli_resize(NULL, drawn->columns, sizeof *means);
    for (size_t feature = 0; feature < drawn->columns; feature++) {
        means[feature] = 0;
        for (size_t row = 0; row < drawn->rows; row++) {
            means[feature] += fabsf(effect_of(drawn, row, feature)) / (double)drawn->rows;
            cli_widen(effects, effect_of(drawn, row, feature));
        }
    }
    cli_ranked_feature *ranking = cli_rank_features(means, drawn->columns);
    free(means);
    return ranking;
}

/* The style sheet's class for a value: v0 to v4 by its rank in the column, so that an outlier does
 * not wash out the rest. */
static const char *shade_of(const sample *drawn, size_t row, size_t feature) {
    static const char *const shades[] = {"v0", "v1", "v2", "v3", "v4"};
    float value = drawn->values[row * drawn->columns + feature];
    size_t below = 0;
    size_t above = 0;
    for (size_t other = 0; other < drawn->rows; other++) {
        below += drawn->values[other * drawn->columns + feature] < value;
        above += drawn->values[other * drawn->columns + feature] > value;
    }
    double rank = below + above > 0 ? (double)below / (double)(below + above) : 0.5;
    return isnan(value) ? "unordered" : shades[lround(4 * rank)];
}

static double share_of(cli_range range, double value) {
    return (value - range.low) / (range.high - range.low);
}

/* Dots that would hide each other go above and below in turn, and wrap round at the edge. */
static void draw_strip(const cli_page *page, const sample *drawn, size_t feature,
                       cli_range effects) {
    FILE *out = page->out;
    bool ordered = gbt_model_feature(page->model, feature).kind == GBT_NUMERIC;
    fprintf(out, "<svg height=%d><rect class=zero x=%.1f%% width=1 height=%d />\n", STRIP_HEIGHT,
            100 * share_of(effects, 0), STRIP_HEIGHT);
    int stacked[SLICES + 1] = {0};
    for (size_t row = 0; row < drawn->rows; row++) {
        double share = share_of(effects, effect_of(drawn, row, feature));
        if (isfinite(share)) {
            int place = stacked[(size_t)(share * SLICES)]++;
            int rise = (place + 1) / 2 % (STRIP_HEIGHT / 2 - 2) * (place % 2 ? 1 : -1);
            fprintf(out, "<circle class=%s cx=%.1f%% cy=%d r=2 />",
                    ordered ? shade_of(drawn, row, feature) : "unordered", 100 * share,
                    STRIP_HEIGHT / 2 + rise);
        }
    }
    fputs("</svg>", out);
}

static void write_summary(const cli_page *page, const sample *drawn) {
    FILE *out = page->out;
    cli_range effects = {0, 0};
    cli_ranked_feature *ranking = rank_by_effect(drawn, &effects);
    cli_text output = cli_output_name(page->model, page->output);
    fprintf(out, "What each feature adds to the margin%s", output.text[0] ? " of " : "");
    cli_put_html(out, output.text);
    fprintf(out,
            ", in %zu row%s.</p>\n<p class=legend><span><i class=v0></i>low value</span> <span><i "
            "class=v4></i>high value</span> <span><i class=unordered></i>missing, or a category"
            "</span></p>\n<table>\n<tr><th>feature<th class=strip><span>%s</span>%s<th>mean size\n",
            drawn->rows, cli_plural(drawn->rows), cli_figure(effects.low).text,
            cli_figure(effects.high).text);
    for (size_t i = 0; i < page->features && i < drawn->columns && ranking[i].score > 0; i++) {
        fputs("<tr><td>", out);
        cli_put_html(out, cli_feature_name(page->model, ranking[i].feature, CLI_LONGEST_NAME).text);
        fputs("<td>", out);
        draw_strip(page, drawn, ranking[i].feature, effects);
        fprintf(out, "<td>%s\n", cli_figure(ranking[i].score).text);
    }
    fputs("</table>\n", out);
    free(ranking);
}

/* A model that cannot be explained still gets the rest of its report, and the reason. */
void cli_report_shap(const cli_page *page) {
    sample drawn = draw_sample(page);
    gbt_error error;
    gbt_shap(page->model, gbt_dense(drawn.values, drawn.rows, drawn.columns), NULL, drawn.results,
             drawn.rows * drawn.width, &error);
    fputs("<h2>SHAP values</h2>\n<p class=note>", page->out);
    if (error.status == GBT_ERROR_UNSUPPORTED) {
        cli_put_html(page->out, error.message);
        fputs("</p>\n", page->out);
    } else {
        cli_check(&error, page->data_name);
        write_summary(page, &drawn);
    }
    free(drawn.results);
    free(drawn.values);
}
