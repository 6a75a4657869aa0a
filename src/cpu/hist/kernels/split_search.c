/* The state of the search for a node's best split, and the steps that numeric and categorical
 * features share. Per-output values are arrays, of length 1 unless leaves are vectors. */

/* The best split found so far. */
typedef struct gbti_best_split {
    gbti_split_candidate candidate;
    gbti_gradient_sum *left_sums;
    uint32_t *category_set; /* the categories that go right */
} gbti_best_split;

/* One thread's scratch memory for searching. */
typedef struct gbti_search_scratch {
    gbti_bound_inputs *bound_inputs;
    gbti_gradient_sum *missing; /* the sums of the rows where the feature is missing */
    gbti_gradient_sum *left;    /* the current candidate's left sums */
    double *gain_bounds, *output_gain_bounds;
    gbti_row_sorter categories; /* sorts category codes by weight */
} gbti_search_scratch;

/* The search of one node. */
typedef struct gbti_search {
    const gbti_tree_params *params;
    const gbti_scales *scales;
    const gbti_search_node *nodes;
    gbti_bound_kernel bound_kernel;
    gbti_best_split *best_split;
    double node_score;    /* less the tolerance for rounding */
    double bound_to_beat; /* no candidate with a lower gain bound can win */
    uint32_t outputs;

    /* The current feature. */
    uint32_t feature;
    uint32_t bins;
    int monotone;
    const gbti_gradient_sum *hist;
    size_t output_stride; /* of `hist` */

    gbti_search_scratch scratch;
} gbti_search;

static inline const gbti_gradient_sum *gbti_output_histogram(const gbti_search *search,
                                                             uint32_t output) {
    return search->hist + output * search->output_stride;
}

static void gbti_update_bound_to_beat(gbti_search *search) {
    double minimum = gbti_max_double(search->params->gamma, GBTI_MIN_SPLIT_GAIN);
    double gain = gbti_max_double(search->best_split->candidate.gain, minimum);
    search->bound_to_beat = search->node_score + gain * (1 - GBTI_BOUND_TOLERANCE);
}

static void gbti_begin_search(gbti_search *search) {
    search->node_score = 0;
    for (uint32_t k = 0; k < search->outputs; k++) {
        const gbti_search_node *node = &search->nodes[k];
        gbti_init_bound_inputs(search->params, &search->scales[k], node->sum, search->outputs,
                               &search->scratch.bound_inputs[k]);
        search->node_score += gbti_score_lower_bound(search->params, search->scales[k], node);
    }
    gbti_update_bound_to_beat(search);
}

/* A quick test for scalar leaves. Most sparse features fail it, at a fraction of the cost of a
 * scan. In a small node most have too little hessian to make a child. */
static inline bool gbti_sparse_feature_may_win(const gbti_search *search,
                                               const gbti_gradient_sum *hist, size_t bins) {
    int64_t present_h = 0;
    for (const gbti_gradient_sum *line = hist; line < hist + bins;
         line += GBTI_BINS_PER_CACHE_LINE) {
        present_h += line[0].h + line[1].h + line[2].h + line[3].h;
    }
    if ((double)present_h < search->scratch.bound_inputs->min_h) {
        return false;
    }
    int64_t all_g = 0;
    int64_t positive_g = 0;
    for (const gbti_gradient_sum *line = hist; line < hist + bins;
         line += GBTI_BINS_PER_CACHE_LINE) {
        GBTI_UNROLLED
        for (size_t i = 0; i < GBTI_BINS_PER_CACHE_LINE; i++) {
            all_g += line[i].g;
            positive_g += line[i].g > 0 ? line[i].g : 0;
        }
    }
    double max_g = gbti_max_double((double)positive_g, (double)(positive_g - all_g));
    return gbti_sparse_feature_may_reach(search->scratch.bound_inputs, max_g, present_h,
                                         search->bound_to_beat);
}

static inline void gbti_find_missing_sums(const gbti_search *search, bool sparse) {
    for (uint32_t k = 0; k < search->outputs; k++) {
        const gbti_gradient_sum *hist = gbti_output_histogram(search, k);
        search->scratch.missing[k] =
            sparse ? gbti_difference_of_gradients(search->nodes[k].sum,
                                                  gbti_sum_of_bins(hist, search->bins))
                   : hist[search->bins];
    }
}

static float gbti_candidate_gain(const gbti_search *search) {
    const gbti_gradient_sum *left = search->scratch.left;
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

static void gbti_evaluate_candidate(gbti_search *search, uint32_t order) {
    const gbti_gradient_sum *left = search->scratch.left;
    gbti_split_candidate candidate = {gbti_candidate_gain(search), search->feature, order, *left};
    if (gbti_is_better_split(&candidate, &search->best_split->candidate)) {
        search->best_split->candidate = candidate;
        memcpy(search->best_split->left_sums, left, search->outputs * sizeof *left);
        gbti_update_bound_to_beat(search);
    }
}

static inline void gbti_try_candidate(gbti_search *search, uint32_t order) {
    double bound = 0;
    for (uint32_t k = 0; k < search->outputs; k++) {
        const gbti_bound_inputs *inputs = &search->scratch.bound_inputs[k];
        bound += gbti_gain_bound(inputs, search->scratch.left[k]) * inputs->score_scale;
    }
    if (bound >= search->bound_to_beat) {
        gbti_evaluate_candidate(search, order);
    }
}

/* Starts a candidate whose left child is empty, or has only the missing rows. */
static inline void gbti_start_left(const gbti_search *search, bool missing_left) {
    for (uint32_t k = 0; k < search->outputs; k++) {
        gbti_gradient_sum zero = {0, 0};
        search->scratch.left[k] = missing_left ? search->scratch.missing[k] : zero;
    }
}

static inline void gbti_move_bins_left(const gbti_search *search, uint32_t first, uint32_t end) {
    for (uint32_t k = 0; k < search->outputs; k++) {
        gbti_gradient_sum moved =
            gbti_sum_of_bins(gbti_output_histogram(search, k) + first, end - first);
        search->scratch.left[k] = gbti_sum_of_gradients(search->scratch.left[k], moved);
    }
}

static inline bool gbti_all_zero(const gbti_gradient_sum *pairs, uint32_t count, size_t stride) {
    int64_t bits = pairs->g | pairs->h;
    for (uint32_t k = 1; k < count; k++) {
        bits |= pairs[k * stride].g | pairs[k * stride].h;
    }
    return bits == 0;
}
