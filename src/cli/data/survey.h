/* The first pass over a table in several files, which finds its columns, categories and classes
 * without keeping any rows. */
#ifndef CLI_SURVEY_H
#define CLI_SURVEY_H

#include "../common/arguments.h"
#include "gbt.h"

#include <stdbool.h>

typedef struct cli_survey {
    gbt_table *first;     /* of the first file: shows whether rows have labels, weights and so on */
    gbt_table *columns;   /* the features and classes of all files, on all ranks */
    size_t *string_cells; /* per feature, over all files; null if the features were known */
    /* The counts over all files, with the description from `columns`. Its matrix has no values. */
    gbt_table_contents totals;
    bool has_weights;
} cli_survey;

/* With `per_rank`, each rank has different files, and the ranks exchange what they found. */
cli_survey cli_survey_files(const cli_args *args, char *const *paths, size_t count, bool per_rank,
                            gbt_table_options options);
void cli_free_survey(cli_survey survey);

#endif
