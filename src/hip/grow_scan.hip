/* Finding a feature's best split from its bins.
 *
 * A team of threads takes one feature. Each member sums a stretch of the bins, learns the sum of
 * those before it, and weighs the candidates in its stretch. A category's partition is scanned in
 * the same way, once a whole block has sorted the bins. */

#define GBTI_SHARED_KEYS GBTI_TUNED(1024u, 16u)

/* Neighbouring threads of a block. */
struct gbti_team {
    uint32_t first, size;
};

struct gbti_feature_search {
    const gbti_tree_params *params;
    gbti_scales scales;
    gbti_search_node node;

    uint32_t feature;
    uint32_t bins; /* 0 for a team with nothing to do */
    bool categorical;
    const gbti_pair *sums;
    const uint64_t *keys; /* sorted, for a partition; else null */
};

GBTI_DEVICE gbti_pair gbti_sum_at(const gbti_feature_search &search, uint32_t place) {
    return search.sums[search.keys ? (uint32_t)search.keys[place] : place];
}

/* Each place offers two candidates, one for either way that missing values can go. */
struct gbti_offer {
    bool stands;
    uint32_t order;
    gbti_pair left_sum;
};

/* The sums that a place's candidates are made of. */
struct gbti_place_sums {
    gbti_pair before, own, after, missing;
};

/* An empty bin's candidates repeat a neighbour's that wins the tie, except in a one-hot split. */
GBTI_DEVICE gbti_offer gbti_offer_at(const gbti_feature_search &search, uint32_t place,
                                     gbti_place_sums sums, bool second) {
    uint32_t from_top = search.bins - 1 - place;
    bool occupied = !gbti_pair_is_zero(sums.own);
    if (!search.categorical) {
        if (second) {
            return {occupied && !gbti_pair_is_zero(sums.missing), search.bins + from_top,
                    gbti_pair_add(sums.before, sums.missing)};
        }
        return {occupied, place, gbti_pair_add(sums.before, sums.own)};
    }
    if (!search.keys) {
        gbti_pair others = gbti_pair_add(sums.before, sums.after);
        return {true, 2 * place + second, second ? others : gbti_pair_add(others, sums.missing)};
    }
    uint32_t steps = gbti_partition_steps(search.params, search.bins);
    if (second) {
        return {occupied && from_top < steps, search.bins + from_top,
                gbti_pair_add(sums.own, sums.after)};
    }
    return {occupied && place < steps, place, gbti_pair_add(sums.after, sums.missing)};
}

/* The best candidate in this thread's stretch. Every thread of the block must call it. */
GBTI_DEVICE gbti_candidate gbti_scan_feature(const gbti_feature_search &search, gbti_team team) {
    uint32_t stretch = (search.bins + team.size - 1) / team.size;
    uint32_t first = (threadIdx.x - team.first) * stretch;
    uint32_t end = (uint32_t)gbti_min(first + stretch, search.bins);
    gbti_pair own = {0, 0};
    for (uint32_t place = first; place < end; place++) {
        own = gbti_pair_add(own, gbti_sum_at(search, place));
    }
    const gbti_wrapping_pair *before = gbti_pairs_before(own);
    gbti_place_sums sums;
    sums.before = gbti_pairs_between(before, team.first, threadIdx.x);
    sums.after = gbti_pairs_between(before, threadIdx.x, team.first + team.size);
    sums.missing = gbti_pair_subtract(search.node.sum, gbti_pair_add(sums.before, sums.after));

    gbti_candidate best = {};
    for (uint32_t place = first; place < end; place++) {
        sums.own = gbti_sum_at(search, place);
        sums.after = gbti_pair_subtract(sums.after, sums.own);
        for (int second = 0; second < 2; second++) {
            gbti_offer offer = gbti_offer_at(search, place, sums, second);
            if (offer.stands) {
                float gain =
                    gbti_split_gain(search.params, search.scales, &search.node, offer.left_sum, 0);
                gbti_candidate candidate = {gain, search.feature, offer.order, offer.left_sum};
                best = gbti_beats(&candidate, &best) ? candidate : best;
            }
        }
        sums.before = gbti_pair_add(sums.before, sums.own);
    }
    return best;
}

/* One round of a bitonic sort: each key meets the one whose place differs by `flip`. Keys only
 * ever move up if larger, so those that a power of two would add need not exist. */
GBTI_DEVICE void gbti_exchange_keys(uint64_t *keys, uint32_t count, uint32_t flip) {
    for (size_t low : gbti_block_items(0, count)) {
        size_t high = low ^ flip;
        if (low < high && high < count && keys[low] > keys[high]) {
            uint64_t larger = keys[low];
            keys[low] = keys[high];
            keys[high] = larger;
        }
    }
    __syncthreads();
}

/* Puts the categories in order, in shared memory or else in `spacious`. */
GBTI_DEVICE const uint64_t *gbti_sort_categories(const gbti_feature_search &search,
                                                 uint64_t *spacious) {
    __shared__ uint64_t shared[GBTI_SHARED_KEYS];
    uint64_t *keys = search.bins <= GBTI_SHARED_KEYS ? shared : spacious;
    for (size_t code : gbti_block_items(0, search.bins)) {
        keys[code] =
            gbti_category_key(search.params, search.scales, search.sums[code], (uint32_t)code);
    }
    __syncthreads();
    for (uint32_t run = 1; run < search.bins; run *= 2) {
        gbti_exchange_keys(keys, search.bins, 2 * run - 1);
        for (uint32_t gap = run / 2; gap > 0; gap /= 2) {
            gbti_exchange_keys(keys, search.bins, gap);
        }
    }
    return keys;
}

/* True in the one thread of the block whose candidate beats the others', if any has a gain. */
GBTI_DEVICE bool gbti_wins_block(const gbti_candidate &candidate) {
    __shared__ uint32_t best_gain;
    __shared__ unsigned long long best_rank;
    if (threadIdx.x == 0) {
        best_gain = 0;
        best_rank = 0;
    }
    __syncthreads();
    uint32_t gain = candidate.gain > 0 ? gbti_float_bits(candidate.gain) : 0;
    atomicMax(&best_gain, gain);
    __syncthreads();
    bool leads = gain > 0 && gain == best_gain;
    unsigned long long rank = ~((unsigned long long)candidate.feature << 32 | candidate.order);
    if (leads) {
        atomicMax(&best_rank, rank);
    }
    __syncthreads();
    return leads && rank == best_rank;
}
