/* Which LightGBM files load, and the errors for those that do not. */
#include "saved_model.h"
#include "small_model.h"
#include "training.h"

#include <math.h>
#include <stdlib.h>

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

static model_text text_of(const char *literal) {
    model_text text;
    snprintf(text.text, sizeof text.text, "%s", literal);
    return text;
}

/* As version 1 wrote it: "size" at most 1.5, and else "colour" equal to 2. */
static const char first_version[] =
    "tree\nnum_class=1\nlabel_index=0\nmax_feature_idx=1\nobjective=binary\nsigmoid=2\n"
    "feature_names=size colour\n\nTree=0\nnum_leaves=3\nsplit_feature=0 1\nsplit_gain=9 5\n"
    "threshold=1.5 2\ndecision_type=0 1\nleft_child=-1 -3\nright_child=1 -2\nleaf_parent=0 1 1\n"
    "leaf_value=-0.5 1 2\nleaf_count=4 1 5\ninternal_value=0 0\ninternal_count=10 6\n\n\n"
    "feature importances:\nsize=1\ncolour=1\n\nfeature information:\nsize=[0:3]\ncolour=0:1:2\n";

static float value_of(const gbt_model *model, float size, float colour) {
    float value = NAN;
    gbt_predict_row(model, (const float[]){size, colour}, 2, NULL, &value, 1, NULL);
    return value;
}

static void reads_the_first_version(void) {
    gbt_model *model = load_text(text_of(first_version), NULL);
    CHECK(margin_of(model, 1.5f, 2) == -0.5f && margin_of(model, NAN, 2) == -0.5f);
    CHECK(margin_of(model, 2, 2) == 2 && margin_of(model, 2, 0) == 1 &&
          margin_of(model, 2, NAN) == 1);
    CHECK_NEAR(value_of(model, 2, 0), 1 / (1 + exp(-2)), 1e-6);
    CHECK(gbt_model_feature(model, 1).kind == GBT_CATEGORICAL);
    gbt_model_free(model);
}

static void the_first_versions_have_no_link_for_counts(void) {
    gbt_model *model =
        load_text(edited(text_of(first_version), "binary\nsigmoid=2", "poisson\nsigmoid=-1"), NULL);
    CHECK(value_of(model, 2, 2) == 2);
    gbt_model_free(model);
}

static void compares_a_default_value_in_place_of_zero(void) {
    gbt_model *model = load_text(
        edited(text_of(first_version), "left_child", "default_value=3 2\nleft_child"), NULL);
    CHECK(margin_of(model, 1, 0) == -0.5f && margin_of(model, 0, 1) == 1);
    CHECK(margin_of(model, NAN, 0) == 2 && margin_of(model, 0, NAN) == 2);
    gbt_model_free(model);
}

static void takes_the_old_names_of_objectives(void) {
    gbt_model *model = load_text(edited(lightgbm_text(), "binary sigmoid:2", "xentropy"), NULL);
    CHECK_TEXT(gbt_model_objective(model), "reg:logistic");
    gbt_model_free(model);
}

static void needs_nothing_after_trees_that_the_header_counts(void) {
    model_text text = edited(lightgbm_text(), "version=v4", "tree_sizes=230");
    *strstr(text.text, "end of trees") = '\0';
    gbt_model *model = load_text(text, NULL);
    CHECK(margin_of(model, 2, 2) == 2);
    gbt_model_free(model);
    gbt_error error;
    CHECK(!load_text(edited(text, "=230", "=230 230"), &error));
    CHECK_ERROR(error, GBT_ERROR_FORMAT, "the model is cut off");
}

static void check_dump(const char *threshold, gbt_dump_format format, const char *message) {
    gbt_model *model = load_text(edited(lightgbm_text(), "=1.5", threshold), NULL);
    char dump[1024] = "";
    size_t size = 0;
    gbt_model_dump(model, 0, &(gbt_dump_options){.format = format}, dump, sizeof dump, &size, NULL);
    CHECK_TEXT(strstr(dump, message) ? message : dump, message);
    gbt_model_free(model);
}

