/* A predictor on the GPU follows LightGBM's rules, and a model's missing numbers, as the CPU does.
 */

#include "../predict/lightgbm_sample.h"
#include "both_devices.h"
#include "device_memory.h"
#include "random_model.h"

static const gbt_device first_gpu = {GBT_GPU, 0};

static lightgbm_sample sample;
static float want[SAMPLE_ROWS * (SAMPLE_MOST_FEATURES + 1)], got[COUNT_OF(want)];

/* `size` is that of the values of a dense matrix, to try it in the device's memory too; or 0. */
static void check_matrix(const gbt_model *model, gbt_predict_options options, gbt_matrix x,
                         size_t size) {
    gbt_predictor *predictor = options.predictor;
    for (int explains = 0; explains < 2; explains++) {
        size_t count =
            (explains ? gbt_shap_out_count : gbt_predict_out_count)(model, x.rows, &options);
        options.predictor = NULL;
        CHECK((explains ? gbt_shap : gbt_predict)(model, x, &options, want, count, NULL) == GBT_OK);
        options.predictor = predictor;
        gbt_error error;
        (explains ? gbt_shap : gbt_predict)(model, x, &options, got, count, &error);
        CHECK(CHECK_OK(error) && same_floats(got, want, count));
        if (size == 0) {
            continue;
        }
        gbt_matrix there = x;
        there.values = device_copy_of(x.values, size);
        there.device = first_gpu;
        float *out = device_copy_of(memset(got, 0, sizeof got), count * sizeof *got);
        (explains ? gbt_shap : gbt_predict)(model, there, &options, out, count, &error);
        CHECK(CHECK_OK(error) && !device_read(got, out, count * sizeof *got) &&
              same_floats(got, want, count));
        device_free(out);
        device_free_matrix(there);
    }
}

/* Frees the model. */
static void check_model(gbt_model *model, gbt_predict_options options) {
    static float floats[COUNT_OF(sample.rows)];
    static sparse_sample sparse;
    for (size_t i = 0; i < COUNT_OF(floats); i++) {
        floats[i] = (float)sample.rows[i];
    }
    options.predictor = gbt_predictor_create(model, first_gpu, NULL, NULL);
    CHECK(options.predictor);
    check_matrix(model, options, dense_sample_matrix(&sample), sizeof sample.rows);
    check_matrix(model, options, gbt_dense(floats, SAMPLE_ROWS, sample.features), sizeof floats);
    check_matrix(model, options, sparse_sample_matrix(&sample, GBT_LAYOUT_CSR, GBT_F64, &sparse),
                 0);
    check_matrix(model, options, sparse_sample_matrix(&sample, GBT_LAYOUT_CSC, GBT_F32, &sparse),
                 0);
    gbt_predictor_free(options.predictor);
    gbt_model_free(model);
}

static void doubles_and_absent_entries(void) {
    check_model(make_sample(&sample, SAMPLE_MOST_FEATURES, true, ""),
                (gbt_predict_options){.output = GBT_OUTPUT_LEAF, .end_round = 6});
}

static void part_of_a_forest_under_a_sigmoid(void) {
    check_model(
        make_sample(&sample, SAMPLE_TESTED, false, "objective=binary sigmoid:0.3\naverage_output"),
        (gbt_predict_options){.output = GBT_OUTPUT_MARGIN, .first_round = 2, .end_round = 7});
}

static void missing_numbers(void) {
    gbt_model *model = make_sample(&sample, SAMPLE_TESTED, false, "");
    check_model(with_attribute(model, "gbt.missing", "[\"10.03\",\"7\"]"),
                (gbt_predict_options){0});
}

int main(void) {
    RUN(doubles_and_absent_entries);
    RUN(part_of_a_forest_under_a_sigmoid);
    RUN(missing_numbers);
    return test_status();
}
