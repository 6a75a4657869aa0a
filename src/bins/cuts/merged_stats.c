/* The column statistics of a table that comes in parts: a stream's batches, or the rows of several
 * ranks. */

/* `read` returns part number `index`, or a null `x` after the last. A sparse part is CSC or a
 * column view. */
typedef struct gbti_parts {
    gbt_status (*read)(void *state, size_t index, gbti_cut_source *part, gbt_error *error);
    void *state;
} gbti_parts;

/* Only 64-bit counters, so that ranks can all-reduce the struct. */
typedef struct gbti_part_counts {
    uint64_t weighted, dense; /* how many parts with rows are so */
    gbti_exponent_counts weights;
} gbti_part_counts;

typedef struct gbti_merged_stats {
    size_t columns;
    uint32_t max_bin;
    gbti_column_stats *column_stats; /* each with its own distinct keys, ascending */
    uint32_t *spare;                 /* space for one column's distinct keys */
    gbti_part_counts counts;
    const gbti_checksums *checksums; /* null, or what every pass over a part adds to */
} gbti_merged_stats;

static gbt_status gbti_begin_merging(gbti_heap *heap, size_t columns, uint32_t max_bin,
                                     gbti_merged_stats *merged, gbt_error *error) {
    memset(merged, 0, sizeof *merged);
    merged->columns = columns;
    merged->max_bin = max_bin;
    GBTI_TRY(GBTI_CALLOC(heap, merged->column_stats, columns, error));
    return GBTI_CALLOC(heap, merged->spare, (size_t)max_bin + 1, error);
}

/* Both lists ascend. It stops at `max_keys`, which is enough to show that there are too many. */
static uint32_t gbti_union_of_keys(const gbti_column_stats *a, const gbti_column_stats *b,
                                   uint32_t max_keys, uint32_t *out) {
    uint32_t count = 0;
    for (uint32_t i = 0, j = 0;
         count < max_keys && (i < a->distinct_count || j < b->distinct_count);) {
        uint32_t next_a = i < a->distinct_count ? a->distinct[i] : UINT32_MAX;
        uint32_t next_b = j < b->distinct_count ? b->distinct[j] : UINT32_MAX;
        out[count++] = next_a < next_b ? next_a : next_b;
        i += next_a <= next_b;
        j += next_b <= next_a;
    }
    return count;
}

/* Sorts the keys of `part`. */
static gbt_status gbti_merge_column(gbti_heap *heap, gbti_merged_stats *merged, size_t column,
                                    const gbti_column_stats *part, gbt_error *error) {
    gbti_column_stats *all = &merged->column_stats[column];
    if (part->present > 0 && (all->present == 0 || part->largest > all->largest)) {
        all->largest = part->largest;
    }
    all->present += part->present;
    all->weighted += part->weighted;
    if (part->distinct_count == 0 || all->distinct_count > merged->max_bin) {
        return GBT_OK;
    }
    gbti_sort_items keys = {part->distinct, NULL};
    gbti_sort_items spare = {merged->spare, NULL};
    gbti_sort_keys(keys, spare, part->distinct_count);
    uint32_t count = gbti_union_of_keys(all, part, merged->max_bin + 1, merged->spare);
    GBTI_TRY(GBTI_RESERVE(heap, all->distinct, count, error));
    memcpy(all->distinct, merged->spare, count * sizeof *all->distinct);
    all->distinct_count = count;
    return GBT_OK;
}

/* A row without a weight counts as 1, since other parts may have weights. */
static gbt_status gbti_merge_part(const gbti_context *ctx, gbti_merged_stats *merged,
                                  const gbti_cut_source *part, gbt_error *error) {
    gbti_column_stats *column_stats = NULL;
    GBTI_TRY(gbti_compute_column_stats(ctx, part, merged->checksums, &column_stats, error));
    for (size_t column = 0; column < merged->columns; column++) {
        GBTI_TRY(gbti_merge_column(ctx->heap, merged, column, &column_stats[column], error));
    }
    gbti_free_column_stats(ctx->heap, column_stats);
    gbti_part_counts *counts = &merged->counts;
    for (size_t row = 0; row < part->x->rows; row++) {
        counts->weights.counts[gbti_exponent_field(part->weights ? part->weights[row] : 1)]++;
    }
    if (part->x->rows > 0) {
        counts->weighted += part->weights != NULL;
        counts->dense += !gbti_is_sparse(part->x);
    }
    return GBT_OK;
}

/* A column's statistics as they are sent, in 32-bit words, before its distinct keys. One rank has
 * fewer than 2^31 rows. */
