/* A slow and obvious grower. It has no stored bins, subtraction, filter or threads: each node goes
 * through all rows, and weighs every candidate of rules/tree/split.h by the exact rule. */
#ifndef TESTS_PLAIN_GROWER_H
#define TESTS_PLAIN_GROWER_H

#include "plain_cuts.h"

#define PLAIN_MOST_BINS 1024
#define PLAIN_MOST_OUTPUTS 4
#define PLAIN_MOST_FEATURES 64

/* One for each output of the tree. */
typedef struct plain_sums {
    gbti_gradient_sum of[PLAIN_MOST_OUTPUTS];
} plain_sums;

typedef struct plain_node {
    gbti_search_node search[PLAIN_MOST_OUTPUTS];
    uint32_t depth;
    uint64_t stream;
    uint32_t parent_feature, interaction_mask;

    gbti_split_candidate best;
    plain_sums left_sums;
    uint32_t position;
    bool goes_right[PLAIN_MOST_BINS + 1]; /* by bin, and then for missing */
    uint32_t left;
} plain_node;

typedef struct plain_tree {
    const gbti_job *job;
    gbti_constraints constraints;
    const gbti_cuts *cuts;
    const gbti_tree_config *config;
    size_t rows;
    uint32_t outputs;
    gbti_scales scales[PLAIN_MOST_OUTPUTS];
    plain_sums *units; /* by row */
    uint32_t *node_of; /* by row */
    plain_node *nodes;
    uint32_t node_count;
} plain_tree;

/* One feature in one node. */
typedef struct plain_feature {
    uint32_t number, bins;
    plain_sums sums[PLAIN_MOST_BINS + 1];
    uint64_t sorted[PLAIN_MOST_BINS];
} plain_feature;

static void plain_add(const plain_tree *tree, plain_sums *sums, const plain_sums *more) {
    for (uint32_t k = 0; k < tree->outputs; k++) {
        sums->of[k] = gbti_sum_of_gradients(sums->of[k], more->of[k]);
    }
}

static int plain_direction(const plain_tree *tree, uint32_t feature) {
    return tree->constraints.monotone ? tree->constraints.monotone[feature] : 0;
}

static uint32_t plain_bin_count(const plain_tree *tree, size_t feature) {
    return (uint32_t)(tree->cuts->starts[feature + 1] - tree->cuts->starts[feature]);
}

static uint32_t plain_bin(const plain_tree *tree, size_t row, size_t feature) {
    float value = value_at(&tree->job->dataset->x, row, feature);
    uint32_t bins = plain_bin_count(tree, feature);
    if (gbti_is_missing(value)) {
        return bins;
    }
    if (tree->job->category_limits[feature] > 0) {
        return (uint32_t)value;
    }
    return gbti_find_bin(tree->cuts->values + tree->cuts->starts[feature], bins, value);
}

static float plain_gain(const plain_tree *tree, const plain_node *node, uint32_t feature,
                        const plain_sums *left) {
    const gbti_tree_params *params = &tree->config->params;
    int monotone = plain_direction(tree, feature);
    if (tree->outputs == 1) {
        return gbti_split_gain(params, tree->scales[0], node->search, left->of[0], monotone);
    }
    gbti_vector_split split = {0, 0, 0};
    for (uint32_t k = 0; k < tree->outputs; k++) {
        gbti_add_output_to_split(params, tree->scales[k], &node->search[k], left->of[k], monotone,
                                 &split);
    }
    return gbti_vector_split_gain(params, split, tree->outputs);
}

static void plain_try(const plain_tree *tree, plain_node *node, const plain_feature *feature,
                      uint32_t order) {
    const gbti_tree_params *params = &tree->config->params;
    bool categorical = tree->job->category_limits[feature->number] > 0;
    gbti_cut_point point = gbti_cut_point_of(params, categorical, feature->bins, order);
    bool goes_right[PLAIN_MOST_BINS + 1];
    for (uint32_t i = 0; i < feature->bins; i++) {
        if (!categorical) {
            goes_right[i] = i >= point.position;
        } else if (gbti_splits_one_hot(params, feature->bins)) {
            goes_right[i] = i == point.position;
        } else {
            goes_right[(uint32_t)feature->sorted[i]] = i < point.position;
        }
    }
    goes_right[feature->bins] = !point.missing_left;
    plain_sums left = {{{0, 0}}};
    for (uint32_t bin = 0; bin <= feature->bins; bin++) {
        if (!goes_right[bin]) {
            plain_add(tree, &left, &feature->sums[bin]);
        }
    }
    gbti_split_candidate candidate = {plain_gain(tree, node, feature->number, &left),
                                      feature->number, order, left.of[0]};
    if (gbti_is_better_split(&candidate, &node->best)) {
        node->best = candidate;
        node->left_sums = left;
        node->position = point.position;
        memcpy(node->goes_right, goes_right, feature->bins + 1);
    }
}

