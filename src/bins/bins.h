/* Bins as the host keeps them, and where each has its cell in a histogram.
 *
 * Features are gathered in groups. A dense group stores its bins row by row, half a cache line to a
 * row, and its part of a histogram fits the second-level cache. A sparse group lists each row's
 * cells. A feature's cells are its bins, then one for missing, then zeroes up to a whole cache
 * line. A sparse feature has no cell for missing. With several outputs, a group's part holds all
 * its cells for one output and then for the next. Ranks differ in their rows and in nothing else.
 */

typedef enum gbti_storage {
    GBTI_ONE_BYTE,
    GBTI_TWO_BYTES,
    GBTI_SPARSE,
    GBTI_NOT_STORED /* all rows have the same bin */
} gbti_storage;

/* One feature's bin for every row. */
typedef struct gbti_bin_column {
    uint8_t *bytes;
    size_t stride; /* in bytes */
} gbti_bin_column;

typedef struct gbti_binned_feature {
    gbti_storage storage;
    uint32_t bins; /* also the number of its bin for missing */
    bool categorical;
    uint32_t group;
    size_t present;         /* values */
    size_t first_cell;      /* in its group */
    gbti_bin_column stored; /* in its group */
    gbti_bin_column column; /* the same, or a dense copy that is quicker to split rows by */
} gbti_binned_feature;

typedef struct gbti_group {
    gbti_storage storage;
    const uint32_t *features;
    size_t feature_count;
    size_t first_cell, cell_count;
    size_t entries;                   /* how many cells its rows add to in all */
    gbti_bin_column rows;             /* dense */
    uint32_t *row_starts, *row_cells; /* sparse */
} gbti_group;

typedef struct gbti_host_bins {
    size_t rows;
    gbti_cuts cuts;
    gbti_binned_feature *features;
    gbti_group *groups;
    size_t group_count;
    size_t cell_count;       /* of a histogram */
    size_t most_group_cells; /* of any one group */
    uint32_t most_bins;      /* of any feature */
    uint32_t most_categories;
    size_t bytes; /* about what the groups take */
    /* Null unless the groups lie in a mapped file; then a pass reads so many pages at a time. */
    const struct gbti_cache_file *cache;
    size_t window_pages;
    void (*let_rows_go)(const struct gbti_host_bins *binned, size_t first,
                        size_t end); /* once read */
    bool sparse;                     /* whether the table is */
    /* Its entries, feature after feature; null if it is dense or spilled. */
    uint64_t *entry_starts;
    uint32_t *entry_rows;
    uint16_t *entry_bins;
    /* Null, or the same rows cut at the thresholds of a model to start from; see bins/start_bins.c.
     */
    struct gbti_host_bins *start_bins;
    bool skips_column_copies; /* since no tree is grown on it */
} gbti_host_bins;
