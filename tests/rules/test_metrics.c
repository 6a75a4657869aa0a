/* Metrics and intercepts on more rows than a fixture holds, against plain arithmetic. */
#include "sample_table.h"
#include "training_run.h"

#include <math.h>
#include <stdlib.h>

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

static void auc_is_the_fraction_of_pairs_in_order(void) {
    static float scores[ROWS];
    gbt_data_options options = {.weights = table.weights};
    training_run run =
        try_training("objective=binary:logistic eval_metric=auc num_round=2 max_depth=3",
                     sample_matrix(&table), table.flags, &options);
    CHECK(gbt_predict(run.model, sample_matrix(&table), NULL, scores, ROWS, NULL) == GBT_OK);
    CHECK_NEAR(run.score, auc_by_pairs(scores), 1e-14);
    gbt_model_free(run.model);
}

/* Shallow trees give many ties. Of two rows with one label, the earlier should score higher. */
static void auc_in_a_query_counts_every_pair(void) {
    static float scores[ROWS];
    static const int64_t one_query[ROWS] = {0};
    gbt_data_options options = {.query_ids = one_query};
    training_run run = try_training("objective=rank:ndcg eval_metric=auc num_round=2 max_depth=3",
                                    sample_matrix(&table), table.classes, &options);
    CHECK(gbt_predict(run.model, sample_matrix(&table), NULL, scores, ROWS, NULL) == GBT_OK);
    double right = 0;
    for (size_t i = 0; i < ROWS; i++) {
        for (size_t j = i + 1; j < ROWS; j++) {
            float lead = table.classes[i] >= table.classes[j] ? scores[i] - scores[j]
                                                              : scores[j] - scores[i];
            right += (lead > 0) + 0.5 * (lead == 0);
        }
    }
    CHECK_NEAR(run.score, right / (ROWS * (ROWS - 1) / 2.0), 1e-14);
    gbt_model_free(run.model);
}

/* A Newton step from 0 would land near a million. */
static void a_pseudo_huber_intercept_stays_among_the_labels(void) {
    const float labels[] = {90, -7, 104, -9, 100, -3};
    const float same[] = {1, 1, 1};
    gbt_data_options options = {.label_columns = 2};
    training_run run = try_training("objective=reg:pseudohubererror num_round=0",
                                    gbt_dense(same, 3, 1), labels, &options);
    float predictions[2] = {0};
    CHECK(gbt_predict_row(run.model, same, 1, NULL, predictions, 2, NULL) == GBT_OK);
    CHECK(predictions[0] == 100 && predictions[1] == -7);
    gbt_model_free(run.model);
}

static void auc_of_one_class_is_not_a_number(void) {
    static const float zeroes[ROWS] = {0};
    training_run run = try_training("objective=binary:logistic eval_metric=auc num_round=1",
                                    sample_matrix(&table), zeroes, NULL);
    CHECK_OK(run.error);
    CHECK(isnan(run.score));
    gbt_model_free(run.model);
}

/* With many ties, which span the blocks that the risks are added in. */
static void cox_nloglik_is_the_partial_likelihood(void) {
    static float times[ROWS];
    for (size_t row = 0; row < ROWS; row++) {
        times[row] = (4 - table.classes[row]) * (row % 3 ? 1.0f : -1.0f);
    }
    training_run run =
        try_training("objective=survival:cox num_round=3", sample_matrix(&table), times, NULL);
    float *margins = predictions_of(run.model, sample_matrix(&table), GBT_OUTPUT_MARGIN);
    double total = 0;
    double events = 0;
    for (size_t i = 0; i < ROWS; i++) {
        double at_risk = 0;
        for (size_t j = 0; times[i] > 0 && j < ROWS; j++) {
            at_risk += fabsf(times[j]) >= times[i] ? exp((double)margins[j]) : 0;
        }
        total += times[i] > 0 ? log(at_risk) - margins[i] : 0;
        events += times[i] > 0;
    }
    CHECK_NEAR(run.score, total / events, 1e-12);
    free(margins);
    gbt_model_free(run.model);
}

/* The score before any tree has moved the margins. */
static double score_of(const char *settings, const float *labels, size_t rows,
                       gbt_data_options options) {
    training_run run = try_training(settings, gbt_dense(table.targets, rows, 1), labels, &options);
    CHECK_OK(run.error);
    gbt_model_free(run.model);
    return run.score;
}

/* XGBoost drops the weight of the query with no hit, and takes logarithms of raw margins. */
static void errors_of_xgboost_are_not_copied(void) {
    const float labels[] = {0, 0, 0, 1};
    const float weights[] = {3, 3, 1, 1};
    const float margins[] = {0, 0, 2, -1};
    const int64_t ids[] = {0, 0, 1, 1};
    gbt_data_options options = {.weights = weights, .query_ids = ids, .base_margin = margins};
    CHECK_NEAR(score_of("num_round=1 eta=0 objective=rank:ndcg", labels, 4, options),
               (3 + 1 / log2(3)) / 4, 1e-15);
    CHECK_NEAR(score_of("num_round=1 eta=0 objective=binary:logitraw", labels, 4, options),
               (6 * log(2) + log(1 + exp(2)) + log(1 + exp(1))) / 8, 1e-7);
}

static void rmsle_and_the_tweedie_loss_at_power_1(void) {
    const float labels[] = {0, 3};
    const float margins[] = {1, 1};
    gbt_data_options options = {.base_margin = margins};
    CHECK_NEAR(score_of("num_round=1 eta=0 objective=reg:squaredlogerror", labels, 2, options),
               log(2), 1e-15);
    CHECK_NEAR(score_of("num_round=1 eta=0 objective=reg:tweedie tweedie_variance_power=1", labels,
                        2, options),
               exp(1) - 1.5, 1e-6);
}

/* Summed in doubles from the left, the mean of these would be 0. */
static void the_intercept_loses_no_label(void) {
    const float labels[] = {1e30f, 3, 5, -1e30f};
    const float same[] = {1, 1, 1, 1};
    training_run run = try_training("num_round=0", gbt_dense(same, 4, 1), labels, NULL);
    float prediction = 0;
    CHECK(gbt_predict_row(run.model, same, 1, NULL, &prediction, 1, NULL) == GBT_OK);
    CHECK(prediction == 2);
    gbt_model_free(run.model);
}

int main(void) {
    table = sample_table_make(ROWS, 1);
    RUN(auc_is_the_fraction_of_pairs_in_order);
    RUN(auc_in_a_query_counts_every_pair);
    RUN(a_pseudo_huber_intercept_stays_among_the_labels);
    RUN(auc_of_one_class_is_not_a_number);
    RUN(cox_nloglik_is_the_partial_likelihood);
    RUN(errors_of_xgboost_are_not_copied);
    RUN(rmsle_and_the_tweedie_loss_at_power_1);
    RUN(the_intercept_loses_no_label);
    sample_table_free(table);
    return test_status();
}
