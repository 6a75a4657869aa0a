/* From the name of a metric to the metric. */

static gbt_status gbti_find_metric(const char *name, int *kind, gbt_error *error) {
    gbti_suggestion suggestion = {name, NULL, SIZE_MAX};
    for (*kind = 0; *kind < GBTI_METRIC_COUNT; ++*kind) {
        const char *known = gbti_metric_row_of(*kind)->name;
        if (gbti_same_text(name, known)) {
            return GBT_OK;
        }
        gbti_suggest(&suggestion, known);
    }
    gbti_fail(error, GBT_ERROR_PARAMETER, "unknown eval_metric '%s'; did you mean '%s'?", name,
              suggestion.nearest);
    return GBT_ERROR_PARAMETER;
}

static gbt_status gbti_check_metric_suits(const gbti_metric *metric, const gbti_task *task,
                                          gbt_error *error) {
    const gbti_objective *objective = gbti_objective_of(task->objective);
    bool of_classes = gbti_metric_row_of(metric->kind)->labels == GBTI_LABELS_CLASS;
    if (metric->shape != GBTI_OVER_CURVES && of_classes != objective->multiclass) {
        return gbti_fail(error, GBT_ERROR_PARAMETER, "eval_metric %s does not suit %s, which is %s",
                         metric->name, objective->name,
                         of_classes ? "not multi-class" : "multi-class; try mlogloss or merror");
    }
    return GBT_OK;
}

/* With a null `task` it checks the name alone. */
static inline gbt_status gbti_metric_parse(const char *name, const gbti_task *task,
                                           gbti_metric *metric, gbt_error *error) {
    memset(metric, 0, sizeof *metric);
    GBTI_TRY(gbti_find_metric(name, &metric->kind, error));
    const gbti_metric_row *row = gbti_metric_row_of(metric->kind);
    gbti_format(metric->name, sizeof metric->name, "%s", name);
    metric->shape = row->shape;
    metric->maximised = row->maximised;
    return task ? gbti_check_metric_suits(metric, task, error) : GBT_OK;
}
