/* Link functions turn a row's margins into its predictions, and their inverses turn a base score
 * into a margin. They round as XGBoost's do. */

#define GBTI_EPSILON 1e-6f
#define GBTI_MIN_PROBABILITY 1e-16f

typedef enum gbti_link {
    GBTI_LINK_IDENTITY,
    GBTI_LINK_LOGISTIC,
    GBTI_LINK_EXP,
    GBTI_LINK_STEP, /* 1 above 0, and else 0 */
    GBTI_LINK_SOFTMAX,
    GBTI_LINK_ARGMAX,     /* the first margin becomes the most likely class */
    GBTI_LINK_SORTED,     /* so that quantiles cannot cross */
    GBTI_LINK_CUMULATIVE, /* each later margin adds a positive increment */
    GBTI_LINK_SQUARE,     /* which keeps the sign */
    GBTI_LINK_SOFTPLUS
} gbti_link;

/* The index of the largest value, or the first of several. */
GBTI_HOST_DEVICE uint32_t gbti_argmax(const float *values, uint32_t count) {
    uint32_t best = 0;
    for (uint32_t i = 1; i < count; i++) {
        best = values[i] > values[best] ? i : best;
    }
    return best;
}

GBTI_HOST_DEVICE void gbti_softmax(float *margins, uint32_t count) {
    float largest = margins[gbti_argmax(margins, count)];
    double total = 0;
    for (uint32_t i = 0; i < count; i++) {
        margins[i] = gbti_expf(margins[i] - largest);
        total += margins[i];
    }
    for (uint32_t i = 0; i < count; i++) {
        margins[i] /= (float)total;
    }
}

GBTI_HOST_DEVICE void gbti_sort_margins(float *margins, uint32_t count) {
    for (uint32_t i = 1; i < count; i++) {
        float margin = margins[i];
        uint32_t place = i;
        for (; place > 0 && margins[place - 1] > margin; place--) {
            margins[place] = margins[place - 1];
        }
        margins[place] = margin;
    }
}

GBTI_HOST_DEVICE float gbti_add_increment(float previous, float margin) {
    return previous + (GBTI_EPSILON + gbti_softplusf(margin));
}

/* For the links that take each margin alone. */
GBTI_HOST_DEVICE float gbti_link_scalar(gbti_link link, float margin) {
    switch (link) {
    case GBTI_LINK_LOGISTIC:
        return gbti_sigmoidf(margin);
    case GBTI_LINK_EXP:
        return gbti_expf(margin);
    case GBTI_LINK_STEP:
        return margin > 0 ? 1.0f : 0.0f;
    case GBTI_LINK_SQUARE:
        return gbti_mulf(margin, margin < 0 ? -margin : margin);
    case GBTI_LINK_SOFTPLUS:
        return gbti_softplusf(margin);
    default:
        return margin;
    }
}

GBTI_HOST_DEVICE void gbti_apply_link(gbti_link link, float *margins, uint32_t count) {
    switch (link) {
    case GBTI_LINK_SORTED:
        gbti_sort_margins(margins, count);
        break;
    case GBTI_LINK_CUMULATIVE:
        for (uint32_t i = 1; i < count; i++) {
            margins[i] = gbti_add_increment(margins[i - 1], margins[i]);
        }
        break;
    case GBTI_LINK_SOFTMAX:
        gbti_softmax(margins, count);
        break;
    case GBTI_LINK_ARGMAX:
        margins[0] = (float)gbti_argmax(margins, count);
        break;
    default:
        for (uint32_t i = 0; i < count; i++) {
            margins[i] = gbti_link_scalar(link, margins[i]);
        }
    }
}

GBTI_HOST_DEVICE float gbti_logit(float probability) {
    float kept = gbti_at_mostf(gbti_at_leastf(probability, GBTI_EPSILON), 1 - GBTI_EPSILON);
    return 0 - gbti_logf(1 / kept - 1);
}

GBTI_HOST_DEVICE float gbti_margin_of_increment(float increment) {
    double softplus = gbti_at_leastf(increment - GBTI_EPSILON, GBTI_EPSILON);
    return (float)(softplus + gbti_log(-gbti_expm1(-softplus)));
}

/* Returns the margin of output `i`, which is not finite if the link cannot produce that score. For
 * a link that has no inverse, base scores are margins already. */
GBTI_HOST_DEVICE float gbti_inverse_link(gbti_link link, const float *scores, uint32_t i) {
    switch (link) {
    case GBTI_LINK_LOGISTIC:
        return scores[i] >= 0 && scores[i] <= 1 ? gbti_logit(scores[i]) : gbti_nan();
    case GBTI_LINK_EXP:
        return gbti_logf(scores[i]);
    case GBTI_LINK_CUMULATIVE:
        return i == 0 ? scores[0] : gbti_margin_of_increment(scores[i] - scores[i - 1]);
    default:
        return scores[i];
    }
}
