/* Bins a training set into the dense table that bins/packed.h describes. */

/* A thread bins this many neighbouring values of a row, so as to write them in one store. */
#define GBTI_INDICES_PER_STORE 8

template <typename Index>
struct alignas(GBTI_INDICES_PER_STORE * sizeof(Index)) gbti_index_vector {
    Index indices[GBTI_INDICES_PER_STORE];
};

GBTI_DEVICE uint32_t gbti_panel_bin_index(const gbti_panel *panel, const gbti_panel_column *column,
                                          size_t row) {
    float value = panel->values[column->begin + row];
    if (gbti_is_missing(value)) {
        return column->bins;
    }
    return gbti_bin_of(panel->cuts + column->first_cut, column->bins, column->category_limit > 0,
                       value);
}

/* Blocks along x take a group of columns each. */
template <typename Index>
GBTI_KERNEL void gbti_bin_panel_kernel(gbti_panel panel, gbti_packed_bins table) {
    const size_t first = (size_t)blockIdx.x * GBTI_INDICES_PER_STORE;
    uint8_t *top = table.dense + (panel.first_feature + first) * sizeof(Index);
    for (size_t row : gbti_column_items(0, panel.rows)) {
        gbti_index_vector<Index> group = {};
        for (size_t i = 0; i < GBTI_INDICES_PER_STORE; i++) {
            if (first + i < panel.width) {
                group.indices[i] =
                    (Index)gbti_panel_bin_index(&panel, &panel.columns[first + i], row);
            }
        }
        *reinterpret_cast<gbti_index_vector<Index> *>(top + row * table.row_bytes) = group;
    }
}

GBTI_KERNEL void gbti_widen_kernel(gbti_packed_bins narrow, gbti_packed_bins wide,
                                   size_t features) {
    for (size_t i : gbti_grid_items(narrow.rows * features)) {
        size_t row = i / features;
        size_t feature = i % features;
        reinterpret_cast<uint16_t *>(wide.dense + row * wide.row_bytes)[feature] =
            narrow.dense[row * narrow.row_bytes + feature];
    }
}

static uint32_t gbti_index_bytes_of_panel(const gbti_cut_builder *builder) {
    for (size_t i = 0; i < builder->panel.width; i++) {
        const gbti_panel_column *column = &builder->columns[i];
        if (column->bins + gbti_column_has_missing(&builder->panel, column) > 256) {
            return 2;
        }
    }
    return 1;
}

/* Allocates the table, or widens it to two-byte indices if the current panel needs them. */
static void gbti_fit_table(const gbti_cut_builder *builder, gbti_packed_bins *table) {
    gbti_gpu *gpu = builder->gpu;
    const gbti_packed_bins old = *table;
    const uint32_t index_bytes = gbti_index_bytes_of_panel(builder);
    if (index_bytes <= old.index_bytes) {
        return;
    }
    table->rows = builder->panel.rows;
    table->index_bytes = index_bytes;
    table->row_bytes = gbti_hip_row_bytes(builder->job->features, index_bytes);
    size_t bytes = table->rows * table->row_bytes;
    table->dense = gbti_device_zero(gpu, gbti_device_new<uint8_t>(gpu, bytes), bytes);
    size_t features = builder->panel.first_feature;
    gbti_launch(gpu, gbti_widen_kernel, gbti_grid_for(gpu, old.rows * features), old, *table,
                features);
    gbti_gpu_release(gpu, old.dense);
}

static gbt_status gbti_bin_panel(gbti_cut_builder *builder, gbti_packed_bins *table,
                                 gbt_error *error) {
    gbti_gpu *gpu = builder->gpu;
    const gbti_panel *panel = &builder->panel;
    gbti_scratch scratch(gpu);
    GBTI_TRY(gbti_cut_panel(builder, &scratch, error));
    gbti_fit_table(builder, table);
    gbti_launch(
        gpu,
        table->index_bytes == 1 ? gbti_bin_panel_kernel<uint8_t> : gbti_bin_panel_kernel<uint16_t>,
        gbti_column_grid(gpu, gbti_divide_up(panel->width, GBTI_INDICES_PER_STORE), panel->rows),
        *panel, *table);
    return gbti_gpu_status(gpu, error);
}

/* As many groups of columns as fit in the budget, with their samples. */
static size_t gbti_dense_panel_width(const gbti_cut_builder *builder) {
    const size_t rows = builder->panel.rows;
    const size_t features = builder->job->features;
    size_t column_bytes = rows * sizeof(float) + gbti_sample_bytes(builder, rows);
    size_t groups = gbti_panel_budget(rows * features) / column_bytes / GBTI_INDICES_PER_STORE;
    return gbti_min(gbti_max(groups, 1) * GBTI_INDICES_PER_STORE, features);
}

/* `resident` has values only if the whole matrix is on the device. `table` is zeroed, or is the
 * result of an earlier call. */
static gbt_status gbti_bin_dense(gbti_cut_builder *builder, const gbti_hip_matrix *resident,
                                 gbti_packed_bins *table, gbt_error *error) {
    const gbti_job *job = builder->job;
    gbti_panel *panel = &builder->panel;
    const size_t max_count = gbti_dense_panel_width(builder);
    gbti_scratch scratch(builder->gpu);
    float *buffer = resident->values ? nullptr : scratch.allocate<float>(max_count * panel->rows);
    for (size_t first = 0; first < job->features; first += max_count) {
        gbti_window window = {0, panel->rows, first, gbti_min(max_count, job->features - first)};
        GBTI_TRY(gbti_next_panel(builder, window.columns, nullptr, error));
        if (resident->values) {
            panel->values = resident->values + first * panel->rows;
        } else {
            gbti_upload_columns(builder->gpu, &job->ctx, &job->dataset->x, window, buffer);
            panel->values = buffer;
        }
        GBTI_TRY(gbti_bin_panel(builder, table, error));
    }
    return GBT_OK;
}
