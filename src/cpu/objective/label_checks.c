/* Checks that a data set's labels are valid for an objective or a metric. */

/* The valid labels of one kind, from `lowest` to `highest` inclusive. */
typedef struct gbti_label_range {
    float lowest, highest;
    bool integers;
    const char *description; /* for the message; null for classes */
} gbti_label_range;

static gbti_label_range gbti_labels_between(float lowest, float highest, bool integers,
                                            const char *description) {
    gbti_label_range range = {lowest, highest, integers, description};
    return range;
}

/* The switch has no default, so that the compiler reports a kind that it lacks. */
static gbti_label_range gbti_label_range_of(gbti_label_kind kind,
                                            const gbti_objective_config *config) {
    if (kind == GBTI_LABELS_RELEVANCE && !config->ndcg_exp_gain) {
        kind = GBTI_LABELS_FROM_ZERO;
    }
    switch (kind) {
    case GBTI_LABELS_ABOVE_MINUS_ONE:
        return gbti_labels_between(-1 + FLT_EPSILON / 2, FLT_MAX, false, "labels above -1");
    case GBTI_LABELS_FROM_ZERO:
        return gbti_labels_between(0, FLT_MAX, false, "no negative label");
    case GBTI_LABELS_POSITIVE:
        return gbti_labels_between(0x1p-149f, FLT_MAX, false, "labels above 0");
    case GBTI_LABELS_ZERO_TO_ONE:
        return gbti_labels_between(0, 1, false, "labels from 0 to 1");
    case GBTI_LABELS_BINARY:
        return gbti_labels_between(0, 1, true, "the labels 0 and 1");
    case GBTI_LABELS_CLASS:
        return gbti_labels_between(0, (float)config->num_class - 1, true, NULL);
    case GBTI_LABELS_RELEVANCE:
        return gbti_labels_between(0, GBTI_MAX_RELEVANCE, true,
                                   "whole numbers from 0 to 31, unless ndcg_exp_gain is false");
    case GBTI_LABELS_ANY:
        break;
    }
    return gbti_labels_between(-FLT_MAX, FLT_MAX, false, "any label");
}

/* This has no branch, since one would often be mispredicted. */
static bool gbti_label_fits(gbti_label_range range, float label) {
    float clamped = gbti_at_mostf(gbti_at_leastf(label, range.lowest), range.highest);
    return label == (range.integers ? (float)(int32_t)clamped : clamped);
}

static gbt_status gbti_check_label_kind(gbti_label_kind kind, const char *name,
                                        const gbti_objective_config *config,
                                        const gbti_meta_info *info, gbt_error *error) {
    gbti_label_range range = gbti_label_range_of(kind, config);
    size_t count = info->rows * info->label_columns;
    size_t i = kind == GBTI_LABELS_ANY ? count : 0;
    while (i < count && gbti_label_fits(range, info->labels[i])) {
        i++;
    }
    if (i == count) {
        return GBT_OK;
    }
    char classes[64];
    gbti_format(classes, sizeof classes, "whole numbers from 0 to %u, as num_class is %u",
                config->num_class - 1, config->num_class);
    return gbti_fail(error, GBT_ERROR_DATA, "the label of row %zu is %g; %s takes %s",
                     i / info->label_columns, info->labels[i], name,
                     range.description ? range.description : classes);
}

static gbt_status gbti_check_upper_bounds(const gbti_meta_info *info, gbt_error *error) {
    if (!info->label_upper && info->rows > 0) {
        return gbti_fail(
            error, GBT_ERROR_DATA,
            "survival:aft needs each row's upper bound (label_upper) beside its label");
    }
    for (size_t row = 0; row < info->rows; row++) {
        if (info->label_upper[row] <= 0) {
            return gbti_fail(error, GBT_ERROR_DATA,
                             "the upper bound of row %zu is %g; survival:aft takes times above 0",
                             row, info->label_upper[row]);
        }
    }
    return GBT_OK;
}

static gbt_status gbti_check_label_columns(const gbti_objective_config *config,
                                           const gbti_meta_info *info, gbt_error *error) {
    size_t wanted = gbti_has_output_per_label(config->kind) ? config->outputs : 1;
    if (info->label_columns != wanted) {
        return gbti_fail(error, GBT_ERROR_DATA,
                         "the data has %zu labels per row, where this %s model takes %zu",
                         info->label_columns, gbti_objective_of(config->kind)->name, wanted);
    }
    return config->kind == GBTI_AFT ? gbti_check_upper_bounds(info, error) : GBT_OK;
}

/* gbt_data has checked this for rows that have query ids. */
static gbt_status gbti_check_one_query_weight(const char *name, const gbti_meta_info *info,
                                              gbt_error *error) {
    for (size_t row = 1; info->weights && !info->query_starts && row < info->rows; row++) {
        if (info->weights[row] != info->weights[0]) {
            return gbti_fail(error, GBT_ERROR_DATA,
                             "the weight of row %zu differs from row 0's; %s weighs whole queries, "
                             "and without query ids all rows are one",
                             row, name);
        }
    }
    return GBT_OK;
}

/* Treating all rows as one query would silently rank unrelated rows against each other. */
static gbt_status gbti_check_has_queries(const gbti_objective_config *config,
                                         const gbti_meta_info *info, gbt_error *error) {
    const gbti_objective *objective = gbti_objective_of(config->kind);
    if (objective->shape == GBTI_BY_PAIRS && !info->query_starts && info->rows > 0) {
        return gbti_fail(error, GBT_ERROR_DATA,
                         "%s needs each row's query: give --query or query_ids, or in LIBSVM qid "
                         "or a .query file; for a single list, give all rows the same",
                         objective->name);
    }
    return GBT_OK;
}

/* `name` is that of the objective or metric. */
static gbt_status gbti_check_meta_info(gbti_label_kind kind, bool by_queries, const char *name,
                                       const gbti_objective_config *config,
                                       const gbti_meta_info *info, gbt_error *error) {
    GBTI_TRY(gbti_check_label_columns(config, info, error));
    if (by_queries) {
        GBTI_TRY(gbti_check_one_query_weight(name, info, error));
    }
    GBTI_TRY(gbti_check_label_kind(kind, name, config, info, error));
    return gbti_check_has_queries(config, info, error);
}

static gbt_status gbti_check_labels(const gbti_objective_config *config, const gbti_meta_info *info,
                                    gbt_error *error) {
    const gbti_objective *objective = gbti_objective_of(config->kind);
    return gbti_check_meta_info(objective->labels, objective->shape == GBTI_BY_PAIRS,
                                objective->name, config, info, error);
}

/* A back end may evaluate only what has passed this. */
static gbt_status gbti_check_metric(const gbti_metric *metric, const gbti_objective_config *config,
                                    const gbti_meta_info *info, gbt_error *error) {
    gbti_label_kind kind =
        config->num_class > 0 ? GBTI_LABELS_CLASS : gbti_metric_row_of(metric->kind)->labels;
    bool by_queries = gbti_shape_of(metric, info) == GBTI_OVER_QUERIES;
    if (by_queries) {
        if (config->outputs > 1) {
            return gbti_fail(error, GBT_ERROR_UNSUPPORTED,
                             "with query ids %s takes one output, not %u", metric->name,
                             config->outputs);
        }
        kind = metric->kind == GBTI_AUC ? GBTI_LABELS_ANY : kind;
    }
    return gbti_check_meta_info(kind, by_queries, metric->name, config, info, error);
}
