#include "boosting.h"

gbt_booster *booster_on(const char *settings, const gbt_data *data, const gbt_model *start) {
    gbt_params params = params_from(settings);
    gbt_error error;
    gbt_booster *booster = gbt_booster_create(&params, start, &error);
    CHECK_OK(error);
    attach(booster, data, GBT_FOR_TRAINING);
    return booster;
}

void attach(gbt_booster *booster, const gbt_data *data, gbt_data_use use) {
    gbt_error error;
    gbt_booster_attach(booster, data, use, &error);
    CHECK_OK(error);
}

void set_params(gbt_booster *booster, const char *settings) {
    gbt_params params = params_from(settings);
    gbt_error error;
    gbt_booster_set_params(booster, &params, &error);
    CHECK_OK(error);
}

void boost(gbt_booster *booster, const gbt_data *data, int rounds) {
    for (int round = 0; round < rounds; round++) {
        gbt_error error;
        gbt_booster_update(booster, data, NULL, &error);
        CHECK_OK(error);
    }
}

int always_pause(void *user) {
    (void)user;
    return 1;
}

bool take_step(gbt_booster *booster, const gbt_data *data) {
    size_t rounds = gbt_booster_round_count(booster);
    gbt_update_options options = {.should_pause = always_pause};
    gbt_error error;
    gbt_booster_update(booster, data, &options, &error);
    return !CHECK_OK(error) || gbt_booster_round_count(booster) > rounds;
}

double score_of(gbt_booster *booster, const gbt_data *data, const char *metric) {
    gbt_evaluation result = {"", 0};
    gbt_error error;
    gbt_booster_evaluate(booster, data, metric, &result, &error);
    CHECK_OK(error);
    return result.value;
}

bool has_model(const gbt_booster *booster, const gbt_model *want) {
    gbt_error error;
    gbt_model *got = gbt_booster_model(booster, NULL, &error);
    bool same = CHECK_OK(error) && want && same_bytes(got, want);
    gbt_model_free(got);
    return same;
}

bool same_models(const gbt_booster *a, const gbt_booster *b) {
    gbt_model *model = gbt_booster_model(b, NULL, NULL);
    bool same = has_model(a, model);
    gbt_model_free(model);
    return same;
}

gbt_model *continued(const char *settings, const gbt_data *data, const gbt_model *start) {
    gbt_params params = params_from(settings);
    gbt_trainer_options options = {.start = start};
    gbt_trainer *trainer = finished_trainer(&params, data, &options);
    gbt_model *model = gbt_trainer_model(trainer, NULL);
    gbt_trainer_free(trainer);
    return model;
}
