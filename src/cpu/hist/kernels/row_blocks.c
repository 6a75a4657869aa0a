/* Reads a node's rows in blocks for building a histogram. A block is staged: its bin indices and
 * gradients are read once, and stored as histogram offsets and integers, which take the fewest
 * instructions to add.
 *
 * If the bins do not fit the caches, the next block is prefetched a little at a time while the
 * current one is added, so that the additions hide the memory latency. */

/* Not a power of two, or a row's offsets for all passes would fall in one set of the cache. */
#define GBTI_STAGED_ROWS GBTI_TUNED(480, 20)
#define GBTI_CACHED_BIN_BYTES GBTI_TUNED((size_t)4 << 20, 2000)
#define GBTI_PREFETCH_ROWS 48
/* The features that one pass over a block adds, each in a slot. Their histograms fit the L1
 * cache. */
#define GBTI_PASS_SLOTS 8
#define GBTI_MAX_PASSES (GBTI_GROUP_BYTES / GBTI_PASS_SLOTS)

/* A row's offsets into the group's histogram, one for each slot of a pass. They count int64 values,
 * since an address mode can scale by 8 but not by 16. Two share a 32-bit word, the first in its low
 * half, since loads are the bottleneck. */
typedef struct gbti_staged_offsets {
    uint32_t pairs[GBTI_PASS_SLOTS / 2];
} gbti_staged_offsets;

typedef struct gbti_staging_buffer {
    gbti_staged_offsets offsets[GBTI_MAX_PASSES][GBTI_STAGED_ROWS];
    gbti_simd_sum gradients[GBTI_STAGED_ROWS];
    uint32_t rows[2][GBTI_STAGED_ROWS + GBTI_PREFETCH_ROWS];
} gbti_staging_buffer;

/* `rows` has GBTI_PREFETCH_ROWS more valid row numbers after `count`, for prefetching. */
typedef struct gbti_row_block {
    const uint32_t *rows;
    size_t count;
} gbti_row_block;

/* The selected features, divided among passes. An unused slot has position 0. */
typedef struct gbti_passes {
    size_t count;
    uint8_t widths[GBTI_MAX_PASSES];
    uint16_t positions[GBTI_MAX_PASSES][GBTI_PASS_SLOTS];
    uint16_t hist_offsets[GBTI_MAX_PASSES][GBTI_PASS_SLOTS];
} gbti_passes;

/* The histogram to build, for one group and one output. */
typedef struct gbti_histogram_job {
    const gbti_group *group;
    const gbti_binned_feature *features; /* of the table */
    const gbti_gradient_pair *quantised; /* each row's gradient pair, as integers */
    gbti_staging_buffer *staging;
    gbti_gradient_sum *hist;
    bool prefetches;
    size_t selected_count; /* the features to build, by position in the group */
    uint8_t selected[GBTI_GROUP_BYTES];
    uint32_t hist_offsets[GBTI_GROUP_BYTES]; /* of each selected feature */
    gbti_passes passes;
} gbti_histogram_job;

/* Iterates over a cursor's rows in blocks. The first move only fills `next`. */
typedef struct gbti_block_iterator {
    gbti_row_cursor cursor;
    gbti_row_block current, next;
    size_t prefetched; /* rows of the next block */
} gbti_block_iterator;

/* Passes get about equal widths, since a narrow one would stall on its own stores. */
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

/* Selects the features of a dense group that are in `slice` and have their bit set in `wanted`,
 * which is null for all. `job` starts zeroed. */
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

/* Prefetches bins and gradients for `count` more rows of the next block. */
static inline void gbti_prefetch_next_block(const gbti_histogram_job *job,
                                            gbti_block_iterator *blocks, size_t count) {
    size_t end = job->prefetches ? gbti_min(blocks->prefetched + count, blocks->next.count) : 0;
    for (size_t i = blocks->prefetched; i < end; i++) {
        gbti_prefetch_binned_row(job->group->rows, job->quantised, blocks->next.rows[i]);
    }
    blocks->prefetched = end;
}

/* Returns the bin indices of `rows[0]`, and prefetches those of a later row and its gradient. */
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
/* The slots of two passes. A shuffle reaches 16 bytes, and writes 0 where its index has the top bit
 * set, so each half of a row has its own. */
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

/* This reads GBTI_GROUP_BYTES of every row, for which gbti_column_bytes adds padding. */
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
