/* Finds the best of one numeric feature's splits, among those that rules/tree/split.h lists.
 *
 * Whatever there is one of per output is an array here, of length 1 unless leaves are vectors. */

/* The best split found so far. */
typedef struct gbti_best_split {
    gbti_split_candidate best;
    gbti_gradient_sum *left_sums;
    uint32_t *set; /* the categories that go right */
} gbti_best_split;

/* A worker's room for one node and feature. */
typedef struct gbti_search_room {
    gbti_ceiling_rule *rules;
    gbti_gradient_sum *missing; /* the sums of the rows that lack the feature */
    gbti_gradient_sum *left;    /* the candidate in hand */
    double *ceilings, *output_ceilings;
    gbti_row_sorter categories; /* keys from the categories' weights, with their codes */
} gbti_search_room;

/* The search of one node. */
typedef struct gbti_search {
    const gbti_tree_params *params;
    const gbti_scales *scales;
    const gbti_search_node *nodes;
    gbti_ceiling_kernel find_ceilings;
    gbti_best_split *finding;
    double own_score; /* the node's, less all rounding */
    double bar;       /* no candidate with a lower ceiling can win */
    uint32_t outputs;

    /* The feature in hand. */
    uint32_t feature;
    uint32_t bins;
    int monotone;
    const gbti_gradient_sum *cells;
    size_t output_stride; /* of the cells */

    gbti_search_room room;
} gbti_search;

static inline const gbti_gradient_sum *gbti_output_cells(const gbti_search *search,
                                                         uint32_t output) {
    return search->cells + output * search->output_stride;
}

static void gbti_raise_bar(gbti_search *search) {
    double least = gbti_max_double(search->params->gamma, GBTI_MIN_SPLIT_GAIN);
    double gain = gbti_max_double(search->finding->best.gain, least);
    search->bar = search->own_score + gain * (1 - GBTI_CEILING_SLACK);
}

static void gbti_begin_search(gbti_search *search) {
    search->own_score = 0;
    for (uint32_t k = 0; k < search->outputs; k++) {
        const gbti_search_node *node = &search->nodes[k];
        gbti_set_ceiling_rule(search->params, &search->scales[k], node->sum, search->outputs,
                              &search->room.rules[k]);
        search->own_score += gbti_safe_score(search->params, search->scales[k], node);
    }
    gbti_raise_bar(search);
}

/* For a sparse feature and scalar leaves. Most fail this test, at a fraction of a scan's cost, and
 * in a small node most are too light for a child. */
static inline bool gbti_rare_feature_may_win(const gbti_search *search,
                                             const gbti_gradient_sum *cells, size_t bins) {
    int64_t present_h = 0;
    for (const gbti_gradient_sum *line = cells; line < cells + bins;
         line += GBTI_BINS_PER_CACHE_LINE) {
        present_h += line[0].h + line[1].h + line[2].h + line[3].h;
    }
    if ((double)present_h < search->room.rules->least_h) {
        return false;
    }
    int64_t all_g = 0;
    int64_t positive_g = 0;
    for (const gbti_gradient_sum *line = cells; line < cells + bins;
         line += GBTI_BINS_PER_CACHE_LINE) {
        GBTI_UNROLLED
        for (size_t i = 0; i < GBTI_BINS_PER_CACHE_LINE; i++) {
            all_g += line[i].g;
            positive_g += line[i].g > 0 ? line[i].g : 0;
        }
    }
    double most_g = gbti_max_double((double)positive_g, (double)(positive_g - all_g));
    return gbti_rare_feature_may_reach(search->room.rules, most_g, present_h, search->bar);
}

static inline void gbti_find_missing(const gbti_search *search, bool sparse) {
    for (uint32_t k = 0; k < search->outputs; k++) {
        const gbti_gradient_sum *cells = gbti_output_cells(search, k);
        search->room.missing[k] =
            sparse ? gbti_difference_of_gradients(search->nodes[k].sum,
                                                  gbti_total_of_cells(cells, search->bins))
                   : cells[search->bins];
    }
}

static float gbti_gain_in_hand(const gbti_search *search) {
    const gbti_gradient_sum *left = search->room.left;
    if (search->outputs == 1) {
        return gbti_split_gain(search->params, *search->scales, search->nodes, *left,
                               search->monotone);
    }
    gbti_vector_split split = {0, 0, 0};
    for (uint32_t k = 0; k < search->outputs; k++) {
        gbti_add_output_to_split(search->params, search->scales[k], &search->nodes[k], left[k],
                                 search->monotone, &split);
    }
    return gbti_vector_split_gain(search->params, split, search->outputs);
}

static void gbti_try_exactly(gbti_search *search, uint32_t order) {
    const gbti_gradient_sum *left = search->room.left;
    gbti_split_candidate candidate = {gbti_gain_in_hand(search), search->feature, order, *left};
    if (gbti_is_better_split(&candidate, &search->finding->best)) {
        search->finding->best = candidate;
        memcpy(search->finding->left_sums, left, search->outputs * sizeof *left);
        gbti_raise_bar(search);
    }
}

static inline void gbti_try(gbti_search *search, uint32_t order) {
    double ceiling = 0;
    for (uint32_t k = 0; k < search->outputs; k++) {
        const gbti_ceiling_rule *rule = &search->room.rules[k];
        ceiling += gbti_ceiling(rule, search->room.left[k]) * rule->unit;
    }
    if (ceiling >= search->bar) {
        gbti_try_exactly(search, order);
    }
}

