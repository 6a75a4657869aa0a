/* What the boosting loop does beyond plain rounds works on the GPU as on the CPU. */

#include "both_devices.h"

#define SHORT_RUN "num_round=3 max_depth=3 max_bin=16"

static sample_table table;
static gbt_data *train;
static gbt_data *valid;

static void continuing_from_a_model(void) {
    gbt_model *start = trained(SHORT_RUN " rate_drop=0.5", train);
    check_run_on_both((training_run){params_from(SHORT_RUN), train, valid, start});
    check_run_on_both((training_run){params_from(SHORT_RUN " one_drop=1"), train, valid, start});
    gbt_model_free(start);
}

static void base_margins_survive_dropout(void) {
    gbt_data_options options = {.features = sample_features(), .base_margin = table.weights};
    gbt_data *shifted = gbt_data_create(sample_matrix(&table), table.targets, &options, NULL);
    check_same_on_both(SHORT_RUN " one_drop=1", shifted, valid);
    gbt_data_free(shifted);
}

static void early_stopping(void) {
    check_same_on_both(SHORT_RUN " num_round=30 eta=1.9 early_stopping_rounds=2", train, valid);
}

/* Some hessians are 0, which approx must leave out of its samples. */
static int uneven_squares(void *user, const gbt_margins *at, float *gradients, float *hessians) {
    (void)user;
    for (size_t row = 0; row < at->rows; row++) {
        hessians[row] = (float)(row % 3);
        gradients[row] = hessians[row] * (at->margins[row] - at->labels[row]);
    }
    return 0;
}

static int last_margin(void *user, const gbt_margins *at, double *value) {
    (void)user;
    *value = at->margins[at->rows - 1];
    return 0;
}

static void callbacks(void) {
    const gbt_custom_metric metric = {"last", last_margin, 0};
    training_run run = {params_from(SHORT_RUN " tree_method=approx"), train, valid, NULL};
    run.params.custom_objective = uneven_squares;
    run.params.custom_metrics = &metric;
    run.params.custom_metric_count = 1;
    check_run_on_both(run);
}

static void cross_validation(void) {
    gbt_params params[] = {params_from(SHORT_RUN), params_from(SHORT_RUN " device=gpu")};
    gbt_cv *cpu = gbt_cross_validate(&params[0], train, NULL, NULL);
    gbt_cv *gpu = gbt_cross_validate(&params[1], train, NULL, NULL);
    if (CHECK(cpu && gpu)) {
        CHECK(gbt_cv_progress(gpu).scores[0].value == gbt_cv_progress(cpu).scores[0].value);
    }
    gbt_cv_free(cpu);
    gbt_cv_free(gpu);
}

static void cpu_only_updaters_are_refused(void) {
    gbt_error error = refusal("device=gpu tree_method=exact", train, NULL);
    CHECK_ERROR(error, GBT_ERROR_UNSUPPORTED, "tree_method=exact");
    error = refusal("device=gpu booster=gblinear", train, NULL);
    CHECK_ERROR(error, GBT_ERROR_UNSUPPORTED, "gblinear");
}

int main(void) {
    table = sample_table_make(GPU_ROWS(400), 1);
    sample_table other = sample_table_make(GPU_ROWS(100), 2);
    train = labelled(&table, table.targets);
    valid = labelled(&other, other.targets);
    RUN(continuing_from_a_model);
    RUN(base_margins_survive_dropout);
    RUN(early_stopping);
    RUN(callbacks);
    RUN(cross_validation);
    RUN(cpu_only_updaters_are_refused);
    gbt_data_free(train);
    gbt_data_free(valid);
    sample_table_free(table);
    sample_table_free(other);
    return test_status();
}
