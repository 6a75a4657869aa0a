/* Checking a whole gbt_params, whose fields the caller may have assigned directly. */

static const void *gbti_param_field(const gbt_params *params, const gbti_param *param) {
    return (const char *)params + param->offset;
}

static const char *gbti_param_text(const gbt_params *params, const gbti_param *param) {
    return *(const char *const *)gbti_param_field(params, param);
}

static bool gbti_is_unset(double value) {
    return gbti_double_bits(value) == gbti_double_bits(GBT_UNSET);
}

static gbt_status gbti_check_number(const gbti_param *param, double value, gbt_error *error) {
    if ((gbti_is_unset(value) && !*param->default_value) || gbti_in_domain(param->domain, value)) {
        return GBT_OK;
    }
    char text[32];
    gbti_format(text, sizeof text, "%g", value);
    return gbti_refuse_value(param, text, error);
}

/* Also points a name at the table's copy of it, so that the caller's need not last. */
static gbt_status gbti_check_field(gbt_params *params, const gbti_param *param, gbt_error *error) {
    const void *field = gbti_param_field(params, param);
    switch (param->domain->type) {
    case GBTI_PARAM_INT:
        return gbti_check_number(param, *(const int *)field, error);
    case GBTI_PARAM_REAL:
        return gbti_check_number(param, *(const double *)field, error);
    case GBTI_PARAM_CHOICE:
    case GBTI_PARAM_OBJECTIVE:
        GBTI_TRY(gbti_require(gbti_param_text(params, param), param->name, error));
        return gbti_set_field(params, param, gbti_param_text(params, param), false, error);
    default:
        return GBT_OK;
    }
}

static bool gbti_has_default(const gbt_params *params, const gbt_params *defaults,
                             const gbti_param *param) {
    const void *field = gbti_param_field(params, param);
    const void *usual = gbti_param_field(defaults, param);
    switch (param->domain->type) {
    case GBTI_PARAM_INT:
        return *(const int *)field == *(const int *)usual;
    case GBTI_PARAM_BOOL:
        return !*(const int *)field == !*(const int *)usual;
    case GBTI_PARAM_REAL:
        return *(const double *)field == *(const double *)usual;
    case GBTI_PARAM_CHOICE:
        return gbti_same_text(gbti_param_text(params, param), gbti_param_text(defaults, param));
    default:
        return gbti_list_length((const gbt_list *)field) == 0;
    }
}

/* `wanted` is the rest of a condition, from its '=' on. */
static bool gbti_meets_condition(const char *value, const char *wanted) {
    while (*wanted++) {
        size_t length = strcspn(wanted, "|");
        if (strncmp(value, wanted, length) == 0) {
            return true;
        }
        wanted += length;
    }
    return false;
}

/* A parameter that was changed and would do nothing is more likely a mistake than a wish. */
static gbt_status gbti_check_conditions(const gbt_params *params, gbt_error *error) {
    gbt_params defaults = gbt_default_params();
    for (size_t i = 0; i < GBTI_COUNT_OF(gbti_params); i++) {
        const gbti_param *param = &gbti_params[i];
        if (!param->condition || gbti_has_default(params, &defaults, param)) {
            continue;
        }
        size_t length = strcspn(param->condition, "=");
        const gbti_param *other = gbti_find_param(param->condition, length);
        const char *value = gbti_param_text(params, other);
        if (!gbti_meets_condition(value, param->condition + length)) {
            return gbti_fail(error, GBT_ERROR_PARAMETER, "%s has no effect with %s=%s; it needs %s",
                             param->name, other->name, value, param->condition);
        }
    }
    return GBT_OK;
}

static void gbti_fill_unset(double *field, double value) {
    if (gbti_is_unset(*field)) {
        *field = value;
    }
}

/* Makes a checked copy in which nothing is unset. */
static gbt_status gbti_resolve_params(const gbt_params *given, gbt_params *params,
                                      gbt_error *error) {
    GBTI_TRY(gbti_check_stamp(given, error));
    *params = *given;
    for (size_t i = 0; i < GBTI_COUNT_OF(gbti_params); i++) {
        GBTI_TRY(gbti_check_field(params, &gbti_params[i], error));
    }
    GBTI_TRY(gbti_check_conditions(params, error));
    gbti_fill_unset(&params->eta, 0.3);
    gbti_fill_unset(&params->lambda, 1);
    gbti_fill_unset(&params->max_delta_step, 0);
    return GBT_OK;
}
