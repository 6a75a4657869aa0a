/* Setting and checking parameters. */
#include "training.h"

#include <math.h>
#include <string.h>

static gbt_error error_from_setting(const char *name, const char *value) {
    gbt_params params = gbt_default_params();
    gbt_error error;
    gbt_params_set(&params, name, value, &error);
    return error;
}

static gbt_error error_from_training(const gbt_params *params) {
    const float x[] = {1, 2, 3, 4};
    gbt_data_options one_query = {.query_ids = (const int64_t[4]){0}};
    gbt_data *data = gbt_data_create(gbt_dense(x, 4, 1), x, &one_query, NULL);
    gbt_error error;
    gbt_model_free(gbt_train(params, data, NULL, &error));
    gbt_data_free(data);
    return error;
}

static void defaults_are_xgboosts(void) {
    gbt_params params = gbt_default_params();
    CHECK(params.num_round == 100 && params.max_depth == 6 && params.max_bin == 256);
    CHECK(params.min_child_weight == 1 && params.gamma == 0 && params.alpha == 0);
    CHECK(params.max_cat_to_onehot == 4 && params.max_cat_threshold == 64);
    CHECK(params.eta == GBT_UNSET && params.lambda == GBT_UNSET);
    CHECK(params.device.kind == GBT_CPU);
    CHECK_TEXT(params.objective, "reg:squarederror");
}

/* The residuals are -3, -3, 3 and 3, so a leaf is 0.3 * 6 / (2 + 1). */
static void unset_eta_and_lambda_mean_the_usual_values(void) {
    const float x[] = {0, 0, 1, 1};
    const float y[] = {-3, -3, 3, 3};
    gbt_data *data = gbt_data_create(gbt_dense(x, 4, 1), y, NULL, NULL);
    gbt_model *model = trained("num_round=1", data);
    CHECK_NEAR(gbt_model_node(model, 0, 2).values[0], 0.6, 1e-7);
    gbt_model_free(model);
    gbt_data_free(data);
}

static void every_listed_default_can_be_set(void) {
    size_t count = 0;
    for (; gbt_params_describe(count).name; count++) {
        gbt_param_info info = gbt_params_describe(count);
        CHECK(info.values[0] && info.description[0]);
        if (info.default_value[0]) {
            gbt_error error = error_from_setting(info.name, info.default_value);
            CHECK_OK(error);
        }
    }
    CHECK(count > 15);
}

static void aliases_and_spellings_reach_the_fields(void) {
    gbt_params params = params_from("learning_rate=1e-2 reg_lambda=0 n_estimators=7 max_depth=3.0 "
                                    "random_state=-9007199254740993 objective=reg:linear");
    CHECK(params.eta == 0.01 && params.lambda == 0);
    CHECK(params.num_round == 7 && params.max_depth == 3);
    CHECK(params.seed == -9007199254740993LL);
    CHECK_TEXT(params.objective, "reg:squarederror");
}

static void devices_have_three_names_and_an_index(void) {
    CHECK(params_from("device=cuda").device.kind == GBT_GPU);
    CHECK(params_from("device=hip:2").device.index == 2);
    CHECK(params_from("device=gpu:1 device=cpu").device.kind == GBT_CPU);
    const char *const wrong[] = {"gpu:", "gpu:-1", "gpu:x", "cpu:0", "tpu", ""};
    for (size_t i = 0; i < sizeof wrong / sizeof *wrong; i++) {
        gbt_error error = error_from_setting("device", wrong[i]);
        CHECK_ERROR(error, GBT_ERROR_PARAMETER, "cpu, gpu or gpu:N");
    }
}

static void a_misspelt_name_gets_a_suggestion(void) {
    gbt_error error = error_from_setting("max_dept", "3");
    CHECK_TEXT(error.message, "unknown parameter \"max_dept\"; did you mean \"max_depth\"?");
    error = error_from_setting("learningrate", "3");
    CHECK_ERROR(error, GBT_ERROR_PARAMETER, "\"learning_rate\"?");
    error = error_from_setting("objective", "binary:logstic");
    CHECK_ERROR(error, GBT_ERROR_PARAMETER, "\"binary:logistic\"?");
}

