/* Draws the samples that rules/tree/cut_sample.h describes, from a strip of columns. */

/* The inputs for sampling one matrix, which may be only a part of the table. */
typedef struct gbti_sampler {
    const gbti_cut_source *source;
    const gbti_column_stats *column_stats; /* of the whole table */
    gbti_sample_weighting weighting;
} gbti_sampler;

/* One column's sample so far, in no order. */
typedef struct gbti_column_sample {
    gbti_sort_items items; /* keys, and the bits of their weights if the table has any */
    size_t count;
    uint64_t *slots; /* for distinct values, if the column is long */
} gbti_column_sample;

/* Which of some entries are in a sample. */
typedef struct gbti_picked_entries {
    size_t count;
    uint16_t indices[GBTI_STRIP_ROWS];
} gbti_picked_entries;

/* Which rows of a block are sampled at a rate of one in 2^shift. A strip's columns share this. */
typedef struct gbti_picked_block {
    bool is_valid;
    uint32_t first_row, shift;
    bool in_sample[GBTI_STRIP_ROWS];
    gbti_picked_entries of_full_column;
} gbti_picked_block;

typedef struct gbti_sampled_strip {
    const gbti_sampler *sampler;
    size_t first_column;
    gbti_column_sample *samples; /* per column of the strip */
    gbti_picked_block block;
    gbti_picked_entries picked;
} gbti_sampled_strip;

static uint32_t gbti_column_bin_limit(const gbti_sampler *sampler, size_t column) {
    const gbti_cut_source *source = sampler->source;
    return gbti_bin_limit(source->max_bin,
                          sampler->column_stats[column].present < source->table_rows);
}

static bool gbti_needs_sample(const gbti_sampler *sampler, size_t column) {
    return sampler->column_stats[column].distinct_count > gbti_column_bin_limit(sampler, column);
}

static bool gbti_any_needs_sample(const gbti_sampler *sampler, size_t first, size_t end) {
    while (first < end && !gbti_needs_sample(sampler, first)) {
        first++;
    }
    return first < end;
}

static uint32_t gbti_column_shift(const gbti_sampler *sampler, size_t column) {
    return gbti_sample_shift(sampler->column_stats[column].weighted, sampler->source->max_bin);
}

static uint32_t gbti_column_slot_count(const gbti_sampler *sampler, size_t column) {
    if (!gbti_needs_sample(sampler, column)) {
        return 0;
    }
    return gbti_value_slot_count(sampler->column_stats[column].weighted, sampler->source->max_bin);
}

/* A row without a weight counts as 1, since other parts of the table may have weights. */
static float gbti_source_weight(const gbti_cut_source *source, size_t row) {
    return source->weights ? source->weights[row] : 1;
}

/* Decides which rows are sampled, for one shift. It is copied so that a loop keeps it in
 * registers. */
typedef struct gbti_row_picker {
    const gbti_sample_weighting *weighting;
    const float *weights;
    uint64_t first_row;
    uint32_t shift; /* the column's, or without weights that of every row */
} gbti_row_picker;

static gbti_row_picker gbti_row_picker_for(const gbti_sampler *sampler, uint32_t shift) {
    const gbti_cut_source *source = sampler->source;
    gbti_row_picker picker = {&sampler->weighting, source->weights, source->first_row, shift};
    if (!source->weights) {
        picker.shift = gbti_row_shift(&sampler->weighting, shift, 1);
    }
    return picker;
}

static inline bool gbti_picks_row(gbti_row_picker picker, size_t row) {
    if (!picker.weights) {
        return gbti_row_in_sample(picker.first_row + row, picker.shift);
    }
    return gbti_weighted_row_in_sample(picker.weighting, picker.first_row + row, picker.shift,
                                       picker.weights[row]);
}

/* An upper bound on the rows that this matrix adds to the sample of a column, given its `weighted`
 * values here. `sampled_rows` starts zeroed, and caches the count for each shift. */
static size_t gbti_max_sampled_rows(const gbti_sampler *sampler, size_t column, size_t weighted,
                                    size_t *sampled_rows) {
    uint32_t shift = gbti_column_shift(sampler, column);
    if (shift == 0) {
        return weighted;
    }
    if (sampled_rows[shift] == 0) {
        gbti_row_picker picker = gbti_row_picker_for(sampler, shift);
        size_t count = 0;
        for (size_t row = 0; row < sampler->source->x->rows; row++) {
            count += gbti_picks_row(picker, row);
        }
        sampled_rows[shift] = count;
    }
    return gbti_min(weighted, sampled_rows[shift]);
}

static void gbti_pick_block_rows(const gbti_sampler *sampler, uint32_t first_row, uint32_t shift,
                                 gbti_picked_block *block) {
    if (block->is_valid && block->first_row == first_row && block->shift == shift) {
        return;
    }
    gbti_row_picker picker = gbti_row_picker_for(sampler, shift);
    size_t rows = gbti_min(sampler->source->x->rows - first_row, GBTI_STRIP_ROWS);
    size_t count = 0;
    for (size_t i = 0; i < rows; i++) {
        block->in_sample[i] = gbti_picks_row(picker, first_row + i);
        block->of_full_column.indices[count] = (uint16_t)i;
        count += block->in_sample[i];
    }
    block->of_full_column.count = count;
    block->is_valid = true;
    block->first_row = first_row;
    block->shift = shift;
}

