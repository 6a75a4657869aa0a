/* The table of objectives, and their gradients and hessians.
 *
 * To add an objective whose loss depends on one margin and one label, change this one source file:
 *
 *   1. Add a constant to the enum below, just before GBTI_OBJECTIVE_COUNT. Metrics have the
 *      same prefix, so the names must differ, as GBTI_QUANTILE_ERROR and GBTI_QUANTILE do.
 *   2. Add a row to the table in gbti_objective_of, at the same position, which a comment marks.
 *      gbti_objective describes the columns; use GBTI_BY_ROW. The row provides the name, the check
 *      of the labels, the intercept and the link, for the CPU and the GPU alike.
 *      GBTI_INTERCEPT_MEAN suits most losses; a Newton step needs a hessian that stays away from 0.
 *   3. Add a case to gbti_derivatives. GBTI_GAMMA is a short one to copy. If the hessian vanishes
 *      far from the label, no split reaches min_child_weight on large labels; bound it from below.
 *      GBTI_EPSILON is too small for that. A leaf needs min_child_weight / bound rows, and moves at
 *      most eta * gradient / bound a round, so try 0.01. A loss that grows like the absolute error
 *      learns faster with a scale from the residuals, which residual_scale.h gives to two others.
 *
 * Models must have the same bits everywhere. So use the functions of rules/maths/maths.h, not
 * libm's (sqrt and fabs are fine), and write each product that feeds a sum as gbti_mul or
 * gbti_mulf. The derivatives are a switch because a GPU kernel cannot call the host's function
 * pointers.
 *
 * docs/architecture.md lists the tests and the docs that go with it. */

enum {
    GBTI_SQUARED_ERROR,
    GBTI_SQUARED_LOG_ERROR,
    GBTI_PSEUDO_HUBER,
    GBTI_ABSOLUTE_ERROR,
    GBTI_QUANTILE_ERROR,
    GBTI_EXPECTILE_ERROR,
    GBTI_POISSON,
    GBTI_GAMMA,
    GBTI_TWEEDIE,
    GBTI_REG_LOGISTIC,
    GBTI_BINARY_LOGISTIC,
    GBTI_LOGITRAW,
    GBTI_HINGE,
    GBTI_SOFTPROB,
    GBTI_SOFTMAX,
    GBTI_COX,
    GBTI_AFT,
    GBTI_RANK_NDCG,
    GBTI_RANK_MAP,
    GBTI_RANK_PAIRWISE,
    GBTI_OBJECTIVE_COUNT,
    /* Only a model from LightGBM can have these. They cannot be trained. */
    GBTI_LIGHTGBM_SQUARE = GBTI_OBJECTIVE_COUNT,
    GBTI_LIGHTGBM_SOFTPLUS,
    GBTI_MODEL_OBJECTIVE_COUNT
};

/* Which labels an objective or a metric takes. */
typedef enum gbti_label_kind {
    GBTI_LABELS_ANY,
    GBTI_LABELS_ABOVE_MINUS_ONE,
    GBTI_LABELS_FROM_ZERO,
    GBTI_LABELS_POSITIVE,
    GBTI_LABELS_ZERO_TO_ONE,
    GBTI_LABELS_BINARY,
    GBTI_LABELS_CLASS,
    GBTI_LABELS_RELEVANCE /* from 0; with ndcg_exp_gain, integers up to 31 */
} gbti_label_kind;

/* How the intercept is estimated when base_score is not given. */
typedef enum gbti_intercept_method {
    GBTI_INTERCEPT_MEAN,             /* the weighted mean label, through the inverse link */
    GBTI_INTERCEPT_NEWTON,           /* one Newton step from a margin of 0 */
    GBTI_INTERCEPT_NEWTON_FROM_MEAN, /* one Newton step from the mean */
    GBTI_INTERCEPT_CLASS_PRIORS,
    GBTI_INTERCEPT_QUANTILES,
    GBTI_INTERCEPT_EXPECTILES,
    GBTI_INTERCEPT_ZERO,
    GBTI_INTERCEPT_HALF
} gbti_intercept_method;

