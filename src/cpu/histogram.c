/* Sums rows' gradients by bin, for one group of features. Most of training's time is spent here. */

/* So many features go through a block together, and their cells fit the first-level cache. */
#define GBTI_FEATURES_AT_ONCE 8
/* So many rows are added between two looks ahead. */
#define GBTI_RUN_ROWS GBTI_TUNED(32, 6)

/* `width` is a constant wherever this is inlined. */
GBTI_INLINED void gbti_add_staged_lanes(const gbti_group_sum *sum, const uint8_t *lanes,
                                        size_t width, size_t begin, size_t end) {
    const gbti_stage *stage = sum->stage;
    int64_t *cells = (int64_t *)(void *)sum->cells;
    size_t picked[GBTI_FEATURES_AT_ONCE];
    GBTI_UNROLLED
    for (size_t k = 0; k < width; k++) {
        picked[k] = lanes[k];
    }
    for (size_t i = begin; i < end; i++) {
        gbti_cell amount = gbti_load_cell(&stage->amounts[i]);
        const uint16_t *places = stage->places[i];
        GBTI_UNROLLED
        for (size_t k = 0; k < width; k++) {
            gbti_add_to_cell(cells + places[picked[k]], amount);
        }
    }
}

static void gbti_add_staged_run(const gbti_group_sum *sum, const uint8_t *lanes, size_t width,
                                size_t begin, size_t end) {
    switch (width) {
    case 8:
        gbti_add_staged_lanes(sum, lanes, 8, begin, end);
        break;
    case 7:
        gbti_add_staged_lanes(sum, lanes, 7, begin, end);
        break;
    case 6:
        gbti_add_staged_lanes(sum, lanes, 6, begin, end);
        break;
    case 5:
        gbti_add_staged_lanes(sum, lanes, 5, begin, end);
        break;
    case 4:
        gbti_add_staged_lanes(sum, lanes, 4, begin, end);
        break;
    default:
        for (size_t k = 0; k < width; k++) {
            gbti_add_staged_lanes(sum, lanes + k, 1, begin, end);
        }
    }
}

/* Passes are of about the same width, since a narrow one would wait on its own stores. */
static void gbti_add_byte_rows(const gbti_group_sum *sum, gbti_blocks *blocks) {
    size_t count = blocks->now.count;
    size_t run_rows = sum->looks_ahead ? GBTI_RUN_ROWS : count;
    size_t passes = gbti_divide_up(sum->lane_count, GBTI_FEATURES_AT_ONCE);
    size_t asked_each_run = gbti_divide_up(run_rows, passes);
    gbti_stage_rows(sum, blocks->now);
    for (size_t lane = 0; passes > 0; passes--) {
        size_t width = (sum->lane_count - lane) / passes;
        for (size_t begin = 0; begin < count; begin += run_rows) {
            gbti_look_ahead(sum, blocks, asked_each_run);
            gbti_add_staged_run(sum, sum->lanes + lane, width, begin,
                                gbti_min(begin + run_rows, count));
        }
        lane += width;
    }
}

/* Their places would not fit a stage, and such features are few. */
static void gbti_add_two_byte_rows(const gbti_group_sum *sum, gbti_row_block block) {
    const uint32_t *rows = block.rows;
    gbti_bin_column stored = sum->group->rows;
    for (size_t i = 0; i < block.count; i++) {
        const uint8_t *bins = gbti_fetch_row(stored, sum->units, rows + i);
        gbti_cell amount = gbti_cell_of_units(sum->units[rows[i]]);
        for (size_t k = 0; k < sum->lane_count; k++) {
            size_t lane = sum->lanes[k];
            size_t cell = sum->first_cells[lane] + gbti_two_byte_bin(bins + 2 * lane);
            gbti_add_to_cell(sum->cells + cell, amount);
        }
    }
}

/* A row's start is asked for early enough to ask for its cells in turn. */
static void gbti_add_sparse_rows(const gbti_group_sum *sum, gbti_row_block block) {
    const uint32_t *rows = block.rows;
    const uint32_t *starts = sum->group->row_starts;
    const uint32_t *row_cells = sum->group->row_cells;
    gbti_pair *cells = sum->cells;
    for (size_t i = 0; i < block.count; i++) {
        gbti_prefetch(starts + rows[i + GBTI_PREFETCH_ROWS / 2]);
        gbti_prefetch(sum->units + rows[i + GBTI_PREFETCH_ROWS / 2]);
        gbti_prefetch(row_cells + starts[rows[i + GBTI_PREFETCH_ROWS / 4]]);
        gbti_prefetch(row_cells + starts[rows[i + GBTI_PREFETCH_ROWS / 4] + 1]);
        gbti_cell amount = gbti_cell_of_units(sum->units[rows[i]]);
        for (size_t entry = starts[rows[i]], end = starts[rows[i] + 1]; entry < end; entry++) {
            gbti_add_to_cell(cells + row_cells[entry], amount);
        }
    }
}

/* Adds the cursor's rows to the cells. */
static void gbti_sum_rows(const gbti_group_sum *sum, gbti_row_cursor cursor) {
    gbti_storage storage = sum->group->storage;
    if (storage != GBTI_SPARSE && sum->lane_count == 0) {
        return;
    }
    gbti_blocks blocks = gbti_blocks_of(cursor, sum->stage);
    while (gbti_move_to_next_block(&blocks, sum->stage)) {
        if (storage == GBTI_SPARSE) {
            gbti_add_sparse_rows(sum, blocks.now);
        } else if (storage == GBTI_TWO_BYTES) {
            gbti_add_two_byte_rows(sum, blocks.now);
        } else {
            gbti_add_byte_rows(sum, &blocks);
        }
    }
}
