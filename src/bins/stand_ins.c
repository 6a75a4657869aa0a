/* Reads the bins of a matrix as values again, for data that has let go of its own.
 *
 * A bin's stand-in is its lowest value. It falls in the same bin, and so takes the same way through
 * any tree that was grown on these cuts. A cell that also has a start bin takes the larger of
 * the two stand-ins, which lies in both bins. */

/* For a feature that is not stored sparsely. */
static uint32_t gbti_bin_at(const gbti_binned_feature *feature, size_t row) {
    if (feature->storage == GBTI_NOT_STORED) {
        return feature->present > 0 ? 0 : feature->bins;
    }
    const uint8_t *bin = feature->stored.bytes + row * feature->stored.stride;
    return feature->storage == GBTI_TWO_BYTES ? gbti_two_byte_bin(bin) : *bin;
}

/* A sparse feature's bin, without its list of entries. A row's cells ascend. */
static uint32_t gbti_bin_in_cells(const gbti_host_bins *binned, const gbti_binned_feature *feature,
                                  size_t row) {
    const gbti_group *group = &binned->groups[feature->group];
    uint32_t first = (uint32_t)feature->first_cell;
    uint32_t end = group->row_starts[row + 1];
    uint32_t entry = gbti_lower_bound(group->row_cells, group->row_starts[row], end, first);
    bool present = entry < end && group->row_cells[entry] - first < feature->bins;
    return present ? group->row_cells[entry] - first : feature->bins;
}

static float gbti_stand_in(const gbti_host_bins *binned, size_t column, uint32_t bin) {
    const gbti_binned_feature *feature = &binned->features[column];
    if (bin == feature->bins) {
        return gbti_nan();
    }
    if (feature->categorical) {
        return (float)bin;
    }
    return bin > 0 ? binned->cuts.values[binned->cuts.starts[column] + bin - 1] : -FLT_MAX;
}

/* NaN says nothing if it is the start bin's, and that the cell is missing if it is the other. */
static float gbti_larger_stand_in(float own, float of_start_bin) {
    return !gbti_is_missing(own) && !gbti_is_missing(of_start_bin) && of_start_bin > own
               ? of_start_bin
               : own;
}

/* Of the cell in `row` and `column`, which has that bin. Not for bins that list their entries. */
static float gbti_cell_stand_in(const gbti_host_bins *binned, size_t row, size_t column,
                                uint32_t bin) {
    const gbti_host_bins *start_bins = binned->start_bins;
    float own = gbti_stand_in(binned, column, bin);
    if (!start_bins) {
        return own;
    }
    const gbti_binned_feature *feature = &start_bins->features[column];
    uint32_t start_bin = feature->storage == GBTI_SPARSE
                             ? gbti_bin_in_cells(start_bins, feature, row)
                             : gbti_bin_at(feature, row);
    return gbti_larger_stand_in(own, gbti_stand_in(start_bins, column, start_bin));
}

static void gbti_let_stand_in_pages_go(const gbti_host_bins *binned, size_t first, size_t end) {
    gbti_let_pages_go(binned, first, end);
    if (binned->start_bins) {
        gbti_let_pages_go(binned->start_bins, first, end);
    }
}

/* Rows are read roughly in order, so whoever ends a page lets it go, and with it the page
 * before, which a slower thread may have come back to. */
static void gbti_read_stand_ins(const void *context, gbti_window window, float *out) {
    const gbti_host_bins *binned = (const gbti_host_bins *)context;
    for (size_t row = window.first_row; row < window.first_row + window.rows; row++) {
        for (size_t f = window.first_column; f < window.first_column + window.columns; f++) {
            *out++ = gbti_cell_stand_in(binned, row, f, gbti_bin_at(&binned->features[f], row));
        }
        if ((row + 1) % GBTI_PAGE_ROWS == 0) {
            size_t page = row / GBTI_PAGE_ROWS;
            gbti_let_stand_in_pages_go(binned, page - (page > 0), page + 1);
        }
    }
}

static float gbti_entry_stand_in(const void *context, size_t column, size_t entry) {
    const gbti_host_bins *binned = (const gbti_host_bins *)context;
    const gbti_host_bins *start_bins = binned->start_bins;
    float own = gbti_stand_in(binned, column, binned->entry_bins[entry]);
    if (!start_bins) {
        return own;
    }
    return gbti_larger_stand_in(own,
                                gbti_stand_in(start_bins, column, start_bins->entry_bins[entry]));
}

/* One page of a spilled sparse table, as a CSR matrix of stand-ins. */
typedef struct gbti_sparse_page {
    const gbti_host_bins *binned;
    uint32_t *others; /* the features that have values but no cells, and then UINT32_MAX */
    size_t other_count;
    gbti_own_sparse rows;
    size_t count; /* of entries so far */
} gbti_sparse_page;

