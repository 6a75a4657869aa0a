/* The training set's present values, column by column, for the updaters that use no bins. */

typedef struct gbti_columns {
    size_t count;
    size_t *starts; /* each column's first entry, and then the total */
    uint32_t *rows;
    uint32_t *keys; /* gbti_sort_key of the values */
} gbti_columns;

/* Moves each column's `next` past its entries, and writes them if there is buffer by now. */
static gbt_status gbti_scatter_column_entries(gbti_heap *heap, const gbt_matrix *x, size_t *next,
                                              gbti_columns *columns, gbt_error *error) {
    gbti_row_reader reader;
    GBTI_TRY(gbti_open_rows(heap, x, &reader, error));
    for (size_t row = 0; row < x->rows; row++) {
        size_t count = gbti_read_row(&reader, row);
        for (size_t i = 0; i < count; i++) {
            size_t entry = next[reader.entries.columns[i]]++;
            if (columns->rows) {
                columns->rows[entry] = (uint32_t)row;
                columns->keys[entry] = gbti_sort_key(reader.entries.values[i]);
            }
        }
    }
    gbti_close_rows(heap, &reader);
    return GBT_OK;
}

/* Each column comes out in the order of its rows. */
static gbt_status gbti_gather_columns(gbt_booster *booster, gbti_columns *columns,
                                      gbt_error *error) {
    gbti_heap *heap = &booster->updater_heap;
    const gbt_matrix *x = &booster->train->set.x;
    GBTI_TRY(gbti_check_values(booster, x, booster->train->category_limits, error));
    size_t *next = NULL;
    columns->count = x->columns;
    GBTI_TRY(GBTI_CALLOC(heap, columns->starts, x->columns + 1, error));
    GBTI_TRY(GBTI_CALLOC(heap, next, x->columns, error));
    GBTI_TRY(gbti_scatter_column_entries(heap, x, next, columns, error));
    for (size_t i = 0; i < x->columns; i++) {
        columns->starts[i + 1] = columns->starts[i] + next[i];
        next[i] = columns->starts[i];
    }
    GBTI_TRY(GBTI_CALLOC(heap, columns->rows, columns->starts[x->columns], error));
    GBTI_TRY(GBTI_CALLOC(heap, columns->keys, columns->starts[x->columns], error));
    return gbti_scatter_column_entries(heap, x, next, columns, error);
}

typedef struct gbti_column_sort {
    gbti_columns *columns;
    uint32_t *scratch; /* per worker, two entries for each row */
    size_t rows;
} gbti_column_sort;

static void gbti_sort_some_columns(void *context, size_t begin, size_t end, size_t worker) {
    const gbti_column_sort *job = (const gbti_column_sort *)context;
    const gbti_columns *columns = job->columns;
    uint32_t *buffer = job->scratch + 2 * job->rows * worker;
    gbti_sort_items scratch = {buffer, buffer + job->rows};
    for (size_t i = begin; i < end; i++) {
        size_t start = columns->starts[i];
        gbti_sort_items items = {columns->keys + start, columns->rows + start};
        gbti_sort_keys(items, scratch, columns->starts[i + 1] - start);
    }
}

static gbt_status gbti_sort_columns(const gbti_context *ctx, gbti_columns *columns, size_t rows,
                                    gbt_error *error) {
    gbti_pool pool = gbti_pool_for_work(&ctx->pool, columns->starts[columns->count]);
    gbti_column_sort job = {columns, NULL, rows};
    size_t workers = gbti_worker_count(&pool, columns->count, 1);
    GBTI_TRY(GBTI_CALLOC(ctx->heap, job.scratch, gbti_saturating_mul(2 * workers, rows), error));
    gbti_parallel_for(&pool, columns->count, 1, gbti_sort_some_columns, &job);
    gbti_free(ctx->heap, job.scratch);
    return GBT_OK;
}
