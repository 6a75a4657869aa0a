/* Runs the tasks that plan_tasks.c lists.
 *
 * A task builds one node's histogram for one group of features, subtracts it from the parent's to
 * get the sibling's, and searches both while they are in the cache. */

/* Searching needs little memory bandwidth, so it prefetches the histogram at `prefetch_target`,
 * unless that is null. */
static void gbti_search_group(const gbti_grower *grower, const gbti_thread_scratch *scratch,
                              const gbti_expand_entry *entry, const gbti_group *group,
                              const gbti_gradient_sum *hist,
                              const gbti_gradient_sum *prefetch_target) {
    const uint32_t *allowed = gbti_node_features(grower, entry);
    bool filtered = group->storage == GBTI_SPARSE && grower->outputs == 1;
    gbti_search search;
    search.params = &grower->config->params;
    search.outputs = grower->outputs;
    search.scales = grower->scales;
    search.nodes = entry->nodes;
    search.bound_kernel = grower->bound_kernel;
    search.scratch = scratch->search;
    search.best_split = &scratch->best_splits[entry->batch_index];
    search.output_stride = group->histogram_size;
    gbti_begin_search(&search);
    search.scratch.bound_inputs->prefetch_offset =
        prefetch_target ? (uintptr_t)prefetch_target - (uintptr_t)hist : 0;
    const gbti_binned_feature *features = grower->binned->features;
    size_t histogram_offset = features[group->features[0]].histogram_offset;
    for (size_t i = 0; i < group->feature_count; i++) {
        const gbti_binned_feature *feature = &features[group->features[i]];
        const gbti_gradient_sum *feature_hist =
            hist + (feature->histogram_offset - histogram_offset);
        if ((allowed && !gbti_has_bit(allowed, group->features[i])) ||
            (filtered && !gbti_sparse_feature_may_win(&search, feature_hist, feature->bins))) {
            continue;
        }
        search.feature = group->features[i];
        search.bins = feature->bins;
        search.hist = feature_hist;
        search.monotone = gbti_monotone_direction(grower, search.feature);
        gbti_find_missing_sums(&search, group->storage == GBTI_SPARSE);
        if (feature->categorical) {
            gbti_search_categorical(&search);
        } else {
            gbti_search_numeric(&search);
        }
    }
}

/* Searches a task's node, and then its sibling. `hist` is the group's histogram of all the node's
 * rows. `prefetch_target` is the histogram that the thread will probably build next, or null. */
static void gbti_search_task(const gbti_grower *grower, const gbti_thread_scratch *scratch,
                             const gbti_node_build *build, const gbti_group *group,
                             const gbti_gradient_sum *hist,
                             const gbti_gradient_sum *prefetch_target) {
    gbti_gradient_sum *sibling_hist = NULL;
    if (build->subtracted) {
        sibling_hist = build->subtracted->histogram + group->histogram_offset * grower->outputs;
    }
    if (build->built->can_split) {
        gbti_search_group(grower, scratch, build->built, group, hist, sibling_hist);
    }
    if (sibling_hist) {
        gbti_subtract_histogram(sibling_hist, hist, gbti_group_histogram_size(grower, group));
        gbti_search_group(grower, scratch, build->subtracted, group, sibling_hist, prefetch_target);
    }
}

/* Returns the group's part of the built node's cached histogram, or null. */
static gbti_gradient_sum *gbti_cached_histogram(const gbti_grower *grower,
                                                const gbti_node_build *build,
                                                const gbti_group *group) {
    gbti_gradient_sum *histogram = build->built->histogram;
    return histogram ? histogram + group->histogram_offset * grower->outputs : NULL;
}

/* Returns where a task builds its histogram. One that is still to be merged is not cached. */
static gbti_gradient_sum *gbti_build_target(const gbti_grower *grower,
                                            const gbti_thread_scratch *scratch,
                                            const gbti_node_build *build, const gbti_group *group) {
    gbti_gradient_sum *cached = gbti_cached_histogram(grower, build, group);
    return cached && !grower->scatter_plan ? cached : scratch->hist;
}

static void gbti_finish_task(const gbti_grower *grower, const gbti_thread_scratch *scratch,
                             const gbti_task_piece *task, const gbti_gradient_sum *hist,
                             const gbti_gradient_sum *prefetch_target) {
    if (grower->scatter_plan) {
        size_t index = (size_t)(task->build - grower->batch->builds);
        gbti_pack_histogram(grower, index, task->group, hist);
    } else {
        gbti_search_task(grower, scratch, task->build, task->group, hist, prefetch_target);
    }
}

