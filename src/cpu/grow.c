/* Grows one tree, a batch of splits at a time. */

/* Whether the limits leave any split to look for. */
static bool gbti_may_split(const gbti_grower *grower, const gbti_bud *bud) {
    const gbti_tree_plan *plan = grower->plan;
    double lighter_child = gbti_from_units(bud->node.sum.h / 2, grower->scales.h);
    return (plan->max_depth == 0 || bud->depth < plan->max_depth) && lighter_child > 0 &&
           lighter_child >= plan->params.min_child_weight;
}

/* Enters a bud whose `node` is set in the tree, as a leaf. */
static gbt_status gbti_add_node(gbti_grower *grower, gbti_bud *bud, uint32_t depth,
                                gbt_error *error) {
    GBTI_TRY(GBTI_RESERVE(grower->heap, grower->nodes, (size_t)grower->node_count + 1, error));
    bud->id = grower->node_count++;
    bud->depth = depth;
    bud->open = gbti_may_split(grower, bud);
    gbti_grown_node *node = &grower->nodes[bud->id];
    memset(node, 0, sizeof *node);
    node->cover = (float)gbti_from_units(bud->node.sum.h, grower->scales.h);
    node->weight = bud->node.weight;
    return GBT_OK;
}

/* Puts an examined bud on the frontier, or among the leaves. */
static gbt_status gbti_settle(gbti_grower *grower, gbti_bud *bud, gbt_error *error) {
    const gbti_tree_plan *plan = grower->plan;
    bool splits = bud->open && gbti_worth_splitting(&plan->params, bud->finding.best.gain);
    if (!splits || !gbti_children_may_split(plan, bud)) {
        gbti_return_histogram(grower, bud);
    }
    if (splits) {
        GBTI_TRY(GBTI_RESERVE(grower->heap, grower->frontier, grower->frontier_size + 1, error));
        grower->frontier[grower->frontier_size++] = bud;
    } else {
        bud->next = grower->leaves;
        grower->leaves = bud;
    }
    return GBT_OK;
}

static gbt_status gbti_record_set(gbti_grower *grower, const gbti_fork *fork, uint32_t bins,
                                  gbti_grown_node *node, gbt_error *error) {
    const uint32_t *set = fork->parent->finding.set;
    size_t words = gbti_set_words(bins);
    GBTI_TRY(gbti_check_extra_room(grower->set_words, words, error));
    GBTI_TRY(GBTI_RESERVE(grower->heap, grower->sets, grower->set_words + words, error));
    memcpy(grower->sets + grower->set_words, set, words * sizeof *set);
    node->position = (uint32_t)grower->set_words;
    grower->set_words += words;
    for (uint32_t code = 0; code < bins; code++) {
        fork->sides[code] = gbti_has_bit(set, code);
    }
    return GBT_OK;
}

