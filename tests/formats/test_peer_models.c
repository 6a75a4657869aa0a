/* Models of six versions of XGBoost and one of LightGBM predict here as they did there, at each
 * threshold and one float to either side, and lose nothing by being saved. */
#include "peer_files.h"

#include <math.h>
#include <stdio.h>

enum {
    MOST_RESULTS = 1024
};

static const float start_margin = 0.25f;

static void check_predictions(fixture *from, const gbt_model *model, const char *key,
                              const gbt_predict_options *options, double tolerance) {
    fixture_array rows = fixture_floats(from, "rows");
    fixture_array wanted = fixture_floats(from, key);
    size_t columns = gbt_model_feature_count(model);
    gbt_matrix x = gbt_dense(rows.values, rows.count / columns, columns);
    float got[MOST_RESULTS];
    gbt_error error;
    gbt_predict(model, x, options, got, MOST_RESULTS, &error);
    if (CHECK_OK(error) && CHECK(gbt_predict_out_count(model, x.rows, options) == wanted.count)) {
        for (size_t i = 0; i < wanted.count; i++) {
            CHECK_NEAR(got[i], wanted.values[i], tolerance * fmax(1, fabsf(wanted.values[i])));
        }
    }
}

/* From a given start, margins agree to the bit; XGBoost applies dropout's weights in another way.
 */
static void check_model(fixture *from, const gbt_model *model) {
    float starts[MOST_RESULTS];
    for (size_t i = 0; i < MOST_RESULTS; i++) {
        starts[i] = start_margin;
    }
    gbt_predict_options margins = {.output = GBT_OUTPUT_MARGIN, .base_margin = starts};
    if (fixture_line(from, "margins")) {
        check_predictions(from, model, "margins", &margins, case_is(from, "dropout") ? 3e-7 : 0);
    }
    check_predictions(from, model, "values", NULL, 5e-7);
    CHECK((float)gbt_model_round_count(model) == fixture_floats(from, "rounds").values[0]);
}

static void check_saving(fixture *from, const gbt_model *model, gbt_model_format format) {
    gbt_model *again = load_and_free(save_model(model, format));
    if (again) {
        check_model(from, again);
        CHECK(save_alike(model, again, GBT_MODEL_JSON));
    }
    gbt_model_free(again);
}

static void check_view(fixture *from, const gbt_model *model) {
    saved_model flat = save_model(model, GBT_MODEL_FLAT);
    gbt_model_storage storage;
    gbt_error error;
    const gbt_model *view = gbt_model_view(flat.bytes, flat.size, &storage, &error);
    if (CHECK_OK(error)) {
        check_model(from, view);
    }
    gbt_model *loaded = load_and_free(flat);
    if (loaded) {
        check_model(from, loaded);
        CHECK(save_alike(model, loaded, GBT_MODEL_FLAT));
        /* The flat format drops the weight before eta that XGBoost's leaves may have. */
        CHECK(!case_is(from, "3.4.2") || case_is(from, "deleted-nodes") ||
              save_alike(model, loaded, GBT_MODEL_JSON));
    }
    gbt_model_free(loaded);
}

static void replay_xgboost(fixture *from) {
    gbt_model *model = load_and_free(peer_file(from, "json"));
    if (!model) {
        return;
    }
    check_model(from, model);
    check_saving(from, model, GBT_MODEL_JSON);
    check_saving(from, model, GBT_MODEL_UBJSON);
    check_view(from, model);
    if (fixture_line(from, "ubjson")) {
        gbt_model *binary = load_and_free(peer_file(from, "ubjson"));
        CHECK(save_alike(model, binary, GBT_MODEL_JSON));
        gbt_model_free(binary);
    }
    gbt_model_free(model);
}

static void replay_lightgbm(fixture *from) {
    gbt_model *model = load_and_free(peer_file(from, "lightgbm"));
    if (!model) {
        return;
    }
    check_model(from, model);
    check_view(from, model);
    CHECK(!gbt_model_feature(model, 2).name && gbt_model_feature(model, 2).kind == GBT_CATEGORICAL);
    if (case_is(from, "zero_as_missing") || case_is(from, "sqrt") || case_is(from, "_lambda")) {
        size_t size = 0;
        gbt_error error;
        gbt_model_save_memory(model, GBT_MODEL_JSON, NULL, 0, &size, &error);
        CHECK_ERROR(error, GBT_ERROR_UNSUPPORTED, "would predict differently");
    } else {
        check_saving(from, model, GBT_MODEL_JSON);
    }
    gbt_model_free(model);
}

int main(void) {
    const char *versions[] = {"1.7.6", "2.0.3", "2.1.4", "3.0.5", "3.1.3", "3.4.2"};
    for (size_t i = 0; i < sizeof versions / sizeof *versions; i++) {
        char path[64];
        snprintf(path, sizeof path, "tests/formats/fixtures/xgboost-%s.txt", versions[i]);
        run_fixtures(path, replay_xgboost);
    }
    run_fixtures("tests/formats/fixtures/lightgbm-4.7.0.txt", replay_lightgbm);
    return test_status();
}
