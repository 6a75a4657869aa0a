/* The one table of parameters. It drives the defaults, the setter, the checks and the manual. */

typedef enum gbti_param_type {
    GBTI_PARAM_INT,
    GBTI_PARAM_BOOL, /* kept in an int */
    GBTI_PARAM_SEED,
    GBTI_PARAM_REAL,
    GBTI_PARAM_CHOICE,
    GBTI_PARAM_OBJECTIVE,
    GBTI_PARAM_DEVICE,
    GBTI_PARAM_HINT, /* tunes XGBoost's insides, and has no field here */
    GBTI_PARAM_LIST,
    GBTI_PARAM_GROWING_LIST /* each setting adds to it */
} gbti_param_type;

/* The values that a parameter takes. */
typedef struct gbti_domain {
    gbti_param_type type;
    double lowest, highest;
    const char *words; /* how a message describes it; null for a choice */
} gbti_domain;

#define GBTI_MOST_CHOICES 6

typedef struct gbti_choices {
    gbti_domain domain;
    const char *names[GBTI_MOST_CHOICES + 1]; /* null after the last */
} gbti_choices;

static const gbti_domain gbti_any_count = {GBTI_PARAM_INT, 0, INT32_MAX, "a whole number from 0"};
static const gbti_domain gbti_any_positive_count = {GBTI_PARAM_INT, 1, INT32_MAX,
                                                    "a whole number from 1"};
static const gbti_domain gbti_any_amount = {GBTI_PARAM_REAL, 0, FLT_MAX, "a number from 0"};
static const gbti_domain gbti_any_thread_count = {GBTI_PARAM_INT, -1, GBTI_MOST_THREADS,
                                                  "a whole number from -1 to 1024"};
static const gbti_domain gbti_any_bin_count = {GBTI_PARAM_INT, 2, GBTI_MOST_BINS,
                                               "a whole number from 2 to 65535"};
static const gbti_domain gbti_any_class_count = {GBTI_PARAM_INT, 0, 65535,
                                                 "a whole number from 0 to 65535"};
static const gbti_domain gbti_any_forest_size = {GBTI_PARAM_INT, 1, 65535,
                                                 "a whole number from 1 to 65535"};
static const gbti_domain gbti_any_seed = {GBTI_PARAM_SEED, 0, 0, "a whole number of 64 bits"};
static const gbti_domain gbti_any_objective = {GBTI_PARAM_OBJECTIVE, 0, 0,
                                               "the name of an objective"};
static const gbti_domain gbti_any_device = {GBTI_PARAM_DEVICE, 0, 0, "cpu, gpu or gpu:N"};
static const gbti_domain gbti_any_numbers = {GBTI_PARAM_LIST, 0, 0,
                                             "a number or a list of numbers"};
static const gbti_domain gbti_any_metrics = {GBTI_PARAM_GROWING_LIST, 0, 0, "a list of metrics"};

static const gbti_domain gbti_any_flag = {GBTI_PARAM_BOOL, 0, 1, "true or false"};
static const gbti_domain gbti_any_chance = {GBTI_PARAM_REAL, 0, 1, "a number from 0 to 1"};
static const gbti_domain gbti_any_share = {GBTI_PARAM_REAL, FLT_MIN, 1,
                                           "a number above 0, up to 1"};
static const gbti_domain gbti_any_scale = {GBTI_PARAM_REAL, FLT_MIN, FLT_MAX, "a number above 0"};
static const gbti_domain gbti_any_power = {GBTI_PARAM_REAL, 1, 2 - FLT_EPSILON,
                                           "a number from 1 to below 2"};
static const gbti_domain gbti_any_verbosity = {GBTI_PARAM_INT, 0, 3, "0, 1, 2 or 3"};
static const gbti_domain gbti_any_list = {GBTI_PARAM_LIST, 0, 0, "a list"};
static const gbti_domain gbti_any_hint = {GBTI_PARAM_HINT, 0, 0, "anything"};

#define GBTI_CHOICE                                                                                \
    { GBTI_PARAM_CHOICE, 0, 0, NULL }

static const gbti_choices gbti_boosters = {GBTI_CHOICE, {"gbtree", "dart", "gblinear"}};
static const gbti_choices gbti_tree_methods = {GBTI_CHOICE, {"auto", "hist", "approx", "exact"}};
static const gbti_choices gbti_grow_policies = {GBTI_CHOICE, {"depthwise", "lossguide"}};
static const gbti_choices gbti_multi_strategies = {GBTI_CHOICE,
                                                   {"one_output_per_tree", "multi_output_tree"}};
