/* Data that differs from what the booster has seen: in categories, missing values, base margins or
 * the type of its values. */
#include "counting_allocator.h"
#include "recipes.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* The table, with these names for the categories of SAMPLE_FEW_KINDS after its own three. */
static gbt_data *with_more_categories(const sample_table *table, const char *const *more,
                                      size_t count) {
    const char *names[600];
    gbt_feature features[SAMPLE_COLUMNS];
    memcpy(features, sample_features(), sizeof features);
    gbt_feature *feature = &features[SAMPLE_FEW_KINDS];
    for (size_t i = 0; i < 3 + count; i++) {
        names[i] = i < 3 ? feature->categories[i] : more[i - 3];
    }
    feature->categories = names;
    feature->category_count = 3 + count;
    gbt_data_options options = {.features = features};
    return gbt_data_create(sample_matrix(table), table->targets, &options, NULL);
}

static gbt_data *with_missing(const sample_table *table, double missing) {
    gbt_matrix x = sample_matrix(table);
    x.missing = missing;
    gbt_data_options options = {.features = sample_features()};
    return gbt_data_create(x, table->targets, &options, NULL);
}

static void refused_data_leaves_none_of_its_description(void) {
    tables[1].values[SAMPLE_SMOOTH] = INFINITY;
    gbt_data *refused[] = {with_missing(&tables[1], -1),
                           with_more_categories(&tables[1], (const char *[]){"pink"}, 1)};
    gbt_booster *booster = booster_on("num_round=3", train, NULL);
    boost(booster, train, 1);
    for (size_t i = 0; i < 2; i++) {
        CHECK(gbt_booster_attach(booster, refused[i], GBT_FOR_TRAINING, NULL) == GBT_ERROR_DATA);
        gbt_data_free(refused[i]);
        boost(booster, train, 1);
    }
    gbt_model *want = trained("num_round=3", train);
    CHECK(has_model(booster, want));
    gbt_model_free(want);
    gbt_booster_free(booster);
}

static void a_new_category_must_agree_with_attached_data(void) {
    gbt_data *pink = with_more_categories(&tables[1], (const char *[]){"pink"}, 1);
    gbt_data *grey = with_more_categories(&tables[2], (const char *[]){"grey"}, 1);
    gbt_booster *booster = booster_on("", train, NULL);
    attach(booster, grey, GBT_FOR_EVALUATION);
    gbt_error error;
    gbt_booster_attach(booster, pink, GBT_FOR_TRAINING, &error);
    CHECK_ERROR(error, GBT_ERROR_DATA, "attached earlier\": code 3");
    gbt_booster_detach(booster, grey);
    attach(booster, pink, GBT_FOR_TRAINING);
    gbt_model *model = gbt_booster_model(booster, NULL, NULL);
    CHECK_TEXT(gbt_model_feature(model, SAMPLE_FEW_KINDS).categories[3], "pink");
    gbt_model_free(model);
    gbt_booster_free(booster);
    gbt_data_free(grey);
    gbt_data_free(pink);
}

static void only_the_latest_list_of_categories_is_kept(void) {
    static char text[500][8];
    const char *names[500];
    byte_counts counts;
    gbt_params params = params_from("nthread=1");
    params.allocator = counting_allocator(&counts);
    gbt_booster *booster = gbt_booster_create(&params, NULL, NULL);
    size_t live[500];
    for (size_t i = 0; i < 500; i++) {
        snprintf(text[i], sizeof text[i], "c%zu", i);
        names[i] = text[i];
        gbt_data *batch = with_more_categories(&tables[0], names, i + 1);
        attach(booster, batch, GBT_FOR_TRAINING);
        gbt_booster_detach(booster, batch);
        gbt_data_free(batch);
        live[i] = counts.live;
    }
    /* Keeping every list would make the last fifth cost nine times as much as the first. */
    CHECK(live[499] - live[399] < 3 * (live[100] - live[0]));
    gbt_booster_free(booster);
}

