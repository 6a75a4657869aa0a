/* Checking a whole gbt_params, whose fields the caller may have assigned directly. */

static const void *gbti_param_field(const gbt_params *params, const gbti_param *param) {
    return (const char *)params + param->offset;
}

static const char *gbti_param_string(const gbt_params *params, const gbti_param *param) {
    return *(const char *const *)gbti_param_field(params, param);
}

/* The value of a number or a boolean, or the index of a choice. */
static double gbti_param_number(const gbt_params *params, const gbti_param *param) {
    const void *field = gbti_param_field(params, param);
    const gbti_domain *domain = gbti_domain_of(param);
    switch (domain->type) {
    case GBTI_PARAM_INT:
        return *(const int *)field;
    case GBTI_PARAM_BOOL:
        return *(const int *)field != 0;
    case GBTI_PARAM_REAL:
        return *(const double *)field;
    case GBTI_PARAM_CHOICE:
        return gbti_index_of_choice(domain->choices, gbti_param_string(params, param));
    default:
        return 0;
    }
}

static bool gbti_is_unset(double value) {
    return gbti_double_bits(value) == gbti_double_bits(GBT_UNSET);
}

static gbt_status gbti_check_number(const gbti_param *param, double value, gbt_error *error) {
    if ((gbti_is_unset(value) && !*param->default_value) ||
        gbti_in_domain(gbti_domain_of(param), value)) {
        return GBT_OK;
    }
    char text[32];
    gbti_format(text, sizeof text, "%g", value);
    return gbti_refuse_value(param, text, error);
}

/* Also points a string field at the table's copy, so that the caller's need not stay valid. */
static gbt_status gbti_check_field(gbt_params *params, const gbti_param *param, gbt_error *error) {
    switch (gbti_domain_of(param)->type) {
    case GBTI_PARAM_INT:
    case GBTI_PARAM_REAL:
        return gbti_check_number(param, gbti_param_number(params, param), error);
    case GBTI_PARAM_CHOICE:
    case GBTI_PARAM_OBJECTIVE:
        GBTI_TRY(gbti_require(gbti_param_string(params, param), param->name, error));
        return gbti_set_field(params, param, gbti_param_string(params, param), false, error);
    default:
        return GBT_OK;
    }
}

static bool gbti_same_list(const gbt_list *first, const gbt_list *second) {
    gbti_list_reader readers[] = {gbti_read_list(first), gbti_read_list(second)};
    for (;;) {
        gbti_list_item items[2];
        bool first_has_more = gbti_next_item(&readers[0], &items[0]);
        bool second_has_more = gbti_next_item(&readers[1], &items[1]);
        if (!first_has_more || !second_has_more) {
            return first_has_more == second_has_more;
        }
        if (items[0].length != items[1].length ||
            memcmp(items[0].text, items[1].text, items[0].length) != 0) {
            return false;
        }
    }
}

/* Numbers are compared as the floats that training uses. */
static bool gbti_same_value(const gbt_params *first, const gbt_params *second,
                            const gbti_param *param) {
    if (gbti_is_list_param(param)) {
        return gbti_same_list((const gbt_list *)gbti_param_field(first, param),
                              (const gbt_list *)gbti_param_field(second, param));
    }
    double values[] = {gbti_param_number(first, param), gbti_param_number(second, param)};
    bool real = gbti_domain_of(param)->type == GBTI_PARAM_REAL;
    return real ? (float)values[0] == (float)values[1] : values[0] == values[1];
}

static const char *gbti_named_param_string(const gbt_params *params, const char *name) {
    return gbti_param_string(params, gbti_find_param(name, strlen(name)));
}

static gbt_status gbti_check_conditions_of(const gbt_params *params, const gbti_param *param,
                                           gbt_error *error) {
    const gbti_requirement *needed = gbti_conditions[param->condition].requirements;
    for (; needed->name; needed++) {
        const char *value = gbti_named_param_string(params, needed->name);
        gbti_bytes bytes = {value, strlen(value)};
        if (!gbti_starts_with_any(bytes, needed->prefixes)) {
            char wanted[128];
            gbti_join_choices(needed->prefixes, "|", "|", wanted, sizeof wanted);
            return gbti_fail(error, GBT_ERROR_PARAMETER,
                             "%s has no effect with %s=%s; it needs %s=%s", param->name,
                             needed->name, value, needed->name, wanted);
        }
    }
    return GBT_OK;
}

/* A changed parameter that has no effect is probably a mistake, so it is an error. If it was
 * inherited from the starting model, it is reset instead. */
static gbt_status gbti_check_conditions(gbt_params *params, const gbt_model *start,
                                        gbt_error *error) {
    gbt_params defaults = gbt_default_params();
    gbt_params restored = defaults;
    GBTI_TRY(gbti_restore_recorded_params(start, &restored, error));
    for (size_t i = 0; i < GBTI_COUNT_OF(gbti_params); i++) {
        const gbti_param *param = &gbti_params[i];
        if (param->condition == GBTI_ALWAYS || gbti_same_value(params, &defaults, param)) {
            continue;
        }
        if (!gbti_same_value(params, &restored, param)) {
            GBTI_TRY(gbti_check_conditions_of(params, param, error));
        } else if (gbti_check_conditions_of(params, param, NULL) != GBT_OK) {
            gbti_set_default(params, param);
        }
    }
    return GBT_OK;
}

