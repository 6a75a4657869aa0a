/* The GPU's implementation of gbti_backend. Its device handle is a gbti_gpu. */

/* The data set handle. It owns the device memory that its operations allocate. */
struct gbti_hip_dataset_handle {
    gbti_gpu *gpu;
    const gbti_job *job;
    gbti_hip_dataset set;
    gbti_hip_matrix raw; /* uploaded only once it is needed */
    gbti_cut_builder builder;
    gbti_packed_bins bins;
    gbti_hip_bin_scoring scoring; /* for data that came binned */
    gbti_gradient_pair *gradients;
    gbti_forest_mirror forest;
    bool is_binned, has_gradients;
};

static gbt_status gbti_hip_open_device(gbti_heap *heap, int index, void **handle,
                                       gbt_error *error) {
    gbti_gpu *gpu = nullptr;
    GBTI_TRY(GBTI_CALLOC(heap, gpu, 1, error));
    GBTI_TRY(gbti_gpu_open(gpu, index, heap, error));
    *handle = gpu;
    return GBT_OK;
}

static void gbti_hip_close_device(void *handle) {
    auto *gpu = static_cast<gbti_gpu *>(handle);
    gbti_device_guard guard(gpu);
    gbti_gpu_close(gpu);
}

static size_t gbti_hip_peak_bytes(const void *handle) {
    return static_cast<const gbti_gpu *>(handle)->peak;
}

/* Trimming also waits for the copies that still read the host's memory. */
static void gbti_hip_close_dataset(void *handle) {
    auto *dataset = static_cast<gbti_hip_dataset_handle *>(handle);
    gbti_device_guard guard(dataset->gpu);
    gbti_gpu_release_owned(dataset->gpu, dataset);
    gbti_gpu_trim(dataset->gpu);
}

static gbt_status gbti_hip_open_dataset(void *device, const gbti_job *job, void **handle,
                                        gbt_error *error) {
    auto *gpu = static_cast<gbti_gpu *>(device);
    gbti_hip_dataset_handle *dataset = nullptr;
    GBTI_TRY(GBTI_CALLOC(job->ctx.heap, dataset, 1, error));
    dataset->gpu = gpu;
    dataset->job = job;
    dataset->builder.gpu = gpu;
    dataset->builder.job = job;
    gbti_device_guard guard(gpu, dataset);
    dataset->set = gbti_upload_dataset(gpu, job, job->dataset);
    gbt_status status = gbti_gpu_wait(gpu, error);
    if (status != GBT_OK) {
        gbti_gpu_release_owned(gpu, dataset);
        return status;
    }
    *handle = dataset;
    return GBT_OK;
}

static const gbti_hip_matrix *gbti_raw_values(gbti_hip_dataset_handle *dataset) {
    const gbti_job *job = dataset->job;
    if (!dataset->raw.values) {
        dataset->raw = gbti_upload_matrix(dataset->gpu, &job->ctx, &job->dataset->x);
    }
    return &dataset->raw;
}

/* `weights` is in device memory, or null. */
static gbt_status gbti_bin_by_weights(gbti_hip_dataset_handle *dataset, const float *weights,
                                      gbti_cuts *cuts, gbt_error *error) {
    const gbti_job *job = dataset->job;
    gbti_cut_builder *builder = &dataset->builder;
    if (const gbt_bins *bins = job->dataset->bins) {
        *cuts = builder->cuts = bins->indices.cuts;
        return gbti_upload_bins(dataset->gpu, &job->ctx, &bins->indices, &dataset->bins, error);
    }
    GBTI_TRY(gbti_begin_device_cuts(builder, weights, error));
    GBTI_TRY(gbti_stays_sparse(&job->ctx, &job->dataset->x)
                 ? gbti_bin_sparse(builder, gbti_raw_values(dataset), &dataset->bins, error)
                 : gbti_bin_dense(builder, &dataset->raw, &dataset->bins, error));
    *cuts = builder->cuts;
    dataset->is_binned = true;
    return GBT_OK;
}

