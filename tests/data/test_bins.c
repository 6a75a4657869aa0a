/* gbt_bins through the public calls: cuts, sharing, scoring, subsets and cross-validation. */
#include "random_model.h"
#include "training.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    ROWS = 500
};

static sample_table table, other;
static gbt_error error;

static gbt_data *binned_with(gbt_matrix x, const float *labels, gbt_data_options options) {
    gbt_data *data = gbt_data_create(x, labels, &options, &error);
    CHECK_OK(error);
    gbt_data_bin(data, NULL, &error);
    CHECK_OK(error);
    return data;
}

static gbt_data *binned_table(const sample_table *rows, const gbt_bins *cuts_from) {
    gbt_data_options options = {.features = sample_features(), .cuts_from = cuts_from};
    return binned_with(sample_matrix(rows), rows->targets, options);
}

static double score_of(const gbt_model *model, const gbt_data *data) {
    gbt_evaluation result = {0};
    return gbt_evaluate(model, data, NULL, NULL, &result, &error) == GBT_OK ? result.value : NAN;
}

static void check_cuts(const gbt_data *data, size_t feature, const float *want, size_t count) {
    const float *cuts = NULL;
    CHECK(gbt_bins_cuts(gbt_data_bins(data), feature, &cuts) == count);
    CHECK(want ? cuts && same_floats(cuts, want, count) : !cuts);
}

static const gbt_feature number_and_category[] = {{.kind = GBT_NUMERIC}, {.kind = GBT_CATEGORICAL}};

/* The last cut is twice the largest value, and a little more. */
static void given_cuts_gain_bins_for_larger_values_and_new_categories(void) {
    const float labels[] = {0, 0, 0};
    const float first[] = {1024, 0, 2048, 2, 4096, 1};
    const float within[] = {-5, 0, 8191, 1, NAN, NAN};
    const float beyond[] = {1, 6, 8192, 0, 3000, 1};
    const float cuts[] = {2048, 4096, 8192, 16384};
    gbt_data_options options = {.features = number_and_category};
    gbt_data *source = binned_with(gbt_dense(first, 3, 2), labels, options);
    options.cuts_from = gbt_data_bins(source);
    gbt_data *same = binned_with(gbt_dense(within, 3, 2), labels, options);
    gbt_data *more = binned_with(gbt_dense(beyond, 3, 2), labels, options);
    check_cuts(source, 0, cuts, 3);
    check_cuts(source, 1, NULL, 3);
    check_cuts(source, 2, NULL, 0);
    check_cuts(same, 0, cuts, 3);
    check_cuts(same, 1, NULL, 3);
    check_cuts(more, 0, cuts, 4);
    check_cuts(more, 1, NULL, 7);
    CHECK(gbt_bins_cuts(NULL, 0, NULL) == 0 && !gbt_data_bins(NULL));
    gbt_data_free(source);
    gbt_data_free(same);
    gbt_data_free(more);
}

/* Only missing values have the high label, so the split lies on the last cut. */
static void a_value_beyond_a_split_on_the_last_cut_goes_right(void) {
    const float values[] = {1024, 2048, NAN, NAN};
    const float labels[] = {0, 0, 8, 8};
    const float large[] = {1024, 5000, 5000, NAN};
    gbt_data *train = binned_with(gbt_dense(values, 4, 1), labels, (gbt_data_options){0});
    gbt_model *model = trained("num_round=1 eta=1 lambda=0", train);
    gbt_data_options options = {.cuts_from = gbt_data_bins(train)};
    gbt_data *valid = binned_with(gbt_dense(large, 4, 1), labels, options);
    CHECK(gbt_model_node(model, 0, 0).threshold == 4096);
    CHECK(score_of(model, valid) == 4); /* one error of 8 in four rows */
    gbt_model_free(model);
    gbt_data_free(train);
    gbt_data_free(valid);
}

