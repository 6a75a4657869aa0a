/* Numbering the nodes of a peer's tree as the forest needs: children side by side, after their
 * parent. A tree that is already so keeps its numbers, since leaf predictions show them. */

#define GBTI_NO_CHILD UINT32_MAX

/* The arrays are indexed by the peer's numbers, and serve one tree after another. */
typedef struct gbti_tree_shape {
    uint32_t count;
    uint32_t *left, *right; /* from the reader; a leaf's left is GBTI_NO_CHILD */
    uint32_t *numbers;      /* ours, or GBTI_UNREACHED */
    uint32_t *queue;
} gbti_tree_shape;

GBTI_COLD
static gbt_status gbti_shape_resize(gbti_source *source, gbti_tree_shape *shape, uint32_t count) {
    GBTI_TRY(source->status);
    shape->count = count;
    GBTI_TRY(GBTI_RESERVE(&source->scratch, shape->left, count, source->error));
    GBTI_TRY(GBTI_RESERVE(&source->scratch, shape->right, count, source->error));
    GBTI_TRY(GBTI_RESERVE(&source->scratch, shape->numbers, count, source->error));
    return GBTI_RESERVE(&source->scratch, shape->queue, count, source->error);
}

/* Numbers the nodes level by level. Returns a node with a bad child, or GBTI_NO_CHILD. */
static uint32_t gbti_shape_walk(gbti_tree_shape *shape, bool *in_order) {
    for (uint32_t id = 0; id < shape->count; id++) {
        shape->numbers[id] = id == 0 ? 0 : GBTI_UNREACHED;
    }
    shape->queue[0] = 0;
    for (uint32_t done = 0, queued = 1; done < queued; done++) {
        uint32_t id = shape->queue[done];
        const uint32_t children[] = {shape->left[id], shape->right[id]};
        for (uint32_t side = 0; side < 2 && children[0] != GBTI_NO_CHILD; side++) {
            uint32_t child = children[side];
            if (child >= shape->count || shape->numbers[child] != GBTI_UNREACHED) {
                return id;
            }
            *in_order = *in_order && child > id && child == children[0] + side;
            shape->numbers[child] = queued;
            shape->queue[queued++] = child;
        }
    }
    return GBTI_NO_CHILD;
}

/* Appends a tree of this shape, which the file gives at `place`, to the model. Its nodes have their
 * children, and the rest is for the caller to fill in. */
static gbt_status gbti_add_shaped_tree(gbti_source *source, gbti_tree_shape *shape,
                                       const char *place) {
    GBTI_TRY(source->status);
    gbti_forest *forest = &source->model->forest;
    bool in_order = true;
    uint32_t culprit = gbti_shape_walk(shape, &in_order);
    if (culprit != GBTI_NO_CHILD) {
        return gbti_reject(source, place,
                           "node %u of tree %zu has a child that is out of range or not its own",
                           culprit, forest->tree_count);
    }
    for (uint32_t id = 0; in_order && id < shape->count; id++) {
        shape->numbers[id] = shape->numbers[id] == GBTI_UNREACHED ? GBTI_UNREACHED : id;
    }
    size_t first = forest->node_count;
    GBTI_TRY(gbti_forest_add_tree(&source->model->heap, forest, shape->count, source->error));
    for (uint32_t id = 0; id < shape->count; id++) {
        if (shape->numbers[id] != GBTI_UNREACHED && shape->left[id] != GBTI_NO_CHILD) {
            forest->nodes[first + shape->numbers[id]].left = shape->numbers[shape->left[id]];
        }
    }
    return GBT_OK;
}

/* Where the peer's node `id` of the last tree stands in the forest's nodes and statistics. */
static size_t gbti_shaped_place(const gbti_forest *forest, const gbti_tree_shape *shape,
                                uint32_t id) {
    return forest->node_count - shape->count + shape->numbers[id];
}
