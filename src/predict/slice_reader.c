/* Feeding a matrix to the kernels, a slice of rows at a time. */

/* A matrix as the kernels take it, slice by slice. It must not move while it is open. */
typedef struct gbti_feed {
    gbt_matrix x; /* the present slice: never CSC, and with ranks for columns if it is narrowed */
    gbti_slices slices;
    const gbti_feature_list *used; /* null unless it is narrowed */
    const gbti_model_input *input; /* or null */
    gbti_computed_values rows;
} gbti_feed;

/* The slices of a CSC matrix hold entries that have been converted already. */
static bool gbti_feed_converts_entries(const gbti_feed *feed) {
    return feed->input && gbti_changes_values(feed->input) && !feed->slices.cursors;
}

static void gbti_read_sparse_rows(const void *context, gbti_window window, float *out) {
    const gbti_feed *feed = (const gbti_feed *)context;
    const gbt_matrix *x = &feed->slices.x;
    bool converts = gbti_feed_converts_entries(feed);
    size_t width = feed->used ? feed->used->count : x->columns;
    gbti_fill_with_absent(feed->input, feed->used, window, out);
    for (size_t row = window.first_row; row < window.first_row + window.rows; row++) {
        size_t end = gbti_line_start(x, row + 1);
        for (size_t entry = gbti_line_start(x, row); entry < end; entry++) {
            size_t feature = gbti_entry_index(x, entry);
            size_t column = feed->used ? gbti_feature_rank(feed->used, (uint32_t)feature) : feature;
            if (column < width && column - window.first_column < window.columns) {
                out[column - window.first_column] =
                    converts ? gbti_read_input_entry(feed->input, feature, entry)
                             : gbti_entry_value(x, row, entry);
            }
        }
        out += window.columns;
    }
}

/* `used` is null, or the features to narrow a sparse matrix to. Any scratch stays on `heap`. */
static gbt_status gbti_open_feed(gbti_heap *heap, const gbt_matrix *x,
                                 const gbti_feature_list *used, gbti_feed *feed, gbt_error *error) {
    feed->used = used;
    feed->input = NULL;
    feed->rows.read = gbti_read_sparse_rows;
    feed->rows.context = feed;
    return gbti_open_slices_of(heap, x, used ? used->features : NULL,
                               used ? used->count : x->columns, &feed->slices, error);
}

/* Whether the present slice cannot be read as any other matrix is. */
static bool gbti_feed_computes_rows(const gbti_feed *feed) {
    bool has_zeroes = feed->input && !gbti_is_missing(feed->input->absent);
    return gbti_is_sparse(&feed->slices.x) &&
           (feed->used || has_zeroes || gbti_feed_converts_entries(feed));
}

static bool gbti_advance_feed(gbti_feed *feed) {
    bool more = gbti_next_slice(&feed->slices);
    const gbt_matrix *slice = &feed->slices.x;
    size_t columns = feed->used ? gbti_max(feed->used->count, 1) : slice->columns;
    feed->x = gbti_feed_computes_rows(feed)
                  ? gbti_computed_matrix(&feed->rows, slice->rows, columns)
                  : *slice;
    return more;
}
