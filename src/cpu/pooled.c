/* Examines a batch whose histograms are not this thread's sums alone: all of them are summed, here
 * or by the keeper, then added up over the ranks in one exchange, and only then searched. */

static gbt_status gbti_sum_by_keeper(gbti_grower *grower, gbt_error *error) {
    const gbti_examination *exam = grower->examination;
    for (size_t i = 0; i < exam->build_count; i++) {
        grower->kept_nodes[i] = exam->builds[i].summed->id;
    }
    return grower->job->keeper->sum(grower->kept, grower->kept_nodes, exam->build_count,
                                    exam->pooled_cells, error);
}

/* A whole task, by its number: group after group of one build, and then of the next. */
static gbti_task_piece gbti_numbered_task(const gbti_grower *grower, size_t number) {
    const gbti_binned *binned = grower->binned;
    gbti_task_piece task = {&grower->examination->builds[number / binned->group_count],
                            &binned->groups[number % binned->group_count],
                            0,
                            0,
                            NULL,
                            1};
    return task;
}

typedef struct gbti_page_window {
    const gbti_grower *grower;
    size_t first, end;
} gbti_page_window;

static void gbti_sum_window(void *context, size_t index, size_t end, size_t worker) {
    const gbti_page_window *window = (const gbti_page_window *)context;
    const gbti_grower *grower = window->grower;
    const gbti_workbench *bench = &grower->benches[worker];
    gbti_task_piece task = gbti_numbered_task(grower, index);
    gbti_shards pages = grower->shards;
    pages.count = window->end - window->first;
    const gbti_span *spans = task.build->summed->spans + window->first;
    gbti_row_cursor cursor = {pages.list, spans, 0, gbti_count_rows(&pages, spans)};
    (void)end;
    gbti_sum_group(grower, bench, task.group, cursor, gbti_task_cells(grower, bench, &task));
}

/* The whole batch takes one pass through the file, a window of pages at a time. */
static void gbti_sum_spilled(const gbti_grower *grower, size_t cells) {
    const gbti_binned *binned = grower->binned;
    size_t tasks = grower->examination->build_count * binned->group_count;
    memset(grower->examination->pooled_cells, 0, cells * sizeof(gbti_pair));
    for (gbti_page_window window = {grower, 0, 0}; window.end < grower->shards.count;) {
        window.first = window.end;
        window.end = gbti_min(window.first + binned->window_pages, grower->shards.count);
        gbti_parallel_for(&grower->job->host.pool, tasks, 1, gbti_sum_window, &window);
        gbti_let_pages_go(binned, window.first, window.end);
    }
}

static gbt_status gbti_pool_sums(gbti_grower *grower, gbt_error *error) {
    gbti_examination *exam = grower->examination;
    size_t cells = gbti_product(exam->build_count, gbti_histogram_cells(grower));
    GBTI_TRY(GBTI_RESERVE(grower->heap, exam->pooled_cells, cells, error));
    if (grower->job->keeper) {
        GBTI_TRY(gbti_sum_by_keeper(grower, error));
    } else if (grower->binned->cache) {
        gbti_sum_spilled(grower, cells);
    } else {
        gbti_pool pool;
        GBTI_TRY(gbti_plan_tasks(grower, &pool, error));
        gbti_run_tasks(grower, &pool);
    }
    if (grower->keeper_sums_over_ranks) {
        return GBT_OK;
    }
    return gbti_team_sum(grower->job->host.team, (int64_t *)(void *)exam->pooled_cells, 2 * cells,
                         error);
}

static void gbti_search_pooled(void *context, size_t index, size_t end, size_t worker) {
    const gbti_grower *grower = (const gbti_grower *)context;
    const gbti_workbench *bench = &grower->benches[worker];
    gbti_task_piece task = gbti_numbered_task(grower, index);
    const gbti_pair *cells = gbti_task_cells(grower, bench, &task);
    gbti_pair *histogram = task.build->summed->histogram;
    (void)end;
    if (histogram) {
        memcpy(histogram + task.group->first_cell * grower->outputs, cells,
               gbti_task_size(grower, task.group) * sizeof *cells);
    }
    gbti_finish_task(grower, bench, &task, cells);
}

static gbt_status gbti_examine_pooled(gbti_grower *grower, gbt_error *error) {
    const gbti_examination *exam = grower->examination;
    GBTI_TRY(gbti_pool_sums(grower, error));
    size_t tasks = exam->build_count * grower->binned->group_count;
    size_t steps = gbti_product(exam->finding_count, gbti_histogram_cells(grower));
    gbti_pool pool = gbti_pool_for_work(&grower->job->host.pool, steps);
    size_t workers = gbti_worker_count(&pool, tasks, 1);
    gbti_begin_searches(grower, &pool, workers);
    gbti_parallel_for(&pool, tasks, 1, gbti_search_pooled, grower);
    gbti_end_searches(grower, workers);
    return GBT_OK;
}

/* Gives each open node in the queue its best split. */
static gbt_status gbti_examine(gbti_grower *grower, gbt_error *error) {
    if (!grower->examination || grower->examination->build_count == 0) {
        return GBT_OK;
    }
    return gbti_pools_sums(grower) ? gbti_examine_pooled(grower, error)
                                   : gbti_examine_alone(grower, error);
}
