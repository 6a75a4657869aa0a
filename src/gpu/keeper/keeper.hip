/* The GPU's gbti_row_keeper (backend/keeper.h), for tables that are divided among ranks or too
 * large for the device.
 *
 * Splits are only recorded when they arrive. The rows move during the next pass over the pages, so
 * a page is uploaded once for each batch of histograms. */

struct gbti_hip_keeper {
    gbti_heap heap; /* destroyed when the keeper is closed */
    const gbti_job *job;
    gbti_gpu gpu;
    gbti_pager pager;
    gbti_keeper_args args;
    size_t range_count;

    /* The tree so far, on the host. */
    gbti_keeper_node *nodes;
    size_t node_count;
    uint8_t *goes_right;
    size_t goes_right_size;
    gbti_mirror<uint8_t> device_goes_right;

#ifdef GBT_USE_RCCL
    ncclComm_t nccl; /* null unless the ranks sum on their devices */
#endif
};

/* The description of the bins for the kernels, while the host builds it. */
struct gbti_bin_layout {
    gbti_keeper_feature *features;
    uint32_t *members;
    gbti_feature_range *ranges; /* at most one for each feature */
    uint32_t member_count;
    size_t range_count;
};

static void gbti_describe_group(const gbti_host_bins *binned, uint32_t group_index,
                                gbti_bin_layout *layout) {
    const gbti_group *group = &binned->groups[group_index];
    const bool sparse = group->storage == GBTI_SPARSE;
    gbti_feature_range *range = nullptr;
    for (size_t i = 0; i < group->feature_count; i++) {
        const gbti_binned_feature *feature = &binned->features[group->features[i]];
        const size_t end_bin = feature->histogram_offset + feature->bins + !sparse;
        const auto offset = (uint32_t)(group->storage == GBTI_TWO_BYTES ? 2 * i : i);
        layout->features[group->features[i]] = {group->storage,
                                                feature->bins,
                                                group_index,
                                                offset,
                                                (uint32_t)group->rows.stride,
                                                feature->histogram_offset};
        if (!range || (!sparse && end_bin - range->histogram_offset > GBTI_MAX_RANGE_BINS)) {
            range = &layout->ranges[layout->range_count++];
            *range = {group_index,
                      sparse,
                      layout->member_count,
                      0,
                      feature->histogram_offset,
                      0,
                      group->histogram_offset,
                      group->histogram_size};
        }
        layout->members[layout->member_count++] = group->features[i];
        range->end_member = layout->member_count;
        range->histogram_size = end_bin - range->histogram_offset;
    }
}

static gbt_status gbti_upload_bin_layout(gbti_hip_keeper *keeper, const gbti_host_bins *binned,
                                         gbt_error *error) {
    gbti_gpu *gpu = &keeper->gpu;
    const size_t features = binned->cuts.features;
    gbti_bin_layout layout = {};
    GBTI_TRY(GBTI_CALLOC(gpu->heap, layout.features, features, error));
    GBTI_TRY(GBTI_CALLOC(gpu->heap, layout.members, features, error));
    GBTI_TRY(GBTI_CALLOC(gpu->heap, layout.ranges, features, error));
    for (uint32_t group = 0; group < binned->group_count; group++) {
        gbti_describe_group(binned, group, &layout);
    }
    keeper->args.features = gbti_device_clone(gpu, layout.features, features);
    keeper->args.members = gbti_device_clone(gpu, layout.members, layout.member_count);
    keeper->args.ranges = gbti_device_clone(gpu, layout.ranges, layout.range_count);
    keeper->range_count = layout.range_count;
    GBTI_TRY(gbti_gpu_wait(gpu, error));
    gbti_free(gpu->heap, layout.features);
    gbti_free(gpu->heap, layout.members);
    gbti_free(gpu->heap, layout.ranges);
    return GBT_OK;
}

static void gbti_keeper_close(void *state) {
    auto *keeper = static_cast<gbti_hip_keeper *>(state);
    {
        gbti_device_guard guard(&keeper->gpu);
#ifdef GBT_USE_RCCL
        if (keeper->nccl) {
            (void)ncclCommDestroy(keeper->nccl);
        }
#endif
        gbti_gpu_close(&keeper->gpu);
    }
    gbti_heap_destroy(&keeper->heap);
}

