/* New parameters between rounds give the bytes of a checkpoint that is resumed with them. */
#include "recipes.h"

static gbt_model *checkpoint_after_two_rounds(const char *settings) {
    gbt_params params = params_from(settings);
    gbt_trainer *trainer = gbt_trainer_create(&params, train, NULL, NULL);
    gbt_trainer_step(trainer, NULL);
    gbt_trainer_step(trainer, NULL);
    gbt_model *checkpoint = reloaded(gbt_trainer_checkpoint(trainer, NULL));
    gbt_trainer_free(trainer);
    return checkpoint;
}

/* Both settings have num_round=4. */
static void check_change(const char *before, const char *after) {
    gbt_model *checkpoint = checkpoint_after_two_rounds(before);
    gbt_model *want = continued(after, train, checkpoint);
    gbt_model *unchanged = trained(before, train);
    CHECK(!same_margins(want, unchanged, sample_matrix(&tables[0])));

    gbt_booster *booster = booster_on(before, train, NULL);
    attach(booster, valid, GBT_FOR_EVALUATION);
    boost(booster, train, 2);
    score_of(booster, valid, NULL);
    set_params(booster, after);
    boost(booster, train, 2);
    if (!CHECK(has_model(booster, want))) {
        printf("  from %s to %s\n", before, after);
    }
    gbt_evaluation score;
    CHECK(gbt_evaluate(want, valid, NULL, NULL, &score, NULL) == GBT_OK);
    CHECK_NEAR(score_of(booster, valid, NULL), score.value, 1e-6);
    gbt_booster_free(booster);
    gbt_model_free(unchanged);
    gbt_model_free(want);
    gbt_model_free(checkpoint);
}

static void check_change_of_recipe(const char *old_settings, const char *new_settings) {
    char before[600];
    char after[600];
    snprintf(before, sizeof before, "num_round=4 %s", settings_with(old_settings));
    snprintf(after, sizeof after, "num_round=4 %s", settings_with(new_settings));
    check_change(before, after);
}

static void the_learning_rate_can_change(void) {
    check_change_of_recipe("eta=0.4", "eta=0.1 lambda=3 nthread=2");
}

static void the_tree_settings_can_change(void) {
    static const char *const changes[] = {
        "max_depth=8",
        "max_bin=8",
        "grow_policy=lossguide max_leaves=5",
        "subsample=0.5 colsample_bynode=0.5 seed=3",
        "monotone_constraints=(-1) interaction_constraints=[[0,1]]",
        "max_cat_to_onehot=64",
        "rate_drop=1",
    };
    for (size_t i = 0; i < sizeof changes / sizeof *changes; i++) {
        check_change_of_recipe("", changes[i]);
        check_change_of_recipe(changes[i], "");
    }
}

static void the_tree_method_can_change(void) {
    static const char *const methods[] = {"tree_method=hist max_bin=8",
                                          "tree_method=approx max_bin=8", "tree_method=exact"};
    for (size_t from = 0; from < 3; from++) {
        check_change_of_recipe(methods[from], methods[(from + 1) % 3]);
        check_change_of_recipe(methods[from], methods[(from + 2) % 3]);
    }
}

static void an_objectives_setting_can_change(void) {
    check_change_of_recipe("scale_pos_weight=2", "scale_pos_weight=5");
}

static void the_rounds_so_far_can_be_refreshed(void) {
    const char *refresh = "process_type=update updater=refresh,prune gamma=20 num_round=3";
    gbt_model *start = trained("num_round=3", train);
    gbt_model *want = continued(refresh, fresh, start);
    gbt_booster *booster = booster_on("num_round=3", train, NULL);
    boost(booster, train, 3);
    set_params(booster, refresh);
    CHECK(gbt_booster_round_count(booster) == 0);
    attach(booster, fresh, GBT_FOR_TRAINING);
    boost(booster, fresh, 3);
    CHECK(has_model(booster, want));
    gbt_error error;
    gbt_booster_update(booster, fresh, NULL, &error);
    CHECK_ERROR(error, GBT_ERROR_ARGUMENT, "has been through all 3 rounds");
    gbt_booster_free(booster);
    gbt_model_free(want);
    gbt_model_free(start);
}

static void a_finished_pass_can_be_followed_by_another(void) {
    const char *refresh = "process_type=update updater=refresh";
    const char *prune = "process_type=update updater=prune gamma=20";
    gbt_model *start = trained("num_round=3", train);
    gbt_model *refreshed = continued(refresh, fresh, start);
    gbt_model *want = continued(prune, fresh, refreshed);
    gbt_booster *booster = booster_on(refresh, fresh, start);
    boost(booster, fresh, 3);
    set_params(booster, prune);
    boost(booster, fresh, 3);
    CHECK(has_model(booster, want));
    gbt_booster_free(booster);
    gbt_model_free(want);
    gbt_model_free(refreshed);
    gbt_model_free(start);
}

