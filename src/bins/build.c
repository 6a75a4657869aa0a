/* The steps from a matrix to its bins. */

static gbt_status gbti_plan_whole_bins(const gbti_context *ctx, const gbti_cut_source *source,
                                       gbti_host_bins *binned, gbt_error *error) {
    gbti_column_stats *surveys = NULL;
    GBTI_TRY(gbti_take_surveys(ctx, source, NULL, &surveys, error));
    GBTI_TRY(gbti_find_cuts(ctx, source, surveys, &binned->cuts, error));
    GBTI_TRY(
        gbti_lay_out_bins(ctx->heap, binned, source, surveys, gbti_is_sparse(source->x), error));
    gbti_free_surveys(ctx->heap, surveys);
    return GBT_OK;
}

static gbt_status gbti_read_only_part(void *source, size_t index, gbti_cut_source *part,
                                      gbt_error *error) {
    (void)error;
    *part = *(const gbti_cut_source *)source;
    part->x = index == 0 ? part->x : NULL;
    return GBT_OK;
}

/* Features are stored sparsely only if every share is sparse. */
static gbt_status gbti_plan_shared_bins(const gbti_context *ctx, gbti_cut_source *share,
                                        gbti_host_bins *binned, gbt_error *error) {
    gbti_merged_stats merged;
    gbti_parts parts = {gbti_read_only_part, share};
    GBTI_TRY(gbti_begin_merging(ctx->heap, share->x->columns, share->max_bin, &merged, error));
    GBTI_TRY(gbti_merge_part(ctx, &merged, share, error));
    GBTI_TRY(gbti_merge_over_ranks(ctx, &merged, error));
    GBTI_TRY(
        gbti_find_merged_cuts(ctx, share, &merged, parts, GBTI_PANEL_BYTES, &binned->cuts, error));
    GBTI_TRY(gbti_lay_out_bins(ctx->heap, binned, share, merged.surveys, merged.counts.dense == 0,
                               error));
    gbti_keep_share(binned, share->x);
    gbti_free_merged_survey(ctx->heap, &merged);
    return GBT_OK;
}

/* Finds the cuts and bins a matrix of any layout, in memory from the host's heap. */
static gbt_status gbti_bin_matrix(const gbti_context *ctx, gbti_cut_source source,
                                  gbti_host_bins *binned, gbt_error *error) {
    gbti_column_view columns;
    bool sparse = gbti_is_sparse(source.x);
    memset(binned, 0, sizeof *binned);
    if (sparse) {
        GBTI_TRY(gbti_view_columns(ctx, source.x, binned, &columns, error));
        source.x = &columns.x;
    }
    source.first_row = gbti_comm_first_row(ctx->comm);
    source.table_rows = gbti_comm_total_rows(ctx->comm, source.x->rows);
    GBTI_TRY(ctx->comm ? gbti_plan_shared_bins(ctx, &source, binned, error)
                       : gbti_plan_whole_bins(ctx, &source, binned, error));
    return sparse ? gbti_bin_columns(ctx, source.x, binned, error)
                  : gbti_bin_dense(ctx, source.x, binned, error);
}
