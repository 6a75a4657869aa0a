/* What the steps of growing a tree share.
 *
 * Growth takes a batch of nodes from the frontier, sends their rows to their children (route.c),
 * builds the children's histograms and searches them (examine.c), and puts those that are worth
 * splitting back. A batch is large enough to keep the threads busy. */

#define GBTI_TASKS_PER_THREAD GBTI_TUNED(16, 2)
/* Histograms wait for their node's children while they take less memory than this, or than the bins
 * do. Beyond it a node keeps none, and both its children are summed from their rows. */
#define GBTI_HISTOGRAM_BUDGET ((size_t)64 << 20)
#define GBTI_LARGE_BATCH 128
#define GBTI_FEWEST_HISTOGRAMS GBTI_TUNED(6, 3)

/* A node whose rows have not yet gone to its children or into the margins. */
typedef struct gbti_expand_entry {
    gbti_search_node *nodes; /* one per output of the tree */
    gbti_best_split finding;
    uint32_t id; /* in the order of growth */
    uint32_t depth;
    bool open;     /* whether it may be split */
    uint32_t rows; /* of the tree's sample, on this rank */
    size_t slot;   /* of the workers' findings for it, while it is examined */
    double size;   /* what says which nodes are cheap: the rows, or if they are pooled the cover */
    /* For each shard its rows of the sample, and then for each shard those that were left out. */
    gbti_span *spans;
    /* Group after group, and in a group output after output; or null. */
    gbti_gradient_sum *histogram;

    uint64_t stream;
    uint32_t parent_feature;
    uint32_t *interaction_mask;
    uint32_t
        *features; /* a bit for each that it may split on; null if nodes do not differ in that */
    struct gbti_expand_entry *next;
} gbti_expand_entry;

/* A split that is being carried out. */
typedef struct gbti_node_split {
    gbti_expand_entry *parent;
    gbti_expand_entry *children[2];
    uint8_t *sides; /* for each bin of the feature and for missing, 1 if it goes right */
} gbti_node_split;

/* The magnitudes of one output's gradients. */
typedef struct gbti_gradient_exponents {
    gbti_exponent_counts g, h;
} gbti_gradient_exponents;

/* One worker's memory. */
typedef struct gbti_thread_scratch {
    void *counts;           /* of the pass over the root's rows that is under way */
    uint64_t *feature_keys; /* for sampling a node's features */
    uint32_t *feature_list;
    uint32_t *spare_rows; /* room for a shard's */
    gbti_stage *stage;
    gbti_gradient_sum *cells;  /* a group's, for a node that keeps no histogram */
    gbti_best_split *findings; /* one per child in the batch */
    gbti_search_room room;
} gbti_thread_scratch;

typedef struct gbti_examination gbti_examination;
typedef struct gbti_reduce_scatter_plan gbti_reduce_scatter_plan;

typedef struct gbti_grower {
    gbti_heap *heap;
    const gbti_job *job;
    const gbti_host_bins *binned;
    const gbti_tree_config *config;
    gbti_constraints constraints;
    gbti_thread_scratch *benches;
    gbti_examination *examination;
    gbti_reduce_scatter_plan *deal; /* null unless sums are pooled */
    uint32_t outputs;               /* of a tree */
    /* Whether histograms come from other ranks, a keeper or a file. Then no choice may depend on
     * this rank's rows or threads, and a batch is large, since each costs an exchange or a pass. */
    bool pools_sums;
    bool nodes_differ_in_features;
    gbti_row_partition shards;

    /* The tree in hand. */
    gbti_scales *scales;
    gbti_node_split *forks;
    size_t fork_count;
    size_t frontier_size;
    gbti_expand_entry *leaves; /* a list of those that are not yet in the margins */
    gbti_expand_entry **frontier;
    gbti_grown_node *nodes, *numbered_nodes;
    float *weights, *numbered_weights; /* nodes x outputs */
    uint32_t node_count;
    uint32_t *sets;
    size_t set_words;

    /* Kept from tree to tree. */
    gbti_expand_entry *spare_buds;
    gbti_gradient_sum **spare_histograms;
    size_t spare_histogram_count, histogram_count, most_histograms;

    /* For the job's row keeper, if it has one. */
    void *kept;
    bool keeper_sums_over_ranks;
    gbti_row_fork *kept_forks;
    uint32_t *kept_nodes, *node_of_row;

    size_t batch_size;
    size_t span_count;      /* of a bud */
    size_t histogram_cells; /* for all outputs */
    size_t feature_words;   /* of a bit for each feature */
    float *margins;
    gbti_gradient_pair *units; /* the tree's gradients in whole units, output-major */
    uint32_t *tree_features;   /* a bit for each; null for all */
    uint8_t *row_sides;        /* where each row goes at a fork on a sparse feature */
    gbti_ceiling_kernel find_ceilings;
    gbti_lane_lists lane_lists;
} gbti_grower;

/* A constant in a build without a GPU, so the compiler drops all that depends on a keeper. */
static inline const gbti_row_keeper *gbti_keeper_of(const gbti_grower *grower) {
#ifdef GBTI_HAS_ACCELERATOR
    return grower->job->keeper;
#else
    (void)grower;
    return NULL;
#endif
}

