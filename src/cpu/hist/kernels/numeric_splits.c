/* Finds the best split on one numeric feature, among those that rules/tree/split.h lists. Only
 * candidates whose gain bound (see gain_bounds.c) could win have their exact gain computed. */

/* The factor that converts the bounds in the scratch memory to scores. */
static inline double gbti_bound_scale(const gbti_search *search) {
    return search->outputs == 1 ? search->scratch.bound_inputs->score_scale : 1;
}

static inline double gbti_highest_of(const double *gain_bounds, uint32_t count) {
    double even = -1;
    double odd = count > 0 ? gain_bounds[count - 1] : -1;
    for (uint32_t i = 0; i + 1 < count; i += 2) {
        even = gbti_max_double(gain_bounds[i], even);
        odd = gbti_max_double(gain_bounds[i + 1], odd);
    }
    return gbti_max_double(even, odd);
}

/* Writes one output's gain bounds, and returns the highest. With vector leaves a monotone
 * constraint rules out no split, since weights in the wrong order are pooled. */
static inline double gbti_compute_output_bounds(const gbti_search *search, uint32_t k,
                                                uint32_t count, double *gain_bounds) {
    const gbti_bound_inputs *inputs = &search->scratch.bound_inputs[k];
    const gbti_gradient_sum *hist = gbti_output_histogram(search, k);
    int monotone = search->outputs == 1 ? search->monotone : 0;
    if (!gbti_has_weight_constraints(search->params, &search->nodes[k], monotone)) {
        return search->bound_kernel(inputs, search->scratch.left[k], hist, count, gain_bounds);
    }
    gbti_weight_constraints constraints =
        gbti_weight_constraints_of(search->params, search->scales[k], &search->nodes[k], monotone);
    gbti_constrained_bounds(inputs, &constraints, search->scratch.left[k], hist, count,
                            gain_bounds);
    return gbti_highest_of(gain_bounds, count);
}

/* Writes the gain bound of every cut, and returns the highest as a score. */
static double gbti_compute_cut_bounds(const gbti_search *search, bool missing_left) {
    const gbti_search_scratch *scratch = &search->scratch;
    uint32_t count = search->bins - missing_left;
    gbti_start_left(search, missing_left);
    if (search->outputs == 1) {
        return gbti_compute_output_bounds(search, 0, count, scratch->gain_bounds) *
               scratch->bound_inputs->score_scale;
    }
    double *totals = scratch->gain_bounds;
    double *parts = scratch->output_gain_bounds;
    memset(totals, 0, count * sizeof *totals);
    for (uint32_t k = 0; k < search->outputs; k++) {
        double score_scale = scratch->bound_inputs[k].score_scale;
        gbti_compute_output_bounds(search, k, count, parts);
        for (uint32_t i = 0; i < count; i++) {
            totals[i] += parts[i] * score_scale;
        }
    }
    return gbti_highest_of(totals, count);
}

/* Returns the first index from `i` on whose bound reaches `wanted`, or `count`. Few do. */
static inline uint32_t gbti_next_reaching(const double *gain_bounds, size_t i, size_t count,
                                          double wanted) {
    while (i + 4 <= count &&
           gbti_max_double(gbti_max_double(gain_bounds[i], gain_bounds[i + 1]),
                           gbti_max_double(gain_bounds[i + 2], gain_bounds[i + 3])) < wanted) {
        i += 4;
    }
    while (i < count && gain_bounds[i] < wanted) {
        i++;
    }
    return (uint32_t)i;
}

/* Evaluates the cuts whose bounds reach `minimum` and could win. The cuts on either side of an
 * empty bin have the same gain, so only the one that wins the tie is evaluated. */
static void gbti_try_cuts(gbti_search *search, bool missing_left, double minimum) {
    const double *gain_bounds = search->scratch.gain_bounds;
    double score_scale = gbti_bound_scale(search);
    uint32_t count = search->bins - missing_left;
    uint32_t moved = 0;
    gbti_start_left(search, missing_left);
    for (uint32_t i = 0; i < count; i++) {
        i = gbti_next_reaching(gain_bounds, i, count,
                               gbti_max_double(minimum, search->bound_to_beat) / score_scale);
        if (i == count || gbti_all_zero(search->hist + i + missing_left, search->outputs,
                                        search->output_stride)) {
            continue;
        }
        gbti_move_bins_left(search, moved, i + 1);
        moved = i + 1;
        gbti_evaluate_candidate(search, missing_left ? 2 * search->bins - 2 - i : i);
    }
}

/* Evaluates the highest bounds first, since their gain usually rules out all the others. */
static inline void gbti_scan_cuts(gbti_search *search, bool missing_left) {
    double highest = gbti_compute_cut_bounds(search, missing_left);
    if (highest < 0 || highest < search->bound_to_beat) {
        return;
    }
    double near_highest = highest * (1 - 16 * GBTI_BOUND_TOLERANCE);
    gbti_try_cuts(search, missing_left, near_highest);
    if (search->bound_to_beat < near_highest) {
        gbti_try_cuts(search, missing_left, 0);
    }
}

static void gbti_search_numeric(gbti_search *search) {
    gbti_scan_cuts(search, false);
    if (gbti_all_zero(search->scratch.missing, search->outputs, 1)) {
        return;
    }
    gbti_scan_cuts(search, true);
    /* Sending only the missing rows left mirrors the first scan's last cut, which wins the tie. So
     * it matters only under a monotone constraint. */
    if (search->monotone != 0) {
        gbti_start_left(search, true);
        gbti_try_candidate(search, 2 * search->bins - 1);
    }
}
