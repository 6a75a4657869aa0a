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
#define GBTI_MOST_PASSES (GBTI_GROUP_BYTES / GBTI_PASS_SLOTS)

/* Where a row's cells are in the group, for each slot of a pass. They count int64s, since an
 * address mode can scale by 8 but not by 16. Two share a word, the first in its low half, since
 * loads are what a processor runs out of first. */
typedef struct gbti_staged_places {
    uint32_t pairs[GBTI_PASS_SLOTS / 2];
} gbti_staged_places;

typedef struct gbti_stage {
    gbti_staged_places places[GBTI_MOST_PASSES][GBTI_STAGED_ROWS];
    gbti_cell amounts[GBTI_STAGED_ROWS];
    uint32_t rows[2][GBTI_STAGED_ROWS + GBTI_PREFETCH_ROWS];
} gbti_stage;

/* A list that goes on for GBTI_PREFETCH_ROWS valid rows past its count. */
typedef struct gbti_row_block {
    const uint32_t *rows;
    size_t count;
} gbti_row_block;

/* The features to sum, dealt out to passes. A slot that is left over has lane 0. */
typedef struct gbti_passes {
    size_t count;
    uint8_t widths[GBTI_MOST_PASSES];
    uint16_t lanes[GBTI_MOST_PASSES][GBTI_PASS_SLOTS];
    uint16_t first_cells[GBTI_MOST_PASSES][GBTI_PASS_SLOTS];
} gbti_passes;

/* What to sum, and where. */
typedef struct gbti_group_sum {
    const gbti_group *group;
    const gbti_binned_feature *features; /* of the table */
    const gbti_gradient_pair *units;     /* each row's gradient, as whole numbers */
    gbti_stage *stage;
    gbti_gradient_sum *cells;
    bool looks_ahead;
    size_t lane_count; /* the features to sum, by their place in the group */
    uint8_t lanes[GBTI_GROUP_BYTES];
    uint32_t first_cells[GBTI_GROUP_BYTES]; /* of each of those */
    gbti_passes passes;
} gbti_group_sum;

/* Goes through a cursor's rows. The first move only fills `next`. */
typedef struct gbti_blocks {
    gbti_row_cursor cursor;
    gbti_row_block now, next;
    size_t asked; /* of the next block's rows */
} gbti_blocks;

/* Passes are of about the same width, since a narrow one would wait on its own stores. */
static void gbti_deal_lanes(gbti_group_sum *sum) {
    gbti_passes *passes = &sum->passes;
    passes->count = gbti_divide_up(sum->lane_count, GBTI_PASS_SLOTS);
    for (size_t pass = 0, k = 0; pass < passes->count; pass++) {
        unsigned width = (unsigned)(sum->lane_count - k) / (unsigned)(passes->count - pass);
        passes->widths[pass] = (uint8_t)width;
        for (size_t slot = 0; slot < width; slot++, k++) {
            passes->lanes[pass][slot] = sum->lanes[k];
            passes->first_cells[pass][slot] = (uint16_t)sum->first_cells[k];
        }
    }
}

/* Picks those of a dense group's features in `slice` that have their bit in `wanted`, or all if
 * that is null. `sum` starts zeroed. */
static void gbti_pick_lanes(gbti_group_sum *sum, gbti_span slice, const uint32_t *wanted) {
    const gbti_group *group = sum->group;
    size_t count = 0;
    for (size_t k = slice.begin; group->storage != GBTI_SPARSE && k < slice.end; k++) {
        if (!wanted || gbti_has_bit(wanted, group->features[k])) {
            sum->first_cells[count] = (uint32_t)sum->features[group->features[k]].histogram_offset;
            sum->lanes[count++] = (uint8_t)k;
        }
    }
    sum->lane_count = count;
    gbti_deal_lanes(sum);
}

/* Returns false at the end. */
static bool gbti_move_to_next_block(gbti_blocks *blocks, gbti_stage *stage) {
    uint32_t *rows = stage->rows[blocks->next.rows == stage->rows[0]];
    blocks->now = blocks->next;
    blocks->next.rows = rows;
    blocks->next.count = gbti_next_rows(&blocks->cursor, rows, GBTI_STAGED_ROWS);
    blocks->asked = 0;
    memset(rows + blocks->next.count, 0, GBTI_PREFETCH_ROWS * sizeof *rows);
    return blocks->now.count > 0;
}

GBTI_INLINED void gbti_ask_for_row(gbti_bin_column stored, const gbti_gradient_pair *units,
                                   size_t row) {
    gbti_prefetch(stored.bytes + row * stored.stride);
    gbti_prefetch(units + row);
}

/* Asks for `count` more of the next block's rows. */
static inline void gbti_look_ahead(const gbti_group_sum *sum, gbti_blocks *blocks, size_t count) {
    size_t end = sum->looks_ahead ? gbti_min(blocks->asked + count, blocks->next.count) : 0;
    for (size_t i = blocks->asked; i < end; i++) {
        gbti_ask_for_row(sum->group->rows, sum->units, blocks->next.rows[i]);
    }
    blocks->asked = end;
}

