/* The trainer: a booster with a round limit, validation sets and early stopping. */

static gbt_status gbti_set_trainer_up(gbt_trainer *trainer, const gbt_params *params,
                                      const gbt_data *train, const gbt_trainer_options *options,
                                      gbt_error *error) {
    gbt_booster *booster = trainer->booster;
    trainer->keeps_history = options->keep_history != 0;
    GBTI_TRY(gbti_require(train, "the training data", error));
    GBTI_TRY(gbti_check_trainer_options(options, error));
    GBTI_TRY(gbti_set_booster_up(booster, params, options->start, error));
    GBTI_TRY(gbti_agree_on_options(&booster->ctx, train, options, error));
    GBTI_TRY(gbti_attach_data(booster, train, true, &trainer->train, error));
    trainer->model = booster->model;
    gbti_drop_metadata_backup(booster);
    if (booster->pass_is_pending) {
        gbti_begin_update_pass(booster);
    }
    GBTI_TRY(gbti_add_validation_sets(trainer, options, error));
    GBTI_TRY(gbti_train_on(booster, trainer->train, error));
    for (size_t i = 0; i < trainer->valid_count; i++) {
        GBTI_TRY(gbti_update_margins(booster, trainer->valid[i], error));
    }
    GBTI_TRY(gbti_begin_run(trainer, options->start, error));
    GBTI_TRY(gbti_check_early_stopping(trainer, error));
    gbti_release_start(booster);
    gbti_add_time(booster, &booster->usage.setup_seconds);
    return GBT_OK;
}

GBT_API gbt_trainer *gbt_trainer_create(const gbt_params *params, const gbt_data *train,
                                        const gbt_trainer_options *options, gbt_error *error) {
    gbt_trainer_options defaults = {NULL, 0, NULL, 0};
    gbt_error unwanted;
    error = error ? error : &unwanted;
    gbti_clear_error(error);
    gbt_booster *booster = gbti_new_booster(params, error);
    if (!booster) {
        return NULL;
    }
    gbt_trainer *trainer = NULL;
    if (GBTI_CALLOC(&booster->heap, trainer, 1, error) == GBT_OK) {
        trainer->booster = booster;
        uint64_t mode = gbti_enter_standard_floats();
        error->status =
            gbti_set_trainer_up(trainer, params, train, options ? options : &defaults, error);
        gbti_restore_floats(mode);
    }
    if (gbti_end_call(booster, error) != GBT_OK) {
        gbt_booster_free(booster);
        return NULL;
    }
    return trainer;
}

GBT_API void gbt_trainer_free(gbt_trainer *trainer) {
    gbt_booster_free(trainer ? trainer->booster : NULL);
}

GBT_API int gbt_trainer_done(const gbt_trainer *trainer) {
    if (!trainer || trainer->stopped || trainer->converged || trainer->failure.status != GBT_OK) {
        return 1;
    }
    size_t rounds = trainer->model->round_count;
    int patience = gbti_trainer_params(trainer)->early_stopping_rounds;
    return rounds >= trainer->history.final_rounds ||
           gbti_should_stop_early(&trainer->history, rounds, patience);
}

GBT_API gbt_progress gbt_trainer_progress(const gbt_trainer *trainer) {
    return gbti_progress_of(trainer ? &trainer->history : NULL,
                            trainer ? trainer->model->round_count : 0);
}

GBT_API gbt_usage gbt_trainer_usage(const gbt_trainer *trainer) {
    gbt_usage usage = {0, 0, 0, 0, 0, 0};
    if (trainer) {
        usage = trainer->booster->usage;
        usage.peak_host_bytes = trainer->booster->heap.peak;
        usage.peak_device_bytes = gbti_peak_device_bytes(trainer->booster);
    }
    return usage;
}

/* How many scores a model of `rounds` rounds keeps in its attributes, with room for their names. */
static size_t gbti_history_size(const gbt_trainer *trainer, size_t rounds) {
    return trainer->keeps_history ? trainer->history.score_count * (rounds + 8) : 0;
}

/* All of a round that can fail. A round counts only once it has been scored. */
static gbt_status gbti_train_round(gbt_trainer *trainer, gbt_error *error) {
    gbt_booster *booster = trainer->booster;
    gbt_update_options whole_round = {NULL, NULL, NULL, NULL};
    size_t rounds = trainer->model->round_count;
    GBTI_TRY(gbti_reserve_for_result(booster, rounds, gbti_history_size(trainer, rounds), error));
    GBTI_TRY(gbti_grow_round(booster, trainer->train, &whole_round, false, error));
    GBTI_TRY(gbti_score_round(trainer, error));
    GBTI_TRY(gbti_reserve_snapshot(booster, &trainer->best, error));
    return gbti_reserve_round(booster, gbti_history_size(trainer, rounds + 1), error);
}

/* Every rank has the same scores, so this fails on all or on none. */
static gbt_status gbti_keep_round(gbt_trainer *trainer, gbt_error *error) {
    gbt_booster *booster = trainer->booster;
    size_t rounds = trainer->model->round_count + 1;
    if (gbti_trainer_params(trainer)->early_stopping_rounds > 0 &&
        gbti_track_best_round(&trainer->history, rounds, error) != GBT_OK) {
        gbti_cancel_round(booster);
        return error->status;
    }
    gbti_close_round(booster);
    if (trainer->history.best_rounds == rounds) {
        gbti_take_snapshot(booster, &trainer->best);
    }
    trainer->converged = booster->converged;
    return GBT_OK;
}

static gbt_status gbti_report_round(gbt_trainer *trainer, gbt_error *error) {
    const gbt_params *params = gbti_trainer_params(trainer);
    int64_t stops = 0;
    if (params->on_round) {
        gbt_progress progress = gbt_trainer_progress(trainer);
        stops = params->on_round(params->user, &progress) != 0;
    }
    GBTI_TRY(gbti_allreduce(trainer->booster->ctx.comm, &stops, 1, error));
    trainer->stopped |= stops > 0;
    return GBT_OK;
}

GBT_API gbt_status gbt_trainer_step(gbt_trainer *trainer, gbt_error *error) {
    gbti_clear_error(error);
    GBTI_TRY(gbti_require(trainer, "the trainer", error));
    gbt_error *failure = &trainer->failure;
    if (!gbt_trainer_done(trainer)) {
        uint64_t mode = gbti_enter_standard_floats();
        failure->status = gbti_train_round(trainer, failure);
        bool kept = gbti_end_call(trainer->booster, failure) == GBT_OK &&
                    gbti_keep_round(trainer, failure) == GBT_OK;
        gbti_restore_floats(mode);
        if (kept) {
            gbti_report_round(trainer, failure);
        }
    }
    if (error && failure->status != GBT_OK) {
        *error = *failure;
    }
    return failure->status;
}
