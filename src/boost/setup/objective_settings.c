/* The objective's settings, from the parameters to its configuration. */

/* Gives the objective an output for each alpha. Without a list they are those of `start`, if there
 * is one. */
static gbt_status gbti_read_alpha_list(const gbt_params *params, const gbt_model *start,
                                       gbti_objective_config *config, gbt_error *error) {
    bool quantiles = config->kind == GBTI_QUANTILE_ERROR;
    const gbt_list *list = quantiles ? &params->quantile_alpha : &params->expectile_alpha;
    const char *name = quantiles ? "quantile_alpha" : "expectile_alpha";
    size_t count = gbti_list_length(list);
    if (count == 0 && start) {
        config->outputs = start->objective.outputs;
        memcpy(config->alphas, start->objective.alphas, sizeof config->alphas);
        return GBT_OK;
    }
    if (count == 0 || count > GBTI_MAX_ALPHAS) {
        return gbti_fail(error, GBT_ERROR_PARAMETER, "%s needs 1 to %d values in %s, not %zu",
                         params->objective, GBTI_MAX_ALPHAS, name, count);
    }
    GBTI_TRY(gbti_list_to_floats(list, name, config->alphas, error));
    for (size_t i = 0; i < count; i++) {
        if (config->alphas[i] < (i > 0 ? config->alphas[i - 1] : 0) || config->alphas[i] > 1) {
            return gbti_fail(error, GBT_ERROR_PARAMETER,
                             "value %zu of %s is %g; they must ascend from 0 to 1", i, name,
                             config->alphas[i]);
        }
    }
    config->outputs = (uint32_t)count;
    return GBT_OK;
}

static void gbti_copy_settings(const gbt_params *params, const uint8_t *chosen,
                               gbti_objective_config *config) {
    config->scale_pos_weight = (float)params->scale_pos_weight;
    config->max_delta_step = (float)params->max_delta_step;
    config->huber_slope = (float)params->huber_slope;
    config->tweedie_variance_power = (float)params->tweedie_variance_power;
    config->aft_distribution = chosen[GBTI_DOMAIN_AFT_DISTRIBUTION];
    config->aft_scale = (float)params->aft_loss_distribution_scale;
    config->pair_method = chosen[GBTI_DOMAIN_PAIR_METHOD];
    config->pairs_per_sample = (uint32_t)params->lambdarank_num_pair_per_sample;
    config->pair_normalization = params->lambdarank_normalization != 0;
    config->score_normalization = params->lambdarank_score_normalization != 0;
    config->unbiased = params->lambdarank_unbiased != 0;
    config->bias_norm = (float)params->lambdarank_bias_norm;
    config->ndcg_exp_gain = params->ndcg_exp_gain != 0;
}

/* The settings whose use no condition in the table of parameters can state. */
static gbt_status gbti_check_settings_are_used(const gbt_params *params,
                                               const gbti_objective_config *config,
                                               const gbti_metric *metrics, size_t metric_count,
                                               gbt_error *error) {
    bool uses_slope = config->kind == GBTI_PSEUDO_HUBER;
    bool uses_gain = config->kind == GBTI_RANK_NDCG;
    for (size_t i = 0; i < metric_count; i++) {
        uses_slope |= metrics[i].kind == GBTI_MPHE;
        uses_gain |= metrics[i].kind == GBTI_NDCG;
    }
    const char *unused = NULL;
    if (config->huber_slope != 1 && !uses_slope) {
        unused = "huber_slope has no effect without objective=reg:pseudohubererror or "
                 "eval_metric=mphe";
    } else if (!config->ndcg_exp_gain && !uses_gain) {
        unused = "ndcg_exp_gain has no effect without objective=rank:ndcg or eval_metric=ndcg";
    } else if (config->bias_norm != 1 && !config->unbiased) {
        unused = "lambdarank_bias_norm has no effect without lambdarank_unbiased=true";
    } else if (config->max_delta_step > 0 && gbti_is_linear(params) &&
               config->kind != GBTI_POISSON) {
        unused = "max_delta_step has no effect with booster=gblinear, but for count:poisson";
    }
    return unused ? gbti_fail(error, GBT_ERROR_PARAMETER, "%s", unused) : GBT_OK;
}
