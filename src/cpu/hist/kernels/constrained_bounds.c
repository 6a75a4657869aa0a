/* Tighter ceilings, where alpha, max_delta_step or a monotone constraint holds weights back. The
 * plain ones would then let most candidates through.
 *
 * A child's ceiling is its best score over the weights that it may have, with both penalties eased
 * by the slack, which covers the exact rule's rounding. */

/* Weights are in units of g for each unit of h. */
typedef struct gbti_weight_constraints {
    double alpha;
    double lower, upper;
    double direction; /* that the children's weights must keep, or 0 */
} gbti_weight_constraints;

static inline double gbti_lesser(double a, double b) {
    return a < b ? a : b;
}

static inline bool gbti_is_restrained(const gbti_tree_params *params, const gbti_search_node *node,
                                      int monotone) {
    return params->alpha > 0 || params->max_delta_step > 0 || monotone != 0 ||
           node->bounds.lower > -FLT_MAX || node->bounds.upper < FLT_MAX;
}

static gbti_weight_constraints gbti_weight_constraints_of(const gbti_tree_params *params,
                                                          gbti_scales scales,
                                                          const gbti_search_node *node,
                                                          int monotone) {
    double factor = scales.g.factor * scales.h.unit;
    double step = params->max_delta_step > 0 ? params->max_delta_step : FLT_MAX;
    gbti_weight_constraints restraints = {
        params->alpha * scales.g.factor * (1 - GBTI_CEILING_SLACK),
        gbti_max_double(node->bounds.lower, -step) * factor,
        gbti_lesser(node->bounds.upper, step) * factor, (double)monotone};
    return restraints;
}

typedef struct gbti_restrained_child {
    double weight;
    double doubt; /* how far the exact weight may be from it */
    double score;
} gbti_restrained_child;

GBTI_INLINED gbti_restrained_child gbti_restrain(gbti_weight_constraints restraints, double g,
                                                 double h) {
    double eased_h = h * (1 - GBTI_CEILING_SLACK);
    double inverse = 1 / eased_h;
    double pull = gbti_lesser(gbti_max_double(g, -restraints.alpha), restraints.alpha) - g;
    double weight =
        gbti_lesser(gbti_max_double(pull * inverse, restraints.lower), restraints.upper);
    double score = -((2 * g + eased_h * weight) * weight + 2 * restraints.alpha * fabs(weight));
    gbti_restrained_child child = {weight, 4 * GBTI_CEILING_SLACK * fabs(g) * inverse,
                                   score + GBTI_CEILING_SLACK * fabs(score)};
    return child;
}

/* The loop over a line has a fixed length and no branch, and reads copies that `ceilings` cannot
 * alias, so it becomes vector instructions. */
GBTI_INLINED void gbti_restrain_lines(const gbti_ceiling_rule *of_node,
                                      const gbti_weight_constraints *of_weights,
                                      gbti_gradient_sum left, const gbti_gradient_sum *cells,
                                      size_t count, double *ceilings) {
    const gbti_ceiling_rule rule = *of_node;
    const gbti_weight_constraints restraints = *of_weights;
    for (size_t first = 0; first < count; first += GBTI_BINS_PER_CACHE_LINE) {
        double g[2][GBTI_BINS_PER_CACHE_LINE];
        double h[2][GBTI_BINS_PER_CACHE_LINE];
        GBTI_UNROLLED
        for (size_t i = 0; i < GBTI_BINS_PER_CACHE_LINE; i++) {
            left = gbti_sum_of_gradients(left, cells[first + i]);
            g[0][i] = (double)left.g;
            h[0][i] = (double)left.h;
            g[1][i] = (double)(rule.sum.g - left.g);
            h[1][i] = (double)(rule.sum.h - left.h);
        }
        for (size_t i = 0; i < GBTI_BINS_PER_CACHE_LINE; i++) {
            gbti_restrained_child low = gbti_restrain(restraints, g[0][i], h[0][i] + rule.lambda);
            gbti_restrained_child high = gbti_restrain(restraints, g[1][i], h[1][i] + rule.lambda);
            double ceiling = gbti_max_double(low.score + high.score, 0);
            double disorder = restraints.direction * (low.weight - high.weight);
            ceiling = disorder > low.doubt + high.doubt ? -1 : ceiling;
            ceilings[first + i] = gbti_lesser(h[0][i], h[1][i]) < rule.least_h ? -1 : ceiling;
        }
    }
}

#ifdef GBTI_HAS_AVX2
GBTI_AVX2 static void gbti_restrain_lines_avx2(const gbti_ceiling_rule *rule,
                                               const gbti_weight_constraints *restraints,
                                               gbti_gradient_sum left,
                                               const gbti_gradient_sum *cells, size_t count,
                                               double *ceilings) {
    gbti_restrain_lines(rule, restraints, left, cells, count, ceilings);
}
#endif

/* Writes what a gbti_ceiling_kernel would. */
static void gbti_restrained_ceilings(const gbti_ceiling_rule *rule,
                                     const gbti_weight_constraints *restraints,
                                     gbti_gradient_sum left, const gbti_gradient_sum *cells,
                                     size_t count, double *ceilings) {
#ifdef GBTI_HAS_AVX2
    if (gbti_runs_avx2()) {
        gbti_restrain_lines_avx2(rule, restraints, left, cells, count, ceilings);
        return;
    }
#endif
    gbti_restrain_lines(rule, restraints, left, cells, count, ceilings);
}
