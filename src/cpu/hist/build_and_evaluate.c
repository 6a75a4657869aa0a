/* Builds the histograms of a batch's new nodes, and finds each node's best split.
 *
 * A task sums one node's rows for one group of features, subtracts the sums from the parent's to
 * get the sibling's, and searches both while they are in the cache. */

/* Searching keeps the processor busy and memory idle, so it asks for the cells at `wanted_next`,
 * unless that is null. */
static void gbti_search_group(const gbti_grower *grower, const gbti_thread_scratch *bench,
                              const gbti_expand_entry *bud, const gbti_group *group,
                              const gbti_gradient_sum *cells,
                              const gbti_gradient_sum *wanted_next) {
    const uint32_t *allowed = gbti_node_features(grower, bud);
    bool filtered = group->storage == GBTI_SPARSE && grower->outputs == 1;
    gbti_search search;
    search.params = &grower->config->params;
    search.outputs = grower->outputs;
    search.scales = grower->scales;
    search.nodes = bud->nodes;
    search.find_ceilings = grower->find_ceilings;
    search.room = bench->room;
    search.finding = &bench->findings[bud->slot];
    search.output_stride = group->histogram_size;
    gbti_begin_search(&search);
    search.room.rules->wanted_next = wanted_next ? (uintptr_t)wanted_next - (uintptr_t)cells : 0;
    const gbti_binned_feature *features = grower->binned->features;
    size_t histogram_offset = features[group->features[0]].histogram_offset;
    for (size_t i = 0; i < group->feature_count; i++) {
        const gbti_binned_feature *feature = &features[group->features[i]];
        const gbti_gradient_sum *own = cells + (feature->histogram_offset - histogram_offset);
        if ((allowed && !gbti_has_bit(allowed, group->features[i])) ||
            (filtered && !gbti_rare_feature_may_win(&search, own, feature->bins))) {
            continue;
        }
        search.feature = group->features[i];
        search.bins = feature->bins;
        search.cells = own;
        search.monotone = gbti_direction_of(grower, search.feature);
        gbti_find_missing(&search, group->storage == GBTI_SPARSE);
        if (feature->categorical) {
            gbti_search_categorical(&search);
        } else {
            gbti_search_numeric(&search);
        }
    }
}

/* `cells` are the group's sums over all the node's rows. `wanted_next` are those that the thread
 * will likely fill next, or null. */
static void gbti_search_task(const gbti_grower *grower, const gbti_thread_scratch *bench,
                             const gbti_build *build, const gbti_group *group,
                             const gbti_gradient_sum *cells, const gbti_gradient_sum *wanted_next) {
    gbti_gradient_sum *remainder = NULL;
    if (build->derived) {
        remainder = build->derived->histogram + group->histogram_offset * grower->outputs;
    }
    if (build->summed->open) {
        gbti_search_group(grower, bench, build->summed, group, cells, remainder);
    }
    if (remainder) {
        gbti_subtract_cells(remainder, cells, gbti_task_size(grower, group));
        gbti_search_group(grower, bench, build->derived, group, remainder, wanted_next);
    }
}

/* Where the build keeps the sums of the group, or null. */
static gbti_gradient_sum *gbti_kept_cells(const gbti_grower *grower, const gbti_build *build,
                                          const gbti_group *group) {
    gbti_gradient_sum *histogram = build->summed->histogram;
    return histogram ? histogram + group->histogram_offset * grower->outputs : NULL;
}

/* Where a task's rows are summed. Sums that are to be pooled only pass through. */
static gbti_gradient_sum *gbti_summing_cells(const gbti_grower *grower,
                                             const gbti_thread_scratch *bench,
                                             const gbti_build *build, const gbti_group *group) {
    gbti_gradient_sum *kept = gbti_kept_cells(grower, build, group);
    return kept && !grower->deal ? kept : bench->cells;
}

