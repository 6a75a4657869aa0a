/* A table that cannot be loaded in one call: it is in several files, divided among ranks, or
 * streamed. A first pass (the survey) finds its columns, and later passes read the rows. */
#ifndef CLI_SOURCE_H
#define CLI_SOURCE_H

#include "../common/arguments.h"
#include "../common/memory.h"
#include "ids.h"
#include "survey.h"
#include "tables.h"
#include "gbt.h"

/* This rank's rows, if they are loaded into memory. */
typedef struct cli_share {
    cli_buffer starts, indices, values, labels, weights, upper_bounds, margins, query_ids;
} cli_share;

typedef struct cli_source {
    const cli_args *args;
    char **paths; /* ends with null */
    gbt_table_options options;
    cli_survey survey;
    cli_ids ids;
    size_t begin, end; /* this rank reads the rows, or whole queries, that start in this range */

    /* The position in the current pass. */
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

/* Returns the columns and options of this rank's data, with no rows. */
gbt_table_contents cli_describe_source(const cli_source *source);
/* The callback of a gbt_batch_stream, with the source as `user`. */
gbt_status cli_read_source(void *user, size_t index, gbt_batch *batch, gbt_error *error);
/* Reads this rank's rows into memory that the source owns. */
gbt_table_contents cli_load_source(cli_source *source);

#endif
