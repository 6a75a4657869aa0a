/* Starting a tree on the device: the scales of its gradients, and the root. The grid's y is the
 * output. */

/* One output's totals over the grid. They are zero between trees. */
struct gbti_root_totals {
    gbti_exponent_counts magnitudes[2]; /* of g and of h */
    gbti_gradient_sum sum;
    uint32_t finished_blocks;
};

/* Takes the counts, and leaves zeroes. */
GBTI_DEVICE void gbti_settle_scales(const gbti_grow_args &growth, gbti_root_totals *totals) {
    __shared__ gbti_exponent_counts magnitudes[2];
    for (size_t field : gbti_block_items(0, GBTI_EXPONENTS)) {
        for (int part = 0; part < 2; part++) {
            magnitudes[part].counts[field] = totals->magnitudes[part].counts[field];
            totals->magnitudes[part].counts[field] = 0;
        }
    }
    __syncthreads();
    if (threadIdx.x < 2) {
        const gbti_exponent_counts *own = &magnitudes[threadIdx.x];
        gbti_scales *scales = &growth.scales[blockIdx.y];
        (threadIdx.x == 0 ? scales->g : scales->h) = gbti_choose_scale(own);
        if (own->counts[GBTI_NOT_FINITE_EXPONENT] > 0) {
            atomicOr(&growth.progress->not_finite, 1u);
        }
    }
}

GBTI_KERNEL void gbti_choose_scales_kernel(gbti_grow_args growth, gbti_root_totals *all_totals) {
    __shared__ uint32_t counts[2][GBTI_EXPONENTS];
    gbti_root_totals *totals = &all_totals[blockIdx.y];
    for (size_t field : gbti_block_items(0, GBTI_EXPONENTS)) {
        counts[0][field] = 0;
        counts[1][field] = 0;
    }
    __syncthreads();
    for (size_t row : gbti_grid_items(growth.table.rows)) {
        gbti_gradient_pair gradient = gbti_load_gradient(growth, blockIdx.y, row);
        atomicAdd(&counts[0][gbti_exponent_field(gradient.g)], 1u);
        atomicAdd(&counts[1][gbti_exponent_field(gradient.h)], 1u);
    }
    __syncthreads();
    for (size_t field : gbti_block_items(0, GBTI_EXPONENTS)) {
        for (int part = 0; part < 2; part++) {
            if (counts[part][field] > 0) {
                gbti_atomic_add(&totals->magnitudes[part].counts[field], counts[part][field]);
            }
        }
    }
    if (gbti_finishes_last(&totals->finished_blocks, gridDim.x)) {
        gbti_settle_scales(growth, totals);
    }
}

/* Takes the sums, and leaves zeroes. If a gradient is not finite the first level is empty, so that
 * nothing grows. */
GBTI_DEVICE void gbti_put_root(const gbti_grow_args &growth, gbti_root_totals *totals) {
    double cover = 0;
    for (uint32_t output = 0; output < growth.config.leaf_size; output++) {
        gbti_scales scales = growth.scales[output];
        gbti_search_node search = gbti_search_node_of(&growth.config.params, scales,
                                                      totals[output].sum, gbti_no_bounds());
        cover += gbti_put_output(growth, 0, output, scales, search);
        totals[output].sum = {0, 0};
    }
    gbti_gpu_node root = {};
    root.grown.cover = (float)cover;
    root.grown.weight = growth.searches[0].weight;
    root.end = (uint32_t)growth.table.rows;
    root.work_end = gbti_summing_work(root.end);
    root.stream = growth.config.features.root_rng_key;
    growth.nodes[0] = root;
    growth.forks[0] = {};
    growth.progress->level = {growth.progress->not_finite, 1};
    growth.progress->splits = 0;
}

GBTI_KERNEL void gbti_make_root_kernel(gbti_grow_args growth, gbti_root_totals *totals) {
    gbti_scales scales = growth.scales[blockIdx.y];
    gbti_gradient_sum own = {0, 0};
    for (size_t row : gbti_grid_items(growth.progress->not_finite ? 0 : growth.table.rows)) {
        own = gbti_sum_of_gradients(
            own, gbti_quantise(gbti_load_gradient(growth, blockIdx.y, row), scales));
    }
    gbti_gradient_sum sum = gbti_block_total(own);
    if (threadIdx.x == 0) {
        gbti_atomic_add_gradient_sum(&totals[blockIdx.y].sum, sum);
    }
    bool last = gbti_finishes_last(&growth.progress->finished_blocks, gridDim.x * gridDim.y);
    if (last && threadIdx.x == 0) {
        gbti_put_root(growth, totals);
    }
}
