/* Finding the training set's cuts, one panel (a range of columns) at a time. Raw values take four
 * times the memory of bin indices, so only one panel is on the device at once. */

#define GBTI_MIN_PANEL_BYTES GBTI_TUNED((size_t)16 << 20, 0)
#define GBTI_PREFERRED_PANEL_BYTES GBTI_TUNED((size_t)256 << 20, 0)
#define GBTI_MAX_PANEL_BYTES ((size_t)4 << 30) /* keeps a panel's sample below 2^31 values */

/* Its arrays are in host memory, and are reused when tree_method=approx computes new cuts. */
struct gbti_cut_builder {
    gbti_gpu *gpu;
    const gbti_job *job;
    gbti_cuts cuts;
    gbti_sample_weighting weighting;
    uint32_t *present; /* null, or where to write each feature's number of values */

    gbti_panel panel;           /* the current one */
    gbti_panel_column *columns; /* the host's copy of the panel's */
    uint32_t *sample_starts;    /* likewise */
};

GBTI_KERNEL void gbti_count_exponents_kernel(const float *values, size_t count,
                                             gbti_exponent_counts *exponents) {
    __shared__ uint32_t counts[GBTI_EXPONENTS];
    for (size_t exponent : gbti_block_items(0, GBTI_EXPONENTS)) {
        counts[exponent] = 0;
    }
    __syncthreads();
    for (size_t i : gbti_grid_items(count)) {
        atomicAdd(&counts[gbti_exponent_field(values[i])], 1u);
    }
    __syncthreads();
    for (size_t exponent : gbti_block_items(0, GBTI_EXPONENTS)) {
        if (counts[exponent] > 0) {
            gbti_atomic_add(&exponents->counts[exponent], (uint64_t)counts[exponent]);
        }
    }
}

static gbt_status gbti_choose_sample_weighting(gbti_cut_builder *builder, gbt_error *error) {
    gbti_gpu *gpu = builder->gpu;
    const gbti_panel *panel = &builder->panel;
    gbti_scratch scratch(gpu);
    auto *counted = scratch.zeroed<gbti_exponent_counts>(1);
    gbti_launch(gpu, gbti_count_exponents_kernel, gbti_grid_for(gpu, panel->rows), panel->weights,
                panel->rows, counted);
    gbti_exponent_counts exponents = gbti_fetch(gpu, counted);
    GBTI_TRY(gbti_gpu_status(gpu, error));
    if (exponents.counts[GBTI_NOT_FINITE_EXPONENT] > 0) {
        return gbti_fail(error, GBT_ERROR_DATA, "a row's weight is not finite");
    }
    gbti_choose_weighting(&exponents, panel->max_bin, &builder->weighting);
    return GBT_OK;
}

/* `weights` is in device memory, or null. */
static gbt_status gbti_begin_device_cuts(gbti_cut_builder *builder, const float *weights,
                                         gbt_error *error) {
    const gbti_job *job = builder->job;
    GBTI_TRY(GBTI_RESERVE(job->ctx.heap, builder->cuts.starts, job->features + 1, error));
    builder->cuts.features = job->features;
    builder->cuts.starts[0] = 0;
    builder->panel = {};
    builder->panel.rows = (uint32_t)job->dataset->x.rows;
    builder->panel.max_bin = job->max_bin;
    builder->panel.weights = weights;
    builder->weighting = {};
    return weights ? gbti_choose_sample_weighting(builder, error) : GBT_OK;
}

/* The first feature after the current panel. */
static size_t gbti_next_feature(const gbti_cut_builder *builder) {
    return builder->panel.first_feature + builder->panel.width;
}

/* The memory that a panel may take, given the size of the bins. The host waits once for each panel,
 * so a small table gets proportionally more than a large one. */
static size_t gbti_panel_budget(size_t bin_bytes) {
    size_t when_small = gbti_min(GBTI_MIN_PANEL_BYTES + 4 * bin_bytes, GBTI_PREFERRED_PANEL_BYTES);
    return gbti_min(gbti_max(when_small, bin_bytes / 2), GBTI_MAX_PANEL_BYTES);
}

/* Estimates the memory to sort and weight the sample of a column with `length` values. */
static size_t gbti_sample_bytes(const gbti_cut_builder *builder, size_t length) {
    const gbti_panel *panel = &builder->panel;
    size_t sorting = 3 * 2 * sizeof(uint32_t); /* the input, the output and the sort's own */
    size_t weighing = panel->weights ? 2 * sizeof(uint64_t) : 0;
    size_t slots = gbti_value_slot_count(length, panel->max_bin);
    size_t keys = gbti_expected_sample_size(&builder->weighting, length, panel->max_bin);
    return keys * (sorting + weighing) + slots * sizeof(uint64_t);
}