static uint32_t gbti_feature_of_cell(const gbti_host_bins *binned, const gbti_group *group,
                                     uint32_t cell) {
    const uint32_t *features = group->features;
    for (size_t left = group->feature_count; left > 1; left -= left / 2) {
        features += binned->features[features[left / 2]].first_cell <= cell ? left / 2 : 0;
    }
    return *features;
}

static void gbti_list_stand_in(gbti_sparse_page *page, size_t row, uint32_t column, uint32_t bin) {
    page->rows.indices[page->count] = column;
    page->rows.values[page->count++] = gbti_cell_stand_in(page->binned, row, column, bin);
}

/* Lists the other features from `next` on that come before `column`, and returns the one after. */
static const uint32_t *gbti_list_others(gbti_sparse_page *page, size_t row, const uint32_t *next,
                                        uint32_t column) {
    for (; *next < column; next++) {
        gbti_list_stand_in(page, row, *next, gbti_bin_at(&page->binned->features[*next], row));
    }
    return next;
}

static void gbti_list_sparse_row(gbti_sparse_page *page, size_t row) {
    const gbti_host_bins *binned = page->binned;
    const uint32_t *next = page->others;
    for (size_t g = 0; g < binned->group_count; g++) {
        const gbti_group *group = &binned->groups[g];
        if (group->storage != GBTI_SPARSE) {
            continue;
        }
        for (size_t entry = group->row_starts[row]; entry < group->row_starts[row + 1]; entry++) {
            uint32_t cell = group->row_cells[entry];
            uint32_t column = gbti_feature_of_cell(binned, group, cell);
            next = gbti_list_others(page, row, next, column);
            gbti_list_stand_in(page, row, column,
                               cell - (uint32_t)binned->features[column].first_cell);
        }
    }
    gbti_list_others(page, row, next, UINT32_MAX);
}

/* Its arrays are the heap's youngest blocks, `starts` the oldest of them. */
static gbt_status gbti_list_sparse_page(gbti_heap *heap, gbti_sparse_page *page, size_t first,
                                        size_t rows, gbt_error *error) {
    size_t entries = gbti_product(rows, page->other_count);
    for (size_t g = 0; g < page->binned->group_count; g++) {
        const uint32_t *starts = page->binned->groups[g].row_starts;
        entries += starts ? starts[first + rows] - starts[first] : 0;
    }
    GBTI_TRY(gbti_take_sparse(heap, rows, entries, &page->rows, error));
    page->count = 0;
    for (size_t i = 0; i < rows; i++) {
        gbti_list_sparse_row(page, first + i);
        page->rows.starts[i + 1] = page->count;
    }
    gbti_let_stand_in_pages_go(page->binned, first / GBTI_PAGE_ROWS, first / GBTI_PAGE_ROWS + 1);
    return GBT_OK;
}

/* gbti_cpu_add_trees for the training set, if it is sparse and spilled. */
static gbt_status gbti_add_trees_by_pages(const gbti_job *job, const gbti_forest *forest,
                                          size_t first, size_t end, float *margins,
                                          gbt_error *error) {
    gbti_heap *heap = job->ctx.heap;
    const gbti_host_bins *binned = job->sets[0].binned;
    gbti_sparse_page page;
    page.binned = binned;
    page.other_count = 0;
    GBTI_TRY(GBTI_CALLOC(heap, page.others, job->features + 1, error));
    for (uint32_t f = 0; f < job->features; f++) {
        page.others[page.other_count] = f;
        page.other_count +=
            binned->features[f].storage != GBTI_SPARSE && binned->features[f].present > 0;
    }
    page.others[page.other_count] = UINT32_MAX;
    for (size_t row = 0; row < binned->rows; row += GBTI_PAGE_ROWS) {
        size_t rows = gbti_min(binned->rows - row, GBTI_PAGE_ROWS);
        GBTI_TRY(gbti_list_sparse_page(heap, &page, row, rows, error));
        gbt_matrix x = gbti_own_csr(&page.rows, rows, job->features);
        GBTI_TRY(gbti_cpu_add_trees(&job->ctx, &x, forest, first, end, job->objective.outputs,
                                    margins + row * job->objective.outputs, error));
        gbti_free_since(heap, page.rows.starts);
    }
    gbti_free(heap, page.others);
    return GBT_OK;
}

/* Then its matrix is a shape alone, and only the CPU's back end can read its bins. */
static bool gbti_is_spilled_sparse(const gbti_dataset *set) {
    return set->binned && set->binned->sparse && set->binned->cache;
}
