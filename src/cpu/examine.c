/* Builds the histograms of a batch's new nodes, and finds each node's best split.
 *
 * A task sums one node's rows for one group of features, subtracts the sums from the parent's to
 * get the sibling's, and searches both while they are in the cache. */

/* Searching keeps the processor busy and memory idle, so it asks for the cells at `wanted_next`,
 * unless that is null. */
static void gbti_search_group(const gbti_grower *grower, const gbti_workbench *bench,
                              const gbti_bud *bud, gbti_finding *finding, const gbti_group *group,
                              const gbti_pair *cells, const gbti_pair *wanted_next) {
    const uint32_t *allowed = gbti_node_features(grower, bud);
    bool filtered = group->storage == GBTI_SPARSE && grower->outputs == 1;
    gbti_search search;
    search.params = &grower->plan->params;
    search.outputs = grower->outputs;
    search.scales = grower->scales;
    search.nodes = bud->nodes;
    search.find_ceilings = grower->find_ceilings;
    search.room = bench->room;
    search.finding = finding;
    search.output_stride = group->cell_count;
    gbti_begin_search(&search);
    search.room.rules->wanted_next = wanted_next ? (uintptr_t)wanted_next - (uintptr_t)cells : 0;
    size_t first_cell = grower->binned->features[group->features[0]].first_cell;
    for (size_t i = 0; i < group->feature_count; i++) {
        const gbti_binned_feature *feature = &grower->binned->features[group->features[i]];
        search.feature = group->features[i];
        search.bins = feature->bins;
        search.cells = cells + (feature->first_cell - first_cell);
        if ((allowed && !gbti_has_bit(allowed, search.feature)) ||
            (filtered && !gbti_rare_feature_may_win(&search))) {
            continue;
        }
        search.monotone = gbti_direction_of(grower, search.feature);
        gbti_find_missing(&search, group->storage == GBTI_SPARSE);
        if (feature->categorical) {
            gbti_search_categorical(&search);
        } else {
            gbti_search_numeric(&search);
        }
    }
}

/* `cells` are the group's sums over all the node's rows. */
static void gbti_search_task(const gbti_grower *grower, const gbti_workbench *bench,
                             const gbti_task_piece *task, const gbti_pair *cells) {
    const gbti_build *build = task->build;
    const gbti_group *group = task->group;
    gbti_finding *findings = bench->findings + build->finding;
    gbti_pair *remainder = NULL;
    if (build->derived) {
        remainder = build->derived->histogram + group->first_cell * grower->outputs;
    }
    if (build->summed->open) {
        gbti_search_group(grower, bench, build->summed, &findings[0], group, cells, remainder);
    }
    if (remainder) {
        gbti_subtract_cells(remainder, cells, gbti_task_size(grower, group));
        gbti_search_group(grower, bench, build->derived, &findings[1], group, remainder,
                          task->wanted_next);
    }
}

static gbti_pair *gbti_task_cells(const gbti_grower *grower, const gbti_workbench *bench,
                                  const gbti_task_piece *task) {
    gbti_pair *histogram = task->build->summed->histogram;
    return histogram ? histogram + task->group->first_cell * grower->outputs : bench->cells;
}

/* Where a task's rows are summed. Sums that are to be pooled only pass through. */
static gbti_pair *gbti_summing_cells(const gbti_grower *grower, const gbti_workbench *bench,
                                     const gbti_task_piece *task) {
    return grower->deal ? bench->cells : gbti_task_cells(grower, bench, task);
}

static void gbti_finish_task(const gbti_grower *grower, const gbti_workbench *bench,
                             const gbti_task_piece *task, const gbti_pair *cells) {
    if (grower->deal) {
        size_t place = (size_t)(task->build - grower->examination->builds);
        gbti_post_sums(grower, place, task->group, cells);
    } else {
        gbti_search_task(grower, bench, task, cells);
    }
}