static void a_pass_that_never_finished_a_round_loses_nothing(void) {
    gbt_model *want = trained("num_round=4", train);
    gbt_booster *booster = booster_on("num_round=4", train, NULL);
    boost(booster, train, 3);
    set_params(booster, "process_type=update updater=refresh");
    CHECK(!take_step(booster, train));
    gbt_booster_cancel_round(booster);
    set_params(booster, "num_round=4");
    boost(booster, train, 1);
    CHECK(has_model(booster, want));
    gbt_booster_free(booster);
    gbt_model_free(want);
}

static void the_kind_of_leaves_is_not_dropped_before_the_first_round(void) {
    gbt_data *data = gbt_data_create(sample_matrix(&tables[0]), tables[0].classes, NULL, NULL);
    gbt_booster *booster =
        booster_on("objective=multi:softprob multi_strategy=multi_output_tree", data, NULL);
    gbt_params params =
        params_from("objective=multi:softprob multi_strategy=multi_output_tree tree_method=exact");
    gbt_error error;
    gbt_booster_set_params(booster, &params, &error);
    CHECK_ERROR(error, GBT_ERROR_PARAMETER, "multi_strategy has no effect");
    gbt_booster_free(booster);
    gbt_data_free(data);
}

static void a_cancelled_round_keeps_the_position_bias_of_more_positions(void) {
    gbt_booster *booster =
        booster_on(settings_with("lambdarank_num_pair_per_sample=10"), train, NULL);
    boost(booster, train, 2);
    set_params(booster, settings_with("lambdarank_num_pair_per_sample=3"));
    gbt_model *before = gbt_booster_model(booster, NULL, NULL);
    CHECK(!take_step(booster, train));
    gbt_booster_cancel_round(booster);
    CHECK(gbt_model_attribute(before, "gbt.position_bias") && has_model(booster, before));
    gbt_model_free(before);
    gbt_booster_free(booster);
}

static void parameters_can_be_set_before_any_data(void) {
    gbt_params params = params_from("objective=binary:logistic");
    gbt_booster *booster = gbt_booster_create(&params, NULL, NULL);
    set_params(booster, "eta=0.1 num_round=2");
    attach(booster, train, GBT_FOR_TRAINING);
    boost(booster, train, 2);
    gbt_model *want = trained("eta=0.1 num_round=2", train);
    CHECK(has_model(booster, want));
    gbt_model_free(want);
    gbt_booster_free(booster);
}

static void refused_parameters_leave_the_old_ones(void) {
    static const char *const refusals[][2] = {
        {"objective=reg:absoluteerror", "objective is reg:absoluteerror, but"},
        {"booster=gblinear", "booster is gblinear, but"},
        {"num_parallel_tree=2", "num_parallel_tree is 2, but"},
        {"base_score=100", "base_score is 100, but"},
        {"monotone_constraints=(nameless:1)", "nameless"},
        {"tree_method=exact", "categor"},
        {"device=gpu", "GBT_USE_HIP"},
    };
    gbt_booster *booster = booster_on("num_round=8", train, NULL);
    boost(booster, train, 1);
    for (size_t i = 0; i < sizeof refusals / sizeof *refusals; i++) {
        gbt_params params = params_from(refusals[i][0]);
        gbt_error error;
        CHECK(gbt_booster_set_params(booster, &params, &error) != GBT_OK);
        CHECK_ERROR(error, error.status, refusals[i][1]);
        boost(booster, train, 1);
    }
    gbt_model *want = trained("num_round=8", train);
    CHECK(has_model(booster, want));
    gbt_model_free(want);
    gbt_booster_free(booster);
}

static void binned_data_keeps_its_max_bin(void) {
    gbt_params params = params_from("max_bin=16");
    CHECK(gbt_data_bin(train, &params, NULL) == GBT_OK);
    gbt_booster *booster = booster_on("max_bin=16", train, NULL);
    params.max_bin = 32;
    gbt_error error;
    gbt_booster_set_params(booster, &params, &error);
    CHECK_ERROR(error, GBT_ERROR_PARAMETER, "max_bin");
    gbt_booster_free(booster);
}

int main(void) {
    const recipe numbers = {"objective=binary:logistic max_depth=3", FLAGS, true};
    const recipe ranking = {"objective=rank:ndcg lambdarank_unbiased=1", QUERY_GRADES, false};
    RUN_ON_EACH_RECIPE(the_learning_rate_can_change);
    RUN_ON_REGRESSION(the_tree_settings_can_change);
    RUN_ON(&numbers, the_tree_method_can_change);
    RUN_ON(&numbers, an_objectives_setting_can_change);
    RUN_ON_REGRESSION(the_rounds_so_far_can_be_refreshed);
    RUN_ON_REGRESSION(a_finished_pass_can_be_followed_by_another);
    RUN_ON_REGRESSION(a_pass_that_never_finished_a_round_loses_nothing);
    RUN_ON_REGRESSION(the_kind_of_leaves_is_not_dropped_before_the_first_round);
    RUN_ON(&ranking, a_cancelled_round_keeps_the_position_bias_of_more_positions);
    RUN_ON_REGRESSION(parameters_can_be_set_before_any_data);
    RUN_ON_REGRESSION(refused_parameters_leave_the_old_ones);
    RUN_ON_REGRESSION(binned_data_keeps_its_max_bin);
    return test_status();
}
