/* Converts the labels -1 and +1, which are usual in LIBSVM files, to 0 and 1. */

static bool gbti_is_binary_classifier(const gbti_objective_config *config) {
    return config->kind == GBTI_BINARY_LOGISTIC || config->kind == GBTI_LOGITRAW ||
           config->kind == GBTI_HINGE;
}

/* Replaces the labels with a copy that has 0 for -1, if all ranks have only -1 and 1. Any other
 * labels are left for gbti_check_labels to reject. */
static gbt_status gbti_convert_signed_labels(const gbti_context *ctx,
                                             const gbti_objective_config *config,
                                             gbti_meta_info *info, gbt_error *error) {
    if (!gbti_is_binary_classifier(config)) {
        return GBT_OK;
    }
    size_t count = info->rows * info->label_columns;
    int64_t totals[] = {0, 0}; /* how many labels are -1, and how many are not -1 or 1 */
    for (size_t i = 0; i < count; i++) {
        totals[0] += info->labels[i] == -1;
        totals[1] += fabsf(info->labels[i]) != 1;
    }
    GBTI_TRY(gbti_allreduce(ctx->comm, totals, GBTI_COUNT_OF(totals), error));
    if (totals[0] == 0 || totals[1] > 0) {
        return GBT_OK;
    }
    float *labels = NULL;
    GBTI_TRY(GBTI_CALLOC(ctx->heap, labels, count, error));
    for (size_t i = 0; i < count; i++) {
        labels[i] = info->labels[i] > 0 ? 1.0f : 0.0f;
    }
    info->labels = labels;
    return GBT_OK;
}
