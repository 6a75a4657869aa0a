/* Divides the work of building and searching a batch's histograms among the threads.
 *
 * A task is one node and one group of features. A task that is too large for one thread is divided
 * by rows into pieces, whose partial histograms a second loop merges. A table with few rows is
 * divided by features into slices instead. That needs no merging, and keeps a slice's histograms in
 * one thread's cache.
 *
 * Work is estimated as the number of additions to histogram bins. */

#define GBTI_MIN_PIECE_WORK GBTI_TUNED(100000, 100)
#define GBTI_PIECES_PER_THREAD 4
#define GBTI_MIN_SLICE_FEATURES 2
/* Each slice reads all the rows. Up to this ratio that costs less than merging partial
 * histograms. */
#define GBTI_MAX_SLICED_ROWS_PER_BIN GBTI_TUNED(4, 1)

/* A node whose histogram is built from its rows, and its sibling if that is found by
 * subtraction. */
typedef struct gbti_node_build {
    gbti_expand_entry *built;
    gbti_expand_entry *subtracted; /* holds the parent's histogram until then; or null */
} gbti_node_build;

typedef struct gbti_task_piece {
    const gbti_node_build *build;
    const gbti_group *group;
    size_t first_row, rows; /* counted among the node's rows */
    size_t piece_count;     /* of the task */
    /* If the task has several pieces: where this one's histogram starts in `partial_hists`. */
    size_t histogram_offset;
} gbti_task_piece;

/* Some of a group's features, which one thread builds and searches for every node. */
typedef struct gbti_feature_slice {
    const gbti_group *group;
    gbti_span features; /* positions in the group */
    gbti_group part;    /* the same features as a group, for searching */
} gbti_feature_slice;

struct gbti_histogram_batch {
    gbti_feature_slice *slices;
    size_t slice_count; /* 0 unless the table is sliced */
    gbti_node_build *builds;
    size_t build_count;
    gbti_expand_entry **entries; /* the builds' nodes, by `batch_index` */
    size_t entry_count;
    size_t search_workers; /* the threads that may have found a split */
    gbti_task_piece *pieces;
    size_t piece_count;
    size_t *divided_tasks; /* the first piece of each task that has several */
    size_t divided_task_count;
    gbti_gradient_sum *partial_hists;
    size_t partial_hists_size;
};

/* In bins, for all outputs. */
static size_t gbti_group_histogram_size(const gbti_grower *grower, const gbti_group *group) {
    return group->histogram_size * grower->outputs;
}

/* Reading a row costs about as much as four additions. */
static size_t gbti_group_build_work(const gbti_grower *grower, const gbti_group *group,
                                    size_t rows) {
    size_t bins_per_row = group->entries / gbti_max(grower->binned->rows, 1);
    return gbti_saturating_mul(rows, (bins_per_row + 4) * grower->outputs);
}

/* The same for all groups. */
static size_t gbti_build_work(const gbti_grower *grower, size_t rows) {
    size_t work = 0;
    for (size_t g = 0; g < grower->binned->group_count; g++) {
        work += gbti_group_build_work(grower, &grower->binned->groups[g], rows);
    }
    return work;
}

/* The most work that a piece should have, so that the threads finish at about the same time. */
static size_t gbti_max_piece_work(size_t work, size_t threads) {
    size_t pieces_per_thread =
        gbti_min(work / threads / GBTI_MIN_PIECE_WORK, GBTI_PIECES_PER_THREAD);
    size_t max_work = gbti_divide_up(work, threads * gbti_max(pieces_per_thread, 1));
    return threads > 1 ? gbti_max(max_work, GBTI_MIN_PIECE_WORK / 2) : SIZE_MAX;
}

/* A group gets threads in proportion to its part of a histogram. */
static size_t gbti_count_slices(const gbti_grower *grower, const gbti_group *group) {
    const gbti_host_bins *binned = grower->binned;
    if (group->storage == GBTI_SPARSE ||
        binned->rows > GBTI_MAX_SLICED_ROWS_PER_BIN * group->histogram_size) {
        return 1;
    }
    uint64_t threads = grower->job->ctx.pool.threads;
    size_t thread_count = (size_t)((threads * group->histogram_size + binned->histogram_size / 2) /
                                   binned->histogram_size);
    return gbti_max(gbti_min(thread_count, group->feature_count / GBTI_MIN_SLICE_FEATURES), 1);
}

static void gbti_add_slice(const gbti_grower *grower, const gbti_group *group, size_t begin,
                           size_t end) {
    const gbti_binned_feature *features = grower->binned->features;
    const gbti_binned_feature *last = &features[group->features[end - 1]];
    size_t offset = features[group->features[begin]].histogram_offset;
    gbti_feature_slice *slice = &grower->batch->slices[grower->batch->slice_count++];
    slice->group = group;
    slice->features.begin = (uint32_t)begin;
    slice->features.end = (uint32_t)end;
    slice->part = *group;
    slice->part.features += begin;
    slice->part.feature_count = end - begin;
    slice->part.histogram_offset += offset;
    slice->part.histogram_size =
        last->histogram_offset + gbti_feature_histogram_size(last) - offset;
}

