/* Reading and writing the "objective" of XGBoost models: a name, and a block of settings. */

typedef enum gbti_setting_kind {
    GBTI_SETTING_FLOAT,
    GBTI_SETTING_BOOL,
    GBTI_SETTING_PAIRS,  /* a count; UINT32_MAX in the file means unset */
    GBTI_SETTING_CHOICE, /* an index into a list of strings */
    GBTI_SETTING_ALPHAS,
    GBTI_SETTING_CLASSES /* repeats the model's num_class */
} gbti_setting_kind;

/* The JSON objects that hold settings, in the order of their names below. */
typedef enum gbti_settings_block {
    GBTI_NO_BLOCK,
    GBTI_REG_LOSS_BLOCK,
    GBTI_SOFTMAX_BLOCK,
    GBTI_POISSON_BLOCK,
    GBTI_TWEEDIE_BLOCK,
    GBTI_HUBER_BLOCK,
    GBTI_QUANTILE_BLOCK,
    GBTI_EXPECTILE_BLOCK,
    GBTI_AFT_BLOCK,
    GBTI_LAMBDARANK_BLOCK
} gbti_settings_block;

static const char *const gbti_block_names[] = {
    "",
    "reg_loss_param",
    "softmax_multiclass_param",
    "poisson_regression_param",
    "tweedie_regression_param",
    "pseudo_huber_param",
    "quantile_loss_param",
    "expectile_loss_param",
    "aft_loss_param",
    "lambdarank_param",
};

typedef struct gbti_setting {
    const char *key;
    gbti_settings_block block;
    gbti_setting_kind kind;
    size_t offset; /* in gbti_objective_config */
    float usual;
} gbti_setting;

/* In the order of their numbers in rules/objective/config.h. */
static const char *const gbti_aft_distributions[] = {"normal", "logistic", "extreme", NULL};
static const char *const gbti_pair_methods[] = {"topk", "mean", NULL};

static const char *const *gbti_setting_choices(const gbti_setting *setting) {
    return setting->offset == offsetof(gbti_objective_config, pair_method) ? gbti_pair_methods
                                                                           : gbti_aft_distributions;
}

static const char *gbti_setting_choice(const gbti_setting *setting, int position) {
    return gbti_setting_choices(setting)[position];
}

/* The settings of a block are sorted by key, as XGBoost writes them. */
/* clang-format off */
static const gbti_setting gbti_settings[] = {
    {"scale_pos_weight", GBTI_REG_LOSS_BLOCK,
     GBTI_SETTING_FLOAT, offsetof(gbti_objective_config, scale_pos_weight), 1},
    {"num_class", GBTI_SOFTMAX_BLOCK,
     GBTI_SETTING_CLASSES, offsetof(gbti_objective_config, num_class), 0},
    {"max_delta_step", GBTI_POISSON_BLOCK,
     GBTI_SETTING_FLOAT, offsetof(gbti_objective_config, max_delta_step), 0.7f},
    {"tweedie_variance_power", GBTI_TWEEDIE_BLOCK,
     GBTI_SETTING_FLOAT, offsetof(gbti_objective_config, tweedie_variance_power), 1.5f},
    {"huber_slope", GBTI_HUBER_BLOCK,
     GBTI_SETTING_FLOAT, offsetof(gbti_objective_config, huber_slope), 1},
    {"quantile_alpha", GBTI_QUANTILE_BLOCK,
     GBTI_SETTING_ALPHAS, offsetof(gbti_objective_config, alphas), 0},
    {"expectile_alpha", GBTI_EXPECTILE_BLOCK,
     GBTI_SETTING_ALPHAS, offsetof(gbti_objective_config, alphas), 0},
    {"aft_loss_distribution", GBTI_AFT_BLOCK,
     GBTI_SETTING_CHOICE, offsetof(gbti_objective_config, aft_distribution), 0},
    {"aft_loss_distribution_scale", GBTI_AFT_BLOCK,
     GBTI_SETTING_FLOAT, offsetof(gbti_objective_config, aft_scale), 1},
    {"lambdarank_bias_norm", GBTI_LAMBDARANK_BLOCK,
     GBTI_SETTING_FLOAT, offsetof(gbti_objective_config, bias_norm), 1},
    {"lambdarank_normalization", GBTI_LAMBDARANK_BLOCK,
     GBTI_SETTING_BOOL, offsetof(gbti_objective_config, pair_normalization), 1},
    {"lambdarank_num_pair_per_sample", GBTI_LAMBDARANK_BLOCK,
     GBTI_SETTING_PAIRS, offsetof(gbti_objective_config, pairs_per_sample), 0},
    {"lambdarank_pair_method", GBTI_LAMBDARANK_BLOCK,
     GBTI_SETTING_CHOICE, offsetof(gbti_objective_config, pair_method), 0},
    {"lambdarank_score_normalization", GBTI_LAMBDARANK_BLOCK,
     GBTI_SETTING_BOOL, offsetof(gbti_objective_config, score_normalization), 1},
    {"lambdarank_unbiased", GBTI_LAMBDARANK_BLOCK,
     GBTI_SETTING_BOOL, offsetof(gbti_objective_config, unbiased), 0},
    {"ndcg_exp_gain", GBTI_LAMBDARANK_BLOCK,
     GBTI_SETTING_BOOL, offsetof(gbti_objective_config, ndcg_exp_gain), 1},
};
/* clang-format on */

