/* A slow and obvious grower. It has no bins, histograms, filter or threads: each node goes through
 * all rows, and weighs every candidate of rules/split.h by the exact rule. */
#ifndef TESTS_PLAIN_GROWER_H
#define TESTS_PLAIN_GROWER_H

#include "plain_cuts.h"

#define PLAIN_MOST_BINS 1024

typedef struct plain_node {
    gbti_search_node search;
    uint32_t depth;
    gbti_candidate best;
    uint32_t position;
    bool goes_right[PLAIN_MOST_BINS + 1]; /* by bin, and then for missing */
    uint32_t left;
} plain_node;

typedef struct plain_tree {
    const gbti_job *job;
    const gbti_cuts *cuts;
    const gbti_tree_plan *plan;
    size_t rows;
    gbti_scales scales;
    gbti_pair *pairs;  /* by row */
    uint32_t *node_of; /* by row */
    plain_node *nodes;
    uint32_t node_count;
} plain_tree;

/* One feature in one node. */
typedef struct plain_feature {
    uint32_t number, bins;
    gbti_pair sums[PLAIN_MOST_BINS + 1];
    uint64_t sorted[PLAIN_MOST_BINS];
} plain_feature;

static uint32_t plain_bin_count(const plain_tree *tree, size_t feature) {
    return (uint32_t)(tree->cuts->starts[feature + 1] - tree->cuts->starts[feature]);
}

static uint32_t plain_bin(const plain_tree *tree, size_t row, size_t feature) {
    float value = value_at(&tree->job->sets[0].x, row, feature);
    uint32_t bins = plain_bin_count(tree, feature);
    if (gbti_is_missing(value)) {
        return bins;
    }
    if (tree->job->category_limits[feature] > 0) {
        return (uint32_t)value;
    }
    return gbti_find_bin(tree->cuts->values + tree->cuts->starts[feature], bins, value);
}

static int compare_keys(const void *a, const void *b) {
    uint64_t first = *(const uint64_t *)a;
    uint64_t second = *(const uint64_t *)b;
    return (first > second) - (first < second);
}

static void plain_try(const plain_tree *tree, plain_node *node, const plain_feature *feature,
                      uint32_t order) {
    const gbti_tree_params *params = &tree->plan->params;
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
    gbti_candidate candidate = {0, feature->number, order, {0, 0}};
    for (uint32_t bin = 0; bin <= feature->bins; bin++) {
        if (!goes_right[bin]) {
            candidate.left_sum = gbti_pair_add(candidate.left_sum, feature->sums[bin]);
        }
    }
    candidate.gain = gbti_split_gain(params, tree->scales, &node->search, candidate.left_sum, 0);
    if (gbti_beats(&candidate, &node->best)) {
        node->best = candidate;
        node->position = point.position;
        memcpy(node->goes_right, goes_right, feature->bins + 1);
    }
}

static void plain_search(const plain_tree *tree, uint32_t id, uint32_t number) {
    const gbti_tree_params *params = &tree->plan->params;
    plain_feature feature;
    feature.number = number;
    feature.bins = plain_bin_count(tree, number);
    uint32_t bins = feature.bins;
    GBT_ASSERT(bins <= PLAIN_MOST_BINS);
    memset(feature.sums, 0, (bins + 1) * sizeof *feature.sums);
    for (size_t row = 0; row < tree->rows; row++) {
        if (tree->node_of[row] == id) {
            gbti_pair *sum = &feature.sums[plain_bin(tree, row, number)];
            *sum = gbti_pair_add(*sum, tree->pairs[row]);
        }
    }
    uint32_t steps = bins;
    bool second_scan = !gbti_pair_is_zero(feature.sums[bins]);
    if (tree->job->category_limits[number] > 0) {
        steps = gbti_splits_one_hot(params, bins) ? bins : gbti_partition_steps(params, bins);
        second_scan = true;
        for (uint32_t code = 0; code < bins; code++) {
            feature.sorted[code] =
                gbti_category_key(params, tree->scales, feature.sums[code], code);
        }
        qsort(feature.sorted, bins, sizeof *feature.sorted, compare_keys);
    }
    for (uint32_t i = 0; i < steps; i++) {
        plain_try(tree, &tree->nodes[id], &feature, i);
        if (second_scan) {
            plain_try(tree, &tree->nodes[id], &feature, bins + i);
        }
    }
}

static void plain_add_node(plain_tree *tree, gbti_search_node search, uint32_t depth) {
    uint32_t id = tree->node_count++;
    plain_node *node = &tree->nodes[id];
    memset(node, 0, sizeof *node);
    node->search = search;
    node->depth = depth;
    if (tree->plan->max_depth > 0 && depth == tree->plan->max_depth) {
        return;
    }
    for (uint32_t feature = 0; feature < tree->job->features; feature++) {
        plain_search(tree, id, feature);
    }
}

static void plain_split(plain_tree *tree, uint32_t id) {
    plain_node *node = &tree->nodes[id];
    node->left = tree->node_count;
    for (size_t row = 0; row < tree->rows; row++) {
        if (tree->node_of[row] == id) {
            tree->node_of[row] =
                node->left + node->goes_right[plain_bin(tree, row, node->best.feature)];
        }
    }
    gbti_search_node children[2];
    gbti_make_children(&tree->plan->params, tree->scales, &node->search, node->best.left_sum, 0,
                       children);
    plain_add_node(tree, children[0], node->depth + 1);
    plain_add_node(tree, children[1], node->depth + 1);
}

static gbti_pair plain_quantise(plain_tree *tree, const gbti_gradient *gradients) {
    gbti_magnitudes g = {{0}};
    gbti_magnitudes h = {{0}};
    for (size_t row = 0; row < tree->rows; row++) {
        g.counts[gbti_exponent_field(gradients[row].g)]++;
        h.counts[gbti_exponent_field(gradients[row].h)]++;
    }
    tree->scales.g = gbti_choose_scale(&g);
    tree->scales.h = gbti_choose_scale(&h);
    gbti_pair sum = {0, 0};
    for (size_t row = 0; row < tree->rows; row++) {
        tree->pairs[row] = gbti_quantise(gradients[row], tree->scales);
        sum = gbti_pair_add(sum, tree->pairs[row]);
    }
    return sum;
}

static plain_tree plain_grow(const gbti_job *job, const gbti_cuts *cuts, const gbti_tree_plan *plan,
                             const gbti_gradient *gradients) {
    plain_tree tree;
    memset(&tree, 0, sizeof tree);
    tree.job = job;
    tree.cuts = cuts;
    tree.plan = plan;
    tree.rows = job->sets[0].x.rows;
    tree.pairs = (gbti_pair *)calloc(tree.rows, sizeof *tree.pairs);
    tree.node_of = (uint32_t *)calloc(tree.rows, sizeof *tree.node_of);
    tree.nodes = (plain_node *)malloc(2 * tree.rows * sizeof *tree.nodes);
    gbti_pair sum = plain_quantise(&tree, gradients + plan->output * tree.rows);
    plain_add_node(&tree, gbti_search_node_of(&plan->params, tree.scales, sum, gbti_no_bounds()),
                   0);
    for (uint32_t id = 0; id < tree.node_count; id++) {
        if (gbti_worth_splitting(&plan->params, tree.nodes[id].best.gain)) {
            plain_split(&tree, id);
        }
    }
    return tree;
}

static void plain_tree_free(plain_tree *tree) {
    free(tree->pairs);
    free(tree->node_of);
    free(tree->nodes);
}

#endif
