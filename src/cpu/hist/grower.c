/* The state of the CPU's tree grower for tree_method=hist, and its memory.
 *
 * A tree grows in batches, each large enough to keep the threads busy. The grower takes some nodes
 * from its queue and splits them (grow.c), partitions their rows (update_positions.c), builds and
 * searches the children's histograms (build_and_evaluate.c), and queues the children that are worth
 * splitting. */

#define GBTI_TASKS_PER_THREAD GBTI_TUNED(16, 2)
/* A queued node caches its histogram, so that one child's can be found by subtraction. All cached
 * histograms may take this many bytes, or as many as the bins take. Beyond that a node caches none,
 * and both its children are built from their rows. */
#define GBTI_HISTOGRAM_BUDGET ((size_t)64 << 20)
#define GBTI_LARGE_BATCH 128
#define GBTI_MIN_HISTOGRAMS GBTI_TUNED(6, 3)

/* A leaf of the growing tree, waiting to be split or made final. */
typedef struct gbti_expand_entry {
    gbti_search_node *nodes; /* sums and weight, per output of the tree */
    gbti_best_split best_split;
    uint32_t id; /* in the order of growth */
    uint32_t depth;
    bool can_split;     /* false once a limit, such as max_depth, rules it out */
    uint32_t rows;      /* sampled rows, on this rank */
    size_t batch_index; /* in the histogram batch that it is part of */
    double cost;        /* its rows, or its cover if histograms are merged */
    /* Its rows in the partition: a span of sampled rows for each chunk and then, with subsampling,
     * a span of the other rows for each chunk. */
    gbti_span *spans;
    /* Null unless it is cached. It is laid out by feature group, and within a group by output. */
    gbti_gradient_sum *histogram;

    uint64_t rng_key;
    uint32_t parent_feature;
    uint32_t *interaction_mask;
    uint32_t *features; /* a bit per allowed feature, or null to use the tree's */
    struct gbti_expand_entry *next;
} gbti_expand_entry;

/* A split of the current batch. */
typedef struct gbti_node_split {
    gbti_expand_entry *parent;
    gbti_expand_entry *children[2];
    uint8_t *goes_right; /* per bin of the feature, and then for missing */
} gbti_node_split;

/* How often each binary exponent occurs in one output's gradients and hessians. */
typedef struct gbti_gradient_exponents {
    gbti_exponent_counts g, h;
} gbti_gradient_exponents;

/* One thread's scratch memory. */
typedef struct gbti_thread_scratch {
    void *counts;           /* partial totals of the current pass in root.c */
    uint64_t *feature_keys; /* for sampling a node's features */
    uint32_t *feature_list;
    uint32_t *spare_rows; /* for partitioning one chunk */
    gbti_staging_buffer *staging;
    gbti_gradient_sum *hist;      /* one group's, if the node's is not cached */
    gbti_best_split *best_splits; /* this thread's best, per node of the batch */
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
    gbti_reduce_scatter_plan *scatter_plan; /* null unless `merges_histograms` */
    uint32_t outputs;                       /* of a tree */
    /* Whether histograms are merged from other ranks, a GPU (the row keeper) or the pages of a
     * file. Then no decision may depend on this rank's rows or threads, since all ranks must make
     * the same. Batches are large, since each costs an exchange or a pass over the file. */
    bool merges_histograms;
    bool nodes_differ_in_features;
    gbti_row_partition partition;

    /* The current tree. */
    gbti_scales *scales;
    gbti_node_split *splits;
    size_t split_count;
    size_t queue_size;
    gbti_expand_entry *pending_leaves; /* a list; not yet added to the margins */
    gbti_expand_entry **queue;
    gbti_grown_node *nodes, *numbered_nodes;
    float *weights, *numbered_weights; /* nodes x outputs */
    uint32_t node_count;
    uint32_t *category_sets;
    size_t category_set_words;

    /* Reused from tree to tree. */
    gbti_expand_entry *free_entries;
    gbti_gradient_sum **free_histograms;
    size_t free_histogram_count, histogram_count, max_histograms;

    /* Used only with a row keeper; see backend/keeper.h. */
    void *keeper_state;
    bool keeper_sums_over_ranks;
    gbti_keeper_split *keeper_splits;
    uint32_t *keeper_nodes, *node_of_row;

    size_t batch_size;
    size_t span_count;     /* of an expand entry */
    size_t histogram_size; /* in bins, for all outputs */
    size_t feature_words;  /* in a bit set of the features */
    float *margins;
    gbti_gradient_pair *quantised; /* the tree's gradients as integers, output-major */
    uint32_t *tree_features;       /* a bit per sampled feature, or null for all */
    uint8_t *row_goes_right;       /* per row, for a split on a sparse feature */
    gbti_bound_kernel bound_kernel;
    gbti_shuffle_table shuffle_table;
} gbti_grower;

/* Without GPU support this is constant, so the compiler drops all code that uses a keeper. */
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

/* The size of a best split's arrays: its left sums, and then its category set. */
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

/* Leaves the entry without a histogram if the budget is used up. */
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

/* Releases the entry's histogram too. `list` is the pending leaves or the free entries. */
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

/* A batch costs a pass over the rows, so its histograms may have about as many bins as there are
 * rows. With lossguide a batch is one split, since the next depends on its children's gains. */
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

/* Allocates the memory for trees of the grower's configuration. The caller has set its heap, job,
 * bins, configuration and constraints. */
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