/* Advances to the next `width` columns. `lengths` has each feature's number of values, or is null
 * for a dense matrix. */
static gbt_status gbti_next_panel(gbti_cut_builder *builder, size_t width, const uint32_t *lengths,
                                  gbt_error *error) {
    gbti_heap *heap = builder->job->ctx.heap;
    gbti_panel *panel = &builder->panel;
    GBTI_TRY(GBTI_RESERVE(heap, builder->columns, width, error));
    GBTI_TRY(GBTI_RESERVE(heap, builder->sample_starts, width + 1, error));
    panel->first_feature = gbti_next_feature(builder);
    panel->width = width;
    size_t offset = 0;
    for (size_t i = 0; i < width; i++) {
        size_t feature = panel->first_feature + i;
        gbti_panel_column *column = &builder->columns[i];
        *column = {};
        column->begin = offset;
        offset += lengths ? lengths[feature] : panel->rows;
        column->end = offset;
        column->category_limit = builder->job->category_limits[feature];
    }
    return GBT_OK;
}

/* Appends the panel's cuts to the host's, dropping the capacity that the quantiles left unused. */
static gbt_status gbti_download_panel_cuts(gbti_cut_builder *builder, size_t capacity,
                                           gbt_error *error) {
    gbti_gpu *gpu = builder->gpu;
    const gbti_panel *panel = &builder->panel;
    gbti_cuts *cuts = &builder->cuts;
    size_t *starts = cuts->starts + panel->first_feature;
    GBTI_TRY(GBTI_RESERVE(builder->job->ctx.heap, cuts->values, starts[0] + capacity, error));
    float *downloaded = cuts->values + starts[0];
    gbti_to_host(gpu, downloaded, panel->cuts, capacity);
    gbti_to_host(gpu, builder->columns, panel->columns, panel->width);
    GBTI_TRY(gbti_gpu_wait(gpu, error));
    for (size_t i = 0; i < panel->width; i++) {
        const gbti_panel_column *column = &builder->columns[i];
        memmove(cuts->values + starts[i], downloaded + column->first_cut,
                column->bins * sizeof(float));
        starts[i + 1] = starts[i] + column->bins;
    }
    return GBT_OK;
}

/* Appends the panel's part of the given cuts to the host's, and sends it to the device. */
static gbt_status gbti_use_given_panel_cuts(gbti_cut_builder *builder, gbti_scratch *scratch,
                                            const gbti_cuts *given, gbt_error *error) {
    gbti_panel *panel = &builder->panel;
    const size_t *starts = builder->cuts.starts + panel->first_feature;
    for (size_t i = 0; i < panel->width; i++) {
        gbti_panel_column *column = &builder->columns[i];
        const float largest = column->present ? gbti_key_value(column->largest_key) : gbti_nan();
        GBTI_TRY(gbti_append_given_cuts(builder->gpu->heap, given, panel->first_feature + i,
                                        column->category_limit > 0, largest, &builder->cuts,
                                        error));
        column->first_cut = starts[i] - starts[0];
        column->bins = (uint32_t)(starts[i + 1] - starts[i]);
    }
    gbti_to_device(builder->gpu, panel->columns, builder->columns, panel->width);
    panel->cuts =
        scratch->clone(builder->cuts.values + starts[0], starts[panel->width] - starts[0]);
    return gbti_gpu_wait(builder->gpu, error);
}

/* Finds the cuts of the current panel, whose values are on the device. Its columns and cuts stay on
 * the device, in `scratch`. */
static gbt_status gbti_cut_panel(gbti_cut_builder *builder, gbti_scratch *scratch,
                                 gbt_error *error) {
    gbti_panel *panel = &builder->panel;
    panel->weighting = panel->weights ? scratch->clone(&builder->weighting, 1) : nullptr;
    GBTI_TRY(gbti_compute_panel_stats(builder->gpu, scratch, panel, builder->columns, error));
    for (size_t i = 0; builder->present && i < panel->width; i++) {
        builder->present[panel->first_feature + i] = builder->columns[i].present;
    }
    if (const gbti_cuts *given = builder->job->dataset->given_cuts) {
        return gbti_use_given_panel_cuts(builder, scratch, given, error);
    }
    size_t capacity = gbti_assign_panel_offsets(panel, builder->columns, builder->sample_starts);
    panel->cuts = scratch->zeroed<float>(capacity);
    gbti_find_panel_cuts(builder->gpu, panel, builder->columns, builder->sample_starts);
    return gbti_download_panel_cuts(builder, capacity, error);
}

/* Returns the bin index of a value that is not missing. */
GBTI_DEVICE uint32_t gbti_bin_of(const float *cuts, uint32_t bins, bool categorical, float value) {
    return categorical ? (uint32_t)value : gbti_find_bin(cuts, bins, value);
}
