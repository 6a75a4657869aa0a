/* Finding the best split of one feature from its histogram.
 *
 * A group of threads takes a feature. Each thread sums a range of bins, gets the sum of the earlier
 * bins from a prefix sum, and evaluates the candidates in its range. A partition of categories is
 * scanned in the same way, after the block has sorted the bins. These functions contain barriers,
 * so every thread of the block must call them, even if its group has no feature. */

#define GBTI_MAX_SHARED_KEYS GBTI_TUNED(4096u, 16u) /* that are sorted in shared memory */

/* Consecutive threads of a block. */
struct gbti_thread_group {
    uint32_t first, size;
};

struct gbti_feature_search {
    gbti_thread_group group;
    const gbti_search_node *node; /* per output */
    uint32_t feature_index;
    gbti_gpu_feature feature;      /* has 0 bins if the group is idle */
    const gbti_gradient_sum *sums; /* its bins in the first output's histogram */
    const uint64_t *keys;          /* sorted, for a partition; else null */
};

/* The bin at a position of the scan. Categories of a partition are scanned in sorted order. */
GBTI_DEVICE gbti_gradient_sum gbti_sum_at(const gbti_grow_args &args,
                                          const gbti_feature_search &search, uint32_t output,
                                          uint32_t position) {
    uint32_t bin = search.keys ? (uint32_t)search.keys[position] : position;
    return gbti_load_as<uint4>(search.sums + output * args.histogram_bins + bin);
}

/* The positions that one thread scans. */
struct gbti_scan_range {
    uint32_t first, end;
};

GBTI_DEVICE gbti_scan_range gbti_thread_scan_range(const gbti_feature_search &search) {
    uint32_t length = (search.feature.bins + search.group.size - 1) / search.group.size;
    uint32_t first = (threadIdx.x - search.group.first) * length;
    return {first, (uint32_t)gbti_min(first + length, search.feature.bins)};
}

/* One output's sums relative to the current position of the scan. */
struct gbti_scan_sums {
    gbti_gradient_sum before, current, after, missing;

    /* Advances to the next position, whose bin has the sum `next`. */
    __device__ void step(gbti_gradient_sum next) {
        before = gbti_sum_of_gradients(before, current);
        current = next;
        after = gbti_difference_of_gradients(after, next);
    }
};

/* The sums just before the thread's first position. */
GBTI_DEVICE gbti_scan_sums gbti_initial_scan_sums(const gbti_grow_args &args,
                                                  const gbti_feature_search &search,
                                                  uint32_t output) {
    gbti_scan_range range = gbti_thread_scan_range(search);
    gbti_gradient_sum thread_sum = {0, 0};
    for (uint32_t position = range.first; position < range.end; position++) {
        thread_sum = gbti_sum_of_gradients(thread_sum, gbti_sum_at(args, search, output, position));
    }
    const gbti_wrapping_sum *before = gbti_gradient_prefix_sums(thread_sum);
    gbti_scan_sums sums = {};
    sums.before = gbti_sum_of_thread_range(before, search.group.first, threadIdx.x);
    sums.after =
        gbti_sum_of_thread_range(before, threadIdx.x, search.group.first + search.group.size);
    gbti_gradient_sum present = gbti_sum_of_gradients(sums.before, sums.after);
    sums.missing = gbti_difference_of_gradients(search.node[output].sum, present);
    return sums;
}

/* Each position has two possible splits, one for each default direction of missing values. */
struct gbti_split_option {
    bool valid;
    uint32_t order;
    gbti_gradient_sum left_sum;
};

GBTI_DEVICE gbti_split_option gbti_split_option_at(const gbti_grow_args &args,
                                                   const gbti_feature_search &search,
                                                   uint32_t position, const gbti_scan_sums &sums,
                                                   bool second) {
    uint32_t bins = search.feature.bins;
    uint32_t from_top = bins - 1 - position;
    if (!search.feature.categorical) {
        if (second) {
            return {!gbti_gradient_sum_is_zero(sums.missing), bins + from_top,
                    gbti_sum_of_gradients(sums.before, sums.missing)};
        }
        return {true, position, gbti_sum_of_gradients(sums.before, sums.current)};
    }
    if (!search.keys) {
        gbti_gradient_sum others = gbti_sum_of_gradients(sums.before, sums.after);
        return {true, 2 * position + second,
                second ? others : gbti_sum_of_gradients(others, sums.missing)};
    }
    uint32_t steps = gbti_partition_steps(&args.config.params, bins);
    if (second) {
        return {from_top < steps, bins + from_top, gbti_sum_of_gradients(sums.current, sums.after)};
    }
    return {position < steps, position, gbti_sum_of_gradients(sums.after, sums.missing)};
}

GBTI_DEVICE void gbti_keep_better_candidate(gbti_split_candidate *best,
                                            const gbti_split_candidate &candidate) {
    if (gbti_is_better_split(&candidate, best)) {
        *best = candidate;
    }
}

/* Returns the best candidate in this thread's range. Empty bins are skipped, because a neighbour
 * has the same candidates and wins the tie. That does not hold for one-hot splits. */
