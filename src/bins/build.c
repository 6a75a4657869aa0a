/* The steps from a matrix to its bins. */

static gbt_status gbti_plan_whole_bins(const gbti_host *host, const gbti_cut_source *source,
                                       gbti_binned *binned, gbt_error *error) {
    gbti_survey *surveys = NULL;
    GBTI_TRY(gbti_take_surveys(host, source, NULL, &surveys, error));
    GBTI_TRY(gbti_find_cuts(host, source, surveys, &binned->cuts, error));
    GBTI_TRY(
        gbti_lay_out_bins(host->heap, binned, source, surveys, gbti_is_sparse(source->x), error));
    gbti_free_surveys(host->heap, surveys);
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
static gbt_status gbti_plan_shared_bins(const gbti_host *host, gbti_cut_source *share,
                                        gbti_binned *binned, gbt_error *error) {
    gbti_merged_survey merged;
    gbti_parts parts = {gbti_read_only_part, share};
    GBTI_TRY(gbti_begin_merging(host->heap, share->x->columns, share->max_bin, &merged, error));
    GBTI_TRY(gbti_merge_part(host, &merged, share, error));
    GBTI_TRY(gbti_merge_over_ranks(host, &merged, error));
    GBTI_TRY(
        gbti_find_merged_cuts(host, share, &merged, parts, GBTI_PANEL_BYTES, &binned->cuts, error));
    GBTI_TRY(gbti_lay_out_bins(host->heap, binned, share, merged.surveys, merged.counts.dense == 0,
                               error));
    gbti_keep_share(binned, share->x);
    gbti_free_merged_survey(host->heap, &merged);
    return GBT_OK;
}

/* Finds the cuts and bins a matrix of any layout, in memory from the host's heap. */
static gbt_status gbti_bin_matrix(const gbti_host *host, gbti_cut_source source,
                                  gbti_binned *binned, gbt_error *error) {
    gbti_column_view columns;
    bool sparse = gbti_is_sparse(source.x);
    memset(binned, 0, sizeof *binned);
    if (sparse) {
        GBTI_TRY(gbti_view_columns(host, source.x, binned, &columns, error));
        source.x = &columns.x;
    }
    source.first_row = gbti_team_first_row(host->team);
    source.table_rows = gbti_team_rows(host->team, source.x->rows);
    GBTI_TRY(host->team ? gbti_plan_shared_bins(host, &source, binned, error)
                        : gbti_plan_whole_bins(host, &source, binned, error));
    return sparse ? gbti_bin_columns(host, source.x, binned, error)
                  : gbti_bin_dense(host, source.x, binned, error);
}
