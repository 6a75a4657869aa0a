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
    job->task = trainer->model->task;
    job->intercepts = trainer->model->intercepts;
    job->seed = (uint64_t)trainer->params.seed;
    job->features = trainer->model->schema.feature_count;
    job->max_bin = (uint32_t)trainer->params.max_bin;
    void *session = NULL;
    GBTI_TRY(trainer->backend->open(job, &session, error));
    trainer->session = session;
    return GBT_OK;
}

static gbt_status gbti_set_trainer_up(gbt_trainer *trainer, const gbt_params *params,
                                      const gbt_trainer_options *options, gbt_error *error) {
    GBTI_TRY(gbti_resolve_params(params, &trainer->params, error));
    GBTI_TRY(gbti_check_trainer_options(options, error));
    GBTI_TRY(gbti_pick_backend(params->device, &trainer->backend, error));
    gbti_host *host = &trainer->job.host;
    host->heap = gbti_trainer_heap(trainer);
    host->pool = gbti_pool_make(params->nthread, &params->jobs);
    host->copy_window = gbti_matrix_copy_window;

    GBTI_TRY(gbti_begin_model(trainer, error));
    trainer->final_rounds = trainer->first_round + (size_t)params->num_round;
    gbti_plan_trees(trainer);
    GBTI_TRY(gbti_find_category_limits(trainer, error));
    GBTI_TRY(gbti_open_scoreboard(trainer, options, error));
    GBTI_TRY(gbti_list_sets(trainer, options, error));
    GBTI_TRY(gbti_open_session(trainer, error));
    return gbti_bin_training_set(trainer, error);
}

GBT_API gbt_trainer *gbt_trainer_create(const gbt_params *params, const gbt_data *train,
                                        const gbt_trainer_options *options, gbt_error *error) {
    gbt_trainer_options defaults;
    memset(&defaults, 0, sizeof defaults);
    gbti_clear_error(error);
    if (gbti_check_stamp(params, error) != GBT_OK ||
        gbti_require(train, "the training data", error) != GBT_OK) {
        return NULL;
    }
    gbt_model *model = gbti_model_create(&params->allocator, error);
    if (!model) {
        return NULL;
    }
    gbt_trainer *trainer = GBTI_NEW_ZEROED(&model->heap, gbt_trainer, 1);
    if (!trainer) {
        gbti_out_of_memory(&model->heap, error);
        gbt_model_free(model);
        return NULL;
    }
    trainer->model = model;
    trainer->train = train;
    uint64_t mode = gbti_enter_standard_floats();
    gbt_status status = gbti_set_trainer_up(trainer, params, options ? options : &defaults, error);
    gbti_restore_floats(mode);
    if (status != GBT_OK) {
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
    gbt_model_free(trainer->model);
}

GBT_API int gbt_trainer_done(const gbt_trainer *trainer) {
    return !trainer || trainer->stopped || trainer->failure.status != GBT_OK ||
           trainer->model->round_count >= trainer->final_rounds;
}

GBT_API gbt_progress gbt_trainer_progress(const gbt_trainer *trainer) {
    gbt_progress progress;
    memset(&progress, 0, sizeof progress);
    if (trainer) {
        progress.rounds = trainer->model->round_count;
        progress.first_round = trainer->first_round;
        progress.final_rounds = trainer->final_rounds;
        progress.best_rounds = gbti_rounds_to_keep(trainer);
        progress.scores = trainer->board.scores;
        progress.score_count = trainer->board.score_count;
        progress.history = trainer->board.history;
    }
    return progress;
}

/* A round counts once it is closed; trees past the last closed round never reach a model. */
static gbt_status gbti_train_round(gbt_trainer *trainer, gbt_error *error) {
    GBTI_TRY(gbti_boost_trees(trainer, error));
    GBTI_TRY(gbti_score_round(trainer, error));
    GBTI_TRY(gbti_model_end_round(trainer->model, trainer->model->forest.tree_count, error));
    return gbti_watch_for_early_stop(trainer, error);
}

GBT_API gbt_status gbt_trainer_step(gbt_trainer *trainer, gbt_error *error) {
    gbti_clear_error(error);
    GBTI_TRY(gbti_require(trainer, "the trainer", error));
    if (!gbt_trainer_done(trainer)) {
        uint64_t mode = gbti_enter_standard_floats();
        trainer->failure.status = gbti_train_round(trainer, &trainer->failure);
        gbti_restore_floats(mode);
        if (trainer->failure.status == GBT_OK && trainer->params.on_round) {
            gbt_progress progress = gbt_trainer_progress(trainer);
            trainer->stopped |= trainer->params.on_round(trainer->params.user, &progress) != 0;
        }
    }
    if (error && trainer->failure.status != GBT_OK) {
        *error = trainer->failure;
    }
    return trainer->failure.status;
}

static gbt_status gbti_fill_result(const gbt_trainer *trainer, gbt_model *model, gbt_error *error) {
    GBTI_TRY(gbti_model_copy_head(model, trainer->model, error));
    GBTI_TRY(gbti_model_copy_rounds(model, trainer->model, 0, gbti_rounds_to_keep(trainer), error));
    GBTI_TRY(gbti_note_best_round(&trainer->board, model, error));
    return gbti_model_finish(model, error);
}

GBT_API gbt_model *gbt_trainer_model(const gbt_trainer *trainer, gbt_error *error) {
    gbti_clear_error(error);
    if (gbti_require(trainer, "the trainer", error) != GBT_OK) {
        return NULL;
    }
    gbt_model *model = gbti_model_create(&trainer->params.allocator, error);
    if (!model) {
        return NULL;
    }
    uint64_t mode = gbti_enter_standard_floats();
    gbt_status status = gbti_fill_result(trainer, model, error);
    gbti_restore_floats(mode);
    if (status != GBT_OK) {
        gbt_model_free(model);
        return NULL;
    }
    return model;
}

GBT_API gbt_model *gbt_train(const gbt_params *params, const gbt_data *train, const gbt_data *valid,
                             gbt_error *error) {
    gbt_valid_set set = {"valid", valid};
    gbt_trainer_options options;
    memset(&options, 0, sizeof options);
    options.valid = &set;
    options.valid_count = valid ? 1 : 0;
    gbt_trainer *trainer = gbt_trainer_create(params, train, &options, error);
    bool sound = trainer != NULL;
    while (sound && !gbt_trainer_done(trainer)) {
        sound = gbt_trainer_step(trainer, error) == GBT_OK;
    }
    gbt_model *model = sound ? gbt_trainer_model(trainer, error) : NULL;
    gbt_trainer_free(trainer);
    return model;
}
