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
#endif

static gbti_sweeper gbti_best_sweeper(void) {
    gbti_sweeper sweeper = {NULL, 0};
#ifdef GBTI_HAS_AVX2
    if (gbti_runs_avx2()) {
        sweeper.kernel = gbti_sweep_avx2;
        sweeper.vector_rows = sizeof(__m256i);
    }
#endif
    return sweeper;
}
