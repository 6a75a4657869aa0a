/* The steps from a matrix to its bins: column statistics, cuts, layout and indices. */

/* Copies `given` into zeroed `cuts`, with any more bins that these columns need. */
static gbt_status gbti_extend_given_cuts(gbti_heap *heap, const gbti_cuts *given,
                                         const uint32_t *category_limits,
                                         const gbti_column_stats *stats, gbti_cuts *cuts,
                                         gbt_error *error) {
    cuts->features = given->features;
    GBTI_TRY(GBTI_CALLOC(heap, cuts->starts, cuts->features + 1, error));
    GBTI_TRY(
        GBTI_RESERVE(heap, cuts->values, given->starts[cuts->features] + cuts->features, error));
    for (size_t f = 0; f < cuts->features; f++) {
        float largest = stats[f].present > 0 ? stats[f].largest : gbti_nan();
        GBTI_TRY(
            gbti_append_given_cuts(heap, given, f, category_limits[f] > 0, largest, cuts, error));
    }
    return GBT_OK;
}

static gbt_status gbti_plan_whole_bins(const gbti_context *ctx, const gbti_cut_source *source,
                                       const gbti_cuts *given, gbti_host_bins *binned,
                                       gbt_error *error) {
    gbti_column_stats *stats = NULL;
    GBTI_TRY(gbti_compute_column_stats(ctx, source, NULL, &stats, error));
    GBTI_TRY(given ? gbti_extend_given_cuts(ctx->heap, given, source->category_limits, stats,
                                            &binned->cuts, error)
                   : gbti_find_cuts(ctx, source, stats, &binned->cuts, error));
    GBTI_TRY(gbti_lay_out_bins(ctx->heap, binned, source, stats, gbti_is_sparse(source->x), error));
    gbti_free_column_stats(ctx->heap, stats);
    return GBT_OK;
}

/* A table that comes in parts, as batches or as the shares of ranks, after the first pass. */
typedef struct gbti_table_in_parts {
    const gbti_cut_source *source;
    const gbti_merged_stats *stats;
    gbti_parts parts;
    size_t sample_bytes; /* the most that the samples of one pass may take */
    bool sparse;
} gbti_table_in_parts;

/* Finds the cuts, unless they are given, and lays the bins out for the whole table. */
static gbt_status gbti_plan_bins_of_parts(const gbti_context *ctx, const gbti_table_in_parts *table,
                                          const gbti_cuts *given, gbti_host_bins *binned,
                                          gbt_error *error) {
    const gbti_cut_source *source = table->source;
    const gbti_column_stats *stats = table->stats->column_stats;
    GBTI_TRY(given ? gbti_extend_given_cuts(ctx->heap, given, source->category_limits, stats,
                                            &binned->cuts, error)
                   : gbti_find_merged_cuts(ctx, source, table->stats, table->parts,
                                           table->sample_bytes, &binned->cuts, error));
    return gbti_lay_out_bins(ctx->heap, binned, source, stats, table->sparse, error);
}

static gbt_status gbti_read_only_part(void *source, size_t index, gbti_cut_source *part,
                                      gbt_error *error) {
    (void)error;
    *part = *(const gbti_cut_source *)source;
    part->x = index == 0 ? part->x : NULL;
    return GBT_OK;
}

/* Features are stored sparsely only if every rank's share is sparse. */
static gbt_status gbti_plan_shared_bins(const gbti_context *ctx, gbti_cut_source *share,
                                        const gbti_cuts *given, gbti_host_bins *binned,
                                        gbt_error *error) {
    gbti_merged_stats merged;
    GBTI_TRY(gbti_begin_merging(ctx->heap, share->x->columns, share->max_bin, &merged, error));
    GBTI_TRY(gbti_merge_part(ctx, &merged, share, error));
    GBTI_TRY(gbti_merge_over_ranks(ctx, &merged, error));
    gbti_table_in_parts table = {
        share, &merged, {gbti_read_only_part, share}, GBTI_PANEL_BYTES, merged.counts.dense == 0};
    GBTI_TRY(gbti_plan_bins_of_parts(ctx, &table, given, binned, error));
    gbti_count_share_entries(binned, share->x);
    gbti_free_merged_stats(ctx->heap, &merged);
    return GBT_OK;
}

/* Bins a matrix of any layout, in memory from the context's heap. The cuts are those `given`, or
 * are found if that is null. */
static gbt_status gbti_bin_matrix_by_cuts(const gbti_context *ctx, gbti_cut_source source,
                                          const gbti_cuts *given, gbti_host_bins *binned,
                                          gbt_error *error) {
    gbti_column_view columns;
    bool sparse = gbti_is_sparse(source.x);
    memset(binned, 0, sizeof *binned);
    if (sparse) {
        GBTI_TRY(gbti_view_columns(ctx, source.x, binned, &columns, error));
        source.x = &columns.x;
    }
    source.first_row = gbti_comm_first_row(ctx->comm);
    source.table_rows = gbti_comm_total_rows(ctx->comm, source.x->rows);
    GBTI_TRY(ctx->comm ? gbti_plan_shared_bins(ctx, &source, given, binned, error)
                       : gbti_plan_whole_bins(ctx, &source, given, binned, error));
    return sparse ? gbti_bin_columns(ctx, source.x, binned, error)
                  : gbti_bin_dense(ctx, source.x, binned, error);
}

static inline gbt_status gbti_bin_matrix(const gbti_context *ctx, gbti_cut_source source,
                                         gbti_host_bins *binned, gbt_error *error) {
    return gbti_bin_matrix_by_cuts(ctx, source, NULL, binned, error);
}
