/* Finding a feature's best split from its bins.
 *
 * A team of threads takes one feature. Each member sums a stretch of the bins, learns the sum of
 * those before it, and weighs the candidates in its stretch. A category's partition is scanned in
 * the same way, once a whole block has sorted the bins. Every thread of a block must call these
 * functions, even one whose team has nothing to do. */

#define GBTI_SHARED_KEYS GBTI_TUNED(4096u, 16u) /* the most that are sorted in shared memory */

/* Neighbouring threads of a block. */
struct gbti_thread_group {
    uint32_t first, size;
};

struct gbti_feature_search {
    gbti_thread_group team;
    const gbti_search_node *node; /* per output */
    uint32_t number;
    gbti_gpu_feature feature;      /* without bins for a team with nothing to do */
    const gbti_gradient_sum *sums; /* its bins in the first output's histogram */
    const uint64_t *keys;          /* sorted, for a partition; else null */
};

/* The sum of the bin that is scanned at a place. */
GBTI_DEVICE gbti_gradient_sum gbti_sum_at(const gbti_grow_args &growth,
                                          const gbti_feature_search &search, uint32_t output,
                                          uint32_t place) {
    uint32_t bin = search.keys ? (uint32_t)search.keys[place] : place;
    return gbti_load_as<uint4>(search.sums + output * growth.histogram_bins + bin);
}

/* A thread's places. */
struct gbti_stretch {
    uint32_t first, end;
};

GBTI_DEVICE gbti_stretch gbti_own_stretch(const gbti_feature_search &search) {
    uint32_t length = (search.feature.bins + search.team.size - 1) / search.team.size;
    uint32_t first = (threadIdx.x - search.team.first) * length;
    return {first, (uint32_t)gbti_min(first + length, search.feature.bins)};
}

/* One output's sums, parted at a place. */
struct gbti_parted_sums {
    gbti_gradient_sum before, own, after, missing;

    /* Moves on to the next place, whose bin has the sum `next`. */
    __device__ void step(gbti_gradient_sum next) {
        before = gbti_sum_of_gradients(before, own);
        own = next;
        after = gbti_difference_of_gradients(after, next);
    }
};

/* The sums as they are parted just before the thread's stretch. */
GBTI_DEVICE gbti_parted_sums gbti_part_sums(const gbti_grow_args &growth,
                                            const gbti_feature_search &search, uint32_t output) {
    gbti_stretch stretch = gbti_own_stretch(search);
    gbti_gradient_sum own = {0, 0};
    for (uint32_t place = stretch.first; place < stretch.end; place++) {
        own = gbti_sum_of_gradients(own, gbti_sum_at(growth, search, output, place));
    }
    const gbti_wrapping_pair *before = gbti_pairs_before(own);
    gbti_parted_sums sums = {};
    sums.before = gbti_pairs_between(before, search.team.first, threadIdx.x);
    sums.after = gbti_pairs_between(before, threadIdx.x, search.team.first + search.team.size);
    gbti_gradient_sum present = gbti_sum_of_gradients(sums.before, sums.after);
    sums.missing = gbti_difference_of_gradients(search.node[output].sum, present);
    return sums;
}

/* Each place offers two candidates, one for either way that missing values can go. */
struct gbti_offer {
    bool stands;
    uint32_t order;
    gbti_gradient_sum left_sum;
};

GBTI_DEVICE gbti_offer gbti_offer_at(const gbti_grow_args &growth,
                                     const gbti_feature_search &search, uint32_t place,
                                     const gbti_parted_sums &sums, bool second) {
    uint32_t bins = search.feature.bins;
    uint32_t from_top = bins - 1 - place;
    if (!search.feature.categorical) {
        if (second) {
            return {!gbti_gradient_sum_is_zero(sums.missing), bins + from_top,
                    gbti_sum_of_gradients(sums.before, sums.missing)};
        }
        return {true, place, gbti_sum_of_gradients(sums.before, sums.own)};
    }
    if (!search.keys) {
        gbti_gradient_sum others = gbti_sum_of_gradients(sums.before, sums.after);
        return {true, 2 * place + second,
                second ? others : gbti_sum_of_gradients(others, sums.missing)};
    }
    uint32_t steps = gbti_partition_steps(&growth.config.params, bins);
    if (second) {
        return {from_top < steps, bins + from_top, gbti_sum_of_gradients(sums.own, sums.after)};
    }
    return {place < steps, place, gbti_sum_of_gradients(sums.after, sums.missing)};
}

GBTI_DEVICE void gbti_keep_better(gbti_split_candidate *best,
                                  const gbti_split_candidate &candidate) {
    if (gbti_is_better_split(&candidate, best)) {
        *best = candidate;
    }
}

/* The best candidate in this thread's stretch. An empty bin's candidates repeat a neighbour's that
 * wins the tie, except in a one-hot split. */
