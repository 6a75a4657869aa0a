/* The device-side state of the tree that is growing, which all the grower's kernels share.
 *
 * Each row stores the id of its node. A level takes three kernels: update_positions moves the rows
 * to the new children and lists the rows whose histograms are needed, build_histograms sums their
 * gradients, and evaluate_splits finds the best splits and creates the next children.
 *
 * Child ids come from an atomic counter, so a level is a contiguous range of ids in no fixed order.
 * The host renumbers the nodes when it reads the tree. */

/* Kernels that read bin indices are templates on `Index`: uint8_t or uint16_t for a dense table, or
 * this tag for a sparse one. */
struct gbti_sparse_layout {};

struct alignas(16) gbti_gpu_feature {
    size_t first_bin; /* in a histogram, which has no bin for missing */
    uint32_t bins;
    bool categorical;
    int8_t monotone;
};

/* A categorical feature. A whole block evaluates each one. */
struct gbti_gpu_categorical {
    uint32_t feature;
    size_t first_key; /* in a slot's sort_keys, if its keys do not fit in shared memory */
};

/* What a row needs to choose a child. It is stored apart from gbti_gpu_node so that the conditions
 * of a whole level fit in cache. */
struct alignas(16) gbti_gpu_split_condition {
    uint32_t left; /* 0 in a leaf; else odd */
    uint32_t feature;
    uint16_t position;    /* as in gbti_cut_point */
    uint16_t missing_bin; /* equals the feature's number of bins */
    bool categorical;
    bool missing_left;
    bool right_is_lighter;
};

struct gbti_gpu_node {
    gbti_grown_node grown;
    uint32_t parent;
    bool pruned;           /* it lies beyond max_leaves */
    uint32_t slot;         /* of its histograms in the pool, while subtraction is in use */
    uint32_t sibling_slot; /* the slot to subtract from its own; 0 if it is built from rows */
    uint32_t begin, end;   /* its range of listed_rows */
    uint32_t finished_blocks;
    uint64_t work_begin, work_end; /* its range of the level's histogram work; may be empty */
    uint64_t rng_key;              /* for sampling features */
};

/* The node ids in [first, end). */
struct gbti_node_range {
    uint32_t first, end;
};

struct gbti_tree_progress {
    gbti_node_range level;
    uint32_t splits;
    uint32_t finished_blocks;
    uint32_t not_finite; /* nonzero if a gradient is infinite or NaN */
};

/* For a partition of categories, `last_key` is the sort key of the last one that goes right. */
struct gbti_gpu_best_split {
    gbti_split_candidate candidate;
    uint64_t last_key;
};

/* In feature_keys, marks a feature that the node may not split on. */
#define GBTI_EXCLUDED_FEATURE UINT64_MAX

/* The argument of every kernel of the grower. All pointers are to device memory, including those in
 * `config`. "Per output" means for each of config.leaf_size outputs. */
struct gbti_grow_args {
    gbti_tree_config config;
    gbti_packed_bins table;
    const uint8_t *columns;              /* a column-major copy of the table, or null */
    const gbti_gradient_pair *gradients; /* output-major, after row sampling */
    const bool *kept_rows;               /* which rows are sampled; null for all */
    gbti_scales *scales;                 /* per output */

    const gbti_gpu_feature *features; /* then empty ones for the padding of a row */
    uint32_t feature_count;
    const gbti_gpu_categorical *categorical;
    uint32_t categorical_count;
    const float *feature_weights; /* or null */
    gbti_interactions interactions;

    uint32_t *row_nodes;   /* unset until the root has been split */
    uint32_t *listed_rows; /* row ids, grouped by node */

    gbti_tree_progress *progress;
    gbti_gpu_node *nodes;
    gbti_gpu_split_condition *conditions;
    gbti_search_node *search_nodes; /* nodes x outputs */
    float *leaf_values;             /* nodes x outputs */
    uint32_t *group_masks;          /* nodes x the interactions' words */
    uint32_t *sets;                 /* category bitsets: splits x set_words */
    uint32_t set_words;

    /* The histogram pool. A slot holds one node's histogram for each output, and the scratch memory
     * to evaluate its splits. */
    gbti_gradient_sum *histograms;
    size_t histogram_bins;
    uint64_t *sort_keys;
    size_t slot_keys;
    uint64_t *feature_keys; /* sampling keys, per feature; null if none is ever excluded */
    gbti_gpu_best_split *block_bests;
};

GBTI_DEVICE gbti_gradient_pair gbti_load_gradient(const gbti_grow_args &args, uint32_t output,
                                                  size_t row) {
    return gbti_load_as<uint2>(args.gradients + output * args.table.rows + row);
}

/* The nodes of a level that one launch processes.
 *
 * While the pool has a slot for every leaf, a batch is the whole level and uses histogram
 * subtraction: the child with the smaller hessian sum is built from its rows, and its sibling
 * subtracts that from the parent's histogram. With more leaves, both children are built from their
 * rows, as many at a time as there are slots. */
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

/* Splits are numbered from 0 as they are made. Split s has the children 2s + 1 and 2s + 2. */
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

/* Stores one output of a new node, and returns that output's hessian sum. */
GBTI_DEVICE double gbti_write_node_output(const gbti_grow_args &args, uint32_t id, uint32_t output,
                                          gbti_scales scales, const gbti_search_node &search_node) {
    size_t index = (size_t)id * args.config.leaf_size + output;
    args.search_nodes[index] = search_node;
    args.leaf_values[index] = gbti_mulf(search_node.weight, args.config.eta);
    return gbti_dequantise(search_node.sum.h, scales.h);
}

/* The cost of building a node's histogram, measured in rows. Flushing the shared-memory tile costs
 * about 512. A node that is too small to use the tile pays for global atomics on each row. */
#define GBTI_FLUSH_COST 512u

GBTI_HOST_DEVICE uint64_t gbti_histogram_cost(uint32_t rows) {
    return (uint64_t)rows + gbti_min((size_t)rows * 8, GBTI_FLUSH_COST);
}
