/* The files that a release wrote open whole, and mean what XGBoost took them to mean. */
#include "check.h"
#include "fixture.h"
#include "saved_model.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "0.1/embedded.inc"

enum {
    ROWS = 8,
    MOST_VALUES = ROWS * 3
};

static gbt_error error;

static gbt_model *load(const char *name, const char *extension) {
    char path[96];
    snprintf(path, sizeof path, "tests/frozen/0.1/%s.%s", name, extension);
    gbt_model *model = gbt_model_load(path, NULL, &error);
    CHECK_OK(error);
    return model;
}

static void check_predictions(const gbt_model *model, fixture *answers) {
    fixture_array rows = fixture_floats(answers, "rows");
    fixture_array values = fixture_floats(answers, "values");
    float got[MOST_VALUES] = {0};
    CHECK(gbt_predict_out_count(model, ROWS, NULL) == values.count);
    gbt_predict(model, gbt_dense(rows.values, ROWS, rows.count / ROWS), NULL, got, MOST_VALUES,
                &error);
    CHECK_OK(error);
    for (size_t i = 0; i < values.count; i++) {
        CHECK_NEAR(got[i], values.values[i], 1e-6 * fabsf(values.values[i]));
    }
}

static void check_importance(const gbt_model *model, gbt_importance kind, fixture_array expected) {
    double got[2] = {0};
    if (expected.count) {
        CHECK(gbt_model_importance(model, kind, got, 2, &error) == GBT_OK);
    }
    for (size_t i = 0; i < expected.count; i++) {
        CHECK_NEAR(got[i], expected.values[i], 1e-6 * expected.values[i]);
    }
}

static void check_attributes(const gbt_model *model, const char *expected) {
    char names[256] = "";
    for (size_t i = 0; gbt_model_attribute_name(model, i); i++) {
        size_t used = strlen(names);
        snprintf(names + used, sizeof names - used, "%s%s", i ? " " : "",
                 gbt_model_attribute_name(model, i));
    }
    CHECK_TEXT(names, expected);
}

static void check_names_of_classes_model(const gbt_model *model) {
    CHECK_TEXT(gbt_model_feature(model, 0).name, "size<40");
    CHECK_TEXT(gbt_model_class_name(model, 2), "fair");
    CHECK(gbt_model_category_code(model, 1, "gr\xc3\xbcn") == 2);
}

static void check_smallest_forms(fixture *answers) {
    gbt_model_storage storage;
    gbt_model *stripped = load("stripped", "gbt");
    const gbt_model *forms[] = {stripped,
                                gbt_model_view(model_bytes, sizeof model_bytes, &storage, &error)};
    for (size_t i = 0; i < 2 && CHECK(forms[i]); i++) {
        check_predictions(forms[i], answers);
        check_names_of_classes_model(forms[i]);
    }
    gbt_model_free(stripped);
}

static void every_format_opens_whole(fixture *answers) {
    char name[32];
    snprintf(name, sizeof name, "%s", fixture_text(answers, "name"));
    gbt_model *models[] = {load(name, "json"), load(name, "ubj"), load(name, "gbt")};
    for (size_t i = 0; i < 3 && models[i]; i++) {
        check_predictions(models[i], answers);
        check_importance(models[i], GBT_IMPORTANCE_TOTAL_GAIN,
                         fixture_floats(answers, "total_gain"));
        check_importance(models[i], GBT_IMPORTANCE_TOTAL_COVER,
                         fixture_floats(answers, "total_cover"));
        check_attributes(models[i], fixture_text(answers, "attributes"));
        CHECK(save_alike(models[i], models[0], GBT_MODEL_JSON));
    }
    if (strcmp(name, "classes") == 0 && models[0]) {
        check_names_of_classes_model(models[0]);
        check_smallest_forms(answers);
    }
    for (size_t i = 0; i < 3; i++) {
        gbt_model_free(models[i]);
    }
}

int main(void) {
    run_fixtures("tests/frozen/0.1/answers.txt", every_format_opens_whole);
    return test_status();
}
