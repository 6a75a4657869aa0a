/* One round of trees: asking the back end for each, and adding it to the model. */

static void gbti_plan_trees(gbt_trainer *trainer) {
    const gbt_params *params = &trainer->params;
    gbti_tree_plan *plan = &trainer->plan;
    plan->params.lambda = (float)params->lambda;
    plan->params.alpha = (float)params->alpha;
    plan->params.gamma = (float)params->gamma;
    plan->params.min_child_weight = (float)params->min_child_weight;
    plan->params.max_delta_step = (float)params->max_delta_step;
    plan->params.max_cat_to_onehot = (uint32_t)params->max_cat_to_onehot;
    plan->params.max_cat_threshold = (uint32_t)params->max_cat_threshold;
    plan->max_depth = (uint32_t)params->max_depth;
    plan->eta = (float)params->eta;
}

static gbt_status gbti_bin_training_set(gbt_trainer *trainer, gbt_error *error) {
    gbt_status status = trainer->backend->bin(trainer->session, &trainer->cuts, error);
    if (status == GBT_ERROR_DATA) {
        GBTI_TRY(gbti_check_values(trainer, &trainer->train->set.x, true, error));
    }
    return status;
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

static gbt_status gbti_refuse_divergence(const gbt_trainer *trainer, const char *what,
                                         gbt_error *error) {
    return gbti_fail(error, GBT_ERROR_DATA,
                     "%s in round %zu is not a finite float; scale the labels or weights down, or "
                     "lower eta or max_delta_step",
                     what, trainer->model->round_count);
}

static gbt_status gbti_adopt_tree(gbt_trainer *trainer, const gbti_tree_plan *plan,
                                  const gbti_grown_tree *tree, gbt_error *error) {
    gbti_forest *forest = &trainer->model->forest;
    size_t first = forest->node_count;
    GBTI_TRY(gbti_forest_add_tree(gbti_trainer_heap(trainer), forest, tree->node_count, error));
    forest->trees[forest->tree_count - 1].output = plan->output;
    for (uint32_t id = 0; id < tree->node_count; id++) {
        const gbti_grown_node *grown = &tree->nodes[id];
        gbti_node *node = &forest->nodes[first + id];
        gbti_node_stats stats = {0, grown->cover, grown->weight};
        if (grown->left) {
            stats.gain = grown->gain;
            GBTI_TRY(gbti_adopt_split(trainer, tree, grown, node, error));
        } else {
            node->value = gbti_mulf(grown->weight, plan->eta);
            stats.weight = node->value;
        }
        if (!gbti_is_finite(stats.weight)) {
            return gbti_refuse_divergence(trainer, "a leaf", error);
        }
        forest->stats[first + id] = stats;
    }
    return GBT_OK;
}

static gbt_status gbti_grow_one_tree(gbt_trainer *trainer, const gbti_tree_plan *plan,
                                     gbt_error *error) {
    gbti_grown_tree tree;
    gbt_status status = trainer->backend->grow(trainer->session, plan, &tree, error);
    if (status == GBT_ERROR_DATA) {
        return gbti_refuse_divergence(trainer, "a gradient", error);
    }
    return status == GBT_OK ? gbti_adopt_tree(trainer, plan, &tree, error) : status;
}

static gbt_status gbti_boost_trees(gbt_trainer *trainer, gbt_error *error) {
    const gbt_model *model = trainer->model;
    const gbti_backend *backend = trainer->backend;
    size_t first_tree = model->forest.tree_count;
    GBTI_TRY(backend->compute_gradients(trainer->session, (uint32_t)model->round_count, error));
    gbti_tree_plan plan = trainer->plan;
    for (plan.output = 0; plan.output < model->task.outputs; plan.output++) {
        GBTI_TRY(gbti_grow_one_tree(trainer, &plan, error));
    }
    for (size_t set = 1; set < trainer->job.set_count; set++) {
        GBTI_TRY(backend->add_trees(trainer->session, set, &model->forest, first_tree,
                                    model->forest.tree_count, error));
    }
    return GBT_OK;
}
