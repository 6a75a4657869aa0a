/* The models and checkpoints that a trainer returns, and training in one call. */

/* One score's history up to the model's last round, after that of the model it started from. */
static gbt_status gbti_store_history_of(const gbt_trainer *trainer, size_t index, gbt_model *model,
                                        gbt_error *error) {
    const gbti_eval_history *history = &trainer->history;
    gbti_text_buffer name = {&model->heap, NULL, 0};
    gbti_text_buffer values = {&model->heap, NULL, 0};
    const char *parts[] = {GBTI_HISTORY_PREFIX, history->scores[index].set, "-",
                           history->scores[index].metric};
    for (size_t i = 0; i < GBTI_COUNT_OF(parts); i++) {
        GBTI_TRY(gbti_append_text(&name, parts[i], error));
    }
    const char *earlier = gbt_model_attribute(trainer->model, name.text);
    GBTI_TRY(gbti_append_text(&values, earlier ? earlier : "", error));
    for (size_t round = model->round_count; round < history->first_round; round++) {
        gbti_drop_last_word(&values);
    }
    for (size_t round = history->first_round; round < model->round_count; round++) {
        double value =
            history->values[(round - history->first_round) * history->score_count + index];
        GBTI_TRY(gbti_append_number(&values, (float)value, error));
    }
    GBTI_TRY(gbti_model_set_attribute(model, name.text, values.text, error));
    gbti_free(&model->heap, name.text);
    gbti_free(&model->heap, values.text);
    return GBT_OK;
}

/* Records the best round under XGBoost's names. */
static gbt_status gbti_store_best_round(const gbti_eval_history *history, gbt_model *model,
                                        gbt_error *error) {
    if (history->best_rounds == 0) {
        return GBT_OK;
    }
    char text[GBT_FLOAT_TEXT_SIZE + 16];
    gbti_format(text, sizeof text, "%zu", history->best_rounds - 1);
    GBTI_TRY(gbti_model_set_attribute(model, "best_iteration", text, error));
    gbt_float_text((float)history->best_score, text);
    return gbti_model_set_attribute(model, "best_score", text, error);
}

static gbt_status gbti_fill_result(const gbt_trainer *trainer, bool checkpoint, gbt_model *model,
                                   gbt_error *error) {
    bool at_best = !checkpoint && trainer->history.best_rounds > 0;
    size_t rounds = at_best ? trainer->history.best_rounds : trainer->model->round_count;
    gbti_snapshot snapshot = at_best ? trainer->best : gbti_last_snapshot(trainer->booster);
    GBTI_TRY(gbti_copy_finished_rounds(trainer->booster, rounds, &snapshot, model, error));
    for (size_t i = 0; trainer->keeps_history && i < trainer->history.score_count; i++) {
        GBTI_TRY(gbti_store_history_of(trainer, i, model, error));
    }
    return checkpoint ? gbti_store_checkpoint_state(trainer, model, error)
                      : gbti_store_best_round(&trainer->history, model, error);
}

static gbt_model *gbti_make_result(const gbt_trainer *trainer, bool checkpoint, gbt_error *error) {
    gbti_clear_error(error);
    if (gbti_require(trainer, "the trainer", error) != GBT_OK) {
        return NULL;
    }
    gbt_model *model = gbti_begin_result(trainer->booster, error);
    if (!model) {
        return NULL;
    }
    uint64_t mode = gbti_enter_standard_floats();
    gbt_status status = gbti_fill_result(trainer, checkpoint, model, error);
    model = gbti_finish_result(trainer->booster, model, status, error);
    gbti_restore_floats(mode);
    return model;
}

GBT_API gbt_model *gbt_trainer_model(const gbt_trainer *trainer, gbt_error *error) {
    return gbti_make_result(trainer, false, error);
}

GBT_API gbt_model *gbt_trainer_checkpoint(const gbt_trainer *trainer, gbt_error *error) {
    if (trainer && trainer->booster->config.updater == GBTI_REFRESH_UPDATER) {
        gbti_fail(error, GBT_ERROR_UNSUPPORTED, "process_type=update makes no checkpoints");
        return NULL;
    }
    return gbti_make_result(trainer, true, error);
}

GBT_API gbt_model *gbt_train(const gbt_params *params, const gbt_data *train, const gbt_data *valid,
                             gbt_error *error) {
    gbt_valid_set set = {"valid", valid};
    gbt_trainer_options options = {&set, valid ? 1u : 0u, NULL, 0};
    gbt_error unwanted;
    error = error ? error : &unwanted;
    gbt_trainer *trainer = gbt_trainer_create(params, train, &options, error);
    bool ok = trainer != NULL;
    while (ok && !gbt_trainer_done(trainer)) {
        ok = gbt_trainer_step(trainer, error) == GBT_OK;
    }
    gbt_model *model = ok ? gbt_trainer_model(trainer, error) : NULL;
    if (ok && gbti_comm_finish(trainer->booster->ctx.comm, error) != GBT_OK) {
        gbt_model_free(model);
        model = NULL;
    }
    gbt_trainer_free(trainer);
    return model;
}
