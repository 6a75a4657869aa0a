/* Row and feature sampling.
 *
 * A tree's gradients are sampled first, and its scales are chosen from the result. A row that is
 * left out has zero gradients, but the tree still updates its margins. */

typedef struct gbti_row_sampling {
    float share; /* subsample; 1 keeps every row unchanged */
    bool by_gradient;
    uint64_t rng_key;
} gbti_row_sampling;

/* Gradient-based sampling keeps a row with probability norm / threshold, and divides its gradients
 * by that probability. `gradients` are the row's own, for each output that the tree fits. */
GBTI_HOST_DEVICE float gbti_gradient_norm(const gbti_gradient_pair *gradients, uint32_t outputs,
                                          size_t output_stride) {
    double squares = 0;
    for (uint32_t k = 0; k < outputs; k++) {
        gbti_gradient_pair gradient = gradients[k * output_stride];
        double curvature = gbti_mul(0.1, gbti_mul(gradient.h, gradient.h));
        squares += gbti_mul(gradient.g, gradient.g) + curvature;
    }
    return (float)sqrt(squares);
}

/* The threshold comes from a histogram of the norms, which is the same in any order. The width of
 * the buckets changes the number of rows kept by well under a percent, and adds no bias. */
#define GBTI_NORM_BUCKETS 2048
#define GBTI_NORM_BUCKET_SHIFT 20

GBTI_HOST_DEVICE uint32_t gbti_norm_bucket(float norm) {
    return (gbti_float_bits(norm) & ~GBTI_SIGN_BIT) >> GBTI_NORM_BUCKET_SHIFT;
}

/* The threshold at which the probabilities add up to the fraction `share` of the rows, or 0 if all
 * rows may stay. */
GBTI_HOST_DEVICE float gbti_norm_threshold(const uint64_t *bucket_counts, uint64_t rows,
                                           float share) {
    const uint32_t finite_buckets = GBTI_INFINITY_BITS >> GBTI_NORM_BUCKET_SHIFT;
    double wanted = gbti_mul((double)rows, share);
    uint64_t larger = rows - bucket_counts[0];
    double smaller_total = 0;
    double threshold = 0;
    for (uint32_t bucket = 1; bucket < finite_buckets; bucket++) {
        if (bucket_counts[bucket] == 0) {
            continue;
        }
        float middle = gbti_float_from_bits((2 * bucket + 1) << (GBTI_NORM_BUCKET_SHIFT - 1));
        smaller_total += gbti_mul((double)bucket_counts[bucket], middle);
        larger -= bucket_counts[bucket];
        double rows_left = wanted - (double)larger;
        if (rows_left > 0 && smaller_total >= gbti_mul(rows_left, middle)) {
            threshold = smaller_total / rows_left;
        }
    }
    return (float)threshold;
}

/* What a row's gradients are multiplied by, in floats; 0 if it is left out. `norm` and `threshold`
 * count only when sampling by gradient. */
GBTI_HOST_DEVICE float gbti_row_factor(const gbti_row_sampling *sampling, uint64_t row, float norm,
                                       float threshold) {
    float draw = gbti_draw_fraction(sampling->rng_key, row);
    if (!sampling->by_gradient) {
        return draw < sampling->share ? 1.0f : 0.0f;
    }
    if (!(norm < threshold)) {
        return 1;
    }
    float probability = norm / threshold;
    return probability > 0x1p-24f && draw < probability ? 1 / probability : 0;
}

/* Features are sampled for the tree, from those for each level, and from those for each node. A
 * sample consists of the features of its parent sample that have the smallest gbti_feature_key. */
typedef struct gbti_feature_sampling {
    const uint32_t *features; /* the tree's own, ascending, as a host array; null for all */
    uint32_t tree_count, level_count, node_count;
    uint64_t level_rng_key; /* a level's key is gbti_draw of this and its depth */
    uint64_t root_rng_key;  /* see gbti_child_rng_key */
} gbti_feature_sampling;

/* A node's draws follow from its path and not its number, so nodes may be grown in any order. */
GBTI_HOST_DEVICE uint64_t gbti_child_rng_key(uint64_t parent_key, bool right) {
    return gbti_draw(~parent_key, right);
}

/* No two features have the same key. With weights, the key is an exponential waiting time, which
 * draws features in proportion to their weights and those of weight 0 last. */
GBTI_HOST_DEVICE uint64_t gbti_feature_key(uint64_t rng_key, uint32_t feature,
                                           const float *weights) {
    uint32_t rank = (uint32_t)(gbti_draw(rng_key, feature) >> 32);
    if (weights && weights[feature] > 0) {
        double fraction = gbti_mul((double)rank + 0.5, 0x1p-32);
        rank = gbti_float_bits((float)(-gbti_log(fraction) / weights[feature]));
    } else if (weights) {
        rank |= GBTI_SIGN_BIT;
    }
    return (uint64_t)rank << 32 | feature;
}

/* Reorders distinct keys, and returns the largest of the `wanted` smallest. */
GBTI_HOST_DEVICE uint64_t gbti_select_key(uint64_t *keys, uint32_t count, uint32_t wanted) {
    uint32_t low = 0;
    uint32_t high = count;
    while (high - low > 1) {
        uint64_t pivot = keys[high - 1];
        uint32_t place = low;
        for (uint32_t i = low; i < high; i++) {
            uint64_t key = keys[i];
            keys[i] = keys[place];
            keys[place] = key;
            place += key <= pivot;
        }
        if (place == wanted) {
            return pivot;
        }
        low = place < wanted ? place : low;
        high = place < wanted ? high : place - 1;
    }
    return keys[low];
}

/* Samples `wanted` of the features in `from` (null for 0 to count - 1), and writes them in their
 * order. `keys` is scratch for `count` keys, and `out` may be `from`. */
GBTI_HOST_DEVICE void gbti_sample_features(const uint32_t *from, uint32_t count, uint32_t wanted,
                                           uint64_t rng_key, const float *weights, uint64_t *keys,
                                           uint32_t *out) {
    for (uint32_t i = 0; i < count; i++) {
        keys[i] = gbti_feature_key(rng_key, from ? from[i] : i, weights);
    }
    uint64_t last = gbti_select_key(keys, count, wanted);
    for (uint32_t i = 0; i < count; i++) {
        uint32_t feature = from ? from[i] : i;
        if (gbti_feature_key(rng_key, feature, weights) <= last) {
            *out++ = feature;
        }
    }
}
