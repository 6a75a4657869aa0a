/* Adding trees to a forest, and listing the members of its sets. */

/* Appends a scalar tree of weight 1 whose nodes are zeroed, for the caller to fill. */
static gbt_status gbti_forest_add_tree(gbti_heap *heap, gbti_forest *forest, uint32_t node_count,
                                       gbt_error *error) {
    size_t first = forest->node_count;
    GBTI_TRY(GBTI_RESERVE(heap, forest->trees, forest->tree_count + 1, error));
    GBTI_TRY(GBTI_RESERVE(heap, forest->nodes, first + node_count, error));
    GBTI_TRY(GBTI_RESERVE(heap, forest->stats, first + node_count, error));
    memset(forest->nodes + first, 0, node_count * sizeof *forest->nodes);
    memset(forest->stats + first, 0, node_count * sizeof *forest->stats);
    gbti_tree tree = {first, node_count, 0, 0, 1, 1};
    forest->trees[forest->tree_count++] = tree;
    forest->node_count += node_count;
    return GBT_OK;
}

static inline gbt_status gbti_check_extra_room(size_t used, size_t wanted, gbt_error *error) {
    if (wanted > UINT32_MAX - used) {
        return gbti_fail(error, GBT_ERROR_UNSUPPORTED,
                         "the model's category sets or leaf vectors would pass 16 GiB");
    }
    return GBT_OK;
}

/* Gives `node` an empty set of `words` words, which start at forest->sets + node->extra + 1. */
static gbt_status gbti_forest_add_set(gbti_heap *heap, gbti_forest *forest, gbti_node *node,
                                      uint32_t words, gbt_error *error) {
    size_t first = forest->set_words;
    GBTI_TRY(gbti_check_extra_room(first, (size_t)words + 1, error));
    GBTI_TRY(GBTI_RESERVE(heap, forest->sets, first + words + 1, error));
    forest->sets[first] = words;
    memset(forest->sets + first + 1, 0, words * sizeof *forest->sets);
    forest->set_words += (size_t)words + 1;
    node->test |= GBTI_CATEGORY_SPLIT;
    node->extra = (uint32_t)first;
    return GBT_OK;
}

/* Gives `leaf` room for `size` values, which start at forest->leaf_values + leaf->extra. */
static inline gbt_status gbti_forest_add_leaf_vector(gbti_heap *heap, gbti_forest *forest,
                                                     gbti_node *leaf, uint32_t size,
                                                     gbt_error *error) {
    size_t first = forest->leaf_value_count;
    GBTI_TRY(gbti_check_extra_room(first, size, error));
    GBTI_TRY(GBTI_RESERVE(heap, forest->leaf_values, first + size, error));
    forest->leaf_value_count += size;
    leaf->extra = (uint32_t)first;
    return GBT_OK;
}

static bool gbti_has_set(const gbti_node *node) {
    return node->left && node->test & GBTI_CATEGORY_SPLIT;
}

/* Advances `code` to the set's first member at or after it. Returns false if there is none. */
static bool gbti_next_in_set(const uint32_t *set, uint32_t *code) {
    while (*code / 32 < set[0] && !gbti_has_bit(set + 1, *code)) {
        *code = set[1 + *code / 32] >> *code % 32 ? *code + 1 : (*code / 32 + 1) * 32;
    }
    return *code / 32 < set[0];
}
