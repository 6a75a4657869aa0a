/* Training. */

/* Trains for `num_round` rounds. `valid` may be null; it is scored after each round, and with
 * `early_stopping_rounds` the model ends at its best one. Free the result with gbt_model_free. */
GBT_API gbt_model *gbt_train(const gbt_params *params, const gbt_data *train, const gbt_data *valid,
                             gbt_error *error);

/* A trainer does the same a round at a time. Use it from one thread at a time. */
typedef struct gbt_trainer gbt_trainer;

/* Data to score after each round. It may be the training data itself. */
typedef struct gbt_valid_set {
    const char *name;
    const gbt_data *data;
} gbt_valid_set;

typedef struct gbt_trainer_options {
    const gbt_valid_set *valid;
    size_t valid_count;
} gbt_trainer_options;

/* Checks everything and bins the data. The data must outlive the trainer; the rest is copied. */
GBT_API gbt_trainer *gbt_trainer_create(const gbt_params *params, const gbt_data *train,
                                        const gbt_trainer_options *options, gbt_error *error);
GBT_API void gbt_trainer_free(gbt_trainer *trainer);

/* Nonzero once the rounds are used up, early stopping or the callback has ended training, or a step
 * has failed. */
GBT_API int gbt_trainer_done(const gbt_trainer *trainer);

/* Trains one round, unless training is done. After a failure the finished rounds remain. */
GBT_API gbt_status gbt_trainer_step(gbt_trainer *trainer, gbt_error *error);

GBT_API gbt_progress gbt_trainer_progress(const gbt_trainer *trainer);

/* A new model of the rounds so far, or with early stopping of those up to the best. Training may go
 * on. Free the result with gbt_model_free. */
GBT_API gbt_model *gbt_trainer_model(const gbt_trainer *trainer, gbt_error *error);
