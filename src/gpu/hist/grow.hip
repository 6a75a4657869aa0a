/* Growing a tree on the GPU: the host's launches, level by level.
 *
 * For the first levels the host launches enough blocks for a full tree and does not wait; blocks
 * whose nodes do not exist return at once. In deeper levels, or once the pool may be full or
 * max_leaves reached, it reads the real number of nodes after each level. */

#define GBTI_ASYNC_LEVELS GBTI_TUNED(10u, 3u)
#define GBTI_BINS_PER_THREAD 16u

/* Calls `launch` with a value of the table's `Index` type. */
template <typename Launch>
static void gbti_dispatch_layout(const gbti_packed_bins *table, Launch launch) {
    if (!table->dense) {
        launch(gbti_sparse_layout());
    } else if (table->index_bytes == 1) {
        launch(uint8_t{0});
    } else {
        launch(uint16_t{0});
    }
}

/* These kernels end with an atomic count of their blocks, so the grid is limited to twice the
 * blocks that the device runs at once. */
static gbti_grid gbti_row_grid(const gbti_hip_grower *grower, uint32_t outputs = 1) {
    size_t max_blocks =
        gbti_divide_up((size_t)grower->gpu->processors * 2 * GBTI_RESIDENT_ROW_BLOCKS, outputs);
    size_t blocks = gbti_min(gbti_row_chunk_count(grower->args.table.rows), max_blocks);
    return {dim3((uint32_t)blocks, outputs), GBTI_GROW_THREADS};
}

static void gbti_sample_for_tree(gbti_hip_grower *grower, const gbti_tree_config *config) {
    gbti_gpu *gpu = grower->gpu;
    gbti_grow_args *args = &grower->args;
    const gbti_gradient_pair *gradients =
        grower->training.gradients + config->output * args->table.rows;
    if (config->rows.by_gradient) {
        gbti_launch(gpu, gbti_norm_threshold_kernel, gbti_row_grid(grower), *args, gradients,
                    grower->norm_counts);
    }
    if (grower->kept_rows) {
        gbti_launch(gpu, gbti_sample_rows_kernel, gbti_row_grid(grower), *args, gradients,
                    grower->norm_counts, grower->sampled_gradients, grower->kept_rows);
    }
    args->gradients = grower->kept_rows ? grower->sampled_gradients : gradients;
    args->kept_rows = grower->kept_rows;
    if (config->features.features) {
        gbti_to_device(gpu, grower->tree_features, config->features.features,
                       config->features.tree_count);
    }
    args->config.features.features = grower->tree_features;
}

/* Expects `gpu`, `heap`, `config`, `constraints` and `training` to be set. */
static gbt_status gbti_allocate_grower(gbti_hip_grower *grower, gbt_error *error) {
    const gbti_tree_config *config = grower->config;
    GBTI_TRY(gbti_allocate_for_table(grower, error));
    grower->args.config = *config;
    gbti_allocate_for_config(grower);
    size_t depth = config->max_depth > 0 ? config->max_depth : SIZE_MAX;
    gbti_reserve_splits(grower, ((size_t)1 << gbti_min(depth, GBTI_ASYNC_LEVELS)) - 1);
    return gbti_gpu_status(grower->gpu, error);
}

static void gbti_start_tree(gbti_hip_grower *grower) {
    const gbti_tree_config *config = grower->config;
    gbti_grow_args *args = &grower->args;
    args->config = *config;
    grower->bounds = {0, 0, 1, 0};
    gbti_sample_for_tree(grower, config);
    gbti_grid grid = gbti_row_grid(grower, config->leaf_size);
    gbti_launch(grower->gpu, gbti_choose_scales_kernel, grid, *args, grower->root_totals);
    gbti_launch(grower->gpu, gbti_init_root_kernel, grid, *args, grower->root_totals);
}

/* With few tiles, the grid is as large as the device runs at once. With many it is several times
 * that, so that the partly idle end matters little. Each block ends with a flush, so a small table
 * gets few blocks. */
