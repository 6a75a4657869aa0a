/* Signals that end the program, and the unfinished output file to remove first. */
#ifndef CLI_SIGNALS_H
#define CLI_SIGNALS_H

#include <stdbool.h>

/* Installs handlers for the fatal signals, except those that are ignored, as under nohup. */
void cli_catch_signals(void);
/* A signal that arrives between these two calls takes effect at the second. They nest. */
void cli_hold_signals(void);
void cli_release_signals(void);

/* Sets the file to remove if a signal or a failure ends the program, or null for none. */
void cli_remove_on_signal(const char *path);
/* Removes that file now. */
void cli_remove_draft(void);

/* From now on a signal only sets cli_is_interrupted, and a closed pipe is a failed write. A second
 * Ctrl-C still ends the program, unless signals are held. */
void cli_stop_gracefully(void);
bool cli_is_interrupted(void);
/* Raises the signal again, so that a shell script that runs gbt stops too. */
void cli_end_if_interrupted(void);

#endif
