/* The report's learning curves. */
#ifndef CLI_LEARNING_H
#define CLI_LEARNING_H

#include "context.h"

/* Writes nothing if there is no curve to show. */
void cli_report_learning(const cli_page *page);

#endif