static gbti_grid gbti_histogram_grid(const gbti_hip_grower *grower, size_t nodes) {
    const gbti_gpu *gpu = grower->gpu;
    size_t per_processor = gpu->shared_bytes >= 2 * GBTI_TILE_SHARED_BYTES ? 2 : 1;
    size_t resident = gpu->processors * per_processor;
    size_t tiles = gbti_max(grower->tile_count, 1) * grower->args.config.leaf_size;
    size_t parts = tiles <= resident / 8 ? resident / tiles : gbti_max(4 * resident / tiles, 1);
    size_t max_work = grower->args.table.rows + nodes * GBTI_FLUSH_COST;
    parts = gbti_min(parts, gbti_divide_up(max_work, (size_t)2 * GBTI_MIN_BLOCK_WORK));
    return {dim3(grower->tile_count * grower->args.config.leaf_size, (uint32_t)parts),
            GBTI_HISTOGRAM_THREADS, GBTI_TILE_SHARED_BYTES};
}

/* Small groups do the least total work. Large groups finish sooner when threads would be idle. */
static uint32_t gbti_thread_group_size(const gbti_hip_grower *grower, size_t nodes) {
    const gbti_grow_args *args = &grower->args;
    size_t bins = args->histogram_bins / args->feature_count;
    size_t max_bins_per_thread = args->config.leaf_size > 1 ? 1 : GBTI_BINS_PER_THREAD;
    size_t device_threads = (size_t)grower->gpu->processors * 3 * GBTI_GROW_THREADS;
    uint32_t size = 1;
    while (size < GBTI_GROW_THREADS && size < bins &&
           (size * max_bins_per_thread < bins ||
            nodes * args->feature_count * size * 2 <= device_threads)) {
        size *= 2;
    }
    return size;
}

static void gbti_clear_slots(gbti_hip_grower *grower, size_t first, size_t end) {
    const gbti_grow_args *args = &grower->args;
    if (gbti_gpu_ok(grower->gpu)) {
        gbti_device_zero(grower->gpu, args->histograms + first * gbti_slot_bins(*args),
                         (end - first) * gbti_slot_bins(*args));
    }
}

static void gbti_split_batch(gbti_hip_grower *grower, gbti_node_batch batch, uint32_t depth) {
    gbti_gpu *gpu = grower->gpu;
    const gbti_grow_args *args = &grower->args;
    if (args->feature_keys) {
        gbti_launch(gpu, gbti_select_features_kernel, {dim3(batch.max_count), GBTI_GROW_THREADS},
                    *args, batch, depth);
    }
    gbti_grid grid = gbti_histogram_grid(grower, batch.max_count);
    gbti_dispatch_layout(&args->table, [&](auto layout) {
        gbti_launch(gpu, gbti_build_histograms_kernel<decltype(layout)>, grid, *args, batch,
                    grower->tiles);
    });
    uint32_t group_size = gbti_thread_group_size(grower, batch.max_count);
    gbti_launch(gpu,
                args->config.leaf_size > 1 ? gbti_evaluate_splits_kernel<true>
                                           : gbti_evaluate_splits_kernel<false>,
                {dim3(gbti_search_block_count(args, group_size), batch.max_count),
                 GBTI_GROW_THREADS, grower->shared_keys * sizeof(uint64_t)},
                *args, batch, group_size);
}

