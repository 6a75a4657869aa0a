/* Turning a leaf into a split, once its best candidate is known. One block does it. */

/* What a new split's children have in all. */
struct gbti_children {
    double covers[2];
    float weights[2]; /* of one output; they count only with scalar leaves */
};

/* Takes the numbers of two children, and describes the way to them. */
GBTI_DEVICE gbti_gpu_fork gbti_new_fork(const gbti_grow_args &growth,
                                        const gbti_split_candidate &candidate) {
    uint32_t split = atomicAdd(&growth.progress->splits, 1u);
    gbti_gpu_feature feature = growth.features[candidate.feature];
    gbti_cut_point point = gbti_cut_point_of(&growth.config.params, feature.categorical,
                                             feature.bins, candidate.order);
    gbti_gpu_fork fork = {};
    fork.left = (uint32_t)gbti_nodes_after(split);
    fork.feature = candidate.feature;
    fork.position = (uint16_t)point.position;
    fork.missing_bin = (uint16_t)feature.bins;
    fork.categorical = feature.categorical;
    fork.missing_left = point.missing_left;
    return fork;
}

/* Writes which categories go right. */
GBTI_DEVICE void gbti_fill_set(const gbti_grow_args &growth, uint32_t id, const gbti_gpu_fork &fork,
                               const gbti_gradient_sum *sums, uint64_t last_key) {
    uint32_t *set = gbti_fork_set(growth, fork.left);
    for (size_t word : gbti_block_items(0, growth.set_words)) {
        set[word] = 0;
    }
    __syncthreads();
    const gbti_search_node *node = gbti_node_searches(growth, id);
    bool one_hot = gbti_splits_one_hot(&growth.config.params, fork.missing_bin);
    for (size_t code : gbti_block_items(0, fork.missing_bin)) {
        if (one_hot ? code == fork.position
                    : gbti_key_of_category(growth, node, sums, (uint32_t)code) <= last_key) {
            atomicOr(&set[code / 32], 1u << (code % 32));
        }
    }
    __syncthreads();
}

/* What a fork sends left of one output, found from its feature's bins. */
GBTI_DEVICE gbti_gradient_sum gbti_sum_going_left(const gbti_grow_args &growth,
                                                  const gbti_gpu_fork &fork,
                                                  const gbti_gradient_sum *sums,
                                                  gbti_gradient_sum node_sum) {
    gbti_gradient_sum own = {0, 0};
    for (size_t bin : gbti_block_items(0, fork.missing_bin)) {
        if (gbti_bin_goes_right(growth, fork, (uint32_t)bin) == fork.missing_left) {
            own = gbti_sum_of_gradients(own, sums[bin]);
        }
    }
    gbti_gradient_sum apart_from_missing = gbti_block_total(own);
    return fork.missing_left ? gbti_difference_of_gradients(node_sum, apart_from_missing)
                             : apart_from_missing;
}

template <bool vector>
GBTI_DEVICE void gbti_split_output(const gbti_grow_args &growth, uint32_t id,
                                   const gbti_gpu_fork &fork, uint32_t output,
                                   gbti_gradient_sum left_sum, gbti_children *children) {
    const gbti_tree_params *params = &growth.config.params;
    gbti_scales scales = growth.scales[output];
    gbti_search_node parent = gbti_node_searches(growth, id)[output];
    int8_t monotone = growth.features[fork.feature].monotone;
    gbti_search_node searches[2];
    if (vector) {
        gbti_make_pooled_children(params, scales, &parent, left_sum, monotone, searches);
    } else {
        gbti_make_children(params, scales, &parent, left_sum, monotone, searches);
    }
    for (uint32_t side = 0; side < 2; side++) {
        children->covers[side] +=
            gbti_put_output(growth, fork.left + side, output, scales, searches[side]);
        children->weights[side] = searches[side].weight;
    }
}

/* The left child's rows will be listed upward from the start of the parent's room, and the right
 * child's downward from its end. */
GBTI_DEVICE void gbti_link_children(const gbti_grow_args &growth, uint32_t id, gbti_gpu_fork fork,
                                    float gain, const gbti_children &children) {
    gbti_gpu_node parent = growth.nodes[id];
    uint32_t fresh_slot = gbti_split_of_child(fork.left) + 1;
    fork.right_is_lighter = children.covers[1] < children.covers[0];
    for (uint32_t side = 0; side < 2; side++) {
        bool lighter = side == fork.right_is_lighter;
        gbti_gpu_node child = {};
        child.grown.cover = (float)children.covers[side];
        child.grown.weight = children.weights[side];
        child.parent = id;
        child.slot = lighter ? fresh_slot : parent.slot;
        child.donor_slot = lighter ? 0 : fresh_slot;
        child.begin = side == 0 ? parent.begin : parent.end;
        child.end = child.begin;
        child.stream = gbti_child_rng_key(parent.stream, side);
        growth.nodes[fork.left + side] = child;
        growth.forks[fork.left + side] = {};
    }
    gbti_grown_node *grown = &growth.nodes[id].grown;
    grown->left = fork.left;
    grown->feature = fork.feature;
    grown->position =
        fork.categorical ? gbti_split_of_child(fork.left) * growth.set_words : fork.position;
    grown->missing_left = fork.missing_left;
    grown->gain = gain;
    growth.forks[id] = fork;
}

template <bool vector>
GBTI_DEVICE void gbti_split_leaf(const gbti_grow_args &growth, uint32_t id,
                                 const gbti_gradient_sum *histograms, const gbti_gpu_choice &choice,
                                 const gbti_gpu_fork &fork) {
    const gbti_gradient_sum *sums = histograms + growth.features[fork.feature].first_bin;
    if (fork.categorical) {
        gbti_fill_set(growth, id, fork, sums, choice.last_key);
    }
    gbti_children children = {};
    for (uint32_t output = 0; output < (vector ? growth.config.leaf_size : 1); output++) {
        gbti_gradient_sum left_sum = choice.candidate.left_sum;
        if (vector) {
            left_sum = gbti_sum_going_left(growth, fork, sums + output * growth.histogram_bins,
                                           gbti_node_searches(growth, id)[output].sum);
        }
        if (threadIdx.x == 0) {
            gbti_split_output<vector>(growth, id, fork, output, left_sum, &children);
        }
    }
    if (threadIdx.x == 0) {
        gbti_link_children(growth, id, fork, choice.candidate.gain, children);
    }
}