static const gbti_choices gbti_sampling_methods = {GBTI_CHOICE, {"uniform", "gradient_based"}};
static const gbti_choices gbti_directions = {GBTI_CHOICE, {"learn", "left", "right"}};
static const gbti_choices gbti_process_types = {GBTI_CHOICE, {"default", "update"}};
static const gbti_choices gbti_sample_types = {GBTI_CHOICE, {"uniform", "weighted"}};
static const gbti_choices gbti_normalize_types = {GBTI_CHOICE, {"tree", "forest"}};
static const gbti_choices gbti_selectors = {GBTI_CHOICE,
                                            {"cyclic", "shuffle", "random", "greedy", "thrifty"}};
/* These two are in the order of their numbers in rules/task.h. */
static const gbti_choices gbti_aft_distributions = {GBTI_CHOICE, {"normal", "logistic", "extreme"}};
static const gbti_choices gbti_pair_methods = {GBTI_CHOICE, {"topk", "mean"}};

typedef struct gbti_param {
    const char *name, *alias;
    size_t offset;
    const gbti_domain *domain;
    const char *default_value; /* "" leaves a real number GBT_UNSET */
    /* "name=a|b" if it has an effect only when that parameter starts with a or b; several such
     * stand with spaces between. */
    const char *condition;
    const char *description;
} gbti_param;

#define GBTI_FIELD(name) offsetof(gbt_params, name)

#define GBTI_IF_TREES "booster=gbtree|dart"
#define GBTI_IF_GROWING GBTI_IF_TREES " process_type=default"
#define GBTI_IF_BINNING GBTI_IF_GROWING " tree_method=auto|hist|approx"
#define GBTI_IF_EXACT GBTI_IF_GROWING " tree_method=exact"
#define GBTI_IF_RANKING "objective=rank:"
#define GBTI_IF_LINEAR "booster=gblinear"

static const char gbti_hint_description[] = "Taken for XGBoost's sake; it changes nothing.";

