/* Metrics. Each shape of metric comes to two totals, which the host turns into its value. */

GBTI_KERNEL void gbti_metric_inputs_kernel(gbti_hip_set set, float *inputs) {
    const size_t outputs = set.task.outputs;
    for (size_t row : gbti_grid_items(set.truth.rows)) {
        for (size_t i = row * outputs; i < (row + 1) * outputs; i++) {
            inputs[i] = set.margins[i];
        }
        gbti_metric_inputs(&set.task, inputs + row * outputs);
    }
}

struct gbti_hip_evaluation {
    gbti_hip_set set;
    gbti_metric metric;
    const float *inputs; /* rows x outputs, by gbti_metric_inputs */
};

GBTI_KERNEL void gbti_row_terms_kernel(gbti_hip_evaluation work, gbti_sum *totals) {
    __shared__ gbti_block_sum loss;
    __shared__ gbti_block_sum weight;
    const gbti_hip_set *set = &work.set;
    gbti_block_sum_begin(&loss);
    gbti_block_sum_begin(&weight);
    for (size_t row : gbti_grid_items(set->truth.rows)) {
        gbti_terms terms = gbti_row_terms(&work.metric, &set->task, &set->truth, row,
                                          work.inputs + row * set->task.outputs);
        gbti_block_sum_add(&loss, terms.loss);
        gbti_block_sum_add(&weight, terms.weight);
    }
    gbti_block_sum_end(&loss, &totals[0]);
    gbti_block_sum_end(&weight, &totals[1]);
}

static gbti_terms gbti_total_over_rows(gbti_gpu *gpu, const gbti_hip_evaluation *work) {
    gbti_scratch scratch(gpu);
    auto *sums = scratch.zeroed<gbti_sum>(2);
    gbti_launch(gpu, gbti_row_terms_kernel, gbti_grid_for(gpu, work->set.truth.rows), *work, sums);
    gbti_sum totals[2] = {};
    gbti_to_host(gpu, totals, sums, 2);
    (void)gbti_gpu_wait(gpu, nullptr);
    return {gbti_sum_value(&totals[0]), gbti_sum_value(&totals[1])};
}

/* One output's rows by descending input, with the running tallies beside them. */
struct gbti_hip_curve {
    uint32_t output;
    double units;
    gbti_keyed rows;
    uint64_t *positive, *negative;
};

struct gbti_curve_totals {
    gbti_sum area;
    gbti_tally tally;
};

GBTI_KERNEL void gbti_curve_keys_kernel(gbti_hip_evaluation work, uint32_t output,
                                        gbti_keyed rows) {
    for (size_t row : gbti_grid_items(work.set.truth.rows)) {
        rows.keys[row] = gbti_descending_key(work.inputs[row * work.set.task.outputs + output]);
        rows.items[row] = (uint32_t)row;
    }
}

GBTI_KERNEL void gbti_tally_kernel(gbti_hip_set set, gbti_hip_curve curve) {
    for (size_t i : gbti_grid_items(set.truth.rows)) {
        gbti_tally tally =
            gbti_row_tally(&set.task, &set.truth, curve.rows.items[i], curve.output, curve.units);
        curve.positive[i] = (uint64_t)tally.positive;
        curve.negative[i] = (uint64_t)tally.negative;
    }
}

GBTI_DEVICE gbti_tally gbti_tally_before(const gbti_hip_curve *curve, size_t place) {
    if (place == 0) {
        return {0, 0};
    }
    return {(int64_t)curve->positive[place - 1], (int64_t)curve->negative[place - 1]};
}

/* The last row of each run of equal keys adds that step. */
GBTI_KERNEL void gbti_curve_area_kernel(gbti_metric metric, gbti_hip_curve curve, size_t count,
                                        gbti_curve_totals *totals) {
    __shared__ gbti_block_sum area;
    const uint32_t *keys = curve.rows.keys;
    gbti_block_sum_begin(&area);
    for (size_t i : gbti_grid_items(count)) {
        if (i + 1 == count) {
            totals->tally = gbti_tally_before(&curve, count);
        } else if (keys[i + 1] == keys[i]) {
            continue;
        }
        bool tied = i > 0 && keys[i - 1] == keys[i];
        size_t start = tied ? gbti_lower_bound(keys, 0, (uint32_t)i, keys[i]) : i;
        gbti_block_sum_add(&area, gbti_step_area(&metric, gbti_tally_before(&curve, start),
                                                 gbti_tally_before(&curve, i + 1)));
    }
    gbti_block_sum_end(&area, &totals->area);
}

static gbti_curve_totals gbti_trace_curve(gbti_gpu *gpu, const gbti_hip_evaluation *work,
                                          uint32_t output, double units) {
    const size_t count = work->set.truth.rows;
    const gbti_grid grid = gbti_grid_for(gpu, count);
    gbti_scratch scratch(gpu);
    gbti_keyed unsorted = gbti_take_keyed(&scratch, count);
    gbti_hip_curve curve = {output, units, gbti_take_keyed(&scratch, count),
                            scratch.take<uint64_t>(count), scratch.take<uint64_t>(count)};
    auto *totals = scratch.zeroed<gbti_curve_totals>(1);

    gbti_launch(gpu, gbti_curve_keys_kernel, grid, *work, output, unsorted);
    gbti_sort(gpu, unsorted, curve.rows, count);
    gbti_launch(gpu, gbti_tally_kernel, grid, work->set, curve);
    gbti_scan(gpu, curve.positive, curve.positive, count);
    gbti_scan(gpu, curve.negative, curve.negative, count);
    gbti_launch(gpu, gbti_curve_area_kernel, grid, work->metric, curve, count, totals);
    return gbti_fetch(gpu, totals);
}

static gbti_terms gbti_total_over_curves(gbti_gpu *gpu, const gbti_hip_evaluation *work) {
    const double units = gbti_units_for_total(work->set.total_weight);
    gbti_terms terms = {0, 0};
    for (uint32_t output = 0; output < work->set.task.outputs; output++) {
        gbti_curve_totals curve = gbti_trace_curve(gpu, work, output, units);
        gbti_add_curve(&work->metric, &work->set.task, gbti_sum_value(&curve.area), curve.tally,
                       &terms);
    }
    return terms;
}

/* The value means nothing if the GPU has failed. */
static double gbti_hip_metric(gbti_gpu *gpu, const gbti_hip_set *set, const gbti_metric *metric) {
    gbti_scratch scratch(gpu);
    auto *inputs = scratch.take<float>(gbti_margin_count(set));
    gbti_launch(gpu, gbti_metric_inputs_kernel, gbti_grid_for(gpu, set->truth.rows), *set, inputs);
    gbti_hip_evaluation work = {*set, *metric, inputs};
    return gbti_metric_value(metric, gbti_shape_of(metric, &set->truth) == GBTI_OVER_CURVES
                                         ? gbti_total_over_curves(gpu, &work)
                                         : gbti_total_over_rows(gpu, &work));
}
