/* Parses the name of a metric, such as "ndcg@5-", and checks that it suits the objective. */

static gbt_status gbti_find_metric(const char *name, size_t length, int *kind, gbt_error *error) {
    gbti_suggestion suggestion = {name, NULL, SIZE_MAX};
    for (*kind = 0; *kind < GBTI_METRIC_COUNT; ++*kind) {
        const char *known = gbti_metric_row_of(*kind)->name;
        if (gbti_span_equals(name, length, known)) {
            return GBT_OK;
        }
        gbti_suggest(&suggestion, known);
    }
    gbti_fail(error, GBT_ERROR_PARAMETER, "unknown eval_metric '%s'; did you mean '%s'?", name,
              suggestion.nearest);
    return GBT_ERROR_PARAMETER;
}

/* Reads what follows the base name: nothing, or '@' and a number. Returns null on success, and
 * otherwise a description of what the metric takes. */
static const char *gbti_read_suffix(const char *text, size_t length, gbti_metric *metric) {
    bool given = length > 0;
    double value = 0;
    if (given && (length == 1 || gbti_parse_double(text + 1, length - 1, &value) != length - 1 ||
                  !gbti_is_finite((float)value))) {
        return "only a number after '@'";
    }
    metric->setting = (float)value;
    switch (gbti_metric_row_of(metric->kind)->suffix) {
    case GBTI_SUFFIX_THRESHOLD:
        metric->setting = given ? metric->setting : 0.5f;
        return NULL;
    case GBTI_SUFFIX_POWER:
        return metric->setting >= 1 && metric->setting < 2
                   ? NULL
                   : "a power from 1 to below 2, such as @1.5";
    case GBTI_SUFFIX_FRACTION:
        return given && value >= 0 && value <= 1 ? NULL : "a fraction from 0 to 1, such as @0.15";
    case GBTI_SUFFIX_TOP_K:
        value = given ? value : GBTI_DEFAULT_TOP_K;
        metric->top = value >= 1 && value <= UINT32_MAX ? (uint32_t)value : 0;
        return metric->top > 0 && metric->top == value ? NULL
                                                       : "a whole number of ranks, such as @10";
    default:
        return given ? "nothing after its name" : NULL;
    }
}

/* Why the metric cannot score the objective, or null. */
static const char *gbti_metric_mismatch(const gbti_metric_row *row,
                                        const gbti_objective_config *config) {
    bool multiclass = gbti_objective_of(config->kind)->multiclass;
    if (row->labels == GBTI_LABELS_CLASS && !multiclass) {
        return "is not multi-class";
    }
    if (multiclass && row->labels != GBTI_LABELS_CLASS && row->shape != GBTI_OVER_CURVES) {
        return "is multi-class; try mlogloss or merror";
    }
    if (row->shape != GBTI_OVER_ROWS && row->shape != GBTI_OVER_RISK_SETS &&
        config->kind == GBTI_COX) {
        return "has times for labels";
    }
    bool of_labels = row->shape == GBTI_OVER_CURVES && !gbti_has_output_per_alpha(config->kind);
    if (row->shape != GBTI_OVER_ROWS && !of_labels && config->outputs > 1) {
        return "has several outputs here";
    }
    return NULL;
}

static gbt_status gbti_check_metric_suits(const gbti_metric *metric,
                                          const gbti_objective_config *config, gbt_error *error) {
    const gbti_metric_row *row = gbti_metric_row_of(metric->kind);
    if (row->objective != GBTI_ANY_OBJECTIVE && row->objective != config->kind) {
        return gbti_fail(error, GBT_ERROR_PARAMETER, "eval_metric %s needs objective=%s",
                         metric->name, gbti_objective_of(row->objective)->name);
    }
    const char *mismatch = gbti_metric_mismatch(row, config);
    if (mismatch) {
        return gbti_fail(error, GBT_ERROR_PARAMETER, "eval_metric %s does not suit %s, which %s",
                         metric->name, gbti_objective_of(config->kind)->name, mismatch);
    }
    return GBT_OK;
}

/* With a null `config` it checks only the name. */
static inline gbt_status gbti_metric_parse(const char *name, const gbti_objective_config *config,
                                           gbti_metric *metric, gbt_error *error) {
    memset(metric, 0, sizeof *metric);
    size_t length = strlen(name);
    if (length >= sizeof metric->name) {
        return gbti_fail(error, GBT_ERROR_PARAMETER, "eval_metric '%s' is too long", name);
    }
    memcpy(metric->name, name, length);
    metric->empty_is_zero = length > 0 && name[length - 1] == '-';
    length -= metric->empty_is_zero;
    size_t base_length = gbti_min(strcspn(name, "@"), length);
    GBTI_TRY(gbti_find_metric(name, base_length, &metric->kind, error));
    const gbti_metric_row *row = gbti_metric_row_of(metric->kind);
    metric->maximised = row->maximised;
    const char *wanted = metric->empty_is_zero && row->suffix != GBTI_SUFFIX_TOP_K
                             ? "no '-' at its end"
                             : gbti_read_suffix(name + base_length, length - base_length, metric);
    if (wanted) {
        return gbti_fail(error, GBT_ERROR_PARAMETER, "eval_metric '%s' is wrong: %s takes %s", name,
                         row->name, wanted);
    }
    return config ? gbti_check_metric_suits(metric, config, error) : GBT_OK;
}

/* The objective's default metric. With lambdarank_pair_method=mean, pairs come from the whole
 * query, so the metric looks at the whole query too. */
static inline gbt_status gbti_default_metric(const gbti_objective_config *config,
                                             gbti_metric *metric, gbt_error *error) {
    const gbti_objective *objective = gbti_objective_of(config->kind);
    bool ranks = objective->shape == GBTI_BY_PAIRS;
    char suffix[GBT_FLOAT_TEXT_SIZE + 1] = "";
    if (config->kind == GBTI_TWEEDIE) {
        suffix[0] = '@';
        gbt_float_text(config->tweedie_variance_power, suffix + 1);
    } else if (ranks && config->pair_method == GBTI_PAIRS_TOPK) {
        gbti_format(suffix, sizeof suffix, "@%u", gbti_pairs_per_sample(config));
    }
    char name[sizeof metric->name];
    gbti_format(name, sizeof name, "%s%s", objective->default_metric, suffix);
    GBTI_TRY(gbti_metric_parse(name, config, metric, error));
    if (ranks && config->pair_method == GBTI_PAIRS_MEAN) {
        metric->top = UINT32_MAX;
    }
    return GBT_OK;
}
