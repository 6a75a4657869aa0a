/* Leaf weights, split gains, and the candidate splits of a feature. The formulas and their
 * roundings are XGBoost's, so that the two grow the same trees. */

typedef struct gbti_tree_params {
    float lambda, alpha, gamma;
    float min_child_weight;
    float max_delta_step; /* 0 for none */
    uint32_t max_cat_to_onehot, max_cat_threshold;
} gbti_tree_params;

/* The range that monotone constraints leave to a node's weight. */
typedef struct gbti_weight_bounds {
    float lower, upper;
} gbti_weight_bounds;

GBTI_HOST_DEVICE gbti_weight_bounds gbti_no_bounds(void) {
    gbti_weight_bounds bounds = {-FLT_MAX, FLT_MAX};
    return bounds;
}

/* Sums of gradients and hessians, dequantised. */
typedef struct gbti_grad_stats {
    double g, h;
} gbti_grad_stats;

GBTI_HOST_DEVICE gbti_grad_stats gbti_grad_stats_of(gbti_gradient_sum sum, gbti_scales scales) {
    gbti_grad_stats totals = {gbti_dequantise(sum.g, scales.g), gbti_dequantise(sum.h, scales.h)};
    return totals;
}

GBTI_HOST_DEVICE float gbti_leaf_weight(const gbti_tree_params *params, gbti_grad_stats sum,
                                        gbti_weight_bounds bounds) {
    double weight = 0;
    double excess = fabs(sum.g) - params->alpha;
    if (sum.h > 0 && excess > 0) {
        weight = excess / (sum.h + params->lambda);
        if (params->max_delta_step > 0 && weight > params->max_delta_step) {
            weight = params->max_delta_step;
        }
        weight = sum.g > 0 ? -weight : weight;
    }
    float rounded = (float)weight;
    rounded = rounded < bounds.lower ? bounds.lower : rounded;
    return rounded > bounds.upper ? bounds.upper : rounded;
}

/* Twice the reduction in loss from a leaf of this weight: G^2 / (H + lambda) if nothing constrains
 * it. */
GBTI_HOST_DEVICE float gbti_leaf_score(const gbti_tree_params *params, gbti_grad_stats sum,
                                       float weight) {
    double linear = gbti_mul(2 * sum.g, weight);
    double quadratic = gbti_mul(sum.h + params->lambda, gbti_mulf(weight, weight));
    double penalty = gbti_mul(2.0 * params->alpha, fabsf(weight));
    return (float)-(linear + quadratic + penalty);
}

/* What the split search needs to know of a node. */
typedef struct gbti_search_node {
    gbti_gradient_sum sum;
    gbti_weight_bounds bounds; /* for its children */
    float weight;
    float score;
} gbti_search_node;

/* As in XGBoost, a node's own weight and score keep to the bounds of its parent. */
GBTI_HOST_DEVICE gbti_search_node gbti_search_node_of(const gbti_tree_params *params,
                                                      gbti_scales scales, gbti_gradient_sum sum,
                                                      gbti_weight_bounds parent_bounds) {
    gbti_grad_stats totals = gbti_grad_stats_of(sum, scales);
    float weight = gbti_leaf_weight(params, totals, parent_bounds);
    gbti_search_node node = {sum, parent_bounds, weight, gbti_leaf_score(params, totals, weight)};
    return node;
}

/* Here and below, `monotone` is the direction, -1, 0 or 1, of the feature that is split on. */
GBTI_HOST_DEVICE bool gbti_violates_monotone(int monotone, float left_weight, float right_weight) {
    return monotone > 0 ? left_weight > right_weight : monotone < 0 && left_weight < right_weight;
}

GBTI_HOST_DEVICE void gbti_bound_children(int monotone, gbti_search_node children[2]) {
    if (monotone != 0) {
        float middle = (children[0].weight + children[1].weight) / 2;
        children[monotone > 0 ? 0 : 1].bounds.upper = middle;
        children[monotone > 0 ? 1 : 0].bounds.lower = middle;
    }
}

GBTI_HOST_DEVICE void gbti_make_children(const gbti_tree_params *params, gbti_scales scales,
                                         const gbti_search_node *parent, gbti_gradient_sum left_sum,
                                         int monotone, gbti_search_node children[2]) {
    gbti_gradient_sum right_sum = gbti_difference_of_gradients(parent->sum, left_sum);
    children[0] = gbti_search_node_of(params, scales, left_sum, parent->bounds);
    children[1] = gbti_search_node_of(params, scales, right_sum, parent->bounds);
    gbti_bound_children(monotone, children);
}

