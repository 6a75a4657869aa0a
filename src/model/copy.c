/* Copying a model, or some of its rounds, into another. */

static gbt_status gbti_copy_node_extra(gbt_model *to, const gbti_forest *from,
                                       const gbti_tree *tree, gbti_node *node, gbt_error *error) {
    gbti_forest *forest = &to->forest;
    if (node->left && (node->test & GBTI_CATEGORY_SPLIT)) {
        const uint32_t *set = from->sets + node->extra;
        GBTI_TRY(gbti_forest_add_set(&to->heap, forest, node, set[0], error));
        memcpy(forest->sets + node->extra + 1, set + 1, set[0] * sizeof *set);
    } else if (!node->left && tree->leaf_size > 1) {
        const float *values = from->leaf_values + node->extra;
        GBTI_TRY(gbti_forest_add_leaf_vector(&to->heap, forest, node, tree->leaf_size, error));
        memcpy(forest->leaf_values + node->extra, values, tree->leaf_size * sizeof *values);
    }
    return GBT_OK;
}

static gbt_status gbti_model_copy_tree(gbt_model *to, const gbti_forest *from, size_t index,
                                       gbt_error *error) {
    gbti_forest *forest = &to->forest;
    const gbti_tree *tree = &from->trees[index];
    size_t first = forest->node_count;
    GBTI_TRY(gbti_forest_add_tree(&to->heap, forest, tree->node_count, error));
    forest->trees[forest->tree_count - 1] = *tree;
    forest->trees[forest->tree_count - 1].first_node = first;
    for (uint32_t id = 0; id < tree->node_count; id++) {
        forest->nodes[first + id] = from->nodes[tree->first_node + id];
        forest->stats[first + id] = from->stats[tree->first_node + id];
        GBTI_TRY(gbti_copy_node_extra(to, from, tree, &forest->nodes[first + id], error));
    }
    return gbti_copy_exact_thresholds(&to->heap, forest, from, tree, error);
}

/* Appends the rounds from `first` to before `end`. */
static gbt_status gbti_model_copy_rounds(gbt_model *to, const gbt_model *from, size_t first,
                                         size_t end, gbt_error *error) {
    for (size_t round = first; round < end; round++) {
        size_t last = gbti_round_start(from, round + 1);
        for (size_t tree = gbti_round_start(from, round); tree < last; tree++) {
            GBTI_TRY(gbti_model_copy_tree(to, &from->forest, tree, error));
        }
        GBTI_TRY(gbti_model_end_round(to, to->forest.tree_count, error));
    }
    return GBT_OK;
}

static inline size_t gbti_coefficient_count(const gbt_model *model) {
    return (model->schema.feature_count + 1) * model->objective.outputs;
}

/* Copies all but the rounds into a fresh model. */
static gbt_status gbti_model_copy_without_rounds(gbt_model *to, const gbt_model *from,
                                                 gbt_error *error) {
    to->schema = from->schema;
    to->objective = from->objective;
    to->conventions = from->conventions;
    to->parallel_trees = from->parallel_trees;
    GBTI_TRY(gbti_schema_own(&to->heap, &to->schema, error));
    to->base_scores = from->base_scores;
    GBTI_TRY(GBTI_DUPLICATE(&to->heap, to->base_scores, from->objective.outputs, error));
    to->coefficients = from->coefficients;
    GBTI_TRY(GBTI_DUPLICATE(&to->heap, to->coefficients, gbti_coefficient_count(from), error));
    for (size_t i = 0; i < from->attribute_count; i++) {
        const gbt_attribute *attribute = &from->attributes[i];
        GBTI_TRY(gbti_model_set_attribute(to, attribute->name, attribute->value, error));
    }
    return GBT_OK;
}

/* A shallow copy borrows everything but the list of attributes, so that one part of a model can be
 * changed without copying the rest. It cannot predict. Destroy its heap afterwards, also on
 * failure. */
static gbt_status gbti_begin_shallow_copy(gbt_model *copy, const gbt_model *model, gbti_heap *outer,
                                          gbt_error *error) {
    *copy = *model;
    copy->heap = gbti_heap_within(outer);
    return GBTI_DUPLICATE(&copy->heap, copy->attributes, copy->attribute_count, error);
}

/* Copies the base scores, trees and leaves of a shallow copy, so that they can be changed. */
static gbt_status gbti_unshare_model_values(gbt_model *copy, gbt_error *error) {
    gbti_heap *heap = &copy->heap;
    gbti_forest *forest = &copy->forest;
    GBTI_TRY(GBTI_DUPLICATE(heap, copy->base_scores, copy->objective.outputs, error));
    GBTI_TRY(GBTI_DUPLICATE(heap, copy->round_ends, copy->round_count, error));
    GBTI_TRY(GBTI_DUPLICATE(heap, forest->trees, forest->tree_count, error));
    GBTI_TRY(GBTI_DUPLICATE(heap, forest->nodes, forest->node_count, error));
    GBTI_TRY(GBTI_DUPLICATE(heap, forest->stats, forest->node_count, error));
    return GBTI_DUPLICATE(heap, forest->leaf_values, forest->leaf_value_count, error);
}
