/* A tree as it grows on the device.
 *
 * Every row knows its node. A level takes three kernels: one sends the rows down a level and lists
 * those that are needed, one sums the listed rows into histograms, and one searches these and
 * splits the nodes.
 *
 * Children take their numbers as they come, so a level is a range of nodes but its order is left
 * to chance. The host numbers the tree properly when it reads it. */

/* Kernels that read the table have a twin for each layout: uint8_t or uint16_t cells, or this. */
struct gbti_sparse_layout {};

struct alignas(16) gbti_gpu_feature {
    size_t first_bin; /* in a histogram, which has no bin for missing */
    uint32_t bins;
    bool categorical;
    int8_t monotone;
};

/* A feature that a block of its own searches. */
struct gbti_gpu_categorical {
    uint32_t feature;
    size_t first_key; /* among a slot's sort keys, if its own are too many for shared memory */
};

/* What a row needs to pass a node. It is apart from the rest so that a level's fit in cache. */
struct alignas(16) gbti_gpu_split_condition {
    uint32_t left; /* 0 in a leaf; else odd */
    uint32_t feature;
    uint16_t position;    /* as in gbti_cut_point */
    uint16_t missing_bin; /* the count of the others */
    bool categorical;
    bool missing_left;
    bool right_is_lighter;
};

struct gbti_gpu_node {
    gbti_grown_node grown;
    uint32_t parent;
    bool pruned;           /* it proved to lie beyond max_leaves */
    uint32_t slot;         /* of its histogram, while histograms are found by subtraction */
    uint32_t sibling_slot; /* of the sibling's histogram to subtract, or 0 if its own is summed */
    uint32_t begin, end;   /* its room in the list of rows */
    uint32_t finished_blocks;
    uint64_t work_begin, work_end; /* its part of the level's summing; empty if it is not listed */
    uint64_t rng_key;              /* for sampling features */
};

/* Nodes from `first` to before `end`. */
struct gbti_node_range {
    uint32_t first, end;
};

struct gbti_tree_progress {
    gbti_node_range level;
    uint32_t splits;
    uint32_t finished_blocks;
    uint32_t not_finite; /* nonzero if a gradient is */
};

/* A candidate, and for a partition the key of the last category that goes right. */
struct gbti_gpu_best_split {
    gbti_split_candidate candidate;
    uint64_t last_key;
};

/* The key of a feature that a node may not split on. */
#define GBTI_EXCLUDED_FEATURE UINT64_MAX

/* The argument of every kernel. Its pointers are the device's, even those in the plan. What is
 * kept per output is kept for the plan's `leaf_size` outputs. */
struct gbti_grow_args {
    gbti_tree_config config;
    gbti_packed_bins table;
    const uint8_t *columns;              /* the table's cells again, column-major; or null */
    const gbti_gradient_pair *gradients; /* output-major, and sampled */
    const bool *kept_rows;               /* by the sample; null for all */
    gbti_scales *scales;                 /* per output */

    const gbti_gpu_feature *features; /* and one without bins for each cell of a row's padding */
    uint32_t feature_count;
    const gbti_gpu_categorical *categorical;
    uint32_t categorical_count;
    const float *feature_weights; /* or null */
    gbti_interactions interactions;

    uint32_t *row_nodes; /* unset until the root has been split */
    uint32_t *listed_rows;

    gbti_tree_progress *progress;
    gbti_gpu_node *nodes;
    gbti_gpu_split_condition *conditions;
    gbti_search_node *search_nodes; /* nodes x outputs */
    float *leaf_values;             /* nodes x outputs */
    uint32_t *group_masks;          /* nodes x the interactions' words */
    uint32_t *sets;                 /* splits x set_words */
    uint32_t set_words;

    /* The pool. Each slot has a histogram per output, and room to search them. */
    gbti_gradient_sum *histograms;
    size_t histogram_bins;
    uint64_t *sort_keys;
    size_t slot_keys;
    uint64_t *feature_keys; /* one per feature; null if no feature is ever barred */
    gbti_gpu_best_split *block_bests;
};

GBTI_DEVICE gbti_gradient_pair gbti_load_gradient(const gbti_grow_args &args, uint32_t output,
                                                  size_t row) {
    return gbti_load_as<uint2>(args.gradients + output * args.table.rows + row);
}

/* The nodes of a level that one launch serves.
 *
 * While the pool has a slot for every leaf, that is all of them: the lighter child's rows are
 * summed, and the other takes over its parent's histogram and subtracts. After that both children
 * are summed, as many at a time as there are slots. */
struct gbti_node_batch {
    bool subtracting;
    uint32_t offset;
    uint32_t max_count;
};

GBTI_DEVICE gbti_node_range gbti_batch_nodes(const gbti_grow_args &args, gbti_node_batch batch) {
    gbti_node_range level = args.progress->level;
    uint32_t first = level.first + batch.offset;
    return {first, (uint32_t)gbti_min(level.end, (size_t)first + batch.max_count)};
}

GBTI_HOST_DEVICE size_t gbti_slot_bins(const gbti_grow_args &args) {
    return args.histogram_bins * args.config.leaf_size;
}

GBTI_DEVICE gbti_gradient_sum *gbti_node_histograms(const gbti_grow_args &args,
                                                    gbti_node_batch batch, gbti_node_range nodes,
                                                    uint32_t id) {
    uint32_t slot = batch.subtracting ? args.nodes[id].slot : id - nodes.first;
    return args.histograms + slot * gbti_slot_bins(args);
}

/* Splits are counted from 0 as they are made, and their children follow the root in pairs. */
GBTI_HOST_DEVICE size_t gbti_nodes_for_splits(size_t splits) {
    return 2 * splits + 1;
}

GBTI_HOST_DEVICE uint32_t gbti_split_of_child(uint32_t id) {
    return (id - 1) / 2;
}

GBTI_HOST_DEVICE bool gbti_is_left_child(uint32_t id) {
    return id % 2 == 1;
}

GBTI_DEVICE uint32_t *gbti_category_set_of(const gbti_grow_args &args, uint32_t left) {
    return args.sets + (size_t)gbti_split_of_child(left) * args.set_words;
}

GBTI_DEVICE bool gbti_bin_goes_right(const gbti_grow_args &args,
                                     const gbti_gpu_split_condition &condition, uint32_t bin) {
    if (bin == condition.missing_bin) {
        return !condition.missing_left;
    }
    if (condition.categorical) {
        return gbti_has_bit(gbti_category_set_of(args, condition.left), bin);
    }
    return bin >= condition.position;
}

GBTI_DEVICE gbti_search_node *gbti_search_nodes_of(const gbti_grow_args &args, uint32_t id) {
    return args.search_nodes + (size_t)id * args.config.leaf_size;
}

/* Writes one output of a new node, and returns its share of the cover. */
GBTI_DEVICE double gbti_write_node_output(const gbti_grow_args &args, uint32_t id, uint32_t output,
                                          gbti_scales scales, const gbti_search_node &search_node) {
    size_t index = (size_t)id * args.config.leaf_size + output;
    args.search_nodes[index] = search_node;
    args.leaf_values[index] = gbti_mulf(search_node.weight, args.config.eta);
    return gbti_dequantise(search_node.sum.h, scales.h);
}

/* The work of summing a node's rows, in rows. Flushing a tile costs about as much as 512, and a
 * node that is too small for a tile pays by the row. */
#define GBTI_FLUSH_COST 512u

GBTI_HOST_DEVICE uint64_t gbti_histogram_cost(uint32_t rows) {
    return (uint64_t)rows + gbti_min((size_t)rows * 8, GBTI_FLUSH_COST);
}
