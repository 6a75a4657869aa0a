/* Quantises gradients to integers. They are stored as floats, which hold them exactly. */

static gbti_gradient_sum gbti_quantise_rows_scalar(const gbti_gradient_pair *gradients,
                                                   size_t count, gbti_scales scales,
                                                   gbti_gradient_pair *quantised) {
    gbti_gradient_sum sum = {0, 0};
    for (size_t i = 0; i < count; i++) {
        gbti_gradient_sum pair = gbti_quantise(gradients[i], scales);
        quantised[i] = gbti_gradient_of((float)pair.g, (float)pair.h);
        sum = gbti_sum_of_gradients(sum, pair);
    }
    return sum;
}

#ifdef GBTI_HAS_AVX2
/* For an even count. */
GBTI_AVX2 static gbti_gradient_sum gbti_quantise_rows_avx2(const gbti_gradient_pair *gradients,
                                                           size_t count, const gbti_scales *scales,
                                                           gbti_gradient_pair *quantised) {
    const __m256d factors =
        _mm256_setr_pd(scales->g.factor, scales->h.factor, scales->g.factor, scales->h.factor);
    const __m256d min_positive = _mm256_setr_pd(0, 1, 0, 1);
    const __m256d rounders = _mm256_set1_pd(GBTI_ROUNDING_CONSTANT);
    __m256i sums = _mm256_setzero_si256();
    for (size_t i = 0; i < count; i += 2) {
        __m256d scaled = _mm256_mul_pd(_mm256_cvtps_pd(_mm_loadu_ps(&gradients[i].g)), factors);
        __m256d positive = _mm256_cmp_pd(scaled, _mm256_setzero_pd(), _CMP_GT_OQ);
        scaled = _mm256_blendv_pd(scaled, _mm256_max_pd(scaled, min_positive), positive);
        __m256d rounded = _mm256_add_pd(scaled, rounders);
        _mm_storeu_ps(&quantised[i].g, _mm256_cvtpd_ps(_mm256_sub_pd(rounded, rounders)));
        sums = _mm256_add_epi64(
            sums, _mm256_sub_epi64(_mm256_castpd_si256(rounded), _mm256_castpd_si256(rounders)));
    }
    gbti_gradient_sum halves[2];
    memcpy(halves, &sums, sizeof halves);
    return gbti_sum_of_gradients(halves[0], halves[1]);
}
#endif

/* Returns the sum of the quantised gradients. `quantised` may be the same array as `gradients`. */
static gbti_gradient_sum gbti_quantise_rows(const gbti_gradient_pair *gradients, size_t count,
                                            const gbti_scales *scales,
                                            gbti_gradient_pair *quantised) {
    gbti_gradient_sum sum = {0, 0};
    size_t done = 0;
#ifdef GBTI_HAS_AVX2
    if (gbti_runs_avx2()) {
        done = count - count % 2;
        sum = gbti_quantise_rows_avx2(gradients, done, scales, quantised);
    }
#endif
    return gbti_sum_of_gradients(
        sum, gbti_quantise_rows_scalar(gradients + done, count - done, *scales, quantised + done));
}
