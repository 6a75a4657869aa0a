/* The GPU's table of operations, and the session that they share. */

struct gbti_hip_session {
    const gbti_job *job;
    gbti_gpu gpu;
    gbti_hip_dataset *sets;
    gbti_hip_matrix *raw; /* each set's values, which are uploaded only once they are needed */
    gbti_cut_builder cutter;
    gbti_hip_bins *bins;           /* per set */
    gbti_hip_bin_scoring *scoring; /* per set */
    gbti_gradient_pair *gradients;
    gbti_forest_mirror forest;
    gbti_hip_grower grower;
    bool has_grown;
};

static void gbti_hip_close(void *opaque) {
    auto *session = static_cast<gbti_hip_session *>(opaque);
    gbti_device_guard visit(&session->gpu);
    gbti_gpu_close(&session->gpu);
}

static size_t gbti_hip_peak_bytes(const void *opaque) {
    return static_cast<const gbti_hip_session *>(opaque)->gpu.peak;
}

static gbt_status gbti_hip_open(const gbti_job *job, void **opened, gbt_error *error) {
    gbti_heap *heap = job->ctx.heap;
    auto *session = GBTI_NEW_ZEROED(heap, gbti_hip_session, 1);
    auto *sets = GBTI_NEW(heap, gbti_hip_dataset, job->set_count);
    auto *raw = GBTI_NEW_ZEROED(heap, gbti_hip_matrix, job->set_count);
    if (!session || !sets || !raw) {
        return gbti_out_of_memory(heap, error);
    }
    GBTI_TRY(GBTI_CALLOC(heap, session->bins, job->set_count, error));
    GBTI_TRY(GBTI_CALLOC(heap, session->scoring, job->set_count, error));
    session->job = job;
    session->sets = sets;
    session->raw = raw;
    gbti_gpu *gpu = &session->gpu;
    session->cutter.gpu = gpu;
    session->cutter.job = job;
    GBTI_TRY(gbti_gpu_open(gpu, job->device_index, heap, error));
    gbti_device_guard visit(gpu);
    for (size_t i = 0; i < job->set_count; i++) {
        sets[i] = gbti_upload_dataset(gpu, job, &job->sets[i]);
    }
    gbt_status status = gbti_gpu_wait(gpu, error);
    if (status == GBT_OK) {
        *opened = session;
    } else {
        gbti_gpu_close(gpu);
    }
    return status;
}

static const gbti_hip_matrix *gbti_raw_values(gbti_hip_session *session, size_t set) {
    const gbti_job *job = session->job;
    if (!session->raw[set].values) {
        session->raw[set] = gbti_upload_matrix(&session->gpu, &job->ctx, &job->sets[set].x);
    }
    return &session->raw[set];
}

/* `weights` are the device's, or null. */
static gbt_status gbti_bin_by_weights(gbti_hip_session *session, const float *weights,
                                      gbt_error *error) {
    const gbti_job *job = session->job;
    if (const gbt_bins *bins = job->sets[0].bins) {
        session->cutter.cuts = bins->indices.cuts;
        return gbti_upload_bins(&session->gpu, &job->ctx, &bins->indices, session->bins, error);
    }
    GBTI_TRY(gbti_begin_cutting(&session->cutter, weights, error));
    if (gbti_stays_sparse(&job->ctx, &job->sets[0].x)) {
        return gbti_bin_sparse(&session->cutter, gbti_raw_values(session, 0), session->bins, error);
    }
    return gbti_bin_dense(&session->cutter, &session->raw[0], session->bins, error);
}

static gbti_hip_training gbti_training_of(const gbti_hip_session *session) {
    return {session->job, session->cutter.cuts, session->bins[0], session->gradients,
            session->sets[0].margins};
}

static gbt_status gbti_hip_bin(void *opaque, gbti_cuts *cuts, gbt_error *error) {
    auto *session = static_cast<gbti_hip_session *>(opaque);
    gbti_gpu *gpu = &session->gpu;
    gbti_device_guard visit(gpu);
    GBTI_TRY(gbti_bin_by_weights(session, session->sets[0].info.weights, error));
    *cuts = session->cutter.cuts;

    /* Few jobs need the raw values again, so the grower gets their room. */
    gbti_release_matrix(gpu, &session->raw[0]);
    gbti_gpu_trim(gpu);
    session->gradients =
        gbti_device_new<gbti_gradient_pair>(gpu, gbti_margin_count(&session->sets[0]));
    GBTI_TRY(gbti_gpu_status(gpu, error));
    gbti_hip_training training = gbti_training_of(session);
    return gbti_hip_grower_open(&session->grower, gpu, &training, error);
}

