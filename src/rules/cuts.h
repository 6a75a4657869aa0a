/* Where a column is cut into bins.
 *
 * A numeric column with no more distinct values than it may have bins is cut at every value but
 * the smallest. Any other is cut at the weighted quantiles of its sample. A closing cut above the
 * largest value ends both. A categorical column has no cuts, and a bin for each code up to its
 * largest. Rows of weight 0 add no distinct value and are in no sample, but every row needs a bin,
 * so they do count for the largest value and for whether the column has gaps. */

/* The bins of all features, as host arrays. Missing is not among them: a back end gives it a bin
 * of its own or leaves it out of the histograms. */
typedef struct gbti_cuts {
    size_t features;
    size_t *starts; /* each feature's first bin, and then the total */
    float *values;  /* each bin's upper bound, which it excludes; unused for a category */
} gbti_cuts;

/* By default a column with gaps gives one bin up, so that missing fits in the same byte. */
GBTI_RULE uint32_t gbti_bin_limit(uint32_t max_bin, bool has_missing) {
    return has_missing && max_bin == 256 ? 255 : max_bin;
}

/* A column's sample has about one row in 2^shift, where `present` counts its values in rows that
 * have weight. A rare column thus keeps them all. */
GBTI_RULE uint32_t gbti_sample_shift(uint64_t present, uint32_t max_bin) {
    uint64_t most = (uint64_t)512 * (max_bin > 256 ? max_bin : 256);
    uint32_t shift = 0;
    while (present >> shift > most) {
        shift++;
    }
    return shift;
}

/* The seed has no say, so that binned data serves any seed. */
GBTI_RULE bool gbti_row_in_sample(uint64_t row, uint32_t shift) {
    return (gbti_draw(GBTI_DRAW_CUT_SAMPLE, row) & (((uint64_t)1 << shift) - 1)) == 0;
}

/* Pass 0 for a column with no value at all. */
GBTI_RULE float gbti_closing_cut(float largest) {
    return largest + (fabsf(largest) + 1e-5f);
}

/* A column's sample, in ascending order. */
typedef struct gbti_sample {
    const uint32_t *keys; /* from gbti_sort_key */
    /* The running total of the rows' weights, each included, in units from gbti_to_positive_units
     * at the scale chosen for the weights of all rows. Null if the rows have no weights. */
    const uint64_t *weight_through;
    uint32_t count;
} gbti_sample;

GBTI_RULE uint64_t gbti_weight_before(const gbti_sample *sample, uint32_t position) {
    if (!sample->weight_through || position == 0) {
        return position;
    }
    return sample->weight_through[position - 1];
}

/* The position whose weight spans `target`, searching from `low`. */
GBTI_RULE uint32_t gbti_position_of_weight(const gbti_sample *sample, uint32_t low,
                                           uint64_t target) {
    if (!sample->weight_through) {
        return (uint32_t)target;
    }
    uint32_t high = sample->count - 1;
    while (low < high) {
        uint32_t middle = low + (high - low) / 2;
        if (sample->weight_through[middle] > target) {
            high = middle;
        } else {
            low = middle + 1;
        }
    }
    return low;
}

/* The first position from `low` to `high` whose key is at least `key`, or else `high`. */
GBTI_RULE uint32_t gbti_lower_bound(const uint32_t *keys, uint32_t low, uint32_t high,
                                    uint32_t key) {
    while (low < high) {
        uint32_t middle = low + (high - low) / 2;
        if (keys[middle] >= key) {
            high = middle;
        } else {
            low = middle + 1;
        }
    }
    return low;
}

/* Writes the cuts but for the closing one, and returns how many: fewer than `bins`. Each bin takes
 * an even share of the weight that is left, so a very common value uses up one bin and no more.
 * Only the ends of runs of equal keys count, so their order within a run does not matter. */
GBTI_RULE uint32_t gbti_quantile_cuts(const gbti_sample *sample, uint32_t bins, float *cuts) {
    const uint32_t *keys = sample->keys;
    uint64_t total = gbti_weight_before(sample, sample->count);
    uint32_t count = 0;
    for (uint32_t start = 0; count + 1 < bins && start < sample->count; count++) {
        uint64_t done = gbti_weight_before(sample, start);
        uint32_t end =
            gbti_position_of_weight(sample, start, done + (total - done) / (bins - count));
        if (keys[end] == keys[start]) {
            end = gbti_lower_bound(keys, end, sample->count, keys[end] + 1);
        } else if (keys[end - 1] == keys[end]) {
            end = gbti_lower_bound(keys, start, end, keys[end]);
        }
        if (end == sample->count) {
            break;
        }
        cuts[count] = gbti_key_value(keys[end]);
        start = end;
    }
    return count;
}

/* The bin of a training value that is not missing. */
GBTI_RULE uint32_t gbti_find_bin(const float *cuts, uint32_t bins, float value) {
    uint32_t low = 0;
    uint32_t high = bins - 1;
    while (low < high) {
        uint32_t middle = low + (high - low) / 2;
        if (value < cuts[middle]) {
            high = middle;
        } else {
            low = middle + 1;
        }
    }
    return low;
}
