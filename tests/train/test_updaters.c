/* Dropout, forests, and the updaters that use no bins: each by its effect. */
#include "training.h"

#include <math.h>
#include <stdlib.h>

static sample_table table;
static gbt_data *data;

static void dropout_weights_follow_the_formula(void) {
    gbt_model *model = trained("num_round=3 rate_drop=1 eta=0.5", data);
    CHECK_NEAR(gbt_model_tree(model, 0).weight, (1 / 1.5) * (2 / 2.5), 1e-7);
    CHECK_NEAR(gbt_model_tree(model, 1).weight, (1 / 1.5) * (2 / 2.5), 1e-7);
    CHECK_NEAR(gbt_model_tree(model, 2).weight, 1 / 2.5, 1e-7);
    /* With all before it dropped, a tree starts from the intercept as the first did. */
    CHECK(gbt_model_node(model, 2, 0).gain == gbt_model_node(model, 0, 0).gain);
    gbt_model_free(model);

    model = trained("num_round=3 rate_drop=1 eta=0.5 normalize_type=forest", data);
    CHECK_NEAR(gbt_model_tree(model, 0).weight, 1 / 1.5 / 1.5, 1e-7);
    CHECK_NEAR(gbt_model_tree(model, 2).weight, 1 / 1.5, 1e-7);
    gbt_model_free(model);
}

/* The last tree's weight is 1 / (dropped + eta). */
static double dropped_in_last_round(const char *settings, int64_t seed) {
    gbt_params params = params_from(settings);
    params.num_round = 21;
    params.max_depth = 1;
    params.eta = 0.5;
    params.seed = seed;
    gbt_model *model = gbt_train(&params, data, NULL, NULL);
    float weight = gbt_model_tree(model, 20).weight;
    gbt_model_free(model);
    return weight == 1 ? 0 : round(1 / weight - 0.5);
}

static void dropout_drops_its_share(void) {
    double uniform = 0;
    double weighted = 0;
    double skipped = 0;
    for (int seed = 0; seed < 40; seed++) {
        uniform += dropped_in_last_round("rate_drop=0.25", seed) / 40;
        weighted += dropped_in_last_round("rate_drop=0.25 sample_type=weighted", seed) / 40;
        skipped += (dropped_in_last_round("rate_drop=1 skip_drop=0.5", seed) == 0) / 40.0;
        CHECK(dropped_in_last_round("one_drop=1", seed) == 1);
    }
    /* Three standard errors each. */
    CHECK_NEAR(uniform, 5, 0.92);
    CHECK_NEAR(weighted, 5, 0.92);
    CHECK_NEAR(skipped, 0.5, 0.24);
}

/* Three rounds leave the weights 0.01, 0.1 and 0.1. If the fourth drops the lightest, that falls to
 * 0.001. */
static double share_that_drops_the_lightest(const char *sample_type) {
    gbt_params params = params_from("num_round=4 max_depth=1 eta=9 one_drop=1");
    params.sample_type = sample_type;
    double share = 0;
    for (params.seed = 0; params.seed < 200; params.seed++) {
        gbt_model *model = gbt_train(&params, data, NULL, NULL);
        float lightest = fminf(gbt_model_tree(model, 0).weight, gbt_model_tree(model, 1).weight);
        share += (lightest < 0.005) / 200.0;
        gbt_model_free(model);
    }
    return share;
}

/* Three standard errors each. */
static void weighted_dropout_spares_light_trees(void) {
    CHECK_NEAR(share_that_drops_the_lightest("uniform"), 1 / 3.0, 0.1);
    CHECK_NEAR(share_that_drops_the_lightest("weighted"), 0.01 / 0.21, 0.045);
}

