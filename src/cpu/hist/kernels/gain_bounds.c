/* A quick upper bound on the worth of each numeric split, so that few need the exact rule.
 *
 * Whatever restrains a child's weight, its score is at most G^2 / (H + lambda). A candidate's
 * ceiling is that term summed over both children and all outputs. The bar is the ceiling that a
 * candidate needs to win, lowered by more than all rounding. So the filter never drops a winner,
 * and how it rounds cannot change a model. */

#define GBTI_CEILING_SLACK 1e-6
/* The vector kernel converts sums through a double's mantissa. */
#define GBTI_MOST_VECTOR_SUM 0x1p50

/* One output of one node, in whole units. */
typedef struct gbti_ceiling_rule {
    gbti_gradient_sum sum;
    double lambda;
    double least_h; /* that a child may have */
    double unit;    /* what a ceiling of 1 is as a score */
    /* So many bytes from the cells lie others that are wanted soon, which a kernel may ask for. */
    uintptr_t wanted_next;
} gbti_ceiling_rule;

/* One of several outputs may have no hessian at all, so its lambda is kept above 0. */
static void gbti_set_ceiling_rule(const gbti_tree_params *params, const gbti_scales *scales,
                                  gbti_gradient_sum sum, uint32_t outputs,
                                  gbti_ceiling_rule *rule) {
    double least_h = params->min_child_weight * scales->h.factor;
    rule->sum = sum;
    rule->lambda = params->lambda * scales->h.factor;
    rule->least_h = least_h > 1 ? least_h : 1;
    rule->unit = scales->g.unit * scales->g.unit * scales->h.factor;
    rule->wanted_next = 0;
    if (outputs > 1) {
        rule->lambda += 0x1p-40;
        rule->least_h = 0;
    }
}

/* A node's score less the slack, and less what its children's scores gain if the square of a weight
 * underflows. */
static double gbti_safe_score(const gbti_tree_params *params, gbti_scales scales,
                              const gbti_search_node *node) {
    double underflow = (gbti_dequantise(node->sum.h, scales.h) + 2.0 * params->lambda) * 0x1p-148;
    return node->score - GBTI_CEILING_SLACK * fabsf(node->score) - underflow;
}

/* -1 if a child is too light. */
static inline double gbti_ceiling(const gbti_ceiling_rule *rule, gbti_gradient_sum left) {
    double left_h = (double)left.h;
    double right_h = (double)(rule->sum.h - left.h);
    if (left_h < rule->least_h || right_h < rule->least_h) {
        return -1;
    }
    double left_g = (double)left.g;
    double right_g = (double)(rule->sum.g - left.g);
    left_h += rule->lambda;
    right_h += rule->lambda;
    return (left_g * left_g * right_h + right_g * right_g * left_h) / (left_h * right_h);
}

/* Whether any split of a feature that few rows have may reach `bar`. One child has present rows
 * alone, whose gradients sum to at most `most_g` either way, and the other all but some of them. */
static inline bool gbti_rare_feature_may_reach(const gbti_ceiling_rule *rule, double most_g,
                                               int64_t present_h, double bar) {
    double other_g = fabs((double)rule->sum.g) + most_g;
    double least_h = rule->least_h + rule->lambda;
    double other_h = (double)(rule->sum.h - present_h) + rule->lambda;
    double above = most_g * most_g * other_h + other_g * other_g * least_h;
    return above * rule->unit >= bar * least_h * other_h;
}

/* Writes the ceiling of sending `left` and the cells up to each one left, and returns the highest.
 * A kernel may go on to the end of the cache line, and return a height from there. Where a child is
 * too light it may write anything, so the exact rule must refuse that cut itself. */
typedef double (*gbti_ceiling_kernel)(const gbti_ceiling_rule *rule, gbti_gradient_sum left,
                                      const gbti_gradient_sum *cells, size_t count,
                                      double *ceilings);

static double gbti_ceilings_scalar(const gbti_ceiling_rule *rule, gbti_gradient_sum left,
                                   const gbti_gradient_sum *cells, size_t count, double *ceilings) {
    double highest = -1;
    for (size_t i = 0; i < count; i++) {
        left = gbti_sum_of_gradients(left, cells[i]);
        ceilings[i] = gbti_ceiling(rule, left);
        highest = ceilings[i] > highest ? ceilings[i] : highest;
    }
    return highest;
}

