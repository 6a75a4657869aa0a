/* Evaluating and predicting in the middle of training, from the cached margins. */

/* A metric over queries needs the rows in the order of their labels, and so does the back end. */
static gbt_status gbti_prepare_for_metric(gbt_booster *booster, gbti_cache_entry *entry,
                                          const gbti_metric *metric, gbt_error *error) {
    const gbti_objective_config *objective = &booster->model->objective;
    gbti_meta_info *info = &entry->set.info;
    GBTI_TRY(gbti_prepare_entry(booster, entry, error));
    GBTI_TRY(gbti_check_metric(metric, objective, info, error));
    if (info->by_label || gbti_shape_of(metric, info) != GBTI_OVER_QUERIES) {
        return GBT_OK;
    }
    gbti_context ctx = gbti_entry_context(booster, entry);
    gbti_close_entry(booster, entry);
    return gbti_order_labels(&ctx, objective, metric, 1, info, error);
}

/* The entry has been prepared for the metric. */
static gbt_status gbti_evaluate_entry(gbt_booster *booster, gbti_cache_entry *entry,
                                      const gbti_metric *metric, double *value, gbt_error *error) {
    GBTI_TRY(gbti_update_margins(booster, entry, error));
    return entry->backend->evaluate(entry->handle, metric, value, error);
}

static gbt_status gbti_choose_metric(const gbti_booster_config *config, const char *name,
                                     gbti_metric *metric, gbt_error *error) {
    if (name) {
        return gbti_metric_parse(name, &config->objective, metric, error);
    }
    if (config->metric_count == 0) {
        return gbti_default_metric(&config->objective, metric, error);
    }
    *metric = config->metrics[config->metric_count - 1];
    return GBT_OK;
}

/* Until training data is attached there is no cache, and the model to start from answers. */
static gbt_status gbti_evaluate_start(gbt_booster *booster, const gbt_data *data, const char *name,
                                      gbt_evaluation *result, gbt_error *error) {
    const gbt_params *params = &booster->config.params;
    if (gbti_comm_size(booster->ctx.comm) > 1) {
        return gbti_fail(error, GBT_ERROR_ARGUMENT,
                         "with ranks, attach data for training before evaluating");
    }
    char last[GBTI_MAX_QUOTED_LENGTH];
    gbti_list_reader reader = gbti_read_list(&params->eval_metric);
    const char *chosen = name;
    for (gbti_list_item item; !name && gbti_next_item(&reader, &item); chosen = last) {
        gbti_format(last, sizeof last, "%.*s", (int)item.length, item.text);
    }
    gbt_allocator within = gbti_allocator_within(&booster->heap);
    gbt_predict_options options;
    memset(&options, 0, sizeof options);
    options.nthread = params->nthread;
    options.jobs = &params->jobs;
    options.allocator = &within;
    return gbt_evaluate(booster->start, data, chosen, &options, result, error);
}

static gbt_status gbti_evaluate_data(gbt_booster *booster, const gbt_data *data, const char *name,
                                     gbt_evaluation *result, gbt_error *error) {
    gbti_cache_entry *entry = gbti_find_entry(booster, data);
    GBTI_TRY(gbti_require(result, "the result", error));
    GBTI_TRY(gbti_require_model(booster, error));
    if (!entry) {
        return gbti_fail(error, GBT_ERROR_ARGUMENT, "the data is not attached to the booster");
    }
    if (!booster->model) {
        return gbti_evaluate_start(booster, data, name, result, error);
    }
    gbti_metric metric;
    GBTI_TRY(gbti_renew_reserve(booster, error));
    GBTI_TRY(gbti_choose_metric(&booster->config, name, &metric, error));
    gbti_format(result->metric, sizeof result->metric, "%s", metric.name);
    GBTI_TRY(gbti_prepare_for_metric(booster, entry, &metric, error));
    return gbti_evaluate_entry(booster, entry, &metric, &result->value, error);
}

GBT_API gbt_status gbt_booster_evaluate(gbt_booster *booster, const gbt_data *data,
                                        const char *metric, gbt_evaluation *result,
                                        gbt_error *error) {
    gbt_error unwanted;
    error = error ? error : &unwanted;
    GBTI_TRY(gbti_begin_call(booster, false, error));
    uint64_t mode = gbti_enter_standard_floats();
    error->status = gbti_evaluate_data(booster, data, metric, result, error);
    gbti_restore_floats(mode);
    return gbti_end_device_call(booster, error);
}

