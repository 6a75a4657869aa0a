/* Growing a tree on the GPU: what the host launches, level by level.
 *
 * For the first levels it launches enough for a full tree and does not wait; blocks whose nodes do
 * not exist return at once. Deeper down, or once the pool may be full, it asks after each level how
 * many nodes there really are. */

#define GBTI_UNWATCHED_LEVELS GBTI_TUNED(10u, 3u)
#define GBTI_BINS_PER_SEARCHER 8u

/* Upper bounds on how far a tree has grown. */
struct gbti_outlook {
    size_t splits;        /* above the level */
    size_t level_nodes;   /* in it */
    size_t cleared_slots; /* exact */
};

/* Picks a kernel's twin for the table's cells. */
template <typename Kernel>
static Kernel gbti_for_cells(const gbti_growth *growth, Kernel narrow, Kernel wide) {
    return growth->table.cell_bytes == 1 ? narrow : wide;
}

/* A grid that ends by counting its blocks is no larger than fills the device. */
static gbti_grid gbti_row_grid(const gbti_hip_grower *grower) {
    size_t stretches = gbti_route_stretches(grower->growth.table.rows);
    size_t blocks = gbti_min(stretches, (size_t)grower->gpu->processors * 8);
    return {dim3((uint32_t)blocks), GBTI_GROW_THREADS};
}

static void gbti_start_tree(gbti_hip_grower *grower, const gbti_tree_plan *plan) {
    gbti_growth *growth = &grower->growth;
    growth->plan = *plan;
    growth->gradients = grower->training.gradients + plan->output * growth->table.rows;
    if (grower->slots == 0) {
        gbti_make_pool(grower);
    }
    size_t levels = gbti_min(plan->max_depth ? plan->max_depth : UINT32_MAX, GBTI_UNWATCHED_LEVELS);
    gbti_reserve_splits(grower, ((size_t)1 << levels) - 1);
    gbti_grid grid = gbti_row_grid(grower);
    gbti_launch(grower->gpu, gbti_choose_scales_kernel, grid, *growth, grower->root_totals);
    gbti_launch(grower->gpu, gbti_make_root_kernel, grid, *growth, grower->root_totals);
}

/* Few tiles fill the device in one round of blocks. Many take several, so that the last, partly
 * empty round matters little. */
static gbti_grid gbti_histogram_grid(const gbti_hip_grower *grower) {
    size_t tile_bytes = 2 * GBTI_TILE_SUMS * sizeof(int32_t);
    size_t per_processor = gbti_min(gbti_max(grower->gpu->shared_bytes / tile_bytes, 1), 2);
    size_t resident = grower->gpu->processors * per_processor;
    size_t tiles = gbti_max(grower->tile_count, 1);
    size_t shares = tiles <= resident / 8 ? resident / tiles : gbti_max(4 * resident / tiles, 1);
    return {dim3(grower->tile_count, (uint32_t)shares), GBTI_SUM_THREADS, tile_bytes};
}

/* Small teams do the least work in all, and large ones finish soonest if there are threads to
 * spare. */
static uint32_t gbti_team_size(const gbti_hip_grower *grower, size_t nodes) {
    const gbti_growth *growth = &grower->growth;
    size_t bins = growth->histogram_bins / growth->feature_count;
    size_t device_threads = (size_t)grower->gpu->processors * 2 * GBTI_GROW_THREADS;
    uint32_t size = 1;
    while (size < GBTI_GROW_THREADS && size < bins &&
           (size * GBTI_BINS_PER_SEARCHER < bins ||
            nodes * growth->feature_count * size * 2 <= device_threads)) {
        size *= 2;
    }
    return size;
}

static void gbti_clear_slots(gbti_hip_grower *grower, size_t first, size_t end) {
    const gbti_growth *growth = &grower->growth;
    if (gbti_gpu_ok(grower->gpu)) {
        gbti_device_zero(grower->gpu, growth->histograms + first * growth->histogram_bins,
                         (end - first) * growth->histogram_bins);
    }
}

