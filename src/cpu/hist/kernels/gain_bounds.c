/* A cheap upper bound for each numeric split, so that few need their exact gain computed.
 *
 * Whatever constrains a child's weight, its score is at most G^2 / (H + lambda). A candidate's gain
 * bound is that term summed over both children and all outputs; the parent's score is not
 * subtracted. It is compared with the bound that a candidate needs to win, less a tolerance that
 * exceeds all rounding. So the best split is never dropped, and the rounding here cannot change a
 * model. */

#define GBTI_BOUND_TOLERANCE 1e-6
/* The vector kernel converts sums through a double's mantissa. */
#define GBTI_MAX_VECTOR_SUM 0x1p50

/* For one output of one node, in quantised units. */
typedef struct gbti_bound_inputs {
    gbti_gradient_sum sum;
    double lambda;
    double min_h;       /* min_child_weight */
    double score_scale; /* converts a bound to a score */
    /* The distance in bytes from the histogram to the next one, which a kernel may prefetch. */
    uintptr_t prefetch_offset;
} gbti_bound_inputs;

/* With vector leaves one output's hessians may sum to 0, so its lambda is kept above 0. */
static void gbti_init_bound_inputs(const gbti_tree_params *params, const gbti_scales *scales,
                                   gbti_gradient_sum sum, uint32_t outputs,
                                   gbti_bound_inputs *inputs) {
    double min_h = params->min_child_weight * scales->h.factor;
    inputs->sum = sum;
    inputs->lambda = params->lambda * scales->h.factor;
    inputs->min_h = min_h > 1 ? min_h : 1;
    inputs->score_scale = scales->g.unit * scales->g.unit * scales->h.factor;
    inputs->prefetch_offset = 0;
    if (outputs > 1) {
        inputs->lambda += 0x1p-40;
        inputs->min_h = 0;
    }
}

/* A node's score, less the tolerance and less what its children's scores gain if the square of a
 * weight underflows. */
static double gbti_score_lower_bound(const gbti_tree_params *params, gbti_scales scales,
                                     const gbti_search_node *node) {
    double underflow = (gbti_dequantise(node->sum.h, scales.h) + 2.0 * params->lambda) * 0x1p-148;
    return node->score - GBTI_BOUND_TOLERANCE * fabsf(node->score) - underflow;
}

/* Returns -1 if a child is below min_child_weight. */
static inline double gbti_gain_bound(const gbti_bound_inputs *inputs, gbti_gradient_sum left) {
    double left_h = (double)left.h;
    double right_h = (double)(inputs->sum.h - left.h);
    if (left_h < inputs->min_h || right_h < inputs->min_h) {
        return -1;
    }
    double left_g = (double)left.g;
    double right_g = (double)(inputs->sum.g - left.g);
    left_h += inputs->lambda;
    right_h += inputs->lambda;
    return (left_g * left_g * right_h + right_g * right_g * left_h) / (left_h * right_h);
}

/* Whether any split on a sparse feature may reach `bound_to_beat`. One child has only rows in which
 * the feature is present, so its gradient sum is at most `max_g` in magnitude. The other child has
 * all the remaining rows. */
static inline bool gbti_sparse_feature_may_reach(const gbti_bound_inputs *inputs, double max_g,
                                                 int64_t present_h, double bound_to_beat) {
    double other_g = fabs((double)inputs->sum.g) + max_g;
    double min_h = inputs->min_h + inputs->lambda;
    double other_h = (double)(inputs->sum.h - present_h) + inputs->lambda;
    double numerator = max_g * max_g * other_h + other_g * other_g * min_h;
    return numerator * inputs->score_scale >= bound_to_beat * min_h * other_h;
}

/* Writes for each bin the bound of the split that sends `left` and the bins up to that one left,
 * and returns the highest. A kernel may continue to the end of the cache line, and include those
 * bounds in its result. Where a child is below min_child_weight it may write anything, so the exact
 * gain must reject that split itself. */
typedef double (*gbti_bound_kernel)(const gbti_bound_inputs *inputs, gbti_gradient_sum left,
                                    const gbti_gradient_sum *hist, size_t count,
                                    double *gain_bounds);

static double gbti_gain_bounds_scalar(const gbti_bound_inputs *inputs, gbti_gradient_sum left,
                                      const gbti_gradient_sum *hist, size_t count,
                                      double *gain_bounds) {
    double highest = -1;
    for (size_t i = 0; i < count; i++) {
        left = gbti_sum_of_gradients(left, hist[i]);
        gain_bounds[i] = gbti_gain_bound(inputs, left);
        highest = gain_bounds[i] > highest ? gain_bounds[i] : highest;
    }
    return highest;
}

