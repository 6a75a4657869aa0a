/* Sampling a tree's rows, and finding which features each node may split on. */

/* The counts are zero between trees. */
struct gbti_size_counts {
    uint64_t counts[GBTI_NORM_BUCKETS];
    float threshold;
};

GBTI_DEVICE float gbti_row_size(const gbti_grow_args &growth, const gbti_gradient_pair *gradients,
                                size_t row) {
    return gbti_gradient_norm(gradients + row, growth.config.leaf_size, growth.table.rows);
}

GBTI_KERNEL void gbti_size_threshold_kernel(gbti_grow_args growth,
                                            const gbti_gradient_pair *gradients,
                                            gbti_size_counts *census) {
    __shared__ uint32_t counts[GBTI_NORM_BUCKETS];
    __shared__ uint64_t totals[GBTI_NORM_BUCKETS];
    for (size_t bucket : gbti_block_items(0, GBTI_NORM_BUCKETS)) {
        counts[bucket] = 0;
    }
    __syncthreads();
    for (size_t row : gbti_grid_items(growth.table.rows)) {
        atomicAdd(&counts[gbti_norm_bucket(gbti_row_size(growth, gradients, row))], 1u);
    }
    __syncthreads();
    for (size_t bucket : gbti_block_items(0, GBTI_NORM_BUCKETS)) {
        if (counts[bucket] > 0) {
            gbti_atomic_add(&census->counts[bucket], counts[bucket]);
        }
    }
    if (!gbti_finishes_last(&growth.progress->finished_blocks, gridDim.x)) {
        return;
    }
    for (size_t bucket : gbti_block_items(0, GBTI_NORM_BUCKETS)) {
        totals[bucket] = census->counts[bucket];
        census->counts[bucket] = 0;
    }
    __syncthreads();
    if (threadIdx.x == 0) {
        census->threshold =
            gbti_norm_threshold(totals, growth.table.rows, growth.config.rows.share);
    }
}

GBTI_KERNEL void gbti_sample_rows_kernel(gbti_grow_args growth, const gbti_gradient_pair *gradients,
                                         const gbti_size_counts *census,
                                         gbti_gradient_pair *sampled, bool *kept_rows) {
    const gbti_row_sampling *sampling = &growth.config.rows;
    for (size_t row : gbti_grid_items(growth.table.rows)) {
        float size = sampling->by_gradient ? gbti_row_size(growth, gradients, row) : 0;
        float factor = gbti_row_factor(sampling, row, size, census->threshold);
        kept_rows[row] = factor > 0;
        for (uint32_t output = 0; output < growth.config.leaf_size; output++) {
            size_t place = output * growth.table.rows + row;
            sampled[place] = gbti_apply_row_weight(gbti_load_as<uint2>(&gradients[place]), factor);
        }
    }
}

/* Below, a block serves a node, and each of its threads keeps to the same features throughout. */

/* A bound that exactly `wanted` of the keys are below, found a bit at a time. */
GBTI_DEVICE uint64_t gbti_bound_of_smallest(const uint64_t *keys, uint32_t count, uint32_t wanted) {
    uint64_t bound = 0;
    uint32_t below = 0;
    for (uint64_t bit = (uint64_t)1 << 63; below < wanted; bit /= 2) {
        uint32_t own = 0;
        for (size_t feature : gbti_block_items(0, count)) {
            own += keys[feature] < (bound | bit);
        }
        uint32_t total = gbti_sums_before(own)[GBTI_GROW_THREADS];
        if (total <= wanted) {
            bound |= bit;
            below = total;
        }
    }
    return bound;
}

/* Of the features that are not yet barred, bars all but the `wanted` that a stream picks. */
GBTI_DEVICE void gbti_narrow_sample(const gbti_grow_args &growth, uint64_t *keys, uint64_t stream,
                                    uint32_t wanted) {
    for (size_t feature : gbti_block_items(0, growth.feature_count)) {
        if (keys[feature] != GBTI_BARRED) {
            keys[feature] = gbti_feature_key(stream, (uint32_t)feature, growth.feature_weights);
        }
    }
    uint64_t bound = gbti_bound_of_smallest(keys, growth.feature_count, wanted);
    for (size_t feature : gbti_block_items(0, growth.feature_count)) {
        keys[feature] = keys[feature] < bound ? keys[feature] : GBTI_BARRED;
    }
}

/* Notes which groups hold the node's path, and bars the features that share none of them. */
GBTI_DEVICE void gbti_bar_strangers(const gbti_grow_args &growth, uint64_t *keys, uint32_t id) {
    gbti_interactions limits = growth.interactions;
    uint32_t *mask = growth.group_masks + (size_t)id * limits.words;
    if (id == 0) {
        for (size_t word : gbti_block_items(0, limits.words)) {
            mask[word] = ~0u;
        }
        return;
    }
    size_t parent = growth.nodes[id].parent;
    uint32_t parent_feature = growth.nodes[parent].grown.feature;
    if (threadIdx.x == 0) {
        gbti_narrow_interactions(limits, growth.group_masks + parent * limits.words, parent_feature,
                                 mask);
    }
    __syncthreads();
    for (size_t feature : gbti_block_items(0, growth.feature_count)) {
        if (!gbti_may_interact(limits, mask, parent_feature, (uint32_t)feature)) {
            keys[feature] = GBTI_BARRED;
        }
    }
}

GBTI_KERNEL void gbti_bar_features_kernel(gbti_grow_args growth, gbti_node_batch batch,
                                          uint32_t depth) {
    gbti_node_span nodes = gbti_batch_nodes(growth, batch);
    uint32_t id = nodes.first + blockIdx.x;
    if (id >= nodes.end || growth.nodes[id].cut_off) {
        return;
    }
    const gbti_feature_sampling *sampling = &growth.config.features;
    uint64_t *keys = growth.feature_keys + (size_t)blockIdx.x * growth.feature_count;
    for (size_t feature : gbti_block_items(0, growth.feature_count)) {
        keys[feature] = sampling->features ? GBTI_BARRED : 0;
    }
    __syncthreads();
    if (sampling->features) {
        for (size_t i : gbti_block_items(0, sampling->tree_count)) {
            keys[sampling->features[i]] = 0;
        }
    }
    __syncthreads();
    if (sampling->level_count < sampling->tree_count) {
        uint64_t stream = gbti_draw(sampling->level_rng_key, depth);
        gbti_narrow_sample(growth, keys, stream, sampling->level_count);
    }
    if (sampling->node_count < sampling->level_count) {
        gbti_narrow_sample(growth, keys, growth.nodes[id].stream, sampling->node_count);
    }
    if (growth.interactions.groups) {
        gbti_bar_strangers(growth, keys, id);
    }
}
