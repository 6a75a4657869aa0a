/* Scoring a finished model on some data. */

static gbt_status gbti_evaluate_model(gbti_heap *heap, const gbt_model *model, const gbt_data *data,
                                      const gbti_metric *metric, gbt_predict_options *options,
                                      double *value, gbt_error *error) {
    GBTI_TRY(gbti_require_rows(data, error));
    GBTI_TRY(gbti_check_data_suits(model, data, error));
    gbti_dataset set = data->set;
    gbti_job job;
    memset(&job, 0, sizeof job);
    job.ctx = gbti_make_context(heap, options->nthread, options->jobs);
    job.objective = model->objective;
    job.dataset = &set;
    GBTI_TRY(gbti_convert_signed_labels(&job.ctx, &model->objective, &set.info, error));
    GBTI_TRY(gbti_check_metric(metric, &model->objective, &set.info, error));
    size_t count = gbti_saturating_mul(data->set.x.rows, model->objective.outputs);
    float *margins = NULL;
    GBTI_TRY(GBTI_CALLOC(heap, margins, count, error));
    options->base_margin = NULL;
    options->predictor = NULL;
    GBTI_TRY(gbti_predict_data_for_link(model, data, options, margins, count, error));
    GBTI_TRY(gbti_order_labels(&job.ctx, &model->objective, metric, 1, &set.info, error));
    return gbti_cpu_evaluate(&job, metric, margins, value, error);
}

GBT_API gbt_status gbt_evaluate(const gbt_model *model, const gbt_data *data, const char *metric,
                                const gbt_predict_options *options, gbt_evaluation *result,
                                gbt_error *error) {
    gbti_clear_error(error);
    GBTI_TRY(gbti_require_loaded(model, error));
    GBTI_TRY(gbti_require(data, "the data", error));
    GBTI_TRY(gbti_require(result, "the result", error));
    gbti_metric parsed;
    GBTI_TRY(metric ? gbti_metric_parse(metric, &model->objective, &parsed, error)
                    : gbti_default_metric(&model->objective, &parsed, error));
    gbti_format(result->metric, sizeof result->metric, "%s", parsed.name);
    gbt_predict_options own;
    memset(&own, 0, sizeof own);
    if (options) {
        own = *options;
    }
    gbti_heap heap = gbti_heap_make(own.allocator);
    gbt_allocator within = gbti_allocator_within(&heap);
    own.allocator = &within;
    uint64_t mode = gbti_enter_standard_floats();
    gbt_status status =
        gbti_evaluate_model(&heap, model, data, &parsed, &own, &result->value, error);
    gbti_restore_floats(mode);
    gbti_heap_destroy(&heap);
    return status;
}
