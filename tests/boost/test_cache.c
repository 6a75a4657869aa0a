/* Attached data: its cached margins are those of the model, whenever it came. */
#include "counting_allocator.h"
#include "recipes.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* A finished model has several intercepts folded into its first leaves, which rounds once more. */
static double rounding(void) {
    return current_recipe->labels == CLASSES ? 1e-5 : 0;
}

static void check_predictions(gbt_booster *booster, const gbt_data *data, const sample_table *table,
                              const gbt_predict_options *options) {
    static float got[MAX_MARGINS * 4];
    static float want[MAX_MARGINS * 4];
    size_t count = sizeof got / sizeof *got;
    memset(got, 0, sizeof got);
    memset(want, 0, sizeof want);
    gbt_model *model = gbt_booster_model(booster, NULL, NULL);
    gbt_error error;
    gbt_booster_predict(booster, data, options, got, count, &error);
    CHECK_OK(error);
    CHECK(gbt_predict(model, sample_matrix(table), options, want, count, NULL) == GBT_OK);
    size_t i = 0;
    while (i < count && CHECK_NEAR(got[i], want[i], rounding())) {
        i++;
    }
    gbt_model_free(model);
}

static void the_cache_predicts_as_the_model_does(void) {
    gbt_predict_options margins = {.output = GBT_OUTPUT_MARGIN};
    gbt_booster *booster = booster_on(settings_with(""), train, NULL);
    attach(booster, valid, GBT_FOR_EVALUATION);
    for (int round = 0; round < 4; round++) {
        boost(booster, train, 1);
        check_predictions(booster, train, &tables[0], NULL);
        check_predictions(booster, valid, &tables[2], &margins);
        check_predictions(booster, fresh, &tables[1], NULL);
    }
    gbt_booster_free(booster);
}

static void ranges_and_leaves_come_from_the_model(void) {
    gbt_booster *booster = booster_on("", train, NULL);
    boost(booster, train, 4);
    gbt_predict_options options[] = {{.first_round = 1},
                                     {.end_round = 2},
                                     {.output = GBT_OUTPUT_LEAF},
                                     {.base_margin = tables[0].flags}};
    for (size_t i = 0; i < sizeof options / sizeof *options; i++) {
        check_predictions(booster, train, &tables[0], &options[i]);
    }
    gbt_booster_free(booster);
}

static void scores_are_the_trainers_whenever_the_data_came(void) {
    gbt_params params = params_from(settings_with("num_round=4"));
    gbt_valid_set set = {"valid", valid};
    gbt_trainer_options options = {.valid = &set, .valid_count = 1};
    gbt_trainer *trainer = finished_trainer(&params, train, &options);
    const double *want = gbt_trainer_progress(trainer).history;

    gbt_booster *early = gbt_booster_create(&params, NULL, NULL);
    gbt_booster *late = booster_on(settings_with("num_round=4"), train, NULL);
    attach(early, valid, GBT_FOR_EVALUATION);
    attach(early, train, GBT_FOR_TRAINING);
    for (int round = 0; round < 4; round++) {
        boost(early, train, 1);
        CHECK_NEAR(score_of(early, valid, NULL), want[round], 0);
    }
    boost(late, train, 4);
    attach(late, valid, GBT_FOR_EVALUATION);
    CHECK_NEAR(score_of(late, valid, NULL), want[3], 0);
    CHECK(same_models(early, late));
    gbt_booster_free(late);
    gbt_booster_free(early);
    gbt_trainer_free(trainer);
}

static void fresh_rows_give_the_model_of_continued_training(void) {
    gbt_model *model = trained(settings_with("num_round=1"), train);
    gbt_booster *booster = booster_on(settings_with("num_round=1"), train, NULL);
    boost(booster, train, 1);
    attach(booster, fresh, GBT_FOR_EVALUATION);
    score_of(booster, fresh, NULL);
    attach(booster, fresh, GBT_FOR_TRAINING);
    for (int round = 0; round < 3; round++) {
        const gbt_data *data = round % 2 ? train : fresh;
        gbt_model *next = continued(settings_with("num_round=1"), data, model);
        gbt_model_free(model);
        model = next;
        boost(booster, data, 1);
    }
    CHECK(has_model(booster, model));
    gbt_booster_free(booster);
    gbt_model_free(model);
}