/* Starts a candidate with nothing on its left, or with the missing rows. */
static inline void gbti_start_left(const gbti_search *search, bool missing_left) {
    for (uint32_t k = 0; k < search->outputs; k++) {
        gbti_gradient_sum nothing = {0, 0};
        search->room.left[k] = missing_left ? search->room.missing[k] : nothing;
    }
}

static inline void gbti_move_bins_left(const gbti_search *search, uint32_t first, uint32_t end) {
    for (uint32_t k = 0; k < search->outputs; k++) {
        gbti_gradient_sum moved =
            gbti_total_of_cells(gbti_output_cells(search, k) + first, end - first);
        search->room.left[k] = gbti_sum_of_gradients(search->room.left[k], moved);
    }
}

static inline bool gbti_all_zero(const gbti_gradient_sum *pairs, uint32_t count, size_t stride) {
    int64_t bits = pairs->g | pairs->h;
    for (uint32_t k = 1; k < count; k++) {
        bits |= pairs[k * stride].g | pairs[k * stride].h;
    }
    return bits == 0;
}

/* What the room's ceilings are counted in. */
static inline double gbti_ceiling_unit(const gbti_search *search) {
    return search->outputs == 1 ? search->room.rules->unit : 1;
}

static inline double gbti_highest_of(const double *ceilings, uint32_t count) {
    double even = -1;
    double odd = count > 0 ? ceilings[count - 1] : -1;
    for (uint32_t i = 0; i + 1 < count; i += 2) {
        even = gbti_max_double(ceilings[i], even);
        odd = gbti_max_double(ceilings[i + 1], odd);
    }
    return gbti_max_double(even, odd);
}

/* Writes one output's ceilings, and returns the highest. With vector leaves no cut is ruled out by
 * the order of its weights, since they are pooled. */
static inline double gbti_find_output_ceilings(const gbti_search *search, uint32_t k,
                                               uint32_t count, double *ceilings) {
    const gbti_ceiling_rule *rule = &search->room.rules[k];
    const gbti_gradient_sum *cells = gbti_output_cells(search, k);
    int monotone = search->outputs == 1 ? search->monotone : 0;
    if (!gbti_is_restrained(search->params, &search->nodes[k], monotone)) {
        return search->find_ceilings(rule, search->room.left[k], cells, count, ceilings);
    }
    gbti_weight_constraints restraints =
        gbti_weight_constraints_of(search->params, search->scales[k], &search->nodes[k], monotone);
    gbti_restrained_ceilings(rule, &restraints, search->room.left[k], cells, count, ceilings);
    return gbti_highest_of(ceilings, count);
}

/* Fills the room's ceilings, and returns the highest as a score. */
static double gbti_find_cut_ceilings(const gbti_search *search, bool missing_left) {
    const gbti_search_room *room = &search->room;
    uint32_t count = search->bins - missing_left;
    gbti_start_left(search, missing_left);
    if (search->outputs == 1) {
        return gbti_find_output_ceilings(search, 0, count, room->ceilings) * room->rules->unit;
    }
    double *totals = room->ceilings;
    double *parts = room->output_ceilings;
    memset(totals, 0, count * sizeof *totals);
    for (uint32_t k = 0; k < search->outputs; k++) {
        double unit = room->rules[k].unit;
        gbti_find_output_ceilings(search, k, count, parts);
        for (uint32_t i = 0; i < count; i++) {
            totals[i] += parts[i] * unit;
        }
    }
    return gbti_highest_of(totals, count);
}

/* The first ceiling from number `i` on that reaches `wanted`, or `count`. Few do. */
static inline uint32_t gbti_next_reaching(const double *ceilings, size_t i, size_t count,
                                          double wanted) {
    while (i + 4 <= count &&
           gbti_max_double(gbti_max_double(ceilings[i], ceilings[i + 1]),
                           gbti_max_double(ceilings[i + 2], ceilings[i + 3])) < wanted) {
        i += 4;
    }
    while (i < count && ceilings[i] < wanted) {
        i++;
    }
    return (uint32_t)i;
}

/* Tries the cuts whose ceilings reach `least` and the bar. Those on either side of an empty bin are
 * equally good, so only the one that comes first in order is tried. */
static void gbti_try_cuts(gbti_search *search, bool missing_left, double least) {
    const double *ceilings = search->room.ceilings;
    double unit = gbti_ceiling_unit(search);
    uint32_t count = search->bins - missing_left;
    uint32_t moved = 0;
    gbti_start_left(search, missing_left);
    for (uint32_t i = 0; i < count; i++) {
        i = gbti_next_reaching(ceilings, i, count, gbti_max_double(least, search->bar) / unit);
        if (i == count || gbti_all_zero(search->cells + i + missing_left, search->outputs,
                                        search->output_stride)) {
            continue;
        }
        gbti_move_bins_left(search, moved, i + 1);
        moved = i + 1;
        gbti_try_exactly(search, missing_left ? 2 * search->bins - 2 - i : i);
    }
}

/* The highest ceilings go first, which most often raises the bar above all others. */
static inline void gbti_scan_cuts(gbti_search *search, bool missing_left) {
    double highest = gbti_find_cut_ceilings(search, missing_left);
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
    gbti_scan_cuts(search, false);
    if (gbti_all_zero(search->room.missing, search->outputs, 1)) {
        return;
    }
    gbti_scan_cuts(search, true);
    /* Missing alone on the left mirrors the first scan's last cut, which wins the tie. */
    if (search->monotone != 0) {
        gbti_start_left(search, true);
        gbti_try(search, 2 * search->bins - 1);
    }
}
