/* Sampling a tree's rows, and selecting the features that each node may split on. */

/* A histogram of gradient norms, for gradient-based sampling. The counts are zero between trees. */
struct gbti_norm_counts {
    uint64_t counts[GBTI_NORM_BUCKETS];
    float threshold;
};

GBTI_DEVICE float gbti_row_gradient_norm(const gbti_grow_args &args,
                                         const gbti_gradient_pair *gradients, size_t row) {
    return gbti_gradient_norm(gradients + row, args.config.leaf_size, args.table.rows);
}

GBTI_KERNEL void gbti_norm_threshold_kernel(gbti_grow_args args,
                                            const gbti_gradient_pair *gradients,
                                            gbti_norm_counts *norm_counts) {
    __shared__ uint32_t counts[GBTI_NORM_BUCKETS];
    __shared__ uint64_t totals[GBTI_NORM_BUCKETS];
    for (size_t bucket : gbti_block_items(0, GBTI_NORM_BUCKETS)) {
        counts[bucket] = 0;
    }
    __syncthreads();
    for (size_t row : gbti_grid_items(args.table.rows)) {
        atomicAdd(&counts[gbti_norm_bucket(gbti_row_gradient_norm(args, gradients, row))], 1u);
    }
    __syncthreads();
    for (size_t bucket : gbti_block_items(0, GBTI_NORM_BUCKETS)) {
        if (counts[bucket] > 0) {
            gbti_atomic_add(&norm_counts->counts[bucket], counts[bucket]);
        }
    }
    if (!gbti_is_last_block(&args.progress->finished_blocks, gridDim.x)) {
        return;
    }
    for (size_t bucket : gbti_block_items(0, GBTI_NORM_BUCKETS)) {
        totals[bucket] = norm_counts->counts[bucket];
        norm_counts->counts[bucket] = 0;
    }
    __syncthreads();
    if (threadIdx.x == 0) {
        norm_counts->threshold =
            gbti_norm_threshold(totals, args.table.rows, args.config.rows.share);
    }
}

GBTI_KERNEL void gbti_sample_rows_kernel(gbti_grow_args args, const gbti_gradient_pair *gradients,
                                         const gbti_norm_counts *norm_counts,
                                         gbti_gradient_pair *sampled, bool *kept_rows) {
    const gbti_row_sampling *sampling = &args.config.rows;
    for (size_t row : gbti_grid_items(args.table.rows)) {
        float norm = sampling->by_gradient ? gbti_row_gradient_norm(args, gradients, row) : 0;
        float factor = gbti_row_factor(sampling, row, norm, norm_counts->threshold);
        kept_rows[row] = factor > 0;
        for (uint32_t output = 0; output < args.config.leaf_size; output++) {
            size_t index = output * args.table.rows + row;
            sampled[index] = gbti_apply_row_weight(gbti_load_as<uint2>(&gradients[index]), factor);
        }
    }
}

/* In the functions below, a block handles one node. Each thread always handles the same features,
 * so their keys need no barriers. */

/* Returns a bound that exactly `wanted` keys are below, by a radix select on one bit at a time. */
GBTI_DEVICE uint64_t gbti_select_key_bound(const uint64_t *keys, uint32_t count, uint32_t wanted) {
    uint64_t bound = 0;
    uint32_t below = 0;
    for (uint64_t bit = (uint64_t)1 << 63; below < wanted; bit /= 2) {
        uint32_t thread_count = 0;
        for (size_t feature : gbti_block_items(0, count)) {
            thread_count += keys[feature] < (bound | bit);
        }
        uint32_t total = gbti_block_prefix_sums(thread_count)[GBTI_GROW_THREADS];
        if (total <= wanted) {
            bound |= bit;
            below = total;
        }
    }
    return bound;
}

/* Keeps a random `wanted` of the features that are still allowed, and excludes the rest. */
GBTI_DEVICE void gbti_subsample_features(const gbti_grow_args &args, uint64_t *keys,
                                         uint64_t rng_key, uint32_t wanted) {
    for (size_t feature : gbti_block_items(0, args.feature_count)) {
        if (keys[feature] != GBTI_EXCLUDED_FEATURE) {
            keys[feature] = gbti_feature_key(rng_key, (uint32_t)feature, args.feature_weights);
        }
    }
    uint64_t bound = gbti_select_key_bound(keys, args.feature_count, wanted);
    for (size_t feature : gbti_block_items(0, args.feature_count)) {
        keys[feature] = keys[feature] < bound ? keys[feature] : GBTI_EXCLUDED_FEATURE;
    }
}

/* Records which interaction groups contain all the features on the node's path, and excludes the
 * features that are in none of those groups. */
GBTI_DEVICE void gbti_apply_interaction_constraints(const gbti_grow_args &args, uint64_t *keys,
                                                    uint32_t id) {
    gbti_interactions interactions = args.interactions;
    uint32_t *mask = args.group_masks + (size_t)id * interactions.words;
    if (id == 0) {
        for (size_t word : gbti_block_items(0, interactions.words)) {
            mask[word] = ~0u;
        }
        return;
    }
    size_t parent = args.nodes[id].parent;
    uint32_t parent_feature = args.nodes[parent].grown.feature;
    if (threadIdx.x == 0) {
        gbti_narrow_interactions(interactions, args.group_masks + parent * interactions.words,
                                 parent_feature, mask);
    }
    __syncthreads();
    for (size_t feature : gbti_block_items(0, args.feature_count)) {
        if (!gbti_may_interact(interactions, mask, parent_feature, (uint32_t)feature)) {
            keys[feature] = GBTI_EXCLUDED_FEATURE;
        }
    }
}

GBTI_KERNEL void gbti_select_features_kernel(gbti_grow_args args, gbti_node_batch batch,
                                             uint32_t depth) {
    gbti_node_range nodes = gbti_batch_nodes(args, batch);
    uint32_t id = nodes.first + blockIdx.x;
    if (id >= nodes.end || args.nodes[id].pruned) {
        return;
    }
    const gbti_feature_sampling *sampling = &args.config.features;
    uint64_t *keys = args.feature_keys + (size_t)blockIdx.x * args.feature_count;
    for (size_t feature : gbti_block_items(0, args.feature_count)) {
        keys[feature] = sampling->features ? GBTI_EXCLUDED_FEATURE : 0;
    }
    __syncthreads();
    if (sampling->features) {
        for (size_t i : gbti_block_items(0, sampling->tree_count)) {
            keys[sampling->features[i]] = 0;
        }
    }
    __syncthreads();
    if (sampling->level_count < sampling->tree_count) {
        uint64_t rng_key = gbti_draw(sampling->level_rng_key, depth);
        gbti_subsample_features(args, keys, rng_key, sampling->level_count);
    }
    if (sampling->node_count < sampling->level_count) {
        gbti_subsample_features(args, keys, args.nodes[id].rng_key, sampling->node_count);
    }
    if (args.interactions.groups) {
        gbti_apply_interaction_constraints(args, keys, id);
    }
}