/* How the gradients are computed. */
typedef enum gbti_gradient_shape {
    GBTI_BY_ROW,            /* each row on its own, by gbti_row_gradients */
    GBTI_BY_RESIDUAL_SCALE, /* see rules/objective/residual_scale.h */
    GBTI_BY_PAIRS,          /* see rules/objective/lambdarank.h */
    GBTI_BY_RISK_SETS       /* see rules/objective/cox.h */
} gbti_gradient_shape;

typedef struct gbti_objective {
    char name[24];           /* as in objective=; the array must hold the terminator too */
    char default_metric[16]; /* a name in rules/objective/metrics.h, without any '@' suffix */
    bool multiclass;         /* it takes num_class, and has the gradients of softmax */
    gbti_gradient_shape shape;
    gbti_link link; /* from margin to prediction; see rules/objective/links.h */
    gbti_label_kind labels;
    gbti_intercept_method intercept;
} gbti_objective;

GBTI_HOST_DEVICE const gbti_objective *gbti_objective_of(int objective) {
    /* clang-format off */
    static const gbti_objective table[GBTI_MODEL_OBJECTIVE_COUNT] = {
        {"reg:squarederror", "rmse", false, GBTI_BY_ROW,
         GBTI_LINK_IDENTITY, GBTI_LABELS_ANY, GBTI_INTERCEPT_MEAN},
        {"reg:squaredlogerror", "rmsle", false, GBTI_BY_ROW,
         GBTI_LINK_IDENTITY, GBTI_LABELS_ABOVE_MINUS_ONE, GBTI_INTERCEPT_NEWTON},
        {"reg:pseudohubererror", "mphe", false, GBTI_BY_ROW,
         GBTI_LINK_IDENTITY, GBTI_LABELS_ANY, GBTI_INTERCEPT_NEWTON},
        {"reg:absoluteerror", "mae", false, GBTI_BY_RESIDUAL_SCALE,
         GBTI_LINK_IDENTITY, GBTI_LABELS_ANY, GBTI_INTERCEPT_NEWTON_FROM_MEAN},
        {"reg:quantileerror", "quantile", false, GBTI_BY_RESIDUAL_SCALE,
         GBTI_LINK_SORTED, GBTI_LABELS_ANY, GBTI_INTERCEPT_QUANTILES},
        {"reg:expectileerror", "expectile", false, GBTI_BY_ROW,
         GBTI_LINK_CUMULATIVE, GBTI_LABELS_ANY, GBTI_INTERCEPT_EXPECTILES},
        {"count:poisson", "poisson-nloglik", false, GBTI_BY_ROW,
         GBTI_LINK_EXP, GBTI_LABELS_FROM_ZERO, GBTI_INTERCEPT_MEAN},
        {"reg:gamma", "gamma-deviance", false, GBTI_BY_ROW,
         GBTI_LINK_EXP, GBTI_LABELS_POSITIVE, GBTI_INTERCEPT_MEAN},
        {"reg:tweedie", "tweedie-nloglik", false, GBTI_BY_ROW,
         GBTI_LINK_EXP, GBTI_LABELS_FROM_ZERO, GBTI_INTERCEPT_MEAN},
        {"reg:logistic", "rmse", false, GBTI_BY_ROW,
         GBTI_LINK_LOGISTIC, GBTI_LABELS_ZERO_TO_ONE, GBTI_INTERCEPT_MEAN},
        {"binary:logistic", "logloss", false, GBTI_BY_ROW,
         GBTI_LINK_LOGISTIC, GBTI_LABELS_ZERO_TO_ONE, GBTI_INTERCEPT_MEAN},
        {"binary:logitraw", "logloss", false, GBTI_BY_ROW,
         GBTI_LINK_IDENTITY, GBTI_LABELS_ZERO_TO_ONE, GBTI_INTERCEPT_MEAN},
        {"binary:hinge", "error", false, GBTI_BY_ROW,
         GBTI_LINK_STEP, GBTI_LABELS_BINARY, GBTI_INTERCEPT_NEWTON},
        {"multi:softprob", "mlogloss", true, GBTI_BY_ROW,
         GBTI_LINK_SOFTMAX, GBTI_LABELS_CLASS, GBTI_INTERCEPT_CLASS_PRIORS},
        {"multi:softmax", "mlogloss", true, GBTI_BY_ROW,
         GBTI_LINK_ARGMAX, GBTI_LABELS_CLASS, GBTI_INTERCEPT_CLASS_PRIORS},
        {"survival:cox", "cox-nloglik", false, GBTI_BY_RISK_SETS,
         GBTI_LINK_EXP, GBTI_LABELS_ANY, GBTI_INTERCEPT_NEWTON},
        {"survival:aft", "aft-nloglik", false, GBTI_BY_ROW,
         GBTI_LINK_EXP, GBTI_LABELS_FROM_ZERO, GBTI_INTERCEPT_HALF},
        {"rank:ndcg", "ndcg", false, GBTI_BY_PAIRS,
         GBTI_LINK_IDENTITY, GBTI_LABELS_RELEVANCE, GBTI_INTERCEPT_ZERO},
        {"rank:map", "map", false, GBTI_BY_PAIRS,
         GBTI_LINK_IDENTITY, GBTI_LABELS_BINARY, GBTI_INTERCEPT_ZERO},
        {"rank:pairwise", "ndcg", false, GBTI_BY_PAIRS,
         GBTI_LINK_IDENTITY, GBTI_LABELS_ANY, GBTI_INTERCEPT_ZERO},
        /* A new objective goes here. */
        {"lightgbm:sqrt", "rmse", false, GBTI_BY_ROW,
         GBTI_LINK_SQUARE, GBTI_LABELS_ANY, GBTI_INTERCEPT_ZERO},
        {"lightgbm:softplus", "rmse", false, GBTI_BY_ROW,
         GBTI_LINK_SOFTPLUS, GBTI_LABELS_ANY, GBTI_INTERCEPT_ZERO},
    };
    /* clang-format on */
    return &table[objective];
}

