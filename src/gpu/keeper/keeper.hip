/* The GPU's row keeper, for tables that are shared among ranks or too large for the card.
 *
 * Splits are only noted as they come. Rows follow them in the next pass over the pages, so that a
 * page crosses to the device once for each batch of histograms. */

struct gbti_hip_keeper {
    gbti_heap heap; /* its own, since the grower's is freed by age */
    const gbti_job *job;
    gbti_gpu gpu;
    gbti_pager pager;
    gbti_kept_rows kept;
    size_t band_count;

    /* The tree so far, on the host. */
    gbti_kept_node *nodes;
    size_t node_count;
    uint8_t *sides;
    size_t side_count;
    gbti_mirror<uint8_t> device_sides;

#ifdef GBT_USE_RCCL
    ncclComm_t link; /* null unless the ranks sum on their devices */
#endif
};

/* The host's description of the bins, as it is made. */
struct gbti_bin_map {
    gbti_kept_feature *features;
    uint32_t *members;
    gbti_band *bands; /* with room for one to a feature */
    uint32_t member_count;
    size_t band_count;
};

static void gbti_map_group(const gbti_host_bins *binned, uint32_t number, gbti_bin_map *map) {
    const gbti_group *group = &binned->groups[number];
    const bool sparse = group->storage == GBTI_SPARSE;
    gbti_band *band = nullptr;
    for (size_t i = 0; i < group->feature_count; i++) {
        const gbti_binned_feature *feature = &binned->features[group->features[i]];
        const size_t end_cell = feature->histogram_offset + feature->bins + !sparse;
        const auto offset = (uint32_t)(group->storage == GBTI_TWO_BYTES ? 2 * i : i);
        map->features[group->features[i]] = {
            group->storage,           feature->bins, number, offset, (uint32_t)group->rows.stride,
            feature->histogram_offset};
        if (!band || (!sparse && end_cell - band->histogram_offset > GBTI_BAND_CELLS)) {
            band = &map->bands[map->band_count++];
            *band = {number,
                     sparse,
                     map->member_count,
                     0,
                     feature->histogram_offset,
                     0,
                     group->histogram_offset,
                     group->histogram_size};
        }
        map->members[map->member_count++] = group->features[i];
        band->end_member = map->member_count;
        band->histogram_size = end_cell - band->histogram_offset;
    }
}

static gbt_status gbti_upload_bin_map(gbti_hip_keeper *keeper, const gbti_host_bins *binned,
                                      gbt_error *error) {
    gbti_gpu *gpu = &keeper->gpu;
    const size_t features = binned->cuts.features;
    gbti_bin_map map = {};
    GBTI_TRY(GBTI_CALLOC(gpu->heap, map.features, features, error));
    GBTI_TRY(GBTI_CALLOC(gpu->heap, map.members, features, error));
    GBTI_TRY(GBTI_CALLOC(gpu->heap, map.bands, features, error));
    for (uint32_t group = 0; group < binned->group_count; group++) {
        gbti_map_group(binned, group, &map);
    }
    keeper->kept.features = gbti_device_clone(gpu, map.features, features);
    keeper->kept.members = gbti_device_clone(gpu, map.members, map.member_count);
    keeper->kept.bands = gbti_device_clone(gpu, map.bands, map.band_count);
    keeper->band_count = map.band_count;
    GBTI_TRY(gbti_gpu_wait(gpu, error));
    gbti_free(gpu->heap, map.features);
    gbti_free(gpu->heap, map.members);
    gbti_free(gpu->heap, map.bands);
    return GBT_OK;
}

static void gbti_keeper_close(void *state) {
    auto *keeper = static_cast<gbti_hip_keeper *>(state);
    {
        gbti_device_guard visit(&keeper->gpu);
#ifdef GBT_USE_RCCL
        if (keeper->link) {
            (void)ncclCommDestroy(keeper->link);
        }
#endif
        gbti_gpu_close(&keeper->gpu);
    }
    gbti_heap_destroy(&keeper->heap);
}

