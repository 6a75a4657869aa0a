/* Copying some rows of bins into memory. The copy has the same cuts and the same layout, so that
 * the subsets of different ranks still agree. */

/* All but the indices themselves. */
static gbt_status gbti_copy_bin_layout(gbti_heap *heap, const gbti_host_bins *from,
                                       gbti_host_bins *to, gbt_error *error) {
    *to = *from;
    to->cache = NULL;
    to->window_pages = 0;
    to->model_bins = NULL;
    GBTI_TRY(gbti_duplicate_cuts(heap, &to->cuts, error));
    GBTI_TRY(GBTI_DUPLICATE(heap, to->features, to->cuts.features, error));
    GBTI_TRY(GBTI_DUPLICATE(heap, to->groups, to->group_count, error));
    for (size_t g = 0; g < to->group_count; g++) {
        GBTI_TRY(GBTI_DUPLICATE(heap, to->groups[g].features, to->groups[g].feature_count, error));
    }
    return GBT_OK;
}

/* A cache file's pages are released now and then, so that it never becomes resident as a whole. */
static void gbti_release_picked_pages(const gbti_host_bins *from, size_t picked) {
    if (from->cache && picked % GBTI_PAGE_ROWS == 0) {
        gbti_release_cached_rows(from, 0, from->rows);
    }
}

static gbt_status gbti_count_picked_entries(gbti_row_list list, const gbti_host_bins *from,
                                            gbti_host_bins *to, gbt_error *error) {
    to->rows = list.count;
    for (size_t g = 0; g < to->group_count; g++) {
        const gbti_group *group = &from->groups[g];
        if (group->storage != GBTI_SPARSE) {
            to->groups[g].entries = list.count * group->feature_count;
            continue;
        }
        uint64_t entries = 0;
        for (size_t i = 0; i < list.count; i++) {
            entries += group->row_starts[list.rows[i] + 1] - group->row_starts[list.rows[i]];
            gbti_release_picked_pages(from, i + 1);
        }
        if (entries > UINT32_MAX) {
            return gbti_fail(error, GBT_ERROR_UNSUPPORTED,
                             "the repeated rows have over %u sparse entries", UINT32_MAX);
        }
        to->groups[g].entries = (size_t)entries;
    }
    return GBT_OK;
}

static void gbti_copy_sparse_bin_row(const gbti_group *from, size_t row, const gbti_group *to,
                                     size_t place) {
    uint32_t count = from->row_starts[row + 1] - from->row_starts[row];
    memcpy(to->row_bins + to->row_starts[place], from->row_bins + from->row_starts[row],
           count * sizeof *to->row_bins);
    to->row_starts[place + 1] = to->row_starts[place] + count;
}

static void gbti_copy_dense_bin_rows(gbti_row_list list, const gbti_binned_feature *from,
                                     const gbti_binned_feature *to, size_t place) {
    uint16_t bins[GBTI_STRIP_ROWS];
    for (size_t i = 0; i < list.count; i++) {
        bins[i] = (uint16_t)gbti_dense_bin_at(from, list.rows[i]);
    }
    gbti_store_feature_bins(to, place, bins, list.count);
}

/* `list` has at most GBTI_STRIP_ROWS rows, which go to `place` and on. */
static void gbti_copy_bin_rows(gbti_row_list list, const gbti_host_bins *from,
                               const gbti_host_bins *to, size_t place) {
    for (size_t g = 0; g < to->group_count; g++) {
        const gbti_group *group = &to->groups[g];
        bool sparse = group->storage == GBTI_SPARSE;
        for (size_t i = 0; sparse && i < list.count; i++) {
            gbti_copy_sparse_bin_row(&from->groups[g], list.rows[i], group, place + i);
        }
        for (size_t i = 0; !sparse && i < group->feature_count; i++) {
            uint32_t f = group->features[i];
            gbti_copy_dense_bin_rows(list, &from->features[f], &to->features[f], place);
        }
    }
    for (size_t i = 0; i < list.count; i++) {
        gbti_release_picked_pages(from, place + i + 1);
    }
}

/* Counts each feature's entries two places on in `entry_starts`, or if `fills` lists them, which
 * moves each start into its own place. */
static void gbti_transpose_sparse_group(const gbti_host_bins *binned, const gbti_group *group,
                                        bool fills) {
    for (uint32_t row = 0; row < binned->rows; row++) {
        for (uint32_t entry = group->row_starts[row]; entry < group->row_starts[row + 1]; entry++) {
            uint32_t bin = group->row_bins[entry];
            uint32_t f = gbti_feature_of_group_bin(binned, group, bin);
            size_t to = (size_t)binned->entry_starts[f + (fills ? 1 : 2)]++;
            if (fills) {
                binned->entry_rows[to] = row;
                binned->entry_bins[to] = (uint16_t)(bin - binned->features[f].histogram_offset);
            }
        }
    }
}

static void gbti_transpose_sparse_groups(const gbti_host_bins *binned, bool fills) {
    for (size_t g = 0; g < binned->group_count; g++) {
        if (binned->groups[g].storage == GBTI_SPARSE) {
            gbti_transpose_sparse_group(binned, &binned->groups[g], fills);
        }
    }
}

/* Lists the entries of the sparse features by column. */
static gbt_status gbti_list_entries_by_column(gbti_heap *heap, gbti_host_bins *binned,
                                              gbt_error *error) {
    size_t features = binned->cuts.features;
    GBTI_TRY(GBTI_CALLOC(heap, binned->entry_starts, features + 2, error));
    gbti_transpose_sparse_groups(binned, false);
    for (size_t f = 0; f < features; f++) {
        binned->entry_starts[f + 2] += binned->entry_starts[f + 1];
    }
    size_t entries = (size_t)binned->entry_starts[features + 1];
    GBTI_TRY(GBTI_CALLOC(heap, binned->entry_rows, entries, error));
    GBTI_TRY(GBTI_CALLOC(heap, binned->entry_bins, entries, error));
    gbti_transpose_sparse_groups(binned, true);
    return GBT_OK;
}

static gbt_status gbti_pick_indices(gbti_heap *heap, gbti_row_list list, const gbti_host_bins *from,
                                    gbti_host_bins *to, gbt_error *error) {
    GBTI_TRY(gbti_copy_bin_layout(heap, from, to, error));
    GBTI_TRY(gbti_count_picked_entries(list, from, to, error));
    GBTI_TRY(gbti_make_storage(heap, to, error));
    for (size_t place = 0; place < list.count; place += GBTI_STRIP_ROWS) {
        gbti_row_list part = {list.rows + place, gbti_min(GBTI_STRIP_ROWS, list.count - place)};
        gbti_copy_bin_rows(part, from, to, place);
    }
    gbti_release_picked_pages(from, 0);
    return GBT_OK;
}

/* `to` is new. */
static gbt_status gbti_pick_bin_rows(gbti_row_list list, const gbt_bins *from, gbt_bins *to,
                                     gbt_error *error) {
    gbti_heap *heap = &to->heap;
    gbti_host_bins *binned = &to->indices;
    to->shape.rows = list.count;
    to->matrix_missing = from->matrix_missing;
    GBTI_TRY(gbti_pick_indices(heap, list, &from->indices, binned, error));
    GBTI_TRY(binned->sparse ? gbti_list_entries_by_column(heap, binned, error) : GBT_OK);
    if (!from->indices.model_bins) {
        return GBT_OK;
    }
    GBTI_TRY(GBTI_CALLOC(heap, binned->model_bins, 1, error));
    return gbti_pick_indices(heap, list, from->indices.model_bins, binned->model_bins, error);
}
