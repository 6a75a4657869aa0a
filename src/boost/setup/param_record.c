/* Recording in a model the parameters that it is trained with. Each value has one spelling, so that
 * the same training gives the same bytes however it was asked for. */

/* The model itself holds its outputs and intercept, `updater` has become a tree_method, and the
 * rounds that one run adds say nothing of the whole. */
static bool gbti_is_recorded_param(const gbti_param *param) {
    switch (param->offset) {
    case GBTI_FIELD(num_round):
    case GBTI_FIELD(num_class):
    case GBTI_FIELD(num_target):
    case GBTI_FIELD(base_score):
    case GBTI_FIELD(boost_from_average):
    case GBTI_FIELD(updater):
        return false;
    default:
        return !gbti_is_machine_param(param) && gbti_domain_of(param)->type != GBTI_PARAM_IGNORED;
    }
}

static gbt_status gbti_append_pair(gbti_text_buffer *line, const char *first, const char *second,
                                   gbt_error *error) {
    GBTI_TRY(gbti_append_text(line, first, error));
    return gbti_append_text(line, second, error);
}

static gbt_status gbti_format_alphas(const gbti_objective_config *objective,
                                     gbti_text_buffer *value, gbt_error *error) {
    for (size_t i = 0; i < objective->outputs; i++) {
        char number[GBT_FLOAT_TEXT_SIZE];
        gbt_float_text(objective->alphas[i], number);
        GBTI_TRY(gbti_append_pair(value, i > 0 ? "," : "", number, error));
    }
    return GBT_OK;
}

static gbt_status gbti_format_metrics(const gbti_booster_config *config, gbti_text_buffer *value,
                                      gbt_error *error) {
    size_t count = gbti_list_length(&config->params.eval_metric);
    for (size_t i = 0; i < count; i++) {
        GBTI_TRY(gbti_append_pair(value, i > 0 ? "," : "", config->metrics[i].name, error));
    }
    return GBT_OK;
}

static gbt_status gbti_format_monotone(const gbti_booster_config *config, gbti_text_buffer *value,
                                       gbt_error *error) {
    const int8_t *directions = config->monotone;
    for (size_t column = 0; directions && column < config->feature_count; column++) {
        char pair[32];
        gbti_format(pair, sizeof pair, "%zu:%d", column, directions[column]);
        if (directions[column] != 0) {
            GBTI_TRY(gbti_append_pair(value, value->length > 0 ? "," : "{", pair, error));
        }
    }
    return directions ? gbti_append_text(value, "}", error) : GBT_OK;
}

static gbt_status gbti_format_interactions(const gbti_booster_config *config,
                                           gbti_text_buffer *value, gbt_error *error) {
    const gbti_group_member *members = config->group_members;
    for (size_t i = 0; i < config->group_member_count; i++) {
        const char *before = i == 0 ? "[[" : members[i].group == members[i - 1].group ? "," : "],[";
        char number[24];
        gbti_format(number, sizeof number, "%zu", members[i].column);
        GBTI_TRY(gbti_append_pair(value, before, number, error));
    }
    return value->length > 0 ? gbti_append_text(value, "]]", error) : GBT_OK;
}

static gbt_status gbti_format_recorded_list(const gbti_booster_config *config,
                                            const gbti_param *param, gbti_text_buffer *value,
                                            gbt_error *error) {
    const gbti_objective_config *objective = &config->objective;
    switch (param->offset) {
    case GBTI_FIELD(quantile_alpha):
        return objective->kind == GBTI_QUANTILE_ERROR ? gbti_format_alphas(objective, value, error)
                                                      : GBT_OK;
    case GBTI_FIELD(expectile_alpha):
        return objective->kind == GBTI_EXPECTILE_ERROR ? gbti_format_alphas(objective, value, error)
                                                       : GBT_OK;
    case GBTI_FIELD(eval_metric):
        return gbti_format_metrics(config, value, error);
    case GBTI_FIELD(monotone_constraints):
        return gbti_format_monotone(config, value, error);
    default:
        return gbti_format_interactions(config, value, error);
    }
}

