/* Recording in a model the parameters that it is trained with. Each value has one spelling, so that
 * the same training gives the same bytes however it was asked for. */

#define GBTI_FEATURE_WEIGHTS_ATTRIBUTE "gbt.feature_weights"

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
        return !gbti_is_machine_param(param) && gbti_domain_of(param)->type != GBTI_PARAM_HINT;
    }
}

static gbt_status gbti_append_pair(gbti_word_line *line, const char *first, const char *second,
                                   gbt_error *error) {
    GBTI_TRY(gbti_append_text(line, first, error));
    return gbti_append_text(line, second, error);
}

static gbt_status gbti_spell_alphas(const gbti_objective_config *config, gbti_word_line *value,
                                    gbt_error *error) {
    for (size_t i = 0; i < config->outputs; i++) {
        char number[GBT_FLOAT_TEXT_SIZE];
        gbt_float_text(config->alphas[i], number);
        GBTI_TRY(gbti_append_pair(value, i > 0 ? "," : "", number, error));
    }
    return GBT_OK;
}

static gbt_status gbti_spell_metrics(const gbt_trainer *trainer, gbti_word_line *value,
                                     gbt_error *error) {
    size_t count = gbti_list_length(&trainer->params.eval_metric);
    for (size_t i = 0; i < count; i++) {
        GBTI_TRY(gbti_append_pair(value, i > 0 ? "," : "", trainer->metrics[i].name, error));
    }
    return GBT_OK;
}

static gbt_status gbti_spell_monotone(const gbt_trainer *trainer, gbti_word_line *value,
                                      gbt_error *error) {
    const int8_t *directions = trainer->job.monotone;
    for (size_t column = 0; directions && column < trainer->features; column++) {
        char pair[32];
        gbti_format(pair, sizeof pair, "%zu:%d", column, directions[column]);
        if (directions[column] != 0) {
            GBTI_TRY(gbti_append_pair(value, value->length > 0 ? "," : "{", pair, error));
        }
    }
    return directions ? gbti_append_text(value, "}", error) : GBT_OK;
}

static gbt_status gbti_spell_interactions(const gbt_trainer *trainer, gbti_word_line *value,
                                          gbt_error *error) {
    const gbti_group_member *members = trainer->group_members;
    for (size_t i = 0; i < trainer->group_member_count; i++) {
        const char *before = i == 0 ? "[[" : members[i].group == members[i - 1].group ? "," : "],[";
        char number[24];
        gbti_format(number, sizeof number, "%zu", members[i].column);
        GBTI_TRY(gbti_append_pair(value, before, number, error));
    }
    return value->length > 0 ? gbti_append_text(value, "]]", error) : GBT_OK;
}

static gbt_status gbti_spell_list(const gbt_trainer *trainer, const gbti_param *param,
                                  gbti_word_line *value, gbt_error *error) {
    const gbti_objective_config *config = &trainer->model->objective;
    switch (param->offset) {
    case GBTI_FIELD(quantile_alpha):
        return config->kind == GBTI_QUANTILE_ERROR ? gbti_spell_alphas(config, value, error)
                                                   : GBT_OK;
    case GBTI_FIELD(expectile_alpha):
        return config->kind == GBTI_EXPECTILE_ERROR ? gbti_spell_alphas(config, value, error)
                                                    : GBT_OK;
    case GBTI_FIELD(eval_metric):
        return gbti_spell_metrics(trainer, value, error);
    case GBTI_FIELD(monotone_constraints):
        return gbti_spell_monotone(trainer, value, error);
    default:
        return gbti_spell_interactions(trainer, value, error);
    }
}

/* Of any but a list. `number` has room for GBT_FLOAT_TEXT_SIZE bytes. */
static const char *gbti_spell_scalar(const gbt_params *params, const gbti_param *param,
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
        return gbti_same_string(gbti_param_text(params, param), "auto")
                   ? "hist"
                   : gbti_param_text(params, param);
    }
}

