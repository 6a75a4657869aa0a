/* Data that is read a batch at a time, of which only the bins are kept. */

/* Some rows, in any layout, with what gbt_data_create would take for them. The first batch decides
 * which arrays there are. A model remembers the `missing` of `x` if all batches have the same. */
typedef struct gbt_batch {
    gbt_matrix x;
    const float *labels, *weights, *label_upper, *base_margin;
    const int64_t *query_ids;
} gbt_batch;

typedef struct gbt_batch_stream {
    /* Fills the zeroed `batch` with batch number `index`, which must stay as it is until the next
     * call, or leaves it without rows after the last. `index` counts up, and returns to 0 for each
     * of two or more passes, which must return the same rows in the same order, or else the stream
     * fails with GBT_ERROR_DATA. To fail, fill `error` and return its status. */
    gbt_status (*read)(void *user, size_t index, gbt_batch *batch, gbt_error *error);
    void *user;
    size_t columns;

    /* Bytes that the data and its training should keep in memory; 0 for no limit. Bins that do not
     * fit go to a file in `cache_folder`, or if that is null in $TMPDIR or /var/tmp. The file is
     * private and has no name, so nothing is left of it however the process ends. */
    size_t memory_limit;
    const char *cache_folder;
} gbt_batch_stream;

/* Returns what gbt_data_create and gbt_data_bin would for all the rows at once, whatever the
 * batches' sizes. Of `options` the per-row arrays must be null; `params` counts as in gbt_data_bin.
 * The stream is read on the calling thread, and is not kept. Free the result with gbt_data_free. */
GBT_API gbt_data *gbt_data_from_batches(const gbt_batch_stream *stream,
                                        const gbt_data_options *options, const gbt_params *params,
                                        gbt_error *error);
