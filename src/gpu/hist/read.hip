/* Reading the tree from the device, renumbering it, and pruning it to max_leaves.
 *
 * A node's best split does not depend on when it is made. So the device grows whole levels under
 * either grow_policy, and the host replays the policy's order over the known splits. A split that
 * the replay does not reach within max_leaves never will be, since further splits can only delay
 * it. */

/* Queues a copy of the nodes of a tree of at most `splits` splits. */
static void gbti_fetch_nodes(gbti_hip_grower *grower, size_t splits) {
    size_t nodes = gbti_nodes_for_splits(gbti_min(splits, grower->split_capacity));
    gbti_to_host(grower->gpu, grower->host.nodes, grower->args.nodes, nodes);
}

/* Queues a copy of a finished tree's category sets and vector-leaf weights. */
static void gbti_fetch_sets_and_weights(gbti_hip_grower *grower, size_t splits) {
    const gbti_grow_args *args = &grower->args;
    splits = gbti_min(splits, grower->split_capacity);
    gbti_to_host(grower->gpu, grower->host.sets, args->sets, splits * args->set_words);
    if (args->config.leaf_size > 1) {
        gbti_to_host(grower->gpu, grower->host.search_nodes, args->search_nodes,
                     gbti_nodes_for_splits(splits) * args->config.leaf_size);
    }
}

static gbt_status gbti_number_nodes(gbti_hip_grower *grower, gbt_error *error) {
    const gbti_tree_config *config = &grower->args.config;
    gbti_numbered_tree *tree = &grower->numbered;
    size_t known = gbti_nodes_for_splits(grower->host.progress->splits);
    GBTI_TRY(GBTI_RESERVE(grower->heap, tree->nodes, known, error));
    GBTI_TRY(GBTI_RESERVE(grower->heap, tree->device_ids, known, error));
    GBTI_TRY(GBTI_RESERVE(grower->heap, tree->frontier, known, error));

    auto comes_later = [&](uint32_t a, uint32_t b) {
        bool by_gain = config->best_first && tree->nodes[a].gain != tree->nodes[b].gain;
        return by_gain ? tree->nodes[a].gain < tree->nodes[b].gain : a > b;
    };
    uint32_t *frontier_end = tree->frontier; /* a heap of the leaves that can be split */
    auto add_leaf = [&](uint32_t device_id) {
        uint32_t id = tree->node_count++;
        tree->device_ids[id] = device_id;
        tree->nodes[id] = grower->host.nodes[device_id].grown;
        if (tree->nodes[id].left) {
            tree->nodes[id].left = 0;
            *frontier_end++ = id;
            std::push_heap(tree->frontier, frontier_end, comes_later);
        }
    };
    tree->node_count = 0;
    add_leaf(0);
    for (uint32_t leaves = 1; frontier_end > tree->frontier && leaves != config->max_leaves;
         leaves++) {
        std::pop_heap(tree->frontier, frontier_end, comes_later);
        uint32_t id = *--frontier_end;
        uint32_t device_left = grower->host.nodes[tree->device_ids[id]].grown.left;
        tree->nodes[id].left = tree->node_count;
        add_leaf(device_left);
        add_leaf(device_left + 1);
    }
    return GBT_OK;
}

GBTI_KERNEL void gbti_prune_kernel(gbti_grow_args args, const uint32_t *final_nodes, size_t count) {
    const size_t outputs = args.config.leaf_size;
    for (size_t id : gbti_grid_items(count)) {
        size_t final_node = final_nodes[id];
        uint32_t left = args.conditions[id].left;
        if (left && final_nodes[left] != left) {
            args.conditions[id] = {};
        }
        args.nodes[id].pruned = final_node != id;
        for (size_t output = 0; final_node != id && output < outputs; output++) {
            args.leaf_values[id * outputs + output] =
                args.leaf_values[final_node * outputs + output];
        }
    }
}

/* Undoes the splits that the replay left out. Rows stay in the pruned nodes, so each of those takes
 * the value of its final node: its ancestor that is a leaf of the numbered tree. */
static void gbti_prune_to_max_leaves(gbti_hip_grower *grower) {
    const gbti_numbered_tree *tree = &grower->numbered;
    size_t count = gbti_nodes_for_splits(grower->host.progress->splits);
    if (tree->node_count == count) {
        return;
    }
    uint32_t *final_nodes = grower->host.final_nodes;
    memset(final_nodes, 0, count * sizeof *final_nodes);
    for (uint32_t id = 0; id < tree->node_count; id++) {
        final_nodes[tree->device_ids[id]] = tree->device_ids[id];
    }
    for (size_t id = 1; id < count; id++) {
        final_nodes[id] =
            final_nodes[id] ? final_nodes[id] : final_nodes[grower->host.nodes[id].parent];
    }
    gbti_to_device(grower->gpu, grower->final_nodes, final_nodes, count);
    gbti_launch(grower->gpu, gbti_prune_kernel, gbti_grid_for(grower->gpu, count), grower->args,
                grower->final_nodes, count);
}

/* Whether a split of the next level could still come within max_leaves. */
static bool gbti_can_grow_further(const gbti_hip_grower *grower) {
    const gbti_tree_config *config = &grower->args.config;
    const gbti_numbered_tree *tree = &grower->numbered;
    if (!config->best_first && tree->node_count == gbti_nodes_for_splits(config->max_leaves - 1)) {
        return false;
    }
    const uint32_t *ids = tree->device_ids;
    return *std::max_element(ids, ids + tree->node_count) >= grower->host.progress->level.end;
}

static gbt_status gbti_export_grown_tree(gbti_hip_grower *grower, gbti_grown_tree *out,
                                         gbt_error *error) {
    gbti_numbered_tree *tree = &grower->numbered;
    size_t outputs = grower->args.config.leaf_size;
    size_t weights = outputs > 1 ? tree->node_count * outputs : 0;
    GBTI_TRY(GBTI_RESERVE(grower->heap, tree->weights, weights, error));
    for (size_t i = 0; i < weights; i++) {
        size_t device_id = tree->device_ids[i / outputs];
        tree->weights[i] = grower->host.search_nodes[device_id * outputs + i % outputs].weight;
    }
    *out = {tree->nodes, tree->node_count, grower->host.sets, tree->weights};
    return gbti_gpu_status(grower->gpu, error);
}
