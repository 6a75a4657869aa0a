/* Draws line and dot charts. */
#include "chart.h"

#include "../common/memory.h"
#include "../common/messages.h"
#include "../model/text.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* The size of the SVG, and the edges of the plot. It is small, so that its text is legible on a
 * phone. */
enum {
    WIDTH = 380,
    HEIGHT = 260,
    LEFT = 52,
    RIGHT = 364,
    TOP = 10,
    BOTTOM = 220
};

#define MAX_TICK_STEPS 6

void cli_put_html(FILE *out, const char *text) {
    while (*text) {
        size_t control = cli_control_length(text);
        if (strchr("<>&\"'", *text)) {
            fprintf(out, "&#%d;", *text);
        } else {
            fputc(control ? '?' : *text, out);
        }
        text += control ? control : 1;
    }
}

cli_range cli_empty_range(void) {
    return (cli_range){INFINITY, -INFINITY};
}

void cli_widen(cli_range *range, double value) {
    if (isfinite(value)) {
        range->low = fmin(range->low, value);
        range->high = fmax(range->high, value);
    }
}

/* An axis has a whole number of steps, each 1, 2 or 5 times a power of ten. */
typedef struct axis {
    double low, step;
    int steps;
    double from, to; /* SVG coordinates */
} axis;

static axis fit_axis(cli_range range, double min_step, double from, double to) {
    if (range.low > range.high) {
        range = (cli_range){0, 1};
    }
    double size = fmax(fabs(range.low), fabs(range.high));
    double span = fmax(range.high - range.low, size > 0 ? size / 1000 : 1);
    double rough = fmax(span / MAX_TICK_STEPS, min_step);
    double power = pow(10, floor(log10(rough)));
    double step = power * (rough <= power       ? 1
                           : rough <= 2 * power ? 2
                           : rough <= 5 * power ? 5
                                                : 10);
    double first = floor(range.low / step);
    return (axis){first * step, step, (int)fmax(ceil(range.high / step) - first, 1), from, to};
}

static double coordinate(const axis *along, double value) {
    double share = (value - along->low) / (along->steps * along->step);
    return along->from + share * (along->to - along->from);
}

static void put_tick_label(FILE *out, const axis *along, double value) {
    if (fabs(value) < along->step / 2) {
        fputs("0", out);
    } else if (fabs(value) >= 1e4 && along->step * 100 >= fabs(value)) {
        fputs(cli_short_number(value).text, out);
    } else {
        fprintf(out, "%.5g", value);
    }
    fputs("</text>\n", out);
}

static void draw_axes(FILE *out, const axis *x, const axis *y, const char *x_name) {
    for (int i = 0; i <= x->steps; i++) {
        double value = x->low + i * x->step;
        double at = coordinate(x, value);
        fprintf(out, "<path class=grid d='M%.1f %dV%d'/><text x=%.1f y=%d text-anchor=middle>", at,
                TOP, BOTTOM, at, BOTTOM + 15);
        put_tick_label(out, x, value);
    }
    for (int i = 0; i <= y->steps; i++) {
        double value = y->low + i * y->step;
        double at = coordinate(y, value);
        fprintf(out, "<path class=grid d='M%d %.1fH%d'/><text x=%d y=%.1f text-anchor=end>", LEFT,
                at, RIGHT, LEFT - 5, at + 4);
        put_tick_label(out, y, value);
    }
    fprintf(out, "<text x=%d y=%d text-anchor=middle>%s</text>\n", (LEFT + RIGHT) / 2, HEIGHT - 6,
            x_name);
}

static void draw_guide(FILE *out, cli_guide guide, const axis *y) {
    if (guide == CLI_DIAGONAL_GUIDE) {
        fprintf(out, "<path class=guide d='M%d %dL%d %d'/>\n", LEFT, BOTTOM, RIGHT, TOP);
    } else if (guide == CLI_ZERO_GUIDE) {
        fprintf(out, "<path class=guide d='M%d %.1fH%d'/>\n", LEFT, coordinate(y, 0), RIGHT);
    }
}

/* A dot is a stroke of no length with round ends. */
static void draw_series(FILE *out, const cli_chart *chart, size_t index, const axis *x,
                        const axis *y) {
    const cli_series *series = &chart->series[index];
    bool has_dots = chart->has_dots || series->count == 1;
    fprintf(out, "<path class='%s s%zu' d='", has_dots ? "dots" : "line", index);
    bool drawing = false;
    for (size_t i = 0; i < series->count; i++) {
        cli_point point = series->points[i];
        bool finite = isfinite(point.x) && isfinite(point.y);
        if (finite) {
            fprintf(out, "%c%.1f %.1f%s", drawing ? 'L' : 'M', coordinate(x, point.x),
                    coordinate(y, point.y), has_dots ? "h0" : "");
        }
        drawing = finite && !has_dots;
    }
    fputs("'/>\n", out);
}

static void write_legend(FILE *out, const cli_chart *chart) {
    fputs("<p class=legend>", out);
    for (size_t i = 0; i < chart->series_count; i++) {
        if (chart->series[i].name.text[0]) {
            fprintf(out, "<span><i class=s%zu></i>", i);
            cli_put_html(out, chart->series[i].name.text);
            fputs("</span> ", out);
        }
    }
    fputs("</p>", out);
}

cli_series *cli_add_series(cli_chart *chart, const char *name, size_t capacity) {
    cli_series *series = &chart->series[chart->series_count++];
    series->name = cli_truncate(name, CLI_MAX_NAME_LENGTH);
    series->points = cli_resize(NULL, capacity, sizeof *series->points);
    return series;
}

void cli_finish_chart(FILE *out, cli_chart *chart) {
    cli_range x_range = cli_empty_range();
    cli_range y_range = chart->guide == CLI_ZERO_GUIDE ? (cli_range){0, 0} : cli_empty_range();
    for (size_t i = 0; i < chart->series_count; i++) {
        for (size_t j = 0; j < chart->series[i].count; j++) {
            cli_widen(&x_range, chart->series[i].points[j].x);
            cli_widen(&y_range, chart->series[i].points[j].y);
        }
    }
    axis x = fit_axis(x_range, chart->integer_x, LEFT, RIGHT);
    axis y = fit_axis(y_range, 0, BOTTOM, TOP);
    fputs("<figure><figcaption>", out);
    cli_put_html(out, chart->title.text);
    fprintf(out, "</figcaption>\n<svg class=chart viewBox='0 0 %d %d'>\n", WIDTH, HEIGHT);
    draw_axes(out, &x, &y, chart->x_name);
    draw_guide(out, chart->guide, &y);
    for (size_t i = 0; i < chart->series_count; i++) {
        draw_series(out, chart, i, &x, &y);
        free(chart->series[i].points);
    }
    fputs("</svg>", out);
    write_legend(out, chart);
    fputs("</figure>\n", out);
}