static void one_set_of_bins_serves_several_labels(void) {
    gbt_data *raw = labelled(&table, table.targets);
    gbt_bins *bins = gbt_bins_create(raw, NULL, &error);
    CHECK(CHECK_OK(error) && !gbt_data_bins(raw));
    gbt_data_free(raw);
    const float *labels[] = {table.targets, table.amounts};
    for (size_t i = 0; i < 2; i++) {
        gbt_data_options options = {.features = sample_features()};
        raw = labelled(&table, labels[i]);
        gbt_data *named = gbt_data_from_bins(bins, labels[i], &options, &error);
        gbt_data *bare = gbt_data_from_bins(bins, labels[i], NULL, &error);
        gbt_model *models[] = {trained("num_round=3", raw), trained("num_round=3", named),
                               trained("num_round=3", bare)};
        CHECK(same_bytes(models[0], models[1]));
        CHECK(same_margins(models[0], models[2], sample_matrix(&other)));
        for (size_t m = 0; m < 3; m++) {
            gbt_model_free(models[m]);
        }
        gbt_data_free(raw);
        gbt_data_free(named);
        gbt_data_free(bare);
    }
    gbt_bins_free(bins);
}

static void descriptions_that_do_not_match_the_bins_are_refused(void) {
    static const char *const names[] = {"only"};
    const float values[] = {1, 0, 2, 1};
    const float labels[] = {0, 1};
    const gbt_feature numbers[] = {{.kind = GBT_NUMERIC}, {.kind = GBT_NUMERIC}};
    const gbt_feature few[] = {{.kind = GBT_NUMERIC},
                               {.kind = GBT_CATEGORICAL, .categories = names, .category_count = 1}};
    gbt_data_options options = {.features = number_and_category};
    gbt_data *data = binned_with(gbt_dense(values, 2, 2), labels, options);
    const gbt_bins *bins = gbt_data_bins(data);
    CHECK(!gbt_data_from_bins(bins, labels, &(gbt_data_options){.features = numbers}, &error));
    CHECK_ERROR(error, GBT_ERROR_DATA, "column 1 is numeric here, but not in the bins");
    CHECK(!gbt_data_from_bins(bins, labels, &(gbt_data_options){.features = few}, &error));
    CHECK_ERROR(error, GBT_ERROR_DATA, "column 1 has 1 categories here, and 2 bins");
    CHECK(!gbt_data_from_bins(bins, NULL, NULL, &error));
    CHECK_ERROR(error, GBT_ERROR_ARGUMENT, "labels is null");
    CHECK(!gbt_data_from_bins(NULL, labels, NULL, &error));
    CHECK_ERROR(error, GBT_ERROR_ARGUMENT, "the bins pointer is null");
    options = (gbt_data_options){.cuts_from = bins};
    CHECK(!gbt_data_create(gbt_dense(values, 2, 2), labels, &options, &error));
    CHECK_ERROR(error, GBT_ERROR_DATA, "column 1 is numeric here, but not in cuts_from");
    CHECK(!gbt_data_create(gbt_dense(values, 2, 1), labels, &options, &error));
    CHECK_ERROR(error, GBT_ERROR_DATA, "the data has 1 columns, unlike cuts_from");
    gbt_data_free(data);
}

static gbt_trainer *validated(const char *settings, const gbt_data *train, const gbt_data *valid) {
    gbt_params params = params_from(settings);
    gbt_valid_set set = {"valid", valid};
    return finished_trainer(&params, train,
                            &(gbt_trainer_options){.valid = &set, .valid_count = 1});
}