static gbti_settings_block gbti_block_of(int objective) {
    switch (objective) {
    case GBTI_SQUARED_ERROR:
    case GBTI_SQUARED_LOG_ERROR: /* for XGBoost before 3.0 */
    case GBTI_GAMMA:
    case GBTI_REG_LOGISTIC:
    case GBTI_BINARY_LOGISTIC:
    case GBTI_LOGITRAW:
        return GBTI_REG_LOSS_BLOCK;
    case GBTI_SOFTPROB:
    case GBTI_SOFTMAX:
        return GBTI_SOFTMAX_BLOCK;
    case GBTI_POISSON:
        return GBTI_POISSON_BLOCK;
    case GBTI_TWEEDIE:
        return GBTI_TWEEDIE_BLOCK;
    case GBTI_PSEUDO_HUBER:
        return GBTI_HUBER_BLOCK;
    case GBTI_QUANTILE_ERROR:
        return GBTI_QUANTILE_BLOCK;
    case GBTI_EXPECTILE_ERROR:
        return GBTI_EXPECTILE_BLOCK;
    case GBTI_AFT:
        return GBTI_AFT_BLOCK;
    case GBTI_RANK_NDCG:
    case GBTI_RANK_MAP:
    case GBTI_RANK_PAIRWISE:
        return GBTI_LAMBDARANK_BLOCK;
    default:
        return GBTI_NO_BLOCK;
    }
}

/* The name of an objective's block, or "" if it has none. */
static const char *gbti_block_name(int objective) {
    return gbti_block_names[gbti_block_of(objective)];
}

/* Iterates over an objective's settings: pass null for the first. Returns null after the last. */
static const gbti_setting *gbti_next_setting(int objective, const gbti_setting *previous) {
    const gbti_setting *end = gbti_settings + GBTI_COUNT_OF(gbti_settings);
    for (const gbti_setting *setting = previous ? previous + 1 : gbti_settings; setting < end;
         setting++) {
        if (setting->block == gbti_block_of(objective)) {
            return setting;
        }
    }
    return NULL;
}

static int gbti_read_choice(gbti_source *source, const gbti_value *given,
                            const char *const *choices) {
    int position = gbti_find_string(choices, given->content.start, given->content.length);
    if (position >= 0) {
        return position;
    }
    if (gbti_exists(given)) {
        gbti_reject_value(source, given, "has a value that gbt does not know");
    }
    return 0;
}

static void gbti_read_alphas(gbti_source *source, const gbti_value *given,
                             gbti_objective_config *config) {
    size_t count = gbti_float_settings(source, given, config->alphas, GBTI_MAX_ALPHAS);
    config->label_columns = 1;
    if (count != config->outputs) {
        gbti_reject_value(source, given, "should have one value for each output");
    } else if (count > GBTI_MAX_ALPHAS) {
        gbti_reject_unsupported(source, given->position,
                                "the model has %zu alphas, and gbt takes at most %d", count,
                                GBTI_MAX_ALPHAS);
    }
    for (size_t i = 1; source->status == GBT_OK && i < count; i++) {
        if (config->alphas[i] < config->alphas[i - 1]) {
            gbti_reject_unsupported(source, given->position,
                                    "the alphas must ascend, as in XGBoost 3.4");
        }
    }
}

static void gbti_read_setting(gbti_source *source, const gbti_value *block,
                              const gbti_setting *setting, gbti_objective_config *config) {
    const gbti_value *given = gbti_find_member(block, setting->key);
    void *field = (char *)config + setting->offset;
    switch (setting->kind) {
    case GBTI_SETTING_FLOAT:
        *(float *)field = setting->usual;
        gbti_float_settings(source, given, (float *)field, 1);
        break;
    case GBTI_SETTING_BOOL:
        *(bool *)field =
            gbti_exists(given) ? gbti_uint_setting(source, given, 0, 1) > 0 : setting->usual > 0;
        break;
    case GBTI_SETTING_PAIRS:
        *(uint32_t *)field = gbti_uint_setting(source, given, 0, UINT32_MAX) % UINT32_MAX;
        break;
    case GBTI_SETTING_CHOICE:
        *(int *)field = gbti_read_choice(source, given, gbti_setting_choices(setting));
        break;
    case GBTI_SETTING_ALPHAS:
        gbti_read_alphas(source, gbti_require_member(source, block, setting->key), config);
        break;
    case GBTI_SETTING_CLASSES:
        break;
    }
}

