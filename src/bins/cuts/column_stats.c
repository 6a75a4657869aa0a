/* The first pass over the training values. It checks them, and collects for each column the
 * statistics that decide how it is cut. */

typedef struct gbti_column_stats {
    size_t present;  /* values that are not missing */
    size_t weighted; /* those in rows with a weight above 0 */
    float largest;   /* 0 if there is no value */
    bool untrainable;
    /* The distinct sort keys of the weighted values, unordered. It stops at max_bin + 1. */
    uint32_t *distinct;
    uint32_t distinct_count;
} gbti_column_stats;

/* The matrix and the settings that cuts are computed from. */
typedef struct gbti_cut_source {
    const gbt_matrix *x;
    const float *weights; /* or null */
    const uint32_t *category_limits;
    uint32_t max_bin;
    /* The position of `x` in the whole table, which may have other batches and ranks. */
    uint64_t first_row, table_rows;
} gbti_cut_source;

/* A checksum of each column's values and their row numbers, whatever the order or the batch
 * size. */
typedef struct gbti_checksums {
    uint64_t *sums;
    uint32_t first_row; /* of the matrix that is being added */
} gbti_checksums;

typedef struct gbti_stats_job {
    const gbti_cut_source *source;
    const gbti_checksums *checksums; /* or null */
    gbti_column_stats *column_stats;
    /* A hash set of keys per thread and column of a strip. No value has the key 0, which marks an
     * empty slot. */
    uint32_t *tables;
    uint32_t table_bits; /* log2 of the largest set's size */
    gbti_strips strips;
} gbti_stats_job;

typedef struct gbti_stats_strip {
    const gbti_stats_job *job;
    size_t first_column;
    uint32_t *tables;
    uint32_t table_bits;
} gbti_stats_strip;

/* Returns whether the key is new. Most keys are known, and in one of their first two slots, so
 * those are tested without a branch between them. */
static inline bool gbti_insert_key(uint32_t *table, uint32_t bits, uint32_t key) {
    uint32_t slot = (key ^ key >> 15) * 0x9e3779b1u >> (32 - bits);
    uint32_t in_first = table[slot] ^ key;
    uint32_t in_second = table[slot ^ 1] ^ key;
    if ((in_first < in_second ? in_first : in_second) == 0) {
        return false;
    }
    for (uint32_t probe = 0; table[slot ^ probe] != key; probe++) {
        if (table[slot ^ probe] == 0) {
            table[slot ^ probe] = key;
            return true;
        }
    }
    return false;
}

static void gbti_collect_distinct(const gbti_stats_strip *strip, size_t strip_column,
                                  gbti_column_stats *stats, gbti_entries entries) {
    const float *weights = strip->job->source->weights;
    uint32_t max_bin = strip->job->source->max_bin;
    uint32_t bits = strip->table_bits;
    uint32_t *table = strip->tables + (strip_column << bits);
    uint32_t count = stats->distinct_count;
    for (size_t i = 0; i < entries.count && count <= max_bin; i++) {
        uint32_t key = gbti_sort_key(entries.values[i]);
        if ((!weights || weights[entries.rows[i]] > 0) && gbti_insert_key(table, bits, key)) {
            stats->distinct[count++] = key;
        }
    }
    stats->distinct_count = count;
}

typedef struct gbti_value_range {
    float lowest, highest;
} gbti_value_range;

/* `count` is not 0. */
static gbti_value_range gbti_range_of(const float *values, size_t count) {
    float lowest[GBTI_VALUES_AT_ONCE];
    float highest[GBTI_VALUES_AT_ONCE];
    for (size_t k = 0; k < GBTI_VALUES_AT_ONCE; k++) {
        lowest[k] = highest[k] = values[count - gbti_min(k + 1, count)];
    }
    for (size_t i = 0; i + GBTI_VALUES_AT_ONCE <= count; i += GBTI_VALUES_AT_ONCE) {
        for (size_t k = 0; k < GBTI_VALUES_AT_ONCE; k++) {
            lowest[k] = lowest[k] < values[i + k] ? lowest[k] : values[i + k];
            highest[k] = highest[k] > values[i + k] ? highest[k] : values[i + k];
        }
    }
    gbti_value_range range = {lowest[0], highest[0]};
    for (size_t k = 1; k < GBTI_VALUES_AT_ONCE; k++) {
        range.lowest = lowest[k] < range.lowest ? lowest[k] : range.lowest;
        range.highest = highest[k] > range.highest ? highest[k] : range.highest;
    }
    return range;
}

/* Any change to the value changes the checksum, since it is multiplied by an odd number. */
GBTI_INLINED uint64_t gbti_entry_checksum(float value, uint32_t row) {
    uint32_t row_hash = (row + 1) * GBTI_KEY_HASH_FACTOR;
    return (uint64_t)(gbti_float_bits(value) ^ row_hash) * (row_hash | 1);
}

GBTI_INLINED uint64_t gbti_sum_entry_checksums(gbti_entries entries, uint32_t first_row) {
    uint64_t sums[GBTI_VALUES_AT_ONCE] = {0};
    size_t i = 0;
    for (; i + GBTI_VALUES_AT_ONCE <= entries.count; i += GBTI_VALUES_AT_ONCE) {
        for (size_t k = 0; k < GBTI_VALUES_AT_ONCE; k++) {
            sums[k] += gbti_entry_checksum(entries.values[i + k], first_row + entries.rows[i + k]);
        }
    }
    uint64_t sum = entries.count;
    for (; i < entries.count; i++) {
        sum += gbti_entry_checksum(entries.values[i], first_row + entries.rows[i]);
    }
    for (size_t k = 0; k < GBTI_VALUES_AT_ONCE; k++) {
        sum += sums[k];
    }
    return sum;
}

