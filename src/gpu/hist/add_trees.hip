/* Adding trees to the margins of rows with raw values, from a device copy of the growing forest. */

/* The device copy of an append-only host array. Zero-initialise it. */
template <typename T>
struct gbti_mirror {
    T *items;
    size_t count, capacity;
};

template <typename T>
static T *gbti_update_mirror(gbti_gpu *gpu, gbti_mirror<T> *mirror, const T *host, size_t count) {
    if (count > mirror->capacity) {
        size_t capacity = gbti_max(count, 3 * mirror->capacity);
        T *larger = gbti_device_new<T>(gpu, capacity);
        gbti_device_copy(gpu, larger, mirror->items, mirror->count);
        gbti_gpu_release(gpu, mirror->items);
        *mirror = {larger, mirror->count, capacity};
    }
    if (gbti_gpu_ok(gpu) && count > mirror->count) {
        gbti_to_device(gpu, mirror->items + mirror->count, host + mirror->count,
                       count - mirror->count);
        mirror->count = count;
    }
    return mirror->items;
}

struct gbti_forest_mirror {
    gbti_mirror<gbti_node> nodes;
    gbti_mirror<uint32_t> sets;
    gbti_mirror<float> leaf_values;
};

/* Returns the trees in [first, end) as a forest on the device. Dropout changes tree weights, so the
 * tree headers are uploaded on each call, into `scratch`. `host` must not change until the next
 * wait. */
static gbti_forest gbti_mirror_forest(gbti_gpu *gpu, gbti_forest_mirror *mirror,
                                      gbti_scratch *scratch, const gbti_forest *host, size_t first,
                                      size_t end) {
    gbti_forest forest = *host;
    forest.tree_count = end - first;
    forest.trees = scratch->clone(host->trees + first, forest.tree_count);
    forest.nodes = gbti_update_mirror(gpu, &mirror->nodes, host->nodes, host->node_count);
    forest.stats = nullptr;
    forest.sets = gbti_update_mirror(gpu, &mirror->sets, host->sets, host->set_words);
    forest.leaf_values =
        gbti_update_mirror(gpu, &mirror->leaf_values, host->leaf_values, host->leaf_value_count);
    return forest;
}

/* Returns the leaf of a row whose values come from value_of(feature). */
template <typename ValueOf>
GBTI_DEVICE uint32_t gbti_find_leaf_with(const gbti_forest *forest, const gbti_tree *tree,
                                         ValueOf value_of) {
    const gbti_node *nodes = forest->nodes + tree->first_node;
    uint32_t id = 0;
    while (nodes[id].left) {
        const gbti_node *node = &nodes[id];
        float value = value_of(gbti_node_feature(node));
        id = node->left + gbti_goes_right(node, forest->sets, value);
    }
    return id;
}

GBTI_KERNEL void gbti_add_trees_kernel(gbti_forest forest, gbti_hip_matrix x,
                                       gbti_hip_dataset set) {
    for (size_t row : gbti_grid_items(x.rows)) {
        for (size_t i = 0; i < forest.tree_count; i++) {
            const gbti_tree *tree = &forest.trees[i];
            if (tree->weight != 0) {
                const uint32_t leaf = gbti_find_leaf_with(&forest, tree, [&](uint32_t feature) {
                    return gbti_value_at(&x, row, feature);
                });
                gbti_add_leaf(&forest, tree, leaf, tree->weight,
                              set.margins + row * set.objective.outputs);
            }
        }
    }
}
