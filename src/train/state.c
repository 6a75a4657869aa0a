/* What a trainer holds beside its booster. */

struct gbt_trainer {
    gbt_booster *booster;   /* its heap holds the trainer too */
    const gbt_model *model; /* the booster's */
    gbti_cache_entry *train;
    gbti_cache_entry **valid;
    size_t valid_count;
    gbt_custom_metric *custom_metrics; /* scored after the booster's metrics */
    size_t custom_metric_count;

    gbti_eval_history history;
    bool keeps_history;
    gbti_snapshot best; /* taken after the best round */
    size_t run_start;   /* the round that num_round counts from */

    bool stopped;      /* by the callback */
    bool converged;    /* within the linear updater's tolerance */
    gbt_error failure; /* why a step failed, if one did */
};

static const gbt_params *gbti_trainer_params(const gbt_trainer *trainer) {
    return &trainer->booster->config.params;
}
