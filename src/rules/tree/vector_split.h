/* Splits of trees with vector leaves, which fit all outputs at once.
 *
 * Each output has its own scales and its own gbti_search_node. The candidates and their order are
 * those of rules/tree/split.h; the second numeric scan is made if any output's missing sum is not
 * zero. Sums over the outputs are doubles that start at 0 and take the outputs in order. That goes
 * for a node's cover too, which sums gbti_dequantise of its hessians. */

/* The leaf weights of the two children, for one output. */
typedef struct gbti_child_weights {
    float left, right;
} gbti_child_weights;

/* If the two would violate a monotone constraint, both get the weight that is best for them
 * together. The split is still allowed, since other outputs may gain from it. */
GBTI_HOST_DEVICE gbti_child_weights gbti_pooled_weights(const gbti_tree_params *params,
                                                        gbti_scales scales,
                                                        const gbti_search_node *node,
                                                        gbti_grad_stats left, gbti_grad_stats right,
                                                        int monotone) {
    gbti_child_weights weights = {gbti_leaf_weight(params, left, node->bounds),
                                  gbti_leaf_weight(params, right, node->bounds)};
    if (gbti_violates_monotone(monotone, weights.left, weights.right)) {
        /* Two leaves incur lambda and alpha twice, which is equivalent to one leaf with half the
         * sums. */
        gbti_grad_stats whole = gbti_grad_stats_of(node->sum, scales);
        gbti_grad_stats half = {gbti_mul(whole.g, 0.5), gbti_mul(whole.h, 0.5)};
        weights.left = gbti_leaf_weight(params, half, node->bounds);
        weights.right = weights.left;
    }
    return weights;
}

/* One candidate, summed over the outputs so far. */
typedef struct gbti_vector_split {
    double gain, left_h, right_h;
} gbti_vector_split;

GBTI_HOST_DEVICE void gbti_add_output_to_split(const gbti_tree_params *params, gbti_scales scales,
                                               const gbti_search_node *node,
                                               gbti_gradient_sum left_sum, int monotone,
                                               gbti_vector_split *split) {
    gbti_grad_stats left = gbti_grad_stats_of(left_sum, scales);
    gbti_grad_stats right =
        gbti_grad_stats_of(gbti_difference_of_gradients(node->sum, left_sum), scales);
    gbti_child_weights weights = gbti_pooled_weights(params, scales, node, left, right, monotone);
    float scores =
        gbti_leaf_score(params, left, weights.left) + gbti_leaf_score(params, right, weights.right);
    split->gain += scores - node->score;
    split->left_h += left.h;
    split->right_h += right.h;
}

/* The gain, or 0 if the split is not allowed. min_child_weight bounds the outputs' mean. */
GBTI_HOST_DEVICE float gbti_vector_split_gain(const gbti_tree_params *params,
                                              gbti_vector_split split, uint32_t outputs) {
    double lighter = split.left_h < split.right_h ? split.left_h : split.right_h;
    if (lighter <= 0 || lighter < gbti_mul(params->min_child_weight, outputs)) {
        return 0;
    }
    float gain = (float)split.gain;
    return gbti_is_finite(gain) ? gain : 0;
}

/* gbti_make_children for one output. */
GBTI_HOST_DEVICE void gbti_make_pooled_children(const gbti_tree_params *params, gbti_scales scales,
                                                const gbti_search_node *parent,
                                                gbti_gradient_sum left_sum, int monotone,
                                                gbti_search_node children[2]) {
    gbti_gradient_sum right_sum = gbti_difference_of_gradients(parent->sum, left_sum);
    gbti_grad_stats left = gbti_grad_stats_of(left_sum, scales);
    gbti_grad_stats right = gbti_grad_stats_of(right_sum, scales);
    gbti_child_weights weights = gbti_pooled_weights(params, scales, parent, left, right, monotone);
    gbti_search_node left_child = {left_sum, parent->bounds, weights.left,
                                   gbti_leaf_score(params, left, weights.left)};
    gbti_search_node right_child = {right_sum, parent->bounds, weights.right,
                                    gbti_leaf_score(params, right, weights.right)};
    children[0] = left_child;
    children[1] = right_child;
    gbti_bound_children(monotone, children);
}

/* Categories are ordered by the dot product of their weights with the node's, both without bounds.
 * This is one output's term. */
GBTI_HOST_DEVICE double gbti_category_term(const gbti_tree_params *params, gbti_scales scales,
                                           gbti_gradient_sum node_sum,
                                           gbti_gradient_sum category_sum) {
    return gbti_mul(
        gbti_leaf_weight(params, gbti_grad_stats_of(node_sum, scales), gbti_no_bounds()),
        gbti_leaf_weight(params, gbti_grad_stats_of(category_sum, scales), gbti_no_bounds()));
}

/* In place of gbti_category_key. */
GBTI_HOST_DEVICE uint64_t gbti_vector_category_key(double dot_product, uint32_t code) {
    return (uint64_t)gbti_sort_key((float)dot_product) << 32 | code;
}
