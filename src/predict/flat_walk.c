/* Taking a row through a flat model, where it lies. */

static inline bool gbti_flat_goes_right(const gbti_flat *flat, const gbti_node *node, float value) {
    if (node->test & GBTI_CATEGORY_SPLIT && !gbti_is_missing(value)) {
        return value >= 0 && value < GBTI_CATEGORY_LIMIT &&
               gbti_flat_set_has(gbti_flat_set_of(flat, node), (uint32_t)value);
    }
    return gbti_number_goes_right(node, value);
}

/* Returns the number of the leaf. */
static uint32_t gbti_flat_find_leaf(const gbti_flat *flat, const gbti_tree *tree, const float *row,
                                    gbti_node *leaf) {
    for (uint32_t id = 0;;) {
        gbti_node node = gbti_flat_node(flat, tree->first_node + id);
        if (!node.left) {
            *leaf = node;
            return id;
        }
        id = node.left + gbti_flat_goes_right(flat, &node, row[gbti_node_feature(&node)]);
    }
}

static void gbti_flat_find_leaves(const gbti_flat *flat, const gbti_request *request,
                                  const float *row, float *leaves) {
    for (size_t t = request->first_tree; t < request->end_tree; t++) {
        gbti_tree tree = gbti_flat_tree(flat, t);
        gbti_node leaf;
        *leaves++ = (float)gbti_flat_find_leaf(flat, &tree, row, &leaf);
    }
}

static void gbti_flat_add_trees(const gbti_flat *flat, const gbti_request *request,
                                const float *row, gbti_margin_span margins) {
    for (size_t t = request->first_tree; t < request->end_tree; t++) {
        gbti_tree tree = gbti_flat_tree(flat, t);
        size_t first = gbti_max(tree.output, margins.first);
        size_t end = gbti_min(tree.output + tree.leaf_size, margins.first + margins.count);
        if (first >= end) {
            continue;
        }
        gbti_node leaf;
        gbti_flat_find_leaf(flat, &tree, row, &leaf);
        for (size_t k = first; k < end; k++) {
            float value = tree.leaf_size > 1 ? gbti_flat_extra(flat, leaf.extra, k) : leaf.value;
            margins.values[k - margins.first] += gbti_mulf(value, tree.weight);
        }
    }
}

/* In the order of gbti_add_linear. */
static void gbti_flat_add_linear(const gbti_flat *flat, const float *row,
                                 gbti_margin_span margins) {
    size_t features = flat->header[GBTI_FLAT_FEATURES];
    size_t outputs = flat->header[GBTI_FLAT_OUTPUTS];
    for (size_t k = 0; k < margins.count; k++) {
        size_t offset = (margins.first + k) * GBTI_WORD_SIZE;
        margins.values[k] += gbti_flat_extra(flat, offset, features * outputs);
        for (size_t f = 0; f < features; f++) {
            if (!gbti_is_missing(row[f])) {
                margins.values[k] += gbti_mulf(row[f], gbti_flat_extra(flat, offset, f * outputs));
            }
        }
    }
}

static void gbti_flat_add_margins(const gbti_flat *flat, const gbti_request *request,
                                  const float *row, gbti_margin_span margins) {
    if (gbti_flat_is(flat, GBTI_FLAT_IS_LINEAR)) {
        gbti_flat_add_linear(flat, row, margins);
    } else {
        gbti_flat_add_trees(flat, request, row, margins);
    }
}
