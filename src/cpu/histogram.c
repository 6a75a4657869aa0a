/* Sums rows' gradients by bin, for one group of features. Most of training's time is spent here.
 *
 * A block of rows is first staged: its scattered bins and gradients are fetched once, and written
 * in the form that takes the fewest instructions to add. Then a few features at a time go through
 * the block, so that their cells stay in the first-level cache. */

#define GBTI_STAGED_ROWS GBTI_TUNED(1024, 20)
#define GBTI_PREFETCH_ROWS 48
#define GBTI_FEATURES_AT_ONCE 8

typedef struct gbti_stage {
    /* For each row and feature, where the cell is in the group, in int64s: an address mode can
     * scale by 8 but not by 16. */
    uint16_t places[GBTI_STAGED_ROWS][GBTI_GROUP_BYTES];
    gbti_pair amounts[GBTI_STAGED_ROWS];
    uint32_t rows[GBTI_STAGED_ROWS + GBTI_PREFETCH_ROWS];
} gbti_stage;

/* What to sum, and where. */
typedef struct gbti_group_sum {
    const gbti_group *group;
    const gbti_gradient *units; /* each row's gradient, as whole numbers */
    gbti_stage *stage;
    gbti_pair *cells;
    size_t lane_count; /* the features to sum, by their place in the group */
    uint8_t lanes[GBTI_GROUP_BYTES];
    uint32_t first_cells[GBTI_GROUP_BYTES]; /* of all the group's features */
} gbti_group_sum;

/* Returns the bins of `rows[0]`, and asks for the bins and gradient of a later row. */
GBTI_INLINED const uint8_t *gbti_fetch_row(gbti_bin_column stored, const gbti_gradient *units,
                                           const uint32_t *rows) {
    size_t later = rows[GBTI_PREFETCH_ROWS];
    gbti_prefetch(stored.bytes + later * stored.stride);
    gbti_prefetch(units + later);
    return stored.bytes + rows[0] * stored.stride;
}

/* `width` is a constant wherever this is inlined. */
GBTI_INLINED void gbti_add_staged_lanes(const gbti_group_sum *sum, const uint8_t *lanes,
                                        size_t width, size_t count) {
    const gbti_stage *stage = sum->stage;
    int64_t *cells = (int64_t *)(void *)sum->cells;
    size_t picked[GBTI_FEATURES_AT_ONCE];
    GBTI_UNROLLED
    for (size_t k = 0; k < width; k++) {
        picked[k] = lanes[k];
    }
    for (size_t i = 0; i < count; i++) {
        gbti_cell amount = gbti_load_cell(&stage->amounts[i]);
        const uint16_t *places = stage->places[i];
        GBTI_UNROLLED
        for (size_t k = 0; k < width; k++) {
            gbti_add_to_cell(cells + places[picked[k]], amount);
        }
    }
}

/* Passes are of about the same width, since a narrow one would wait on its own stores. */
GBTI_INLINED void gbti_add_staged(const gbti_group_sum *sum, size_t count) {
    const uint8_t *lanes = sum->lanes;
    size_t left = sum->lane_count;
    for (size_t passes = gbti_divide_up(left, GBTI_FEATURES_AT_ONCE); passes > 0; passes--) {
        size_t width = left / passes;
        switch (width) {
        case 1:
            gbti_add_staged_lanes(sum, lanes, 1, count);
            break;
        case 2:
            gbti_add_staged_lanes(sum, lanes, 2, count);
            break;
        case 3:
            gbti_add_staged_lanes(sum, lanes, 3, count);
            break;
        case 4:
            gbti_add_staged_lanes(sum, lanes, 4, count);
            break;
        case 5:
            gbti_add_staged_lanes(sum, lanes, 5, count);
            break;
        case 6:
            gbti_add_staged_lanes(sum, lanes, 6, count);
            break;
        case 7:
            gbti_add_staged_lanes(sum, lanes, 7, count);
            break;
        default:
            gbti_add_staged_lanes(sum, lanes, GBTI_FEATURES_AT_ONCE, count);
        }
        lanes += width;
        left -= width;
    }
}

/* Adds at most a stage of rows. Their list goes on for GBTI_PREFETCH_ROWS valid rows more. */
typedef void (*gbti_row_adder)(const gbti_group_sum *sum, const uint32_t *rows, size_t count);

static void gbti_add_byte_rows_scalar(const gbti_group_sum *sum, const uint32_t *rows,
                                      size_t count) {
    gbti_bin_column stored = sum->group->rows;
    size_t features = sum->group->feature_count;
    gbti_stage *stage = sum->stage;
    for (size_t i = 0; i < count; i++) {
        const uint8_t *bins = gbti_fetch_row(stored, sum->units, rows + i);
        gbti_gradient units = sum->units[rows[i]];
        stage->amounts[i].g = (int64_t)units.g;
        stage->amounts[i].h = (int64_t)units.h;
        for (size_t k = 0; k < features; k++) {
            stage->places[i][k] = (uint16_t)(2 * (sum->first_cells[k] + bins[k]));
        }
    }
    gbti_add_staged(sum, count);
}

