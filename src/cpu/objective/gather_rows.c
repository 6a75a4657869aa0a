/* What no sum over ranks can give, such as an order of all rows, every rank works out alike from a
 * copy of the whole set's labels, weights and margins. */

/* Replaces `*values` with those of all ranks, or with null if none has any, and `*count` with their
 * number. */
static gbt_status gbti_gather_floats(const gbti_host *host, const float **values, size_t *count,
                                     gbt_error *error) {
    gbti_gathered all = {NULL, NULL};
    size_t size = *values ? *count * sizeof **values : 0;
    GBTI_TRY(gbti_team_gather(host->team, host->heap, *values, size, &all, error));
    *count = (size_t)all.starts[gbti_team_size(host->team)] / sizeof **values;
    *values = *count > 0 ? (const float *)(const void *)all.bytes : NULL;
    return GBT_OK;
}

/* Turns a share into the whole set, less its queries and bounds. `margins` may be null. The caller
 * frees the copies, by gbti_free_since of an older block. */
static gbt_status gbti_gather_set(const gbti_host *host, size_t outputs, gbti_truth *truth,
                                  const float **margins, gbt_error *error) {
    if (gbti_team_size(host->team) == 1) {
        return GBT_OK;
    }
    truth->label_upper = NULL;
    truth->query_starts = NULL;
    truth->by_label = NULL;
    size_t label_count = truth->rows * truth->label_columns;
    size_t weight_count = truth->rows;
    size_t margin_count = truth->rows * outputs;
    GBTI_TRY(gbti_gather_floats(host, &truth->labels, &label_count, error));
    GBTI_TRY(gbti_gather_floats(host, &truth->weights, &weight_count, error));
    truth->rows = label_count / truth->label_columns;
    if (truth->rows > GBTI_MOST_ROWS) {
        return gbti_fail(error, GBT_ERROR_UNSUPPORTED,
                         "an area under a curve, a custom metric or the labels' quantiles need all "
                         "%zu rows on each rank, which takes at most %u",
                         truth->rows, GBTI_MOST_ROWS);
    }
    return margins ? gbti_gather_floats(host, margins, &margin_count, error) : GBT_OK;
}
