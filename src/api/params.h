/* Parameters, named as in XGBoost. `gbt params` describes each one and its default. */

/* The default of eta, lambda and max_delta_step, which the booster or the objective decides. */
#define GBT_UNSET (-1e300)

#define GBT_LIST_BYTES 256

/* A list, as a string in XGBoost's syntax: "auc,logloss", "(1,0,-1)", "[[0,1],[2,3]]". */
typedef struct gbt_list {
    char text[GBT_LIST_BYTES];
    const char *borrowed; /* if not null, `borrowed_size` bytes that are used in place of `text` */
    size_t borrowed_size;
} gbt_list;

/* One metric on one validation set, such as "valid" and "logloss". */
typedef struct gbt_score {
    const char *set, *metric;
    double value;
} gbt_score;

/* The state of training. The pointers are valid until the trainer steps again or is freed. */
typedef struct gbt_progress {
    size_t rounds;       /* finished, with those of the model that training started from */
    size_t first_round;  /* how many that model had */
    size_t final_rounds; /* what `rounds` will reach, unless training stops early */
    size_t best_rounds;  /* what the model would keep if training ended now */

    /* After the last round: each metric of the first set, then of the next. Early stopping watches
     * the last of them. */
    const gbt_score *scores;
    size_t score_count;
    const double *history; /* the same values for each round since `first_round`, row-major */
    /* In cross-validation the scores are means over the folds, and these their standard deviations,
     * beside `history`. Else null. */
    const double *deviations;
} gbt_progress;

/* The input of a custom objective or metric. The arrays are row-major, and valid during the call.
 * With ranks, an objective sees its own rank's rows and a metric sees all rows. */
typedef struct gbt_margins {
    const gbt_data *data;
    size_t rows, outputs, label_columns;
    const float *margins; /* rows x outputs, before any link */
    const float *labels;  /* rows x label_columns */
    const float *weights; /* per row, or null; the callback must apply them itself */
} gbt_margins;

/* Writes the first and second derivatives of your loss, rows x outputs of each, and returns 0. Any
 * other result fails the round with GBT_ERROR_CALLBACK, here and in a metric. Both run on the
 * thread that steps, rounding to nearest and without flush-to-zero. */
typedef int (*gbt_custom_objective)(void *user, const gbt_margins *at, float *gradients,
                                    float *hessians);

typedef struct gbt_custom_metric {
    const char *name;
    int (*evaluate)(void *user, const gbt_margins *at, double *value);
    int maximised; /* whether early stopping looks for a higher value */
} gbt_custom_metric;

/* Start from gbt_default_params. The struct owns nothing, so it can be copied freely. A string that
 * you assign must stay valid until the call that takes the struct returns. */