enum {
    GBTI_SENT_PRESENT,
    GBTI_SENT_WEIGHTED,
    GBTI_SENT_LARGEST,
    GBTI_SENT_DISTINCT,
    GBTI_SENT_STATS_WORDS
};

static gbt_status gbti_allgather_column_stats(const gbti_context *ctx,
                                              const gbti_merged_stats *merged, gbti_gathered *all,
                                              gbt_error *error) {
    uint32_t *words = NULL;
    size_t count = 0;
    for (size_t column = 0; column < merged->columns; column++) {
        const gbti_column_stats *stats = &merged->column_stats[column];
        GBTI_TRY(GBTI_RESERVE(ctx->heap, words,
                              count + GBTI_SENT_STATS_WORDS + stats->distinct_count, error));
        words[count++] = (uint32_t)stats->present;
        words[count++] = (uint32_t)stats->weighted;
        words[count++] = gbti_float_bits(stats->largest);
        words[count++] = stats->distinct_count;
        for (uint32_t i = 0; i < stats->distinct_count; i++) {
            words[count++] = stats->distinct[i];
        }
    }
    GBTI_TRY(gbti_allgatherv(ctx->comm, ctx->heap, words, count * sizeof *words, all, error));
    gbti_free(ctx->heap, words);
    return GBT_OK;
}

static gbt_status gbti_merge_sent_stats(gbti_heap *heap, gbti_merged_stats *merged, uint32_t *words,
                                        gbt_error *error) {
    for (size_t column = 0; column < merged->columns; column++) {
        gbti_column_stats stats;
        stats.untrainable = false;
        stats.present = words[GBTI_SENT_PRESENT];
        stats.weighted = words[GBTI_SENT_WEIGHTED];
        stats.largest = gbti_float_from_bits(words[GBTI_SENT_LARGEST]);
        stats.distinct_count = words[GBTI_SENT_DISTINCT];
        stats.distinct = words + GBTI_SENT_STATS_WORDS;
        GBTI_TRY(gbti_merge_column(heap, merged, column, &stats, error));
        words = stats.distinct + stats.distinct_count;
    }
    return GBT_OK;
}

static gbt_status gbti_merge_over_ranks(const gbti_context *ctx, gbti_merged_stats *merged,
                                        gbt_error *error) {
    gbti_comm *comm = ctx->comm;
    if (!comm) {
        return GBT_OK;
    }
    /* Fail here if the ranks differ in their columns or max_bin, before they misread each other's
     * data. */
    GBTI_TRY(gbti_comm_check(comm, NULL, gbti_draw(merged->columns, merged->max_bin), error));
    GBTI_TRY(gbti_allreduce(comm, (int64_t *)(void *)&merged->counts,
                            sizeof merged->counts / sizeof(int64_t), error));
    gbti_gathered all;
    GBTI_TRY(gbti_allgather_column_stats(ctx, merged, &all, error));
    for (size_t rank = 0; rank < gbti_comm_size(comm); rank++) {
        if (rank != gbti_comm_rank(comm)) {
            uint32_t *words = (uint32_t *)(void *)(all.bytes + all.starts[rank]);
            GBTI_TRY(gbti_merge_sent_stats(ctx->heap, merged, words, error));
        }
    }
    gbti_free(ctx->heap, all.bytes);
    gbti_free(ctx->heap, all.starts);
    return GBT_OK;
}

static gbt_status gbti_refuse_changed_column(size_t column, gbt_error *error) {
    return gbti_fail(error, GBT_ERROR_DATA,
                     "column %zu has changed since it was first read; every pass must give the "
                     "same rows in the same order",
                     column);
}

/* Computes a part's statistics on a later pass, and checks them against the first. A callback may
 * return other values by then, for which the bins would have no space. */
static gbt_status gbti_recompute_column_stats(const gbti_context *ctx,
                                              const gbti_merged_stats *merged,
                                              const gbti_cut_source *part,
                                              gbti_column_stats **column_stats, gbt_error *error) {
    gbti_cut_source source = *part;
    source.max_bin = 0; /* the distinct values are known by now */
    GBTI_TRY(gbti_compute_column_stats(ctx, &source, merged->checksums, column_stats, error));
    for (size_t column = 0; column < merged->columns; column++) {
        const gbti_column_stats *current = &(*column_stats)[column];
        const gbti_column_stats *all = &merged->column_stats[column];
        bool newly_missing = current->present < part->x->rows && all->present == part->table_rows;
        if (newly_missing || current->present > all->present ||
            (current->present > 0 && current->largest > all->largest)) {
            return gbti_refuse_changed_column(column, error);
        }
    }
    return GBT_OK;
}
