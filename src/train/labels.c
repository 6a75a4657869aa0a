/* Whether a set's labels suit an objective or a metric. */

static bool gbti_label_fits(gbti_label_kind kind, const gbti_task *task, float label) {
    switch (kind) {
    case GBTI_LABELS_ANY:
        break;
    case GBTI_LABELS_UNIT:
        return label >= 0 && label <= 1;
    case GBTI_LABELS_CLASS:
        return label >= 0 && label < (float)task->num_class && label == (float)(uint32_t)label;
    }
    return true;
}

static void gbti_describe_labels(gbti_label_kind kind, const gbti_task *task, char *out,
                                 size_t size) {
    if (kind == GBTI_LABELS_CLASS) {
        gbti_format(out, size, "whole numbers from 0 to %u, as num_class is %u",
                    task->num_class - 1, task->num_class);
    } else {
        gbti_format(out, size, "labels from 0 to 1");
    }
}

/* `user` names the objective or metric. */
static gbt_status gbti_check_label_kind(gbti_label_kind kind, const char *user,
                                        const gbti_task *task, const gbti_truth *truth,
                                        gbt_error *error) {
    size_t count = kind == GBTI_LABELS_ANY ? 0 : truth->rows * truth->label_columns;
    for (size_t i = 0; i < count; i++) {
        if (!gbti_label_fits(kind, task, truth->labels[i])) {
            char wanted[80];
            gbti_describe_labels(kind, task, wanted, sizeof wanted);
            return gbti_fail(error, GBT_ERROR_DATA, "the label of row %zu is %g; %s takes %s",
                             i / truth->label_columns, truth->labels[i], user, wanted);
        }
    }
    return GBT_OK;
}

static gbt_status gbti_check_label_columns(const gbti_task *task, const gbti_truth *truth,
                                           gbt_error *error) {
    const gbti_objective *objective = gbti_objective_of(task->objective);
    size_t wanted = objective->multiclass ? 1 : task->outputs;
    if (truth->label_columns != wanted) {
        return gbti_fail(error, GBT_ERROR_DATA,
                         "the data has %zu labels per row, where this %s model takes %zu",
                         truth->label_columns, objective->name, wanted);
    }
    return GBT_OK;
}

static gbt_status gbti_check_labels(const gbti_task *task, const gbti_truth *truth,
                                    gbt_error *error) {
    const gbti_objective *objective = gbti_objective_of(task->objective);
    GBTI_TRY(gbti_check_label_columns(task, truth, error));
    return gbti_check_label_kind(objective->labels, objective->name, task, truth, error);
}

/* A back end may evaluate only what has passed this. */
static gbt_status gbti_check_metric(const gbti_metric *metric, const gbti_task *task,
                                    const gbti_truth *truth, gbt_error *error) {
    gbti_label_kind kind =
        task->num_class > 0 ? GBTI_LABELS_CLASS : gbti_metric_row_of(metric->kind)->labels;
    GBTI_TRY(gbti_check_label_columns(task, truth, error));
    return gbti_check_label_kind(kind, metric->name, task, truth, error);
}
