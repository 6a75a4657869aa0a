/* The state of a run in a checkpoint's attributes, written and read. docs/guide.md lists them. */

#define GBTI_BEST_BIAS_ATTRIBUTE GBTI_CHECKPOINT_ATTRIBUTE ".position_bias"

static gbt_status gbti_store_checkpoint_state(const gbt_trainer *trainer, gbt_model *model,
                                              gbt_error *error) {
    const gbti_eval_history *history = &trainer->history;
    const gbti_snapshot *best = &trainer->best;
    char state[80];
    gbti_format(state, sizeof state, "%zu %zu %lld%s", trainer->run_start, history->best_rounds,
                (long long)gbti_double_bits(history->best_score),
                trainer->converged ? " converged" : "");
    GBTI_TRY(gbti_model_set_attribute(model, GBTI_CHECKPOINT_ATTRIBUTE, state, error));
    GBTI_TRY(gbti_record_num_round(model, gbti_trainer_params(trainer)->num_round, error));
    GBTI_TRY(gbti_set_number_attribute(model, GBTI_BEST_BIAS_ATTRIBUTE, best->bias,
                                       best->bias_count, error));
    return gbti_set_number_attribute(model, GBTI_SNAPSHOT_ATTRIBUTE, best->values, best->count,
                                     error);
}

/* If the checkpoint has the best round's weights or coefficients at all, it has all of them. */
static gbt_status gbti_read_best_snapshot(gbt_trainer *trainer, const gbt_model *checkpoint,
                                          gbt_error *error) {
    const gbt_model *model = trainer->model;
    gbti_snapshot *best = &trainer->best;
    const char *text = gbt_model_attribute(checkpoint, GBTI_SNAPSHOT_ATTRIBUTE);
    if (!text) {
        return GBT_OK;
    }
    size_t count = model->coefficients ? gbti_coefficient_count(model)
                                       : gbti_round_start(model, trainer->history.best_rounds);
    GBTI_TRY(GBTI_RESERVE(&trainer->booster->heap, best->values, count, error));
    while (best->count < count && gbti_read_attribute_float(&text, &best->values[best->count])) {
        best->count++;
    }
    bool whole = !*text && best->count == count;
    return whole ? GBT_OK : gbti_refuse_attribute(GBTI_SNAPSHOT_ATTRIBUTE, error);
}

/* `state` is the checkpoint's first attribute. */
static gbt_status gbti_resume_run(gbt_trainer *trainer, const gbt_model *checkpoint,
                                  const char *state, gbt_error *error) {
    const gbt_params *params = gbti_trainer_params(trainer);
    size_t rounds = trainer->model->round_count;
    int64_t fields[3] = {0, 0, 0};
    for (size_t i = 0; i < GBTI_COUNT_OF(fields); i++) {
        size_t length = strcspn(state, " ");
        if (length == 0 || gbti_parse_integer(state, length, &fields[i]) != length) {
            return gbti_refuse_attribute(GBTI_CHECKPOINT_ATTRIBUTE, error);
        }
        state += length + (state[length] == ' ');
    }
    if ((uint64_t)fields[0] > rounds || (uint64_t)fields[1] > rounds) {
        return gbti_refuse_attribute(GBTI_CHECKPOINT_ATTRIBUTE, error);
    }
    trainer->run_start = (size_t)fields[0];
    trainer->converged = params->tolerance > 0 && gbti_same_string(state, "converged");
    if (params->early_stopping_rounds == 0) {
        return GBT_OK;
    }
    trainer->history.best_rounds = (size_t)fields[1];
    trainer->history.best_score = gbti_double_from_bits((uint64_t)fields[2]);
    return gbti_read_best_snapshot(trainer, checkpoint, error);
}

/* The default of num_round would cut a longer model short, so in an update it means all rounds. */
static gbt_status gbti_count_rounds_to_update(const gbt_booster *booster, size_t *rounds,
                                              gbt_error *error) {
    const gbt_params *params = &booster->config.params;
    bool is_default =
        params->num_round == gbt_default_params().num_round && !gbti_was_given(params, "num_round");
    *rounds = is_default ? booster->source.round_count : (size_t)params->num_round;
    if (*rounds > booster->source.round_count) {
        return gbti_fail(error, GBT_ERROR_PARAMETER,
                         "num_round is %zu, but the model to update has %zu rounds", *rounds,
                         booster->source.round_count);
    }
    return GBT_OK;
}

/* Finds where the run begins and ends. `start` may be null, a model or a checkpoint. */
static gbt_status gbti_begin_run(gbt_trainer *trainer, const gbt_model *start, gbt_error *error) {
    gbt_booster *booster = trainer->booster;
    gbti_eval_history *history = &trainer->history;
    if (booster->config.updater == GBTI_REFRESH_UPDATER) {
        return gbti_count_rounds_to_update(booster, &history->final_rounds, error);
    }
    const char *state = gbt_model_attribute(start, GBTI_CHECKPOINT_ATTRIBUTE);
    history->first_round = trainer->run_start = trainer->model->round_count;
    GBTI_TRY(state ? gbti_resume_run(trainer, start, state, error) : GBT_OK);
    history->final_rounds = trainer->run_start + (size_t)booster->config.params.num_round;
    size_t positions = booster->position_bias.positions;
    trainer->best.bias_count = 2 * positions;
    return gbti_read_position_bias(&booster->heap, start, GBTI_BEST_BIAS_ATTRIBUTE, positions,
                                   &trainer->best.bias, error);
}