GBTI_DEVICE gbti_split_candidate gbti_scan_feature(const gbti_grow_args &args,
                                                   const gbti_feature_search &search) {
    gbti_scales scales = args.scales[0];
    gbti_search_node node = search.node[0];
    gbti_scan_sums sums = gbti_initial_scan_sums(args, search, 0);
    gbti_scan_range range = gbti_thread_scan_range(search);
    bool one_hot = search.feature.categorical && !search.keys;
    gbti_split_candidate best = {};
    for (uint32_t position = range.first; position < range.end; position++) {
        sums.step(gbti_sum_at(args, search, 0, position));
        for (int second = 0; second < 2 && (one_hot || !gbti_gradient_sum_is_zero(sums.current));
             second++) {
            gbti_split_option option = gbti_split_option_at(args, search, position, sums, second);
            if (option.valid) {
                float gain = gbti_split_gain(&args.config.params, scales, &node, option.left_sum,
                                             search.feature.monotone);
                gbti_keep_better_candidate(
                    &best, {gain, search.feature_index, option.order, option.left_sum});
            }
        }
    }
    return best;
}

/* A candidate for vector leaves, summed over the outputs so far. */
struct gbti_vector_split_option {
    bool valid;
    uint32_t order;
    gbti_vector_split split;
};

/* Adds one output to both options of a position. A thread past its range only takes part in the
 * prefix sum. */
GBTI_DEVICE void gbti_add_output_to_options(const gbti_grow_args &args,
                                            const gbti_feature_search &search, uint32_t output,
                                            uint32_t position,
                                            gbti_vector_split_option options[2]) {
    gbti_scan_sums sums = gbti_initial_scan_sums(args, search, output);
    gbti_scan_range range = gbti_thread_scan_range(search);
    if (position >= range.end) {
        return;
    }
    for (uint32_t earlier = range.first; earlier <= position; earlier++) {
        sums.step(gbti_sum_at(args, search, output, earlier));
    }
    GBTI_UNROLL
    for (int second = 0; second < 2; second++) {
        gbti_split_option option = gbti_split_option_at(args, search, position, sums, second);
        options[second].valid |= option.valid;
        options[second].order = option.order;
        gbti_add_output_to_split(&args.config.params, args.scales[output], &search.node[output],
                                 option.left_sum, search.feature.monotone, &options[second].split);
    }
}

/* Like gbti_scan_feature for vector leaves, but leaves `left_sum` zero. A thread cannot hold the
 * sums of all outputs, so it recomputes them at each position. Large groups keep the ranges
 * short. */
GBTI_DEVICE gbti_split_candidate gbti_scan_vector_feature(const gbti_grow_args &args,
                                                          const gbti_feature_search &search) {
    uint32_t outputs = args.config.leaf_size;
    gbti_scan_range range = gbti_thread_scan_range(search);
    gbti_split_candidate best = {};
    for (uint32_t position = range.first; __syncthreads_or(position < range.end); position++) {
        gbti_vector_split_option options[2] = {};
        for (uint32_t output = 0; output < outputs; output++) {
            gbti_add_output_to_options(args, search, output, position, options);
        }
        for (const gbti_vector_split_option &option : options) {
            if (option.valid) {
                float gain = gbti_vector_split_gain(&args.config.params, option.split, outputs);
                gbti_keep_better_candidate(&best,
                                           {gain, search.feature_index, option.order, {0, 0}});
            }
        }
    }
    return best;
}

GBTI_DEVICE uint64_t gbti_key_of_category(const gbti_grow_args &args, const gbti_search_node *node,
                                          const gbti_gradient_sum *sums, uint32_t code) {
    const gbti_tree_params *params = &args.config.params;
    if (args.config.leaf_size == 1) {
        return gbti_category_key(params, args.scales[0], sums[code], code);
    }
    double product = 0;
    for (uint32_t output = 0; output < args.config.leaf_size; output++) {
        product += gbti_category_term(params, args.scales[output], node[output].sum,
                                      sums[output * args.histogram_bins + code]);
    }
    return gbti_vector_category_key(product, code);
}

/* One step of a bitonic sort. Each key in an even-numbered run of `run` keys is compared with the
 * key at its position XOR `mask`. The larger key always moves up, so `count` need not be padded to
 * a power of two. */
GBTI_DEVICE void gbti_bitonic_step(uint64_t *keys, uint32_t count, uint32_t run, uint32_t mask) {
    for (uint32_t pair = threadIdx.x;; pair += GBTI_GROW_THREADS) {
        uint32_t low = pair + (pair & ~(run - 1));
        if (low >= count) {
            break;
        }
        uint32_t high = low ^ mask;
        if (high < count && keys[low] > keys[high]) {
            uint64_t larger = keys[low];
            keys[low] = keys[high];
            keys[high] = larger;
        }
    }
    __syncthreads();
}

/* Sorts in shared memory if the keys fit, and otherwise in `global_keys`. */
GBTI_DEVICE const uint64_t *gbti_sort_categories(const gbti_grow_args &args,
                                                 const gbti_feature_search &search,
                                                 uint64_t *global_keys) {
    uint32_t bins = search.feature.bins;
    uint64_t *keys = bins <= GBTI_MAX_SHARED_KEYS ? gbti_shared<uint64_t>() : global_keys;
    for (size_t code : gbti_block_items(0, bins)) {
        keys[code] = gbti_key_of_category(args, search.node, search.sums, (uint32_t)code);
    }
    __syncthreads();
    for (uint32_t run = 1; run < bins; run *= 2) {
        gbti_bitonic_step(keys, bins, run, 2 * run - 1);
        for (uint32_t distance = run / 2; distance > 0; distance /= 2) {
            gbti_bitonic_step(keys, bins, distance, distance);
        }
    }
    return keys;
}