/* Each is the double after the file's. */
static void a_dump_has_the_exact_threshold_and_the_child_for_zero(void) {
    check_dump("=1.5", GBT_DUMP_TEXT, "[size<1.5000000000000002] yes=1,no=2,missing=2,zero=2\n");
    check_dump("=20240101.5", GBT_DUMP_JSON,
               "20240101.500000004, \"yes\": 1, \"no\": 2, \"missing\": 2, \"zero\": 2 ");
    check_dump("=1.5", GBT_DUMP_DOT, "no, zero, missing");
    check_dump("=-0.0010000000000000002", GBT_DUMP_TEXT, "<-0.001]");
    check_dump("=99.99999999999999", GBT_DUMP_TEXT, "<100]");
    check_dump("=1e300", GBT_DUMP_TEXT, "<1.0000000000000002e300]");
    check_dump("=0", GBT_DUMP_TEXT, "<1.0000000180025096e-35]");
    check_dump("=inf", GBT_DUMP_TEXT, "<-inf]");
}

/* As when XGBoost has sliced the model, or trained it further. */
static void thresholds_that_do_not_fit_leave_a_plain_model(void) {
    gbt_model *model = load_text(edited(lightgbm_text(), "type=4", "type=8"), NULL);
    model_text json = {""};
    size_t size = 0;
    gbt_model_save_memory(model, GBT_MODEL_JSON, json.text, sizeof json.text - 1, &size, NULL);
    gbt_model_free(model);
    const char *thresholds[] = {"3ff8000000000001", "3ff9000000000001", "", "3ff80000000000010"};
    for (size_t i = 0; i < 4; i++) {
        model = load_text(edited(json, thresholds[0], thresholds[i]), NULL);
        float margin = 0;
        gbt_predict_row_f64(model, (const double[]){1.5000000001, 1}, 2,
                            &(gbt_predict_options){.output = GBT_OUTPUT_MARGIN}, &margin, 1, NULL);
        CHECK(margin == (i == 0 ? 1 : -1) && !gbt_model_attribute(model, "gbt.thresholds"));
        gbt_model_free(model);
    }
    gbt_error error;
    CHECK(!load_text(edited(json, "absent_is_zero", "absent_is_one"), &error));
    CHECK_ERROR(error, GBT_ERROR_UNSUPPORTED, "\"absent_is_one\" needs a later gbt");
}

static void names_each_error(void) {
    const char *cases[][3] = {
        {"end of trees\n\n[categorical_feature: 1]\npandas_categorical:", "",
         "the model is cut off"},
        {"max_feature_idx=1", "", "byte 0: this block has no line \"max_feature_idx=\""},
        {"size colour", "size", "\"feature_names\" has 1 items, not 2"},
        {"iteration=1", "iteration=2", "the last round lacks some of its trees"},
        {"sigmoid:2", "sigmoid:", "\"sigmoid\" needs a number"},
        {"sigmoid:2", "sigmoid:0", "\"sigmoid\" needs a number above 0"},
        {"feature_names=", "", "no line \"feature_names=\""},
        {"=1.5", "=nan", "a threshold is NaN"},
        {"type=4 1", "type=4", "\"decision_type\" has 1 items"},
        {"Tree=0", "Tree=1", "\"Tree\" should be a whole number from 0 to 0"},
        {"feature=0 1", "feature=0 2", "\"split_feature\" needs a whole number from 0 to 1"},
        {"=1 -2", "=0 -2", "node 0 of tree 0 has a child"},
        {"=1 -2", "=-2 1", "an unreachable node"},
        {"1.5 0", "1.5 1", "no set of categories"},
        {"boundaries=0 1", "boundaries=0 2", "\"cat_boundaries\" needs"},
        {"-0.5 1", "-0.5 one", "\"leaf_value\" needs a number"},
        {"30]]", "30]", "cut off"},
    };
    gbt_error error;
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        CHECK(!load_text(edited(lightgbm_text(), cases[i][0], cases[i][1]), &error));
        CHECK_ERROR(error, GBT_ERROR_FORMAT, cases[i][2]);
    }
    CHECK(!load_text(edited(lightgbm_text(), "is_linear=0", "is_linear=1"), &error));
    CHECK_ERROR(error, GBT_ERROR_UNSUPPORTED, "no linear leaves");
    CHECK(!load_text(edited(lightgbm_text(), "=binary", "=ternary"), &error));
    CHECK_ERROR(error, GBT_ERROR_UNSUPPORTED, "objective \"ternary\"");
}

