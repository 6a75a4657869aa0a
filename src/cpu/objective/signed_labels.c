/* Two classes labelled -1 and +1, as LIBSVM's files have them, where the objectives take 0 and 1.
 */

static bool gbti_classifies_two(const gbti_task *task) {
    return task->objective == GBTI_BINARY_LOGISTIC || task->objective == GBTI_LOGITRAW ||
           task->objective == GBTI_HINGE;
}

/* Points `truth` at a copy with 0 for -1, if no rank has a label but -1 and 1. Any other mix stays,
 * for gbti_check_labels to refuse. */
static gbt_status gbti_read_signed_labels(const gbti_host *host, const gbti_task *task,
                                          gbti_truth *truth, gbt_error *error) {
    if (!gbti_classifies_two(task)) {
        return GBT_OK;
    }
    size_t count = truth->rows * truth->label_columns;
    int64_t totals[] = {0, 0}; /* of -1, and of all that is neither */
    for (size_t i = 0; i < count; i++) {
        totals[0] += truth->labels[i] == -1;
        totals[1] += fabsf(truth->labels[i]) != 1;
    }
    GBTI_TRY(gbti_team_sum(host->team, totals, GBTI_COUNT_OF(totals), error));
    if (totals[0] == 0 || totals[1] > 0) {
        return GBT_OK;
    }
    float *labels = NULL;
    GBTI_TRY(GBTI_TAKE(host->heap, labels, count, error));
    for (size_t i = 0; i < count; i++) {
        labels[i] = truth->labels[i] > 0 ? 1.0f : 0.0f;
    }
    truth->labels = labels;
    return GBT_OK;
}
