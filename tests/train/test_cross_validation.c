/* Folds, and the means over them. */
#include "training.h"

#include <math.h>
#include <string.h>

enum {
    ROWS = 200,
    FOLDS = 3
};

static sample_table table;

static gbt_cv *validated(const char *settings, const gbt_data *data, gbt_cv_options options) {
    gbt_params params = params_from(settings);
    gbt_error error;
    gbt_cv *cv = gbt_cross_validate(&params, data, &options, &error);
    CHECK_OK(error);
    return cv;
}

/* One fold done by hand. */
static double test_rmse_of_fold(const gbt_cv *cv, size_t fold, const char *settings) {
    static float values[2][ROWS * SAMPLE_COLUMNS];
    static float labels[2][ROWS];
    size_t counts[2] = {0, 0};
    for (size_t row = 0; row < ROWS; row++) {
        size_t side = gbt_cv_fold_of(cv, row) == fold;
        memcpy(values[side] + counts[side] * SAMPLE_COLUMNS, table.values + row * SAMPLE_COLUMNS,
               SAMPLE_COLUMNS * sizeof(float));
        labels[side][counts[side]++] = table.targets[row];
    }
    CHECK(counts[1] == ROWS / FOLDS || counts[1] == ROWS / FOLDS + 1);
    sample_table rest = {.rows = counts[0], .values = values[0]};
    gbt_data *data = labelled(&rest, labels[0]);
    gbt_model *model = trained(settings, data);
    double rmse = rmse_of(model, gbt_dense(values[1], counts[1], SAMPLE_COLUMNS), labels[1]);
    gbt_model_free(model);
    gbt_data_free(data);
    return rmse;
}

static void scores_are_the_means_of_folds_trained_by_hand(void) {
    gbt_data *data = labelled(&table, table.targets);
    gbt_cv *cv = validated("num_round=4", data, (gbt_cv_options){.folds = FOLDS});
    double mean = 0;
    double mean_square = 0;
    for (size_t fold = 0; fold < FOLDS; fold++) {
        double rmse = test_rmse_of_fold(cv, fold, "num_round=4");
        mean += rmse / FOLDS;
        mean_square += rmse * rmse / FOLDS;
    }
    gbt_progress progress = gbt_cv_progress(cv);
    CHECK(progress.rounds == 4 && progress.score_count == 2);
    CHECK_TEXT(progress.scores[1].set, "test");
    CHECK_NEAR(progress.scores[1].value, mean, 1e-12);
    CHECK_NEAR(progress.deviations[3 * 2 + 1], sqrt(mean_square - mean * mean), 1e-9);
    gbt_cv_free(cv);
    gbt_data_free(data);
}

static void the_seed_shuffles_and_early_stopping_watches_the_mean(void) {
    gbt_data *data = labelled(&table, table.targets);
    gbt_cv *cv = validated("early_stopping_rounds=2 eta=0.7", data, (gbt_cv_options){0});
    gbt_cv *other = validated("num_round=0 seed=1", data, (gbt_cv_options){0});
    gbt_progress progress = gbt_cv_progress(cv);
    CHECK(progress.rounds == progress.best_rounds + 2);
    for (size_t round = 0; round < progress.rounds; round++) {
        CHECK(progress.history[2 * round + 1] >= progress.history[2 * progress.best_rounds - 1]);
    }
    size_t moved = 0;
    for (size_t row = 0; row < ROWS; row++) {
        moved += gbt_cv_fold_of(cv, row) != gbt_cv_fold_of(other, row);
    }
    CHECK(moved > ROWS / 2);
    gbt_cv_free(cv);
    gbt_cv_free(other);
    gbt_data_free(data);
}

static void stratified_folds_share_each_class_evenly(void) {
    gbt_data *data = labelled(&table, table.classes);
    gbt_cv *cv = validated("objective=multi:softprob num_round=1", data,
                           (gbt_cv_options){.folds = FOLDS, .stratified = 1});
    int counts[SAMPLE_CLASSES][FOLDS] = {{0}};
    for (size_t row = 0; row < ROWS; row++) {
        counts[(size_t)table.classes[row]][gbt_cv_fold_of(cv, row)]++;
    }
    for (size_t label = 0; label < SAMPLE_CLASSES; label++) {
        for (size_t fold = 0; fold < FOLDS; fold++) {
            CHECK_NEAR(counts[label][fold], counts[label][(fold + 1) % FOLDS], 1);
        }
    }
    gbt_cv_free(cv);
    gbt_data_free(data);
}

