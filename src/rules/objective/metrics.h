/* The table of metrics, and the metrics that are a weighted mean over rows.
 *
 * To add such a metric, change this one source file:
 *
 *   1. Add a constant to the enum below, just before GBTI_METRIC_COUNT.
 *   2. Add a row at the end of the table in gbti_metric_row_of. gbti_metric_row describes the
 *      columns; use GBTI_OVER_ROWS.
 *   3. Add a case to gbti_loss, which scores one prediction against one label. A metric that needs
 *      all of a row's outputs goes in gbti_row_loss instead. Without either it would get the
 *      squared error, so test its value.
 *   4. If the result is a function of the mean, as the root is in rmse, add that to
 *      gbti_metric_value.
 *
 * Write the arithmetic as the top of rules/objective/objectives.h says. docs/architecture.md lists
 * the tests and the docs that go with it. */

enum {
    GBTI_RMSE,
    GBTI_RMSLE,
    GBTI_MAE,
    GBTI_MAPE,
    GBTI_MPHE,
    GBTI_QUANTILE,
    GBTI_EXPECTILE,
    GBTI_POISSON_NLOGLIK,
    GBTI_GAMMA_NLOGLIK,
    GBTI_GAMMA_DEVIANCE,
    GBTI_TWEEDIE_NLOGLIK,
    GBTI_LOGLOSS,
    GBTI_ERROR_RATE,
    GBTI_MLOGLOSS,
    GBTI_MERROR,
    GBTI_AFT_NLOGLIK,
    GBTI_INTERVAL_ACCURACY,
    GBTI_COX_NLOGLIK,
    GBTI_AUC,
    GBTI_AUCPR,
    GBTI_AMS,
    GBTI_NDCG,
    GBTI_MAP,
    GBTI_PRECISION,
    GBTI_METRIC_COUNT
};

/* How a metric is computed. */
typedef enum gbti_metric_shape {
    GBTI_OVER_ROWS,       /* exact sums of gbti_row_weighted_loss over the rows */
    GBTI_OVER_CURVES,     /* see rules/objective/curves.h */
    GBTI_OVER_THRESHOLDS, /* see gbti_ams_at */
    GBTI_OVER_QUERIES,    /* see rules/objective/query_metrics.h */
    GBTI_OVER_RISK_SETS   /* see rules/objective/cox.h */
} gbti_metric_shape;

/* What may follow an '@' in a metric's name. */
typedef enum gbti_suffix {
    GBTI_SUFFIX_NONE,
    GBTI_SUFFIX_THRESHOLD,
    GBTI_SUFFIX_POWER,
    GBTI_SUFFIX_FRACTION,
    GBTI_SUFFIX_TOP_K
} gbti_suffix;

#define GBTI_ANY_OBJECTIVE (-1)

typedef struct gbti_metric_row {
    char name[31];
    bool maximised; /* higher is better */
    gbti_metric_shape shape;
    gbti_label_kind labels; /* see rules/objective/objectives.h */
    gbti_suffix suffix;
    int8_t objective; /* the only objective that it works with, or GBTI_ANY_OBJECTIVE */
} gbti_metric_row;

