/* Grows one tree, a batch of splits at a time. */

static double gbti_cover_of(const gbti_grower *grower, const gbti_expand_entry *bud) {
    double cover = 0;
    for (size_t k = 0; k < grower->outputs; k++) {
        cover += gbti_dequantise(bud->nodes[k].sum.h, grower->scales[k].h);
    }
    return cover;
}

/* Whether the limits leave any split to look for. */
static bool gbti_may_split(const gbti_grower *grower, uint32_t depth, double cover) {
    const gbti_tree_config *config = grower->config;
    double two_children = 2.0 * grower->outputs * config->params.min_child_weight;
    return (config->max_depth == 0 || depth < config->max_depth) &&
           grower->binned->group_count > 0 && cover > two_children * (1 - GBTI_CEILING_SLACK);
}

static bool gbti_has_all_leaves(const gbti_grower *grower) {
    uint32_t most = grower->config->max_leaves;
    return most > 0 && grower->node_count / 2 + 1 >= most;
}

/* Enters a bud in the tree, as a leaf. */
static gbt_status gbti_add_node(gbti_grower *grower, gbti_expand_entry *bud, gbt_error *error) {
    size_t id = grower->node_count++;
    size_t outputs = grower->outputs;
    GBTI_TRY(GBTI_RESERVE(grower->heap, grower->nodes, id + 1, error));
    GBTI_TRY(
        GBTI_RESERVE(grower->heap, grower->weights, gbti_saturating_mul(id + 1, outputs), error));
    double cover = gbti_cover_of(grower, bud);
    bud->id = (uint32_t)id;
    bud->size = cover;
    bud->open = gbti_may_split(grower, bud->depth, cover);
    gbti_grown_node *node = (gbti_grown_node *)memset(&grower->nodes[id], 0, sizeof *node);
    node->cover = (float)cover;
    node->weight = bud->nodes->weight;
    for (size_t k = 0; k < outputs; k++) {
        grower->weights[id * outputs + k] = bud->nodes[k].weight;
    }
    return GBT_OK;
}

static void gbti_retire_bud(gbti_grower *grower, gbti_expand_entry *bud) {
    gbti_shelve_bud(grower, bud, &grower->leaves);
}

/* Puts an examined bud on the frontier, or among the leaves. */
static gbt_status gbti_settle(gbti_grower *grower, gbti_expand_entry *bud, gbt_error *error) {
    const gbti_tree_config *config = grower->config;
    if (!bud->open || !gbti_worth_splitting(&config->params, bud->finding.best.gain)) {
        gbti_retire_bud(grower, bud);
        return GBT_OK;
    }
    if (!gbti_keeps_histogram(grower, bud)) {
        gbti_return_histogram(grower, bud);
    }
    return gbti_push_bud(grower, bud, error);
}

static gbt_status gbti_record_set(gbti_grower *grower, const gbti_node_split *fork, uint32_t bins,
                                  gbti_grown_node *node, gbt_error *error) {
    const uint32_t *set = fork->parent->finding.set;
    size_t words = gbti_set_words(bins);
    size_t start = grower->set_words;
    GBTI_TRY(gbti_check_extra_room(start, words, error));
    GBTI_TRY(GBTI_RESERVE(grower->heap, grower->sets, start + words, error));
    memcpy(grower->sets + start, set, words * sizeof *set);
    node->position = (uint32_t)start;
    grower->set_words = start + words;
    for (uint32_t code = 0; code < bins; code++) {
        fork->sides[code] = gbti_has_bit(set, code);
    }
    return GBT_OK;
}

/* Writes the parent's split into the tree and into the fork's sides. */
static gbt_status gbti_record_split(gbti_grower *grower, const gbti_node_split *fork,
                                    gbt_error *error) {
    const gbti_split_candidate *best = &fork->parent->finding.best;
    const gbti_binned_feature *feature = &grower->binned->features[best->feature];
    gbti_cut_point point = gbti_cut_point_of(&grower->config->params, feature->categorical,
                                             feature->bins, best->order);
    gbti_grown_node *node = &grower->nodes[fork->parent->id];
    node->left = grower->node_count;
    node->feature = best->feature;
    node->position = point.position;
    node->missing_left = point.missing_left;
    node->gain = best->gain;
    fork->sides[feature->bins] = !point.missing_left;
    if (feature->categorical) {
        return gbti_record_set(grower, fork, feature->bins, node, error);
    }
    memset(fork->sides, 0, point.position);
    memset(fork->sides + point.position, 1, feature->bins - point.position);
    return GBT_OK;
}

