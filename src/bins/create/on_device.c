/* Making a gbt_bins on a GPU.
 *
 * The GPU finds the cuts and the indices, and the host keeps them. They then outlive any stream or
 * memory pool, and serve the CPU, paging and every card alike, for one upload in each training. */

static gbt_status gbti_lay_out_device_bins(const gbti_bin_builder *builder,
                                           const gbti_device_binning *made, gbt_error *error) {
    gbti_heap *heap = &builder->bins->heap;
    gbti_host_bins *binned = &builder->bins->indices;
    gbti_column_stats *stats = NULL;
    GBTI_TRY(GBTI_CALLOC(builder->ctx.heap, stats, made->cuts.features, error));
    for (size_t f = 0; f < made->cuts.features; f++) {
        stats[f].present = made->present[f];
    }
    binned->cuts = made->cuts;
    GBTI_TRY(gbti_duplicate_cuts(heap, &binned->cuts, error));
    return gbti_lay_out_bins(heap, binned, &builder->source, stats, gbti_is_sparse(&made->set.x),
                             error);
}

/* Fills `binned`, and lays it out first if it is the builder's own. */
static gbt_status gbti_fetch_device_bins(const gbti_bin_builder *builder,
                                         gbti_device_binning binning, gbti_host_bins *binned,
                                         gbt_error *error) {
    gbti_heap scratch = gbti_heap_within(builder->ctx.heap);
    gbti_context ctx = builder->ctx;
    gbti_context keeping = gbti_context_of_bins(builder);
    ctx.heap = &scratch;
    gbt_status status =
        gbti_accelerator_of(builder->params.device).make_bins(&ctx, &binning, error);
    if (status == GBT_OK && binned == &builder->bins->indices) {
        status = gbti_lay_out_device_bins(builder, &binning, error);
    }
    if (status == GBT_OK) {
        status = gbti_unpack_bins(&keeping, &binning, binned, error);
    }
    gbti_heap_destroy(&scratch);
    return status;
}

static gbt_status gbti_bin_on_device(const gbti_bin_builder *builder, const gbti_dataset *set,
                                     gbt_error *error) {
    gbti_host_bins *binned = &builder->bins->indices;
    gbti_device_binning binning;
    memset(&binning, 0, sizeof binning);
    binning.set = *set;
    binning.category_limits = builder->source.category_limits;
    binning.max_bin = builder->source.max_bin;
    binning.device_index = builder->params.device.index;
    GBTI_TRY(gbti_fetch_device_bins(builder, binning, binned, error));
    GBTI_TRY(gbti_plan_for_model(builder, error));
    if (!binned->model_bins) {
        return GBT_OK;
    }
    /* Model bins do not store categories, so all columns pass as numeric. */
    binning.set.given_cuts = &binned->model_bins->cuts;
    GBTI_TRY(GBTI_CALLOC(builder->ctx.heap, binning.category_limits, set->x.columns, error));
    GBTI_TRY(gbti_fetch_device_bins(builder, binning, binned->model_bins, error));
    gbti_free_entry_lists(&builder->bins->heap, binned->model_bins);
    return GBT_OK;
}
