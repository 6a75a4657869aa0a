/* Adding trees to the margins of many rows. */

#define GBTI_BATCH_CELLS GBTI_TUNED(16384, 64)

typedef struct gbti_batch {
    const gbt_matrix *x;
    const gbti_forest *forest;
    size_t first_tree, end_tree;
    size_t outputs;
    float *margins;
    size_t block_rows;
    float *scratch; /* a block of rows per worker */
} gbti_batch;

static void gbti_add_trees_to_block(void *context, size_t begin, size_t end, size_t worker) {
    const gbti_batch *batch = (const gbti_batch *)context;
    gbti_window window = {begin, end - begin, 0, batch->x->columns};
    float *scratch = batch->scratch + worker * batch->block_rows * window.columns;
    gbti_tile tile = gbti_matrix_tile(batch->x, window, scratch);
    for (size_t t = batch->first_tree; t < batch->end_tree; t++) {
        const gbti_tree *tree = &batch->forest->trees[t];
        for (size_t row = 0; tree->weight != 0 && row < window.rows; row++) {
            uint32_t leaf = gbti_find_leaf(batch->forest, tree, tile.values + row * tile.stride);
            float *margins = batch->margins + (begin + row) * batch->outputs;
            gbti_add_leaf(batch->forest, tree, leaf, tree->weight, margins);
        }
    }
}

/* The CPU back end's add_trees, on row-major margins. */
static inline gbt_status gbti_cpu_add_trees(const gbti_host *host, const gbt_matrix *x,
                                            const gbti_forest *forest, size_t first, size_t end,
                                            size_t outputs, float *margins, gbt_error *error) {
    size_t block_rows = gbti_divide_up(GBTI_BATCH_CELLS, x->columns);
    float *scratch = GBTI_NEW(host->heap, float, host->pool.threads *block_rows * x->columns);
    if (!scratch) {
        return gbti_out_of_memory(host->heap, error);
    }
    gbti_batch batch = {x, forest, first, end, outputs, margins, block_rows, scratch};
    gbti_parallel_for(&host->pool, x->rows, block_rows, gbti_add_trees_to_block, &batch);
    gbti_free(host->heap, scratch);
    return GBT_OK;
}
