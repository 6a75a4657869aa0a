/* The file that --params names. */
#ifndef CLI_PARAMETER_FILE_H
#define CLI_PARAMETER_FILE_H

#include "arguments.h"

/* Inserts the file's parameters before those of the command line, which therefore win. */
void cli_read_parameter_file(cli_args *args, const char *path);
/* The same, for contents that are already in `args->file_text`. */
void cli_parse_parameter_file(cli_args *args, const char *path);

#endif
