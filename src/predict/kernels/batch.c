/* Runs blocks of rows through a range of trees, with whichever kernel is estimated to be faster. */

#define GBTI_INTERLEAVED_BLOCK_ROWS GBTI_TUNED(64, 5)
#define GBTI_INTERLEAVED_BLOCK_VALUES GBTI_TUNED(65536, 64)

/* With so few trees left, interleaving gains nothing over a plain traversal. */
#define GBTI_FEW_TREES 2

/* Rough costs in processor cycles. They choose the kernel, and never change a result. */
#define GBTI_CYCLES_PER_LEVEL 2
#define GBTI_CYCLES_PER_SPLIT 2 /* for a vector of rows */
#define GBTI_CYCLES_PER_GROUP 12
#define GBTI_CYCLES_PER_TABLE 2
#define GBTI_CYCLES_PER_LEAF 4 /* more than in the SIMD kernel */
#define GBTI_CYCLES_WORTH_A_THREAD GBTI_TUNED(100000, 1)

typedef struct gbti_predict_batch {
    const gbt_matrix *x;
    bool narrowed;
    const gbti_layout *layout;
    size_t first_tree, end_tree;

    bool uses_simd;
    size_t block_rows;
    size_t grain; /* whole blocks */
    size_t workers;

    /* Scratch memory: one block's for each worker. */
    float *buffer;
    uint32_t *keys;
    int8_t *columns;
} gbti_predict_batch;

typedef struct gbti_kernel_cycles {
    uint64_t interleaved, simd;
} gbti_kernel_cycles;

/* The cost of so many rows with each kernel. */
static gbti_kernel_cycles gbti_estimate_cycles(const gbti_predict_batch *batch, size_t rows) {
    const gbti_simd_plan *plan = &batch->layout->simd;
    bool has_kernel = plan->kernel.run != NULL;
    uint64_t vectors = has_kernel ? gbti_divide_up(rows, plan->kernel.vector_rows) : 0;
    gbti_kernel_cycles cycles = {0, rows * ((uint64_t)plan->group_count * GBTI_CYCLES_PER_GROUP +
                                            (uint64_t)plan->table_count * GBTI_CYCLES_PER_TABLE)};
    for (size_t t = batch->first_tree; t < batch->end_tree; t++) {
        uint64_t depth = batch->layout->forest->trees[t].depth;
        uint64_t interleaved = rows * (depth * GBTI_CYCLES_PER_LEVEL + GBTI_CYCLES_PER_LEAF);
        cycles.interleaved += interleaved;
        cycles.simd += has_kernel && plan->trees[t].vectorised
                           ? vectors * plan->trees[t].split_count * GBTI_CYCLES_PER_SPLIT
                           : interleaved;
    }
    return cycles;
}

/* Chooses the kernel and the sizes, for a matrix that has rows. */
static void gbti_plan_predict_batch(gbti_predict_batch *batch) {
    const gbt_matrix *x = batch->x;
    size_t rows = gbti_min(x->rows, GBTI_SIMD_BLOCK_ROWS);
    gbti_kernel_cycles cycles = gbti_estimate_cycles(batch, rows);
    batch->uses_simd = cycles.simd < cycles.interleaved;
    size_t interleaved_rows = gbti_min(GBTI_INTERLEAVED_BLOCK_ROWS,
                                       gbti_divide_up(GBTI_INTERLEAVED_BLOCK_VALUES, x->columns));
    batch->block_rows = batch->uses_simd ? rows : gbti_min(rows, interleaved_rows);
    uint64_t row_cycles = (batch->uses_simd ? cycles.simd : cycles.interleaved) / rows + x->columns;
    size_t blocks = (size_t)(GBTI_CYCLES_WORTH_A_THREAD / (row_cycles * batch->block_rows)) + 1;
    batch->grain = blocks * batch->block_rows;
}

static size_t gbti_batch_column_bytes(const gbti_predict_batch *batch) {
    return batch->uses_simd ? (size_t)batch->layout->simd.column_count * GBTI_SIMD_BLOCK_ROWS : 0;
}

/* The caller has set the batch's matrix, layout and trees. Its scratch memory goes on `heap`. */
static gbt_status gbti_open_predict_batch(gbti_predict_batch *batch, const gbti_pool *pool,
                                          gbti_heap *heap, gbt_error *error) {
    gbti_plan_predict_batch(batch);
    batch->workers = gbti_worker_count(pool, batch->x->rows, batch->grain);
    size_t rows = batch->workers * batch->block_rows;
    size_t keys = gbti_key_count(&batch->layout->interleaved);
    batch->buffer = (float *)gbti_alloc(heap, rows, batch->x->columns * sizeof(float));
    batch->keys = (uint32_t *)gbti_alloc(heap, rows, keys * sizeof(uint32_t));
    batch->columns = (int8_t *)gbti_alloc(heap, batch->workers, gbti_batch_column_bytes(batch));
    return batch->buffer && batch->keys && batch->columns ? GBT_OK
                                                          : gbti_out_of_memory(heap, error);
}

