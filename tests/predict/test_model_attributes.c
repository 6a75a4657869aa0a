/* What a model's attributes mean for its predictions: missing numbers, and the best round. */
#include "../formats/small_model.h"
#include "model_forms.h"

#include <math.h>

static gbt_error error;

static model_text with_attributes(model_text text, const char *attributes) {
    char members[256];
    snprintf(members, sizeof members, "%s,'note'", attributes);
    return edited(text, "'note'", members);
}

static const char missing_list[] = "'gbt.missing':'[\\'n/a\\',\\'2.1\\',\\'2\\',\\'-999\\']'";

/* A missing size gives -1, and a missing colour 4. Size 3 with colour 1 gives 2. */
static const double rows[] = {2.1, 1, 2, 1, 3, -999, 3, 2, 3, 1, 2.2, 1};
static const float margins[] = {-1, -1, 4, 4, 2, 2};

static void check_margins(const gbt_model *model, gbt_matrix x, const float *wanted) {
    float out[6];
    gbt_predict_options options = {.output = GBT_OUTPUT_MARGIN};
    gbt_predict(model, x, &options, out, 6, &error);
    for (size_t row = 0; CHECK_OK(error) && row < 6; row++) {
        CHECK(out[row] == wanted[row]);
    }
}

static void check_layouts(const gbt_model *model, const float *wanted) {
    static const int starts[] = {0, 2, 4, 6, 8, 10, 12};
    static const int columns[] = {0, 1, 0, 1, 0, 1, 0, 1, 0, 1, 0, 1};
    static const int column_starts[] = {0, 6, 12};
    static const int row_numbers[] = {0, 1, 2, 3, 4, 5, 0, 1, 2, 3, 4, 5};
    float floats[12], by_columns[12];
    for (size_t i = 0; i < 12; i++) {
        floats[i] = by_columns[i % 2 * 6 + i / 2] = (float)rows[i];
    }
    check_margins(model, gbt_dense(floats, 6, 2), wanted);
    check_margins(model, gbt_strided(rows, GBT_F64, 6, 2, 16, 8), wanted);
    check_margins(model,
                  gbt_csr((gbt_sparse){starts, GBT_I32, columns, GBT_I32, rows, GBT_F64}, 6, 2),
                  wanted);
    gbt_sparse arrays = {column_starts, GBT_I32, row_numbers, GBT_I32, by_columns, GBT_F32};
    check_margins(model, gbt_csc(arrays, 6, 2), wanted);
    for (size_t row = 0; row < 6; row++) {
        float margin = 0;
        gbt_predict_options options = {.output = GBT_OUTPUT_MARGIN};
        gbt_predict_row_f64(model, rows + 2 * row, 2, &options, &margin, 1, NULL);
        CHECK(margin == wanted[row] &&
              margin_of(model, floats[2 * row], floats[2 * row + 1]) == margin);
    }
}

static void check_missing_in_trees(const gbt_model *model, bool is_view) {
    check_layouts(model, margins);
    gbt_matrix x = gbt_strided(rows, GBT_F64, 6, 2, 16, 8);
    float shap[6 * 3];
    if (!is_view && CHECK(gbt_shap(model, x, NULL, shap, 6 * 3, NULL) == GBT_OK)) {
        CHECK_NEAR(shap[0] + shap[1] + shap[2], -1, 1e-6);
    }
    x.missing = 2.2;
    check_margins(model, x, (const float[]){-1, -1, 4, 4, 2, -1});
    x.ignore_model_missing = 1;
    check_margins(model, x, (const float[]){2, 2, 2, 4, 2, -1});
}

static void listed_numbers_are_missing(void) {
    gbt_model *model = load_text(with_attributes(small_text(), missing_list), NULL);
    CHECK(flat_version(model) == 2);
    check_each_form(model, GBT_MODEL_JSON, check_missing_in_trees);
}

/* Here a missing colour gives 2, so that code 2 would too if it were missing. */
static void check_named_code(const gbt_model *model, bool is_view) {
    (void)is_view;
    check_layouts(model, (const float[]){-1, -1, 2, 4, 2, 2});
}