/* Leaves no slices unless some group gets more than one. */
static gbt_status gbti_make_feature_slices(gbti_grower *grower, gbt_error *error) {
    const gbti_host_bins *binned = grower->binned;
    gbti_histogram_batch *batch = grower->batch;
    size_t max_slices = binned->group_count + grower->job->ctx.pool.threads;
    GBTI_TRY(GBTI_CALLOC(grower->heap, batch->slices, max_slices, error));
    for (size_t g = 0; g < binned->group_count; g++) {
        const gbti_group *group = &binned->groups[g];
        size_t features = group->feature_count;
        size_t count = gbti_count_slices(grower, group);
        for (size_t k = 0; k < count; k++) {
            gbti_add_slice(grower, group, features * k / count, features * (k + 1) / count);
        }
    }
    if (batch->slice_count == binned->group_count) {
        gbti_free(grower->heap, batch->slices);
        batch->slice_count = 0;
    }
    return GBT_OK;
}

/* A slice's bins must be contiguous, and be searched by the thread that builds them. So there are
 * no slices with vector leaves or merged histograms. */
static gbt_status gbti_alloc_histogram_batch(gbti_grower *grower, gbt_error *error) {
    gbti_heap *heap = grower->heap;
    size_t children = 2 * grower->batch_size;
    GBTI_TRY(GBTI_CALLOC(heap, grower->batch, 1, error));
    gbti_histogram_batch *batch = grower->batch;
    GBTI_TRY(GBTI_CALLOC(heap, batch->builds, children, error));
    GBTI_TRY(GBTI_CALLOC(heap, batch->entries, children, error));
    return grower->outputs > 1 || grower->merges_histograms
               ? GBT_OK
               : gbti_make_feature_slices(grower, error);
}

static gbt_status gbti_add_pieces(gbti_grower *grower, const gbti_node_build *build,
                                  const gbti_group *group, size_t max_work, gbt_error *error) {
    gbti_histogram_batch *batch = grower->batch;
    size_t rows = build->built->rows;
    size_t work = gbti_group_build_work(grower, group, rows);
    size_t count = work > max_work ? gbti_min(gbti_divide_up(work, max_work), rows) : 1;
    size_t partial_size = 0;
    GBTI_TRY(GBTI_RESERVE(grower->heap, batch->pieces, batch->piece_count + count, error));
    if (count > 1) {
        GBTI_TRY(
            GBTI_RESERVE(grower->heap, batch->divided_tasks, batch->divided_task_count + 1, error));
        batch->divided_tasks[batch->divided_task_count++] = batch->piece_count;
        partial_size = gbti_group_histogram_size(grower, group);
    }
    for (size_t left = count, row = 0; left > 0; left--) {
        gbti_task_piece piece = {
            build, group, row, (rows - row) / left, count, batch->partial_hists_size};
        batch->pieces[batch->piece_count++] = piece;
        batch->partial_hists_size += partial_size;
        row += piece.rows;
    }
    return GBT_OK;
}

static size_t gbti_batch_work(const gbti_grower *grower) {
    const gbti_histogram_batch *batch = grower->batch;
    size_t rows = 0;
    for (size_t i = 0; i < batch->build_count; i++) {
        rows += batch->builds[i].built->rows;
    }
    return gbti_saturating_mul(batch->entry_count, grower->histogram_size) +
           gbti_build_work(grower, rows);
}

static gbti_pool gbti_pool_for_batch(const gbti_grower *grower, size_t work) {
    gbti_pool pool = gbti_pool_for_work(&grower->job->ctx.pool, work);
    if (gbti_is_backing_off(pool.backoff)) {
        pool.threads = 1;
    }
    return pool;
}

/* Lists the pieces by group, so that a group tends to go to the same thread in every batch. */
static gbt_status gbti_plan_tasks(gbti_grower *grower, size_t max_work, gbt_error *error) {
    gbti_histogram_batch *batch = grower->batch;
    batch->piece_count = 0;
    batch->divided_task_count = 0;
    batch->partial_hists_size = 0;
    for (size_t g = 0; g < grower->binned->group_count; g++) {
        for (size_t i = 0; i < batch->build_count; i++) {
            GBTI_TRY(gbti_add_pieces(grower, &batch->builds[i], &grower->binned->groups[g],
                                     max_work, error));
        }
    }
    return GBTI_RESERVE(grower->heap, batch->partial_hists, batch->partial_hists_size, error);
}

static void gbti_copy_best_split(const gbti_grower *grower, gbti_best_split *to,
                                 const gbti_best_split *from) {
    const gbti_binned_feature *feature = &grower->binned->features[from->candidate.feature];
    to->candidate = from->candidate;
    memcpy(to->left_sums, from->left_sums, grower->outputs * sizeof *to->left_sums);
    if (feature->categorical) {
        memcpy(to->category_set, from->category_set,
               gbti_set_words(feature->bins) * sizeof *to->category_set);
    }
}
