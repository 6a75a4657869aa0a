/* SHAP on the device. A thread takes one row, and all threads take the same split at the same time,
 * so they never diverge and read the tables once for a wave. The sums are the CPU's. */

#define GBTI_SHAP_THREADS 64u

/* Results are made cell after cell, so that a wave adds to neighbouring floats. `spill` takes the
 * threads' slots if shared memory cannot. */
GBTI_KERNEL void gbti_shap_kernel(gbti_hip_model model, gbti_shap_plan plan, gbti_slab slab,
                                  gbt_shap_kind kind, uint32_t outputs, float *cells,
                                  float *spill) {
    float *slots =
        spill ? spill + blockIdx.x * plan.scratch_slots * GBTI_SHAP_THREADS : gbti_shared<float>();
    for (size_t row : gbti_grid_items(slab.rows)) {
        gbti_shap_rows rows = {
            1,         model.features,      slab.values + row, 0, slab.rows, cells + row, 0,
            slab.rows, slots + threadIdx.x, GBTI_SHAP_THREADS};
        gbti_begin_explanation(&rows, 0, kind, gbti_starting_margins(model, slab, row, outputs),
                               slab.scaling.start, outputs, model.coefficients);
        for (size_t t = slab.first_tree; t < slab.end_tree; t++) {
            const gbti_shap_tree tree = plan.trees[t];
            gbti_explain_tree(&plan, &tree, &model.forest, kind, &rows);
        }
        gbti_finish_explanation(&rows, 0, kind, slab.scaling.total, outputs);
        for (size_t cell = 0; cell < slab.row_size; cell++) {
            slab.out[row * slab.row_size + cell] = cells[cell * slab.rows + row];
        }
    }
}

static void gbti_explain_slab(gbti_gpu *gpu, const gbti_hip_model &model,
                              const gbti_shap_plan &plan, gbt_shap_kind kind, uint32_t outputs,
                              const gbti_slab &slab) {
    gbti_scratch scratch(gpu);
    size_t block_floats = plan.scratch_slots * GBTI_SHAP_THREADS;
    gbti_grid grid = {dim3((uint32_t)gbti_divide_up(slab.rows, GBTI_SHAP_THREADS)),
                      GBTI_SHAP_THREADS, block_floats * sizeof(float)};
    float *spill = nullptr;
    if (grid.shared_bytes > gpu->shared_bytes / 2) {
        grid.blocks.x =
            (uint32_t)gbti_min(grid.blocks.x, gbti_divide_up(GBTI_SLAB_FLOATS, block_floats));
        grid.shared_bytes = 0;
        spill = scratch.take<float>(grid.blocks.x * block_floats);
    }
    float *cells = scratch.take<float>(slab.rows * slab.row_size);
    gbti_launch(gpu, gbti_shap_kernel, grid, model, plan, slab, kind, outputs, cells, spill);
}

/* The host's plan is in use until the next wait. */
static gbti_shap_plan gbti_upload_plan(gbti_gpu *gpu, gbti_shap_plan plan) {
    plan.trees = gbti_device_clone(gpu, plan.trees, plan.tree_count);
    plan.means = gbti_device_clone(gpu, plan.means, plan.mean_count);
    plan.splits = gbti_device_clone(gpu, plan.splits, plan.split_count);
    plan.points = gbti_device_clone(gpu, plan.points, plan.point_count);
    plan.weights = gbti_device_clone(gpu, plan.weights, plan.weight_count);
    return plan;
}

static void gbti_release_plan(gbti_gpu *gpu, gbti_shap_plan *plan) {
    gbti_gpu_release(gpu, plan->trees);
    gbti_gpu_release(gpu, plan->means);
    gbti_gpu_release(gpu, plan->splits);
    gbti_gpu_release(gpu, plan->points);
    gbti_gpu_release(gpu, plan->weights);
    *plan = {};
}
