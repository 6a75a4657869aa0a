/* The CPU's implementation of backend/backend.h. */

typedef struct gbti_cpu_device {
    size_t keeper_peak_bytes; /* of the GPU that holds the rows, if one does */
} gbti_cpu_device;

typedef struct gbti_cpu_dataset {
    gbti_cpu_device *device;
    const gbti_job *job;
    float *margins;                /* row-major */
    gbti_gradient_pair *gradients; /* output-major; null until the first round */
    float *hessians;               /* one output's, as weights for the cuts */
    gbti_heap bin_heap;            /* emptied whenever the rows are binned again */
    gbti_host_bins binned;
} gbti_cpu_dataset;

typedef struct gbti_cpu_grower {
    gbti_cpu_dataset *dataset;
    gbti_grower grower;
} gbti_cpu_grower;

static gbt_status gbti_cpu_open_device(gbti_heap *heap, int index, void **handle,
                                       gbt_error *error) {
    gbti_cpu_device *device = NULL;
    (void)index;
    GBTI_TRY(GBTI_CALLOC(heap, device, 1, error));
    *handle = device;
    return GBT_OK;
}

static void gbti_cpu_close_device(void *handle) {
    (void)handle;
}

static size_t gbti_cpu_peak_device_bytes(const void *handle) {
    return ((const gbti_cpu_device *)handle)->keeper_peak_bytes;
}

static size_t gbti_cpu_margin_count(const gbti_cpu_dataset *dataset) {
    return gbti_saturating_mul(dataset->job->dataset->x.rows, dataset->job->objective.outputs);
}

