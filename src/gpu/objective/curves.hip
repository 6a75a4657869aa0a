/* Metrics over rows sorted by prediction (auc, aucpr and ams), following
 * rules/objective/curves.h. */

/* One output's rows by descending prediction, with prefix sums of the positive and negative
 * weight. */
struct gbti_hip_curve {
    gbti_metric metric;
    size_t count;
    double weight_scale;
    gbti_sort_items rows;
    uint64_t *positive, *negative;
};

GBTI_KERNEL void gbti_label_weights_kernel(gbti_hip_dataset set, uint32_t output,
                                           gbti_hip_curve curve) {
    for (size_t i : gbti_grid_items(curve.count)) {
        gbti_label_weights label_weights = gbti_row_label_weights(
            &set.objective, &set.info, curve.rows.items[i], output, curve.weight_scale);
        curve.positive[i] = (uint64_t)label_weights.positive;
        curve.negative[i] = (uint64_t)label_weights.negative;
    }
}

static gbti_hip_curve gbti_build_curve(gbti_gpu *gpu, gbti_scratch *scratch,
                                       const gbti_hip_evaluation *work, uint32_t output) {
    const size_t count = work->set.info.rows;
    const float *inputs = work->inputs ? work->inputs + output : nullptr;
    gbti_hip_curve curve = {
        work->metric,
        count,
        gbti_scale_for_total(work->set.total_weight),
        gbti_order_rows(gpu, scratch, inputs, work->set.objective.outputs, count, nullptr, 1),
        scratch->allocate<uint64_t>(count),
        scratch->allocate<uint64_t>(count)};
    gbti_launch(gpu, gbti_label_weights_kernel, gbti_grid_for(gpu, count), work->set, output,
                curve);
    gbti_scan(gpu, curve.positive, curve.positive, count);
    gbti_scan(gpu, curve.negative, curve.negative, count);
    return curve;
}

GBTI_DEVICE gbti_label_weights gbti_label_weights_before(const gbti_hip_curve *curve,
                                                         size_t sorted_index) {
    if (sorted_index == 0) {
        return {0, 0};
    }
    return {(int64_t)curve->positive[sorted_index - 1], (int64_t)curve->negative[sorted_index - 1]};
}

struct gbti_curve_totals {
    gbti_sum area;
    gbti_label_weights label_weights;
};

/* The last row of each run of tied predictions adds the area of that step. */
GBTI_KERNEL void gbti_curve_area_kernel(gbti_hip_curve curve, gbti_curve_totals *totals) {
    __shared__ gbti_block_sum area;
    const uint32_t *keys = curve.rows.keys;
    gbti_block_sum_begin(&area);
    for (size_t i : gbti_grid_items(curve.count)) {
        if (i + 1 == curve.count) {
            totals->label_weights = gbti_label_weights_before(&curve, curve.count);
        } else if (keys[i + 1] == keys[i]) {
            continue;
        }
        bool tied = i > 0 && keys[i - 1] == keys[i];
        size_t start = tied ? gbti_lower_bound(keys, 0, (uint32_t)i, keys[i]) : i;
        gbti_block_sum_add(&area,
                           gbti_step_area(&curve.metric, gbti_label_weights_before(&curve, start),
                                          gbti_label_weights_before(&curve, i + 1)));
    }
    gbti_block_sum_end(&area, &totals->area);
}

static gbti_weighted_loss gbti_total_over_curves(gbti_gpu *gpu, const gbti_hip_evaluation *work) {
    gbti_weighted_loss terms = {0, 0};
    for (uint32_t output = 0; output < work->set.objective.outputs; output++) {
        gbti_scratch scratch(gpu);
        gbti_hip_curve curve = gbti_build_curve(gpu, &scratch, work, output);
        auto *summed = scratch.zeroed<gbti_curve_totals>(1);
        gbti_launch(gpu, gbti_curve_area_kernel, gbti_grid_for(gpu, curve.count), curve, summed);
        gbti_curve_totals totals = gbti_fetch(gpu, summed);
        gbti_add_curve(&work->metric, &work->set.objective, gbti_sum_value(&totals.area),
                       totals.label_weights, &terms);
    }
    return terms;
}

GBTI_KERNEL void gbti_ams_kernel(gbti_hip_curve curve, double *ams_values) {
    for (size_t i : gbti_grid_items(curve.count)) {
        ams_values[i] = gbti_ams_at(&curve.metric, curve.rows.keys, curve.count, i,
                                    gbti_label_weights_before(&curve, i + 1), curve.weight_scale);
    }
}

static gbti_weighted_loss gbti_total_over_thresholds(gbti_gpu *gpu,
                                                     const gbti_hip_evaluation *work) {
    gbti_scratch scratch(gpu);
    gbti_hip_curve curve = gbti_build_curve(gpu, &scratch, work, 0);
    auto *ams_values = scratch.allocate<double>(curve.count);
    gbti_launch(gpu, gbti_ams_kernel, gbti_grid_for(gpu, curve.count), curve, ams_values);
    return {gbti_reduce_max(gpu, ams_values, curve.count), 1};
}
