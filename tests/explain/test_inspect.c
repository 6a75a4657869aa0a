/* Importances and dumps of a model small enough to work out by hand. */
#include "training.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Splits on feature 0, then on the categories of feature 1 to the left and on 0 again to the right.
 * Feature 2 is unused. The first name is left for the test to give. */
#define MODEL_FORMAT                                                                               \
    "{\"learner\":{\"attributes\":{\"b\":\"2\",\"a\":\"1\"},\"feature_names\":[\"%s\",\"kind\","   \
    "\"idle\"],\"feature_types\":[\"q\",\"c\",\"q\"],\"objective\":{\"name\":"                     \
    "\"reg:squarederror\"},\"learner_model_param\":{\"base_score\":\"0\",\"num_feature\":\"3\","   \
    "\"num_class\":\"0\"},\"gradient_booster\":{\"name\":\"gbtree\",\"model\":{"                   \
    "\"gbtree_model_param\":{\"num_trees\":\"1\"},\"tree_info\":[0],\"trees\":[{\"id\":0,"         \
    "\"tree_param\":{\"num_nodes\":\"7\",\"num_feature\":\"3\",\"size_leaf_vector\":\"1\"},"       \
    "\"left_children\":[1,3,5,-1,-1,-1,-1],\"right_children\":[2,4,6,-1,-1,-1,-1],"                \
    "\"split_indices\":[0,1,0,0,0,0,0],\"split_conditions\":[2.5,0,-Infinity,-1,0.25,3,4],"        \
    "\"default_left\":[0,1,1,0,0,0,0],\"base_weights\":[0,0,0,0,0,0,0],"                           \
    "\"loss_changes\":[12,5,2,0,0,0,0],\"sum_hessian\":[10,6,4,1,5,2,2],"                          \
    "\"split_type\":[0,1,0,0,0,0,0],\"categories_nodes\":[1],\"categories\":[1,40],"               \
    "\"categories_segments\":[0],\"categories_sizes\":[2]}]}}},\"version\":[3,4,2]}"

static gbt_model *model_with(const char *name, gbt_error *error) {
    char text[2048];
    snprintf(text, sizeof text, MODEL_FORMAT, name);
    return gbt_model_load_memory(text, strlen(text), NULL, error);
}

/* The string is valid until the next call. */
static const char *dump_of(const char *name, gbt_dump_format form, int with_statistics) {
    static char text[2048];
    gbt_error error;
    gbt_model *model = model_with(name, &error);
    CHECK_OK(error);
    gbt_dump_options options = {form, with_statistics};
    size_t size = 0;
    gbt_model_dump(model, 0, &options, text, sizeof text, &size, &error);
    CHECK_OK(error);
    CHECK(size == strlen(text) + 1);
    gbt_model_free(model);
    return text;
}

static void importances_count_add_and_average(void) {
    const double expected[][3] = {{2, 1, 0}, {7, 5, 0}, {7, 6, 0}, {14, 5, 0}, {14, 6, 0}};
    gbt_model *model = model_with("age", NULL);
    for (int kind = GBT_IMPORTANCE_WEIGHT; kind <= GBT_IMPORTANCE_TOTAL_COVER; kind++) {
        double values[3] = {-1, -1, -1};
        CHECK(gbt_model_importance(model, (gbt_importance)kind, values, 3, NULL) == GBT_OK);
        for (size_t feature = 0; feature < 3; feature++) {
            CHECK_NEAR(values[feature], expected[kind][feature], 0);
        }
    }
    gbt_model_free(model);
}

static void text_shows_each_node_under_its_parent(void) {
    CHECK_TEXT(dump_of("age", GBT_DUMP_TEXT, 1),
               "0:[age<2.5] yes=1,no=2,missing=2,gain=12,cover=10\n"
               "\t1:[kind:{1,40}] yes=4,no=3,missing=3,gain=5,cover=6\n"
               "\t\t3:leaf=-1,cover=1\n"
               "\t\t4:leaf=0.25,cover=5\n"
               "\t2:[age<-inf] yes=5,no=6,missing=5,gain=2,cover=4\n"
               "\t\t5:leaf=3,cover=2\n"
               "\t\t6:leaf=4,cover=2\n");
}

static void json_writes_an_infinity_as_a_number(void) {
    CHECK(strstr(dump_of("age", GBT_DUMP_JSON, 0), "\"split_condition\": -1e999,") != NULL);
}

static void names_stay_strings_in_every_format(void) {
    const char *name = "\\\"a\\\\N&lt;\\n\\u001b\\u009b\\udcff\\u00e9";
    CHECK(strstr(dump_of(name, GBT_DUMP_TEXT, 0), "0:[\"a\\N&lt;????\xc3\xa9<2.5]") != NULL);
    CHECK(strstr(dump_of(name, GBT_DUMP_DOT, 0), "=\"\\\"a\\\\N&amp;lt;????\xc3\xa9<2.5\"") !=
          NULL);
    CHECK(strstr(dump_of(name, GBT_DUMP_JSON, 0),
                 "\"\\\"a\\\\N&lt;\\n\\u001b\\u009b\\udcff\xc3\xa9\"") != NULL);
}