#ifdef GBTI_HAS_AVX2
/* It reads a full group's bytes for each row, which gbti_make_bin_column leaves room for. */
GBTI_AVX2 static void gbti_add_byte_rows_avx2(const gbti_group_sum *sum, const uint32_t *rows,
                                              size_t count) {
    gbti_bin_column stored = sum->group->rows;
    const gbti_gradient *all_units = sum->units;
    gbti_stage *stage = sum->stage;
    uint16_t firsts[GBTI_GROUP_BYTES];
    for (size_t k = 0; k < GBTI_GROUP_BYTES; k++) {
        firsts[k] = (uint16_t)sum->first_cells[k];
    }
    const __m256i low_firsts = _mm256_loadu_si256((const __m256i *)(const void *)firsts);
    const __m256i high_firsts = _mm256_loadu_si256((const __m256i *)(const void *)(firsts + 16));
    const __m128d carrier = _mm_set1_pd(GBTI_CARRIER);
    for (size_t i = 0; i < count; i++) {
        const void *row = gbti_fetch_row(stored, all_units, rows + i);
        const __m128i *bins = (const __m128i *)row;
        __m256i *places = (__m256i *)(void *)stage->places[i];
        __m256i low = _mm256_add_epi16(_mm256_cvtepu8_epi16(_mm_loadu_si128(bins)), low_firsts);
        __m256i high =
            _mm256_add_epi16(_mm256_cvtepu8_epi16(_mm_loadu_si128(bins + 1)), high_firsts);
        __m128i units = _mm_loadl_epi64((const __m128i *)(const void *)&all_units[rows[i]]);
        __m128d carried = _mm_add_pd(_mm_cvtps_pd(_mm_castsi128_ps(units)), carrier);
        places[0] = _mm256_add_epi16(low, low);
        places[1] = _mm256_add_epi16(high, high);
        *(__m128i *)(void *)&stage->amounts[i] =
            _mm_sub_epi64(_mm_castpd_si128(carried), _mm_castpd_si128(carrier));
    }
    gbti_add_staged(sum, count);
}
#endif

/* Their places would not fit a stage, and such features are few. */
static void gbti_add_two_byte_rows(const gbti_group_sum *sum, const uint32_t *rows, size_t count) {
    gbti_bin_column stored = sum->group->rows;
    for (size_t i = 0; i < count; i++) {
        const uint8_t *bins = gbti_fetch_row(stored, sum->units, rows + i);
        gbti_cell amount = gbti_cell_of_units(sum->units[rows[i]]);
        for (size_t k = 0; k < sum->lane_count; k++) {
            size_t lane = sum->lanes[k];
            size_t cell = sum->first_cells[lane] + gbti_two_byte_bin(bins + 2 * lane);
            gbti_add_to_cell(sum->cells + cell, amount);
        }
    }
}

/* A row's start is asked for early enough to ask for its cells in turn. */
static void gbti_add_sparse_rows(const gbti_group_sum *sum, const uint32_t *rows, size_t count) {
    const uint32_t *starts = sum->group->row_starts;
    const uint32_t *row_cells = sum->group->row_cells;
    gbti_pair *cells = sum->cells;
    for (size_t i = 0; i < count; i++) {
        gbti_prefetch(starts + rows[i + GBTI_PREFETCH_ROWS / 2]);
        gbti_prefetch(sum->units + rows[i + GBTI_PREFETCH_ROWS / 2]);
        gbti_prefetch(row_cells + starts[rows[i + GBTI_PREFETCH_ROWS / 4]]);
        gbti_prefetch(row_cells + starts[rows[i + GBTI_PREFETCH_ROWS / 4] + 1]);
        gbti_cell amount = gbti_cell_of_units(sum->units[rows[i]]);
        for (size_t entry = starts[rows[i]], end = starts[rows[i] + 1]; entry < end; entry++) {
            gbti_add_to_cell(cells + row_cells[entry], amount);
        }
    }
}

static gbti_row_adder gbti_choose_row_adder(gbti_storage storage) {
    if (storage != GBTI_ONE_BYTE) {
        return storage == GBTI_SPARSE ? gbti_add_sparse_rows : gbti_add_two_byte_rows;
    }
#ifdef GBTI_HAS_AVX2
    if (gbti_runs_avx2()) {
        return gbti_add_byte_rows_avx2;
    }
#endif
    return gbti_add_byte_rows_scalar;
}

/* Picks the features of a dense group that have their bit in `wanted`, or all if that is null. */
static void gbti_pick_lanes(gbti_group_sum *sum, const gbti_binned *binned,
                            const uint32_t *wanted) {
    const gbti_group *group = sum->group;
    for (size_t k = 0; group->storage != GBTI_SPARSE && k < group->feature_count; k++) {
        sum->first_cells[k] = (uint32_t)binned->features[group->features[k]].first_cell;
        if (!wanted || gbti_has_bit(wanted, group->features[k])) {
            sum->lanes[sum->lane_count++] = (uint8_t)k;
        }
    }
}

/* Adds the cursor's rows to the cells. */
static void gbti_sum_rows(const gbti_group_sum *sum, gbti_row_cursor cursor) {
    gbti_row_adder add_rows = gbti_choose_row_adder(sum->group->storage);
    uint32_t *rows = sum->stage->rows;
    while (cursor.left > 0) {
        size_t count = gbti_next_rows(&cursor, rows, GBTI_STAGED_ROWS);
        memset(rows + count, 0, GBTI_PREFETCH_ROWS * sizeof *rows);
        add_rows(sum, rows, count);
    }
}