/* For any parameter but a list. `number` has room for GBT_FLOAT_TEXT_SIZE bytes. */
static const char *gbti_format_recorded_scalar(const gbt_params *params, const gbti_param *param,
                                               char *number) {
    double value = gbti_param_number(params, param);
    switch (gbti_domain_of(param)->type) {
    case GBTI_PARAM_INT:
        gbti_format(number, GBT_FLOAT_TEXT_SIZE, "%d", (int)value);
        return number;
    case GBTI_PARAM_SEED:
        gbti_format(number, GBT_FLOAT_TEXT_SIZE, "%lld", (long long)params->seed);
        return number;
    case GBTI_PARAM_REAL:
        gbt_float_text((float)value + 0, number); /* adding 0 turns -0 into 0 */
        return number;
    case GBTI_PARAM_BOOL:
        return value != 0 ? "true" : "false";
    default:
        /* "auto" and "hist" are one method. */
        return gbti_same_string(gbti_param_string(params, param), "auto")
                   ? "hist"
                   : gbti_param_string(params, param);
    }
}

/* Leaves `value` empty if the parameter has its default. */
static gbt_status gbti_format_recorded_param(const gbti_booster_config *config,
                                             const gbt_params *defaults, const gbti_param *param,
                                             gbti_text_buffer *value, gbt_error *error) {
    value->length = 0;
    if (gbti_is_list_param(param)) {
        return gbti_format_recorded_list(config, param, value, error);
    }
    char numbers[2][GBT_FLOAT_TEXT_SIZE];
    const char *text = gbti_format_recorded_scalar(&config->params, param, numbers[0]);
    bool is_default =
        gbti_same_string(text, gbti_format_recorded_scalar(defaults, param, numbers[1]));
    return is_default ? GBT_OK : gbti_append_text(value, text, error);
}

/* The defaults of eta and the like follow from the booster and the objective. */
static gbt_params gbti_defaults_for(const gbt_params *params) {
    gbt_params plain = gbt_default_params();
    gbt_params defaults = plain;
    defaults.booster = params->booster;
    defaults.objective = params->objective;
    gbti_fill_unset_params(&defaults);
    defaults.booster = plain.booster;
    defaults.objective = plain.objective;
    return defaults;
}

/* The constraints and the metrics have been read. */
static gbt_status gbti_record_params(gbti_booster_config *config, gbt_error *error) {
    gbt_params defaults = gbti_defaults_for(&config->params);
    gbti_text_buffer line = {&config->heap, NULL, 0};
    gbti_text_buffer value = {&config->heap, NULL, 0};
    GBTI_TRY(gbti_append_text(&line, "", error));
    for (size_t i = 0; i < GBTI_COUNT_OF(gbti_params); i++) {
        const gbti_param *param = &gbti_params[i];
        if (!gbti_is_recorded_param(param)) {
            continue;
        }
        GBTI_TRY(gbti_format_recorded_param(config, &defaults, param, &value, error));
        if (value.length > 0) {
            GBTI_TRY(gbti_append_pair(&line, line.length > 0 ? " " : "", param->name, error));
            GBTI_TRY(gbti_append_pair(&line, "=", value.text, error));
        }
    }
    config->recorded = line.text;
    return GBT_OK;
}

/* A checkpoint also records where its run ends. */
static gbt_status gbti_record_num_round(gbt_model *checkpoint, int num_round, gbt_error *error) {
    const char *others = gbt_model_attribute(checkpoint, GBTI_PARAMS_ATTRIBUTE);
    gbti_text_buffer line = {&checkpoint->heap, NULL, 0};
    char word[32];
    gbti_format(word, sizeof word, "num_round=%d%s", num_round, *others ? " " : "");
    GBTI_TRY(gbti_append_pair(&line, word, others, error));
    GBTI_TRY(gbti_model_set_attribute(checkpoint, GBTI_PARAMS_ATTRIBUTE, line.text, error));
    gbti_free(&checkpoint->heap, line.text);
    return GBT_OK;
}

/* Stores the configuration's parameters in a model, unless the model keeps its own. */
static gbt_status gbti_store_params(gbt_model *model, const gbti_booster_config *config,
                                    gbt_error *error) {
    const char *stored = gbt_model_attribute(model, GBTI_PARAMS_ATTRIBUTE);
    if (!config->recorded || (stored && gbti_same_string(stored, config->recorded))) {
        return GBT_OK;
    }
    return gbti_model_set_attribute(model, GBTI_PARAMS_ATTRIBUTE, config->recorded, error);
}