/* Searches the first `count` rows of the table. Returns -1 if the name is not there. */
static inline int gbti_find_objective_among(const char *name, int count) {
    for (int objective = 0; objective < count; objective++) {
        if (gbti_compare_strings(name, gbti_objective_of(objective)->name) == 0) {
            return objective;
        }
    }
    return gbti_compare_strings(name, "reg:linear") == 0 ? GBTI_SQUARED_ERROR : -1;
}

static inline int gbti_find_objective(const char *name) {
    return gbti_find_objective_among(name, GBTI_OBJECTIVE_COUNT);
}

GBTI_HOST_DEVICE bool gbti_has_output_per_alpha(int objective) {
    return objective == GBTI_QUANTILE_ERROR || objective == GBTI_EXPECTILE_ERROR;
}

/* Whether its derivatives are those of the logistic loss. The link alone does not tell. */
GBTI_HOST_DEVICE bool gbti_has_logistic_loss(int objective) {
    return objective == GBTI_REG_LOGISTIC || objective == GBTI_BINARY_LOGISTIC ||
           objective == GBTI_LOGITRAW;
}

/* Whether it takes several label columns, with an output for each. */
GBTI_HOST_DEVICE bool gbti_has_output_per_label(int objective) {
    const gbti_objective *row = gbti_objective_of(objective);
    return !row->multiclass && !gbti_has_output_per_alpha(objective) && objective != GBTI_AFT &&
           (row->shape == GBTI_BY_ROW || row->shape == GBTI_BY_RESIDUAL_SCALE);
}

/* How many predictions a row has. */
GBTI_HOST_DEVICE uint32_t gbti_value_count(const gbti_objective_config *config) {
    return gbti_objective_of(config->kind)->link == GBTI_LINK_ARGMAX ? 1 : config->outputs;
}