#ifdef GBTI_HAS_AVX2
/* With L and R for the children's H + lambda, and w = G / (L + R), the bound is also
 *
 *     (L + R) (w^2 + (G_left - w L)^2 / (L R)).
 *
 * Lambda is rounded down, which can only raise the bound, so that L and R are integers and R
 * suffers no cancellation. A child that is clearly below min_child_weight makes L R small, which
 * gives a bound of 0. */
GBTI_AVX2_FMA static double gbti_gain_bounds_avx2(const gbti_bound_inputs *inputs,
                                                  gbti_gradient_sum left,
                                                  const gbti_gradient_sum *hist, size_t count,
                                                  double *gain_bounds) {
    double lambda = floor(inputs->lambda);
    double min_child_h = inputs->min_h + lambda;
    if (min_child_h < 1) {
        return gbti_gain_bounds_scalar(inputs, left, hist, count, gain_bounds);
    }
    double total_h = (double)inputs->sum.h + 2 * lambda;
    double weight = (double)inputs->sum.g / total_h;
    double min_product = min_child_h * (total_h - min_child_h) * (1 - GBTI_BOUND_TOLERANCE);
    const __m256d min_products = _mm256_set1_pd(min_product > 1 ? min_product : 1);
    const __m256d total_hs = _mm256_set1_pd(total_h);
    const __m256d weights = _mm256_set1_pd(weight);
    const __m256d parent_score = _mm256_set1_pd(total_h * weight * weight);
    /* The running sums start at the rounding constant's bits, so a subtraction converts them to
     * doubles. */
    const __m256d g_offsets = _mm256_set1_pd(GBTI_ROUNDING_CONSTANT);
    const __m256d h_offsets = _mm256_set1_pd(GBTI_ROUNDING_CONSTANT - lambda);
    const __m128i *pairs = (const __m128i *)(const void *)hist;
    __m128i fourth = _mm_add_epi64(_mm_set_epi64x(left.h, left.g),
                                   _mm_castpd_si128(_mm_set1_pd(GBTI_ROUNDING_CONSTANT)));
    uintptr_t prefetch_offset = inputs->prefetch_offset;
    __m256d highest = _mm256_set1_pd(-1);
    for (size_t i = 0; i < count; i += GBTI_BINS_PER_CACHE_LINE) {
        /* NOLINTNEXTLINE(performance-no-int-to-ptr): it lies in another array, and is not read. */
        gbti_prefetch((const void *)((uintptr_t)(pairs + i) + prefetch_offset));
        __m128i first = _mm_add_epi64(fourth, pairs[i]);
        __m128i second = _mm_add_epi64(first, pairs[i + 1]);
        __m128i third = _mm_add_epi64(second, pairs[i + 2]);
        fourth = _mm_add_epi64(third, pairs[i + 3]);
        __m256d odd = _mm256_castsi256_pd(_mm256_set_m128i(third, first));
        __m256d even = _mm256_castsi256_pd(_mm256_set_m128i(fourth, second));
        __m256d left_g = _mm256_sub_pd(_mm256_unpacklo_pd(odd, even), g_offsets);
        __m256d left_h = _mm256_sub_pd(_mm256_unpackhi_pd(odd, even), h_offsets);
        __m256d product = _mm256_mul_pd(left_h, _mm256_sub_pd(total_hs, left_h));
        __m256d excess = _mm256_fnmadd_pd(weights, left_h, left_g);
        __m256d extra = _mm256_div_pd(_mm256_mul_pd(excess, excess), product);
        __m256d bound = _mm256_and_pd(_mm256_fmadd_pd(total_hs, extra, parent_score),
                                      _mm256_cmp_pd(product, min_products, _CMP_GE_OQ));
        _mm256_storeu_pd(gain_bounds + i, bound);
        highest = _mm256_max_pd(highest, bound);
    }
    __m128d two = _mm_max_pd(_mm256_castpd256_pd128(highest), _mm256_extractf128_pd(highest, 1));
    return _mm_cvtsd_f64(_mm_max_sd(two, _mm_unpackhi_pd(two, two)));
}
#endif

/* `largest_sum` bounds the magnitude of every sum of quantised gradients or hessians. */
static gbti_bound_kernel gbti_choose_bound_kernel(double largest_sum) {
#ifdef GBTI_HAS_AVX2
    if (gbti_runs_avx2() && largest_sum < GBTI_MAX_VECTOR_SUM) {
        return gbti_gain_bounds_avx2;
    }
#endif
    (void)largest_sum;
    return gbti_gain_bounds_scalar;
}
