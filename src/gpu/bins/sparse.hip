/* Bins a sparse training set into the entries that bins/packed.h describes. */

/* This many neighbouring threads share a row, so that they read its entries together. */
#define GBTI_THREADS_PER_ROW 16

/* Calls visit(row, entry) on this thread's share of the present entries. */
template <typename Visit>
GBTI_DEVICE void gbti_visit_entries(const gbti_hip_matrix *x, Visit visit) {
    for (size_t thread : gbti_grid_items(x->rows * GBTI_THREADS_PER_ROW)) {
        size_t row = thread / GBTI_THREADS_PER_ROW;
        size_t first = x->row_starts[row] + thread % GBTI_THREADS_PER_ROW;
        for (size_t entry : gbti_strided{first, x->row_starts[row + 1], GBTI_THREADS_PER_ROW}) {
            if (x->entry_columns[entry] != GBTI_NO_COLUMN) {
                visit(row, entry);
            }
        }
    }
}

static gbti_grid gbti_entry_grid(const gbti_gpu *gpu, const gbti_hip_matrix *x) {
    return gbti_grid_for(gpu, x->rows * GBTI_THREADS_PER_ROW);
}

GBTI_KERNEL void gbti_measure_columns_kernel(gbti_hip_matrix x, uint32_t *lengths) {
    gbti_visit_entries(
        &x, [&](size_t, size_t entry) { atomicAdd(&lengths[x.entry_columns[entry]], 1u); });
}

/* Each column's `begin` serves as its write cursor. */
GBTI_KERNEL void gbti_gather_columns_kernel(gbti_hip_matrix x, size_t first_feature, size_t width,
                                            gbti_panel_column *columns, float *values,
                                            uint32_t *rows) {
    gbti_visit_entries(&x, [&](size_t row, size_t entry) {
        size_t column = x.entry_columns[entry] - first_feature;
        if (column < width) {
            size_t offset = gbti_atomic_add(&columns[column].begin, (uint64_t)1);
            values[offset] = x.values[entry];
            rows[offset] = (uint32_t)row;
        }
    });
}

/* As many of the next columns as fit in the budget, with their samples. */
static size_t gbti_sparse_panel_width(const gbti_cut_builder *builder, const uint32_t *lengths,
                                      size_t budget) {
    const size_t first = gbti_next_feature(builder);
    size_t end = first;
    for (size_t bytes = 0; bytes <= budget && end < builder->job->features; end++) {
        bytes += sizeof(gbti_panel_column) + lengths[end] * (sizeof(float) + sizeof(uint32_t)) +
                 gbti_sample_bytes(builder, lengths[end]);
    }
    return end - first;
}

static gbt_status gbti_cut_sparse_panel(gbti_cut_builder *builder, const gbti_hip_matrix *x,
                                        gbt_error *error) {
    gbti_gpu *gpu = builder->gpu;
    gbti_panel *panel = &builder->panel;
    const size_t count = builder->columns[panel->width - 1].end;
    gbti_scratch scratch(gpu);
    auto *values = scratch.allocate<float>(count);
    auto *rows = scratch.allocate<uint32_t>(count);
    gbti_launch(gpu, gbti_gather_columns_kernel, gbti_entry_grid(gpu, x), *x, panel->first_feature,
                panel->width, scratch.clone(builder->columns, panel->width), values, rows);
    GBTI_TRY(gbti_gpu_wait(gpu, error));
    panel->values = values;
    panel->value_rows = rows;
    return gbti_cut_panel(builder, &scratch, error);
}