GBTI_HOST_DEVICE const gbti_metric_row *gbti_metric_row_of(int kind) {
    /* clang-format off */
    static const gbti_metric_row table[GBTI_METRIC_COUNT] = {
        {"rmse", false, GBTI_OVER_ROWS,
         GBTI_LABELS_ANY, GBTI_SUFFIX_NONE, GBTI_ANY_OBJECTIVE},
        {"rmsle", false, GBTI_OVER_ROWS,
         GBTI_LABELS_ABOVE_MINUS_ONE, GBTI_SUFFIX_NONE, GBTI_ANY_OBJECTIVE},
        {"mae", false, GBTI_OVER_ROWS,
         GBTI_LABELS_ANY, GBTI_SUFFIX_NONE, GBTI_ANY_OBJECTIVE},
        {"mape", false, GBTI_OVER_ROWS,
         GBTI_LABELS_ANY, GBTI_SUFFIX_NONE, GBTI_ANY_OBJECTIVE},
        {"mphe", false, GBTI_OVER_ROWS,
         GBTI_LABELS_ANY, GBTI_SUFFIX_NONE, GBTI_ANY_OBJECTIVE},
        {"quantile", false, GBTI_OVER_ROWS,
         GBTI_LABELS_ANY, GBTI_SUFFIX_NONE, GBTI_QUANTILE_ERROR},
        {"expectile", false, GBTI_OVER_ROWS,
         GBTI_LABELS_ANY, GBTI_SUFFIX_NONE, GBTI_EXPECTILE_ERROR},
        {"poisson-nloglik", false, GBTI_OVER_ROWS,
         GBTI_LABELS_FROM_ZERO, GBTI_SUFFIX_NONE, GBTI_ANY_OBJECTIVE},
        {"gamma-nloglik", false, GBTI_OVER_ROWS,
         GBTI_LABELS_FROM_ZERO, GBTI_SUFFIX_NONE, GBTI_ANY_OBJECTIVE},
        {"gamma-deviance", false, GBTI_OVER_ROWS,
         GBTI_LABELS_FROM_ZERO, GBTI_SUFFIX_NONE, GBTI_ANY_OBJECTIVE},
        {"tweedie-nloglik", false, GBTI_OVER_ROWS,
         GBTI_LABELS_FROM_ZERO, GBTI_SUFFIX_POWER, GBTI_ANY_OBJECTIVE},
        {"logloss", false, GBTI_OVER_ROWS,
         GBTI_LABELS_ZERO_TO_ONE, GBTI_SUFFIX_NONE, GBTI_ANY_OBJECTIVE},
        {"error", false, GBTI_OVER_ROWS,
         GBTI_LABELS_ZERO_TO_ONE, GBTI_SUFFIX_THRESHOLD, GBTI_ANY_OBJECTIVE},
        {"mlogloss", false, GBTI_OVER_ROWS,
         GBTI_LABELS_CLASS, GBTI_SUFFIX_NONE, GBTI_ANY_OBJECTIVE},
        {"merror", false, GBTI_OVER_ROWS,
         GBTI_LABELS_CLASS, GBTI_SUFFIX_NONE, GBTI_ANY_OBJECTIVE},
        {"aft-nloglik", false, GBTI_OVER_ROWS,
         GBTI_LABELS_ANY, GBTI_SUFFIX_NONE, GBTI_AFT},
        {"interval-regression-accuracy", true, GBTI_OVER_ROWS,
         GBTI_LABELS_ANY, GBTI_SUFFIX_NONE, GBTI_AFT},
        {"cox-nloglik", false, GBTI_OVER_RISK_SETS,
         GBTI_LABELS_ANY, GBTI_SUFFIX_NONE, GBTI_COX},
        {"auc", true, GBTI_OVER_CURVES,
         GBTI_LABELS_ZERO_TO_ONE, GBTI_SUFFIX_NONE, GBTI_ANY_OBJECTIVE},
        {"aucpr", true, GBTI_OVER_CURVES,
         GBTI_LABELS_ZERO_TO_ONE, GBTI_SUFFIX_NONE, GBTI_ANY_OBJECTIVE},
        {"ams", true, GBTI_OVER_THRESHOLDS,
         GBTI_LABELS_BINARY, GBTI_SUFFIX_FRACTION, GBTI_ANY_OBJECTIVE},
        {"ndcg", true, GBTI_OVER_QUERIES,
         GBTI_LABELS_RELEVANCE, GBTI_SUFFIX_TOP_K, GBTI_ANY_OBJECTIVE},
        {"map", true, GBTI_OVER_QUERIES,
         GBTI_LABELS_BINARY, GBTI_SUFFIX_TOP_K, GBTI_ANY_OBJECTIVE},
        {"pre", true, GBTI_OVER_QUERIES,
         GBTI_LABELS_BINARY, GBTI_SUFFIX_TOP_K, GBTI_ANY_OBJECTIVE},
    };
    /* clang-format on */
    return &table[kind];
}

