/* The CPU's table of operations. */

typedef struct gbti_cpu_session {
    const gbti_job *job;
    float **margins;               /* per set, row-major */
    gbti_gradient_pair *gradients; /* output-major */
    float *hessians;               /* one output's, as weights for the cuts */
    /* The bins and the grower, which tree_method=approx makes anew each round. */
    gbti_grower *grower;
    gbti_heap bin_heap;
    gbti_host_bins binned;
} gbti_cpu_session;

static gbt_status gbti_cpu_reset_margins(void *handle, size_t set, gbt_error *error) {
    const gbti_cpu_session *session = (const gbti_cpu_session *)handle;
    const gbti_job *job = session->job;
    const float *base_margin = job->sets[set].base_margin;
    float *margins = session->margins[set];
    size_t rows = job->sets[set].x.rows;
    size_t outputs = job->objective.outputs;
    (void)error;
    if (base_margin) {
        memcpy(margins, base_margin, rows * outputs * sizeof *margins);
        return GBT_OK;
    }
    for (size_t row = 0; row < rows; row++) {
        for (size_t output = 0; output < outputs; output++) {
            margins[row * outputs + output] = job->intercepts[output];
        }
    }
    return GBT_OK;
}

static gbt_status gbti_cpu_open(const gbti_job *job, void **handle, gbt_error *error) {
    gbti_heap *heap = job->ctx.heap;
    gbti_cpu_session *session = NULL;
    GBTI_TRY(GBTI_CALLOC(heap, session, 1, error));
    session->job = job;
    GBTI_TRY(GBTI_CALLOC(heap, session->grower, 1, error));
    GBTI_TRY(GBTI_CALLOC(heap, session->margins, job->set_count, error));
    for (size_t set = 0; set < job->set_count; set++) {
        size_t count = gbti_product(job->sets[set].x.rows, job->objective.outputs);
        GBTI_TRY(GBTI_RESERVE(heap, session->margins[set], count, error));
        gbti_cpu_reset_margins(session, set, error);
    }
    size_t gradients = gbti_product(job->sets[0].x.rows, job->objective.outputs);
    GBTI_TRY(GBTI_RESERVE(heap, session->gradients, gradients, error));
    *handle = session;
    return GBT_OK;
}

static void gbti_cpu_close(void *handle) {
    gbti_cpu_session *session = (gbti_cpu_session *)handle;
    gbti_close_keeper(session->grower);
    gbti_heap_destroy(&session->bin_heap);
}

static size_t gbti_cpu_peak_device_bytes(const void *handle) {
    const gbti_grower *grower = ((const gbti_cpu_session *)handle)->grower;
    return grower->kept ? grower->job->keeper->peak_bytes(grower->kept) : 0;
}

static gbt_status gbti_bin_by_weights(gbti_cpu_session *session, const float *weights,
                                      gbt_error *error) {
    const gbti_job *job = session->job;
    gbti_context ctx = job->ctx;
    ctx.heap = &session->bin_heap;
    gbti_cut_source source = {&job->sets[0].x, weights, job->category_limits, job->max_bin, 0, 0};
    return gbti_bin_matrix_by_cuts(&ctx, source, job->sets[0].given_cuts, &session->binned, error);
}

/* Drops any bins and grower. The new bins are those `given`, or if that is null made by the
 * weights. */
static gbt_status gbti_renew_bins(gbti_cpu_session *session, const gbti_host_bins *given,
                                  const float *weights, gbti_cuts *cuts, gbt_error *error) {
    gbti_cpu_close(session);
    session->bin_heap = gbti_heap_within(session->job->ctx.heap);
    if (given) {
        session->binned = *given;
    } else {
        GBTI_TRY(gbti_bin_by_weights(session, weights, error));
    }
    gbti_grower *grower = (gbti_grower *)memset(session->grower, 0, sizeof *grower);
    grower->heap = &session->bin_heap;
    grower->job = session->job;
    grower->binned = &session->binned;
    grower->margins = session->margins[0];
    *cuts = session->binned.cuts;
    return GBT_OK;
}

static gbt_status gbti_cpu_bin(void *handle, gbti_cuts *cuts, gbt_error *error) {
    gbti_cpu_session *session = (gbti_cpu_session *)handle;
    const gbti_dataset *set = &session->job->sets[0];
    return gbti_renew_bins(session, set->bins ? &set->bins->indices : NULL, set->info.weights, cuts,
                           error);
}