static void a_bad_value_is_named_and_changes_nothing(void) {
    const char *const wrong[][2] = {
        {"eta", "-0.1"}, {"eta", "nan"},       {"eta", "1e39"},        {"eta", "0.1x"},
        {"eta", ""},     {"max_depth", "2.5"}, {"max_bin", "1"},       {"max_bin", "65536"},
        {"seed", "1e3"}, {"num_round", "3e9"}, {"tree_method", "fast"}};
    for (size_t i = 0; i < sizeof wrong / sizeof *wrong; i++) {
        gbt_params params = gbt_default_params();
        unsigned char before[sizeof params];
        memcpy(before, &params, sizeof params);
        gbt_error error;
        gbt_params_set(&params, wrong[i][0], wrong[i][1], &error);
        CHECK_ERROR(error, GBT_ERROR_PARAMETER, wrong[i][0]);
        CHECK(memcmp(before, (const unsigned char *)&params, sizeof params) == 0);
    }
}

static void assigned_fields_are_checked_too(void) {
    gbt_params params = gbt_default_params();
    params.eta = -1;
    gbt_error error = error_from_training(&params);
    CHECK_TEXT(error.message, "eta cannot be \"-1\"; it takes a number from 0");
    params.eta = NAN;
    error = error_from_training(&params);
    CHECK_ERROR(error, GBT_ERROR_PARAMETER, "eta cannot be \"NaN\"");

    params = gbt_default_params();
    params.gamma = GBT_UNSET;
    error = error_from_training(&params);
    CHECK_ERROR(error, GBT_ERROR_PARAMETER, "gamma");

    params = gbt_default_params();
    params.objective = NULL;
    error = error_from_training(&params);
    CHECK_ERROR(error, GBT_ERROR_ARGUMENT, "objective is null");
}

static void a_zeroed_struct_is_explained(void) {
    gbt_params params = {0};
    gbt_error error = error_from_training(&params);
    CHECK_ERROR(error, GBT_ERROR_ARGUMENT, "gbt_default_params");
    CHECK(gbt_params_set(&params, "eta", "1", NULL) == GBT_ERROR_ARGUMENT);
    CHECK(gbt_params_set(NULL, "eta", "1", NULL) == GBT_ERROR_ARGUMENT);
}

static void a_parameter_without_effect_is_refused(void) {
    gbt_params params = params_from("num_class=3");
    gbt_error error = error_from_training(&params);
    CHECK_ERROR(error, GBT_ERROR_PARAMETER,
                "num_class has no effect with objective=reg:squarederror");
}

static void pythons_none_restores_each_default(void) {
    gbt_params params = params_from("eta=1 max_depth=2 booster=dart device=gpu:1 seed=4 "
                                    "eval_metric=auc base_score=3 objective=rank:map");
    for (size_t i = 0; gbt_params_describe(i).name; i++) {
        CHECK(gbt_params_set(&params, gbt_params_describe(i).name, "None", NULL) == GBT_OK);
    }
    CHECK(params.eta == GBT_UNSET && params.max_depth == 6 && params.seed == 0);
    CHECK(params.device.kind == GBT_CPU && params.device.index == 0);
    CHECK(!params.eval_metric.text[0] && !params.base_score.text[0]);
    CHECK_TEXT(params.booster, "gbtree");
    CHECK_TEXT(params.objective, "reg:squarederror");
}

static void what_xgboost_prints_is_taken(void) {
    const char *const printed[] = {
        "missing=nan feature_types=None callbacks=None use_label_encoder=False num_class=1",
        "objective=reg:quantileerror quantile_alpha=[0.1,0.9] num_target=2",
        "objective=rank:ndcg lambdarank_num_pair_per_sample=4294967295 debug_synchronize=0",
    };
    for (size_t i = 0; i < sizeof printed / sizeof *printed; i++) {
        gbt_params params = params_from(printed[i]);
        gbt_error error = error_from_training(&params);
        CHECK_OK(error);
    }
}

