/* What the steps of growing a tree share.
 *
 * Growth takes a batch of nodes from the frontier, sends their rows to their children (route.c),
 * builds the children's histograms and searches them (examine.c), and puts those that are worth
 * splitting back. A batch is just large enough to keep the threads busy, and the youngest nodes go
 * first, so the memory in use follows the tree's depth rather than its width. */

#define GBTI_TASKS_PER_THREAD GBTI_TUNED(16, 2)
/* Histograms wait for their node's children while they take less memory than this, or than the
 * bins do. Beyond it a node gives its histogram up, and both children are summed from their rows.
 */
#define GBTI_HISTOGRAM_BUDGET GBTI_TUNED((size_t)64 << 20, 0)
#define GBTI_FEWEST_HISTOGRAMS GBTI_TUNED(6, 3)

/* A node whose rows have not yet gone to its children or into the margins. */
typedef struct gbti_bud {
    gbti_search_node node;
    gbti_finding finding;
    uint32_t id; /* in the order of growth */
    uint32_t depth;
    bool open; /* whether it may be split */
    size_t rows;
    gbti_span *spans;     /* one per shard */
    gbti_pair *histogram; /* or null */
    struct gbti_bud *next;
} gbti_bud;

/* A split that is being carried out. */
typedef struct gbti_fork {
    gbti_bud *parent;
    gbti_bud *children[2];
    uint8_t *sides; /* for each bin of the feature and for missing, 1 if it goes right */
} gbti_fork;

/* What one worker has learned of a tree's gradients. */
typedef struct gbti_census {
    gbti_magnitudes g, h;
    gbti_pair sum;
} gbti_census;

/* One worker's memory. */
typedef struct gbti_workbench {
    gbti_census census;
    uint32_t *right_rows; /* room for a shard's */
    gbti_stage *stage;
    gbti_pair *cells; /* a group's, for a node that keeps no histogram */
    gbti_search_room room;
    gbti_finding *findings; /* one per child in the batch */
} gbti_workbench;

typedef struct gbti_examination gbti_examination;

typedef struct gbti_grower {
    gbti_heap *heap;
    const gbti_pool *pool;
    const gbti_binned *binned;
    float *margins;
    size_t outputs;
    gbti_shards shards;
    gbti_lane_lists lane_lists;
    gbti_workbench *benches;
    size_t batch_size;

    /* The tree in hand. */
    const gbti_tree_plan *plan;
    gbti_scales scales;
    gbti_gradient *units; /* each row's gradient, in whole units */
    gbti_ceiling_kernel find_ceilings;
    gbti_bud **frontier;
    size_t frontier_size;
    gbti_fork *forks;
    size_t fork_count;
    gbti_bud *leaves; /* a list of those that are not yet in the margins */
    gbti_grown_node *nodes, *numbered_nodes;
    uint32_t node_count;
    uint32_t *sets;
    size_t set_words;

    /* Kept from tree to tree. */
    gbti_bud *spare_buds;
    gbti_pair **spare_histograms;
    size_t spare_histogram_count, histogram_count, most_histograms;
    gbti_examination *examination;
} gbti_grower;

static gbt_status gbti_make_finding(gbti_grower *grower, gbti_finding *finding, gbt_error *error) {
    size_t words = gbti_set_words(grower->binned->most_categories);
    return words > 0 ? GBTI_TAKE(grower->heap, finding->set, words, error) : GBT_OK;
}

static gbt_status gbti_new_bud(gbti_grower *grower, gbti_bud **bud, gbt_error *error) {
    if (grower->spare_buds) {
        *bud = grower->spare_buds;
        grower->spare_buds = (*bud)->next;
        return GBT_OK;
    }
    GBTI_TRY(GBTI_TAKE(grower->heap, *bud, 1, error));
    GBTI_TRY(GBTI_TAKE(grower->heap, (*bud)->spans, grower->shards.count, error));
    return gbti_make_finding(grower, &(*bud)->finding, error);
}

/* Leaves the bud without one if the budget is spent. */
static gbt_status gbti_lend_histogram(gbti_grower *grower, gbti_bud *bud, gbt_error *error) {
    if (grower->spare_histogram_count > 0) {
        bud->histogram = grower->spare_histograms[--grower->spare_histogram_count];
    } else if (grower->histogram_count < grower->most_histograms) {
        grower->histogram_count++;
        GBTI_TRY(
            GBTI_RESERVE(grower->heap, grower->spare_histograms, grower->histogram_count, error));
        GBTI_TRY(GBTI_RESERVE(grower->heap, bud->histogram, grower->binned->cell_count, error));
    }
    return GBT_OK;
}

