/* Splits a list of rows in two, keeping the order on both sides. */

#define GBTI_PARTITION_LANES 8

/* Tells which way a row goes. */
typedef struct gbti_split_condition {
    gbti_bin_column column;
    bool two_bytes;
    const uint8_t *sides; /* for each bin, 1 if it goes right */
} gbti_split_condition;

static inline size_t gbti_side_of(gbti_split_condition post, size_t row) {
    const uint8_t *bin = post.column.bytes + row * post.column.stride;
    return post.sides[post.two_bytes ? gbti_two_byte_bin(bin) : *bin];
}

/* For each set of lanes, as bits, their numbers in ascending order. */
typedef struct gbti_lane_lists {
    uint8_t lanes[1 << GBTI_PARTITION_LANES][GBTI_PARTITION_LANES];
} gbti_lane_lists;

static void gbti_list_lanes(gbti_lane_lists *lists) {
    memset(lists, 0, sizeof *lists);
    for (uint32_t set = 0; set < GBTI_COUNT_OF(lists->lanes); set++) {
        uint8_t *next = lists->lanes[set];
        for (uint8_t lane = 0; lane < GBTI_PARTITION_LANES; lane++) {
            if (set >> lane & 1u) {
                *next++ = lane;
            }
        }
    }
}

/* Rows that go left move up in their list, and the others wait in `right_rows`. */
typedef struct gbti_parting {
    uint32_t *rows, *right_rows;
    size_t lefts, rights;
} gbti_parting;

/* The row is written to both sides, so that there is no branch to mispredict. */
static inline void gbti_part_row(gbti_parting *parting, uint32_t row, size_t side) {
    parting->rows[parting->lefts] = row;
    parting->right_rows[parting->rights] = row;
    parting->lefts += 1 - side;
    parting->rights += side;
}

/* Puts the rows that go right after the others, and returns how many go left. */
static size_t gbti_end_parting(gbti_parting parting) {
    memcpy(parting.rows + parting.lefts, parting.right_rows, parting.rights * sizeof *parting.rows);
    return parting.lefts;
}

#ifdef GBTI_HAS_AVX2
GBTI_AVX2 static inline void gbti_store_lanes(uint32_t *out, __m256i rows, const uint8_t *lanes) {
    __m256i order = _mm256_cvtepu8_epi32(_mm_loadl_epi64((const __m128i *)(const void *)lanes));
    _mm256_storeu_si256((__m256i *)(void *)out, _mm256_permutevar8x32_epi32(rows, order));
}

/* For bins of one byte. It leaves the last few rows to the plain loop, and returns how many of the
 * others go right. */
GBTI_AVX2 static size_t gbti_part_rows_avx2(const gbti_split_condition *signpost,
                                            const gbti_lane_lists *lists, uint32_t *list,
                                            size_t count, uint32_t *spare) {
    const gbti_split_condition post = *signpost;
    gbti_parting parting = {list, spare, 0, 0};
    for (size_t i = 0; i + GBTI_PARTITION_LANES <= count; i += GBTI_PARTITION_LANES) {
        const uint32_t *next = parting.rows + i;
        size_t rights = 0;
        GBTI_UNROLLED
        for (size_t lane = GBTI_PARTITION_LANES; lane > 0; lane--) {
            rights =
                2 * rights + post.sides[post.column.bytes[next[lane - 1] * post.column.stride]];
        }
        __m256i rows = _mm256_loadu_si256((const __m256i *)(const void *)next);
        gbti_store_lanes(parting.rows + parting.lefts, rows, lists->lanes[rights ^ 0xff]);
        gbti_store_lanes(parting.right_rows + parting.rights, rows, lists->lanes[rights]);
        parting.rights += (size_t)_mm_popcnt_u64(rights);
        parting.lefts = i + GBTI_PARTITION_LANES - parting.rights;
    }
    return parting.rights;
}
#endif

/* Puts the rows that go left first, and returns how many they are. `spare` has room for all. */
static size_t gbti_partition(gbti_split_condition post, const gbti_lane_lists *lists,
                             uint32_t *rows, size_t count, uint32_t *spare) {
    gbti_parting parting = {rows, spare, 0, 0};
#ifdef GBTI_HAS_AVX2
    if (!post.two_bytes && gbti_runs_avx2()) {
        const gbti_split_condition copy = post; /* keeps `post` in registers for the loop below */
        parting.rights = gbti_part_rows_avx2(&copy, lists, rows, count, spare);
        parting.lefts = count - count % GBTI_PARTITION_LANES - parting.rights;
    }
#endif
    (void)lists;
    for (size_t i = parting.lefts + parting.rights; i < count; i++) {
        gbti_part_row(&parting, rows[i], gbti_side_of(post, rows[i]));
    }
    return gbti_end_parting(parting);
}
