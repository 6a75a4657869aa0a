/* A model remembers the parameters that it was trained with. */
#include "training.h"

#include <stdio.h>
#include <string.h>

static sample_table table;
static gbt_data *data;
static gbt_error error;

static void check_recorded(const char *settings, const char *expected) {
    gbt_model *model = reloaded(trained(settings, data));
    CHECK_TEXT(gbt_model_attribute(model, "gbt.params"), expected);
    gbt_model_free(model);
}

static void only_what_shaped_the_model_is_recorded(void) {
    check_recorded("num_round=1", "");
    check_recorded("num_round=1 nthread=2 verbosity=2 device_bin_bytes=9 eta=0.3 tree_method=hist",
                   "");
    check_recorded("num_round=1 learning_rate=0.100000001 max_depth=2.0 seed=-7 one_drop=True",
                   "seed=-7 eta=0.1 max_depth=2 one_drop=true");
    check_recorded("num_round=1 updater=grow_histmaker eval_metric=['mae','rmse']",
                   "eval_metric=mae,rmse tree_method=approx");
    check_recorded("num_round=1 monotone_constraints=(1,0,-1) interaction_constraints=((0,3),(1))",
                   "monotone_constraints={0:1,2:-1} interaction_constraints=[[0,3],[1]]");
    check_recorded("num_round=1 objective=reg:quantileerror quantile_alpha=[0.10,.9]",
                   "objective=reg:quantileerror quantile_alpha=0.1,0.9");
}

/* Trains on from `start` with its own parameters, changed by any settings. */
static gbt_model *continued(const gbt_model *start, const gbt_data *rows, const char *changes) {
    gbt_params params = gbt_default_params();
    CHECK(gbt_model_params(start, &params, &error) == GBT_OK);
    char name[48];
    char value[48];
    for (int used; sscanf(changes, " %47[^=]=%47s%n", name, value, &used) == 2; changes += used) {
        CHECK(gbt_params_set(&params, name, value, &error) == GBT_OK);
    }
    gbt_trainer_options options = {.start = start};
    gbt_trainer *trainer = finished_trainer(&params, rows, &options);
    gbt_model *model = gbt_trainer_model(trainer, &error);
    gbt_trainer_free(trainer);
    return model;
}

static void training_goes_on_as_it_began(void) {
    const char *const settings[] = {
        "eta=0.05 max_depth=2 subsample=0.7 seed=3 colsample_bynode=0.6 max_bin=20",
        "objective=reg:pseudohubererror huber_slope=3 rate_drop=0.3 num_parallel_tree=2",
        "objective=reg:expectileerror expectile_alpha=0.2,0.7 multi_strategy=multi_output_tree",
        "monotone_constraints=(1,-1) interaction_constraints=[[0,3],[1,2]] grow_policy=lossguide",
    };
    for (size_t i = 0; i < sizeof settings / sizeof *settings; i++) {
        char line[200];
        snprintf(line, sizeof line, "num_round=7 %s", settings[i]);
        gbt_model *whole = trained(line, data);
        snprintf(line, sizeof line, "num_round=3 %s", settings[i]);
        gbt_model *first = reloaded(trained(line, data));
        gbt_model *rest = continued(first, data, "num_round=4");
        CHECK(same_bytes(rest, whole));
        gbt_model_free(rest);
        gbt_model_free(first);
        gbt_model_free(whole);
    }
}

static void feature_weights_go_on_too(void) {
    const float weights[SAMPLE_COLUMNS] = {0.1f, 5, 0, 1, 1, 9, 1, 0, 2};
    gbt_data_options options = {.features = sample_features(), .feature_weights = weights};
    gbt_data *weighted = gbt_data_create(sample_matrix(&table), table.targets, &options, &error);
    gbt_model *whole = trained("num_round=6 colsample_bytree=0.4", weighted);
    gbt_model *first = reloaded(trained("num_round=2 colsample_bytree=0.4", weighted));
    gbt_model *rest = continued(first, data, "num_round=4");
    CHECK(same_bytes(rest, whole));
    gbt_model_free(rest);
    gbt_model_free(first);
    gbt_model_free(whole);
    gbt_data_free(weighted);
}

static void what_is_given_again_wins(void) {
    gbt_model *first =
        trained("num_round=2 objective=reg:pseudohubererror huber_slope=3 max_depth=2 eta=1", data);
    gbt_model *rest = continued(first, data, "num_round=1 huber_slope=1 max_depth=6");
    CHECK_TEXT(gbt_model_attribute(rest, "gbt.params"), "objective=reg:pseudohubererror eta=1");
    CHECK(gbt_model_tree(rest, 2).depth > 2);
    gbt_model_free(rest);
    gbt_model_free(first);
}

