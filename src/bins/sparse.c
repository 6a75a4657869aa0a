/* Bins a sparse matrix, in memory that follows its entries.
 *
 * The entries are first listed by column. Those lists stay, with bin indices for values, to
 * partition rows by. A feature that many rows have is stored as in a dense matrix, and the groups
 * of the others list each row's histogram bins. */

typedef struct gbti_sparse_job {
    const gbt_matrix *columns;
    gbti_host_bins *binned;
} gbti_sparse_job;

/* Finds one feature's bins for rows in ascending order. */
typedef struct gbti_entry_cursor {
    const uint32_t *rows;
    const uint16_t *bins;
    size_t next, end;
    uint32_t missing_bin;
} gbti_entry_cursor;

static inline gbti_entry_cursor gbti_entries_of(const gbti_host_bins *binned, size_t feature) {
    gbti_entry_cursor cursor = {
        binned->entry_rows, binned->entry_bins, (size_t)binned->entry_starts[feature],
        (size_t)binned->entry_starts[feature + 1], binned->features[feature].bins};
    return cursor;
}

/* A galloping search, so that a small node does not pay for a long column. */
static inline uint32_t gbti_seek_bin(gbti_entry_cursor *cursor, uint32_t row) {
    if (cursor->next < cursor->end && cursor->rows[cursor->next] < row) {
        const uint32_t *rows = cursor->rows + cursor->next;
        uint32_t left = (uint32_t)(cursor->end - cursor->next);
        uint32_t step = 1;
        while (step < left && rows[step] < row) {
            step *= 2;
        }
        cursor->next += gbti_lower_bound(rows, step / 2 + 1, step < left ? step : left, row);
    }
    bool present = cursor->next < cursor->end && cursor->rows[cursor->next] == row;
    return present ? cursor->bins[cursor->next++] : cursor->missing_bin;
}

static void gbti_bin_entries(void *context, size_t begin, size_t end, size_t worker) {
    const gbti_sparse_job *job = (const gbti_sparse_job *)context;
    const gbti_host_bins *binned = job->binned;
    float values[GBTI_STRIP_ROWS];
    (void)worker;
    for (size_t f = begin; f < end; f++) {
        gbti_entry_cursor entries = gbti_entries_of(binned, f);
        for (size_t to = entries.next; to < entries.end; to += GBTI_STRIP_ROWS) {
            size_t from = gbti_line_start(job->columns, f) + (to - entries.next);
            size_t count =
                gbti_read_sparse_block(job->columns, f, from, values, binned->entry_rows + to);
            gbti_bin_values(binned, f, values, count, binned->entry_bins + to);
        }
    }
}

static void gbti_store_entries_densely(const gbti_host_bins *binned, uint32_t feature) {
    gbti_entry_cursor entries = gbti_entries_of(binned, feature);
    uint16_t bins[GBTI_STRIP_ROWS];
    for (size_t first = 0; first < binned->rows; first += GBTI_STRIP_ROWS) {
        size_t count = gbti_min(GBTI_STRIP_ROWS, binned->rows - first);
        for (size_t i = 0; i < count; i++) {
            bins[i] = (uint16_t)entries.missing_bin;
        }
        for (; entries.next < entries.end && entries.rows[entries.next] < first + count;
             entries.next++) {
            bins[entries.rows[entries.next] - first] = entries.bins[entries.next];
        }
        gbti_store_feature_bins(&binned->features[feature], first, bins, count);
    }
}

/* Each row's length is counted two places on, so that filling the row moves its start into place.
 */
static void gbti_fill_sparse_group(const gbti_host_bins *binned, const gbti_group *group) {
    uint32_t *starts = group->row_starts;
    memset(starts, 0, (binned->rows + 2) * sizeof *starts);
    for (size_t i = 0; i < group->feature_count; i++) {
        gbti_entry_cursor entries = gbti_entries_of(binned, group->features[i]);
        for (size_t entry = entries.next; entry < entries.end; entry++) {
            starts[entries.rows[entry] + 2] += entries.bins[entry] != entries.missing_bin;
        }
    }
    for (size_t row = 0; row < binned->rows; row++) {
        starts[row + 2] += starts[row + 1];
    }
    for (size_t i = 0; i < group->feature_count; i++) {
        gbti_entry_cursor entries = gbti_entries_of(binned, group->features[i]);
        size_t histogram_offset = binned->features[group->features[i]].histogram_offset;
        for (size_t entry = entries.next; entry < entries.end; entry++) {
            if (entries.bins[entry] != entries.missing_bin) {
                group->row_bins[starts[entries.rows[entry] + 1]++] =
                    (uint32_t)(histogram_offset + entries.bins[entry]);
            }
        }
    }
}

