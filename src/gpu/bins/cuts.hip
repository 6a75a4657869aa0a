/* The cuts of the whole training set, found a panel of columns at a time. The raw values are four
 * times the size of the bins, so each panel takes the place of the one before it. */

#define GBTI_LEAST_PANEL_BYTES GBTI_TUNED((size_t)16 << 20, 0)
#define GBTI_AMPLE_PANEL_BYTES GBTI_TUNED((size_t)256 << 20, 0)
#define GBTI_MOST_PANEL_BYTES ((size_t)4 << 30) /* keeps a panel's sample below 2^31 values */

/* Its arrays are the host's, and serve again when the set is cut anew. */
struct gbti_cut_builder {
    gbti_gpu *gpu;
    const gbti_job *job;
    gbti_cuts cuts;
    gbti_sample_weighting weighting;
    uint32_t *present; /* null, or where to write each feature's number of values */

    gbti_panel panel;        /* the one in hand */
    gbti_column *columns;    /* the host's copy of the panel's */
    uint32_t *sample_starts; /* likewise */
};

GBTI_KERNEL void gbti_count_exponents_kernel(const float *values, size_t count,
                                             gbti_exponent_counts *magnitudes) {
    __shared__ uint32_t counts[GBTI_EXPONENTS];
    for (size_t field : gbti_block_items(0, GBTI_EXPONENTS)) {
        counts[field] = 0;
    }
    __syncthreads();
    for (size_t i : gbti_grid_items(count)) {
        atomicAdd(&counts[gbti_exponent_field(values[i])], 1u);
    }
    __syncthreads();
    for (size_t field : gbti_block_items(0, GBTI_EXPONENTS)) {
        if (counts[field] > 0) {
            gbti_atomic_add(&magnitudes->counts[field], (uint64_t)counts[field]);
        }
    }
}

static gbt_status gbti_survey_weights(gbti_cut_builder *cutter, gbt_error *error) {
    gbti_gpu *gpu = cutter->gpu;
    const gbti_panel *panel = &cutter->panel;
    gbti_scratch scratch(gpu);
    auto *counted = scratch.zeroed<gbti_exponent_counts>(1);
    gbti_launch(gpu, gbti_count_exponents_kernel, gbti_grid_for(gpu, panel->rows), panel->weights,
                panel->rows, counted);
    gbti_exponent_counts magnitudes = gbti_fetch(gpu, counted);
    GBTI_TRY(gbti_gpu_status(gpu, error));
    if (magnitudes.counts[GBTI_NOT_FINITE_EXPONENT] > 0) {
        return gbti_fail(error, GBT_ERROR_DATA, "a row's weight is not finite");
    }
    gbti_choose_weighting(&magnitudes, panel->max_bin, &cutter->weighting);
    return GBT_OK;
}

/* `weights` are the device's, or null. */
static gbt_status gbti_begin_cutting(gbti_cut_builder *cutter, const float *weights,
                                     gbt_error *error) {
    const gbti_job *job = cutter->job;
    GBTI_TRY(GBTI_RESERVE(job->ctx.heap, cutter->cuts.starts, job->features + 1, error));
    cutter->cuts.features = job->features;
    cutter->cuts.starts[0] = 0;
    cutter->panel = {};
    cutter->panel.rows = (uint32_t)job->dataset->x.rows;
    cutter->panel.max_bin = job->max_bin;
    cutter->panel.weights = weights;
    cutter->weighting = {};
    return weights ? gbti_survey_weights(cutter, error) : GBT_OK;
}

/* The first feature that no panel has had yet. */
static size_t gbti_next_feature(const gbti_cut_builder *cutter) {
    return cutter->panel.first_feature + cutter->panel.width;
}

/* The room that a panel may take beside bins of that size. Each panel makes the host wait, so a
 * small table gets more for its size than a large one. */
static size_t gbti_panel_budget(size_t bin_bytes) {
    size_t when_small = gbti_min(GBTI_LEAST_PANEL_BYTES + 4 * bin_bytes, GBTI_AMPLE_PANEL_BYTES);
    return gbti_min(gbti_max(when_small, bin_bytes / 2), GBTI_MOST_PANEL_BYTES);
}

/* About the room that it takes to sort and weigh the sample of a column of that many values. */
static size_t gbti_sample_bytes(const gbti_cut_builder *cutter, size_t length) {
    const gbti_panel *panel = &cutter->panel;
    size_t sorting = 3 * 2 * sizeof(uint32_t); /* the input, the output and the sort's own */
    size_t weighing = panel->weights ? 2 * sizeof(uint64_t) : 0;
    size_t slots = gbti_value_slot_count(length, panel->max_bin);
    size_t keys = gbti_expected_sample_size(&cutter->weighting, length, panel->max_bin);
    return keys * (sorting + weighing) + slots * sizeof(uint64_t);
}

