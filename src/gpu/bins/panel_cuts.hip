/* Finding the cuts of a panel from its column statistics: gather each column's sample, sort it, and
 * apply rules/tree/cuts.h. */

GBTI_HOST_DEVICE float gbti_largest_value(const gbti_panel_column *column) {
    return column->largest_key ? gbti_key_value(column->largest_key) : 0;
}

/* An upper bound. It is exact unless some quantiles coincide. */
GBTI_HOST_DEVICE uint32_t gbti_max_column_bins(const gbti_panel *panel,
                                               const gbti_panel_column *column) {
    if (column->category_limit > 0) {
        return (uint32_t)gbti_largest_value(column) + 1;
    }
    return gbti_has_few_values(panel, column) ? (uint32_t)gbti_max(column->distinct, 1)
                                              : gbti_column_bin_limit(panel, column);
}

/* The order of a sample is arbitrary, which does not affect the cuts. Items are the weights'
 * bits. */
GBTI_KERNEL void gbti_gather_sample_kernel(gbti_panel panel, gbti_sort_items sample) {
    gbti_panel_column *column = &panel.columns[blockIdx.x];
    if (uint32_t count = gbti_count_thread_sample(&panel, column)) {
        uint32_t offset = column->sample_start + atomicAdd(&column->sample_filled, count);
        gbti_visit_sample(&panel, column, [&](uint32_t key, float weight) {
            sample.keys[offset] = key;
            sample.items[offset++] = gbti_float_bits(weight);
        });
    }
}

GBTI_KERNEL void gbti_weigh_sample_kernel(gbti_panel panel, const uint32_t *weights,
                                          uint64_t *quantised) {
    const gbti_panel_column *column = &panel.columns[blockIdx.x];
    const uint32_t shift = gbti_sample_shift(column->weighted, panel.max_bin);
    const size_t start = column->sample_start;
    for (size_t i : gbti_column_items(start, start + column->sample_size)) {
        quantised[i] =
            gbti_sampled_weight(panel.weighting, shift, gbti_float_from_bits(weights[i]));
    }
}

/* Turns a prefix sum over the whole panel, which may overflow, into one for each column. */
GBTI_KERNEL void gbti_restart_totals_kernel(gbti_panel panel, const uint64_t *totals,
                                            uint64_t *column_totals) {
    const gbti_panel_column *column = &panel.columns[blockIdx.x];
    const size_t start = column->sample_start;
    for (size_t i : gbti_column_items(start, start + column->sample_size)) {
        column_totals[i] = totals[i] - (start > 0 ? totals[start - 1] : 0);
    }
}

/* A column's cuts depend on each other, so one thread finds them all. */
GBTI_KERNEL void gbti_cut_kernel(gbti_panel panel, const uint32_t *keys,
                                 const uint64_t *weight_through) {
    if (threadIdx.x > 0) {
        return;
    }
    gbti_panel_column *column = &panel.columns[blockIdx.x];
    gbti_sample sample = {keys + column->sample_start,
                          weight_through ? weight_through + column->sample_start : nullptr,
                          column->sample_size};
    float *cuts = panel.cuts + column->first_cut;
    uint32_t bins = gbti_max_column_bins(&panel, column);
    if (gbti_has_few_values(&panel, column)) {
        for (uint32_t i = 1; i < sample.count; i++) {
            cuts[i - 1] = gbti_key_value(sample.keys[i]);
        }
    } else {
        bins = gbti_quantile_cuts(&sample, bins, cuts) + 1;
    }
    cuts[bins - 1] = gbti_closing_cut(gbti_largest_value(column));
    column->bins = bins;
}

/* Returns the cumulative weights of a sorted sample, or null if the rows have no weights. */
static const uint64_t *gbti_weigh_sample(gbti_gpu *gpu, gbti_scratch *scratch,
                                         const gbti_panel *panel, const uint32_t *weights,
                                         size_t count) {
    if (!panel->weights) {
        return nullptr;
    }
    auto *totals = scratch->allocate<uint64_t>(count);
    auto *column_totals = scratch->allocate<uint64_t>(count);
    gbti_launch(gpu, gbti_weigh_sample_kernel, gbti_panel_grid(gpu, panel), *panel, weights,
                totals);
    gbti_scan(gpu, totals, totals, count);
    gbti_launch(gpu, gbti_restart_totals_kernel, gbti_panel_grid(gpu, panel), *panel, totals,
                column_totals);
    return column_totals;
}

/* Sets each column's offsets in the samples and the cuts, and returns the capacity for all cuts.
 * `sample_starts` gets one more entry than there are columns. */
static size_t gbti_assign_panel_offsets(const gbti_panel *panel, gbti_panel_column *columns,
                                        uint32_t *sample_starts) {
    size_t cut_count = 0;
    sample_starts[0] = 0;
    for (size_t i = 0; i < panel->width; i++) {
        columns[i].sample_start = sample_starts[i];
        columns[i].first_cut = cut_count;
        sample_starts[i + 1] = sample_starts[i] + columns[i].sample_size;
        cut_count += gbti_max_column_bins(panel, &columns[i]);
    }
    return cut_count;
}

/* Queues the work that fills the panel's cuts, and each column's `bins`, on the device. */
static void gbti_find_panel_cuts(gbti_gpu *gpu, const gbti_panel *panel,
                                 const gbti_panel_column *columns, const uint32_t *sample_starts) {
    gbti_scratch scratch(gpu);
    size_t count = sample_starts[panel->width];
    const uint32_t *starts = scratch.clone(sample_starts, panel->width + 1);
    gbti_to_device(gpu, panel->columns, columns, panel->width);

    gbti_sort_items sample = gbti_allocate_sort_items(&scratch, count);
    gbti_sort_items sorted = gbti_allocate_sort_items(&scratch, count);
    gbti_launch(gpu, gbti_gather_sample_kernel, gbti_panel_grid(gpu, panel), *panel, sample);
    gbti_sort_segments(gpu, sample, sorted, count, starts, panel->width);
    const uint64_t *weight_through = gbti_weigh_sample(gpu, &scratch, panel, sorted.items, count);
    gbti_launch(gpu, gbti_cut_kernel, {dim3((uint32_t)panel->width), gpu->wave_size}, *panel,
                sorted.keys, weight_through);
}
