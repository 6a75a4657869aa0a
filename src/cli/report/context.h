/* What every section of the report is written from. */
#ifndef CLI_CONTEXT_H
#define CLI_CONTEXT_H

#include "gbt.h"

#include <stdio.h>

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

#endif
