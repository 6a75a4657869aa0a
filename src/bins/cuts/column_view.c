/* Reads a sparse matrix by columns, without copying all its values.
 *
 * The bins need each column's row numbers anyway, so those of a CSR matrix are transposed straight
 * into their arrays. The values are transposed a panel (a range of columns) at a time, again in
 * each pass. */

#define GBTI_PANELS_PER_PASS 4
#define GBTI_PANEL_PREFETCH_ROWS 8
#define GBTI_SHORT_ROW_ENTRIES GBTI_TUNED(32, 4) /* the hardware prefetches such rows */
#define GBTI_MIN_PANEL_ENTRIES GBTI_TUNED((size_t)1 << 17, 50)
/* Each chunk of rows has a counter per column, so it should have this many entries per column. */
#define GBTI_CHUNK_ENTRIES_PER_COLUMN GBTI_TUNED(16, 1)

/* It must not be moved, since `x` may point to it. */
typedef struct gbti_column_view {
    const gbt_matrix *by_rows;
    uint64_t *entry_starts; /* borrowed: the CSC form, without its values */
    uint32_t *entry_rows;
    size_t listed_columns; /* the columns whose `entry_rows` are filled in */
    size_t chunk_count, chunk_rows;
    size_t *next;      /* per chunk and column: where its next entry goes */
    uint32_t *cursors; /* per row: how many of its entries lie before `end` */

    size_t first, end; /* the panel's columns */
    float *values;
    size_t capacity;

    gbt_matrix x; /* CSC as given, or else GBTI_LAYOUT_PANELS with this view for its values */
} gbti_column_view;

static void gbti_count_chunk_entries(void *context, size_t begin, size_t end, size_t worker) {
    const gbti_column_view *view = (const gbti_column_view *)context;
    const gbt_matrix x = *view->by_rows;
    size_t *counts = view->next + begin / view->chunk_rows * x.columns;
    size_t end_entry = gbti_line_start(&x, end);
    (void)worker;
    for (size_t entry = gbti_line_start(&x, begin); entry < end_entry; entry++) {
        counts[gbti_entry_index(&x, entry)]++;
    }
}

/* A panel reads a short part of each row, which the hardware does not prefetch. This is inlined
 * since GCC drops a call to a function that only prefetches. */
GBTI_INLINED void gbti_prefetch_row(const gbt_matrix *x, size_t row, size_t cursor) {
    size_t entry = gbti_line_start(x, row) + cursor;
    gbti_prefetch((const char *)x->indices + entry * gbti_type_size(x->index_type));
    gbti_prefetch((const char *)x->values + entry * gbti_type_size(x->type));
}

static void gbti_transpose_chunk(void *context, size_t begin, size_t end, size_t worker) {
    const gbti_column_view view = *(const gbti_column_view *)context;
    const gbt_matrix x = *view.by_rows;
    size_t *next = view.next + begin / view.chunk_rows * x.columns;
    size_t first_entry = (size_t)view.entry_starts[view.first];
    uint32_t *rows = view.end > view.listed_columns ? view.entry_rows : NULL;
    size_t row_end = gbti_line_start(&x, begin);
    bool long_rows = gbti_stored_values(&x) / x.rows > GBTI_SHORT_ROW_ENTRIES;
    (void)worker;
    for (size_t row = begin; row < end; row++) {
        if (long_rows) {
            size_t later = gbti_min(row + GBTI_PANEL_PREFETCH_ROWS, end - 1);
            gbti_prefetch_row(&x, later, view.cursors[later]);
        }
        size_t start = row_end;
        row_end = gbti_line_start(&x, row + 1);
        size_t entry = start + view.cursors[row];
        for (; entry < row_end && gbti_entry_index(&x, entry) < view.end; entry++) {
            size_t column = gbti_entry_index(&x, entry);
            if (column < view.first) {
                continue;
            }
            size_t to = next[column]++;
            view.values[to - first_entry] = gbti_entry_value(&x, row, entry);
            if (rows) {
                rows[to] = (uint32_t)row;
            }
        }
        view.cursors[row] = (uint32_t)(entry - start);
    }
}

static bool gbti_panel_lies_within(const gbti_column_view *view, size_t first, size_t end) {
    return first <= view->first && view->first < view->end && view->end <= end;
}

