/* A label or a metric that does not suit the objective is an error that says which and why. */
#include "training_run.h"

#include <stdio.h>
#include <string.h>

#define ROWS 4

static const float feature[ROWS] = {1, 2, 3, 4};
static const int64_t same_ids[ROWS] = {0};
static const gbt_data_options one_query = {.query_ids = same_ids};

/* A ranking objective needs queries, which would change what the other metrics take. */
static const gbt_data_options *options_for(const char *settings) {
    return strstr(settings, "rank:") ? &one_query : NULL;
}

static void expect_refusal(const char *settings, const float *labels,
                           const gbt_data_options *options, gbt_status status,
                           const char *message) {
    training_run refused = try_training(settings, gbt_dense(feature, ROWS, 1), labels, options);
    CHECK_ERROR(refused.error, status, message);
    CHECK(!refused.model);
    gbt_model_free(refused.model);
}

static void a_bad_label_is_named_by_its_row(void) {
    static const struct {
        const char *settings;
        float labels[ROWS];
        const char *message;
    } cases[] = {
        {"objective=binary:logistic",
         {0, 1, -1, 2},
         "row 2 is -1; binary:logistic takes labels from 0 to 1"},
        {"objective=reg:logistic", {0, 1, 0.5f, 1.01f}, "row 3 is 1.01; reg:logistic takes"},
        {"objective=multi:softprob num_class=3",
         {0, 3, 1, 2},
         "row 1 is 3; multi:softprob takes whole numbers from 0 to 2"},
        {"objective=multi:softmax", {0, 1, 1.5f, 2}, "row 2 is 1.5"},
        {"objective=multi:softmax", {-1, 1, 0, 2}, "row 0 is -1"},
        {"objective=multi:softmax", {0, 1, 0, 1e30f}, "row 3 is 1e30"},
        {"objective=count:poisson", {0, 1, -2, 1}, "row 2 is -2; count:poisson takes no negative"},
        {"objective=reg:tweedie", {-1, 1, 2, 1}, "row 0 is -1; reg:tweedie takes no negative"},
        {"objective=reg:gamma", {1e-40f, 0, 2, 1}, "row 1 is 0; reg:gamma takes labels above 0"},
        {"objective=reg:squaredlogerror", {0, -0.99f, -1, 1}, "row 2 is -1; reg:squaredlogerror"},
        {"objective=binary:hinge",
         {0, 1, 0.5f, 1},
         "row 2 is 0.5; binary:hinge takes the labels 0 and 1"},
        {"objective=binary:logitraw", {0, 1, 1, 2}, "row 3 is 2; binary:logitraw"},
        {"objective=rank:ndcg", {0, 1.5f, 2, 1}, "row 1 is 1.5; rank:ndcg takes whole numbers"},
        {"objective=rank:ndcg", {0, 31, 32, 1}, "row 2 is 32"},
        {"objective=rank:ndcg ndcg_exp_gain=0", {0, 1.5f, 32, -1}, "row 3 is -1"},
        {"objective=rank:map", {0, 1, 2, 1}, "row 2 is 2; rank:map takes the labels 0 and 1"},
        {"objective=rank:pairwise", {0, 1, 0.5f, 1}, "row 2 is 0.5; ndcg@32 takes"},
        {"objective=survival:aft", {1, 2, 3, 4}, "needs each row's upper bound"},
        {"eval_metric=pre@2", {0, 1, 2, 1}, "row 2 is 2; pre@2 takes"},
        {"eval_metric=auc", {0, 1, 2, 1}, "row 2 is 2; auc takes labels from 0 to 1"},
        {"eval_metric=logloss", {0, -3, 0, 1}, "row 1 is -3; logloss takes"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        expect_refusal(cases[i].settings, cases[i].labels, options_for(cases[i].settings),
                       GBT_ERROR_DATA, cases[i].message);
    }
}

static void a_setting_must_suit_the_objective(void) {
    static const float labels[ROWS] = {0, 1, 0, 1};
    static const char *const cases[][2] = {
        {"eval_metric=mlogloss", "mlogloss does not suit reg:squarederror"},
        {"objective=multi:softprob eval_metric=rmse", "rmse does not suit multi:softprob"},
        {"objective=survival:cox eval_metric=ndcg", "ndcg does not suit survival:cox"},
        {"objective=reg:quantileerror quantile_alpha=0,1 eval_metric=auc", "has several outputs"},
        {"eval_metric=aft-nloglik", "aft-nloglik needs objective=survival:aft"},
        {"objective=reg:quantileerror", "needs 1 to 128 values in quantile_alpha, not 0"},
        {"objective=reg:quantileerror quantile_alpha=[0.5,0.2]",
         "value 1 of quantile_alpha is 0.2"},
        {"objective=reg:expectileerror expectile_alpha=1.5", "value 0 of expectile_alpha is 1.5"},
        {"objective=binary:hinge scale_pos_weight=2", "scale_pos_weight has no effect"},
        {"lambdarank_unbiased=true", "lambdarank_unbiased has no effect"},
        {"huber_slope=2", "huber_slope has no effect"},
        {"objective=rank:map ndcg_exp_gain=false", "ndcg_exp_gain has no effect"},
        {"objective=rank:map lambdarank_bias_norm=2", "lambdarank_bias_norm has no effect"},
        {"booster=gblinear max_delta_step=1", "max_delta_step has no effect"},
        {"objective=count:poisson base_score=0", "base_score is 0"},
        {"objective=binary:logistic base_score=1.5", "base_score is 1.5"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        expect_refusal(cases[i][0], labels, options_for(cases[i][0]), GBT_ERROR_PARAMETER,
                       cases[i][1]);
    }
}

static void a_metric_with_a_wrong_suffix_is_refused(void) {
    static const char *const cases[][2] = {
        {"rmse@2", "nothing after its name"},
        {"auc-", "no '-' at its end"},
        {"error@", "only a number"},
        {"error@0.5x", "only a number"},
        {"error@nan", "only a number"},
        {"tweedie-nloglik", "a power from 1"},
        {"tweedie-nloglik@2", "a power from 1"},
        {"ams", "a fraction from 0 to 1"},
        {"ndcg@0", "a whole number of ranks"},
        {"map@2.5-", "a whole number of ranks"},
        {"pre@1e10", "a whole number of ranks"},
        {"ndgc@5", "did you mean 'ndcg'"},
        {"-", "unknown eval_metric"},
        {"error@0.500000000000000000000000000000000000000000000", "is too long"},
    };
    gbt_data *data = gbt_data_create(gbt_dense(feature, ROWS, 1), feature, NULL, NULL);
    gbt_model *model = trained("num_round=1", data);
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        gbt_evaluation result;
        gbt_error error;
        gbt_evaluate(model, data, cases[i][0], NULL, &result, &error);
        CHECK_ERROR(error, GBT_ERROR_PARAMETER, cases[i][1]);
    }
    gbt_model_free(model);
    gbt_data_free(data);
}

static void label_metadata_is_checked_too(void) {
    static const float labels[2 * ROWS] = {0, 1, 0, 1, 0, 1, 1, 0};
    static const float negative[ROWS] = {1, 1, -1, 1};
    static const int64_t scattered[ROWS] = {7, 8, 8, 7};
    static const int64_t together[ROWS] = {7, 7, 8, 8};
    const char *aft = "objective=survival:aft";
    const char *rank = "objective=rank:ndcg";
    expect_refusal(aft, labels, &(gbt_data_options){.label_upper = labels}, GBT_ERROR_DATA,
                   "the upper bound of row 0 is 0; survival:aft takes times above 0");
    expect_refusal(aft, negative, &(gbt_data_options){.label_upper = feature}, GBT_ERROR_DATA,
                   "the label of row 2 is -1");
    expect_refusal(aft, feature, &(gbt_data_options){.label_upper = negative}, GBT_ERROR_DATA,
                   "the upper bound of row 1 is 1");
    expect_refusal(rank, labels, &(gbt_data_options){.query_ids = scattered}, GBT_ERROR_DATA,
                   "row 3");
    expect_refusal(rank, labels, &(gbt_data_options){.weights = feature}, GBT_ERROR_DATA,
                   "the weight of row 1 differs");
    expect_refusal(rank, labels, &(gbt_data_options){.label_columns = 2}, GBT_ERROR_UNSUPPORTED,
                   "takes one label column");
    expect_refusal("eval_metric=auc", labels,
                   &(gbt_data_options){.label_columns = 2, .query_ids = together},
                   GBT_ERROR_UNSUPPORTED, "with query ids auc takes one output");
}

static void ranking_needs_queries_to_train_to_validate_and_to_be_scored(void) {
    const float labels[ROWS] = {0, 1, 0, 1};
    gbt_matrix x = gbt_dense(feature, ROWS, 1);
    gbt_data *with = gbt_data_create(x, labels, &one_query, NULL);
    gbt_data *without = gbt_data_create(x, labels, NULL, NULL);
    const char *const objectives[] = {"objective=rank:ndcg", "objective=rank:map",
                                      "objective=rank:pairwise"};
    for (size_t i = 0; i < 3; i++) {
        expect_refusal(objectives[i], labels, NULL, GBT_ERROR_DATA, "needs each row's query");
        gbt_trainer_options options = {.valid = &(gbt_valid_set){"valid", without},
                                       .valid_count = 1};
        gbt_error error = refusal(objectives[i], with, &options);
        CHECK_ERROR(error, GBT_ERROR_DATA, "needs each row's query");
        gbt_model *model = trained(objectives[i], with);
        gbt_evaluate(model, without, NULL, NULL, &(gbt_evaluation){0}, &error);
        CHECK_ERROR(error, GBT_ERROR_DATA, "needs each row's query");
        gbt_model_free(model);
    }
    gbt_data_free(without);
    gbt_data_free(with);
}

static void minus_one_and_one_are_two_classes(void) {
    const float plain[ROWS] = {0, 0, 1, 0};
    const float with_signs[ROWS] = {-1, -1, 1, -1};
    const char *const objectives[] = {"logistic", "logitraw", "hinge"};
    gbt_matrix x = gbt_dense(feature, ROWS, 1);
    gbt_data *data = gbt_data_create(x, with_signs, NULL, NULL);
    for (size_t i = 0; i < 3; i++) {
        char settings[80];
        snprintf(settings, sizeof settings, "objective=binary:%s min_child_weight=0 num_round=2",
                 objectives[i]);
        training_run expected = try_training(settings, x, plain, NULL);
        training_run got = try_training(settings, x, with_signs, NULL);
        gbt_evaluation result = {0};
        CHECK(same_bytes(got.model, expected.model) && got.score == expected.score);
        CHECK(gbt_evaluate(got.model, data, NULL, NULL, &result, NULL) == GBT_OK);
        CHECK(result.value == expected.score);
        expect_refusal(settings, (const float[ROWS]){-1, 0, 1, 1}, NULL, GBT_ERROR_DATA,
                       "row 0 is -1");
        gbt_model_free(got.model);
        gbt_model_free(expected.model);
    }
    /* In a regression they are numbers. */
    training_run mean = try_training("num_round=0", x, with_signs, NULL);
    float prediction = 0;
    gbt_predict_row(mean.model, feature, 1, NULL, &prediction, 1, NULL);
    CHECK(prediction == -0.5f);
    gbt_model_free(mean.model);
    gbt_data_free(data);
}

int main(void) {
    RUN(ranking_needs_queries_to_train_to_validate_and_to_be_scored);
    RUN(minus_one_and_one_are_two_classes);
    RUN(a_metric_with_a_wrong_suffix_is_refused);
    RUN(label_metadata_is_checked_too);
    RUN(a_bad_label_is_named_by_its_row);
    RUN(a_setting_must_suit_the_objective);
    return test_status();
}