static void gbti_split_batch(gbti_hip_grower *grower, gbti_batch batch) {
    const gbti_growth *growth = &grower->growth;
    gbti_launch(
        grower->gpu,
        gbti_for_cells(growth, gbti_histograms_kernel<uint8_t>, gbti_histograms_kernel<uint16_t>),
        gbti_histogram_grid(grower), *growth, batch, grower->tiles);
    uint32_t team_size = gbti_team_size(grower, batch.most);
    gbti_grid grid = {dim3(gbti_search_blocks(growth, team_size), batch.most), GBTI_GROW_THREADS};
    gbti_launch(grower->gpu, gbti_split_kernel, grid, *growth, batch, team_size);
}

static void gbti_grow_level(gbti_hip_grower *grower, uint32_t depth, gbti_outlook *outlook) {
    const gbti_growth *growth = &grower->growth;
    size_t leaves = outlook->splits + 1;
    bool subtracting = leaves <= grower->slots;
    gbti_reserve_splits(grower, outlook->splits + outlook->level_nodes);
    if (depth > 0) {
        gbti_launch(grower->gpu,
                    gbti_for_cells(growth, gbti_route_kernel<uint8_t>, gbti_route_kernel<uint16_t>),
                    gbti_row_grid(grower), *growth, subtracting);
    }
    if (subtracting && leaves > outlook->cleared_slots) {
        size_t unwatched = gbti_min(grower->slots, 1u << (GBTI_UNWATCHED_LEVELS - 1));
        size_t end = gbti_max(leaves, unwatched);
        gbti_clear_slots(grower, outlook->cleared_slots, end);
        outlook->cleared_slots = end;
    }
    for (size_t done = 0; done < outlook->level_nodes; done += grower->slots) {
        size_t count = gbti_min(outlook->level_nodes - done, grower->slots);
        if (!subtracting) {
            gbti_clear_slots(grower, 0, count);
        }
        gbti_split_batch(grower, {subtracting, (uint32_t)done, (uint32_t)count});
    }
    outlook->splits += outlook->level_nodes;
    outlook->level_nodes *= 2;
}

/* Waits for the device, and makes the bounds exact. */
static gbt_status gbti_watch_level(gbti_hip_grower *grower, gbti_outlook *outlook,
                                   gbt_error *error) {
    gbti_to_host(grower->gpu, grower->progress, grower->growth.progress, 1);
    GBTI_TRY(gbti_gpu_wait(grower->gpu, error));
    outlook->splits = grower->progress->splits;
    outlook->level_nodes = gbti_nodes_after(outlook->splits) - grower->progress->level.end;
    return GBT_OK;
}

static void gbti_add_leaves(gbti_hip_grower *grower) {
    const gbti_growth *growth = &grower->growth;
    gbti_grid grid = {dim3((uint32_t)gbti_route_stretches(growth->table.rows)), GBTI_GROW_THREADS};
    gbti_launch(
        grower->gpu,
        gbti_for_cells(growth, gbti_add_leaves_kernel<uint8_t>, gbti_add_leaves_kernel<uint16_t>),
        grid, *growth, grower->training.margins + growth->plan.output,
        grower->training.job->task.outputs);
}

/* The seam's `grow`. The margins are still being updated when it returns. */
static gbt_status gbti_hip_grow(gbti_hip_grower *grower, const gbti_tree_plan *plan,
                                gbti_grown_tree *tree, gbt_error *error) {
    gbti_start_tree(grower, plan);
    gbti_outlook outlook = {0, 1, 0};
    for (uint32_t levels = 1; outlook.level_nodes > 0; levels++) {
        gbti_grow_level(grower, levels - 1, &outlook);
        if (levels == plan->max_depth) {
            break;
        }
        if (levels >= GBTI_UNWATCHED_LEVELS || outlook.splits >= grower->slots) {
            GBTI_TRY(gbti_watch_level(grower, &outlook, error));
        }
    }
    GBTI_TRY(gbti_fetch_tree(grower, outlook.splits, error));
    gbti_add_leaves(grower);
    GBTI_TRY(gbti_number_tree(grower, tree, error));
    return gbti_gpu_status(grower->gpu, error);
}
