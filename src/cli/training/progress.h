/* Training progress: a bar on a terminal, and a line for each round elsewhere. */
#ifndef CLI_PROGRESS_H
#define CLI_PROGRESS_H

#include "gbt.h"

#include <stdbool.h>

typedef struct cli_progress {
    bool on_terminal;
    double started, drawn; /* seconds */
} cli_progress;

double cli_seconds_now(void);
cli_progress cli_progress_start(void);
void cli_progress_show(cli_progress *display, const gbt_progress *progress);
void cli_progress_end(const cli_progress *display, const gbt_progress *progress);

#endif
