/* How the host stores bin indices, and where each bin lies in a histogram.
 *
 * Features are stored in groups. A dense group holds its indices row by row, at most half a cache
 * line to a row, and its part of a histogram fits the second-level cache. A sparse group lists, for
 * each row, the histogram bins that the row adds to.
 *
 * In a histogram a feature has its bins, then one for missing unless it is sparse, then padding to
 * a whole cache line. With several outputs, a group's part holds all its bins for one output and
 * then for the next. All ranks have the same layout, and differ only in their rows. */

typedef enum gbti_storage {
    GBTI_ONE_BYTE,
    GBTI_TWO_BYTES,
    GBTI_SPARSE,
    GBTI_NOT_STORED /* all rows have the same bin */
} gbti_storage;

/* One feature's bin index for every row. */
typedef struct gbti_bin_column {
    uint8_t *bytes;
    size_t stride; /* in bytes */
} gbti_bin_column;

typedef struct gbti_binned_feature {
    gbti_storage storage;
    uint32_t bins; /* also the index that stands for missing */
    bool categorical;
    uint32_t group;
    size_t present;          /* values in the table that the layout was chosen for */
    size_t histogram_offset; /* in its group's part of a histogram */
    gbti_bin_column stored;  /* in its group */
    gbti_bin_column column;  /* the same, or a contiguous copy that is quicker to partition by */
} gbti_binned_feature;

typedef struct gbti_group {
    gbti_storage storage;
    const uint32_t *features; /* ascending */
    size_t feature_count;
    size_t histogram_offset, histogram_size; /* its part of a histogram */
    size_t entries;                          /* the indices that it stores */
    gbti_bin_column rows;                    /* dense */
    uint32_t *row_starts, *row_bins;         /* sparse, as in CSR; a row's histogram bins ascend */
} gbti_group;

/* See bins/cache_file.c. */
typedef struct gbti_cache_file {
    bool is_open;
    int descriptor;
    size_t size;
    uint8_t *bytes; /* null until it is mapped */
} gbti_cache_file;

typedef struct gbti_host_bins {
    size_t rows;
    gbti_cuts cuts;
    gbti_binned_feature *features;
    gbti_group *groups; /* the dense ones first */
    size_t group_count;
    size_t histogram_size;     /* of a histogram */
    size_t largest_group_size; /* of any one group */
    uint32_t max_feature_bins; /* of any feature */
    uint32_t max_categories;
    size_t bytes; /* about what the groups take */

    /* Null unless the groups lie in a mapped file. A pass then reads `window_pages` at a time, and
     * releases the rows that it has read. */
    const gbti_cache_file *cache;
    size_t window_pages;
    void (*release_rows)(const struct gbti_host_bins *binned, size_t first, size_t end);

    bool sparse; /* whether the matrix was */
    /* The entries in CSC form, to partition rows by a sparse feature. Null if the matrix was dense,
     * or the groups lie in a file. */
    uint64_t *entry_starts;
    uint32_t *entry_rows;
    uint16_t *entry_bins;

    /* Null, or the same rows cut at a model's other thresholds; see bins/model_bins.c. */
    struct gbti_host_bins *model_bins;
    bool skips_column_copies; /* since no tree is grown on it */
} gbti_host_bins;

struct gbt_bins {
    gbti_heap heap;
    gbti_host_bins indices;
    gbti_cache_file cache;
    int max_bin;
    double matrix_missing; /* as the caller gave it, for models to remember */
    /* The matrix without its values: its size, whether it was sparse, and what counted as missing
     * when it was binned. */
    gbt_matrix shape;
};

static inline uint32_t gbti_two_byte_bin(const uint8_t *bytes) {
    uint16_t bin;
    memcpy(&bin, bytes, sizeof bin);
    return bin;
}

/* For a feature that is not stored sparsely. */
static inline uint32_t gbti_dense_bin_at(const gbti_binned_feature *feature, size_t row) {
    if (feature->storage == GBTI_NOT_STORED) {
        return feature->present > 0 ? 0 : feature->bins;
    }
    const uint8_t *bin = feature->stored.bytes + row * feature->stored.stride;
    return feature->storage == GBTI_TWO_BYTES ? gbti_two_byte_bin(bin) : *bin;
}

/* For a sparse feature, by a search in the row. */
static inline uint32_t gbti_sparse_bin_at(const gbti_host_bins *binned,
                                          const gbti_binned_feature *feature, size_t row) {
    const gbti_group *group = &binned->groups[feature->group];
    uint32_t first = (uint32_t)feature->histogram_offset;
    uint32_t end = group->row_starts[row + 1];
    uint32_t entry = gbti_lower_bound(group->row_bins, group->row_starts[row], end, first);
    bool present = entry < end && group->row_bins[entry] - first < feature->bins;
    return present ? group->row_bins[entry] - first : feature->bins;
}

/* The feature that one of a sparse group's histogram bins belongs to. */
static inline uint32_t gbti_feature_of_group_bin(const gbti_host_bins *binned,
                                                 const gbti_group *group, uint32_t bin) {
    const uint32_t *features = group->features;
    for (size_t left = group->feature_count; left > 1; left -= left / 2) {
        features += binned->features[features[left / 2]].histogram_offset <= bin ? left / 2 : 0;
    }
    return *features;
}
