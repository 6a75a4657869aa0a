/* The conditions under which a parameter has an effect. */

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
    GBTI_IF_REG_LOSS,
    GBTI_IF_TWEEDIE,
    GBTI_IF_QUANTILES,
    GBTI_IF_EXPECTILES,
    GBTI_IF_AFT,
    GBTI_IF_RANKING
} gbti_condition_name;

/* Holds if the value of the parameter `name` starts with one of the prefixes. */
typedef struct gbti_requirement {
    const char *name;
    const char *prefixes[6]; /* ends with null */
} gbti_requirement;

typedef struct gbti_condition {
    const char *text;                 /* the same, as gbt_params_describe shows it */
    gbti_requirement requirements[4]; /* all must hold; ends with a null name */
} gbti_condition;

/* In the order of gbti_condition_name. */
static const gbti_condition gbti_conditions[] = {
    {NULL, {{NULL, {NULL}}}},
    {"booster=gbtree|dart", {{"booster", {"gbtree", "dart"}}}},
    {"booster=gbtree|dart process_type=default",
     {{"booster", {"gbtree", "dart"}}, {"process_type", {"default"}}}},
    {"booster=gbtree|dart process_type=default tree_method=auto|hist|approx",
     {{"booster", {"gbtree", "dart"}},
      {"process_type", {"default"}},
      {"tree_method", {"auto", "hist", "approx"}}}},
    {"booster=gbtree|dart process_type=default tree_method=auto|hist",
     {{"booster", {"gbtree", "dart"}},
      {"process_type", {"default"}},
      {"tree_method", {"auto", "hist"}}}},
    {"booster=gbtree|dart process_type=default tree_method=exact",
     {{"booster", {"gbtree", "dart"}}, {"process_type", {"default"}}, {"tree_method", {"exact"}}}},
    {"process_type=update", {{"process_type", {"update"}}}},
    {"booster=gblinear", {{"booster", {"gblinear"}}}},
    {"feature_selector=greedy|thrifty", {{"feature_selector", {"greedy", "thrifty"}}}},
    {"objective=multi:", {{"objective", {"multi:"}}}},
    {"objective=binary:logistic|binary:logitraw|reg:logistic|reg:squarederror|reg:gamma",
     {{"objective",
       {"binary:logistic", "binary:logitraw", "reg:logistic", "reg:squarederror", "reg:gamma"}}}},
    {"objective=reg:tweedie", {{"objective", {"reg:tweedie"}}}},
    {"objective=reg:quantileerror", {{"objective", {"reg:quantileerror"}}}},
    {"objective=reg:expectileerror", {{"objective", {"reg:expectileerror"}}}},
    {"objective=survival:aft", {{"objective", {"survival:aft"}}}},
    {"objective=rank:", {{"objective", {"rank:"}}}},
};
