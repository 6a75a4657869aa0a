/* A booster's rounds: whole, paused, cancelled, failed, and from the caller's gradients. */
#include "recipes.h"

#include <math.h>
#include <string.h>

static void updates_give_the_bytes_of_gbt_train(void) {
    gbt_model *want = trained(settings_with("num_round=4"), train);
    gbt_booster *booster = booster_on(settings_with("num_round=4"), train, NULL);
    boost(booster, train, 4);
    CHECK(gbt_booster_round_count(booster) == 4);
    CHECK(has_model(booster, want));
    gbt_booster_free(booster);
    gbt_model_free(want);
}

static void the_start_model_is_copied_and_continued(void) {
    gbt_model *start = trained(settings_with("num_round=2"), train);
    gbt_model *want = continued(settings_with("num_round=2"), fresh, start);
    gbt_params params = params_from(settings_with("num_round=2"));
    gbt_booster *booster = gbt_booster_create(&params, start, NULL);
    CHECK(gbt_booster_round_count(booster) == 2 && has_model(booster, start));
    gbt_model_free(start);
    attach(booster, fresh, GBT_FOR_TRAINING);
    boost(booster, fresh, 2);
    CHECK(has_model(booster, want));
    gbt_booster_free(booster);
    gbt_model_free(want);
}

static void pauses_do_not_change_the_model(void) {
    gbt_booster *whole = booster_on(settings_with(""), train, NULL);
    gbt_booster *paused = booster_on(settings_with(""), train, NULL);
    for (int round = 0; round < 3; round++) {
        int pauses = 0;
        while (!take_step(paused, train)) {
            pauses++;
            CHECK(same_models(paused, whole));
        }
        CHECK(pauses >= 3);
        boost(whole, train, 1);
    }
    CHECK(same_models(paused, whole));
    gbt_booster_free(paused);
    gbt_booster_free(whole);
}

/* Returns whether the round was still open after that many steps. */
static bool cancel_after(gbt_booster *booster, int steps) {
    for (int step = 0; step < steps; step++) {
        if (take_step(booster, train)) {
            return false;
        }
    }
    gbt_booster_cancel_round(booster);
    return true;
}

static void a_cancelled_round_leaves_no_trace(void) {
    gbt_booster *plain = booster_on(settings_with(""), train, NULL);
    gbt_booster *cancelled = booster_on(settings_with(""), train, NULL);
    attach(cancelled, valid, GBT_FOR_EVALUATION);
    boost(plain, train, 2);
    boost(cancelled, train, 2);
    double valid_score = score_of(cancelled, valid, NULL);
    for (int steps = 1; cancel_after(cancelled, steps); steps++) {
        CHECK(same_models(cancelled, plain));
        CHECK_NEAR(score_of(cancelled, train, NULL), score_of(plain, train, NULL), 0);
        CHECK_NEAR(score_of(cancelled, valid, NULL), valid_score, 0);
    }
    boost(plain, train, 1);
    CHECK(same_models(cancelled, plain));
    gbt_booster_free(cancelled);
    gbt_booster_free(plain);
}

static void a_paused_round_refuses_what_needs_the_cache(void) {
    gbt_params params = params_from("");
    gbt_booster *booster = booster_on("", train, NULL);
    attach(booster, fresh, GBT_FOR_TRAINING);
    take_step(booster, train);
    gbt_evaluation score;
    float out[ROWS];
    gbt_error errors[4];
    gbt_booster_set_params(booster, &params, &errors[0]);
    gbt_booster_attach(booster, valid, GBT_FOR_EVALUATION, &errors[1]);
    gbt_booster_evaluate(booster, train, NULL, &score, &errors[2]);
    gbt_booster_predict(booster, train, NULL, out, ROWS, &errors[3]);
    for (size_t i = 0; i < 4; i++) {
        CHECK_ERROR(errors[i], GBT_ERROR_ARGUMENT, "a round is paused");
    }
    gbt_booster_update(booster, fresh, NULL, &errors[0]);
    CHECK_ERROR(errors[0], GBT_ERROR_ARGUMENT, "the paused round trains on other data");

    boost(booster, train, 1);
    gbt_model *want = trained("num_round=1", train);
    gbt_model *got = gbt_booster_model(booster, NULL, NULL);
    CHECK(same_margins(got, want, sample_matrix(&tables[2])));
    gbt_model_free(got);
    gbt_model_free(want);
    gbt_booster_free(booster);
}

static void detaching_cancels_only_a_round_on_that_data(void) {
    gbt_booster *booster = booster_on("", train, NULL);
    attach(booster, fresh, GBT_FOR_TRAINING);
    attach(booster, valid, GBT_FOR_EVALUATION);
    take_step(booster, train);
    take_step(booster, train);
    gbt_booster_detach(booster, valid);
    gbt_error error;
    CHECK(gbt_booster_update(booster, fresh, NULL, &error) == GBT_ERROR_ARGUMENT);
    gbt_booster_detach(booster, train);
    CHECK(gbt_booster_update(booster, fresh, NULL, &error) == GBT_OK);
    CHECK(gbt_booster_round_count(booster) == 1);
    gbt_booster_free(booster);
}

