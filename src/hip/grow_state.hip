/* A tree as it grows on the device, and what the grower's kernels have in common.
 *
 * Every row knows its node. A level takes three kernels: one sends the rows down a level and lists
 * those that are needed, one sums the listed rows into histograms, and one searches these and
 * splits the nodes. The block that finishes last does what must follow a kernel, in its place.
 *
 * Children take their numbers as they come, so a level is a range of nodes but its order is left
 * to chance. The host numbers the tree properly when it reads it. */

#define GBTI_GROW_THREADS GBTI_TUNED(256u, 64u)

/* For loops over arrays that must stay in registers. */
#define GBTI_UNROLL _Pragma("unroll")
/* For a rare loop, which would take registers from the common path. */
#define GBTI_DO_NOT_UNROLL _Pragma("unroll 1")

struct gbti_gpu_feature {
    size_t first_bin; /* in a histogram, which has no bin for missing */
    size_t first_key; /* among a slot's sort keys, if its own are too many for shared memory */
    uint32_t bins;
    bool categorical;
};

/* What a row needs to pass a node. It is apart from the rest so that a level's fit in cache. */
struct alignas(16) gbti_gpu_fork {
    uint32_t left; /* 0 in a leaf; else odd */
    uint32_t feature;
    uint16_t left_bins;
    uint16_t missing_bin;
    bool categorical;
    bool missing_left;
    bool right_is_lighter;
};

struct gbti_gpu_node {
    gbti_grown_node grown;
    gbti_search_node search;
    uint32_t slot;       /* of its histogram, while histograms are found by subtraction */
    uint32_t donor_slot; /* of the sibling's histogram to subtract, or 0 if its own is summed */
    uint32_t begin, end; /* its room in the list of rows */
    uint32_t finished_blocks;
    uint64_t work_begin, work_end; /* its part of the level's summing; empty if it is not listed */
};

/* Nodes from `first` to before `end`. */
struct gbti_node_span {
    uint32_t first, end;
};

struct gbti_gpu_progress {
    gbti_scales scales;
    gbti_node_span level;
    uint32_t splits;
    uint32_t finished_blocks;
    bool not_finite;
};

/* A candidate, and for a partition the key of the last category that goes right. */
struct gbti_gpu_choice {
    gbti_candidate candidate;
    uint64_t last_key;
};

/* The argument of every kernel. Its pointers are the device's. */
struct gbti_growth {
    gbti_tree_plan plan;
    gbti_hip_bins table;
    const gbti_gradient *gradients; /* of the plan's output */

    const gbti_gpu_feature *features; /* and one without bins for each cell of a row's padding */
    uint32_t feature_count;
    const uint32_t *categorical; /* the numbers of those features */
    uint32_t categorical_count;

    uint32_t *row_nodes; /* unset until the root has been split */
    uint32_t *listed_rows;

    gbti_gpu_progress *progress;
    gbti_gpu_node *nodes;
    gbti_gpu_fork *forks;
    float *leaf_values;
    uint32_t *sets; /* `set_words` for each split */
    uint32_t set_words;

    /* The pool. Each slot has a histogram, and room to search it. */
    gbti_pair *histograms;
    size_t histogram_bins;
    uint64_t *sort_keys;
    size_t slot_keys;
    gbti_gpu_choice *choices;
};

/* The nodes of a level that one launch serves.
 *
 * While the pool has a slot for every leaf, that is all of them: the lighter child's rows are
 * summed, and the other takes over its parent's histogram and subtracts. After that both children
 * are summed, as many at a time as there are slots. */
struct gbti_batch {
    bool subtracting;
    uint32_t skipped;
    uint32_t most;
};

/* In one load, which the struct's own alignment would not allow. */
GBTI_DEVICE gbti_gradient gbti_load_gradient(const gbti_growth &growth, size_t row) {
    uint2 bits = reinterpret_cast<const uint2 *>(growth.gradients)[row];
    return {gbti_float_from_bits(bits.x), gbti_float_from_bits(bits.y)};
}

GBTI_DEVICE gbti_node_span gbti_batch_nodes(const gbti_growth &growth, gbti_batch batch) {
    gbti_node_span level = growth.progress->level;
    uint32_t first = level.first + batch.skipped;
    return {first, (uint32_t)gbti_min(level.end, (size_t)first + batch.most)};
}

