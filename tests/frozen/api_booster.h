static gbt_booster *sample_booster(const gbt_data *data) {
    gbt_params params = stump_params();
    params.eta = 0.5;
    gbt_booster *booster = gbt_booster_create(&params, NULL, &error);
    gbt_data_use use = GBT_FOR_TRAINING;
    CHECK(gbt_booster_attach(booster, data, use, &error) == GBT_OK);
    return booster;
}

static void a_booster_takes_new_parameters_and_data(void) {
    gbt_data *data = sample_data();
    gbt_data *later = sample_data();
    gbt_booster *booster = sample_booster(data);
    CHECK(gbt_booster_update(booster, data, NULL, &error) == GBT_OK);
    CHECK(gbt_booster_attach(booster, later, GBT_FOR_EVALUATION, &error) == GBT_OK);
    gbt_evaluation result;
    CHECK(gbt_booster_evaluate(booster, later, "mae", &result, &error) == GBT_OK);
    CHECK(result.value == 2);
    gbt_booster_detach(booster, later);
    gbt_data_free(later);

    gbt_params params = stump_params();
    CHECK(gbt_booster_set_params(booster, &params, &error) == GBT_OK);
    CHECK(gbt_booster_update(booster, data, NULL, &error) == GBT_OK);
    gbt_model *model = gbt_booster_model(booster, NULL, &error);
    CHECK(gbt_booster_round_count(booster) == 2);
    CHECK(predicts_prices(model, gbt_dense(cells, ROWS, COLUMNS)));
    gbt_model_free(model);
    gbt_booster_free(booster);
    gbt_data_free(data);
}

static int pause_if_set(void *user) {
    return *(const int *)user;
}

static void a_booster_takes_gradients_and_pauses(void) {
    static const float ones[ROWS] = {1, 1, 1, 1, 1, 1, 1, 1};
    static const float halfway[ROWS] = {2, 2, 2, 2, 6, 6, 6, 6};
    gbt_data *data = sample_data();
    gbt_booster *booster = sample_booster(data);
    float values[ROWS];
    gbt_predict_options options = {.output = GBT_OUTPUT_MARGIN, .training = 1};
    CHECK(gbt_booster_predict(booster, data, &options, values, ROWS, &error) == GBT_OK);
    for (size_t row = 0; row < ROWS; row++) {
        values[row] -= prices[row];
    }
    int pauses = 1;
    gbt_update_options update = {
        .gradients = values, .hessians = ones, .should_pause = pause_if_set, .user = &pauses};
    CHECK(gbt_booster_update(booster, data, &update, &error) == GBT_OK);
    CHECK(gbt_booster_round_count(booster) == 0);
    gbt_booster_cancel_round(booster);

    pauses = 0;
    CHECK(gbt_booster_update(booster, data, &update, &error) == GBT_OK);
    CHECK(gbt_booster_predict(booster, data, NULL, values, ROWS, &error) == GBT_OK);
    CHECK(same_floats(values, halfway, ROWS));
    gbt_booster_free(booster);
    gbt_data_free(data);
}

static void run_booster_tests(void) {
    RUN(a_booster_takes_new_parameters_and_data);
    RUN(a_booster_takes_gradients_and_pauses);
}
