/* The plan of each tree, from the parameters and the seed. */

GBTI_OUTLINED uint32_t gbti_share_of(double share, uint32_t count) {
    return (uint32_t)gbti_max(gbti_min((uint32_t)((float)share * (float)count), count), 1);
}

static gbti_tree_params gbti_tree_params_of(const gbt_params *params) {
    gbti_tree_params tree;
    tree.lambda = (float)params->lambda;
    tree.alpha = (float)params->alpha;
    tree.gamma = (float)params->gamma;
    tree.min_child_weight = (float)params->min_child_weight;
    tree.max_delta_step = (float)params->max_delta_step;
    tree.max_cat_to_onehot = (uint32_t)params->max_cat_to_onehot;
    tree.max_cat_threshold = (uint32_t)params->max_cat_threshold;
    return tree;
}

static gbt_status gbti_plan_feature_sampling(gbt_trainer *trainer, gbt_error *error) {
    const gbt_params *params = &trainer->params;
    gbti_feature_sampling *sampling = &trainer->plan.features;
    uint32_t features = (uint32_t)trainer->model->schema.feature_count;
    sampling->tree_count = gbti_share_of(params->colsample_bytree, features);
    sampling->level_count = gbti_share_of(params->colsample_bylevel, sampling->tree_count);
    sampling->node_count = gbti_share_of(params->colsample_bynode, sampling->level_count);
    trainer->job.feature_weights = trainer->train->feature_weights;
    if (sampling->tree_count == features) {
        return GBT_OK;
    }
    gbti_heap *heap = gbti_trainer_heap(trainer);
    trainer->tree_features = GBTI_NEW(heap, uint32_t, sampling->tree_count);
    trainer->feature_keys = GBTI_NEW(heap, uint64_t, features);
    sampling->features = trainer->tree_features;
    return trainer->tree_features && trainer->feature_keys ? GBT_OK
                                                           : gbti_out_of_memory(heap, error);
}

static gbt_status gbti_make_shared_plan(gbt_trainer *trainer, gbt_error *error) {
    const gbt_params *params = &trainer->params;
    gbti_tree_plan *plan = &trainer->plan;
    bool vector_leaves = gbti_same_text(params->multi_strategy, "multi_output_tree");
    plan->params = gbti_tree_params_of(params);
    plan->max_depth = (uint32_t)params->max_depth;
    plan->max_leaves = (uint32_t)params->max_leaves;
    plan->best_first = gbti_same_text(params->grow_policy, "lossguide");
    plan->leaf_size = vector_leaves ? trainer->model->task.outputs : 1;
    plan->eta = (float)params->eta / (float)params->num_parallel_tree;
    plan->rows.share = (float)params->subsample;
    plan->rows.by_gradient =
        plan->rows.share < 1 && gbti_same_text(params->sampling_method, "gradient_based");
    GBTI_TRY(gbti_plan_feature_sampling(trainer, error));
    GBTI_TRY(gbti_read_monotone(trainer, error));
    return gbti_read_interactions(trainer, error);
}

static uint64_t gbti_round_stream(const gbt_trainer *trainer, gbti_purpose purpose) {
    return gbti_stream(trainer->job.seed, trainer->model->round_count, purpose);
}

static size_t gbti_trees_per_round(const gbt_trainer *trainer) {
    return (size_t)trainer->model->task.outputs / trainer->plan.leaf_size *
           trainer->model->parallel_trees;
}

/* A round's trees stand output by output, with those of a forest together. */
static gbti_tree_plan gbti_plan_tree(gbt_trainer *trainer, size_t place_in_round) {
    gbti_tree_plan plan = trainer->plan;
    plan.output = (uint32_t)(place_in_round / trainer->model->parallel_trees);
    plan.rows.stream = gbti_draw(gbti_round_stream(trainer, GBTI_DRAW_ROWS), place_in_round);
    plan.features.level_streams =
        gbti_draw(gbti_round_stream(trainer, GBTI_DRAW_LEVEL_FEATURES), place_in_round);
    plan.features.root_stream =
        gbti_draw(gbti_round_stream(trainer, GBTI_DRAW_NODE_FEATURES), place_in_round);
    if (plan.features.features) {
        uint64_t stream =
            gbti_draw(gbti_round_stream(trainer, GBTI_DRAW_TREE_FEATURES), place_in_round);
        gbti_sample_features(NULL, (uint32_t)trainer->job.features, plan.features.tree_count,
                             stream, trainer->job.feature_weights, trainer->feature_keys,
                             trainer->tree_features);
    }
    return plan;
}