/* Fills the panel with as many of the columns from `first` to before `end` as it holds. */
static void gbti_load_panel(const gbti_pool *pool, gbti_column_view *view, size_t first,
                            size_t end) {
    const uint64_t *starts = view->entry_starts;
    const gbt_matrix *x = view->by_rows;
    if (first < view->end) {
        memset(view->cursors, 0, x->rows * sizeof *view->cursors);
    }
    view->first = first;
    view->end = first;
    while (view->end < end && starts[view->end + 1] - starts[first] <= view->capacity) {
        view->end++;
    }
    if (starts[view->end] > starts[first]) {
        gbti_parallel_for(pool, x->rows, view->chunk_rows, gbti_transpose_chunk, view);
    }
    view->listed_columns = first <= view->listed_columns ? gbti_max(view->listed_columns, view->end)
                                                         : view->listed_columns;

    /* Reset the positions: each chunk has stopped where the next one began. */
    for (size_t column = first; column < view->end; column++) {
        for (size_t chunk = view->chunk_count - 1; chunk > 0; chunk--) {
            size_t *next = view->next + chunk * x->columns + column;
            *next = *(next - x->columns);
        }
        view->next[column] = (size_t)starts[column];
    }
}

/* A column gets the entries of one chunk after another, so its rows ascend. */
static gbt_status gbti_plan_panels(const gbti_context *ctx, gbti_column_view *view,
                                   gbt_error *error) {
    const gbt_matrix *x = view->by_rows;
    size_t entries = gbti_stored_values(x);
    size_t columns = x->columns;
    gbti_pool pool = gbti_pool_for_work(&ctx->pool, entries);
    size_t max_chunks = entries / columns / GBTI_CHUNK_ENTRIES_PER_COLUMN + 1;
    view->chunk_rows = x->rows / gbti_min(pool.threads, max_chunks) + 1;
    view->chunk_count = gbti_max(gbti_divide_up(x->rows, view->chunk_rows), 1);
    GBTI_TRY(GBTI_CALLOC(ctx->heap, view->next, view->chunk_count * columns, error));
    gbti_parallel_for(&pool, x->rows, view->chunk_rows, gbti_count_chunk_entries, view);
    size_t longest = 0;
    uint64_t *starts = view->entry_starts;
    for (size_t column = 0, total = 0; column < columns; column++) {
        for (size_t chunk = 0; chunk < view->chunk_count; chunk++) {
            size_t *next = &view->next[chunk * columns + column];
            size_t count = *next;
            *next = total;
            total += count;
        }
        starts[column + 1] = total;
        longest = gbti_max(longest, total - (size_t)starts[column]);
    }
    /* A panel ends at a whole column. Without space for one more, there could be a small last
     * panel, which would cost another pass over the rows. */
    size_t wanted = entries / GBTI_PANELS_PER_PASS + longest;
    view->capacity = gbti_min(entries, gbti_max(wanted, GBTI_MIN_PANEL_ENTRIES));
    GBTI_TRY(GBTI_CALLOC(ctx->heap, view->cursors, x->rows, error));
    return GBTI_CALLOC(ctx->heap, view->values, view->capacity, error);
}

/* Opens a view of a sparse matrix, and fills in `entry_starts`, which has a zero for each column
 * and one more. `entry_rows` has room for all entries. `view->x` can then be read by
 * gbti_for_strips. */
static gbt_status gbti_open_column_view(const gbti_context *ctx, const gbt_matrix *x,
                                        uint64_t *entry_starts, uint32_t *entry_rows,
                                        gbti_column_view *view, gbt_error *error) {
    memset(view, 0, sizeof *view);
    /* A matrix without rows may have null arrays. */
    if (gbti_has_sparse_columns(x) && x->rows > 0) {
        view->x = *x;
        for (size_t column = 1; column <= x->columns; column++) {
            entry_starts[column] = gbti_count_entries(x, 0, column);
        }
        return GBT_OK;
    }
    view->by_rows = x;
    view->entry_starts = entry_starts;
    view->entry_rows = entry_rows;
    gbt_sparse arrays = {entry_starts, GBT_U64, entry_rows, GBT_U32, view, GBT_F32};
    view->x = gbt_csc(arrays, x->rows, x->columns);
    view->x.layout = GBTI_LAYOUT_PANELS;
    return gbti_plan_panels(ctx, view, error);
}

/* Null unless the matrix is read in panels. */
static gbti_column_view *gbti_panels_of(const gbt_matrix *x) {
    return x->layout == GBTI_LAYOUT_PANELS ? (gbti_column_view *)x->values : NULL;
}

static void gbti_free_panels(gbti_heap *heap, const gbt_matrix *x) {
    const gbti_column_view *view = gbti_panels_of(x);
    if (view) {
        gbti_free(heap, view->next);
        gbti_free(heap, view->cursors);
        gbti_free(heap, view->values);
    }
}
