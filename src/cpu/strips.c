/* Reads a matrix by columns. Neighbouring columns share cache lines, so they come as a strip. */

#define GBTI_WIDEST_STRIP GBTI_TUNED(16, 3)
#define GBTI_STRIP_ROWS GBTI_TUNED(256, 24)

/* Some of a column's values, none of them missing, in the order of their rows. */
typedef struct gbti_entries {
    const float *values;
    const uint32_t *rows;
    size_t count;
} gbti_entries;

/* `lane` is the column's place in the strip. */
typedef void (*gbti_entry_visitor)(void *context, size_t lane, gbti_entries entries);

static size_t gbti_stored_values(const gbt_matrix *x) {
    return gbti_is_sparse(x) ? gbti_count_entries(x, 0, gbti_line_count(x))
                             : gbti_product(x->rows, x->columns);
}

/* Here and below, a sparse matrix is one of columns from gbti_transpose. */
static size_t gbti_most_entries(const gbt_matrix *x, size_t column) {
    return gbti_is_sparse(x) ? gbti_count_entries(x, column, 1) : x->rows;
}

/* For one pass over the values. */
static gbti_pool gbti_pool_for_matrix(const gbti_pool *pool, const gbt_matrix *x) {
    return gbti_pool_for_work(pool, gbti_stored_values(x));
}

/* Wide enough to use whole cache lines, but not so wide that a thread gets nothing. */
static size_t gbti_strip_width(const gbt_matrix *x, const gbti_pool *pool) {
    return gbti_min(gbti_divide_up(x->columns, pool->threads), GBTI_WIDEST_STRIP);
}

static void gbti_read_sparse_column(const gbt_matrix *x, size_t column, size_t lane,
                                    gbti_entry_visitor visit, void *context) {
    const float *values = (const float *)x->values;
    const uint32_t *rows = (const uint32_t *)x->indices;
    size_t end = gbti_line_start(x, column + 1);
    for (size_t first = gbti_line_start(x, column); first < end;) {
        gbti_entries run = {values + first, rows + first, 0};
        while (first + run.count < end && !gbti_is_missing(run.values[run.count])) {
            run.count++;
        }
        visit(context, lane, run);
        first += run.count + 1;
    }
}

static void gbti_read_dense_strip(const gbt_matrix *x, size_t first, size_t end,
                                  gbti_entry_visitor visit, void *context) {
    float scratch[GBTI_STRIP_ROWS * GBTI_WIDEST_STRIP];
    float values[GBTI_STRIP_ROWS];
    uint32_t rows[GBTI_STRIP_ROWS];
    for (size_t row = 0; row < x->rows; row += GBTI_STRIP_ROWS) {
        gbti_window window = {row, gbti_min(GBTI_STRIP_ROWS, x->rows - row), first, end - first};
        gbti_tile tile = gbti_matrix_tile(x, window, scratch);
        for (size_t lane = 0; lane < window.columns; lane++) {
            size_t count = 0;
            for (size_t i = 0; i < window.rows; i++) {
                float value = tile.values[i * tile.stride + lane];
                values[count] = value;
                rows[count] = (uint32_t)(row + i);
                count += !gbti_is_missing(value);
            }
            gbti_entries entries = {values, rows, count};
            visit(context, lane, entries);
        }
    }
}

/* Shows `visit` all entries of the columns from `first` to before `end`, some at a time. */
static void gbti_read_strip(const gbt_matrix *x, size_t first, size_t end, gbti_entry_visitor visit,
                            void *context) {
    if (!gbti_is_sparse(x)) {
        gbti_read_dense_strip(x, first, end, visit, context);
        return;
    }
    for (size_t column = first; column < end; column++) {
        gbti_read_sparse_column(x, column, column - first, visit, context);
    }
}
