/* A set's truth and margins on the device. */

#define GBTI_SHORT_QUERY GBTI_TUNED((uint64_t)1024, 24)

/* A kernel can take it as an argument. Its pointers are the device's. */
struct gbti_hip_set {
    gbti_task task;
    gbti_truth truth;
    double total_weight;
    bool has_short_queries;
    float *margins; /* rows x outputs */
};

/* One metric on one set. */
struct gbti_hip_evaluation {
    gbti_hip_set set;
    gbti_metric metric;
    const float *inputs; /* rows x outputs, by gbti_metric_inputs */
};

GBTI_RULE size_t gbti_margin_count(const gbti_hip_set *set) {
    return set->truth.rows * set->task.outputs;
}

GBTI_KERNEL void gbti_start_margins_kernel(gbti_hip_set set, const float *intercepts) {
    for (size_t i : gbti_grid_items(gbti_margin_count(&set))) {
        set.margins[i] = intercepts[i % set.task.outputs];
    }
}

/* Whether comparing each row with every other of its query costs less than a sort. */
static bool gbti_has_short_queries(const gbti_truth *truth) {
    uint64_t comparisons = 0;
    for (size_t query = 0; query < gbti_query_count(truth); query++) {
        comparisons += (uint64_t)gbti_query_size(truth, query) * gbti_query_size(truth, query);
    }
    return comparisons <= GBTI_SHORT_QUERY * truth->rows;
}

static gbti_truth gbti_upload_truth(gbti_gpu *gpu, gbti_truth truth) {
    truth.labels = gbti_device_clone(gpu, truth.labels, truth.rows * truth.label_columns);
    truth.label_upper = gbti_device_clone(gpu, truth.label_upper, truth.rows);
    truth.weights = gbti_device_clone(gpu, truth.weights, truth.rows);
    truth.query_starts = gbti_device_clone(gpu, truth.query_starts, truth.queries + 1);
    truth.by_label = gbti_device_clone(gpu, truth.by_label, truth.rows);
    return truth;
}

/* `from` is the same set on the host. */
static void gbti_start_margins(gbti_gpu *gpu, const gbti_job *job, const gbti_set *from,
                               const gbti_hip_set *set) {
    if (from->base_margin) {
        gbti_to_device(gpu, set->margins, from->base_margin, gbti_margin_count(set));
        return;
    }
    gbti_scratch scratch(gpu);
    const float *intercepts = scratch.clone(job->intercepts, job->task.outputs);
    gbti_launch(gpu, gbti_start_margins_kernel, gbti_grid_for(gpu, gbti_margin_count(set)), *set,
                intercepts);
}

static gbti_hip_set gbti_upload_set(gbti_gpu *gpu, const gbti_job *job, const gbti_set *from) {
    gbti_hip_set set = {job->task, gbti_upload_truth(gpu, from->truth),
                        gbti_total_weight(&from->truth), gbti_has_short_queries(&from->truth),
                        nullptr};
    set.margins = gbti_device_new<float>(gpu, gbti_margin_count(&set));
    gbti_start_margins(gpu, job, from, &set);
    return set;
}