/* Sets the model's objective, with base scores of 0. Settings that `block` lacks get XGBoost's
 * defaults. */
static gbt_status gbti_init_objective_config(gbti_source *source, int objective, uint32_t outputs,
                                             const gbti_value *block) {
    gbt_model *model = source->model;
    gbti_objective_config *config = &model->objective;
    bool multiclass = gbti_objective_of(objective)->multiclass;
    config->kind = objective;
    config->outputs = outputs;
    config->num_class = multiclass ? outputs : 0;
    config->label_columns = multiclass ? 1 : outputs;
    config->scale_pos_weight = 1;
    config->huber_slope = 1;
    config->ndcg_exp_gain = true;
    for (const gbti_setting *setting = NULL; (setting = gbti_next_setting(objective, setting));) {
        gbti_read_setting(source, block, setting, config);
    }
    GBTI_TRY(source->status);
    return GBTI_CALLOC(&model->heap, model->base_scores, outputs, source->error);
}

static gbt_status gbti_read_objective(gbti_source *source, const gbti_value *given,
                                      uint32_t outputs) {
    const gbti_value *text = gbti_required(source, given, "name", GBTI_VALUE_STRING);
    const char *name = gbti_scratch_name(source, text->content, text->position);
    int objective = gbti_find_objective(name);
    if (objective < 0) {
        return gbti_reject_unsupported(source, text->position, "gbt has no objective \"%s\"", name);
    }
    const char *block = gbti_block_name(objective);
    return gbti_init_objective_config(source, objective, outputs,
                                      gbti_optional(source, given, block, GBTI_VALUE_OBJECT));
}

static void gbti_write_setting(gbti_emitter *out, const gbti_setting *setting,
                               const gbti_objective_config *config) {
    const void *field = (const char *)config + setting->offset;
    switch (setting->kind) {
    case GBTI_SETTING_FLOAT:
        gbti_emit_float_setting(out, setting->key, *(const float *)field);
        break;
    case GBTI_SETTING_BOOL:
        gbti_emit_uint_setting(out, setting->key, *(const bool *)field);
        break;
    case GBTI_SETTING_PAIRS:
    case GBTI_SETTING_CLASSES:
        gbti_emit_uint_setting(out, setting->key,
                               *(const uint32_t *)field ? *(const uint32_t *)field : UINT32_MAX);
        break;
    case GBTI_SETTING_CHOICE:
        gbti_emit_setting(out, setting->key, gbti_setting_choice(setting, *(const int *)field));
        break;
    case GBTI_SETTING_ALPHAS:
        gbti_emit_list_setting(out, setting->key, config->alphas, config->outputs);
        break;
    }
}

/* XGBoost 1.x cannot load a ranking model without lambda_rank_param, and later versions cannot load
 * an unbiased one without position biases. Empty biases are estimated again if training
 * continues. */
static void gbti_write_ranking_extras(gbti_emitter *out, const gbti_objective_config *config) {
    gbti_begin_object(out, "lambda_rank_param");
    gbti_emit_setting(out, "fix_list_weight", "0");
    gbti_emit_setting(out, "num_pairsample", "1");
    gbti_end_object(out);
    for (int side = 0; config->unbiased && side < 2; side++) {
        gbti_emit_floats(out, side == 0 ? "ti+" : "tj-", NULL, 0);
    }
}

static void gbti_write_settings(gbti_emitter *out, const char *key,
                                const gbti_objective_config *config) {
    gbti_begin_object(out, key);
    for (const gbti_setting *setting = NULL;
         (setting = gbti_next_setting(config->kind, setting));) {
        gbti_write_setting(out, setting, config);
    }
    gbti_end_object(out);
}

static void gbti_write_objective(gbti_emitter *out, const gbti_objective_config *config) {
    const char *block = gbti_block_name(config->kind);
    gbti_begin_object(out, "objective");
    gbti_emit_setting(out, "name", gbti_objective_of(config->kind)->name);
    if (*block) {
        gbti_write_settings(out, block, config);
    }
    if (gbti_objective_of(config->kind)->shape == GBTI_BY_PAIRS) {
        gbti_write_ranking_extras(out, config);
    }
    gbti_end_object(out);
}