/* A scalar split that has won keeps the order of its weights, so those are never pooled. */
static void gbti_weigh_children(const gbti_grower *grower, const gbti_node_split *fork) {
    const gbti_tree_params *params = &grower->config->params;
    const gbti_expand_entry *parent = fork->parent;
    int monotone = gbti_direction_of(grower, parent->finding.best.feature);
    for (size_t k = 0; k < grower->outputs; k++) {
        gbti_search_node children[2];
        gbti_make_pooled_children(params, grower->scales[k], &parent->nodes[k],
                                  parent->finding.left_sums[k], monotone, children);
        fork->children[0]->nodes[k] = children[0];
        fork->children[1]->nodes[k] = children[1];
    }
}

static gbt_status gbti_add_fork(gbti_grower *grower, gbti_expand_entry *parent, gbt_error *error) {
    gbti_node_split *fork = &grower->forks[grower->fork_count++];
    fork->parent = parent;
    GBTI_TRY(gbti_record_split(grower, fork, error));
    for (size_t side = 0; side < 2; side++) {
        GBTI_TRY(gbti_new_bud(grower, &fork->children[side], error));
        gbti_extend_path(grower, parent, side == 1, fork->children[side]);
    }
    gbti_weigh_children(grower, fork);
    GBTI_TRY(gbti_add_node(grower, fork->children[0], error));
    return gbti_add_node(grower, fork->children[1], error);
}

/* Once the tree has all its leaves, no node that is left may be split. */
static gbt_status gbti_choose_forks(gbti_grower *grower, gbt_error *error) {
    grower->fork_count = 0;
    while (grower->frontier_size > 0 && grower->fork_count < grower->batch_size &&
           !gbti_has_all_leaves(grower)) {
        GBTI_TRY(gbti_add_fork(grower, gbti_pop_bud(grower), error));
    }
    if (gbti_has_all_leaves(grower)) {
        while (grower->frontier_size > 0) {
            gbti_retire_bud(grower, grower->frontier[--grower->frontier_size]);
        }
        for (size_t i = 0; i < grower->fork_count; i++) {
            grower->forks[i].children[0]->open = false;
            grower->forks[i].children[1]->open = false;
        }
    }
    return GBT_OK;
}

/* Counts the children's rows, and puts the larger child first. */
static void gbti_order_children(const gbti_grower *grower, gbti_node_split *fork) {
    gbti_expand_entry *left = fork->children[0];
    gbti_expand_entry *right = fork->children[1];
    left->rows =
        gbti_keeper_of(grower) ? 0 : (uint32_t)gbti_count_rows(left->spans, grower->shards.count);
    right->rows = fork->parent->rows - left->rows;
    if (!grower->pools_sums) {
        left->size = (double)left->rows;
        right->size = (double)right->rows;
    }
    if (left->size < right->size) {
        fork->children[0] = right;
        fork->children[1] = left;
    }
}

static gbt_status gbti_queue_children(gbti_grower *grower, gbti_node_split *fork,
                                      gbt_error *error) {
    gbti_order_children(grower, fork);
    gbti_expand_entry *larger = fork->children[0];
    gbti_expand_entry *smaller = fork->children[1];
    if (larger->open && fork->parent->histogram) {
        larger->histogram = fork->parent->histogram;
        fork->parent->histogram = NULL;
        return gbti_queue_build(grower, smaller, larger, error);
    }
    gbti_return_histogram(grower, fork->parent);
    for (size_t i = 0; i < 2; i++) {
        if (fork->children[i]->open) {
            GBTI_TRY(gbti_queue_build(grower, fork->children[i], NULL, error));
        }
    }
    return GBT_OK;
}

