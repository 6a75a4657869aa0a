/* What the prediction calls promise besides their numbers: sizes, refusals, memory and threads. */
#include "check.h"
#include "random_model.h"

#include <stdlib.h>

enum {
    ROWS = 2000,
    FEATURES = 4,
    ROUNDS = 20,
    CLASSES = 3,
    TREES = ROUNDS * CLASSES
};

static const model_shape shape = {.features = FEATURES,
                                  .rounds = ROUNDS,
                                  .leaves = 16,
                                  .depth = 5,
                                  .categories = 9,
                                  .classes = CLASSES,
                                  .objective = "multi:softmax"};
static gbt_model *model;
static float *rows;
static float out[ROWS];

static void sizes_follow_the_kind_of_output(void) {
    gbt_predict_options options = {.output = GBT_OUTPUT_MARGIN};
    CHECK(gbt_predict_out_count(model, 7, NULL) == 7);
    CHECK(gbt_predict_out_count(model, 7, &options) == (size_t)7 * CLASSES);
    CHECK(gbt_predict_out_count(model, SIZE_MAX / 2, &options) == SIZE_MAX);
    options.output = GBT_OUTPUT_LEAF;
    CHECK(gbt_predict_out_count(model, 7, &options) == (size_t)7 * TREES);
    options.first_round = ROUNDS - 2;
    CHECK(gbt_predict_out_count(model, 7, &options) == (size_t)7 * 2 * CLASSES);
    options.end_round = ROUNDS + 1;
    CHECK(gbt_predict_out_count(model, 7, &options) == 0);
    CHECK(gbt_predict_out_count(NULL, 7, NULL) == 0);
}

/* Both calls fail with the same message, and write nothing. */
static void check_refusal(const gbt_model *asked, size_t columns, gbt_predict_options options,
                          size_t room, const char *message) {
    gbt_error error;
    out[0] = -7;
    gbt_matrix x = gbt_dense(rows, 1, columns);
    CHECK(gbt_predict(asked, x, &options, out, room, &error) == GBT_ERROR_ARGUMENT);
    CHECK_ERROR(error, GBT_ERROR_ARGUMENT, message);
    CHECK(gbt_predict_row(asked, rows, columns, &options, out, room, &error) == GBT_ERROR_ARGUMENT);
    CHECK_ERROR(error, GBT_ERROR_ARGUMENT, message);
    CHECK(gbt_predict_row(asked, rows, columns, &options, out, room, NULL) == GBT_ERROR_ARGUMENT);
    CHECK(out[0] == -7);
}

static void a_wrong_width_is_refused(void) {
    gbt_predict_options none = {0};
    check_refusal(model, FEATURES - 1, none, ROWS, "takes 4 columns, but was given 3");
    check_refusal(model, FEATURES + 1, none, ROWS, "takes 4 columns, but was given 5");
}

static void too_little_room_is_refused(void) {
    gbt_predict_options margins = {.output = GBT_OUTPUT_MARGIN};
    check_refusal(model, FEATURES, margins, CLASSES - 1, "room for 2 floats, but needs 3");
    gbt_error error;
    gbt_predict(model, gbt_dense(rows, 10, FEATURES), &margins, out, 29, &error);
    CHECK_ERROR(error, GBT_ERROR_ARGUMENT, "needs 30: 3 for each of 10 rows");
}

static void bad_options_are_refused(void) {
    check_refusal(model, FEATURES, (gbt_predict_options){.end_round = ROUNDS + 1}, ROWS,
                  "end_round 21 are no range of the model's 20 rounds");
    check_refusal(model, FEATURES, (gbt_predict_options){.first_round = 3, .end_round = 2}, ROWS,
                  "first_round 3");
    check_refusal(model, FEATURES, (gbt_predict_options){.output = (gbt_output)3}, ROWS,
                  "not a gbt_output");
}

static void null_pointers_are_refused(void) {
    gbt_error error;
    check_refusal(NULL, FEATURES, (gbt_predict_options){0}, ROWS, "the model is null");
    gbt_predict_row(model, NULL, FEATURES, NULL, out, 1, &error);
    CHECK_ERROR(error, GBT_ERROR_ARGUMENT, "the row is null");
    gbt_predict_row(model, rows, FEATURES, NULL, NULL, 1, &error);
    CHECK_ERROR(error, GBT_ERROR_ARGUMENT, "out is null");
    gbt_predict(model, gbt_dense(NULL, 1, FEATURES), NULL, out, 1, &error);
    CHECK_ERROR(error, GBT_ERROR_ARGUMENT, "is null");
}

