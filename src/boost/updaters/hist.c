/* The hist and approx learners: the back end grows a tree on bins, and it joins the model here. */

static gbt_status gbti_bin_training_set(gbt_trainer *trainer, gbt_error *error) {
    gbt_status status = trainer->backend->bin(trainer->session, &trainer->cuts, error);
    if (status == GBT_ERROR_DATA) {
        GBTI_TRY(gbti_check_values(trainer, &trainer->job.sets[0].x, true, error));
    }
    GBTI_TRY(status);
    return gbti_agree_on_bins(trainer, error);
}

/* Turns a split on bins into one on values. */
static gbt_status gbti_adopt_split(gbt_trainer *trainer, const gbti_grown_tree *tree,
                                   const gbti_grown_node *grown, gbti_node *node,
                                   gbt_error *error) {
    gbti_forest *forest = &trainer->model->forest;
    const size_t *starts = trainer->cuts.starts + grown->feature;
    node->left = grown->left;
    node->test = grown->feature | (grown->missing_left ? GBTI_MISSING_LEFT : 0);
    if (!trainer->job.category_limits[grown->feature]) {
        const float *cuts = trainer->cuts.values + starts[0];
        node->value = grown->position > 0 ? cuts[grown->position - 1] : -gbti_infinity();
        return GBT_OK;
    }
    const uint32_t *set = tree->sets + grown->position;
    uint32_t words = (uint32_t)gbti_divide_up(starts[1] - starts[0], 32);
    while (words > 1 && set[words - 1] == 0) {
        words--;
    }
    GBTI_TRY(gbti_forest_add_set(gbti_trainer_heap(trainer), forest, node, words, error));
    memcpy(forest->sets + node->extra + 1, set, words * sizeof *set);
    return GBT_OK;
}

static gbt_status gbti_adopt_leaf(gbt_trainer *trainer, const gbti_tree_config *config,
                                  const float *weights, gbti_node *node, gbt_error *error) {
    gbti_forest *forest = &trainer->model->forest;
    float *values = &node->value;
    if (config->leaf_size > 1) {
        GBTI_TRY(gbti_forest_add_leaf_vector(gbti_trainer_heap(trainer), forest, node,
                                             config->leaf_size, error));
        values = forest->leaf_values + node->extra;
    }
    for (uint32_t k = 0; k < config->leaf_size; k++) {
        values[k] = gbti_mulf(weights[k], config->eta);
        if (!gbti_is_finite(values[k])) {
            return gbti_refuse_divergence(trainer, "a leaf", error);
        }
    }
    return GBT_OK;
}

static gbt_status gbti_adopt_tree(gbt_trainer *trainer, const gbti_tree_config *config,
                                  const gbti_grown_tree *tree, gbt_error *error) {
    gbti_forest *forest = &trainer->model->forest;
    size_t first = forest->node_count;
    bool scalar = config->leaf_size == 1;
    GBTI_TRY(gbti_forest_add_tree(gbti_trainer_heap(trainer), forest, tree->node_count, error));
    forest->trees[forest->tree_count - 1].output = config->output;
    forest->trees[forest->tree_count - 1].leaf_size = config->leaf_size;
    for (size_t id = 0; id < tree->node_count; id++) {
        const gbti_grown_node *grown = &tree->nodes[id];
        gbti_node *node = &forest->nodes[first + id];
        gbti_node_stats *stats = &forest->stats[first + id];
        stats->cover = grown->cover;
        if (grown->left) {
            GBTI_TRY(gbti_adopt_split(trainer, tree, grown, node, error));
            stats->gain = grown->gain;
            stats->weight = scalar ? grown->weight : 0;
        } else {
            const float *weights = scalar ? &grown->weight : tree->weights + id * config->leaf_size;
            GBTI_TRY(gbti_adopt_leaf(trainer, config, weights, node, error));
            stats->weight = node->value;
        }
    }
    return gbti_measure_last_tree(trainer, error);
}

/* A back end says no more than that the data was at fault. */
static gbt_status gbti_explain_gradient_error(const gbt_trainer *trainer, gbt_status status,
                                              gbt_error *error) {
    return status == GBT_ERROR_DATA ? gbti_refuse_divergence(trainer, "a gradient", error) : status;
}

static gbt_status gbti_grow_on_bins(gbt_trainer *trainer, gbt_error *error) {
    const gbti_tree_config *config = &trainer->config;
    gbti_grown_tree tree;
    memset(&tree, 0, sizeof tree);
    gbt_status status = trainer->backend->grow(trainer->session, config, &tree, error);
    GBTI_TRY(gbti_explain_gradient_error(trainer, status, error));
    return gbti_adopt_tree(trainer, config, &tree, error);
}

/* Squared error needs no new cuts: its hessians are the weights that the first cuts followed. */
static gbt_status gbti_grow_on_fresh_bins(gbt_trainer *trainer, gbt_error *error) {
    const gbt_model *model = trainer->model;
    size_t place = model->forest.tree_count - gbti_round_start(model, model->round_count);
    bool steady = model->objective.kind == GBTI_SQUARED_ERROR && !trainer->params.custom_objective;
    if (!steady && place % model->parallel_trees == 0) {
        gbt_status status = trainer->backend->bin_by_hessians(
            trainer->session, trainer->config.output, &trainer->cuts, error);
        GBTI_TRY(gbti_explain_gradient_error(trainer, status, error));
    }
    return gbti_grow_on_bins(trainer, error);
}

static const gbti_updater gbti_hist_updater = {"tree_method=hist", false, gbti_bin_training_set,
                                               gbti_boost_trees, gbti_grow_on_bins};
static const gbti_updater gbti_approx_updater = {"tree_method=approx", false, gbti_bin_training_set,
                                                 gbti_boost_trees, gbti_grow_on_fresh_bins};
