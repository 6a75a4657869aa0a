/* Builds the histograms of a batch's new nodes, and finds each node's best split.
 *
 * A task sums one node's rows for one group of features, subtracts the sums from the parent's to
 * get the sibling's, and searches both while they are in the cache. Where that would be more than a
 * thread's fair share, the rows are cut into pieces, and a second loop finishes the task. */

#define GBTI_FEWEST_PIECE_STEPS GBTI_TUNED(100000, 100)
#define GBTI_PIECES_PER_THREAD 4

/* A node that is summed from its rows. */
typedef struct gbti_build {
    gbti_bud *summed;
    gbti_bud *derived; /* the sibling, which holds the parent's histogram; or null */
    size_t finding;    /* where the workers keep theirs for `summed`; the sibling's is the next */
} gbti_build;

typedef struct gbti_task_piece {
    const gbti_build *build;
    const gbti_group *group;
    size_t first_row, rows; /* among the node's */
    /* If the task is cut up: this piece's sums, which those of the task's later pieces follow. */
    gbti_pair *cells;
    size_t piece_count; /* of the task */
} gbti_task_piece;

struct gbti_examination {
    gbti_build *builds;
    size_t build_count;
    size_t finding_count;
    gbti_task_piece *pieces;
    size_t piece_count;
    size_t *cut_tasks; /* the first piece of each */
    size_t cut_task_count;
    gbti_pair *piece_cells;
};