static void a_known_non_parameter_gets_advice_and_an_unknown_name_no_suggestion(void) {
    gbt_error error = error_from_setting("missing", "-999");
    CHECK_ERROR(error, GBT_ERROR_PARAMETER, "missing is not a parameter; set it on the data");
    error = error_from_setting("gpu_id", "1");
    CHECK_ERROR(error, GBT_ERROR_PARAMETER, "device=gpu:N");
    error = error_from_setting("bagging_freq", "1");
    CHECK_TEXT(error.message, "unknown parameter \"bagging_freq\"");
}

static void eval_metric_appends_until_cleared(void) {
    CHECK_TEXT(params_from("eval_metric=auc eval_metric=error").eval_metric.text, "auc,error");
    CHECK_TEXT(params_from("eval_metric=auc eval_metric= eval_metric=rmse").eval_metric.text,
               "rmse");
}

static void a_long_list_must_be_borrowed(void) {
    char list[GBT_LIST_BYTES + 1];
    memset(list, ' ', sizeof list);
    memcpy(list + sizeof list - 4, "2.5", 4);
    gbt_error error = error_from_setting("base_score", list);
    CHECK_ERROR(error, GBT_ERROR_PARAMETER, "gbt_params_set_borrowed");

    gbt_params params = params_from("num_round=0");
    CHECK(gbt_params_set_borrowed(&params, "base_score", list, NULL) == GBT_OK);
    const float x[] = {1};
    gbt_data *data = gbt_data_create(gbt_dense(x, 1, 1), x, NULL, NULL);
    gbt_model *model = gbt_train(&params, data, NULL, NULL);
    float value = 0;
    gbt_predict_row(model, x, 1, NULL, &value, 1, NULL);
    CHECK(value == 2.5f);
    gbt_model_free(model);
    gbt_data_free(data);
}

/* Returns whether the parameter was refused for having no effect under these settings. */
static bool check_refusal_is_described(gbt_param_info info, const char *settings) {
    const char *const values[] = {"0.5",       "2",        "1.25",           "0",
                                  "1",         "left",     "mean",           "logistic",
                                  "forest",    "weighted", "update",         "exact",
                                  "lossguide", "random",   "gradient_based", "multi_output_tree"};
    for (size_t i = 0; i < sizeof values / sizeof *values; i++) {
        gbt_params params = params_from(settings);
        if (gbt_params_set(&params, info.name, values[i], NULL) != GBT_OK) {
            continue;
        }
        gbt_error error = error_from_training(&params);
        const char *needs = strstr(error.message, "; it needs ");
        if (needs && strstr(error.message, "has no effect") &&
            strncmp(error.message, info.name, strlen(info.name)) == 0) {
            CHECK(info.condition && strstr(info.condition, needs + strlen("; it needs ")));
            return true;
        }
    }
    return false;
}

static void a_refusal_names_part_of_the_described_condition(void) {
    const char *const settings[] = {
        "num_round=0 objective=count:poisson", "num_round=0 booster=gblinear",
        "num_round=0 process_type=update", "num_round=0 tree_method=exact"};
    for (size_t i = 0; gbt_params_describe(i).name; i++) {
        gbt_param_info info = gbt_params_describe(i);
        bool refused = false;
        for (size_t s = 0; info.condition && s < sizeof settings / sizeof *settings; s++) {
            refused |= check_refusal_is_described(info, settings[s]);
        }
        CHECK(refused == (info.condition != NULL));
    }
}

static const char *value_of(const gbt_params *params, const char *name) {
    static char value[GBT_LIST_BYTES];
    size_t size = 0;
    CHECK(gbt_params_get(params, name, value, sizeof value, &size, NULL) == GBT_OK);
    CHECK(size == strlen(value) + 1);
    return value;
}