/* The entries of a dense matrix all lie in one block. There is at least one. */
static const gbti_picked_entries *gbti_pick_dense_entries(gbti_sampled_strip *strip,
                                                          gbti_entries entries, uint32_t shift) {
    uint32_t first_row = entries.rows[0] - entries.rows[0] % GBTI_STRIP_ROWS;
    gbti_pick_block_rows(strip->sampler, first_row, shift, &strip->block);
    if (entries.count == GBTI_STRIP_ROWS) {
        return &strip->block.of_full_column;
    }
    size_t count = 0;
    for (size_t i = 0; i < entries.count; i++) {
        strip->picked.indices[count] = (uint16_t)i;
        count += strip->block.in_sample[entries.rows[i] - first_row];
    }
    strip->picked.count = count;
    return &strip->picked;
}

static const gbti_picked_entries *gbti_pick_sparse_entries(gbti_sampled_strip *strip,
                                                           gbti_entries entries, uint32_t shift) {
    gbti_row_picker picker = gbti_row_picker_for(strip->sampler, shift);
    size_t count = 0;
    for (size_t i = 0; i < entries.count; i++) {
        strip->picked.indices[count] = (uint16_t)i;
        count += gbti_picks_row(picker, entries.rows[i]);
    }
    strip->picked.count = count;
    return &strip->picked;
}

static void gbti_add_picked_entries(const gbti_cut_source *source, gbti_entries entries,
                                    const gbti_picked_entries *picked, gbti_column_sample *sample) {
    uint32_t *keys = sample->items.keys + sample->count;
    for (size_t i = 0; i < picked->count; i++) {
        keys[i] = gbti_sort_key(entries.values[picked->indices[i]]);
    }
    for (size_t i = 0; sample->items.payload && i < picked->count; i++) {
        float weight = gbti_source_weight(source, entries.rows[picked->indices[i]]);
        sample->items.payload[sample->count + i] = gbti_float_bits(weight);
    }
    sample->count += picked->count;
}

static void gbti_add_all_entries(gbti_entries entries, gbti_column_sample *sample) {
    uint32_t *keys = sample->items.keys + sample->count;
    for (size_t i = 0; i < entries.count; i++) {
        keys[i] = gbti_sort_key(entries.values[i]);
    }
    sample->count += entries.count;
}

static inline void gbti_update_value_slot(uint64_t *slots, uint32_t slot_count, float value,
                                          float weight) {
    uint32_t hash = gbti_hash_key(gbti_sort_key(value));
    uint64_t candidate = gbti_slot_candidate(hash, weight);
    uint64_t *slot = &slots[gbti_value_slot(hash, slot_count)];
    *slot = candidate > *slot ? candidate : *slot;
}

static void gbti_update_value_slots(const gbti_sampler *sampler, gbti_entries entries,
                                    uint64_t *slots, uint32_t slot_count) {
    const float *weights = sampler->source->weights;
    if (weights) {
        for (size_t i = 0; i < entries.count; i++) {
            float weight = weights[entries.rows[i]];
            if (gbti_competes_for_slot(&sampler->weighting, weight)) {
                gbti_update_value_slot(slots, slot_count, entries.values[i], weight);
            }
        }
    } else if (gbti_competes_for_slot(&sampler->weighting, 1)) {
        for (size_t i = 0; i < entries.count; i++) {
            gbti_update_value_slot(slots, slot_count, entries.values[i], 1);
        }
    }
}

static void gbti_sample_entries(void *context, size_t strip_column, gbti_entries entries) {
    gbti_sampled_strip *strip = (gbti_sampled_strip *)context;
    const gbti_sampler *sampler = strip->sampler;
    size_t column = strip->first_column + strip_column;
    if (entries.count == 0 || !gbti_needs_sample(sampler, column)) {
        return;
    }
    gbti_column_sample *sample = &strip->samples[strip_column];
    uint32_t shift = gbti_column_shift(sampler, column);
    if (shift == 0 && !sample->items.payload) {
        gbti_add_all_entries(entries, sample);
        return;
    }
    const gbti_picked_entries *picked = gbti_is_sparse(sampler->source->x)
                                            ? gbti_pick_sparse_entries(strip, entries, shift)
                                            : gbti_pick_dense_entries(strip, entries, shift);
    gbti_add_picked_entries(sampler->source, entries, picked, sample);
    if (shift > 0) {
        gbti_update_value_slots(sampler, entries, sample->slots,
                                gbti_column_slot_count(sampler, column));
    }
}

/* Adds the matrix to the samples of the columns from `first` to before `end`. The caller has
 * reserved the space. */
static void gbti_sample_columns(const gbti_sampler *sampler, size_t first, size_t end,
                                gbti_column_sample *samples) {
    if (!gbti_any_needs_sample(sampler, first, end)) {
        return;
    }
    gbti_sampled_strip strip;
    memset(&strip, 0, sizeof strip);
    strip.sampler = sampler;
    strip.first_column = first;
    strip.samples = samples;
    gbti_read_strip(sampler->source->x, first, end, gbti_sample_entries, &strip);
}

/* Finishes a sample by appending the distinct values in its slots, for which it has space. */
static void gbti_add_slot_values(gbti_column_sample *sample, uint32_t slot_count) {
    for (uint32_t i = 0; i < slot_count; i++) {
        uint64_t candidate = sample->slots[i];
        if (candidate == 0) {
            continue;
        }
        if (sample->items.payload) {
            sample->items.payload[sample->count] =
                gbti_float_bits(gbti_candidate_weight(candidate));
        }
        sample->items.keys[sample->count++] = gbti_candidate_key(candidate);
    }
}
