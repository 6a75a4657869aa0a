/* The table of objectives, and their derivatives. A new objective is a name in the list, a row of
 * the table and a case in gbti_derivatives. A kernel cannot call through the host's pointers, so a
 * switch stands where a column of functions would. */

enum {
    GBTI_SQUARED_ERROR,
    GBTI_REG_LOGISTIC,
    GBTI_BINARY_LOGISTIC,
    GBTI_SOFTPROB,
    GBTI_SOFTMAX,
    GBTI_OBJECTIVE_COUNT
};

/* Which labels an objective or a metric takes. */
typedef enum gbti_label_kind {
    GBTI_LABELS_ANY,
    GBTI_LABELS_UNIT, /* from 0 to 1 */
    GBTI_LABELS_CLASS
} gbti_label_kind;

/* How the base scores are estimated. */
typedef enum gbti_start {
    GBTI_START_MEAN,
    GBTI_START_CLASS_SHARES
} gbti_start;

typedef struct gbti_objective {
    char name[24];
    char default_metric[16];
    gbti_link link;
    gbti_label_kind labels;
    gbti_start start;
    bool multiclass;
} gbti_objective;

GBTI_RULE const gbti_objective *gbti_objective_of(int objective) {
    static const gbti_objective table[GBTI_OBJECTIVE_COUNT] = {
        {"reg:squarederror", "rmse", GBTI_LINK_IDENTITY, GBTI_LABELS_ANY, GBTI_START_MEAN, false},
        {"reg:logistic", "rmse", GBTI_LINK_LOGISTIC, GBTI_LABELS_UNIT, GBTI_START_MEAN, false},
        {"binary:logistic", "logloss", GBTI_LINK_LOGISTIC, GBTI_LABELS_UNIT, GBTI_START_MEAN,
         false},
        {"multi:softprob", "mlogloss", GBTI_LINK_SOFTMAX, GBTI_LABELS_CLASS,
         GBTI_START_CLASS_SHARES, true},
        {"multi:softmax", "mlogloss", GBTI_LINK_ARGMAX, GBTI_LABELS_CLASS, GBTI_START_CLASS_SHARES,
         true},
    };
    return &table[objective];
}

/* -1 if there is none. */
static inline int gbti_find_objective(const char *name) {
    for (int objective = 0; objective < GBTI_OBJECTIVE_COUNT; objective++) {
        if (strcmp(name, gbti_objective_of(objective)->name) == 0) {
            return objective;
        }
    }
    return strcmp(name, "reg:linear") == 0 ? GBTI_SQUARED_ERROR : -1;
}

/* How many predictions a row has. */
GBTI_RULE uint32_t gbti_value_count(const gbti_task *task) {
    return gbti_objective_of(task->objective)->link == GBTI_LINK_ARGMAX ? 1 : task->outputs;
}

/* Turns one row's margins into its predictions, which then stand first. */
GBTI_RULE void gbti_transform(const gbti_task *task, float *margins) {
    gbti_apply_link(gbti_objective_of(task->objective)->link, margins, task->outputs);
}

/* A base score that the objective could never predict gives a margin that is not finite. */
GBTI_RULE void gbti_intercepts_of(const gbti_task *task, const float *base_scores, float *margins) {
    for (uint32_t i = 0; i < task->outputs; i++) {
        margins[i] = gbti_undo_link(gbti_objective_of(task->objective)->link, base_scores, i);
    }
}

GBTI_RULE gbti_gradient gbti_gradient_of(float g, float h) {
    gbti_gradient gradient = {g, h};
    return gradient;
}

GBTI_RULE gbti_gradient gbti_weigh(gbti_gradient gradient, float weight) {
    return gbti_gradient_of(gbti_mulf(gradient.g, weight), gbti_mulf(gradient.h, weight));
}

/* Of cross-entropy, at the probability `p`. */
GBTI_RULE gbti_gradient gbti_entropy_derivatives(float p, float label, float curvature) {
    float h = gbti_mulf(gbti_mulf(curvature, p), 1 - p);
    return gbti_gradient_of(p - label, gbti_at_leastf(h, GBTI_LEAST_PROBABILITY));
}

/* Before weighting, for the objectives whose outputs do not affect each other. */
GBTI_RULE gbti_gradient gbti_derivatives(const gbti_task *task, float margin, float label) {
    switch (task->objective) {
    case GBTI_REG_LOGISTIC:
    case GBTI_BINARY_LOGISTIC:
        return gbti_entropy_derivatives(gbti_sigmoidf(margin), label, 1);
    default:
        return gbti_gradient_of(margin - label, 1);
    }
}

/* XGBoost doubles the hessian, to make up for the classes all stepping at once. */
GBTI_RULE void gbti_softmax_gradients(const float *margins, uint32_t classes, float label,
                                      float weight, gbti_gradient *out, size_t output_stride) {
    float largest = margins[gbti_argmax(margins, classes)];
    double total = 0;
    for (uint32_t i = 0; i < classes; i++) {
        float odds = gbti_expf(margins[i] - largest);
        out[i * output_stride].g = odds;
        total += odds;
    }
    for (uint32_t i = 0; i < classes; i++) {
        float p = out[i * output_stride].g / (float)total;
        float hit = label == (float)i ? 1.0f : 0.0f;
        out[i * output_stride] = gbti_weigh(gbti_entropy_derivatives(p, hit, 2), weight);
    }
}

/* `margins` are the row's own. Output i's gradient goes to out[i * output_stride]. */
GBTI_RULE void gbti_row_gradients(const gbti_task *task, const gbti_truth *truth, size_t row,
                                  const float *margins, gbti_gradient *out, size_t output_stride) {
    const float *labels = gbti_row_labels(truth, row);
    float weight = gbti_row_weight(truth, row);
    if (gbti_objective_of(task->objective)->multiclass) {
        gbti_softmax_gradients(margins, task->outputs, labels[0], weight, out, output_stride);
        return;
    }
    for (uint32_t i = 0; i < task->outputs; i++) {
        out[i * output_stride] = gbti_weigh(gbti_derivatives(task, margins[i], labels[i]), weight);
    }
}