static gbt_status gbti_cut_sparse(gbti_cut_builder *builder, const gbti_hip_matrix *x,
                                  gbt_error *error) {
    gbti_gpu *gpu = builder->gpu;
    const size_t features = builder->job->features;
    uint32_t *lengths = nullptr;
    GBTI_TRY(GBTI_CALLOC(gpu->heap, lengths, features, error));
    gbti_scratch scratch(gpu);
    auto *measured = scratch.zeroed<uint32_t>(features);
    gbti_launch(gpu, gbti_measure_columns_kernel, gbti_entry_grid(gpu, x), *x, measured);
    gbti_to_host(gpu, lengths, measured, features);
    GBTI_TRY(gbti_gpu_wait(gpu, error));

    /* Each panel takes a pass over all entries, so there should be few. */
    const size_t budget = gbti_panel_budget(2 * x->entries * sizeof(uint32_t));
    while (gbti_next_feature(builder) < features) {
        size_t width = gbti_sparse_panel_width(builder, lengths, budget);
        GBTI_TRY(gbti_next_panel(builder, width, lengths, error));
        GBTI_TRY(gbti_cut_sparse_panel(builder, x, error));
    }
    gbti_free(gpu->heap, lengths);
    return GBT_OK;
}

/* Writes each row's number of present entries to row_starts[row + 1], ready for a prefix sum. */
GBTI_KERNEL void gbti_measure_rows_kernel(gbti_hip_matrix x, size_t *row_starts) {
    for (size_t row : gbti_grid_items(x.rows)) {
        row_starts[row + 1] = gbti_seek_column(&x, row, GBTI_NO_COLUMN) - x.row_starts[row];
    }
}

/* `cuts` points to device memory. */
GBTI_KERNEL void gbti_bin_entries_kernel(gbti_hip_matrix x, gbti_cuts cuts,
                                         const uint32_t *category_limits, gbti_packed_bins bins) {
    gbti_visit_entries(&x, [&](size_t row, size_t entry) {
        uint32_t feature = x.entry_columns[entry];
        size_t first = cuts.starts[feature];
        uint32_t bin =
            gbti_bin_of(cuts.values + first, (uint32_t)(cuts.starts[feature + 1] - first),
                        category_limits[feature] > 0, x.values[entry]);
        bins.entry_bins[bins.row_starts[row] + entry - x.row_starts[row]] = (uint32_t)first + bin;
    });
}

static void gbti_make_entry_bins(gbti_gpu *gpu, const gbti_hip_matrix *x, gbti_packed_bins *bins) {
    bins->rows = x->rows;
    bins->entry_bins = gbti_device_new<uint32_t>(gpu, x->entries);
    bins->row_starts = gbti_device_zero(gpu, gbti_device_new<size_t>(gpu, x->rows + 1), 1);
    gbti_launch(gpu, gbti_measure_rows_kernel, gbti_grid_for(gpu, x->rows), *x, bins->row_starts);
    gbti_scan(gpu, bins->row_starts, bins->row_starts, x->rows + 1);
}

/* `bins` is zeroed, or is the result of an earlier call. */
static gbt_status gbti_bin_sparse(gbti_cut_builder *builder, const gbti_hip_matrix *x,
                                  gbti_packed_bins *bins, gbt_error *error) {
    gbti_gpu *gpu = builder->gpu;
    GBTI_TRY(gbti_cut_sparse(builder, x, error));
    gbti_cuts cuts = builder->cuts;
    const size_t total = cuts.starts[cuts.features];
    if (total > UINT32_MAX) {
        return gbti_fail(error, GBT_ERROR_UNSUPPORTED,
                         "the columns have %zu bins in all; a sparse matrix on a GPU may have %u",
                         total, UINT32_MAX);
    }
    if (!bins->entry_bins) {
        gbti_make_entry_bins(gpu, x, bins);
    }
    gbti_scratch scratch(gpu);
    cuts.starts = scratch.clone(cuts.starts, cuts.features + 1);
    cuts.values = scratch.clone(cuts.values, total);
    gbti_launch(gpu, gbti_bin_entries_kernel, gbti_entry_grid(gpu, x), *x, cuts,
                scratch.clone(builder->job->category_limits, cuts.features), *bins);
    return gbti_gpu_wait(gpu, error);
}
