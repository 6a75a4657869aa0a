/* The statistics of each column that its cuts depend on: whether its values are valid, its maximum,
 * its missing count, its distinct values if they are few, and the size of its quantile sample. */

/* One column of a panel. The host sets the fields, except where a kernel is named. */
struct gbti_panel_column {
    size_t begin, end; /* in the panel's values */
    uint32_t category_limit;
    size_t first_slot; /* of its set of distinct values */
    uint32_t slots;
    size_t first_value_slot; /* of its sample of distinct values, in case it is long */
    uint32_t value_slots;

    /* Set by gbti_column_stats_kernel. */
    uint32_t present, weighted; /* counts of values: in all rows, and in rows with weight */
    uint32_t distinct;          /* exact up to max_bin */
    uint32_t largest_key;       /* 0 if there is no value */
    uint32_t untrainable;

    /* Set by gbti_count_sample_kernel. */
    uint32_t sample_size;

    uint32_t sample_start, sample_filled;
    size_t first_cut;

    /* Set by gbti_cut_kernel. */
    uint32_t bins;
};

/* A panel is a range of the training set's columns, with their raw values in column-major order. In
 * kernels over a panel, blockIdx.x is the column, and the blocks along y divide its values. */
struct gbti_panel {
    size_t first_feature, width;
    uint32_t rows, max_bin;
    const float *values;
    const uint32_t *value_rows; /* each value's row, in any order; null if all rows are there */
    const float *weights;       /* per row, or null */
    const gbti_sample_weighting *weighting; /* with weights */
    gbti_panel_column *columns;
    uint32_t *distinct_keys; /* open-addressing hash sets of sort keys; 0 is empty */
    uint64_t *value_slots;   /* as in rules/tree/cut_sample.h */
    float *cuts;
};

#define GBTI_VALUES_PER_THREAD 16

static gbti_grid gbti_column_grid(const gbti_gpu *gpu, size_t columns, size_t length) {
    size_t threads = gbti_divide_up(length, GBTI_VALUES_PER_THREAD);
    return {dim3((uint32_t)columns, gbti_grid_for(gpu, threads, columns).blocks.x)};
}

static gbti_grid gbti_panel_grid(const gbti_gpu *gpu, const gbti_panel *panel) {
    return gbti_column_grid(gpu, panel->width, panel->rows);
}

/* A strided loop over [begin, end), divided among the blocks along y. */
GBTI_DEVICE gbti_strided gbti_column_items(size_t begin, size_t end) {
    return {begin + (size_t)blockIdx.y * blockDim.x + threadIdx.x, end,
            (size_t)gridDim.y * blockDim.x};
}

GBTI_DEVICE uint32_t gbti_row_at(const gbti_panel *panel, const gbti_panel_column *column,
                                 size_t offset) {
    return panel->value_rows ? panel->value_rows[offset] : (uint32_t)(offset - column->begin);
}

GBTI_DEVICE float gbti_panel_weight(const gbti_panel *panel, uint32_t row) {
    return panel->weights ? panel->weights[row] : 1;
}

GBTI_HOST_DEVICE bool gbti_column_has_missing(const gbti_panel *panel,
                                              const gbti_panel_column *column) {
    return column->present < panel->rows;
}

GBTI_HOST_DEVICE uint32_t gbti_column_bin_limit(const gbti_panel *panel,
                                                const gbti_panel_column *column) {
    return gbti_bin_limit(panel->max_bin, gbti_column_has_missing(panel, column));
}

/* Such a column's sample is its distinct values, each once. A categorical one counts none. */
GBTI_HOST_DEVICE bool gbti_has_few_values(const gbti_panel *panel,
                                          const gbti_panel_column *column) {
    return column->distinct <= gbti_column_bin_limit(panel, column);
}

/* Returns false once the column is known to have too many distinct values to be worth counting. */
GBTI_DEVICE bool gbti_insert_distinct_key(const gbti_panel *panel, gbti_panel_column *column,
                                          uint32_t key) {
    uint32_t *set = panel->distinct_keys + column->first_slot;
    uint32_t slot = gbti_draw_below(0, key, column->slots);
    for (;;) {
        uint32_t held = *static_cast<volatile uint32_t *>(&set[slot]);
        if (held == key) {
            return true;
        }
        /* Only a set that has passed this limit can fill up, so the search ends. */
        if (*static_cast<volatile uint32_t *>(&column->distinct) > panel->max_bin) {
            return false;
        }
        held = held ? held : atomicCAS(&set[slot], 0u, key);
        if (held == 0) {
            atomicAdd(&column->distinct, 1u);
        }
        if (held == 0 || held == key) {
            return true;
        }
        slot = slot + 1 < column->slots ? slot + 1 : 0;
    }
}

/* Few candidates replace a slot's maximum, so reading it first avoids most of the atomics. */
GBTI_DEVICE void gbti_update_value_slot(uint64_t *slots, uint32_t slot_count, uint32_t key,
                                        float weight) {
    uint32_t hash = gbti_hash_key(key);
    uint64_t candidate = gbti_slot_candidate(hash, weight);
    uint64_t *slot = &slots[gbti_value_slot(hash, slot_count)];
    if (candidate > *static_cast<volatile uint64_t *>(slot)) {
        gbti_atomic_max(slot, candidate);
    }
}

