/* Metrics on the CPU. */

typedef struct gbti_evaluation {
    const gbti_context *ctx;
    const gbti_metric *metric;
    const gbti_objective_config *objective;
    const gbti_meta_info *info;
    const float *margins;
    float *inputs; /* rows x outputs, by gbti_metric_inputs */
} gbti_evaluation;

#ifdef GBTI_HAS_AVX2

#define GBTI_MAX_VECTOR_CLASSES 128

/* These two apply the link in place, and return how many rows they have done. */
GBTI_AVX2 static size_t gbti_sigmoid_rows_avx2(float *margins, size_t rows, size_t outputs) {
    rows -= rows % GBTI_FLOAT_LANES;
    for (size_t i = 0; i < rows * outputs; i += GBTI_FLOAT_LANES) {
        _mm256_storeu_ps(margins + i, gbti_sigmoidf_x8(_mm256_loadu_ps(margins + i)));
    }
    return rows;
}

GBTI_AVX2 static size_t gbti_softmax_rows_avx2(float *margins, size_t rows, size_t classes) {
    float exps[GBTI_MAX_VECTOR_CLASSES * GBTI_FLOAT_LANES];
    rows = classes <= GBTI_MAX_VECTOR_CLASSES ? rows - rows % GBTI_FLOAT_LANES : 0;
    for (size_t row = 0; row < rows; row += GBTI_FLOAT_LANES) {
        float *block = margins + row * classes;
        __m256 totals = gbti_softmax_exps_x8(block, classes, exps, GBTI_FLOAT_LANES);
        for (size_t i = 0; i < classes; i++) {
            float *column = exps + i * GBTI_FLOAT_LANES;
            _mm256_storeu_ps(column, _mm256_div_ps(_mm256_loadu_ps(column), totals));
            for (size_t lane = 0; lane < GBTI_FLOAT_LANES; lane++) {
                block[lane * classes + i] = column[lane];
            }
        }
    }
    return rows;
}

#endif

static void gbti_fill_metric_inputs(void *context, size_t begin, size_t end, size_t worker) {
    const gbti_evaluation *work = (const gbti_evaluation *)context;
    size_t outputs = work->objective->outputs;
    float *inputs = work->inputs + begin * outputs;
    (void)worker;
    memcpy(inputs, work->margins + begin * outputs, (end - begin) * outputs * sizeof *inputs);
#ifdef GBTI_HAS_AVX2
    gbti_link link = gbti_objective_of(work->objective->kind)->link;
    if (gbti_runs_avx2() && link == GBTI_LINK_LOGISTIC) {
        begin += gbti_sigmoid_rows_avx2(inputs, end - begin, outputs);
    } else if (gbti_runs_avx2() && (link == GBTI_LINK_SOFTMAX || link == GBTI_LINK_ARGMAX)) {
        begin += gbti_softmax_rows_avx2(inputs, end - begin, outputs);
    }
#endif
    for (size_t row = begin; row < end; row++) {
        gbti_metric_inputs(work->objective, work->inputs + row * outputs);
    }
}

static void gbti_fill_row_terms(const void *context, size_t first, size_t count,
                                gbti_weighted_loss *out) {
    gbti_evaluation work = *(const gbti_evaluation *)context;
    for (size_t row = first; row < first + count; row++) {
        const float *inputs = work.inputs + row * work.objective->outputs;
        *out++ = gbti_row_weighted_loss(work.metric, work.objective, work.info, row, inputs);
    }
}

typedef struct gbti_curve {
    double area;
    gbti_label_weights total;
} gbti_curve;

typedef struct gbti_curve_work {
    const gbti_evaluation *evaluation;
    double weight_scale;
    gbti_row_sorter *sorters; /* per worker */
    gbti_curve *curves;       /* per output */
} gbti_curve_work;

