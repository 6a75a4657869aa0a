/* Sums rows' gradients by bin, for one group of features. Most of training's time is spent here. */

/* Fewer do not pay for staging their rows. */
#define GBTI_FEWEST_STAGED_LANES 4
/* So many rows are added between two looks ahead. */
#define GBTI_RUN_ROWS GBTI_TUNED(32, 6)

/* `width` is a constant wherever this is inlined. */
GBTI_INLINED void gbti_add_staged_slots(const gbti_group_sum *sum, size_t pass, size_t width,
                                        size_t begin, size_t end) {
    const gbti_staged_places *places = sum->stage->places[pass];
    const gbti_cell *amounts = sum->stage->amounts;
    int64_t *cells = (int64_t *)(void *)sum->cells;
    for (size_t i = begin; i < end; i++) {
        gbti_cell amount = amounts[i];
        uint32_t pairs[GBTI_PASS_SLOTS / 2];
        GBTI_UNROLLED
        for (size_t slot = 0; slot < width; slot += 2) {
            pairs[slot / 2] = places[i].pairs[slot / 2];
        }
        GBTI_UNROLLED
        for (size_t slot = 0; slot < width; slot++) {
            uint32_t pair = pairs[slot / 2];
            gbti_add_to_cell(cells + (slot % 2 ? pair >> 16 : pair & 0xffff), amount);
        }
    }
}

GBTI_INLINED void gbti_add_staged_run(const gbti_group_sum *sum, size_t pass, size_t begin,
                                      size_t end) {
    switch (sum->passes.widths[pass]) {
    case 8:
        gbti_add_staged_slots(sum, pass, 8, begin, end);
        break;
    case 7:
        gbti_add_staged_slots(sum, pass, 7, begin, end);
        break;
    case 6:
        gbti_add_staged_slots(sum, pass, 6, begin, end);
        break;
    case 5:
        gbti_add_staged_slots(sum, pass, 5, begin, end);
        break;
    default:
        gbti_add_staged_slots(sum, pass, 4, begin, end);
    }
}

GBTI_INLINED void gbti_add_staged_rows(const gbti_group_sum *sum, gbti_blocks *blocks) {
    size_t count = blocks->now.count;
    size_t run_rows = sum->looks_ahead ? GBTI_RUN_ROWS : count;
    size_t asked_each_run = gbti_divide_up(run_rows, sum->passes.count);
    for (size_t pass = 0; pass < sum->passes.count; pass++) {
        for (size_t begin = 0; begin < count; begin += run_rows) {
            gbti_look_ahead(sum, blocks, asked_each_run);
            gbti_add_staged_run(sum, pass, begin, gbti_min(begin + run_rows, count));
        }
    }
}

#ifdef GBTI_HAS_AVX2
/* Only for the shorter instructions. */
GBTI_AVX2 static void gbti_add_staged_rows_avx2(const gbti_group_sum *sum, gbti_blocks *blocks) {
    gbti_add_staged_rows(sum, blocks);
}
#endif

static void gbti_add_byte_rows(const gbti_group_sum *sum, gbti_blocks *blocks) {
#ifdef GBTI_HAS_AVX2
    if (gbti_runs_avx2()) {
        gbti_stage_rows_avx2(sum, blocks->now);
        gbti_add_staged_rows_avx2(sum, blocks);
        return;
    }
#endif
    gbti_stage_rows_scalar(sum, blocks->now);
    gbti_add_staged_rows(sum, blocks);
}

