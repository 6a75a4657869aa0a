/* Converts a block of rows to the SIMD kernel's byte columns, and adds the leaves that it finds to
 * the margins. */

#define GBTI_SEARCHES_AT_ONCE 8

/* Finds the rank of several keys at once in a binary search tree, without branches. */
static inline void gbti_rank_keys(const uint32_t *thresholds, size_t size, const uint32_t *keys,
                                  uint8_t *ranks) {
    size_t nodes[GBTI_SEARCHES_AT_ONCE];
    GBTI_UNROLLED
    for (size_t i = 0; i < GBTI_SEARCHES_AT_ONCE; i++) {
        nodes[i] = 1;
    }
    for (size_t width = 1; width < size; width *= 2) {
        GBTI_UNROLLED
        for (size_t i = 0; i < GBTI_SEARCHES_AT_ONCE; i++) {
            nodes[i] += nodes[i] + (thresholds[nodes[i]] < keys[i]);
        }
    }
    GBTI_UNROLLED
    for (size_t i = 0; i < GBTI_SEARCHES_AT_ONCE; i++) {
        ranks[i] = (uint8_t)(nodes[i] - size);
    }
}

/* Writes a threshold group's two columns. The loop has a fixed length and no branch, so that
 * compilers vectorise it. */
static void gbti_write_rank_columns(const uint32_t *keys, const uint8_t *ranks, int8_t *pair) {
    int8_t bytes[2][GBTI_SIMD_BLOCK_ROWS];
    for (size_t r = 0; r < GBTI_SIMD_BLOCK_ROWS; r++) {
        uint8_t rank = (uint8_t)(ranks[r] | (keys[r] == UINT32_MAX ? UINT8_MAX : 0));
        bytes[0][r] = (int8_t)(INT8_MIN + rank);
        bytes[1][r] = (int8_t)(INT8_MIN + (uint8_t)(rank + 1));
    }
    memcpy(pair, bytes, sizeof bytes);
}

static void gbti_fill_rank_columns(const gbti_simd_plan *plan, const gbti_input_block *rows,
                                   int8_t *columns) {
    uint32_t keys[GBTI_SIMD_BLOCK_ROWS] = {0};
    uint8_t ranks[GBTI_SIMD_BLOCK_ROWS] = {0};
    for (size_t i = 0; i < plan->group_count; i++) {
        const gbti_threshold_group *group = &plan->groups[i];
        const float *values = rows->values + rows->columns[group->inner_index];
        for (size_t r = 0; r < rows->count; r++) {
            keys[r] = gbti_key_missing_last(values[r * rows->stride]);
        }
        for (size_t r = 0; r < rows->count; r += GBTI_SEARCHES_AT_ONCE) {
            gbti_rank_keys(plan->thresholds + group->first_threshold, group->size, keys + r,
                           ranks + r);
        }
        gbti_write_rank_columns(keys, ranks,
                                columns + (size_t)group->column * GBTI_SIMD_BLOCK_ROWS);
    }
}

/* A value's entry in a table of category sets, or UINT32_MAX if it is not a category code. */
static uint32_t gbti_set_table_index(float value, uint32_t test) {
    if (gbti_is_missing(value)) {
        return 0;
    }
    return gbti_is_code(value, test) ? (uint32_t)value + 1 : UINT32_MAX;
}

static void gbti_fill_set_columns(const gbti_simd_plan *plan, const gbti_input_block *rows,
                                  int8_t *columns) {
    uint32_t indices[GBTI_SIMD_BLOCK_ROWS];
    size_t count = rows->count;
    for (size_t i = 0; i < plan->table_count; i++) {
        gbti_category_set_table table = plan->tables[i];
        if (i == 0 || table.inner_index != plan->tables[i - 1].inner_index) {
            const float *values = rows->values + rows->columns[table.inner_index];
            for (size_t r = 0; r < count; r++) {
                indices[r] = gbti_set_table_index(values[r * rows->stride], plan->category_flags);
            }
        }
        const int8_t *bytes = plan->table_bytes + table.first_byte;
        int8_t *column = columns + (size_t)table.column * GBTI_SIMD_BLOCK_ROWS;
        GBTI_UNROLLED
        for (size_t r = 0; r < count; r++) {
            column[r] = bytes[indices[r] < table.last ? indices[r] : table.last];
        }
        memset(column + count, 0, GBTI_SIMD_BLOCK_ROWS - count);
    }
}

/* A block of rows, converted for the SIMD kernel. */
typedef struct gbti_simd_block {
    const gbti_simd_plan *plan;
    const gbti_input_block *rows;
    const int8_t *columns;
} gbti_simd_block;

static gbti_simd_block gbti_make_simd_block(const gbti_simd_plan *plan,
                                            const gbti_input_block *rows, int8_t *columns) {
    gbti_fill_rank_columns(plan, rows, columns);
    gbti_fill_set_columns(plan, rows, columns);
    gbti_simd_block block = {plan, rows, columns};
    return block;
}

/* Writes each row's leaf, numbered from the left. Returns the position of the tree's first leaf in
 * the plan's arrays. */
static size_t gbti_simd_find_leaves(const gbti_simd_block *block, size_t tree, uint8_t *leaves) {
    const gbti_simd_plan *plan = block->plan;
    gbti_simd_tree simd_tree = plan->trees[tree];
    const gbti_simd_split *splits = plan->splits + simd_tree.first_split;
    size_t vector_rows = plan->kernel.vector_rows;
    for (size_t row = 0; row < block->rows->count;) {
        gbti_simd_args args = {splits, splits + simd_tree.split_count, block->columns + row,
                               leaves + row};
        bool wide = block->rows->count - row > 2 * vector_rows;
        plan->kernel.run(&args, wide);
        row += wide ? GBTI_SIMD_WIDE_VECTORS * vector_rows : vector_rows;
    }
    return simd_tree.first_split + tree;
}

static void gbti_add_simd_leaves(const gbti_simd_block *block, size_t index, size_t first_leaf,
                                 const uint8_t *leaves, float *margins, size_t outputs) {
    const gbti_forest *forest = block->rows->forest;
    const gbti_tree *tree = &forest->trees[index];
    size_t count = block->rows->count;
    if (tree->leaf_size > 1) {
        const uint32_t *ids = block->plan->leaf_ids + first_leaf;
        for (size_t r = 0; r < count; r++) {
            gbti_add_leaf(forest, tree, ids[leaves[r]], tree->weight, margins + r * outputs);
        }
        return;
    }
    const float *values = block->plan->leaf_values + first_leaf;
    margins += tree->output;
    GBTI_UNROLLED
    for (size_t r = 0; r < count; r++) {
        margins[r * outputs] += values[leaves[r]];
    }
}