static void get_returns_what_was_set(void) {
    const char *const cases[][2] = {{"learning_rate", "0.1"}, {"gamma", "0.30000000000000004"},
                                    {"alpha", "5e-324"},      {"lambda", "0"},
                                    {"lambda", "None"},       {"device_bin_bytes", "8589934593"},
                                    {"nthread", "-1"},        {"seed", "-9007199254740993"},
                                    {"one_drop", "true"},     {"device", "gpu:3"},
                                    {"device", "cpu"},        {"objective", "rank:map"},
                                    {"booster", "dart"},      {"eval_metric", "auc,error@0.7"},
                                    {"base_score", ""},       {"predictor", "None"}};
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        gbt_params params = gbt_default_params();
        CHECK(gbt_params_set(&params, cases[i][0], cases[i][1], NULL) == GBT_OK);
        CHECK_TEXT(value_of(&params, cases[i][0]), cases[i][1]);
    }
}

static void getting_and_setting_every_parameter_copies_them(void) {
    gbt_params from = params_from("max_depth=3 monotone_constraints=(1,0) tree_method=approx");
    from.subsample = 1.0 / 3;
    gbt_params to = params_from("eta=2 gamma=1 base_score=4 refresh_leaf=0");
    for (size_t i = 0; gbt_params_describe(i).name; i++) {
        const char *name = gbt_params_describe(i).name;
        CHECK(gbt_params_set(&to, name, value_of(&from, name), NULL) == GBT_OK);
    }
    CHECK(to.subsample == from.subsample && to.max_depth == 3 && to.eta == GBT_UNSET);
    CHECK(to.gamma == 0 && to.refresh_leaf && !to.base_score.text[0]);
    CHECK_TEXT(to.monotone_constraints.text, "(1,0)");
    CHECK_TEXT(to.tree_method, "approx");
}

static void get_measures_and_refuses_bad_calls(void) {
    gbt_params params = gbt_default_params();
    params.updater.borrowed = "prune and more";
    params.updater.borrowed_size = 5;
    CHECK_TEXT(value_of(&params, "updater"), "prune");
    char out[8] = "xxxxxxx";
    size_t size = 0;
    gbt_error error;
    CHECK(gbt_params_get(&params, "booster", NULL, 0, &size, NULL) == GBT_OK && size == 7);
    gbt_params_get(&params, "booster", out, 6, &size, &error);
    CHECK_ERROR(error, GBT_ERROR_ARGUMENT, "room for 6 bytes, but needs 7");
    CHECK(out[6] == 'x');
    gbt_params_get(&params, "max_dept", out, sizeof out, &size, &error);
    CHECK_ERROR(error, GBT_ERROR_PARAMETER, "did you mean \"max_depth\"");
    params.eta = NAN;
    gbt_params_get(&params, "eta", out, sizeof out, &size, &error);
    CHECK_ERROR(error, GBT_ERROR_PARAMETER, "eta cannot be");
    CHECK(gbt_params_get(NULL, "eta", NULL, 0, &size, NULL) == GBT_ERROR_ARGUMENT);
    CHECK(gbt_params_get(&params, NULL, NULL, 0, &size, NULL) == GBT_ERROR_ARGUMENT);
    CHECK(gbt_params_get(&params, "seed", NULL, 0, NULL, NULL) == GBT_ERROR_ARGUMENT);
}

int main(void) {
    RUN(defaults_are_xgboosts);
    RUN(unset_eta_and_lambda_mean_the_usual_values);
    RUN(every_listed_default_can_be_set);
    RUN(aliases_and_spellings_reach_the_fields);
    RUN(devices_have_three_names_and_an_index);
    RUN(a_misspelt_name_gets_a_suggestion);
    RUN(a_bad_value_is_named_and_changes_nothing);
    RUN(assigned_fields_are_checked_too);
    RUN(a_zeroed_struct_is_explained);
    RUN(a_parameter_without_effect_is_refused);
    RUN(pythons_none_restores_each_default);
    RUN(what_xgboost_prints_is_taken);
    RUN(a_known_non_parameter_gets_advice_and_an_unknown_name_no_suggestion);
    RUN(eval_metric_appends_until_cleared);
    RUN(a_long_list_must_be_borrowed);
    RUN(a_refusal_names_part_of_the_described_condition);
    RUN(get_returns_what_was_set);
    RUN(getting_and_setting_every_parameter_copies_them);
    RUN(get_measures_and_refuses_bad_calls);
    return test_status();
}
