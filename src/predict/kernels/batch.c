/* Taking blocks of rows through a range of trees, by whichever kernel is the quicker. */

#define GBTI_WALKED_ROWS GBTI_TUNED(64, 5)
#define GBTI_WALKED_CELLS GBTI_TUNED(65536, 64)

/* So few trees would leave most lanes of the walk idle, and take the plain way down. */
#define GBTI_FEW_TREES 2

/* Rough costs in processor cycles, which only choose between ways to the same result. */
#define GBTI_CYCLES_PER_HOP 2
#define GBTI_CYCLES_PER_STEP 2 /* for a vector of rows */
#define GBTI_CYCLES_PER_LADDER 12
#define GBTI_CYCLES_PER_TABLE 2
#define GBTI_CYCLES_PER_LEAF 4 /* beyond what the sweep spends on it */
#define GBTI_CYCLES_WORTH_A_THREAD GBTI_TUNED(100000, 1)

typedef struct gbti_batch {
    const gbt_matrix *x;
    bool narrowed;
    const gbti_layout *layout;
    size_t first_tree, end_tree;

    bool sweeps;
    size_t block_rows;
    size_t grain; /* whole blocks */
    size_t workers;

    /* A block's worth for each worker. */
    float *cells;
    uint32_t *keys;
    int8_t *columns;
} gbti_batch;

typedef struct gbti_cycles {
    uint64_t walked, swept;
} gbti_cycles;

/* What each kernel would take for so many rows. */
static gbti_cycles gbti_count_cycles(const gbti_batch *batch, size_t rows) {
    const gbti_sweep_plan *plan = &batch->layout->sweep;
    bool can_sweep = plan->sweeper.kernel != NULL;
    uint64_t vectors = can_sweep ? gbti_divide_up(rows, plan->sweeper.vector_rows) : 0;
    gbti_cycles cycles = {0, rows * ((uint64_t)plan->ladder_count * GBTI_CYCLES_PER_LADDER +
                                     (uint64_t)plan->table_count * GBTI_CYCLES_PER_TABLE)};
    for (size_t t = batch->first_tree; t < batch->end_tree; t++) {
        uint64_t depth = batch->layout->forest->trees[t].depth;
        uint64_t walked = rows * (depth * GBTI_CYCLES_PER_HOP + GBTI_CYCLES_PER_LEAF);
        cycles.walked += walked;
        cycles.swept += can_sweep && plan->trees[t].swept
                            ? vectors * plan->trees[t].step_count * GBTI_CYCLES_PER_STEP
                            : walked;
    }
    return cycles;
}

/* Chooses the kernel and the sizes, for a matrix that has rows. */
static void gbti_size_batch(gbti_batch *batch) {
    const gbt_matrix *x = batch->x;
    size_t rows = gbti_min(x->rows, GBTI_SWEEP_ROWS);
    gbti_cycles cycles = gbti_count_cycles(batch, rows);
    batch->sweeps = cycles.swept < cycles.walked;
    size_t walked_rows = gbti_min(GBTI_WALKED_ROWS, gbti_divide_up(GBTI_WALKED_CELLS, x->columns));
    batch->block_rows = batch->sweeps ? rows : gbti_min(rows, walked_rows);
    uint64_t row_cycles = (batch->sweeps ? cycles.swept : cycles.walked) / rows + x->columns;
    size_t blocks = (size_t)(GBTI_CYCLES_WORTH_A_THREAD / (row_cycles * batch->block_rows)) + 1;
    batch->grain = blocks * batch->block_rows;
}

static size_t gbti_batch_column_bytes(const gbti_batch *batch) {
    return batch->sweeps ? (size_t)batch->layout->sweep.column_count * GBTI_SWEEP_ROWS : 0;
}

