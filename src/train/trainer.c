/* The boosting loop. */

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

static gbt_status gbti_open_session(gbt_trainer *trainer, gbt_error *error) {
    gbti_job *job = &trainer->job;
    job->device_index = trainer->params.device.index;
    job->objective = trainer->model->objective;
    job->intercepts = trainer->model->intercepts;
    job->seed = (uint64_t)trainer->params.seed;
    job->features = trainer->features;
    job->max_bin = (uint32_t)trainer->params.max_bin;
    GBTI_TRY(gbti_consider_keeper(&trainer->params, job, &trainer->backend, error));
    void *session = NULL;
    GBTI_TRY(trainer->backend->open(job, &session, error));
    trainer->session = session;
    return GBT_OK;
}

static const gbti_updater *gbti_updater_for(const gbt_trainer *trainer) {
    int method = trainer->chosen[GBTI_ANY_TREE_METHOD];
    if (gbti_is_linear(&trainer->params)) {
        return &gbti_linear_updater;
    }
    if (trainer->chosen[GBTI_ANY_PROCESS_TYPE] == GBTI_UPDATE_PROCESS) {
        return &gbti_update_updater;
    }
    if (method == GBTI_EXACT_METHOD) {
        return &gbti_exact_updater;
    }
    return method == GBTI_APPROX_METHOD ? &gbti_approx_updater : &gbti_hist_updater;
}

static gbt_status gbti_choose_machinery(gbt_trainer *trainer, gbti_comm *comm, gbt_error *error) {
    const gbt_params *params = &trainer->params;
    trainer->job.ctx =
        gbti_make_context(gbti_trainer_heap(trainer), params->nthread, &params->jobs);
    trainer->job.ctx.pool.pace = &trainer->pace;
    trainer->job.ctx.comm = comm;
    trainer->updater = gbti_updater_for(trainer);
    GBTI_TRY(gbti_pick_backend(trainer, error));
    if (trainer->updater != &gbti_hist_updater) {
        GBTI_TRY(gbti_require_values(trainer->train, trainer->updater->name, error));
    }
    return gbti_require_max_bin(trainer->train, params->max_bin, error);
}

/* Searching a level of a tree costs about what summing so many rows does. */
#define GBTI_SEARCH_IN_ROWS 4096

static void gbti_fit_threads_to_data(gbt_trainer *trainer) {
    gbti_job *job = &trainer->job;
    size_t rows = 0;
    for (size_t set = 0; set < job->set_count; set++) {
        rows = gbti_max(rows, job->sets[set].x.rows);
    }
    size_t steps = gbti_product(rows + GBTI_SEARCH_IN_ROWS, trainer->features);
    gbti_limit_threads(&job->ctx.pool,
                       trainer->updater == &gbti_hist_updater ? steps : SIZE_MAX / 2);
}

static gbt_status gbti_meet_other_ranks(gbt_trainer *trainer, const gbt_trainer_options *options,
                                        gbt_error *error) {
    const gbt_params *params = &trainer->params;
    const gbti_context *ctx = &trainer->job.ctx;
    GBTI_TRY(gbti_agree_on_run(trainer, options, error));
    bool exact = trainer->updater == &gbti_exact_updater;
    if (exact || gbti_find_objective(params->objective) == GBTI_COX) {
        const char *what = exact ? trainer->updater->name : params->objective;
        GBTI_TRY(gbti_refuse_ranks(&params->collective, what, error));
    }
    GBTI_TRY(gbti_agree_on_data(ctx, trainer->train, &trainer->has_queries, error));
    return gbti_comm_count_rows(ctx->comm, ctx->heap, trainer->rows, error);
}

static gbt_status gbti_prepare_model(gbt_trainer *trainer, gbt_error *error) {
    GBTI_TRY(trainer->start ? gbti_continue_model(trainer, error)
                            : gbti_begin_model(trainer, error));
    GBTI_TRY(gbti_inherit_data_attributes(trainer, error));
    GBTI_TRY(gbti_learn_categories(trainer->model, &trainer->train->schema, error));
    trainer->board.first_round = trainer->model->round_count;
    trainer->board.final_rounds = trainer->run_start + (size_t)trainer->params.num_round;
    GBTI_TRY(gbti_derive_intercepts(trainer->model, true, error));
    GBTI_TRY(gbti_open_position_bias(trainer, error));
    GBTI_TRY(gbti_reserve_snapshots(trainer, error));
    gbti_fill_snapshot(trainer, &trainer->last);
    return GBT_OK;
}