static void a_checkpoint_knows_where_its_run_ends(void) {
    gbt_params params = params_from("num_round=5 max_depth=2");
    gbt_trainer *trainer = gbt_trainer_create(&params, data, NULL, &error);
    gbt_trainer_step(trainer, &error);
    gbt_model *checkpoint = reloaded(gbt_trainer_checkpoint(trainer, &error));
    gbt_model *resumed = continued(checkpoint, data, "");
    gbt_model *whole = trained("num_round=5 max_depth=2", data);
    CHECK(same_bytes(resumed, whole));
    gbt_model_free(whole);
    gbt_model_free(resumed);
    gbt_model_free(checkpoint);
    gbt_trainer_free(trainer);
}

/* The remembered subsample has no effect on an update, which must not refuse it. */
static void an_update_keeps_every_round_and_the_parameters(void) {
    const size_t lengths[] = {7, 120};
    for (size_t i = 0; i < 2; i++) {
        char line[80];
        snprintf(line, sizeof line, "num_round=%zu max_depth=1 subsample=0.5", lengths[i]);
        gbt_model *first = trained(line, data);
        gbt_model *all = continued(first, data, "process_type=update updater=refresh");
        CHECK(gbt_model_round_count(all) == lengths[i]);
        CHECK_TEXT(gbt_model_attribute(all, "gbt.params"), "max_depth=1 subsample=0.5");
        if (lengths[i] > 100) {
            gbt_model *some =
                continued(first, data, "process_type=update updater=prune num_round=100");
            CHECK(gbt_model_round_count(some) == 100);
            gbt_model_free(some);
        }
        gbt_model_free(all);
        gbt_model_free(first);
    }
}

static gbt_model *with_params_attribute(const gbt_model *model, const char *value) {
    gbt_attribute attribute = {"gbt.params", value};
    gbt_copy_options options = {.attributes = &attribute, .attribute_count = 1};
    return gbt_model_copy(model, &options, &error);
}

static void a_model_without_the_attribute_gives_what_its_file_holds(void) {
    gbt_model *own = trained("num_round=1 objective=reg:pseudohubererror huber_slope=3 eta=1 "
                             "num_parallel_tree=2",
                             data);
    gbt_model *foreign = with_params_attribute(own, NULL);
    gbt_params params = gbt_default_params();
    CHECK(gbt_model_params(foreign, &params, &error) == GBT_OK);
    CHECK_TEXT(params.objective, "reg:pseudohubererror");
    CHECK(params.huber_slope == 3 && params.num_parallel_tree == 2 && params.eta == GBT_UNSET);
    gbt_model_free(foreign);
    gbt_model_free(own);
}

static void a_damaged_attribute_changes_nothing(void) {
    const char *const damaged[] = {"max_depth=2 eta", "max_depth=2 eta=-1", "max_depth=2 ate=1",
                                   "max_depth=2 device=gpu"};
    gbt_model *own = trained("num_round=1", data);
    for (size_t i = 0; i < sizeof damaged / sizeof *damaged; i++) {
        gbt_model *model = with_params_attribute(own, damaged[i]);
        gbt_params params = gbt_default_params();
        gbt_model_params(model, &params, &error);
        CHECK_ERROR(error, GBT_ERROR_FORMAT, "gbt.params is damaged");
        CHECK(params.max_depth == 6);
        gbt_model_free(model);
    }
    gbt_model_free(own);
}

static void a_long_list_is_borrowed_from_the_model(void) {
    enum {
        WIDE = 200,
        FEW_ROWS = 9
    };
    char list[2 * WIDE];
    for (size_t i = 0; i < WIDE; i++) {
        list[2 * i] = '1';
        list[2 * i + 1] = i + 1 < WIDE ? ',' : '\0';
    }
    gbt_data *wide =
        gbt_data_create(gbt_dense(table.values, FEW_ROWS, WIDE), table.targets, NULL, &error);
    gbt_params params = params_from("num_round=4");
    gbt_params_set_borrowed(&params, "monotone_constraints", list, &error);
    gbt_model *whole = gbt_train(&params, wide, NULL, &error);
    params.num_round = 1;
    gbt_model *first = gbt_train(&params, wide, NULL, &error);
    gbt_model *rest = continued(first, wide, "num_round=3");
    CHECK(same_bytes(rest, whole));
    gbt_model_free(rest);
    gbt_model_free(first);
    gbt_model_free(whole);
    gbt_data_free(wide);
}

int main(void) {
    table = sample_table_make(300, 1);
    data = labelled(&table, table.targets);
    RUN(only_what_shaped_the_model_is_recorded);
    RUN(training_goes_on_as_it_began);
    RUN(feature_weights_go_on_too);
    RUN(what_is_given_again_wins);
    RUN(a_checkpoint_knows_where_its_run_ends);
    RUN(an_update_keeps_every_round_and_the_parameters);
    RUN(a_model_without_the_attribute_gives_what_its_file_holds);
    RUN(a_damaged_attribute_changes_nothing);
    RUN(a_long_list_is_borrowed_from_the_model);
    gbt_data_free(data);
    sample_table_free(table);
    return test_status();
}