/* The batch has its matrix, layout and trees. */
static gbt_status gbti_open_batch(gbti_batch *batch, const gbti_pool *pool, gbti_heap *heap,
                                  gbt_error *error) {
    gbti_size_batch(batch);
    batch->workers = gbti_worker_count(pool, batch->x->rows, batch->grain);
    size_t rows = batch->workers * batch->block_rows;
    size_t keys = gbti_key_count(&batch->layout->walk);
    batch->cells = (float *)gbti_alloc(heap, rows, batch->x->columns * sizeof(float));
    batch->keys = (uint32_t *)gbti_alloc(heap, rows, keys * sizeof(uint32_t));
    batch->columns = (int8_t *)gbti_alloc(heap, batch->workers, gbti_batch_column_bytes(batch));
    return batch->cells && batch->keys && batch->columns ? GBT_OK : gbti_out_of_memory(heap, error);
}

/* A block's results: for each row `size` margins to add to, or as many leaf numbers to write. */
typedef struct gbti_results {
    float *values;
    size_t size;
    bool leaves;
} gbti_results;

/* Within its caller, the way down would be short of registers. */
static inline void gbti_descend_block(const gbti_batch *batch, const gbti_rows *rows, size_t index,
                                      const gbti_results *results) {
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

static void gbti_walk_block(const gbti_batch *batch, const gbti_rows *rows, const uint32_t *keys,
                            size_t first, size_t end, const gbti_results *results) {
    const gbti_walk_plan *plan = &batch->layout->walk;
    for (size_t r = 0; r < rows->count; r++) {
        gbti_walker walker = {plan, rows->forest, rows->values + r * rows->stride,
                              keys + r * gbti_key_count(plan)};
        gbti_margin_span out = {results->values + r * results->size, 0, results->size};
        if (results->leaves) {
            gbti_walk_to_leaves(&walker, first, end, out.values + (first - batch->first_tree));
        } else {
            gbti_walk_to_margins(&walker, first, end, &out);
        }
    }
}

static void gbti_sweep_block(const gbti_batch *batch, const gbti_swept_block *block, size_t index,
                             const gbti_results *results) {
    uint8_t leaves[GBTI_SWEEP_ROWS];
    size_t first_leaf = gbti_sweep(block, index, leaves);
    if (!results->leaves) {
        gbti_add_swept_leaves(block, index, first_leaf, leaves, results->values, results->size);
        return;
    }
    const uint32_t *ids = block->plan->leaf_ids + first_leaf;
    float *out = results->values + (index - batch->first_tree);
    for (size_t r = 0; r < block->rows->count; r++) {
        out[r * results->size] = (float)ids[leaves[r]];
    }
}

static gbti_rows gbti_read_block(const gbti_batch *batch, size_t first_row, size_t count,
                                 size_t worker) {
    gbti_window window = {first_row, count, 0, batch->x->columns};
    float *cells = batch->cells + worker * batch->block_rows * window.columns;
    gbti_tile tile = gbti_matrix_tile(batch->x, window, cells);
    gbti_rows rows = {tile.values, tile.stride, count, batch->layout->forest,
                      batch->layout->used.features};
    if (batch->narrowed) {
        rows.forest = &batch->layout->narrow.forest;
        rows.columns = batch->layout->narrow.ranks;
    }
    return rows;
}

/* Takes at most a block of rows through the batch's trees, in their order. */
static void gbti_run_block(const gbti_batch *batch, const gbti_rows *rows, size_t worker,
                           const gbti_results *results) {
    const gbti_layout *layout = batch->layout;
    gbti_swept_block block = {&layout->sweep, rows, NULL};
    if (batch->sweeps) {
        int8_t *columns = batch->columns + worker * gbti_batch_column_bytes(batch);
        block = gbti_fill_columns(&layout->sweep, rows, columns);
    }
    uint32_t *keys = NULL;
    for (size_t t = batch->first_tree; t < batch->end_tree;) {
        if (batch->sweeps && layout->sweep.trees[t].swept) {
            gbti_sweep_block(batch, &block, t++, results);
        } else if (batch->end_tree - t <= GBTI_FEW_TREES) {
            gbti_descend_block(batch, rows, t++, results);
        } else {
            if (!keys) {
                keys = batch->keys + worker * batch->block_rows * gbti_key_count(&layout->walk);
                gbti_make_keys(&layout->walk, rows, keys);
            }
            size_t end = gbti_min(t + GBTI_LANES, batch->end_tree);
            gbti_walk_block(batch, rows, keys, t, end, results);
            t = end;
        }
    }
}
