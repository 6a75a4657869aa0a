/* Adds and subtracts histograms and their bins. */

/* A bin's two sums, added in one 128-bit operation where the compiler has vector types. Histograms
 * are aligned for it. */
#if defined(__GNUC__) && (!defined(__i386__) || defined(__SSE2__))
typedef int64_t gbti_simd_sum __attribute__((vector_size(sizeof(gbti_gradient_sum)), may_alias));

GBTI_INLINED void gbti_add_to_bin(void *bin, gbti_simd_sum value) {
    *(gbti_simd_sum *)bin += value;
}

GBTI_INLINED void gbti_subtract_from_bin(void *bin, gbti_simd_sum value) {
    *(gbti_simd_sum *)bin -= value;
}
#else
typedef gbti_gradient_sum gbti_simd_sum;

GBTI_INLINED void gbti_add_to_bin(void *bin, gbti_simd_sum value) {
    *(gbti_simd_sum *)bin = gbti_sum_of_gradients(*(gbti_simd_sum *)bin, value);
}

GBTI_INLINED void gbti_subtract_from_bin(void *bin, gbti_simd_sum value) {
    *(gbti_simd_sum *)bin = gbti_difference_of_gradients(*(gbti_simd_sum *)bin, value);
}
#endif

GBTI_INLINED gbti_simd_sum gbti_load_bin(const void *bin) {
    return *(const gbti_simd_sum *)bin;
}

GBTI_INLINED gbti_simd_sum gbti_load_quantised(const gbti_gradient_pair *quantised) {
#ifdef GBTI_HAS_AVX2
    /* This needs only SSE2, which every x86-64 has. */
    const __m128d rounder = _mm_set1_pd(GBTI_ROUNDING_CONSTANT);
    __m128 floats = _mm_castsi128_ps(_mm_loadl_epi64((const __m128i *)(const void *)quantised));
    __m128d rounded = _mm_add_pd(_mm_cvtps_pd(floats), rounder);
    return (gbti_simd_sum)_mm_sub_epi64(_mm_castpd_si128(rounded), _mm_castpd_si128(rounder));
#else
    gbti_simd_sum bin = {(int64_t)quantised->g, (int64_t)quantised->h};
    return bin;
#endif
}

static inline gbti_gradient_sum gbti_sum_of_bins(const gbti_gradient_sum *hist, size_t count) {
    gbti_simd_sum sum = {0, 0};
    GBTI_UNROLLED
    for (size_t i = 0; i < count; i++) {
        gbti_add_to_bin(&sum, gbti_load_bin(&hist[i]));
    }
    gbti_gradient_sum total;
    memcpy(&total, &sum, sizeof total);
    return total;
}

/* Here and below, `count` bins fill whole cache lines. */
static void gbti_add_histogram(gbti_gradient_sum *hist, const gbti_gradient_sum *other,
                               size_t count) {
    for (size_t i = 0; i < count; i += GBTI_BINS_PER_CACHE_LINE) {
        GBTI_UNROLLED
        for (size_t k = 0; k < GBTI_BINS_PER_CACHE_LINE; k++) {
            gbti_add_to_bin(&hist[i + k], gbti_load_bin(&other[i + k]));
        }
    }
}

#ifdef GBTI_HAS_AVX2
GBTI_AVX2 static void gbti_subtract_histogram_avx2(gbti_gradient_sum *hist,
                                                   const gbti_gradient_sum *other, size_t count) {
    __m256i *halves = (__m256i *)(void *)hist;
    const __m256i *other_halves = (const __m256i *)(const void *)other;
    for (size_t i = 0; i < count / 2; i += 2) {
        halves[i] = _mm256_sub_epi64(halves[i], other_halves[i]);
        halves[i + 1] = _mm256_sub_epi64(halves[i + 1], other_halves[i + 1]);
    }
}
#endif

static void gbti_subtract_histogram(gbti_gradient_sum *hist, const gbti_gradient_sum *other,
                                    size_t count) {
#ifdef GBTI_HAS_AVX2
    if (gbti_runs_avx2()) {
        gbti_subtract_histogram_avx2(hist, other, count);
        return;
    }
#endif
    for (size_t i = 0; i < count; i += GBTI_BINS_PER_CACHE_LINE) {
        GBTI_UNROLLED
        for (size_t k = 0; k < GBTI_BINS_PER_CACHE_LINE; k++) {
            gbti_subtract_from_bin(&hist[i + k], gbti_load_bin(&other[i + k]));
        }
    }
}
