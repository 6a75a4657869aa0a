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
#define GBTI_MIN_HISTOGRAMS GBTI_TUNED(6, 3)

/* A node whose rows have not yet gone to its children or into the margins. */
typedef struct gbti_expand_entry {
    gbti_search_node *nodes; /* one per output of the tree */
    gbti_best_split best_split;
    uint32_t id; /* in the order of growth */
    uint32_t depth;
    bool can_split;     /* whether it may be split */
    uint32_t rows;      /* of the tree's sample, on this rank */
    size_t batch_index; /* of the workers' findings for it, while it is examined */
    double cost; /* what says which nodes are cheap: the rows, or if they are pooled the cover */
    /* For each shard its rows of the sample, and then for each shard those that were left out. */
    gbti_span *spans;
    /* Group after group, and in a group output after output; or null. */
    gbti_gradient_sum *histogram;

    uint64_t rng_key;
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
    uint8_t *goes_right; /* for each bin of the feature and for missing, 1 if it goes right */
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
    gbti_staging_buffer *staging;
    gbti_gradient_sum *hist;      /* a group's, for a node that keeps no histogram */
    gbti_best_split *best_splits; /* one per child in the batch */
    gbti_search_scratch search;
} gbti_thread_scratch;

typedef struct gbti_histogram_batch gbti_histogram_batch;
typedef struct gbti_reduce_scatter_plan gbti_reduce_scatter_plan;

