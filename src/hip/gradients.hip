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

GBTI_KERNEL void gbti_copy_hessians_kernel(const gbti_gradient *gradients, size_t rows,
                                           float *hessians) {
    for (size_t row : gbti_grid_items(rows)) {
        hessians[row] = gradients[row].h;
    }
}
