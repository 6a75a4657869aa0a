/* Turning a block of rows into the sweep's columns of bytes, and its leaves into margins. */

#define GBTI_CLIMBERS 8

/* Searches for several keys at once, without branches. */
static inline void gbti_climb(const uint32_t *bars, size_t size, const uint32_t *keys,
                              uint8_t *ranks) {
    size_t reached[GBTI_CLIMBERS];
    GBTI_UNROLLED
    for (size_t i = 0; i < GBTI_CLIMBERS; i++) {
        reached[i] = 1;
    }
    for (size_t width = 1; width < size; width *= 2) {
        GBTI_UNROLLED
        for (size_t i = 0; i < GBTI_CLIMBERS; i++) {
            reached[i] += reached[i] + (bars[reached[i]] < keys[i]);
        }
    }
    GBTI_UNROLLED
    for (size_t i = 0; i < GBTI_CLIMBERS; i++) {
        ranks[i] = (uint8_t)(reached[i] - size);
    }
}

/* Has no branch and a fixed length, so that compilers make vectors of it. */
static void gbti_spread_ranks(const uint32_t *keys, const uint8_t *ranks, int8_t *pair) {
    int8_t bytes[2][GBTI_SWEEP_ROWS];
    for (size_t r = 0; r < GBTI_SWEEP_ROWS; r++) {
        uint8_t rank = (uint8_t)(ranks[r] | (keys[r] == UINT32_MAX ? UINT8_MAX : 0));
        bytes[0][r] = (int8_t)(INT8_MIN + rank);
        bytes[1][r] = (int8_t)(INT8_MIN + (uint8_t)(rank + 1));
    }
    memcpy(pair, bytes, sizeof bytes);
}

static void gbti_fill_ladder_columns(const gbti_sweep_plan *plan, const gbti_rows *rows,
                                     int8_t *columns) {
    uint32_t keys[GBTI_SWEEP_ROWS] = {0};
    uint8_t ranks[GBTI_SWEEP_ROWS] = {0};
    for (size_t i = 0; i < plan->ladder_count; i++) {
        const gbti_ladder *ladder = &plan->ladders[i];
        const float *values = rows->values + rows->columns[ladder->rank];
        for (size_t r = 0; r < rows->count; r++) {
            keys[r] = gbti_key_or_top(values[r * rows->stride]);
        }
        for (size_t r = 0; r < rows->count; r += GBTI_CLIMBERS) {
            gbti_climb(plan->bars + ladder->first_bar, ladder->size, keys + r, ranks + r);
        }
        gbti_spread_ranks(keys, ranks, columns + (size_t)ladder->column * GBTI_SWEEP_ROWS);
    }
}

/* A value's place in a set table, or else a place beyond every table. */
static uint32_t gbti_place_in_table(float value, uint32_t test) {
    if (gbti_is_missing(value)) {
        return 0;
    }
    return gbti_is_code(value, test) ? (uint32_t)value + 1 : UINT32_MAX;
}

static void gbti_fill_table_columns(const gbti_sweep_plan *plan, const gbti_rows *rows,
                                    int8_t *columns) {
    uint32_t places[GBTI_SWEEP_ROWS];
    size_t count = rows->count;
    for (size_t i = 0; i < plan->table_count; i++) {
        gbti_set_table table = plan->tables[i];
        if (i == 0 || table.rank != plan->tables[i - 1].rank) {
            const float *values = rows->values + rows->columns[table.rank];
            for (size_t r = 0; r < count; r++) {
                places[r] = gbti_place_in_table(values[r * rows->stride], plan->category_flags);
            }
        }
        const int8_t *bytes = plan->table_bytes + table.first_byte;
        int8_t *column = columns + (size_t)table.column * GBTI_SWEEP_ROWS;
        GBTI_UNROLLED
        for (size_t r = 0; r < count; r++) {
            column[r] = bytes[places[r] < table.last ? places[r] : table.last];
        }
        memset(column + count, 0, GBTI_SWEEP_ROWS - count);
    }
}

/* A block of rows in the form that the sweep reads. */
typedef struct gbti_swept_block {
    const gbti_sweep_plan *plan;
    const gbti_rows *rows;
    const int8_t *columns;
} gbti_swept_block;

static gbti_swept_block gbti_fill_columns(const gbti_sweep_plan *plan, const gbti_rows *rows,
                                          int8_t *columns) {
    gbti_fill_ladder_columns(plan, rows, columns);
    gbti_fill_table_columns(plan, rows, columns);
    gbti_swept_block block = {plan, rows, columns};
    return block;
}

/* Numbers each row's leaf from the left, and returns where the plan lists the tree's leaves. */
static size_t gbti_sweep(const gbti_swept_block *block, size_t tree, uint8_t *leaves) {
    const gbti_sweep_plan *plan = block->plan;
    gbti_swept_tree swept = plan->trees[tree];
    const gbti_step *steps = plan->steps + swept.first_step;
    size_t vector_rows = plan->sweeper.vector_rows;
    for (size_t row = 0; row < block->rows->count;) {
        gbti_strip strip = {steps, steps + swept.step_count, block->columns + row, leaves + row};
        bool wide = block->rows->count - row > 2 * vector_rows;
        plan->sweeper.kernel(&strip, wide);
        row += wide ? GBTI_WIDE_STRIP * vector_rows : vector_rows;
    }
    return swept.first_step + tree;
}

static void gbti_add_swept_leaves(const gbti_swept_block *block, size_t index, size_t first_leaf,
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
