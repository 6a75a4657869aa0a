/* Cox gradients and loss, following rules/objective/cox.h. A thread handles one of the blocks of
 * rows that are defined there. */

GBTI_KERNEL void gbti_add_risks_kernel(gbti_cox cox) {
    for (size_t block : gbti_grid_items(gbti_cox_block_count(&cox.info))) {
        gbti_cox_add_risks(&cox, block);
    }
}

GBTI_KERNEL void gbti_join_risks_kernel(gbti_cox cox) {
    if (threadIdx.x == 0) {
        gbti_cox_join_risks(&cox);
    }
}

GBTI_KERNEL void gbti_add_hazards_kernel(gbti_cox cox) {
    for (size_t block : gbti_grid_items(gbti_cox_block_count(&cox.info))) {
        gbti_cox_add_hazards(&cox, block);
    }
}

GBTI_KERNEL void gbti_join_hazards_kernel(gbti_cox cox) {
    if (threadIdx.x == 0) {
        gbti_cox_join_hazards(&cox);
    }
}

GBTI_KERNEL void gbti_cox_gradients_kernel(gbti_cox cox, gbti_gradient_pair *gradients) {
    for (size_t block : gbti_grid_items(gbti_cox_block_count(&cox.info))) {
        gbti_cox_gradients(&cox, block, gradients);
    }
}

/* Computes the risk sums, which both the gradients and the loss need. */
static gbti_cox gbti_open_cox(gbti_gpu *gpu, gbti_scratch *scratch, const gbti_hip_dataset *set) {
    const size_t blocks = gbti_cox_block_count(&set->info);
    gbti_cox cox = {set->info, set->margins, scratch->allocate<gbti_cox_row>(set->info.rows),
                    scratch->allocate<gbti_cox_block>(blocks)};
    gbti_launch(gpu, gbti_add_risks_kernel, gbti_grid_for_long_tasks(gpu, blocks), cox);
    gbti_launch(gpu, gbti_join_risks_kernel, gbti_grid_for_long_tasks(gpu, 1), cox);
    return cox;
}

static void gbti_gradients_by_risk_sets(gbti_gpu *gpu, const gbti_hip_dataset *set,
                                        gbti_gradient_pair *gradients) {
    gbti_scratch scratch(gpu);
    const gbti_cox cox = gbti_open_cox(gpu, &scratch, set);
    const gbti_grid grid = gbti_grid_for_long_tasks(gpu, gbti_cox_block_count(&set->info));
    gbti_launch(gpu, gbti_add_hazards_kernel, grid, cox);
    gbti_launch(gpu, gbti_join_hazards_kernel, gbti_grid_for_long_tasks(gpu, 1), cox);
    gbti_launch(gpu, gbti_cox_gradients_kernel, grid, cox, gradients);
}

struct gbti_cox_loss_functor {
    gbti_cox cox;

    __device__ gbti_weighted_loss operator()(size_t block) const {
        return gbti_cox_block_loss(&cox, block);
    }
};

static gbti_weighted_loss gbti_total_over_risk_sets(gbti_gpu *gpu, const gbti_hip_dataset *set) {
    gbti_scratch scratch(gpu);
    return gbti_sum_terms(gpu, gbti_cox_block_count(&set->info),
                          gbti_cox_loss_functor{gbti_open_cox(gpu, &scratch, set)});
}