static gbt_status gbti_take_bins_in(gbti_hip_keeper *keeper, const gbti_host_bins *binned,
                                    uint32_t outputs, gbt_error *error) {
    gbti_gpu *gpu = &keeper->gpu;
    gbti_device_guard visit(gpu);
    keeper->kept.rows = binned->rows;
    keeper->kept.outputs = outputs;
    keeper->kept.histogram_cells = binned->histogram_size * outputs;
    keeper->kept.units = gbti_device_new<gbti_gradient_pair>(gpu, binned->rows * outputs);
    keeper->kept.node_of_row = gbti_device_new<uint32_t>(gpu, binned->rows);
    GBTI_TRY(gbti_upload_bin_map(keeper, binned, error));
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
    status = gbti_take_bins_in(keeper, binned, outputs, error);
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

/* Makes the tree hold that many nodes. The new ones are leaves. */
static gbt_status gbti_add_kept_nodes(gbti_hip_keeper *keeper, size_t count, gbt_error *error) {
    GBTI_TRY(GBTI_RESERVE(&keeper->heap, keeper->nodes, count, error));
    while (keeper->node_count < count) {
        keeper->nodes[keeper->node_count++] = {0, 0, 0, GBTI_NOT_SUMMED};
    }
    return GBT_OK;
}

static gbt_status gbti_keeper_init_root(void *state, const gbti_gradient_pair *units,
                                        gbt_error *error) {
    auto *keeper = static_cast<gbti_hip_keeper *>(state);
    gbti_gpu *gpu = &keeper->gpu;
    gbti_device_guard visit(gpu);
    keeper->node_count = 0;
    keeper->side_count = 0;
    keeper->device_sides.count = 0;
    GBTI_TRY(gbti_add_kept_nodes(keeper, 1, error));
    const size_t bytes = keeper->kept.rows * keeper->kept.outputs * sizeof *units;
    gbti_device_zero(gpu, keeper->kept.node_of_row, keeper->kept.rows);
    gbti_staging(gpu, gbti_chunk_bytes(bytes))
        .send(&keeper->job->ctx, keeper->kept.units, units, bytes);
    return gbti_gpu_status(gpu, error);
}

static gbt_status gbti_keeper_split(void *state, const gbti_row_fork *forks, size_t count,
                                    gbt_error *error) {
    auto *keeper = static_cast<gbti_hip_keeper *>(state);
    for (const gbti_row_fork *fork = forks; fork < forks + count; fork++) {
        const size_t first = keeper->side_count;
        const size_t sides = (size_t)keeper->pager.binned->features[fork->feature].bins + 1;
        GBTI_TRY(gbti_add_kept_nodes(keeper, (size_t)fork->left + 2, error));
        GBTI_TRY(GBTI_RESERVE(&keeper->heap, keeper->sides, first + sides, error));
        memcpy(keeper->sides + first, fork->sides, sides);
        keeper->side_count += sides;
        keeper->nodes[fork->parent] = {fork->left, fork->feature, first, GBTI_NOT_SUMMED};
    }
    return GBT_OK;
}

/* Brings every row to its leaf and, unless they are null, adds it to that leaf's histogram. */
static void gbti_pass_over_pages(gbti_hip_keeper *keeper, gbti_gradient_sum *histograms) {
    gbti_gpu *gpu = &keeper->gpu;
    gbti_scratch scratch(gpu);
    gbti_kept_rows kept = keeper->kept;
    kept.nodes = scratch.clone(keeper->nodes, keeper->node_count);
    kept.sides = gbti_update_mirror(gpu, &keeper->device_sides, keeper->sides, keeper->side_count);
    gbti_for_each_page(&keeper->pager, [&](const gbti_page &page) {
        gbti_work_on_page(gpu, &kept, keeper->band_count, &page, histograms);
    });
}

static gbt_status gbti_keeper_sum(void *state, const uint32_t *nodes, size_t count,
                                  gbti_gradient_sum *cells, gbt_error *error) {
    auto *keeper = static_cast<gbti_hip_keeper *>(state);
    gbti_gpu *gpu = &keeper->gpu;
    gbti_device_guard visit(gpu);
    gbti_scratch scratch(gpu);
    const size_t histogram_size = count * keeper->kept.histogram_cells;
    auto *histograms = scratch.zeroed<gbti_gradient_sum>(histogram_size);
    for (size_t i = 0; i < count; i++) {
        keeper->nodes[nodes[i]].histogram = (uint32_t)i;
    }
    gbti_pass_over_pages(keeper, histograms);
    for (size_t i = 0; i < count; i++) {
        keeper->nodes[nodes[i]].histogram = GBTI_NOT_SUMMED;
    }
#ifdef GBT_USE_RCCL
    if (keeper->link) {
        GBTI_TRY(gbti_sum_over_link(gpu, keeper->job->ctx.comm, keeper->link, histograms,
                                    histogram_size, error));
    }
#endif
    gbti_to_host(gpu, cells, histograms, histogram_size);
    return gbti_gpu_wait(gpu, error);
}

static gbt_status gbti_keeper_read_nodes(void *state, uint32_t *node_of_row, gbt_error *error) {
    auto *keeper = static_cast<gbti_hip_keeper *>(state);
    gbti_device_guard visit(&keeper->gpu);
    gbti_pass_over_pages(keeper, nullptr);
    gbti_to_host(&keeper->gpu, node_of_row, keeper->kept.node_of_row, keeper->kept.rows);
    return gbti_gpu_wait(&keeper->gpu, error);
}

#ifdef GBT_USE_RCCL
static gbt_status gbti_keeper_connect(void *state, bool *connected, gbt_error *error) {
    auto *keeper = static_cast<gbti_hip_keeper *>(state);
    gbti_device_guard visit(&keeper->gpu);
    GBTI_TRY(gbti_open_link(&keeper->gpu, keeper->job->ctx.comm, &keeper->link, error));
    *connected = keeper->link != nullptr;
    return GBT_OK;
}
#else
static constexpr decltype(gbti_row_keeper::connect) gbti_keeper_connect = nullptr;
#endif

/* About what the GPU's own back end takes for the training set's bins. */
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
    gbti_device_guard visit(&gpu);
    const size_t available = gbti_free_device_bytes(&gpu);
    gbti_gpu_close(&gpu);

    /* Beside the bins come the raw entries that they are made from, or else a pool of histograms as
     * large; and for each row its truth, its margins and its part of the narrowest panel. */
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
        gbti_keeper_is_needed,  gbti_keeper_open,    gbti_keeper_close,
        gbti_keeper_peak_bytes, gbti_keeper_connect, gbti_keeper_init_root,
        gbti_keeper_split,      gbti_keeper_sum,     gbti_keeper_read_nodes,
    };
    return &keeper;
}
