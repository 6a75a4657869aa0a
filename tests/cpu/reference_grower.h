/* A slow and simple reference grower. It has no stored bins, subtraction, gain bounds or threads:
 * each node reads all rows, and computes the exact gain of every candidate in
 * rules/tree/split.h. */
#ifndef TESTS_REFERENCE_GROWER_H
#define TESTS_REFERENCE_GROWER_H

#include "reference_cuts.h"

#define REFERENCE_MAX_BINS 1024
#define REFERENCE_MAX_OUTPUTS 4
#define REFERENCE_MAX_FEATURES 64

/* One for each output of the tree. */
typedef struct reference_sums {
    gbti_gradient_sum of[REFERENCE_MAX_OUTPUTS];
} reference_sums;

typedef struct reference_node {
    gbti_search_node search[REFERENCE_MAX_OUTPUTS];
    uint32_t depth;
    uint64_t rng_key;
    uint32_t parent_feature, interaction_mask;

    gbti_split_candidate best;
    reference_sums left_sums;
    uint32_t position;
    bool goes_right[REFERENCE_MAX_BINS + 1]; /* by bin, and then for missing */
    uint32_t left;
} reference_node;

typedef struct reference_tree {
    const gbti_job *job;
    gbti_constraints constraints;
    const gbti_cuts *cuts;
    const gbti_tree_config *config;
    size_t rows;
    uint32_t outputs;
    gbti_scales scales[REFERENCE_MAX_OUTPUTS];
    reference_sums *quantised; /* by row */
    uint32_t *node_of;         /* by row */
    reference_node *nodes;
    uint32_t node_count;
} reference_tree;

/* One feature in one node. */
typedef struct reference_feature {
    uint32_t number, bins;
    reference_sums sums[REFERENCE_MAX_BINS + 1];
    uint64_t sorted[REFERENCE_MAX_BINS];
} reference_feature;

static void reference_add(const reference_tree *tree, reference_sums *sums,
                          const reference_sums *more) {
    for (uint32_t k = 0; k < tree->outputs; k++) {
        sums->of[k] = gbti_sum_of_gradients(sums->of[k], more->of[k]);
    }
}

static int reference_direction(const reference_tree *tree, uint32_t feature) {
    return tree->constraints.monotone ? tree->constraints.monotone[feature] : 0;
}

static uint32_t reference_bin_count(const reference_tree *tree, size_t feature) {
    return (uint32_t)(tree->cuts->starts[feature + 1] - tree->cuts->starts[feature]);
}

static uint32_t reference_bin(const reference_tree *tree, size_t row, size_t feature) {
    float value = value_at(&tree->job->dataset->x, row, feature);
    uint32_t bins = reference_bin_count(tree, feature);
    if (gbti_is_missing(value)) {
        return bins;
    }
    if (tree->job->category_limits[feature] > 0) {
        return (uint32_t)value;
    }
    return gbti_find_bin(tree->cuts->values + tree->cuts->starts[feature], bins, value);
}