static bool gbti_samples_rows(const gbti_tree_config *config) {
    return config->rows.share < 1;
}

static int gbti_direction_of(const gbti_grower *grower, uint32_t feature) {
    return grower->constraints.monotone ? grower->constraints.monotone[feature] : 0;
}

/* A finding's sums, and then its set. */
static size_t gbti_finding_bytes(const gbti_grower *grower) {
    return grower->outputs * sizeof(gbti_gradient_sum) +
           gbti_set_words(grower->binned->most_categories) * sizeof(uint32_t);
}

static gbt_status gbti_make_finding(gbti_grower *grower, gbti_best_split *finding,
                                    gbt_error *error) {
    GBTI_TRY(gbti_calloc(grower->heap, &finding->left_sums, gbti_finding_bytes(grower), 1, error));
    finding->set = (uint32_t *)(void *)(finding->left_sums + grower->outputs);
    return GBT_OK;
}

static gbt_status gbti_new_bud(gbti_grower *grower, gbti_expand_entry **made, gbt_error *error) {
    gbti_heap *heap = grower->heap;
    if (grower->spare_buds) {
        *made = grower->spare_buds;
        grower->spare_buds = (*made)->next;
        return GBT_OK;
    }
    GBTI_TRY(GBTI_CALLOC(heap, *made, 1, error));
    gbti_expand_entry *bud = *made;
    GBTI_TRY(GBTI_CALLOC(heap, bud->nodes, grower->outputs, error));
    GBTI_TRY(GBTI_CALLOC(heap, bud->spans, grower->span_count, error));
    if (grower->nodes_differ_in_features) {
        size_t words = grower->feature_words + grower->constraints.interactions.words;
        GBTI_TRY(GBTI_CALLOC(heap, bud->features, words, error));
        bud->interaction_mask = bud->features + grower->feature_words;
    }
    return gbti_make_finding(grower, &bud->finding, error);
}

/* Leaves the bud without one if the budget is spent. */
static gbt_status gbti_lend_histogram(gbti_grower *grower, gbti_expand_entry *bud,
                                      gbt_error *error) {
    if (grower->spare_histogram_count > 0) {
        bud->histogram = grower->spare_histograms[--grower->spare_histogram_count];
    } else if (grower->histogram_count < grower->most_histograms) {
        grower->histogram_count++;
        GBTI_TRY(
            GBTI_RESERVE(grower->heap, grower->spare_histograms, grower->histogram_count, error));
        GBTI_TRY(GBTI_RESERVE(grower->heap, bud->histogram, grower->histogram_cells, error));
    }
    return GBT_OK;
}

static void gbti_return_histogram(gbti_grower *grower, gbti_expand_entry *bud) {
    if (bud->histogram) {
        grower->spare_histograms[grower->spare_histogram_count++] = bud->histogram;
        bud->histogram = NULL;
    }
}

/* `list` is the grower's leaves or its spare buds. */
static void gbti_shelve_bud(gbti_grower *grower, gbti_expand_entry *bud, gbti_expand_entry **list) {
    gbti_return_histogram(grower, bud);
    bud->next = *list;
    *list = bud;
}

static void gbti_recycle_bud(gbti_grower *grower, gbti_expand_entry *bud) {
    gbti_shelve_bud(grower, bud, &grower->spare_buds);
}

static void gbti_recycle_leaves(gbti_grower *grower) {
    while (grower->leaves) {
        gbti_expand_entry *leaf = grower->leaves;
        grower->leaves = leaf->next;
        gbti_recycle_bud(grower, leaf);
    }
}

static gbt_status gbti_make_search_room(gbti_grower *grower, gbti_search_room *room,
                                        gbt_error *error) {
    gbti_heap *heap = grower->heap;
    size_t outputs = grower->outputs;
    size_t ceilings = grower->binned->most_bins + GBTI_BINS_PER_CACHE_LINE;
    GBTI_TRY(GBTI_CALLOC(heap, room->rules, outputs, error));
    GBTI_TRY(GBTI_CALLOC(heap, room->missing, 2 * outputs, error));
    GBTI_TRY(GBTI_CALLOC(heap, room->ceilings, 2 * ceilings, error));
    room->left = room->missing + outputs;
    room->output_ceilings = room->ceilings + ceilings;
    return gbti_alloc_row_sorter(heap, grower->binned->most_categories, &room->categories, error);
}

