/* The report's SHAP summary. */
#ifndef CLI_SHAP_H
#define CLI_SHAP_H

#include "../model/importance.h"
#include "context.h"

/* Needs data. */
void cli_report_shap(const cli_page *page, const cli_importances *importances);

#endif
