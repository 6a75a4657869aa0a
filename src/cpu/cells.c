/* Arithmetic on the cells of histograms. */

/* Added to a whole number below 2^51, this double carries it in its mantissa, as an integer. */
#define GBTI_CARRIER 0x1.8p52

/* One 128-bit operation where the compiler has vectors. Cells are aligned for it. */
#ifdef __GNUC__
typedef int64_t gbti_cell __attribute__((vector_size(sizeof(gbti_pair)), may_alias));

GBTI_INLINED void gbti_add_to_cell(void *cell, gbti_cell amount) {
    *(gbti_cell *)cell += amount;
}

GBTI_INLINED void gbti_take_from_cell(void *cell, gbti_cell amount) {
    *(gbti_cell *)cell -= amount;
}
#else
typedef gbti_pair gbti_cell;

GBTI_INLINED void gbti_add_to_cell(void *cell, gbti_cell amount) {
    *(gbti_cell *)cell = gbti_pair_add(*(gbti_cell *)cell, amount);
}

GBTI_INLINED void gbti_take_from_cell(void *cell, gbti_cell amount) {
    *(gbti_cell *)cell = gbti_pair_subtract(*(gbti_cell *)cell, amount);
}
#endif

GBTI_INLINED gbti_cell gbti_load_cell(const void *cell) {
    return *(const gbti_cell *)cell;
}

GBTI_INLINED gbti_cell gbti_cell_of_units(gbti_gradient units) {
    gbti_cell cell = {(int64_t)units.g, (int64_t)units.h};
    return cell;
}

static inline gbti_pair gbti_total_of_cells(const gbti_pair *cells, size_t count) {
    gbti_pair total = {0, 0};
    for (size_t i = 0; i < count; i++) {
        total = gbti_pair_add(total, cells[i]);
    }
    return total;
}

/* Here and below, `count` makes whole cache lines. */
static void gbti_add_cells(gbti_pair *cells, const gbti_pair *others, size_t count) {
    for (size_t i = 0; i < count; i += GBTI_CELLS_PER_LINE) {
        GBTI_UNROLLED
        for (size_t k = 0; k < GBTI_CELLS_PER_LINE; k++) {
            gbti_add_to_cell(&cells[i + k], gbti_load_cell(&others[i + k]));
        }
    }
}

static void gbti_subtract_cells(gbti_pair *cells, const gbti_pair *others, size_t count) {
    for (size_t i = 0; i < count; i += GBTI_CELLS_PER_LINE) {
        GBTI_UNROLLED
        for (size_t k = 0; k < GBTI_CELLS_PER_LINE; k++) {
            gbti_take_from_cell(&cells[i + k], gbti_load_cell(&others[i + k]));
        }
    }
}