static gbt_status gbti_make_thread_scratch(gbti_grower *grower, gbti_thread_scratch *bench,
                                           gbt_error *error) {
    gbti_heap *heap = grower->heap;
    const gbti_tree_config *config = grower->config;
    size_t size_counts = config->rows.by_gradient ? GBTI_NORM_BUCKETS * sizeof(uint64_t) : 0;
    size_t censuses =
        gbti_max(grower->outputs, gbti_divide_up(size_counts, sizeof(gbti_gradient_exponents)));
    size_t findings = 2 * grower->batch_size;
    bench->counts = GBTI_NEW(heap, gbti_gradient_exponents, censuses);
    bench->spare_rows = GBTI_NEW(heap, uint32_t, grower->shards.rows_each);
    bench->stage = GBTI_NEW(heap, gbti_stage, 1);
    bench->cells = (gbti_gradient_sum *)gbti_alloc(heap, grower->binned->largest_group_size,
                                                   grower->outputs * sizeof(gbti_gradient_sum));
    bench->findings = GBTI_NEW_ZEROED(heap, gbti_best_split, findings);
    if (!bench->counts || !bench->spare_rows || !bench->stage || !bench->cells ||
        !bench->findings) {
        return gbti_out_of_memory(heap, error);
    }
    for (size_t i = 0; i < findings; i++) {
        GBTI_TRY(gbti_make_finding(grower, &bench->findings[i], error));
    }
    if (grower->nodes_differ_in_features) {
        GBTI_TRY(GBTI_CALLOC(heap, bench->feature_keys, config->features.tree_count, error));
        GBTI_TRY(GBTI_CALLOC(heap, bench->feature_list, config->features.tree_count, error));
    }
    return gbti_make_search_room(grower, &bench->room, error);
}

/* Each batch is a sweep through the shards, so it may have as many cells as there are rows.
 * Best-first growth must see each split's children before it picks the next. */
static void gbti_size_batches(gbti_grower *grower) {
    const gbti_host_bins *binned = grower->binned;
    bool pooled = grower->pools_sums;
    size_t cells = gbti_max(grower->histogram_cells, 1);
    size_t budget = GBTI_TUNED(gbti_max(GBTI_HISTOGRAM_BUDGET, pooled ? 0 : binned->bytes), 0);
    size_t affordable = budget / sizeof(gbti_gradient_sum) / cells;
    size_t tasks = GBTI_TASKS_PER_THREAD * grower->job->ctx.pool.threads;
    size_t for_threads = gbti_divide_up(tasks, gbti_max(binned->group_count, 1));
    size_t for_rows = gbti_min(binned->rows / cells, GBTI_LARGE_BATCH);
    size_t enough = pooled ? GBTI_LARGE_BATCH : gbti_max(for_threads, for_rows);
    grower->most_histograms = gbti_max(affordable, GBTI_FEWEST_HISTOGRAMS);
    grower->batch_size = grower->config->best_first
                             ? 1
                             : gbti_min(enough, gbti_divide_up(grower->most_histograms, 2));
}

static void gbti_size_up_trees(gbti_grower *grower) {
    const gbti_job *job = grower->job;
    const gbti_feature_sampling *sampling = &grower->config->features;
    grower->outputs = grower->config->leaf_size;
    grower->pools_sums = job->ctx.comm || gbti_keeper_of(grower) || grower->binned->cache;
    grower->nodes_differ_in_features =
        sampling->node_count < sampling->tree_count || grower->constraints.interactions.groups;
    grower->histogram_cells = gbti_saturating_mul(grower->binned->histogram_size, grower->outputs);
    grower->feature_words = gbti_divide_up(job->features, 32);
}

/* Makes the memory for trees like the plan's. Its heap, job, bins and margins are set. */
static gbt_status gbti_equip_grower(gbti_grower *grower, gbt_error *error) {
    gbti_heap *heap = grower->heap;
    const gbti_host_bins *binned = grower->binned;
    size_t threads = grower->job->ctx.pool.threads;
    gbti_size_up_trees(grower);
    gbti_size_batches(grower);
    gbti_list_lanes(&grower->lane_lists);
    GBTI_TRY(gbti_make_shards(heap, binned, threads, &grower->shards, error));
    grower->span_count = grower->shards.count * (gbti_samples_rows(grower->config) ? 2 : 1);
    if (binned->sparse) {
        GBTI_TRY(GBTI_RESERVE(heap, grower->row_sides, binned->rows, error));
    }
    if (grower->config->features.features) {
        GBTI_TRY(GBTI_CALLOC(heap, grower->tree_features, grower->feature_words, error));
    }
    grower->units = (gbti_gradient_pair *)gbti_alloc_huge(
        heap, binned->rows, grower->outputs * sizeof(gbti_gradient_pair));
    grower->scales = GBTI_NEW(heap, gbti_scales, grower->outputs);
    grower->forks = GBTI_NEW_ZEROED(heap, gbti_node_split, grower->batch_size);
    grower->benches = GBTI_NEW_ZEROED(heap, gbti_thread_scratch, threads);
    if (!grower->units || !grower->scales || !grower->forks || !grower->benches) {
        return gbti_out_of_memory(heap, error);
    }
    for (size_t i = 0; i < grower->batch_size; i++) {
        GBTI_TRY(GBTI_CALLOC(heap, grower->forks[i].sides, (size_t)binned->most_bins + 1, error));
    }
    for (size_t worker = 0; worker < threads; worker++) {
        GBTI_TRY(gbti_make_thread_scratch(grower, &grower->benches[worker], error));
    }
    return GBT_OK;
}
