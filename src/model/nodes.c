/* The public accessors for trees and nodes. */

GBT_API gbt_tree gbt_model_tree(const gbt_model *model, size_t index) {
    gbt_tree result;
    memset(&result, 0, sizeof result);
    if (model && index < model->forest.tree_count) {
        const gbti_tree *tree = &model->forest.trees[index];
        result.node_count = tree->node_count;
        result.depth = tree->depth;
        result.output = tree->output;
        result.leaf_size = tree->leaf_size;
        result.weight = tree->weight;
    }
    return result;
}

static void gbti_describe_split(const gbti_forest *forest, size_t node_index, gbt_node *result) {
    const gbti_node *node = &forest->nodes[node_index];
    result->left = node->left;
    result->right = node->left + 1;
    result->feature = gbti_node_feature(node);
    result->missing_left = (node->test & GBTI_MISSING_LEFT) != 0;
    if (node->test & GBTI_CATEGORY_SPLIT) {
        result->category_words = forest->sets[node->extra];
        result->categories = forest->sets + node->extra + 1;
    } else {
        result->zero_is_missing = (node->test & GBTI_ZERO_IS_MISSING) != 0;
        result->threshold = node->value;
        result->exact_threshold = gbti_exact_threshold(forest, node_index);
    }
}

GBT_API gbt_node gbt_model_node(const gbt_model *model, size_t tree, size_t index) {
    gbt_node result;
    memset(&result, 0, sizeof result);
    if (!model || index >= gbt_model_tree(model, tree).node_count) {
        return result;
    }
    const gbti_forest *forest = &model->forest;
    size_t node_index = forest->trees[tree].first_node + index;
    const gbti_node *node = &forest->nodes[node_index];
    if (node->left) {
        gbti_describe_split(forest, node_index, &result);
    } else {
        bool vector = forest->trees[tree].leaf_size > 1;
        result.values = vector ? forest->leaf_values + node->extra : &node->value;
    }
    result.gain = forest->stats[node_index].gain;
    result.cover = forest->stats[node_index].cover;
    return result;
}
