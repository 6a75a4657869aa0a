/* Splitting the nodes of a level.
 *
 * The grid's y is the node. Along x come first a block for each categorical feature, and then the
 * blocks whose teams share out the numeric ones. Each leaves its best choice, and a node's last
 * block takes the best of those and makes the children. */

/* A node that is being searched. */
struct gbti_node_search {
    uint32_t id;
    gbti_pair *histogram;
    const gbti_pair *donor; /* to subtract from it first, or null */
    uint64_t *sort_keys;
    gbti_gpu_choice *choices; /* one per block */
};

/* Makes a feature's bins ready, and describes its search. A feature that is not of the block's
 * kind, or is past the last, is left with no bins. */
GBTI_DEVICE gbti_feature_search gbti_begin_search(const gbti_growth &growth,
                                                  const gbti_node_search &node, size_t number,
                                                  bool categorical, gbti_team team) {
    gbti_feature_search search = {};
    search.params = &growth.plan.params;
    search.scales = growth.progress->scales;
    search.node = growth.nodes[node.id].search;
    search.categorical = categorical;
    if (number < growth.feature_count && growth.features[number].categorical == categorical) {
        gbti_gpu_feature feature = growth.features[number];
        gbti_pair *sums = node.histogram + feature.first_bin;
        search.feature = (uint32_t)number;
        search.bins = feature.bins;
        search.sums = sums;
        for (uint32_t bin = threadIdx.x - team.first; node.donor && bin < feature.bins;
             bin += team.size) {
            sums[bin] = gbti_pair_subtract(sums[bin], node.donor[feature.first_bin + bin]);
        }
    }
    __syncthreads();
    return search;
}

/* Leaves the block's best choice. */
GBTI_DEVICE void gbti_search_block(const gbti_growth &growth, const gbti_node_search &node,
                                   uint32_t team_size) {
    bool categorical = blockIdx.x < growth.categorical_count;
    gbti_team team = {0, blockDim.x};
    size_t number;
    if (categorical) {
        number = growth.categorical[blockIdx.x];
    } else {
        team = {threadIdx.x - threadIdx.x % team_size, team_size};
        size_t thread = (size_t)(blockIdx.x - growth.categorical_count) * blockDim.x + threadIdx.x;
        number = thread / team_size;
    }
    if (threadIdx.x == 0) {
        node.choices[blockIdx.x] = {};
    }
    gbti_feature_search search = gbti_begin_search(growth, node, number, categorical, team);
    if (categorical && !gbti_splits_one_hot(search.params, search.bins)) {
        search.keys =
            gbti_sort_categories(search, node.sort_keys + growth.features[number].first_key);
    }
    gbti_gpu_choice choice = {gbti_scan_feature(search, team), 0};
    if (gbti_wins_block(choice.candidate)) {
        if (search.keys) {
            gbti_cut_point point =
                gbti_cut_point_of(search.params, true, search.bins, choice.candidate.order);
            choice.last_key = search.keys[point.position - 1];
        }
        node.choices[blockIdx.x] = choice;
    }
}

/* Turns a leaf into a split. The left child's rows will be listed upward from the start of the
 * parent's room, and the right child's downward from its end. */
GBTI_DEVICE void gbti_split_leaf(const gbti_growth &growth, uint32_t id,
                                 const gbti_candidate &candidate) {
    const gbti_tree_params *params = &growth.plan.params;
    gbti_scales scales = growth.progress->scales;
    gbti_gpu_node *parent = &growth.nodes[id];
    gbti_gpu_feature feature = growth.features[candidate.feature];
    gbti_cut_point point =
        gbti_cut_point_of(params, feature.categorical, feature.bins, candidate.order);
    uint32_t split = atomicAdd(&growth.progress->splits, 1u);
    uint32_t left = gbti_left_child_of_split(split);

    gbti_search_node searches[2];
    gbti_make_children(params, scales, &parent->search, candidate.left_sum, 0, searches);
    bool right_is_lighter = searches[1].sum.h < searches[0].sum.h;
    for (uint32_t side = 0; side < 2; side++) {
        bool lighter = side == right_is_lighter;
        gbti_gpu_node child = {};
        child.search = searches[side];
        child.slot = lighter ? split + 1 : parent->slot;
        child.donor_slot = lighter ? 0 : split + 1;
        child.begin = side == 0 ? parent->begin : parent->end;
        child.end = child.begin;
        gbti_put_node(growth, left + side, child, scales);
    }

    parent->grown.left = left;
    parent->grown.feature = candidate.feature;
    parent->grown.position = point.position;
    parent->grown.missing_left = point.missing_left;
    parent->grown.gain = candidate.gain;
    growth.forks[id] = {left,
                        candidate.feature,
                        (uint16_t)point.position,
                        (uint16_t)feature.bins,
                        feature.categorical,
                        point.missing_left,
                        right_is_lighter};
}

/* Writes which categories go right at a new split. */
GBTI_DEVICE void gbti_fill_set(const gbti_growth &growth, const gbti_node_search &node,
                               const gbti_grown_node &split, uint64_t last_key) {
    const gbti_tree_params *params = &growth.plan.params;
    gbti_gpu_feature feature = growth.features[split.feature];
    const gbti_pair *sums = node.histogram + feature.first_bin;
    uint32_t *set = gbti_fork_set(growth, split.left);
    for (size_t word : gbti_block_items(0, growth.set_words)) {
        set[word] = 0;
    }
    __syncthreads();
    for (size_t code : gbti_block_items(0, feature.bins)) {
        bool goes_right = gbti_splits_one_hot(params, feature.bins)
                              ? code == split.position
                              : gbti_category_key(params, growth.progress->scales, sums[code],
                                                  (uint32_t)code) <= last_key;
        if (goes_right) {
            atomicOr(&set[code / 32], 1u << (code % 32));
        }
    }
}

GBTI_DEVICE void gbti_settle_node(const gbti_growth &growth, const gbti_node_search &node) {
    __shared__ uint64_t last_key;
    gbti_gpu_choice best = {};
    for (size_t block : gbti_block_items(0, gridDim.x)) {
        gbti_gpu_choice choice = node.choices[block];
        best = gbti_beats(&choice.candidate, &best.candidate) ? choice : best;
    }
    if (gbti_wins_block(best.candidate) &&
        gbti_worth_splitting(&growth.plan.params, best.candidate.gain)) {
        gbti_split_leaf(growth, node.id, best.candidate);
        last_key = best.last_key;
    }
    __syncthreads();
    if (growth.categorical_count > 0 && growth.forks[node.id].categorical) {
        gbti_fill_set(growth, node, growth.nodes[node.id].grown, last_key);
    }
}

GBTI_KERNEL void __launch_bounds__(GBTI_GROW_THREADS)
    gbti_split_kernel(gbti_growth growth, gbti_batch batch, uint32_t team_size) {
    gbti_node_span nodes = gbti_batch_nodes(growth, batch);
    uint32_t id = nodes.first + blockIdx.y;
    if (id >= nodes.end) {
        return;
    }
    uint32_t donor_slot = batch.subtracting ? growth.nodes[id].donor_slot : 0;
    gbti_node_search node = {id, gbti_node_histogram(growth, batch, nodes, id),
                             donor_slot ? gbti_slot_histogram(growth, donor_slot) : nullptr,
                             growth.sort_keys + blockIdx.y * growth.slot_keys,
                             growth.choices + (size_t)blockIdx.y * gridDim.x};
    gbti_search_block(growth, node, team_size);
    if (gbti_finishes_last(&growth.nodes[id].finished_blocks, gridDim.x)) {
        gbti_settle_node(growth, node);
    }
}
