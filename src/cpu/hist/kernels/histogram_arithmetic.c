/* Arithmetic on the cells of histograms. */

/* One 128-bit operation where the compiler has vectors. Cells are aligned for it. */
#if defined(__GNUC__) && (!defined(__i386__) || defined(__SSE2__))
typedef int64_t gbti_cell __attribute__((vector_size(sizeof(gbti_gradient_sum)), may_alias));

GBTI_INLINED void gbti_add_to_cell(void *cell, gbti_cell amount) {
    *(gbti_cell *)cell += amount;
}

GBTI_INLINED void gbti_take_from_cell(void *cell, gbti_cell amount) {
    *(gbti_cell *)cell -= amount;
}
#else
typedef gbti_gradient_sum gbti_cell;

GBTI_INLINED void gbti_add_to_cell(void *cell, gbti_cell amount) {
    *(gbti_cell *)cell = gbti_sum_of_gradients(*(gbti_cell *)cell, amount);
}

GBTI_INLINED void gbti_take_from_cell(void *cell, gbti_cell amount) {
    *(gbti_cell *)cell = gbti_difference_of_gradients(*(gbti_cell *)cell, amount);
}
#endif

GBTI_INLINED gbti_cell gbti_load_cell(const void *cell) {
    return *(const gbti_cell *)cell;
}

GBTI_INLINED gbti_cell gbti_cell_of_units(const gbti_gradient_pair *units) {
#ifdef GBTI_HAS_AVX2
    /* These instructions are those of every x86-64. */
    const __m128d carrier = _mm_set1_pd(GBTI_ROUNDING_CONSTANT);
    __m128 floats = _mm_castsi128_ps(_mm_loadl_epi64((const __m128i *)(const void *)units));
    __m128d carried = _mm_add_pd(_mm_cvtps_pd(floats), carrier);
    return (gbti_cell)_mm_sub_epi64(_mm_castpd_si128(carried), _mm_castpd_si128(carrier));
#else
    gbti_cell cell = {(int64_t)units->g, (int64_t)units->h};
    return cell;
#endif
}

static inline gbti_gradient_sum gbti_total_of_cells(const gbti_gradient_sum *cells, size_t count) {
    gbti_cell sum = {0, 0};
    GBTI_UNROLLED
    for (size_t i = 0; i < count; i++) {
        gbti_add_to_cell(&sum, gbti_load_cell(&cells[i]));
    }
    gbti_gradient_sum total;
    memcpy(&total, &sum, sizeof total);
    return total;
}

/* Here and below, `count` makes whole cache lines. */
static void gbti_add_cells(gbti_gradient_sum *cells, const gbti_gradient_sum *others,
                           size_t count) {
    for (size_t i = 0; i < count; i += GBTI_BINS_PER_CACHE_LINE) {
        GBTI_UNROLLED
        for (size_t k = 0; k < GBTI_BINS_PER_CACHE_LINE; k++) {
            gbti_add_to_cell(&cells[i + k], gbti_load_cell(&others[i + k]));
        }
    }
}

#ifdef GBTI_HAS_AVX2
GBTI_AVX2 static void gbti_subtract_cells_avx2(gbti_gradient_sum *cells,
                                               const gbti_gradient_sum *others, size_t count) {
    __m256i *halves = (__m256i *)(void *)cells;
    const __m256i *other_halves = (const __m256i *)(const void *)others;
    for (size_t i = 0; i < count / 2; i += 2) {
        halves[i] = _mm256_sub_epi64(halves[i], other_halves[i]);
        halves[i + 1] = _mm256_sub_epi64(halves[i + 1], other_halves[i + 1]);
    }
}
#endif

static void gbti_subtract_cells(gbti_gradient_sum *cells, const gbti_gradient_sum *others,
                                size_t count) {
#ifdef GBTI_HAS_AVX2
    if (gbti_runs_avx2()) {
        gbti_subtract_cells_avx2(cells, others, count);
        return;
    }
#endif
    for (size_t i = 0; i < count; i += GBTI_BINS_PER_CACHE_LINE) {
        GBTI_UNROLLED
        for (size_t k = 0; k < GBTI_BINS_PER_CACHE_LINE; k++) {
            gbti_take_from_cell(&cells[i + k], gbti_load_cell(&others[i + k]));
        }
    }
}
