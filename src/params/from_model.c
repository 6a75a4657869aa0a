/* Reading back the parameters that a model was trained with. */

static gbt_status gbti_refuse_attribute(const char *attribute, gbt_error *error) {
    return gbti_fail(error, GBT_ERROR_FORMAT, "the model's attribute %s is damaged", attribute);
}

static bool gbti_is_list_param(const gbti_param *param) {
    gbti_param_type type = gbti_domain_of(param)->type;
    return type == GBTI_PARAM_LIST || type == GBTI_PARAM_APPENDING_LIST;
}

/* Parameters that say where and how fast to train, and cannot change a model. */
static bool gbti_is_machine_param(const gbti_param *param) {
    return param->offset == GBTI_FIELD(nthread) || param->offset == GBTI_FIELD(verbosity) ||
           param->offset == GBTI_FIELD(device) || param->offset == GBTI_FIELD(device_bin_bytes);
}

/* A list that is too long for its field borrows `value`. */
static bool gbti_restore_param(gbt_params *params, const gbti_param *param, gbti_bytes value) {
    char text[GBT_LIST_BYTES];
    gbti_set_default(params, param);
    if (value.length < sizeof text) {
        memcpy(text, value.start, value.length);
        text[value.length] = '\0';
        return gbti_set_field(params, param, text, false, NULL) == GBT_OK;
    }
    if (!gbti_is_list_param(param)) {
        return false;
    }
    gbt_list *list = (gbt_list *)(void *)((char *)params + param->offset);
    list->borrowed = value.start;
    list->borrowed_size = value.length;
    return true;
}

/* The attribute holds name=value pairs separated by spaces. `model` may be null. */
static gbt_status gbti_restore_recorded_params(const gbt_model *model, gbt_params *params,
                                               gbt_error *error) {
    const char *pair = gbt_model_attribute(model, GBTI_PARAMS_ATTRIBUTE);
    while (pair && *pair) {
        const char *end = pair + strcspn(pair, " ");
        const char *equals = pair + strcspn(pair, "= ");
        const gbti_param *param = gbti_find_param(pair, (size_t)(equals - pair));
        if (equals == end || !param || gbti_is_machine_param(param) ||
            !gbti_restore_param(params, param, gbti_bytes_between(equals + 1, end))) {
            return gbti_refuse_attribute(GBTI_PARAMS_ATTRIBUTE, error);
        }
        pair = end + strspn(end, " ");
    }
    return GBT_OK;
}

/* A setting as a number; for a choice, its index. Alphas and num_class return their defaults. */
static float gbti_setting_value(const gbti_setting *setting, const gbti_objective_config *config) {
    const void *field = (const char *)config + setting->offset;
    switch (setting->kind) {
    case GBTI_SETTING_FLOAT:
        return *(const float *)field;
    case GBTI_SETTING_BOOL:
        return *(const bool *)field ? 1.0f : 0.0f;
    case GBTI_SETTING_PAIRS:
        return (float)*(const uint32_t *)field;
    case GBTI_SETTING_CHOICE:
        return (float)*(const int *)field;
    default:
        return setting->usual;
    }
}

/* The value as gbt_params_set accepts it. `number` has room for GBT_FLOAT_TEXT_SIZE bytes. */
static const char *gbti_setting_string(const gbti_setting *setting, float value, char *number) {
    gbt_float_text(value, number);
    return setting->kind == GBTI_SETTING_CHOICE ? gbti_setting_choice(setting, (int)value) : number;
}

/* XGBoost's files keep these beside the objective. */
static gbt_status gbti_restore_objective_settings(const gbti_objective_config *config,
                                                  gbt_params *params, gbt_error *error) {
    for (const gbti_setting *row = NULL; (row = gbti_next_setting(config->kind, row));) {
        float value = gbti_setting_value(row, config);
        if (value != row->usual) {
            char number[GBT_FLOAT_TEXT_SIZE];
            const gbti_param *param = gbti_find_param(row->key, strlen(row->key));
            GBTI_TRY(gbti_set_field(params, param, gbti_setting_string(row, value, number), false,
                                    error));
        }
    }
    return GBT_OK;
}

static void gbti_restore_model_kind(const gbt_model *model, gbt_params *params) {
    params->objective = gbt_model_objective(model);
    params->booster = model->coefficients ? "gblinear" : "gbtree";
    if (model->forest.tree_count > 0) {
        bool vector_leaves = model->forest.trees[0].leaf_size > 1;
        params->num_parallel_tree = (int)model->parallel_trees;
        params->multi_strategy = vector_leaves ? "multi_output_tree" : "one_output_per_tree";
    }
}

GBT_API gbt_status gbt_model_params(const gbt_model *model, gbt_params *params, gbt_error *error) {
    gbti_clear_error(error);
    GBTI_TRY(gbti_require_loaded(model, error));
    GBTI_TRY(gbti_check_stamp(params, error));
    gbt_params restored = *params;
    GBTI_TRY(gbti_restore_recorded_params(model, &restored, error));
    GBTI_TRY(gbti_restore_objective_settings(&model->objective, &restored, error));
    gbti_restore_model_kind(model, &restored);
    *params = restored;
    return GBT_OK;
}
