/* gbt_predict and gbt_shap: these check a call and pass it to a device, a slice of rows at a
 * time. */

/* Finding the default number of threads takes system calls. A batch of one block skips them if the
 * model has at most this many trees. */
#define GBTI_TREES_WORTH_THREADS 2000

typedef struct gbti_serve_call {
    const gbt_model *model;
    gbti_request *request;
    bool explains;
    bool for_link; /* see gbti_request_scaling */
    const gbt_matrix *x;
    float *out;
} gbti_serve_call;

static int gbti_call_threads(const gbti_serve_call *job) {
    size_t trees = job->request->end_tree - job->request->first_tree;
    bool few_rows = job->explains || trees > GBTI_TREES_WORTH_THREADS
                        ? job->x->rows <= GBTI_SHAP_LANES
                        : job->x->rows <= GBTI_SIMD_BLOCK_ROWS;
    return few_rows && job->request->options.nthread <= 0 ? 1 : job->request->options.nthread;
}

/* Values in a GPU's memory are converted there, so the call must say how. */
static gbt_status gbti_set_device_input(const gbti_model_input *input,
                                        gbti_predict_call *device_call, gbt_error *error) {
    if (!gbti_is_on_gpu(&device_call->x) || !gbti_changes_values(input)) {
        return GBT_OK;
    }
    gbti_feature_input *features = NULL;
    GBTI_TRY(GBTI_CALLOC(device_call->ctx.heap, features, device_call->x.columns, error));
    for (size_t f = 0; f < device_call->x.columns; f++) {
        features[f] = gbti_input_of_feature(input, f);
        device_call->input_threshold_count += features[f].threshold_count;
    }
    device_call->input = &input->rules;
    device_call->input_features = features;
    return GBT_OK;
}

static gbt_status gbti_call_device(const gbti_serve_call *job, const gbt_predictor *predictor,
                                   const gbti_model_input *input, gbti_predict_call *device_call,
                                   gbt_error *error) {
    GBTI_TRY(gbti_set_device_input(input, device_call, error));
    const gbti_predictor_ops *ops = gbti_predictor_ops_of(predictor);
    void *session = input->rules.ranks ? predictor->ranked.session : predictor->model.session;
    return job->explains ? ops->explain(session, device_call, error)
                         : ops->predict(session, device_call, error);
}

static gbt_status gbti_plan_model_shap(gbti_heap *heap, const gbt_model *model, size_t first_tree,
                                       size_t end_tree, gbt_shap_kind kind, gbti_shap_plan *plan,
                                       gbt_error *error) {
    return gbti_plan_shap(heap, &model->forest, model->layout->used.count, first_tree, end_tree,
                          kind, plan, error);
}

/* Each slice frees its scratch memory before the next one starts. */
static gbt_status gbti_predict_slice(const gbti_serve_call *job, const gbt_predictor *predictor,
                                     const gbti_slice_reader *reader, const gbti_context *ctx,
                                     gbt_error *error) {
    const gbt_predict_options *options = &job->request->options;
    size_t first_row = reader->slices.first_row;
    const float *base_margin = options->base_margin;
    gbti_heap scratch = gbti_heap_within(ctx->heap);
    gbti_predict_call device_call = {
        job->request->first_tree,
        job->request->end_tree,
        options->output,
        options->shap,
        reader->used != NULL,
        gbti_is_on_gpu(job->x),
        base_margin ? base_margin + first_row * job->model->objective.outputs : NULL,
        job->out + first_row * job->request->row_size,
        job->request->row_size,
        gbti_plan_model_shap,
        *ctx,
        reader->x,
        job->request->scaling,
        NULL,
        NULL,
        0};
    device_call.ctx.heap = &scratch;
    gbt_status status = gbti_call_device(job, predictor, reader->input, &device_call, error);
    gbti_heap_destroy(&scratch);
    return status;
}

static gbt_status gbti_predict_slices(const gbti_serve_call *job, const gbt_predictor *predictor,
                                      gbti_heap *heap, gbt_error *error) {
    gbti_context ctx = gbti_make_context(heap, gbti_call_threads(job), job->request->options.jobs);
    const gbti_feature_list *used =
        job->explains ? NULL : gbti_narrowed_features(job->model->layout, job->x);
    gbt_matrix x = *job->x;
    gbti_slice_reader reader;
    GBTI_TRY(gbti_download_if_sparse(heap, &x, error));
    gbti_model_input input;
    gbti_open_model_input(job->model, &x, &input);
    x = gbti_input_matrix(&input);
    GBTI_TRY(gbti_open_slice_reader(heap, &x, used, &reader, error));
    reader.input = &input;
    while (gbti_read_next_slice(&reader)) {
        GBTI_TRY(gbti_predict_slice(job, predictor, &reader, &ctx, error));
    }
    return GBT_OK;
}