static gbt_status gbti_allocate_keeper(gbti_hip_keeper *keeper, const gbti_host_bins *binned,
                                       uint32_t outputs, gbt_error *error) {
    gbti_gpu *gpu = &keeper->gpu;
    gbti_device_guard guard(gpu);
    keeper->args.rows = binned->rows;
    keeper->args.outputs = outputs;
    keeper->args.histogram_bins = binned->histogram_size * outputs;
    keeper->args.quantised = gbti_device_new<gbti_gradient_pair>(gpu, binned->rows * outputs);
    keeper->args.node_of_row = gbti_device_new<uint32_t>(gpu, binned->rows);
    GBTI_TRY(gbti_upload_bin_layout(keeper, binned, error));
    keeper->pager.gpu = gpu;
    keeper->pager.ctx = &keeper->job->ctx;
    keeper->pager.binned = binned;
    return gbti_open_pager(&keeper->pager, keeper->job->device_bin_bytes, error);
}

static gbt_status gbti_keeper_open(const gbti_job *job, const gbti_host_bins *binned,
                                   uint32_t outputs, void **state, gbt_error *error) {
    gbti_heap heap = gbti_heap_within(job->ctx.heap);
    gbti_hip_keeper *keeper = nullptr;
    GBTI_TRY(GBTI_CALLOC(&heap, keeper, 1, error));
    keeper->heap = heap;
    keeper->job = job;
    gbt_status status = gbti_gpu_open(&keeper->gpu, job->device_index, &keeper->heap, error);
    if (status != GBT_OK) {
        gbti_heap_destroy(&keeper->heap);
        return status;
    }
    status = gbti_allocate_keeper(keeper, binned, outputs, error);
    if (status == GBT_OK) {
        *state = keeper;
    } else {
        gbti_keeper_close(keeper);
    }
    return status;
}

static size_t gbti_keeper_peak_bytes(const void *state) {
    return static_cast<const gbti_hip_keeper *>(state)->gpu.peak;
}

/* Extends the tree to `count` nodes. The new ones are leaves. */
static gbt_status gbti_add_keeper_nodes(gbti_hip_keeper *keeper, size_t count, gbt_error *error) {
    GBTI_TRY(GBTI_RESERVE(&keeper->heap, keeper->nodes, count, error));
    while (keeper->node_count < count) {
        keeper->nodes[keeper->node_count++] = {0, 0, 0, GBTI_NO_HISTOGRAM};
    }
    return GBT_OK;
}

static gbt_status gbti_keeper_init_root(void *state, const gbti_gradient_pair *quantised,
                                        gbt_error *error) {
    auto *keeper = static_cast<gbti_hip_keeper *>(state);
    gbti_gpu *gpu = &keeper->gpu;
    gbti_device_guard guard(gpu);
    keeper->node_count = 0;
    keeper->goes_right_size = 0;
    keeper->device_goes_right.count = 0;
    GBTI_TRY(gbti_add_keeper_nodes(keeper, 1, error));
    const size_t bytes = keeper->args.rows * keeper->args.outputs * sizeof *quantised;
    gbti_device_zero(gpu, keeper->args.node_of_row, keeper->args.rows);
    gbti_staging(gpu, gbti_staging_bytes(bytes))
        .send(&keeper->job->ctx, keeper->args.quantised, quantised, bytes);
    return gbti_gpu_status(gpu, error);
}

static gbt_status gbti_keeper_apply_splits(void *state, const gbti_keeper_split *splits,
                                           size_t count, gbt_error *error) {
    auto *keeper = static_cast<gbti_hip_keeper *>(state);
    for (const gbti_keeper_split *split = splits; split < splits + count; split++) {
        const size_t first = keeper->goes_right_size;
        const size_t size = (size_t)keeper->pager.binned->features[split->feature].bins + 1;
        GBTI_TRY(gbti_add_keeper_nodes(keeper, (size_t)split->left + 2, error));
        GBTI_TRY(GBTI_RESERVE(&keeper->heap, keeper->goes_right, first + size, error));
        memcpy(keeper->goes_right + first, split->goes_right, size);
        keeper->goes_right_size += size;
        keeper->nodes[split->parent] = {split->left, split->feature, first, GBTI_NO_HISTOGRAM};
    }
    return GBT_OK;
}

/* Moves every row to its leaf and, unless `histograms` is null, adds it to that leaf's
 * histogram. */
static void gbti_pass_over_pages(gbti_hip_keeper *keeper, gbti_gradient_sum *histograms) {
    gbti_gpu *gpu = &keeper->gpu;
    gbti_scratch scratch(gpu);
    gbti_keeper_args args = keeper->args;
    args.nodes = scratch.clone(keeper->nodes, keeper->node_count);
    args.goes_right = gbti_update_mirror(gpu, &keeper->device_goes_right, keeper->goes_right,
                                         keeper->goes_right_size);
    gbti_for_each_page(&keeper->pager, [&](const gbti_page &page) {
        gbti_process_page(gpu, &args, keeper->range_count, &page, histograms);
    });
}