/* A metric as the user named it. Plain values, so that a kernel can take it as an argument. */
typedef struct gbti_metric {
    char name[48];
    int kind; /* a row of the table */
    bool maximised;
    float setting;      /* the threshold, power or fraction after the '@' */
    uint32_t top;       /* how many of a query's top rows it looks at */
    bool empty_is_zero; /* the name ends in '-': a query with nothing relevant scores 0, not 1 */
} gbti_metric;

/* With query ids, each query has a curve of its own. */
GBTI_HOST_DEVICE gbti_metric_shape gbti_shape_of(const gbti_metric *metric,
                                                 const gbti_meta_info *info) {
    gbti_metric_shape shape = gbti_metric_row_of(metric->kind)->shape;
    return shape == GBTI_OVER_CURVES && info->query_starts ? GBTI_OVER_QUERIES : shape;
}

/* Turns a copy of one row's margins into a metric's inputs. These are the predictions, except that
 * multi:softmax keeps each class's probability and survival:aft keeps the logarithm of the time. */
GBTI_HOST_DEVICE void gbti_metric_inputs(const gbti_objective_config *config, float *margins) {
    gbti_link link = gbti_objective_of(config->kind)->link;
    if (config->kind != GBTI_AFT) {
        gbti_apply_link(link == GBTI_LINK_ARGMAX ? GBTI_LINK_SOFTMAX : link, margins,
                        config->outputs);
    }
}

GBTI_HOST_DEVICE double gbti_negative_log(float probability) {
    return 0 - gbti_log(gbti_at_leastf(probability, GBTI_MIN_PROBABILITY));
}

/* A label of 0 or 1 needs only one logarithm. Its argument is chosen without a branch, which would
 * often be mispredicted. */
GBTI_HOST_DEVICE double gbti_cross_entropy(float p, double label) {
    if (gbti_mul(label, 1 - label) == 0) {
        return gbti_negative_log(fabsf((float)(1 - label) - p));
    }
    return gbti_mul_add(label, gbti_negative_log(p), gbti_mul(1 - label, gbti_negative_log(1 - p)));
}

/* This form avoids cancellation. */
GBTI_HOST_DEVICE double gbti_pseudo_huber_loss(double residual, double slope) {
    double root = sqrt(gbti_mul_add(residual / slope, residual / slope, 1));
    return gbti_mul(residual, residual) / (root + 1);
}

/* Without the term that depends only on the label. */
GBTI_HOST_DEVICE double gbti_poisson_loss(float prediction, double label) {
    return gbti_mul_add(label, gbti_negative_log(prediction), prediction);
}

GBTI_HOST_DEVICE double gbti_gamma_loss(double prediction, double label) {
    return label / prediction + gbti_log(prediction);
}

GBTI_HOST_DEVICE double gbti_gamma_deviance(double prediction, double label) {
    double ratio = (label + GBTI_EPSILON) / (prediction + GBTI_EPSILON);
    return gbti_mul(2, ratio - 1 - gbti_log(ratio));
}

GBTI_HOST_DEVICE double gbti_tweedie_loss(float prediction, double label, double power) {
    if (power == 1) {
        return gbti_poisson_loss(prediction, label);
    }
    double mean = prediction == 0 ? FLT_MIN : prediction;
    double scaled = gbti_pow(mean, 1 - power);
    return gbti_mul(scaled, mean / (2 - power) - label / (1 - power));
}

/* The loss of one prediction, before weighting. `prediction` has been through the objective's
 * link. */