static void scores_under_dropout_are_the_models(void) {
    gbt_data *twin = gbt_data_create(sample_matrix(&table), table.targets, NULL, NULL);
    gbt_valid_set sets[] = {{"train", data}, {"twin", twin}};
    gbt_trainer_options options = {.valid = sets, .valid_count = 2};
    gbt_params params = params_from("num_round=12 rate_drop=0.2");
    gbt_trainer *trainer = finished_trainer(&params, data, &options);
    gbt_model *scored = gbt_trainer_model(trainer, NULL);
    gbt_model *unscored = gbt_train(&params, data, NULL, NULL);
    double wanted = rmse_of(scored, sample_matrix(&table), table.targets);
    CHECK_NEAR(gbt_trainer_progress(trainer).scores[0].value, wanted, 1e-12);
    CHECK_NEAR(gbt_trainer_progress(trainer).scores[1].value, wanted, 1e-12);
    CHECK(same_bytes(scored, unscored));
    gbt_model_free(scored);
    gbt_model_free(unscored);
    gbt_trainer_free(trainer);
    gbt_data_free(twin);
}

static void a_forests_trees_share_eta_and_differ_by_their_samples(void) {
    gbt_model *one = trained("num_round=1 max_depth=1 eta=0.25", data);
    gbt_model *same = trained("num_round=1 max_depth=1 eta=1 num_parallel_tree=4", data);
    gbt_model *sampled =
        trained("num_round=1 num_parallel_tree=4 subsample=0.5 tree_method=exact", data);
    CHECK(gbt_model_tree_count(same) == 4 && gbt_model_round_count(same) == 1);
    CHECK(gbt_model_node(same, 3, 1).values[0] == gbt_model_node(one, 0, 1).values[0]);
    CHECK(gbt_model_node(sampled, 0, 0).gain != gbt_model_node(sampled, 1, 0).gain);
    CHECK_NEAR(gbt_model_node(sampled, 1, 0).cover, 200, 30);
    gbt_model_free(one);
    gbt_model_free(same);
    gbt_model_free(sampled);
}

static void exact_splits_midway_and_learns_where_missing_goes(void) {
    const float x[] = {1, 2, 7, 8, NAN, NAN};
    const float y[] = {0, 0, 5, 5, 5, 5};
    gbt_data *steps = gbt_data_create(gbt_dense(x, 6, 1), y, NULL, NULL);
    gbt_model *model = trained("tree_method=exact num_round=1", steps);
    CHECK(gbt_model_node(model, 0, 0).threshold == 4.5f &&
          !gbt_model_node(model, 0, 0).missing_left);
    gbt_model_free(model);
    model = trained("tree_method=exact num_round=1 default_direction=left", steps);
    CHECK(gbt_model_node(model, 0, 0).missing_left);
    gbt_model_free(model);
    gbt_data_free(steps);
}

static void exact_tells_neighbouring_floats_apart(void) {
    const float x[] = {1, nextafterf(1, 2)};
    const float y[] = {0, 4};
    gbt_data *pair = gbt_data_create(gbt_dense(x, 2, 1), y, NULL, NULL);
    gbt_model *model = trained("tree_method=exact num_round=1 eta=1 lambda=0", pair);
    CHECK(rmse_of(model, gbt_dense(x, 2, 1), y) == 0);
    gbt_model_free(model);
    gbt_data_free(pair);
}

/* Nearly an exclusive or: the first split gains little, and only those below it pay. */
static void exact_keeps_a_weak_split_above_strong_ones(void) {
    const float x[] = {0, 0, 0, 1, 1, 0, 1, 1};
    const float y[] = {0, 10, 10, 1};
    gbt_data *crossed = gbt_data_create(gbt_dense(x, 4, 2), y, NULL, NULL);
    const char *const settings[] = {"tree_method=exact num_round=1 gamma=5",
                                    "tree_method=hist num_round=1 gamma=5",
                                    "tree_method=exact num_round=1 gamma=500"};
    const size_t nodes[] = {7, 1, 1};
    for (size_t i = 0; i < 3; i++) {
        gbt_model *model = trained(settings[i], crossed);
        CHECK(gbt_model_tree(model, 0).node_count == nodes[i]);
        gbt_model_free(model);
    }
    gbt_data_free(crossed);
}