static void any_metric_can_be_asked_for(void) {
    gbt_data *flags = labelled_in_queries(&tables[0], tables[0].flags);
    gbt_booster *booster =
        booster_on("objective=binary:logistic eval_metric=rmse,error", flags, NULL);
    boost(booster, flags, 2);
    gbt_model *model = gbt_booster_model(booster, NULL, NULL);
    static const char *const metrics[] = {"logloss", "ndcg@3", "map", "error@0.7"};
    gbt_evaluation score;
    for (size_t i = 0; i < sizeof metrics / sizeof *metrics; i++) {
        CHECK(gbt_evaluate(model, flags, metrics[i], NULL, &score, NULL) == GBT_OK);
        CHECK_NEAR(score_of(booster, flags, metrics[i]), score.value, 0);
    }
    CHECK(gbt_booster_evaluate(booster, flags, NULL, &score, NULL) == GBT_OK);
    CHECK_TEXT(score.metric, "error");
    gbt_error error;
    gbt_booster_evaluate(booster, flags, "fancy", &score, &error);
    CHECK_ERROR(error, GBT_ERROR_PARAMETER, "fancy");
    gbt_model_free(model);
    gbt_booster_free(booster);
    gbt_data_free(flags);
}

static void a_start_model_answers_before_any_training_data(void) {
    gbt_model *start = trained("num_round=3", train);
    gbt_params params = params_from("");
    gbt_booster *booster = gbt_booster_create(&params, start, NULL);
    attach(booster, valid, GBT_FOR_EVALUATION);
    double want = rmse_of(start, sample_matrix(&tables[2]), tables[2].targets);
    CHECK_NEAR(score_of(booster, valid, NULL), want, 1e-6);
    check_predictions(booster, valid, &tables[2], NULL);
    gbt_booster_free(booster);
    gbt_model_free(start);
}

static void without_a_name_the_metric_is_the_last_or_the_objectives(void) {
    gbt_model *start = trained("num_round=1", train);
    const char *const cases[][2] = {{"eval_metric=rmse,mae", "mae"},
                                    {"disable_default_eval_metric=1", "rmse"}};
    for (size_t i = 0; i < 2; i++) {
        gbt_params params = params_from(cases[i][0]);
        gbt_booster *booster = gbt_booster_create(&params, start, NULL);
        for (int use = GBT_FOR_EVALUATION; use <= GBT_FOR_TRAINING; use++) {
            gbt_evaluation score = {"", 0};
            attach(booster, valid, (gbt_data_use)use);
            CHECK(gbt_booster_evaluate(booster, valid, NULL, &score, NULL) == GBT_OK);
            CHECK_TEXT(score.metric, cases[i][1]);
        }
        gbt_booster_free(booster);
    }
    gbt_model_free(start);
}

static void the_datas_base_margins_are_used(void) {
    gbt_data_options options = {.features = sample_features(), .base_margin = tables[2].amounts};
    gbt_data *offset =
        gbt_data_create(sample_matrix(&tables[2]), tables[2].targets, &options, NULL);
    gbt_booster *booster = booster_on("", train, NULL);
    boost(booster, train, 2);
    gbt_model *model = gbt_booster_model(booster, NULL, NULL);
    gbt_predict_options given = {.base_margin = tables[2].amounts};
    float want[ROWS];
    float got[ROWS];
    CHECK(gbt_predict(model, sample_matrix(&tables[2]), &given, want, ROWS, NULL) == GBT_OK);
    for (int attached = 0; attached < 2; attached++) {
        CHECK(gbt_booster_predict(booster, offset, NULL, got, ROWS, NULL) == GBT_OK);
        for (size_t row = 0; row < ROWS; row++) {
            CHECK_NEAR(got[row], want[row], 0);
        }
        attach(booster, offset, GBT_FOR_EVALUATION);
    }
    gbt_model_free(model);
    gbt_booster_free(booster);
    gbt_data_free(offset);
}