static int compare_keys(const void *a, const void *b) {
    uint64_t first = *(const uint64_t *)a;
    uint64_t second = *(const uint64_t *)b;
    return (first > second) - (first < second);
}

static void plain_sort_categories(const plain_tree *tree, const plain_node *node,
                                  plain_feature *feature) {
    const gbti_tree_params *params = &tree->config->params;
    for (uint32_t code = 0; code < feature->bins; code++) {
        const gbti_gradient_sum *sums = feature->sums[code].of;
        double dot_product = 0;
        for (uint32_t k = 0; k < tree->outputs; k++) {
            dot_product +=
                gbti_category_term(params, tree->scales[k], node->search[k].sum, sums[k]);
        }
        feature->sorted[code] = tree->outputs == 1
                                    ? gbti_category_key(params, tree->scales[0], sums[0], code)
                                    : gbti_vector_category_key(dot_product, code);
    }
    qsort(feature->sorted, feature->bins, sizeof *feature->sorted, compare_keys);
}

static void plain_search(const plain_tree *tree, uint32_t id, uint32_t number) {
    const gbti_tree_params *params = &tree->config->params;
    plain_feature feature;
    feature.number = number;
    feature.bins = plain_bin_count(tree, number);
    uint32_t bins = feature.bins;
    GBT_ASSERT(bins <= PLAIN_MOST_BINS);
    memset(feature.sums, 0, (bins + 1) * sizeof *feature.sums);
    for (size_t row = 0; row < tree->rows; row++) {
        if (tree->node_of[row] == id) {
            plain_add(tree, &feature.sums[plain_bin(tree, row, number)], &tree->units[row]);
        }
    }
    uint32_t steps = bins;
    bool second_scan = false;
    for (uint32_t k = 0; k < tree->outputs; k++) {
        second_scan = second_scan || !gbti_gradient_sum_is_zero(feature.sums[bins].of[k]);
    }
    if (tree->job->category_limits[number] > 0) {
        steps = gbti_splits_one_hot(params, bins) ? bins : gbti_partition_steps(params, bins);
        second_scan = true;
        plain_sort_categories(tree, &tree->nodes[id], &feature);
    }
    for (uint32_t i = 0; i < steps; i++) {
        plain_try(tree, &tree->nodes[id], &feature, i);
        if (second_scan) {
            plain_try(tree, &tree->nodes[id], &feature, bins + i);
        }
    }
}

static void plain_examine(const plain_tree *tree, uint32_t id) {
    const plain_node *node = &tree->nodes[id];
    const gbti_feature_sampling *sampling = &tree->config->features;
    const float *weights = tree->constraints.feature_weights;
    uint64_t keys[PLAIN_MOST_FEATURES];
    uint32_t sample[PLAIN_MOST_FEATURES];
    if (tree->config->max_depth > 0 && node->depth == tree->config->max_depth) {
        return;
    }
    gbti_sample_features(sampling->features, sampling->tree_count, sampling->level_count,
                         gbti_draw(sampling->level_rng_key, node->depth), weights, keys, sample);
    gbti_sample_features(sample, sampling->level_count, sampling->node_count, node->stream, weights,
                         keys, sample);
    for (uint32_t i = 0; i < sampling->node_count; i++) {
        if (gbti_may_interact(tree->constraints.interactions, &node->interaction_mask,
                              node->parent_feature, sample[i])) {
            plain_search(tree, id, sample[i]);
        }
    }
}

static void plain_split(plain_tree *tree, uint32_t id) {
    plain_node *node = &tree->nodes[id];
    plain_node *children = &tree->nodes[tree->node_count];
    uint32_t feature = node->best.feature;
    node->left = tree->node_count;
    tree->node_count += 2;
    for (size_t row = 0; row < tree->rows; row++) {
        if (tree->node_of[row] == id) {
            tree->node_of[row] = node->left + node->goes_right[plain_bin(tree, row, feature)];
        }
    }
    for (uint32_t k = 0; k < tree->outputs; k++) {
        gbti_search_node made[2];
        (tree->outputs == 1 ? gbti_make_children : gbti_make_pooled_children)(
            &tree->config->params, tree->scales[k], &node->search[k], node->left_sums.of[k],
            plain_direction(tree, feature), made);
        children[0].search[k] = made[0];
        children[1].search[k] = made[1];
    }
    for (uint32_t side = 0; side < 2; side++) {
        children[side].depth = node->depth + 1;
        children[side].stream = gbti_child_rng_key(node->stream, side == 1);
        children[side].parent_feature = feature;
        gbti_narrow_interactions(tree->constraints.interactions, &node->interaction_mask, feature,
                                 &children[side].interaction_mask);
        plain_examine(tree, node->left + side);
    }
}

