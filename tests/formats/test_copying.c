/* gbt_model_copy: slices of rounds, and attributes. */
#include "saved_model.h"
#include "training.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    ROWS = 200
};

static sample_table table;
static gbt_data *data;
static gbt_model *model;

static gbt_model *with_attribute(const gbt_model *from, const char *name, const char *value) {
    gbt_attribute attribute = {name, value};
    gbt_copy_options options = {.attributes = &attribute, .attribute_count = 1};
    return gbt_model_copy(from, &options, NULL);
}

static void a_linear_model_is_copied_whole(void) {
    gbt_data *numbers = gbt_data_create(sample_matrix(&table), table.targets, NULL, NULL);
    gbt_model *linear = trained("booster=gblinear num_round=2", numbers);
    gbt_model *whole = gbt_model_copy(linear, NULL, NULL);
    CHECK(save_alike(linear, whole, GBT_MODEL_JSON));
    gbt_copy_options first = {.end_round = 1};
    gbt_error error;
    CHECK(!gbt_model_copy(linear, &first, &error));
    CHECK_ERROR(error, GBT_ERROR_UNSUPPORTED, "takes no range");
    CHECK(!gbt_model_copy(linear, &(gbt_copy_options){.round_step = 2}, &error));
    CHECK_ERROR(error, GBT_ERROR_UNSUPPORTED, "takes no round_step");
    gbt_model_free(whole);
    gbt_model_free(linear);
    gbt_data_free(numbers);
}

static void a_slice_predicts_as_its_range_does(void) {
    gbt_copy_options rounds = {.first_round = 1, .end_round = 3};
    gbt_predict_options range = {.first_round = 1, .end_round = 3};
    gbt_model *whole = trained("objective=multi:softprob num_round=4 base_score=0.5", data);
    gbt_model *slice = gbt_model_copy(whole, &rounds, NULL);
    CHECK(gbt_model_round_count(slice) == 2 && gbt_model_tree_count(slice) == 2 * SAMPLE_CLASSES);
    float wanted[ROWS * SAMPLE_CLASSES];
    float *got = predictions_of(slice, sample_matrix(&table), GBT_OUTPUT_VALUE);
    gbt_predict(whole, sample_matrix(&table), &range, wanted, ROWS * SAMPLE_CLASSES, NULL);
    for (size_t i = 0; i < ROWS * SAMPLE_CLASSES; i++) {
        CHECK(got[i] == wanted[i]);
    }
    free(got);
    gbt_model_free(slice);
    gbt_model_free(whole);
}

static void stripping_keeps_what_prediction_needs(void) {
    const gbt_attribute given[] = {{"gbt.missing", "[\"-1\"]"}, {"gbt.history.train-rmse", "1"}};
    gbt_copy_options mark = {.attributes = given, .attribute_count = 2};
    gbt_copy_options strip = {.without_statistics = 1};
    gbt_model *marked = gbt_model_copy(model, &mark, NULL);
    gbt_model *stripped = gbt_model_copy(marked, &strip, NULL);
    CHECK(gbt_model_attribute(stripped, "gbt.missing") &&
          gbt_model_attribute(stripped, "gbt.params"));
    CHECK(!gbt_model_attribute(stripped, "gbt.history.train-rmse"));
    gbt_model_free(stripped);
    gbt_model_free(marked);
}

static void the_first_rounds_are_the_model_of_a_shorter_training(void) {
    gbt_copy_options first = {.end_round = 2};
    gbt_model *stopped = with_attribute(model, "best_iteration", "1");
    gbt_model *slice = gbt_model_copy(stopped, &first, NULL);
    gbt_model *shorter = trained("objective=multi:softprob num_round=2", data);
    CHECK(gbt_model_best_rounds(stopped) == 2 && gbt_model_best_rounds(model) == 4);
    CHECK(save_alike(slice, shorter, GBT_MODEL_JSON));
    gbt_model_free(stopped);
    gbt_model_free(slice);
    gbt_model_free(shorter);
}

static void a_slice_keeps_the_users_attributes(void) {
    gbt_copy_options first = {.end_round = 2};
    gbt_model *noted = with_attribute(model, "best_score_by_hand", "0.9");
    gbt_model *slice = gbt_model_copy(noted, &first, NULL);
    CHECK_TEXT(gbt_model_attribute(slice, "best_score_by_hand"), "0.9");
    gbt_model_free(noted);
    gbt_model_free(slice);
}

static void a_best_iteration_that_is_no_round_means_all(void) {
    const char *values[] = {"", "-1", "4", "1.5", "best"};
    for (size_t i = 0; i < sizeof values / sizeof *values; i++) {
        gbt_model *copy = with_attribute(model, "best_iteration", values[i]);
        CHECK(gbt_model_best_rounds(copy) == 4);
        gbt_model_free(copy);
    }
}