static gbt_status gbti_set_trainer_up(gbt_trainer *trainer, const gbt_params *params,
                                      gbti_comm *comm, const gbt_trainer_options *options,
                                      gbt_error *error) {
    trainer->time_mark = gbti_seconds();
    GBTI_TRY(options->start ? gbti_require_loaded(options->start, error) : GBT_OK);
    trainer->start = options->start;
    trainer->keeps_history = options->keep_history != 0;
    GBTI_TRY(gbti_resolve_params_from(params, options->start, &trainer->params, error));
    gbti_list_choices(&trainer->params, trainer->chosen);
    GBTI_TRY(gbti_check_trainer_options(options, error));
    GBTI_TRY(gbti_choose_machinery(trainer, comm, error));
    GBTI_TRY(gbti_meet_other_ranks(trainer, options, error));
    GBTI_TRY(gbti_prepare_model(trainer, error));
    GBTI_TRY(gbti_choose_feature_weights(trainer, error));
    GBTI_TRY(gbti_make_shared_plan(trainer, error));
    GBTI_TRY(gbti_find_category_limits(gbti_trainer_heap(trainer), &trainer->model->schema,
                                       &trainer->job.category_limits, error));
    GBTI_TRY(gbti_open_eval_history(trainer, options, error));
    /* An update grows nothing, so the model keeps the parameters that grew it. */
    GBTI_TRY(trainer->updater == &gbti_update_updater ? GBT_OK
                                                      : gbti_record_params(trainer, error));
    GBTI_TRY(gbti_list_sets(trainer, options, error));
    gbti_fit_threads_to_data(trainer);
    GBTI_TRY(gbti_open_session(trainer, error));
    GBTI_TRY(trainer->updater->open(trainer, error));
    gbti_release_start(trainer);
    trainer->head_bytes = gbti_model_head_bytes(trainer->model);
    GBTI_TRY(gbti_add_trees_to_sets(trainer, 0, 0, error));
    gbti_charge_time(trainer, &trainer->usage.setup_seconds);
    return GBT_OK;
}

static gbt_trainer *gbti_new_trainer(const gbt_params *params, const gbt_data *train,
                                     gbt_error *error) {
    if (gbti_require(train, "the training data", error) != GBT_OK) {
        return NULL;
    }
    gbt_model *model = gbti_model_create(&params->allocator, error);
    gbt_trainer *trainer = NULL;
    if (!model || GBTI_CALLOC(&model->heap, trainer, 1, error) != GBT_OK) {
        gbt_model_free(model);
        return NULL;
    }
    trainer->model = model;
    trainer->reserve = gbti_heap_within(&model->heap);
    trainer->train = train;
    trainer->rows = train->set.x.rows;
    trainer->features = train->schema.feature_count;
    return trainer;
}

GBT_API gbt_trainer *gbt_trainer_create(const gbt_params *params, const gbt_data *train,
                                        const gbt_trainer_options *options, gbt_error *error) {
    gbt_trainer_options defaults;
    gbt_error unwanted;
    gbti_comm joined;
    gbti_comm *comm = NULL;
    memset(&defaults, 0, sizeof defaults);
    error = error ? error : &unwanted;
    gbti_clear_error(error);
    if (gbti_check_stamp(params, error) != GBT_OK ||
        gbti_comm_join(&params->collective, &joined, &comm, error) != GBT_OK) {
        return NULL;
    }
    gbt_trainer *trainer = gbti_new_trainer(params, train, error);
    if (trainer) {
        if (comm) {
            trainer->comm = joined;
            comm = &trainer->comm;
        }
        uint64_t mode = gbti_enter_standard_floats();
        error->status =
            gbti_set_trainer_up(trainer, params, comm, options ? options : &defaults, error);
        gbti_restore_floats(mode);
    }
    if (gbti_comm_finish(comm, error) != GBT_OK) {
        gbt_trainer_free(trainer);
        return NULL;
    }
    return trainer;
}

