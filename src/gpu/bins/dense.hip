/* Bins a training set into the table that gpu/bins/bins.hip describes. */

/* A thread bins this many neighbouring cells, so as to write them in one store. */
#define GBTI_CELL_GROUP 8

template <typename Cell>
struct alignas(GBTI_CELL_GROUP * sizeof(Cell)) gbti_cell_group {
    Cell cells[GBTI_CELL_GROUP];
};

GBTI_DEVICE uint32_t gbti_cell_of(const gbti_panel *panel, const gbti_column *column, size_t row) {
    float value = panel->values[column->begin + row];
    if (gbti_is_missing(value)) {
        return column->bins;
    }
    return gbti_bin_of(panel->cuts + column->first_cut, column->bins, column->category_limit > 0,
                       value);
}

/* Blocks along x take a group of columns each. */
template <typename Cell>
GBTI_KERNEL void gbti_bin_cells_kernel(gbti_panel panel, gbti_hip_bins table) {
    const size_t first = (size_t)blockIdx.x * GBTI_CELL_GROUP;
    uint8_t *top = table.cells + (panel.first_feature + first) * sizeof(Cell);
    for (size_t row : gbti_column_items(0, panel.rows)) {
        gbti_cell_group<Cell> group = {};
        for (size_t i = 0; i < GBTI_CELL_GROUP; i++) {
            if (first + i < panel.width) {
                group.cells[i] = (Cell)gbti_cell_of(&panel, &panel.columns[first + i], row);
            }
        }
        *reinterpret_cast<gbti_cell_group<Cell> *>(top + row * table.row_bytes) = group;
    }
}

GBTI_KERNEL void gbti_widen_kernel(gbti_hip_bins narrow, gbti_hip_bins wide, size_t features) {
    for (size_t cell : gbti_grid_items(narrow.rows * features)) {
        size_t row = cell / features;
        size_t feature = cell % features;
        reinterpret_cast<uint16_t *>(wide.cells + row * wide.row_bytes)[feature] =
            narrow.cells[row * narrow.row_bytes + feature];
    }
}

static uint32_t gbti_cell_bytes_of_panel(const gbti_cut_builder *cutter) {
    for (size_t i = 0; i < cutter->panel.width; i++) {
        const gbti_column *column = &cutter->columns[i];
        if (column->bins + gbti_has_gaps(&cutter->panel, column) > 256) {
            return 2;
        }
    }
    return 1;
}

/* Makes the table, or widens it, to hold the panel's cells beside those of the panels before. */
static void gbti_fit_table(const gbti_cut_builder *cutter, gbti_hip_bins *table) {
    gbti_gpu *gpu = cutter->gpu;
    const gbti_hip_bins old = *table;
    const uint32_t cell_bytes = gbti_cell_bytes_of_panel(cutter);
    if (cell_bytes <= old.cell_bytes) {
        return;
    }
    table->rows = cutter->panel.rows;
    table->cell_bytes = cell_bytes;
    table->row_bytes = gbti_hip_row_bytes(cutter->job->features, cell_bytes);
    size_t bytes = table->rows * table->row_bytes;
    table->cells = gbti_device_zero(gpu, gbti_device_new<uint8_t>(gpu, bytes), bytes);
    size_t features = cutter->panel.first_feature;
    gbti_launch(gpu, gbti_widen_kernel, gbti_grid_for(gpu, old.rows * features), old, *table,
                features);
    gbti_gpu_release(gpu, old.cells);
}

static gbt_status gbti_bin_panel(gbti_cut_builder *cutter, gbti_hip_bins *table, gbt_error *error) {
    gbti_gpu *gpu = cutter->gpu;
    const gbti_panel *panel = &cutter->panel;
    gbti_scratch scratch(gpu);
    GBTI_TRY(gbti_cut_panel(cutter, &scratch, error));
    gbti_fit_table(cutter, table);
    gbti_launch(gpu,
                table->cell_bytes == 1 ? gbti_bin_cells_kernel<uint8_t>
                                       : gbti_bin_cells_kernel<uint16_t>,
                gbti_column_grid(gpu, gbti_divide_up(panel->width, GBTI_CELL_GROUP), panel->rows),
                *panel, *table);
    return gbti_gpu_status(gpu, error);
}

/* As many groups of columns as the budget has room for, with their samples. */
static size_t gbti_dense_panel_width(const gbti_cut_builder *cutter) {
    const size_t rows = cutter->panel.rows;
    const size_t features = cutter->job->features;
    size_t column_bytes = rows * sizeof(float) + gbti_sample_bytes(cutter, rows);
    size_t groups = gbti_panel_budget(rows * features) / column_bytes / GBTI_CELL_GROUP;
    return gbti_min(gbti_max(groups, 1) * GBTI_CELL_GROUP, features);
}

/* `resident` is the whole matrix, if the device has it. `table` is zeroed, or the last one. */
static gbt_status gbti_bin_dense(gbti_cut_builder *cutter, const gbti_hip_matrix *resident,
                                 gbti_hip_bins *table, gbt_error *error) {
    const gbti_job *job = cutter->job;
    gbti_panel *panel = &cutter->panel;
    const size_t most = gbti_dense_panel_width(cutter);
    gbti_scratch scratch(cutter->gpu);
    float *landing = resident->values ? nullptr : scratch.take<float>(most * panel->rows);
    for (size_t first = 0; first < job->features; first += most) {
        gbti_window window = {0, panel->rows, first, gbti_min(most, job->features - first)};
        GBTI_TRY(gbti_next_panel(cutter, window.columns, nullptr, error));
        if (resident->values) {
            panel->values = resident->values + first * panel->rows;
        } else {
            gbti_upload_columns(cutter->gpu, &job->ctx, &job->sets[0].x, window, landing);
            panel->values = landing;
        }
        GBTI_TRY(gbti_bin_panel(cutter, table, error));
    }
    return GBT_OK;
}
