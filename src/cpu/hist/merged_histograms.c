/* Builds and evaluates a batch whose histograms are merged from ranks, from a GPU or from the pages
 * of a file. All are built first, and then reduce-scattered in one exchange. Each rank searches the
 * features that it owns, and the best of the ranks' splits wins. */

static gbt_status gbti_build_on_keeper(gbti_grower *grower, gbt_error *error) {
    const gbti_histogram_batch *batch = grower->batch;
    for (size_t i = 0; i < batch->build_count; i++) {
        grower->keeper_nodes[i] = batch->builds[i].built->id;
    }
    return grower->job->keeper->build_histograms(grower->keeper_state, grower->keeper_nodes,
                                                 batch->build_count,
                                                 grower->scatter_plan->receive_buffer, error);
}

static gbti_gradient_sum *gbti_local_histogram(const gbti_grower *grower, size_t build_index,
                                               const gbti_group *group) {
    size_t before = build_index * grower->binned->histogram_size + group->histogram_offset;
    return grower->scatter_plan->receive_buffer + before * grower->outputs;
}

typedef struct gbti_page_window {
    const gbti_grower *grower;
    size_t first, end;
} gbti_page_window;

/* Here and below, `index` runs over the groups or feature blocks of one node, then of the next. */
static void gbti_build_from_window(void *context, size_t index, size_t end, size_t worker) {
    const gbti_page_window *window = (const gbti_page_window *)context;
    const gbti_grower *grower = window->grower;
    size_t build_index = index / grower->binned->group_count;
    const gbti_group *group = &grower->binned->groups[index % grower->binned->group_count];
    const gbti_span *spans = grower->batch->builds[build_index].built->spans + window->first;
    gbti_row_cursor cursor = {grower->partition.row_indices, spans, 0,
                              gbti_count_rows(spans, window->end - window->first)};
    gbti_span all_features = {0, (uint32_t)group->feature_count};
    (void)end;
    gbti_build_group_histogram(grower, &grower->thread_scratch[worker], group, all_features,
                               &cursor, gbti_local_histogram(grower, build_index, group));
}

/* Builds the whole batch in one pass over the file, a window of pages at a time. */
static void gbti_build_from_cache_file(const gbti_grower *grower) {
    const gbti_host_bins *binned = grower->binned;
    size_t tasks = grower->scatter_plan->histogram_count * binned->group_count;
    memset(grower->scatter_plan->receive_buffer, 0,
           grower->scatter_plan->total_size * sizeof(gbti_gradient_sum));
    for (gbti_page_window window = {grower, 0, 0}; window.end < grower->partition.chunk_count;) {
        window.first = window.end;
        window.end = gbti_min(window.first + binned->window_pages, grower->partition.chunk_count);
        gbti_parallel_for(&grower->job->ctx.pool, tasks, 1, gbti_build_from_window, &window);
        gbti_release_pages(binned, window.first, window.end);
    }
}

static void gbti_pack_local_histogram(void *context, size_t index, size_t end, size_t worker) {
    const gbti_grower *grower = (const gbti_grower *)context;
    size_t build_index = index / grower->binned->group_count;
    const gbti_group *group = &grower->binned->groups[index % grower->binned->group_count];
    (void)end;
    (void)worker;
    gbti_pack_histogram(grower, build_index, group,
                        gbti_local_histogram(grower, build_index, group));
}

/* The buffers are zeroed, since the padding is sent too. A single rank needs only one of them. */
static gbt_status gbti_reserve_exchange_buffers(gbti_grower *grower, gbt_error *error) {
    GBTI_TRY(grower->scatter_plan ? GBT_OK : gbti_plan_reduce_scatter(grower, error));
    gbti_reduce_scatter_plan *plan = grower->scatter_plan;
    plan->histogram_count = grower->batch->build_count;
    size_t total_size = gbti_saturating_mul(plan->histogram_count * grower->outputs,
                                            plan->part_starts[plan->ranks]);
    plan->total_size = total_size;
    size_t copies = plan->comm ? 2 : 1;
    if (total_size > plan->capacity) {
        gbti_free(grower->heap, plan->send_buffer);
        GBTI_TRY(GBTI_CALLOC(grower->heap, plan->send_buffer,
                             gbti_saturating_mul(total_size, copies), error));
        plan->receive_buffer = plan->send_buffer + (copies - 1) * total_size;
        plan->capacity = total_size;
    }
    return GBT_OK;
}

/* Histograms that were built in memory on the CPU have been packed by their tasks. */
static gbt_status gbti_exchange_histograms(gbti_grower *grower, const gbti_pool *pool,
                                           gbt_error *error) {
    gbti_reduce_scatter_plan *plan = grower->scatter_plan;
    if (plan->comm && (gbti_keeper_of(grower) || grower->binned->cache)) {
        gbti_parallel_for(pool, plan->histogram_count * grower->binned->group_count, 1,
                          gbti_pack_local_histogram, grower);
    }
    if (plan->all_to_all) {
        return gbti_alltoall(plan->comm, plan->send_buffer,
                             plan->total_size / plan->ranks * sizeof(gbti_gradient_sum),
                             plan->receive_buffer, error);
    }
    return gbti_allreduce(plan->comm, (int64_t *)(void *)plan->send_buffer, 2 * plan->total_size,
                          error);
}

