/* Base scores, estimated from the labels as XGBoost does, but by sums that no order can change. */

typedef struct gbti_label_column {
    const gbti_truth *truth;
    size_t index;
} gbti_label_column;

static void gbti_weigh_labels(const void *context, size_t first, size_t count, gbti_terms *out) {
    const gbti_label_column *column = (const gbti_label_column *)context;
    for (size_t i = 0; i < count; i++) {
        out[i].weight = gbti_row_weight(column->truth, first + i);
        out[i].loss = out[i].weight * gbti_row_labels(column->truth, first + i)[column->index];
    }
}

static gbt_status gbti_start_from_means(const gbti_host *host, const gbti_truth *truth,
                                        float *scores, gbt_error *error) {
    for (size_t i = 0; i < truth->label_columns; i++) {
        gbti_label_column column = {truth, i};
        gbti_terms totals = {0, 0};
        GBTI_TRY(gbti_sum_terms(host, truth->rows, GBTI_OUTPUTS_PER_RANGE, gbti_weigh_labels,
                                &column, &totals, error));
        scores[i] = (float)(totals.loss / totals.weight);
    }
    return GBT_OK;
}

/* The logarithms of the classes' shares, centred on 0. */
static gbt_status gbti_start_from_class_shares(gbti_heap *heap, const gbti_truth *truth,
                                               uint32_t classes, float *scores, gbt_error *error) {
    gbti_sum *weights = GBTI_NEW_ZEROED(heap, gbti_sum, classes);
    if (!weights) {
        return gbti_out_of_memory(heap, error);
    }
    for (size_t row = 0; row < truth->rows; row++) {
        gbti_sum_add(&weights[(uint32_t)truth->labels[row]], gbti_row_weight(truth, row));
    }
    double total_weight = gbti_total_weight(truth);
    double total_score = 0;
    for (uint32_t i = 0; i < classes; i++) {
        scores[i] = gbti_logf((float)(gbti_sum_value(&weights[i]) / total_weight) + GBTI_EPSILON);
        total_score += scores[i];
    }
    for (uint32_t i = 0; i < classes; i++) {
        scores[i] -= (float)(total_score / classes);
    }
    gbti_free(heap, weights);
    return GBT_OK;
}

/* One per output, for labels that have passed gbti_check_labels. */
static gbt_status gbti_estimate_base_scores(const gbti_host *host, const gbti_task *task,
                                            const gbti_truth *truth, float *scores,
                                            gbt_error *error) {
    if (gbti_objective_of(task->objective)->start == GBTI_START_CLASS_SHARES) {
        return gbti_start_from_class_shares(host->heap, truth, task->outputs, scores, error);
    }
    return gbti_start_from_means(host, truth, scores, error);
}
