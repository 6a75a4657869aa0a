/* Sparse input. Rows are made dense a block at a time, so a wide matrix is read as if it had only
 * the features that the forest tests, and the forest numbers them to match. */

/* Narrowing is not worth a copy for so few unused features. */
#define GBTI_FEW_SPARE_FEATURES GBTI_TUNED(64, 0)

/* A forest whose nodes test ranks. It is zeroed where it is not needed. */
typedef struct gbti_narrow_forest {
    gbti_forest forest;
    uint32_t *ranks; /* 0, 1, 2...: where each rank stands in a narrow row */
} gbti_narrow_forest;

static gbt_status gbti_narrow_the_forest(gbti_heap *heap, const gbti_forest *forest,
                                         const gbti_feature_list *used, gbti_narrow_forest *narrow,
                                         gbt_error *error) {
    narrow->forest = *forest;
    GBTI_TRY(GBTI_TAKE(heap, narrow->forest.nodes, forest->node_count, error));
    for (size_t i = 0; i < forest->node_count; i++) {
        gbti_node node = forest->nodes[i];
        uint32_t rank = node.left ? gbti_feature_rank(used, gbti_node_feature(&node)) : 0;
        node.test = (node.test & ~GBTI_FEATURE_MASK) | rank;
        narrow->forest.nodes[i] = node;
    }
    GBTI_TRY(GBTI_TAKE(heap, narrow->ranks, used->count, error));
    for (uint32_t rank = 0; rank < used->count; rank++) {
        narrow->ranks[rank] = rank;
    }
    return GBT_OK;
}

/* A matrix as the kernels take it, slice by slice. It must not move while it is open. */
typedef struct gbti_feed {
    gbt_matrix x; /* the present slice: never CSC, and with ranks for columns if it is narrowed */
    gbti_slices slices;
    const gbti_feature_list *used; /* null unless it is narrowed */
    gbti_computed_values narrow;
} gbti_feed;

static void gbti_read_narrowed(const void *context, gbti_window window, float *out) {
    const gbti_feed *feed = (const gbti_feed *)context;
    const gbt_matrix *x = &feed->slices.x;
    gbti_fill_with_nan(out, window.rows * window.columns);
    for (size_t row = window.first_row; row < window.first_row + window.rows; row++) {
        size_t end = gbti_line_start(x, row + 1);
        for (size_t entry = gbti_line_start(x, row); entry < end; entry++) {
            size_t rank = gbti_feature_rank(feed->used, (uint32_t)gbti_entry_index(x, entry));
            if (rank < feed->used->count && rank - window.first_column < window.columns) {
                out[rank - window.first_column] = gbti_entry_value(x, row, entry);
            }
        }
        out += window.columns;
    }
}

/* `used` is null, or the features to narrow a sparse matrix to. Any scratch stays on `heap`. */
static gbt_status gbti_open_feed(gbti_heap *heap, const gbt_matrix *x,
                                 const gbti_feature_list *used, gbti_feed *feed, gbt_error *error) {
    feed->used = used;
    feed->narrow.read = gbti_read_narrowed;
    feed->narrow.context = feed;
    return gbti_open_slices_of(heap, x, used ? used->features : NULL,
                               used ? used->count : x->columns, &feed->slices, error);
}

static bool gbti_advance_feed(gbti_feed *feed) {
    bool more = gbti_next_slice(&feed->slices);
    const gbt_matrix *slice = &feed->slices.x;
    feed->x = feed->used
                  ? gbti_computed_matrix(&feed->narrow, slice->rows, gbti_max(feed->used->count, 1))
                  : *slice;
    return more;
}