static gbt_status gbti_close_fork(gbti_grower *grower, const gbti_node_split *fork,
                                  gbt_error *error) {
    bool in_margins = gbti_ends_in_leaves(fork);
    gbti_recycle_bud(grower, fork->parent);
    for (size_t i = 0; i < 2; i++) {
        if (in_margins) {
            gbti_recycle_bud(grower, fork->children[i]);
        } else {
            GBTI_TRY(gbti_settle(grower, fork->children[i], error));
        }
    }
    return GBT_OK;
}

static gbt_status gbti_grow_batch(gbti_grower *grower, gbt_error *error) {
    GBTI_TRY(gbti_choose_forks(grower, error));
    if (gbti_keeper_of(grower)) {
        GBTI_TRY(gbti_route_kept_rows(grower, error));
    } else {
        gbti_update_positions(grower);
    }
    gbti_recycle_leaves(grower);
    for (size_t i = 0; i < grower->fork_count; i++) {
        if (!gbti_ends_in_leaves(&grower->forks[i])) {
            GBTI_TRY(gbti_queue_children(grower, &grower->forks[i], error));
        }
    }
    GBTI_TRY(gbti_build_and_evaluate(grower, error));
    for (size_t i = 0; i < grower->fork_count; i++) {
        GBTI_TRY(gbti_close_fork(grower, &grower->forks[i], error));
    }
    return GBT_OK;
}

static gbt_status gbti_init_root(gbti_grower *grower, const gbti_gradient_pair *gradients,
                                 gbt_error *error) {
    gbti_expand_entry *root = NULL;
    GBTI_TRY(gbti_new_bud(grower, &root, error));
    GBTI_TRY(gbti_fill_root(grower, gradients, root, error));
    if (gbti_keeper_of(grower)) {
        GBTI_TRY(grower->job->keeper->plant(grower->kept, grower->units, error));
    }
    gbti_mark_tree_features(grower);
    gbti_start_path(grower, root);
    GBTI_TRY(gbti_add_node(grower, root, error));
    if (root->open) {
        GBTI_TRY(gbti_queue_build(grower, root, NULL, error));
        GBTI_TRY(gbti_build_and_evaluate(grower, error));
    }
    return gbti_settle(grower, root, error);
}

/* Copies the nodes level by level, as depthwise growth numbers them. Until its turn comes, a copy's
 * `left` says which node it is to be. */
static gbt_status gbti_number_nodes(gbti_grower *grower, gbti_grown_tree *tree, gbt_error *error) {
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

/* The grower has its heap, job, bins, configuration, constraints and margins. */
static gbt_status gbti_open_grower(gbti_grower *grower, gbt_error *error) {
    GBTI_TRY(gbti_equip_grower(grower, error));
    GBTI_TRY(gbti_open_examination(grower, error));
    return gbti_open_keeper(grower, error);
}

/* `gradients` are those of the tree's outputs. */
static gbt_status gbti_begin_tree(gbti_grower *grower, const gbti_gradient_pair *gradients,
                                  gbt_error *error) {
    grower->node_count = 0;
    grower->set_words = 0;
    return gbti_init_root(grower, gradients, error);
}

/* The root is waiting to be split or to be added to the margins, so there is always a batch. */
static gbt_status gbti_grow_nodes(gbti_grower *grower, bool *done, gbt_error *error) {
    GBTI_TRY(gbti_grow_batch(grower, error));
    *done = grower->frontier_size == 0 && !grower->leaves;
    return GBT_OK;
}

static gbt_status gbti_finish_tree(gbti_grower *grower, gbti_grown_tree *tree, gbt_error *error) {
    if (gbti_keeper_of(grower)) {
        GBTI_TRY(gbti_move_kept_margins(grower, error));
    }
    tree->nodes = grower->nodes;
    tree->weights = grower->weights;
    tree->node_count = grower->node_count;
    tree->sets = grower->sets;
    return gbti_grows_in_order(grower->config) ? GBT_OK : gbti_number_nodes(grower, tree, error);
}