/* Adds the cursor's rows to a group's histogram, for every output. */
static void gbti_build_group_histogram(const gbti_grower *grower,
                                       const gbti_thread_scratch *scratch, const gbti_group *group,
                                       gbti_span slice, const gbti_row_cursor *cursor,
                                       gbti_gradient_sum *hist) {
    gbti_histogram_job job;
    memset(&job, 0, sizeof job);
    job.group = group;
    job.features = grower->binned->features;
    job.staging = scratch->staging;
    job.prefetches = grower->binned->bytes > GBTI_CACHED_BIN_BYTES;
    gbti_select_group_features(&job, slice, grower->tree_features);
    for (size_t k = 0; k < grower->outputs; k++) {
        job.quantised = grower->quantised + k * grower->binned->rows;
        job.hist = hist + k * group->histogram_size;
        gbti_build_histogram(&job, cursor);
    }
}

static void gbti_build_piece(void *context, size_t index, size_t end, size_t worker) {
    const gbti_grower *grower = (const gbti_grower *)context;
    const gbti_histogram_batch *batch = grower->batch;
    const gbti_thread_scratch *scratch = &grower->thread_scratch[worker];
    const gbti_task_piece *piece = &batch->pieces[index];
    const gbti_group *group = piece->group;
    gbti_row_cursor cursor = {grower->partition.row_indices, piece->build->built->spans,
                              piece->first_row, piece->rows};
    gbti_span all_features = {0, (uint32_t)group->feature_count};
    gbti_gradient_sum *hist = piece->piece_count > 1
                                  ? batch->partial_hists + piece->histogram_offset
                                  : gbti_build_target(grower, scratch, piece->build, group);
    memset(hist, 0, gbti_group_histogram_size(grower, group) * sizeof *hist);
    gbti_build_group_histogram(grower, scratch, group, all_features, &cursor, hist);
    if (piece->piece_count == 1) {
        const gbti_task_piece *next = piece + 1;
        gbti_finish_task(grower, scratch, piece, hist,
                         end < batch->piece_count
                             ? gbti_cached_histogram(grower, next->build, next->group)
                             : NULL);
    }
}

/* Builds and searches one slice for every node of the batch. */
static void gbti_build_and_search_slice(void *context, size_t index, size_t end, size_t worker) {
    const gbti_grower *grower = (const gbti_grower *)context;
    const gbti_histogram_batch *batch = grower->batch;
    const gbti_thread_scratch *scratch = &grower->thread_scratch[worker];
    const gbti_feature_slice *slice = &batch->slices[index];
    size_t offset = slice->part.histogram_offset - slice->group->histogram_offset;
    const gbti_node_build *last = &batch->builds[batch->build_count - 1];
    (void)end;
    for (const gbti_node_build *build = batch->builds; build <= last; build++) {
        gbti_row_cursor cursor = {grower->partition.row_indices, build->built->spans, 0,
                                  build->built->rows};
        gbti_gradient_sum *hist = gbti_build_target(grower, scratch, build, slice->group);
        memset(hist + offset, 0, slice->part.histogram_size * sizeof *hist);
        gbti_build_group_histogram(grower, scratch, slice->group, slice->features, &cursor, hist);
        gbti_search_task(grower, scratch, build, &slice->part, hist + offset,
                         build < last ? gbti_cached_histogram(grower, build + 1, &slice->part)
                                      : NULL);
    }
}

static void gbti_merge_pieces(void *context, size_t index, size_t end, size_t worker) {
    const gbti_grower *grower = (const gbti_grower *)context;
    const gbti_histogram_batch *batch = grower->batch;
    const gbti_thread_scratch *scratch = &grower->thread_scratch[worker];
    const gbti_task_piece *pieces = &batch->pieces[batch->divided_tasks[index]];
    size_t count = gbti_group_histogram_size(grower, pieces->group);
    gbti_gradient_sum *hist = gbti_build_target(grower, scratch, pieces->build, pieces->group);
    const gbti_gradient_sum *sums = batch->partial_hists + pieces->histogram_offset;
    (void)end;
    memcpy(hist, sums, count * sizeof *hist);
    for (size_t i = 1; i < pieces->piece_count; i++) {
        gbti_add_histogram(hist, sums + i * count, count);
    }
    gbti_finish_task(grower, scratch, pieces, hist, NULL);
}

static void gbti_run_searches(gbti_grower *grower, const gbti_pool *pool, size_t count,
                              gbti_range_job job) {
    grower->batch->search_workers = gbti_worker_count(pool, count, 1);
    gbti_parallel_for(pool, count, 1, job, grower);
}

/* Builds the batch's histograms from this rank's rows, and searches them or packs them for
 * merging. */
static gbt_status gbti_run_tasks(gbti_grower *grower, const gbti_pool *pool, size_t work,
                                 gbt_error *error) {
    gbti_histogram_batch *batch = grower->batch;
    if (batch->slice_count > 0 && pool->threads > 1) {
        gbti_run_searches(grower, pool, batch->slice_count, gbti_build_and_search_slice);
        return GBT_OK;
    }
    GBTI_TRY(gbti_plan_tasks(grower, gbti_max_piece_work(work, pool->threads), error));
    gbti_run_searches(grower, pool, batch->piece_count, gbti_build_piece);
    gbti_parallel_for(pool, batch->divided_task_count, 1, gbti_merge_pieces, grower);
    return GBT_OK;
}
