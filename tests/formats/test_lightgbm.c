/* What the reader of LightGBM's files takes, and what it says of the rest. */
#include "small_model.h"

#include <math.h>

static void routes_as_lightgbm(void) {
    gbt_error error;
    gbt_model *model = load_text(lightgbm_text(), &error);
    CHECK_OK(error);
    CHECK(margin_of(model, 1.5f, 0) == -0.5f && margin_of(model, nextafterf(1.5f, 2), 0) == 2);
    CHECK(margin_of(model, 0, 0) == 2 && margin_of(model, NAN, 0) == 2);
    CHECK(margin_of(model, 1e-30f, 0) == -0.5f && gbt_model_node(model, 0, 0).zero_is_missing);
    CHECK(margin_of(model, 2, 1) == 1 && margin_of(model, 2, NAN) == 1);
    CHECK(gbt_model_category_code(model, 1, "30") == 2);
    CHECK(gbt_model_node(model, 0, 0).gain == 9 && gbt_model_node(model, 0, 1).cover == 4);
    gbt_model_free(model);
}

static void needs_no_flag_where_zero_goes_the_default_way(void) {
    gbt_model *model = load_text(edited(lightgbm_text(), "type=4", "type=6"), NULL);
    CHECK(margin_of(model, 0, 0) == -0.5f && margin_of(model, NAN, 0) == -0.5f);
    CHECK(!gbt_model_node(model, 0, 0).zero_is_missing);
    gbt_model_free(model);
}

static void takes_the_line_endings_of_windows(void) {
    model_text text = {""};
    for (size_t from = 0, to = 0; small_lightgbm[from]; from++) {
        text.text[to] = '\r';
        to += small_lightgbm[from] == '\n';
        text.text[to++] = small_lightgbm[from];
    }
    gbt_model *model = load_text(text, NULL);
    CHECK(margin_of(model, 2, 2) == 2);
    CHECK_TEXT(gbt_model_feature(model, 1).name, "colour");
    gbt_model_free(model);
}

static void names_each_fault(void) {
    const char *faults[][3] = {
        {"end of trees\n\n[categorical_feature: 1]\npandas_categorical:", "",
         "the model is cut off"},
        {"max_feature_idx=1", "", "byte 0: this block has no line \"max_feature_idx=\""},
        {"size colour", "size", "\"feature_names\" has 1 items, not 2"},
        {"iteration=1", "iteration=2", "the last round lacks some of its trees"},
        {"sigmoid:2", "sigmoid:", "\"sigmoid\" needs a number"},
        {"Tree=0", "Tree=1", "\"Tree\" should be a whole number from 0 to 0"},
        {"feature=0 1", "feature=0 2", "\"split_feature\" needs a whole number from 0 to 1"},
        {"=1 -2", "=0 -2", "node 0 of tree 0 has a child"},
        {"=1 -2", "=-2 1", "a stray node"},
        {"1.5 0", "1.5 1", "no set of categories"},
        {"boundaries=0 1", "boundaries=0 2", "\"cat_boundaries\" needs"},
        {"-0.5 1", "-0.5 one", "\"leaf_value\" needs a number"},
        {"30]]", "30]", "cut off"},
    };
    gbt_error error;
    for (size_t i = 0; i < sizeof faults / sizeof *faults; i++) {
        CHECK(!load_text(edited(lightgbm_text(), faults[i][0], faults[i][1]), &error));
        CHECK_ERROR(error, GBT_ERROR_FORMAT, faults[i][2]);
    }
    CHECK(!load_text(edited(lightgbm_text(), "is_linear=0", "is_linear=1"), &error));
    CHECK_ERROR(error, GBT_ERROR_UNSUPPORTED, "no linear leaves");
    CHECK(!load_text(edited(lightgbm_text(), "=binary", "=ternary"), &error));
    CHECK_ERROR(error, GBT_ERROR_UNSUPPORTED, "objective \"ternary\"");
}

int main(void) {
    RUN(routes_as_lightgbm);
    RUN(needs_no_flag_where_zero_goes_the_default_way);
    RUN(takes_the_line_endings_of_windows);
    RUN(names_each_fault);
    return test_status();
}
