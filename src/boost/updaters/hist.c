/* The hist and approx updaters: the back end grows a tree on bins, and it joins the model here. */

static gbt_status gbti_open_grower_if_closed(gbt_booster *booster, gbt_error *error) {
    const gbti_cache_entry *train = booster->train;
    gbti_grower_args args = {&booster->grower_heap, &booster->config.tree, booster->constraints};
    return booster->grower
               ? GBT_OK
               : train->backend->open_grower(train->handle, &args, &booster->grower, error);
}

static gbt_status gbti_bin_training_data(gbt_booster *booster, gbt_error *error) {
    gbti_cache_entry *train = booster->train;
    if (train->has_bins) {
        return GBT_OK;
    }
    gbt_status status = train->backend->bin(train->handle, &train->cuts, error);
    if (status == GBT_ERROR_DATA) {
        GBTI_TRY(gbti_check_values(booster, &train->set.x, train->category_limits, error));
    }
    GBTI_TRY(status);
    GBTI_TRY(gbti_agree_on_bins(&train->job, &train->cuts, error));
    train->has_bins = true;
    return GBT_OK;
}

/* Turns a split on bins into one on values. */
static gbt_status gbti_append_split(gbt_booster *booster, const gbti_grown_tree *tree,
                                    const gbti_grown_node *grown, gbti_node *node,
                                    gbt_error *error) {
    gbti_forest *forest = &booster->model->forest;
    const size_t *starts = booster->train->cuts.starts + grown->feature;
    node->left = grown->left;
    node->test = grown->feature | (grown->missing_left ? GBTI_MISSING_LEFT : 0);
    if (!booster->train->category_limits[grown->feature]) {
        const float *cuts = booster->train->cuts.values + starts[0];
        node->value = grown->position > 0 ? cuts[grown->position - 1] : -gbti_infinity();
        return GBT_OK;
    }
    const uint32_t *set = tree->sets + grown->position;
    uint32_t words = (uint32_t)gbti_divide_up(starts[1] - starts[0], 32);
    while (words > 1 && set[words - 1] == 0) {
        words--;
    }
    GBTI_TRY(gbti_forest_add_set(&booster->model->heap, forest, node, words, error));
    memcpy(forest->sets + node->extra + 1, set, words * sizeof *set);
    return GBT_OK;
}

static gbt_status gbti_append_leaf(gbt_booster *booster, const gbti_tree_config *config,
                                   const float *weights, gbti_node *node, gbt_error *error) {
    gbti_forest *forest = &booster->model->forest;
    float *values = &node->value;
    if (config->leaf_size > 1) {
        GBTI_TRY(gbti_forest_add_leaf_vector(&booster->model->heap, forest, node, config->leaf_size,
                                             error));
        values = forest->leaf_values + node->extra;
    }
    for (uint32_t k = 0; k < config->leaf_size; k++) {
        values[k] = gbti_mulf(weights[k], config->eta);
        if (!gbti_is_finite(values[k])) {
            return gbti_refuse_divergence(booster, "a leaf", error);
        }
    }
    return GBT_OK;
}

static gbt_status gbti_append_grown_tree(gbt_booster *booster, const gbti_tree_config *config,
                                         const gbti_grown_tree *tree, gbt_error *error) {
    gbti_forest *forest = &booster->model->forest;
    size_t first = forest->node_count;
    bool scalar = config->leaf_size == 1;
    GBTI_TRY(gbti_forest_add_tree(&booster->model->heap, forest, tree->node_count, error));
    forest->trees[forest->tree_count - 1].output = config->output;
    forest->trees[forest->tree_count - 1].leaf_size = config->leaf_size;
    for (size_t id = 0; id < tree->node_count; id++) {
        const gbti_grown_node *grown = &tree->nodes[id];
        gbti_node *node = &forest->nodes[first + id];
        gbti_node_stats *stats = &forest->stats[first + id];
        stats->cover = grown->cover;
        if (grown->left) {
            GBTI_TRY(gbti_append_split(booster, tree, grown, node, error));
            stats->gain = grown->gain;
            stats->weight = scalar ? grown->weight : 0;
        } else {
            const float *weights = scalar ? &grown->weight : tree->weights + id * config->leaf_size;
            GBTI_TRY(gbti_append_leaf(booster, config, weights, node, error));
            stats->weight = node->value;
        }
    }
    return gbti_set_last_tree_depth(booster, error);
}

/* Back ends report a non-finite gradient by status alone, so the message is written here. */
static gbt_status gbti_explain_gradient_error(const gbt_booster *booster, gbt_status status,
                                              gbt_error *error) {
    return status == GBT_ERROR_DATA ? gbti_refuse_divergence(booster, "a gradient", error) : status;
}

static gbt_status gbti_finish_hist_tree(gbt_booster *booster, gbt_error *error) {
    gbti_cache_entry *train = booster->train;
    gbti_grown_tree tree;
    memset(&tree, 0, sizeof tree);
    gbt_status status = train->backend->finish_tree(booster->grower, &tree, error);
    GBTI_TRY(gbti_explain_gradient_error(booster, status, error));
    GBTI_TRY(gbti_append_grown_tree(booster, &booster->config.tree, &tree, error));
    train->tree_count++; /* the grower has added it to the margins */
    return GBT_OK;
}

/* A step is the root, or one batch of nodes. */
static gbt_status gbti_step_hist(gbt_booster *booster, bool *done, gbt_error *error) {
    const gbti_backend *backend = booster->train->backend;
    if (!booster->round.part_is_begun) {
        gbti_configure_tree(booster);
        GBTI_TRY(gbti_open_grower_if_closed(booster, error));
        return gbti_explain_gradient_error(booster, backend->begin_tree(booster->grower, error),
                                           error);
    }
    gbt_status status = backend->grow_nodes(booster->grower, done, error);
    GBTI_TRY(gbti_explain_gradient_error(booster, status, error));
    return *done ? gbti_finish_hist_tree(booster, error) : GBT_OK;
}

/* Each output gets new cuts from its hessians. Squared error's are the rows' weights, which the
 * first cuts follow already. */
static gbt_status gbti_step_approx(gbt_booster *booster, bool *done, gbt_error *error) {
    gbti_cache_entry *train = booster->train;
    const gbti_round *round = &booster->round;
    uint32_t forest_size = booster->model->parallel_trees;
    if (round->part_is_begun || round->part % forest_size != 0) {
        return gbti_step_hist(booster, done, error);
    }
    bool by_weights =
        booster->config.objective.kind == GBTI_SQUARED_ERROR && !round->has_users_gradients;
    if (!by_weights || !train->has_bins) {
        gbti_close_grower(booster);
        train->has_bins = false;
        uint32_t output = (uint32_t)(round->part / forest_size);
        gbt_status status = by_weights ? gbti_bin_training_data(booster, error)
                                       : train->backend->bin_by_hessians(train->handle, output,
                                                                         &train->cuts, error);
        GBTI_TRY(gbti_explain_gradient_error(booster, status, error));
    }
    return gbti_step_hist(booster, done, error);
}