static float reference_gain(const reference_tree *tree, const reference_node *node,
                            uint32_t feature, const reference_sums *left) {
    const gbti_tree_params *params = &tree->config->params;
    int monotone = reference_direction(tree, feature);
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

static void reference_try(const reference_tree *tree, reference_node *node,
                          const reference_feature *feature, uint32_t order) {
    const gbti_tree_params *params = &tree->config->params;
    bool categorical = tree->job->category_limits[feature->number] > 0;
    gbti_cut_point point = gbti_cut_point_of(params, categorical, feature->bins, order);
    bool goes_right[REFERENCE_MAX_BINS + 1];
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
    reference_sums left = {{{0, 0}}};
    for (uint32_t bin = 0; bin <= feature->bins; bin++) {
        if (!goes_right[bin]) {
            reference_add(tree, &left, &feature->sums[bin]);
        }
    }
    gbti_split_candidate candidate = {reference_gain(tree, node, feature->number, &left),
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

static void reference_sort_categories(const reference_tree *tree, const reference_node *node,
                                      reference_feature *feature) {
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

static void reference_search(const reference_tree *tree, uint32_t id, uint32_t number) {
    const gbti_tree_params *params = &tree->config->params;
    reference_feature feature;
    feature.number = number;
    feature.bins = reference_bin_count(tree, number);
    uint32_t bins = feature.bins;
    GBT_ASSERT(bins <= REFERENCE_MAX_BINS);
    memset(feature.sums, 0, (bins + 1) * sizeof *feature.sums);
    for (size_t row = 0; row < tree->rows; row++) {
        if (tree->node_of[row] == id) {
            reference_add(tree, &feature.sums[reference_bin(tree, row, number)],
                          &tree->quantised[row]);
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
        reference_sort_categories(tree, &tree->nodes[id], &feature);
    }
    for (uint32_t i = 0; i < steps; i++) {
        reference_try(tree, &tree->nodes[id], &feature, i);
        if (second_scan) {
            reference_try(tree, &tree->nodes[id], &feature, bins + i);
        }
    }
}

static void reference_evaluate_node(const reference_tree *tree, uint32_t id) {
    const reference_node *node = &tree->nodes[id];
    const gbti_feature_sampling *sampling = &tree->config->features;
    const float *weights = tree->constraints.feature_weights;
    uint64_t keys[REFERENCE_MAX_FEATURES];
    uint32_t sample[REFERENCE_MAX_FEATURES];
    if (tree->config->max_depth > 0 && node->depth == tree->config->max_depth) {
        return;
    }
    gbti_sample_features(sampling->features, sampling->tree_count, sampling->level_count,
                         gbti_draw(sampling->level_rng_key, node->depth), weights, keys, sample);
    gbti_sample_features(sample, sampling->level_count, sampling->node_count, node->rng_key,
                         weights, keys, sample);
    for (uint32_t i = 0; i < sampling->node_count; i++) {
        if (gbti_may_interact(tree->constraints.interactions, &node->interaction_mask,
                              node->parent_feature, sample[i])) {
            reference_search(tree, id, sample[i]);
        }
    }
}

static void reference_split(reference_tree *tree, uint32_t id) {
    reference_node *node = &tree->nodes[id];
    reference_node *children = &tree->nodes[tree->node_count];
    uint32_t feature = node->best.feature;
    node->left = tree->node_count;
    tree->node_count += 2;
    for (size_t row = 0; row < tree->rows; row++) {
        if (tree->node_of[row] == id) {
            tree->node_of[row] = node->left + node->goes_right[reference_bin(tree, row, feature)];
        }
    }
    for (uint32_t k = 0; k < tree->outputs; k++) {
        gbti_search_node made[2];
        (tree->outputs == 1 ? gbti_make_children : gbti_make_pooled_children)(
            &tree->config->params, tree->scales[k], &node->search[k], node->left_sums.of[k],
            reference_direction(tree, feature), made);
        children[0].search[k] = made[0];
        children[1].search[k] = made[1];
    }
    for (uint32_t side = 0; side < 2; side++) {
        children[side].depth = node->depth + 1;
        children[side].rng_key = gbti_child_rng_key(node->rng_key, side == 1);
        children[side].parent_feature = feature;
        gbti_narrow_interactions(tree->constraints.interactions, &node->interaction_mask, feature,
                                 &children[side].interaction_mask);
        reference_evaluate_node(tree, node->left + side);
    }
}

/* Returns each row's factor from sampling. Free the result. */
static float *reference_sample(const reference_tree *tree, const gbti_gradient_pair *gradients) {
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

static void reference_quantise(reference_tree *tree, uint32_t output,
                               const gbti_gradient_pair *gradients, const float *factors) {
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
        tree->quantised[row].of[output] =
            gbti_quantise(gbti_apply_row_weight(gradients[row], factors[row]), scales);
        sum = gbti_sum_of_gradients(sum, tree->quantised[row].of[output]);
    }
    tree->scales[output] = scales;
    tree->nodes[0].search[output] =
        gbti_search_node_of(&tree->config->params, scales, sum, gbti_no_bounds());
}

/* The leaf to split next, or null. */
static const reference_node *reference_next_leaf(const reference_tree *tree) {
    const gbti_tree_config *config = tree->config;
    const reference_node *next = NULL;
    uint32_t leaves = 0;
    for (const reference_node *node = tree->nodes; node < tree->nodes + tree->node_count; node++) {
        leaves += !node->left;
        if (!node->left && gbti_worth_splitting(&config->params, node->best.gain) &&
            (!next || (config->best_first && node->best.gain > next->best.gain))) {
            next = node;
        }
    }
    return leaves == config->max_leaves ? NULL : next;
}

static reference_tree reference_grow(const gbti_job *job, gbti_constraints constraints,
                                     const gbti_cuts *cuts, const gbti_tree_config *config,
                                     const gbti_gradient_pair *gradients) {
    GBT_ASSERT(config->leaf_size <= REFERENCE_MAX_OUTPUTS &&
               job->features <= REFERENCE_MAX_FEATURES);
    reference_tree tree;
    memset(&tree, 0, sizeof tree);
    tree.job = job;
    tree.constraints = constraints;
    tree.cuts = cuts;
    tree.config = config;
    tree.rows = job->dataset->x.rows;
    tree.outputs = config->leaf_size;
    tree.quantised = (reference_sums *)calloc(tree.rows, sizeof *tree.quantised);
    tree.node_of = (uint32_t *)calloc(tree.rows, sizeof *tree.node_of);
    tree.nodes = (reference_node *)calloc(2 * tree.rows, sizeof *tree.nodes);
    gradients += config->output * tree.rows;
    float *factors = reference_sample(&tree, gradients);
    for (uint32_t k = 0; k < tree.outputs; k++) {
        reference_quantise(&tree, k, gradients + k * tree.rows, factors);
    }
    free(factors);
    tree.node_count = 1;
    tree.nodes[0].rng_key = config->features.root_rng_key;
    tree.nodes[0].parent_feature = GBTI_NO_FEATURE;
    tree.nodes[0].interaction_mask = UINT32_MAX;
    reference_evaluate_node(&tree, 0);
    for (const reference_node *next = reference_next_leaf(&tree); next;
         next = reference_next_leaf(&tree)) {
        reference_split(&tree, (uint32_t)(next - tree.nodes));
    }
    return tree;
}

static void reference_tree_free(reference_tree *tree) {
    free(tree->quantised);
    free(tree->node_of);
    free(tree->nodes);
}

#endif
