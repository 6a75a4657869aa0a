/* Shares the examination of a batch out among the threads.
 *
 * A task is one node and one group of features. Where that would be more than a thread's fair
 * share, its rows are cut into pieces, which a second loop joins. A table of few rows has its
 * features cut into slices instead. That needs no second loop, and a slice's cells stay with one
 * thread. */

#define GBTI_FEWEST_PIECE_STEPS GBTI_TUNED(100000, 100)
#define GBTI_PIECES_PER_THREAD 4
#define GBTI_FEWEST_SLICE_FEATURES 2
/* Each slice stages all the rows. Up to here that costs less than moving cells between threads. */
#define GBTI_MOST_SLICED_ROWS_PER_CELL GBTI_TUNED(4, 1)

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
    gbti_span slice;    /* the features to sum, by their place in the group */
    const gbti_pair
        *wanted_next; /* the cells that its thread will most likely fill next; or null */
} gbti_task_piece;

struct gbti_examination {
    gbti_build *builds;
    size_t build_count;
    size_t finding_count;
    gbti_task_piece *pieces;
    size_t piece_count;
    size_t pieces_at_once; /* that a thread takes */
    size_t *cut_tasks;     /* the first piece of each */
    size_t cut_task_count;
    gbti_pair *piece_cells;
};

/* A group's cells for all outputs. */
static size_t gbti_task_size(const gbti_grower *grower, const gbti_group *group) {
    return group->cell_count * grower->outputs;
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

/* A slice's cells must lie together, and be searched where they are summed. */
static size_t gbti_count_slices(const gbti_grower *grower, const gbti_group *group,
                                size_t threads) {
    const gbti_binned *binned = grower->binned;
    if (grower->outputs > 1 || gbti_pools_sums(grower) || group->storage == GBTI_SPARSE ||
        binned->rows > GBTI_MOST_SLICED_ROWS_PER_CELL * group->cell_count) {
        return 1;
    }
    size_t fair = (size_t)(((uint64_t)threads * group->cell_count + binned->cell_count / 2) /
                           binned->cell_count);
    return gbti_max(gbti_min(fair, group->feature_count / GBTI_FEWEST_SLICE_FEATURES), 1);
}

GBTI_COLD
static gbt_status gbti_add_pieces(gbti_grower *grower, gbti_task_piece task, size_t share,
                                  gbt_error *error) {
    gbti_examination *exam = grower->examination;
    size_t rows = task.rows;
    size_t steps = gbti_summing_steps(grower, task.group, rows);
    task.piece_count = steps > share ? gbti_min(gbti_divide_up(steps, share), rows) : 1;
    GBTI_TRY(GBTI_RESERVE(grower->heap, exam->pieces, exam->piece_count + task.piece_count, error));
    if (task.piece_count > 1) {
        GBTI_TRY(GBTI_RESERVE(grower->heap, exam->cut_tasks, exam->cut_task_count + 1, error));
        exam->cut_tasks[exam->cut_task_count++] = exam->piece_count;
    }
    for (size_t left = task.piece_count; left > 0; left--) {
        task.rows = (rows - task.first_row) / left;
        exam->pieces[exam->piece_count++] = task;
        task.first_row += task.rows;
    }
    return GBT_OK;
}

/* The tasks of a group or slice stand together, so that one thread gets them in every batch. */
GBTI_COLD
static gbt_status gbti_add_tasks(gbti_grower *grower, const gbti_group *group, size_t threads,
                                 size_t share, gbt_error *error) {
    gbti_examination *exam = grower->examination;
    size_t slices = gbti_count_slices(grower, group, threads);
    if (slices > 1) {
        exam->pieces_at_once = exam->build_count;
    }
    for (size_t k = 0; k < slices; k++) {
        gbti_span slice = {(uint32_t)(group->feature_count * k / slices),
                           (uint32_t)(group->feature_count * (k + 1) / slices)};
        for (size_t i = 0; i < exam->build_count; i++) {
            const gbti_build *build = &exam->builds[i];
            gbti_task_piece task = {build, group, 0, build->summed->rows, NULL, 1, slice, NULL};
            GBTI_TRY(gbti_add_pieces(grower, task, slices > 1 ? SIZE_MAX : share, error));
        }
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
    if (gbti_threads_rest(pool->pace)) {
        pool->threads = 1;
    }
    size_t share = gbti_fair_share(steps, pool->threads);
    exam->piece_count = 0;
    exam->pieces_at_once = 1;
    exam->cut_task_count = 0;
    for (size_t g = 0; g < binned->group_count; g++) {
        GBTI_TRY(gbti_add_tasks(grower, &binned->groups[g], pool->threads, share, error));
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
