/* A stable partition of a list of rows. */

#define GBTI_PARTITION_LANES 8

/* Decides whether a row goes left or right. */
typedef struct gbti_split_condition {
    gbti_bin_column column;
    bool two_bytes;
    const uint8_t *goes_right; /* per bin index */
} gbti_split_condition;

static inline size_t gbti_side_of(gbti_split_condition condition, size_t row) {
    const uint8_t *bin = condition.column.bytes + row * condition.column.stride;
    return condition.goes_right[condition.two_bytes ? gbti_two_byte_bin(bin) : *bin];
}

/* For each bit mask of SIMD lanes, the lanes that it selects, in ascending order. */
typedef struct gbti_shuffle_table {
    uint8_t lanes[1 << GBTI_PARTITION_LANES][GBTI_PARTITION_LANES];
} gbti_shuffle_table;

static void gbti_init_shuffle_table(gbti_shuffle_table *table) {
    memset(table, 0, sizeof *table);
    for (uint32_t set = 0; set < GBTI_COUNT_OF(table->lanes); set++) {
        uint8_t *next = table->lanes[set];
        for (uint8_t lane = 0; lane < GBTI_PARTITION_LANES; lane++) {
            if (set >> lane & 1u) {
                *next++ = lane;
            }
        }
    }
}

/* Rows that go left are compacted in place, and the others are collected in `right_rows`. */
typedef struct gbti_partitioner {
    uint32_t *rows, *right_rows;
    size_t left_count, right_count;
} gbti_partitioner;

/* The row is written to both sides, so that there is no branch to mispredict. */
static inline void gbti_partition_row(gbti_partitioner *partitioner, uint32_t row, size_t side) {
    partitioner->rows[partitioner->left_count] = row;
    partitioner->right_rows[partitioner->right_count] = row;
    partitioner->left_count += 1 - side;
    partitioner->right_count += side;
}

/* Puts the rows that go right after the others, and returns how many go left. */
static size_t gbti_finish_partition(gbti_partitioner partitioner) {
    memcpy(partitioner.rows + partitioner.left_count, partitioner.right_rows,
           partitioner.right_count * sizeof *partitioner.rows);
    return partitioner.left_count;
}

#ifdef GBTI_HAS_AVX2
GBTI_AVX2 static inline void gbti_store_lanes(uint32_t *out, __m256i rows, const uint8_t *lanes) {
    __m256i order = _mm256_cvtepu8_epi32(_mm_loadl_epi64((const __m128i *)(const void *)lanes));
    _mm256_storeu_si256((__m256i *)(void *)out, _mm256_permutevar8x32_epi32(rows, order));
}

/* For one-byte bin indices. It leaves the last few rows to the scalar loop, and returns how many of
 * the others go right. */
GBTI_AVX2 static size_t gbti_partition_rows_avx2(const gbti_split_condition *shared_condition,
                                                 const gbti_shuffle_table *table, uint32_t *list,
                                                 size_t count, uint32_t *spare) {
    const gbti_split_condition condition = *shared_condition;
    gbti_partitioner partitioner = {list, spare, 0, 0};
    for (size_t i = 0; i + GBTI_PARTITION_LANES <= count; i += GBTI_PARTITION_LANES) {
        const uint32_t *next = partitioner.rows + i;
        size_t rights = 0;
        GBTI_UNROLLED
        for (size_t lane = GBTI_PARTITION_LANES; lane > 0; lane--) {
            rights =
                2 * rights +
                condition
                    .goes_right[condition.column.bytes[next[lane - 1] * condition.column.stride]];
        }
        __m256i rows = _mm256_loadu_si256((const __m256i *)(const void *)next);
        gbti_store_lanes(partitioner.rows + partitioner.left_count, rows,
                         table->lanes[rights ^ 0xff]);
        gbti_store_lanes(partitioner.right_rows + partitioner.right_count, rows,
                         table->lanes[rights]);
        partitioner.right_count += (size_t)_mm_popcnt_u64(rights);
        partitioner.left_count = i + GBTI_PARTITION_LANES - partitioner.right_count;
    }
    return partitioner.right_count;
}
#endif

/* Puts the rows that go left first, and returns their number. `spare` can hold all the rows. */
static size_t gbti_partition(gbti_split_condition condition, const gbti_shuffle_table *table,
                             uint32_t *rows, size_t count, uint32_t *spare) {
    gbti_partitioner partitioner = {rows, spare, 0, 0};
#ifdef GBTI_HAS_AVX2
    if (!condition.two_bytes && gbti_runs_avx2()) {
        const gbti_split_condition copy =
            condition; /* keeps `condition` in registers for the loop below */
        partitioner.right_count = gbti_partition_rows_avx2(&copy, table, rows, count, spare);
        partitioner.left_count = count - count % GBTI_PARTITION_LANES - partitioner.right_count;
    }
#endif
    (void)table;
    for (size_t i = partitioner.left_count + partitioner.right_count; i < count; i++) {
        gbti_partition_row(&partitioner, rows[i], gbti_side_of(condition, rows[i]));
    }
    return gbti_finish_partition(partitioner);
}