#ifdef GBTI_HAS_AVX2
/* With L and R for the children's H + lambda, and w = G / (L + R), the ceiling is also
 *
 *     (L + R) (w^2 + (G_left - w L)^2 / (L R)).
 *
 * Lambda is rounded down, which can only raise it, so that L and R are whole and R does not cancel.
 * A child that is clearly too light shows in L R, and gives a ceiling of 0. */
GBTI_AVX2_FMA static double gbti_ceilings_avx2(const gbti_ceiling_rule *rule,
                                               gbti_gradient_sum left,
                                               const gbti_gradient_sum *cells, size_t count,
                                               double *ceilings) {
    double lambda = floor(rule->lambda);
    double lightest = rule->least_h + lambda;
    if (lightest < 1) {
        return gbti_ceilings_scalar(rule, left, cells, count, ceilings);
    }
    double both = (double)rule->sum.h + 2 * lambda;
    double weight = (double)rule->sum.g / both;
    double least_product = lightest * (both - lightest) * (1 - GBTI_CEILING_SLACK);
    const __m256d least_products = _mm256_set1_pd(least_product > 1 ? least_product : 1);
    const __m256d boths = _mm256_set1_pd(both);
    const __m256d weights = _mm256_set1_pd(weight);
    const __m256d unsplit = _mm256_set1_pd(both * weight * weight);
    /* The running sums start from the carrier, so that a subtraction converts them. */
    const __m256d g_carriers = _mm256_set1_pd(GBTI_ROUNDING_CONSTANT);
    const __m256d h_carriers = _mm256_set1_pd(GBTI_ROUNDING_CONSTANT - lambda);
    const __m128i *pairs = (const __m128i *)(const void *)cells;
    __m128i fourth = _mm_add_epi64(_mm_set_epi64x(left.h, left.g),
                                   _mm_castpd_si128(_mm_set1_pd(GBTI_ROUNDING_CONSTANT)));
    uintptr_t wanted_next = rule->wanted_next;
    __m256d highest = _mm256_set1_pd(-1);
    for (size_t i = 0; i < count; i += GBTI_BINS_PER_CACHE_LINE) {
        /* NOLINTNEXTLINE(performance-no-int-to-ptr): it lies in another array, and is not read. */
        gbti_prefetch((const void *)((uintptr_t)(pairs + i) + wanted_next));
        __m128i first = _mm_add_epi64(fourth, pairs[i]);
        __m128i second = _mm_add_epi64(first, pairs[i + 1]);
        __m128i third = _mm_add_epi64(second, pairs[i + 2]);
        fourth = _mm_add_epi64(third, pairs[i + 3]);
        __m256d odd = _mm256_castsi256_pd(_mm256_set_m128i(third, first));
        __m256d even = _mm256_castsi256_pd(_mm256_set_m128i(fourth, second));
        __m256d left_g = _mm256_sub_pd(_mm256_unpacklo_pd(odd, even), g_carriers);
        __m256d left_h = _mm256_sub_pd(_mm256_unpackhi_pd(odd, even), h_carriers);
        __m256d product = _mm256_mul_pd(left_h, _mm256_sub_pd(boths, left_h));
        __m256d excess = _mm256_fnmadd_pd(weights, left_h, left_g);
        __m256d rise = _mm256_div_pd(_mm256_mul_pd(excess, excess), product);
        __m256d ceiling = _mm256_and_pd(_mm256_fmadd_pd(boths, rise, unsplit),
                                        _mm256_cmp_pd(product, least_products, _CMP_GE_OQ));
        _mm256_storeu_pd(ceilings + i, ceiling);
        highest = _mm256_max_pd(highest, ceiling);
    }
    __m128d two = _mm_max_pd(_mm256_castpd256_pd128(highest), _mm256_extractf128_pd(highest, 1));
    return _mm_cvtsd_f64(_mm_max_sd(two, _mm_unpackhi_pd(two, two)));
}
#endif

/* No sum of gradients or of hessians is above `largest_sum` in magnitude. */
static gbti_ceiling_kernel gbti_choose_ceiling_kernel(double largest_sum) {
#ifdef GBTI_HAS_AVX2
    if (gbti_runs_avx2() && largest_sum < GBTI_MOST_VECTOR_SUM) {
        return gbti_ceilings_avx2;
    }
#endif
    (void)largest_sum;
    return gbti_ceilings_scalar;
}
