/* The random keys of a round and of each of its trees, and the columns that a tree sees. */

static uint64_t gbti_round_rng_key(const gbt_booster *booster, gbti_rng_purpose purpose) {
    return gbti_rng_key((uint64_t)booster->config.params.seed, booster->model->round_count,
                        purpose);
}

static uint64_t gbti_rng_key_in_round(const gbt_booster *booster, gbti_rng_purpose purpose,
                                      size_t part) {
    return gbti_draw(gbti_round_rng_key(booster, purpose), part);
}

static size_t gbti_trees_per_round(const gbt_booster *booster) {
    const gbt_model *model = booster->model;
    return (size_t)model->objective.outputs / booster->config.tree.leaf_size *
           model->parallel_trees;
}

/* Sets what differs from tree to tree, for the round's present one. A round's trees are ordered by
 * output, with those of a forest together. */
static void gbti_configure_tree(gbt_booster *booster) {
    gbti_booster_config *config = &booster->config;
    gbti_feature_sampling *sampling = &config->tree.features;
    size_t part = booster->round.part;
    config->tree.output = (uint32_t)(part / booster->model->parallel_trees);
    config->tree.rows.rng_key = gbti_rng_key_in_round(booster, GBTI_DRAW_ROWS, part);
    sampling->level_rng_key = gbti_rng_key_in_round(booster, GBTI_DRAW_LEVEL_FEATURES, part);
    sampling->root_rng_key = gbti_rng_key_in_round(booster, GBTI_DRAW_NODE_FEATURES, part);
    if (sampling->features) {
        uint64_t key = gbti_rng_key_in_round(booster, GBTI_DRAW_TREE_FEATURES, part);
        gbti_sample_features(NULL, (uint32_t)config->feature_count, sampling->tree_count, key,
                             booster->constraints.feature_weights, config->feature_keys,
                             config->tree_features);
    }
}