static gbt_model *updated(const char *settings, const gbt_model *start, const gbt_data *on) {
    gbt_params params = params_from(settings);
    params.process_type = "update";
    params.num_round = (int)gbt_model_round_count(start);
    gbt_trainer_options options = {.start = start};
    gbt_trainer *trainer = finished_trainer(&params, on, &options);
    gbt_model *model = gbt_trainer_model(trainer, NULL);
    gbt_trainer_free(trainer);
    return model;
}

static void refresh_refits_the_leaves_and_prune_removes_splits(void) {
    gbt_data *described = labelled(&table, table.targets);
    gbt_data *shifted = labelled(&table, table.amounts);
    gbt_model *start = trained("num_round=15 max_depth=4", described);
    gbt_model *same = updated("updater=refresh", start, described);
    gbt_model *moved = updated("updater=refresh", start, shifted);
    gbt_model *pruned = updated("updater=prune max_depth=1", start, described);
    gbt_model *stump = trained("num_round=1 max_depth=1", described);
    CHECK(same_bytes(same, start));
    CHECK(rmse_of(start, sample_matrix(&table), table.amounts) > 15);
    CHECK(rmse_of(moved, sample_matrix(&table), table.amounts) < 2);
    CHECK(gbt_model_tree(pruned, 14).node_count == 3);
    CHECK(gbt_model_node(pruned, 0, 2).values[0] == gbt_model_node(stump, 0, 2).values[0]);
    gbt_model *models[] = {start, same, moved, pruned, stump};
    for (size_t i = 0; i < 5; i++) {
        gbt_model_free(models[i]);
    }
    gbt_data_free(described);
    gbt_data_free(shifted);
}

/* Rows of one label make no pairs, and so leave every cover and leaf at 0. */
static void a_tree_that_was_refreshed_to_nothing_is_explained(void) {
    const float x[] = {0, 1, 0, 1};
    const float alike[4] = {0};
    gbt_data_options one_query = {.query_ids = (const int64_t[4]){0}};
    gbt_data *graded = gbt_data_create(gbt_dense(x, 4, 1), x, &one_query, NULL);
    gbt_data *ungraded = gbt_data_create(gbt_dense(x, 4, 1), alike, &one_query, NULL);
    gbt_model *start =
        trained("objective=rank:pairwise num_round=1 min_child_weight=0 base_score=2", graded);
    gbt_model *emptied = updated("objective=rank:pairwise updater=refresh", start, ungraded);
    CHECK(gbt_model_tree(emptied, 0).depth == 1 && gbt_model_node(emptied, 0, 0).cover == 0);
    for (int kind = GBT_SHAP_EXACT; kind <= GBT_SHAP_APPROXIMATE; kind++) {
        gbt_predict_options options = {.shap = (gbt_shap_kind)kind};
        float effects[2] = {-1, -1};
        CHECK(gbt_shap(emptied, gbt_dense(x, 1, 1), &options, effects, 2, NULL) == GBT_OK);
        CHECK(effects[0] == 0 && effects[1] == 2);
    }
    gbt_model_free(emptied);
    gbt_model_free(start);
    gbt_data_free(ungraded);
    gbt_data_free(graded);
}

static void a_model_without_statistics_is_pruned_only_after_a_refresh(void) {
    gbt_model *start = trained("num_round=2", data);
    gbt_model *bare = gbt_model_copy(start, &(gbt_copy_options){.without_statistics = 1}, NULL);
    gbt_trainer_options options = {.start = bare};
    gbt_error error = refusal("process_type=update updater=prune num_round=2", data, &options);
    CHECK_ERROR(error, GBT_ERROR_UNSUPPORTED, "tree 0 has no statistics");
    gbt_model *restored = updated("updater=refresh,prune", bare, data);
    CHECK(same_bytes(restored, start));
    gbt_model_free(restored);
    gbt_model_free(bare);
    gbt_model_free(start);
}

