/* Runs the pieces of C in docs/bins.md, as test_fragments.c does for other pages. */
#include "check.h"

static const float values[] = {1, 2, 3, 4};
static const float labels[] = {10, 10, 20, 20};
static gbt_error error;

/* One stump then fits a step exactly. */
static gbt_params stump_params(void) {
    gbt_params params = gbt_default_params();
    params.num_round = 1;
    params.eta = 1;
    params.lambda = 0;
    return params;
}

static double rmse(const gbt_model *model, const gbt_data *data) {
    gbt_evaluation score = {.value = -1};
    gbt_evaluate(model, data, NULL, NULL, &score, NULL);
    return score.value;
}

static void validation_data_takes_the_training_cuts(void) {
    const float valid_values[] = {2.5f, 99};
    const float valid_labels[] = {10, 20};
    gbt_matrix x = gbt_dense(values, 4, 1);
    gbt_matrix valid_x = gbt_dense(valid_values, 2, 1);
    gbt_params params = stump_params();
#include "bins_1.inc"
    CHECK(CHECK_OK(error) && gbt_data_bins(valid) && rmse(model, valid) == 0);
    gbt_model_free(model);
    gbt_data_free(valid);
    gbt_data_free(train);
}

static void two_sets_of_labels_share_bins(void) {
    const float *sales_labels = labels;
    const float return_labels[] = {12, 12, 18, 18};
    gbt_data *raw = gbt_data_create(gbt_dense(values, 4, 1), labels, NULL, NULL);
    gbt_params params = stump_params();
#include "bins_2.inc"
    CHECK(CHECK_OK(error) && rmse(sales_model, raw) == 0 && rmse(return_model, raw) == 2);
    gbt_model_free(sales_model);
    gbt_model_free(return_model);
    gbt_data_free(raw);
}

static void a_subset_may_repeat_rows(void) {
    gbt_data *data = gbt_data_create(gbt_dense(values, 4, 1), labels, NULL, NULL);
#include "bins_3.inc"
    gbt_params params = stump_params();
    gbt_model *model = gbt_train(&params, sample, NULL, &error);
    /* It lacks the value 3, which so goes left and is 10 off. */
    CHECK(CHECK_OK(error) && rmse(model, data) == 5);
    gbt_model_free(model);
    gbt_data_free(sample);
    gbt_data_free(data);
}

int main(void) {
    RUN(validation_data_takes_the_training_cuts);
    RUN(two_sets_of_labels_share_bins);
    RUN(a_subset_may_repeat_rows);
    return test_status();
}
