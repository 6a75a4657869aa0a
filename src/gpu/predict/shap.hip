/* SHAP values on the device. A thread handles one row. All threads visit the same split at the same
 * time, so they never diverge and a wave reads the tables once. The result has the CPU's bits. */

#define GBTI_SHAP_THREADS 64u

/* Results accumulate in the column-major `transposed`, so that a wave's writes coalesce.
 * `global_slots` is the threads' scratch memory if shared memory is too small, and otherwise
 * null. */
GBTI_KERNEL void gbti_shap_kernel(gbti_hip_model model, gbti_shap_plan plan, gbti_gpu_batch batch,
                                  gbt_shap_kind kind, uint32_t outputs, float *transposed,
                                  float *global_slots) {
    float *slots = global_slots ? global_slots + blockIdx.x * plan.scratch_slots * GBTI_SHAP_THREADS
                                : gbti_shared<float>();
    for (size_t row : gbti_grid_items(batch.rows)) {
        gbti_shap_rows rows = {
            1,          model.features,      batch.values + row, 0, batch.rows, transposed + row, 0,
            batch.rows, slots + threadIdx.x, GBTI_SHAP_THREADS};
        gbti_begin_explanation(&rows, 0, kind, gbti_starting_margins(model, batch, row, outputs),
                               batch.scaling.start, outputs, model.coefficients);
        for (size_t t = batch.first_tree; t < batch.end_tree; t++) {
            const gbti_shap_tree tree = plan.trees[t];
            gbti_explain_tree(&plan, &tree, &model.forest, kind, &rows);
        }
        gbti_finish_explanation(&rows, 0, kind, batch.scaling.total, outputs);
        for (size_t i = 0; i < batch.row_size; i++) {
            batch.out[row * batch.row_size + i] = transposed[i * batch.rows + row];
        }
    }
}

static void gbti_explain_gpu_batch(gbti_gpu *gpu, const gbti_hip_model &model,
                                   const gbti_shap_plan &plan, gbt_shap_kind kind, uint32_t outputs,
                                   const gbti_gpu_batch &batch) {
    gbti_scratch scratch(gpu);
    size_t block_floats = plan.scratch_slots * GBTI_SHAP_THREADS;
    gbti_grid grid = {dim3((uint32_t)gbti_divide_up(batch.rows, GBTI_SHAP_THREADS)),
                      GBTI_SHAP_THREADS, block_floats * sizeof(float)};
    float *global_slots = nullptr;
    if (grid.shared_bytes > gpu->shared_bytes / 2) {
        grid.blocks.x =
            (uint32_t)gbti_min(grid.blocks.x, gbti_divide_up(GBTI_MAX_BATCH_FLOATS, block_floats));
        grid.shared_bytes = 0;
        global_slots = scratch.allocate<float>(grid.blocks.x * block_floats);
    }
    float *transposed = scratch.allocate<float>(batch.rows * batch.row_size);
    gbti_launch(gpu, gbti_shap_kernel, grid, model, plan, batch, kind, outputs, transposed,
                global_slots);
}

/* The host's plan is in use until the next wait. */
static gbti_shap_plan gbti_upload_shap_plan(gbti_gpu *gpu, gbti_shap_plan plan) {
    plan.trees = gbti_device_clone(gpu, plan.trees, plan.tree_count);
    plan.means = gbti_device_clone(gpu, plan.means, plan.mean_count);
    plan.splits = gbti_device_clone(gpu, plan.splits, plan.split_count);
    plan.points = gbti_device_clone(gpu, plan.points, plan.point_count);
    plan.weights = gbti_device_clone(gpu, plan.weights, plan.weight_count);
    return plan;
}

static void gbti_release_shap_plan(gbti_gpu *gpu, gbti_shap_plan *plan) {
    gbti_gpu_release(gpu, plan->trees);
    gbti_gpu_release(gpu, plan->means);
    gbti_gpu_release(gpu, plan->splits);
    gbti_gpu_release(gpu, plan->points);
    gbti_gpu_release(gpu, plan->weights);
    *plan = {};
}