static const gbti_param gbti_params[] = {
    {"num_round", "n_estimators", GBTI_FIELD(num_round), &gbti_any_count, "100", NULL,
     "Boosting rounds."},
    {"early_stopping_rounds", NULL, GBTI_FIELD(early_stopping_rounds), &gbti_any_count, "0", NULL,
     "Stop after this many rounds without a better score, and keep the best round; 0 never stops."},
    {"device", NULL, GBTI_FIELD(device), &gbti_any_device, "cpu", NULL,
     "Where to train; hip and cuda mean gpu."},
    {"device_bin_bytes", NULL, GBTI_FIELD(device_bin_bytes), &gbti_any_amount, "0", NULL,
     "The most bytes of bins that a GPU holds; more are paged from the host. 0 for what fits."},
    {"nthread", "n_jobs", GBTI_FIELD(nthread), &gbti_any_thread_count, "0", NULL,
     "Threads; 0 and -1 mean all that the process may use."},
    {"seed", "random_state", GBTI_FIELD(seed), &gbti_any_seed, "0", NULL,
     "The seed of every random draw."},
    {"verbosity", NULL, GBTI_FIELD(verbosity), &gbti_any_verbosity, "1", NULL,
     "What the command line reports: 0 only errors, 1 progress, 2 also time and memory by phase."},

    {"booster", NULL, GBTI_FIELD(booster), &gbti_boosters.domain, "gbtree", NULL,
     "Trees or a linear model; dart is another name for gbtree."},
    {"objective", NULL, GBTI_FIELD(objective), &gbti_any_objective, "reg:squarederror", NULL,
     "The loss to minimise."},
    {"num_class", NULL, GBTI_FIELD(num_class), &gbti_any_class_count, "0",
     "objective=multi:", "Classes; 0 counts them in the labels."},
    {"num_target", NULL, GBTI_FIELD(num_target), &gbti_any_count, "0", NULL,
     "Label columns, or quantiles or expectiles; 0 counts them."},
    {"base_score", NULL, GBTI_FIELD(base_score), &gbti_any_numbers, "", NULL,
     "The prediction before any tree, for all outputs or for each; by default it is estimated."},
    {"boost_from_average", NULL, GBTI_FIELD(boost_from_average), &gbti_any_flag, "true", NULL,
     "If false, a base_score that is not given is 0.5."},
    {"eval_metric", NULL, GBTI_FIELD(eval_metric), &gbti_any_metrics, "", NULL,
     "What to score validation sets by; by default the objective's own metric."},
    {"disable_default_eval_metric", NULL, GBTI_FIELD(disable_default_eval_metric), &gbti_any_flag,
     "false", NULL, "Leave the objective's own metric out."},

    {"scale_pos_weight", NULL, GBTI_FIELD(scale_pos_weight), &gbti_any_amount, "1",
     "objective=binary:logistic|binary:logitraw|reg:logistic|reg:squarederror|reg:gamma",
     "Multiplies the weight of each label that is 1, in training but not in metrics."},
    {"huber_slope", NULL, GBTI_FIELD(huber_slope), &gbti_any_scale, "1", NULL,
     "Where reg:pseudohubererror and mphe turn from squared to absolute error."},
    {"tweedie_variance_power", NULL, GBTI_FIELD(tweedie_variance_power), &gbti_any_power, "1.5",
     "objective=reg:tweedie",
     "Near 1 the labels vary as Poisson counts do, and near 2 as gamma amounts."},
    {"quantile_alpha", NULL, GBTI_FIELD(quantile_alpha), &gbti_any_numbers, "",
     "objective=reg:quantileerror", "The quantiles to predict, ascending from 0 to 1."},
    {"expectile_alpha", NULL, GBTI_FIELD(expectile_alpha), &gbti_any_numbers, "",
     "objective=reg:expectileerror", "The expectiles to predict, ascending from 0 to 1."},
    {"aft_loss_distribution", NULL, GBTI_FIELD(aft_loss_distribution),
     &gbti_aft_distributions.domain, "normal", "objective=survival:aft",
     "The noise in the logarithm of a survival time."},
    {"aft_loss_distribution_scale", NULL, GBTI_FIELD(aft_loss_distribution_scale), &gbti_any_scale,
     "1", "objective=survival:aft", "The width of that noise."},
    {"lambdarank_pair_method", NULL, GBTI_FIELD(lambdarank_pair_method), &gbti_pair_methods.domain,
     "topk", GBTI_IF_RANKING,
     "Pair each of the top ranks with all below it, or draw partners for every row."},
    {"lambdarank_num_pair_per_sample", NULL, GBTI_FIELD(lambdarank_num_pair_per_sample),
     &gbti_any_count, "0", GBTI_IF_RANKING,
     "How many top ranks, or partners; 0 means 32 for topk and 1 for mean."},
    {"lambdarank_normalization", NULL, GBTI_FIELD(lambdarank_normalization), &gbti_any_flag, "true",
     GBTI_IF_RANKING, "Keep a query of many pairs from drowning the others."},
    {"lambdarank_score_normalization", NULL, GBTI_FIELD(lambdarank_score_normalization),
     &gbti_any_flag, "true", GBTI_IF_RANKING,
     "Weigh a pair less the further apart its margins are."},
    {"lambdarank_unbiased", NULL, GBTI_FIELD(lambdarank_unbiased), &gbti_any_flag, "false",
     GBTI_IF_RANKING, "Correct click labels for the position of each row in its query."},
    {"lambdarank_bias_norm", NULL, GBTI_FIELD(lambdarank_bias_norm), &gbti_any_amount, "1",
     GBTI_IF_RANKING, "The higher it is, the milder that correction."},
    {"ndcg_exp_gain", NULL, GBTI_FIELD(ndcg_exp_gain), &gbti_any_flag, "true", NULL,
     "In rank:ndcg and ndcg a row gains 2^label - 1; if false, its label."},

    {"eta", "learning_rate", GBTI_FIELD(eta), &gbti_any_amount, "", NULL,
     "The share of each step that is taken; by default 0.3, or 0.5 in a linear model."},
    {"lambda", "reg_lambda", GBTI_FIELD(lambda), &gbti_any_amount, "", NULL,
     "The L2 penalty on weights; by default 1, or 0 in a linear model."},
    {"alpha", "reg_alpha", GBTI_FIELD(alpha), &gbti_any_amount, "0", NULL,
     "The L1 penalty on weights."},
    {"updater", NULL, GBTI_FIELD(updater), &gbti_any_list, "", NULL,
     "refresh, prune or both with process_type=update; else XGBoost's other name for a method."},

    {"tree_method", NULL, GBTI_FIELD(tree_method), &gbti_tree_methods.domain, "auto", GBTI_IF_TREES,
     "How splits are found; auto means hist, and exact runs on the CPU only."},
    {"grow_policy", NULL, GBTI_FIELD(grow_policy), &gbti_grow_policies.domain, "depthwise",
     GBTI_IF_BINNING, "Split level by level, or the leaf that gains most."},
    {"multi_strategy", NULL, GBTI_FIELD(multi_strategy), &gbti_multi_strategies.domain,
     "one_output_per_tree", GBTI_IF_GROWING " tree_method=auto|hist",
     "A tree for each output, or one with a vector in each leaf."},
    {"gamma", "min_split_loss", GBTI_FIELD(gamma), &gbti_any_amount, "0", GBTI_IF_TREES,
     "The least gain that a split needs."},
    {"min_child_weight", NULL, GBTI_FIELD(min_child_weight), &gbti_any_amount, "1", GBTI_IF_TREES,
     "The least sum of hessians in a child."},
    {"max_delta_step", NULL, GBTI_FIELD(max_delta_step), &gbti_any_amount, "", NULL,
     "The largest leaf weight before eta; by default 0 for no limit, or 0.7 in count:poisson."},
    {"max_depth", NULL, GBTI_FIELD(max_depth), &gbti_any_count, "6", GBTI_IF_TREES,
     "The most splits on a path; 0 for no limit."},
    {"max_leaves", NULL, GBTI_FIELD(max_leaves), &gbti_any_count, "0", GBTI_IF_BINNING,
     "The most leaves in a tree; 0 for no limit."},
    {"max_bin", NULL, GBTI_FIELD(max_bin), &gbti_any_bin_count, "256", GBTI_IF_BINNING,
     "The most bins in a numeric column."},
    {"max_cat_to_onehot", NULL, GBTI_FIELD(max_cat_to_onehot), &gbti_any_positive_count, "4",
     GBTI_IF_BINNING,
     "A column with fewer categories splits one off at a time; any other splits into two sets."},
    {"max_cat_threshold", NULL, GBTI_FIELD(max_cat_threshold), &gbti_any_positive_count, "64",
     GBTI_IF_BINNING, "The smaller side of a split into sets has fewer categories than this."},
    {"num_parallel_tree", NULL, GBTI_FIELD(num_parallel_tree), &gbti_any_forest_size, "1",
     GBTI_IF_TREES, "Trees for each output in a round, which share eta: a random forest."},
    {"subsample", NULL, GBTI_FIELD(subsample), &gbti_any_share, "1", GBTI_IF_GROWING,
     "The share of rows that a tree sees."},
    {"sampling_method", NULL, GBTI_FIELD(sampling_method), &gbti_sampling_methods.domain, "uniform",
     GBTI_IF_GROWING, "Give all rows the same chance, or more to those with large gradients."},
    {"colsample_bytree", NULL, GBTI_FIELD(colsample_bytree), &gbti_any_chance, "1", GBTI_IF_GROWING,
     "The share of columns that a tree sees."},
    {"colsample_bylevel", NULL, GBTI_FIELD(colsample_bylevel), &gbti_any_chance, "1",
     GBTI_IF_GROWING, "The share of the tree's columns that a level sees."},
    {"colsample_bynode", NULL, GBTI_FIELD(colsample_bynode), &gbti_any_chance, "1", GBTI_IF_BINNING,
     "The share of the level's columns that a node sees."},
    {"monotone_constraints", NULL, GBTI_FIELD(monotone_constraints), &gbti_any_list, "",
     GBTI_IF_GROWING,
     "Per column 1 if predictions may only rise with it, -1 if only fall: (1,0,-1) or {age:1}."},
    {"interaction_constraints", NULL, GBTI_FIELD(interaction_constraints), &gbti_any_list, "",
     GBTI_IF_GROWING, "Groups of columns that may share a path: [[0,1],[age,pay]]."},
    {"default_direction", NULL, GBTI_FIELD(default_direction), &gbti_directions.domain, "learn",
     GBTI_IF_EXACT, "Where missing values go."},
    {"opt_dense_col", NULL, GBTI_FIELD(opt_dense_col), &gbti_any_chance, "1", GBTI_IF_EXACT,
     "In a column that is at least this full, missing values always go left."},
    {"process_type", NULL, GBTI_FIELD(process_type), &gbti_process_types.domain, "default",
     GBTI_IF_TREES, "Grow new trees, or pass a model's trees through the updaters, on the CPU."},
    {"refresh_leaf", NULL, GBTI_FIELD(refresh_leaf), &gbti_any_flag, "true", "process_type=update",
     "Whether refresh sets the leaves' values, and not only the statistics."},

    {"rate_drop", NULL, GBTI_FIELD(rate_drop), &gbti_any_chance, "0", GBTI_IF_GROWING,
     "Each earlier tree's chance of being left out of a round's gradients."},
    {"skip_drop", NULL, GBTI_FIELD(skip_drop), &gbti_any_chance, "0", GBTI_IF_GROWING,
     "A round's chance of dropping nothing."},
    {"one_drop", NULL, GBTI_FIELD(one_drop), &gbti_any_flag, "false", GBTI_IF_GROWING,
     "Drop at least one tree in a round that is not skipped."},
    {"sample_type", NULL, GBTI_FIELD(sample_type), &gbti_sample_types.domain, "uniform",
     GBTI_IF_GROWING, "Drop all trees alike, or in proportion to their weights."},
    {"normalize_type", NULL, GBTI_FIELD(normalize_type), &gbti_normalize_types.domain, "tree",
     GBTI_IF_GROWING, "A new tree weighs as much as one dropped tree, or as all of them."},

    {"feature_selector", NULL, GBTI_FIELD(feature_selector), &gbti_selectors.domain, "cyclic",
     GBTI_IF_LINEAR, "The order in which a round visits the coefficients."},
    {"top_k", NULL, GBTI_FIELD(top_k), &gbti_any_count, "0", "feature_selector=greedy|thrifty",
     "How many coefficients a round visits; 0 for all."},
    {"tolerance", NULL, GBTI_FIELD(tolerance), &gbti_any_amount, "0", GBTI_IF_LINEAR,
     "Stop after a round in which no coefficient moves by more than this."},

    {"max_cached_hist_node", NULL, 0, &gbti_any_hint, "", NULL, gbti_hint_description},
    {"sparse_threshold", NULL, 0, &gbti_any_hint, "", NULL, gbti_hint_description},
    {"max_row_perbatch", NULL, 0, &gbti_any_hint, "", NULL, gbti_hint_description},
    {"seed_per_iteration", NULL, 0, &gbti_any_hint, "", NULL, gbti_hint_description},
    {"validate_parameters", NULL, 0, &gbti_any_hint, "", NULL, gbti_hint_description},
    {"debug_synchronize", NULL, 0, &gbti_any_hint, "", NULL, gbti_hint_description},
    {"fail_on_invalid_gpu_id", NULL, 0, &gbti_any_hint, "", NULL, gbti_hint_description},
    {"enable_categorical", NULL, 0, &gbti_any_hint, "", NULL, gbti_hint_description},
    {"predictor", NULL, 0, &gbti_any_hint, "", NULL, gbti_hint_description},
};

