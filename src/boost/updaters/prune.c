/* Pruning the model's last tree from the bottom up, and numbering what remains without gaps. */

typedef struct gbti_last_tree {
    gbti_tree *tree;
    gbti_node *nodes;
    gbti_node_stats *stats;
} gbti_last_tree;

/* The pointers are valid until the forest grows. */
static gbti_last_tree gbti_last_tree_of(const gbti_forest *forest) {
    gbti_tree *tree = &forest->trees[forest->tree_count - 1];
    gbti_last_tree last = {tree, forest->nodes + tree->first_node,
                           forest->stats + tree->first_node};
    return last;
}

typedef struct gbti_reached_node {
    uint32_t id, depth;
} gbti_reached_node;

/* Lists the nodes that the root leads to, level by level, and returns how many. */
static uint32_t gbti_list_by_level(const gbti_node *nodes, gbti_reached_node *order) {
    gbti_reached_node root = {0, 0};
    uint32_t count = 0;
    order[count++] = root;
    for (uint32_t i = 0; i < count; i++) {
        for (uint32_t side = 0; nodes[order[i].id].left && side < 2; side++) {
            gbti_reached_node child = {nodes[order[i].id].left + side, order[i].depth + 1};
            order[count++] = child;
        }
    }
    return count;
}

static void gbti_make_leaf(const gbti_last_tree *last, uint32_t id, float weight, float eta) {
    gbti_node leaf = {gbti_mulf(weight, eta), 0, 0, 0};
    last->nodes[id] = leaf;
    last->stats[id].gain = 0;
    last->stats[id].weight = leaf.value;
}

static gbt_status gbti_renumber_nodes(gbt_model *model, gbti_heap *heap, gbti_last_tree last,
                                      gbti_reached_node *order, gbt_error *error) {
    const gbti_node *nodes = last.nodes;
    const gbti_node_stats *stats = last.stats;
    GBTI_TRY(GBTI_DUPLICATE(heap, nodes, last.tree->node_count, error));
    GBTI_TRY(GBTI_DUPLICATE(heap, stats, last.tree->node_count, error));
    uint32_t count = gbti_list_by_level(nodes, order);
    uint32_t next_child = 1;
    for (uint32_t id = 0; id < count; id++) {
        last.nodes[id] = nodes[order[id].id];
        last.stats[id] = stats[order[id].id];
        if (last.nodes[id].left) {
            last.nodes[id].left = next_child;
            next_child += 2;
        }
    }
    last.tree->node_count = count;
    model->forest.node_count = last.tree->first_node + count;
    return GBT_OK;
}

/* A split goes if both its children are leaves and it is too weak or too deep. A weak split above a
 * strong one thus stays. `heap` is for scratch memory. */
static gbt_status gbti_prune_last_tree(gbt_booster *booster, gbti_heap *heap, gbt_error *error) {
    const gbti_tree_config *config = &booster->config.tree;
    gbti_last_tree last = gbti_last_tree_of(&booster->model->forest);
    gbti_reached_node *order = NULL;
    GBTI_TRY(GBTI_CALLOC(heap, order, last.tree->node_count, error));
    bool pruned = false;
    for (uint32_t i = gbti_list_by_level(last.nodes, order); i-- > 0;) {
        uint32_t id = order[i].id;
        uint32_t left = last.nodes[id].left;
        bool above_leaves = left && !last.nodes[left].left && !last.nodes[left + 1].left;
        bool too_deep = config->max_depth > 0 && order[i].depth >= config->max_depth;
        if (above_leaves &&
            (too_deep || !gbti_worth_splitting(&config->params, last.stats[id].gain))) {
            gbti_make_leaf(&last, id, last.stats[id].weight, config->eta);
            pruned = true;
        }
    }
    return pruned ? gbti_renumber_nodes(booster->model, heap, last, order, error) : GBT_OK;
}

/* Checks the last tree's leaves, and adds it to the training margins. */
static gbt_status gbti_commit_last_tree(gbt_booster *booster, gbt_error *error) {
    const gbti_forest *forest = &booster->model->forest;
    gbti_last_tree last = gbti_last_tree_of(forest);
    for (uint32_t id = 0; id < last.tree->node_count; id++) {
        if (!gbti_is_finite(last.stats[id].weight)) {
            return gbti_refuse_divergence(booster, "a leaf", error);
        }
    }
    GBTI_TRY(gbti_set_last_tree_depth(booster, error));
    return gbti_update_margins(booster, booster->train, error);
}
