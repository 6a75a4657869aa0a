/* The id columns of a surveyed table. */
#ifndef CLI_IDS_H
#define CLI_IDS_H

#include "../common/arguments.h"
#include "survey.h"

typedef struct cli_ids {
    char **names; /* as an option would name the columns */
    size_t count;
    cli_args args;           /* the command's arguments, plus --ignore for each id column */
    size_t shifted_features; /* the other features after the first id */
} cli_ids;

cli_ids cli_find_ids(const cli_args *args, const cli_survey *survey);
void cli_free_ids(cli_ids ids);

#endif
