/* Predicting values, margins and leaf indices on the device. A thread adds one row's trees in model
 * order, so the result has the same bits as on the CPU. */

#define GBTI_TREES_PER_THREAD 4 /* traversed together, to overlap their loads */
#define GBTI_MAX_PREDICT_THREADS 512u

/* The limit on a batch's input values, and also on its results. */
#define GBTI_MAX_BATCH_FLOATS GBTI_TUNED((size_t)1 << 26, 2048)

/* The model's arrays, in device memory. */
struct gbti_hip_model {
    gbti_forest forest;
    const gbti_packed_node *packed_nodes;
    const uint32_t *columns; /* the column of each used feature; null for the identity */
    uint32_t keyed_features; /* 0 to use the full nodes instead of the packed ones */
    size_t features;
    const float *intercepts, *coefficients;
};

/* A batch of rows to predict. All pointers are to device memory. */
struct gbti_gpu_batch {
    size_t rows;
    const float *values; /* column-major */
    const float *base_margin;
    float *out;
    size_t row_size;
    size_t first_tree, end_tree;
    gbti_scaling scaling;
};

GBTI_DEVICE const float *gbti_starting_margins(const gbti_hip_model &model,
                                               const gbti_gpu_batch &batch, size_t row,
                                               uint32_t outputs) {
    return batch.base_margin ? batch.base_margin + row * outputs : model.intercepts;
}

struct gbti_row_walker {
    const gbti_hip_model &model;
    const float *values; /* the row's first; a column is `stride` long */
    size_t stride;
    /* The row's values as integer keys in shared memory: a constant 0, and then one for each used
     * feature. They are blockDim.x apart, so each lane has its own bank. Missing is the largest
     * key; adding 1 to both sides of a comparison wraps it to the smallest. */
    uint32_t *keys;

    __device__ void make_keys() const {
        keys[0] = 0;
        for (uint32_t rank = 0; rank < model.keyed_features; rank++) {
            uint32_t column = model.columns ? model.columns[rank] : rank;
            keys[(rank + 1) * blockDim.x] = gbti_key_missing_last(values[column * stride]);
        }
    }

    __device__ uint32_t jump_by_node(uint32_t node_index, uint32_t id) const {
        const gbti_node node = model.forest.nodes[node_index];
        if (!node.left) {
            return 0;
        }
        float value = values[gbti_node_feature(&node) * stride];
        return node.left - id + gbti_goes_right(&node, model.forest.sets, value);
    }

    /* Reads a packed node with one load. */
    __device__ gbti_packed_node packed_node_at(uint32_t node_index) const {
        uint64_t bits = reinterpret_cast<const uint64_t *>(model.packed_nodes)[node_index];
        return {(uint32_t)bits, (uint16_t)(bits >> 32), (uint16_t)(bits >> 48)};
    }

    /* Advances each tree by one level. It is branch-free unless a split needs its full node. */
    __device__ void step(const uint32_t *roots, uint32_t *node_indices) const {
        gbti_packed_node packed_nodes[GBTI_TREES_PER_THREAD];
        bool needs_full_node = false;
        for (int i = 0; i < GBTI_TREES_PER_THREAD; i++) {
            packed_nodes[i] = packed_node_at(node_indices[i]);
            needs_full_node |= packed_nodes[i].key >= 2 * model.keyed_features + 1;
        }
        for (int i = 0; needs_full_node && i < GBTI_TREES_PER_THREAD; i++) {
            node_indices[i] += jump_by_node(node_indices[i], node_indices[i] - roots[i]);
        }
        for (int i = 0; !needs_full_node && i < GBTI_TREES_PER_THREAD; i++) {
            uint32_t missing_first = packed_nodes[i].key % 2u;
            uint32_t key = keys[(packed_nodes[i].key + 1u) / 2 * blockDim.x];
            node_indices[i] +=
                packed_nodes[i].jump +
                (uint32_t)(key + missing_first > packed_nodes[i].threshold + missing_first);
        }
    }

    /* Calls visit(tree index, leaf's index in the forest's nodes) for each tree, in order. */
    template <typename Visit>
    __device__ void walk(size_t first, size_t end, Visit visit) const {
        for (size_t t = first; t < end; t += GBTI_TREES_PER_THREAD) {
            uint32_t roots[GBTI_TREES_PER_THREAD];
            uint32_t node_indices[GBTI_TREES_PER_THREAD];
            uint32_t depth = 0;
            for (uint32_t i = 0; i < GBTI_TREES_PER_THREAD; i++) {
                const gbti_tree *tree = &model.forest.trees[gbti_min(t + i, end - 1)];
                node_indices[i] = roots[i] = (uint32_t)tree->first_node;
                depth = tree->depth > depth ? tree->depth : depth;
            }
            for (; depth > 0; depth--) {
                step(roots, node_indices);
            }
            for (uint32_t i = 0; i < GBTI_TREES_PER_THREAD; i++) {
                if (t + i < end) {
                    visit(t + i, node_indices[i]);
                }
            }
        }
    }
};