static void the_code_of_a_named_category_is_not_missing(void) {
    model_text text = edited(small_text(), "[1,0,0,0,0]", "[1,0,1,0,0]");
    check_each_form(load_text(with_attributes(text, missing_list), NULL), GBT_MODEL_JSON,
                    check_named_code);
}

/* 10 size + colour + 100. */
static void check_missing_in_terms(const gbt_model *model, bool is_view) {
    (void)is_view;
    check_layouts(model, (const float[]){101, 101, 130, 132, 131, 123});
}

static void a_missing_number_adds_no_term(void) {
    model_text text = edited(small_text(), "'name':'gbtree'", "'name':'gblinear'");
    text = edited(text, "'tree_info'", "'weights':[10,1,100],'tree_info'");
    check_each_form(load_text(with_attributes(text, missing_list), NULL), GBT_MODEL_JSON,
                    check_missing_in_terms);
}

static void a_matrix_with_the_same_number_keeps_its_neighbours(void) {
    gbt_model *model =
        load_text(with_attributes(small_text(), "'gbt.missing':'[\\'1e8\\']'"), NULL);
    const int32_t buffer[] = {99999999, 1, 100000000, 1};
    gbt_matrix x = gbt_strided(buffer, GBT_I32, 2, 2, 8, 4);
    x.missing = 99999999;
    float out[2] = {0};
    gbt_predict(model, x, &(gbt_predict_options){.output = GBT_OUTPUT_MARGIN}, out, 2, NULL);
    CHECK(out[0] == -1 && out[1] == 2);
    gbt_model_free(model);
}

static void a_list_without_numbers_needs_no_new_version(void) {
    gbt_model *model =
        load_text(with_attributes(small_text(), "'gbt.missing':'[\\'n/a\\',\\'nan\\']'"), NULL);
    CHECK(flat_version(model) == 1);
    gbt_model_free(model);
}

static gbt_model *train_on(const float *x, const gbt_model *start, const char *booster,
                           const char *missing) {
    static const float labels[] = {9, 1, 2, 9, 3, 4};
    gbt_attribute attribute = {"gbt.missing", missing};
    gbt_data_options options = {.attributes = &attribute, .attribute_count = missing != NULL};
    gbt_data *data = gbt_data_create(gbt_dense(x, 6, 1), labels, &options, NULL);
    gbt_params params = gbt_default_params();
    params.num_round = 1;
    gbt_params_set(&params, "booster", booster, NULL);
    gbt_trainer *trainer =
        gbt_trainer_create(&params, data, &(gbt_trainer_options){.start = start}, &error);
    CHECK(CHECK_OK(error) && gbt_trainer_step(trainer, NULL) == GBT_OK);
    gbt_model *model = gbt_trainer_model(trainer, NULL);
    gbt_trainer_free(trainer);
    gbt_data_free(data);
    return model;
}

static void training_continues_with_the_same_numbers_missing(void) {
    const float with_missing[] = {NAN, 1, 2, NAN, 3, 4};
    const float marked[][6] = {{-1, 1, 2, -1, 3, 4}, {-1, 1, 2, 2.5f, 3, 4}};
    const char *lists[] = {"[\"-1\"]", "[\"-1\",\"2.5\"]"};
    for (size_t i = 0; i < 4; i++) {
        const char *booster = i < 2 ? "gbtree" : "gblinear";
        gbt_model *start = train_on(with_missing, NULL, booster, lists[i % 2]);
        gbt_model *wanted = train_on(with_missing, start, booster, NULL);
        gbt_model *got = train_on(marked[i % 2], start, booster, NULL);
        CHECK(save_alike(got, wanted, GBT_MODEL_FLAT));
        gbt_model_free(got);
        gbt_model_free(wanted);
        gbt_model_free(start);
    }
}

/* Three rounds, which add 1, 10 and 100. */
static model_text three_rounds(const char *attributes, const char *version) {
    static const char tree[] =
        "{'default_left':[0],'left_children':[-1],'right_children':[-1],"
        "'split_indices':[0],'sum_hessian':[1],'tree_param':{'num_nodes':'1'},"
        "'split_conditions':";
    model_text text;
    snprintf(text.text, sizeof text.text,
             "{'learner':{'attributes':{%s},'gradient_booster':{'name':'gbtree','model':{"
             "'gbtree_model_param':{'num_trees':'3'},'tree_info':[0,0,0],"
             "'trees':[%s[1]},%s[10]},%s[100]}]}},'learner_model_param':{'base_score':'0',"
             "'boost_from_average':'0','num_feature':'2'},'objective':{'name':'reg:squarederror'}},"
             "'version':%s}",
             attributes, tree, tree, tree, version);
    return text;
}

