/* The values that a parameter may take. */

typedef enum gbti_param_type {
    GBTI_PARAM_INT,
    GBTI_PARAM_BOOL, /* kept in an int */
    GBTI_PARAM_SEED,
    GBTI_PARAM_REAL,
    GBTI_PARAM_CHOICE,
    GBTI_PARAM_OBJECTIVE,
    GBTI_PARAM_DEVICE,
    GBTI_PARAM_IGNORED, /* tunes XGBoost's internals, and has no field here */
    GBTI_PARAM_LIST,
    GBTI_PARAM_APPENDING_LIST /* each gbt_params_set appends to it */
} gbti_param_type;

typedef struct gbti_domain {
    gbti_param_type type;
    const char *description;    /* for messages; null in a choice */
    const char *const *choices; /* ends with null; null in all but a choice */
    double lowest, highest;     /* of a number */
} gbti_domain;

typedef enum gbti_domain_name {
    GBTI_DOMAIN_BOOSTER,
    GBTI_DOMAIN_TREE_METHOD,
    GBTI_DOMAIN_GROW_POLICY,
    GBTI_DOMAIN_MULTI_STRATEGY,
    GBTI_DOMAIN_SAMPLING_METHOD,
    GBTI_DOMAIN_DEFAULT_DIRECTION,
    GBTI_DOMAIN_PROCESS_TYPE,
    GBTI_DOMAIN_SAMPLE_TYPE,
    GBTI_DOMAIN_NORMALIZE_TYPE,
    GBTI_DOMAIN_FEATURE_SELECTOR,
    GBTI_DOMAIN_AFT_DISTRIBUTION,
    GBTI_DOMAIN_PAIR_METHOD,
    GBTI_DOMAIN_COUNT,
    GBTI_DOMAIN_POSITIVE_COUNT,
    GBTI_DOMAIN_NON_NEGATIVE,
    GBTI_DOMAIN_THREAD_COUNT,
    GBTI_DOMAIN_BIN_COUNT,
    GBTI_DOMAIN_CLASS_COUNT,
    GBTI_DOMAIN_PARALLEL_TREES,
    GBTI_DOMAIN_SEED,
    GBTI_DOMAIN_OBJECTIVE,
    GBTI_DOMAIN_DEVICE,
    GBTI_DOMAIN_NUMBERS,
    GBTI_DOMAIN_METRICS,
    GBTI_DOMAIN_BOOLEAN,
    GBTI_DOMAIN_PROBABILITY,
    GBTI_DOMAIN_POSITIVE_FRACTION,
    GBTI_DOMAIN_POSITIVE,
    GBTI_DOMAIN_TWEEDIE_POWER,
    GBTI_DOMAIN_VERBOSITY,
    GBTI_DOMAIN_LIST,
    GBTI_DOMAIN_IGNORED
} gbti_domain_name;

#define GBTI_CHOICE_DOMAINS GBTI_DOMAIN_COUNT /* they come first */

/* The values of each choice, and an enum of their indices where training needs one. */

static const char *const gbti_boosters[] = {"gbtree", "dart", "gblinear", NULL};

static const char *const gbti_tree_methods[] = {"auto", "hist", "approx", "exact", NULL};
enum {
    GBTI_AUTO_METHOD,
    GBTI_HIST_METHOD,
    GBTI_APPROX_METHOD,
    GBTI_EXACT_METHOD
};

static const char *const gbti_grow_policies[] = {"depthwise", "lossguide", NULL};
enum {
    GBTI_DEPTHWISE,
    GBTI_LOSSGUIDE
};

static const char *const gbti_multi_strategies[] = {"one_output_per_tree", "multi_output_tree",
                                                    NULL};
enum {
    GBTI_ONE_OUTPUT_PER_TREE,
    GBTI_MULTI_OUTPUT_TREE
};

static const char *const gbti_sampling_methods[] = {"uniform", "gradient_based", NULL};
enum {
    GBTI_SAMPLE_UNIFORMLY,
    GBTI_SAMPLE_BY_GRADIENT
};

static const char *const gbti_default_directions[] = {"learn", "left", "right", NULL};
enum {
    GBTI_LEARN_DIRECTION,
    GBTI_ALWAYS_LEFT,
    GBTI_ALWAYS_RIGHT
};

