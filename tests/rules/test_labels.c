/* A label or a metric that does not suit the objective is an error that says which and why. */
#include "trial.h"

#define ROWS 4

static const float feature[ROWS] = {1, 2, 3, 4};

static void expect_refusal(const char *settings, const float *labels,
                           const gbt_data_options *options, gbt_status status, const char *words) {
    trial refused = try_training(settings, gbt_dense(feature, ROWS, 1), labels, options);
    CHECK_ERROR(refused.error, status, words);
    CHECK(!refused.model);
    gbt_model_free(refused.model);
}

static void a_bad_label_is_named_by_its_row(void) {
    static const struct {
        const char *settings;
        float labels[ROWS];
        const char *words;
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
        {"eval_metric=auc", {0, 1, 2, 1}, "row 2 is 2; auc takes labels from 0 to 1"},
        {"eval_metric=logloss", {0, -3, 0, 1}, "row 1 is -3; logloss takes"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        expect_refusal(cases[i].settings, cases[i].labels, NULL, GBT_ERROR_DATA, cases[i].words);
    }
}

static void a_setting_must_suit_the_objective(void) {
    static const float labels[ROWS] = {0, 1, 0, 1};
    static const char *const cases[][2] = {
        {"eval_metric=mlogloss", "mlogloss does not suit reg:squarederror"},
        {"objective=multi:softprob eval_metric=rmse", "rmse does not suit multi:softprob"},
        {"objective=binary:logistic base_score=1.5", "base_score is 1.5"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        expect_refusal(cases[i][0], labels, NULL, GBT_ERROR_PARAMETER, cases[i][1]);
    }
}

int main(void) {
    RUN(a_bad_label_is_named_by_its_row);
    RUN(a_setting_must_suit_the_objective);
    return test_status();
}
