/* Searching and splitting the nodes of a level.
 *
 * The grid's y is the node. Along x come first a block for each categorical feature, and then the
 * blocks whose teams share out the numeric ones. Each leaves its best choice, and a node's last
 * block takes the best of those. */

/* A node that is being searched. */
struct gbti_node_search {
    uint32_t id;
    gbti_gradient_sum *histograms;
    const gbti_gradient_sum *donor; /* to subtract from them first, or null */
    gbti_gpu_choice *choices;       /* one per block */
};

/* The bins of one feature. Being told that they lie apart lets the loads run ahead. */
GBTI_DEVICE void gbti_subtract_bins(gbti_gradient_sum *__restrict__ sums,
                                    const gbti_gradient_sum *__restrict__ donor, uint32_t bins,
                                    gbti_thread_group team) {
    for (uint32_t bin = threadIdx.x - team.first; bin < bins; bin += team.size) {
        sums[bin] = gbti_difference_of_gradients(gbti_load_as<uint4>(&sums[bin]),
                                                 gbti_load_as<uint4>(&donor[bin]));
    }
}

/* Gives this thread's team its feature, if there is one of the block's kind. */
GBTI_DEVICE gbti_feature_search gbti_assign_feature(const gbti_grow_args &growth,
                                                    uint32_t team_size) {
    gbti_feature_search search = {};
    if (blockIdx.x < growth.categorical_count) {
        search.team = {0, GBTI_GROW_THREADS};
        search.number = growth.categorical[blockIdx.x].feature;
        search.feature = growth.features[search.number];
        return search;
    }
    uint32_t team = threadIdx.x / team_size;
    search.team = {team * team_size, team_size};
    search.number =
        (blockIdx.x - growth.categorical_count) * (GBTI_GROW_THREADS / team_size) + team;
    if (search.number < growth.feature_count && !growth.features[search.number].categorical) {
        search.feature = growth.features[search.number];
    }
    return search;
}

/* Makes a feature's bins ready to scan. A barred one is subtracted too, for the children's sake. */
GBTI_DEVICE gbti_feature_search gbti_begin_search(const gbti_grow_args &growth,
                                                  const gbti_node_search &node,
                                                  uint32_t team_size) {
    gbti_feature_search search = gbti_assign_feature(growth, team_size);
    search.node = gbti_node_searches(growth, node.id);
    search.sums = node.histograms + search.feature.first_bin;
    for (uint32_t output = 0; node.donor && output < growth.config.leaf_size; output++) {
        size_t first = output * growth.histogram_bins + search.feature.first_bin;
        gbti_subtract_bins(node.histograms + first, node.donor + first, search.feature.bins,
                           search.team);
    }
    size_t key = (size_t)blockIdx.y * growth.feature_count + search.number;
    if (growth.feature_keys && search.feature.bins > 0 && growth.feature_keys[key] == GBTI_BARRED) {
        search.feature = {};
    }
    __syncthreads();
    if (search.feature.categorical &&
        !gbti_splits_one_hot(&growth.config.params, search.feature.bins)) {
        size_t first_key = blockIdx.y * growth.slot_keys + growth.categorical[blockIdx.x].first_key;
        search.keys = gbti_sort_categories(growth, search, growth.sort_keys + first_key);
    }
    return search;
}

/* Leaves the block's best choice. */
template <bool vector>
GBTI_DEVICE void gbti_search_block(const gbti_grow_args &growth, const gbti_node_search &node,
                                   uint32_t team_size) {
    if (threadIdx.x == 0) {
        node.choices[blockIdx.x] = {};
    }
    gbti_feature_search search = gbti_begin_search(growth, node, team_size);
    gbti_gpu_choice choice = {};
    choice.candidate =
        vector ? gbti_scan_vector_feature(growth, search) : gbti_scan_feature(growth, search);
    if (!gbti_wins_block(choice.candidate)) {
        return;
    }
    if (search.keys) {
        gbti_cut_point point = gbti_cut_point_of(&growth.config.params, true, search.feature.bins,
                                                 choice.candidate.order);
        choice.last_key = search.keys[point.position - 1];
    }
    node.choices[blockIdx.x] = choice;
}

template <bool vector>
GBTI_DEVICE void gbti_settle_node(const gbti_grow_args &growth, const gbti_node_search &node) {
    __shared__ gbti_gpu_choice winner;
    __shared__ gbti_gpu_fork fork;
    gbti_gpu_choice best = {};
    for (size_t block : gbti_block_items(0, gridDim.x)) {
        gbti_gpu_choice choice = node.choices[block];
        best = gbti_is_better_split(&choice.candidate, &best.candidate) ? choice : best;
    }
    bool splits = gbti_wins_block(best.candidate) &&
                  gbti_worth_splitting(&growth.config.params, best.candidate.gain);
    if (splits) {
        winner = best;
        fork = gbti_new_fork(growth, best.candidate);
    }
    if (__syncthreads_or(splits)) {
        gbti_split_leaf<vector>(growth, node.id, node.histograms, winner, fork);
    }
}

template <bool vector>
GBTI_KERNEL void __launch_bounds__(GBTI_GROW_THREADS, 3)
    gbti_split_kernel(gbti_grow_args growth, gbti_node_batch batch, uint32_t team_size) {
    gbti_node_span nodes = gbti_batch_nodes(growth, batch);
    uint32_t id = nodes.first + blockIdx.y;
    if (id >= nodes.end || growth.nodes[id].cut_off) {
        return;
    }
    uint32_t donor_slot = batch.subtracting ? growth.nodes[id].donor_slot : 0;
    gbti_node_search node = {id, gbti_node_histograms(growth, batch, nodes, id),
                             donor_slot ? growth.histograms + donor_slot * gbti_slot_bins(growth)
                                        : nullptr,
                             growth.choices + (size_t)blockIdx.y * gridDim.x};
    gbti_search_block<vector>(growth, node, team_size);
    if (gbti_finishes_last(&growth.nodes[id].finished_blocks, gridDim.x)) {
        gbti_settle_node<vector>(growth, node);
    }
}
