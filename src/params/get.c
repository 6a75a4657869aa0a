/* gbt_params_get: a parameter's value as a string that gbt_params_set accepts. */

static void gbti_put_list_param(gbti_sink *sink, const gbt_list *list) {
    gbti_list_reader reader = gbti_read_list(list);
    for (; reader.next < reader.end; reader.next++) {
        gbti_put_byte(sink, *reader.next);
    }
}

static const char *gbti_real_param_string(double value, char buffer[GBTI_DOUBLE_TEXT_SIZE]) {
    if (gbti_is_unset(value)) {
        return "None";
    }
    if (value == 0) {
        return "0";
    }
    gbti_write_double(buffer, value);
    return buffer;
}

/* For a checked field of any type but a list. The result is a constant or lies in `buffer`. */
static const char *gbti_scalar_param_string(const gbt_params *params, const gbti_param *param,
                                            char buffer[GBTI_DOUBLE_TEXT_SIZE]) {
    double number = gbti_param_number(params, param);
    switch (gbti_domain_of(param)->type) {
    case GBTI_PARAM_INT:
        gbti_format(buffer, GBTI_DOUBLE_TEXT_SIZE, "%d", (int)number);
        return buffer;
    case GBTI_PARAM_BOOL:
        return number != 0 ? "true" : "false";
    case GBTI_PARAM_SEED:
        gbti_format(buffer, GBTI_DOUBLE_TEXT_SIZE, "%lld", (long long)params->seed);
        return buffer;
    case GBTI_PARAM_REAL:
        return gbti_real_param_string(number, buffer);
    case GBTI_PARAM_DEVICE:
        gbti_format(buffer, GBTI_DOUBLE_TEXT_SIZE, "gpu:%d", params->device.index);
        return params->device.kind == GBT_CPU ? "cpu" : buffer;
    case GBTI_PARAM_CHOICE:
    case GBTI_PARAM_OBJECTIVE:
        return gbti_param_string(params, param);
    default:
        return "None";
    }
}

GBT_API gbt_status gbt_params_get(const gbt_params *params, const char *name, char *out,
                                  size_t capacity, size_t *size, gbt_error *error) {
    gbti_clear_error(error);
    GBTI_TRY(gbti_require(size, "the size pointer", error));
    *size = 0;
    GBTI_TRY(gbti_check_stamp(params, error));
    GBTI_TRY(gbti_require(name, "the parameter's name", error));
    const gbti_param *param = gbti_find_param(name, strlen(name));
    if (!param) {
        return gbti_refuse_param_name(name, error);
    }
    gbt_params checked = *params;
    GBTI_TRY(gbti_check_field(&checked, param, error));
    gbti_sink sink = gbti_memory_sink(out, capacity);
    if (gbti_is_list_param(param)) {
        gbti_put_list_param(&sink, (const gbt_list *)gbti_param_field(&checked, param));
    } else {
        char buffer[GBTI_DOUBLE_TEXT_SIZE];
        gbti_put_text(&sink, gbti_scalar_param_string(&checked, param, buffer));
    }
    gbti_put_byte(&sink, '\0');
    return gbti_finish_memory_sink(&sink, size, error);
}