static void data_must_be_attached_for_its_use(void) {
    gbt_params params = params_from("");
    gbt_booster *booster = gbt_booster_create(&params, NULL, NULL);
    gbt_evaluation score;
    gbt_error error;
    CHECK(!gbt_booster_model(booster, NULL, &error));
    CHECK_ERROR(error, GBT_ERROR_ARGUMENT, "no model yet");
    gbt_booster_attach(booster, train, (gbt_data_use)7, &error);
    CHECK_ERROR(error, GBT_ERROR_ARGUMENT, "7 is not a gbt_data_use");
    attach(booster, train, GBT_FOR_TRAINING);
    attach(booster, valid, GBT_FOR_EVALUATION);
    gbt_booster_update(booster, valid, NULL, &error);
    CHECK_ERROR(error, GBT_ERROR_ARGUMENT, "not attached with GBT_FOR_TRAINING");
    gbt_booster_detach(booster, valid);
    gbt_booster_evaluate(booster, valid, NULL, &score, &error);
    CHECK_ERROR(error, GBT_ERROR_ARGUMENT, "not attached");
    float out[ROWS];
    gbt_booster_predict(booster, train, NULL, out, ROWS - 1, &error);
    CHECK_ERROR(error, GBT_ERROR_ARGUMENT, "room for 299 floats, but needs 300");
    gbt_booster_free(booster);
}

static void refused_data_leaves_no_trace(void) {
    tables[1].values[5 * SAMPLE_COLUMNS] = INFINITY;
    gbt_data *narrow =
        gbt_data_create(gbt_dense(tables[0].values, 9, 2), tables[0].flags, NULL, NULL);
    gbt_params params = params_from("num_round=2");
    gbt_booster *booster = gbt_booster_create(&params, NULL, NULL);
    gbt_error error;
    for (int round = 0; round < 2; round++) {
        gbt_booster_attach(booster, fresh, GBT_FOR_TRAINING, &error);
        CHECK_ERROR(error, GBT_ERROR_DATA, "row 5");
        attach(booster, train, GBT_FOR_TRAINING);
        CHECK(gbt_booster_attach(booster, narrow, GBT_FOR_EVALUATION, NULL) == GBT_ERROR_DATA);
        boost(booster, train, 1);
    }
    gbt_model *want = trained("num_round=2", train);
    CHECK(has_model(booster, want));
    gbt_model_free(want);
    gbt_booster_free(booster);
    gbt_data_free(narrow);
}

static void detached_data_gives_all_its_memory_back(void) {
    byte_counts counts;
    gbt_params params = params_from(settings_with("nthread=1"));
    params.allocator = counting_allocator(&counts);
    gbt_booster *booster = gbt_booster_create(&params, NULL, NULL);
    attach(booster, train, GBT_FOR_TRAINING);
    boost(booster, train, 1);
    gbt_booster_detach(booster, train);
    /* The next attach moves the position bias into an attribute, once. */
    attach(booster, train, GBT_FOR_TRAINING);
    score_of(booster, train, NULL);
    gbt_booster_detach(booster, train);
    size_t without_data = counts.live;
    for (int batch = 0; batch < 3; batch++) {
        attach(booster, fresh, GBT_FOR_TRAINING);
        score_of(booster, fresh, NULL);
        CHECK(counts.live > without_data);
        gbt_booster_detach(booster, fresh);
        CHECK_NEAR((double)counts.live, (double)without_data, 0);
    }
    gbt_booster_free(booster);
    CHECK(counts.live == 0);
}

int main(void) {
    RUN_ON_EACH_RECIPE(the_cache_predicts_as_the_model_does);
    RUN_ON_EACH_RECIPE(scores_are_the_trainers_whenever_the_data_came);
    RUN_ON_EACH_RECIPE(fresh_rows_give_the_model_of_continued_training);
    RUN_ON_REGRESSION(ranges_and_leaves_come_from_the_model);
    RUN_ON_REGRESSION(any_metric_can_be_asked_for);
    RUN_ON_REGRESSION(a_start_model_answers_before_any_training_data);
    RUN_ON_REGRESSION(without_a_name_the_metric_is_the_last_or_the_objectives);
    RUN_ON_REGRESSION(the_datas_base_margins_are_used);
    RUN_ON_REGRESSION(data_must_be_attached_for_its_use);
    RUN_ON_REGRESSION(refused_data_leaves_no_trace);
    RUN_ON_EACH_RECIPE(detached_data_gives_all_its_memory_back);
    return test_status();
}
