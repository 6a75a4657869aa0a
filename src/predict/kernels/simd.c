/* The sweep: a vector of rows, one byte each, passes every split of a tree.
 *
 * Number a tree's leaves from left to right, and take its splits in preorder. A row's byte says how
 * many leaves lie between the first leaf of the present split and the first that the row can still
 * reach. It is 0 for a row that is at this split, which by going right skips the left side's
 * leaves. Any other row is bound for a leaf beyond this split's or, wrapping round, before them;
 * its byte is larger than any skip. So one maximum moves the right rows and no others, whatever the
 * tree's shape, for up to 256 leaves. */

#define GBTI_MOST_SWEPT_LEAVES 256

/* The rows of a block, and so the length of a column of bytes. */
#define GBTI_SWEEP_ROWS 256

/* A row goes right if its byte of the column, masked, is above the bar. */
typedef struct gbti_step {
    uint32_t column;
    int8_t mask, bar;
    int8_t skipped; /* the leaves on the left, modulo 256 */
    int8_t passed;  /* from this split's first leaf to the next's, or back to 0 after the last */
} gbti_step;

/* One tree, for the rows of a block from some row on. */
typedef struct gbti_strip {
    const gbti_step *steps, *end;
    const int8_t *columns;
    uint8_t *leaves; /* takes each row's leaf, numbered from the left */
} gbti_strip;

/* A wide strip hides the vectors' latency and shares out the cost of reading a step. A narrow
 * one, of one vector, serves a few rows. */
#define GBTI_WIDE_STRIP 4

typedef struct gbti_sweeper {
    void (*kernel)(const gbti_strip *strip, bool wide); /* null where the walk does all */
    size_t vector_rows;
} gbti_sweeper;

static inline const void *gbti_step_bytes(const gbti_strip *strip, const gbti_step *step) {
    return strip->columns + (size_t)step->column * GBTI_SWEEP_ROWS;
}

#ifdef GBTI_HAS_AVX2
GBTI_AVX2 GBTI_INLINED void gbti_sweep_vectors_avx2(const gbti_strip *strip, size_t vectors) {
    __m256i ahead[GBTI_WIDE_STRIP] = {{0}};
    for (const gbti_step *step = strip->steps; step < strip->end; step++) {
        const __m256i *bytes = (const __m256i *)gbti_step_bytes(strip, step);
        GBTI_UNROLLED
        for (size_t v = 0; v < vectors; v++) {
            __m256i tested = bytes[v] & _mm256_set1_epi8(step->mask);
            __m256i right = _mm256_cmpgt_epi8(tested, _mm256_set1_epi8(step->bar));
            __m256i moved = _mm256_max_epu8(ahead[v], right & _mm256_set1_epi8(step->skipped));
            ahead[v] = _mm256_sub_epi8(moved, _mm256_set1_epi8(step->passed));
        }
    }
    __m256i *leaves = (__m256i *)(void *)strip->leaves;
    GBTI_UNROLLED
    for (size_t v = 0; v < vectors; v++) {
        _mm256_storeu_si256(leaves + v, ahead[v]);
    }
}

GBTI_AVX2 static void gbti_sweep_avx2(const gbti_strip *strip, bool wide) {
    if (wide) {
        gbti_sweep_vectors_avx2(strip, GBTI_WIDE_STRIP);
    } else {
        gbti_sweep_vectors_avx2(strip, 1);
    }
}

GBTI_AVX512 GBTI_INLINED void gbti_sweep_vectors_avx512(const gbti_strip *strip, size_t vectors) {
    __m512i ahead[GBTI_WIDE_STRIP] = {{0}};
    for (const gbti_step *step = strip->steps; step < strip->end; step++) {
        const __m512i *bytes = (const __m512i *)gbti_step_bytes(strip, step);
        GBTI_UNROLLED
        for (size_t v = 0; v < vectors; v++) {
            __m512i tested = bytes[v] & _mm512_set1_epi8(step->mask);
            __mmask64 right = _mm512_cmpgt_epi8_mask(tested, _mm512_set1_epi8(step->bar));
            __m512i moved =
                _mm512_mask_max_epu8(ahead[v], right, ahead[v], _mm512_set1_epi8(step->skipped));
            ahead[v] = _mm512_sub_epi8(moved, _mm512_set1_epi8(step->passed));
        }
    }
    uint8_t *leaves = strip->leaves;
    GBTI_UNROLLED
    for (size_t v = 0; v < vectors; v++) {
        _mm512_storeu_si512(leaves + v * sizeof(__m512i), ahead[v]);
    }
}

GBTI_AVX512 static void gbti_sweep_avx512(const gbti_strip *strip, bool wide) {
    if (wide) {
        gbti_sweep_vectors_avx512(strip, GBTI_WIDE_STRIP);
    } else {
        gbti_sweep_vectors_avx512(strip, 1);
    }
}
#endif

#ifdef GBTI_HAS_NEON
GBTI_INLINED void gbti_sweep_vectors_neon(const gbti_strip *strip, size_t vectors) {
    uint8x16_t ahead[GBTI_WIDE_STRIP] = {{0}};
    for (const gbti_step *step = strip->steps; step < strip->end; step++) {
        const int8_t *bytes = (const int8_t *)gbti_step_bytes(strip, step);
        GBTI_UNROLLED
        for (size_t v = 0; v < vectors; v++) {
            int8x16_t tested =
                vandq_s8(vld1q_s8(bytes + v * sizeof(int8x16_t)), vdupq_n_s8(step->mask));
            uint8x16_t right = vcgtq_s8(tested, vdupq_n_s8(step->bar));
            uint8x16_t moved =
                vmaxq_u8(ahead[v], vandq_u8(right, vdupq_n_u8((uint8_t)step->skipped)));
            ahead[v] = vsubq_u8(moved, vdupq_n_u8((uint8_t)step->passed));
        }
    }
    uint8_t *leaves = strip->leaves;
    GBTI_UNROLLED
    for (size_t v = 0; v < vectors; v++) {
        vst1q_u8(leaves + v * sizeof(uint8x16_t), ahead[v]);
    }
}

static void gbti_sweep_neon(const gbti_strip *strip, bool wide) {
    if (wide) {
        gbti_sweep_vectors_neon(strip, GBTI_WIDE_STRIP);
    } else {
        gbti_sweep_vectors_neon(strip, 1);
    }
}
#endif

static gbti_sweeper gbti_best_sweeper(void) {
#if defined(GBTI_HAS_AVX2)
    gbti_sweeper avx512 = {gbti_sweep_avx512, sizeof(__m512i)};
    gbti_sweeper avx2 = {gbti_runs_avx2() ? gbti_sweep_avx2 : NULL, sizeof(__m256i)};
    return gbti_runs_avx512() ? avx512 : avx2;
#elif defined(GBTI_HAS_NEON)
    gbti_sweeper neon = {gbti_sweep_neon, sizeof(uint8x16_t)};
    return neon;
#else
    gbti_sweeper none = {NULL, 0};
    return none;
#endif
}