static void binned_validation_data_gets_the_scores_of_raw(void) {
    gbt_data *train = binned_table(&table, NULL);
    gbt_data *sets[] = {labelled(&other, other.targets),
                        binned_table(&other, gbt_data_bins(train))};
    gbt_trainer *want = validated("num_round=8 rate_drop=0.3", train, sets[0]);
    gbt_trainer *got = validated("num_round=8 rate_drop=0.3", train, sets[1]);
    for (size_t round = 0; round < 8; round++) {
        CHECK(gbt_trainer_progress(want).history[round] ==
              gbt_trainer_progress(got).history[round]);
    }
    gbt_model *model = gbt_trainer_model(got, NULL);
    CHECK(score_of(model, sets[0]) == score_of(model, sets[1]));
    gbt_model_free(model);
    gbt_trainer_free(want);
    gbt_trainer_free(got);
    gbt_data_free(train);
    gbt_data_free(sets[0]);
    gbt_data_free(sets[1]);
}

static void trees_that_split_a_bin_are_refused(void) {
    gbt_data *train = labelled(&table, table.targets);
    gbt_data *valid = binned_table(&other, NULL);
    gbt_model *model = trained("num_round=2", train);
    CHECK(isnan(score_of(model, valid)));
    CHECK_ERROR(error, GBT_ERROR_UNSUPPORTED, "tree 0 was grown on other cuts");
    gbt_params params = params_from("num_round=2");
    CHECK(!gbt_train(&params, train, valid, &error));
    CHECK_ERROR(error, GBT_ERROR_UNSUPPORTED, "cuts_from or for_model");
    gbt_data_free(valid);

    gbt_data_options options = {.features = sample_features(), .for_model = model};
    valid = binned_with(sample_matrix(&other), other.targets, options);
    CHECK_NEAR(score_of(model, valid), rmse_of(model, sample_matrix(&other), other.targets), 1e-6);
    gbt_model_free(model);
    gbt_data_free(train);
    gbt_data_free(valid);
}

static void a_missing_value_that_the_bins_did_not_apply_is_refused(void) {
    const float values[] = {-999, 1, 2, -999};
    const float labels[] = {8, 0, 8, 8};
    gbt_matrix marked = gbt_dense(values, 4, 1);
    marked.missing = -999;
    gbt_data *train = binned_with(marked, labels, (gbt_data_options){0});
    gbt_data *shared = gbt_data_from_bins(gbt_data_bins(train), labels, NULL, NULL);
    gbt_model *model = trained("num_round=1 eta=1 lambda=0", shared);
    CHECK(gbt_model_attribute(model, "gbt.missing") && score_of(model, train) == 0);
    gbt_data_options options = {.cuts_from = gbt_data_bins(train)};
    gbt_data *plain = binned_with(gbt_dense(values, 4, 1), labels, options);
    CHECK(isnan(score_of(model, plain)));
    CHECK_ERROR(error, GBT_ERROR_UNSUPPORTED, "binned without the model's gbt.missing");
    gbt_params params = params_from("num_round=1");
    CHECK(!gbt_train(&params, train, plain, &error));
    CHECK_ERROR(error, GBT_ERROR_UNSUPPORTED, "binned without the model's gbt.missing");
    options.for_model = model;
    gbt_data *applied = binned_with(gbt_dense(values, 4, 1), labels, options);
    CHECK(score_of(model, applied) == 0);
    gbt_model_free(model);
    gbt_data_free(applied);
    gbt_data_free(plain);
    gbt_data_free(shared);
    gbt_data_free(train);
}

