/* gbt_predict and gbt_shap: checking a call, and handing it to a device. */

/* Finding the default number of threads takes system calls. A batch of one block, on a model of up
 * to this many trees, is spared them. */
#define GBTI_TREES_WORTH_THREADS 2000

typedef struct gbti_call {
    const gbt_model *model;
    gbti_request *request;
    bool explains;
    bool for_link; /* see gbti_request_scaling */
    const gbt_matrix *x;
    float *out;
} gbti_call;

static int gbti_call_threads(const gbti_call *call) {
    size_t trees = call->request->end_tree - call->request->first_tree;
    bool few_rows = call->explains || trees > GBTI_TREES_WORTH_THREADS
                        ? call->x->rows <= GBTI_SHAP_LANES
                        : call->x->rows <= GBTI_SWEEP_ROWS;
    return few_rows && call->request->options.nthread <= 0 ? 1 : call->request->options.nthread;
}

/* A device converts the values that lie in its own memory. */
static gbt_status gbti_describe_input(const gbti_model_input *input, gbti_predict_call *question,
                                      gbt_error *error) {
    if (!gbti_is_on_gpu(&question->x) || !gbti_changes_values(input)) {
        return GBT_OK;
    }
    gbti_feature_input *features = NULL;
    GBTI_TRY(GBTI_CALLOC(question->ctx.heap, features, question->x.columns, error));
    for (size_t f = 0; f < question->x.columns; f++) {
        features[f] = gbti_input_of_feature(input, f);
        question->input_threshold_count += features[f].threshold_count;
    }
    question->input = &input->rules;
    question->input_features = features;
    return GBT_OK;
}

static gbt_status gbti_ask_device(const gbti_call *call, const gbt_predictor *predictor,
                                  const gbti_model_input *input, gbti_predict_call *question,
                                  gbt_error *error) {
    GBTI_TRY(gbti_describe_input(input, question, error));
    const gbti_predictor_ops *server = gbti_predictor_ops_of(predictor);
    void *session = input->rules.ranks ? predictor->ranked.session : predictor->model.session;
    return call->explains ? server->explain(session, question, error)
                          : server->predict(session, question, error);
}

static gbt_status gbti_plan_model_shap(gbti_heap *heap, const gbt_model *model, size_t first_tree,
                                       size_t end_tree, gbt_shap_kind kind, gbti_shap_plan *plan,
                                       gbt_error *error) {
    return gbti_plan_shap(heap, &model->forest, model->layout->used.count, first_tree, end_tree,
                          kind, plan, error);
}

/* The slice's scratch is freed before the next one takes its own. */
static gbt_status gbti_ask_of_slice(const gbti_call *call, const gbt_predictor *predictor,
                                    const gbti_feed *feed, const gbti_context *ctx,
                                    gbt_error *error) {
    const gbt_predict_options *options = &call->request->options;
    size_t first_row = feed->slices.first_row;
    const float *base_margin = options->base_margin;
    gbti_heap scratch = gbti_heap_within(ctx->heap);
    gbti_predict_call question = {
        call->request->first_tree,
        call->request->end_tree,
        options->output,
        options->shap,
        feed->used != NULL,
        gbti_is_on_gpu(call->x),
        base_margin ? base_margin + first_row * call->model->objective.outputs : NULL,
        call->out + first_row * call->request->row_size,
        call->request->row_size,
        gbti_plan_model_shap,
        *ctx,
        feed->x,
        call->request->scaling,
        NULL,
        NULL,
        0};
    question.ctx.heap = &scratch;
    gbt_status status = gbti_ask_device(call, predictor, feed->input, &question, error);
    gbti_heap_destroy(&scratch);
    return status;
}

static gbt_status gbti_ask(const gbti_call *call, const gbt_predictor *predictor, gbti_heap *heap,
                           gbt_error *error) {
    gbti_context ctx =
        gbti_make_context(heap, gbti_call_threads(call), call->request->options.jobs);
    const gbti_feature_list *used =
        call->explains ? NULL : gbti_narrowing(call->model->layout, call->x);
    gbt_matrix x = *call->x;
    gbti_feed feed;
    GBTI_TRY(gbti_download_if_sparse(heap, &x, error));
    gbti_model_input input;
    gbti_open_model_input(call->model, &x, &input);
    x = gbti_input_matrix(&input);
    GBTI_TRY(gbti_open_feed(heap, &x, used, &feed, error));
    feed.input = &input;
    while (gbti_advance_feed(&feed)) {
        GBTI_TRY(gbti_ask_of_slice(call, predictor, &feed, &ctx, error));
    }
    return GBT_OK;
}