static void gbti_finish_objective_config(const gbti_grower *grower,
                                         const gbti_thread_scratch *bench,
                                         const gbti_task_piece *task,
                                         const gbti_gradient_sum *cells,
                                         const gbti_gradient_sum *wanted_next) {
    if (grower->deal) {
        size_t place = (size_t)(task->build - grower->examination->builds);
        gbti_post_sums(grower, place, task->group, cells);
    } else {
        gbti_search_task(grower, bench, task->build, task->group, cells, wanted_next);
    }
}

/* Adds to a group's cells for every output. */
static void gbti_sum_group(const gbti_grower *grower, const gbti_thread_scratch *bench,
                           const gbti_group *group, gbti_span slice, const gbti_row_cursor *cursor,
                           gbti_gradient_sum *cells) {
    gbti_group_sum sum;
    memset(&sum, 0, sizeof sum);
    sum.group = group;
    sum.features = grower->binned->features;
    sum.stage = bench->stage;
    sum.looks_ahead = grower->binned->bytes > GBTI_CACHED_BIN_BYTES;
    gbti_pick_lanes(&sum, slice, grower->tree_features);
    for (size_t k = 0; k < grower->outputs; k++) {
        sum.units = grower->units + k * grower->binned->rows;
        sum.cells = cells + k * group->histogram_size;
        gbti_sum_rows(&sum, cursor);
    }
}

static void gbti_sum_piece(void *context, size_t index, size_t end, size_t worker) {
    const gbti_grower *grower = (const gbti_grower *)context;
    const gbti_examination *exam = grower->examination;
    const gbti_thread_scratch *bench = &grower->benches[worker];
    const gbti_task_piece *piece = &exam->pieces[index];
    const gbti_group *group = piece->group;
    gbti_row_cursor cursor = {grower->shards.list, piece->build->summed->spans, piece->first_row,
                              piece->rows};
    gbti_span all_features = {0, (uint32_t)group->feature_count};
    gbti_gradient_sum *cells = piece->piece_count > 1
                                   ? exam->piece_cells + piece->histogram_offset
                                   : gbti_summing_cells(grower, bench, piece->build, group);
    memset(cells, 0, gbti_task_size(grower, group) * sizeof *cells);
    gbti_sum_group(grower, bench, group, all_features, &cursor, cells);
    if (piece->piece_count == 1) {
        const gbti_task_piece *next = piece + 1;
        gbti_finish_objective_config(
            grower, bench, piece, cells,
            end < exam->piece_count ? gbti_kept_cells(grower, next->build, next->group) : NULL);
    }
}

/* Sums and searches one slice for every build. */
static void gbti_examine_slice(void *context, size_t index, size_t end, size_t worker) {
    const gbti_grower *grower = (const gbti_grower *)context;
    const gbti_examination *exam = grower->examination;
    const gbti_thread_scratch *bench = &grower->benches[worker];
    const gbti_slice *slice = &exam->slices[index];
    size_t cells_before = slice->part.histogram_offset - slice->group->histogram_offset;
    const gbti_build *last = &exam->builds[exam->build_count - 1];
    (void)end;
    for (const gbti_build *build = exam->builds; build <= last; build++) {
        gbti_row_cursor cursor = {grower->shards.list, build->summed->spans, 0,
                                  build->summed->rows};
        gbti_gradient_sum *cells = gbti_summing_cells(grower, bench, build, slice->group);
        memset(cells + cells_before, 0, slice->part.histogram_size * sizeof *cells);
        gbti_sum_group(grower, bench, slice->group, slice->features, &cursor, cells);
        gbti_search_task(grower, bench, build, &slice->part, cells + cells_before,
                         build < last ? gbti_kept_cells(grower, build + 1, &slice->part) : NULL);
    }
}

static void gbti_join_pieces(void *context, size_t index, size_t end, size_t worker) {
    const gbti_grower *grower = (const gbti_grower *)context;
    const gbti_examination *exam = grower->examination;
    const gbti_thread_scratch *bench = &grower->benches[worker];
    const gbti_task_piece *pieces = &exam->pieces[exam->cut_tasks[index]];
    size_t count = gbti_task_size(grower, pieces->group);
    gbti_gradient_sum *cells = gbti_summing_cells(grower, bench, pieces->build, pieces->group);
    const gbti_gradient_sum *sums = exam->piece_cells + pieces->histogram_offset;
    (void)end;
    memcpy(cells, sums, count * sizeof *cells);
    for (size_t i = 1; i < pieces->piece_count; i++) {
        gbti_add_cells(cells, sums + i * count, count);
    }
    gbti_finish_objective_config(grower, bench, pieces, cells, NULL);
}

