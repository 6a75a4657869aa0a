/* The steps from a matrix to its bins. */

/* Finds the cuts and bins a matrix of any layout, in memory from the host's heap. */
static gbt_status gbti_bin_matrix(const gbti_host *host, gbti_cut_source source,
                                  gbti_binned *binned, gbt_error *error) {
    gbti_survey *surveys = NULL;
    gbt_matrix columns;
    bool sparse = gbti_is_sparse(source.x);
    memset(binned, 0, sizeof *binned);
    if (sparse) {
        GBT_ASSERT(source.x->layout == GBT_LAYOUT_CSR);
        GBTI_TRY(gbti_transpose(host->heap, source.x, &columns, error));
        source.x = &columns;
    }
    GBTI_TRY(gbti_take_surveys(host, &source, &surveys, error));
    GBTI_TRY(gbti_find_cuts(host, &source, surveys, &binned->cuts, error));
    GBTI_TRY(gbti_lay_out_bins(host->heap, binned, &source, surveys, error));
    gbti_free_surveys(host->heap, surveys);
    return sparse ? gbti_bin_columns(host, source.x, binned, error)
                  : gbti_bin_dense(host, source.x, binned, error);
}
