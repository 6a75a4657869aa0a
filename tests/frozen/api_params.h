/* Parameters: their defaults, their names and their fields. */

/* Sets parameters from "name=value name=value ...". */
static gbt_params params_from(const char *settings) {
    gbt_params params = gbt_default_params();
    char name[48];
    char value[48];
    int used;
    for (; sscanf(settings, " %47[^=]=%47s%n", name, value, &used) == 2; settings += used) {
        gbt_params_set(&params, name, value, &error);
        CHECK_OK(error);
    }
    return params;
}

static void the_defaults_stay(void) {
    gbt_params p = gbt_default_params();
    CHECK(p.stamp != 0 && p.num_round == 100 && p.early_stopping_rounds == 0 && p.seed == 0);
    CHECK(p.device.kind == GBT_CPU && p.nthread == 0 && p.boost_from_average);
    CHECK(is(p.booster, "gbtree") && is(p.objective, "reg:squarederror"));
    CHECK(p.eta == GBT_UNSET && p.lambda == GBT_UNSET && p.max_delta_step == GBT_UNSET);
    CHECK(p.alpha == 0 && p.gamma == 0 && p.min_child_weight == 1 && p.rate_drop == 0);
    CHECK(p.max_depth == 6 && p.max_leaves == 0 && p.max_bin == 256 && p.num_parallel_tree == 1);
    CHECK(p.max_cat_to_onehot == 4 && p.max_cat_threshold == 64 && p.subsample == 1);
    CHECK(p.colsample_bytree == 1 && p.colsample_bylevel == 1 && p.colsample_bynode == 1);
}

static void general_parameters_have_fields(void) {
    gbt_params p = params_from("num_round=2 early_stopping_rounds=3 device=gpu:4 nthread=5 seed=6 "
                               "device_bin_bytes=7 verbosity=2 booster=dart num_class=8 "
                               "num_target=9 base_score=0.25 boost_from_average=false "
                               "eval_metric=auc disable_default_eval_metric=true");
    gbt_device_kind kind = p.device.kind;
    CHECK(p.num_round == 2 && p.early_stopping_rounds == 3 && p.nthread == 5 && p.seed == 6);
    CHECK(kind == GBT_GPU && p.device.index == 4 && p.device_bin_bytes == 7 && p.verbosity == 2);
    CHECK(is(p.booster, "dart") && p.num_class == 8 && p.num_target == 9);
    CHECK(is(p.base_score.text, "0.25") && !p.boost_from_average);
    CHECK(is(p.eval_metric.text, "auc") && p.disable_default_eval_metric);

    p = params_from("n_estimators=2 n_jobs=3 random_state=4 learning_rate=5 reg_lambda=6 "
                    "reg_alpha=7 min_split_loss=8 max_cached_hist_node=1 sparse_threshold=1 "
                    "max_row_perbatch=1 seed_per_iteration=1 validate_parameters=1 predictor=auto "
                    "debug_synchronize=1 fail_on_invalid_gpu_id=1 enable_categorical=1");
    CHECK(p.num_round == 2 && p.nthread == 3 && p.seed == 4 && p.eta == 5);
    CHECK(p.lambda == 6 && p.alpha == 7 && p.gamma == 8);
}

static void objectives_parameters_have_fields(void) {
    gbt_params p = params_from("objective=reg:tweedie scale_pos_weight=2 huber_slope=3 "
                               "tweedie_variance_power=1.25 quantile_alpha=0.1 expectile_alpha=0.2 "
                               "aft_loss_distribution=extreme aft_loss_distribution_scale=4");
    CHECK(is(p.objective, "reg:tweedie") && p.scale_pos_weight == 2 && p.huber_slope == 3);
    CHECK(is(p.quantile_alpha.text, "0.1") && is(p.expectile_alpha.text, "0.2"));
    CHECK(is(p.aft_loss_distribution, "extreme") && p.aft_loss_distribution_scale == 4);
    CHECK(p.tweedie_variance_power == 1.25);

    p = params_from("lambdarank_pair_method=mean lambdarank_num_pair_per_sample=2 "
                    "lambdarank_normalization=0 lambdarank_score_normalization=0 "
                    "lambdarank_unbiased=1 lambdarank_bias_norm=3 ndcg_exp_gain=0");
    CHECK(is(p.lambdarank_pair_method, "mean") && p.lambdarank_num_pair_per_sample == 2);
    CHECK(!p.lambdarank_normalization && !p.lambdarank_score_normalization && !p.ndcg_exp_gain);
    CHECK(p.lambdarank_unbiased && p.lambdarank_bias_norm == 3);
}