/* A block's results. Each row has `size` margins to add to, or `size` leaf indices to write. */
typedef struct gbti_block_results {
    float *values;
    size_t size;
    bool leaves;
} gbti_block_results;

/* One tree, row by row. It is a function of its own because its caller is short of registers. */
static inline void gbti_run_plain_tree(const gbti_predict_batch *batch,
                                       const gbti_input_block *rows, size_t index,
                                       const gbti_block_results *results) {
    const gbti_tree *tree = &rows->forest->trees[index];
    for (size_t r = 0; r < rows->count; r++) {
        float *out = results->values + r * results->size;
        uint32_t leaf = gbti_find_leaf(rows->forest, tree, rows->values + r * rows->stride);
        if (results->leaves) {
            out[index - batch->first_tree] = (float)leaf;
        } else {
            gbti_add_leaf(rows->forest, tree, leaf, tree->weight, out);
        }
    }
}

static void gbti_run_interleaved_trees(const gbti_predict_batch *batch,
                                       const gbti_input_block *rows, const uint32_t *keys,
                                       size_t first, size_t end,
                                       const gbti_block_results *results) {
    const gbti_interleaved_plan *plan = &batch->layout->interleaved;
    for (size_t r = 0; r < rows->count; r++) {
        gbti_row_traversal traversal = {plan, rows->forest, rows->values + r * rows->stride,
                                        keys + r * gbti_key_count(plan)};
        gbti_margin_span out = {results->values + r * results->size, 0, results->size};
        if (results->leaves) {
            gbti_interleaved_leaves(&traversal, first, end,
                                    out.values + (first - batch->first_tree));
        } else {
            gbti_interleaved_margins(&traversal, first, end, &out);
        }
    }
}

static void gbti_run_simd_tree(const gbti_predict_batch *batch, const gbti_simd_block *block,
                               size_t index, const gbti_block_results *results) {
    uint8_t leaves[GBTI_SIMD_BLOCK_ROWS];
    size_t first_leaf = gbti_simd_find_leaves(block, index, leaves);
    if (!results->leaves) {
        gbti_add_simd_leaves(block, index, first_leaf, leaves, results->values, results->size);
        return;
    }
    const uint32_t *ids = block->plan->leaf_ids + first_leaf;
    float *out = results->values + (index - batch->first_tree);
    for (size_t r = 0; r < block->rows->count; r++) {
        out[r * results->size] = (float)ids[leaves[r]];
    }
}

static gbti_input_block gbti_read_input_block(const gbti_predict_batch *batch, size_t first_row,
                                              size_t count, size_t worker) {
    gbti_window window = {first_row, count, 0, batch->x->columns};
    float *buffer = batch->buffer + worker * batch->block_rows * window.columns;
    gbti_tile tile = gbti_matrix_tile(batch->x, window, buffer);
    gbti_input_block rows = {tile.values, tile.stride, count, batch->layout->forest,
                             batch->layout->used.features};
    if (batch->narrowed) {
        rows.forest = &batch->layout->narrow.forest;
        rows.columns = batch->layout->narrow.columns;
    }
    return rows;
}

/* Runs at most one block of rows through the batch's trees, in their order. */
static void gbti_run_trees_on_block(const gbti_predict_batch *batch, const gbti_input_block *rows,
                                    size_t worker, const gbti_block_results *results) {
    const gbti_layout *layout = batch->layout;
    gbti_simd_block block = {&layout->simd, rows, NULL};
    if (batch->uses_simd) {
        int8_t *columns = batch->columns + worker * gbti_batch_column_bytes(batch);
        block = gbti_make_simd_block(&layout->simd, rows, columns);
    }
    uint32_t *keys = NULL;
    for (size_t t = batch->first_tree; t < batch->end_tree;) {
        if (batch->uses_simd && layout->simd.trees[t].vectorised) {
            gbti_run_simd_tree(batch, &block, t++, results);
        } else if (batch->end_tree - t <= GBTI_FEW_TREES) {
            gbti_run_plain_tree(batch, rows, t++, results);
        } else {
            if (!keys) {
                keys =
                    batch->keys + worker * batch->block_rows * gbti_key_count(&layout->interleaved);
                gbti_make_keys(&layout->interleaved, rows, keys);
            }
            size_t end = gbti_min(t + GBTI_INTERLEAVED_TREES, batch->end_tree);
            gbti_run_interleaved_trees(batch, rows, keys, t, end, results);
            t = end;
        }
    }
}