#ifdef GBTI_HAS_AVX2
GBTI_AVX2 static uint64_t gbti_checksum_entries_avx2(gbti_entries entries, uint32_t first_row) {
    return gbti_sum_entry_checksums(entries, first_row);
}
#endif

static uint64_t gbti_checksum_entries(gbti_entries entries, uint32_t first_row) {
#ifdef GBTI_HAS_AVX2
    if (gbti_runs_avx2()) {
        return gbti_checksum_entries_avx2(entries, first_row);
    }
#endif
    return gbti_sum_entry_checksums(entries, first_row);
}

static void gbti_add_entries_to_stats(void *context, size_t strip_column, gbti_entries entries) {
    const gbti_stats_strip *strip = (const gbti_stats_strip *)context;
    const float *weights = strip->job->source->weights;
    uint32_t category_limit =
        strip->job->source->category_limits[strip->first_column + strip_column];
    gbti_column_stats *stats = &strip->job->column_stats[strip->first_column + strip_column];
    if (entries.count == 0) {
        return;
    }
    gbti_value_range range = gbti_range_of(entries.values, entries.count);
    bool trainable = gbti_is_finite(range.lowest) && gbti_is_finite(range.highest);
    for (size_t i = 0; category_limit > 0 && i < entries.count; i++) {
        trainable = trainable && gbti_is_trainable(entries.values[i], true, category_limit);
    }
    if (stats->present == 0 || range.highest > stats->largest) {
        stats->largest = range.highest;
    }
    size_t zero_weight = 0;
    for (size_t i = 0; weights && i < entries.count; i++) {
        zero_weight += !(weights[entries.rows[i]] > 0);
    }
    stats->present += entries.count;
    stats->weighted += entries.count - zero_weight;
    stats->untrainable = stats->untrainable || !trainable;
    if (category_limit == 0) {
        gbti_collect_distinct(strip, strip_column, stats, entries);
    }
    const gbti_checksums *checksums = strip->job->checksums;
    if (checksums) {
        checksums->sums[strip->first_column + strip_column] +=
            gbti_checksum_entries(entries, checksums->first_row);
    }
}

static size_t gbti_max_distinct(const gbti_cut_source *source, size_t column) {
    return gbti_min(gbti_max_column_entries(source->x, column), (size_t)source->max_bin + 1);
}

/* A hash set stays three quarters empty, so that most lookups take one probe. */
static uint32_t gbti_table_bits(const gbti_cut_source *source, size_t first, size_t end) {
    size_t max_keys = 0;
    for (size_t column = first; column < end; column++) {
        max_keys = gbti_max(max_keys, gbti_max_distinct(source, column));
    }
    uint32_t bits = 1;
    while ((size_t)1 << bits < 4 * max_keys) {
        bits++;
    }
    return bits;
}

static void gbti_compute_strip_stats(void *context, size_t begin, size_t end, size_t worker) {
    const gbti_stats_job *job = (const gbti_stats_job *)context;
    gbti_stats_strip strip = {job, begin,
                              job->tables + (worker * job->strips.width << job->table_bits),
                              gbti_table_bits(job->source, begin, end)};
    memset(strip.tables, 0, ((end - begin) << strip.table_bits) * sizeof *strip.tables);
    gbti_read_strip(job->source->x, begin, end, gbti_add_entries_to_stats, &strip);
}

static gbt_status gbti_alloc_column_stats(gbti_heap *heap, const gbti_cut_source *source,
                                          gbti_column_stats **column_stats, gbt_error *error) {
    size_t columns = source->x->columns;
    size_t key_count = 0;
    uint32_t *keys = NULL;
    for (size_t column = 0; column < columns; column++) {
        key_count += gbti_max_distinct(source, column);
    }
    GBTI_TRY(GBTI_CALLOC(heap, *column_stats, columns, error));
    GBTI_TRY(GBTI_RESERVE(heap, keys, key_count, error));
    for (size_t column = 0; column < columns; column++) {
        (*column_stats)[column].distinct = keys;
        keys += gbti_max_distinct(source, column);
    }
    return GBT_OK;
}

/* Computes every column's statistics, on the context's heap. Adds to `checksums`, unless that is
 * null. */
static gbt_status gbti_compute_column_stats(const gbti_context *ctx, const gbti_cut_source *source,
                                            const gbti_checksums *checksums,
                                            gbti_column_stats **column_stats, gbt_error *error) {
    size_t columns = source->x->columns;
    gbti_stats_job job;
    job.checksums = checksums;
    job.source = source;
    job.table_bits = gbti_table_bits(source, 0, columns);
    gbti_plan_strips(ctx, source->x, &job.strips);
    GBTI_TRY(gbti_alloc_column_stats(ctx->heap, source, &job.column_stats, error));
    job.tables = (uint32_t *)gbti_alloc(ctx->heap, job.strips.workers * job.strips.width,
                                        sizeof *job.tables << job.table_bits);
    if (!job.tables) {
        return gbti_out_of_memory(ctx->heap, error);
    }
    gbti_for_strips(&job.strips, 0, columns, gbti_compute_strip_stats, &job);
    gbti_free(ctx->heap, job.tables);
    *column_stats = job.column_stats;
    for (size_t column = 0; column < columns; column++) {
        if (job.column_stats[column].untrainable) {
            return gbti_fail(error, GBT_ERROR_DATA, "column %zu has a value that cannot be binned",
                             column);
        }
    }
    return GBT_OK;
}

static void gbti_free_column_stats(gbti_heap *heap, gbti_column_stats *column_stats) {
    gbti_free(heap, column_stats[0].distinct);
    gbti_free(heap, column_stats);
}