static gbt_status gbti_answer(const gbti_call *call, gbti_heap *heap, gbt_error *error) {
    gbti_request_scaling(call->model, call->request, call->for_link);
    if (gbti_is_view(call->model)) {
        return gbti_predict_viewed_rows(call->model, call->request, call->x, call->out, heap,
                                        error);
    }
    const gbt_predictor *predictor = call->request->options.predictor;
    gbt_predictor on_cpu;
    if (!predictor) {
        gbt_device cpu = {GBT_CPU, 0};
        gbti_begin_predictor(&on_cpu, call->model, cpu);
        predictor = &on_cpu;
    }
    return gbti_ask(call, predictor, heap, error);
}

static gbt_status gbti_serve(const gbti_call *call, size_t out_count, gbt_error *error) {
    const gbt_predictor *predictor = call->request->options.predictor;
    if (predictor && predictor->model.parts.whole != call->model) {
        return gbti_fail(error, GBT_ERROR_ARGUMENT, "the predictor was made from another model");
    }
    GBTI_TRY(gbti_matrix_check_anywhere(call->x, error));
    gbt_device cpu = {GBT_CPU, 0};
    GBTI_TRY(gbti_check_readable(call->x, predictor ? predictor->device : cpu, error));
    GBTI_TRY(gbti_check_width(call->model, call->x->columns, error));
    GBTI_TRY(gbti_check_room(call->request, call->x->rows, call->out, out_count, error));
    if (call->x->rows == 0 || call->request->row_size == 0) {
        return GBT_OK;
    }
    gbti_heap heap = gbti_heap_make(call->request->options.allocator);
    uint64_t mode = gbti_enter_standard_floats();
    gbt_status status = gbti_answer(call, &heap, error);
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
    gbti_call call = {model, &request, false, request.options.output == GBT_OUTPUT_VALUE, &x, out};
    return gbti_serve(&call, out_count, error);
}

/* gbt_predict for the margins that the objective's link takes. They are GBT_OUTPUT_MARGIN times
 * LightGBM's sigmoid, where a model has one. */
static inline gbt_status gbti_predict_for_link(const gbt_model *model, gbt_matrix x,
                                               gbt_predict_options options, float *out,
                                               size_t out_count, gbt_error *error) {
    gbti_request request;
    options.output = GBT_OUTPUT_MARGIN;
    GBTI_TRY(gbti_request_prediction(model, &options, &request, error));
    gbti_call call = {model, &request, false, true, &x, out};
    return gbti_serve(&call, out_count, error);
}

static gbt_status gbti_request_shap(const gbt_model *model, const gbt_predict_options *options,
                                    gbti_request *request, gbt_error *error) {
    GBTI_TRY(gbti_request_begin(model, options, request, error));
    GBTI_TRY(gbti_require_loaded(model, error));
    if ((unsigned)request->options.shap > GBT_SHAP_INTERACTIONS) {
        return gbti_fail(error, GBT_ERROR_ARGUMENT, "the options' shap is not a gbt_shap_kind");
    }
    size_t width = model->schema.feature_count + 1;
    size_t height = request->options.shap == GBT_SHAP_INTERACTIONS ? width : 1;
    request->row_size = gbti_product(gbti_product(width, height), model->objective.outputs);
    return GBT_OK;
}

GBT_API size_t gbt_shap_out_count(const gbt_model *model, size_t rows,
                                  const gbt_predict_options *options) {
    gbti_request request;
    if (gbti_request_shap(model, options, &request, NULL) != GBT_OK) {
        return 0;
    }
    return gbti_product(rows, request.row_size);
}

GBT_API gbt_status gbt_shap(const gbt_model *model, gbt_matrix x,
                            const gbt_predict_options *options, float *out, size_t out_count,
                            gbt_error *error) {
    gbti_clear_error(error);
    gbti_request request;
    GBTI_TRY(gbti_request_shap(model, options, &request, error));
    GBTI_TRY(gbti_check_covers(&model->forest, request.first_tree, request.end_tree, error));
    gbti_call call = {model, &request, true, false, &x, out};
    return gbti_serve(&call, out_count, error);
}