GBTI_KERNEL void gbti_column_stats_kernel(gbti_panel panel) {
    gbti_panel_column *column = &panel.columns[blockIdx.x];
    const uint32_t category_limit = column->category_limit;
    uint64_t *value_slots = panel.value_slots + column->first_value_slot;
    const uint32_t slot_count = column->value_slots;
    uint32_t present = 0;
    uint32_t weighted = 0;
    uint32_t largest_key = 0;
    bool counting = category_limit == 0;
    for (size_t offset : gbti_column_items(column->begin, column->end)) {
        float value = panel.values[offset];
        if (gbti_is_missing(value)) {
            continue;
        }
        if (!gbti_is_trainable(value, category_limit > 0, category_limit)) {
            atomicOr(&column->untrainable, 1u);
        }
        uint32_t key = gbti_sort_key(value);
        largest_key = key > largest_key ? key : largest_key;
        present++;
        float weight = gbti_panel_weight(&panel, gbti_row_at(&panel, column, offset));
        if (weight > 0) {
            weighted++;
            counting = counting && gbti_insert_distinct_key(&panel, column, key);
            if (slot_count > 0 &&
                (!panel.weights || gbti_competes_for_slot(panel.weighting, weight))) {
                gbti_update_value_slot(value_slots, slot_count, key, weight);
            }
        }
    }
    if (present > 0) {
        atomicAdd(&column->present, present);
        atomicAdd(&column->weighted, weighted);
        atomicMax(&column->largest_key, largest_key);
    }
}

GBTI_DEVICE bool gbti_samples_row(const gbti_panel *panel, uint32_t row, uint32_t shift) {
    return panel->weights
               ? gbti_weighted_row_in_sample(panel->weighting, row, shift, panel->weights[row])
               : gbti_row_in_sample(row, shift);
}

/* Calls visit(key, weight) on this thread's share of a column's sample. */
template <typename Visit>
GBTI_DEVICE void gbti_visit_sample(const gbti_panel *panel, const gbti_panel_column *column,
                                   Visit visit) {
    if (gbti_has_few_values(panel, column)) {
        for (size_t slot : gbti_column_items(0, column->slots)) {
            if (uint32_t key = panel->distinct_keys[column->first_slot + slot]) {
                visit(key, 0.0f);
            }
        }
        return;
    }
    const uint32_t shift = gbti_sample_shift(column->weighted, panel->max_bin);
    for (size_t offset : gbti_column_items(column->begin, column->end)) {
        uint32_t row = gbti_row_at(panel, column, offset);
        if (gbti_samples_row(panel, row, shift) && !gbti_is_missing(panel->values[offset])) {
            visit(gbti_sort_key(panel->values[offset]), gbti_panel_weight(panel, row));
        }
    }
    const uint32_t slot_count = gbti_value_slot_count(column->weighted, panel->max_bin);
    for (size_t slot : gbti_column_items(0, slot_count)) {
        if (uint64_t candidate = panel->value_slots[column->first_value_slot + slot]) {
            visit(gbti_candidate_key(candidate), gbti_candidate_weight(candidate));
        }
    }
}

GBTI_DEVICE uint32_t gbti_count_thread_sample(const gbti_panel *panel,
                                              const gbti_panel_column *column) {
    uint32_t count = 0;
    gbti_visit_sample(panel, column, [&](uint32_t, float) { count++; });
    return count;
}

GBTI_KERNEL void gbti_count_sample_kernel(gbti_panel panel) {
    gbti_panel_column *column = &panel.columns[blockIdx.x];
    if (uint32_t count = gbti_count_thread_sample(&panel, column)) {
        atomicAdd(&column->sample_size, count);
    }
}

/* `columns` is the host's copy of the panel's, with their values and category limits filled in. */
static gbt_status gbti_compute_panel_stats(gbti_gpu *gpu, gbti_scratch *scratch, gbti_panel *panel,
                                           gbti_panel_column *columns, gbt_error *error) {
    size_t slots = 0;
    size_t value_slots = 0;
    for (gbti_panel_column *column = columns; column < columns + panel->width; column++) {
        const size_t length = column->end - column->begin;
        column->first_slot = slots;
        column->slots = 2 * (uint32_t)gbti_min(length, panel->max_bin) + 2;
        slots += column->slots;
        column->first_value_slot = value_slots;
        column->value_slots =
            column->category_limit > 0 ? 0 : gbti_value_slot_count(length, panel->max_bin);
        value_slots += column->value_slots;
    }
    panel->distinct_keys = scratch->zeroed<uint32_t>(slots);
    panel->value_slots = scratch->zeroed<uint64_t>(value_slots);
    panel->columns = scratch->clone(columns, panel->width);
    gbti_launch(gpu, gbti_column_stats_kernel, gbti_panel_grid(gpu, panel), *panel);
    gbti_launch(gpu, gbti_count_sample_kernel, gbti_panel_grid(gpu, panel), *panel);
    gbti_to_host(gpu, columns, panel->columns, panel->width);
    GBTI_TRY(gbti_gpu_wait(gpu, error));
    for (size_t i = 0; i < panel->width; i++) {
        if (columns[i].untrainable) {
            return gbti_fail(error, GBT_ERROR_DATA, "column %zu has a value that is not valid",
                             panel->first_feature + i);
        }
    }
    return GBT_OK;
}
