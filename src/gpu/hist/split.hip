/* Evaluating and applying the splits of a batch of nodes.
 *
 * blockIdx.y is the node. Along x there is one block for each categorical feature, followed by the
 * blocks whose thread groups divide the numeric features. Each block stores its best split, and the
 * node's last block to finish applies the best of those. */

/* A node whose splits are being evaluated. */
struct gbti_node_search {
    uint32_t id;
    gbti_gradient_sum *histograms;
    const gbti_gradient_sum *sibling; /* histograms to subtract first, or null */
    gbti_gpu_best_split *block_bests; /* one per block */
};

/* Subtracts one feature's bins. `__restrict__` lets the compiler issue the loads early. */
GBTI_DEVICE void gbti_subtract_bins(gbti_gradient_sum *__restrict__ sums,
                                    const gbti_gradient_sum *__restrict__ sibling, uint32_t bins,
                                    gbti_thread_group group) {
    for (uint32_t bin = threadIdx.x - group.first; bin < bins; bin += group.size) {
        sums[bin] = gbti_difference_of_gradients(gbti_load_as<uint4>(&sums[bin]),
                                                 gbti_load_as<uint4>(&sibling[bin]));
    }
}

/* Assigns a feature to this thread's group. The group stays idle if its feature does not exist, or
 * is categorical in a block for numeric ones. */
GBTI_DEVICE gbti_feature_search gbti_assign_feature(const gbti_grow_args &args,
                                                    uint32_t group_size) {
    gbti_feature_search search = {};
    if (blockIdx.x < args.categorical_count) {
        search.group = {0, GBTI_GROW_THREADS};
        search.feature_index = args.categorical[blockIdx.x].feature;
        search.feature = args.features[search.feature_index];
        return search;
    }
    uint32_t group = threadIdx.x / group_size;
    search.group = {group * group_size, group_size};
    search.feature_index =
        (blockIdx.x - args.categorical_count) * (GBTI_GROW_THREADS / group_size) + group;
    if (search.feature_index < args.feature_count &&
        !args.features[search.feature_index].categorical) {
        search.feature = args.features[search.feature_index];
    }
    return search;
}

/* Prepares a feature's bins for the scan. Excluded features are subtracted too, because the
 * children may need them. */
GBTI_DEVICE gbti_feature_search gbti_begin_search(const gbti_grow_args &args,
                                                  const gbti_node_search &node,
                                                  uint32_t group_size) {
    gbti_feature_search search = gbti_assign_feature(args, group_size);
    search.node = gbti_search_nodes_of(args, node.id);
    search.sums = node.histograms + search.feature.first_bin;
    for (uint32_t output = 0; node.sibling && output < args.config.leaf_size; output++) {
        size_t first = output * args.histogram_bins + search.feature.first_bin;
        gbti_subtract_bins(node.histograms + first, node.sibling + first, search.feature.bins,
                           search.group);
    }
    size_t key = (size_t)blockIdx.y * args.feature_count + search.feature_index;
    if (args.feature_keys && search.feature.bins > 0 &&
        args.feature_keys[key] == GBTI_EXCLUDED_FEATURE) {
        search.feature = {};
    }
    __syncthreads();
    if (search.feature.categorical &&
        !gbti_splits_one_hot(&args.config.params, search.feature.bins)) {
        size_t first_key = blockIdx.y * args.slot_keys + args.categorical[blockIdx.x].first_key;
        search.keys = gbti_sort_categories(args, search, args.sort_keys + first_key);
    }
    return search;
}

/* Stores the block's best split in `block_bests`. */
template <bool vector>
GBTI_DEVICE void gbti_search_block(const gbti_grow_args &args, const gbti_node_search &node,
                                   uint32_t group_size) {
    if (threadIdx.x == 0) {
        node.block_bests[blockIdx.x] = {};
    }
    gbti_feature_search search = gbti_begin_search(args, node, group_size);
    gbti_gpu_best_split best_split = {};
    best_split.candidate =
        vector ? gbti_scan_vector_feature(args, search) : gbti_scan_feature(args, search);
    if (!gbti_is_best_in_block(best_split.candidate)) {
        return;
    }
    if (search.keys) {
        gbti_cut_point point = gbti_cut_point_of(&args.config.params, true, search.feature.bins,
                                                 best_split.candidate.order);
        best_split.last_key = search.keys[point.position - 1];
    }
    node.block_bests[blockIdx.x] = best_split;
}

template <bool vector>
GBTI_DEVICE void gbti_apply_best_split(const gbti_grow_args &args, const gbti_node_search &node) {
    __shared__ gbti_gpu_best_split winner;
    __shared__ gbti_gpu_split_condition condition;
    gbti_gpu_best_split best = {};
    for (size_t block : gbti_block_items(0, gridDim.x)) {
        gbti_gpu_best_split best_split = node.block_bests[block];
        best = gbti_is_better_split(&best_split.candidate, &best.candidate) ? best_split : best;
    }
    bool splits = gbti_is_best_in_block(best.candidate) &&
                  gbti_worth_splitting(&args.config.params, best.candidate.gain);
    if (splits) {
        winner = best;
        condition = gbti_make_split_condition(args, best.candidate);
    }
    if (__syncthreads_or(splits)) {
        gbti_split_leaf<vector>(args, node.id, node.histograms, winner, condition);
    }
}

template <bool vector>
GBTI_KERNEL void __launch_bounds__(GBTI_GROW_THREADS, 3)
    gbti_evaluate_splits_kernel(gbti_grow_args args, gbti_node_batch batch, uint32_t group_size) {
    gbti_node_range nodes = gbti_batch_nodes(args, batch);
    uint32_t id = nodes.first + blockIdx.y;
    if (id >= nodes.end || args.nodes[id].pruned) {
        return;
    }
    uint32_t sibling_slot = batch.subtracting ? args.nodes[id].sibling_slot : 0;
    gbti_node_search node = {id, gbti_node_histograms(args, batch, nodes, id),
                             sibling_slot ? args.histograms + sibling_slot * gbti_slot_bins(args)
                                          : nullptr,
                             args.block_bests + (size_t)blockIdx.y * gridDim.x};
    gbti_search_block<vector>(args, node, group_size);
    if (gbti_is_last_block(&args.nodes[id].finished_blocks, gridDim.x)) {
        gbti_apply_best_split<vector>(args, node);
    }
}
