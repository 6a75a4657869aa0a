/* Text and charts in HTML with inline SVG. Colours and fonts are left to the page's style sheet. */
#ifndef CLI_CHART_H
#define CLI_CHART_H

#include "../model/text.h"

#include <stdbool.h>
#include <stdio.h>

/* Writes a string escaped for an HTML element or attribute. */
void cli_put_html(FILE *out, const char *text);

typedef struct cli_range {
    double low, high;
} cli_range;

/* A range that holds nothing yet. */
cli_range cli_empty_range(void);
/* Values that are not finite are ignored, here and in drawing. */
void cli_widen(cli_range *range, double value);

typedef struct cli_point {
    double x, y;
} cli_point;

/* One line of a chart. */
typedef struct cli_series {
    cli_string name; /* empty for none in the legend */
    cli_point *points;
    size_t count;
} cli_series;

/* The style sheet has this many colours. */
#define CLI_MAX_SERIES 6

typedef enum cli_guide {
    CLI_NO_GUIDE,
    CLI_DIAGONAL_GUIDE,
    CLI_ZERO_GUIDE
} cli_guide;

typedef struct cli_chart {
    cli_string title;
    const char *x_name;
    bool integer_x; /* ticks only at integers */
    bool has_dots;  /* in place of lines */
    cli_guide guide;
    cli_series series[CLI_MAX_SERIES];
    size_t series_count;
} cli_chart;

/* Adds a series with room for `capacity` points. */
cli_series *cli_add_series(cli_chart *chart, const char *name, size_t capacity);
/* Writes the chart as a <figure>, with axes that fit its points, and frees the points. */
void cli_finish_chart(FILE *out, cli_chart *chart);

#endif