/* Zero goes right of the threshold, and missing left. Its sigmoid scales the margins. */
static void a_model_of_lightgbm_scores_dense_bins_and_refuses_sparse_ones(void) {
    static const char text[] =
        "tree\nversion=v4\nnum_class=1\nnum_tree_per_iteration=1\nlabel_index=0\n"
        "max_feature_idx=0\nobjective=binary sigmoid:2\nfeature_names=x\nfeature_infos=none\n\n"
        "Tree=0\nnum_leaves=2\nnum_cat=0\nsplit_feature=0\nsplit_gain=1\nthreshold=-1.5\n"
        "decision_type=10\nleft_child=-1\nright_child=-2\nleaf_value=-1 1\nleaf_weight=1 1\n"
        "leaf_count=1 1\ninternal_value=0\ninternal_weight=2\ninternal_count=2\nshrinkage=1\n\n"
        "end of trees\n";
    const float values[] = {-2, -1, NAN, 3};
    const float labels[] = {0, 1, 0, 1};
    gbt_model *model = gbt_model_load_memory(text, sizeof text - 1, NULL, NULL);
    gbt_data_options options = {.for_model = model};
    gbt_matrix csr = sparse_rows(values, 4, 1, GBT_LAYOUT_CSR);
    gbt_data *dense = binned_with(gbt_dense(values, 4, 1), labels, options);
    gbt_data *sparse = binned_with(csr, labels, options);
    CHECK_NEAR(score_of(model, dense), log(1 + exp(-2)), 1e-6);
    CHECK(isnan(score_of(model, sparse)));
    CHECK_ERROR(error, GBT_ERROR_UNSUPPORTED, "takes an absent entry for 0");
    gbt_data_free(dense);
    gbt_data_free(sparse);
    free((void *)csr.starts);
    gbt_model_free(model);
}

static void a_column_with_the_most_bins_cannot_gain_one(void) {
    enum {
        MOST = 65535
    };
    static float values[MOST];
    for (size_t row = 0; row < MOST; row++) {
        values[row] = (float)row;
    }
    const float larger = 1e6f;
    gbt_params params = params_from("max_bin=65535");
    gbt_data *full = gbt_data_create(gbt_dense(values, MOST, 1), values, NULL, NULL);
    CHECK(gbt_data_bin(full, &params, NULL) == GBT_OK);
    gbt_data_options options = {.cuts_from = gbt_data_bins(full)};
    gbt_data *data = gbt_data_create(gbt_dense(&larger, 1, 1), values, &options, NULL);
    gbt_data_bin(data, &params, &error);
    CHECK_ERROR(error, GBT_ERROR_UNSUPPORTED, "no room for another bin");
    gbt_data_free(data);
    gbt_data_free(full);
}

static void binned_folds_share_the_cuts_of_the_whole(void) {
    gbt_data *binned = binned_table(&table, NULL);
    gbt_data_options options = {.features = sample_features(), .cuts_from = gbt_data_bins(binned)};
    gbt_data *same_cuts = gbt_data_create(sample_matrix(&table), table.targets, &options, NULL);
    gbt_data *own_cuts = labelled(&table, table.targets);
    gbt_data *sets[] = {binned, same_cuts, own_cuts};
    double scores[3] = {0, 0, 0};
    gbt_params params = params_from("num_round=3");
    for (size_t i = 0; i < 3; i++) {
        gbt_cv *cv = gbt_cross_validate(&params, sets[i], NULL, &error);
        scores[i] = CHECK_OK(error) ? gbt_cv_progress(cv).scores[1].value : NAN;
        gbt_cv_free(cv);
        gbt_data_free(sets[i]);
    }
    CHECK(scores[0] == scores[1] && scores[0] != scores[2]);
}

int main(void) {
    table = sample_table_make(ROWS, 1);
    other = sample_table_make(ROWS, 2);
    RUN(given_cuts_gain_bins_for_larger_values_and_new_categories);
    RUN(a_value_beyond_a_split_on_the_last_cut_goes_right);
    RUN(one_set_of_bins_serves_several_labels);
    RUN(descriptions_that_do_not_match_the_bins_are_refused);
    RUN(binned_validation_data_gets_the_scores_of_raw);
    RUN(trees_that_split_a_bin_are_refused);
    RUN(a_missing_value_that_the_bins_did_not_apply_is_refused);
    RUN(a_model_of_lightgbm_scores_dense_bins_and_refuses_sparse_ones);
    RUN(a_column_with_the_most_bins_cannot_gain_one);
    RUN(binned_folds_share_the_cuts_of_the_whole);
    sample_table_free(table);
    sample_table_free(other);
    return test_status();
}
