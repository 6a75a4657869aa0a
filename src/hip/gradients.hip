/* The objective's gradients. */

GBTI_KERNEL void gbti_row_gradients_kernel(gbti_hip_set set, gbti_gradient *gradients) {
    for (size_t row : gbti_grid_items(set.truth.rows)) {
        gbti_row_gradients(&set.task, &set.truth, row, set.margins + row * set.task.outputs,
                           gradients + row, set.truth.rows);
    }
}

static void gbti_hip_gradients(gbti_gpu *gpu, const gbti_hip_set *set, gbti_gradient *gradients) {
    gbti_launch(gpu, gbti_row_gradients_kernel, gbti_grid_for(gpu, set->truth.rows), *set,
                gradients);
}
