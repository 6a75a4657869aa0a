/* Merges what the surveys of several files found: counts, classes, column kinds and categories. */
#ifndef CLI_FINDINGS_H
#define CLI_FINDINGS_H

#include "../common/memory.h"
#include "gbt.h"

#include <stdbool.h>

typedef struct cli_merged_feature {
    const char *name;      /* empty if it has none */
    bool is_categorical;   /* in any file */
    cli_buffer categories; /* pointers into the findings, with duplicates */
    size_t string_cells;
    size_t forced_rows; /* in files where an option made it categorical, which count no strings */
} cli_merged_feature;

/* Start with a zeroed one. The first file decides which features there are. */
typedef struct cli_merger {
    cli_buffer findings; /* the input: what cli_put_findings wrote for each file */
    size_t files;
    gbt_table_contents totals; /* only the shape, and the counts of dropped rows and values */
    size_t present_values;
    bool has_weights;
    cli_buffer classes;   /* like a feature's categories */
    cli_buffer notations; /* a pointer for each file */
    cli_merged_feature *features;
    cli_merged_feature **by_name;
    size_t feature_count;
} cli_merger;

/* Appends what the survey of one file found. */
void cli_put_findings(cli_buffer *out, const gbt_table *table);
/* Fills in the merger from its `findings`. */
void cli_merge_findings(cli_merger *m);
/* Matches by name, or by position if either has no name. Returns null for a column that the first
 * file lacks. */
cli_merged_feature *cli_find_merged_feature(const cli_merger *m, const char *name, size_t position);
/* Frees its memory, and leaves it zeroed. */
void cli_clear_merger(cli_merger *m);

#endif
