/* The report's ROC curves or residuals. */
#ifndef CLI_FIT_H
#define CLI_FIT_H

#include "context.h"

/* Needs data. Writes nothing for ranking and survival models. */
void cli_report_fit(const cli_page *page);

#endif
