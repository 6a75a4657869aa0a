/* Computing metrics. The device sums a loss and a weight, and the host turns them into the
 * value. */

GBTI_KERNEL void gbti_metric_inputs_kernel(gbti_hip_dataset set, float *inputs) {
    const size_t outputs = set.objective.outputs;
    for (size_t row : gbti_grid_items(set.info.rows)) {
        for (size_t i = row * outputs; i < (row + 1) * outputs; i++) {
            inputs[i] = set.margins[i];
        }
        gbti_metric_inputs(&set.objective, inputs + row * outputs);
    }
}

struct gbti_row_loss_functor {
    gbti_hip_evaluation work;

    __device__ gbti_weighted_loss operator()(size_t row) const {
        return gbti_row_weighted_loss(&work.metric, &work.set.objective, &work.set.info, row,
                                      work.inputs + row * work.set.objective.outputs);
    }
};

struct gbti_query_score_functor {
    gbti_hip_evaluation work;
    const uint32_t *ranked_rows;
    uint32_t *scratch; /* a word for each row */

    __device__ gbti_weighted_loss operator()(size_t query) const {
        const gbti_meta_info *info = &work.set.info;
        const size_t start = gbti_query_start(info, query);
        const gbti_ranked_query ranked = {ranked_rows + start, gbti_query_size(info, query),
                                          work.inputs, scratch + start};
        return gbti_query_weighted_score(&work.metric, &work.set.objective, info, query, &ranked);
    }
};

static gbti_weighted_loss gbti_total_over_queries(gbti_gpu *gpu, const gbti_hip_evaluation *work) {
    gbti_scratch scratch(gpu);
    const uint32_t *ranked_rows = gbti_order_in_queries(gpu, &scratch, &work->set, work->inputs);
    auto *words = scratch.allocate<uint32_t>(work->set.info.rows);
    return gbti_sum_terms(gpu, gbti_query_count(&work->set.info),
                          gbti_query_score_functor{*work, ranked_rows, words});
}

static gbti_weighted_loss gbti_metric_totals(gbti_gpu *gpu, const gbti_hip_evaluation *work) {
    switch (gbti_shape_of(&work->metric, &work->set.info)) {
    case GBTI_OVER_CURVES:
        return gbti_total_over_curves(gpu, work);
    case GBTI_OVER_THRESHOLDS:
        return gbti_total_over_thresholds(gpu, work);
    case GBTI_OVER_QUERIES:
        return gbti_total_over_queries(gpu, work);
    case GBTI_OVER_RISK_SETS:
        return gbti_total_over_risk_sets(gpu, &work->set);
    case GBTI_OVER_ROWS:
        break;
    }
    return gbti_sum_terms(gpu, work->set.info.rows, gbti_row_loss_functor{*work});
}

/* The result is meaningless if the GPU has failed. */
static double gbti_hip_metric(gbti_gpu *gpu, const gbti_hip_dataset *set,
                              const gbti_metric *metric) {
    gbti_scratch scratch(gpu);
    auto *inputs = scratch.allocate<float>(gbti_margin_count(set));
    gbti_launch(gpu, gbti_metric_inputs_kernel, gbti_grid_for(gpu, set->info.rows), *set, inputs);
    gbti_hip_evaluation work = {*set, *metric, inputs};
    return gbti_metric_value(metric, gbti_metric_totals(gpu, &work));
}
