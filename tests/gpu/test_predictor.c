/* A predictor on the GPU gives the CPU's bits, for every kind of result and of model. */

#include "both_devices.h"
#include "device_memory.h"
#include "random_model.h"

#include <stdlib.h>

#define ROWS GPU_ROWS(140)
#define EXPLAINED_ROWS ((size_t)70)

typedef gbt_status (*predict_function)(const gbt_model *, gbt_matrix, const gbt_predict_options *,
                                       float *, size_t, gbt_error *);

static const gbt_device first_gpu = {GBT_GPU, 0};

typedef struct fixture {
    gbt_model *model;
    gbt_predictor *predictor;
    float *rows, *base_margin;
    size_t columns;
} fixture;

/* Frees the matrix. */
static void check_in_device_memory(const fixture *t, predict_function predict,
                                   gbt_predict_options options, gbt_matrix x, const float *want,
                                   size_t count) {
    float *got = calloc(count, sizeof *got);
    float *margins =
        device_copy_of(t->base_margin, x.rows * gbt_model_output_count(t->model) * sizeof(float));
    float *out = device_copy_of(got, count * sizeof *got);
    x.device = first_gpu;
    options.base_margin = options.base_margin ? margins : NULL;
    gbt_error error;
    predict(t->model, x, &options, out, count, &error);
    CHECK(CHECK_OK(error) && !device_read(got, out, count * sizeof *got) &&
          same_floats(got, want, count));
    device_free(out);
    device_free(margins);
    device_free_matrix(x);
    free(got);
}

static void check_results(const fixture *t, predict_function predict, gbt_predict_options options) {
    size_t rows = predict == gbt_shap ? EXPLAINED_ROWS : ROWS;
    size_t count = (predict == gbt_shap ? gbt_shap_out_count
                                        : gbt_predict_out_count)(t->model, rows, &options);
    float *want = calloc(count, sizeof *want);
    gbt_matrix dense = gbt_dense(t->rows, rows, t->columns);
    gbt_matrix sparse = sparse_rows(t->rows, rows, t->columns,
                                    options.base_margin ? GBT_LAYOUT_CSC : GBT_LAYOUT_CSR);
    CHECK(predict(t->model, dense, &options, want, count, NULL) == GBT_OK);
    options.predictor = t->predictor;
    for (int is_sparse = 0; is_sparse < 2; is_sparse++) {
        float *got = calloc(count, sizeof *got);
        gbt_error error;
        predict(t->model, is_sparse ? sparse : dense, &options, got, count, &error);
        CHECK(CHECK_OK(error) && same_floats(got, want, count));
        free(got);
    }
    dense.values = device_copy_of(t->rows, rows * t->columns * sizeof(float));
    check_in_device_memory(t, predict, options, dense, want, count);
    if (predict == gbt_predict || options.base_margin) {
        check_in_device_memory(t, predict, options, device_copy_of_sparse(sparse), want, count);
    }
    free((void *)sparse.starts);
    free(want);
}

static void check_shape(model_shape shape) {
    gbt_error error;
    fixture t = {random_model(&shape), NULL, random_rows(&shape, ROWS), NULL, shape.features};
    t.predictor = gbt_predictor_create(t.model, first_gpu, NULL, &error);
    CHECK_OK(error);
    size_t margins = ROWS * gbt_model_output_count(t.model);
    t.base_margin = calloc(margins, sizeof *t.base_margin);
    for (size_t i = 0; i < margins; i++) {
        t.base_margin[i] = (float)(i % 11) / 3;
    }
    size_t later = shape.linear ? 0 : 1;
    check_results(&t, gbt_predict, (gbt_predict_options){0});
    check_results(&t, gbt_predict,
                  (gbt_predict_options){.output = GBT_OUTPUT_MARGIN,
                                        .first_round = later,
                                        .base_margin = t.base_margin});
    if (!shape.linear) {
        check_results(&t, gbt_predict,
                      (gbt_predict_options){.output = GBT_OUTPUT_LEAF, .first_round = later});
    }
    check_results(&t, gbt_shap,
                  (gbt_predict_options){.first_round = later, .base_margin = t.base_margin});
    check_results(&t, gbt_shap, (gbt_predict_options){.shap = GBT_SHAP_APPROXIMATE});
    if (shape.features < 20) {
        check_results(&t, gbt_shap, (gbt_predict_options){.shap = GBT_SHAP_INTERACTIONS});
    }
    gbt_predictor_free(t.predictor);
    gbt_model_free(t.model);
    free(t.base_margin);
    free(t.rows);
}

static void trees_of_many_sizes(void) {
    check_shape(
        (model_shape){.features = 5, .rounds = 11, .leaves = 20, .depth = 6, .ragged = true});
}

static void categories_dropout_and_deleted_nodes(void) {
    check_shape((model_shape){.features = 6,
                              .rounds = 6,
                              .leaves = 12,
                              .depth = 6,
                              .categories = 70,
                              .dropout = true,
                              .deleted_nodes = true});
}

static void several_outputs(void) {
    model_shape shape = {.features = 3, .rounds = 3, .leaves = 6, .depth = 4, .classes = 3};
    check_shape(shape);
    shape.vector_leaves = true;
    shape.objective = "multi:softmax";
    check_shape(shape);
    shape.linear = true;
    check_shape(shape);
}

static void few_of_many_features(void) {
    check_shape((model_shape){
        .features = 120, .spacing = 25, .rounds = 3, .leaves = 9, .depth = 5, .categories = 9});
}

/* Neither the keys nor the slots of SHAP fit in shared memory. */
static void deep_chains_over_many_features(void) {
    check_shape((model_shape){.features = GPU_ROWS(5) + 20,
                              .rounds = GPU_ROWS(2) / 8 + 2,
                              .leaves = 32,
                              .depth = 31,
                              .chains = true});
}

static void memory_on_the_wrong_side_is_refused(void) {
    const float row[2] = {0};
    float out[1];
    gbt_model *model =
        random_model(&(model_shape){.features = 2, .rounds = 1, .leaves = 2, .depth = 1});
    float *values = device_copy_of(row, sizeof row);
    gbt_matrix x = gbt_dense(values, 1, 2);
    x.device = first_gpu;
    gbt_error error;
    gbt_predict(model, x, NULL, out, 1, &error);
    CHECK_ERROR(error, GBT_ERROR_UNSUPPORTED, "in the memory of GPU 0");
    gbt_predict_options options = {.predictor = gbt_predictor_create(model, first_gpu, NULL, NULL)};
    gbt_predict(model, x, &options, out, 1, &error);
    CHECK_ERROR(error, GBT_ERROR_ARGUMENT, "the results are not in that memory");
    options.base_margin = row;
    gbt_predict(model, x, &options, values, 1, &error);
    CHECK_ERROR(error, GBT_ERROR_ARGUMENT, "the base margins are not in that memory");
    gbt_predictor_free(options.predictor);
    device_free(values);
    gbt_model_free(model);
}

int main(void) {
    RUN(trees_of_many_sizes);
    RUN(categories_dropout_and_deleted_nodes);
    RUN(several_outputs);
    RUN(few_of_many_features);
    RUN(deep_chains_over_many_features);
    RUN(memory_on_the_wrong_side_is_refused);
    return test_status();
}