static void gbti_fill_group(void *context, size_t index, size_t end, size_t worker) {
    const gbti_host_bins *binned = ((const gbti_sparse_job *)context)->binned;
    const gbti_group *group = &binned->groups[index];
    (void)end;
    (void)worker;
    if (group->storage == GBTI_SPARSE) {
        gbti_fill_sparse_group(binned, group);
        return;
    }
    for (size_t i = 0; i < group->feature_count; i++) {
        gbti_store_entries_densely(binned, group->features[i]);
    }
}

/* Makes the groups' storage, and fills it from the entries that `binned` lists by column. */
static gbt_status gbti_fill_groups_from_entries(const gbti_context *ctx, gbti_host_bins *binned,
                                                gbt_error *error) {
    gbti_sparse_job job = {NULL, binned};
    size_t entries = (size_t)binned->entry_starts[binned->cuts.features];
    gbti_pool pool = gbti_pool_for_work(&ctx->pool, entries);
    GBTI_TRY(gbti_make_storage(ctx->heap, binned, error));
    gbti_parallel_for(&pool, binned->group_count, 1, gbti_fill_group, &job);
    return GBT_OK;
}

/* Allocates the entry lists of `binned` for a sparse matrix, and opens a view that fills them. */
static gbt_status gbti_view_columns(const gbti_context *ctx, const gbt_matrix *x,
                                    gbti_host_bins *binned, gbti_column_view *view,
                                    gbt_error *error) {
    size_t entries = gbti_stored_values(x);
    binned->entry_starts = GBTI_NEW_ZEROED(ctx->heap, uint64_t, x->columns + 1);
    binned->entry_rows = GBTI_NEW(ctx->heap, uint32_t, entries);
    binned->entry_bins = GBTI_NEW(ctx->heap, uint16_t, entries);
    if (!binned->entry_starts || !binned->entry_rows || !binned->entry_bins) {
        memset(view, 0, sizeof *view);
        return gbti_out_of_memory(ctx->heap, error);
    }
    return gbti_open_column_view(ctx, x, binned->entry_starts, binned->entry_rows, view, error);
}

/* `columns` is from gbti_view_columns for the same bins, and cannot be read afterwards. */
static gbt_status gbti_bin_columns(const gbti_context *ctx, const gbt_matrix *columns,
                                   gbti_host_bins *binned, gbt_error *error) {
    gbti_sparse_job job = {columns, binned};
    gbti_strips strips;
    gbti_plan_strips(ctx, columns, &strips);
    gbti_for_strips(&strips, 0, columns->columns, gbti_bin_entries, &job);
    gbti_free_panels(ctx->heap, columns);
    return gbti_fill_groups_from_entries(ctx, binned, error);
}

/* Bins a sparse matrix whose cuts and layout are known. */
static gbt_status gbti_bin_sparse_matrix(const gbti_context *ctx, const gbt_matrix *x,
                                         gbti_host_bins *binned, gbt_error *error) {
    gbti_column_view columns;
    GBTI_TRY(gbti_view_columns(ctx, x, binned, &columns, error));
    gbti_count_share_entries(binned, &columns.x);
    return gbti_bin_columns(ctx, &columns.x, binned, error);
}

static void gbti_free_entry_lists(gbti_heap *heap, gbti_host_bins *binned) {
    gbti_free(heap, binned->entry_starts);
    gbti_free(heap, binned->entry_rows);
    gbti_free(heap, binned->entry_bins);
    binned->entry_starts = NULL;
    binned->entry_rows = NULL;
    binned->entry_bins = NULL;
}
