/* Reads a sparse matrix by columns, without a copy of its values.
 *
 * The bins list each column's rows anyway. For a CSR matrix those lists are made first, and until
 * an entry is binned, the room for its bin holds its place in its row. That leads back to its
 * value. */

/* Stands for any place from this one on. */
#define GBTI_FAR_PLACE GBTI_TUNED(UINT16_MAX, 3)
/* A share of the rows counts for every column, so it should have this many entries for each. */
#define GBTI_SHARE_ENTRIES_PER_COLUMN GBTI_TUNED(16, 1)

/* It must not move. */
typedef struct gbti_column_view {
    gbt_matrix x; /* of columns */

    const gbt_matrix *by_rows;
    const gbti_binned *binned;
    gbti_computed_entries values;
    size_t share_rows;
    size_t *next; /* per share and column: its count, and then where its next entry goes */
} gbti_column_view;

/* The entries that `binned` lists, as a matrix of columns. */
static gbt_matrix gbti_listed_entries(const gbti_binned *binned,
                                      const gbti_computed_entries *values, size_t rows,
                                      size_t columns) {
    gbt_sparse arrays = {
        binned->entry_starts, GBT_U64, binned->entry_rows, GBT_U32, values, GBT_F32};
    gbt_matrix x = gbt_csc(arrays, rows, columns);
    x.layout = GBTI_LAYOUT_COMPUTED_CSC;
    return x;
}

static float gbti_value_in_its_row(const void *context, size_t column, size_t entry) {
    const gbti_column_view *view = (const gbti_column_view *)context;
    const gbt_matrix *x = view->by_rows;
    size_t row = view->binned->entry_rows[entry];
    size_t place = view->binned->entry_bins[entry];
    size_t found =
        place < GBTI_FAR_PLACE ? gbti_line_start(x, row) + place : gbti_seek_entry(x, row, column);
    return gbti_entry_value(x, row, found);
}

static void gbti_count_share(void *context, size_t begin, size_t end, size_t worker) {
    const gbti_column_view *view = (const gbti_column_view *)context;
    const gbt_matrix x = *view->by_rows;
    size_t *counts = view->next + begin / view->share_rows * x.columns;
    size_t end_entry = gbti_line_start(&x, end);
    (void)worker;
    for (size_t entry = gbti_line_start(&x, begin); entry < end_entry; entry++) {
        counts[gbti_entry_index(&x, entry)]++;
    }
}

static void gbti_list_share(void *context, size_t begin, size_t end, size_t worker) {
    const gbti_column_view *view = (const gbti_column_view *)context;
    const gbt_matrix x = *view->by_rows;
    size_t *next = view->next + begin / view->share_rows * x.columns;
    uint32_t *rows = view->binned->entry_rows;
    uint16_t *places = view->binned->entry_bins;
    (void)worker;
    for (size_t row = begin; row < end; row++) {
        size_t start = gbti_line_start(&x, row);
        size_t length = gbti_line_start(&x, row + 1) - start;
        for (size_t place = 0; place < length; place++) {
            size_t to = next[gbti_entry_index(&x, start + place)]++;
            rows[to] = (uint32_t)row;
            places[to] = (uint16_t)gbti_min(place, GBTI_FAR_PLACE);
        }
    }
}

/* Each column takes the entries of one share of the rows after another, so its rows rise. */
static gbt_status gbti_list_by_columns(const gbti_host *host, gbti_column_view *view,
                                       gbt_error *error) {
    const gbt_matrix *x = view->by_rows;
    gbti_pool pool = gbti_pool_for_matrix(&host->pool, x);
    size_t earned = gbti_stored_values(x) / x->columns / GBTI_SHARE_ENTRIES_PER_COLUMN;
    size_t shares = gbti_min(pool.threads, earned + 1);
    view->share_rows = x->rows / shares + 1;
    GBTI_TRY(GBTI_TAKE(host->heap, view->next, shares * x->columns, error));
    gbti_parallel_for(&pool, x->rows, view->share_rows, gbti_count_share, view);
    size_t total = 0;
    for (size_t column = 0; column < x->columns; column++) {
        for (size_t share = 0; share < shares; share++) {
            size_t count = view->next[share * x->columns + column];
            view->next[share * x->columns + column] = total;
            total += count;
        }
        view->binned->entry_starts[column + 1] = total;
    }
    gbti_parallel_for(&pool, x->rows, view->share_rows, gbti_list_share, view);
    gbti_free(host->heap, view->next);
    return GBT_OK;
}

/* Makes room in `binned` for the entries of a sparse matrix, on the host's heap, and fills in their
 * starts. */
static gbt_status gbti_view_columns(const gbti_host *host, const gbt_matrix *x, gbti_binned *binned,
                                    gbti_column_view *view, gbt_error *error) {
    GBTI_TRY(GBTI_TAKE(host->heap, binned->entry_starts, x->columns + 1, error));
    binned->entry_rows = GBTI_NEW(host->heap, uint32_t, gbti_stored_values(x));
    binned->entry_bins = GBTI_NEW(host->heap, uint16_t, gbti_stored_values(x));
    if (!binned->entry_rows || !binned->entry_bins) {
        return gbti_out_of_memory(host->heap, error);
    }
    /* A matrix without rows need have no arrays. */
    if (gbti_has_sparse_columns(x) && x->rows > 0) {
        view->x = *x;
        for (size_t column = 1; column <= x->columns; column++) {
            binned->entry_starts[column] = gbti_count_entries(x, 0, column);
        }
        return GBT_OK;
    }
    view->by_rows = x;
    view->binned = binned;
    view->values.value = gbti_value_in_its_row;
    view->values.context = view;
    view->x = gbti_listed_entries(binned, &view->values, x->rows, x->columns);
    return gbti_list_by_columns(host, view, error);
}