static gbt_status gbti_keeper_build_histograms(void *state, const uint32_t *nodes, size_t count,
                                               gbti_gradient_sum *out, gbt_error *error) {
    auto *keeper = static_cast<gbti_hip_keeper *>(state);
    gbti_gpu *gpu = &keeper->gpu;
    gbti_device_guard guard(gpu);
    gbti_scratch scratch(gpu);
    const size_t histogram_size = count * keeper->args.histogram_bins;
    auto *histograms = scratch.zeroed<gbti_gradient_sum>(histogram_size);
    for (size_t i = 0; i < count; i++) {
        keeper->nodes[nodes[i]].histogram = (uint32_t)i;
    }
    gbti_pass_over_pages(keeper, histograms);
    for (size_t i = 0; i < count; i++) {
        keeper->nodes[nodes[i]].histogram = GBTI_NO_HISTOGRAM;
    }
#ifdef GBT_USE_RCCL
    if (keeper->nccl) {
        GBTI_TRY(gbti_nccl_allreduce(gpu, keeper->job->ctx.comm, keeper->nccl, histograms,
                                     histogram_size, error));
    }
#endif
    gbti_to_host(gpu, out, histograms, histogram_size);
    return gbti_gpu_wait(gpu, error);
}

static gbt_status gbti_keeper_read_positions(void *state, uint32_t *node_of_row, gbt_error *error) {
    auto *keeper = static_cast<gbti_hip_keeper *>(state);
    gbti_device_guard guard(&keeper->gpu);
    gbti_pass_over_pages(keeper, nullptr);
    gbti_to_host(&keeper->gpu, node_of_row, keeper->args.node_of_row, keeper->args.rows);
    return gbti_gpu_wait(&keeper->gpu, error);
}

#ifdef GBT_USE_RCCL
static gbt_status gbti_keeper_connect(void *state, bool *connected, gbt_error *error) {
    auto *keeper = static_cast<gbti_hip_keeper *>(state);
    gbti_device_guard guard(&keeper->gpu);
    GBTI_TRY(gbti_open_nccl(&keeper->gpu, keeper->job->ctx.comm, &keeper->nccl, error));
    *connected = keeper->nccl != nullptr;
    return GBT_OK;
}
#else
static constexpr decltype(gbti_row_keeper::connect) gbti_keeper_connect = nullptr;
#endif

/* Estimates the device memory that the full back end needs for the training set's bins. */
static size_t gbti_whole_table_bytes(const gbti_job *job) {
    if (const gbt_bins *bins = job->dataset->bins) {
        return gbti_uploaded_bin_bytes(&bins->indices);
    }
    const gbt_matrix *x = &job->dataset->x;
    if (gbti_stays_sparse(&job->ctx, x)) {
        return job->ctx.stored_values(x) * sizeof(uint32_t) + x->rows * sizeof(size_t);
    }
    return x->rows * gbti_hip_row_bytes(x->columns, job->max_bin > 256 ? 2 : 1);
}

static gbt_status gbti_keeper_is_needed(const gbti_job *job, bool *needed, gbt_error *error) {
    gbti_gpu gpu;
    GBTI_TRY(gbti_gpu_open(&gpu, job->device_index, job->ctx.heap, error));
    gbti_device_guard guard(&gpu);
    const size_t available = gbti_free_device_bytes(&gpu);
    gbti_gpu_close(&gpu);

    /* Besides the bins it needs either the raw sparse entries or a histogram pool as large as the
     * bins. Each row also has its labels, margins and gradients, and its values in the smallest
     * panel of raw columns. */
    const size_t bins = gbti_whole_table_bytes(job);
    const size_t tables =
        !job->dataset->bins && gbti_stays_sparse(&job->ctx, &job->dataset->x) ? 4 : 2;
    const size_t row_bytes = 48 + 12 * (size_t)job->objective.outputs;
    *needed = (job->device_bin_bytes > 0 && bins > job->device_bin_bytes) ||
              tables * bins + job->dataset->x.rows * row_bytes > available;
    return gbti_gpu_status(&gpu, error);
}

const gbti_row_keeper *gbti_hip_row_keeper(void) {
    static const gbti_row_keeper keeper = {
        gbti_keeper_is_needed,      gbti_keeper_open,
        gbti_keeper_close,          gbti_keeper_peak_bytes,
        gbti_keeper_connect,        gbti_keeper_init_root,
        gbti_keeper_apply_splits,   gbti_keeper_build_histograms,
        gbti_keeper_read_positions,
    };
    return &keeper;
}