static void gbti_search_group(const gbti_grower *grower, const gbti_workbench *bench,
                              const gbti_bud *bud, gbti_finding *finding, const gbti_group *group,
                              const gbti_pair *cells) {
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

/* A group's cells for all outputs. */
static size_t gbti_task_size(const gbti_grower *grower, const gbti_group *group) {
    return group->cell_count * grower->outputs;
}

/* `cells` are the group's sums over all the node's rows. */
static void gbti_search_task(const gbti_grower *grower, const gbti_workbench *bench,
                             const gbti_task_piece *task, const gbti_pair *cells) {
    const gbti_build *build = task->build;
    const gbti_group *group = task->group;
    gbti_finding *findings = bench->findings + build->finding;
    if (build->summed->open) {
        gbti_search_group(grower, bench, build->summed, &findings[0], group, cells);
    }
    if (build->derived) {
        gbti_pair *remainder = build->derived->histogram + group->first_cell * grower->outputs;
        gbti_subtract_cells(remainder, cells, gbti_task_size(grower, group));
        gbti_search_group(grower, bench, build->derived, &findings[1], group, remainder);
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
                           const gbti_group *group, gbti_row_cursor cursor, gbti_pair *cells) {
    gbti_group_sum sum = {group, NULL, bench->stage, NULL, 0, {0}, {0}};
    gbti_pick_lanes(&sum, grower->binned, grower->tree_features);
    for (size_t k = 0; k < grower->outputs; k++) {
        sum.units = grower->units + k * grower->binned->rows;
        sum.cells = cells + k * group->cell_count;
        gbti_sum_rows(&sum, cursor);
    }
}

static void gbti_sum_piece(void *context, size_t index, size_t end, size_t worker) {
    const gbti_grower *grower = (const gbti_grower *)context;
    const gbti_workbench *bench = &grower->benches[worker];
    const gbti_task_piece *piece = &grower->examination->pieces[index];
    gbti_row_cursor cursor = {grower->shards.list, piece->build->summed->spans, piece->first_row,
                              piece->rows};
    gbti_pair *cells = piece->cells ? piece->cells : gbti_summing_cells(grower, bench, piece);
    (void)end;
    memset(cells, 0, gbti_task_size(grower, piece->group) * sizeof *cells);
    gbti_sum_group(grower, bench, piece->group, cursor, cells);
    if (!piece->cells) {
        gbti_finish_task(grower, bench, piece, cells);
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

/* A visit to a row costs about as much as adding to four of its cells. */
static size_t gbti_summing_steps(const gbti_grower *grower, const gbti_group *group, size_t rows) {
    size_t cells_per_row = group->entries / gbti_max(grower->binned->rows, 1);
    return gbti_product(rows, (cells_per_row + 4) * grower->outputs);
}

/* The steps that one piece should take, so that the threads end at about the same time. */
static size_t gbti_fair_share(size_t steps, size_t threads) {
    size_t rounds = gbti_min(steps / threads / GBTI_FEWEST_PIECE_STEPS, GBTI_PIECES_PER_THREAD);
    size_t share = gbti_divide_up(steps, threads * gbti_max(rounds, 1));
    return threads > 1 ? gbti_max(share, GBTI_FEWEST_PIECE_STEPS / 2) : SIZE_MAX;
}

GBTI_COLD
static gbt_status gbti_add_task(gbti_grower *grower, const gbti_build *build,
                                const gbti_group *group, size_t share, gbt_error *error) {
    gbti_examination *exam = grower->examination;
    size_t rows = build->summed->rows;
    size_t steps = gbti_summing_steps(grower, group, rows);
    size_t count = gbti_max(gbti_min(gbti_divide_up(steps, share), rows), 1);
    GBTI_TRY(GBTI_RESERVE(grower->heap, exam->pieces, exam->piece_count + count, error));
    if (count > 1) {
        GBTI_TRY(GBTI_RESERVE(grower->heap, exam->cut_tasks, exam->cut_task_count + 1, error));
        exam->cut_tasks[exam->cut_task_count++] = exam->piece_count;
    }
    for (size_t i = 0, first = 0; i < count; i++) {
        gbti_task_piece piece = {build, group, first, (rows - first) / (count - i), NULL, count};
        exam->pieces[exam->piece_count++] = piece;
        first += piece.rows;
    }
    return GBT_OK;
}

GBTI_COLD
static gbt_status gbti_give_pieces_cells(gbti_grower *grower, gbt_error *error) {
    gbti_examination *exam = grower->examination;
    size_t count = 0;
    for (size_t i = 0; i < exam->cut_task_count; i++) {
        const gbti_task_piece *first = &exam->pieces[exam->cut_tasks[i]];
        count += first->piece_count * gbti_task_size(grower, first->group);
    }
    GBTI_TRY(GBTI_RESERVE(grower->heap, exam->piece_cells, count, error));
    gbti_pair *cells = exam->piece_cells;
    for (size_t i = 0; i < exam->cut_task_count; i++) {
        gbti_task_piece *pieces = &exam->pieces[exam->cut_tasks[i]];
        for (size_t k = 0; k < pieces->piece_count; k++) {
            pieces[k].cells = cells;
            cells += gbti_task_size(grower, pieces->group);
        }
    }
    return GBT_OK;
}

/* Lists the pieces of work, and gives the threads that they are worth. */
GBTI_COLD
static gbt_status gbti_plan_tasks(gbti_grower *grower, gbti_pool *pool, gbt_error *error) {
    gbti_examination *exam = grower->examination;
    const gbti_binned *binned = grower->binned;
    size_t rows = 0;
    for (size_t i = 0; i < exam->build_count; i++) {
        rows += exam->builds[i].summed->rows;
    }
    size_t steps = gbti_product(exam->finding_count, gbti_histogram_cells(grower));
    for (size_t g = 0; g < binned->group_count; g++) {
        steps += gbti_summing_steps(grower, &binned->groups[g], rows);
    }
    *pool = gbti_pool_for_work(&grower->job->host.pool, steps);
    size_t share = gbti_fair_share(steps, pool->threads);
    exam->piece_count = 0;
    exam->cut_task_count = 0;
    for (size_t i = 0; i < exam->build_count; i++) {
        for (size_t g = 0; g < binned->group_count; g++) {
            GBTI_TRY(gbti_add_task(grower, &exam->builds[i], &binned->groups[g], share, error));
        }
    }
    return gbti_give_pieces_cells(grower, error);
}

static void gbti_copy_finding(const gbti_grower *grower, gbti_finding *to,
                              const gbti_finding *from) {
    const gbti_binned_feature *feature = &grower->binned->features[from->best.feature];
    to->best = from->best;
    memcpy(to->left_sums, from->left_sums, grower->outputs * sizeof *to->left_sums);
    if (feature->categorical) {
        memcpy(to->set, from->set, gbti_set_words(feature->bins) * sizeof *to->set);
    }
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
    gbti_parallel_for(pool, grower->examination->piece_count, 1, gbti_sum_piece, grower);
    gbti_parallel_for(pool, grower->examination->cut_task_count, 1, gbti_join_pieces, grower);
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
