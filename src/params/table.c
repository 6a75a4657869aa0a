/* The table of parameters. The defaults, the setter, the checks and the manual all come from it. */

typedef struct gbti_param {
    const char *name;
    const char *alias; /* or null */
    size_t offset;     /* in gbt_params; 0 if it has no field */
    gbti_domain_name domain;
    gbti_condition_name condition;
    const char *default_value; /* "" leaves a real number GBT_UNSET */
    const char *description;
} gbti_param;

#define GBTI_FIELD(name) offsetof(gbt_params, name)

static const char gbti_ignored_description[] = "Accepted because XGBoost has it; it has no effect.";

static const gbti_param gbti_params[] = {
    {"num_round", "n_estimators", GBTI_FIELD(num_round), GBTI_DOMAIN_COUNT, GBTI_ALWAYS, "100",
     "Boosting rounds."},
    {"early_stopping_rounds", NULL, GBTI_FIELD(early_stopping_rounds), GBTI_DOMAIN_COUNT,
     GBTI_ALWAYS, "0",
     "Stop after this many rounds without a better score, and keep the best round; 0 "
     "never stops."},
    {"device", NULL, GBTI_FIELD(device), GBTI_DOMAIN_DEVICE, GBTI_ALWAYS, "cpu",
     "Where to train; hip and cuda mean gpu."},
    {"device_bin_bytes", NULL, GBTI_FIELD(device_bin_bytes), GBTI_DOMAIN_NON_NEGATIVE, GBTI_ALWAYS,
     "0", "The most bytes of bins to keep on a GPU; the rest are paged in. 0 uses as many as fit."},
    {"nthread", "n_jobs", GBTI_FIELD(nthread), GBTI_DOMAIN_THREAD_COUNT, GBTI_ALWAYS, "0",
     "Threads; 0 and -1 mean all that the process may use."},
    {"seed", "random_state", GBTI_FIELD(seed), GBTI_DOMAIN_SEED, GBTI_ALWAYS, "0",
     "The seed of every random draw."},
    {"verbosity", NULL, GBTI_FIELD(verbosity), GBTI_DOMAIN_VERBOSITY, GBTI_ALWAYS, "1",
     "What the command line reports: 0 warnings and errors, 1 also progress, 2 also the "
     "time by phase and peak memory of gbt train."},

    {"booster", NULL, GBTI_FIELD(booster), GBTI_DOMAIN_BOOSTER, GBTI_ALWAYS, "gbtree",
     "Trees or a linear model; dart is another name for gbtree."},
    {"objective", NULL, GBTI_FIELD(objective), GBTI_DOMAIN_OBJECTIVE, GBTI_ALWAYS,
     "reg:squarederror", "The loss to minimise."},
    {"num_class", NULL, GBTI_FIELD(num_class), GBTI_DOMAIN_CLASS_COUNT, GBTI_IF_MULTICLASS, "0",
     "Classes; 0 counts them in the labels."},
    {"num_target", NULL, GBTI_FIELD(num_target), GBTI_DOMAIN_COUNT, GBTI_ALWAYS, "0",
     "Label columns, or quantiles or expectiles; 0 counts them."},
    {"base_score", NULL, GBTI_FIELD(base_score), GBTI_DOMAIN_NUMBERS, GBTI_ALWAYS, "",
     "The prediction before any tree, for all outputs or for each; by default it is estimated."},
    {"boost_from_average", NULL, GBTI_FIELD(boost_from_average), GBTI_DOMAIN_BOOLEAN, GBTI_ALWAYS,
     "true", "If false, a base_score that is not given is 0.5."},
    {"eval_metric", NULL, GBTI_FIELD(eval_metric), GBTI_DOMAIN_METRICS, GBTI_ALWAYS, "",
     "The metrics for validation sets; by default the objective's own."},
    {"disable_default_eval_metric", NULL, GBTI_FIELD(disable_default_eval_metric),
     GBTI_DOMAIN_BOOLEAN, GBTI_ALWAYS, "false", "Leave the objective's own metric out."},

    {"scale_pos_weight", NULL, GBTI_FIELD(scale_pos_weight), GBTI_DOMAIN_NON_NEGATIVE,
     GBTI_IF_REG_LOSS, "1",
     "Multiplies the weight of each label that is 1, in training but not in metrics."},
    {"huber_slope", NULL, GBTI_FIELD(huber_slope), GBTI_DOMAIN_POSITIVE, GBTI_ALWAYS, "1",
     "Where reg:pseudohubererror and mphe turn from squared to absolute error."},
    {"tweedie_variance_power", NULL, GBTI_FIELD(tweedie_variance_power), GBTI_DOMAIN_TWEEDIE_POWER,
     GBTI_IF_TWEEDIE, "1.5", "Near 1 the distribution is like Poisson, and near 2 like gamma."},
    {"quantile_alpha", NULL, GBTI_FIELD(quantile_alpha), GBTI_DOMAIN_NUMBERS, GBTI_IF_QUANTILES, "",
     "The quantiles to predict, ascending from 0 to 1."},
    {"expectile_alpha", NULL, GBTI_FIELD(expectile_alpha), GBTI_DOMAIN_NUMBERS, GBTI_IF_EXPECTILES,
     "", "The expectiles to predict, ascending from 0 to 1."},
    {"aft_loss_distribution", NULL, GBTI_FIELD(aft_loss_distribution), GBTI_DOMAIN_AFT_DISTRIBUTION,
     GBTI_IF_AFT, "normal", "The distribution of the noise in the logarithm of a survival time."},
    {"aft_loss_distribution_scale", NULL, GBTI_FIELD(aft_loss_distribution_scale),
     GBTI_DOMAIN_POSITIVE, GBTI_IF_AFT, "1", "The scale of that distribution."},
    {"lambdarank_pair_method", NULL, GBTI_FIELD(lambdarank_pair_method), GBTI_DOMAIN_PAIR_METHOD,
     GBTI_IF_RANKING, "topk",
     "Pair each of the top ranks with all below it, or draw partners for every row."},
    {"lambdarank_num_pair_per_sample", NULL, GBTI_FIELD(lambdarank_num_pair_per_sample),
     GBTI_DOMAIN_COUNT, GBTI_IF_RANKING, "0",
     "How many top ranks, or partners; 0 means 32 for topk and 1 for mean."},
    {"lambdarank_normalization", NULL, GBTI_FIELD(lambdarank_normalization), GBTI_DOMAIN_BOOLEAN,
     GBTI_IF_RANKING, "true",
     "Normalise gradients, so that queries with many pairs do not dominate."},
    {"lambdarank_score_normalization", NULL, GBTI_FIELD(lambdarank_score_normalization),
     GBTI_DOMAIN_BOOLEAN, GBTI_IF_RANKING, "true",
     "Weigh a pair less the further apart its margins are."},
    {"lambdarank_unbiased", NULL, GBTI_FIELD(lambdarank_unbiased), GBTI_DOMAIN_BOOLEAN,
     GBTI_IF_RANKING, "false", "Correct click labels for the position of each row in its query."},
    {"lambdarank_bias_norm", NULL, GBTI_FIELD(lambdarank_bias_norm), GBTI_DOMAIN_NON_NEGATIVE,
     GBTI_IF_RANKING, "1", "Regularises that correction: higher is milder."},
    {"ndcg_exp_gain", NULL, GBTI_FIELD(ndcg_exp_gain), GBTI_DOMAIN_BOOLEAN, GBTI_ALWAYS, "true",
     "In rank:ndcg and ndcg a row's gain is 2^label - 1; if false, its label."},

    {"eta", "learning_rate", GBTI_FIELD(eta), GBTI_DOMAIN_NON_NEGATIVE, GBTI_ALWAYS, "",
     "The learning rate; by default 0.3, or 0.5 in a linear model."},
    {"lambda", "reg_lambda", GBTI_FIELD(lambda), GBTI_DOMAIN_NON_NEGATIVE, GBTI_ALWAYS, "",
     "The L2 penalty on weights; by default 1, or 0 in a linear model."},
    {"alpha", "reg_alpha", GBTI_FIELD(alpha), GBTI_DOMAIN_NON_NEGATIVE, GBTI_ALWAYS, "0",
     "The L1 penalty on weights."},
    {"updater", NULL, GBTI_FIELD(updater), GBTI_DOMAIN_LIST, GBTI_ALWAYS, "",
     "refresh, prune or both with process_type=update; or XGBoost's name for a tree method."},

    {"tree_method", NULL, GBTI_FIELD(tree_method), GBTI_DOMAIN_TREE_METHOD, GBTI_IF_TREES, "auto",
     "How splits are found; auto means hist, and exact runs on the CPU only."},
    {"grow_policy", NULL, GBTI_FIELD(grow_policy), GBTI_DOMAIN_GROW_POLICY, GBTI_IF_BINNING,
     "depthwise", "Split level by level, or the leaf that gains most."},
    {"multi_strategy", NULL, GBTI_FIELD(multi_strategy), GBTI_DOMAIN_MULTI_STRATEGY, GBTI_IF_HIST,
     "one_output_per_tree", "A tree for each output, or one with a vector in each leaf."},
    {"gamma", "min_split_loss", GBTI_FIELD(gamma), GBTI_DOMAIN_NON_NEGATIVE, GBTI_IF_TREES, "0",
     "The minimum gain of a split."},
    {"min_child_weight", NULL, GBTI_FIELD(min_child_weight), GBTI_DOMAIN_NON_NEGATIVE,
     GBTI_IF_TREES, "1", "The minimum sum of hessians in a child."},
    {"max_delta_step", NULL, GBTI_FIELD(max_delta_step), GBTI_DOMAIN_NON_NEGATIVE, GBTI_ALWAYS, "",
     "The largest leaf weight before eta; by default 0 for no limit, or 0.7 in count:poisson."},
    {"max_depth", NULL, GBTI_FIELD(max_depth), GBTI_DOMAIN_COUNT, GBTI_IF_TREES, "6",
     "The maximum depth of a tree; 0 for no limit."},
    {"max_leaves", NULL, GBTI_FIELD(max_leaves), GBTI_DOMAIN_COUNT, GBTI_IF_BINNING, "0",
     "The maximum number of leaves in a tree; 0 for no limit."},
    {"max_bin", NULL, GBTI_FIELD(max_bin), GBTI_DOMAIN_BIN_COUNT, GBTI_IF_BINNING, "256",
     "The maximum number of bins in a numeric column."},
    {"max_cat_to_onehot", NULL, GBTI_FIELD(max_cat_to_onehot), GBTI_DOMAIN_POSITIVE_COUNT,
     GBTI_IF_BINNING, "4",
     "A column with fewer categories splits one off at a time; any other splits into two sets."},
    {"max_cat_threshold", NULL, GBTI_FIELD(max_cat_threshold), GBTI_DOMAIN_POSITIVE_COUNT,
     GBTI_IF_BINNING, "64",
     "The smaller side of a split into sets has fewer categories than this."},
    {"num_parallel_tree", NULL, GBTI_FIELD(num_parallel_tree), GBTI_DOMAIN_PARALLEL_TREES,
     GBTI_IF_TREES, "1", "Trees for each output in a round, which share eta: a random forest."},
    {"subsample", NULL, GBTI_FIELD(subsample), GBTI_DOMAIN_POSITIVE_FRACTION, GBTI_IF_GROWING, "1",
     "The fraction of rows sampled for each tree."},
    {"sampling_method", NULL, GBTI_FIELD(sampling_method), GBTI_DOMAIN_SAMPLING_METHOD,
     GBTI_IF_GROWING, "uniform", "Sample rows uniformly, or favour those with large gradients."},
    {"colsample_bytree", NULL, GBTI_FIELD(colsample_bytree), GBTI_DOMAIN_PROBABILITY,
     GBTI_IF_GROWING, "1", "The fraction of columns sampled for each tree."},
    {"colsample_bylevel", NULL, GBTI_FIELD(colsample_bylevel), GBTI_DOMAIN_PROBABILITY,
     GBTI_IF_GROWING, "1", "The fraction of the tree's columns sampled for each level."},
    {"colsample_bynode", NULL, GBTI_FIELD(colsample_bynode), GBTI_DOMAIN_PROBABILITY,
     GBTI_IF_BINNING, "1", "The fraction of the level's columns sampled for each node."},
    {"monotone_constraints", NULL, GBTI_FIELD(monotone_constraints), GBTI_DOMAIN_LIST,
     GBTI_IF_GROWING, "",
     "Per column 1 if predictions may only rise with it, -1 if only fall: (1,0,-1) or {age:1}."},
    {"interaction_constraints", NULL, GBTI_FIELD(interaction_constraints), GBTI_DOMAIN_LIST,
     GBTI_IF_GROWING, "", "Groups of columns that may share a path: [[0,1],[age,pay]]."},
    {"default_direction", NULL, GBTI_FIELD(default_direction), GBTI_DOMAIN_DEFAULT_DIRECTION,
     GBTI_IF_EXACT, "learn", "Where missing values go."},
    {"opt_dense_col", NULL, GBTI_FIELD(opt_dense_col), GBTI_DOMAIN_PROBABILITY, GBTI_IF_EXACT, "1",
     "In a column that is at least this full, missing values always go left."},
    {"process_type", NULL, GBTI_FIELD(process_type), GBTI_DOMAIN_PROCESS_TYPE, GBTI_IF_TREES,
     "default", "Grow new trees, or pass a model's trees through the updaters, on the CPU."},
    {"refresh_leaf", NULL, GBTI_FIELD(refresh_leaf), GBTI_DOMAIN_BOOLEAN, GBTI_IF_UPDATING, "true",
     "Whether refresh sets the leaves' values, and not only the statistics."},

    {"rate_drop", NULL, GBTI_FIELD(rate_drop), GBTI_DOMAIN_PROBABILITY, GBTI_IF_GROWING, "0",
     "The probability that a round drops each earlier tree."},
    {"skip_drop", NULL, GBTI_FIELD(skip_drop), GBTI_DOMAIN_PROBABILITY, GBTI_IF_GROWING, "0",
     "The probability that a round skips dropout."},
    {"one_drop", NULL, GBTI_FIELD(one_drop), GBTI_DOMAIN_BOOLEAN, GBTI_IF_GROWING, "false",
     "Drop at least one tree in a round that is not skipped."},
    {"sample_type", NULL, GBTI_FIELD(sample_type), GBTI_DOMAIN_SAMPLE_TYPE, GBTI_IF_GROWING,
     "uniform", "Drop all trees alike, or in proportion to their weights."},
    {"normalize_type", NULL, GBTI_FIELD(normalize_type), GBTI_DOMAIN_NORMALIZE_TYPE,
     GBTI_IF_GROWING, "tree", "A new tree weighs as much as one dropped tree, or as all of them."},

    {"feature_selector", NULL, GBTI_FIELD(feature_selector), GBTI_DOMAIN_FEATURE_SELECTOR,
     GBTI_IF_LINEAR, "cyclic", "The order in which a round visits the coefficients."},
    {"top_k", NULL, GBTI_FIELD(top_k), GBTI_DOMAIN_COUNT, GBTI_IF_TOP_K, "0",
     "How many coefficients a round visits; 0 for all."},
    {"tolerance", NULL, GBTI_FIELD(tolerance), GBTI_DOMAIN_NON_NEGATIVE, GBTI_IF_LINEAR, "0",
     "Stop after a round in which no coefficient moves by more than this."},

    {"max_cached_hist_node", NULL, 0, GBTI_DOMAIN_IGNORED, GBTI_ALWAYS, "",
     gbti_ignored_description},
    {"sparse_threshold", NULL, 0, GBTI_DOMAIN_IGNORED, GBTI_ALWAYS, "", gbti_ignored_description},
    {"max_row_perbatch", NULL, 0, GBTI_DOMAIN_IGNORED, GBTI_ALWAYS, "", gbti_ignored_description},
    {"seed_per_iteration", NULL, 0, GBTI_DOMAIN_IGNORED, GBTI_ALWAYS, "", gbti_ignored_description},
    {"validate_parameters", NULL, 0, GBTI_DOMAIN_IGNORED, GBTI_ALWAYS, "",
     gbti_ignored_description},
    {"debug_synchronize", NULL, 0, GBTI_DOMAIN_IGNORED, GBTI_ALWAYS, "", gbti_ignored_description},
    {"fail_on_invalid_gpu_id", NULL, 0, GBTI_DOMAIN_IGNORED, GBTI_ALWAYS, "",
     gbti_ignored_description},
    {"enable_categorical", NULL, 0, GBTI_DOMAIN_IGNORED, GBTI_ALWAYS, "", gbti_ignored_description},
    {"predictor", NULL, 0, GBTI_DOMAIN_IGNORED, GBTI_ALWAYS, "", gbti_ignored_description},
};

