/* The GPU's table of operations, and the session that they share. */

struct gbti_hip_session {
    const gbti_job *job;
    gbti_gpu gpu;
    gbti_hip_set *sets;
    float **raw_values; /* each set's, row-major; null until trees are first added to it */
    gbti_gradient *gradients;
    gbti_forest_mirror forest;
    gbti_hip_grower grower;
};

static void gbti_hip_close(void *opaque) {
    auto *session = static_cast<gbti_hip_session *>(opaque);
    gbti_gpu_visit visit(&session->gpu);
    gbti_gpu_close(&session->gpu);
}

static gbt_status gbti_hip_open(const gbti_job *job, void **opened, gbt_error *error) {
    gbti_heap *heap = job->host.heap;
    auto *session = GBTI_NEW_ZEROED(heap, gbti_hip_session, 1);
    auto *sets = GBTI_NEW(heap, gbti_hip_set, job->set_count);
    auto *raw_values = GBTI_NEW_ZEROED(heap, float *, job->set_count);
    if (!session || !sets || !raw_values) {
        return gbti_out_of_memory(heap, error);
    }
    session->job = job;
    session->sets = sets;
    session->raw_values = raw_values;
    gbti_gpu *gpu = &session->gpu;
    GBTI_TRY(gbti_gpu_open(gpu, job->device_index, heap, error));
    gbti_gpu_visit visit(gpu);
    for (size_t i = 0; i < job->set_count; i++) {
        sets[i] = gbti_upload_set(gpu, job, &job->sets[i]);
    }
    gbt_status status = gbti_gpu_wait(gpu, error);
    if (status == GBT_OK) {
        *opened = session;
    } else {
        gbti_gpu_close(gpu);
    }
    return status;
}

static gbt_status gbti_hip_bin(void *opaque, gbti_cuts *cuts, gbt_error *error) {
    auto *session = static_cast<gbti_hip_session *>(opaque);
    gbti_gpu *gpu = &session->gpu;
    gbti_gpu_visit visit(gpu);
    const gbti_hip_set *set = &session->sets[0];
    gbti_binning binning = {};
    binning.gpu = gpu;
    binning.job = session->job;
    GBTI_TRY(gbti_bin_dense(&binning, set->truth.weights, error));
    gbti_gpu_trim(gpu);
    *cuts = binning.cuts;

    session->gradients = gbti_device_new<gbti_gradient>(gpu, set->truth.rows * set->task.outputs);
    GBTI_TRY(gbti_gpu_status(gpu, error));
    gbti_hip_training training = {session->job, binning.cuts, binning.bins, session->gradients,
                                  set->margins};
    return gbti_hip_grower_open(&session->grower, gpu, &training, error);
}

static gbt_status gbti_hip_compute_gradients(void *opaque, uint32_t /*round*/, gbt_error *error) {
    auto *session = static_cast<gbti_hip_session *>(opaque);
    gbti_gpu_visit visit(&session->gpu);
    gbti_hip_gradients(&session->gpu, &session->sets[0], session->gradients);
    return gbti_gpu_status(&session->gpu, error);
}

static gbt_status gbti_hip_grow_tree(void *opaque, const gbti_tree_plan *plan,
                                     gbti_grown_tree *tree, gbt_error *error) {
    auto *session = static_cast<gbti_hip_session *>(opaque);
    gbti_gpu_visit visit(&session->gpu);
    return gbti_hip_grow(&session->grower, plan, tree, error);
}

static const float *gbti_raw_values(gbti_hip_session *session, size_t set) {
    const gbt_matrix *x = &session->job->sets[set].x;
    float *&values = session->raw_values[set];
    if (!values) {
        values = gbti_device_new<float>(&session->gpu, x->rows * x->columns);
        gbti_upload_rows(&session->gpu, &session->job->host, x, {0, x->rows, 0, x->columns},
                         values);
    }
    return values;
}

static gbt_status gbti_hip_add_trees(void *opaque, size_t set, const gbti_forest *forest,
                                     size_t first, size_t end, gbt_error *error) {
    auto *session = static_cast<gbti_hip_session *>(opaque);
    gbti_gpu *gpu = &session->gpu;
    if (first == end) {
        return GBT_OK;
    }
    gbti_gpu_visit visit(gpu);
    gbti_scratch scratch(gpu);
    const float *values = gbti_raw_values(session, set);
    gbti_forest trees = gbti_mirror_forest(gpu, &session->forest, &scratch, forest, first, end);
    gbti_launch(gpu, gbti_add_trees_kernel, gbti_grid_for(gpu, session->sets[set].truth.rows),
                trees, values, session->job->sets[set].x.columns, session->sets[set]);
    return gbti_gpu_wait(gpu, error);
}

static gbt_status gbti_hip_evaluate(void *opaque, size_t set, const gbti_metric *metric,
                                    double *value, gbt_error *error) {
    auto *session = static_cast<gbti_hip_session *>(opaque);
    gbti_gpu_visit visit(&session->gpu);
    *value = gbti_hip_metric(&session->gpu, &session->sets[set], metric);
    return gbti_gpu_status(&session->gpu, error);
}

const gbti_backend *gbti_hip_backend(void) {
    static const gbti_backend backend = {
        "gpu",
        gbti_hip_open,
        gbti_hip_close,
        gbti_hip_bin,
        nullptr,
        gbti_hip_compute_gradients,
        nullptr,
        gbti_hip_grow_tree,
        gbti_hip_add_trees,
        nullptr,
        nullptr,
        gbti_hip_evaluate,
        nullptr,
        nullptr,
    };
    return &backend;
}