/* `width` is a constant wherever this is inlined. */
GBTI_INLINED void gbti_add_unstaged_lanes(const gbti_group_sum *sum, gbti_row_block block,
                                          size_t width) {
    const gbti_gradient_pair *units = sum->units;
    const uint8_t *columns[GBTI_FEWEST_STAGED_LANES];
    gbti_gradient_sum *cells[GBTI_FEWEST_STAGED_LANES];
    size_t stride = 0; /* the same for all of a group's */
    GBTI_UNROLLED
    for (size_t k = 0; k < width; k++) {
        const gbti_binned_feature *feature = &sum->features[sum->group->features[sum->lanes[k]]];
        columns[k] = feature->column.bytes;
        stride = feature->column.stride;
        cells[k] = sum->cells + feature->histogram_offset;
    }
    for (size_t i = 0; i < block.count; i++) {
        size_t row = block.rows[i];
        gbti_cell amount = gbti_cell_of_units(units + row);
        GBTI_UNROLLED
        for (size_t k = 0; k < width; k++) {
            gbti_add_to_cell(cells[k] + columns[k][row * stride], amount);
        }
    }
}

static void gbti_add_unstaged_rows(const gbti_group_sum *sum, gbti_row_block block) {
    switch (sum->lane_count) {
    case 3:
        gbti_add_unstaged_lanes(sum, block, 3);
        break;
    case 2:
        gbti_add_unstaged_lanes(sum, block, 2);
        break;
    default:
        gbti_add_unstaged_lanes(sum, block, 1);
    }
}

/* Their places would not fit a stage, and such features are few. */
static void gbti_add_two_byte_rows(const gbti_group_sum *sum, gbti_row_block block) {
    const uint32_t *rows = block.rows;
    gbti_bin_column stored = sum->group->rows;
    for (size_t i = 0; i < block.count; i++) {
        const uint8_t *bins = gbti_fetch_row(stored, sum->units, rows + i);
        gbti_cell amount = gbti_cell_of_units(sum->units + rows[i]);
        for (size_t k = 0; k < sum->lane_count; k++) {
            size_t lane = sum->lanes[k];
            size_t cell = sum->first_cells[k] + gbti_two_byte_bin(bins + 2 * lane);
            gbti_add_to_cell(sum->cells + cell, amount);
        }
    }
}

/* A row's start is asked for early enough to ask for its cells in turn. */
static void gbti_add_sparse_rows(const gbti_group_sum *sum, gbti_row_block block) {
    const uint32_t *rows = block.rows;
    const uint32_t *starts = sum->group->row_starts;
    const uint32_t *row_bins = sum->group->row_bins;
    gbti_gradient_sum *cells = sum->cells;
    for (size_t i = 0; i < block.count; i++) {
        gbti_prefetch(starts + rows[i + GBTI_PREFETCH_ROWS / 2]);
        gbti_prefetch(sum->units + rows[i + GBTI_PREFETCH_ROWS / 2]);
        gbti_prefetch(row_bins + starts[rows[i + GBTI_PREFETCH_ROWS / 4]]);
        gbti_prefetch(row_bins + starts[rows[i + GBTI_PREFETCH_ROWS / 4] + 1]);
        gbti_cell amount = gbti_cell_of_units(sum->units + rows[i]);
        for (size_t entry = starts[rows[i]], end = starts[rows[i] + 1]; entry < end; entry++) {
            gbti_add_to_cell(cells + row_bins[entry], amount);
        }
    }
}

/* Adds the cursor's rows to the cells. */
static void gbti_sum_rows(const gbti_group_sum *sum, const gbti_row_cursor *cursor) {
    gbti_storage storage = sum->group->storage;
    if (storage != GBTI_SPARSE && sum->lane_count == 0) {
        return;
    }
    gbti_blocks blocks = {*cursor, {NULL, 0}, {NULL, 0}, 0};
    gbti_move_to_next_block(&blocks, sum->stage);
    while (gbti_move_to_next_block(&blocks, sum->stage)) {
        if (storage == GBTI_SPARSE) {
            gbti_add_sparse_rows(sum, blocks.now);
        } else if (storage == GBTI_TWO_BYTES) {
            gbti_add_two_byte_rows(sum, blocks.now);
        } else if (sum->lane_count < GBTI_FEWEST_STAGED_LANES) {
            gbti_add_unstaged_rows(sum, blocks.now);
        } else {
            gbti_add_byte_rows(sum, &blocks);
        }
    }
}
