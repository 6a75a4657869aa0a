/* Runs the manual's pieces of C. docs.mk cuts them out, and each function here gives one the
 * variables that it takes for granted. */
#define _POSIX_C_SOURCE 200809L
#include "check.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const float values[] = {1, 2, 3, 4};
static const float labels[] = {10, 10, 20, 20};
static const size_t rows = 4;

/* One stump that fits `labels` exactly. */
static gbt_model *train_stump(gbt_matrix x) {
    gbt_params params = gbt_default_params();
    params.num_round = 1;
    params.eta = 1;
    params.lambda = 0;
    gbt_error error;
    gbt_data *data = gbt_data_create(x, labels, NULL, &error);
    gbt_model *model = data ? gbt_train(&params, data, NULL, &error) : NULL;
    CHECK_OK(error);
    gbt_data_free(data);
    return model;
}

static float answer(const gbt_model *model, gbt_matrix x, size_t row) {
    float answers[4] = {0};
    CHECK(gbt_predict(model, x, NULL, answers, rows, NULL) == GBT_OK);
    return answers[row];
}

static void fields_of_structs_are_columns(void) {
    const struct {
        uint8_t level;
        float speed;
    } units[] = {{1, 5}, {255, 5}, {3, 5}, {4, 5}};
    const size_t unit_count = rows;
#include "data_2.inc"
    /* No one split parts these rows unless 255 is missing. */
    gbt_model *model = train_stump(x);
    CHECK(answer(model, x, 1) == 10 && answer(model, x, 2) == 20);
    CHECK(gbt_model_tree(model, 0).node_count == 3);
    gbt_model_free(model);
}

static void columns_take_roles(void) {
    gbt_error error;
#include "data_1.inc"
    CHECK_OK(error);
    CHECK(data && gbt_table_describe(table).x.columns == 6);
    gbt_data_free(data);
    gbt_table_free(table);
}

static void a_model_passes_through_files_and_memory(void) {
    gbt_matrix x = gbt_dense(values, rows, 1);
    gbt_model *stump = train_stump(x);
    gbt_error error;
    gbt_model_save(stump, "model.json", &error);
    static char bytes[4096];
#include "models_1.inc"
    CHECK_OK(error);
    CHECK(answer(again, x, 3) == 20 && access("model.gbt", R_OK) == 0);
    gbt_model_free(again);
    gbt_model_free(model);
    gbt_model_free(stump);
}

static void an_output_file_is_committed(void) {
    gbt_error error;
#include "output-files_1.inc"
    CHECK(CHECK_OK(error) && access("scores.csv", R_OK) == 0);
}

static void margins_are_predicted(void) {
    const size_t columns = 1;
    gbt_model *model = train_stump(gbt_dense(values, rows, 1));
#include "prediction_1.inc"
    CHECK(count == rows && margins[0] == 10 && margins[3] == 20);
    free(margins);
    gbt_model_free(model);
}

static void a_predictor_is_asked_for(void) {
    gbt_model *model = train_stump(gbt_dense(values, rows, 1));
    gbt_predict_options options = {0};
    gbt_error error;
#include "prediction_2.inc"
#ifdef GBT_USE_HIP
    CHECK(options.predictor || error.status == GBT_ERROR_DEVICE);
#else
    CHECK_ERROR(error, GBT_ERROR_UNSUPPORTED, "GBT_USE_HIP");
#endif
    gbt_predictor_free(options.predictor);
    gbt_model_free(model);
}

static void a_matrix_in_device_memory_is_not_read_by_the_cpu(void) {
    const size_t columns = 1;
    const float *device_pointer = values;
    gbt_params params = gbt_default_params();
    gbt_error error;
#include "gpu_1.inc"
    CHECK(data && !model && strstr(error.message, "GPU"));
    gbt_data_free(data);
}

int main(void) {
    RUN(fields_of_structs_are_columns);
    if (!CHECK(chdir("examples") == 0)) {
        return 1;
    }
    RUN(columns_take_roles);
    if (!CHECK(chdir(scratch_path("")) == 0)) {
        return 1;
    }
    RUN(a_model_passes_through_files_and_memory);
    RUN(an_output_file_is_committed);
    RUN(margins_are_predicted);
    RUN(a_predictor_is_asked_for);
    RUN(a_matrix_in_device_memory_is_not_read_by_the_cpu);
    return test_status();
}
