/* Shares the examination of a batch out among the threads.
 *
 * A task is one node and one group of features. Where that would be more than a thread's fair
 * share, its rows are cut into pieces, which a second loop joins. A table of few rows has its
 * features cut into slices instead. That needs no second loop, and a slice's cells stay with one
 * thread. */

#define GBTI_FEWEST_PIECE_STEPS GBTI_TUNED(100000, 100)
#define GBTI_PIECES_PER_THREAD 4
#define GBTI_FEWEST_SLICE_FEATURES 2
/* Each slice visits all the rows. Up to here that costs less than moving cells between threads. */
#define GBTI_MOST_SLICED_ROWS_PER_CELL GBTI_TUNED(4, 1)

/* A node that is summed from its rows. */
typedef struct gbti_build {
    gbti_expand_entry *summed;
    gbti_expand_entry *derived; /* the sibling, which holds the parent's histogram; or null */
} gbti_build;

typedef struct gbti_task_piece {
    const gbti_build *build;
    const gbti_group *group;
    size_t first_row, rows; /* among the node's */
    size_t piece_count;     /* of the task */
    /* If the task is cut up: where this piece's sums are among the pieces' cells. */
    size_t histogram_offset;
} gbti_task_piece;

/* Some of a group's features, which one thread examines for every node. */
typedef struct gbti_slice {
    const gbti_group *group;
    gbti_span features; /* by their place in the group */
    gbti_group part;    /* the same as a group of their own, for searching */
} gbti_slice;

struct gbti_examination {
    gbti_slice *slices;
    size_t slice_count; /* 0 unless the table is sliced */
    gbti_build *builds;
    size_t build_count;
    gbti_expand_entry **buds; /* those of the builds, each at its slot */
    size_t bud_count;
    size_t searchers; /* the workers that may have findings */
    gbti_task_piece *pieces;
    size_t piece_count;
    size_t *cut_tasks; /* the first piece of each */
    size_t cut_task_count;
    gbti_gradient_sum *piece_cells;
    size_t piece_cell_count;
};

/* A group's cells for all outputs. */
static size_t gbti_task_size(const gbti_grower *grower, const gbti_group *group) {
    return group->histogram_size * grower->outputs;
}

/* A visit to a row costs about as much as adding to four of its cells. */
static size_t gbti_summing_steps(const gbti_grower *grower, const gbti_group *group, size_t rows) {
    size_t cells_per_row = group->entries / gbti_max(grower->binned->rows, 1);
    return gbti_saturating_mul(rows, (cells_per_row + 4) * grower->outputs);
}

/* The same for all groups. */
static size_t gbti_steps_for_rows(const gbti_grower *grower, size_t rows) {
    size_t steps = 0;
    for (size_t g = 0; g < grower->binned->group_count; g++) {
        steps += gbti_summing_steps(grower, &grower->binned->groups[g], rows);
    }
    return steps;
}

/* The steps that one piece should take, so that the threads end at about the same time. */
static size_t gbti_fair_share(size_t steps, size_t threads) {
    size_t rounds = gbti_min(steps / threads / GBTI_FEWEST_PIECE_STEPS, GBTI_PIECES_PER_THREAD);
    size_t share = gbti_divide_up(steps, threads * gbti_max(rounds, 1));
    return threads > 1 ? gbti_max(share, GBTI_FEWEST_PIECE_STEPS / 2) : SIZE_MAX;
}

/* The group's fair share of the threads. */
static size_t gbti_count_slices(const gbti_grower *grower, const gbti_group *group) {
    const gbti_host_bins *binned = grower->binned;
    if (group->storage == GBTI_SPARSE ||
        binned->rows > GBTI_MOST_SLICED_ROWS_PER_CELL * group->histogram_size) {
        return 1;
    }
    uint64_t threads = grower->job->ctx.pool.threads;
    size_t fair = (size_t)((threads * group->histogram_size + binned->histogram_size / 2) /
                           binned->histogram_size);
    return gbti_max(gbti_min(fair, group->feature_count / GBTI_FEWEST_SLICE_FEATURES), 1);
}

static void gbti_add_slice(const gbti_grower *grower, const gbti_group *group, size_t begin,
                           size_t end) {
    const gbti_binned_feature *features = grower->binned->features;
    const gbti_binned_feature *last = &features[group->features[end - 1]];
    size_t cells_before = features[group->features[begin]].histogram_offset;
    gbti_slice *slice = &grower->examination->slices[grower->examination->slice_count++];
    slice->group = group;
    slice->features.begin = (uint32_t)begin;
    slice->features.end = (uint32_t)end;
    slice->part = *group;
    slice->part.features += begin;
    slice->part.feature_count = end - begin;
    slice->part.histogram_offset += cells_before;
    slice->part.histogram_size =
        last->histogram_offset + gbti_feature_histogram_size(last) - cells_before;
}

