/* Walking the trees for one row. */

static void gbti_add_leaf_to_span(const gbti_forest *forest, const gbti_tree *tree, uint32_t leaf,
                                  gbti_margin_span margins) {
    const gbti_node *node = &forest->nodes[tree->first_node + leaf];
    if (tree->leaf_size > 1) {
        const float *values = forest->leaf_values + node->extra + margins.first;
        for (size_t k = 0; k < margins.count; k++) {
            margins.values[k] += gbti_mulf(values[k], tree->weight);
        }
    } else if (tree->output - margins.first < margins.count) {
        margins.values[tree->output - margins.first] += gbti_mulf(node->value, tree->weight);
    }
}

static void gbti_add_trees_to_row(const gbt_model *model, size_t first, size_t end,
                                  const float *row, gbti_margin_span margins) {
    for (size_t t = first; t < end; t++) {
        const gbti_tree *tree = &model->forest.trees[t];
        gbti_add_leaf_to_span(&model->forest, tree, gbti_find_leaf(&model->forest, tree, row),
                              margins);
    }
}

static void gbti_find_row_leaves(const gbt_model *model, size_t first, size_t end, const float *row,
                                 float *leaves) {
    for (size_t t = first; t < end; t++) {
        leaves[t - first] = (float)gbti_find_leaf(&model->forest, &model->forest.trees[t], row);
    }
}