static void attributes_are_listed_in_order(void) {
    gbt_model *model = model_with("age", NULL);
    CHECK_TEXT(gbt_model_attribute_name(model, 0), "a");
    CHECK_TEXT(gbt_model_attribute_name(model, 1), "b");
    CHECK(gbt_model_attribute_name(model, 2) == NULL);
    CHECK(!gbt_model_is_linear(model));
    gbt_model_free(model);
}

static void wrong_calls_are_refused(void) {
    gbt_model *model = model_with("age", NULL);
    gbt_error error;
    double values[3];
    gbt_model_importance(model, GBT_IMPORTANCE_GAIN, values, 2, &error);
    CHECK_ERROR(error, GBT_ERROR_ARGUMENT, "room for 2");
    gbt_model_importance(model, (gbt_importance)5, values, 3, &error);
    CHECK_ERROR(error, GBT_ERROR_ARGUMENT, "5 is not a gbt_importance");
    gbt_model_importance(NULL, GBT_IMPORTANCE_GAIN, values, 3, &error);
    CHECK_ERROR(error, GBT_ERROR_ARGUMENT, "the model is null");

    char text[16] = "";
    size_t size = 0;
    gbt_model_dump(model, 1, NULL, NULL, 0, &size, &error);
    CHECK_ERROR(error, GBT_ERROR_ARGUMENT, "no tree 1");
    gbt_model_dump(model, 0, NULL, text, 8, &size, &error);
    CHECK_ERROR(error, GBT_ERROR_ARGUMENT, "room for 8");
    CHECK(size == strlen(dump_of("age", GBT_DUMP_TEXT, 0)) + 1 && text[8] == '\0');
    gbt_model_free(model);
}

static void a_linear_model_has_only_coefficients_to_show(void) {
    const float x[] = {1, 2, 3, 4};
    gbt_data *data = gbt_data_create(gbt_dense(x, 4, 1), x, NULL, NULL);
    gbt_model *model = trained("booster=gblinear num_round=500", data);
    CHECK(gbt_model_is_linear(model));
    gbt_error error;
    double slope = 0;
    gbt_model_importance(model, GBT_IMPORTANCE_WEIGHT, &slope, 1, &error);
    CHECK_NEAR(slope, 1, 1e-4);
    gbt_model_importance(model, GBT_IMPORTANCE_GAIN, &slope, 1, &error);
    CHECK_ERROR(error, GBT_ERROR_UNSUPPORTED, "linear");
    gbt_dump_options graph = {GBT_DUMP_DOT, 0};
    size_t size = 0;
    gbt_model_dump(model, 0, &graph, NULL, 0, &size, &error);
    CHECK_ERROR(error, GBT_ERROR_UNSUPPORTED, "linear");
    gbt_model_free(model);
    gbt_data_free(data);
}

/* The dumps are laid out as XGBoost's get_dump returns them. */
static void a_linear_model_dumps_its_bias_and_weights(void) {
    const char *file =
        "{\"learner\":{\"objective\":{\"name\":\"reg:squarederror\"},\"learner_model_param\":{"
        "\"base_score\":\"0\",\"num_feature\":\"2\",\"num_class\":\"0\"},\"gradient_booster\":{"
        "\"name\":\"gblinear\",\"model\":{\"weights\":[0.5,-2,3]}}}}";
    gbt_model *model = gbt_model_load_memory(file, strlen(file), NULL, NULL);
    char text[256] = "";
    size_t size = 0;
    gbt_dump_options options = {GBT_DUMP_TEXT, 0};
    gbt_model_dump(model, 0, &options, text, sizeof text, &size, NULL);
    CHECK_TEXT(text, "bias:\n3\nweight:\n0.5\n-2\n");
    options.format = GBT_DUMP_JSON;
    gbt_model_dump(model, 0, &options, text, sizeof text, &size, NULL);
    CHECK_TEXT(text, "  { \"bias\": [\n      3\n    ],\n"
                     "    \"weight\": [\n      0.5,\n      -2\n    ]\n  }");
    gbt_error error;
    options.format = (gbt_dump_format)3;
    gbt_model_dump(model, 0, &options, text, sizeof text, &size, &error);
    CHECK_ERROR(error, GBT_ERROR_ARGUMENT, "3 is not a gbt_dump_format");
    gbt_model_free(model);
}

int main(void) {
    RUN(importances_count_add_and_average);
    RUN(text_shows_each_node_under_its_parent);
    RUN(json_writes_an_infinity_as_a_number);
    RUN(names_stay_strings_in_every_format);
    RUN(attributes_are_listed_in_order);
    RUN(wrong_calls_are_refused);
    RUN(a_linear_model_has_only_coefficients_to_show);
    RUN(a_linear_model_dumps_its_bias_and_weights);
    return test_status();
}
