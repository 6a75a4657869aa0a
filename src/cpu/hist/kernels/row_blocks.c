/* A block of one group's rows, fetched once and written in the form that takes the fewest
 * instructions to add to a histogram.
 *
 * If the bins are too many for the caches, the next block is asked for a little at a time while
 * this one is added, so that waiting for memory and adding take place at once. */

/* With a power of two, a row's places for every pass would fall in one set of the cache. */
#define GBTI_STAGED_ROWS GBTI_TUNED(480, 20)
#define GBTI_CACHED_BIN_BYTES GBTI_TUNED((size_t)4 << 20, 2000)
#define GBTI_PREFETCH_ROWS 48
/* So many features go through a block in one pass, and their cells fit the first-level cache. */
#define GBTI_PASS_SLOTS 8
#define GBTI_MAX_PASSES (GBTI_GROUP_BYTES / GBTI_PASS_SLOTS)

/* Where a row's cells are in the group, for each slot of a pass. They count int64s, since an
 * address mode can scale by 8 but not by 16. Two share a word, the first in its low half, since
 * loads are what a processor runs out of first. */
typedef struct gbti_staged_offsets {
    uint32_t pairs[GBTI_PASS_SLOTS / 2];
} gbti_staged_offsets;

typedef struct gbti_staging_buffer {
    gbti_staged_offsets offsets[GBTI_MAX_PASSES][GBTI_STAGED_ROWS];
    gbti_simd_sum gradients[GBTI_STAGED_ROWS];
    uint32_t rows[2][GBTI_STAGED_ROWS + GBTI_PREFETCH_ROWS];
} gbti_staging_buffer;

/* A list that goes on for GBTI_PREFETCH_ROWS valid rows past its count. */
typedef struct gbti_row_block {
    const uint32_t *rows;
    size_t count;
} gbti_row_block;

/* The features to sum, dealt out to passes. A slot that is left over has lane 0. */
typedef struct gbti_passes {
    size_t count;
    uint8_t widths[GBTI_MAX_PASSES];
    uint16_t positions[GBTI_MAX_PASSES][GBTI_PASS_SLOTS];
    uint16_t hist_offsets[GBTI_MAX_PASSES][GBTI_PASS_SLOTS];
} gbti_passes;

/* What to sum, and where. */
typedef struct gbti_histogram_job {
    const gbti_group *group;
    const gbti_binned_feature *features; /* of the table */
    const gbti_gradient_pair *quantised; /* each row's gradient, as whole numbers */
    gbti_staging_buffer *staging;
    gbti_gradient_sum *hist;
    bool prefetches;
    size_t selected_count; /* the features to sum, by their place in the group */
    uint8_t selected[GBTI_GROUP_BYTES];
    uint32_t hist_offsets[GBTI_GROUP_BYTES]; /* of each of those */
    gbti_passes passes;
} gbti_histogram_job;

/* Goes through a cursor's rows. The first move only fills `next`. */
typedef struct gbti_block_iterator {
    gbti_row_cursor cursor;
    gbti_row_block current, next;
    size_t prefetched; /* of the next block's rows */
} gbti_block_iterator;

/* Passes are of about the same width, since a narrow one would wait on its own stores. */
static void gbti_assign_passes(gbti_histogram_job *job) {
    gbti_passes *passes = &job->passes;
    passes->count = gbti_divide_up(job->selected_count, GBTI_PASS_SLOTS);
    for (size_t pass = 0, k = 0; pass < passes->count; pass++) {
        unsigned width = (unsigned)(job->selected_count - k) / (unsigned)(passes->count - pass);
        passes->widths[pass] = (uint8_t)width;
        for (size_t slot = 0; slot < width; slot++, k++) {
            passes->positions[pass][slot] = job->selected[k];
            passes->hist_offsets[pass][slot] = (uint16_t)job->hist_offsets[k];
        }
    }
}

/* Picks those of a dense group's features in `slice` that have their bit in `wanted`, or all if
 * that is null. `job` starts zeroed. */
static void gbti_select_group_features(gbti_histogram_job *job, gbti_span slice,
                                       const uint32_t *wanted) {
    const gbti_group *group = job->group;
    size_t count = 0;
    for (size_t k = slice.begin; group->storage != GBTI_SPARSE && k < slice.end; k++) {
        if (!wanted || gbti_has_bit(wanted, group->features[k])) {
            job->hist_offsets[count] = (uint32_t)job->features[group->features[k]].histogram_offset;
            job->selected[count++] = (uint8_t)k;
        }
    }
    job->selected_count = count;
    gbti_assign_passes(job);
}

/* Returns false at the end. */
static bool gbti_move_to_next_block(gbti_block_iterator *blocks, gbti_staging_buffer *staging) {
    uint32_t *rows = staging->rows[blocks->next.rows == staging->rows[0]];
    blocks->current = blocks->next;
    blocks->next.rows = rows;
    blocks->next.count = gbti_next_rows(&blocks->cursor, rows, GBTI_STAGED_ROWS);
    blocks->prefetched = 0;
    memset(rows + blocks->next.count, 0, GBTI_PREFETCH_ROWS * sizeof *rows);
    return blocks->current.count > 0;
}

GBTI_INLINED void gbti_prefetch_binned_row(gbti_bin_column stored,
                                           const gbti_gradient_pair *quantised, size_t row) {
    gbti_prefetch(stored.bytes + row * stored.stride);
    gbti_prefetch(quantised + row);
}

