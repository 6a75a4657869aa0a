/* Finds the best of one categorical feature's splits, among those that rules/tree/split.h lists. */

#define GBTI_CATEGORY_BUCKET_BITS 11
#define GBTI_MANY_CATEGORIES GBTI_TUNED(400, 12)

static size_t gbti_set_words(uint32_t categories) {
    return gbti_divide_up(categories, 32);
}

static inline void gbti_start_all_left(const gbti_search *search) {
    for (uint32_t k = 0; k < search->outputs; k++) {
        search->scratch.left[k] = search->nodes[k].sum;
    }
}

static inline void gbti_move_right(const gbti_search *search, const gbti_gradient_sum *sums,
                                   size_t stride) {
    for (uint32_t k = 0; k < search->outputs; k++) {
        search->scratch.left[k] =
            gbti_difference_of_gradients(search->scratch.left[k], sums[k * stride]);
    }
}

static bool gbti_feature_is_best(const gbti_search *search) {
    const gbti_split_candidate *best = &search->best_split->candidate;
    return best->gain > 0 && best->feature == search->feature;
}

static void gbti_search_one_hot(gbti_search *search) {
    for (uint32_t code = 0; code < search->bins; code++) {
        gbti_start_all_left(search);
        gbti_move_right(search, search->hist + code, search->output_stride);
        gbti_try_candidate(search, 2 * code);
        gbti_move_right(search, search->scratch.missing, 1);
        gbti_try_candidate(search, 2 * code + 1);
    }
    if (gbti_feature_is_best(search)) {
        gbti_best_split *best_split = search->best_split;
        memset(best_split->category_set, 0,
               gbti_set_words(search->bins) * sizeof *best_split->category_set);
        gbti_set_bit(best_split->category_set, best_split->candidate.order / 2);
    }
}

static inline uint64_t gbti_key_of_category(const gbti_search *search, uint32_t code) {
    if (search->outputs == 1) {
        return gbti_category_key(search->params, *search->scales, search->hist[code], code);
    }
    double dot_product = 0;
    for (uint32_t k = 0; k < search->outputs; k++) {
        dot_product += gbti_category_term(search->params, search->scales[k], search->nodes[k].sum,
                                          gbti_output_histogram(search, k)[code]);
    }
    return gbti_vector_category_key(dot_product, code);
}

/* Drops categories that are certainly more than `wanted` positions from both ends of the sorted
 * order, so that they need no sorting. Returns how many remain. */
static uint32_t gbti_keep_extreme_categories(gbti_sort_items categories, uint32_t count,
                                             uint32_t wanted) {
    const uint32_t shift = 32 - GBTI_CATEGORY_BUCKET_BITS;
    uint16_t buckets[1 << GBTI_CATEGORY_BUCKET_BITS] = {0};
    for (uint32_t i = 0; i < count; i++) {
        buckets[categories.keys[i] >> shift]++;
    }
    uint32_t middle_begin = 0;
    uint32_t middle_end = GBTI_COUNT_OF(buckets);
    for (uint32_t lowest = 0; lowest < wanted;) {
        lowest += buckets[middle_begin++];
    }
    for (uint32_t highest = 0; highest < wanted;) {
        highest += buckets[--middle_end];
    }
    uint32_t kept = 0;
    for (uint32_t i = 0; i < count; i++) {
        uint32_t key = categories.keys[i];
        categories.keys[kept] = key;
        categories.payload[kept] = categories.payload[i];
        kept += (uint32_t)(key >> shift < middle_begin) | (uint32_t)(key >> shift >= middle_end);
    }
    return kept;
}

/* Lists the codes that need sorting, and returns how many. Empty categories all have weight 0, and
 * so sort by code: only the first and the last `steps` of them can be near an end. */
static uint32_t gbti_list_categories(const gbti_search *search, uint32_t steps, uint32_t *codes) {
    const gbti_gradient_sum *hist = search->hist;
    uint32_t outputs = search->outputs;
    size_t stride = search->output_stride;
    uint32_t middle_begin = 0;
    uint32_t middle_end = search->bins;
    for (uint32_t empty = 0; empty < steps && middle_begin < middle_end; middle_begin++) {
        empty += gbti_all_zero(hist + middle_begin, outputs, stride);
    }
    for (uint32_t empty = 0; empty < steps && middle_begin < middle_end; middle_end--) {
        empty += gbti_all_zero(hist + middle_end - 1, outputs, stride);
    }
    uint32_t count = 0;
    for (uint32_t code = 0, bins = search->bins; code < bins; code++) {
        codes[count] = code;
        count += code < middle_begin || code >= middle_end
                     ? 1
                     : !gbti_all_zero(hist + code, outputs, stride);
    }
    return count;
}

/* Sorts categories by weight, in the scratch memory, and returns how many. They include at least
 * the first and the last `steps` of the full order. */
static uint32_t gbti_order_categories(const gbti_search *search, uint32_t steps) {
    gbti_sort_items categories = search->scratch.categories.items;
    uint32_t count = gbti_list_categories(search, steps, categories.payload);
    for (uint32_t i = 0; i < count; i++) {
        categories.keys[i] = (uint32_t)(gbti_key_of_category(search, categories.payload[i]) >> 32);
    }
    if (count >= GBTI_MANY_CATEGORIES) {
        count = gbti_keep_extreme_categories(categories, count, steps);
    }
    gbti_sort_keys(categories, search->scratch.categories.spare, count);
    return count;
}

/* The best split sends either the first few sorted codes right, or all but the last few. */
static void gbti_store_category_set(const gbti_search *search, const uint32_t *codes,
                                    uint32_t count) {
    uint32_t *set = search->best_split->category_set;
    uint32_t order = search->best_split->candidate.order;
    uint32_t bins = search->bins;
    size_t words = gbti_set_words(bins);
    memset(set, 0, words * sizeof *set);
    for (uint32_t i = 0; i <= order % bins; i++) {
        gbti_set_bit(set, codes[order < bins ? i : count - 1 - i]);
    }
    if (order >= bins) {
        for (size_t i = 0; i < words; i++) {
            set[i] = ~set[i];
        }
        set[words - 1] &= UINT32_MAX >> (32 * words - bins);
    }
}

static void gbti_search_partitions(gbti_search *search) {
    uint32_t steps = gbti_partition_steps(search->params, search->bins);
    uint32_t count = gbti_order_categories(search, steps);
    const uint32_t *codes = search->scratch.categories.items.payload;
    gbti_start_all_left(search);
    for (uint32_t i = 0; i < steps; i++) {
        gbti_move_right(search, search->hist + codes[i], search->output_stride);
        gbti_try_candidate(search, i);
    }
    gbti_start_left(search, false);
    for (uint32_t i = 0; i < steps; i++) {
        uint32_t code = codes[count - 1 - i];
        gbti_move_bins_left(search, code, code + 1);
        gbti_try_candidate(search, search->bins + i);
    }
    if (gbti_feature_is_best(search)) {
        gbti_store_category_set(search, codes, count);
    }
}

static void gbti_search_categorical(gbti_search *search) {
    if (gbti_splits_one_hot(search->params, search->bins)) {
        gbti_search_one_hot(search);
    } else {
        gbti_search_partitions(search);
    }
}
