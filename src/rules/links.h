/* Links: how a row's margins become its predictions, and a stored base score a margin. The
 * roundings are XGBoost's. */

#define GBTI_EPSILON 1e-6f
#define GBTI_LEAST_PROBABILITY 1e-16f

typedef enum gbti_link {
    GBTI_LINK_IDENTITY,
    GBTI_LINK_LOGISTIC,
    GBTI_LINK_SOFTMAX,
    GBTI_LINK_ARGMAX /* the first margin becomes the number of the likeliest class */
} gbti_link;

/* The first of the largest. */
GBTI_RULE uint32_t gbti_argmax(const float *values, uint32_t count) {
    uint32_t best = 0;
    for (uint32_t i = 1; i < count; i++) {
        best = values[i] > values[best] ? i : best;
    }
    return best;
}

GBTI_RULE void gbti_softmax(float *margins, uint32_t count) {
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

GBTI_RULE void gbti_apply_link(gbti_link link, float *margins, uint32_t count) {
    switch (link) {
    case GBTI_LINK_IDENTITY:
        break;
    case GBTI_LINK_LOGISTIC:
        for (uint32_t i = 0; i < count; i++) {
            margins[i] = gbti_sigmoidf(margins[i]);
        }
        break;
    case GBTI_LINK_SOFTMAX:
        gbti_softmax(margins, count);
        break;
    case GBTI_LINK_ARGMAX:
        margins[0] = (float)gbti_argmax(margins, count);
        break;
    }
}

GBTI_RULE float gbti_logit(float probability) {
    float kept = gbti_at_mostf(gbti_at_leastf(probability, GBTI_EPSILON), 1 - GBTI_EPSILON);
    return 0 - gbti_logf(1 / kept - 1);
}

/* The margin of output `i`, or NaN if the link cannot give its score. A link that cannot be undone
 * has margins for base scores. */
GBTI_RULE float gbti_undo_link(gbti_link link, const float *scores, uint32_t i) {
    switch (link) {
    case GBTI_LINK_LOGISTIC:
        return scores[i] >= 0 && scores[i] <= 1 ? gbti_logit(scores[i]) : gbti_nan();
    default:
        return scores[i];
    }
}
