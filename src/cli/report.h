/* The parts of the page that `gbt report` writes. */
#ifndef CLI_REPORT_H
#define CLI_REPORT_H

#include "chart.h"

typedef struct cli_page {
    FILE *out;
    const gbt_model *model;
    size_t tree;     /* the one to draw */
    size_t output;   /* the one whose residuals and SHAP values are shown */
    size_t features; /* how many to list */

    /* Null or zero without data. */
    const gbt_data *data;
    gbt_table_contents table;
    const char *data_name;
} cli_page;

/* Each writes charts, or nothing if it has none to show. */
void cli_report_learning(const cli_page *page);
void cli_report_fit(const cli_page *page);

/* Each writes a section with its heading. */
void cli_report_shap(const cli_page *page, const cli_importances *importances);
void cli_report_tree(const cli_page *page);

#endif