static void groups_and_queries_stay_in_one_fold(void) {
    int64_t groups[ROWS];
    for (size_t row = 0; row < ROWS; row++) {
        groups[row] = (int64_t)(row % 7) - 3;
    }
    gbt_data_options options = {.query_ids = table.query_ids};
    gbt_data *plain = labelled(&table, table.targets);
    gbt_data *queried = gbt_data_create(sample_matrix(&table), table.classes, &options, NULL);
    gbt_cv *by_group = validated("num_round=1", plain, (gbt_cv_options){.group_ids = groups});
    gbt_cv *by_query = validated("num_round=1", queried, (gbt_cv_options){0});
    for (size_t row = 0; row < ROWS; row++) {
        size_t query_start = row - row % SAMPLE_ROWS_PER_QUERY;
        CHECK(gbt_cv_fold_of(by_group, row) == gbt_cv_fold_of(by_group, row % 7));
        CHECK(gbt_cv_fold_of(by_query, row) == gbt_cv_fold_of(by_query, query_start));
    }
    gbt_cv_free(by_group);
    gbt_cv_free(by_query);

    gbt_params params = gbt_default_params();
    gbt_error error;
    CHECK(!gbt_cross_validate(&params, plain, &(gbt_cv_options){8, 0, groups}, &error));
    CHECK_ERROR(error, GBT_ERROR_DATA, "8 folds need as many groups of rows, not 7");
    CHECK(!gbt_cross_validate(&params, plain, &(gbt_cv_options){2, 1, groups}, &error));
    CHECK_ERROR(error, GBT_ERROR_UNSUPPORTED, "stratified");
    CHECK(!gbt_cross_validate(&params, plain, &(gbt_cv_options){1, 0, NULL}, &error));
    CHECK_ERROR(error, GBT_ERROR_ARGUMENT, "1 folds");
    gbt_data_free(plain);
    gbt_data_free(queried);
}

static void a_class_of_one_row_is_known_to_every_fold(void) {
    const float x[] = {0, 1, 2, 3, 4, 5};
    const float y[] = {0, 1, 0, 1, 0, 2};
    gbt_data *data = gbt_data_create(gbt_dense(x, 6, 1), y, NULL, NULL);
    gbt_cv *cv =
        validated("objective=multi:softprob num_round=1", data, (gbt_cv_options){.folds = 2});
    CHECK(gbt_cv_progress(cv).rounds == 1);
    gbt_cv_free(cv);
    gbt_data_free(data);
}

static void it_ends_when_every_fold_has_met_its_tolerance(void) {
    gbt_data *data = gbt_data_create(sample_matrix(&table), table.targets, NULL, NULL);
    gbt_cv *cv = validated("booster=gblinear tolerance=1000", data, (gbt_cv_options){0});
    CHECK(gbt_cv_progress(cv).rounds == 1);
    gbt_cv_free(cv);
    gbt_data_free(data);
}

static void a_fold_that_fails_is_named(void) {
    const float values[] = {1, 2, 3, 4};
    const float weights[] = {1, 0, 0, 0};
    gbt_data_options options = {.weights = weights};
    gbt_data *data = gbt_data_create(gbt_dense(values, 4, 1), values, &options, NULL);
    gbt_params params = gbt_default_params();
    gbt_cv_options halves = {.folds = 2};
    gbt_error error;
    CHECK(!gbt_cross_validate(&params, data, &halves, &error));
    CHECK_ERROR(error, GBT_ERROR_DATA, "fold \"0\": the weight of row 0 is 0");
    params.early_stopping_rounds = -1;
    CHECK(!gbt_cross_validate(&params, data, &halves, &error));
    CHECK_ERROR(error, GBT_ERROR_PARAMETER, "early_stopping_rounds cannot be");
    gbt_data_free(data);
}

int main(void) {
    table = sample_table_make(ROWS, 1);
    RUN(a_fold_that_fails_is_named);
    RUN(scores_are_the_means_of_folds_trained_by_hand);
    RUN(the_seed_shuffles_and_early_stopping_watches_the_mean);
    RUN(stratified_folds_share_each_class_evenly);
    RUN(groups_and_queries_stay_in_one_fold);
    RUN(a_class_of_one_row_is_known_to_every_fold);
    RUN(it_ends_when_every_fold_has_met_its_tolerance);
    sample_table_free(table);
    return test_status();
}
