/* Setting parameters from strings, and their defaults. */

#define GBTI_PARAMS_STAMP 0x70746267u

static gbt_status gbti_refuse_value(const gbti_param *param, const char *value, gbt_error *error) {
    gbt_param_info info = gbt_params_describe((size_t)(param - gbti_params));
    return gbti_fail(error, GBT_ERROR_PARAMETER, "%s cannot be \"%.*s\"; it takes %s", param->name,
                     80, value, info.values);
}

static gbt_status gbti_refuse_objective(const char *name, gbt_error *error) {
    gbti_suggestion suggestion = {name, NULL, SIZE_MAX};
    for (int i = 0; i < GBTI_OBJECTIVE_COUNT; i++) {
        gbti_suggest(&suggestion, gbti_objective_of(i)->name);
    }
    return gbti_fail(error, GBT_ERROR_PARAMETER, "unknown objective \"%s\"; did you mean \"%s\"?",
                     name, suggestion.nearest);
}

static bool gbti_set_seed(const char *text, int64_t *field) {
    size_t length = strlen(text);
    int64_t value = 0;
    if (length == 0 || gbti_parse_integer(text, length, &value) != length) {
        return false;
    }
    *field = value;
    return true;
}

static bool gbti_in_domain(const gbti_domain *domain, double value) {
    return gbti_is_finite((float)value) && value >= domain->lowest && value <= domain->highest;
}

static bool gbti_set_real(const gbti_domain *domain, const char *text, double *field) {
    size_t length = strlen(text);
    double value = 0;
    if (length == 0 || gbti_parse_double(text, length, &value) != length ||
        !gbti_in_domain(domain, value)) {
        return false;
    }
    *field = value;
    return true;
}

/* Accepts "6.0" too, which is how a hyperparameter search often prints a depth. */
static bool gbti_set_int(const gbti_domain *domain, const char *text, int *field) {
    double value = 0;
    if (!gbti_set_real(domain, text, &value) || value > INT32_MAX || value != (int)value) {
        return false;
    }
    *field = (int)value;
    return true;
}

static bool gbti_set_bool(const char *text, int *field) {
    static const char *const true_spellings[] = {"true", "True", "TRUE", "1", NULL};
    static const char *const false_spellings[] = {"false", "False", "FALSE", "0", NULL};
    bool is_true = gbti_index_of_choice(true_spellings, text) >= 0;
    if (!is_true && gbti_index_of_choice(false_spellings, text) < 0) {
        return false;
    }
    *field = is_true;
    return true;
}

/* Points the field at the table's copy of the name, which outlives the caller's. */
static bool gbti_set_choice(const gbti_domain *domain, const char *text, const char **field) {
    int index = gbti_index_of_choice(domain->choices, text);
    if (index >= 0) {
        *field = domain->choices[index];
    }
    return index >= 0;
}

static bool gbti_set_device(const char *text, gbt_device *field) {
    static const char *const gpu_names[] = {"gpu", "hip", "cuda", NULL};
    size_t length = strcspn(text, ":");
    gbt_device device = {GBT_GPU, 0};
    if (gbti_same_string(text, "cpu")) {
        device.kind = GBT_CPU;
    } else if (gbti_find_string(gpu_names, text, length) < 0) {
        return false;
    }
    if (text[length] &&
        !gbti_set_int(&gbti_domains[GBTI_DOMAIN_COUNT], text + length + 1, &device.index)) {
        return false;
    }
    *field = device;
    return true;
}

static gbt_status gbti_set_objective(const char *text, const char **field, gbt_error *error) {
    int objective = gbti_find_objective(text);
    if (objective < 0) {
        return gbti_refuse_objective(text, error);
    }
    *field = gbti_objective_of(objective)->name;
    return GBT_OK;
}

static gbt_status gbti_set_list(const gbti_param *param, const char *text, bool may_borrow,
                                gbt_list *field, gbt_error *error) {
    gbti_list_reader old = gbti_read_list(field);
    bool adds =
        gbti_domain_of(param)->type == GBTI_PARAM_APPENDING_LIST && *text && old.next < old.end;
    size_t kept = adds ? (size_t)(old.end - old.next) + 1 : 0;
    size_t length = strlen(text);
    gbt_list list;
    memset(&list, 0, sizeof list);
    if (kept + length < sizeof list.text) {
        if (adds) {
            memcpy(list.text, old.next, kept - 1);
            list.text[kept - 1] = ',';
        }
        memcpy(list.text + kept, text, length + 1);
    } else if (may_borrow && !adds) {
        list.borrowed = text;
        list.borrowed_size = length;
    } else {
        return gbti_fail(error, GBT_ERROR_PARAMETER,
                         "%s would take %zu bytes, and a list holds %d; give it whole to "
                         "gbt_params_set_borrowed",
                         param->name, kept + length, GBT_LIST_BYTES - 1);
    }
    *field = list;
    return GBT_OK;
}