static void no_rows_need_no_room(void) {
    gbt_error error;
    gbt_predict(model, gbt_dense(NULL, 0, FEATURES), NULL, NULL, 0, &error);
    CHECK_OK(error);
}

static void half_a_billion_sparse_columns_take_little_memory(void) {
    gbt_model *wide = random_model(&(model_shape){
        .features = 500000000, .spacing = 100000000, .rounds = 9, .leaves = 30, .depth = 9});
    const int32_t starts[] = {0, 2, 2};
    const int32_t indices[] = {5, 400000000};
    const float values[] = {1, 2};
    gbt_sparse arrays = {starts, GBT_I32, indices, GBT_I32, values, GBT_F32};
    gbt_allocator limited = {.limit = 100000};
    gbt_predict_options options = {.allocator = &limited};
    gbt_error error;
    gbt_predict(wide, gbt_csr(arrays, 2, 500000000), &options, out, 2, &error);
    CHECK(CHECK_OK(error) && out[0] != out[1]);
    gbt_model_free(wide);
}

static void a_predictor_serves_its_own_model_alone(void) {
    float want[9];
    gbt_error error;
    gbt_matrix x = gbt_dense(rows, 9, FEATURES);
    gbt_predict_options options = {
        .predictor = gbt_predictor_create(model, (gbt_device){GBT_CPU, 0}, NULL, NULL)};
    gbt_predict(model, x, NULL, want, 9, NULL);
    gbt_predict(model, x, &options, out, 9, &error);
    CHECK(CHECK_OK(error) && same_floats(out, want, 9));
    gbt_model *twin = random_model(&shape);
    gbt_predict(twin, x, &options, out, 9, &error);
    CHECK_ERROR(error, GBT_ERROR_ARGUMENT, "made from another model");
    gbt_model_free(twin);
    gbt_predictor_free(options.predictor);

    CHECK(!gbt_predictor_create(NULL, (gbt_device){GBT_CPU, 0}, NULL, &error));
    CHECK_ERROR(error, GBT_ERROR_ARGUMENT, "the model is null");
    CHECK(!gbt_predictor_create(model, (gbt_device){GBT_GPU, -1}, NULL, &error));
    CHECK_ERROR(error, GBT_ERROR_PARAMETER, "index -1");
}

static void run_backwards(void *user, void (*job)(void *, int), void *context, int count) {
    for (int index = count - 1; index >= 0; index--) {
        ++*(int *)user;
        job(context, index);
    }
}

static void only_a_large_batch_goes_to_the_job_system(void) {
    static float want[ROWS];
    int jobs_run = 0;
    gbt_jobs jobs = {run_backwards, &jobs_run};
    gbt_predict_options options = {.nthread = 3, .jobs = &jobs};
    CHECK(gbt_predict(model, gbt_dense(rows, 1, FEATURES), &options, out, ROWS, NULL) == GBT_OK);
    CHECK(jobs_run == 0);
    gbt_predict(model, gbt_dense(rows, ROWS, FEATURES), &options, out, ROWS, NULL);
    CHECK(jobs_run == 3);
    gbt_predict(model, gbt_dense(rows, ROWS, FEATURES), NULL, want, ROWS, NULL);
    CHECK(same_floats(out, want, ROWS));
}

static void the_first_of_equally_likely_classes_wins(void) {
    gbt_model *classifier = random_model(&(model_shape){.features = 1,
                                                        .rounds = 1,
                                                        .leaves = 2,
                                                        .depth = 1,
                                                        .classes = 3,
                                                        .objective = "multi:softmax"});
    const float row = 0;
    const float margins[] = {1, 2, 2};
    gbt_predict_options no_trees = {.first_round = 1, .base_margin = margins};
    float classes[2] = {0, 0};
    gbt_predict_row(classifier, &row, 1, &no_trees, &classes[0], 1, NULL);
    gbt_predict(classifier, gbt_dense(&row, 1, 1), &no_trees, &classes[1], 1, NULL);
    CHECK(classes[0] == 1 && classes[1] == 1);
    gbt_model_free(classifier);
}

int main(void) {
    model = random_model(&shape);
    rows = random_rows(&shape, ROWS);
    RUN(sizes_follow_the_kind_of_output);
    RUN(a_wrong_width_is_refused);
    RUN(too_little_room_is_refused);
    RUN(bad_options_are_refused);
    RUN(null_pointers_are_refused);
    RUN(no_rows_need_no_room);
    RUN(half_a_billion_sparse_columns_take_little_memory);
    RUN(a_predictor_serves_its_own_model_alone);
    RUN(only_a_large_batch_goes_to_the_job_system);
    RUN(the_first_of_equally_likely_classes_wins);
    free(rows);
    gbt_model_free(model);
    return test_status();
}