static void gbti_search_feature_block(void *context, size_t index, size_t end, size_t worker) {
    const gbti_grower *grower = (const gbti_grower *)context;
    const gbti_reduce_scatter_plan *plan = grower->scatter_plan;
    const gbti_thread_scratch *scratch = &grower->thread_scratch[worker];
    size_t build_index = index / plan->owned_count;
    const gbti_feature_block *block = &plan->blocks[plan->first_owned + index % plan->owned_count];
    const gbti_node_build *build = &grower->batch->builds[build_index];
    gbti_gradient_sum *cached = gbti_cached_histogram(grower, build, &block->features);
    gbti_gradient_sum *hist = cached ? cached : scratch->hist;
    (void)end;
    gbti_reduce_feature_block(grower, build_index, block, hist);
    gbti_search_task(grower, scratch, build, &block->features, hist, NULL);
}

/* A best split is packed into int64 values for the all-reduce. */
enum {
    GBTI_PACKED_SPLIT_GAIN,
    GBTI_PACKED_SPLIT_FEATURE,
    GBTI_PACKED_SPLIT_ORDER,
    GBTI_PACKED_SPLIT_SUMS /* the left sums, and then the category set */
};

/* The arrays of the result point into `packed`. */
static gbti_best_split gbti_unpack_split(const gbti_grower *grower, int64_t *packed) {
    gbti_gradient_sum *sums = (gbti_gradient_sum *)(void *)(packed + GBTI_PACKED_SPLIT_SUMS);
    gbti_split_candidate best = {gbti_float_from_bits((uint32_t)packed[GBTI_PACKED_SPLIT_GAIN]),
                                 (uint32_t)packed[GBTI_PACKED_SPLIT_FEATURE],
                                 (uint32_t)packed[GBTI_PACKED_SPLIT_ORDER], *sums};
    gbti_best_split best_split = {best, sums, (uint32_t *)(void *)(sums + grower->outputs)};
    return best_split;
}

/* Gives each node the best of all ranks' splits. A rank fills only its own entries and leaves the
 * others 0, so the all-reduce gathers them. */
static gbt_status gbti_sync_best_splits(gbti_grower *grower, gbt_error *error) {
    gbti_reduce_scatter_plan *plan = grower->scatter_plan;
    gbti_expand_entry *const *entries = grower->batch->entries;
    size_t entry_count = grower->batch->entry_count;
    size_t packed_size = GBTI_PACKED_SPLIT_SUMS +
                         gbti_divide_up(gbti_best_split_bytes(grower), sizeof *plan->packed_splits);
    size_t total = gbti_saturating_mul(entry_count * plan->owner_count, packed_size);
    GBTI_TRY(GBTI_RESERVE(grower->heap, plan->packed_splits, total, error));
    memset(plan->packed_splits, 0, total * sizeof *plan->packed_splits);
    for (size_t i = 0; plan->owned_count > 0 && i < entry_count; i++) {
        int64_t *packed = plan->packed_splits + (i * plan->owner_count + plan->rank) * packed_size;
        gbti_best_split local = gbti_unpack_split(grower, packed);
        gbti_copy_best_split(grower, &local, &entries[i]->best_split);
        packed[GBTI_PACKED_SPLIT_GAIN] = gbti_float_bits(local.candidate.gain);
        packed[GBTI_PACKED_SPLIT_FEATURE] = local.candidate.feature;
        packed[GBTI_PACKED_SPLIT_ORDER] = local.candidate.order;
    }
    GBTI_TRY(gbti_allreduce(plan->comm, plan->packed_splits, total, error));
    for (size_t i = 0; i < entry_count * plan->owner_count; i++) {
        gbti_best_split *best = &entries[i / plan->owner_count]->best_split;
        gbti_best_split other = gbti_unpack_split(grower, plan->packed_splits + i * packed_size);
        if (gbti_is_better_split(&other.candidate, &best->candidate)) {
            gbti_copy_best_split(grower, best, &other);
        }
    }
    return GBT_OK;
}

static gbt_status gbti_exchange_and_search(gbti_grower *grower, gbt_error *error) {
    size_t work = gbti_saturating_mul(grower->batch->entry_count, grower->histogram_size);
    gbti_pool pool = gbti_pool_for_work(&grower->job->ctx.pool, work);
    GBTI_TRY(gbti_exchange_histograms(grower, &pool, error));
    gbti_run_searches(grower, &pool,
                      grower->scatter_plan->histogram_count * grower->scatter_plan->owned_count,
                      gbti_search_feature_block);
    return GBT_OK;
}
