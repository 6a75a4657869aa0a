/* The table of metrics, and those that are a mean over rows. A new one of these is a name in the
 * list, a row of the table and a case in gbti_loss.
 *
 * Every metric starts from gbti_metric_inputs, and ends as gbti_metric_value of two totals. */

enum {
    GBTI_RMSE,
    GBTI_LOGLOSS,
    GBTI_ERROR_RATE,
    GBTI_MLOGLOSS,
    GBTI_MERROR,
    GBTI_AUC,
    GBTI_METRIC_COUNT
};

/* The work that a metric takes. */
typedef enum gbti_metric_shape {
    GBTI_OVER_ROWS,  /* exact sums of gbti_row_terms */
    GBTI_OVER_CURVES /* see rules/curves.h */
} gbti_metric_shape;

typedef struct gbti_metric_row {
    char name[32];
    gbti_metric_shape shape;
    gbti_label_kind labels;
    bool maximised;
} gbti_metric_row;

GBTI_RULE const gbti_metric_row *gbti_metric_row_of(int kind) {
    static const gbti_metric_row table[GBTI_METRIC_COUNT] = {
        {"rmse", GBTI_OVER_ROWS, GBTI_LABELS_ANY, false},
        {"logloss", GBTI_OVER_ROWS, GBTI_LABELS_UNIT, false},
        {"error", GBTI_OVER_ROWS, GBTI_LABELS_UNIT, false},
        {"mlogloss", GBTI_OVER_ROWS, GBTI_LABELS_CLASS, false},
        {"merror", GBTI_OVER_ROWS, GBTI_LABELS_CLASS, false},
        {"auc", GBTI_OVER_CURVES, GBTI_LABELS_UNIT, true},
    };
    return &table[kind];
}

/* A metric as the user named it. Plain values, so that a kernel can take it as an argument. */
typedef struct gbti_metric {
    char name[48];
    int kind; /* a row of the table */
    gbti_metric_shape shape;
    bool maximised;
} gbti_metric;

/* A weighted loss and its weight, or the totals of many. */
typedef struct gbti_terms {
    double loss, weight;
} gbti_terms;

/* Turns a copy of one row's margins into what a metric sees: the predictions, with a probability
 * for every class even where the objective names just one. */
GBTI_RULE void gbti_metric_inputs(const gbti_task *task, float *margins) {
    gbti_link link = gbti_objective_of(task->objective)->link;
    gbti_apply_link(link == GBTI_LINK_ARGMAX ? GBTI_LINK_SOFTMAX : link, margins, task->outputs);
}

GBTI_RULE double gbti_surprise(float probability) {
    return 0 - gbti_log(gbti_at_leastf(probability, GBTI_LEAST_PROBABILITY));
}

/* A label of 0 or 1 needs one logarithm, and picks it without a branch that it would mislead. */
GBTI_RULE double gbti_cross_entropy(float p, double label) {
    if (gbti_mul(label, 1 - label) == 0) {
        return gbti_surprise(fabsf((float)(1 - label) - p));
    }
    return gbti_mul_add(label, gbti_surprise(p), gbti_mul(1 - label, gbti_surprise(1 - p)));
}

GBTI_RULE double gbti_loss(const gbti_metric *metric, float prediction, double label) {
    double residual = prediction - label;
    switch (metric->kind) {
    case GBTI_LOGLOSS:
        return gbti_cross_entropy(prediction, label);
    case GBTI_ERROR_RATE:
        return fabs((prediction > 0.5f) - label);
    default:
        return gbti_mul(residual, residual);
    }
}

/* The mean over a row's outputs. */
GBTI_RULE double gbti_row_loss(const gbti_metric *metric, const gbti_task *task,
                               const gbti_truth *truth, size_t row, const float *inputs) {
    const float *labels = gbti_row_labels(truth, row);
    if (metric->kind == GBTI_MLOGLOSS) {
        return gbti_surprise(inputs[(uint32_t)labels[0]]);
    }
    if (metric->kind == GBTI_MERROR) {
        return gbti_argmax(inputs, task->outputs) != (uint32_t)labels[0];
    }
    double total = 0;
    for (uint32_t i = 0; i < task->outputs; i++) {
        total += gbti_loss(metric, inputs[i], labels[i]);
    }
    return task->outputs == 1 ? total : total / task->outputs;
}

/* A row of no weight has no say, even if its loss is infinite. */
GBTI_RULE gbti_terms gbti_row_terms(const gbti_metric *metric, const gbti_task *task,
                                    const gbti_truth *truth, size_t row, const float *inputs) {
    gbti_terms terms = {0, gbti_row_weight(truth, row)};
    if (terms.weight > 0) {
        terms.loss = gbti_mul(terms.weight, gbti_row_loss(metric, task, truth, row, inputs));
    }
    return terms;
}

GBTI_RULE double gbti_metric_value(const gbti_metric *metric, gbti_terms totals) {
    if (totals.weight == 0 || totals.loss != totals.loss) {
        return gbti_nan();
    }
    double mean = totals.loss / totals.weight;
    return metric->kind == GBTI_RMSE ? sqrt(mean) : mean;
}
