/* The booster: a model in training, with a cache of margins for the data that is attached to it. It
 * has no round limit and no early stopping; gbt_trainer adds those. Use it from one thread at a
 * time.
 *
 * A call that fails leaves the finished rounds, and the booster stays usable. After
 * GBT_ERROR_DEVICE or a failure of the collective, only gbt_booster_model still works.
 *
 * With ranks, each makes the same calls in the same order, except gbt_booster_predict,
 * gbt_booster_model and gbt_booster_round_count, which exchange nothing. */

typedef struct gbt_booster gbt_booster;

/* `start` is a model to add rounds to, or with process_type=update to refresh or prune; or null.
 * It is copied, and so is `params`, but what its callbacks and `user` point to must outlive the
 * booster. `num_round`, `early_stopping_rounds`, `on_round` and `custom_metrics` have no effect. */
GBT_API gbt_booster *gbt_booster_create(const gbt_params *params, const gbt_model *start,
                                        gbt_error *error);
GBT_API void gbt_booster_free(gbt_booster *booster);

/* Replaces all parameters from the next round on. The result is that of taking the model and going
 * on from it with these parameters, so the objective, the booster, the outputs and the trees per
 * round cannot change. The allocator and the collective stay those of gbt_booster_create.
 *
 * With process_type=update, the next round starts a pass over the model's rounds, unless one is
 * under way. From then on the model has only the rounds that the pass has reached. */
GBT_API gbt_status gbt_booster_set_params(gbt_booster *booster, const gbt_params *params,
                                          gbt_error *error);

typedef enum gbt_data_use {
    GBT_FOR_EVALUATION,
    GBT_FOR_TRAINING /* it can be evaluated too */
} gbt_data_use;

/* Checks the data and caches its margins; for training, also bins it. The data must stay alive
 * until it is detached or the booster is freed. Attaching it again does nothing, except to go from
 * evaluation to training. Without `start`, the first training data fixes the features, the outputs
 * and the intercept. Later data may add categories after those, and a refusal undoes that. */
GBT_API gbt_status gbt_booster_attach(gbt_booster *booster, const gbt_data *data, gbt_data_use use,
                                      gbt_error *error);

/* Frees what the booster keeps for the data, and cancels a paused round on it. */
GBT_API void gbt_booster_detach(gbt_booster *booster, const gbt_data *data);

typedef struct gbt_update_options {
    /* Rows x outputs of each, in place of the objective's. They are read when the round begins. */
    const float *gradients, *hessians;
    /* Asked after each step but the last: after the gradients, and after each batch of tree nodes.
     * With tree_method=exact or process_type=update a step is a tree, and in a linear model an
     * output. Return nonzero to pause. If any rank does, all pause. */
    int (*should_pause)(void *user);
    void *user;
} gbt_update_options;

/* Trains one round on data that is attached for training. A round that pauses returns GBT_OK with
 * the round count unchanged, and the next update, on the same data, continues it. Until it ends or
 * is cancelled, setting parameters, attaching, evaluating and predicting are GBT_ERROR_ARGUMENT.
 * Where the pauses fall does not change the model. A round that fails is cancelled. */
GBT_API gbt_status gbt_booster_update(gbt_booster *booster, const gbt_data *data,
                                      const gbt_update_options *options, gbt_error *error);

/* Drops a paused round, if there is one. */
GBT_API void gbt_booster_cancel_round(gbt_booster *booster);

/* The finished rounds, with those of `start`; under process_type=update, those updated so far. */
GBT_API size_t gbt_booster_round_count(const gbt_booster *booster);

/* Scores attached data by `metric`. If that is null, it takes the last of `eval_metric`, or else
 * the objective's own. Only the trees that are new since the last call are applied to the rows. */
GBT_API gbt_status gbt_booster_evaluate(gbt_booster *booster, const gbt_data *data,
                                        const char *metric, gbt_evaluation *result,
                                        gbt_error *error);

/* Like gbt_predict, from the data's own base margins unless `options` has some. Values and margins
 * of all rounds come from the cache if the data is attached; anything else makes a model first.
 * `options->training` applies the coming round's dropout, so that you can compute its gradients,
 * and needs the cache. `out` is in the host's memory, and `options->predictor` must be null. */
GBT_API gbt_status gbt_booster_predict(gbt_booster *booster, const gbt_data *data,
                                       const gbt_predict_options *options, float *out,
                                       size_t out_count, gbt_error *error);

/* Returns a new model of the finished rounds, to be freed with gbt_model_free. This works even
 * after a round has run out of memory, unless `options` ask for a further copy. */
GBT_API gbt_model *gbt_booster_model(const gbt_booster *booster, const gbt_copy_options *options,
                                     gbt_error *error);
