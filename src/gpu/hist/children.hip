/* Applying a node's best split and creating its two children. One block does this. */

/* Totals over the outputs, for the left and the right child. */
struct gbti_child_totals {
    double covers[2];
    float weights[2]; /* used only with scalar leaves */
};

/* Allocates the two child ids and builds the split condition. */
GBTI_DEVICE gbti_gpu_split_condition
gbti_make_split_condition(const gbti_grow_args &args, const gbti_split_candidate &candidate) {
    uint32_t split = atomicAdd(&args.progress->splits, 1u);
    gbti_gpu_feature feature = args.features[candidate.feature];
    gbti_cut_point point =
        gbti_cut_point_of(&args.config.params, feature.categorical, feature.bins, candidate.order);
    gbti_gpu_split_condition condition = {};
    condition.left = (uint32_t)gbti_nodes_for_splits(split);
    condition.feature = candidate.feature;
    condition.position = (uint16_t)point.position;
    condition.missing_bin = (uint16_t)feature.bins;
    condition.categorical = feature.categorical;
    condition.missing_left = point.missing_left;
    return condition;
}

/* Writes the bitset of the categories that go right. */
GBTI_DEVICE void gbti_fill_category_set(const gbti_grow_args &args, uint32_t id,
                                        const gbti_gpu_split_condition &condition,
                                        const gbti_gradient_sum *sums, uint64_t last_key) {
    uint32_t *set = gbti_category_set_of(args, condition.left);
    for (size_t word : gbti_block_items(0, args.set_words)) {
        set[word] = 0;
    }
    __syncthreads();
    const gbti_search_node *node = gbti_search_nodes_of(args, id);
    bool one_hot = gbti_splits_one_hot(&args.config.params, condition.missing_bin);
    for (size_t code : gbti_block_items(0, condition.missing_bin)) {
        if (one_hot ? code == condition.position
                    : gbti_key_of_category(args, node, sums, (uint32_t)code) <= last_key) {
            atomicOr(&set[code / 32], 1u << (code % 32));
        }
    }
    __syncthreads();
}

/* Computes one output's left sum from the histogram of the split feature. */
GBTI_DEVICE gbti_gradient_sum gbti_sum_going_left(const gbti_grow_args &args,
                                                  const gbti_gpu_split_condition &condition,
                                                  const gbti_gradient_sum *sums,
                                                  gbti_gradient_sum node_sum) {
    gbti_gradient_sum thread_sum = {0, 0};
    for (size_t bin : gbti_block_items(0, condition.missing_bin)) {
        if (gbti_bin_goes_right(args, condition, (uint32_t)bin) == condition.missing_left) {
            thread_sum = gbti_sum_of_gradients(thread_sum, sums[bin]);
        }
    }
    gbti_gradient_sum side_without_missing = gbti_block_gradient_sum(thread_sum);
    return condition.missing_left ? gbti_difference_of_gradients(node_sum, side_without_missing)
                                  : side_without_missing;
}

template <bool vector>
GBTI_DEVICE void gbti_split_output(const gbti_grow_args &args, uint32_t id,
                                   const gbti_gpu_split_condition &condition, uint32_t output,
                                   gbti_gradient_sum left_sum, gbti_child_totals *children) {
    const gbti_tree_params *params = &args.config.params;
    gbti_scales scales = args.scales[output];
    gbti_search_node parent = gbti_search_nodes_of(args, id)[output];
    int8_t monotone = args.features[condition.feature].monotone;
    gbti_search_node search_nodes[2];
    if (vector) {
        gbti_make_pooled_children(params, scales, &parent, left_sum, monotone, search_nodes);
    } else {
        gbti_make_children(params, scales, &parent, left_sum, monotone, search_nodes);
    }
    for (uint32_t side = 0; side < 2; side++) {
        children->covers[side] +=
            gbti_write_node_output(args, condition.left + side, output, scales, search_nodes[side]);
        children->weights[side] = search_nodes[side].weight;
    }
}

/* The left child's rows will be listed upward from the start of the parent's range, and the right
 * child's downward from its end. */
GBTI_DEVICE void gbti_link_children(const gbti_grow_args &args, uint32_t id,
                                    gbti_gpu_split_condition condition, float gain,
                                    const gbti_child_totals &children) {
    gbti_gpu_node parent = args.nodes[id];
    uint32_t new_slot = gbti_split_of_child(condition.left) + 1;
    condition.right_is_lighter = children.covers[1] < children.covers[0];
    for (uint32_t side = 0; side < 2; side++) {
        bool lighter = side == condition.right_is_lighter;
        gbti_gpu_node child = {};
        child.grown.cover = (float)children.covers[side];
        child.grown.weight = children.weights[side];
        child.parent = id;
        child.slot = lighter ? new_slot : parent.slot;
        child.sibling_slot = lighter ? 0 : new_slot;
        child.begin = side == 0 ? parent.begin : parent.end;
        child.end = child.begin;
        child.rng_key = gbti_child_rng_key(parent.rng_key, side);
        args.nodes[condition.left + side] = child;
        args.conditions[condition.left + side] = {};
    }
    gbti_grown_node *grown = &args.nodes[id].grown;
    grown->left = condition.left;
    grown->feature = condition.feature;
    grown->position = condition.categorical ? gbti_split_of_child(condition.left) * args.set_words
                                            : condition.position;
    grown->missing_left = condition.missing_left;
    grown->gain = gain;
    args.conditions[id] = condition;
}

template <bool vector>
GBTI_DEVICE void
gbti_split_leaf(const gbti_grow_args &args, uint32_t id, const gbti_gradient_sum *histograms,
                const gbti_gpu_best_split &best_split, const gbti_gpu_split_condition &condition) {
    const gbti_gradient_sum *sums = histograms + args.features[condition.feature].first_bin;
    if (condition.categorical) {
        gbti_fill_category_set(args, id, condition, sums, best_split.last_key);
    }
    gbti_child_totals children = {};
    for (uint32_t output = 0; output < (vector ? args.config.leaf_size : 1); output++) {
        gbti_gradient_sum left_sum = best_split.candidate.left_sum;
        if (vector) {
            left_sum = gbti_sum_going_left(args, condition, sums + output * args.histogram_bins,
                                           gbti_search_nodes_of(args, id)[output].sum);
        }
        if (threadIdx.x == 0) {
            gbti_split_output<vector>(args, id, condition, output, left_sum, &children);
        }
    }
    if (threadIdx.x == 0) {
        gbti_link_children(args, id, condition, best_split.candidate.gain, children);
    }
}
