/* The GPU's table of operations for a gbt_predictor, and the session that they share. */

struct gbti_hip_predictor {
    gbti_gpu gpu;
    const gbti_served_model *served;
    gbti_hip_model model;
    gbti_node *narrow_nodes;

    /* Of all the trees, from when they are first explained: one to approximate, and one not to. */
    gbti_shap_plan plans[2];
};

static void gbti_hip_close_model(void *opaque) {
    auto *session = static_cast<gbti_hip_predictor *>(opaque);
    gbti_device_guard visit(&session->gpu);
    gbti_gpu_close(&session->gpu);
}

static gbti_hip_model gbti_upload_model(gbti_gpu *gpu, const gbti_served_model *served) {
    const gbti_forest &forest = served->forest;
    size_t outputs = served->objective.outputs;
    gbti_hip_model model = {};
    model.forest.trees = gbti_device_clone(gpu, forest.trees, forest.tree_count);
    model.forest.nodes = gbti_device_clone(gpu, forest.nodes, forest.node_count);
    model.forest.sets = gbti_device_clone(gpu, forest.sets, forest.set_words);
    model.forest.leaf_values = gbti_device_clone(gpu, forest.leaf_values, forest.leaf_value_count);
    model.packed_nodes = gbti_device_clone(gpu, served->packed_nodes, forest.node_count);
    model.columns = gbti_device_clone(gpu, served->used_features, served->keyed_features);
    model.keyed_features = (uint32_t)served->keyed_features;
    model.features = served->features;
    model.intercepts = gbti_device_clone(gpu, served->intercepts, outputs);
    model.coefficients =
        gbti_device_clone(gpu, served->coefficients, (served->features + 1) * outputs);
    return model;
}

static gbt_status gbti_hip_open_model(const gbti_served_model *served, int device_index,
                                      gbti_heap *heap, void **opened, gbt_error *error) {
    gbti_hip_predictor *session = nullptr;
    GBTI_TRY(GBTI_CALLOC(heap, session, 1, error));
    gbti_gpu *gpu = &session->gpu;
    GBTI_TRY(gbti_gpu_open(gpu, device_index, heap, error));
    gbti_device_guard visit(gpu);
    session->served = served;
    session->model = gbti_upload_model(gpu, served);
    session->narrow_nodes = gbti_device_clone(gpu, served->narrow_nodes, served->forest.node_count);
    gbt_status status = gbti_gpu_wait(gpu, error);
    if (status == GBT_OK) {
        *opened = session;
    } else {
        gbti_gpu_close(gpu);
    }
    return status;
}

GBTI_KERNEL void gbti_input_kernel(gbti_device_window x, gbti_input_rules input,
                                   const gbti_feature_input *features, float *out) {
    for (size_t cell : gbti_grid_items(x.window.rows * x.window.columns)) {
        size_t column = cell / x.window.rows;
        gbt_column from = x.columns[column];
        ptrdiff_t offset = (ptrdiff_t)(x.window.first_row + cell % x.window.rows) * from.stride;
        const char *place = static_cast<const char *>(from.values) + offset;
        out[cell] = gbti_load_input(&input, &features[column], place, from.type, x.missing);
    }
}

/* Fills `out` with some whole rows of the question, column after column. */
static void gbti_load_slab(gbti_gpu *gpu, const gbti_predict_call *question, gbti_window window,
                           float *out) {
    if (!question->input) {
        gbti_upload_columns(gpu, &question->ctx, &question->x, window, out);
        return;
    }
    gbti_scratch scratch(gpu);
    gbti_input_rules input = *question->input;
    input.missing = scratch.clone(input.missing, input.missing_count);
    input.thresholds = scratch.clone(input.thresholds, question->input_threshold_count);
    const gbti_feature_input *features = scratch.clone(question->input_features, window.columns);
    gbti_launch(gpu, gbti_input_kernel, gbti_grid_for(gpu, window.rows * window.columns),
                gbti_open_device_window(gpu, &scratch, &question->x, window), input, features, out);
}

/* Brings the question's rows to the device, or into columns there, a slab at a time, and calls
 * answer(slab) to queue the work on each. */