/* The slopes of y = 1 + 2a + b / 100, as a linear model finds them. */
static void find_slopes(const char *settings, float slopes[2], size_t *rounds) {
    const float x[] = {-1, -1, -1, 1, 1, -1, 1, 1};
    const float y[] = {-1.01f, -0.99f, 2.99f, 3.01f};
    const float probes[] = {0, 0, 1, 0, 0, 1};
    gbt_data *plane = gbt_data_create(gbt_dense(x, 4, 2), y, NULL, NULL);
    gbt_model *model = trained(settings, plane);
    float *values = predictions_of(model, gbt_dense(probes, 3, 2), GBT_OUTPUT_VALUE);
    slopes[0] = values[1] - values[0];
    slopes[1] = values[2] - values[0];
    *rounds = gbt_model_round_count(model);
    free(values);
    gbt_model_free(model);
    gbt_data_free(plane);
}

static void a_linear_model_finds_a_plane_under_its_penalties(void) {
    static const struct {
        const char *settings;
        double a, b;
        size_t rounds;
    } cases[] = {
        {"booster=gblinear updater=shotgun", 2, 0.01, 100},
        {"booster=gblinear feature_selector=shuffle", 2, 0.01, 100},
        {"booster=gblinear feature_selector=random", 2, 0.01, 100},
        {"booster=gblinear lambda=1", 1, 0.005, 100},
        {"booster=gblinear alpha=0.5", 1.5, 0, 100},
        {"booster=gblinear feature_selector=greedy top_k=1 num_round=2", 1.5, 0, 2},
        {"booster=gblinear feature_selector=thrifty top_k=1 num_round=1", 1, 0, 1},
        {"booster=gblinear tolerance=0.3", 1.75, 0.00875, 3},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        float slopes[2];
        size_t rounds = 0;
        find_slopes(cases[i].settings, slopes, &rounds);
        CHECK_NEAR(slopes[0], cases[i].a, 1e-6);
        CHECK_NEAR(slopes[1], cases[i].b, 1e-6);
        CHECK(rounds == cases[i].rounds);
    }
}

/* Two rows have only the first column, and labels so large that they set the unit of all sums. */
static void extreme_labels_leave_other_coefficients_precise(void) {
    const float x[] = {-1, NAN, 1, NAN, NAN, -1, NAN, 1};
    const float y[] = {-1e12f, 1e12f, -0.3f, 0.3f};
    gbt_data *wild = gbt_data_create(gbt_dense(x, 4, 2), y, NULL, NULL);
    gbt_model *model = trained("booster=gblinear eta=1 num_round=1", wild);
    float *values = predictions_of(model, gbt_dense(x, 4, 2), GBT_OUTPUT_VALUE);
    CHECK_NEAR(values[1], 1e12f, 0);
    CHECK_NEAR(values[3], 0.3f, 0);
    free(values);
    gbt_model_free(model);
    gbt_data_free(wild);
}

/* With eta=1, of two equal columns the one that comes first takes the whole slope. Drawn with
 * replacement, a third column goes unvisited in (2/3)^3 of the rounds. */
static void selectors_visit_the_columns_in_their_own_order(void) {
    const float x[] = {-1, -1, -1, -1, -1, 1, 1, 1, -1, 1, 1, 1};
    const float y[] = {-2, 0, 0, 2};
    const float probes[] = {1, 0, 0, 0, 0, 1};
    const char *const selectors[] = {"cyclic", "shuffle", "random"};
    const double leads[] = {1, 0.5, 13 / 27.0};
    const double visits[] = {1, 1, 19 / 27.0};
    gbt_data *twins = gbt_data_create(gbt_dense(x, 4, 3), y, NULL, NULL);
    gbt_params params = params_from("booster=gblinear eta=1 num_round=1");
    for (size_t i = 0; i < 3; i++) {
        double slopes[2] = {0, 0};
        params.feature_selector = selectors[i];
        for (params.seed = 0; params.seed < 200; params.seed++) {
            gbt_model *model = gbt_train(&params, twins, NULL, NULL);
            float *values = predictions_of(model, gbt_dense(probes, 2, 3), GBT_OUTPUT_VALUE);
            slopes[0] += values[0] / 200.0;
            slopes[1] += values[1] / 200.0;
            free(values);
            gbt_model_free(model);
        }
        /* Three standard errors. */
        CHECK_NEAR(slopes[0], leads[i], 0.11);
        CHECK_NEAR(slopes[1], visits[i], 0.1);
    }
    gbt_data_free(twins);
}

