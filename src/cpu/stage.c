/* A block of one group's rows, fetched once and written in the form that takes the fewest
 * instructions to add to a histogram.
 *
 * If the bins are too many for the caches, the next block is asked for a little at a time while
 * this one is added, so that waiting for memory and adding take place at once. */

#define GBTI_STAGED_ROWS GBTI_TUNED(512, 20)
#define GBTI_CACHED_BIN_BYTES GBTI_TUNED((size_t)4 << 20, 2000)
#define GBTI_PREFETCH_ROWS 48

typedef struct gbti_stage {
    /* For each row and feature, where the cell is in the group, in int64s: an address mode can
     * scale by 8 but not by 16. */
    uint16_t places[GBTI_STAGED_ROWS][GBTI_GROUP_BYTES];
    gbti_cell amounts[GBTI_STAGED_ROWS];
    uint32_t rows[2][GBTI_STAGED_ROWS + GBTI_PREFETCH_ROWS];
} gbti_stage;

/* A list that goes on for GBTI_PREFETCH_ROWS valid rows past its count. */
typedef struct gbti_row_block {
    const uint32_t *rows;
    size_t count;
} gbti_row_block;

/* What to sum, and where. */
typedef struct gbti_group_sum {
    const gbti_group *group;
    const gbti_binned_feature *features; /* of the table */
    const gbti_gradient *units;          /* each row's gradient, as whole numbers */
    gbti_stage *stage;
    gbti_pair *cells;
    bool looks_ahead;
    size_t lane_count; /* the features to sum, by their place in the group */
    uint8_t lanes[GBTI_GROUP_BYTES];
    uint32_t first_cells[GBTI_GROUP_BYTES]; /* by that place too */
} gbti_group_sum;

/* Goes through a cursor's rows. Start from gbti_blocks_of. */
typedef struct gbti_blocks {
    gbti_row_cursor cursor;
    gbti_row_block now, next;
    size_t asked; /* of the next block's rows */
} gbti_blocks;

/* Picks those of a dense group's features in `slice` that have their bit in `wanted`, or all if
 * that is null. */
static void gbti_pick_lanes(gbti_group_sum *sum, gbti_span slice, const uint32_t *wanted) {
    const gbti_group *group = sum->group;
    for (size_t k = slice.begin; group->storage != GBTI_SPARSE && k < slice.end; k++) {
        sum->first_cells[k] = (uint32_t)sum->features[group->features[k]].first_cell;
        if (!wanted || gbti_has_bit(wanted, group->features[k])) {
            sum->lanes[sum->lane_count++] = (uint8_t)k;
        }
    }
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

static gbti_blocks gbti_blocks_of(gbti_row_cursor cursor, gbti_stage *stage) {
    gbti_blocks blocks = {cursor, {NULL, 0}, {NULL, 0}, 0};
    gbti_move_to_next_block(&blocks, stage);
    return blocks;
}

GBTI_INLINED void gbti_ask_for_row(gbti_bin_column stored, const gbti_gradient *units, size_t row) {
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
GBTI_INLINED const uint8_t *gbti_fetch_row(gbti_bin_column stored, const gbti_gradient *units,
                                           const uint32_t *rows) {
    gbti_ask_for_row(stored, units, rows[GBTI_PREFETCH_ROWS]);
    return stored.bytes + rows[0] * stored.stride;
}

static void gbti_stage_rows_scalar(const gbti_group_sum *sum, gbti_row_block block) {
    gbti_bin_column stored = sum->group->rows;
    size_t features = sum->group->feature_count;
    gbti_stage *stage = sum->stage;
    for (size_t i = 0; i < block.count; i++) {
        const uint8_t *bins = gbti_fetch_row(stored, sum->units, block.rows + i);
        stage->amounts[i] = gbti_cell_of_units(sum->units + block.rows[i]);
        for (size_t k = 0; k < features; k++) {
            stage->places[i][k] = (uint16_t)(2 * (sum->first_cells[k] + bins[k]));
        }
    }
}

#ifdef GBTI_HAS_AVX2
/* It reads a full group's bytes for each row, which gbti_column_bytes leaves room for. */
GBTI_AVX2 static void gbti_stage_rows_avx2(const gbti_group_sum *sum, gbti_row_block block) {
    gbti_bin_column stored = sum->group->rows;
    const gbti_gradient *units = sum->units;
    gbti_stage *stage = sum->stage;
    uint16_t firsts[GBTI_GROUP_BYTES];
    for (size_t k = 0; k < GBTI_GROUP_BYTES; k++) {
        firsts[k] = (uint16_t)sum->first_cells[k];
    }
    const __m256i low_firsts = _mm256_loadu_si256((const __m256i *)(const void *)firsts);
    const __m256i high_firsts = _mm256_loadu_si256((const __m256i *)(const void *)(firsts + 16));
    for (size_t i = 0; i < block.count; i++) {
        const void *row = gbti_fetch_row(stored, units, block.rows + i);
        const __m128i *bins = (const __m128i *)row;
        __m256i *places = (__m256i *)(void *)stage->places[i];
        __m256i low = _mm256_add_epi16(_mm256_cvtepu8_epi16(_mm_loadu_si128(bins)), low_firsts);
        __m256i high =
            _mm256_add_epi16(_mm256_cvtepu8_epi16(_mm_loadu_si128(bins + 1)), high_firsts);
        stage->amounts[i] = gbti_cell_of_units(units + block.rows[i]);
        places[0] = _mm256_add_epi16(low, low);
        places[1] = _mm256_add_epi16(high, high);
    }
}
#endif