static void float32_categories_match_their_short_digits(void) {
    const char *list = "[0.10000000149011612, 0.699999988079071, 100000.1015625]";
    gbt_model *model = load_text(edited(lightgbm_text(), "[10, 20, 30]", list), NULL);
    CHECK(gbt_model_category_code(model, 1, "0.1") == 0);
    CHECK(gbt_model_category_code(model, 1, "0.70") == 1);
    CHECK(gbt_model_category_code(model, 1, "100000.1") == 2);
    CHECK(gbt_model_category_code(model, 1, "0.10000000149011612") == 0);
    CHECK(isnan(gbt_model_category_code(model, 1, "0.1000001")));
    gbt_model_free(model);

    list = "[0.10000000149011612, 0.1, 7]";
    model = load_text(edited(lightgbm_text(), "[10, 20, 30]", list), NULL);
    CHECK(gbt_model_category_code(model, 1, "0.1") == 1);
    gbt_model_free(model);
}

static void thresholds_that_need_doubles_are_not_saved_for_xgboost(void) {
    const struct {
        const char *thresholds;
        bool refused;
    } cases[] = {
        {"=1.5 2.5", false},
        {"=1.5 1.5", false},
        {"=1.5 20240103.500000004", true},
        {"=-1700000010.4999998 1.5", true},
        {"=1.5 25000500.000000004", false},
        {"=1.5 1e300", false},
        {"=1.00000001 1.00000002", true},
    };
    model_text numeric = edited(edited(lightgbm_text(), "type=4 1", "type=8 8"), "=0 1", "=0 0");
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        gbt_model *model = load_text(edited(numeric, "=1.5 0", cases[i].thresholds), NULL);
        gbt_error error;
        size_t size = 0;
        CHECK(gbt_model_save_memory(model, GBT_MODEL_FLAT, NULL, 0, &size, NULL) == GBT_OK);
        gbt_model_save_memory(model, GBT_MODEL_JSON, NULL, 0, &size, &error);
        if (cases[i].refused) {
            CHECK_ERROR(error, GBT_ERROR_UNSUPPORTED, "need doubles");
        } else {
            CHECK_OK(error);
        }
        gbt_model_free(model);
    }
}

static void json_keeps_the_conventions_after_further_training(void) {
    model_text text =
        edited(edited(lightgbm_text(), "type=4", "type=8"), "version=v4", "average_output");
    gbt_model *start = load_text(text, NULL);
    const float rows[] = {1, 0, 2, 1, 3, 2, 4, 0};
    const float labels[] = {1, 1, 0, 0};
    gbt_data *data = gbt_data_create(gbt_dense(rows, 4, 2), labels, NULL, NULL);
    gbt_params params = params_from("objective=binary:logistic num_round=2 min_child_weight=0");
    gbt_trainer *trainer = finished_trainer(&params, data, &(gbt_trainer_options){.start = start});
    gbt_model *models[] = {start, gbt_trainer_model(trainer, NULL)};
    gbt_trainer_free(trainer);
    for (size_t i = 0; i < 2; i++) {
        saved_model json = save_model(models[i], GBT_MODEL_JSON);
        gbt_model *again = gbt_model_load_memory(json.bytes, json.size, NULL, NULL);
        CHECK(again && save_alike(models[i], again, GBT_MODEL_FLAT));
        gbt_model_free(again);
        gbt_model_free(models[i]);
        free(json.bytes);
    }
    gbt_data_free(data);
}

int main(void) {
    RUN(routes_as_lightgbm);
    RUN(needs_no_flag_where_zero_goes_the_default_way);
    RUN(takes_the_line_endings_of_windows);
    RUN(reads_the_first_version);
    RUN(the_first_versions_have_no_link_for_counts);
    RUN(compares_a_default_value_in_place_of_zero);
    RUN(takes_the_old_names_of_objectives);
    RUN(needs_nothing_after_trees_that_the_header_counts);
    RUN(a_dump_has_the_exact_threshold_and_the_child_for_zero);
    RUN(thresholds_that_do_not_fit_leave_a_plain_model);
    RUN(names_each_error);
    RUN(float32_categories_match_their_short_digits);
    RUN(thresholds_that_need_doubles_are_not_saved_for_xgboost);
    RUN(json_keeps_the_conventions_after_further_training);
    return test_status();
}