static gbt_status gbti_dispatch_call(const gbti_serve_call *job, gbti_heap *heap,
                                     gbt_error *error) {
    gbti_request_scaling(job->model, job->request, job->for_link);
    if (gbti_is_view(job->model)) {
        return gbti_predict_view_batch(job->model, job->request, job->x, job->out, heap, error);
    }
    const gbt_predictor *predictor = job->request->options.predictor;
    gbt_predictor on_cpu;
    if (!predictor) {
        gbt_device cpu = {GBT_CPU, 0};
        gbti_init_predictor(&on_cpu, job->model, cpu);
        predictor = &on_cpu;
    }
    return gbti_predict_slices(job, predictor, heap, error);
}

static gbt_status gbti_check_and_predict(const gbti_serve_call *job, size_t out_count,
                                         gbt_error *error) {
    const gbt_predictor *predictor = job->request->options.predictor;
    if (predictor && predictor->model.parts.whole != job->model) {
        return gbti_fail(error, GBT_ERROR_ARGUMENT, "the predictor was made from another model");
    }
    GBTI_TRY(gbti_matrix_check_anywhere(job->x, error));
    gbt_device cpu = {GBT_CPU, 0};
    GBTI_TRY(gbti_check_readable(job->x, predictor ? predictor->device : cpu, error));
    GBTI_TRY(gbti_check_width(job->model, job->x->columns, error));
    GBTI_TRY(gbti_check_out_count(job->request, job->x->rows, job->out, out_count, error));
    if (job->x->rows == 0 || job->request->row_size == 0) {
        return GBT_OK;
    }
    gbti_heap heap = gbti_heap_make(job->request->options.allocator);
    uint64_t mode = gbti_enter_standard_floats();
    gbt_status status = gbti_dispatch_call(job, &heap, error);
    gbti_restore_floats(mode);
    gbti_heap_destroy(&heap);
    return status;
}

GBT_API gbt_status gbt_predict(const gbt_model *model, gbt_matrix x,
                               const gbt_predict_options *options, float *out, size_t out_count,
                               gbt_error *error) {
    gbti_clear_error(error);
    gbti_request request;
    GBTI_TRY(gbti_request_prediction(model, options, &request, error));
    gbti_serve_call job = {model, &request, false, request.options.output == GBT_OUTPUT_VALUE,
                           &x,    out};
    return gbti_check_and_predict(&job, out_count, error);
}

/* Like gbt_predict, but writes the margins as the objective's link takes them: GBT_OUTPUT_MARGIN
 * times LightGBM's sigmoid parameter, if the model has one. */
static inline gbt_status gbti_predict_for_link(const gbt_model *model, gbt_matrix x,
                                               gbt_predict_options options, float *out,
                                               size_t out_count, gbt_error *error) {
    gbti_request request;
    options.output = GBT_OUTPUT_MARGIN;
    GBTI_TRY(gbti_request_prediction(model, &options, &request, error));
    gbti_serve_call job = {model, &request, false, true, &x, out};
    return gbti_check_and_predict(&job, out_count, error);
}

static gbt_status gbti_request_shap(const gbt_model *model, const gbt_predict_options *options,
                                    gbti_request *request, gbt_error *error) {
    GBTI_TRY(gbti_init_request(model, options, request, error));
    GBTI_TRY(gbti_require_loaded(model, error));
    if ((unsigned)request->options.shap > GBT_SHAP_INTERACTIONS) {
        return gbti_fail(error, GBT_ERROR_ARGUMENT, "the options' shap is not a gbt_shap_kind");
    }
    size_t width = model->schema.feature_count + 1;
    size_t height = request->options.shap == GBT_SHAP_INTERACTIONS ? width : 1;
    request->row_size =
        gbti_saturating_mul(gbti_saturating_mul(width, height), model->objective.outputs);
    return GBT_OK;
}

GBT_API size_t gbt_shap_out_count(const gbt_model *model, size_t rows,
                                  const gbt_predict_options *options) {
    gbti_request request;
    if (gbti_request_shap(model, options, &request, NULL) != GBT_OK) {
        return 0;
    }
    return gbti_saturating_mul(rows, request.row_size);
}

GBT_API gbt_status gbt_shap(const gbt_model *model, gbt_matrix x,
                            const gbt_predict_options *options, float *out, size_t out_count,
                            gbt_error *error) {
    gbti_clear_error(error);
    gbti_request request;
    GBTI_TRY(gbti_request_shap(model, options, &request, error));
    GBTI_TRY(gbti_check_covers(&model->forest, request.first_tree, request.end_tree, error));
    gbti_serve_call job = {model, &request, true, false, &x, out};
    return gbti_check_and_predict(&job, out_count, error);
}
