/* Starting a tree: choosing the scales that quantise its gradients, and creating the root.
 * blockIdx.y is the output. */

/* One output's totals over the grid. They are zero between trees. */
struct gbti_root_totals {
    gbti_exponent_counts exponents[2]; /* of g and of h */
    gbti_gradient_sum sum;
    uint32_t finished_blocks;
};

/* Chooses the scales from the exponent counts, and resets the counts. */
GBTI_DEVICE void gbti_finish_scales(const gbti_grow_args &args, gbti_root_totals *totals) {
    __shared__ gbti_exponent_counts exponents[2];
    for (size_t exponent : gbti_block_items(0, GBTI_EXPONENTS)) {
        for (int part = 0; part < 2; part++) {
            exponents[part].counts[exponent] = totals->exponents[part].counts[exponent];
            totals->exponents[part].counts[exponent] = 0;
        }
    }
    __syncthreads();
    if (threadIdx.x < 2) {
        const gbti_exponent_counts *counted = &exponents[threadIdx.x];
        gbti_scales *scales = &args.scales[blockIdx.y];
        (threadIdx.x == 0 ? scales->g : scales->h) = gbti_choose_scale(counted);
        if (counted->counts[GBTI_NOT_FINITE_EXPONENT] > 0) {
            atomicOr(&args.progress->not_finite, 1u);
        }
    }
}

GBTI_KERNEL void gbti_choose_scales_kernel(gbti_grow_args args, gbti_root_totals *all_totals) {
    __shared__ uint32_t counts[2][GBTI_EXPONENTS];
    gbti_root_totals *totals = &all_totals[blockIdx.y];
    for (size_t exponent : gbti_block_items(0, GBTI_EXPONENTS)) {
        counts[0][exponent] = 0;
        counts[1][exponent] = 0;
    }
    __syncthreads();
    for (size_t row : gbti_grid_items(args.table.rows)) {
        gbti_gradient_pair gradient = gbti_load_gradient(args, blockIdx.y, row);
        atomicAdd(&counts[0][gbti_exponent_field(gradient.g)], 1u);
        atomicAdd(&counts[1][gbti_exponent_field(gradient.h)], 1u);
    }
    __syncthreads();
    for (size_t exponent : gbti_block_items(0, GBTI_EXPONENTS)) {
        for (int part = 0; part < 2; part++) {
            if (counts[part][exponent] > 0) {
                gbti_atomic_add(&totals->exponents[part].counts[exponent], counts[part][exponent]);
            }
        }
    }
    if (gbti_is_last_block(&totals->finished_blocks, gridDim.x)) {
        gbti_finish_scales(args, totals);
    }
}

/* Creates the root from the sums, and resets them. If a gradient is not finite, the first level is
 * left empty so that nothing grows. */
GBTI_DEVICE void gbti_write_root(const gbti_grow_args &args, gbti_root_totals *totals) {
    double cover = 0;
    for (uint32_t output = 0; output < args.config.leaf_size; output++) {
        gbti_scales scales = args.scales[output];
        gbti_search_node search_node =
            gbti_search_node_of(&args.config.params, scales, totals[output].sum, gbti_no_bounds());
        cover += gbti_write_node_output(args, 0, output, scales, search_node);
        totals[output].sum = {0, 0};
    }
    gbti_gpu_node root = {};
    root.grown.cover = (float)cover;
    root.grown.weight = args.search_nodes[0].weight;
    root.end = (uint32_t)args.table.rows;
    root.work_end = gbti_histogram_cost(root.end);
    root.rng_key = args.config.features.root_rng_key;
    args.nodes[0] = root;
    args.conditions[0] = {};
    args.progress->level = {args.progress->not_finite, 1};
    args.progress->splits = 0;
}

GBTI_KERNEL void gbti_init_root_kernel(gbti_grow_args args, gbti_root_totals *totals) {
    gbti_scales scales = args.scales[blockIdx.y];
    gbti_gradient_sum thread_sum = {0, 0};
    for (size_t row : gbti_grid_items(args.progress->not_finite ? 0 : args.table.rows)) {
        thread_sum = gbti_sum_of_gradients(
            thread_sum, gbti_quantise(gbti_load_gradient(args, blockIdx.y, row), scales));
    }
    gbti_gradient_sum sum = gbti_block_gradient_sum(thread_sum);
    if (threadIdx.x == 0) {
        gbti_atomic_add_gradient_sum(&totals[blockIdx.y].sum, sum);
    }
    bool last = gbti_is_last_block(&args.progress->finished_blocks, gridDim.x * gridDim.y);
    if (last && threadIdx.x == 0) {
        gbti_write_root(args, totals);
    }
}
