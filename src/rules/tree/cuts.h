/* Where a column is cut into bins.
 *
 * A numeric column with no more distinct values than it may have bins is cut at every value but the
 * smallest. In any other, each common value of the sample (see cut_sample.h) gets its own bin, and
 * the other bins share the rest of the weight evenly. Both kinds end with a closing cut above the
 * largest value. A categorical column has no cuts, and a bin for each code up to its largest.
 *
 * Rows of weight 0 add no distinct value and are not sampled. But every row needs a bin, so they do
 * count for the largest value and for whether the column has missing values. */

/* The bins of all features, as host arrays. Missing is not among them: a back end gives it a bin
 * of its own or leaves it out of the histograms. */
typedef struct gbti_cuts {
    size_t features;
    size_t *starts; /* each feature's first bin, and then the total */
    float *values;  /* each bin's upper bound, which it excludes; unused for a category */
} gbti_cuts;

/* At the default max_bin, a column with missing values has one bin fewer, so that missing fits in
 * the same byte. */
GBTI_HOST_DEVICE uint32_t gbti_bin_limit(uint32_t max_bin, bool has_missing) {
    return has_missing && max_bin == 256 ? 255 : max_bin;
}

/* Pass 0 for a column with no value at all. */
GBTI_HOST_DEVICE float gbti_closing_cut(float largest) {
    return largest + (fabsf(largest) + 1e-5f);
}

/* A column's sample, in ascending order. */
typedef struct gbti_sample {
    const uint32_t *keys; /* from gbti_sort_key */
    /* The running total of gbti_sampled_weight, each row included. Null if the rows have no
     * weights. */
    const uint64_t *weight_through;
    uint32_t count;
} gbti_sample;

GBTI_HOST_DEVICE uint64_t gbti_weight_before(const gbti_sample *sample, uint32_t position) {
    if (!sample->weight_through || position == 0) {
        return position;
    }
    return sample->weight_through[position - 1];
}

/* The position whose weight spans `target`, searching from `low`. A GPU thread waits for each load,
 * so the search first tries twice the distance that rows of the mean weight would need. */
