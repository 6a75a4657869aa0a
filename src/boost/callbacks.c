/* Calling the user's objective and metrics. They run on the host, whichever device trains. */

/* The margins are the heap's youngest block, for the caller to free. */
static gbt_status gbti_show_margins(gbt_trainer *trainer, gbti_scored_set set, gbt_margins *at,
                                    gbt_error *error) {
    const gbti_meta_info *info = &trainer->job.sets[set.number].info;
    at->data = set.data;
    at->rows = info->rows;
    at->outputs = trainer->job.objective.outputs;
    at->label_columns = info->label_columns;
    at->labels = info->labels;
    at->weights = info->weights;
    GBTI_TRY(GBTI_CALLOC(gbti_trainer_heap(trainer), at->margins,
                         gbti_product(at->rows, at->outputs), error));
    return trainer->backend->read_margins(trainer->session, set.number, (float *)at->margins,
                                          error);
}

/* The seam wants them output by output. */
static gbt_status gbti_gather_gradients(const gbt_margins *at, const float *g, const float *h,
                                        gbti_gradient_pair *out, gbt_error *error) {
    for (size_t i = 0; i < at->rows * at->outputs; i++) {
        size_t row = i / at->outputs;
        if (!gbti_is_finite(g[i]) || !gbti_is_finite(h[i]) || h[i] < 0) {
            return gbti_fail(
                error, GBT_ERROR_CALLBACK,
                "the custom objective gave row %zu the gradient %g and the hessian %g; "
                "both must be finite, and the hessian not negative",
                row, g[i], h[i]);
        }
        out[i % at->outputs * at->rows + row] = gbti_gradient_of(g[i], h[i]);
    }
    return GBT_OK;
}

static gbt_status gbti_call_objective(gbt_trainer *trainer, gbt_error *error) {
    gbti_heap *heap = gbti_trainer_heap(trainer);
    gbt_margins at;
    gbti_scored_set training = {trainer->train, 0};
    GBTI_TRY(gbti_show_margins(trainer, training, &at, error));
    size_t count = at.rows * at.outputs;
    float *derivatives = NULL;
    gbti_gradient_pair *gradients = NULL;
    GBTI_TRY(GBTI_CALLOC(heap, derivatives, 2 * count, error));
    GBTI_TRY(GBTI_CALLOC(heap, gradients, count, error));
    int result = trainer->params.custom_objective(trainer->params.user, &at, derivatives,
                                                  derivatives + count);
    if (result != 0) {
        return gbti_fail(error, GBT_ERROR_CALLBACK, "the custom objective returned %d in round %zu",
                         result, trainer->model->round_count);
    }
    GBTI_TRY(gbti_gather_gradients(&at, derivatives, derivatives + count, gradients, error));
    GBTI_TRY(trainer->backend->write_gradients(trainer->session, gradients, error));
    gbti_free(heap, gradients);
    gbti_free(heap, derivatives);
    gbti_free(heap, (void *)at.margins);
    return GBT_OK;
}

static gbt_status gbti_take_gradients(gbt_trainer *trainer, gbt_error *error) {
    uint32_t round = (uint32_t)trainer->model->round_count;
    GBTI_TRY(trainer->params.custom_objective
                 ? gbti_call_objective(trainer, error)
                 : trainer->backend->compute_gradients(trainer->session, round, error));
    gbti_charge_time(trainer, &trainer->usage.gradient_seconds);
    return GBT_OK;
}

static gbt_status gbti_call_metrics(gbt_trainer *trainer, gbti_scored_set set, double *values,
                                    gbt_error *error) {
    const gbt_params *params = &trainer->params;
    if (params->custom_metric_count == 0) {
        return GBT_OK;
    }
    gbt_margins at;
    GBTI_TRY(gbti_show_margins(trainer, set, &at, error));
    void *own_margins = (void *)at.margins;
    gbti_meta_info whole = trainer->job.sets[set.number].info;
    GBTI_TRY(gbti_gather_set(&trainer->job.ctx, at.outputs, &whole, &at.margins, error));
    at.rows = whole.rows;
    at.labels = whole.labels;
    at.weights = whole.weights;
    for (size_t i = 0; i < params->custom_metric_count; i++) {
        const gbt_custom_metric *metric = &params->custom_metrics[i];
        int result = metric->evaluate(params->user, &at, &values[i]);
        if (result != 0) {
            return gbti_fail(error, GBT_ERROR_CALLBACK,
                             "the metric \"%s\" returned %d in round %zu", metric->name, result,
                             trainer->model->round_count);
        }
    }
    gbti_free_since(gbti_trainer_heap(trainer), own_margins);
    return GBT_OK;
}

/* Replaces the caller's list, and its names, with copies. */
static gbt_status gbti_copy_custom_metrics(gbt_trainer *trainer, gbt_error *error) {
    gbt_params *params = &trainer->params;
    gbti_heap *heap = gbti_trainer_heap(trainer);
    gbt_custom_metric *copies = NULL;
    GBTI_TRY(GBTI_CALLOC(heap, copies, params->custom_metric_count, error));
    for (size_t i = 0; i < params->custom_metric_count; i++) {
        GBTI_TRY(gbti_require(params->custom_metrics, "custom_metrics", error));
        copies[i] = params->custom_metrics[i];
        if (!copies[i].name || !copies[i].evaluate) {
            return gbti_fail(error, GBT_ERROR_ARGUMENT,
                             "custom metric %zu lacks its name or its function", i);
        }
        GBTI_TRY(gbti_own_text(heap, &copies[i].name, error));
    }
    params->custom_metrics = copies;
    return GBT_OK;
}