static gbt_status gbti_hip_bin(void *handle, gbti_cuts *cuts, gbt_error *error) {
    auto *dataset = static_cast<gbti_hip_dataset_handle *>(handle);
    gbti_gpu *gpu = dataset->gpu;
    gbti_device_guard guard(gpu, dataset);
    GBTI_TRY(gbti_bin_by_weights(dataset, dataset->set.info.weights, cuts, error));

    /* The raw values are rarely needed again, so free their memory for the grower. */
    gbti_release_matrix(gpu, &dataset->raw);
    gbti_gpu_trim(gpu);
    if (!dataset->gradients) {
        dataset->gradients =
            gbti_device_new<gbti_gradient_pair>(gpu, gbti_margin_count(&dataset->set));
    }
    return gbti_gpu_status(gpu, error);
}

static gbt_status gbti_hip_bin_by_hessians(void *handle, uint32_t output, gbti_cuts *cuts,
                                           gbt_error *error) {
    auto *dataset = static_cast<gbti_hip_dataset_handle *>(handle);
    gbti_gpu *gpu = dataset->gpu;
    gbti_device_guard guard(gpu, dataset);
    const size_t rows = gbti_raw_values(dataset)->rows;
    gbti_scratch scratch(gpu);
    auto *hessians = scratch.allocate<float>(rows);
    gbti_launch(gpu, gbti_copy_hessians_kernel, gbti_grid_for(gpu, rows),
                dataset->gradients + output * rows, rows, hessians);
    return gbti_bin_by_weights(dataset, hessians, cuts, error);
}

static gbt_status gbti_hip_compute_gradients(void *handle, uint32_t round, gbt_error *error) {
    auto *dataset = static_cast<gbti_hip_dataset_handle *>(handle);
    gbti_device_guard guard(dataset->gpu, dataset);
    dataset->has_gradients = true;
    return gbti_hip_gradients(dataset->gpu, dataset->job, &dataset->set, round, dataset->gradients,
                              error);
}

static gbt_status gbti_hip_write_gradients(void *handle, const gbti_gradient_pair *gradients,
                                           gbt_error *error) {
    auto *dataset = static_cast<gbti_hip_dataset_handle *>(handle);
    gbti_device_guard guard(dataset->gpu, dataset);
    dataset->has_gradients = true;
    gbti_to_device(dataset->gpu, dataset->gradients, gradients, gbti_margin_count(&dataset->set));
    return gbti_gpu_wait(dataset->gpu, error);
}

static gbt_status gbti_hip_add_trees(void *handle, const gbti_forest *forest, size_t first,
                                     size_t end, gbt_error *error) {
    auto *dataset = static_cast<gbti_hip_dataset_handle *>(handle);
    gbti_gpu *gpu = dataset->gpu;
    gbti_device_guard guard(gpu, dataset);
    if (const gbt_bins *bins = dataset->job->dataset->bins) {
        return gbti_hip_add_trees_on_bins(gpu, &dataset->job->ctx, bins, forest, first, end,
                                          &dataset->bins, &dataset->scoring, &dataset->set, error);
    }
    gbti_scratch scratch(gpu);
    const gbti_hip_matrix *x = gbti_raw_values(dataset);
    gbti_forest trees = gbti_mirror_forest(gpu, &dataset->forest, &scratch, forest, first, end);
    gbti_launch(gpu, gbti_add_trees_kernel, gbti_grid_for(gpu, x->rows), trees, *x, dataset->set);
    if (dataset->is_binned && !dataset->has_gradients) {
        /* These were the starting model's trees, so the raw values are not needed again. */
        gbti_release_matrix(gpu, &dataset->raw);
        gbti_gpu_trim(gpu);
    }
    return gbti_gpu_wait(gpu, error);
}

static void gbti_hip_forget_trees(void *handle) {
    gbti_forest_mirror *mirror = &static_cast<gbti_hip_dataset_handle *>(handle)->forest;
    mirror->nodes.count = 0;
    mirror->sets.count = 0;
    mirror->leaf_values.count = 0;
}

static gbt_status gbti_hip_reset_margins(void *handle, gbt_error *error) {
    auto *dataset = static_cast<gbti_hip_dataset_handle *>(handle);
    gbti_device_guard guard(dataset->gpu, dataset);
    gbti_init_device_margins(dataset->gpu, dataset->job, dataset->job->dataset, &dataset->set);
    return gbti_gpu_status(dataset->gpu, error);
}

