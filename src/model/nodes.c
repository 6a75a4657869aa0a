/* Showing trees and their nodes to the caller. */

GBT_API gbt_tree gbt_model_tree(const gbt_model *model, size_t index) {
    gbt_tree shown;
    memset(&shown, 0, sizeof shown);
    if (model && index < model->forest.tree_count) {
        const gbti_tree *tree = &model->forest.trees[index];
        shown.node_count = tree->node_count;
        shown.depth = tree->depth;
        shown.output = tree->output;
        shown.leaf_size = tree->leaf_size;
        shown.weight = tree->weight;
    }
    return shown;
}

static void gbti_show_split(const gbti_forest *forest, size_t place, gbt_node *shown) {
    const gbti_node *node = &forest->nodes[place];
    shown->left = node->left;
    shown->right = node->left + 1;
    shown->feature = gbti_node_feature(node);
    shown->missing_left = (node->test & GBTI_MISSING_LEFT) != 0;
    if (node->test & GBTI_CATEGORY_SPLIT) {
        shown->category_words = forest->sets[node->extra];
        shown->categories = forest->sets + node->extra + 1;
    } else {
        shown->zero_is_missing = (node->test & GBTI_ZERO_IS_MISSING) != 0;
        shown->threshold = node->value;
        shown->exact_threshold = gbti_exact_threshold(forest, place);
    }
}

GBT_API gbt_node gbt_model_node(const gbt_model *model, size_t tree, size_t index) {
    gbt_node shown;
    memset(&shown, 0, sizeof shown);
    if (!model || index >= gbt_model_tree(model, tree).node_count) {
        return shown;
    }
    const gbti_forest *forest = &model->forest;
    size_t place = forest->trees[tree].first_node + index;
    const gbti_node *node = &forest->nodes[place];
    if (node->left) {
        gbti_show_split(forest, place, &shown);
    } else {
        bool vector = forest->trees[tree].leaf_size > 1;
        shown.values = vector ? forest->leaf_values + node->extra : &node->value;
    }
    shown.gain = forest->stats[place].gain;
    shown.cover = forest->stats[place].cover;
    return shown;
}