GBT_API void gbt_trainer_free(gbt_trainer *trainer) {
    if (!trainer) {
        return;
    }
    if (trainer->session) {
        trainer->backend->close(trainer->session);
    }
    gbti_heap_destroy(&trainer->reserve);
    gbti_release_start(trainer);
    gbt_model_free(trainer->model);
}

GBT_API int gbt_trainer_done(const gbt_trainer *trainer) {
    if (!trainer || trainer->stopped || trainer->converged || trainer->failure.status != GBT_OK) {
        return 1;
    }
    size_t rounds = trainer->model->round_count;
    return rounds >= trainer->board.final_rounds ||
           gbti_out_of_patience(&trainer->board, rounds, trainer->params.early_stopping_rounds);
}

GBT_API gbt_progress gbt_trainer_progress(const gbt_trainer *trainer) {
    return gbti_progress_of(trainer ? &trainer->board : NULL,
                            trainer ? trainer->model->round_count : 0);
}

GBT_API gbt_usage gbt_trainer_usage(const gbt_trainer *trainer) {
    gbt_usage usage = {0, 0, 0, 0, 0, 0};
    if (trainer) {
        usage = trainer->usage;
        usage.peak_host_bytes = trainer->model->heap.peak;
        usage.peak_device_bytes = trainer->backend->peak_device_bytes(trainer->session);
    }
    return usage;
}

/* All that can fail comes before the round is closed, so that a failure leaves no trace in the
 * models that the trainer gives. */
static gbt_status gbti_train_round(gbt_trainer *trainer, gbt_error *error) {
    gbt_model *model = trainer->model;
    size_t rounds = model->round_count + 1;
    trainer->time_mark = gbti_seconds();
    GBTI_TRY(gbti_reserve_for_result(trainer, rounds - 1, error));
    GBTI_TRY(trainer->updater->boost(trainer, error));
    GBTI_TRY(gbti_score_round(trainer, error));
    gbti_charge_time(trainer, &trainer->usage.scoring_seconds);
    GBTI_TRY(GBTI_RESERVE(&model->heap, model->round_ends, rounds, error));
    GBTI_TRY(gbti_reserve_snapshots(trainer, error));
    GBTI_TRY(gbti_reserve_for_result(trainer, rounds, error));
    GBTI_TRY(gbti_comm_finish(trainer->job.ctx.comm, error));
    if (trainer->params.early_stopping_rounds > 0) {
        GBTI_TRY(gbti_judge_round(&trainer->board, rounds, error));
    }
    if (trainer->board.best_rounds == rounds) {
        gbti_fill_snapshot(trainer, &trainer->best);
    }
    gbti_fill_snapshot(trainer, &trainer->last);
    return gbti_model_end_round(model, model->forest.tree_count, error);
}

static gbt_status gbti_report_round(gbt_trainer *trainer, gbt_error *error) {
    int64_t stops = 0;
    if (trainer->params.on_round) {
        gbt_progress progress = gbt_trainer_progress(trainer);
        stops = trainer->params.on_round(trainer->params.user, &progress) != 0;
    }
    GBTI_TRY(gbti_allreduce(trainer->job.ctx.comm, &stops, 1, error));
    trainer->stopped |= stops > 0;
    return GBT_OK;
}

GBT_API gbt_status gbt_trainer_step(gbt_trainer *trainer, gbt_error *error) {
    gbti_clear_error(error);
    GBTI_TRY(gbti_require(trainer, "the trainer", error));
    if (!gbt_trainer_done(trainer)) {
        uint64_t mode = gbti_enter_standard_floats();
        trainer->failure.status = gbti_train_round(trainer, &trainer->failure);
        gbti_restore_floats(mode);
        if (trainer->failure.status == GBT_OK) {
            gbti_report_round(trainer, &trainer->failure);
        } else {
            gbti_comm_finish(trainer->job.ctx.comm, &trainer->failure);
        }
    }
    if (error && trainer->failure.status != GBT_OK) {
        *error = trainer->failure;
    }
    return trainer->failure.status;
}
