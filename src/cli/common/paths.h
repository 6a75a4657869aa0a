/* Questions about paths. "-" means standard input or standard output. */
#ifndef CLI_PATHS_H
#define CLI_PATHS_H

#include "arguments.h"

#include <stdbool.h>

/* Returns `pattern` with the rank's number in place of {rank}. The caller frees it. */
char *cli_path_for_rank(const char *pattern, int rank);
/* Returns what follows the last slash. */
const char *cli_file_name(const char *path);
/* Returns an input's path as messages show it. */
const char *cli_path_name(const char *path);
/* The file need not exist yet. */
bool cli_is_same_file(const char *a, const char *b);
/* Whether it is standard output, a pipe or a device. */
bool cli_is_stream(const char *path);
/* Whether writing to `path` would overwrite a file that the command reads, on any rank. */
bool cli_is_input(const cli_args *args, const char *path);

#endif