typedef struct gbt_params {
    uint32_t stamp; /* detects a struct that did not come from gbt_default_params */

    int num_round;
    int early_stopping_rounds; /* 0 for none */
    gbt_device device;
    double device_bin_bytes; /* a GPU pages a table whose bins take more; 0 for what fits */
    int nthread;             /* 0 for gbt_default_threads */
    int64_t seed;

    int verbosity; /* for the command line; the library never prints */

    const char *booster;
    const char *objective;
    int num_class, num_target; /* 0 to count them in the labels */
    gbt_list base_score;       /* empty to estimate it */
    int boost_from_average;
    gbt_list eval_metric; /* empty for the objective's own */
    int disable_default_eval_metric;

    double scale_pos_weight, huber_slope, tweedie_variance_power;
    gbt_list quantile_alpha, expectile_alpha;
    const char *aft_loss_distribution;
    double aft_loss_distribution_scale;
    const char *lambdarank_pair_method;
    int lambdarank_num_pair_per_sample; /* 0 for the method's own */
    int lambdarank_normalization, lambdarank_score_normalization, lambdarank_unbiased;
    double lambdarank_bias_norm;
    int ndcg_exp_gain;

    double eta, lambda, alpha;
    gbt_list updater;

    /* Trees */
    const char *tree_method, *grow_policy, *multi_strategy;
    double gamma, min_child_weight, max_delta_step;
    int max_depth, max_leaves; /* 0 for no limit */
    int max_bin;
    int max_cat_to_onehot, max_cat_threshold;
    int num_parallel_tree;
    const char *sampling_method;
    double subsample, colsample_bytree, colsample_bylevel, colsample_bynode;
    gbt_list monotone_constraints, interaction_constraints;
    const char *default_direction;
    double opt_dense_col;
    const char *process_type;
    int refresh_leaf;

    /* Dropout */
    double rate_drop, skip_drop;
    int one_drop;
    const char *sample_type, *normalize_type;

    /* Linear models */
    const char *feature_selector;
    int top_k;
    double tolerance;

    /* Replaces the objective's gradients. `objective` still decides the link and the outputs, and
     * base_score is not estimated. */
    gbt_custom_objective custom_objective;
    const gbt_custom_metric *custom_metrics; /* scored after those of eval_metric */
    size_t custom_metric_count;

    gbt_allocator allocator; /* for training and for the model */
    gbt_jobs jobs;
    /* With ranks, each passes its share of every set, and makes the same calls of gbt_data_bin,
     * gbt_train, gbt_trainer_create and gbt_trainer_step. Any rank's `on_round` stops them all. */
    gbt_collective collective;
    /* Called after each round, on the thread that steps. Return nonzero to stop training; that is
     * not an error, and the finished rounds are kept. */
    int (*on_round)(void *user, const gbt_progress *progress);
    void *user; /* passed to the callbacks */

    uint64_t given[2]; /* private: the parameters that gbt_params_set has set */
} gbt_params;

GBT_API gbt_params gbt_default_params(void);

/* Sets a parameter by name or alias, from a string. "eval_metric" appends to its list, and an empty
 * value clears it. Python's "None" restores the default. Neither string is kept. An unknown name or
 * a bad value is GBT_ERROR_PARAMETER, and leaves `params` unchanged. */
GBT_API gbt_status gbt_params_set(gbt_params *params, const char *name, const char *value,
                                  gbt_error *error);

/* The same, except that a list too long for GBT_LIST_BYTES borrows `value`, which must then last
 * until the trainer has been created. */
GBT_API gbt_status gbt_params_set_borrowed(gbt_params *params, const char *name, const char *value,
                                           gbt_error *error);

/* Writes a parameter's value, by name or alias, as a string that gbt_params_set turns back into the
 * same value. An unset number and a parameter without a field are "None". Sets `size` to the bytes
 * needed, with the terminator, and writes them unless `out` is null. Too small a `capacity` is
 * GBT_ERROR_ARGUMENT; an unknown name or a number out of range is GBT_ERROR_PARAMETER. */
GBT_API gbt_status gbt_params_get(const gbt_params *params, const char *name, char *out,
                                  size_t capacity, size_t *size, gbt_error *error);

/* Sets the parameters that a model was trained with, and leaves the others unchanged. Call it
 * before you set your own. Every model stores its objective with its settings, its booster and its
 * trees per round. A model that gbt trained has the rest in the attribute "gbt.params", except for
 * nthread, verbosity and the device's; only a checkpoint has `num_round`. Long lists are borrowed
 * from the model. */
GBT_API gbt_status gbt_model_params(const gbt_model *model, gbt_params *params, gbt_error *error);

typedef struct gbt_param_info {
    const char *name;          /* null past the last parameter */
    const char *alias;         /* or null */
    const char *default_value; /* empty if there is none, or if the description gives it */
    const char *description;
    const char *condition; /* such as "booster=gblinear", if it applies only then; else null */
    char values[128];      /* describes the accepted values */
} gbt_param_info;

/* Describes the parameter with this index, counted from 0. The strings are constants. */
GBT_API gbt_param_info gbt_params_describe(size_t index);
