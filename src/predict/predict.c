/* gbt_predict, and making a model ready for it. */

/* Readers and the trainer call this last. */
static inline gbt_status gbti_model_finish(gbt_model *model, gbt_error *error) {
    return gbti_model_check(model, error);
}

typedef struct gbti_prediction {
    const gbt_model *model;
    gbti_request request;
    const gbt_matrix *x;
    float *out;
    float *rows; /* one per worker */
} gbti_prediction;

static void gbti_predict_block(void *context, size_t begin, size_t end, size_t worker) {
    const gbti_prediction *prediction = (const gbti_prediction *)context;
    const gbt_model *model = prediction->model;
    float *row = prediction->rows + worker * prediction->x->columns;
    for (size_t r = begin; r < end; r++) {
        gbti_request request = prediction->request;
        request.options.base_margin = gbti_first_margins(model, &request, r);
        gbti_matrix_copy_rows(prediction->x, r, 1, row);
        gbti_answer_row(model, &request, row, prediction->out + r * request.row_size);
    }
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
    gbti_heap heap = gbti_heap_make(request.options.allocator);
    gbti_pool pool = gbti_pool_make(request.options.threads, request.options.jobs);
    float *rows = (float *)gbti_alloc(&heap, x.columns, pool.threads * sizeof(float));
    if (!rows) {
        return gbti_out_of_memory(&heap, error);
    }
    gbti_prediction prediction = {model, request, &x, out, rows};
    gbti_parallel_for(&pool, x.rows, 256, gbti_predict_block, &prediction);
    gbti_heap_destroy(heap);
    return GBT_OK;
}
