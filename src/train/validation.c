/* The trainer's validation sets, and scoring them after each round. */

static gbt_status gbti_check_trainer_options(const gbt_trainer_options *options, gbt_error *error) {
    if (options->valid_count > 0) {
        GBTI_TRY(gbti_require(options->valid, "the list of validation sets", error));
    }
    for (size_t i = 0; i < options->valid_count; i++) {
        GBTI_TRY(gbti_require(options->valid[i].name, "a validation set's name", error));
        GBTI_TRY(gbti_require(options->valid[i].data, "a validation set's data", error));
    }
    return GBT_OK;
}

static gbt_status gbti_agree_on_options(const gbti_context *ctx, const gbt_data *train,
                                        const gbt_trainer_options *options, gbt_error *error) {
    if (!ctx->comm) {
        return GBT_OK;
    }
    uint64_t sets = options->valid_count;
    for (size_t i = 0; i < options->valid_count; i++) {
        sets = gbti_draw(sets, options->valid[i].data == train);
        sets = gbti_digest_string(sets, options->valid[i].name);
    }
    GBTI_TRY(gbti_agree_on(ctx, sets, GBT_ERROR_ARGUMENT, "the list of validation sets", error));
    return gbti_agree_on(ctx, options->keep_history != 0, GBT_ERROR_ARGUMENT, "keep_history",
                         error);
}

/* Copies the caller's list and its names. */
static gbt_status gbti_copy_custom_metrics(gbt_trainer *trainer, gbt_error *error) {
    const gbt_params *params = gbti_trainer_params(trainer);
    gbti_heap *heap = &trainer->booster->heap;
    GBTI_TRY(GBTI_CALLOC(heap, trainer->custom_metrics, params->custom_metric_count, error));
    trainer->custom_metric_count = params->custom_metric_count;
    for (size_t i = 0; i < params->custom_metric_count; i++) {
        gbt_custom_metric *copy = &trainer->custom_metrics[i];
        GBTI_TRY(gbti_require(params->custom_metrics, "custom_metrics", error));
        *copy = params->custom_metrics[i];
        if (!copy->name || !copy->evaluate) {
            return gbti_fail(error, GBT_ERROR_ARGUMENT,
                             "custom metric %zu lacks its name or its function", i);
        }
        GBTI_TRY(gbti_duplicate_string(heap, &copy->name, error));
    }
    return GBT_OK;
}

static gbt_status gbti_add_score(gbt_trainer *trainer, const char *set, const char *metric,
                                 bool maximised, gbt_error *error) {
    gbti_eval_history *history = &trainer->history;
    gbt_score score = {set, metric, gbti_nan()};
    GBTI_TRY(
        GBTI_RESERVE(&trainer->booster->heap, history->scores, history->score_count + 1, error));
    history->scores[history->score_count++] = score;
    history->maximised = maximised;
    return GBT_OK;
}

static gbt_status gbti_add_validation_set(gbt_trainer *trainer, gbt_valid_set valid,
                                          gbt_error *error) {
    gbt_booster *booster = trainer->booster;
    gbti_cache_entry **entry = &trainer->valid[trainer->valid_count++];
    GBTI_TRY(gbti_duplicate_string(&booster->heap, &valid.name, error));
    GBTI_TRY(gbti_attach_data(booster, valid.data, false, entry, error));
    for (size_t i = 0; i < booster->config.metric_count; i++) {
        const gbti_metric *metric = &booster->config.metrics[i];
        GBTI_TRY(gbti_prepare_for_metric(booster, *entry, metric, error));
        GBTI_TRY(gbti_add_score(trainer, valid.name, metric->name, metric->maximised, error));
    }
    for (size_t i = 0; i < trainer->custom_metric_count; i++) {
        const gbt_custom_metric *metric = &trainer->custom_metrics[i];
        GBTI_TRY(gbti_add_score(trainer, valid.name, metric->name, metric->maximised, error));
    }
    return GBT_OK;
}