static void trees_parameters_have_fields(void) {
    gbt_params p = params_from("eta=2 lambda=3 alpha=4 gamma=5 min_child_weight=6 max_delta_step=7 "
                               "max_depth=8 max_leaves=9 max_bin=10 max_cat_to_onehot=11 "
                               "max_cat_threshold=12 num_parallel_tree=13 tree_method=approx "
                               "grow_policy=lossguide multi_strategy=multi_output_tree");
    CHECK(p.eta == 2 && p.lambda == 3 && p.alpha == 4 && p.gamma == 5 && p.min_child_weight == 6);
    CHECK(p.max_delta_step == 7 && p.max_depth == 8 && p.max_leaves == 9 && p.max_bin == 10);
    CHECK(p.max_cat_to_onehot == 11 && p.max_cat_threshold == 12 && p.num_parallel_tree == 13);
    CHECK(is(p.tree_method, "approx") && is(p.grow_policy, "lossguide"));
    CHECK(is(p.multi_strategy, "multi_output_tree"));

    p = params_from("sampling_method=gradient_based subsample=0.5 colsample_bytree=0.25 "
                    "colsample_bylevel=0.75 colsample_bynode=0.125 monotone_constraints=(1,0) "
                    "interaction_constraints=[[0],[1]] default_direction=left opt_dense_col=0.5 "
                    "process_type=update updater=prune refresh_leaf=0");
    CHECK(is(p.sampling_method, "gradient_based") && p.subsample == 0.5);
    CHECK(p.colsample_bytree == 0.25 && p.colsample_bylevel == 0.75 && p.colsample_bynode == 0.125);
    CHECK(is(p.monotone_constraints.text, "(1,0)"));
    CHECK(is(p.interaction_constraints.text, "[[0],[1]]"));
    CHECK(is(p.default_direction, "left") && p.opt_dense_col == 0.5);
    CHECK(is(p.process_type, "update") && is(p.updater.text, "prune") && !p.refresh_leaf);
}

static void dropout_and_linear_parameters_have_fields(void) {
    gbt_params p = params_from("rate_drop=0.5 skip_drop=0.25 one_drop=1 sample_type=weighted "
                               "normalize_type=forest feature_selector=greedy top_k=2 tolerance=3");
    CHECK(p.rate_drop == 0.5 && p.skip_drop == 0.25 && p.one_drop);
    CHECK(is(p.sample_type, "weighted") && is(p.normalize_type, "forest"));
    CHECK(is(p.feature_selector, "greedy") && p.top_k == 2 && p.tolerance == 3);
}

static void a_long_list_is_borrowed(void) {
    char zeros[2 * GBT_LIST_BYTES] = "0";
    for (size_t at = 1; at + 2 < sizeof zeros; at += 2) {
        zeros[at] = ',';
        zeros[at + 1] = '0';
    }
    gbt_params params = gbt_default_params();
    CHECK(gbt_params_set_borrowed(&params, "monotone_constraints", zeros, &error) == GBT_OK);
    gbt_list list = params.monotone_constraints;
    CHECK(list.borrowed == zeros && list.borrowed_size == strlen(zeros));
}

static void a_model_gives_its_parameters_back(void) {
    gbt_data *data = gbt_data_create(gbt_dense(cells, ROWS, COLUMNS), prices, NULL, &error);
    gbt_model *model = train_on(data, params_from("num_round=1 max_depth=2 eta=0.25"));
    gbt_params params = gbt_default_params();
    CHECK(gbt_model_params(model, &params, &error) == GBT_OK);
    CHECK(params.max_depth == 2 && params.eta == 0.25 && params.num_round == 100);
    CHECK(params.given[0] == 0);
    gbt_model_free(model);
}

static void parameters_describe_themselves(void) {
    gbt_param_info info = gbt_params_describe(0);
    for (size_t i = 1; info.name && !is(info.name, "gamma"); i++) {
        info = gbt_params_describe(i);
    }
    CHECK(is(info.alias, "min_split_loss") && is(info.default_value, "0"));
    CHECK(info.description && info.condition && info.values[0]);
}

static void a_parameter_is_read_back_as_a_string(void) {
    gbt_params params = params_from("eta=0.1");
    char value[8];
    size_t size = 0;
    CHECK(gbt_params_get(&params, "learning_rate", NULL, 0, &size, &error) == GBT_OK && size == 4);
    CHECK(gbt_params_get(&params, "eta", value, size, &size, &error) == GBT_OK && is(value, "0.1"));
    CHECK(gbt_params_get(&params, "lambda", value, sizeof value, &size, &error) == GBT_OK);
    CHECK(is(value, "None"));
}

static void run_params_tests(void) {
    RUN(the_defaults_stay);
    RUN(general_parameters_have_fields);
    RUN(objectives_parameters_have_fields);
    RUN(trees_parameters_have_fields);
    RUN(dropout_and_linear_parameters_have_fields);
    RUN(a_long_list_is_borrowed);
    RUN(a_model_gives_its_parameters_back);
    RUN(parameters_describe_themselves);
    RUN(a_parameter_is_read_back_as_a_string);
}