/* Returns the bins of `rows[0]`, and asks for the bins and gradient of a later row. */
GBTI_INLINED const uint8_t *gbti_fetch_row(gbti_bin_column stored, const gbti_gradient_pair *units,
                                           const uint32_t *rows) {
    gbti_ask_for_row(stored, units, rows[GBTI_PREFETCH_ROWS]);
    return stored.bytes + rows[0] * stored.stride;
}

static inline uint32_t gbti_place_in_slot(const gbti_passes *passes, size_t pass, size_t slot,
                                          const uint8_t *bins) {
    return 2u * (passes->first_cells[pass][slot] + (uint32_t)bins[passes->lanes[pass][slot]]);
}

static void gbti_stage_rows_scalar(const gbti_group_sum *sum, gbti_row_block block) {
    gbti_bin_column stored = sum->group->rows;
    const gbti_passes *passes = &sum->passes;
    gbti_stage *stage = sum->stage;
    for (size_t i = 0; i < block.count; i++) {
        const uint8_t *bins = gbti_fetch_row(stored, sum->units, block.rows + i);
        stage->amounts[i] = gbti_cell_of_units(sum->units + block.rows[i]);
        for (size_t pass = 0; pass < passes->count; pass++) {
            for (size_t slot = 0; slot < passes->widths[pass]; slot += 2) {
                uint32_t first = gbti_place_in_slot(passes, pass, slot, bins);
                uint32_t second = gbti_place_in_slot(passes, pass, slot + 1, bins);
                stage->places[pass][i].pairs[slot / 2] = first | second << 16;
            }
        }
    }
}

#ifdef GBTI_HAS_AVX2
/* The slots of two passes. A shuffle reaches 16 bytes and gives 0 where its pick has the top bit
 * set, so there is one for each half of a row. */
typedef struct gbti_slot_vectors {
    __m256i low_picks, high_picks, first_cells;
} gbti_slot_vectors;

GBTI_AVX2 GBTI_INLINED gbti_slot_vectors gbti_slot_vectors_at(const gbti_passes *passes,
                                                              size_t pass) {
    __m256i lanes = _mm256_loadu_si256((const __m256i *)(const void *)passes->lanes[pass]);
    __m256i picks = _mm256_or_si256(lanes, _mm256_set1_epi16(INT16_MIN));
    gbti_slot_vectors slots = {
        _mm256_add_epi8(picks, _mm256_set1_epi16(128 - 16)),
        _mm256_sub_epi8(picks, _mm256_set1_epi16(16)),
        _mm256_loadu_si256((const __m256i *)(const void *)passes->first_cells[pass])};
    return slots;
}

GBTI_AVX2 GBTI_INLINED void gbti_stage_two_passes(gbti_slot_vectors slots, __m256i low_bins,
                                                  __m256i high_bins, gbti_staged_places *first,
                                                  gbti_staged_places *second) {
    __m256i bins = _mm256_or_si256(_mm256_shuffle_epi8(low_bins, slots.low_picks),
                                   _mm256_shuffle_epi8(high_bins, slots.high_picks));
    __m256i cells = _mm256_add_epi16(bins, slots.first_cells);
    __m256i places = _mm256_add_epi16(cells, cells);
    *(__m128i *)(void *)first = _mm256_castsi256_si128(places);
    *(__m128i *)(void *)second = _mm256_extracti128_si256(places, 1);
}

/* It reads a full group's bytes for each row, which gbti_column_bytes leaves room for. */
GBTI_AVX2 static void gbti_stage_rows_avx2(const gbti_group_sum *sum, gbti_row_block block) {
    gbti_bin_column stored = sum->group->rows;
    const gbti_gradient_pair *units = sum->units;
    gbti_stage *stage = sum->stage;
    const gbti_slot_vectors earlier = gbti_slot_vectors_at(&sum->passes, 0);
    const gbti_slot_vectors later = gbti_slot_vectors_at(&sum->passes, 2);
    const bool has_later = sum->passes.count > 2;
    for (size_t i = 0; i < block.count; i++) {
        const void *row = gbti_fetch_row(stored, units, block.rows + i);
        __m256i low = _mm256_broadcastsi128_si256(_mm_loadu_si128((const __m128i *)row));
        __m256i high = _mm256_broadcastsi128_si256(_mm_loadu_si128((const __m128i *)row + 1));
        stage->amounts[i] = gbti_cell_of_units(units + block.rows[i]);
        gbti_stage_two_passes(earlier, low, high, &stage->places[0][i], &stage->places[1][i]);
        if (has_later) {
            gbti_stage_two_passes(later, low, high, &stage->places[2][i], &stage->places[3][i]);
        }
    }
}
#endif
