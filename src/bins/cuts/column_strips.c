/* Reads a matrix by columns. Adjacent columns share cache lines, so several are read together, as a
 * strip. */

#define GBTI_MAX_STRIP_WIDTH GBTI_TUNED(16, 3)
#define GBTI_STRIP_ROWS GBTI_TUNED(256, 24)
#define GBTI_STRIP_PREFETCH_ROWS 12
/* Loops of this fixed length become vector instructions at -O2. */
#define GBTI_VALUES_AT_ONCE 8

/* Some rows of a dense strip, column-major. */
typedef struct gbti_strip_block {
    float columns[GBTI_MAX_STRIP_WIDTH][GBTI_STRIP_ROWS];
} gbti_strip_block;

/* Some of a column's values, none of them missing, in the order of their rows. */
typedef struct gbti_entries {
    const float *values;
    const uint32_t *rows;
    size_t count;
} gbti_entries;

/* `strip_column` counts from the strip's first column. */
typedef void (*gbti_entry_visitor)(void *context, size_t strip_column, gbti_entries entries);

/* Here and below, a sparse matrix is CSC or a column view; see column_view.c. */
static size_t gbti_max_column_entries(const gbt_matrix *x, size_t column) {
    return gbti_is_sparse(x) ? gbti_count_entries(x, column, 1) : x->rows;
}

/* How one pass over a matrix is divided among the threads. */
typedef struct gbti_strips {
    const gbt_matrix *x;
    size_t width; /* fills cache lines, unless a thread would get no strip */
    size_t workers;
    gbti_pool pool;
} gbti_strips;

static void gbti_plan_strips(const gbti_context *ctx, const gbt_matrix *x, gbti_strips *strips) {
    strips->x = x;
    strips->pool = gbti_pool_for_work(&ctx->pool, gbti_stored_values(x));
    strips->width =
        gbti_min(gbti_divide_up(x->columns, strips->pool.threads), GBTI_MAX_STRIP_WIDTH);
    strips->workers = gbti_worker_count(&strips->pool, x->columns, strips->width);
}

GBTI_INLINED void gbti_transpose_rows(gbti_tile tile, size_t rows, size_t width,
                                      gbti_strip_block *block) {
    for (size_t i = 0; i < rows; i++) {
        const float *row = tile.values + i * tile.stride;
        const float *later =
            tile.values + gbti_min(i + GBTI_STRIP_PREFETCH_ROWS, rows - 1) * tile.stride;
        gbti_prefetch(later);
        gbti_prefetch(later + width - 1);
        GBTI_UNROLLED
        for (size_t strip_column = 0; strip_column < width; strip_column++) {
            block->columns[strip_column][i] = row[strip_column];
        }
    }
}

static void gbti_read_strip_block(const gbt_matrix *x, gbti_window window,
                                  gbti_strip_block *block) {
    float scratch[GBTI_STRIP_ROWS * GBTI_MAX_STRIP_WIDTH];
    gbti_tile tile = gbti_matrix_tile(x, window, scratch);
    if (window.columns == GBTI_MAX_STRIP_WIDTH) {
        gbti_transpose_rows(tile, window.rows, GBTI_MAX_STRIP_WIDTH, block);
    } else {
        gbti_transpose_rows(tile, window.rows, window.columns, block);
    }
}

static inline bool gbti_any_missing(const float *values, size_t count) {
    uint32_t found[GBTI_VALUES_AT_ONCE] = {0};
    size_t i = 0;
    for (; i + GBTI_VALUES_AT_ONCE <= count; i += GBTI_VALUES_AT_ONCE) {
        for (size_t k = 0; k < GBTI_VALUES_AT_ONCE; k++) {
            found[k] |= gbti_is_missing(values[i + k]);
        }
    }
    uint32_t any = 0;
    for (size_t k = 0; k < GBTI_VALUES_AT_ONCE; k++) {
        any |= found[k] | (i + k < count && gbti_is_missing(values[i + k]));
    }
    return any != 0;
}

/* Removes the missing values in place, and lists the rows of the others. */
static gbti_entries gbti_drop_missing(float *values, gbti_window window, uint32_t *rows) {
    gbti_entries entries = {values, rows, 0};
    for (size_t i = 0; i < window.rows; i++) {
        float value = values[i];
        values[entries.count] = value;
        rows[entries.count] = (uint32_t)(window.first_row + i);
        entries.count += !gbti_is_missing(value);
    }
    return entries;
}

