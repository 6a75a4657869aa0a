/* The user's own objective and metrics, and scoring a finished model. */
#include "training.h"

#include <math.h>
#include <stdlib.h>

static sample_table table;
static gbt_data *data;

static int squared_error(void *user, const gbt_margins *at, float *gradients, float *hessians) {
    (void)user;
    for (size_t i = 0; i < at->rows * at->outputs; i++) {
        float weight = at->weights ? at->weights[i / at->outputs] : 1;
        gradients[i] = (at->margins[i] - at->labels[i]) * weight;
        hessians[i] = weight;
    }
    return 0;
}

static int negated_mean_square(void *user, const gbt_margins *at, double *value) {
    (void)user;
    *value = 0;
    for (size_t row = 0; row < at->rows; row++) {
        double residual = (double)at->margins[row] - at->labels[row];
        *value -= residual * residual / (double)at->rows;
    }
    return 0;
}

static void a_custom_squared_error_gives_the_built_in_model(void) {
    gbt_data_options options = {.label_columns = 2, .weights = table.weights};
    gbt_matrix half = gbt_dense(table.values, table.rows / 2, SAMPLE_COLUMNS);
    gbt_data *two_targets = gbt_data_create(half, table.targets, &options, NULL);
    gbt_params params = params_from("num_round=4");
    params.custom_objective = squared_error;
    gbt_model *custom = gbt_train(&params, two_targets, NULL, NULL);
    gbt_model *built_in = trained("num_round=4 boost_from_average=false", two_targets);
    gbt_model *estimated = trained("num_round=4", two_targets);
    CHECK(same_bytes(custom, built_in) && !same_bytes(custom, estimated));
    gbt_model_free(custom);
    gbt_model_free(built_in);
    gbt_model_free(estimated);
    gbt_data_free(two_targets);
}

static void a_custom_metric_is_scored_last_and_can_stop_training(void) {
    sample_table other = sample_table_make(200, 2);
    gbt_data *valid = labelled(&other, other.targets);
    gbt_custom_metric metric = {"closeness", negated_mean_square, 1};
    gbt_valid_set set = {"valid", valid};
    gbt_trainer_options options = {.valid = &set, .valid_count = 1};
    gbt_params params = params_from("early_stopping_rounds=3 eta=0.6");
    gbt_model *by_rmse = gbt_train(&params, data, valid, NULL);
    params.custom_metrics = &metric;
    params.custom_metric_count = 1;
    gbt_trainer *trainer = finished_trainer(&params, data, &options);
    gbt_progress progress = gbt_trainer_progress(trainer);
    CHECK(progress.score_count == 2 && progress.best_rounds == gbt_model_round_count(by_rmse));
    CHECK_TEXT(progress.scores[1].metric, "closeness");
    CHECK_NEAR(sqrt(-progress.scores[1].value), progress.scores[0].value, 1e-9);
    gbt_trainer_free(trainer);

    params.disable_default_eval_metric = 1;
    trainer = finished_trainer(&params, data, &options);
    CHECK(gbt_trainer_progress(trainer).score_count == 1);
    gbt_trainer_free(trainer);
    gbt_model_free(by_rmse);
    gbt_data_free(valid);
    sample_table_free(other);
}

static int faulty_objective(void *user, const gbt_margins *at, float *gradients, float *hessians) {
    squared_error(NULL, at, gradients, hessians);
    hessians[7] = *(const float *)user;
    return hessians[7] == 0 ? 42 : 0;
}

static int faulty_metric(void *user, const gbt_margins *at, double *value) {
    return negated_mean_square(user, at, value) + 9;
}

static void a_callbacks_failure_is_reported(void) {
    float hessians[] = {0, -1, NAN};
    const char *const words[] = {"returned 42 in round 0", "row 7", "the hessian NaN"};
    gbt_params params = gbt_default_params();
    gbt_error error;
    params.custom_objective = faulty_objective;
    for (size_t i = 0; i < 3; i++) {
        params.user = &hessians[i];
        CHECK(gbt_train(&params, data, NULL, &error) == NULL);
        CHECK_ERROR(error, GBT_ERROR_CALLBACK, words[i]);
    }
    gbt_custom_metric metric = {"mine", faulty_metric, 0};
    params = gbt_default_params();
    params.custom_metrics = &metric;
    params.custom_metric_count = 1;
    CHECK(gbt_train(&params, data, data, &error) == NULL);
    CHECK_ERROR(error, GBT_ERROR_CALLBACK, "\"mine\" returned 9");
    metric.name = NULL;
    CHECK(gbt_train(&params, data, data, &error) == NULL);
    CHECK_ERROR(error, GBT_ERROR_ARGUMENT, "custom metric 0");
}

static void a_finished_model_can_be_scored_at_any_round(void) {
    gbt_model *model = trained("num_round=5", data);
    gbt_model *shorter = trained("num_round=2", data);
    gbt_evaluation result;
    CHECK(gbt_evaluate(model, data, NULL, NULL, &result, NULL) == GBT_OK);
    CHECK_TEXT(result.metric, "rmse");
    CHECK_NEAR(result.value, rmse_of(model, sample_matrix(&table), table.targets), 1e-12);
    gbt_predict_options options = {.end_round = 2};
    CHECK(gbt_evaluate(model, data, "rmse", &options, &result, NULL) == GBT_OK);
    CHECK_NEAR(result.value, rmse_of(shorter, sample_matrix(&table), table.targets), 1e-12);
    gbt_error error;
    gbt_evaluate(model, data, "logloss", NULL, &result, &error);
    CHECK_ERROR(error, GBT_ERROR_DATA, "logloss takes");
    gbt_model_free(model);
    gbt_model_free(shorter);
}

static void a_base_margin_takes_the_intercepts_place(void) {
    gbt_data_options options = {.base_margin = table.targets};
    gbt_data *solved = gbt_data_create(sample_matrix(&table), table.targets, &options, NULL);
    gbt_model *model = trained("num_round=1", solved);
    gbt_evaluation result;
    CHECK(gbt_model_tree(model, 0).node_count == 1 && gbt_model_node(model, 0, 0).values[0] == 0);
    CHECK(gbt_evaluate(model, solved, NULL, NULL, &result, NULL) == GBT_OK && result.value == 0);
    gbt_model_free(model);
    gbt_data_free(solved);

    gbt_data *classes = gbt_data_create(sample_matrix(&table), table.classes, &options, NULL);
    gbt_error error = refusal("objective=multi:softprob", classes, NULL);
    CHECK_ERROR(error, GBT_ERROR_DATA, "the base margin has 1 columns, and the model 4 outputs");
    gbt_data_free(classes);
}

int main(void) {
    table = sample_table_make(400, 1);
    data = labelled(&table, table.targets);
    RUN(a_custom_squared_error_gives_the_built_in_model);
    RUN(a_custom_metric_is_scored_last_and_can_stop_training);
    RUN(a_callbacks_failure_is_reported);
    RUN(a_finished_model_can_be_scored_at_any_round);
    RUN(a_base_margin_takes_the_intercepts_place);
    gbt_data_free(data);
    sample_table_free(table);
    return test_status();
}