/* Moves on to the next `width` columns. `lengths` has each feature's count of values, or is null if
 * they all have every row. */
static gbt_status gbti_next_panel(gbti_cut_builder *cutter, size_t width, const uint32_t *lengths,
                                  gbt_error *error) {
    gbti_heap *heap = cutter->job->ctx.heap;
    gbti_panel *panel = &cutter->panel;
    GBTI_TRY(GBTI_RESERVE(heap, cutter->columns, width, error));
    GBTI_TRY(GBTI_RESERVE(heap, cutter->sample_starts, width + 1, error));
    panel->first_feature = gbti_next_feature(cutter);
    panel->width = width;
    size_t place = 0;
    for (size_t i = 0; i < width; i++) {
        size_t feature = panel->first_feature + i;
        gbti_column *column = &cutter->columns[i];
        *column = {};
        column->begin = place;
        place += lengths ? lengths[feature] : panel->rows;
        column->end = place;
        column->category_limit = cutter->job->category_limits[feature];
    }
    return GBT_OK;
}

/* Appends the panel's cuts to the host's, and closes up the room that quantiles left unused. */
static gbt_status gbti_keep_cuts(gbti_cut_builder *cutter, size_t room, gbt_error *error) {
    gbti_gpu *gpu = cutter->gpu;
    const gbti_panel *panel = &cutter->panel;
    gbti_cuts *cuts = &cutter->cuts;
    size_t *starts = cuts->starts + panel->first_feature;
    GBTI_TRY(GBTI_RESERVE(cutter->job->ctx.heap, cuts->values, starts[0] + room, error));
    float *arrived = cuts->values + starts[0];
    gbti_to_host(gpu, arrived, panel->cuts, room);
    gbti_to_host(gpu, cutter->columns, panel->columns, panel->width);
    GBTI_TRY(gbti_gpu_wait(gpu, error));
    for (size_t i = 0; i < panel->width; i++) {
        const gbti_column *column = &cutter->columns[i];
        memmove(cuts->values + starts[i], arrived + column->first_cut,
                column->bins * sizeof(float));
        starts[i + 1] = starts[i] + column->bins;
    }
    return GBT_OK;
}

/* Appends the panel's part of the given cuts to the host's, and sends it to the device. */
static gbt_status gbti_take_given_cuts(gbti_cut_builder *cutter, gbti_scratch *scratch,
                                       const gbti_cuts *given, gbt_error *error) {
    gbti_panel *panel = &cutter->panel;
    const size_t *starts = cutter->cuts.starts + panel->first_feature;
    for (size_t i = 0; i < panel->width; i++) {
        gbti_column *column = &cutter->columns[i];
        const float largest = column->present ? gbti_key_value(column->largest_key) : gbti_nan();
        GBTI_TRY(gbti_append_given_cuts(cutter->gpu->heap, given, panel->first_feature + i,
                                        column->category_limit > 0, largest, &cutter->cuts, error));
        column->first_cut = starts[i] - starts[0];
        column->bins = (uint32_t)(starts[i + 1] - starts[i]);
    }
    gbti_to_device(cutter->gpu, panel->columns, cutter->columns, panel->width);
    panel->cuts = scratch->clone(cutter->cuts.values + starts[0], starts[panel->width] - starts[0]);
    return gbti_gpu_wait(cutter->gpu, error);
}

/* Cuts the panel in hand, whose values are on the device. Its columns and cuts are left there too,
 * in `scratch`. */
static gbt_status gbti_cut_panel(gbti_cut_builder *cutter, gbti_scratch *scratch,
                                 gbt_error *error) {
    gbti_panel *panel = &cutter->panel;
    panel->weighting = panel->weights ? scratch->clone(&cutter->weighting, 1) : nullptr;
    GBTI_TRY(gbti_survey_panel(cutter->gpu, scratch, panel, cutter->columns, error));
    for (size_t i = 0; cutter->present && i < panel->width; i++) {
        cutter->present[panel->first_feature + i] = cutter->columns[i].present;
    }
    if (const gbti_cuts *given = cutter->job->dataset->given_cuts) {
        return gbti_take_given_cuts(cutter, scratch, given, error);
    }
    size_t room = gbti_make_room(panel, cutter->columns, cutter->sample_starts);
    panel->cuts = scratch->zeroed<float>(room);
    gbti_find_cuts(cutter->gpu, panel, cutter->columns, cutter->sample_starts);
    return gbti_keep_cuts(cutter, room, error);
}

/* The bin of a value that is not missing, among its feature's. */
GBTI_DEVICE uint32_t gbti_bin_of(const float *cuts, uint32_t bins, bool categorical, float value) {
    return categorical ? (uint32_t)value : gbti_find_bin(cuts, bins, value);
}