static gbt_status gbti_hip_bin_by_hessians(void *opaque, uint32_t output, gbti_cuts *cuts,
                                           gbt_error *error) {
    auto *session = static_cast<gbti_hip_session *>(opaque);
    gbti_gpu *gpu = &session->gpu;
    gbti_device_guard visit(gpu);
    const size_t rows = gbti_raw_values(session, 0)->rows;
    gbti_scratch scratch(gpu);
    auto *hessians = scratch.take<float>(rows);
    gbti_launch(gpu, gbti_copy_hessians_kernel, gbti_grid_for(gpu, rows),
                session->gradients + output * rows, rows, hessians);
    GBTI_TRY(gbti_bin_by_weights(session, hessians, error));
    *cuts = session->cutter.cuts;
    gbti_hip_training training = gbti_training_of(session);
    return gbti_hip_grower_open(&session->grower, gpu, &training, error);
}

static gbt_status gbti_hip_write_gradients(void *opaque, const gbti_gradient_pair *gradients,
                                           gbt_error *error) {
    auto *session = static_cast<gbti_hip_session *>(opaque);
    gbti_device_guard visit(&session->gpu);
    gbti_to_device(&session->gpu, session->gradients, gradients,
                   gbti_margin_count(&session->sets[0]));
    return gbti_gpu_wait(&session->gpu, error);
}

static gbt_status gbti_hip_compute_gradients(void *opaque, uint32_t round, gbt_error *error) {
    auto *session = static_cast<gbti_hip_session *>(opaque);
    gbti_device_guard visit(&session->gpu);
    return gbti_hip_gradients(&session->gpu, session->job, &session->sets[0], round,
                              session->gradients, error);
}

static gbt_status gbti_hip_grow_tree(void *opaque, const gbti_tree_config *config,
                                     gbti_grown_tree *tree, gbt_error *error) {
    auto *session = static_cast<gbti_hip_session *>(opaque);
    gbti_device_guard visit(&session->gpu);
    session->has_grown = true;
    return gbti_hip_grow(&session->grower, config, tree, error);
}

static gbt_status gbti_hip_add_trees(void *opaque, size_t set, const gbti_forest *forest,
                                     size_t first, size_t end, gbt_error *error) {
    auto *session = static_cast<gbti_hip_session *>(opaque);
    gbti_gpu *gpu = &session->gpu;
    if (first == end) {
        return GBT_OK;
    }
    gbti_device_guard visit(gpu);
    if (const gbt_bins *bins = session->job->sets[set].bins) {
        return gbti_hip_add_trees_on_bins(gpu, &session->job->ctx, bins, forest, first, end,
                                          &session->bins[set], &session->scoring[set],
                                          &session->sets[set], error);
    }
    gbti_scratch scratch(gpu);
    const gbti_hip_matrix *x = gbti_raw_values(session, set);
    gbti_forest trees = gbti_mirror_forest(gpu, &session->forest, &scratch, forest, first, end);
    gbti_launch(gpu, gbti_add_trees_kernel, gbti_grid_for(gpu, x->rows), trees, *x,
                session->sets[set]);
    if (set == 0 && !session->has_grown) {
        /* These were the trees of a model to continue from, which come only once. */
        gbti_release_matrix(gpu, &session->raw[0]);
        gbti_gpu_trim(gpu);
    }
    return gbti_gpu_wait(gpu, error);
}

static gbt_status gbti_hip_reset_margins(void *opaque, size_t set, gbt_error *error) {
    auto *session = static_cast<gbti_hip_session *>(opaque);
    gbti_device_guard visit(&session->gpu);
    gbti_start_margins(&session->gpu, session->job, &session->job->sets[set], &session->sets[set]);
    return gbti_gpu_status(&session->gpu, error);
}

static gbt_status gbti_hip_read_margins(void *opaque, size_t set, float *margins,
                                        gbt_error *error) {
    auto *session = static_cast<gbti_hip_session *>(opaque);
    gbti_device_guard visit(&session->gpu);
    const gbti_hip_dataset *from = &session->sets[set];
    gbti_to_host(&session->gpu, margins, from->margins, gbti_margin_count(from));
    return gbti_gpu_wait(&session->gpu, error);
}

static gbt_status gbti_hip_evaluate(void *opaque, size_t set, const gbti_metric *metric,
                                    double *value, gbt_error *error) {
    auto *session = static_cast<gbti_hip_session *>(opaque);
    gbti_device_guard visit(&session->gpu);
    *value = gbti_hip_metric(&session->gpu, &session->sets[set], metric);
    return gbti_gpu_status(&session->gpu, error);
}

const gbti_backend *gbti_hip_backend(void) {
    static const gbti_backend backend = {
        "gpu",
        gbti_hip_open,
        gbti_hip_close,
        gbti_hip_peak_bytes,
        gbti_hip_bin,
        gbti_hip_bin_by_hessians,
        gbti_hip_compute_gradients,
        gbti_hip_write_gradients,
        gbti_hip_grow_tree,
        gbti_hip_add_trees,
        gbti_hip_reset_margins,
        gbti_hip_read_margins,
        gbti_hip_evaluate,
        gbti_hip_find_untrainable,
        nullptr, /* no array is the host's */
        nullptr,
    };
    return &backend;
}
