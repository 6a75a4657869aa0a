/* Chooses how each feature is stored and which group it joins, as bins/bins.h describes. */

#define GBTI_GROUP_BYTES 32
#define GBTI_FULL_GROUP_BYTES GBTI_TUNED(GBTI_GROUP_BYTES, 14)
#define GBTI_BYTE_BINS 256
#define GBTI_BINS_PER_CACHE_LINE 4
/* With more features than this, partitioning rows is too small a part of the time to justify a
 * copy. */
#define GBTI_MAX_COPIED_COLUMNS GBTI_TUNED(128, 6)
/* A column of a sparse matrix stays sparse if at most one row in this many has it. */
#define GBTI_ROWS_PER_SPARSE_ENTRY 4
/* A sparse group is full with this many histogram bins, once its rows are long enough to be worth a
 * visit.
 */
#define GBTI_SPARSE_GROUP_CELLS GBTI_TUNED(16384, 64)
#define GBTI_SPARSE_ROW_ENTRIES GBTI_TUNED(12, 1)

static size_t gbti_bin_bytes(gbti_storage storage) {
    return storage == GBTI_TWO_BYTES ? 2 : 1;
}

static inline size_t gbti_feature_histogram_size(const gbti_binned_feature *feature) {
    size_t size = (size_t)feature->bins + (feature->storage != GBTI_SPARSE);
    return gbti_divide_up(size, GBTI_BINS_PER_CACHE_LINE) * GBTI_BINS_PER_CACHE_LINE;
}

static gbti_storage gbti_choose_storage(const gbti_binned_feature *feature, size_t rows,
                                        bool sparse) {
    uint32_t bins = feature->bins + (feature->present < rows);
    if (feature->present == 0 || bins == 1) {
        return GBTI_NOT_STORED;
    }
    if (sparse && feature->present <= rows / GBTI_ROWS_PER_SPARSE_ENTRY) {
        return GBTI_SPARSE;
    }
    return bins <= GBTI_BYTE_BINS ? GBTI_ONE_BYTE : GBTI_TWO_BYTES;
}

static void gbti_describe_features(gbti_host_bins *binned, const gbti_cut_source *source,
                                   const gbti_column_stats *stats, bool sparse) {
    for (size_t f = 0; f < binned->cuts.features; f++) {
        gbti_binned_feature *feature = &binned->features[f];
        uint32_t bins = (uint32_t)(binned->cuts.starts[f + 1] - binned->cuts.starts[f]);
        feature->present = stats[f].present;
        feature->bins = bins;
        feature->categorical = source->category_limits[f] > 0;
        feature->storage = gbti_choose_storage(feature, binned->rows, sparse);
        binned->max_feature_bins =
            bins > binned->max_feature_bins ? bins : binned->max_feature_bins;
        if (feature->categorical && bins > binned->max_categories) {
            binned->max_categories = bins;
        }
    }
}

/* A sparse group counts entries and bins in 32 bits, and a feature adds fewer than 2^31. */
static bool gbti_group_is_full(const gbti_group *group, size_t rows) {
    if (group->storage != GBTI_SPARSE) {
        return group->feature_count * gbti_bin_bytes(group->storage) == GBTI_FULL_GROUP_BYTES;
    }
    return gbti_max(group->entries, group->histogram_size) > INT32_MAX ||
           (group->histogram_size >= GBTI_SPARSE_GROUP_CELLS &&
            group->entries / rows >= GBTI_SPARSE_ROW_ENTRIES);
}

static void gbti_join_group(gbti_host_bins *binned, gbti_group *group,
                            gbti_binned_feature *feature) {
    bool sparse = group->storage == GBTI_SPARSE;
    size_t entries = sparse ? feature->present : binned->rows;
    size_t size = gbti_feature_histogram_size(feature);
    feature->group = (uint32_t)(group - binned->groups);
    feature->histogram_offset = group->histogram_size;
    group->feature_count++;
    group->entries += entries;
    group->histogram_size += size;
    binned->histogram_size += size;
    binned->largest_group_size = gbti_max(binned->largest_group_size, group->histogram_size);
    binned->bytes += entries * (sparse ? sizeof *group->row_bins : gbti_bin_bytes(group->storage));
}

/* `members` gets the features of all groups, one group after another. */
static gbt_status gbti_form_groups(gbti_heap *heap, gbti_host_bins *binned, uint32_t *members,
                                   gbt_error *error) {
    for (int storage = 0; storage < GBTI_NOT_STORED; storage++) {
        gbti_group *group = NULL;
        for (uint32_t f = 0; f < binned->cuts.features; f++) {
            gbti_binned_feature *feature = &binned->features[f];
            if (feature->storage != (gbti_storage)storage) {
                continue;
            }
            if (!group || gbti_group_is_full(group, binned->rows)) {
                GBTI_TRY(GBTI_RESERVE(heap, binned->groups, binned->group_count + 1, error));
                group = &binned->groups[binned->group_count++];
                memset(group, 0, sizeof *group);
                group->storage = feature->storage;
                group->features = members;
                group->histogram_offset = binned->histogram_size;
            }
            *members++ = f;
            gbti_join_group(binned, group, feature);
        }
    }
    return GBT_OK;
}

