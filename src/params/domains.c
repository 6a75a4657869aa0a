/* The values that a parameter may take, and the conditions under which it has an effect. */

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

typedef struct gbti_domain {
    const char *words; /* how a message describes it; or for a choice, the list of them */
    gbti_param_type type;
    signed int lowest;
    unsigned excludes_zero;
    float highest;
} gbti_domain;

typedef enum gbti_domain_name {
    GBTI_ANY_BOOSTER,
    GBTI_ANY_TREE_METHOD,
    GBTI_ANY_GROW_POLICY,
    GBTI_ANY_MULTI_STRATEGY,
    GBTI_ANY_SAMPLING_METHOD,
    GBTI_ANY_DIRECTION,
    GBTI_ANY_PROCESS_TYPE,
    GBTI_ANY_SAMPLE_TYPE,
    GBTI_ANY_NORMALIZE_TYPE,
    GBTI_ANY_SELECTOR,
    GBTI_ANY_DISTRIBUTION,
    GBTI_ANY_PAIR_METHOD,
    GBTI_ANY_COUNT,
    GBTI_ANY_POSITIVE_COUNT,
    GBTI_ANY_AMOUNT,
    GBTI_ANY_THREAD_COUNT,
    GBTI_ANY_BIN_COUNT,
    GBTI_ANY_CLASS_COUNT,
    GBTI_ANY_FOREST_SIZE,
    GBTI_ANY_SEED,
    GBTI_ANY_LOSS,
    GBTI_ANY_DEVICE,
    GBTI_ANY_NUMBERS,
    GBTI_ANY_METRICS,
    GBTI_ANY_FLAG,
    GBTI_ANY_CHANCE,
    GBTI_ANY_SHARE,
    GBTI_ANY_SCALE,
    GBTI_ANY_POWER,
    GBTI_ANY_VERBOSITY,
    GBTI_ANY_LIST,
    GBTI_ANY_HINT
} gbti_domain_name;

#define GBTI_CHOICE_DOMAINS GBTI_ANY_COUNT /* they come first */

/* In the order of gbti_domain_name. */
static const gbti_domain gbti_domains[] = {
    {"gbtree\0dart\0gblinear\0", GBTI_PARAM_CHOICE, 0, false, 0},
    {"auto\0hist\0approx\0exact\0", GBTI_PARAM_CHOICE, 0, false, 0},
    {"depthwise\0lossguide\0", GBTI_PARAM_CHOICE, 0, false, 0},
    {"one_output_per_tree\0multi_output_tree\0", GBTI_PARAM_CHOICE, 0, false, 0},
    {"uniform\0gradient_based\0", GBTI_PARAM_CHOICE, 0, false, 0},
    {"learn\0left\0right\0", GBTI_PARAM_CHOICE, 0, false, 0},
    {"default\0update\0", GBTI_PARAM_CHOICE, 0, false, 0},
    {"uniform\0weighted\0", GBTI_PARAM_CHOICE, 0, false, 0},
    {"tree\0forest\0", GBTI_PARAM_CHOICE, 0, false, 0},
    {"cyclic\0shuffle\0random\0greedy\0thrifty\0", GBTI_PARAM_CHOICE, 0, false, 0},
    {gbti_aft_distributions, GBTI_PARAM_CHOICE, 0, false, 0},
    {gbti_pair_methods, GBTI_PARAM_CHOICE, 0, false, 0},
    {"a whole number from 0", GBTI_PARAM_INT, 0, false, FLT_MAX},
    {"a whole number from 1", GBTI_PARAM_INT, 1, false, FLT_MAX},
    {"a number from 0", GBTI_PARAM_REAL, 0, false, FLT_MAX},
    {"a whole number from -1 to 1024", GBTI_PARAM_INT, -1, false, GBTI_MOST_THREADS},
    {"a whole number from 2 to 65535", GBTI_PARAM_INT, 2, false, GBTI_MOST_BINS},
    {"a whole number from 0 to 65535", GBTI_PARAM_INT, 0, false, 65535},
    {"a whole number from 1 to 65535", GBTI_PARAM_INT, 1, false, 65535},
    {"a whole number of 64 bits", GBTI_PARAM_SEED, 0, false, 0},
    {"the name of an objective", GBTI_PARAM_OBJECTIVE, 0, false, 0},
    {"cpu, gpu or gpu:N", GBTI_PARAM_DEVICE, 0, false, 0},
    {"a number or a list of numbers", GBTI_PARAM_LIST, 0, false, 0},
    {"a list of metrics", GBTI_PARAM_GROWING_LIST, 0, false, 0},
    {"true or false", GBTI_PARAM_BOOL, 0, false, 1},
    {"a number from 0 to 1", GBTI_PARAM_REAL, 0, false, 1},
    {"a number above 0, up to 1", GBTI_PARAM_REAL, 0, true, 1},
    {"a number above 0", GBTI_PARAM_REAL, 0, true, FLT_MAX},
    {"a number from 1 to below 2", GBTI_PARAM_REAL, 1, false, 2 - FLT_EPSILON},
    {"0, 1, 2 or 3", GBTI_PARAM_INT, 0, false, 3},
    {"a list", GBTI_PARAM_LIST, 0, false, 0},
    {"anything", GBTI_PARAM_HINT, 0, false, 0},
};