typedef struct gbti_grower {
    gbti_heap *heap;
    const gbti_job *job;
    const gbti_host_bins *binned;
    const gbti_tree_config *config;
    gbti_constraints constraints;
    gbti_thread_scratch *thread_scratch;
    gbti_histogram_batch *batch;
    gbti_reduce_scatter_plan *scatter_plan; /* null unless sums are pooled */
    uint32_t outputs;                       /* of a tree */
    /* Whether histograms come from other ranks, a keeper or a file. Then no choice may depend on
     * this rank's rows or threads, and a batch is large, since each costs an exchange or a pass. */
    bool merges_histograms;
    bool nodes_differ_in_features;
    gbti_row_partition partition;

    /* The tree in hand. */
    gbti_scales *scales;
    gbti_node_split *splits;
    size_t split_count;
    size_t queue_size;
    gbti_expand_entry *pending_leaves; /* a list of those that are not yet in the margins */
    gbti_expand_entry **queue;
    gbti_grown_node *nodes, *numbered_nodes;
    float *weights, *numbered_weights; /* nodes x outputs */
    uint32_t node_count;
    uint32_t *category_sets;
    size_t category_set_words;

    /* Kept from tree to tree. */
    gbti_expand_entry *free_entries;
    gbti_gradient_sum **free_histograms;
    size_t free_histogram_count, histogram_count, max_histograms;

    /* For the job's row keeper, if it has one. */
    void *keeper_state;
    bool keeper_sums_over_ranks;
    gbti_row_fork *keeper_splits;
    uint32_t *keeper_nodes, *node_of_row;

    size_t batch_size;
    size_t span_count;     /* of a bud */
    size_t histogram_size; /* for all outputs */
    size_t feature_words;  /* of a bit for each feature */
    float *margins;
    gbti_gradient_pair *quantised; /* the tree's gradients in whole units, output-major */
    uint32_t *tree_features;       /* a bit for each; null for all */
    uint8_t *row_goes_right;       /* where each row goes at a fork on a sparse feature */
    gbti_bound_kernel bound_kernel;
    gbti_shuffle_table shuffle_table;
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

static int gbti_monotone_direction(const gbti_grower *grower, uint32_t feature) {
    return grower->constraints.monotone ? grower->constraints.monotone[feature] : 0;
}

/* A finding's sums, and then its set. */
static size_t gbti_best_split_bytes(const gbti_grower *grower) {
    return grower->outputs * sizeof(gbti_gradient_sum) +
           gbti_set_words(grower->binned->max_categories) * sizeof(uint32_t);
}

static gbt_status gbti_alloc_best_split(gbti_grower *grower, gbti_best_split *best_split,
                                        gbt_error *error) {
    GBTI_TRY(
        gbti_calloc(grower->heap, &best_split->left_sums, gbti_best_split_bytes(grower), 1, error));
    best_split->category_set = (uint32_t *)(void *)(best_split->left_sums + grower->outputs);
    return GBT_OK;
}

static gbt_status gbti_new_expand_entry(gbti_grower *grower, gbti_expand_entry **out,
                                        gbt_error *error) {
    gbti_heap *heap = grower->heap;
    if (grower->free_entries) {
        *out = grower->free_entries;
        grower->free_entries = (*out)->next;
        return GBT_OK;
    }
    GBTI_TRY(GBTI_CALLOC(heap, *out, 1, error));
    gbti_expand_entry *entry = *out;
    GBTI_TRY(GBTI_CALLOC(heap, entry->nodes, grower->outputs, error));
    GBTI_TRY(GBTI_CALLOC(heap, entry->spans, grower->span_count, error));
    if (grower->nodes_differ_in_features) {
        size_t words = grower->feature_words + grower->constraints.interactions.words;
        GBTI_TRY(GBTI_CALLOC(heap, entry->features, words, error));
        entry->interaction_mask = entry->features + grower->feature_words;
    }
    return gbti_alloc_best_split(grower, &entry->best_split, error);
}

/* Leaves the bud without one if the budget is spent. */
static gbt_status gbti_acquire_histogram(gbti_grower *grower, gbti_expand_entry *entry,
                                         gbt_error *error) {
    if (grower->free_histogram_count > 0) {
        entry->histogram = grower->free_histograms[--grower->free_histogram_count];
    } else if (grower->histogram_count < grower->max_histograms) {
        grower->histogram_count++;
        GBTI_TRY(
            GBTI_RESERVE(grower->heap, grower->free_histograms, grower->histogram_count, error));
        GBTI_TRY(GBTI_RESERVE(grower->heap, entry->histogram, grower->histogram_size, error));
    }
    return GBT_OK;
}

static void gbti_release_histogram(gbti_grower *grower, gbti_expand_entry *entry) {
    if (entry->histogram) {
        grower->free_histograms[grower->free_histogram_count++] = entry->histogram;
        entry->histogram = NULL;
    }
}

/* `list` is the grower's leaves or its spare buds. */
static void gbti_move_entry_to_list(gbti_grower *grower, gbti_expand_entry *entry,
                                    gbti_expand_entry **list) {
    gbti_release_histogram(grower, entry);
    entry->next = *list;
    *list = entry;
}

static void gbti_recycle_entry(gbti_grower *grower, gbti_expand_entry *entry) {
    gbti_move_entry_to_list(grower, entry, &grower->free_entries);
}

static void gbti_recycle_leaves(gbti_grower *grower) {
    while (grower->pending_leaves) {
        gbti_expand_entry *leaf = grower->pending_leaves;
        grower->pending_leaves = leaf->next;
        gbti_recycle_entry(grower, leaf);
    }
}

static gbt_status gbti_alloc_search_scratch(gbti_grower *grower, gbti_search_scratch *scratch,
                                            gbt_error *error) {
    gbti_heap *heap = grower->heap;
    size_t outputs = grower->outputs;
    size_t bound_count = grower->binned->max_feature_bins + GBTI_BINS_PER_CACHE_LINE;
    GBTI_TRY(GBTI_CALLOC(heap, scratch->bound_inputs, outputs, error));
    GBTI_TRY(GBTI_CALLOC(heap, scratch->missing, 2 * outputs, error));
    GBTI_TRY(GBTI_CALLOC(heap, scratch->gain_bounds, 2 * bound_count, error));
    scratch->left = scratch->missing + outputs;
    scratch->output_gain_bounds = scratch->gain_bounds + bound_count;
    return gbti_alloc_row_sorter(heap, grower->binned->max_categories, &scratch->categories, error);
}

static gbt_status gbti_alloc_thread_scratch(gbti_grower *grower, gbti_thread_scratch *scratch,
                                            gbt_error *error) {
    gbti_heap *heap = grower->heap;
    const gbti_tree_config *config = grower->config;
    size_t norm_bytes = config->rows.by_gradient ? GBTI_NORM_BUCKETS * sizeof(uint64_t) : 0;
    size_t count_arrays =
        gbti_max(grower->outputs, gbti_divide_up(norm_bytes, sizeof(gbti_gradient_exponents)));
    size_t child_count = 2 * grower->batch_size;
    scratch->counts = GBTI_NEW(heap, gbti_gradient_exponents, count_arrays);
    scratch->spare_rows = GBTI_NEW(heap, uint32_t, grower->partition.chunk_rows);
    scratch->staging = GBTI_NEW(heap, gbti_staging_buffer, 1);
    scratch->hist = (gbti_gradient_sum *)gbti_alloc(heap, grower->binned->largest_group_size,
                                                    grower->outputs * sizeof(gbti_gradient_sum));
    scratch->best_splits = GBTI_NEW_ZEROED(heap, gbti_best_split, child_count);
    if (!scratch->counts || !scratch->spare_rows || !scratch->staging || !scratch->hist ||
        !scratch->best_splits) {
        return gbti_out_of_memory(heap, error);
    }
    for (size_t i = 0; i < child_count; i++) {
        GBTI_TRY(gbti_alloc_best_split(grower, &scratch->best_splits[i], error));
    }
    if (grower->nodes_differ_in_features) {
        GBTI_TRY(GBTI_CALLOC(heap, scratch->feature_keys, config->features.tree_count, error));
        GBTI_TRY(GBTI_CALLOC(heap, scratch->feature_list, config->features.tree_count, error));
    }
    return gbti_alloc_search_scratch(grower, &scratch->search, error);
}

/* Each batch is a sweep through the shards, so it may have as many cells as there are rows.
 * Best-first growth must see each split's children before it picks the next. */
static void gbti_choose_batch_size(gbti_grower *grower) {
    const gbti_host_bins *binned = grower->binned;
    bool merged = grower->merges_histograms;
    size_t hist_size = gbti_max(grower->histogram_size, 1);
    size_t budget = GBTI_TUNED(gbti_max(GBTI_HISTOGRAM_BUDGET, merged ? 0 : binned->bytes), 0);
    size_t affordable = budget / sizeof(gbti_gradient_sum) / hist_size;
    size_t tasks = GBTI_TASKS_PER_THREAD * grower->job->ctx.pool.threads;
    size_t for_threads = gbti_divide_up(tasks, gbti_max(binned->group_count, 1));
    size_t for_rows = gbti_min(binned->rows / hist_size, GBTI_LARGE_BATCH);
    size_t wanted_size = merged ? GBTI_LARGE_BATCH : gbti_max(for_threads, for_rows);
    grower->max_histograms = gbti_max(affordable, GBTI_MIN_HISTOGRAMS);
    grower->batch_size = grower->config->best_first
                             ? 1
                             : gbti_min(wanted_size, gbti_divide_up(grower->max_histograms, 2));
}

static void gbti_init_grower_sizes(gbti_grower *grower) {
    const gbti_job *job = grower->job;
    const gbti_feature_sampling *sampling = &grower->config->features;
    grower->outputs = grower->config->leaf_size;
    grower->merges_histograms = job->ctx.comm || gbti_keeper_of(grower) || grower->binned->cache;
    grower->nodes_differ_in_features =
        sampling->node_count < sampling->tree_count || grower->constraints.interactions.groups;
    grower->histogram_size = gbti_saturating_mul(grower->binned->histogram_size, grower->outputs);
    grower->feature_words = gbti_divide_up(job->features, 32);
}

/* Makes the memory for trees like the plan's. Its heap, job, bins and margins are set. */
static gbt_status gbti_alloc_grower(gbti_grower *grower, gbt_error *error) {
    gbti_heap *heap = grower->heap;
    const gbti_host_bins *binned = grower->binned;
    size_t threads = grower->job->ctx.pool.threads;
    gbti_init_grower_sizes(grower);
    gbti_choose_batch_size(grower);
    gbti_init_shuffle_table(&grower->shuffle_table);
    GBTI_TRY(gbti_make_row_partition(heap, binned, threads, &grower->partition, error));
    grower->span_count =
        grower->partition.chunk_count * (gbti_samples_rows(grower->config) ? 2 : 1);
    if (binned->sparse) {
        GBTI_TRY(GBTI_RESERVE(heap, grower->row_goes_right, binned->rows, error));
    }
    if (grower->config->features.features) {
        GBTI_TRY(GBTI_CALLOC(heap, grower->tree_features, grower->feature_words, error));
    }
    grower->quantised = (gbti_gradient_pair *)gbti_alloc_huge(
        heap, binned->rows, grower->outputs * sizeof(gbti_gradient_pair));
    grower->scales = GBTI_NEW(heap, gbti_scales, grower->outputs);
    grower->splits = GBTI_NEW_ZEROED(heap, gbti_node_split, grower->batch_size);
    grower->thread_scratch = GBTI_NEW_ZEROED(heap, gbti_thread_scratch, threads);
    if (!grower->quantised || !grower->scales || !grower->splits || !grower->thread_scratch) {
        return gbti_out_of_memory(heap, error);
    }
    for (size_t i = 0; i < grower->batch_size; i++) {
        GBTI_TRY(GBTI_CALLOC(heap, grower->splits[i].goes_right,
                             (size_t)binned->max_feature_bins + 1, error));
    }
    for (size_t worker = 0; worker < threads; worker++) {
        GBTI_TRY(gbti_alloc_thread_scratch(grower, &grower->thread_scratch[worker], error));
    }
    return GBT_OK;
}
