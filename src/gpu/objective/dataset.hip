/* A data set's labels, weights and margins on the device. */

#define GBTI_SHORT_QUERY GBTI_TUNED((uint64_t)1024, 24)

/* Passed to kernels by value. All pointers are to device memory. */
struct gbti_hip_dataset {
    gbti_objective_config objective;
    gbti_meta_info info;
    double total_weight;
    bool has_short_queries;
    float *margins; /* rows x outputs */
};

/* One metric on one data set. */
struct gbti_hip_evaluation {
    gbti_hip_dataset set;
    gbti_metric metric;
    const float *inputs; /* rows x outputs, by gbti_metric_inputs */
};

GBTI_HOST_DEVICE size_t gbti_margin_count(const gbti_hip_dataset *set) {
    return set->info.rows * set->objective.outputs;
}

GBTI_KERNEL void gbti_init_margins_kernel(gbti_hip_dataset set, const float *intercepts) {
    for (size_t i : gbti_grid_items(gbti_margin_count(&set))) {
        set.margins[i] = intercepts[i % set.objective.outputs];
    }
}

/* Whether comparing each row with every other of its query costs less than a sort. */
static bool gbti_has_short_queries(const gbti_meta_info *info) {
    uint64_t comparisons = 0;
    for (size_t query = 0; query < gbti_query_count(info); query++) {
        comparisons += (uint64_t)gbti_query_size(info, query) * gbti_query_size(info, query);
    }
    return comparisons <= GBTI_SHORT_QUERY * info->rows;
}

static gbti_meta_info gbti_upload_meta_info(gbti_gpu *gpu, gbti_meta_info info) {
    info.labels = gbti_device_clone(gpu, info.labels, info.rows * info.label_columns);
    info.label_upper = gbti_device_clone(gpu, info.label_upper, info.rows);
    info.weights = gbti_device_clone(gpu, info.weights, info.rows);
    info.query_starts = gbti_device_clone(gpu, info.query_starts, info.queries + 1);
    info.by_label = gbti_device_clone(gpu, info.by_label, info.rows);
    return info;
}

/* Sets the margins to the base margins or the intercepts. `from` is the data set on the host. */
static void gbti_init_device_margins(gbti_gpu *gpu, const gbti_job *job, const gbti_dataset *from,
                                     const gbti_hip_dataset *set) {
    if (from->base_margin) {
        gbti_to_device(gpu, set->margins, from->base_margin, gbti_margin_count(set));
        return;
    }
    gbti_scratch scratch(gpu);
    const float *intercepts = scratch.clone(job->intercepts, job->objective.outputs);
    gbti_launch(gpu, gbti_init_margins_kernel, gbti_grid_for(gpu, gbti_margin_count(set)), *set,
                intercepts);
}

static gbti_hip_dataset gbti_upload_dataset(gbti_gpu *gpu, const gbti_job *job,
                                            const gbti_dataset *from) {
    gbti_hip_dataset set = {job->objective, gbti_upload_meta_info(gpu, from->info),
                            gbti_total_weight(&from->info), gbti_has_short_queries(&from->info),
                            nullptr};
    set.margins = gbti_device_new<float>(gpu, gbti_margin_count(&set));
    gbti_init_device_margins(gpu, job, from, &set);
    return set;
}
