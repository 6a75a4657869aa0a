/* Grows one tree, a batch of splits at a time. */

static double gbti_cover_of(const gbti_grower *grower, const gbti_expand_entry *entry) {
    double cover = 0;
    for (size_t k = 0; k < grower->outputs; k++) {
        cover += gbti_dequantise(entry->nodes[k].sum.h, grower->scales[k].h);
    }
    return cover;
}

/* Whether max_depth and min_child_weight allow any split. */
static bool gbti_may_split(const gbti_grower *grower, uint32_t depth, double cover) {
    const gbti_tree_config *config = grower->config;
    double two_children = 2.0 * grower->outputs * config->params.min_child_weight;
    return (config->max_depth == 0 || depth < config->max_depth) &&
           grower->binned->group_count > 0 && cover > two_children * (1 - GBTI_BOUND_TOLERANCE);
}

static bool gbti_reached_max_leaves(const gbti_grower *grower) {
    uint32_t max_leaves = grower->config->max_leaves;
    return max_leaves > 0 && grower->node_count / 2 + 1 >= max_leaves;
}

/* Adds the entry's node to the tree, as a leaf. */
static gbt_status gbti_add_node(gbti_grower *grower, gbti_expand_entry *entry, gbt_error *error) {
    size_t id = grower->node_count++;
    size_t outputs = grower->outputs;
    GBTI_TRY(GBTI_RESERVE(grower->heap, grower->nodes, id + 1, error));
    GBTI_TRY(
        GBTI_RESERVE(grower->heap, grower->weights, gbti_saturating_mul(id + 1, outputs), error));
    double cover = gbti_cover_of(grower, entry);
    entry->id = (uint32_t)id;
    entry->cost = cover;
    entry->can_split = gbti_may_split(grower, entry->depth, cover);
    gbti_grown_node *node = (gbti_grown_node *)memset(&grower->nodes[id], 0, sizeof *node);
    node->cover = (float)cover;
    node->weight = entry->nodes->weight;
    for (size_t k = 0; k < outputs; k++) {
        grower->weights[id * outputs + k] = entry->nodes[k].weight;
    }
    return GBT_OK;
}

static void gbti_make_pending_leaf(gbti_grower *grower, gbti_expand_entry *entry) {
    gbti_move_entry_to_list(grower, entry, &grower->pending_leaves);
}

/* Queues a node whose best split is known, or makes it a leaf if that gains too little. */
static gbt_status gbti_queue_or_make_leaf(gbti_grower *grower, gbti_expand_entry *entry,
                                          gbt_error *error) {
    const gbti_tree_config *config = grower->config;
    if (!entry->can_split ||
        !gbti_worth_splitting(&config->params, entry->best_split.candidate.gain)) {
        gbti_make_pending_leaf(grower, entry);
        return GBT_OK;
    }
    if (!gbti_keeps_histogram(grower, entry)) {
        gbti_release_histogram(grower, entry);
    }
    return gbti_queue_push(grower, entry, error);
}

static gbt_status gbti_record_category_set(gbti_grower *grower, const gbti_node_split *split,
                                           uint32_t bins, gbti_grown_node *node, gbt_error *error) {
    const uint32_t *set = split->parent->best_split.category_set;
    size_t words = gbti_set_words(bins);
    size_t start = grower->category_set_words;
    GBTI_TRY(gbti_check_extra_room(start, words, error));
    GBTI_TRY(GBTI_RESERVE(grower->heap, grower->category_sets, start + words, error));
    memcpy(grower->category_sets + start, set, words * sizeof *set);
    node->position = (uint32_t)start;
    grower->category_set_words = start + words;
    for (uint32_t code = 0; code < bins; code++) {
        split->goes_right[code] = gbti_has_bit(set, code);
    }
    return GBT_OK;
}

/* Writes the parent's best split into the tree, and fills in `goes_right`. */
static gbt_status gbti_record_split(gbti_grower *grower, const gbti_node_split *split,
                                    gbt_error *error) {
    const gbti_split_candidate *best = &split->parent->best_split.candidate;
    const gbti_binned_feature *feature = &grower->binned->features[best->feature];
    gbti_cut_point point = gbti_cut_point_of(&grower->config->params, feature->categorical,
                                             feature->bins, best->order);
    gbti_grown_node *node = &grower->nodes[split->parent->id];
    node->left = grower->node_count;
    node->feature = best->feature;
    node->position = point.position;
    node->missing_left = point.missing_left;
    node->gain = best->gain;
    split->goes_right[feature->bins] = !point.missing_left;
    if (feature->categorical) {
        return gbti_record_category_set(grower, split, feature->bins, node, error);
    }
    memset(split->goes_right, 0, point.position);
    memset(split->goes_right + point.position, 1, feature->bins - point.position);
    return GBT_OK;
}