static void data_that_is_not_attached_is_checked_before_predicting(void) {
    static float out[MAX_MARGINS];
    gbt_feature features[SAMPLE_COLUMNS];
    memcpy(features, sample_features(), sizeof features);
    features[0].name = "other";
    const gbt_data_options wrong[] = {{.features = features}, {.base_margin = tables[0].flags}};
    const char *const words[] = {"\"other\"", "the base margin has 1 columns"};
    gbt_booster *booster = booster_on(settings_with(""), train, NULL);
    for (size_t i = 0; i < 2; i++) {
        gbt_data *data =
            gbt_data_create(sample_matrix(&tables[0]), tables[0].flags, &wrong[i], NULL);
        gbt_error error;
        gbt_booster_predict(booster, data, NULL, out, MAX_MARGINS, &error);
        CHECK_ERROR(error, GBT_ERROR_DATA, words[i]);
        gbt_data_free(data);
    }
    gbt_booster_free(booster);
}

static gbt_data *with_base_margins(const sample_table *table) {
    static float margins[MAX_MARGINS];
    for (size_t i = 0; i < MAX_MARGINS; i++) {
        margins[i] = (float)(i % 7) / 4;
    }
    gbt_data_options options = {.features = sample_features(),
                                .base_margin = margins,
                                .base_margin_columns = SAMPLE_CLASSES};
    return gbt_data_create(sample_matrix(table), table->classes, &options, NULL);
}

/* The cache adds the intercept to the base margin, and the model to the leaf, so they round apart.
 */
static void check_score_is_the_models(gbt_booster *booster, const gbt_data *data) {
    gbt_model *model = gbt_booster_model(booster, NULL, NULL);
    gbt_evaluation want;
    CHECK(gbt_evaluate(model, data, NULL, NULL, &want, NULL) == GBT_OK);
    CHECK_NEAR(score_of(booster, data, NULL), want.value, 1e-6);
    gbt_model_free(model);
}

/* Bit i of `pattern` says whether round i has base margins. */
static void check_rounds_with_base_margins(const char *settings, unsigned pattern) {
    gbt_data *offset[] = {with_base_margins(&tables[1]), with_base_margins(&tables[2])};
    gbt_model *model = NULL;
    gbt_booster *booster = booster_on(settings, pattern & 1 ? offset[0] : train, NULL);
    attach(booster, offset[0], GBT_FOR_TRAINING);
    attach(booster, train, GBT_FOR_TRAINING);
    attach(booster, offset[1], GBT_FOR_EVALUATION);
    for (unsigned round = 0; round < 4; round++) {
        const gbt_data *data = pattern >> round & 1 ? offset[0] : train;
        gbt_model *next = continued(settings, data, model);
        gbt_model_free(model);
        model = next;
        boost(booster, data, 1);
        CHECK(has_model(booster, model));
        check_score_is_the_models(booster, offset[1]);
        check_score_is_the_models(booster, train);
    }
    gbt_booster_free(booster);
    gbt_model_free(model);
    gbt_data_free(offset[0]);
    gbt_data_free(offset[1]);
}

static void base_margins_meet_several_intercepts_as_in_the_model(void) {
    for (unsigned pattern = 0; pattern < 16; pattern++) {
        check_rounds_with_base_margins(settings_with("num_round=1"), pattern);
        check_rounds_with_base_margins(settings_with("num_round=1 rate_drop=0.7"), pattern);
    }
}

static void a_trainer_scores_base_margins_as_its_model_does(void) {
    gbt_data *offset = with_base_margins(&tables[2]);
    gbt_params params = params_from(settings_with("num_round=1"));
    gbt_valid_set set = {"valid", offset};
    gbt_trainer_options options = {.valid = &set, .valid_count = 1};
    gbt_trainer *trainer = finished_trainer(&params, train, &options);
    gbt_model *model = gbt_trainer_model(trainer, NULL);
    gbt_evaluation want;
    CHECK(gbt_evaluate(model, offset, NULL, NULL, &want, NULL) == GBT_OK);
    CHECK_NEAR(gbt_trainer_progress(trainer).scores[0].value, want.value, 1e-6);
    gbt_model_free(model);
    gbt_trainer_free(trainer);
    gbt_data_free(offset);
}

static void attached_data_can_be_binned_and_its_matrix_freed(void) {
    sample_table table = sample_table_make(ROWS, 1);
    gbt_data *data = labelled(&table, table.targets);
    gbt_booster *booster = booster_on("one_drop=1 num_round=3", data, NULL);
    boost(booster, data, 1);
    CHECK(gbt_data_bin(data, NULL, NULL) == GBT_OK);
    memset(table.values, 0, sizeof(float) * ROWS * SAMPLE_COLUMNS);
    boost(booster, data, 2);
    gbt_model *want = trained("one_drop=1 num_round=3", train);
    CHECK(has_model(booster, want));
    gbt_model_free(want);
    gbt_booster_free(booster);
    gbt_data_free(data);
    sample_table_free(table);
}

