/* exp, sigmoid and softmax of eight floats at a time, with the same bits as rules/maths/maths.h. */

#ifdef GBTI_HAS_AVX2

#define GBTI_FLOAT_LANES 8

GBTI_AVX2 static inline __m256d gbti_mul_add_x4(__m256d a, __m256d b, double c) {
    return _mm256_add_pd(_mm256_mul_pd(a, b), _mm256_set1_pd(c));
}

GBTI_AVX2 static inline __m128 gbti_expf_in_range_x4(__m128 values) {
    const __m256d rounder = _mm256_set1_pd(0x1.8p52);
    __m256d x = _mm256_cvtps_pd(values);
    __m256d shifted = _mm256_add_pd(_mm256_mul_pd(x, _mm256_set1_pd(GBTI_LOG2_E)), rounder);
    __m256d k = _mm256_round_pd(_mm256_mul_pd(x, _mm256_set1_pd(GBTI_LOG2_E)),
                                _MM_FROUND_TO_NEAREST_INT | _MM_FROUND_NO_EXC);
    __m256d r = _mm256_sub_pd(x, _mm256_mul_pd(k, _mm256_set1_pd(GBTI_LN2)));
    __m256d square = _mm256_mul_pd(r, r);
    __m256d even = gbti_mul_add_x4(square, _mm256_set1_pd(1.0 / 40320), 1.0 / 720);
    __m256d odd = gbti_mul_add_x4(square, _mm256_set1_pd(1.0 / 362880), 1.0 / 5040);
    even = gbti_mul_add_x4(square, even, 1.0 / 24);
    odd = gbti_mul_add_x4(square, odd, 1.0 / 120);
    even = gbti_mul_add_x4(square, even, 1.0 / 2);
    odd = gbti_mul_add_x4(square, odd, 1.0 / 6);
    even = gbti_mul_add_x4(square, even, 1);
    odd = gbti_mul_add_x4(square, odd, 1);
    __m256i exponent = _mm256_add_epi64(_mm256_castpd_si256(shifted), _mm256_set1_epi64x(1023));
    __m256d power = _mm256_castsi256_pd(_mm256_slli_epi64(exponent, 52));
    return _mm256_cvtpd_ps(_mm256_mul_pd(_mm256_add_pd(_mm256_mul_pd(r, odd), even), power));
}

/* The limit is the first operand, since min and max return the second if it is NaN. */
GBTI_AVX2 static inline __m256 gbti_at_leastf_x8(__m256 values, float lower) {
    return _mm256_max_ps(_mm256_set1_ps(lower), values);
}

GBTI_AVX2 static inline __m256 gbti_at_mostf_x8(__m256 values, float upper) {
    return _mm256_min_ps(_mm256_set1_ps(upper), values);
}

GBTI_AVX2 static inline __m256 gbti_expf_x8(__m256 values) {
    __m256 x = gbti_at_mostf_x8(gbti_at_leastf_x8(values, GBTI_EXPF_LOWEST), GBTI_EXPF_HIGHEST);
    return _mm256_set_m128(gbti_expf_in_range_x4(_mm256_extractf128_ps(x, 1)),
                           gbti_expf_in_range_x4(_mm256_castps256_ps128(x)));
}

GBTI_AVX2 static inline __m256 gbti_sigmoidf_x8(__m256 x) {
    const __m256 one = _mm256_set1_ps(1);
    __m256 negated = _mm256_sub_ps(_mm256_setzero_ps(), x);
    __m256 exps = gbti_expf_x8(gbti_at_mostf_x8(negated, GBTI_SIGMOID_LIMIT));
    return _mm256_div_ps(one, _mm256_add_ps(exps, one));
}

/* One output's margins of eight rows. */
GBTI_AVX2 static inline __m256 gbti_load_strided_x8(const float *first, size_t stride) {
    return _mm256_setr_ps(first[0], first[stride], first[2 * stride], first[3 * stride],
                          first[4 * stride], first[5 * stride], first[6 * stride],
                          first[7 * stride]);
}

/* gbti_softmax of eight rows, without the division. Writes the exponentials of class i to the eight
 * floats at exps[i * stride], and returns the rows' totals. */
GBTI_AVX2 static inline __m256 gbti_softmax_exps_x8(const float *margins, size_t classes,
                                                    float *exps, size_t stride) {
    __m256 largest = gbti_load_strided_x8(margins, classes);
    for (size_t i = 0; i < classes; i++) {
        __m256 column = gbti_load_strided_x8(margins + i, classes);
        _mm256_storeu_ps(exps + i * stride, column);
        largest = _mm256_max_ps(column, largest);
    }
    __m256d low = _mm256_setzero_pd();
    __m256d high = _mm256_setzero_pd();
    for (size_t i = 0; i < classes; i++) {
        __m256 column = gbti_expf_x8(_mm256_sub_ps(_mm256_loadu_ps(exps + i * stride), largest));
        _mm256_storeu_ps(exps + i * stride, column);
        low = _mm256_add_pd(low, _mm256_cvtps_pd(_mm256_castps256_ps128(column)));
        high = _mm256_add_pd(high, _mm256_cvtps_pd(_mm256_extractf128_ps(column, 1)));
    }
    return _mm256_set_m128(_mm256_cvtpd_ps(high), _mm256_cvtpd_ps(low));
}

#endif