static void gbti_grow_level(gbti_hip_grower *grower, gbti_level_bounds *bounds) {
    const gbti_grow_args *args = &grower->args;
    size_t leaves = bounds->splits + 1;
    bool subtracting = leaves <= grower->slots;
    gbti_reserve_splits(grower, bounds->splits + bounds->level_nodes);
    if (bounds->depth > 0) {
        gbti_dispatch_layout(&args->table, [&](auto layout) {
            gbti_launch(grower->gpu, gbti_update_positions_kernel<decltype(layout)>,
                        gbti_row_grid(grower), *args, subtracting);
        });
    }
    if (subtracting && leaves > bounds->cleared_slots) {
        size_t async_slots = gbti_min(grower->slots, 1u << (GBTI_ASYNC_LEVELS - 1));
        size_t end = gbti_max(leaves, async_slots);
        gbti_clear_slots(grower, bounds->cleared_slots, end);
        bounds->cleared_slots = end;
    }
    for (size_t done = 0; done < bounds->level_nodes; done += grower->slots) {
        size_t count = gbti_min(bounds->level_nodes - done, grower->slots);
        if (!subtracting) {
            gbti_clear_slots(grower, 0, count);
        }
        gbti_split_batch(grower, {subtracting, (uint32_t)done, (uint32_t)count}, bounds->depth);
    }
    bounds->depth++;
    bounds->splits += bounds->level_nodes;
    bounds->level_nodes *= 2;
}

/* When the upper bounds are no longer good enough, waits for the device and makes them exact. */
static gbt_status gbti_sync_level(gbti_hip_grower *grower, gbti_level_bounds *bounds,
                                  gbt_error *error) {
    uint32_t max_leaves = grower->args.config.max_leaves;
    bool may_be_full = max_leaves > 0 && bounds->splits + 1 >= max_leaves;
    if (!may_be_full && bounds->depth < GBTI_ASYNC_LEVELS && bounds->splits < grower->slots) {
        return GBT_OK;
    }
    gbti_to_host(grower->gpu, grower->host.progress, grower->args.progress, 1);
    if (may_be_full) {
        gbti_fetch_nodes(grower, bounds->splits);
    }
    GBTI_TRY(gbti_gpu_wait(grower->gpu, error));
    bounds->splits = grower->host.progress->splits;
    bounds->level_nodes = gbti_nodes_for_splits(bounds->splits) - grower->host.progress->level.end;
    if (may_be_full) {
        GBTI_TRY(gbti_number_nodes(grower, error));
        if (gbti_can_grow_further(grower)) {
            gbti_prune_to_max_leaves(grower);
        } else {
            bounds->level_nodes = 0;
        }
    }
    return GBT_OK;
}

static void gbti_add_leaves(gbti_hip_grower *grower) {
    const gbti_grow_args *args = &grower->args;
    gbti_grid grid = {dim3((uint32_t)gbti_row_chunk_count(args->table.rows)), GBTI_GROW_THREADS};
    gbti_dispatch_layout(&args->table, [&](auto layout) {
        gbti_launch(grower->gpu, gbti_add_leaves_kernel<decltype(layout)>, grid, *args,
                    grower->training.margins + args->config.output,
                    grower->training.job->objective.outputs);
    });
}

static gbt_status gbti_grow_next_level(gbti_hip_grower *grower, bool *done, gbt_error *error) {
    gbti_level_bounds *bounds = &grower->bounds;
    gbti_grow_level(grower, bounds);
    *done = bounds->depth == grower->config->max_depth;
    if (!*done) {
        GBTI_TRY(gbti_sync_level(grower, bounds, error));
        *done = bounds->level_nodes == 0;
    }
    return GBT_OK;
}

/* Returns while the kernel that updates the margins is still queued. */
static gbt_status gbti_read_grown_tree(gbti_hip_grower *grower, gbti_grown_tree *tree,
                                       gbt_error *error) {
    gbti_to_host(grower->gpu, grower->host.progress, grower->args.progress, 1);
    gbti_fetch_nodes(grower, grower->bounds.splits);
    gbti_fetch_sets_and_weights(grower, grower->bounds.splits);
    GBTI_TRY(gbti_gpu_wait(grower->gpu, error));
    if (grower->host.progress->not_finite) {
        return GBT_ERROR_DATA;
    }
    GBTI_TRY(gbti_number_nodes(grower, error));
    gbti_prune_to_max_leaves(grower);
    gbti_add_leaves(grower);
    return gbti_export_grown_tree(grower, tree, error);
}