/* The places of choices in those lists. */
enum {
    GBTI_AUTO_METHOD,
    GBTI_HIST_METHOD,
    GBTI_APPROX_METHOD,
    GBTI_EXACT_METHOD
};
enum {
    GBTI_DEPTHWISE,
    GBTI_LOSSGUIDE
};
enum {
    GBTI_ONE_OUTPUT_PER_TREE,
    GBTI_MULTI_OUTPUT_TREE
};
enum {
    GBTI_SAMPLE_UNIFORMLY,
    GBTI_SAMPLE_BY_GRADIENT
};
enum {
    GBTI_LEARN_DIRECTION,
    GBTI_ALWAYS_LEFT,
    GBTI_ALWAYS_RIGHT
};
enum {
    GBTI_DEFAULT_PROCESS,
    GBTI_UPDATE_PROCESS
};
enum {
    GBTI_DROP_UNIFORMLY,
    GBTI_DROP_BY_WEIGHT
};
enum {
    GBTI_WEIGH_AS_TREE,
    GBTI_WEIGH_AS_FOREST
};
enum {
    GBTI_CYCLIC,
    GBTI_SHUFFLE,
    GBTI_RANDOM,
    GBTI_GREEDY,
    GBTI_THRIFTY
};

static int gbti_place_of_choice(const char *choices, const char *name) {
    return gbti_find_choice(choices, name, strlen(name));
}

typedef enum gbti_condition_name {
    GBTI_ALWAYS,
    GBTI_IF_TREES,
    GBTI_IF_GROWING,
    GBTI_IF_BINNING,
    GBTI_IF_HIST,
    GBTI_IF_EXACT,
    GBTI_IF_UPDATING,
    GBTI_IF_LINEAR,
    GBTI_IF_TOP_K,
    GBTI_IF_MULTICLASS,
    GBTI_IF_WEIGHING_ONES,
    GBTI_IF_TWEEDIE,
    GBTI_IF_QUANTILES,
    GBTI_IF_EXPECTILES,
    GBTI_IF_AFT,
    GBTI_IF_RANKING
} gbti_condition_name;

/* In the order of gbti_condition_name. "name=a|b" holds when that parameter starts with a or b;
 * several such stand with spaces between. */
static const char gbti_conditions[] =
    "\0"
    "booster=gbtree|dart\0"
    "booster=gbtree|dart process_type=default\0"
    "booster=gbtree|dart process_type=default tree_method=auto|hist|approx\0"
    "booster=gbtree|dart process_type=default tree_method=auto|hist\0"
    "booster=gbtree|dart process_type=default tree_method=exact\0"
    "process_type=update\0"
    "booster=gblinear\0"
    "feature_selector=greedy|thrifty\0"
    "objective=multi:\0"
    "objective=binary:logistic|binary:logitraw|reg:logistic|reg:squarederror|reg:gamma\0"
    "objective=reg:tweedie\0"
    "objective=reg:quantileerror\0"
    "objective=reg:expectileerror\0"
    "objective=survival:aft\0"
    "objective=rank:\0";
