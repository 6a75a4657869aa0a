/* The configuration that all trees share, from the parameters. */

static uint32_t gbti_sampled_count(double share, uint32_t count) {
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

static gbt_status gbti_configure_column_sampling(gbti_booster_config *config, uint32_t features,
                                                 gbt_error *error) {
    const gbt_params *params = &config->params;
    gbti_feature_sampling *sampling = &config->tree.features;
    sampling->tree_count = gbti_sampled_count(params->colsample_bytree, features);
    sampling->level_count = gbti_sampled_count(params->colsample_bylevel, sampling->tree_count);
    sampling->node_count = gbti_sampled_count(params->colsample_bynode, sampling->level_count);
    if (sampling->tree_count == features) {
        return GBT_OK;
    }
    GBTI_TRY(GBTI_CALLOC(&config->heap, config->tree_features, sampling->tree_count, error));
    sampling->features = config->tree_features;
    return GBTI_CALLOC(&config->heap, config->feature_keys, features, error);
}

static gbt_status gbti_configure_trees(gbti_booster_config *config, const gbti_schema *schema,
                                       gbt_error *error) {
    const gbt_params *params = &config->params;
    gbti_tree_config *tree = &config->tree;
    bool vector_leaves = config->chosen[GBTI_DOMAIN_MULTI_STRATEGY] == GBTI_MULTI_OUTPUT_TREE;
    bool by_gradient = config->chosen[GBTI_DOMAIN_SAMPLING_METHOD] == GBTI_SAMPLE_BY_GRADIENT;
    tree->params = gbti_tree_params_of(params);
    tree->max_depth = (uint32_t)params->max_depth;
    tree->max_leaves = (uint32_t)params->max_leaves;
    tree->best_first = config->chosen[GBTI_DOMAIN_GROW_POLICY] == GBTI_LOSSGUIDE;
    tree->leaf_size = vector_leaves ? config->objective.outputs : 1;
    tree->eta = (float)params->eta / (float)params->num_parallel_tree;
    tree->rows.share = (float)params->subsample;
    tree->rows.by_gradient = tree->rows.share < 1 && by_gradient;
    GBTI_TRY(gbti_configure_column_sampling(config, (uint32_t)schema->feature_count, error));
    return gbti_read_constraints(config, schema, error);
}
