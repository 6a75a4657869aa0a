/* Training. Parameters that are out of range or do not go together are GBT_ERROR_PARAMETER. Labels
 * that do not suit the objective, and gradients or leaves that overflow, are GBT_ERROR_DATA.
 * `params` may be null only for binning. */

/* Trains for `num_round` rounds. `valid` may be null; it is scored after each round, and with
 * `early_stopping_rounds` the model ends at its best one. Free the result with gbt_model_free.
 * After a failure it returns null; a trainer would keep the finished rounds. */
GBT_API gbt_model *gbt_train(const gbt_params *params, const gbt_data *train, const gbt_data *valid,
                             gbt_error *error);

/* A trainer trains a round at a time. Use it from one thread at a time. */
typedef struct gbt_trainer gbt_trainer;

/* Data to score after each round. It may be the training data itself. */
typedef struct gbt_valid_set {
    const char *name;
    const gbt_data *data;
} gbt_valid_set;

typedef struct gbt_trainer_options {
    const gbt_valid_set *valid;
    size_t valid_count;

    /* A model to add `num_round` rounds to, which gives the same bytes as not having stopped. From
     * a checkpoint, training goes on to the end of the run that made it. With process_type=update,
     * the model to refresh or prune: all its rounds, unless you set `num_round`. */
    const gbt_model *start;

    /* Store each round's scores in the model, as attributes named "gbt.history.SET-METRIC" that
     * list numbers for its last rounds, with spaces between. */
    int keep_history;
} gbt_trainer_options;

/* Checks everything and bins the data. The data of every set must outlive the trainer, and so must
 * what the callbacks and `user` point to; the rest, `start` included, is copied. */
GBT_API gbt_trainer *gbt_trainer_create(const gbt_params *params, const gbt_data *train,
                                        const gbt_trainer_options *options, gbt_error *error);
GBT_API void gbt_trainer_free(gbt_trainer *trainer);

/* Nonzero once the rounds are used up, early stopping or the callback has ended training, or a step
 * has failed; also for null. */
GBT_API int gbt_trainer_done(const gbt_trainer *trainer);

/* Trains one round, unless training is done. After a failure the finished rounds remain, and every
 * later step returns the same error. */
GBT_API gbt_status gbt_trainer_step(gbt_trainer *trainer, gbt_error *error);

GBT_API gbt_progress gbt_trainer_progress(const gbt_trainer *trainer);

/* What training has cost so far. A GPU may finish its gradients during the time for growing. */
typedef struct gbt_usage {
    double setup_seconds; /* checking and binning */
    double gradient_seconds, growing_seconds, scoring_seconds;
    size_t peak_host_bytes, peak_device_bytes; /* the trainer's own, without the data's */
} gbt_usage;

GBT_API gbt_usage gbt_trainer_usage(const gbt_trainer *trainer);

/* Returns a model of the rounds so far, or with early stopping of those up to the best. Training
 * may go on. The trainer reserves memory for it, so this works even after a step has run out of
 * memory. Free it with gbt_model_free. */
GBT_API gbt_model *gbt_trainer_model(const gbt_trainer *trainer, gbt_error *error);

/* Returns a model of every round so far, which also holds the state of early stopping. Save it, and
 * give it as `start` with the same parameters and data to resume. Under process_type=update it is
 * GBT_ERROR_UNSUPPORTED. */
GBT_API gbt_model *gbt_trainer_checkpoint(const gbt_trainer *trainer, gbt_error *error);

typedef struct gbt_evaluation {
    char metric[48];
    double value;
} gbt_evaluation;

/* Scores a model on the CPU, by `metric` or, if that is null, by its objective's default. It uses
 * the rounds, nthread, jobs and allocator of `options`; base margins come from the data. */
GBT_API gbt_status gbt_evaluate(const gbt_model *model, const gbt_data *data, const char *metric,
                                const gbt_predict_options *options, gbt_evaluation *result,
                                gbt_error *error);

typedef struct gbt_cv_options {
    size_t folds;   /* 0 means 5 */
    int stratified; /* give each fold an even share of every label; not with groups or queries */
    /* One per row: rows of one id stay in one fold. So does a query, by its first row's id. */
    const int64_t *group_ids;
} gbt_cv_options;

typedef struct gbt_cv gbt_cv;

/* Shuffles the rows into folds by the seed, and trains on the rest of each, all folds in step. The
 * sets are "train" and "test"; early stopping and `on_round` see the means. Each fold holds a copy
 * of the data while this runs. Free the result with gbt_cv_free. */
GBT_API gbt_cv *gbt_cross_validate(const gbt_params *params, const gbt_data *data,
                                   const gbt_cv_options *options, gbt_error *error);
GBT_API void gbt_cv_free(gbt_cv *cv);

/* The pointers are valid until `cv` is freed. */
GBT_API gbt_progress gbt_cv_progress(const gbt_cv *cv);

/* The fold in which a row was tested, or 0 if there is no such row. */
GBT_API size_t gbt_cv_fold_of(const gbt_cv *cv, size_t row);