/* Gives a bud the best of the workers' findings, and clears theirs for the next examination. */
static void gbti_gather_findings(const gbti_grower *grower, gbti_expand_entry *bud) {
    size_t searchers = grower->examination->searchers;
    const gbti_best_split *best = &grower->benches[0].findings[bud->slot];
    for (size_t worker = 1; worker < searchers; worker++) {
        const gbti_best_split *finding = &grower->benches[worker].findings[bud->slot];
        best = gbti_is_better_split(&finding->best, &best->best) ? finding : best;
    }
    gbti_copy_finding(grower, &bud->finding, best);
    for (size_t worker = 0; worker < searchers; worker++) {
        memset(&grower->benches[worker].findings[bud->slot].best, 0, sizeof(gbti_split_candidate));
    }
}

/* Whether its children will want its histogram. Those of a node of few rows are summed sooner than
 * one is fetched and subtracted. */
static bool gbti_keeps_histogram(const gbti_grower *grower, const gbti_expand_entry *bud) {
    uint32_t max_depth = grower->config->max_depth;
    return (max_depth == 0 || bud->depth + 1 < max_depth) &&
           (grower->pools_sums || gbti_steps_for_rows(grower, bud->rows) > grower->histogram_cells);
}

static void gbti_give_slot(gbti_examination *exam, gbti_expand_entry *bud) {
    bud->slot = exam->bud_count++;
    exam->buds[bud->slot] = bud;
}

/* Adds a node to the next examination. The largest go first, so that small ones fill the gaps. */
static gbt_status gbti_queue_build(gbti_grower *grower, gbti_expand_entry *summed,
                                   gbti_expand_entry *derived, gbt_error *error) {
    gbti_examination *exam = grower->examination;
    size_t place = exam->build_count++;
    for (; place > 0 && exam->builds[place - 1].summed->size < summed->size; place--) {
        exam->builds[place] = exam->builds[place - 1];
    }
    gbti_build build = {summed, derived};
    exam->builds[place] = build;
    gbti_give_slot(exam, summed);
    if (derived) {
        gbti_give_slot(exam, derived);
    }
    if (summed->open && gbti_keeps_histogram(grower, summed)) {
        return gbti_lend_histogram(grower, summed, error);
    }
    return GBT_OK;
}

static void gbti_mark_bud_features(void *context, size_t begin, size_t end, size_t worker) {
    const gbti_grower *grower = (const gbti_grower *)context;
    for (size_t slot = begin; slot < end; slot++) {
        gbti_mark_node_features(grower, &grower->benches[worker], grower->examination->buds[slot]);
    }
}

static void gbti_run_searches(gbti_grower *grower, const gbti_pool *pool, size_t count,
                              gbti_range_job job) {
    grower->examination->searchers = gbti_worker_count(pool, count, 1);
    gbti_parallel_for(pool, count, 1, job, grower);
}

/* Sums the builds from this rank's rows, and searches or posts them. */
static gbt_status gbti_run_tasks(gbti_grower *grower, const gbti_pool *pool, size_t steps,
                                 gbt_error *error) {
    gbti_examination *exam = grower->examination;
    if (exam->slice_count > 0 && pool->threads > 1) {
        gbti_run_searches(grower, pool, exam->slice_count, gbti_examine_slice);
        return GBT_OK;
    }
    GBTI_TRY(gbti_plan_tasks(grower, gbti_fair_share(steps, pool->threads), error));
    gbti_run_searches(grower, pool, exam->piece_count, gbti_sum_piece);
    gbti_parallel_for(pool, exam->cut_task_count, 1, gbti_join_pieces, grower);
    return GBT_OK;
}
