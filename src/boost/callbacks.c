/* Gradients from the user: from a custom objective, or given with an update. */

/* Fills `at` for a callback, with the entry's margins copied to `heap`. They are up to date. */
static gbt_status gbti_describe_margins(const gbti_cache_entry *entry, gbti_heap *heap,
                                        gbt_margins *at, gbt_error *error) {
    const gbti_meta_info *info = &entry->set.info;
    float *margins = NULL;
    at->data = entry->data;
    at->rows = info->rows;
    at->outputs = entry->job.objective.outputs;
    at->label_columns = info->label_columns;
    at->labels = info->labels;
    at->weights = info->weights;
    GBTI_TRY(GBTI_CALLOC(heap, margins, gbti_saturating_mul(at->rows, at->outputs), error));
    at->margins = margins;
    return entry->backend->read_margins(entry->handle, margins, error);
}

/* The user's arrays are row-major, and a back end takes them output by output. `from_callback`
 * chooses the error for a bad value. */
static gbt_status gbti_write_gradients(const gbti_cache_entry *entry, const float *g,
                                       const float *h, bool from_callback, gbti_heap *scratch,
                                       gbt_error *error) {
    size_t rows = entry->set.x.rows;
    size_t outputs = entry->job.objective.outputs;
    gbti_gradient_pair *pairs = NULL;
    GBTI_TRY(GBTI_CALLOC(scratch, pairs, gbti_saturating_mul(rows, outputs), error));
    for (size_t i = 0; i < rows * outputs; i++) {
        size_t row = i / outputs;
        if (!gbti_is_finite(g[i]) || !gbti_is_finite(h[i]) || h[i] < 0) {
            return gbti_fail(error, from_callback ? GBT_ERROR_CALLBACK : GBT_ERROR_DATA,
                             "%s gave row %zu the gradient %g and the hessian %g; both must be "
                             "finite, and the hessian not negative",
                             from_callback ? "the custom objective" : "the update's options", row,
                             g[i], h[i]);
        }
        pairs[i % outputs * rows + row] = gbti_gradient_of(g[i], h[i]);
    }
    return entry->backend->write_gradients(entry->handle, pairs, error);
}

static gbt_status gbti_call_objective(const gbt_booster *booster, gbti_heap *scratch,
                                      gbt_error *error) {
    const gbt_params *params = &booster->config.params;
    gbt_margins at;
    GBTI_TRY(gbti_describe_margins(booster->train, scratch, &at, error));
    size_t count = at.rows * at.outputs;
    float *derivatives = NULL;
    GBTI_TRY(GBTI_CALLOC(scratch, derivatives, 2 * count, error));
    int result = params->custom_objective(params->user, &at, derivatives, derivatives + count);
    if (result != 0) {
        return gbti_fail(error, GBT_ERROR_CALLBACK, "the custom objective returned %d in round %zu",
                         result, booster->model->round_count);
    }
    return gbti_write_gradients(booster->train, derivatives, derivatives + count, true, scratch,
                                error);
}

/* Gives the training data its gradients, at margins that are up to date. */
static gbt_status gbti_take_gradients(gbt_booster *booster, const gbt_update_options *options,
                                      gbt_error *error) {
    const gbti_cache_entry *train = booster->train;
    booster->round.has_users_gradients =
        options->gradients || booster->config.params.custom_objective;
    if (!booster->round.has_users_gradients) {
        uint32_t round = (uint32_t)booster->model->round_count;
        return train->backend->compute_gradients(train->handle, round, error);
    }
    gbti_heap scratch = gbti_heap_within(&booster->heap);
    gbt_status status = options->gradients
                            ? gbti_write_gradients(train, options->gradients, options->hessians,
                                                   false, &scratch, error)
                            : gbti_call_objective(booster, &scratch, error);
    gbti_heap_destroy(&scratch);
    return status;
}