/* The area under one output's ROC or precision-recall curve. Tied predictions make one step. */
static void gbti_curve_area(const gbti_evaluation *work, uint32_t output, double weight_scale,
                            const gbti_row_sorter *sorter, gbti_curve *curve) {
    size_t count = work->info->rows;
    const uint32_t *keys = sorter->items.keys;
    const uint32_t *rows =
        gbti_sort_rows(*sorter, work->inputs + output, work->objective->outputs, 0, count);
    gbti_sum area = {{0}};
    gbti_label_weights before = {0, 0};
    gbti_label_weights after = before;
    for (size_t i = 0; i < count; i++) {
        gbti_label_weights weights =
            gbti_row_label_weights(work->objective, work->info, rows[i], output, weight_scale);
        after = gbti_label_weights_add(after, weights);
        if (i + 1 == count || keys[i + 1] != keys[i]) {
            gbti_sum_add(&area, gbti_step_area(work->metric, before, after));
            before = after;
        }
    }
    curve->area = gbti_sum_value(&area);
    curve->total = after;
}

static void gbti_curve_areas(void *context, size_t begin, size_t end, size_t worker) {
    const gbti_curve_work *work = (const gbti_curve_work *)context;
    for (size_t i = begin; i < end; i++) {
        gbti_curve_area(work->evaluation, (uint32_t)i, work->weight_scale, &work->sorters[worker],
                        &work->curves[i]);
    }
}

static gbt_status gbti_total_curves(const gbti_evaluation *evaluation, gbti_weighted_loss *totals,
                                    gbt_error *error) {
    const gbti_context *ctx = evaluation->ctx;
    size_t rows = evaluation->info->rows;
    size_t outputs = evaluation->objective->outputs;
    size_t grain = gbti_divide_up(GBTI_OUTPUTS_PER_RANGE, rows);
    size_t workers = gbti_worker_count(&ctx->pool, outputs, grain);
    double weight_scale = gbti_scale_for_total(gbti_total_weight(evaluation->info));
    gbti_curve_work work = {evaluation, weight_scale, NULL, NULL};
    GBTI_TRY(GBTI_CALLOC(ctx->heap, work.curves, outputs, error));
    GBTI_TRY(GBTI_CALLOC(ctx->heap, work.sorters, workers, error));
    for (size_t worker = 0; worker < workers; worker++) {
        GBTI_TRY(gbti_alloc_row_sorter(ctx->heap, rows, &work.sorters[worker], error));
    }
    gbti_parallel_for(&ctx->pool, outputs, grain, gbti_curve_areas, &work);
    for (size_t i = 0; i < outputs; i++) {
        gbti_add_curve(evaluation->metric, evaluation->objective, work.curves[i].area,
                       work.curves[i].total, totals);
    }
    return GBT_OK;
}

/* The best AMS over the thresholds. */
static gbt_status gbti_total_thresholds(const gbti_evaluation *work, gbti_weighted_loss *totals,
                                        gbt_error *error) {
    size_t count = work->info->rows;
    double weight_scale = gbti_scale_for_total(gbti_total_weight(work->info));
    gbti_row_sorter sorter;
    GBTI_TRY(gbti_alloc_row_sorter(work->ctx->heap, count, &sorter, error));
    const uint32_t *rows = gbti_sort_rows(sorter, work->inputs, 1, 0, count);
    gbti_label_weights weights = {0, 0};
    for (size_t i = 0; i < count; i++) {
        weights = gbti_label_weights_add(
            weights, gbti_row_label_weights(work->objective, work->info, rows[i], 0, weight_scale));
        double value =
            gbti_ams_at(work->metric, sorter.items.keys, count, i, weights, weight_scale);
        totals->loss = gbti_at_least(totals->loss, value);
    }
    totals->weight = 1;
    return GBT_OK;
}

typedef struct gbti_query_work {
    const gbti_evaluation *evaluation;
    gbti_row_sorter sorter; /* each query sorts in the part for its own rows */
} gbti_query_work;