/* With scalar leaves a winning split already obeys its monotone constraint. So only vector leaves
 * ever have their two weights pooled into one. */
static void gbti_compute_child_weights(const gbti_grower *grower, const gbti_node_split *split) {
    const gbti_tree_params *params = &grower->config->params;
    const gbti_expand_entry *parent = split->parent;
    int monotone = gbti_monotone_direction(grower, parent->best_split.candidate.feature);
    for (size_t k = 0; k < grower->outputs; k++) {
        gbti_search_node children[2];
        gbti_make_pooled_children(params, grower->scales[k], &parent->nodes[k],
                                  parent->best_split.left_sums[k], monotone, children);
        split->children[0]->nodes[k] = children[0];
        split->children[1]->nodes[k] = children[1];
    }
}

static gbt_status gbti_apply_split(gbti_grower *grower, gbti_expand_entry *parent,
                                   gbt_error *error) {
    gbti_node_split *split = &grower->splits[grower->split_count++];
    split->parent = parent;
    GBTI_TRY(gbti_record_split(grower, split, error));
    for (size_t side = 0; side < 2; side++) {
        GBTI_TRY(gbti_new_expand_entry(grower, &split->children[side], error));
        gbti_init_child_path(grower, parent, side == 1, split->children[side]);
    }
    gbti_compute_child_weights(grower, split);
    GBTI_TRY(gbti_add_node(grower, split->children[0], error));
    return gbti_add_node(grower, split->children[1], error);
}

/* Takes the next batch from the queue. Once the tree has max_leaves, all other nodes become
 * leaves. */
static gbt_status gbti_apply_next_splits(gbti_grower *grower, gbt_error *error) {
    grower->split_count = 0;
    while (grower->queue_size > 0 && grower->split_count < grower->batch_size &&
           !gbti_reached_max_leaves(grower)) {
        GBTI_TRY(gbti_apply_split(grower, gbti_queue_pop(grower), error));
    }
    if (gbti_reached_max_leaves(grower)) {
        while (grower->queue_size > 0) {
            gbti_make_pending_leaf(grower, grower->queue[--grower->queue_size]);
        }
        for (size_t i = 0; i < grower->split_count; i++) {
            grower->splits[i].children[0]->can_split = false;
            grower->splits[i].children[1]->can_split = false;
        }
    }
    return GBT_OK;
}

/* Counts the children's rows, and puts the larger child first. */
static void gbti_order_children(const gbti_grower *grower, gbti_node_split *split) {
    gbti_expand_entry *left = split->children[0];
    gbti_expand_entry *right = split->children[1];
    left->rows = gbti_keeper_of(grower)
                     ? 0
                     : (uint32_t)gbti_count_rows(left->spans, grower->partition.chunk_count);
    right->rows = split->parent->rows - left->rows;
    if (!grower->merges_histograms) {
        left->cost = (double)left->rows;
        right->cost = (double)right->rows;
    }
    if (left->cost < right->cost) {
        split->children[0] = right;
        split->children[1] = left;
    }
}

/* Builds the smaller child and subtracts for the larger, or builds both if the parent's histogram
 * is not cached. */
static gbt_status gbti_queue_children(gbti_grower *grower, gbti_node_split *split,
                                      gbt_error *error) {
    gbti_order_children(grower, split);
    gbti_expand_entry *larger = split->children[0];
    gbti_expand_entry *smaller = split->children[1];
    if (larger->can_split && split->parent->histogram) {
        larger->histogram = split->parent->histogram;
        split->parent->histogram = NULL;
        return gbti_queue_build(grower, smaller, larger, error);
    }
    gbti_release_histogram(grower, split->parent);
    for (size_t i = 0; i < 2; i++) {
        if (split->children[i]->can_split) {
            GBTI_TRY(gbti_queue_build(grower, split->children[i], NULL, error));
        }
    }
    return GBT_OK;
}

static gbt_status gbti_finish_split(gbti_grower *grower, const gbti_node_split *split,
                                    gbt_error *error) {
    bool in_margins = gbti_children_are_leaves(split);
    gbti_recycle_entry(grower, split->parent);
    for (size_t i = 0; i < 2; i++) {
        if (in_margins) {
            gbti_recycle_entry(grower, split->children[i]);
        } else {
            GBTI_TRY(gbti_queue_or_make_leaf(grower, split->children[i], error));
        }
    }
    return GBT_OK;
}

