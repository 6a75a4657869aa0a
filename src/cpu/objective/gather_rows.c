/* Gathers all ranks' labels, weights and margins on every rank. This is for results that cannot be
 * summed over ranks, such as those that need all rows sorted. */

/* Replaces `*values` with those of all ranks, or with null if none has any, and `*count` with their
 * number. */
static gbt_status gbti_gather_floats(const gbti_context *ctx, const float **values, size_t *count,
                                     gbt_error *error) {
    gbti_gathered all = {NULL, NULL};
    size_t size = *values ? *count * sizeof **values : 0;
    GBTI_TRY(gbti_allgatherv(ctx->comm, ctx->heap, *values, size, &all, error));
    *count = (size_t)all.starts[gbti_comm_size(ctx->comm)] / sizeof **values;
    *values = *count > 0 ? (const float *)(const void *)all.bytes : NULL;
    return GBT_OK;
}

/* Replaces this rank's `info` and `margins` with those of all ranks, without query ids or upper
 * bounds. `margins` may be null. The copies are allocated on the context's heap. */
static gbt_status gbti_allgather_meta_info(const gbti_context *ctx, size_t outputs,
                                           gbti_meta_info *info, const float **margins,
                                           gbt_error *error) {
    if (gbti_comm_size(ctx->comm) == 1) {
        return GBT_OK;
    }
    info->label_upper = NULL;
    info->query_starts = NULL;
    info->by_label = NULL;
    size_t label_count = info->rows * info->label_columns;
    size_t weight_count = info->rows;
    size_t margin_count = info->rows * outputs;
    GBTI_TRY(gbti_gather_floats(ctx, &info->labels, &label_count, error));
    GBTI_TRY(gbti_gather_floats(ctx, &info->weights, &weight_count, error));
    info->rows = label_count / info->label_columns;
    if (info->rows > GBTI_MAX_ROWS) {
        return gbti_fail(error, GBT_ERROR_UNSUPPORTED,
                         "an area under a curve, a custom metric or the labels' quantiles need all "
                         "%zu rows on each rank, which takes at most %u",
                         info->rows, GBTI_MAX_ROWS);
    }
    return margins ? gbti_gather_floats(ctx, margins, &margin_count, error) : GBT_OK;
}