GBTI_DEVICE gbti_row_walker gbti_start_row(const gbti_hip_model &model, const gbti_gpu_batch &batch,
                                           size_t row) {
    gbti_row_walker walker = {model, batch.values + row, batch.rows,
                              gbti_shared<uint32_t>() + threadIdx.x};
    walker.make_keys();
    return walker;
}

GBTI_KERNEL
__launch_bounds__(GBTI_MAX_PREDICT_THREADS) void gbti_leaves_kernel(gbti_hip_model model,
                                                                    gbti_gpu_batch batch) {
    for (size_t row : gbti_grid_items(batch.rows)) {
        float *out = batch.out + row * batch.row_size;
        gbti_start_row(model, batch, row)
            .walk(batch.first_tree, batch.end_tree, [&](size_t t, uint32_t node_index) {
                out[t - batch.first_tree] = (float)(node_index - model.forest.trees[t].first_node);
            });
    }
}

GBTI_KERNEL __launch_bounds__(GBTI_MAX_PREDICT_THREADS) void gbti_margins_kernel(
    gbti_hip_model model, gbti_gpu_batch batch, uint32_t outputs, float *all_margins) {
    for (size_t row : gbti_grid_items(batch.rows)) {
        const float *start = gbti_starting_margins(model, batch, row, outputs);
        float *margins = all_margins + row * outputs;
        gbti_row_walker walker = gbti_start_row(model, batch, row);
        for (uint32_t k = 0; k < outputs; k++) {
            margins[k] = gbti_mulf(start[k], batch.scaling.start);
            if (model.coefficients) {
                gbti_linear_weights linear = {model.coefficients + k, model.features, outputs};
                margins[k] =
                    gbti_add_linear_terms(linear, walker.values, walker.stride, margins[k]);
            }
        }
        if (outputs == 1) {
            float margin = margins[0];
            walker.walk(
                batch.first_tree, batch.end_tree, [&](size_t /*tree*/, uint32_t node_index) {
                    margin += gbti_float_from_bits(model.packed_nodes[node_index].threshold);
                });
            margins[0] = margin;
        } else {
            walker.walk(batch.first_tree, batch.end_tree, [&](size_t t, uint32_t node_index) {
                const gbti_tree *tree = &model.forest.trees[t];
                gbti_add_leaf(&model.forest, tree, node_index - (uint32_t)tree->first_node,
                              tree->weight, margins);
            });
        }
        for (uint32_t k = 0; batch.scaling.total != 1 && k < outputs; k++) {
            margins[k] *= batch.scaling.total;
        }
    }
}

GBTI_KERNEL void gbti_values_kernel(gbti_objective_config config, gbti_gpu_batch batch,
                                    float *all_margins) {
    for (size_t row : gbti_grid_items(batch.rows)) {
        float *margins = all_margins + row * config.outputs;
        gbti_transform(&config, margins);
        batch.out[row * batch.row_size] = margins[0];
    }
}

/* Chooses the largest block whose keys take at most half of the shared memory, and that still gives
 * every multiprocessor work. If the keys of the smallest block do not fit, switches `model` to full
 * nodes. */
static gbti_grid gbti_walker_grid(const gbti_gpu *gpu, gbti_hip_model *model, size_t rows) {
    const uint32_t min_threads = 64;
    size_t thread_bytes = (model->keyed_features + (size_t)1) * sizeof(uint32_t);
    if (min_threads * thread_bytes > gpu->shared_bytes / 2) {
        model->keyed_features = 0;
        thread_bytes = sizeof(uint32_t);
    }
    uint32_t threads = GBTI_MAX_PREDICT_THREADS;
    while (threads > min_threads &&
           (threads * thread_bytes > gpu->shared_bytes / 2 || rows / threads < gpu->processors)) {
        threads /= 2;
    }
    return {dim3((uint32_t)gbti_divide_up(rows, threads)), threads, threads * thread_bytes};
}

static void gbti_predict_gpu_batch(gbti_gpu *gpu, gbti_hip_model model,
                                   const gbti_objective_config &config, gbt_output output,
                                   const gbti_gpu_batch &batch) {
    gbti_grid grid = gbti_walker_grid(gpu, &model, batch.rows);
    if (output == GBT_OUTPUT_LEAF) {
        gbti_launch(gpu, gbti_leaves_kernel, grid, model, batch);
        return;
    }
    gbti_scratch scratch(gpu);
    float *margins = batch.row_size < config.outputs
                         ? scratch.allocate<float>(batch.rows * config.outputs)
                         : batch.out;
    gbti_launch(gpu, gbti_margins_kernel, grid, model, batch, config.outputs, margins);
    if (output == GBT_OUTPUT_VALUE) {
        gbti_launch(gpu, gbti_values_kernel, gbti_grid_for(gpu, batch.rows), config, batch,
                    margins);
    }
}