static const gbti_domain *gbti_domain_of(const gbti_param *param) {
    return &gbti_domains[param->domain];
}

/* By name or alias. Returns null if there is none. */
static const gbti_param *gbti_find_param(const char *name, size_t length) {
    for (size_t i = 0; i < GBTI_COUNT_OF(gbti_params); i++) {
        const gbti_param *param = &gbti_params[i];
        if (gbti_span_equals(name, length, param->name) ||
            (param->alias && gbti_span_equals(name, length, param->alias))) {
            return param;
        }
    }
    return NULL;
}

/* Writes a list that ends with null, with `last_separator` before its last item. */
static void gbti_join_choices(const char *const *choices, const char *separator,
                              const char *last_separator, char *out, size_t capacity) {
    gbti_format(out, capacity, "%s", choices[0]);
    for (size_t i = 1; choices[i]; i++) {
        size_t used = strlen(out);
        gbti_format(out + used, capacity - used, "%s%s",
                    choices[i + 1] ? separator : last_separator, choices[i]);
    }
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
    info.alias = param->alias;
    info.default_value = param->default_value;
    info.description = param->description;
    info.condition = gbti_conditions[param->condition].text;
    if (domain->choices) {
        gbti_join_choices(domain->choices, ", ", " or ", info.values, sizeof info.values);
    } else {
        gbti_format(info.values, sizeof info.values, "%s", domain->description);
    }
    return info;
}
