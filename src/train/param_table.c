/* The one table of parameters. It drives the defaults, the setter, the checks and the manual. */

typedef enum gbti_param_type {
    GBTI_PARAM_INT,
    GBTI_PARAM_BOOL, /* kept in an int */
    GBTI_PARAM_SEED,
    GBTI_PARAM_REAL,
    GBTI_PARAM_CHOICE,
    GBTI_PARAM_OBJECTIVE,
    GBTI_PARAM_DEVICE,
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
static const gbti_domain gbti_any_seed = {GBTI_PARAM_SEED, 0, 0, "a whole number of 64 bits"};
static const gbti_domain gbti_any_objective = {GBTI_PARAM_OBJECTIVE, 0, 0,
                                               "the name of an objective"};
static const gbti_domain gbti_any_device = {GBTI_PARAM_DEVICE, 0, 0, "cpu, gpu or gpu:N"};
static const gbti_domain gbti_any_numbers = {GBTI_PARAM_LIST, 0, 0,
                                             "a number or a list of numbers"};
static const gbti_domain gbti_any_metrics = {GBTI_PARAM_GROWING_LIST, 0, 0, "a list of metrics"};

static const gbti_choices gbti_tree_methods = {{GBTI_PARAM_CHOICE, 0, 0, NULL}, {"auto", "hist"}};

typedef struct gbti_param {
    const char *name, *alias;
    size_t offset;
    const gbti_domain *domain;
    const char *default_value; /* "" leaves a real number GBT_UNSET */
    /* "name=a|b" if it has an effect only when that parameter starts with a or b. */
    const char *condition;
    const char *description;
} gbti_param;

#define GBTI_FIELD(name) offsetof(gbt_params, name)

static const gbti_param gbti_params[] = {
    {"num_round", "n_estimators", GBTI_FIELD(num_round), &gbti_any_count, "100", NULL,
     "Boosting rounds."},
    {"early_stopping_rounds", NULL, GBTI_FIELD(early_stopping_rounds), &gbti_any_count, "0", NULL,
     "Stop after this many rounds without a better score, and keep the best round; 0 never stops."},
    {"device", NULL, GBTI_FIELD(device), &gbti_any_device, "cpu", NULL,
     "Where to train; hip and cuda mean gpu."},
    {"nthread", "n_jobs", GBTI_FIELD(nthread), &gbti_any_thread_count, "0", NULL,
     "Threads; 0 and -1 mean all that the process may use."},
    {"seed", "random_state", GBTI_FIELD(seed), &gbti_any_seed, "0", NULL,
     "The seed of every random draw."},

    {"objective", NULL, GBTI_FIELD(objective), &gbti_any_objective, "reg:squarederror", NULL,
     "The loss to minimise."},
    {"num_class", NULL, GBTI_FIELD(num_class), &gbti_any_class_count, "0",
     "objective=multi:", "Classes; 0 counts them in the labels."},
    {"base_score", NULL, GBTI_FIELD(base_score), &gbti_any_numbers, "", NULL,
     "The prediction before any tree, for all outputs or for each; by default it is estimated."},
    {"eval_metric", NULL, GBTI_FIELD(eval_metric), &gbti_any_metrics, "", NULL,
     "What to score validation sets by; by default the objective's own metric."},

    {"tree_method", NULL, GBTI_FIELD(tree_method), &gbti_tree_methods.domain, "auto", NULL,
     "How splits are found; auto means hist."},
    {"eta", "learning_rate", GBTI_FIELD(eta), &gbti_any_amount, "", NULL,
     "The share of each step that is taken; by default 0.3."},
    {"gamma", "min_split_loss", GBTI_FIELD(gamma), &gbti_any_amount, "0", NULL,
     "The least gain that a split needs."},
    {"lambda", "reg_lambda", GBTI_FIELD(lambda), &gbti_any_amount, "", NULL,
     "The L2 penalty on weights; by default 1."},
    {"alpha", "reg_alpha", GBTI_FIELD(alpha), &gbti_any_amount, "0", NULL,
     "The L1 penalty on weights."},
    {"min_child_weight", NULL, GBTI_FIELD(min_child_weight), &gbti_any_amount, "1", NULL,
     "The least sum of hessians in a child."},
    {"max_delta_step", NULL, GBTI_FIELD(max_delta_step), &gbti_any_amount, "", NULL,
     "The largest leaf weight before eta; by default 0, for no limit."},
    {"max_depth", NULL, GBTI_FIELD(max_depth), &gbti_any_count, "6", NULL,
     "The most splits on a path; 0 for no limit."},
    {"max_bin", NULL, GBTI_FIELD(max_bin), &gbti_any_bin_count, "256", NULL,
     "The most bins in a numeric column."},
    {"max_cat_to_onehot", NULL, GBTI_FIELD(max_cat_to_onehot), &gbti_any_positive_count, "4", NULL,
     "A column with fewer categories splits one off at a time; any other splits into two sets."},
    {"max_cat_threshold", NULL, GBTI_FIELD(max_cat_threshold), &gbti_any_positive_count, "64", NULL,
     "The smaller side of a split into sets has fewer categories than this."},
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

GBT_API gbt_param_info gbt_describe_param(size_t index) {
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
