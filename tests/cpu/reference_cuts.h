/* A slow and simple reference for rules/tree/cuts.h: one column at a time, by qsort. */
#ifndef TESTS_REFERENCE_CUTS_H
#define TESTS_REFERENCE_CUTS_H

typedef struct row_value {
    float value;
    size_t row;
} row_value;

static int compare_values(const void *a, const void *b) {
    float first = ((const row_value *)a)->value;
    float second = ((const row_value *)b)->value;
    return (first > second) - (first < second);
}

static float value_at(const gbt_matrix *x, size_t row, size_t column) {
    float value = 0;
    gbti_window window = {row, 1, column, 1};
    gbti_matrix_copy_window(x, window, &value);
    return value;
}

static float reference_weight(const gbti_cut_source *source, size_t row) {
    return source->weights ? source->weights[row] : 1;
}

/* Whether `a` takes a slot from `b`. */
static bool wins_slot(const gbti_cut_source *source, row_value a, row_value b) {
    float weights[] = {reference_weight(source, a.row), reference_weight(source, b.row)};
    if (gbti_exponent_field(weights[0]) != gbti_exponent_field(weights[1])) {
        return weights[0] > weights[1];
    }
    if (a.value != b.value) {
        return gbti_hash_key(gbti_sort_key(a.value)) > gbti_hash_key(gbti_sort_key(b.value));
    }
    return weights[0] > weights[1];
}

/* How often each of the sorted values is in the sample for its slot: 0 or 1. Free the result. */
static uint8_t *reference_slot_winners(const gbti_cut_source *source,
                                       const gbti_sample_weighting *weighting,
                                       const row_value *sorted, size_t count) {
    uint32_t slot_count = gbti_value_slot_count(count, source->max_bin);
    const row_value **slots = (const row_value **)calloc(slot_count + 1, sizeof *slots);
    uint8_t *won = (uint8_t *)calloc(count, 1);
    for (size_t i = 0; slot_count > 0 && i < count; i++) {
        uint32_t slot = gbti_value_slot(gbti_hash_key(gbti_sort_key(sorted[i].value)), slot_count);
        if (gbti_competes_for_slot(weighting, reference_weight(source, sorted[i].row)) &&
            (!slots[slot] || wins_slot(source, sorted[i], *slots[slot]))) {
            slots[slot] = &sorted[i];
        }
    }
    for (size_t slot = 0; slot < slot_count; slot++) {
        if (slots[slot]) {
            won[slots[slot] - sorted] = 1;
        }
    }
    free((void *)slots);
    return won;
}

/* One distinct value of a sample. */
typedef struct sampled_value {
    float value;
    uint64_t weight;
    bool common;
} sampled_value;

/* Fills `sample` in ascending order, and returns its length. */
static size_t reference_column_sample(const gbti_cut_source *source, const row_value *sorted,
                                      size_t count, sampled_value *sample) {
    gbti_exponent_counts exponents = {{0}};
    for (size_t row = 0; row < source->x->rows; row++) {
        exponents.counts[gbti_exponent_field(reference_weight(source, row))]++;
    }
    gbti_sample_weighting weighting;
    gbti_choose_weighting(&exponents, source->max_bin, &weighting);
    uint32_t shift = gbti_sample_shift(count, source->max_bin);
    uint8_t *won = reference_slot_winners(source, &weighting, sorted, count);
    size_t length = 0;
    for (size_t i = 0; i < count; i++) {
        float weight = reference_weight(source, sorted[i].row);
        uint64_t times = won[i];
        times += gbti_weighted_row_in_sample(&weighting, sorted[i].row, shift, weight);
        if (times == 0) {
            continue;
        }
        if (length == 0 || sample[length - 1].value != sorted[i].value) {
            sample[length++].value = sorted[i].value;
        }
        sample[length - 1].weight += times * gbti_sampled_weight(&weighting, shift, weight);
    }
    free(won);
    return length;
}

static uint64_t uncommon_weight(const sampled_value *sample, size_t first, size_t end) {
    uint64_t weight = 0;
    for (size_t i = first; i < end; i++) {
        weight += sample[i].common ? 0 : sample[i].weight;
    }
    return weight;
}