/* Reads the margins that the coming round will start from, if `training`, and else the model's. */
static gbt_status gbti_read_cached_margins(gbt_booster *booster, gbti_cache_entry *entry,
                                           bool training, float *margins, gbt_error *error) {
    gbt_status status = training ? gbti_open_round(booster, error) : GBT_OK;
    status = status == GBT_OK ? gbti_update_margins(booster, entry, error) : status;
    status =
        status == GBT_OK ? entry->backend->read_margins(entry->handle, margins, error) : status;
    if (booster->round.is_open) {
        booster->revision += booster->round.dropped_count > 0;
        gbti_restore_model(booster);
    }
    return status;
}

static gbt_status gbti_predict_from_cache(gbt_booster *booster, gbti_cache_entry *entry,
                                          const gbt_predict_options *options, gbti_heap *scratch,
                                          float *out, size_t out_count, gbt_error *error) {
    const gbti_objective_config *objective = &booster->model->objective;
    bool transforms = options->output == GBT_OUTPUT_VALUE;
    size_t rows = entry->set.x.rows;
    size_t width = transforms ? gbti_value_count(objective) : objective->outputs;
    if (out_count < gbti_saturating_mul(rows, width)) {
        return gbti_fail(error, GBT_ERROR_ARGUMENT, "out has room for %zu floats, but needs %zu",
                         out_count, gbti_saturating_mul(rows, width));
    }
    GBTI_TRY(rows > 0 ? gbti_require(out, "out", error) : GBT_OK);
    float *margins = NULL;
    GBTI_TRY(gbti_renew_reserve(booster, error));
    GBTI_TRY(GBTI_RESERVE(scratch, margins, gbti_saturating_mul(rows, objective->outputs), error));
    GBTI_TRY(gbti_read_cached_margins(booster, entry, options->training != 0, margins, error));
    for (size_t row = 0; row < rows; row++) {
        if (transforms) {
            gbti_transform(objective, margins + row * objective->outputs);
        }
        memcpy(out + row * width, margins + row * objective->outputs, width * sizeof *out);
    }
    return GBT_OK;
}

static bool gbti_cache_can_answer(const gbt_booster *booster, const gbti_cache_entry *entry,
                                  const gbt_predict_options *options) {
    bool sums = options->output == GBT_OUTPUT_VALUE || options->output == GBT_OUTPUT_MARGIN;
    return entry && entry->is_prepared && sums && !options->base_margin &&
           options->first_round == 0 &&
           (options->end_round == 0 || options->end_round == booster->model->round_count);
}

static gbt_status gbti_predict_from_model(const gbt_booster *booster, const gbt_data *data,
                                          const gbt_predict_options *options, float *out,
                                          size_t out_count, gbt_error *error) {
    if (options->training && gbti_uses_dropout(&booster->config.params)) {
        return gbti_fail(error, GBT_ERROR_ARGUMENT,
                         "with dropout, `training` takes values or margins of all rounds, for "
                         "attached data and its own base margins");
    }
    const gbt_model *present = booster->model ? booster->model : booster->start;
    GBTI_TRY(gbti_check_same_schema(&present->schema, &data->schema, error));
    GBTI_TRY(options->base_margin ? GBT_OK
                                  : gbti_check_base_margin(&present->objective, data, error));
    if (!booster->model) {
        return gbti_predict_data(booster->start, data, options, out, out_count, error);
    }
    gbt_model *model = gbti_make_finished_model(booster, error);
    if (model) {
        gbti_predict_data(model, data, options, out, out_count, error);
    }
    gbt_model_free(model);
    return error->status;
}

GBT_API gbt_status gbt_booster_predict(gbt_booster *booster, const gbt_data *data,
                                       const gbt_predict_options *options, float *out,
                                       size_t out_count, gbt_error *error) {
    gbt_predict_options defaults;
    gbt_error unwanted;
    memset(&defaults, 0, sizeof defaults);
    options = options ? options : &defaults;
    error = error ? error : &unwanted;
    GBTI_TRY(gbti_begin_call(booster, false, error));
    GBTI_TRY(gbti_require(data, "the data", error));
    GBTI_TRY(gbti_require_model(booster, error));
    if (options->predictor) {
        return gbti_fail(error, GBT_ERROR_ARGUMENT, "a booster takes no predictor");
    }
    gbti_cache_entry *entry = gbti_find_entry(booster, data);
    if (!gbti_cache_can_answer(booster, entry, options)) {
        return gbti_predict_from_model(booster, data, options, out, out_count, error);
    }
    gbti_heap scratch = gbti_heap_within(&booster->heap);
    uint64_t mode = gbti_enter_standard_floats();
    error->status =
        gbti_predict_from_cache(booster, entry, options, &scratch, out, out_count, error);
    gbti_restore_floats(mode);
    gbti_heap_destroy(&scratch);
    return error->status;
}