static const char *const gbti_process_types[] = {"default", "update", NULL};
enum {
    GBTI_DEFAULT_PROCESS,
    GBTI_UPDATE_PROCESS
};

static const char *const gbti_sample_types[] = {"uniform", "weighted", NULL};
enum {
    GBTI_DROP_UNIFORMLY,
    GBTI_DROP_BY_WEIGHT
};

static const char *const gbti_normalize_types[] = {"tree", "forest", NULL};
enum {
    GBTI_NORMALIZE_TREE,
    GBTI_NORMALIZE_FOREST
};

static const char *const gbti_feature_selectors[] = {"cyclic", "shuffle", "random",
                                                     "greedy", "thrifty", NULL};
enum {
    GBTI_CYCLIC,
    GBTI_SHUFFLE,
    GBTI_RANDOM,
    GBTI_GREEDY,
    GBTI_THRIFTY
};

/* In the order of gbti_domain_name. */
static const gbti_domain gbti_domains[] = {
    {GBTI_PARAM_CHOICE, NULL, gbti_boosters, 0, 0},
    {GBTI_PARAM_CHOICE, NULL, gbti_tree_methods, 0, 0},
    {GBTI_PARAM_CHOICE, NULL, gbti_grow_policies, 0, 0},
    {GBTI_PARAM_CHOICE, NULL, gbti_multi_strategies, 0, 0},
    {GBTI_PARAM_CHOICE, NULL, gbti_sampling_methods, 0, 0},
    {GBTI_PARAM_CHOICE, NULL, gbti_default_directions, 0, 0},
    {GBTI_PARAM_CHOICE, NULL, gbti_process_types, 0, 0},
    {GBTI_PARAM_CHOICE, NULL, gbti_sample_types, 0, 0},
    {GBTI_PARAM_CHOICE, NULL, gbti_normalize_types, 0, 0},
    {GBTI_PARAM_CHOICE, NULL, gbti_feature_selectors, 0, 0},
    {GBTI_PARAM_CHOICE, NULL, gbti_aft_distributions, 0, 0},
    {GBTI_PARAM_CHOICE, NULL, gbti_pair_methods, 0, 0},
    {GBTI_PARAM_INT, "a whole number from 0", NULL, 0, FLT_MAX},
    {GBTI_PARAM_INT, "a whole number from 1", NULL, 1, FLT_MAX},
    {GBTI_PARAM_REAL, "a number from 0", NULL, 0, FLT_MAX},
    {GBTI_PARAM_INT, "a whole number from -1 to 1024", NULL, -1, GBTI_MAX_THREADS},
    {GBTI_PARAM_INT, "a whole number from 2 to 65535", NULL, 2, GBTI_MAX_BINS},
    {GBTI_PARAM_INT, "a whole number from 0 to 65535", NULL, 0, 65535},
    {GBTI_PARAM_INT, "a whole number from 1 to 65535", NULL, 1, 65535},
    {GBTI_PARAM_SEED, "a whole number of 64 bits", NULL, 0, 0},
    {GBTI_PARAM_OBJECTIVE, "the name of an objective", NULL, 0, 0},
    {GBTI_PARAM_DEVICE, "cpu, gpu or gpu:N", NULL, 0, 0},
    {GBTI_PARAM_LIST, "a number or a list of numbers", NULL, 0, 0},
    {GBTI_PARAM_APPENDING_LIST, "a list of metrics", NULL, 0, 0},
    {GBTI_PARAM_BOOL, "true or false", NULL, 0, 1},
    {GBTI_PARAM_REAL, "a number from 0 to 1", NULL, 0, 1},
    {GBTI_PARAM_REAL, "a number above 0, up to 1", NULL, FLT_MIN, 1},
    {GBTI_PARAM_REAL, "a number above 0", NULL, FLT_MIN, FLT_MAX},
    {GBTI_PARAM_REAL, "a number from 1 to below 2", NULL, 1, 2 - FLT_EPSILON},
    {GBTI_PARAM_INT, "0, 1, 2 or 3", NULL, 0, 3},
    {GBTI_PARAM_LIST, "a list", NULL, 0, 0},
    {GBTI_PARAM_IGNORED, "anything", NULL, 0, 0},
};

/* Returns -1 if `name` is not in the list, which ends with null. */
static int gbti_index_of_choice(const char *const *choices, const char *name) {
    return gbti_find_string(choices, name, strlen(name));
}
