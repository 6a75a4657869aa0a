/* gbt_predict. */

typedef struct gbti_prediction {
    const gbt_model *model;
    const gbti_request *request;
    gbti_batch batch;
    float *out;
    float *margins; /* a block's worth per worker, if `out` has no room for them; or null */
} gbti_prediction;

static void gbti_predict_block(const gbti_prediction *prediction, size_t first_row, size_t count,
                               size_t worker) {
    const gbt_model *model = prediction->model;
    const gbti_request *request = prediction->request;
    const gbti_batch *batch = &prediction->batch;
    gbti_rows rows = gbti_read_block(batch, first_row, count, worker);
    float *out = prediction->out + first_row * request->row_size;
    if (request->options.output == GBT_OUTPUT_LEAF) {
        gbti_results leaves = {out, request->row_size, true};
        gbti_run_block(batch, &rows, worker, leaves);
        return;
    }
    gbti_results margins = {out, model->task.outputs, false};
    if (prediction->margins) {
        margins.values = prediction->margins + worker * batch->block_rows * margins.size;
    }
    for (size_t r = 0; r < count; r++) {
        gbti_margin_span span = {margins.values + r * margins.size, 0, margins.size};
        gbti_begin_margins(model, request, first_row + r, span);
        if (model->coefficients) {
            gbti_add_linear(model, rows.values + r * rows.stride, span);
        }
    }
    gbti_run_block(batch, &rows, worker, margins);
    for (size_t r = 0; request->options.output == GBT_OUTPUT_VALUE && r < count; r++) {
        gbti_transform(&model->task, margins.values + r * margins.size);
        out[r * request->row_size] = margins.values[r * margins.size];
    }
}

static void gbti_predict_range(void *context, size_t begin, size_t end, size_t worker) {
    const gbti_prediction *prediction = (const gbti_prediction *)context;
    size_t block_rows = prediction->batch.block_rows;
    for (size_t row = begin; row < end; row += block_rows) {
        gbti_predict_block(prediction, row, gbti_min(block_rows, end - row), worker);
    }
}

static gbt_status gbti_predict_rows(const gbt_model *model, const gbti_request *request,
                                    const gbt_matrix *x, float *out, gbti_heap *heap,
                                    gbt_error *error) {
    gbti_prediction prediction = {
        model, request, gbti_batch_make(x, model->layout, request->first_tree, request->end_tree),
        out, NULL};
    gbti_batch *batch = &prediction.batch;
    gbti_pool pool = gbti_request_pool(request, x->rows, batch->grain);
    size_t workers = gbti_worker_count(&pool, x->rows, batch->grain);
    GBTI_TRY(gbti_batch_reserve(batch, heap, workers, error));
    if (request->options.output == GBT_OUTPUT_VALUE && request->row_size < model->task.outputs) {
        size_t count = gbti_product(workers * batch->block_rows, model->task.outputs);
        GBTI_TRY(GBTI_RESERVE(heap, prediction.margins, count, error));
    }
    gbti_parallel_for(&pool, x->rows, batch->grain, gbti_predict_range, &prediction);
    return GBT_OK;
}

GBT_API gbt_status gbt_predict(const gbt_model *model, gbt_matrix x,
                               const gbt_predict_options *options, float *out, size_t out_count,
                               gbt_error *error) {
    gbti_clear_error(error);
    gbti_request request;
    GBTI_TRY(gbti_request_prediction(model, options, &request, error));
    GBTI_TRY(gbti_matrix_check(&x, error));
    GBTI_TRY(gbti_check_width(model, x.columns, error));
    GBTI_TRY(gbti_check_room(&request, x.rows, out, out_count, error));
    if (x.rows == 0 || request.row_size == 0) {
        return GBT_OK;
    }
    gbti_heap heap = gbti_heap_make(request.options.allocator);
    gbt_status status = gbti_is_view(model)
                            ? gbti_predict_viewed_rows(model, &request, &x, out, &heap, error)
                            : gbti_predict_rows(model, &request, &x, out, &heap, error);
    gbti_heap_destroy(heap);
    return status;
}
