/* Reading a matrix by rows, whatever its layout.
 *
 * A row of a CSC matrix would cost a search in every column. So such a matrix is transposed to CSR,
 * a slice of rows at a time, in scratch of a bounded size. Any other matrix is its own one slice.
 */

#define GBTI_SLICE_ENTRIES GBTI_TUNED((size_t)1 << 17, 40)

static size_t gbti_sliced_column(const gbti_slices *slices, size_t i) {
    return slices->columns ? slices->columns[i] : i;
}

/* If `columns` is not null, the slices need hold only the `count` that it lists, in ascending
 * order. When they have been read, `slices->cursors` is the one block of `heap` to free. */
static gbt_status gbti_open_slices_of(gbti_heap *heap, const gbt_matrix *x, const uint32_t *columns,
                                      size_t count, gbti_slices *slices, gbt_error *error) {
    memset(slices, 0, sizeof *slices);
    slices->whole = x;
    if (!gbti_has_sparse_columns(x) || x->rows == 0) {
        return GBT_OK;
    }
    slices->columns = columns;
    slices->column_count = count;
    /* An entry for each column holds any row, and keeps the visits to the columns cheap per entry.
     */
    slices->capacity = gbti_min(gbti_max(GBTI_SLICE_ENTRIES, count), gbti_stored_values(x));
    GBTI_TRY(GBTI_CALLOC(heap, slices->cursors, count + x->rows + 1 + 2 * slices->capacity, error));
    slices->starts = slices->cursors + count;
    slices->indices = slices->starts + x->rows + 1;
    slices->values = (float *)(void *)(slices->indices + slices->capacity);
    for (size_t i = 0; i < count; i++) {
        size_t column = gbti_sliced_column(slices, i);
        size_t end = gbti_line_start(x, column + 1);
        for (size_t entry = gbti_line_start(x, column); entry < end; entry++) {
            slices->starts[gbti_entry_index(x, entry) + 1]++;
        }
    }
    return GBT_OK;
}

static inline gbt_status gbti_open_slices(gbti_heap *heap, const gbt_matrix *x, gbti_slices *slices,
                                          gbt_error *error) {
    return gbti_open_slices_of(heap, x, NULL, x->columns, slices, error);
}

/* Takes as many rows as fit, and returns the row after them. `starts[row + 1]` changes from a
 * row's length to its start, and filling the row then advances it to the row's end. */
static size_t gbti_measure_slice(const gbti_slices *slices) {
    size_t row = slices->first_row;
    size_t used = 0;
    slices->starts[row] = 0;
    for (; row < slices->whole->rows && used + slices->starts[row + 1] <= slices->capacity; row++) {
        size_t length = slices->starts[row + 1];
        slices->starts[row + 1] = (uint32_t)used;
        used += length;
    }
    return row;
}

static void gbti_fill_slice(const gbti_slices *slices, size_t end_row) {
    const gbt_matrix *x = slices->whole;
    for (size_t i = 0; i < slices->column_count; i++) {
        size_t column = gbti_sliced_column(slices, i);
        size_t start = gbti_line_start(x, column);
        size_t end = gbti_line_start(x, column + 1);
        size_t entry = start + slices->cursors[i];
        for (; entry < end && gbti_entry_index(x, entry) < end_row; entry++) {
            uint32_t place = slices->starts[gbti_entry_index(x, entry) + 1]++;
            slices->indices[place] = (uint32_t)column;
            slices->values[place] = gbti_entry_value(x, column, entry);
        }
        slices->cursors[i] = (uint32_t)(entry - start);
    }
}

/* Moves on to the next slice, and returns false after the last. */
static bool gbti_next_slice(gbti_slices *slices) {
    slices->first_row += slices->x.rows;
    if (slices->first_row == slices->whole->rows) {
        return false;
    }
    slices->x = *slices->whole;
    if (slices->cursors) {
        size_t end_row = gbti_measure_slice(slices);
        gbti_fill_slice(slices, end_row);
        gbt_sparse arrays = {slices->starts + slices->first_row,
                             GBT_U32,
                             slices->indices,
                             GBT_U32,
                             slices->values,
                             GBT_F32};
        slices->x = gbt_csr(arrays, end_row - slices->first_row, slices->x.columns);
    }
    return true;
}

/* Reads the present values of rows, which must be asked for in ascending order. */
typedef struct gbti_row_reader {
    gbti_slices slices;
    gbti_row_entries entries;
} gbti_row_reader;

static inline gbt_status gbti_open_rows(gbti_heap *heap, const gbt_matrix *x,
                                        gbti_row_reader *reader, gbt_error *error) {
    GBTI_TRY(gbti_alloc_row_entries(heap, x->columns, &reader->entries, error));
    return gbti_open_slices(heap, x, &reader->slices, error);
}

/* Fills `reader->entries`, and returns how many there are. */
static inline size_t gbti_read_row(gbti_row_reader *reader, size_t row) {
    gbti_slices *slices = &reader->slices;
    while (row >= slices->first_row + slices->x.rows) {
        gbti_next_slice(slices);
    }
    return gbti_matrix_row_entries(&slices->x, row - slices->first_row, reader->entries);
}

static inline void gbti_close_rows(gbti_heap *heap, const gbti_row_reader *reader) {
    gbti_free(heap, reader->slices.cursors);
    gbti_free(heap, reader->entries.values);
    gbti_free(heap, reader->entries.columns);
}
