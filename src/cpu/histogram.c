/* Sums rows' gradients by bin, for one group of features. Most of training's time is spent here. */

#define GBTI_HISTOGRAM_ROWS GBTI_TUNED(1024, 20)
#define GBTI_PREFETCH_ROWS 24
/* One cache line more than a byte can reach, so that the features' first bins share no cache set.
 */
#define GBTI_TRAY_STRIDE (GBTI_BYTE_BINS + GBTI_CELLS_PER_LINE)
#define GBTI_TRAY_CELLS ((size_t)GBTI_GROUP_BYTES * GBTI_TRAY_STRIDE)

/* Rows to add. The list goes on for GBTI_PREFETCH_ROWS valid rows more. */
typedef struct gbti_row_block {
    const uint32_t *rows;
    size_t count;
    const gbti_gradient *units; /* whole numbers */
} gbti_row_block;

static inline gbti_pair gbti_pair_of_units(gbti_gradient units) {
    gbti_pair pair = {(int64_t)units.g, (int64_t)units.h};
    return pair;
}

/* One 128-bit addition where the compiler has vectors. */
static inline void gbti_add_to_cell(gbti_pair *cell, gbti_pair amount) {
#ifdef __GNUC__
    typedef int64_t gbti_lanes __attribute__((vector_size(sizeof(gbti_pair)), may_alias));
    gbti_lanes lanes = {amount.g, amount.h};
    *(gbti_lanes *)(void *)cell += lanes;
#else
    *cell = gbti_pair_add(*cell, amount);
#endif
}

/* Returns the bins of the block's row `i`, and asks for those of a later one. */
static inline const uint8_t *gbti_fetch_row(gbti_bin_column stored, gbti_row_block block,
                                            size_t i) {
    size_t later = block.rows[i + GBTI_PREFETCH_ROWS];
    gbti_prefetch(stored.bytes + later * stored.stride);
    gbti_prefetch(block.units + later);
    return stored.bytes + block.rows[i] * stored.stride;
}

/* In a tray every feature has the same number of cells, so that finding one takes no look-up. */
static void gbti_add_rows_to_tray(const gbti_group *group, gbti_row_block block, gbti_pair *tray) {
    gbti_bin_column stored = group->rows;
    size_t features = group->feature_count;
    for (size_t i = 0; i < block.count; i++) {
        const uint8_t *bins = gbti_fetch_row(stored, block, i);
        const uint8_t *end = bins + features;
        gbti_pair amount = gbti_pair_of_units(block.units[block.rows[i]]);
        gbti_pair *cells = tray;
        for (; end - bins >= 4; bins += 4, cells += 4 * (size_t)GBTI_TRAY_STRIDE) {
            GBTI_UNROLLED
            for (size_t k = 0; k < 4; k++) {
                gbti_add_to_cell(cells + k * GBTI_TRAY_STRIDE + bins[k], amount);
            }
        }
        for (; bins < end; bins++, cells += GBTI_TRAY_STRIDE) {
            gbti_add_to_cell(cells + *bins, amount);
        }
    }
}

/* Moves the sums to the group's cells, and leaves zeroes. */
static void gbti_empty_tray(const gbti_binned *binned, const gbti_group *group, gbti_pair *tray,
                            gbti_pair *cells) {
    for (size_t i = 0; i < group->feature_count; i++, tray += GBTI_TRAY_STRIDE) {
        const gbti_binned_feature *feature = &binned->features[group->features[i]];
        size_t bytes = gbti_feature_cells(feature) * sizeof *tray;
        memcpy(cells + feature->first_cell, tray, bytes);
        memset(tray, 0, bytes);
    }
}

static void gbti_add_two_byte_rows(const gbti_binned *binned, const gbti_group *group,
                                   gbti_row_block block, gbti_pair *cells) {
    gbti_bin_column stored = group->rows;
    size_t features = group->feature_count;
    gbti_pair *feature_cells[GBTI_GROUP_BYTES / 2];
    for (size_t k = 0; k < features; k++) {
        feature_cells[k] = cells + binned->features[group->features[k]].first_cell;
    }
    for (size_t i = 0; i < block.count; i++) {
        const uint8_t *bins = gbti_fetch_row(stored, block, i);
        gbti_pair amount = gbti_pair_of_units(block.units[block.rows[i]]);
        for (size_t k = 0; k < features; k++) {
            gbti_add_to_cell(feature_cells[k] + gbti_two_byte_bin(bins + 2 * k), amount);
        }
    }
}

/* Sets a group's cells to the sums of the cursor's rows. `tray` is all zeroes before and after. */
static void gbti_sum_rows(const gbti_binned *binned, const gbti_group *group,
                          const gbti_gradient *units, gbti_row_cursor cursor, gbti_pair *tray,
                          gbti_pair *cells) {
    uint32_t rows[GBTI_HISTOGRAM_ROWS + GBTI_PREFETCH_ROWS];
    if (group->storage != GBTI_ONE_BYTE) {
        memset(cells, 0, group->cell_count * sizeof *cells);
    }
    while (cursor.left > 0) {
        gbti_row_block block = {rows, gbti_next_rows(&cursor, rows, GBTI_HISTOGRAM_ROWS), units};
        memset(rows + block.count, 0, GBTI_PREFETCH_ROWS * sizeof *rows);
        if (group->storage == GBTI_ONE_BYTE) {
            gbti_add_rows_to_tray(group, block, tray);
        } else {
            gbti_add_two_byte_rows(binned, group, block, cells);
        }
    }
    if (group->storage == GBTI_ONE_BYTE) {
        gbti_empty_tray(binned, group, tray, cells);
    }
}

static void gbti_add_cells(gbti_pair *cells, const gbti_pair *others, size_t count) {
    for (size_t i = 0; i < count; i++) {
        gbti_add_to_cell(&cells[i], others[i]);
    }
}

static void gbti_subtract_cells(gbti_pair *cells, const gbti_pair *others, size_t count) {
    for (size_t i = 0; i < count; i++) {
        gbti_pair negated = {-others[i].g, -others[i].h};
        gbti_add_to_cell(&cells[i], negated);
    }
}
