/* Renumbering the nodes of an imported tree as the forest needs: children adjacent, and after their
 * parent. A tree that is already in this order keeps its numbers, since leaf predictions expose
 * them. */

#define GBTI_NO_CHILD UINT32_MAX

/* A node, indexed by its number in the file. */
typedef struct gbti_file_node {
    uint32_t children[2]; /* from the reader; a leaf's first is GBTI_NO_CHILD */
    uint32_t number;      /* in the forest, or GBTI_UNREACHED */
    uint32_t queued;      /* this array doubles as the queue of a breadth-first walk */
} gbti_file_node;

/* Reused for one tree after another. */
typedef struct gbti_tree_shape {
    gbti_file_node *file_nodes;
    uint32_t count;
    gbti_node *nodes; /* the tree's in the forest, once it has been added */
    gbti_node_stats *stats;
} gbti_tree_shape;

/* Resets the shape to `count` unreached leaves. */
static gbt_status gbti_shape_reset(gbti_source *source, gbti_tree_shape *shape, uint32_t count) {
    GBTI_TRY(source->status);
    GBTI_TRY(GBTI_RESERVE(&source->scratch, shape->file_nodes, count, source->error));
    memset(shape->file_nodes, 0xff, count * sizeof *shape->file_nodes);
    shape->count = count;
    return GBT_OK;
}

static bool gbti_file_node_is_leaf(const gbti_file_node *file_node) {
    return file_node->children[0] == GBTI_NO_CHILD;
}

/* Numbers the nodes level by level. Returns a node with a bad child, or GBTI_NO_CHILD. */
static uint32_t gbti_shape_walk(gbti_file_node *file_nodes, uint32_t count, bool *in_order) {
    file_nodes[0].number = 0;
    file_nodes[0].queued = 0;
    for (uint32_t done = 0, queued = 1; done < queued; done++) {
        uint32_t id = file_nodes[done].queued;
        const uint32_t *children = file_nodes[id].children;
        for (uint32_t side = 0; side < 2 && !gbti_file_node_is_leaf(&file_nodes[id]); side++) {
            uint32_t child = children[side];
            if (child >= count || file_nodes[child].number != GBTI_UNREACHED) {
                return id;
            }
            *in_order = *in_order && child > id && child == children[0] + side;
            file_nodes[child].number = queued;
            file_nodes[queued++].queued = child;
        }
    }
    return GBTI_NO_CHILD;
}

/* Appends a tree of this shape, found at `position`, to the model. Only the children are set; the
 * caller fills in the rest. */
static gbt_status gbti_add_shaped_tree(gbti_source *source, gbti_tree_shape *shape,
                                       const char *position) {
    GBTI_TRY(source->status);
    gbti_forest *forest = &source->model->forest;
    bool in_order = true;
    gbti_file_node *file_nodes = shape->file_nodes;
    uint32_t bad_node = gbti_shape_walk(file_nodes, shape->count, &in_order);
    if (bad_node != GBTI_NO_CHILD) {
        return gbti_reject(source, position,
                           "node %u of tree %zu has a child that is out of range or not its own",
                           bad_node, forest->tree_count);
    }
    size_t first = forest->node_count;
    GBTI_TRY(gbti_forest_add_tree(&source->model->heap, forest, shape->count, source->error));
    shape->nodes = forest->nodes + first;
    shape->stats = forest->stats + first;
    for (uint32_t id = 0; id < shape->count; id++) {
        gbti_file_node *file_node = &file_nodes[id];
        if (file_node->number == GBTI_UNREACHED) {
            continue;
        }
        file_node->number = in_order ? id : file_node->number;
        if (!gbti_file_node_is_leaf(file_node)) {
            uint32_t left = file_node->children[0];
            shape->nodes[file_node->number].left = in_order ? left : file_nodes[left].number;
        }
    }
    return GBT_OK;
}

/* Closes a round after every `trees_per_round` trees, and after the last. */
static gbt_status gbti_make_even_rounds(gbti_source *source, size_t trees_per_round) {
    size_t trees = source->model->forest.tree_count;
    for (size_t end = 0; end < trees;) {
        end += gbti_min(trees_per_round, trees - end);
        GBTI_TRY(gbti_model_end_round(source->model, end, source->error));
    }
    return GBT_OK;
}
