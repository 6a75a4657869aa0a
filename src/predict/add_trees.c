/* Adding some of a growing forest's trees to the margins of a set of rows, during training. */

typedef struct gbti_addition {
    gbti_batch batch;
    float *margins; /* of the feed's slice */
    size_t outputs;
    gbti_forest picked;
    gbti_feed feed;
    gbti_layout layout;
} gbti_addition;

static void gbti_add_trees_to_range(void *context, size_t begin, size_t end, size_t worker) {
    const gbti_addition *addition = (const gbti_addition *)context;
    const gbti_batch *batch = &addition->batch;
    for (size_t row = begin; row < end; row += batch->block_rows) {
        gbti_rows rows =
            gbti_read_block(batch, row, gbti_min(batch->block_rows, end - row), worker);
        gbti_results results = {addition->margins + row * addition->outputs, addition->outputs,
                                false};
        gbti_run_block(batch, &rows, worker, results);
    }
}

/* Copies the range's trees that have a weight to a zeroed forest. Sets and leaf vectors stay where
 * they are. */
static gbt_status gbti_pick_trees(gbti_heap *heap, const gbti_forest *forest, size_t first,
                                  size_t end, gbti_forest *picked, gbt_error *error) {
    picked->sets = forest->sets;
    picked->leaf_values = forest->leaf_values;
    for (size_t t = first; t < end; t++) {
        const gbti_tree *tree = &forest->trees[t];
        if (tree->weight != 0) {
            size_t first_node = picked->node_count;
            picked->node_count += tree->node_count;
            GBTI_TRY(GBTI_RESERVE(heap, picked->trees, picked->tree_count + 1, error));
            GBTI_TRY(GBTI_RESERVE(heap, picked->nodes, picked->node_count, error));
            memcpy(picked->nodes + first_node, forest->nodes + tree->first_node,
                   tree->node_count * sizeof(gbti_node));
            gbti_tree *copy = &picked->trees[picked->tree_count++];
            *copy = *tree;
            copy->first_node = first_node;
        }
    }
    return GBT_OK;
}

static gbt_status gbti_add_picked_trees(const gbti_host *host, const gbt_matrix *x,
                                        gbti_addition *addition, float *margins, gbt_error *error) {
    gbti_layout *layout = &addition->layout;
    gbti_feed *feed = &addition->feed;
    GBTI_TRY(gbti_lay_out(host->heap, &addition->picked, x->columns, layout, error));
    GBTI_TRY(gbti_open_feed(host->heap, x, gbti_narrowing(layout, x), feed, error));
    gbti_batch *batch = &addition->batch;
    batch->x = &feed->x;
    batch->narrowed = feed->used != NULL;
    batch->layout = layout;
    batch->end_tree = addition->picked.tree_count;
    while (gbti_advance_feed(feed)) {
        addition->margins = margins + feed->slices.first_row * addition->outputs;
        GBTI_TRY(gbti_open_batch(batch, host, error));
        gbti_parallel_for(&host->pool, feed->x.rows, batch->grain, gbti_add_trees_to_range,
                          addition);
        gbti_free_since(host->heap, batch->cells);
    }
    return GBT_OK;
}

/* The CPU back end's add_trees, on row-major margins. */
static inline gbt_status gbti_cpu_add_trees(const gbti_host *host, const gbt_matrix *x,
                                            const gbti_forest *forest, size_t first, size_t end,
                                            size_t outputs, float *margins, gbt_error *error) {
    gbti_addition *addition = NULL;
    GBTI_TRY(GBTI_TAKE(host->heap, addition, 1, error));
    addition->outputs = outputs;
    gbt_status status = gbti_pick_trees(host->heap, forest, first, end, &addition->picked, error);
    if (status == GBT_OK && addition->picked.tree_count > 0 && x->rows > 0) {
        status = gbti_add_picked_trees(host, x, addition, margins, error);
    }
    gbti_free_since(host->heap, addition);
    return status;
}