/* Writes the parent's split into the tree and into the fork's sides. */
static gbt_status gbti_record_split(gbti_grower *grower, const gbti_fork *fork, gbt_error *error) {
    const gbti_candidate *best = &fork->parent->finding.best;
    const gbti_binned_feature *feature = &grower->binned->features[best->feature];
    gbti_cut_point point =
        gbti_cut_point_of(&grower->plan->params, feature->categorical, feature->bins, best->order);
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

static gbt_status gbti_add_fork(gbti_grower *grower, gbti_bud *parent, gbt_error *error) {
    gbti_fork *fork = &grower->forks[grower->fork_count++];
    gbti_search_node children[2];
    fork->parent = parent;
    GBTI_TRY(gbti_record_split(grower, fork, error));
    gbti_make_children(&grower->plan->params, grower->scales, &parent->node,
                       parent->finding.best.left_sum, 0, children);
    for (size_t side = 0; side < 2; side++) {
        GBTI_TRY(gbti_new_bud(grower, &fork->children[side], error));
        fork->children[side]->node = children[side];
        GBTI_TRY(gbti_add_node(grower, fork->children[side], parent->depth + 1, error));
    }
    return GBT_OK;
}

/* Counts the children's rows, and puts the larger child first. */
static void gbti_order_children(const gbti_grower *grower, gbti_fork *fork) {
    gbti_bud *left = fork->children[0];
    gbti_bud *right = fork->children[1];
    left->rows = gbti_count_rows(&grower->shards, left->spans);
    right->rows = fork->parent->rows - left->rows;
    if (left->rows < right->rows) {
        fork->children[0] = right;
        fork->children[1] = left;
    }
}

static gbt_status gbti_queue_children(gbti_grower *grower, gbti_fork *fork, gbt_error *error) {
    gbti_order_children(grower, fork);
    gbti_bud *larger = fork->children[0];
    gbti_bud *smaller = fork->children[1];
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

/* The smaller child is settled last and so split first, which keeps the frontier short. */
static gbt_status gbti_close_fork(gbti_grower *grower, const gbti_fork *fork, gbt_error *error) {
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
    grower->fork_count = 0;
    while (grower->frontier_size > 0 && grower->fork_count < grower->batch_size) {
        GBTI_TRY(gbti_add_fork(grower, grower->frontier[--grower->frontier_size], error));
    }
    gbti_route(grower);
    for (size_t i = 0; i < grower->fork_count; i++) {
        if (!gbti_ends_in_leaves(&grower->forks[i])) {
            GBTI_TRY(gbti_queue_children(grower, &grower->forks[i], error));
        }
    }
    GBTI_TRY(gbti_examine(grower, error));
    for (size_t i = grower->fork_count; i > 0; i--) {
        GBTI_TRY(gbti_close_fork(grower, &grower->forks[i - 1], error));
    }
    return GBT_OK;
}

static gbt_status gbti_plant(gbti_grower *grower, const gbti_gradient *gradients,
                             gbt_error *error) {
    gbti_bud *root = NULL;
    GBTI_TRY(gbti_new_bud(grower, &root, error));
    GBTI_TRY(gbti_fill_root(grower, gradients, root, error));
    GBTI_TRY(gbti_add_node(grower, root, 0, error));
    if (root->open) {
        GBTI_TRY(gbti_queue_build(grower, root, NULL, error));
        GBTI_TRY(gbti_examine(grower, error));
    }
    return gbti_settle(grower, root, error);
}

/* Copies the nodes level by level, as the plan numbers them. */
static gbt_status gbti_number_nodes(gbti_grower *grower, gbt_error *error) {
    GBTI_TRY(GBTI_RESERVE(grower->heap, grower->numbered_nodes, grower->node_count, error));
    gbti_grown_node *numbered = grower->numbered_nodes;
    numbered[0] = grower->nodes[0];
    for (uint32_t id = 0, count = 1; id < count; id++) {
        if (numbered[id].left) {
            memcpy(&numbered[count], &grower->nodes[numbered[id].left], 2 * sizeof *numbered);
            numbered[id].left = count;
            count += 2;
        }
    }
    return GBT_OK;
}

/* Grows a tree on one output's gradients, and adds it to the margins. */
static gbt_status gbti_grow_tree(gbti_grower *grower, const gbti_tree_plan *plan,
                                 const gbti_gradient *gradients, gbti_grown_tree *tree,
                                 gbt_error *error) {
    grower->plan = plan;
    grower->node_count = 0;
    grower->set_words = 0;
    GBTI_TRY(gbti_plant(grower, gradients, error));
    while (grower->frontier_size > 0 || grower->leaves) {
        GBTI_TRY(gbti_grow_batch(grower, error));
    }
    GBTI_TRY(gbti_number_nodes(grower, error));
    tree->nodes = grower->numbered_nodes;
    tree->node_count = grower->node_count;
    tree->sets = grower->sets;
    return GBT_OK;
}
