/* Metrics and intercepts on more rows than a fixture holds, against plain arithmetic. */
#include "faulty_allocator.h"
#include "sample_table.h"
#include "trial.h"

#include <math.h>

#define ROWS 1500

static sample_table table;

/* The weight of the pairs that stand in the right order, and half that of the tied ones. */
static double auc_by_pairs(const float *scores) {
    double right = 0;
    double all = 0;
    for (size_t i = 0; i < ROWS; i++) {
        for (size_t j = 0; j < ROWS; j++) {
            double weight = (double)table.weights[i] * table.weights[j];
            weight *= table.flags[i] > table.flags[j];
            right += weight * ((scores[i] > scores[j]) + 0.5 * (scores[i] == scores[j]));
            all += weight;
        }
    }
    return right / all;
}

static void auc_is_the_share_of_pairs_in_order(void) {
    static float scores[ROWS];
    gbt_data_options options = {.weights = table.weights};
    trial run = try_training("objective=binary:logistic eval_metric=auc num_round=2 max_depth=3",
                             sample_matrix(&table), table.flags, &options);
    CHECK(gbt_predict(run.model, sample_matrix(&table), NULL, scores, ROWS, NULL) == GBT_OK);
    CHECK_NEAR(run.score, auc_by_pairs(scores), 1e-14);
    gbt_model_free(run.model);
}

static void auc_of_one_class_is_not_a_number(void) {
    static const float zeroes[ROWS] = {0};
    trial run = try_training("objective=binary:logistic eval_metric=auc num_round=1",
                             sample_matrix(&table), zeroes, NULL);
    CHECK_OK(run.error);
    CHECK(isnan(run.score));
    gbt_model_free(run.model);
}

/* Summed in doubles from the left, the mean of these would be 0. */
static void the_intercept_loses_no_label(void) {
    const float labels[] = {1e30f, 3, 5, -1e30f};
    const float same[] = {1, 1, 1, 1};
    trial run = try_training("num_round=0", gbt_dense(same, 4, 1), labels, NULL);
    float prediction = 0;
    CHECK(gbt_predict_row(run.model, same, 1, NULL, &prediction, 1, NULL) == GBT_OK);
    CHECK(prediction == 2);
    gbt_model_free(run.model);
}

static gbt_status train_and_score(const gbt_allocator *allocator, void *settings,
                                  gbt_error *error) {
    gbt_data_options options = {.allocator = allocator};
    trial run = try_training((const char *)settings, gbt_dense(table.values, 60, SAMPLE_COLUMNS),
                             table.flags, &options);
    gbt_model_free(run.model);
    *error = run.error;
    return error->status;
}

static void a_failed_allocation_is_reported(void) {
    static char settings[][96] = {
        "num_round=1 objective=multi:softprob eval_metric=auc,merror",
        "num_round=1 objective=binary:logistic",
    };
    for (size_t i = 0; i < sizeof settings / sizeof *settings; i++) {
        sweep_allocations(train_and_score, settings[i]);
    }
}

int main(void) {
    table = sample_table_make(ROWS, 1);
    RUN(auc_is_the_share_of_pairs_in_order);
    RUN(auc_of_one_class_is_not_a_number);
    RUN(the_intercept_loses_no_label);
    RUN(a_failed_allocation_is_reported);
    sample_table_free(table);
    return test_status();
}
