/* The one table of parameters. It drives the defaults, the setter, the checks and the manual. */

typedef struct gbti_param {
    const char *name; /* followed by two more texts: its default and its description */
    uint16_t offset;
    gbti_domain_name domain;
    gbti_condition_name condition;
} gbti_param;

#define GBTI_FIELD(name) offsetof(gbt_params, name)

/* A default of "" leaves a real number GBT_UNSET. */
#define GBTI_PARAM(field, domain, condition, default_value, description)                           \
    { #field "\0" default_value "\0" description, GBTI_FIELD(field), domain, condition }
/* All hints have one description. */
#define GBTI_HINT(name)                                                                            \
    { #name "\0", 0, GBTI_ANY_HINT, GBTI_ALWAYS }

static const gbti_param gbti_params[] = {
    GBTI_PARAM(num_round, GBTI_ANY_COUNT, GBTI_ALWAYS, "100", "Boosting rounds."),
    GBTI_PARAM(early_stopping_rounds, GBTI_ANY_COUNT, GBTI_ALWAYS, "0",
               "Stop after this many rounds without a better score, and keep the best round; 0 "
               "never stops."),
    GBTI_PARAM(device, GBTI_ANY_DEVICE, GBTI_ALWAYS, "cpu",
               "Where to train; hip and cuda mean gpu."),
    GBTI_PARAM(
        device_bin_bytes, GBTI_ANY_AMOUNT, GBTI_ALWAYS, "0",
        "The most bytes of bins that a GPU holds; more are paged from the host. 0 for what fits."),
    GBTI_PARAM(nthread, GBTI_ANY_THREAD_COUNT, GBTI_ALWAYS, "0",
               "Threads; 0 and -1 mean all that the process may use."),
    GBTI_PARAM(seed, GBTI_ANY_SEED, GBTI_ALWAYS, "0", "The seed of every random draw."),
    GBTI_PARAM(verbosity, GBTI_ANY_VERBOSITY, GBTI_ALWAYS, "1",
               "What the command line reports: 0 warnings and errors, 1 also progress, 2 also the "
               "time by phase and peak memory of gbt train."),

    GBTI_PARAM(booster, GBTI_ANY_BOOSTER, GBTI_ALWAYS, "gbtree",
               "Trees or a linear model; dart is another name for gbtree."),
    GBTI_PARAM(objective, GBTI_ANY_LOSS, GBTI_ALWAYS, "reg:squarederror", "The loss to minimise."),
    GBTI_PARAM(num_class, GBTI_ANY_CLASS_COUNT, GBTI_IF_MULTICLASS, "0",
               "Classes; 0 counts them in the labels."),
    GBTI_PARAM(num_target, GBTI_ANY_COUNT, GBTI_ALWAYS, "0",
               "Label columns, or quantiles or expectiles; 0 counts them."),
    GBTI_PARAM(
        base_score, GBTI_ANY_NUMBERS, GBTI_ALWAYS, "",
        "The prediction before any tree, for all outputs or for each; by default it is estimated."),
    GBTI_PARAM(boost_from_average, GBTI_ANY_FLAG, GBTI_ALWAYS, "true",
               "If false, a base_score that is not given is 0.5."),
    GBTI_PARAM(eval_metric, GBTI_ANY_METRICS, GBTI_ALWAYS, "",
               "What to score validation sets by; by default the objective's own metric."),
    GBTI_PARAM(disable_default_eval_metric, GBTI_ANY_FLAG, GBTI_ALWAYS, "false",
               "Leave the objective's own metric out."),

    GBTI_PARAM(scale_pos_weight, GBTI_ANY_AMOUNT, GBTI_IF_WEIGHING_ONES, "1",
               "Multiplies the weight of each label that is 1, in training but not in metrics."),
    GBTI_PARAM(huber_slope, GBTI_ANY_SCALE, GBTI_ALWAYS, "1",
               "Where reg:pseudohubererror and mphe turn from squared to absolute error."),
    GBTI_PARAM(tweedie_variance_power, GBTI_ANY_POWER, GBTI_IF_TWEEDIE, "1.5",
               "Near 1 the labels vary as Poisson counts do, and near 2 as gamma amounts."),
    GBTI_PARAM(quantile_alpha, GBTI_ANY_NUMBERS, GBTI_IF_QUANTILES, "",
               "The quantiles to predict, ascending from 0 to 1."),
    GBTI_PARAM(expectile_alpha, GBTI_ANY_NUMBERS, GBTI_IF_EXPECTILES, "",
               "The expectiles to predict, ascending from 0 to 1."),
    GBTI_PARAM(aft_loss_distribution, GBTI_ANY_DISTRIBUTION, GBTI_IF_AFT, "normal",
               "The noise in the logarithm of a survival time."),
    GBTI_PARAM(aft_loss_distribution_scale, GBTI_ANY_SCALE, GBTI_IF_AFT, "1",
               "The width of that noise."),
    GBTI_PARAM(lambdarank_pair_method, GBTI_ANY_PAIR_METHOD, GBTI_IF_RANKING, "topk",
               "Pair each of the top ranks with all below it, or draw partners for every row."),
    GBTI_PARAM(lambdarank_num_pair_per_sample, GBTI_ANY_COUNT, GBTI_IF_RANKING, "0",
               "How many top ranks, or partners; 0 means 32 for topk and 1 for mean."),
    GBTI_PARAM(lambdarank_normalization, GBTI_ANY_FLAG, GBTI_IF_RANKING, "true",
               "Keep a query of many pairs from drowning the others."),
    GBTI_PARAM(lambdarank_score_normalization, GBTI_ANY_FLAG, GBTI_IF_RANKING, "true",
               "Weigh a pair less the further apart its margins are."),
    GBTI_PARAM(lambdarank_unbiased, GBTI_ANY_FLAG, GBTI_IF_RANKING, "false",
               "Correct click labels for the position of each row in its query."),
    GBTI_PARAM(lambdarank_bias_norm, GBTI_ANY_AMOUNT, GBTI_IF_RANKING, "1",
               "The higher it is, the milder that correction."),
    GBTI_PARAM(ndcg_exp_gain, GBTI_ANY_FLAG, GBTI_ALWAYS, "true",
               "In rank:ndcg and ndcg a row gains 2^label - 1; if false, its label."),

    GBTI_PARAM(eta, GBTI_ANY_AMOUNT, GBTI_ALWAYS, "",
               "The share of each step that is taken; by default 0.3, or 0.5 in a linear model."),
    GBTI_PARAM(lambda, GBTI_ANY_AMOUNT, GBTI_ALWAYS, "",
               "The L2 penalty on weights; by default 1, or 0 in a linear model."),
    GBTI_PARAM(alpha, GBTI_ANY_AMOUNT, GBTI_ALWAYS, "0", "The L1 penalty on weights."),
    GBTI_PARAM(
        updater, GBTI_ANY_LIST, GBTI_ALWAYS, "",
        "refresh, prune or both with process_type=update; else XGBoost's other name for a method."),

    GBTI_PARAM(tree_method, GBTI_ANY_TREE_METHOD, GBTI_IF_TREES, "auto",
               "How splits are found; auto means hist, and exact runs on the CPU only."),
    GBTI_PARAM(grow_policy, GBTI_ANY_GROW_POLICY, GBTI_IF_BINNING, "depthwise",
               "Split level by level, or the leaf that gains most."),
    GBTI_PARAM(multi_strategy, GBTI_ANY_MULTI_STRATEGY, GBTI_IF_HIST, "one_output_per_tree",
               "A tree for each output, or one with a vector in each leaf."),
    GBTI_PARAM(gamma, GBTI_ANY_AMOUNT, GBTI_IF_TREES, "0", "The least gain that a split needs."),
    GBTI_PARAM(min_child_weight, GBTI_ANY_AMOUNT, GBTI_IF_TREES, "1",
               "The least sum of hessians in a child."),
    GBTI_PARAM(
        max_delta_step, GBTI_ANY_AMOUNT, GBTI_ALWAYS, "",
        "The largest leaf weight before eta; by default 0 for no limit, or 0.7 in count:poisson."),
    GBTI_PARAM(max_depth, GBTI_ANY_COUNT, GBTI_IF_TREES, "6",
               "The most splits on a path; 0 for no limit."),
    GBTI_PARAM(max_leaves, GBTI_ANY_COUNT, GBTI_IF_BINNING, "0",
               "The most leaves in a tree; 0 for no limit."),
    GBTI_PARAM(max_bin, GBTI_ANY_BIN_COUNT, GBTI_IF_BINNING, "256",
               "The most bins in a numeric column."),
    GBTI_PARAM(
        max_cat_to_onehot, GBTI_ANY_POSITIVE_COUNT, GBTI_IF_BINNING, "4",
        "A column with fewer categories splits one off at a time; any other splits into two sets."),
    GBTI_PARAM(max_cat_threshold, GBTI_ANY_POSITIVE_COUNT, GBTI_IF_BINNING, "64",
               "The smaller side of a split into sets has fewer categories than this."),
    GBTI_PARAM(num_parallel_tree, GBTI_ANY_FOREST_SIZE, GBTI_IF_TREES, "1",
               "Trees for each output in a round, which share eta: a random forest."),
    GBTI_PARAM(subsample, GBTI_ANY_SHARE, GBTI_IF_GROWING, "1",
               "The share of rows that a tree sees."),
    GBTI_PARAM(sampling_method, GBTI_ANY_SAMPLING_METHOD, GBTI_IF_GROWING, "uniform",
               "Give all rows the same chance, or more to those with large gradients."),
    GBTI_PARAM(colsample_bytree, GBTI_ANY_CHANCE, GBTI_IF_GROWING, "1",
               "The share of columns that a tree sees."),
    GBTI_PARAM(colsample_bylevel, GBTI_ANY_CHANCE, GBTI_IF_GROWING, "1",
               "The share of the tree's columns that a level sees."),
    GBTI_PARAM(colsample_bynode, GBTI_ANY_CHANCE, GBTI_IF_BINNING, "1",
               "The share of the level's columns that a node sees."),
    GBTI_PARAM(
        monotone_constraints, GBTI_ANY_LIST, GBTI_IF_GROWING, "",
        "Per column 1 if predictions may only rise with it, -1 if only fall: (1,0,-1) or {age:1}."),
    GBTI_PARAM(interaction_constraints, GBTI_ANY_LIST, GBTI_IF_GROWING, "",
               "Groups of columns that may share a path: [[0,1],[age,pay]]."),
    GBTI_PARAM(default_direction, GBTI_ANY_DIRECTION, GBTI_IF_EXACT, "learn",
               "Where missing values go."),
    GBTI_PARAM(opt_dense_col, GBTI_ANY_CHANCE, GBTI_IF_EXACT, "1",
               "In a column that is at least this full, missing values always go left."),
    GBTI_PARAM(process_type, GBTI_ANY_PROCESS_TYPE, GBTI_IF_TREES, "default",
               "Grow new trees, or pass a model's trees through the updaters, on the CPU."),
    GBTI_PARAM(refresh_leaf, GBTI_ANY_FLAG, GBTI_IF_UPDATING, "true",
               "Whether refresh sets the leaves' values, and not only the statistics."),

    GBTI_PARAM(rate_drop, GBTI_ANY_CHANCE, GBTI_IF_GROWING, "0",
               "Each earlier tree's chance of being left out of a round's gradients."),
    GBTI_PARAM(skip_drop, GBTI_ANY_CHANCE, GBTI_IF_GROWING, "0",
               "A round's chance of dropping nothing."),
    GBTI_PARAM(one_drop, GBTI_ANY_FLAG, GBTI_IF_GROWING, "false",
               "Drop at least one tree in a round that is not skipped."),
    GBTI_PARAM(sample_type, GBTI_ANY_SAMPLE_TYPE, GBTI_IF_GROWING, "uniform",
               "Drop all trees alike, or in proportion to their weights."),
    GBTI_PARAM(normalize_type, GBTI_ANY_NORMALIZE_TYPE, GBTI_IF_GROWING, "tree",
               "A new tree weighs as much as one dropped tree, or as all of them."),

    GBTI_PARAM(feature_selector, GBTI_ANY_SELECTOR, GBTI_IF_LINEAR, "cyclic",
               "The order in which a round visits the coefficients."),
    GBTI_PARAM(top_k, GBTI_ANY_COUNT, GBTI_IF_TOP_K, "0",
               "How many coefficients a round visits; 0 for all."),
    GBTI_PARAM(tolerance, GBTI_ANY_AMOUNT, GBTI_IF_LINEAR, "0",
               "Stop after a round in which no coefficient moves by more than this."),

    GBTI_HINT(max_cached_hist_node),
    GBTI_HINT(sparse_threshold),
    GBTI_HINT(max_row_perbatch),
    GBTI_HINT(seed_per_iteration),
    GBTI_HINT(validate_parameters),
    GBTI_HINT(debug_synchronize),
    GBTI_HINT(fail_on_invalid_gpu_id),
    GBTI_HINT(enable_categorical),
    GBTI_HINT(predictor),
};

/* The second name of a parameter, or null. */
static const char *gbti_alias_of(const gbti_param *param) {
    switch (param->offset) {
    case GBTI_FIELD(num_round):
        return "n_estimators";
    case GBTI_FIELD(nthread):
        return "n_jobs";
    case GBTI_FIELD(seed):
        return "random_state";
    case GBTI_FIELD(eta):
        return "learning_rate";
    case GBTI_FIELD(lambda):
        return "reg_lambda";
    case GBTI_FIELD(alpha):
        return "reg_alpha";
    case GBTI_FIELD(gamma):
        return "min_split_loss";
    default:
        return NULL;
    }
}

static const gbti_domain *gbti_domain_of(const gbti_param *param) {
    return &gbti_domains[param->domain];
}

static const char *gbti_default_of(const gbti_param *param) {
    return gbti_skip_texts(param->name, 1);
}

static const gbti_param *gbti_find_param(const char *name, size_t length) {
    for (size_t i = 0; i < GBTI_COUNT_OF(gbti_params); i++) {
        const gbti_param *param = &gbti_params[i];
        const char *alias = gbti_alias_of(param);
        if (gbti_span_is(name, length, param->name) ||
            (alias && gbti_span_is(name, length, alias))) {
            return param;
        }
    }
    return NULL;
}

GBT_API gbt_param_info gbt_params_describe(size_t index) {
    gbt_param_info info;
    memset(&info, 0, sizeof info);
    if (index >= GBTI_COUNT_OF(gbti_params)) {
        return info;
    }
    const gbti_param *param = &gbti_params[index];
    const gbti_domain *domain = gbti_domain_of(param);
    info.name = param->name;
    info.alias = gbti_alias_of(param);
    info.default_value = gbti_default_of(param);
    info.description = domain->type == GBTI_PARAM_HINT
                           ? "Taken for XGBoost's sake; it changes nothing."
                           : gbti_skip_texts(param->name, 2);
    if (param->condition != GBTI_ALWAYS) {
        info.condition = gbti_skip_texts(gbti_conditions, param->condition);
    }
    gbti_format(info.values, sizeof info.values, "%s", domain->words);
    const char *next = domain->type == GBTI_PARAM_CHOICE ? gbti_skip_texts(domain->words, 1) : "";
    while (*next) {
        const char *choice = next;
        size_t used = strlen(info.values);
        next = gbti_skip_texts(choice, 1);
        gbti_format(info.values + used, sizeof info.values - used, *next ? ", %s" : " or %s",
                    choice);
    }
    return info;
}