GBTI_DEVICE gbti_split_candidate gbti_scan_feature(const gbti_grow_args &growth,
                                                   const gbti_feature_search &search) {
    gbti_scales scales = growth.scales[0];
    gbti_search_node node = search.node[0];
    gbti_parted_sums sums = gbti_part_sums(growth, search, 0);
    gbti_stretch stretch = gbti_own_stretch(search);
    bool one_hot = search.feature.categorical && !search.keys;
    gbti_split_candidate best = {};
    for (uint32_t place = stretch.first; place < stretch.end; place++) {
        sums.step(gbti_sum_at(growth, search, 0, place));
        for (int second = 0; second < 2 && (one_hot || !gbti_gradient_sum_is_zero(sums.own));
             second++) {
            gbti_offer offer = gbti_offer_at(growth, search, place, sums, second);
            if (offer.stands) {
                float gain = gbti_split_gain(&growth.config.params, scales, &node, offer.left_sum,
                                             search.feature.monotone);
                gbti_keep_better(&best, {gain, search.number, offer.order, offer.left_sum});
            }
        }
    }
    return best;
}

/* A candidate for vector leaves, summed over the outputs so far. */
struct gbti_vector_offer {
    bool stands;
    uint32_t order;
    gbti_vector_split split;
};

/* A place's two offers. Past its stretch a thread only helps its team to part the sums. */
GBTI_DEVICE void gbti_add_output_to_offers(const gbti_grow_args &growth,
                                           const gbti_feature_search &search, uint32_t output,
                                           uint32_t place, gbti_vector_offer offers[2]) {
    gbti_parted_sums sums = gbti_part_sums(growth, search, output);
    gbti_stretch stretch = gbti_own_stretch(search);
    if (place >= stretch.end) {
        return;
    }
    for (uint32_t passed = stretch.first; passed <= place; passed++) {
        sums.step(gbti_sum_at(growth, search, output, passed));
    }
    GBTI_UNROLL
    for (int second = 0; second < 2; second++) {
        gbti_offer offer = gbti_offer_at(growth, search, place, sums, second);
        offers[second].stands |= offer.stands;
        offers[second].order = offer.order;
        gbti_add_output_to_split(&growth.config.params, growth.scales[output], &search.node[output],
                                 offer.left_sum, search.feature.monotone, &offers[second].split);
    }
}

/* The same for vector leaves, but without `left_sum`. A thread cannot hold every output's sums, so
 * they are parted anew for each place of its stretch; the teams are large, to keep that short. */
GBTI_DEVICE gbti_split_candidate gbti_scan_vector_feature(const gbti_grow_args &growth,
                                                          const gbti_feature_search &search) {
    uint32_t outputs = growth.config.leaf_size;
    gbti_stretch stretch = gbti_own_stretch(search);
    gbti_split_candidate best = {};
    for (uint32_t place = stretch.first; __syncthreads_or(place < stretch.end); place++) {
        gbti_vector_offer offers[2] = {};
        for (uint32_t output = 0; output < outputs; output++) {
            gbti_add_output_to_offers(growth, search, output, place, offers);
        }
        for (const gbti_vector_offer &offer : offers) {
            if (offer.stands) {
                float gain = gbti_vector_split_gain(&growth.config.params, offer.split, outputs);
                gbti_keep_better(&best, {gain, search.number, offer.order, {0, 0}});
            }
        }
    }
    return best;
}

GBTI_DEVICE uint64_t gbti_key_of_category(const gbti_grow_args &growth,
                                          const gbti_search_node *node,
                                          const gbti_gradient_sum *sums, uint32_t code) {
    const gbti_tree_params *params = &growth.config.params;
    if (growth.config.leaf_size == 1) {
        return gbti_category_key(params, growth.scales[0], sums[code], code);
    }
    double product = 0;
    for (uint32_t output = 0; output < growth.config.leaf_size; output++) {
        product += gbti_category_term(params, growth.scales[output], node[output].sum,
                                      sums[output * growth.histogram_bins + code]);
    }
    return gbti_vector_category_key(product, code);
}

/* One round of a bitonic sort. Keys are taken in runs of `run`, and each of an even run meets the
 * one whose place differs by `flip`, in the next. The larger always moves up, so the keys that
 * would fill up a power of two need not exist. */
GBTI_DEVICE void gbti_exchange_keys(uint64_t *keys, uint32_t count, uint32_t run, uint32_t flip) {
    for (uint32_t pair = threadIdx.x;; pair += GBTI_GROW_THREADS) {
        uint32_t low = pair + (pair & ~(run - 1));
        if (low >= count) {
            break;
        }
        uint32_t high = low ^ flip;
        if (high < count && keys[low] > keys[high]) {
            uint64_t larger = keys[low];
            keys[low] = keys[high];
            keys[high] = larger;
        }
    }
    __syncthreads();
}

/* Puts the categories in order, in shared memory or else in `spacious`. */
GBTI_DEVICE const uint64_t *gbti_sort_categories(const gbti_grow_args &growth,
                                                 const gbti_feature_search &search,
                                                 uint64_t *spacious) {
    uint32_t bins = search.feature.bins;
    uint64_t *keys = bins <= GBTI_SHARED_KEYS ? gbti_shared<uint64_t>() : spacious;
    for (size_t code : gbti_block_items(0, bins)) {
        keys[code] = gbti_key_of_category(growth, search.node, search.sums, (uint32_t)code);
    }
    __syncthreads();
    for (uint32_t run = 1; run < bins; run *= 2) {
        gbti_exchange_keys(keys, bins, run, 2 * run - 1);
        for (uint32_t gap = run / 2; gap > 0; gap /= 2) {
            gbti_exchange_keys(keys, bins, gap, gap);
        }
    }
    return keys;
}