static void gbti_read_dense_strip(const gbt_matrix *x, size_t first, size_t end,
                                  gbti_entry_visitor visit, void *context) {
    gbti_strip_block block;
    uint32_t all_rows[GBTI_STRIP_ROWS];
    uint32_t some_rows[GBTI_STRIP_ROWS];
    for (size_t row = 0; row < x->rows; row += GBTI_STRIP_ROWS) {
        gbti_window window = {row, gbti_min(GBTI_STRIP_ROWS, x->rows - row), first, end - first};
        gbti_read_strip_block(x, window, &block);
        for (uint32_t i = 0; i < GBTI_STRIP_ROWS; i++) {
            all_rows[i] = (uint32_t)row + i;
        }
        for (size_t strip_column = 0; strip_column < window.columns; strip_column++) {
            gbti_entries entries = {block.columns[strip_column], all_rows, window.rows};
            if (gbti_any_missing(entries.values, entries.count)) {
                entries = gbti_drop_missing(block.columns[strip_column], window, some_rows);
            }
            visit(context, strip_column, entries);
        }
    }
}

/* Reads a column's entries from `first` on, as many as a block holds, and returns how many. Their
 * values may be missing. */
static size_t gbti_read_sparse_block(const gbt_matrix *x, size_t column, size_t first,
                                     float *values, uint32_t *rows) {
    size_t count = gbti_min(gbti_line_start(x, column + 1) - first, GBTI_STRIP_ROWS);
    const gbti_column_view *view = gbti_panels_of(x);
    if (view) {
        memmove(rows, view->entry_rows + first, count * sizeof *rows);
        memcpy(values, view->values + (first - gbti_line_start(x, view->first)),
               count * sizeof *values);
        return count;
    }
    for (size_t i = 0; i < count; i++) {
        rows[i] = (uint32_t)gbti_entry_index(x, first + i);
        values[i] = gbti_entry_value(x, column, first + i);
    }
    return count;
}

static void gbti_read_sparse_column(const gbt_matrix *x, size_t column, size_t strip_column,
                                    gbti_entry_visitor visit, void *context) {
    float values[GBTI_STRIP_ROWS];
    uint32_t rows[GBTI_STRIP_ROWS];
    size_t end = gbti_line_start(x, column + 1);
    for (size_t first = gbti_line_start(x, column); first < end; first += GBTI_STRIP_ROWS) {
        size_t count = gbti_read_sparse_block(x, column, first, values, rows);
        gbti_entries entries = {values, rows, 0};
        for (size_t i = 0; i < count; i++) {
            values[entries.count] = values[i];
            rows[entries.count] = rows[i];
            entries.count += !gbti_is_missing(values[i]);
        }
        visit(context, strip_column, entries);
    }
}

/* Calls `visit` with all entries of the columns from `first` to before `end`, a block at a time. */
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

typedef struct gbti_strip_loop {
    gbti_range_job job;
    void *context;
    size_t first;
} gbti_strip_loop;

static void gbti_run_strip(void *context, size_t begin, size_t end, size_t worker) {
    const gbti_strip_loop *loop = (const gbti_strip_loop *)context;
    loop->job(loop->context, loop->first + begin, loop->first + end, worker);
}

/* Runs `job` in parallel on the columns from `first` to before `end`, in strips of at most the
 * planned width. A job may read only the columns of its own strip. */
static void gbti_for_strips(const gbti_strips *strips, size_t first, size_t end, gbti_range_job job,
                            void *context) {
    gbti_column_view *view = gbti_panels_of(strips->x);
    gbti_pool workers = strips->pool;
    workers.threads = strips->workers;

    /* Start at the panel that the last pass left loaded, and wrap around, to save transposing it
     * again. */
    bool loaded = view && gbti_panel_lies_within(view, first, end);
    gbti_strip_loop loop = {job, context, loaded ? view->first : first};
    for (size_t left = end - first; left > 0; loaded = false) {
        if (view && !loaded) {
            gbti_load_panel(&strips->pool, view, loop.first, gbti_min(loop.first + left, end));
        }
        size_t count = (view ? view->end : end) - loop.first;
        gbti_parallel_for(&workers, count,
                          gbti_min(strips->width, gbti_divide_up(count, workers.threads)),
                          gbti_run_strip, &loop);
        left -= count;
        loop.first = loop.first + count < end ? loop.first + count : first;
    }
}