static gbt_status gbti_set_field(gbt_params *params, const gbti_param *param, const char *text,
                                 bool may_borrow, gbt_error *error) {
    void *field = (char *)params + param->offset;
    const gbti_domain *domain = gbti_domain_of(param);
    bool taken = false;
    switch (domain->type) {
    case GBTI_PARAM_INT:
        taken = gbti_set_int(domain, text, (int *)field);
        break;
    case GBTI_PARAM_BOOL:
        taken = gbti_set_bool(text, (int *)field);
        break;
    case GBTI_PARAM_SEED:
        taken = gbti_set_seed(text, (int64_t *)field);
        break;
    case GBTI_PARAM_REAL:
        taken = gbti_set_real(domain, text, (double *)field);
        break;
    case GBTI_PARAM_CHOICE:
        taken = gbti_set_choice(domain, text, (const char **)field);
        break;
    case GBTI_PARAM_DEVICE:
        taken = gbti_set_device(text, (gbt_device *)field);
        break;
    case GBTI_PARAM_IGNORED:
        return GBT_OK;
    case GBTI_PARAM_OBJECTIVE:
        return gbti_set_objective(text, (const char **)field, error);
    case GBTI_PARAM_LIST:
    case GBTI_PARAM_APPENDING_LIST:
        return gbti_set_list(param, text, may_borrow, (gbt_list *)field, error);
    }
    return taken ? GBT_OK : gbti_refuse_value(param, text, error);
}

static void gbti_set_default(gbt_params *params, const gbti_param *param) {
    const char *text = param->default_value;
    if (gbti_domain_of(param)->type == GBTI_PARAM_REAL && !*text) {
        *(double *)(void *)((char *)params + param->offset) = GBT_UNSET;
    } else {
        gbti_set_field(params, param, text, false, NULL);
    }
}

/* XGBoost's configuration shows an unset count of pairs as the largest one. */
static bool gbti_asks_for_default(const gbti_param *param, const char *value) {
    return gbti_is_none(value) || (param->offset == GBTI_FIELD(lambdarank_num_pair_per_sample) &&
                                   gbti_same_string(value, "4294967295"));
}

GBT_API gbt_params gbt_default_params(void) {
    gbt_params params;
    memset(&params, 0, sizeof params);
    params.stamp = GBTI_PARAMS_STAMP;
    for (size_t i = 0; i < GBTI_COUNT_OF(gbti_params); i++) {
        gbti_set_default(&params, &gbti_params[i]);
    }
    return params;
}

static gbt_status gbti_check_stamp(const gbt_params *params, gbt_error *error) {
    GBTI_TRY(gbti_require(params, "params", error));
    if (params->stamp != GBTI_PARAMS_STAMP) {
        return gbti_fail(error, GBT_ERROR_ARGUMENT,
                         "params did not come from gbt_default_params; zero is not their default");
    }
    return GBT_OK;
}

static bool gbti_was_given(const gbt_params *params, const char *name) {
    size_t index = (size_t)(gbti_find_param(name, strlen(name)) - gbti_params);
    return params->given[index / 64] >> index % 64 & 1;
}

static void gbti_mark_given(gbt_params *params, const gbti_param *param) {
    size_t index = (size_t)(param - gbti_params);
    GBT_ASSERT(index / 64 < GBTI_COUNT_OF(params->given));
    params->given[index / 64] |= (uint64_t)1 << index % 64;
}

static gbt_status gbti_params_set(gbt_params *params, const char *name, const char *value,
                                  bool may_borrow, gbt_error *error) {
    gbti_clear_error(error);
    GBTI_TRY(gbti_check_stamp(params, error));
    GBTI_TRY(gbti_require(name, "the parameter's name", error));
    GBTI_TRY(gbti_require(value, "the parameter's value", error));
    const gbti_param *param = gbti_find_param(name, strlen(name));
    if (!param) {
        return gbti_handle_unknown_param(name, value, error);
    }
    if (gbti_asks_for_default(param, value)) {
        gbti_set_default(params, param);
        return GBT_OK;
    }
    GBTI_TRY(gbti_set_field(params, param, value, may_borrow, error));
    gbti_mark_given(params, param);
    return GBT_OK;
}

GBT_API gbt_status gbt_params_set(gbt_params *params, const char *name, const char *value,
                                  gbt_error *error) {
    return gbti_params_set(params, name, value, false, error);
}

GBT_API gbt_status gbt_params_set_borrowed(gbt_params *params, const char *name, const char *value,
                                           gbt_error *error) {
    return gbti_params_set(params, name, value, true, error);
}