static const char stopped_estimator[] = "'best_iteration':'1','scikit_learn':'{}'";

static float range_of(const gbt_model *model, size_t first, size_t end) {
    const float row[2] = {0};
    float value = NAN;
    gbt_predict_options options = {.first_round = first, .end_round = end};
    gbt_predict(model, gbt_dense(row, 1, 2), &options, &value, 1, NULL);
    return value;
}

static float copy_of(const gbt_model *model, gbt_copy_options options) {
    gbt_model *copy = gbt_model_copy(model, &options, NULL);
    float value = range_of(copy, 0, 0);
    gbt_model_free(copy);
    return value;
}

static void check_stops_at_best(const gbt_model *model, bool is_view) {
    CHECK(gbt_model_round_count(model) == 3 && gbt_model_default_rounds(model) == 2);
    CHECK(margin_of(model, 0, 0) == 11 && range_of(model, 0, 0) == 11 &&
          range_of(model, 1, 0) == 10);
    CHECK(range_of(model, 0, 3) == 111 && range_of(model, 2, 3) == 100);
    CHECK(gbt_predict_out_count(model, 1, &(gbt_predict_options){.output = GBT_OUTPUT_LEAF}) == 2);
    if (is_view) {
        return;
    }
    const float row[2] = {0}, label = 0;
    float shap[3] = {0};
    gbt_shap(model, gbt_dense(row, 1, 2), NULL, shap, 3, NULL);
    gbt_data *data = gbt_data_create(gbt_dense(row, 1, 2), &label, NULL, NULL);
    gbt_evaluation score = {.value = 0};
    gbt_evaluate(model, data, "mae", NULL, &score, NULL);
    CHECK(shap[2] == 11 && score.value == 11);
    gbt_data_free(data);
    CHECK(copy_of(model, (gbt_copy_options){.without_statistics = 1}) == 11);
    CHECK(copy_of(model, (gbt_copy_options){.first_round = 1}) == 10);
    CHECK(copy_of(model, (gbt_copy_options){.end_round = 3}) == 111);
}

static void an_estimator_stops_at_its_best_round(void) {
    check_each_form(load_text(three_rounds(stopped_estimator, "[2,1,4]"), NULL), GBT_MODEL_JSON,
                    check_stops_at_best);
    model_text alike =
        edited(three_rounds(stopped_estimator, "[3,4,0]"), "score':'0'", "score':'[0]'");
    check_each_form(load_text(alike, NULL), GBT_MODEL_JSON, check_stops_at_best);
}

static void check_uses_all(const gbt_model *model, bool is_view) {
    CHECK(margin_of(model, 0, 0) == 111 && (is_view || flat_version(model) == 1));
}

static void a_booster_uses_all_rounds(void) {
    check_each_form(load_text(three_rounds("'best_iteration':'1'", "[2,1,4]"), NULL),
                    GBT_MODEL_JSON, check_uses_all);
}

static void an_estimator_that_0_1_converted_uses_all_rounds(void) {
    check_each_form(load_text(three_rounds(stopped_estimator, "[3,4,0]"), NULL), GBT_MODEL_JSON,
                    check_uses_all);
}

int main(void) {
    RUN(listed_numbers_are_missing);
    RUN(the_code_of_a_named_category_is_not_missing);
    RUN(a_missing_number_adds_no_term);
    RUN(a_matrix_with_the_same_number_keeps_its_neighbours);
    RUN(a_list_without_numbers_needs_no_new_version);
    RUN(training_continues_with_the_same_numbers_missing);
    RUN(an_estimator_stops_at_its_best_round);
    RUN(a_booster_uses_all_rounds);
    RUN(an_estimator_that_0_1_converted_uses_all_rounds);
    return test_status();
}