static const gbti_param *gbti_find_param(const char *name, size_t length) {
    for (size_t i = 0; i < GBTI_COUNT_OF(gbti_params); i++) {
        const gbti_param *param = &gbti_params[i];
        if (gbti_span_is(name, length, param->name) ||
            (param->alias && gbti_span_is(name, length, param->alias))) {
            return param;
        }
    }
    return NULL;
}

static const char *const *gbti_choices_of(const gbti_param *param) {
    return ((const gbti_choices *)(const void *)param->domain)->names;
}

GBT_API gbt_param_info gbt_params_describe(size_t index) {
    gbt_param_info info;
    memset(&info, 0, sizeof info);
    if (index >= GBTI_COUNT_OF(gbti_params)) {
        return info;
    }
    const gbti_param *param = &gbti_params[index];
    info.name = param->name;
    info.alias = param->alias;
    info.default_value = param->default_value;
    info.description = param->description;
    info.condition = param->condition;
    if (param->domain->type != GBTI_PARAM_CHOICE) {
        gbti_format(info.values, sizeof info.values, "%s", param->domain->words);
        return info;
    }
    const char *const *names = gbti_choices_of(param);
    for (size_t i = 0; names[i]; i++) {
        const char *between = names[i + 1] ? ", " : " or ";
        size_t used = strlen(info.values);
        gbti_format(info.values + used, sizeof info.values - used, "%s%s", i > 0 ? between : "",
                    names[i]);
    }
    return info;
}