static void threads_change_no_updaters_bytes(void) {
    const char *const settings[] = {"booster=gblinear", "tree_method=exact colsample_bylevel=0.7"};
    sample_table large = sample_table_make(20000, 4);
    gbt_data *many = gbt_data_create(sample_matrix(&large), large.targets, NULL, NULL);
    for (size_t i = 0; i < 2; i++) {
        gbt_params params = params_from(settings[i]);
        params.num_round = 2;
        params.nthread = 1;
        gbt_model *one = gbt_train(&params, many, NULL, NULL);
        params.nthread = 3;
        gbt_model *three = gbt_train(&params, many, NULL, NULL);
        CHECK(same_bytes(one, three));
        gbt_model_free(one);
        gbt_model_free(three);
    }
    gbt_data_free(many);
    sample_table_free(large);
}

static void what_cannot_work_is_refused_by_name(void) {
    const char *const cases[][2] = {
        {"booster=gblinear max_depth=3", "max_depth has no effect with booster=gblinear"},
        {"tree_method=exact max_bin=16", "max_bin has no effect with tree_method=exact"},
        {"tree_method=exact colsample_bynode=0.5", "colsample_bynode"},
        {"tree_method=approx multi_strategy=multi_output_tree", "multi_strategy"},
        {"feature_selector=greedy", "it needs booster=gblinear"},
        {"updater=refresh", "needs process_type=update"},
        {"updater=grow_colmaker tree_method=hist", "needs tree_method=exact"},
        {"updater=prune", "needs process_type=update"},
        {"updater=sync", "unknown updater \"sync\""},
        {"process_type=update updater=prune", "needs a model to start from"},
        {"num_target=2", "num_target is 2"},
        {"monotone_constraints=(1,2)", "\"2\" for column 1 is not -1, 0 or 1"},
        {"monotone_constraints=(0,0,0,0,0,0,0,0,0,1)", "longer than the 9 columns"},
        {"monotone_constraints={age:1}", "\"age\" is none of the 9 columns"},
        {"interaction_constraints=[[0,9]]", "\"9\" is none of the 9 columns"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        gbt_error error = refusal(cases[i][0], data, NULL);
        CHECK_ERROR(error, GBT_ERROR_PARAMETER, cases[i][1]);
    }
    gbt_data *described = labelled(&table, table.targets);
    gbt_error error = refusal("tree_method=exact", described, NULL);
    CHECK_ERROR(error, GBT_ERROR_UNSUPPORTED,
                "tree_method=exact takes no categories, and column 7");
    error = refusal("monotone_constraints={8:1}", described, NULL);
    CHECK_ERROR(error, GBT_ERROR_UNSUPPORTED, "has no order");
    gbt_data_free(described);
}

int main(void) {
    table = sample_table_make(400, 1);
    data = gbt_data_create(sample_matrix(&table), table.targets, NULL, NULL);
    RUN(dropout_weights_follow_the_formula);
    RUN(dropout_drops_its_share);
    RUN(weighted_dropout_spares_light_trees);
    RUN(scores_under_dropout_are_the_models);
    RUN(a_forests_trees_share_eta_and_differ_by_their_samples);
    RUN(exact_splits_midway_and_learns_where_missing_goes);
    RUN(exact_tells_neighbouring_floats_apart);
    RUN(exact_keeps_a_weak_split_above_strong_ones);
    RUN(refresh_refits_the_leaves_and_prune_removes_splits);
    RUN(a_tree_that_was_refreshed_to_nothing_is_explained);
    RUN(a_model_without_statistics_is_pruned_only_after_a_refresh);
    RUN(a_linear_model_finds_a_plane_under_its_penalties);
    RUN(extreme_labels_leave_other_coefficients_precise);
    RUN(selectors_visit_the_columns_in_their_own_order);
    RUN(threads_change_no_updaters_bytes);
    RUN(what_cannot_work_is_refused_by_name);
    gbt_data_free(data);
    sample_table_free(table);
    return test_status();
}
