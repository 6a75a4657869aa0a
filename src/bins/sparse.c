/* Bins a sparse matrix, in memory that follows its entries.
 *
 * The entries are first listed by column. Those lists stay, with bins for values, to split rows by.
 * A feature that is present in many rows is stored as in a dense matrix, and the others' groups
 * list each row's cells. */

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

/* Steps double and then halve, so that a small node does not pay for a long column. */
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

static void gbti_spread_entries(const gbti_host_bins *binned, uint32_t feature) {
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

/* Counted two places on, each row's start moves into its own place as the row is filled. */
static void gbti_list_row_cells(const gbti_host_bins *binned, const gbti_group *group) {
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
        size_t first_cell = binned->features[group->features[i]].first_cell;
        for (size_t entry = entries.next; entry < entries.end; entry++) {
            if (entries.bins[entry] != entries.missing_bin) {
                group->row_cells[starts[entries.rows[entry] + 1]++] =
                    (uint32_t)(first_cell + entries.bins[entry]);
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
        gbti_list_row_cells(binned, group);
        return;
    }
    for (size_t i = 0; i < group->feature_count; i++) {
        gbti_spread_entries(binned, group->features[i]);
    }
}

/* `columns` is from gbti_view_columns for the same bins, and cannot be read afterwards. */
static void gbti_bin_listed_entries(const gbti_context *ctx, const gbt_matrix *columns,
                                    gbti_host_bins *binned) {
    gbti_sparse_job job = {columns, binned};
    gbti_strips strips;
    gbti_plan_strips(ctx, columns, &strips);
    gbti_for_strips(&strips, 0, columns->columns, gbti_bin_entries, &job);
    gbti_free_panels(ctx->heap, columns);
}

/* The same, and then fills the groups. */
static gbt_status gbti_bin_columns(const gbti_context *ctx, const gbt_matrix *columns,
                                   gbti_host_bins *binned, gbt_error *error) {
    gbti_sparse_job job = {columns, binned};
    gbti_pool pool = gbti_pool_for_work(&ctx->pool, gbti_stored_values(columns));
    gbti_bin_listed_entries(ctx, columns, binned);
    GBTI_TRY(gbti_make_storage(ctx->heap, binned, error));
    gbti_parallel_for(&pool, binned->group_count, 1, gbti_fill_group, &job);
    return GBT_OK;
}