template <typename Answer>
static gbt_status gbti_answer_in_slabs(gbti_gpu *gpu, const gbti_predict_call *question,
                                       size_t outputs, gbt_error *error, Answer answer) {
    const gbt_matrix *x = &question->x;
    const bool in_place = question->on_device;
    if (in_place) {
        gbti_check_device_pointer(gpu, question->out, "the results");
    }
    if (in_place && question->base_margin) {
        gbti_check_device_pointer(gpu, question->base_margin, "the base margins");
    }
    const size_t row_size = question->row_size;
    const size_t widest = gbti_max(gbti_max(x->columns, outputs), row_size);
    const size_t most = gbti_min(gbti_divide_up(GBTI_SLAB_FLOATS, widest), x->rows);
    gbti_scratch scratch(gpu);
    float *values = scratch.take<float>(most * x->columns);
    float *margins = in_place ? nullptr : scratch.take<float>(most * outputs);
    float *results = in_place ? nullptr : scratch.take<float>(most * row_size);
    for (size_t first = 0; gbti_gpu_ok(gpu) && first < x->rows; first += most) {
        const size_t rows = gbti_min(most, x->rows - first);
        gbti_load_slab(gpu, question, {first, rows, 0, x->columns}, values);
        const float *base_margin =
            question->base_margin ? question->base_margin + first * outputs : nullptr;
        if (base_margin && !in_place) {
            gbti_to_device(gpu, margins, base_margin, rows * outputs);
            base_margin = margins;
        }
        float *out = question->out + first * row_size;
        answer(gbti_slab{rows, values, base_margin, in_place ? out : results, row_size,
                         question->first_tree, question->end_tree, question->scaling});
        if (!in_place) {
            gbti_to_host(gpu, out, results, rows * row_size);
        }
    }
    return gbti_gpu_wait(gpu, error);
}

static gbt_status gbti_hip_predict(void *opaque, const gbti_predict_call *question,
                                   gbt_error *error) {
    auto *session = static_cast<gbti_hip_predictor *>(opaque);
    gbti_gpu *gpu = &session->gpu;
    gpu->failure = {};
    gbti_device_guard visit(gpu);
    gbti_hip_model model = session->model;
    if (question->narrowed) {
        model.forest.nodes = session->narrow_nodes;
        model.columns = nullptr;
    }
    const gbti_objective_config &config = session->served->objective;
    return gbti_answer_in_slabs(gpu, question, config.outputs, error, [&](const gbti_slab &slab) {
        gbti_predict_slab(gpu, model, config, question->output, slab);
    });
}

static gbt_status gbti_make_device_plan(gbti_hip_predictor *session,
                                        const gbti_predict_call *question, gbti_shap_plan *plan,
                                        gbt_error *error) {
    const gbti_served_model *served = session->served;
    gbti_shap_plan on_host;
    GBTI_TRY(question->plan_shap(question->ctx.heap, served->whole, 0, served->forest.tree_count,
                                 question->shap, &on_host, error));
    *plan = gbti_upload_plan(&session->gpu, on_host);
    gbt_status status = gbti_gpu_wait(&session->gpu, error);
    if (status != GBT_OK) {
        gbti_release_plan(&session->gpu, plan);
    }
    return status;
}

static gbt_status gbti_hip_explain(void *opaque, const gbti_predict_call *question,
                                   gbt_error *error) {
    auto *session = static_cast<gbti_hip_predictor *>(opaque);
    gbti_gpu *gpu = &session->gpu;
    gpu->failure = {};
    gbti_device_guard visit(gpu);
    gbti_shap_plan *plan = &session->plans[question->shap == GBT_SHAP_APPROXIMATE];
    if (!plan->trees) {
        GBTI_TRY(gbti_make_device_plan(session, question, plan, error));
    }
    uint32_t outputs = session->served->objective.outputs;
    return gbti_answer_in_slabs(gpu, question, outputs, error, [&](const gbti_slab &slab) {
        gbti_explain_slab(gpu, session->model, *plan, question->shap, outputs, slab);
    });
}

const gbti_predictor_ops *gbti_hip_predictor_ops(void) {
    static const gbti_predictor_ops server = {gbti_hip_open_model, gbti_hip_close_model,
                                              gbti_hip_predict, gbti_hip_explain};
    return &server;
}