static gbt_status gbti_hip_read_margins(void *handle, float *margins, gbt_error *error) {
    auto *dataset = static_cast<gbti_hip_dataset_handle *>(handle);
    gbti_device_guard guard(dataset->gpu, dataset);
    gbti_to_host(dataset->gpu, margins, dataset->set.margins, gbti_margin_count(&dataset->set));
    return gbti_gpu_wait(dataset->gpu, error);
}

static gbt_status gbti_hip_evaluate(void *handle, const gbti_metric *metric, double *value,
                                    gbt_error *error) {
    auto *dataset = static_cast<gbti_hip_dataset_handle *>(handle);
    gbti_device_guard guard(dataset->gpu, dataset);
    *value = gbti_hip_metric(dataset->gpu, &dataset->set, metric);
    return gbti_gpu_status(dataset->gpu, error);
}

/* Its memory stays in the pool, for the next grower. */
static void gbti_hip_close_grower(void *handle) {
    auto *grower = static_cast<gbti_hip_grower *>(handle);
    gbti_device_guard guard(grower->gpu);
    (void)gbti_gpu_wait(grower->gpu, nullptr);
    gbti_gpu_release_owned(grower->gpu, grower);
}

static gbt_status gbti_hip_open_grower(void *binned, const gbti_grower_args *args, void **handle,
                                       gbt_error *error) {
    const auto *dataset = static_cast<const gbti_hip_dataset_handle *>(binned);
    gbti_hip_grower *grower = nullptr;
    GBTI_TRY(GBTI_CALLOC(args->heap, grower, 1, error));
    grower->gpu = dataset->gpu;
    grower->heap = args->heap;
    grower->config = args->config;
    grower->constraints = args->constraints;
    grower->training = {dataset->job, dataset->builder.cuts, dataset->bins, dataset->gradients,
                        dataset->set.margins};
    gbti_device_guard guard(grower->gpu, grower);
    gbt_status status = gbti_allocate_grower(grower, error);
    if (status != GBT_OK) {
        gbti_hip_close_grower(grower);
        return status;
    }
    *handle = grower;
    return GBT_OK;
}

static gbt_status gbti_hip_begin_tree(void *handle, gbt_error *error) {
    auto *grower = static_cast<gbti_hip_grower *>(handle);
    gbti_device_guard guard(grower->gpu, grower);
    gbti_start_tree(grower);
    return gbti_gpu_status(grower->gpu, error);
}

static gbt_status gbti_hip_grow_nodes(void *handle, bool *done, gbt_error *error) {
    auto *grower = static_cast<gbti_hip_grower *>(handle);
    gbti_device_guard guard(grower->gpu, grower);
    return gbti_grow_next_level(grower, done, error);
}

static gbt_status gbti_hip_finish_tree(void *handle, gbti_grown_tree *tree, gbt_error *error) {
    auto *grower = static_cast<gbti_hip_grower *>(handle);
    gbti_device_guard guard(grower->gpu, grower);
    return gbti_read_grown_tree(grower, tree, error);
}

const gbti_backend *gbti_hip_backend(void) {
    static const gbti_backend backend = {
        "gpu",
        gbti_hip_open_device,
        gbti_hip_close_device,
        gbti_hip_peak_bytes,
        gbti_hip_open_dataset,
        gbti_hip_close_dataset,
        gbti_hip_bin,
        gbti_hip_bin_by_hessians,
        gbti_hip_compute_gradients,
        gbti_hip_write_gradients,
        gbti_hip_add_trees,
        gbti_hip_forget_trees,
        gbti_hip_reset_margins,
        gbti_hip_read_margins,
        gbti_hip_evaluate,
        gbti_hip_open_grower,
        gbti_hip_close_grower,
        gbti_hip_begin_tree,
        gbti_hip_grow_nodes,
        gbti_hip_finish_tree,
        gbti_hip_find_untrainable,
        nullptr, /* its arrays are not in the host's memory */
        nullptr,
    };
    return &backend;
}
