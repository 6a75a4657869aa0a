/* Predicts a matrix with a view, row by row. Dense rows of floats need no memory. */

#define GBTI_VIEW_TREES_WORTH_A_THREAD GBTI_TUNED(4096, 1)

/* Finding the default number of threads takes system calls, so a single range skips it. */
static gbti_pool gbti_request_pool(const gbti_request *request, size_t count, size_t grain) {
    return gbti_pool_make(count > grain ? request->options.nthread : 1, request->options.jobs);
}

typedef struct gbti_view_batch {
    const gbt_model *model;
    const gbti_request *request;
    const gbt_matrix *x;
    /* One converted row for each worker. Both are null if the matrix is read in place. */
    float *floats;
    double *doubles;
    float *out;
} gbti_view_batch;

/* Returns NaN if the value is the matrix's `missing`. A float is also compared with the model's
 * missing numbers here, because they must be rounded for it and its type is not known later. */
static double gbti_load_for_view(const gbti_row *row, size_t feature, gbt_column source,
                                 double missing) {
    if (gbti_is_wide_type(source.type)) {
        double value = gbti_load_wide((const char *)source.values, source.type);
        return value == missing ? gbti_nan() : value;
    }
    float value = gbti_load_float((const char *)source.values, source.type, missing);
    return gbti_nan_if_listed_missing(row, feature, value);
}

static void gbti_read_sparse_doubles(const gbti_row *row, const gbt_matrix *x, size_t index,
                                     double *out) {
    bool by_rows = x->layout == GBT_LAYOUT_CSR;
    double absent = gbti_absent_value(row->model, x);
    for (size_t f = 0; f < x->columns; f++) {
        out[f] = absent;
    }
    for (size_t i = 0; i < (by_rows ? 1 : x->columns); i++) {
        size_t line = by_rows ? index : i;
        size_t end = by_rows ? gbti_line_start(x, line + 1) : gbti_seek_entry(x, line, index + 1);
        for (size_t entry = gbti_seek_entry(x, line, by_rows ? 0 : index); entry < end; entry++) {
            size_t f = by_rows ? gbti_entry_index(x, entry) : line;
            gbt_column source = {(const char *)x->values + entry * gbti_type_size(x->type), x->type,
                                 0};
            out[f] = gbti_load_for_view(row, f, source, x->missing);
        }
    }
}

static void gbti_read_dense_doubles(const gbti_row *row, const gbt_matrix *x, size_t index,
                                    double *out) {
    gbti_row_span span = gbti_row_span_at(x, index);
    for (size_t f = 0; f < x->columns; f++) {
        gbti_batch_column from = gbti_column_of_span(x, &span, f);
        gbt_column source = gbti_column_from(from.column, span.first);
        if (!gbti_batch_is_valid(&from, span.first)) {
            out[f] = gbti_nan();
        } else if (from.codes) {
            out[f] = from.codes[gbti_load_integer(source.values, source.type, 0)];
        } else {
            out[f] = gbti_load_for_view(row, f, source, x->missing);
        }
    }
}

static gbti_row gbti_read_view_row(const gbti_view_batch *batch, size_t index, size_t worker) {
    const gbt_matrix *x = batch->x;
    gbti_row row = {batch->model, gbti_missing_count_for(batch->model, x), NULL, NULL};
    if (!batch->doubles) {
        gbti_window window = {index, 1, 0, x->columns};
        float *buffer = batch->floats ? batch->floats + worker * x->columns : NULL;
        row.floats = gbti_matrix_tile(x, window, buffer).values;
        return row;
    }
    double *buffer = batch->doubles + worker * x->columns;
    if (gbti_is_sparse(x)) {
        gbti_read_sparse_doubles(&row, x, index, buffer);
    } else {
        gbti_read_dense_doubles(&row, x, index, buffer);
    }
    row.doubles = buffer;
    return row;
}

static void gbti_predict_view_range(void *context, size_t begin, size_t end, size_t worker) {
    const gbti_view_batch *batch = (const gbti_view_batch *)context;
    const float *base_margin = batch->request->options.base_margin;
    gbti_request request = *batch->request;
    for (size_t index = begin; index < end; index++) {
        gbti_row row = gbti_read_view_row(batch, index, worker);
        request.options.base_margin =
            base_margin ? base_margin + index * batch->model->objective.outputs : NULL;
        gbti_write_row_results(&row, &request, batch->out + index * request.row_size);
    }
}

static bool gbti_view_reads_doubles(const gbt_model *model, const gbt_matrix *x) {
    return (gbti_model_compares_doubles(model) && gbti_is_wide(x)) ||
           (gbti_is_sparse(x) && !gbti_is_missing(gbti_absent_value(model, x)));
}

static gbt_status gbti_predict_view_batch(const gbt_model *model, const gbti_request *request,
                                          const gbt_matrix *x, float *out, gbti_heap *heap,
                                          gbt_error *error) {
    gbti_view_batch batch = {model, request, x, NULL, NULL, out};
    size_t grain =
        GBTI_VIEW_TREES_WORTH_A_THREAD / (request->end_tree - request->first_tree + 1) + 1;
    gbti_pool pool = gbti_request_pool(request, x->rows, grain);
    size_t buffer = gbti_saturating_mul(pool.threads, x->columns);
    if (gbti_view_reads_doubles(model, x)) {
        GBTI_TRY(GBTI_CALLOC(heap, batch.doubles, buffer, error));
    } else if (!gbti_is_row_major_floats(x)) {
        GBTI_TRY(GBTI_CALLOC(heap, batch.floats, buffer, error));
    }
    gbti_parallel_for(&pool, x->rows, grain, gbti_predict_view_range, &batch);
    return GBT_OK;
}