/* Leaves `value` empty if the parameter has its default. */
static gbt_status gbti_spell_param(const gbt_trainer *trainer, const gbt_params *defaults,
                                   const gbti_param *param, gbti_word_line *value,
                                   gbt_error *error) {
    value->length = 0;
    if (gbti_is_list_param(param)) {
        return gbti_spell_list(trainer, param, value, error);
    }
    char numbers[2][GBT_FLOAT_TEXT_SIZE];
    const char *text = gbti_spell_scalar(&trainer->params, param, numbers[0]);
    bool is_default = gbti_same_string(text, gbti_spell_scalar(defaults, param, numbers[1]));
    return is_default ? GBT_OK : gbti_append_text(value, text, error);
}

/* The defaults of eta and the like follow from the booster and the objective. */
static gbt_params gbti_defaults_beside(const gbt_params *params) {
    gbt_params plain = gbt_default_params();
    gbt_params defaults = plain;
    defaults.booster = params->booster;
    defaults.objective = params->objective;
    gbti_fill_unset_params(&defaults);
    defaults.booster = plain.booster;
    defaults.objective = plain.objective;
    return defaults;
}

static gbt_status gbti_list_changed_params(gbt_trainer *trainer, gbti_heap *scratch,
                                           gbt_error *error) {
    gbt_params defaults = gbti_defaults_beside(&trainer->params);
    gbti_word_line line = {scratch, NULL, 0};
    gbti_word_line value = {scratch, NULL, 0};
    GBTI_TRY(gbti_append_text(&line, "", error));
    for (size_t i = 0; i < GBTI_COUNT_OF(gbti_params); i++) {
        const gbti_param *param = &gbti_params[i];
        if (!gbti_is_recorded_param(param)) {
            continue;
        }
        GBTI_TRY(gbti_spell_param(trainer, &defaults, param, &value, error));
        if (value.length > 0) {
            GBTI_TRY(gbti_append_pair(&line, line.length > 0 ? " " : "", param->name, error));
            GBTI_TRY(gbti_append_pair(&line, "=", value.text, error));
        }
    }
    return gbti_model_set_attribute(trainer->model, GBTI_PARAMS_ATTRIBUTE, line.text, error);
}

/* The constraints and the metrics have been read. */
static gbt_status gbti_record_params(gbt_trainer *trainer, gbt_error *error) {
    gbti_heap scratch = gbti_heap_within(gbti_trainer_heap(trainer));
    gbt_status status = gbti_list_changed_params(trainer, &scratch, error);
    gbti_heap_destroy(&scratch);
    const float *weights = trainer->job.feature_weights;
    GBTI_TRY(status);
    return gbti_note_numbers(trainer->model, GBTI_FEATURE_WEIGHTS_ATTRIBUTE, weights,
                             weights ? trainer->features : 0, error);
}

/* A checkpoint also knows where its run ends. */
static gbt_status gbti_record_num_round(gbt_model *checkpoint, int num_round, gbt_error *error) {
    const char *others = gbt_model_attribute(checkpoint, GBTI_PARAMS_ATTRIBUTE);
    gbti_word_line line = {&checkpoint->heap, NULL, 0};
    char word[32];
    gbti_format(word, sizeof word, "num_round=%d%s", num_round, *others ? " " : "");
    GBTI_TRY(gbti_append_pair(&line, word, others, error));
    GBTI_TRY(gbti_model_set_attribute(checkpoint, GBTI_PARAMS_ATTRIBUTE, line.text, error));
    gbti_free(&checkpoint->heap, line.text);
    return GBT_OK;
}

/* Data without feature weights goes on with those of the model to start from. */
static gbt_status gbti_choose_feature_weights(gbt_trainer *trainer, gbt_error *error) {
    const char *text = gbt_model_attribute(trainer->start, GBTI_FEATURE_WEIGHTS_ATTRIBUTE);
    trainer->job.feature_weights = trainer->train->feature_weights;
    if (trainer->job.feature_weights || !text) {
        return GBT_OK;
    }
    float *weights = NULL;
    GBTI_TRY(GBTI_CALLOC(gbti_trainer_heap(trainer), weights, trainer->features, error));
    for (size_t i = 0; i < trainer->features; i++) {
        if (!gbti_take_stored_float(&text, &weights[i]) || weights[i] < 0) {
            return gbti_refuse_attribute(GBTI_FEATURE_WEIGHTS_ATTRIBUTE, error);
        }
    }
    trainer->job.feature_weights = weights;
    return GBT_OK;
}