/* Turns one row's margins into its predictions, in place. */
GBTI_HOST_DEVICE void gbti_transform(const gbti_objective_config *config, float *margins) {
    gbti_apply_link(gbti_objective_of(config->kind)->link, margins, config->outputs);
}

/* Turns base scores into margins. One that the objective could never predict becomes a margin that
 * is not finite. */
GBTI_HOST_DEVICE void gbti_intercepts_of(const gbti_objective_config *config,
                                         const float *base_scores, float *margins) {
    for (uint32_t i = 0; i < config->outputs; i++) {
        margins[i] = gbti_inverse_link(gbti_objective_of(config->kind)->link, base_scores, i);
    }
}

/* The derivatives of cross-entropy at the probability `p`. `curvature` scales the hessian. */
GBTI_HOST_DEVICE gbti_gradient_pair gbti_entropy_derivatives(float p, float label,
                                                             float curvature) {
    float h = gbti_mulf(gbti_mulf(curvature, p), 1 - p);
    return gbti_gradient_of(p - label, gbti_at_leastf(h, GBTI_MIN_PROBABILITY));
}

/* ln(1 + prediction) - ln(1 + label), by one logarithm. */
GBTI_HOST_DEVICE double gbti_log_residual(double prediction, double label) {
    double excess = (prediction - label) / (label + 1);
    return excess > -0.5 ? gbti_log1p(excess) : gbti_log((prediction + 1) / (label + 1));
}

GBTI_HOST_DEVICE gbti_gradient_pair gbti_squared_log_derivatives(float margin, double label) {
    double kept = gbti_at_leastf(margin, GBTI_EPSILON - 1);
    double residual = gbti_log_residual(kept, label);
    double h = (1 - residual) / gbti_mul(kept + 1, kept + 1);
    return gbti_gradient_of(residual / (kept + 1), gbti_at_least(h, GBTI_EPSILON));
}

GBTI_HOST_DEVICE gbti_gradient_pair gbti_pseudo_huber_derivatives(double residual, double slope) {
    double square = gbti_mul_add(residual / slope, residual / slope, 1);
    double root = sqrt(square);
    return gbti_gradient_of(residual / root, 1 / gbti_mul(square, root));
}

GBTI_HOST_DEVICE gbti_gradient_pair gbti_tweedie_derivatives(float margin, float label,
                                                             float power) {
    double observed = gbti_mul(label, gbti_expf(gbti_mulf(1 - power, margin)));
    double expected = gbti_expf(gbti_mulf(2 - power, margin));
    return gbti_gradient_of(expected - observed,
                            gbti_mul(2 - power, expected) - gbti_mul(1 - power, observed));
}

GBTI_HOST_DEVICE gbti_gradient_pair gbti_hinge_derivatives(float margin, float label) {
    float side = label > 0 ? 1.0f : -1.0f;
    return gbti_mulf(side, margin) < 1 ? gbti_gradient_of(-side, 1) : gbti_gradient_of(0, 0);
}

/* The first and second derivatives of the loss with respect to the margin, for one margin and one
 * label. The caller applies the row's weight. The hessian must not be negative, and may be a
 * bound in place of the true one. */
GBTI_HOST_DEVICE gbti_gradient_pair gbti_derivatives(const gbti_objective_config *config,
                                                     float margin, float label) {
    switch (config->kind) {
    case GBTI_SQUARED_LOG_ERROR:
        return gbti_squared_log_derivatives(margin, label);
    case GBTI_PSEUDO_HUBER:
        return gbti_pseudo_huber_derivatives((double)margin - label, config->huber_slope);
    case GBTI_POISSON:
        return gbti_gradient_of(gbti_expf(margin) - label,
                                gbti_expf(margin + config->max_delta_step));
    case GBTI_GAMMA: {
        float ratio = label / gbti_expf(margin);
        return gbti_gradient_of(1 - ratio, ratio);
    }
    case GBTI_TWEEDIE:
        return gbti_tweedie_derivatives(margin, label, config->tweedie_variance_power);
    case GBTI_REG_LOGISTIC:
    case GBTI_BINARY_LOGISTIC:
    case GBTI_LOGITRAW:
        return gbti_entropy_derivatives(gbti_sigmoidf(margin), label, 1);
    case GBTI_HINGE:
        return gbti_hinge_derivatives(margin, label);
    default: /* GBTI_SQUARED_ERROR */
        return gbti_gradient_of(margin - label, 1);
    }
}