/* Asks for `count` more of the next block's rows. */
static inline void gbti_prefetch_next_block(const gbti_histogram_job *job,
                                            gbti_block_iterator *blocks, size_t count) {
    size_t end = job->prefetches ? gbti_min(blocks->prefetched + count, blocks->next.count) : 0;
    for (size_t i = blocks->prefetched; i < end; i++) {
        gbti_prefetch_binned_row(job->group->rows, job->quantised, blocks->next.rows[i]);
    }
    blocks->prefetched = end;
}

/* Returns the bins of `rows[0]`, and asks for the bins and gradient of a later row. */
GBTI_INLINED const uint8_t *
gbti_fetch_row(gbti_bin_column stored, const gbti_gradient_pair *quantised, const uint32_t *rows) {
    gbti_prefetch_binned_row(stored, quantised, rows[GBTI_PREFETCH_ROWS]);
    return stored.bytes + rows[0] * stored.stride;
}

static inline uint32_t gbti_slot_offset(const gbti_passes *passes, size_t pass, size_t slot,
                                        const uint8_t *bins) {
    return 2u * (passes->hist_offsets[pass][slot] + (uint32_t)bins[passes->positions[pass][slot]]);
}

static void gbti_stage_rows_scalar(const gbti_histogram_job *job, gbti_row_block block) {
    gbti_bin_column stored = job->group->rows;
    const gbti_passes *passes = &job->passes;
    gbti_staging_buffer *staging = job->staging;
    for (size_t i = 0; i < block.count; i++) {
        const uint8_t *bins = gbti_fetch_row(stored, job->quantised, block.rows + i);
        staging->gradients[i] = gbti_load_quantised(job->quantised + block.rows[i]);
        for (size_t pass = 0; pass < passes->count; pass++) {
            for (size_t slot = 0; slot < passes->widths[pass]; slot += 2) {
                uint32_t first = gbti_slot_offset(passes, pass, slot, bins);
                uint32_t second = gbti_slot_offset(passes, pass, slot + 1, bins);
                staging->offsets[pass][i].pairs[slot / 2] = first | second << 16;
            }
        }
    }
}

#ifdef GBTI_HAS_AVX2
/* The slots of two passes. A shuffle reaches 16 bytes and gives 0 where its pick has the top bit
 * set, so there is one for each half of a row. */
typedef struct gbti_slot_vectors {
    __m256i low_shuffle, high_shuffle, hist_offsets;
} gbti_slot_vectors;

GBTI_AVX2 GBTI_INLINED gbti_slot_vectors gbti_slot_vectors_at(const gbti_passes *passes,
                                                              size_t pass) {
    __m256i positions = _mm256_loadu_si256((const __m256i *)(const void *)passes->positions[pass]);
    __m256i shuffle = _mm256_or_si256(positions, _mm256_set1_epi16(INT16_MIN));
    gbti_slot_vectors slots = {
        _mm256_add_epi8(shuffle, _mm256_set1_epi16(128 - 16)),
        _mm256_sub_epi8(shuffle, _mm256_set1_epi16(16)),
        _mm256_loadu_si256((const __m256i *)(const void *)passes->hist_offsets[pass])};
    return slots;
}

GBTI_AVX2 GBTI_INLINED void gbti_stage_two_passes(gbti_slot_vectors slots, __m256i low_bins,
                                                  __m256i high_bins, gbti_staged_offsets *first,
                                                  gbti_staged_offsets *second) {
    __m256i bins = _mm256_or_si256(_mm256_shuffle_epi8(low_bins, slots.low_shuffle),
                                   _mm256_shuffle_epi8(high_bins, slots.high_shuffle));
    __m256i indices = _mm256_add_epi16(bins, slots.hist_offsets);
    __m256i offsets = _mm256_add_epi16(indices, indices);
    *(__m128i *)(void *)first = _mm256_castsi256_si128(offsets);
    *(__m128i *)(void *)second = _mm256_extracti128_si256(offsets, 1);
}

/* It reads a full group's bytes for each row, which gbti_column_bytes leaves room for. */
GBTI_AVX2 static void gbti_stage_rows_avx2(const gbti_histogram_job *job, gbti_row_block block) {
    gbti_bin_column stored = job->group->rows;
    const gbti_gradient_pair *quantised = job->quantised;
    gbti_staging_buffer *staging = job->staging;
    const gbti_slot_vectors first_passes = gbti_slot_vectors_at(&job->passes, 0);
    const gbti_slot_vectors last_passes = gbti_slot_vectors_at(&job->passes, 2);
    const bool has_last_passes = job->passes.count > 2;
    for (size_t i = 0; i < block.count; i++) {
        const void *row = gbti_fetch_row(stored, quantised, block.rows + i);
        __m256i low = _mm256_broadcastsi128_si256(_mm_loadu_si128((const __m128i *)row));
        __m256i high = _mm256_broadcastsi128_si256(_mm_loadu_si128((const __m128i *)row + 1));
        staging->gradients[i] = gbti_load_quantised(quantised + block.rows[i]);
        gbti_stage_two_passes(first_passes, low, high, &staging->offsets[0][i],
                              &staging->offsets[1][i]);
        if (has_last_passes) {
            gbti_stage_two_passes(last_passes, low, high, &staging->offsets[2][i],
                                  &staging->offsets[3][i]);
        }
    }
}
#endif
