/* The objective's settings, from the parameters to the task. */

/* Gives the task an output for each. Without a list they are those of `start`, if there is one. */
static gbt_status gbti_read_alpha_list(const gbt_params *params, const gbt_model *start,
                                       gbti_task *task, gbt_error *error) {
    bool quantiles = task->objective == GBTI_QUANTILE_ERROR;
    const gbt_list *list = quantiles ? &params->quantile_alpha : &params->expectile_alpha;
    const char *name = quantiles ? "quantile_alpha" : "expectile_alpha";
    size_t count = gbti_list_length(list);
    if (count == 0 && start) {
        task->outputs = start->task.outputs;
        memcpy(task->alphas, start->task.alphas, sizeof task->alphas);
        return GBT_OK;
    }
    if (count == 0 || count > GBTI_MOST_ALPHAS) {
        return gbti_fail(error, GBT_ERROR_PARAMETER, "%s needs 1 to %d values in %s, not %zu",
                         params->objective, GBTI_MOST_ALPHAS, name, count);
    }
    GBTI_TRY(gbti_list_to_floats(list, name, task->alphas, error));
    for (size_t i = 0; i < count; i++) {
        if (task->alphas[i] < (i > 0 ? task->alphas[i - 1] : 0) || task->alphas[i] > 1) {
            return gbti_fail(error, GBT_ERROR_PARAMETER,
                             "value %zu of %s is %g; they must ascend from 0 to 1", i, name,
                             task->alphas[i]);
        }
    }
    task->outputs = (uint32_t)count;
    return GBT_OK;
}

static void gbti_copy_settings(const gbt_trainer *trainer, gbti_task *task) {
    const gbt_params *params = &trainer->params;
    task->scale_pos_weight = (float)params->scale_pos_weight;
    task->max_delta_step = (float)params->max_delta_step;
    task->huber_slope = (float)params->huber_slope;
    task->tweedie_variance_power = (float)params->tweedie_variance_power;
    task->aft_distribution = trainer->chosen[GBTI_ANY_DISTRIBUTION];
    task->aft_scale = (float)params->aft_loss_distribution_scale;
    task->pair_method = trainer->chosen[GBTI_ANY_PAIR_METHOD];
    task->pairs_per_sample = (uint32_t)params->lambdarank_num_pair_per_sample;
    task->pair_normalization = params->lambdarank_normalization != 0;
    task->score_normalization = params->lambdarank_score_normalization != 0;
    task->unbiased = params->lambdarank_unbiased != 0;
    task->bias_norm = (float)params->lambdarank_bias_norm;
    task->ndcg_exp_gain = params->ndcg_exp_gain != 0;
}

/* The settings whose use no condition in the table of parameters can state. */
static gbt_status gbti_check_settings_are_used(const gbt_params *params, const gbti_task *task,
                                               const gbti_metric *metrics, size_t metric_count,
                                               gbt_error *error) {
    bool uses_slope = task->objective == GBTI_PSEUDO_HUBER;
    bool uses_gain = task->objective == GBTI_RANK_NDCG;
    for (size_t i = 0; i < metric_count; i++) {
        uses_slope |= metrics[i].kind == GBTI_MPHE;
        uses_gain |= metrics[i].kind == GBTI_NDCG;
    }
    const char *unused = NULL;
    if (task->huber_slope != 1 && !uses_slope) {
        unused = "huber_slope has no effect without objective=reg:pseudohubererror or "
                 "eval_metric=mphe";
    } else if (!task->ndcg_exp_gain && !uses_gain) {
        unused = "ndcg_exp_gain has no effect without objective=rank:ndcg or eval_metric=ndcg";
    } else if (task->bias_norm != 1 && !task->unbiased) {
        unused = "lambdarank_bias_norm has no effect without lambdarank_unbiased=true";
    } else if (task->max_delta_step > 0 && gbti_is_linear(params) &&
               task->objective != GBTI_POISSON) {
        unused = "max_delta_step has no effect with booster=gblinear, but for count:poisson";
    }
    return unused ? gbti_fail(error, GBT_ERROR_PARAMETER, "%s", unused) : GBT_OK;
}