/* Adds to a group's cells for every output. */
static void gbti_sum_group(const gbti_grower *grower, const gbti_workbench *bench,
                           const gbti_group *group, gbti_span slice, gbti_row_cursor cursor,
                           gbti_pair *cells) {
    gbti_group_sum sum;
    memset(&sum, 0, sizeof sum);
    sum.group = group;
    sum.stage = bench->stage;
    sum.looks_ahead = grower->binned->bytes > GBTI_CACHED_BIN_BYTES;
    gbti_pick_lanes(&sum, grower->binned, slice, grower->tree_features);
    for (size_t k = 0; k < grower->outputs; k++) {
        sum.units = grower->units + k * grower->binned->rows;
        sum.cells = cells + k * group->cell_count;
        gbti_sum_rows(&sum, cursor);
    }
}

/* The slice as a group of its own, for searching. */
static gbti_group gbti_slice_of(const gbti_binned *binned, const gbti_group *group,
                                gbti_span slice) {
    const gbti_binned_feature *last = &binned->features[group->features[slice.end - 1]];
    size_t cells_before = binned->features[group->features[slice.begin]].first_cell;
    gbti_group part = *group;
    part.features += slice.begin;
    part.feature_count = slice.end - slice.begin;
    part.first_cell += cells_before;
    part.cell_count = last->first_cell + gbti_feature_cells(last) - cells_before;
    return part;
}

/* Those of the piece after number `index`, unless it has another slice, and so another thread. */
static const gbti_pair *gbti_cells_after(const gbti_grower *grower, size_t index,
                                         size_t cells_before) {
    const gbti_examination *exam = grower->examination;
    const gbti_task_piece *next = &exam->pieces[index + 1];
    if (index + 1 == exam->piece_count || next->slice.begin != exam->pieces[index].slice.begin ||
        !next->build->summed->histogram) {
        return NULL;
    }
    return next->build->summed->histogram + next->group->first_cell * grower->outputs +
           cells_before;
}

static void gbti_sum_piece(const gbti_grower *grower, const gbti_workbench *bench, size_t index) {
    const gbti_task_piece *piece = &grower->examination->pieces[index];
    gbti_row_cursor cursor = {grower->shards.list, piece->build->summed->spans, piece->first_row,
                              piece->rows};
    gbti_pair *cells = piece->cells ? piece->cells : gbti_summing_cells(grower, bench, piece);
    gbti_group part = gbti_slice_of(grower->binned, piece->group, piece->slice);
    size_t cells_before = part.first_cell - piece->group->first_cell;
    gbti_pair *part_cells = cells + cells_before;
    memset(part_cells, 0, gbti_task_size(grower, &part) * sizeof *cells);
    gbti_sum_group(grower, bench, piece->group, piece->slice, cursor, cells);
    if (!piece->cells) {
        gbti_task_piece task = *piece;
        task.group = part.feature_count < piece->group->feature_count ? &part : piece->group;
        task.wanted_next = gbti_cells_after(grower, index, cells_before);
        gbti_finish_task(grower, bench, &task, part_cells);
    }
}

static void gbti_sum_pieces(void *context, size_t begin, size_t end, size_t worker) {
    const gbti_grower *grower = (const gbti_grower *)context;
    for (size_t index = begin; index < end; index++) {
        gbti_sum_piece(grower, &grower->benches[worker], index);
    }
}

static void gbti_join_pieces(void *context, size_t index, size_t end, size_t worker) {
    const gbti_grower *grower = (const gbti_grower *)context;
    const gbti_examination *exam = grower->examination;
    const gbti_workbench *bench = &grower->benches[worker];
    const gbti_task_piece *pieces = &exam->pieces[exam->cut_tasks[index]];
    size_t count = gbti_task_size(grower, pieces->group);
    gbti_pair *cells = gbti_summing_cells(grower, bench, pieces);
    (void)end;
    memcpy(cells, pieces[0].cells, count * sizeof *cells);
    for (size_t i = 1; i < pieces->piece_count; i++) {
        gbti_add_cells(cells, pieces[i].cells, count);
    }
    gbti_finish_task(grower, bench, pieces, cells);
}

