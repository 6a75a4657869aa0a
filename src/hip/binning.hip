/* Bins the training set. Its raw values are four times the size of its bins, so they are never on
 * the device all at once: a panel of columns is sent, cut and binned, and the next takes its place.
 */

/* A thread bins this many neighbouring cells, so as to write them in one store. */
#define GBTI_CELL_GROUP 8
#define GBTI_LEAST_PANEL_BYTES GBTI_TUNED((size_t)256 << 20, 0)
#define GBTI_MOST_PANEL_BYTES ((size_t)4 << 30) /* keeps a panel's sample below 2^31 values */

template <typename Cell>
struct alignas(GBTI_CELL_GROUP * sizeof(Cell)) gbti_cell_group {
    Cell cells[GBTI_CELL_GROUP];
};

GBTI_DEVICE uint32_t gbti_bin_of(const gbti_column *column, const float *cuts, float value) {
    if (gbti_is_missing(value)) {
        return column->bins;
    }
    return column->category_limit > 0
               ? (uint32_t)value
               : gbti_find_bin(cuts + column->first_cut, column->bins, value);
}

/* Blocks along x take a group of columns each. */
template <typename Cell>
GBTI_KERNEL void gbti_bin_kernel(gbti_panel panel, const float *cuts, uint8_t *table,
                                 size_t row_bytes) {
    const size_t first = (size_t)blockIdx.x * GBTI_CELL_GROUP;
    uint8_t *top = table + (panel.first_feature + first) * sizeof(Cell);
    for (size_t row : gbti_column_items(0, panel.rows)) {
        gbti_cell_group<Cell> group = {};
        for (size_t i = 0; i < GBTI_CELL_GROUP; i++) {
            if (first + i < panel.width) {
                const gbti_column *column = &panel.columns[first + i];
                group.cells[i] = (Cell)gbti_bin_of(column, cuts, panel.values[column->begin + row]);
            }
        }
        *reinterpret_cast<gbti_cell_group<Cell> *>(top + row * row_bytes) = group;
    }
}

GBTI_KERNEL void gbti_widen_kernel(gbti_hip_bins narrow, size_t features, uint16_t *wide,
                                   size_t row_cells) {
    for (size_t cell : gbti_grid_items(narrow.rows * features)) {
        size_t row = cell / features;
        size_t feature = cell % features;
        wide[row * row_cells + feature] = narrow.cells[row * narrow.row_bytes + feature];
    }
}

/* The work so far. The first two are the results. */
struct gbti_binning {
    gbti_cuts cuts;
    gbti_hip_bins bins;

    gbti_gpu *gpu;
    const gbti_job *job;
    uint8_t *table;          /* bins.cells, for writing */
    gbti_column *columns;    /* the host's copy of a panel's */
    uint32_t *sample_starts; /* likewise */
};

/* Makes the table, or widens it, to hold a panel's cells beside those of the panels before. */
static void gbti_fit_table(gbti_binning *binning, const gbti_panel *panel) {
    gbti_gpu *gpu = binning->gpu;
    uint32_t cell_bytes = 1;
    for (size_t i = 0; i < panel->width; i++) {
        const gbti_column *column = &binning->columns[i];
        if (gbti_most_bins(panel, column) + gbti_has_gaps(panel, column) > 256) {
            cell_bytes = 2;
        }
    }
    gbti_hip_bins old = binning->bins;
    if (cell_bytes <= old.cell_bytes) {
        return;
    }
    size_t row_bytes = gbti_hip_row_bytes(binning->job->features, cell_bytes);
    size_t bytes = panel->rows * row_bytes;
    binning->table = gbti_device_zero(gpu, gbti_device_new<uint8_t>(gpu, bytes), bytes);
    binning->bins = {binning->table, panel->rows, row_bytes, cell_bytes};
    gbti_launch(gpu, gbti_widen_kernel, gbti_grid_for(gpu, old.rows * panel->first_feature), old,
                panel->first_feature, reinterpret_cast<uint16_t *>(binning->table), row_bytes / 2);
    gbti_gpu_release(gpu, old.cells);
}

static void gbti_fill_table(gbti_binning *binning, const gbti_panel *panel, const float *cuts) {
    gbti_fit_table(binning, panel);
    size_t groups = gbti_divide_up(panel->width, GBTI_CELL_GROUP);
    gbti_launch(binning->gpu,
                binning->bins.cell_bytes == 1 ? gbti_bin_kernel<uint8_t>
                                              : gbti_bin_kernel<uint16_t>,
                gbti_column_grid(binning->gpu, groups, panel->rows), *panel, cuts, binning->table,
                binning->bins.row_bytes);
}

