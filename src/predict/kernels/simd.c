/* The SIMD kernel. A vector of rows, one byte each, is tested against every split of a tree.
 *
 * Number a tree's leaves from left to right, and visit its splits in preorder. Each row has a
 * one-byte offset: the first leaf that the row can still reach, minus the first leaf below the
 * current split. A row that is at this split has offset 0, and if it goes right its offset becomes
 * the number of leaves on the left. Any other row is headed for a leaf after this split's leaves
 * or, modulo 256, before them, so its offset is already larger than that. One unsigned maximum
 * therefore updates exactly the rows that are at the split. This works for any tree of up to 256
 * leaves. */

#define GBTI_SIMD_MAX_LEAVES 256

/* The rows of a block, and so the length of a column of bytes. */
#define GBTI_SIMD_BLOCK_ROWS 256

/* A row goes right if its byte in the column, after masking, is above the threshold. */
typedef struct gbti_simd_split {
    uint32_t column;
    int8_t mask, threshold;
    int8_t left_leaves; /* modulo 256 */
    int8_t advance; /* from this split's first leaf to the next split's; the last returns to 0 */
} gbti_simd_split;

/* The kernel's arguments: one tree, and the block's columns from some row on. */
typedef struct gbti_simd_args {
    const gbti_simd_split *splits, *end;
    const int8_t *columns;
    uint8_t *leaves; /* receives each row's leaf, numbered from the left */
} gbti_simd_args;

/* A wide call handles this many vectors, which hides their latency and shares the cost of loading a
 * split. A narrow call handles one, for a few rows. */
#define GBTI_SIMD_WIDE_VECTORS 4

typedef struct gbti_simd_kernel {
    void (*run)(const gbti_simd_args *args,
                bool wide); /* null if the processor has no SIMD kernel */
    size_t vector_rows;
} gbti_simd_kernel;

static inline const void *gbti_simd_column(const gbti_simd_args *args,
                                           const gbti_simd_split *split) {
    return args->columns + (size_t)split->column * GBTI_SIMD_BLOCK_ROWS;
}

#ifdef GBTI_HAS_AVX2
GBTI_AVX2 GBTI_INLINED void gbti_traverse_vectors_avx2(const gbti_simd_args *args, size_t vectors) {
    __m256i offsets[GBTI_SIMD_WIDE_VECTORS] = {{0}};
    for (const gbti_simd_split *split = args->splits; split < args->end; split++) {
        const __m256i *bytes = (const __m256i *)gbti_simd_column(args, split);
        GBTI_UNROLLED
        for (size_t v = 0; v < vectors; v++) {
            __m256i tested = bytes[v] & _mm256_set1_epi8(split->mask);
            __m256i right = _mm256_cmpgt_epi8(tested, _mm256_set1_epi8(split->threshold));
            __m256i moved =
                _mm256_max_epu8(offsets[v], right & _mm256_set1_epi8(split->left_leaves));
            offsets[v] = _mm256_sub_epi8(moved, _mm256_set1_epi8(split->advance));
        }
    }
    __m256i *leaves = (__m256i *)(void *)args->leaves;
    GBTI_UNROLLED
    for (size_t v = 0; v < vectors; v++) {
        _mm256_storeu_si256(leaves + v, offsets[v]);
    }
}

GBTI_AVX2 static void gbti_traverse_avx2(const gbti_simd_args *args, bool wide) {
    if (wide) {
        gbti_traverse_vectors_avx2(args, GBTI_SIMD_WIDE_VECTORS);
    } else {
        gbti_traverse_vectors_avx2(args, 1);
    }
}

GBTI_AVX512 GBTI_INLINED void gbti_traverse_vectors_avx512(const gbti_simd_args *args,
                                                           size_t vectors) {
    __m512i offsets[GBTI_SIMD_WIDE_VECTORS] = {{0}};
    for (const gbti_simd_split *split = args->splits; split < args->end; split++) {
        const __m512i *bytes = (const __m512i *)gbti_simd_column(args, split);
        GBTI_UNROLLED
        for (size_t v = 0; v < vectors; v++) {
            __m512i tested = bytes[v] & _mm512_set1_epi8(split->mask);
            __mmask64 right = _mm512_cmpgt_epi8_mask(tested, _mm512_set1_epi8(split->threshold));
            __m512i moved = _mm512_mask_max_epu8(offsets[v], right, offsets[v],
                                                 _mm512_set1_epi8(split->left_leaves));
            offsets[v] = _mm512_sub_epi8(moved, _mm512_set1_epi8(split->advance));
        }
    }
    uint8_t *leaves = args->leaves;
    GBTI_UNROLLED
    for (size_t v = 0; v < vectors; v++) {
        _mm512_storeu_si512(leaves + v * sizeof(__m512i), offsets[v]);
    }
}

GBTI_AVX512 static void gbti_traverse_avx512(const gbti_simd_args *args, bool wide) {
    if (wide) {
        gbti_traverse_vectors_avx512(args, GBTI_SIMD_WIDE_VECTORS);
    } else {
        gbti_traverse_vectors_avx512(args, 1);
    }
}
#endif

#ifdef GBTI_HAS_NEON
GBTI_INLINED void gbti_traverse_vectors_neon(const gbti_simd_args *args, size_t vectors) {
    uint8x16_t offsets[GBTI_SIMD_WIDE_VECTORS] = {{0}};
    for (const gbti_simd_split *split = args->splits; split < args->end; split++) {
        const int8_t *bytes = (const int8_t *)gbti_simd_column(args, split);
        GBTI_UNROLLED
        for (size_t v = 0; v < vectors; v++) {
            int8x16_t tested =
                vandq_s8(vld1q_s8(bytes + v * sizeof(int8x16_t)), vdupq_n_s8(split->mask));
            uint8x16_t right = vcgtq_s8(tested, vdupq_n_s8(split->threshold));
            uint8x16_t moved =
                vmaxq_u8(offsets[v], vandq_u8(right, vdupq_n_u8((uint8_t)split->left_leaves)));
            offsets[v] = vsubq_u8(moved, vdupq_n_u8((uint8_t)split->advance));
        }
    }
    uint8_t *leaves = args->leaves;
    GBTI_UNROLLED
    for (size_t v = 0; v < vectors; v++) {
        vst1q_u8(leaves + v * sizeof(uint8x16_t), offsets[v]);
    }
}

static void gbti_traverse_neon(const gbti_simd_args *args, bool wide) {
    if (wide) {
        gbti_traverse_vectors_neon(args, GBTI_SIMD_WIDE_VECTORS);
    } else {
        gbti_traverse_vectors_neon(args, 1);
    }
}
#endif

static gbti_simd_kernel gbti_choose_simd_kernel(void) {
#if defined(GBTI_HAS_AVX2)
    gbti_simd_kernel avx512 = {gbti_traverse_avx512, sizeof(__m512i)};
    gbti_simd_kernel avx2 = {gbti_runs_avx2() ? gbti_traverse_avx2 : NULL, sizeof(__m256i)};
    return gbti_runs_avx512() ? avx512 : avx2;
#elif defined(GBTI_HAS_NEON)
    gbti_simd_kernel neon = {gbti_traverse_neon, sizeof(uint8x16_t)};
    return neon;
#else
    gbti_simd_kernel none = {NULL, 0};
    return none;
#endif
}