/* In whole cache lines. A vector load may reach past the last row. */
static size_t gbti_column_bytes(size_t rows, size_t stride) {
    return gbti_saturating_mul(rows / GBTI_ALIGNMENT + 2, GBTI_ALIGNMENT * stride);
}

/* A power of two, so that no row of a dense group straddles cache lines. */
static size_t gbti_group_stride(const gbti_group *group) {
    size_t stride = 1;
    while (stride < group->feature_count * gbti_bin_bytes(group->storage)) {
        stride *= 2;
    }
    return stride;
}

static void gbti_point_features_into_group(const gbti_host_bins *binned, const gbti_group *group) {
    for (size_t i = 0; i < group->feature_count; i++) {
        gbti_binned_feature *feature = &binned->features[group->features[i]];
        feature->stored.bytes = group->rows.bytes + i * gbti_bin_bytes(group->storage);
        feature->stored.stride = group->rows.stride;
        feature->column = feature->stored;
    }
}

static bool gbti_copies_columns(const gbti_host_bins *binned, const gbti_group *group) {
    return !binned->skips_column_copies && group->feature_count > 1 &&
           binned->cuts.features <= GBTI_MAX_COPIED_COLUMNS;
}

/* Of one row, in a dense group and in the copies of its columns. */
static size_t gbti_dense_row_bytes(const gbti_host_bins *binned, const gbti_group *group) {
    size_t copies = gbti_copies_columns(binned, group) ? group->feature_count : 0;
    return gbti_group_stride(group) + copies * gbti_bin_bytes(group->storage);
}

static gbti_bin_column gbti_place_column(uint8_t **next, size_t rows, size_t stride) {
    gbti_bin_column column = {*next, stride};
    *next += gbti_column_bytes(rows, stride);
    return column;
}

static void gbti_place_dense_group(gbti_host_bins *binned, gbti_group *group, uint8_t **next) {
    group->rows = gbti_place_column(next, binned->rows, gbti_group_stride(group));
    gbti_point_features_into_group(binned, group);
    for (size_t i = 0; gbti_copies_columns(binned, group) && i < group->feature_count; i++) {
        binned->features[group->features[i]].column =
            gbti_place_column(next, binned->rows, gbti_bin_bytes(group->storage));
    }
}

/* Dense groups share one block, so that it has huge pages even if each is small. */
static gbt_status gbti_make_storage(gbti_heap *heap, gbti_host_bins *binned, gbt_error *error) {
    size_t row_bytes = 0;
    for (size_t g = 0; g < binned->group_count; g++) {
        gbti_group *group = &binned->groups[g];
        if (group->storage == GBTI_SPARSE) {
            group->row_starts = GBTI_NEW_ZEROED(heap, uint32_t, binned->rows + 2);
            group->row_bins = (uint32_t *)gbti_alloc_huge(heap, group->entries, sizeof(uint32_t));
            if (!group->row_starts || !group->row_bins) {
                return gbti_out_of_memory(heap, error);
            }
        } else {
            row_bytes += gbti_dense_row_bytes(binned, group);
        }
    }
    uint8_t *next = (uint8_t *)gbti_alloc_huge(heap, gbti_column_bytes(binned->rows, row_bytes), 1);
    if (!next) {
        return gbti_out_of_memory(heap, error);
    }
    for (size_t g = 0; g < binned->group_count; g++) {
        if (binned->groups[g].storage != GBTI_SPARSE) {
            gbti_place_dense_group(binned, &binned->groups[g], &next);
        }
    }
    return GBT_OK;
}

/* Forms the groups for `binned->cuts`, as for the whole table, so that all ranks have the same. */
static gbt_status gbti_lay_out_bins(gbti_heap *heap, gbti_host_bins *binned,
                                    const gbti_cut_source *table, const gbti_column_stats *stats,
                                    bool sparse, gbt_error *error) {
    uint32_t *members = NULL;
    binned->rows = (size_t)table->table_rows;
    binned->sparse = sparse;
    GBTI_TRY(GBTI_CALLOC(heap, binned->features, binned->cuts.features, error));
    GBTI_TRY(GBTI_CALLOC(heap, members, binned->cuts.features, error));
    gbti_describe_features(binned, table, stats, sparse);
    return gbti_form_groups(heap, binned, members, error);
}

/* Counts the rows and entries of one rank's share, in place of the table's. */
static void gbti_count_share_entries(gbti_host_bins *binned, const gbt_matrix *share) {
    binned->rows = share->rows;
    for (size_t g = 0; g < binned->group_count; g++) {
        gbti_group *group = &binned->groups[g];
        group->entries = 0;
        for (size_t i = 0; i < group->feature_count; i++) {
            bool sparse = group->storage == GBTI_SPARSE;
            group->entries +=
                sparse ? gbti_max_column_entries(share, group->features[i]) : share->rows;
        }
    }
}