static void gbti_gather_findings(const gbti_grower *grower, size_t workers, size_t index,
                                 gbti_finding *out) {
    const gbti_finding *best = &grower->benches[0].findings[index];
    for (size_t worker = 1; worker < workers; worker++) {
        const gbti_finding *finding = &grower->benches[worker].findings[index];
        best = gbti_beats(&finding->best, &best->best) ? finding : best;
    }
    gbti_copy_finding(grower, out, best);
}

static bool gbti_children_may_split(const gbti_tree_plan *plan, const gbti_bud *bud) {
    return plan->max_depth == 0 || bud->depth + 1 < plan->max_depth;
}

/* Adds a node to the next examination. The largest go first, so that small ones fill the gaps. */
GBTI_COLD
static gbt_status gbti_queue_build(gbti_grower *grower, gbti_bud *summed, gbti_bud *derived,
                                   gbt_error *error) {
    if (!grower->examination) {
        GBTI_TRY(GBTI_TAKE(grower->heap, grower->examination, 1, error));
    }
    gbti_examination *exam = grower->examination;
    GBTI_TRY(GBTI_RESERVE(grower->heap, exam->builds, exam->build_count + 1, error));
    size_t place = exam->build_count++;
    for (; place > 0 && exam->builds[place - 1].summed->size < summed->size; place--) {
        exam->builds[place] = exam->builds[place - 1];
    }
    gbti_build build = {summed, derived, exam->finding_count};
    exam->builds[place] = build;
    exam->finding_count += derived ? 2 : 1;
    if (summed->open && gbti_children_may_split(grower->plan, summed)) {
        return gbti_lend_histogram(grower, summed, error);
    }
    return GBT_OK;
}

static void gbti_mark_build_features(void *context, size_t index, size_t end, size_t worker) {
    const gbti_grower *grower = (const gbti_grower *)context;
    const gbti_build *build = &grower->examination->builds[index];
    (void)end;
    gbti_mark_node_features(grower, &grower->benches[worker], build->summed);
    if (build->derived) {
        gbti_mark_node_features(grower, &grower->benches[worker], build->derived);
    }
}

static void gbti_begin_searches(gbti_grower *grower, const gbti_pool *pool, size_t workers) {
    const gbti_examination *exam = grower->examination;
    for (size_t worker = 0; worker < workers; worker++) {
        for (size_t i = 0; i < exam->finding_count; i++) {
            memset(&grower->benches[worker].findings[i].best, 0, sizeof(gbti_candidate));
        }
    }
    if (gbti_nodes_differ_in_features(grower)) {
        gbti_parallel_for(pool, exam->build_count, 1, gbti_mark_build_features, grower);
    }
}

static void gbti_run_tasks(gbti_grower *grower, const gbti_pool *pool) {
    const gbti_examination *exam = grower->examination;
    gbti_parallel_for(pool, exam->piece_count, exam->pieces_at_once, gbti_sum_pieces, grower);
    gbti_parallel_for(pool, exam->cut_task_count, 1, gbti_join_pieces, grower);
}

/* Gives each node the best of its workers' findings, and empties the queue. */
static void gbti_end_searches(gbti_grower *grower, size_t workers) {
    gbti_examination *exam = grower->examination;
    for (size_t i = 0; i < exam->build_count; i++) {
        const gbti_build *build = &exam->builds[i];
        gbti_gather_findings(grower, workers, build->finding, &build->summed->finding);
        if (build->derived) {
            gbti_gather_findings(grower, workers, build->finding + 1, &build->derived->finding);
        }
    }
    exam->build_count = 0;
    exam->finding_count = 0;
}

static gbt_status gbti_examine_alone(gbti_grower *grower, gbt_error *error) {
    gbti_pool pool;
    GBTI_TRY(gbti_plan_tasks(grower, &pool, error));
    size_t workers = gbti_worker_count(&pool, grower->examination->piece_count, 1);
    gbti_begin_searches(grower, &pool, workers);
    gbti_run_tasks(grower, &pool);
    gbti_end_searches(grower, workers);
    return GBT_OK;
}
