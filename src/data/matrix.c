/* Checking a matrix, and reading its values as floats. */

/* Rows are numbered in 32 bits, and a node keeps two flags beside its feature. */
#define GBTI_MOST_ROWS 0x7fffffffu
#define GBTI_MOST_COLUMNS GBTI_FEATURE_MASK

GBT_API gbt_matrix gbt_dense(const float *values, size_t rows, size_t columns) {
    gbt_matrix x;
    memset(&x, 0, sizeof x);
    x.layout = GBT_LAYOUT_DENSE;
    x.rows = rows;
    x.columns = columns;
    x.missing = gbti_nan();
    x.values = values;
    x.type = GBT_F32;
    x.row_stride = (ptrdiff_t)(columns * sizeof(float));
    x.column_stride = sizeof(float);
    return x;
}

static gbt_status gbti_matrix_check(const gbt_matrix *x, gbt_error *error) {
    if (x->columns == 0 || x->columns > GBTI_MOST_COLUMNS) {
        return gbti_fail(error, GBT_ERROR_ARGUMENT, "the matrix has %zu columns; it needs 1 to %u",
                         x->columns, GBTI_MOST_COLUMNS);
    }
    return x->rows > 0 ? gbti_require(x->values, "the matrix's values pointer", error) : GBT_OK;
}

/* Floats with NaN for missing; row r starts at values + r * stride. */
typedef struct gbti_tile {
    const float *values;
    size_t stride;
} gbti_tile;

/* Points into the matrix where it holds plain floats, and else converts the window into `scratch`,
 * which has room for it. */
static inline gbti_tile gbti_matrix_tile(const gbt_matrix *x, gbti_window window, float *scratch) {
    (void)scratch;
    const float *first = (const float *)x->values + window.first_row * x->columns;
    gbti_tile tile = {first + window.first_column, x->columns};
    return tile;
}

static inline void gbti_matrix_copy_window(const gbt_matrix *x, gbti_window window, float *out) {
    gbti_tile tile = gbti_matrix_tile(x, window, out);
    for (size_t row = 0; tile.values != out && row < window.rows; row++) {
        memcpy(out + row * window.columns, tile.values + row * tile.stride,
               window.columns * sizeof(float));
    }
}

static inline void gbti_matrix_copy_rows(const gbt_matrix *x, size_t first, size_t count,
                                         float *out) {
    gbti_window window = {first, count, 0, x->columns};
    gbti_matrix_copy_window(x, window, out);
}

/* The present values of one row, with room for a whole row. */
typedef struct gbti_row_entries {
    uint32_t *columns;
    float *values;
} gbti_row_entries;

static inline gbt_status gbti_take_row_entries(gbti_heap *heap, size_t columns,
                                               gbti_row_entries *entries, gbt_error *error) {
    GBTI_TRY(GBTI_TAKE(heap, entries->columns, columns, error));
    return GBTI_TAKE(heap, entries->values, columns, error);
}

/* Returns how many there are. */
static inline size_t gbti_matrix_row_entries(const gbt_matrix *x, size_t row,
                                             gbti_row_entries out) {
    gbti_matrix_copy_rows(x, row, 1, out.values);
    size_t count = 0;
    for (uint32_t column = 0; column < x->columns; column++) {
        out.columns[count] = column;
        out.values[count] = out.values[column];
        count += !gbti_is_missing(out.values[column]);
    }
    return count;
}