/* Slices the table if any group is worth it. */
static gbt_status gbti_cut_slices(gbti_grower *grower, gbt_error *error) {
    const gbti_host_bins *binned = grower->binned;
    gbti_examination *exam = grower->examination;
    size_t most = binned->group_count + grower->job->ctx.pool.threads;
    GBTI_TRY(GBTI_CALLOC(grower->heap, exam->slices, most, error));
    for (size_t g = 0; g < binned->group_count; g++) {
        const gbti_group *group = &binned->groups[g];
        size_t features = group->feature_count;
        size_t count = gbti_count_slices(grower, group);
        for (size_t k = 0; k < count; k++) {
            gbti_add_slice(grower, group, features * k / count, features * (k + 1) / count);
        }
    }
    if (exam->slice_count == binned->group_count) {
        gbti_free(grower->heap, exam->slices);
        exam->slice_count = 0;
    }
    return GBT_OK;
}

/* A slice's cells must lie together, and be searched where they are summed. */
static gbt_status gbti_open_examination(gbti_grower *grower, gbt_error *error) {
    gbti_heap *heap = grower->heap;
    size_t children = 2 * grower->batch_size;
    GBTI_TRY(GBTI_CALLOC(heap, grower->examination, 1, error));
    gbti_examination *exam = grower->examination;
    GBTI_TRY(GBTI_CALLOC(heap, exam->builds, children, error));
    GBTI_TRY(GBTI_CALLOC(heap, exam->buds, children, error));
    return grower->outputs > 1 || grower->pools_sums ? GBT_OK : gbti_cut_slices(grower, error);
}

static gbt_status gbti_add_pieces(gbti_grower *grower, const gbti_build *build,
                                  const gbti_group *group, size_t share, gbt_error *error) {
    gbti_examination *exam = grower->examination;
    size_t rows = build->summed->rows;
    size_t steps = gbti_summing_steps(grower, group, rows);
    size_t count = steps > share ? gbti_min(gbti_divide_up(steps, share), rows) : 1;
    size_t cells_each = 0;
    GBTI_TRY(GBTI_RESERVE(grower->heap, exam->pieces, exam->piece_count + count, error));
    if (count > 1) {
        GBTI_TRY(GBTI_RESERVE(grower->heap, exam->cut_tasks, exam->cut_task_count + 1, error));
        exam->cut_tasks[exam->cut_task_count++] = exam->piece_count;
        cells_each = gbti_task_size(grower, group);
    }
    for (size_t left = count, row = 0; left > 0; left--) {
        gbti_task_piece piece = {
            build, group, row, (rows - row) / left, count, exam->piece_cell_count};
        exam->pieces[exam->piece_count++] = piece;
        exam->piece_cell_count += cells_each;
        row += piece.rows;
    }
    return GBT_OK;
}

static size_t gbti_examination_steps(const gbti_grower *grower) {
    const gbti_examination *exam = grower->examination;
    size_t rows = 0;
    for (size_t i = 0; i < exam->build_count; i++) {
        rows += exam->builds[i].summed->rows;
    }
    return gbti_saturating_mul(exam->bud_count, grower->histogram_cells) +
           gbti_steps_for_rows(grower, rows);
}

static gbti_pool gbti_pool_for_examination(const gbti_grower *grower, size_t steps) {
    gbti_pool pool = gbti_pool_for_work(&grower->job->ctx.pool, steps);
    if (gbti_is_backing_off(pool.backoff)) {
        pool.threads = 1;
    }
    return pool;
}

/* Lists the pieces of work. A group's stand together, so that one thread gets them in every batch.
 */
static gbt_status gbti_plan_tasks(gbti_grower *grower, size_t share, gbt_error *error) {
    gbti_examination *exam = grower->examination;
    exam->piece_count = 0;
    exam->cut_task_count = 0;
    exam->piece_cell_count = 0;
    for (size_t g = 0; g < grower->binned->group_count; g++) {
        for (size_t i = 0; i < exam->build_count; i++) {
            GBTI_TRY(gbti_add_pieces(grower, &exam->builds[i], &grower->binned->groups[g], share,
                                     error));
        }
    }
    return GBTI_RESERVE(grower->heap, exam->piece_cells, exam->piece_cell_count, error);
}

static void gbti_copy_finding(const gbti_grower *grower, gbti_best_split *to,
                              const gbti_best_split *from) {
    const gbti_binned_feature *feature = &grower->binned->features[from->best.feature];
    to->best = from->best;
    memcpy(to->left_sums, from->left_sums, grower->outputs * sizeof *to->left_sums);
    if (feature->categorical) {
        memcpy(to->set, from->set, gbti_set_words(feature->bins) * sizeof *to->set);
    }
}