GBTI_DEVICE gbti_pair *gbti_slot_histogram(const gbti_growth &growth, uint32_t slot) {
    return growth.histograms + slot * growth.histogram_bins;
}

GBTI_DEVICE gbti_pair *gbti_node_histogram(const gbti_growth &growth, gbti_batch batch,
                                           gbti_node_span nodes, uint32_t id) {
    return gbti_slot_histogram(growth,
                               batch.subtracting ? growth.nodes[id].slot : id - nodes.first);
}

/* Splits are counted from 0 as they are made, and their children follow the root in pairs. */
GBTI_RULE uint32_t gbti_left_child_of_split(uint32_t split) {
    return 2 * split + 1;
}

GBTI_RULE uint32_t gbti_split_of_child(uint32_t id) {
    return (id - 1) / 2;
}

GBTI_DEVICE uint32_t *gbti_fork_set(const gbti_growth &growth, uint32_t left) {
    return growth.sets + (size_t)gbti_split_of_child(left) * growth.set_words;
}

/* Writes a new node as a leaf. */
GBTI_DEVICE void gbti_put_node(const gbti_growth &growth, uint32_t id, gbti_gpu_node node,
                               gbti_scales scales) {
    node.grown.cover = (float)gbti_from_units(node.search.sum.h, scales.h);
    node.grown.weight = node.search.weight;
    growth.nodes[id] = node;
    growth.forks[id] = {};
    growth.leaf_values[id] = gbti_mulf(node.search.weight, growth.plan.eta);
}

/* True in the last of `blocks` to come here, which then sees all that the others wrote. It leaves
 * the count at 0 again. */
GBTI_DEVICE bool gbti_finishes_last(uint32_t *finished_blocks, uint32_t blocks) {
    __shared__ bool last;
    __threadfence();
    __syncthreads();
    if (threadIdx.x == 0) {
        last = atomicAdd(finished_blocks, 1u) == blocks - 1;
        if (last) {
            *finished_blocks = 0;
        }
    }
    __syncthreads();
    if (last) {
        __threadfence();
    }
    return last;
}

/* A pair whose sums may wrap, as one over several features can. */
struct gbti_wrapping_pair {
    uint64_t g, h;
};

GBTI_DEVICE gbti_wrapping_pair operator+(gbti_wrapping_pair a, gbti_wrapping_pair b) {
    return {a.g + b.g, a.h + b.h};
}

/* Returns shared memory that holds, for each t up to the block's size, the sum over the threads
 * before t. It is good until the next call. */
template <typename T>
GBTI_DEVICE const T *gbti_sums_before(T value) {
    __shared__ T wave_totals[GBTI_MOST_WAVES];
    __shared__ T sums[GBTI_GROW_THREADS + 1];
    T through = gbti_wave_scan(value);
    if (gbti_lane() == gbti_wave_size() - 1) {
        wave_totals[gbti_wave()] = through;
    }
    __syncthreads();
    for (uint32_t wave = 0; wave < gbti_wave(); wave++) {
        through = through + wave_totals[wave];
    }
    sums[threadIdx.x + 1] = through;
    if (threadIdx.x == 0) {
        sums[0] = {};
    }
    __syncthreads();
    return sums;
}

GBTI_DEVICE const gbti_wrapping_pair *gbti_pairs_before(gbti_pair pair) {
    return gbti_sums_before<gbti_wrapping_pair>({(uint64_t)pair.g, (uint64_t)pair.h});
}

/* The sum over the threads from `first` to before `end`. */
GBTI_DEVICE gbti_pair gbti_pairs_between(const gbti_wrapping_pair *before, uint32_t first,
                                         uint32_t end) {
    return {(int64_t)(before[end].g - before[first].g), (int64_t)(before[end].h - before[first].h)};
}

GBTI_DEVICE void gbti_atomic_add_pair(gbti_pair *total, gbti_pair amount) {
    if (amount.g != 0) {
        gbti_atomic_add(&total->g, amount.g);
    }
    if (amount.h != 0) {
        gbti_atomic_add(&total->h, amount.h);
    }
}

/* The work of summing a node's rows, in rows. Flushing a tile costs about as much as 512, and a
 * node that is too small for a tile pays by the row. */
GBTI_RULE uint64_t gbti_summing_work(uint32_t rows) {
    return (uint64_t)rows + 8 * gbti_min(rows, 64);
}