static gbt_status gbti_grow_batch(gbti_grower *grower, gbt_error *error) {
    GBTI_TRY(gbti_apply_next_splits(grower, error));
    if (gbti_keeper_of(grower)) {
        GBTI_TRY(gbti_update_keeper_positions(grower, error));
    } else {
        gbti_update_positions(grower);
    }
    gbti_recycle_leaves(grower);
    for (size_t i = 0; i < grower->split_count; i++) {
        if (!gbti_children_are_leaves(&grower->splits[i])) {
            GBTI_TRY(gbti_queue_children(grower, &grower->splits[i], error));
        }
    }
    GBTI_TRY(gbti_build_and_evaluate(grower, error));
    for (size_t i = 0; i < grower->split_count; i++) {
        GBTI_TRY(gbti_finish_split(grower, &grower->splits[i], error));
    }
    return GBT_OK;
}

static gbt_status gbti_init_root(gbti_grower *grower, const gbti_gradient_pair *gradients,
                                 gbt_error *error) {
    gbti_expand_entry *root = NULL;
    GBTI_TRY(gbti_new_expand_entry(grower, &root, error));
    GBTI_TRY(gbti_fill_root(grower, gradients, root, error));
    if (gbti_keeper_of(grower)) {
        GBTI_TRY(grower->job->keeper->init_root(grower->keeper_state, grower->quantised, error));
    }
    gbti_mark_tree_features(grower);
    gbti_init_root_path(grower, root);
    GBTI_TRY(gbti_add_node(grower, root, error));
    if (root->can_split) {
        GBTI_TRY(gbti_queue_build(grower, root, NULL, error));
        GBTI_TRY(gbti_build_and_evaluate(grower, error));
    }
    return gbti_queue_or_make_leaf(grower, root, error);
}

/* Copies the nodes in breadth-first order, in which XGBoost's depthwise growth numbers them. Until
 * a copy is filled in, its `left` holds the id of the node that it will be a copy of. */
static gbt_status gbti_number_by_level(gbti_grower *grower, gbti_grown_tree *tree,
                                       gbt_error *error) {
    size_t total = grower->node_count;
    size_t outputs = grower->outputs;
    GBTI_TRY(GBTI_RESERVE(grower->heap, grower->numbered_nodes, total, error));
    GBTI_TRY(GBTI_RESERVE(grower->heap, grower->numbered_weights, total * outputs, error));
    gbti_grown_node *copies = grower->numbered_nodes;
    tree->nodes = copies;
    tree->weights = grower->numbered_weights;
    copies[0].left = 0;
    for (uint32_t id = 0, count = 1; id < count; id++) {
        size_t from = copies[id].left;
        copies[id] = grower->nodes[from];
        memcpy(grower->numbered_weights + id * outputs, grower->weights + from * outputs,
               outputs * sizeof(float));
        uint32_t left = copies[id].left;
        if (left) {
            copies[id].left = count;
            copies[count++].left = left;
            copies[count++].left = left + 1;
        }
    }
    return GBT_OK;
}

/* The caller has set the grower's heap, job, bins, configuration, constraints and margins. */
static gbt_status gbti_open_grower(gbti_grower *grower, gbt_error *error) {
    GBTI_TRY(gbti_alloc_grower(grower, error));
    GBTI_TRY(gbti_alloc_histogram_batch(grower, error));
    return gbti_open_keeper(grower, error);
}

/* `gradients` are those of the tree's outputs. */
static gbt_status gbti_begin_tree(gbti_grower *grower, const gbti_gradient_pair *gradients,
                                  gbt_error *error) {
    grower->node_count = 0;
    grower->category_set_words = 0;
    return gbti_init_root(grower, gradients, error);
}

/* Grows one batch. There is always one, since the root is queued or is a pending leaf. */
static gbt_status gbti_grow_nodes(gbti_grower *grower, bool *done, gbt_error *error) {
    GBTI_TRY(gbti_grow_batch(grower, error));
    *done = grower->queue_size == 0 && !grower->pending_leaves;
    return GBT_OK;
}

static gbt_status gbti_finish_tree(gbti_grower *grower, gbti_grown_tree *tree, gbt_error *error) {
    if (gbti_keeper_of(grower)) {
        GBTI_TRY(gbti_update_margins_from_keeper(grower, error));
    }
    tree->nodes = grower->nodes;
    tree->weights = grower->weights;
    tree->node_count = grower->node_count;
    tree->sets = grower->category_sets;
    return gbti_grows_in_order(grower->config) ? GBT_OK : gbti_number_by_level(grower, tree, error);
}
