/* The GPU's implementation of gbti_predictor_ops. */

struct gbti_hip_predictor {
    gbti_gpu gpu;
    const gbti_served_model *served;
    gbti_hip_model model;
    gbti_node *narrow_nodes;

    /* The SHAP tables of all trees, exact and then approximate. Each is built on first use. */
    gbti_shap_plan plans[2];
};

static void gbti_hip_close_model(void *handle) {
    auto *predictor = static_cast<gbti_hip_predictor *>(handle);
    gbti_device_guard guard(&predictor->gpu);
    gbti_gpu_close(&predictor->gpu);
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
    gbti_hip_predictor *predictor = nullptr;
    GBTI_TRY(GBTI_CALLOC(heap, predictor, 1, error));
    gbti_gpu *gpu = &predictor->gpu;
    GBTI_TRY(gbti_gpu_open(gpu, device_index, heap, error));
    gbti_device_guard guard(gpu);
    predictor->served = served;
    predictor->model = gbti_upload_model(gpu, served);
    predictor->narrow_nodes =
        gbti_device_clone(gpu, served->narrow_nodes, served->forest.node_count);
    gbt_status status = gbti_gpu_wait(gpu, error);
    if (status == GBT_OK) {
        *opened = predictor;
    } else {
        gbti_gpu_close(gpu);
    }
    return status;
}

GBTI_KERNEL void gbti_input_kernel(gbti_device_window x, gbti_input_rules input,
                                   const gbti_feature_input *features, float *out) {
    for (size_t i : gbti_grid_items(x.window.rows * x.window.columns)) {
        size_t column = i / x.window.rows;
        gbt_column from = x.columns[column];
        ptrdiff_t offset = (ptrdiff_t)(x.window.first_row + i % x.window.rows) * from.stride;
        const char *address = static_cast<const char *>(from.values) + offset;
        out[i] = gbti_load_input(&input, &features[column], address, from.type, x.missing);
    }
}

/* Fills `out` with some rows of the call's matrix, column-major. */
static void gbti_load_gpu_batch(gbti_gpu *gpu, const gbti_predict_call *call, gbti_window window,
                                float *out) {
    if (!call->input) {
        gbti_upload_columns(gpu, &call->ctx, &call->x, window, out);
        return;
    }
    gbti_scratch scratch(gpu);
    gbti_input_rules input = *call->input;
    input.missing = scratch.clone(input.missing, input.missing_count);
    input.thresholds = scratch.clone(input.thresholds, call->input_threshold_count);
    const gbti_feature_input *features = scratch.clone(call->input_features, window.columns);
    gbti_launch(gpu, gbti_input_kernel, gbti_grid_for(gpu, window.rows * window.columns),
                gbti_open_device_window(gpu, &scratch, &call->x, window), input, features, out);
}

/* Loads the call's rows into column-major device memory a batch at a time, and calls process(batch)
 * to queue the work on each. */
template <typename Process>
static gbt_status gbti_run_in_gpu_batches(gbti_gpu *gpu, const gbti_predict_call *call,
                                          size_t outputs, gbt_error *error, Process process) {
    const gbt_matrix *x = &call->x;
    const bool in_place = call->on_device;
    if (in_place) {
        gbti_check_device_pointer(gpu, call->out, "the results");
    }
    if (in_place && call->base_margin) {
        gbti_check_device_pointer(gpu, call->base_margin, "the base margins");
    }
    const size_t row_size = call->row_size;
    const size_t widest = gbti_max(gbti_max(x->columns, outputs), row_size);
    const size_t max_rows = gbti_min(gbti_divide_up(GBTI_MAX_BATCH_FLOATS, widest), x->rows);
    gbti_scratch scratch(gpu);
    float *values = scratch.allocate<float>(max_rows * x->columns);
    float *margins = in_place ? nullptr : scratch.allocate<float>(max_rows * outputs);
    float *results = in_place ? nullptr : scratch.allocate<float>(max_rows * row_size);
    for (size_t first = 0; gbti_gpu_ok(gpu) && first < x->rows; first += max_rows) {
        const size_t rows = gbti_min(max_rows, x->rows - first);
        gbti_load_gpu_batch(gpu, call, {first, rows, 0, x->columns}, values);
        const float *base_margin =
            call->base_margin ? call->base_margin + first * outputs : nullptr;
        if (base_margin && !in_place) {
            gbti_to_device(gpu, margins, base_margin, rows * outputs);
            base_margin = margins;
        }
        float *out = call->out + first * row_size;
        process(gbti_gpu_batch{rows, values, base_margin, in_place ? out : results, row_size,
                               call->first_tree, call->end_tree, call->scaling});
        if (!in_place) {
            gbti_to_host(gpu, out, results, rows * row_size);
        }
    }
    return gbti_gpu_wait(gpu, error);
}

static gbt_status gbti_hip_predict(void *handle, const gbti_predict_call *call, gbt_error *error) {
    auto *predictor = static_cast<gbti_hip_predictor *>(handle);
    gbti_gpu *gpu = &predictor->gpu;
    gpu->failure = {};
    gbti_device_guard guard(gpu);
    gbti_hip_model model = predictor->model;
    if (call->narrowed) {
        model.forest.nodes = predictor->narrow_nodes;
        model.columns = nullptr;
    }
    const gbti_objective_config &config = predictor->served->objective;
    return gbti_run_in_gpu_batches(
        gpu, call, config.outputs, error, [&](const gbti_gpu_batch &batch) {
            gbti_predict_gpu_batch(gpu, model, config, call->output, batch);
        });
}

static gbt_status gbti_make_device_shap_plan(gbti_hip_predictor *predictor,
                                             const gbti_predict_call *call, gbti_shap_plan *plan,
                                             gbt_error *error) {
    const gbti_served_model *served = predictor->served;
    gbti_shap_plan on_host;
    GBTI_TRY(call->plan_shap(call->ctx.heap, served->whole, 0, served->forest.tree_count,
                             call->shap, &on_host, error));
    *plan = gbti_upload_shap_plan(&predictor->gpu, on_host);
    gbt_status status = gbti_gpu_wait(&predictor->gpu, error);
    if (status != GBT_OK) {
        gbti_release_shap_plan(&predictor->gpu, plan);
    }
    return status;
}

static gbt_status gbti_hip_explain(void *handle, const gbti_predict_call *call, gbt_error *error) {
    auto *predictor = static_cast<gbti_hip_predictor *>(handle);
    gbti_gpu *gpu = &predictor->gpu;
    gpu->failure = {};
    gbti_device_guard guard(gpu);
    gbti_shap_plan *plan = &predictor->plans[call->shap == GBT_SHAP_APPROXIMATE];
    if (!plan->trees) {
        GBTI_TRY(gbti_make_device_shap_plan(predictor, call, plan, error));
    }
    uint32_t outputs = predictor->served->objective.outputs;
    return gbti_run_in_gpu_batches(gpu, call, outputs, error, [&](const gbti_gpu_batch &batch) {
        gbti_explain_gpu_batch(gpu, predictor->model, *plan, call->shap, outputs, batch);
    });
}

const gbti_predictor_ops *gbti_hip_predictor_ops(void) {
    static const gbti_predictor_ops ops = {gbti_hip_open_model, gbti_hip_close_model,
                                           gbti_hip_predict, gbti_hip_explain};
    return &ops;
}
