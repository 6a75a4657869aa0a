/* Collects a batch of new nodes, builds their histograms, and finds each node's best split. The
 * work is done in run_tasks.c, and in merged_histograms.c if the histograms have several sources.
 */

/* Gives a node the best of the threads' splits, and clears theirs for the next batch. */
static void gbti_reduce_best_splits(const gbti_grower *grower, gbti_expand_entry *entry) {
    size_t search_workers = grower->batch->search_workers;
    const gbti_best_split *best = &grower->thread_scratch[0].best_splits[entry->batch_index];
    for (size_t worker = 1; worker < search_workers; worker++) {
        const gbti_best_split *other =
            &grower->thread_scratch[worker].best_splits[entry->batch_index];
        best = gbti_is_better_split(&other->candidate, &best->candidate) ? other : best;
    }
    gbti_copy_best_split(grower, &entry->best_split, best);
    for (size_t worker = 0; worker < search_workers; worker++) {
        memset(&grower->thread_scratch[worker].best_splits[entry->batch_index].candidate, 0,
               sizeof(gbti_split_candidate));
    }
}

/* Whether to cache a node's histogram for its children. If it has few rows, building both of theirs
 * is faster than a subtraction. */
static bool gbti_keeps_histogram(const gbti_grower *grower, const gbti_expand_entry *entry) {
    uint32_t max_depth = grower->config->max_depth;
    return (max_depth == 0 || entry->depth + 1 < max_depth) &&
           (grower->merges_histograms ||
            gbti_build_work(grower, entry->rows) > grower->histogram_size);
}

static void gbti_add_batch_entry(gbti_histogram_batch *batch, gbti_expand_entry *entry) {
    entry->batch_index = batch->entry_count++;
    batch->entries[entry->batch_index] = entry;
}

/* Adds a node to the next batch. The largest go first, so that the small ones balance the load. */
static gbt_status gbti_queue_build(gbti_grower *grower, gbti_expand_entry *built,
                                   gbti_expand_entry *subtracted, gbt_error *error) {
    gbti_histogram_batch *batch = grower->batch;
    size_t index = batch->build_count++;
    for (; index > 0 && batch->builds[index - 1].built->cost < built->cost; index--) {
        batch->builds[index] = batch->builds[index - 1];
    }
    gbti_node_build build = {built, subtracted};
    batch->builds[index] = build;
    gbti_add_batch_entry(batch, built);
    if (subtracted) {
        gbti_add_batch_entry(batch, subtracted);
    }
    if (built->can_split && gbti_keeps_histogram(grower, built)) {
        return gbti_acquire_histogram(grower, built, error);
    }
    return GBT_OK;
}

static void gbti_mark_batch_features(void *context, size_t begin, size_t end, size_t worker) {
    const gbti_grower *grower = (const gbti_grower *)context;
    for (size_t i = begin; i < end; i++) {
        gbti_mark_node_features(grower, &grower->thread_scratch[worker], grower->batch->entries[i]);
    }
}

/* Finds the best split of each node in the batch, and empties the batch. */
static gbt_status gbti_build_and_evaluate(gbti_grower *grower, gbt_error *error) {
    gbti_histogram_batch *batch = grower->batch;
    if (batch->build_count == 0) {
        return GBT_OK;
    }
    size_t work = gbti_batch_work(grower);
    gbti_pool pool = gbti_pool_for_batch(grower, work);
    if (grower->nodes_differ_in_features) {
        size_t per_build = gbti_divide_up(batch->entry_count, batch->build_count);
        gbti_parallel_for(&pool, batch->entry_count, per_build, gbti_mark_batch_features, grower);
    }
    GBTI_TRY(grower->merges_histograms ? gbti_reserve_exchange_buffers(grower, error) : GBT_OK);
    if (gbti_keeper_of(grower)) {
        GBTI_TRY(gbti_build_on_keeper(grower, error));
    } else if (grower->binned->cache) {
        gbti_build_from_cache_file(grower);
    } else {
        GBTI_TRY(gbti_run_tasks(grower, &pool, work, error));
    }
    GBTI_TRY(grower->merges_histograms ? gbti_exchange_and_search(grower, error) : GBT_OK);
    for (size_t i = 0; i < batch->entry_count; i++) {
        gbti_reduce_best_splits(grower, batch->entries[i]);
    }
    GBTI_TRY(grower->merges_histograms ? gbti_sync_best_splits(grower, error) : GBT_OK);
    batch->build_count = 0;
    batch->entry_count = 0;
    return GBT_OK;
}