/* XGBoost doubles the hessian, because all the classes take a step at once. */
GBTI_HOST_DEVICE void gbti_softmax_gradients(const float *margins, uint32_t classes, float label,
                                             float weight, gbti_gradient_pair *out,
                                             size_t output_stride) {
    float largest = margins[gbti_argmax(margins, classes)];
    double total = 0;
    for (uint32_t i = 0; i < classes; i++) {
        float odds = gbti_expf(margins[i] - largest);
        out[i * output_stride].g = odds;
        total += odds;
    }
    for (uint32_t i = 0; i < classes; i++) {
        float p = out[i * output_stride].g / (float)total;
        float is_label = label == (float)i ? 1.0f : 0.0f;
        out[i * output_stride] =
            gbti_apply_row_weight(gbti_entropy_derivatives(p, is_label, 2), weight);
    }
}

/* The asymmetric weight of a residual, for quantiles and expectiles. */
GBTI_HOST_DEVICE double gbti_alpha_weight(double residual, double alpha) {
    return residual < 0 ? alpha : 1 - alpha;
}

/* A margin moves its own expectile and all the later ones. */
GBTI_HOST_DEVICE void gbti_expectile_gradients(const gbti_objective_config *config,
                                               const float *margins, double label, float weight,
                                               gbti_gradient_pair *out, size_t output_stride) {
    out[0].g = margins[0];
    for (uint32_t i = 1; i < config->outputs; i++) {
        out[i * output_stride].g = gbti_add_increment(out[(i - 1) * output_stride].g, margins[i]);
    }
    double g = 0;
    double h = 0;
    for (uint32_t i = config->outputs; i-- > 0;) {
        double residual = out[i * output_stride].g - label;
        double alpha_weight = gbti_alpha_weight(residual, config->alphas[i]);
        double slope = i == 0 ? 1 : gbti_sigmoidf(margins[i]);
        g += gbti_mul(alpha_weight, residual);
        h += alpha_weight;
        out[i * output_stride] = gbti_apply_row_weight(
            gbti_gradient_of(gbti_mul(slope, g), gbti_mul(gbti_mul(slope, slope), h)), weight);
    }
}

/* One row's weighted gradients. `margins` are the row's own, and output i's gradient goes to out[i
 * * output_stride]. */
GBTI_HOST_DEVICE void gbti_row_gradients(const gbti_objective_config *config,
                                         const gbti_meta_info *info, size_t row,
                                         const float *margins, gbti_gradient_pair *out,
                                         size_t output_stride) {
    const float *labels = gbti_row_labels(info, row);
    float weight = gbti_row_weight(info, row);
    if (gbti_objective_of(config->kind)->multiclass) {
        gbti_softmax_gradients(margins, config->outputs, labels[0], weight, out, output_stride);
    } else if (config->kind == GBTI_EXPECTILE_ERROR) {
        gbti_expectile_gradients(config, margins, labels[0], weight, out, output_stride);
    } else if (config->kind == GBTI_AFT) {
        *out = gbti_apply_row_weight(
            gbti_aft_derivatives(config, gbti_aft_interval(config, info, row, margins[0])), weight);
    } else {
        for (uint32_t i = 0; i < config->outputs; i++) {
            float class_weight = labels[i] == 1 ? config->scale_pos_weight : 1;
            out[i * output_stride] = gbti_apply_row_weight(
                gbti_derivatives(config, margins[i], labels[i]), gbti_mulf(weight, class_weight));
        }
    }
}
