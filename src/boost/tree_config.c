/* The plan of each tree, from the parameters and the seed. */

static uint32_t gbti_share_of(double share, uint32_t count) {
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
    gbti_feature_sampling *sampling = &trainer->config.features;
    uint32_t features = (uint32_t)trainer->features;
    sampling->tree_count = gbti_share_of(params->colsample_bytree, features);
    sampling->level_count = gbti_share_of(params->colsample_bylevel, sampling->tree_count);
    sampling->node_count = gbti_share_of(params->colsample_bynode, sampling->level_count);
    if (sampling->tree_count == features) {
        return GBT_OK;
    }
    gbti_heap *heap = gbti_trainer_heap(trainer);
    GBTI_TRY(GBTI_CALLOC(heap, trainer->tree_features, sampling->tree_count, error));
    sampling->features = trainer->tree_features;
    return GBTI_CALLOC(heap, trainer->feature_keys, features, error);
}

static gbt_status gbti_make_shared_plan(gbt_trainer *trainer, gbt_error *error) {
    const gbt_params *params = &trainer->params;
    gbti_tree_config *config = &trainer->config;
    bool vector_leaves = trainer->chosen[GBTI_ANY_MULTI_STRATEGY] == GBTI_MULTI_OUTPUT_TREE;
    config->params = gbti_tree_params_of(params);
    config->max_depth = (uint32_t)params->max_depth;
    config->max_leaves = (uint32_t)params->max_leaves;
    config->best_first = trainer->chosen[GBTI_ANY_GROW_POLICY] == GBTI_LOSSGUIDE;
    config->leaf_size = vector_leaves ? trainer->model->objective.outputs : 1;
    config->eta = (float)params->eta / (float)params->num_parallel_tree;
    config->rows.share = (float)params->subsample;
    config->rows.by_gradient = config->rows.share < 1 &&
                               trainer->chosen[GBTI_ANY_SAMPLING_METHOD] == GBTI_SAMPLE_BY_GRADIENT;
    GBTI_TRY(gbti_plan_feature_sampling(trainer, error));
    return gbti_read_constraints(trainer, error);
}

static uint64_t gbti_round_rng_key(const gbt_trainer *trainer, gbti_purpose purpose) {
    return gbti_rng_key(trainer->job.seed, trainer->model->round_count, purpose);
}

static size_t gbti_trees_per_round(const gbt_trainer *trainer) {
    return (size_t)trainer->model->objective.outputs / trainer->config.leaf_size *
           trainer->model->parallel_trees;
}

static uint64_t gbti_rng_key_in_round(const gbt_trainer *trainer, gbti_purpose purpose,
                                      size_t place) {
    return gbti_draw(gbti_round_rng_key(trainer, purpose), place);
}

/* Sets the parts of the plan that differ from tree to tree. A round's trees stand output by output,
 * with those of a forest together. */
static void gbti_configure_tree(gbt_trainer *trainer, size_t place) {
    gbti_tree_config *config = &trainer->config;
    gbti_feature_sampling *sampling = &config->features;
    config->output = (uint32_t)(place / trainer->model->parallel_trees);
    config->rows.stream = gbti_rng_key_in_round(trainer, GBTI_DRAW_ROWS, place);
    sampling->level_streams = gbti_rng_key_in_round(trainer, GBTI_DRAW_LEVEL_FEATURES, place);
    sampling->root_stream = gbti_rng_key_in_round(trainer, GBTI_DRAW_NODE_FEATURES, place);
    if (sampling->features) {
        uint64_t stream = gbti_rng_key_in_round(trainer, GBTI_DRAW_TREE_FEATURES, place);
        gbti_sample_features(NULL, (uint32_t)trainer->features, sampling->tree_count, stream,
                             trainer->job.feature_weights, trainer->feature_keys,
                             trainer->tree_features);
    }
}
