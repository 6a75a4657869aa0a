/* Computing the objective's gradients. The formulas are in rules/objective; each shape of objective
 * has its own kernels here. */

GBTI_KERNEL void gbti_row_gradients_kernel(gbti_hip_dataset set, gbti_gradient_pair *gradients) {
    for (size_t row : gbti_grid_items(set.info.rows)) {
        gbti_row_gradients(&set.objective, &set.info, row,
                           set.margins + row * set.objective.outputs, gradients + row,
                           set.info.rows);
    }
}

struct gbti_residual_scale_functor {
    gbti_hip_dataset set;
    uint32_t output;

    __device__ gbti_weighted_loss operator()(size_t row) const {
        return gbti_residual_scale_terms(
            gbti_residual(&set.objective, &set.info, set.margins, row, output),
            gbti_row_weight(&set.info, row));
    }
};

GBTI_KERNEL void gbti_smoothed_gradients_kernel(gbti_hip_dataset set, uint32_t output, double scale,
                                                gbti_gradient_pair *gradients) {
    for (size_t row : gbti_grid_items(set.info.rows)) {
        double residual = gbti_residual(&set.objective, &set.info, set.margins, row, output);
        gradients[output * set.info.rows + row] = gbti_smoothed_gradient(
            &set.objective, output, residual, gbti_row_weight(&set.info, row), scale);
    }
}

static void gbti_gradients_by_residual_scale(gbti_gpu *gpu, const gbti_hip_dataset *set,
                                             gbti_gradient_pair *gradients) {
    const size_t rows = set->info.rows;
    for (uint32_t output = 0; output < set->objective.outputs; output++) {
        gbti_weighted_loss totals =
            gbti_sum_terms(gpu, rows, gbti_residual_scale_functor{*set, output});
        gbti_launch(gpu, gbti_smoothed_gradients_kernel, gbti_grid_for(gpu, rows), *set, output,
                    gbti_residual_scale_of(totals), gradients);
    }
}

static gbt_status gbti_hip_gradients(gbti_gpu *gpu, const gbti_job *job,
                                     const gbti_hip_dataset *set, uint32_t round,
                                     gbti_gradient_pair *gradients, gbt_error *error) {
    switch (gbti_objective_of(set->objective.kind)->shape) {
    case GBTI_BY_PAIRS:
        return gbti_gradients_by_pairs(gpu, job, set, round, gradients, error);
    case GBTI_BY_RESIDUAL_SCALE:
        gbti_gradients_by_residual_scale(gpu, set, gradients);
        break;
    case GBTI_BY_RISK_SETS:
        gbti_gradients_by_risk_sets(gpu, set, gradients);
        break;
    case GBTI_BY_ROW:
        gbti_launch(gpu, gbti_row_gradients_kernel, gbti_grid_for(gpu, set->info.rows), *set,
                    gradients);
    }
    return gbti_gpu_status(gpu, error);
}

GBTI_KERNEL void gbti_copy_hessians_kernel(const gbti_gradient_pair *gradients, size_t rows,
                                           float *hessians) {
    for (size_t row : gbti_grid_items(rows)) {
        hessians[row] = gradients[row].h;
    }
}
