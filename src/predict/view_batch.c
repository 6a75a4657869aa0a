/* Predicting many rows from a view, one by one. Rows of plain floats need no memory. */

#define GBTI_VIEWED_TREES_WORTH_A_THREAD GBTI_TUNED(4096, 1)

/* Finding the default number of threads takes system calls, which a single range is spared. */
static gbti_pool gbti_request_pool(const gbti_request *request, size_t count, size_t grain) {
    return gbti_pool_make(count > grain ? request->options.nthread : 1, request->options.jobs);
}

typedef struct gbti_view_batch {
    const gbt_model *model;
    const gbti_request *request;
    const gbt_matrix *x;
    float *cells; /* a row for each worker, unless the matrix is plain */
    float *out;
} gbti_view_batch;

static void gbti_predict_viewed_range(void *context, size_t begin, size_t end, size_t worker) {
    const gbti_view_batch *batch = (const gbti_view_batch *)context;
    const float *base_margin = batch->request->options.base_margin;
    float *cells = batch->cells ? batch->cells + worker * batch->x->columns : NULL;
    gbti_request request = *batch->request;
    for (size_t row = begin; row < end; row++) {
        gbti_window window = {row, 1, 0, batch->x->columns};
        request.options.base_margin =
            base_margin ? base_margin + row * batch->model->task.outputs : NULL;
        gbti_answer_row(batch->model, &request, gbti_matrix_tile(batch->x, window, cells).values,
                        batch->out + row * request.row_size);
    }
}

static gbt_status gbti_predict_viewed_rows(const gbt_model *model, const gbti_request *request,
                                           const gbt_matrix *x, float *out, gbti_heap *heap,
                                           gbt_error *error) {
    gbti_view_batch batch = {model, request, x, NULL, out};
    size_t grain =
        GBTI_VIEWED_TREES_WORTH_A_THREAD / (request->end_tree - request->first_tree + 1) + 1;
    gbti_pool pool = gbti_request_pool(request, x->rows, grain);
    if (!gbti_is_plain(x)) {
        GBTI_TRY(GBTI_TAKE(heap, batch.cells, gbti_product(pool.threads, x->columns), error));
    }
    gbti_parallel_for(&pool, x->rows, grain, gbti_predict_viewed_range, &batch);
    return GBT_OK;
}
