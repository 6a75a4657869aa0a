/* Starting a tree on the device: the scales of its gradients, and the root. */

/* Totals over the grid. They are zero between trees. */
struct gbti_root_totals {
    gbti_magnitudes magnitudes[2]; /* of g and of h */
    gbti_pair sum;
};

/* Takes the counts, and leaves zeroes. */
GBTI_DEVICE void gbti_settle_scales(gbti_gpu_progress *progress, gbti_root_totals *totals) {
    __shared__ gbti_magnitudes magnitudes[2];
    for (size_t field : gbti_block_items(0, GBTI_EXPONENTS)) {
        for (int part = 0; part < 2; part++) {
            magnitudes[part].counts[field] = totals->magnitudes[part].counts[field];
            totals->magnitudes[part].counts[field] = 0;
        }
    }
    __syncthreads();
    if (threadIdx.x < 2) {
        gbti_scale scale = gbti_choose_scale(&magnitudes[threadIdx.x]);
        (threadIdx.x == 0 ? progress->scales.g : progress->scales.h) = scale;
    }
    if (threadIdx.x == 0) {
        progress->not_finite = magnitudes[0].counts[GBTI_NOT_FINITE_EXPONENT] > 0 ||
                               magnitudes[1].counts[GBTI_NOT_FINITE_EXPONENT] > 0;
    }
}

GBTI_KERNEL void gbti_choose_scales_kernel(gbti_growth growth, gbti_root_totals *totals) {
    __shared__ uint32_t counts[2][GBTI_EXPONENTS];
    for (size_t field : gbti_block_items(0, GBTI_EXPONENTS)) {
        counts[0][field] = 0;
        counts[1][field] = 0;
    }
    __syncthreads();
    for (size_t row : gbti_grid_items(growth.table.rows)) {
        gbti_gradient gradient = gbti_load_gradient(growth, row);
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
    if (gbti_finishes_last(&growth.progress->finished_blocks, gridDim.x)) {
        gbti_settle_scales(growth.progress, totals);
    }
}

/* If a gradient is not finite the first level is empty, so that nothing grows. */
GBTI_DEVICE void gbti_put_root(const gbti_growth &growth, gbti_pair sum) {
    gbti_gpu_progress *progress = growth.progress;
    gbti_gpu_node root = {};
    root.search = gbti_search_node_of(&growth.plan.params, progress->scales, sum, gbti_no_bounds());
    root.end = (uint32_t)growth.table.rows;
    root.work_end = gbti_summing_work(root.end);
    gbti_put_node(growth, 0, root, progress->scales);
    progress->level = {progress->not_finite ? 1u : 0u, 1};
    progress->splits = 0;
}

GBTI_KERNEL void gbti_make_root_kernel(gbti_growth growth, gbti_root_totals *totals) {
    gbti_scales scales = growth.progress->scales;
    gbti_pair sum = {0, 0};
    for (size_t row : gbti_grid_items(growth.progress->not_finite ? 0 : growth.table.rows)) {
        sum = gbti_pair_add(sum, gbti_quantise(gbti_load_gradient(growth, row), scales));
    }
    const gbti_wrapping_pair *before = gbti_pairs_before(sum);
    if (threadIdx.x == 0) {
        gbti_atomic_add_pair(&totals->sum, gbti_pairs_between(before, 0, blockDim.x));
    }
    if (gbti_finishes_last(&growth.progress->finished_blocks, gridDim.x) && threadIdx.x == 0) {
        gbti_put_root(growth, totals->sum);
        totals->sum = {0, 0};
    }
}