/* Gives each row's factor from sampling. Free the result. */
static float *plain_sample(const plain_tree *tree, const gbti_gradient_pair *gradients) {
    const gbti_row_sampling *sampling = &tree->config->rows;
    float *factors = (float *)calloc(tree->rows, sizeof *factors);
    uint64_t buckets[GBTI_NORM_BUCKETS] = {0};
    for (size_t row = 0; row < tree->rows; row++) {
        buckets[gbti_norm_bucket(gbti_gradient_norm(gradients + row, tree->outputs, tree->rows))]++;
    }
    float threshold = gbti_norm_threshold(buckets, tree->rows, sampling->share);
    for (size_t row = 0; row < tree->rows; row++) {
        float size = gbti_gradient_norm(gradients + row, tree->outputs, tree->rows);
        factors[row] = gbti_row_factor(sampling, row, size, threshold);
    }
    return factors;
}

static void plain_quantise(plain_tree *tree, uint32_t output, const gbti_gradient_pair *gradients,
                           const float *factors) {
    gbti_exponent_counts g = {{0}};
    gbti_exponent_counts h = {{0}};
    for (size_t row = 0; row < tree->rows; row++) {
        gbti_gradient_pair sampled = gbti_apply_row_weight(gradients[row], factors[row]);
        g.counts[gbti_exponent_field(sampled.g)]++;
        h.counts[gbti_exponent_field(sampled.h)]++;
    }
    gbti_scales scales = {gbti_choose_scale(&g), gbti_choose_scale(&h)};
    gbti_gradient_sum sum = {0, 0};
    for (size_t row = 0; row < tree->rows; row++) {
        tree->units[row].of[output] =
            gbti_quantise(gbti_apply_row_weight(gradients[row], factors[row]), scales);
        sum = gbti_sum_of_gradients(sum, tree->units[row].of[output]);
    }
    tree->scales[output] = scales;
    tree->nodes[0].search[output] =
        gbti_search_node_of(&tree->config->params, scales, sum, gbti_no_bounds());
}

/* The leaf to split next, or null. */
static const plain_node *plain_next_leaf(const plain_tree *tree) {
    const gbti_tree_config *config = tree->config;
    const plain_node *next = NULL;
    uint32_t leaves = 0;
    for (const plain_node *node = tree->nodes; node < tree->nodes + tree->node_count; node++) {
        leaves += !node->left;
        if (!node->left && gbti_worth_splitting(&config->params, node->best.gain) &&
            (!next || (config->best_first && node->best.gain > next->best.gain))) {
            next = node;
        }
    }
    return leaves == config->max_leaves ? NULL : next;
}

static plain_tree plain_grow(const gbti_job *job, gbti_constraints constraints,
                             const gbti_cuts *cuts, const gbti_tree_config *config,
                             const gbti_gradient_pair *gradients) {
    GBT_ASSERT(config->leaf_size <= PLAIN_MOST_OUTPUTS && job->features <= PLAIN_MOST_FEATURES);
    plain_tree tree;
    memset(&tree, 0, sizeof tree);
    tree.job = job;
    tree.constraints = constraints;
    tree.cuts = cuts;
    tree.config = config;
    tree.rows = job->dataset->x.rows;
    tree.outputs = config->leaf_size;
    tree.units = (plain_sums *)calloc(tree.rows, sizeof *tree.units);
    tree.node_of = (uint32_t *)calloc(tree.rows, sizeof *tree.node_of);
    tree.nodes = (plain_node *)calloc(2 * tree.rows, sizeof *tree.nodes);
    gradients += config->output * tree.rows;
    float *factors = plain_sample(&tree, gradients);
    for (uint32_t k = 0; k < tree.outputs; k++) {
        plain_quantise(&tree, k, gradients + k * tree.rows, factors);
    }
    free(factors);
    tree.node_count = 1;
    tree.nodes[0].stream = config->features.root_rng_key;
    tree.nodes[0].parent_feature = GBTI_NO_FEATURE;
    tree.nodes[0].interaction_mask = UINT32_MAX;
    plain_examine(&tree, 0);
    for (const plain_node *next = plain_next_leaf(&tree); next; next = plain_next_leaf(&tree)) {
        plain_split(&tree, (uint32_t)(next - tree.nodes));
    }
    return tree;
}

static void plain_tree_free(plain_tree *tree) {
    free(tree->units);
    free(tree->node_of);
    free(tree->nodes);
}

#endif