static void gbti_return_histogram(gbti_grower *grower, gbti_bud *bud) {
    if (bud->histogram) {
        grower->spare_histograms[grower->spare_histogram_count++] = bud->histogram;
        bud->histogram = NULL;
    }
}

static void gbti_recycle_bud(gbti_grower *grower, gbti_bud *bud) {
    gbti_return_histogram(grower, bud);
    bud->next = grower->spare_buds;
    grower->spare_buds = bud;
}

static gbt_status gbti_make_search_room(gbti_heap *heap, const gbti_binned *binned,
                                        gbti_search_room *room, gbt_error *error) {
    size_t categories = binned->most_categories;
    GBTI_TRY(GBTI_TAKE(heap, room->ceilings, binned->most_bins + GBTI_CELLS_PER_LINE, error));
    GBTI_TRY(GBTI_TAKE(heap, room->categories.keys, 4 * categories, error));
    room->categories.payload = room->categories.keys + categories;
    room->spare.keys = room->categories.payload + categories;
    room->spare.payload = room->spare.keys + categories;
    return GBT_OK;
}

static gbt_status gbti_make_workbench(gbti_grower *grower, gbti_workbench *bench,
                                      gbt_error *error) {
    gbti_heap *heap = grower->heap;
    const gbti_binned *binned = grower->binned;
    GBTI_TRY(GBTI_RESERVE(heap, bench->right_rows, grower->shards.rows_each, error));
    GBTI_TRY(GBTI_RESERVE(heap, bench->stage, 1, error));
    GBTI_TRY(GBTI_RESERVE(heap, bench->cells, binned->most_group_cells, error));
    GBTI_TRY(gbti_make_search_room(heap, binned, &bench->room, error));
    GBTI_TRY(GBTI_TAKE(heap, bench->findings, 2 * grower->batch_size, error));
    for (size_t i = 0; i < 2 * grower->batch_size; i++) {
        GBTI_TRY(gbti_make_finding(grower, &bench->findings[i], error));
    }
    return GBT_OK;
}

static void gbti_size_batches(gbti_grower *grower) {
    const gbti_binned *binned = grower->binned;
    size_t bin_bytes = gbti_product(binned->rows, binned->cuts.features);
    size_t budget = gbti_max(GBTI_HISTOGRAM_BUDGET, GBTI_TUNED(bin_bytes, bin_bytes / 64));
    size_t affordable = budget / sizeof(gbti_pair) / binned->cell_count;
    size_t tasks = GBTI_TASKS_PER_THREAD * grower->pool->threads;
    grower->most_histograms = gbti_max(affordable, GBTI_FEWEST_HISTOGRAMS);
    grower->batch_size = gbti_min(gbti_divide_up(tasks, binned->group_count),
                                  gbti_divide_up(grower->most_histograms, 2));
}

/* `margins` has `outputs` for each row. All memory comes from the host's heap. */
static gbt_status gbti_grower_open(gbti_grower *grower, const gbti_host *host,
                                   const gbti_binned *binned, float *margins, size_t outputs,
                                   gbt_error *error) {
    gbti_heap *heap = host->heap;
    size_t threads = host->pool.threads;
    memset(grower, 0, sizeof *grower);
    grower->heap = heap;
    grower->pool = &host->pool;
    grower->binned = binned;
    grower->margins = margins;
    grower->outputs = outputs;
    gbti_size_batches(grower);
    gbti_list_lanes(&grower->lane_lists);
    GBTI_TRY(gbti_make_shards(heap, binned->rows, threads, &grower->shards, error));
    GBTI_TRY(GBTI_RESERVE(heap, grower->units, binned->rows, error));
    GBTI_TRY(GBTI_TAKE(heap, grower->forks, grower->batch_size, error));
    for (size_t i = 0; i < grower->batch_size; i++) {
        GBTI_TRY(GBTI_TAKE(heap, grower->forks[i].sides, (size_t)binned->most_bins + 1, error));
    }
    GBTI_TRY(GBTI_TAKE(heap, grower->benches, threads, error));
    for (size_t worker = 0; worker < threads; worker++) {
        GBTI_TRY(gbti_make_workbench(grower, &grower->benches[worker], error));
    }
    return GBT_OK;
}