GBTI_HOST_DEVICE double gbti_loss(const gbti_metric *metric, const gbti_objective_config *config,
                                  uint32_t output, float prediction, double label) {
    double residual = prediction - label;
    switch (metric->kind) {
    case GBTI_RMSLE:
        residual = gbti_log_residual(prediction, label);
        return gbti_mul(residual, residual);
    case GBTI_MAE:
        return fabs(residual);
    case GBTI_MAPE:
        return fabs(residual / label);
    case GBTI_MPHE:
        return gbti_pseudo_huber_loss(residual, config->huber_slope);
    case GBTI_QUANTILE:
        return gbti_mul(gbti_alpha_weight(residual, config->alphas[output]), fabs(residual));
    case GBTI_EXPECTILE:
        return gbti_mul(gbti_alpha_weight(residual, config->alphas[output]),
                        gbti_mul(residual, residual));
    case GBTI_POISSON_NLOGLIK:
        return gbti_poisson_loss(prediction, label) + gbti_log_factorial(label);
    case GBTI_GAMMA_NLOGLIK:
        return gbti_gamma_loss(gbti_at_leastf(prediction, GBTI_EPSILON), label);
    case GBTI_GAMMA_DEVIANCE:
        return gbti_gamma_deviance(prediction, label);
    case GBTI_TWEEDIE_NLOGLIK:
        return gbti_tweedie_loss(prediction, label, metric->setting);
    case GBTI_LOGLOSS:
        return gbti_cross_entropy(
            config->kind == GBTI_LOGITRAW ? gbti_sigmoidf(prediction) : prediction, label);
    case GBTI_ERROR_RATE:
        return fabs((prediction > metric->setting) - label);
    default: /* GBTI_RMSE */
        return gbti_mul(residual, residual);
    }
}

/* The mean over a row's outputs. */
GBTI_HOST_DEVICE double gbti_row_loss(const gbti_metric *metric,
                                      const gbti_objective_config *config,
                                      const gbti_meta_info *info, size_t row, const float *inputs) {
    const float *labels = gbti_row_labels(info, row);
    switch (metric->kind) {
    case GBTI_MLOGLOSS:
        return gbti_negative_log(inputs[(uint32_t)labels[0]]);
    case GBTI_MERROR:
        return gbti_argmax(inputs, config->outputs) != (uint32_t)labels[0];
    case GBTI_AFT_NLOGLIK:
        return gbti_aft_loss(config, gbti_aft_interval(config, info, row, inputs[0]), labels[0]);
    case GBTI_INTERVAL_ACCURACY: {
        double time = gbti_exp(inputs[0]);
        return time >= labels[0] && time <= info->label_upper[row];
    }
    default:
        break;
    }
    double total = 0;
    for (uint32_t i = 0; i < config->outputs; i++) {
        total += gbti_loss(metric, config, i, inputs[i], labels[info->label_columns > 1 ? i : 0]);
    }
    return config->outputs == 1 ? total : total / config->outputs;
}

/* A row of weight 0 contributes nothing, even if its loss is infinite. */
GBTI_HOST_DEVICE gbti_weighted_loss gbti_row_weighted_loss(const gbti_metric *metric,
                                                           const gbti_objective_config *config,
                                                           const gbti_meta_info *info, size_t row,
                                                           const float *inputs) {
    gbti_weighted_loss terms = {0, gbti_row_weight(info, row)};
    if (terms.weight > 0) {
        terms.loss = gbti_mul(terms.weight, gbti_row_loss(metric, config, info, row, inputs));
    }
    return terms;
}

/* The metric's value, from the sums over all rows or queries. */
GBTI_HOST_DEVICE double gbti_metric_value(const gbti_metric *metric, gbti_weighted_loss totals) {
    if (totals.weight == 0 || totals.loss != totals.loss) {
        return gbti_nan();
    }
    double mean = totals.loss / totals.weight;
    return metric->kind == GBTI_RMSE || metric->kind == GBTI_RMSLE ? sqrt(mean) : mean;
}