GBTI_HOST_DEVICE uint32_t gbti_position_of_weight(const gbti_sample *sample, uint32_t low,
                                                  uint64_t target) {
    if (!sample->weight_through) {
        return (uint32_t)target;
    }
    uint32_t high = sample->count - 1;
    uint64_t mean = sample->weight_through[high] / sample->count;
    uint64_t distance = (target - gbti_weight_before(sample, low)) / mean + 1;
    if (distance < (high - low) / 2 && sample->weight_through[low + 2 * distance] > target) {
        high = low + 2 * (uint32_t)distance;
    }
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
GBTI_HOST_DEVICE uint32_t gbti_lower_bound(const uint32_t *keys, uint32_t low, uint32_t high,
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

/* The positions from `start` to before `end` in a sample. Spans begin and end between different
 * keys, so the order of equal keys never matters. */
typedef struct gbti_sample_span {
    uint32_t start, end;
} gbti_sample_span;

GBTI_HOST_DEVICE uint64_t gbti_span_weight(const gbti_sample *sample, gbti_sample_span span) {
    return gbti_weight_before(sample, span.end) - gbti_weight_before(sample, span.start);
}

/* All the positions that have this one's key. Most keys have no other, which is quick to see. */
GBTI_HOST_DEVICE gbti_sample_span gbti_run_around(const gbti_sample *sample, uint32_t position) {
    const uint32_t *keys = sample->keys;
    uint32_t key = keys[position];
    gbti_sample_span run = {position, position + 1};
    if (run.start > 0 && keys[run.start - 1] == key) {
        run.start = gbti_lower_bound(keys, 0, run.start, key);
    }
    if (run.end < sample->count && keys[run.end] == key) {
        run.end = gbti_lower_bound(keys, run.end, sample->count, key + 1);
    }
    return run;
}

/* The first run from `start` on that weighs at least `least`, or else an empty one at the end.
 * Steps of that weight cannot skip such a run. */
GBTI_HOST_DEVICE gbti_sample_span gbti_next_common_run(const gbti_sample *sample, uint32_t start,
                                                       uint64_t least) {
    gbti_sample_span rest = {start, sample->count};
    while (gbti_span_weight(sample, rest) >= least) {
        uint64_t target = gbti_weight_before(sample, rest.start) + least - 1;
        gbti_sample_span run =
            gbti_run_around(sample, gbti_position_of_weight(sample, rest.start, target));
        if (gbti_span_weight(sample, run) >= least) {
            return run;
        }
        rest.start = run.end;
    }
    rest.start = rest.end;
    return rest;
}

/* A sample's common values, and the ranges of other values that lie around them. */
typedef struct gbti_common_values {
    uint64_t least_weight; /* of a common value */
    uint32_t count;
    uint32_t ranges;
    uint64_t range_weight; /* of them all */
} gbti_common_values;

GBTI_HOST_DEVICE gbti_common_values gbti_count_common_values(const gbti_sample *sample,
                                                             uint64_t least) {
    gbti_common_values common = {least, 0, 0, gbti_weight_before(sample, sample->count)};
    for (uint32_t start = 0; start < sample->count;) {
        gbti_sample_span run = gbti_next_common_run(sample, start, least);
        common.count += run.start < run.end;
        common.ranges += start < run.start;
        common.range_weight -= gbti_span_weight(sample, run);
        start = run.end;
    }
    return common;
}

/* A value is common if it would fill a bin. Each that is found leaves less weight for the other
 * bins, and so may make more values common. They never outnumber the bins. */
GBTI_HOST_DEVICE gbti_common_values gbti_find_common_values(const gbti_sample *sample,
                                                            uint32_t bins) {
    gbti_common_values common = {0, 0, 0, gbti_weight_before(sample, sample->count)};
    for (bool found_more = true; found_more && common.range_weight > 0;) {
        uint32_t known = common.count;
        common = gbti_count_common_values(sample, (common.range_weight - 1) / (bins - known) + 1);
        found_more = common.count > known;
    }
    return common;
}

/* A column's bins so far. */
typedef struct gbti_cut_list {
    float *cuts;
    uint32_t bins;
} gbti_cut_list;

/* The first bin needs no cut below it. */
GBTI_HOST_DEVICE void gbti_start_bin(gbti_cut_list *list, const gbti_sample *sample,
                                     uint32_t position) {
    if (list->bins > 0) {
        list->cuts[list->bins - 1] = gbti_key_value(sample->keys[position]);
    }
    list->bins++;
}

/* Gives a range up to `bins` bins, each with an even share of the weight that is left, and returns
 * how many. With none, its values join the bin beside them. */
GBTI_HOST_DEVICE uint32_t gbti_cut_range(const gbti_sample *sample, gbti_sample_span range,
                                         uint32_t bins, gbti_cut_list *list) {
    uint32_t made = 0;
    while (made < bins && range.start < range.end) {
        gbti_start_bin(list, sample, range.start);
        if (++made == bins) {
            break;
        }
        uint64_t share = gbti_span_weight(sample, range) / (bins - made + 1);
        uint64_t target = gbti_weight_before(sample, range.start) + share;
        gbti_sample_span run =
            gbti_run_around(sample, gbti_position_of_weight(sample, range.start, target));
        range.start = run.start > range.start ? run.start : run.end;
    }
    return made;
}

/* The nearest integer to bins * part / whole. */
GBTI_HOST_DEVICE uint32_t gbti_share_of_bins(uint32_t bins, uint64_t part, uint64_t whole) {
    return (uint32_t)(gbti_mul((double)part / (double)whole, bins) + 0.5);
}

/* Writes all cuts except the closing one, and returns how many: fewer than `bins`. Each range gets
 * one bin however light it is, if that takes at most half of the bins that the common values leave.
 * The remaining bins go to the ranges in proportion to their weight. */
GBTI_HOST_DEVICE uint32_t gbti_quantile_cuts(const gbti_sample *sample, uint32_t bins,
                                             float *cuts) {
    gbti_common_values left = gbti_find_common_values(sample, bins);
    uint32_t guaranteed = 2 * left.ranges <= bins - left.count;
    uint32_t spare = bins - left.count - guaranteed * left.ranges;
    gbti_cut_list list = {cuts, 0};
    for (uint32_t start = 0; start < sample->count;) {
        gbti_sample_span run = {sample->count, sample->count};
        if (left.count > 0) {
            run = gbti_next_common_run(sample, start, left.least_weight);
        }
        if (start < run.start) {
            gbti_sample_span range = {start, run.start};
            uint64_t weight = gbti_span_weight(sample, range);
            uint32_t share = gbti_share_of_bins(spare, weight, left.range_weight);
            spare -= gbti_cut_range(sample, range, guaranteed + share, &list) - guaranteed;
            left.range_weight -= weight;
        }
        if (run.start < run.end) {
            gbti_start_bin(&list, sample, run.start);
            left.count--;
        }
        start = run.end;
    }
    return list.bins > 0 ? list.bins - 1 : 0;
}

/* The bin of a training value that is not missing. */
GBTI_HOST_DEVICE uint32_t gbti_find_bin(const float *cuts, uint32_t bins, float value) {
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
