/* Predicts a row one node at a time. This serves every view, whose nodes are read in place, and
 * those rows of a loaded model that the kernels cannot read. */

static inline gbti_tree gbti_tree_at(const gbt_model *model, size_t index) {
    return gbti_is_view(model) ? gbti_flat_tree(&model->flat, index) : model->forest.trees[index];
}

static inline gbti_node gbti_node_at(const gbt_model *model, size_t index) {
    return gbti_is_view(model) ? gbti_flat_node(&model->flat, index) : model->forest.nodes[index];
}

static inline float gbti_vector_leaf_at(const gbt_model *model, const gbti_node *leaf,
                                        size_t output) {
    return gbti_is_view(model) ? gbti_flat_extra(&model->flat, leaf->extra, output)
                               : model->forest.leaf_values[leaf->extra + output];
}

/* The bias is stored as the feature after the last. */
static inline float gbti_coefficient_at(const gbt_model *model, size_t feature, size_t output) {
    size_t index = feature * model->objective.outputs + output;
    return gbti_is_view(model) ? gbti_flat_extra(&model->flat, 0, index)
                               : model->coefficients[index];
}

static inline bool gbti_model_goes_right(const gbt_model *model, const gbti_node *node,
                                         float value) {
    if (!gbti_is_view(model)) {
        return gbti_goes_right(node, model->forest.sets, value);
    }
    if (node->test & GBTI_CATEGORY_SPLIT && !gbti_is_missing(value)) {
        return gbti_is_code(value, node->test) &&
               gbti_flat_set_has(gbti_flat_set_of(&model->flat, node), (uint32_t)value);
    }
    return gbti_number_goes_right(node, value);
}

/* Returns the leaf's index in its tree. */
static uint32_t gbti_find_row_leaf(const gbti_row *row, const gbti_tree *tree, gbti_node *leaf) {
    for (uint32_t id = 0;;) {
        gbti_node node = gbti_node_at(row->model, tree->first_node + id);
        if (!node.left) {
            *leaf = node;
            return id;
        }
        float value = gbti_value_for_split(row, tree, id, &node);
        id = node.left + gbti_model_goes_right(row->model, &node, value);
    }
}

static void gbti_leaves_node_by_node(const gbti_row *row, const gbti_request *request,
                                     float *leaves) {
    for (size_t t = request->first_tree; t < request->end_tree; t++) {
        gbti_tree tree = gbti_tree_at(row->model, t);
        gbti_node leaf;
        *leaves++ = (float)gbti_find_row_leaf(row, &tree, &leaf);
    }
}

static void gbti_add_trees_node_by_node(const gbti_row *row, const gbti_request *request,
                                        gbti_margin_span margins) {
    for (size_t t = request->first_tree; t < request->end_tree; t++) {
        gbti_tree tree = gbti_tree_at(row->model, t);
        size_t first = gbti_max(tree.output, margins.first);
        size_t end = gbti_min(tree.output + tree.leaf_size, margins.first + margins.count);
        if (first >= end) {
            continue;
        }
        gbti_node leaf;
        gbti_find_row_leaf(row, &tree, &leaf);
        for (size_t k = first; k < end; k++) {
            float value =
                tree.leaf_size > 1 ? gbti_vector_leaf_at(row->model, &leaf, k) : leaf.value;
            margins.values[k - margins.first] += gbti_mulf(value, tree.weight);
        }
    }
}

/* Adds in the same order as gbti_add_linear, so the bits are the same. */
static void gbti_add_terms_one_by_one(const gbti_row *row, gbti_margin_span margins) {
    const gbt_model *model = row->model;
    size_t features = model->schema.feature_count;
    for (size_t k = 0; k < margins.count; k++) {
        size_t output = margins.first + k;
        margins.values[k] += gbti_coefficient_at(model, features, output);
        for (size_t f = 0; f < features; f++) {
            float value = gbti_row_value(row, f);
            if (!gbti_is_missing(value)) {
                margins.values[k] += gbti_mulf(value, gbti_coefficient_at(model, f, output));
            }
        }
    }
}

static void gbti_margins_node_by_node(const gbti_row *row, const gbti_request *request,
                                      gbti_margin_span margins) {
    if (gbt_model_is_linear(row->model)) {
        gbti_add_terms_one_by_one(row, margins);
    } else {
        gbti_add_trees_node_by_node(row, request, margins);
    }
}