static gbt_status gbti_cpu_bin_by_hessians(void *handle, uint32_t output, gbti_cuts *cuts,
                                           gbt_error *error) {
    gbti_cpu_session *session = (gbti_cpu_session *)handle;
    size_t rows = session->binned.rows;
    const gbti_gradient_pair *gradients = session->gradients + output * rows;
    GBTI_TRY(GBTI_RESERVE(session->job->ctx.heap, session->hessians, rows, error));
    for (size_t row = 0; row < rows; row++) {
        if (!gbti_is_finite(gradients[row].h)) {
            return gbti_fail(error, GBT_ERROR_DATA, "a hessian is not finite");
        }
        session->hessians[row] = gradients[row].h;
    }
    return gbti_renew_bins(session, NULL, session->hessians, cuts, error);
}

static gbt_status gbti_cpu_compute_gradients(void *handle, uint32_t round, gbt_error *error) {
    const gbti_cpu_session *session = (const gbti_cpu_session *)handle;
    return gbti_cpu_gradients(session->job, round, session->margins[0], session->gradients, error);
}

static gbt_status gbti_cpu_grow(void *handle, const gbti_tree_config *config, gbti_grown_tree *tree,
                                gbt_error *error) {
    gbti_cpu_session *session = (gbti_cpu_session *)handle;
    const gbti_gradient_pair *gradients =
        session->gradients + config->output * session->binned.rows;
    return gbti_grow_tree(session->grower, config, gradients, tree, error);
}

static gbt_status gbti_cpu_add_to_set(void *handle, size_t set, const gbti_forest *forest,
                                      size_t first, size_t end, gbt_error *error) {
    const gbti_cpu_session *session = (const gbti_cpu_session *)handle;
    const gbti_job *job = session->job;
    if (job->sets[set].bins) {
        return gbti_add_trees_on_bins(&job->ctx, job->sets[set].bins, forest, first, end,
                                      job->objective.outputs, session->margins[set], error);
    }
    return gbti_cpu_add_trees(&job->ctx, &job->sets[set].x, forest, first, end,
                              job->objective.outputs, session->margins[set], error);
}

static gbt_status gbti_cpu_evaluate_set(void *handle, size_t set, const gbti_metric *metric,
                                        double *value, gbt_error *error) {
    const gbti_cpu_session *session = (const gbti_cpu_session *)handle;
    return gbti_cpu_evaluate(session->job, set, metric, session->margins[set], value, error);
}

static gbti_gradient_pair *gbti_cpu_host_gradients(void *handle) {
    return ((gbti_cpu_session *)handle)->gradients;
}

static float *gbti_cpu_host_margins(void *handle, size_t set) {
    return ((gbti_cpu_session *)handle)->margins[set];
}

static gbt_status gbti_cpu_write_gradients(void *handle, const gbti_gradient_pair *gradients,
                                           gbt_error *error) {
    const gbti_cpu_session *session = (const gbti_cpu_session *)handle;
    size_t count = session->job->sets[0].x.rows * session->job->objective.outputs;
    (void)error;
    memcpy(session->gradients, gradients, count * sizeof *gradients);
    return GBT_OK;
}

static gbt_status gbti_cpu_read_margins(void *handle, size_t set, float *margins,
                                        gbt_error *error) {
    const gbti_cpu_session *session = (const gbti_cpu_session *)handle;
    size_t count = session->job->sets[set].x.rows * session->job->objective.outputs;
    (void)error;
    memcpy(margins, session->margins[set], count * sizeof *margins);
    return GBT_OK;
}

static const gbti_backend *gbti_cpu_backend(void) {
    static const gbti_backend backend = {
        "cpu",
        gbti_cpu_open,
        gbti_cpu_close,
        gbti_cpu_peak_device_bytes,
        gbti_cpu_bin,
        gbti_cpu_bin_by_hessians,
        gbti_cpu_compute_gradients,
        gbti_cpu_write_gradients,
        gbti_cpu_grow,
        gbti_cpu_add_to_set,
        gbti_cpu_reset_margins,
        gbti_cpu_read_margins,
        gbti_cpu_evaluate_set,
        NULL, /* no matrix is out of the host's reach */
        gbti_cpu_host_gradients,
        gbti_cpu_host_margins,
    };
    return &backend;
}