/* Its one split lies between two doubles that round to the same float. */
static const char lightgbm_stump[] =
    "tree\nversion=v4\nnum_class=1\nnum_tree_per_iteration=1\nlabel_index=0\nmax_feature_idx=0\n"
    "objective=regression\nfeature_names=time\nfeature_infos=[0:1]\n\nTree=0\nnum_leaves=2\n"
    "num_cat=0\nsplit_feature=0\nsplit_gain=1\nthreshold=1700000000.5\ndecision_type=2\n"
    "left_child=-1\nright_child=-2\nleaf_value=1 2\nleaf_weight=1 1\nleaf_count=1 1\n"
    "internal_value=0\ninternal_weight=2\ninternal_count=2\nis_linear=0\nshrinkage=1\n\n"
    "end of trees\n";

static void doubles_are_refused_once_dropout_has_changed_the_trees(void) {
    static const double times[] = {1700000000, 1700000001};
    static const float floats[] = {0, 2e9f};
    static const float labels[] = {5, 9};
    gbt_model *start = gbt_model_load_memory(lightgbm_stump, strlen(lightgbm_stump), NULL, NULL);
    gbt_data *narrow = gbt_data_create(gbt_dense(floats, 2, 1), labels, NULL, NULL);
    gbt_data *wide = gbt_data_create(gbt_strided(times, GBT_F64, 2, 1, 8, 8), labels, NULL, NULL);
    gbt_booster *booster = booster_on("", narrow, start);
    attach(booster, wide, GBT_FOR_EVALUATION);
    CHECK_NEAR(score_of(booster, wide, "mae"), (4 + 7) / 2.0, 0);
    gbt_booster_detach(booster, wide);

    set_params(booster, "one_drop=1");
    boost(booster, narrow, 1);
    set_params(booster, "");
    gbt_error error;
    gbt_booster_attach(booster, wide, GBT_FOR_EVALUATION, &error);
    CHECK_ERROR(error, GBT_ERROR_UNSUPPORTED, "has used dropout");
    gbt_booster_free(booster);
    gbt_data_free(wide);
    gbt_data_free(narrow);
    gbt_model_free(start);
}

static void attaching_until_the_limit_leaves_room_for_the_model(void) {
    enum {
        MAX_SETS = 1000
    };
    gbt_data *sets[MAX_SETS];
    gbt_params params = params_from("nthread=1 max_bin=16");
    params.allocator.limit = 600000;
    gbt_booster *booster = gbt_booster_create(&params, NULL, NULL);
    attach(booster, train, GBT_FOR_TRAINING);
    boost(booster, train, 20);
    gbt_model *want = gbt_booster_model(booster, NULL, NULL);
    gbt_booster_detach(booster, train);
    size_t count = 0;
    gbt_status status = GBT_OK;
    for (; status == GBT_OK && count < MAX_SETS; count++) {
        sets[count] = labelled(&tables[1], tables[1].targets);
        status = gbt_booster_attach(booster, sets[count], GBT_FOR_EVALUATION, NULL);
    }
    CHECK(status == GBT_ERROR_MEMORY && has_model(booster, want));
    gbt_booster_free(booster);
    while (count > 0) {
        gbt_data_free(sets[--count]);
    }
    gbt_model_free(want);
}

int main(void) {
    const recipe classes = {"objective=multi:softprob max_depth=2", CLASSES, false};
    RUN_ON_REGRESSION(refused_data_leaves_none_of_its_description);
    RUN_ON_REGRESSION(a_new_category_must_agree_with_attached_data);
    RUN_ON_REGRESSION(only_the_latest_list_of_categories_is_kept);
    RUN_ON(&classes, data_that_is_not_attached_is_checked_before_predicting);
    RUN_ON(&classes, base_margins_meet_several_intercepts_as_in_the_model);
    RUN_ON(&classes, a_trainer_scores_base_margins_as_its_model_does);
    RUN_ON_REGRESSION(attached_data_can_be_binned_and_its_matrix_freed);
    RUN(doubles_are_refused_once_dropout_has_changed_the_trees);
    RUN_ON_REGRESSION(attaching_until_the_limit_leaves_room_for_the_model);
    return test_status();
}