/* Takes the heaviest value for as long as it would fill a bin, and returns the bins left. */
static uint32_t mark_common_values(sampled_value *sample, size_t length, uint32_t bins) {
    for (uint64_t rest = uncommon_weight(sample, 0, length); rest > 0; bins--) {
        sampled_value *heaviest = NULL;
        for (sampled_value *next = sample; next < sample + length; next++) {
            if (!next->common && (!heaviest || next->weight > heaviest->weight)) {
                heaviest = next;
            }
        }
        if (!heaviest || heaviest->weight < (rest + bins - 1) / bins) {
            break;
        }
        heaviest->common = true;
        rest -= heaviest->weight;
    }
    return bins;
}

/* Lists the lowest value of each of a range's bins, and returns how many it has. */
static uint32_t reference_range_bins(const sampled_value *sample, size_t next, size_t end,
                                     uint32_t bins, float *lowest) {
    uint64_t rest = uncommon_weight(sample, next, end);
    uint32_t made = 0;
    for (; made < bins && next < end; made++) {
        uint64_t share = rest / (bins - made);
        lowest[made] = sample[next].value;
        uint64_t filled = sample[next++].weight;
        while (next < end && filled + sample[next].weight <= share) {
            filled += sample[next++].weight;
        }
        rest -= filled;
    }
    return made;
}

static uint32_t reference_quantile_cuts(const gbti_cut_source *source, const row_value *sorted,
                                        size_t count, uint32_t bins, float *cuts) {
    sampled_value *sample = (sampled_value *)calloc(count, sizeof *sample);
    size_t length = reference_column_sample(source, sorted, count, sample);
    uint32_t spare = mark_common_values(sample, length, bins);
    uint32_t ranges = 0;
    for (size_t i = 0; i < length; i++) {
        ranges += !sample[i].common && (i == 0 || sample[i - 1].common);
    }
    uint32_t assured = ranges <= spare / 2;
    spare -= assured * ranges;
    uint32_t made = 0;
    for (size_t first = 0, end = 1; first < length; first = end++) {
        if (sample[first].common) {
            cuts[made++] = sample[first].value;
            continue;
        }
        while (end < length && !sample[end].common) {
            end++;
        }
        uint32_t share = gbti_share_of_bins(spare, uncommon_weight(sample, first, end),
                                            uncommon_weight(sample, first, length));
        uint32_t used = reference_range_bins(sample, first, end, assured + share, cuts + made);
        spare -= used - assured;
        made += used;
    }
    free(sample);
    memmove(cuts, cuts + 1, (made - 1) * sizeof *cuts);
    return made - 1;
}

/* Returns the column's number of bins. `cuts` has room for one more than the rows. */
static uint32_t reference_cuts(const gbti_cut_source *source, size_t column, float *cuts) {
    size_t rows = source->x->rows;
    row_value *sorted = (row_value *)calloc(rows, sizeof *sorted);
    size_t count = 0;
    size_t present = 0;
    float largest = 0;
    for (size_t row = 0; row < rows; row++) {
        row_value item = {value_at(source->x, row, column) + 0.0f, row};
        if (gbti_is_missing(item.value)) {
            continue;
        }
        largest = present++ == 0 || item.value > largest ? item.value : largest;
        if (!source->weights || source->weights[row] > 0) {
            sorted[count++] = item;
        }
    }
    qsort(sorted, count, sizeof *sorted, compare_values);
    uint32_t made = 0;
    for (size_t i = 1; i < count; i++) {
        if (sorted[i].value != sorted[i - 1].value) {
            cuts[made++] = sorted[i].value;
        }
    }
    uint32_t limit = gbti_bin_limit(source->max_bin, present < rows);
    if (made + 1 > limit) {
        made = reference_quantile_cuts(source, sorted, count, limit, cuts);
    }
    cuts[made] = gbti_closing_cut(largest);
    free(sorted);
    return source->category_limits[column] > 0 ? (uint32_t)largest + 1 : made + 1;
}

#endif