static void gbti_fill_query_terms(const void *context, size_t first, size_t count,
                                  gbti_weighted_loss *out) {
    const gbti_query_work *queries = (const gbti_query_work *)context;
    const gbti_evaluation *work = queries->evaluation;
    for (size_t query = first; query < first + count; query++) {
        size_t start = gbti_query_start(work->info, query);
        size_t size = gbti_query_size(work->info, query);
        gbti_row_sorter sorter = gbti_sorter_from(queries->sorter, start);
        gbti_ranked_query ranked = {gbti_sort_rows(sorter, work->inputs, 1, start, size), size,
                                    work->inputs, sorter.spare.keys};
        *out++ =
            gbti_query_weighted_score(work->metric, work->objective, work->info, query, &ranked);
    }
}

static gbt_status gbti_total_queries(const gbti_evaluation *evaluation, gbti_weighted_loss *totals,
                                     gbt_error *error) {
    const gbti_meta_info *info = evaluation->info;
    gbti_query_work work;
    work.evaluation = evaluation;
    GBTI_TRY(gbti_alloc_row_sorter(evaluation->ctx->heap, info->rows, &work.sorter, error));
    return gbti_sum_terms(evaluation->ctx, gbti_query_count(info), gbti_queries_per_range(info),
                          gbti_fill_query_terms, &work, totals, error);
}

/* The context's heap is a scratch heap. */
static gbt_status gbti_total_terms(const gbti_evaluation *work, gbti_metric_shape shape,
                                   gbti_weighted_loss *totals, gbt_error *error) {
    switch (shape) {
    case GBTI_OVER_CURVES:
        return gbti_total_curves(work, totals, error);
    case GBTI_OVER_THRESHOLDS:
        return gbti_total_thresholds(work, totals, error);
    case GBTI_OVER_QUERIES:
        return gbti_total_queries(work, totals, error);
    case GBTI_OVER_RISK_SETS:
        return gbti_total_risk_sets(work->ctx, work->info, work->margins, totals, error);
    case GBTI_OVER_ROWS:
        break;
    }
    return gbti_sum_terms(work->ctx, work->info->rows, gbti_rows_per_range(work->objective),
                          gbti_fill_row_terms, work, totals, error);
}

static gbt_status gbti_compute_metric(const gbti_job *job, const gbti_context *ctx,
                                      const gbti_metric *metric, const float *margins,
                                      double *value, gbt_error *error) {
    gbti_meta_info info = job->dataset->info;
    float *inputs = GBTI_NEW(ctx->heap, float, info.rows * job->objective.outputs);
    if (!inputs) {
        return gbti_out_of_memory(ctx->heap, error);
    }
    gbti_evaluation work = {ctx, metric, &job->objective, &info, margins, inputs};
    gbti_parallel_for(&ctx->pool, info.rows, gbti_rows_per_range(&job->objective),
                      gbti_fill_metric_inputs, &work);
    gbti_metric_shape shape = gbti_shape_of(metric, &info);
    if (shape == GBTI_OVER_CURVES || shape == GBTI_OVER_THRESHOLDS) {
        const float *all_inputs = inputs;
        GBTI_TRY(gbti_allgather_meta_info(ctx, job->objective.outputs, &info, &all_inputs, error));
        work.inputs = (float *)all_inputs;
    }
    gbti_weighted_loss totals = {0, 0};
    GBTI_TRY(gbti_total_terms(&work, shape, &totals, error));
    *value = gbti_metric_value(metric, totals);
    return GBT_OK;
}

/* `margins` are the data set's, row-major. */
static gbt_status gbti_cpu_evaluate(const gbti_job *job, const gbti_metric *metric,
                                    const float *margins, double *value, gbt_error *error) {
    gbti_heap scratch;
    gbti_context ctx = gbti_scratch_context(&job->ctx, &scratch);
    gbt_status status = gbti_compute_metric(job, &ctx, metric, margins, value, error);
    gbti_heap_destroy(&scratch);
    return status;
}