static void update_by_squared_error(gbt_booster *booster) {
    float gradients[ROWS];
    float hessians[ROWS];
    gbt_predict_options margins = {.output = GBT_OUTPUT_MARGIN, .training = 1};
    CHECK(gbt_booster_predict(booster, train, &margins, gradients, ROWS, NULL) == GBT_OK);
    for (size_t row = 0; row < ROWS; row++) {
        gradients[row] -= tables[0].targets[row];
        hessians[row] = 1;
    }
    gbt_update_options options = {.gradients = gradients, .hessians = hessians};
    CHECK(gbt_booster_update(booster, train, &options, NULL) == GBT_OK);
}

static void the_objectives_own_gradients_give_its_model(void) {
    static const char *const settings[] = {"", "rate_drop=0.6", "subsample=0.5",
                                           "tree_method=approx"};
    for (size_t i = 0; i < sizeof settings / sizeof *settings; i++) {
        gbt_booster *built_in = booster_on(settings[i], train, NULL);
        gbt_booster *by_caller = booster_on(settings[i], train, NULL);
        boost(built_in, train, 5);
        for (int round = 0; round < 5; round++) {
            update_by_squared_error(by_caller);
        }
        CHECK(same_models(by_caller, built_in));
        gbt_booster_free(by_caller);
        gbt_booster_free(built_in);
    }
}

/* With no split, each output's leaf is -eta * sum(g) / sum(h). */
static void gradients_are_read_row_by_row(void) {
    static float gradients[MAX_MARGINS];
    static float hessians[MAX_MARGINS];
    static float margins[MAX_MARGINS];
    for (size_t i = 0; i < MAX_MARGINS; i++) {
        gradients[i] = (float)(i % SAMPLE_CLASSES);
        hessians[i] = 2;
    }
    gbt_data *data = labelled(&tables[0], tables[0].classes);
    gbt_booster *booster =
        booster_on("objective=multi:softprob base_score=0 eta=1 lambda=0", data, NULL);
    gbt_update_options given = {.gradients = gradients, .hessians = hessians};
    gbt_predict_options options = {.output = GBT_OUTPUT_MARGIN};
    CHECK(gbt_booster_update(booster, data, &given, NULL) == GBT_OK);
    CHECK(gbt_booster_predict(booster, data, &options, margins, MAX_MARGINS, NULL) == GBT_OK);
    for (size_t i = 0; i < MAX_MARGINS; i++) {
        CHECK_NEAR(margins[i], -gradients[i] / 2, 0);
    }
    gbt_booster_free(booster);
    gbt_data_free(data);
}

static void a_failed_round_is_cancelled(void) {
    gbt_booster *plain = booster_on("one_drop=1", train, NULL);
    gbt_booster *failed = booster_on("one_drop=1", train, NULL);
    boost(plain, train, 3);
    boost(failed, train, 2);
    float gradients[ROWS] = {[7] = NAN};
    float hessians[ROWS] = {0};
    gbt_update_options options = {.gradients = gradients};
    gbt_error error;
    gbt_booster_update(failed, train, &options, &error);
    CHECK_ERROR(error, GBT_ERROR_ARGUMENT, "both gradients and hessians");
    options.hessians = hessians;
    gbt_booster_update(failed, train, &options, &error);
    CHECK_ERROR(error, GBT_ERROR_DATA, "row 7");
    boost(failed, train, 1);
    CHECK(same_models(failed, plain));
    gbt_booster_free(failed);
    gbt_booster_free(plain);
}

static void a_slice_of_the_model_can_be_had(void) {
    gbt_booster *booster = booster_on("", train, NULL);
    boost(booster, train, 5);
    gbt_copy_options first_two = {.end_round = 2};
    gbt_model *got = gbt_booster_model(booster, &first_two, NULL);
    gbt_model *want = trained("num_round=2", train);
    gbt_booster_free(booster);
    CHECK(same_margins(got, want, sample_matrix(&tables[2])));
    gbt_model_free(want);
    gbt_model_free(got);
}

int main(void) {
    RUN_ON_EACH_RECIPE(updates_give_the_bytes_of_gbt_train);
    RUN_ON_EACH_RECIPE(the_start_model_is_copied_and_continued);
    RUN_ON_EACH_RECIPE(pauses_do_not_change_the_model);
    RUN_ON_EACH_RECIPE(a_cancelled_round_leaves_no_trace);
    RUN_ON_REGRESSION(a_paused_round_refuses_what_needs_the_cache);
    RUN_ON_REGRESSION(detaching_cancels_only_a_round_on_that_data);
    RUN_ON_REGRESSION(the_objectives_own_gradients_give_its_model);
    RUN_ON_REGRESSION(gradients_are_read_row_by_row);
    RUN_ON_REGRESSION(a_failed_round_is_cancelled);
    RUN_ON_REGRESSION(a_slice_of_the_model_can_be_had);
    return test_status();
}
