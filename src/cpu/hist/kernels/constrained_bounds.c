/* Tighter gain bounds for when alpha, max_delta_step or a monotone constraint limits the weights.
 * The bounds of gain_bounds.c would then rule out few candidates.
 *
 * A child's bound is its best score over the weights that it may have. Both penalties are relaxed
 * by the tolerance, which covers the rounding of the exact gain. */

/* In quantised units: a weight is a quantised gradient divided by a quantised hessian. */
typedef struct gbti_weight_constraints {
    double alpha;
    double lower, upper;
    double direction; /* the monotone constraint: -1, 0 or 1 */
} gbti_weight_constraints;

static inline double gbti_min_double(double a, double b) {
    return a < b ? a : b;
}

static inline bool gbti_has_weight_constraints(const gbti_tree_params *params,
                                               const gbti_search_node *node, int monotone) {
    return params->alpha > 0 || params->max_delta_step > 0 || monotone != 0 ||
           node->bounds.lower > -FLT_MAX || node->bounds.upper < FLT_MAX;
}

static gbti_weight_constraints gbti_weight_constraints_of(const gbti_tree_params *params,
                                                          gbti_scales scales,
                                                          const gbti_search_node *node,
                                                          int monotone) {
    double factor = scales.g.factor * scales.h.unit;
    double step = params->max_delta_step > 0 ? params->max_delta_step : FLT_MAX;
    gbti_weight_constraints constraints = {
        params->alpha * scales.g.factor * (1 - GBTI_BOUND_TOLERANCE),
        gbti_max_double(node->bounds.lower, -step) * factor,
        gbti_min_double(node->bounds.upper, step) * factor, (double)monotone};
    return constraints;
}

typedef struct gbti_constrained_child {
    double weight;
    double max_error; /* how far the exact weight may be from it */
    double score;
} gbti_constrained_child;

GBTI_INLINED gbti_constrained_child gbti_constrain_child(gbti_weight_constraints constraints,
                                                         double g, double h) {
    double relaxed_h = h * (1 - GBTI_BOUND_TOLERANCE);
    double inverse = 1 / relaxed_h;
    double shrunk_g =
        gbti_min_double(gbti_max_double(g, -constraints.alpha), constraints.alpha) - g;
    double weight =
        gbti_min_double(gbti_max_double(shrunk_g * inverse, constraints.lower), constraints.upper);
    double score = -((2 * g + relaxed_h * weight) * weight + 2 * constraints.alpha * fabs(weight));
    gbti_constrained_child child = {weight, 4 * GBTI_BOUND_TOLERANCE * fabs(g) * inverse,
                                    score + GBTI_BOUND_TOLERANCE * fabs(score)};
    return child;
}

/* The loop over a cache line has a fixed length and no branch, and reads copies that `gain_bounds`
 * cannot alias, so the compiler vectorises it. */
GBTI_INLINED void gbti_constrained_bounds_loop(const gbti_bound_inputs *shared_inputs,
                                               const gbti_weight_constraints *shared_constraints,
                                               gbti_gradient_sum left,
                                               const gbti_gradient_sum *hist, size_t count,
                                               double *gain_bounds) {
    const gbti_bound_inputs inputs = *shared_inputs;
    const gbti_weight_constraints constraints = *shared_constraints;
    for (size_t first = 0; first < count; first += GBTI_BINS_PER_CACHE_LINE) {
        double g[2][GBTI_BINS_PER_CACHE_LINE];
        double h[2][GBTI_BINS_PER_CACHE_LINE];
        GBTI_UNROLLED
        for (size_t i = 0; i < GBTI_BINS_PER_CACHE_LINE; i++) {
            left = gbti_sum_of_gradients(left, hist[first + i]);
            g[0][i] = (double)left.g;
            h[0][i] = (double)left.h;
            g[1][i] = (double)(inputs.sum.g - left.g);
            h[1][i] = (double)(inputs.sum.h - left.h);
        }
        for (size_t i = 0; i < GBTI_BINS_PER_CACHE_LINE; i++) {
            gbti_constrained_child left_child =
                gbti_constrain_child(constraints, g[0][i], h[0][i] + inputs.lambda);
            gbti_constrained_child right_child =
                gbti_constrain_child(constraints, g[1][i], h[1][i] + inputs.lambda);
            double bound = gbti_max_double(left_child.score + right_child.score, 0);
            double violation = constraints.direction * (left_child.weight - right_child.weight);
            bound = violation > left_child.max_error + right_child.max_error ? -1 : bound;
            gain_bounds[first + i] = gbti_min_double(h[0][i], h[1][i]) < inputs.min_h ? -1 : bound;
        }
    }
}

#ifdef GBTI_HAS_AVX2
GBTI_AVX2 static void gbti_constrained_bounds_avx2(const gbti_bound_inputs *inputs,
                                                   const gbti_weight_constraints *constraints,
                                                   gbti_gradient_sum left,
                                                   const gbti_gradient_sum *hist, size_t count,
                                                   double *gain_bounds) {
    gbti_constrained_bounds_loop(inputs, constraints, left, hist, count, gain_bounds);
}
#endif

/* Writes bounds as a gbti_bound_kernel does. */
static void gbti_constrained_bounds(const gbti_bound_inputs *inputs,
                                    const gbti_weight_constraints *constraints,
                                    gbti_gradient_sum left, const gbti_gradient_sum *hist,
                                    size_t count, double *gain_bounds) {
#ifdef GBTI_HAS_AVX2
    if (gbti_runs_avx2()) {
        gbti_constrained_bounds_avx2(inputs, constraints, left, hist, count, gain_bounds);
        return;
    }
#endif
    gbti_constrained_bounds_loop(inputs, constraints, left, hist, count, gain_bounds);
}