/* Appends a panel's cuts to the host's, and closes up the room that quantiles left unused. */
static gbt_status gbti_keep_cuts(gbti_binning *binning, const gbti_panel *panel,
                                 const float *panel_cuts, size_t room, gbt_error *error) {
    gbti_gpu *gpu = binning->gpu;
    gbti_cuts *cuts = &binning->cuts;
    size_t *starts = cuts->starts + panel->first_feature;
    GBTI_TRY(GBTI_RESERVE(gpu->heap, cuts->values, starts[0] + room, error));
    float *arrived = cuts->values + starts[0];
    gbti_to_host(gpu, arrived, panel_cuts, room);
    gbti_to_host(gpu, binning->columns, panel->columns, panel->width);
    GBTI_TRY(gbti_gpu_wait(gpu, error));
    for (size_t i = 0; i < panel->width; i++) {
        const gbti_column *column = &binning->columns[i];
        memmove(cuts->values + starts[i], arrived + column->first_cut,
                column->bins * sizeof(float));
        starts[i + 1] = starts[i] + column->bins;
    }
    return GBT_OK;
}

static gbt_status gbti_bin_panel(gbti_binning *binning, gbti_panel panel, gbt_error *error) {
    gbti_gpu *gpu = binning->gpu;
    gbti_scratch scratch(gpu);
    for (size_t i = 0; i < panel.width; i++) {
        gbti_column *column = &binning->columns[i];
        *column = {};
        column->begin = i * panel.rows;
        column->end = column->begin + panel.rows;
        column->category_limit = binning->job->category_limits[panel.first_feature + i];
    }
    GBTI_TRY(gbti_survey_panel(gpu, &scratch, &panel, binning->columns, error));
    size_t room = gbti_make_room(&panel, binning->columns, binning->sample_starts);
    auto *cuts = scratch.zeroed<float>(room);
    gbti_find_cuts(gpu, &panel, binning->columns, binning->sample_starts, cuts);
    gbti_fill_table(binning, &panel, cuts);
    return gbti_keep_cuts(binning, &panel, cuts, room, error);
}

/* As many columns as fit, with their samples, in half the room of the finished table. */
static size_t gbti_panel_width(const gbti_job *job) {
    const gbti_truth *truth = &job->sets[0].truth;
    size_t sample_size = truth->rows >> gbti_sample_shift(truth->rows, job->max_bin);
    size_t sorting_bytes = 3 * 2 * sizeof(uint32_t) + (truth->weights ? 2 * sizeof(uint64_t) : 0);
    size_t column_bytes = truth->rows * sizeof(float) + sample_size * sorting_bytes;
    size_t budget = gbti_max(GBTI_LEAST_PANEL_BYTES, truth->rows * job->features / 2);
    size_t groups = gbti_min(budget, GBTI_MOST_PANEL_BYTES) / column_bytes / GBTI_CELL_GROUP;
    return gbti_min(gbti_max(groups, 1) * GBTI_CELL_GROUP, job->features);
}

static gbti_scale gbti_weight_scale(const gbti_truth *truth) {
    gbti_magnitudes magnitudes = {};
    for (size_t row = 0; truth->weights && row < truth->rows; row++) {
        magnitudes.counts[gbti_exponent_field(truth->weights[row])]++;
    }
    return gbti_choose_scale(&magnitudes);
}

/* `binning` comes zeroed but for its GPU and job. `weights` are the device's, or null. */
static gbt_status gbti_bin_dense(gbti_binning *binning, const float *weights, gbt_error *error) {
    gbti_gpu *gpu = binning->gpu;
    const gbti_job *job = binning->job;
    const gbti_set *set = &job->sets[0];
    const size_t width = gbti_panel_width(job);
    binning->cuts = {job->features, GBTI_NEW_ZEROED(gpu->heap, size_t, job->features + 1), nullptr};
    binning->columns = GBTI_NEW(gpu->heap, gbti_column, width);
    binning->sample_starts = GBTI_NEW(gpu->heap, uint32_t, width + 1);
    if (!binning->cuts.starts || !binning->columns || !binning->sample_starts) {
        return gbti_out_of_memory(gpu->heap, error);
    }
    gbti_scratch scratch(gpu);
    auto *values = scratch.take<float>(width * set->x.rows);
    gbti_panel panel = {};
    panel.rows = (uint32_t)set->x.rows;
    panel.max_bin = job->max_bin;
    panel.values = values;
    panel.weights = weights;
    panel.weight_scale = gbti_weight_scale(&set->truth);
    for (; panel.first_feature < job->features; panel.first_feature += width) {
        panel.width = gbti_min(width, job->features - panel.first_feature);
        gbti_window window = {0, set->x.rows, panel.first_feature, panel.width};
        gbti_upload_columns(gpu, &job->host, &set->x, window, values);
        GBTI_TRY(gbti_bin_panel(binning, panel, error));
    }
    gbti_free(gpu->heap, binning->columns);
    gbti_free(gpu->heap, binning->sample_starts);
    return GBT_OK;
}
