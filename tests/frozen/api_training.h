/* Trainers, callbacks, scoring and cross-validation. */

/* Each round halves the error, from 4. */
static gbt_params halving_params(void) {
    gbt_params params = stump_params();
    params.num_round = 3;
    params.eta = 0.5;
    return params;
}

static void a_trainer_steps_and_reports(void) {
    gbt_data *data = sample_data();
    gbt_params params = halving_params();
    gbt_valid_set seen = {.name = "seen", .data = data};
    gbt_trainer_options options = {.valid = &seen, .valid_count = 1, .keep_history = 1};
    gbt_trainer *trainer = gbt_trainer_create(&params, data, &options, &error);
    CHECK(gbt_trainer_step(trainer, &error) == GBT_OK && !gbt_trainer_done(trainer));
    CHECK(gbt_trainer_step(trainer, &error) == GBT_OK);

    gbt_progress now = gbt_trainer_progress(trainer);
    CHECK(now.rounds == 2 && now.first_round == 0 && now.final_rounds == 3 && now.best_rounds == 2);
    CHECK(now.score_count == 1 && now.history[0] == 2 && now.history[1] == 1 && !now.deviations);
    gbt_score score = now.scores[0];
    CHECK(is(score.set, "seen") && is(score.metric, "rmse") && score.value == 1);

    gbt_usage usage = gbt_trainer_usage(trainer);
    CHECK(usage.setup_seconds >= 0 && usage.gradient_seconds >= 0);
    CHECK(usage.growing_seconds >= 0 && usage.scoring_seconds >= 0);
    CHECK(usage.peak_host_bytes > 0 && usage.peak_device_bytes == 0);

    gbt_model *model = gbt_trainer_model(trainer, &error);
    CHECK(is(gbt_model_attribute(model, "gbt.history.seen-rmse"), "2 1"));
    gbt_evaluation result;
    CHECK(gbt_evaluate(model, data, "mae", NULL, &result, &error) == GBT_OK);
    CHECK(is(result.metric, "mae") && result.value == 1);
    gbt_model_free(model);
    gbt_trainer_free(trainer);
    gbt_data_free(data);
}

static void a_checkpoint_is_resumed(void) {
    gbt_data *data = sample_data();
    gbt_params params = halving_params();
    gbt_trainer *trainer = gbt_trainer_create(&params, data, NULL, &error);
    gbt_trainer_step(trainer, &error);
    gbt_model *checkpoint = gbt_trainer_checkpoint(trainer, &error);
    gbt_trainer_free(trainer);

    gbt_trainer_options options = {.start = checkpoint};
    trainer = gbt_trainer_create(&params, data, &options, &error);
    gbt_progress now = gbt_trainer_progress(trainer);
    CHECK(now.first_round == 1 && now.final_rounds == 3);
    gbt_trainer_free(trainer);
    gbt_model_free(checkpoint);
    gbt_data_free(data);
}

static int squared_loss(void *user, const gbt_margins *at, float *gradients, float *hessians) {
    (void)user;
    for (size_t i = 0; i < at->rows * at->outputs; i++) {
        gradients[i] = at->margins[i] - at->labels[i];
        hessians[i] = 1;
    }
    return !at->data || at->label_columns != 1 || at->weights;
}

static int last_margin(void *user, const gbt_margins *at, double *value) {
    (void)user;
    *value = at->margins[at->rows - 1];
    return 0;
}

static int note_score_and_stop(void *user, const gbt_progress *progress) {
    *(double *)user = progress->scores[progress->score_count - 1].value;
    return 1;
}

static void callbacks_give_the_loss_the_metric_and_the_end(void) {
    double noted = 0;
    gbt_custom_objective loss = squared_loss;
    gbt_custom_metric metric = {.name = "last", .evaluate = last_margin, .maximised = 1};
    gbt_params params = stump_params();
    params.num_round = 5;
    params.custom_objective = loss;
    params.custom_metrics = &metric;
    params.custom_metric_count = 1;
    params.on_round = note_score_and_stop;
    params.user = &noted;
    gbt_data *data = sample_data();
    gbt_model *model = gbt_train(&params, data, data, &error);
    CHECK(noted == 8 && gbt_model_round_count(model) == 1);
    CHECK(is_the_stump(model));
    gbt_data_free(data);
}

static void cross_validation_keeps_groups_and_strata(void) {
    static const int64_t groups[ROWS] = {1, 2, 1, 2, 1, 2, 1, 2};
    gbt_data *data = sample_data();
    gbt_params params = halving_params();
    gbt_cv_options options = {.folds = 2, .group_ids = groups};
    gbt_cv *cv = gbt_cross_validate(&params, data, &options, &error);
    CHECK(gbt_cv_fold_of(cv, 0) == gbt_cv_fold_of(cv, 6));
    CHECK(gbt_cv_fold_of(cv, 0) != gbt_cv_fold_of(cv, 1));
    gbt_cv_free(cv);

    options = (gbt_cv_options){.folds = 4, .stratified = 1};
    cv = gbt_cross_validate(&params, data, &options, &error);
    gbt_progress end = gbt_cv_progress(cv);
    CHECK(end.rounds == 3 && is(end.scores[0].set, "train") && is(end.scores[1].set, "test"));
    CHECK(end.history[0] == 2 && end.deviations[0] == 0);
    gbt_cv_free(cv);
    gbt_data_free(data);
}

static void run_training_tests(void) {
    RUN(a_trainer_steps_and_reports);
    RUN(a_checkpoint_is_resumed);
    RUN(callbacks_give_the_loss_the_metric_and_the_end);
    RUN(cross_validation_keeps_groups_and_strata);
}
