/* Finds the best of one feature's splits, among the candidates that rules/split.h lists. */

/* The best split found so far. */
typedef struct gbti_finding {
    gbti_candidate best;
    uint32_t *set; /* the categories that go right */
} gbti_finding;

/* A worker's room for one feature. */
typedef struct gbti_search_room {
    double *ceilings;
    gbti_keyed categories, spare; /* keys from the categories' weights, with their codes */
} gbti_search_room;

/* The search of one node. */
typedef struct gbti_search {
    const gbti_tree_params *params;
    gbti_scales scales;
    gbti_ceiling_kernel find_ceilings;
    const gbti_search_node *node;
    gbti_search_room room;
    gbti_finding *finding;
    gbti_ceiling_rule rule;
    double bar; /* no candidate with a lower ceiling can win */

    /* The feature in hand. */
    uint32_t feature;
    uint32_t bins;
    int monotone;
    const gbti_pair *cells;
} gbti_search;

static size_t gbti_set_words(uint32_t categories) {
    return gbti_divide_up(categories, 32);
}

static void gbti_raise_bar(gbti_search *search) {
    float gain = search->finding->best.gain;
    gain = gain > search->params->gamma ? gain : search->params->gamma;
    search->bar = gbti_bar_for(search->params, search->scales, search->node, gain);
}

static void gbti_try_exactly(gbti_search *search, uint32_t order, gbti_pair left_sum) {
    float gain =
        gbti_split_gain(search->params, search->scales, search->node, left_sum, search->monotone);
    gbti_candidate candidate = {gain, search->feature, order, left_sum};
    if (gain > 0 && gbti_beats(&candidate, &search->finding->best)) {
        search->finding->best = candidate;
        gbti_raise_bar(search);
    }
}

static inline void gbti_try(gbti_search *search, uint32_t order, gbti_pair left_sum) {
    if (gbti_ceiling(&search->rule, left_sum) >= search->bar) {
        gbti_try_exactly(search, order, left_sum);
    }
}

/* Tries the cuts whose ceilings reach `least` and the bar. Those on either side of an empty bin are
 * equally good, so only the one that comes first in order is tried. */
static void gbti_try_cuts(gbti_search *search, bool missing_left, double least) {
    const gbti_pair *cells = search->cells;
    const double *ceilings = search->room.ceilings;
    uint32_t bins = search->bins;
    gbti_pair nothing = {0, 0};
    gbti_pair left = missing_left ? cells[bins] : nothing;
    for (uint32_t i = 0; i < bins - missing_left; i++) {
        left = gbti_pair_add(left, cells[i]);
        if (ceilings[i] < least || ceilings[i] < search->bar) {
            continue;
        }
        if (!gbti_pair_is_zero(cells[i + missing_left])) {
            gbti_try_exactly(search, missing_left ? 2 * bins - 2 - i : i, left);
        }
    }
}

/* The highest ceilings go first, which most often raises the bar above all others. */
static void gbti_scan_cuts(gbti_search *search, bool missing_left) {
    gbti_pair nothing = {0, 0};
    double highest =
        search->find_ceilings(&search->rule, missing_left ? search->cells[search->bins] : nothing,
                              search->cells, search->bins - missing_left, search->room.ceilings);
    if (highest < 0 || highest < search->bar) {
        return;
    }
    double near_highest = highest * (1 - 16 * GBTI_CEILING_SLACK);
    gbti_try_cuts(search, missing_left, near_highest);
    if (search->bar < near_highest) {
        gbti_try_cuts(search, missing_left, 0);
    }
}

static void gbti_search_numeric(gbti_search *search) {
    gbti_pair missing = search->cells[search->bins];
    gbti_scan_cuts(search, false);
    if (!gbti_pair_is_zero(missing)) {
        gbti_scan_cuts(search, true);
        gbti_try(search, 2 * search->bins - 1, missing);
    }
}

static void gbti_search_one_hot(gbti_search *search) {
    gbti_pair missing = search->cells[search->bins];
    for (uint32_t code = 0; code < search->bins; code++) {
        gbti_pair others = gbti_pair_subtract(search->node->sum, search->cells[code]);
        gbti_try(search, 2 * code, others);
        gbti_try(search, 2 * code + 1, gbti_pair_subtract(others, missing));
    }
}

/* Leaves the codes sorted in the room. */
static void gbti_search_partitions(gbti_search *search) {
    const gbti_pair *cells = search->cells;
    gbti_keyed sorted = search->room.categories;
    uint32_t bins = search->bins;
    for (uint32_t code = 0; code < bins; code++) {
        uint64_t key = gbti_category_key(search->params, search->scales, cells[code], code);
        sorted.keys[code] = (uint32_t)(key >> 32);
        sorted.payload[code] = code;
    }
    gbti_sort_keys(sorted, search->room.spare, bins);
    uint32_t steps = gbti_partition_steps(search->params, bins);
    gbti_pair all_but_first = search->node->sum;
    gbti_pair last = {0, 0};
    for (uint32_t i = 0; i < steps; i++) {
        all_but_first = gbti_pair_subtract(all_but_first, cells[sorted.payload[i]]);
        last = gbti_pair_add(last, cells[sorted.payload[bins - 1 - i]]);
        gbti_try(search, i, all_but_first);
        gbti_try(search, bins + i, last);
    }
}

/* Call it while the feature's codes are still in the room. */
static void gbti_keep_set(const gbti_search *search) {
    gbti_finding *finding = search->finding;
    uint32_t position =
        gbti_cut_point_of(search->params, true, search->bins, finding->best.order).position;
    memset(finding->set, 0, gbti_set_words(search->bins) * sizeof *finding->set);
    if (gbti_splits_one_hot(search->params, search->bins)) {
        gbti_set_bit(finding->set, position);
        return;
    }
    for (uint32_t i = 0; i < position; i++) {
        gbti_set_bit(finding->set, search->room.categories.payload[i]);
    }
}

static void gbti_search_categorical(gbti_search *search) {
    if (gbti_splits_one_hot(search->params, search->bins)) {
        gbti_search_one_hot(search);
    } else {
        gbti_search_partitions(search);
    }
    const gbti_candidate *best = &search->finding->best;
    if (best->gain > 0 && best->feature == search->feature) {
        gbti_keep_set(search);
    }
}