static void sets_and_removes_attributes(void) {
    gbt_model *noted = reloaded(with_attribute(model, "note", "\"é\"\n"));
    gbt_model *plain = with_attribute(noted, "note", NULL);
    CHECK_TEXT(gbt_model_attribute(noted, "note"), "\"é\"\n");
    CHECK(save_alike(plain, model, GBT_MODEL_JSON));
    gbt_model_free(noted);
    gbt_model_free(plain);
}

static void refuses_bad_options(void) {
    const gbt_attribute kept = {"gbt.classes", "[]"};
    const gbt_attribute nameless = {NULL, ""};
    const struct {
        gbt_copy_options options;
        const char *message;
    } cases[] = {
        {{.end_round = 5}, "no range of the model's 4 rounds"},
        {{.attribute_count = 1}, "the attributes pointer is null"},
        {{.attributes = &nameless, .attribute_count = 1}, "an attribute's name is null"},
        {{.attributes = &kept, .attribute_count = 1}, "reserved for model files"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        gbt_error error;
        CHECK(!gbt_model_copy(model, &cases[i].options, &error));
        CHECK_ERROR(error, GBT_ERROR_ARGUMENT, cases[i].message);
    }
}

enum {
    VALUES = ROWS * SAMPLE_CLASSES
};

static void predict_margins(const gbt_model *from, size_t first, size_t end, float *margins) {
    gbt_predict_options range = {
        .output = GBT_OUTPUT_MARGIN, .first_round = first, .end_round = end};
    CHECK(gbt_predict(from, sample_matrix(&table), &range, margins, VALUES, NULL) == GBT_OK);
}

/* The intercepts 0, 1, 2 and 3 are folded into round 0, so a later round predicts without them. */
static void check_every_second_round(const gbt_model *whole, size_t first) {
    gbt_copy_options options = {.first_round = first, .end_round = 5, .round_step = 2};
    gbt_model *slice = gbt_model_copy(whole, &options, NULL);
    CHECK(gbt_model_round_count(slice) == 3 - first);
    float wanted[VALUES];
    float got[VALUES];
    for (size_t i = 0; i < VALUES; i++) {
        wanted[i] = first > 0 ? (float)(i % SAMPLE_CLASSES) : 0;
    }
    for (size_t round = first; round < 5; round += 2) {
        predict_margins(whole, round, round + 1, got);
        for (size_t i = 0; i < VALUES; i++) {
            wanted[i] += got[i];
        }
    }
    predict_margins(slice, 0, 0, got);
    for (size_t i = 0; i < VALUES; i++) {
        CHECK_NEAR(got[i], wanted[i], 1e-5);
    }
    gbt_model_free(slice);
}

static void a_step_keeps_every_nth_round_and_the_intercepts(void) {
    const char *const kinds[] = {"", "rate_drop=0.5 one_drop=1",
                                 "num_parallel_tree=2 subsample=0.7",
                                 "multi_strategy=multi_output_tree"};
    for (size_t i = 0; i < sizeof kinds / sizeof *kinds; i++) {
        char settings[160];
        snprintf(settings, sizeof settings,
                 "objective=multi:softprob base_score=0,1,2,3 max_depth=2 num_round=6 %s",
                 kinds[i]);
        gbt_model *whole = trained(settings, data);
        check_every_second_round(whole, 0);
        check_every_second_round(whole, 1);
        gbt_model_free(whole);
    }
}

static void a_step_past_the_end_keeps_one_round(void) {
    gbt_copy_options leap = {.first_round = 1, .round_step = SIZE_MAX};
    gbt_copy_options second = {.first_round = 1, .end_round = 2};
    gbt_model *stopped = with_attribute(model, "best_iteration", "2");
    gbt_model *got = gbt_model_copy(stopped, &leap, NULL);
    gbt_model *wanted = gbt_model_copy(model, &second, NULL);
    CHECK(save_alike(got, wanted, GBT_MODEL_JSON));
    gbt_model_free(wanted);
    gbt_model_free(got);
    gbt_model_free(stopped);
}

int main(void) {
    table = sample_table_make(ROWS, 1);
    data = labelled(&table, table.classes);
    model = trained("objective=multi:softprob num_round=4", data);
    RUN(a_linear_model_is_copied_whole);
    RUN(a_slice_predicts_as_its_range_does);
    RUN(stripping_keeps_what_prediction_needs);
    RUN(the_first_rounds_are_the_model_of_a_shorter_training);
    RUN(a_slice_keeps_the_users_attributes);
    RUN(a_best_iteration_that_is_no_round_means_all);
    RUN(sets_and_removes_attributes);
    RUN(refuses_bad_options);
    RUN(a_step_keeps_every_nth_round_and_the_intercepts);
    RUN(a_step_past_the_end_keeps_one_round);
    gbt_model_free(model);
    gbt_data_free(data);
    sample_table_free(table);
    return test_status();
}