static gbt_status gbti_cpu_reset_margins(void *handle, gbt_error *error) {
    const gbti_cpu_dataset *dataset = (const gbti_cpu_dataset *)handle;
    const gbti_job *job = dataset->job;
    const float *base_margin = job->dataset->base_margin;
    float *margins = dataset->margins;
    size_t rows = job->dataset->x.rows;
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

static gbt_status gbti_cpu_open_dataset(void *device, const gbti_job *job, void **handle,
                                        gbt_error *error) {
    gbti_heap *heap = job->ctx.heap;
    gbti_cpu_dataset *dataset = NULL;
    GBTI_TRY(GBTI_CALLOC(heap, dataset, 1, error));
    dataset->device = (gbti_cpu_device *)device;
    dataset->job = job;
    GBTI_TRY(GBTI_RESERVE(heap, dataset->margins, gbti_cpu_margin_count(dataset), error));
    *handle = dataset;
    return gbti_cpu_reset_margins(dataset, error);
}

static void gbti_cpu_close_dataset(void *handle) {
    gbti_heap_destroy(&((gbti_cpu_dataset *)handle)->bin_heap);
}

static gbt_status gbti_cpu_bin_by_weights(gbti_cpu_dataset *dataset, const float *weights,
                                          gbti_cuts *cuts, gbt_error *error) {
    const gbti_job *job = dataset->job;
    gbti_heap_destroy(&dataset->bin_heap);
    dataset->bin_heap = gbti_heap_within(job->ctx.heap);
    gbti_context ctx = job->ctx;
    ctx.heap = &dataset->bin_heap;
    gbti_cut_source source = {&job->dataset->x, weights, job->category_limits, job->max_bin, 0, 0};
    GBTI_TRY(
        gbti_bin_matrix_by_cuts(&ctx, source, job->dataset->given_cuts, &dataset->binned, error));
    *cuts = dataset->binned.cuts;
    return GBT_OK;
}

static gbt_status gbti_cpu_bin(void *handle, gbti_cuts *cuts, gbt_error *error) {
    gbti_cpu_dataset *dataset = (gbti_cpu_dataset *)handle;
    const gbti_dataset *set = dataset->job->dataset;
    if (!set->bins) {
        return gbti_cpu_bin_by_weights(dataset, set->info.weights, cuts, error);
    }
    dataset->binned = set->bins->indices;
    *cuts = dataset->binned.cuts;
    return GBT_OK;
}

static gbt_status gbti_cpu_bin_by_hessians(void *handle, uint32_t output, gbti_cuts *cuts,
                                           gbt_error *error) {
    gbti_cpu_dataset *dataset = (gbti_cpu_dataset *)handle;
    size_t rows = dataset->job->dataset->x.rows;
    const gbti_gradient_pair *gradients = dataset->gradients + output * rows;
    GBTI_TRY(GBTI_RESERVE(dataset->job->ctx.heap, dataset->hessians, rows, error));
    for (size_t row = 0; row < rows; row++) {
        if (!gbti_is_finite(gradients[row].h)) {
            return gbti_fail(error, GBT_ERROR_DATA, "a hessian is not finite");
        }
        dataset->hessians[row] = gradients[row].h;
    }
    return gbti_cpu_bin_by_weights(dataset, dataset->hessians, cuts, error);
}

static gbt_status gbti_cpu_reserve_gradients(gbti_cpu_dataset *dataset, gbt_error *error) {
    return GBTI_RESERVE(dataset->job->ctx.heap, dataset->gradients, gbti_cpu_margin_count(dataset),
                        error);
}

static gbt_status gbti_cpu_compute_gradients(void *handle, uint32_t round, gbt_error *error) {
    gbti_cpu_dataset *dataset = (gbti_cpu_dataset *)handle;
    GBTI_TRY(gbti_cpu_reserve_gradients(dataset, error));
    return gbti_cpu_gradients(dataset->job, round, dataset->margins, dataset->gradients, error);
}

static gbt_status gbti_cpu_write_gradients(void *handle, const gbti_gradient_pair *gradients,
                                           gbt_error *error) {
    gbti_cpu_dataset *dataset = (gbti_cpu_dataset *)handle;
    GBTI_TRY(gbti_cpu_reserve_gradients(dataset, error));
    memcpy(dataset->gradients, gradients, gbti_cpu_margin_count(dataset) * sizeof *gradients);
    return GBT_OK;
}

static gbt_status gbti_cpu_add_trees_to_margins(void *handle, const gbti_forest *forest,
                                                size_t first, size_t end, gbt_error *error) {
    const gbti_cpu_dataset *dataset = (const gbti_cpu_dataset *)handle;
    const gbti_job *job = dataset->job;
    if (job->dataset->bins) {
        return gbti_add_trees_on_bins(&job->ctx, job->dataset->bins, forest, first, end,
                                      job->objective.outputs, dataset->margins, error);
    }
    return gbti_cpu_add_trees(&job->ctx, &job->dataset->x, forest, first, end,
                              job->objective.outputs, dataset->margins, error);
}

/* The CPU keeps no copy of the trees. */
static void gbti_cpu_forget_trees(void *handle) {
    (void)handle;
}

static gbt_status gbti_cpu_read_margins(void *handle, float *margins, gbt_error *error) {
    const gbti_cpu_dataset *dataset = (const gbti_cpu_dataset *)handle;
    (void)error;
    memcpy(margins, dataset->margins, gbti_cpu_margin_count(dataset) * sizeof *margins);
    return GBT_OK;
}

static gbt_status gbti_cpu_evaluate_dataset(void *handle, const gbti_metric *metric, double *value,
                                            gbt_error *error) {
    const gbti_cpu_dataset *dataset = (const gbti_cpu_dataset *)handle;
    return gbti_cpu_evaluate(dataset->job, metric, dataset->margins, value, error);
}

static void gbti_note_keeper_peak(const gbti_cpu_grower *opened) {
    const gbti_grower *grower = &opened->grower;
    size_t *peak = &opened->dataset->device->keeper_peak_bytes;
    if (grower->keeper_state) {
        *peak = gbti_max(*peak, grower->job->keeper->peak_bytes(grower->keeper_state));
    }
}

static void gbti_cpu_close_grower(void *handle) {
    gbti_cpu_grower *opened = (gbti_cpu_grower *)handle;
    gbti_note_keeper_peak(opened);
    gbti_close_keeper(&opened->grower);
}

static gbt_status gbti_cpu_open_grower(void *dataset, const gbti_grower_args *args, void **handle,
                                       gbt_error *error) {
    gbti_cpu_grower *opened = NULL;
    GBTI_TRY(GBTI_CALLOC(args->heap, opened, 1, error));
    opened->dataset = (gbti_cpu_dataset *)dataset;
    gbti_grower *grower = &opened->grower;
    grower->heap = args->heap;
    grower->config = args->config;
    grower->constraints = args->constraints;
    grower->job = opened->dataset->job;
    grower->binned = &opened->dataset->binned;
    grower->margins = opened->dataset->margins;
    gbt_status status = gbti_open_grower(grower, error);
    if (status != GBT_OK) {
        gbti_cpu_close_grower(opened);
        return status;
    }
    *handle = opened;
    return GBT_OK;
}

static gbt_status gbti_cpu_begin_tree(void *handle, gbt_error *error) {
    gbti_cpu_grower *opened = (gbti_cpu_grower *)handle;
    gbti_grower *grower = &opened->grower;
    size_t first = grower->config->output * grower->binned->rows;
    return gbti_begin_tree(grower, opened->dataset->gradients + first, error);
}

static gbt_status gbti_cpu_grow_nodes(void *handle, bool *done, gbt_error *error) {
    return gbti_grow_nodes(&((gbti_cpu_grower *)handle)->grower, done, error);
}

static gbt_status gbti_cpu_finish_tree(void *handle, gbti_grown_tree *tree, gbt_error *error) {
    gbti_cpu_grower *opened = (gbti_cpu_grower *)handle;
    gbt_status status = gbti_finish_tree(&opened->grower, tree, error);
    gbti_note_keeper_peak(opened);
    return status;
}

static gbti_gradient_pair *gbti_cpu_host_gradients(void *handle) {
    return ((gbti_cpu_dataset *)handle)->gradients;
}

static float *gbti_cpu_host_margins(void *handle) {
    return ((gbti_cpu_dataset *)handle)->margins;
}

static const gbti_backend *gbti_cpu_backend(void) {
    static const gbti_backend backend = {
        "cpu",
        gbti_cpu_open_device,
        gbti_cpu_close_device,
        gbti_cpu_peak_device_bytes,
        gbti_cpu_open_dataset,
        gbti_cpu_close_dataset,
        gbti_cpu_bin,
        gbti_cpu_bin_by_hessians,
        gbti_cpu_compute_gradients,
        gbti_cpu_write_gradients,
        gbti_cpu_add_trees_to_margins,
        gbti_cpu_forget_trees,
        gbti_cpu_reset_margins,
        gbti_cpu_read_margins,
        gbti_cpu_evaluate_dataset,
        gbti_cpu_open_grower,
        gbti_cpu_close_grower,
        gbti_cpu_begin_tree,
        gbti_cpu_grow_nodes,
        gbti_cpu_finish_tree,
        NULL, /* the host can read every matrix itself */
        gbti_cpu_host_gradients,
        gbti_cpu_host_margins,
    };
    return &backend;
}