static gbt_status gbti_add_validation_sets(gbt_trainer *trainer, const gbt_trainer_options *options,
                                           gbt_error *error) {
    GBTI_TRY(gbti_copy_custom_metrics(trainer, error));
    GBTI_TRY(GBTI_CALLOC(&trainer->booster->heap, trainer->valid, options->valid_count, error));
    for (size_t i = 0; i < options->valid_count; i++) {
        gbt_valid_set valid = options->valid[i];
        GBTI_TRY(gbti_prefix_error(gbti_add_validation_set(trainer, valid, error), "validation set",
                                   valid.name, error));
    }
    return GBT_OK;
}

static gbt_status gbti_check_early_stopping(const gbt_trainer *trainer, gbt_error *error) {
    if (trainer->history.score_count == 0 &&
        gbti_trainer_params(trainer)->early_stopping_rounds > 0) {
        return gbti_fail(error, GBT_ERROR_PARAMETER,
                         "early_stopping_rounds needs a validation set and a metric");
    }
    return GBT_OK;
}

/* With ranks, a custom metric sees the rows of all. */
static gbt_status gbti_call_metrics(const gbt_trainer *trainer, gbti_cache_entry *entry,
                                    gbti_heap *scratch, double *values, gbt_error *error) {
    gbti_context ctx = trainer->booster->ctx;
    ctx.heap = scratch;
    gbt_margins at;
    GBTI_TRY(gbti_update_margins(trainer->booster, entry, error));
    GBTI_TRY(gbti_describe_margins(entry, scratch, &at, error));
    gbti_meta_info whole = entry->set.info;
    GBTI_TRY(gbti_allgather_meta_info(&ctx, at.outputs, &whole, &at.margins, error));
    at.rows = whole.rows;
    at.labels = whole.labels;
    at.weights = whole.weights;
    for (size_t i = 0; i < trainer->custom_metric_count; i++) {
        const gbt_custom_metric *metric = &trainer->custom_metrics[i];
        int result = metric->evaluate(gbti_trainer_params(trainer)->user, &at, &values[i]);
        if (result != 0) {
            return gbti_fail(error, GBT_ERROR_CALLBACK,
                             "the metric \"%s\" returned %d in round %zu", metric->name, result,
                             trainer->model->round_count);
        }
    }
    return GBT_OK;
}

/* Writes the booster's metrics and then the custom ones. */
static gbt_status gbti_score_set(const gbt_trainer *trainer, gbti_cache_entry *entry,
                                 double *values, gbt_error *error) {
    gbt_booster *booster = trainer->booster;
    for (size_t i = 0; i < booster->config.metric_count; i++) {
        GBTI_TRY(gbti_evaluate_entry(booster, entry, &booster->config.metrics[i], values++, error));
    }
    if (trainer->custom_metric_count == 0) {
        return GBT_OK;
    }
    gbti_heap scratch = gbti_heap_within(&booster->heap);
    gbt_status status = gbti_call_metrics(trainer, entry, &scratch, values, error);
    gbti_heap_destroy(&scratch);
    return status;
}

/* Scores the round that has been grown and is about to be closed. */
static gbt_status gbti_score_round(gbt_trainer *trainer, gbt_error *error) {
    gbt_booster *booster = trainer->booster;
    size_t round = trainer->model->round_count - trainer->history.first_round;
    size_t per_set = booster->config.metric_count + trainer->custom_metric_count;
    double *row = NULL;
    GBTI_TRY(gbti_history_row(&booster->heap, &trainer->history, round, &row, error));
    for (size_t i = 0; i < trainer->valid_count; i++) {
        GBTI_TRY(gbti_score_set(trainer, trainer->valid[i], row + i * per_set, error));
    }
    gbti_set_last_scores(&trainer->history, row);
    gbti_add_time(booster, &booster->usage.scoring_seconds);
    return GBT_OK;
}