/* Each of XGBoost's updaters needs a value of another parameter. It sets a tree_method of auto. */
typedef struct gbti_updater_rule {
    const char *updater, *param, *value;
} gbti_updater_rule;

static const gbti_updater_rule gbti_updater_rules[] = {
    {"grow_quantile_histmaker", "tree_method", "hist"},
    {"grow_gpu_hist", "tree_method", "hist"},
    {"grow_histmaker", "tree_method", "approx"},
    {"grow_gpu_approx", "tree_method", "approx"},
    {"grow_colmaker", "tree_method", "exact"},
    {"prune", "booster", "gbtree"}, /* growing obeys gamma anyway */
    {"refresh", "process_type", "update"},
    {"coord_descent", "booster", "gblinear"},
    {"shotgun", "booster", "gblinear"},
};

static gbt_status gbti_apply_updater(gbt_params *params, gbti_list_item name, gbt_error *error) {
    for (size_t i = 0; i < GBTI_COUNT_OF(gbti_updater_rules); i++) {
        const gbti_updater_rule *rule = &gbti_updater_rules[i];
        if (!gbti_span_equals(name.text, name.length, rule->updater)) {
            continue;
        }
        const char *value = gbti_named_param_string(params, rule->param);
        if (gbti_same_string(value, "auto")) {
            params->tree_method = rule->value;
        } else if (!gbti_same_string(value, rule->value)) {
            return gbti_fail(error, GBT_ERROR_PARAMETER, "updater %s needs %s=%s", rule->updater,
                             rule->param, rule->value);
        }
        return GBT_OK;
    }
    return gbti_fail(error, GBT_ERROR_PARAMETER, "unknown updater \"%.*s\"", (int)name.length,
                     name.text);
}

static gbt_status gbti_apply_updaters(gbt_params *params, gbt_error *error) {
    gbti_list_reader reader = gbti_read_list(&params->updater);
    gbti_list_item name;
    bool grows = gbti_same_string(params->process_type, "default");
    for (size_t position = 0; gbti_next_item(&reader, &name); position++) {
        if (grows && position == 0 && gbti_span_equals(name.text, name.length, "prune")) {
            return gbti_fail(error, GBT_ERROR_PARAMETER,
                             "updater prune needs process_type=update, or a grower before it");
        }
        GBTI_TRY(gbti_apply_updater(params, name, error));
    }
    return GBT_OK;
}

static bool gbti_is_linear(const gbt_params *params) {
    return gbti_same_string(params->booster, "gblinear");
}

static void gbti_fill_unset(double *field, double value) {
    if (gbti_is_unset(*field)) {
        *field = value;
    }
}

static void gbti_fill_unset_params(gbt_params *params) {
    bool linear = gbti_is_linear(params);
    bool poisson = gbti_find_objective(params->objective) == GBTI_POISSON;
    gbti_fill_unset(&params->eta, linear ? 0.5 : 0.3);
    gbti_fill_unset(&params->lambda, linear ? 0 : 1);
    gbti_fill_unset(&params->max_delta_step, poisson ? 0.7 : 0);
}

/* As in XGBoost. A model then records exactly the values that it was trained with. */
static void gbti_round_params_to_floats(gbt_params *params) {
    for (size_t i = 0; i < GBTI_COUNT_OF(gbti_params); i++) {
        const gbti_param *param = &gbti_params[i];
        if (gbti_domain_of(param)->type == GBTI_PARAM_REAL && !gbti_is_machine_param(param)) {
            double *field = (double *)(void *)((char *)params + param->offset);
            *field = (float)*field;
        }
    }
}

/* Makes a validated copy in which nothing is unset. The caller has checked the stamp of `given`.
 * `start` may be null. */
static gbt_status gbti_resolve_params_from(const gbt_params *given, const gbt_model *start,
                                           gbt_params *params, gbt_error *error) {
    *params = *given;
    for (size_t i = 0; i < GBTI_COUNT_OF(gbti_params); i++) {
        GBTI_TRY(gbti_check_field(params, &gbti_params[i], error));
    }
    if (gbti_same_string(params->booster, "dart")) {
        params->booster = "gbtree";
    }
    int objective = gbti_find_objective(params->objective);
    /* Many dictionaries say num_class=1 to mean one output, and XGBoost lets them. */
    if (params->num_class == 1 && !gbti_objective_of(objective)->multiclass) {
        params->num_class = 0;
    }
    GBTI_TRY(gbti_apply_updaters(params, error));
    GBTI_TRY(gbti_check_conditions(params, start, error));
    gbti_fill_unset_params(params);
    gbti_round_params_to_floats(params);
    return GBT_OK;
}

static gbt_status gbti_resolve_params(const gbt_params *given, gbt_params *params,
                                      gbt_error *error) {
    return gbti_resolve_params_from(given, NULL, params, error);
}

/* Writes the index of each choice parameter's value to chosen[its domain]. */
static void gbti_list_choices(const gbt_params *params, uint8_t *chosen) {
    for (size_t i = 0; i < GBTI_COUNT_OF(gbti_params); i++) {
        const gbti_param *param = &gbti_params[i];
        if (param->domain < GBTI_CHOICE_DOMAINS) {
            chosen[param->domain] = (uint8_t)gbti_param_number(params, param);
        }
    }
}
