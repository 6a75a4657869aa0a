/* A table that is too large, or in too many places, to be loaded in one call: several files, the
 * shares of several ranks, or a stream. A survey finds its columns, and later passes read by them.
 */
#ifndef CLI_SOURCE_H
#define CLI_SOURCE_H

#include "cli.h"

/* ---- reread.c ---- */

/* For qsort, on an array of texts. */
int cli_compare_names(const void *a, const void *b);
/* Surveys a file again if the first survey `found` numbers in a column that is text `elsewhere`,
 * and else returns null. `elsewhere` has the classes of all the files, and their match for each of
 * this one's features. */
gbt_table *cli_reread_as_text(const cli_args *args, const char *path, gbt_table_options options,
                              const gbt_table_contents *found, gbt_data_options elsewhere);

/* ---- survey.c ---- */

typedef struct cli_survey {
    gbt_table *first;   /* the first file's, which shows what goes with each row */
    gbt_table *columns; /* the features and classes of all the files, on all the ranks */
    /* Where the model to read by has no names for some categories: a copy with those found. */
    gbt_model *model;
    size_t *string_cells; /* per feature, over all the files; null if the features were known */
    /* Counts over those files, and `columns` as their description. Its matrix has no values. */
    gbt_table_contents totals;
    bool has_weights;
} cli_survey;

bool cli_is_empty_file(const char *path);

/* With `own`, each rank has other files, and learns what the rest have found. */
cli_survey cli_survey_files(const cli_args *args, char *const *paths, size_t count, bool own,
                            gbt_table_options options);

void cli_free_survey(cli_survey survey);

/* ---- ids.c ---- */

typedef struct cli_ids {
    char **names; /* as an option would name the columns */
    size_t count;
    cli_args args; /* the command's, with --ignore for each */
} cli_ids;

cli_ids cli_find_ids(const cli_args *args, const cli_survey *survey);
void cli_free_ids(cli_ids ids);

/* ---- source.c ---- */

/* The arrays of a share that is held in memory. */
typedef struct cli_share {
    cli_buffer starts, indices, values, labels, weights, upper_bounds, margins, query_ids;
} cli_share;

typedef struct cli_source {
    const cli_args *args;
    char **paths; /* ends with null */
    gbt_table_options options;
    cli_survey survey;
    cli_ids ids;
    size_t begin, end; /* this rank has the rows, or whole queries, that start among these */

    /* Where the present pass stands. */
    size_t next_path;
    cli_file *file;
    size_t row;
    size_t query_start;
    int64_t query_id;
    size_t unknown_cells;

    float *unit_weights;
    cli_share share;
} cli_source;

/* `paths` ends with null, and {rank} in one stands for this rank's number. Ranks that are left with
 * the same paths divide the rows. Every rank must make this call. */
cli_source *cli_open_source(const cli_args *args, const char *const *paths,
                            gbt_table_options options);
void cli_close_source(cli_source *source);

/* The shape and the description of this rank's rows, without any. */
gbt_table_contents cli_describe_source(const cli_source *source);
/* For gbt_batch_stream, with the source as `user`. */
gbt_status cli_read_source(void *user, size_t index, gbt_batch *batch, gbt_error *error);
/* Reads this rank's rows into memory that the source owns. */
gbt_table_contents cli_hold_source(cli_source *source);

#endif