/* The gain of sending `left_sum` left and the rest right, or 0 if that is not allowed. */
GBTI_HOST_DEVICE float gbti_split_gain(const gbti_tree_params *params, gbti_scales scales,
                                       const gbti_search_node *node, gbti_gradient_sum left_sum,
                                       int monotone) {
    gbti_grad_stats left = gbti_grad_stats_of(left_sum, scales);
    gbti_grad_stats right =
        gbti_grad_stats_of(gbti_difference_of_gradients(node->sum, left_sum), scales);
    double lighter = left.h < right.h ? left.h : right.h;
    if (lighter <= 0 || lighter < params->min_child_weight) {
        return 0;
    }
    float left_weight = gbti_leaf_weight(params, left, node->bounds);
    float right_weight = gbti_leaf_weight(params, right, node->bounds);
    if (gbti_violates_monotone(monotone, left_weight, right_weight)) {
        return 0;
    }
    float scores =
        gbti_leaf_score(params, left, left_weight) + gbti_leaf_score(params, right, right_weight);
    float gain = scores - node->score;
    return gbti_is_finite(gain) ? gain : 0;
}

#define GBTI_MIN_SPLIT_GAIN 1e-6f

GBTI_HOST_DEVICE bool gbti_worth_splitting(const gbti_tree_params *params, float gain) {
    return gain > GBTI_MIN_SPLIT_GAIN && gain >= params->gamma;
}

/* The candidate splits of a feature with B bins, by their `order`, which breaks ties:
 *
 *   numeric     i < B: bins up to i go left, missing right. Then, only if the missing rows' sum is
 *               not zero, B + i: the top i + 1 bins go right, missing left.
 *   one-hot     2c: category c alone goes right, missing left. 2c + 1: missing goes with it.
 *   partition   Categories are sorted by gbti_category_key, and N = gbti_partition_steps.
 *               i < N: the first i + 1 go right, missing left.
 *               B + i: the last i + 1 go left, missing right with the rest. */
typedef struct gbti_split_candidate {
    float gain; /* 0 for no split */
    uint32_t feature;
    uint32_t order;
    gbti_gradient_sum left_sum;
} gbti_split_candidate;

GBTI_HOST_DEVICE bool gbti_is_better_split(const gbti_split_candidate *a,
                                           const gbti_split_candidate *b) {
    if (a->gain != b->gain) {
        return a->gain > b->gain;
    }
    return a->feature != b->feature ? a->feature < b->feature : a->order < b->order;
}

GBTI_HOST_DEVICE bool gbti_splits_one_hot(const gbti_tree_params *params, uint32_t bins) {
    return bins < params->max_cat_to_onehot;
}

GBTI_HOST_DEVICE uint32_t gbti_partition_steps(const gbti_tree_params *params, uint32_t bins) {
    return (uint32_t)gbti_max(gbti_min(bins, params->max_cat_threshold), 1) - 1;
}

/* Orders categories by their weight and then by their code, which is the key's low half. */
GBTI_HOST_DEVICE uint64_t gbti_category_key(const gbti_tree_params *params, gbti_scales scales,
                                            gbti_gradient_sum sum, uint32_t code) {
    float weight = gbti_leaf_weight(params, gbti_grad_stats_of(sum, scales), gbti_no_bounds());
    return (uint64_t)gbti_sort_key(weight) << 32 | code;
}

/* A candidate's `order`, decoded. */
typedef struct gbti_cut_point {
    bool missing_left;
    /* Numeric: how many bins go left. One-hot: the category that goes right. Partition: how many
     * of the sorted categories go right. */
    uint32_t position;
} gbti_cut_point;

GBTI_HOST_DEVICE gbti_cut_point gbti_cut_point_of(const gbti_tree_params *params, bool categorical,
                                                  uint32_t bins, uint32_t order) {
    if (categorical && gbti_splits_one_hot(params, bins)) {
        gbti_cut_point one_hot = {order % 2 == 0, order / 2};
        return one_hot;
    }
    bool first_scan = order < bins;
    gbti_cut_point point = {first_scan == categorical,
                            first_scan ? order + 1 : 2 * bins - 1 - order};
    return point;
}
