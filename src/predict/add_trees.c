/* Adding some of a growing forest's trees to the margins of a set of rows, during training. */

typedef struct gbti_addition {
    gbti_batch batch;
    float *margins;
    size_t outputs;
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

/* Copies the range's trees that have a weight. Sets and leaf vectors stay where they are. */
static gbt_status gbti_pick_trees(gbti_heap *heap, const gbti_forest *forest, size_t first,
                                  size_t end, gbti_forest *picked, gbt_error *error) {
    memset(picked, 0, sizeof *picked);
    picked->sets = forest->sets;
    picked->leaf_values = forest->leaf_values;
    for (size_t t = first; t < end; t++) {
        gbti_tree tree = forest->trees[t];
        if (tree.weight != 0) {
            const gbti_node *nodes = forest->nodes + tree.first_node;
            tree.first_node = picked->node_count;
            picked->node_count += tree.node_count;
            GBTI_TRY(GBTI_RESERVE(heap, picked->trees, picked->tree_count + 1, error));
            GBTI_TRY(GBTI_RESERVE(heap, picked->nodes, picked->node_count, error));
            memcpy(picked->nodes + tree.first_node, nodes, tree.node_count * sizeof *nodes);
            picked->trees[picked->tree_count++] = tree;
        }
    }
    return GBT_OK;
}

static gbt_status gbti_add_forest(const gbti_host *host, const gbt_matrix *x,
                                  const gbti_forest *forest, size_t outputs, float *margins,
                                  gbt_error *error) {
    gbti_layout layout;
    gbti_feed feed;
    GBTI_TRY(gbti_lay_out(host->heap, forest, x->columns, &layout, error));
    GBTI_TRY(gbti_open_feed(host->heap, x, gbti_narrowing(&layout, x), &feed, error));
    while (gbti_advance_feed(&feed)) {
        gbti_addition addition = {
            gbti_batch_make(&feed.x, feed.used != NULL, &layout, 0, forest->tree_count),
            margins + feed.slices.first_row * outputs, outputs};
        gbti_batch *batch = &addition.batch;
        size_t workers = gbti_worker_count(&host->pool, feed.x.rows, batch->grain);
        GBTI_TRY(gbti_batch_reserve(batch, host->heap, workers, error));
        gbti_parallel_for(&host->pool, feed.x.rows, batch->grain, gbti_add_trees_to_range,
                          &addition);
        gbti_free_since(host->heap, batch->cells);
    }
    return GBT_OK;
}

/* The CPU back end's add_trees, on row-major margins. */
static inline gbt_status gbti_cpu_add_trees(const gbti_host *host, const gbt_matrix *x,
                                            const gbti_forest *forest, size_t first, size_t end,
                                            size_t outputs, float *margins, gbt_error *error) {
    char *mark = GBTI_NEW(host->heap, char, 0);
    if (!mark) {
        return gbti_out_of_memory(host->heap, error);
    }
    gbti_forest picked;
    gbt_status status = gbti_pick_trees(host->heap, forest, first, end, &picked, error);
    if (status == GBT_OK && picked.tree_count > 0 && x->rows > 0) {
        status = gbti_add_forest(host, x, &picked, outputs, margins, error);
    }
    gbti_free_since(host->heap, mark);
    return status;
}
