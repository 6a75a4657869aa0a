/* Which features a tree and each of its nodes may split on, after sampling and constraints. */

static void gbti_mark_tree_features(const gbti_grower *grower) {
    const gbti_feature_sampling *sampling = &grower->config->features;
    uint32_t *bits = grower->tree_features;
    if (bits) {
        memset(bits, 0, grower->feature_words * sizeof(uint32_t));
        for (uint32_t i = 0; i < sampling->tree_count; i++) {
            gbti_set_bit(bits, sampling->features[i]);
        }
    }
}

static void gbti_init_root_path(const gbti_grower *grower, gbti_expand_entry *root) {
    root->depth = 0;
    root->rng_key = grower->config->features.root_rng_key;
    root->parent_feature = GBTI_NO_FEATURE;
    for (uint32_t i = 0; i < grower->constraints.interactions.words; i++) {
        root->interaction_mask[i] = UINT32_MAX;
    }
}

static void gbti_init_child_path(const gbti_grower *grower, const gbti_expand_entry *parent,
                                 bool right, gbti_expand_entry *child) {
    child->depth = parent->depth + 1;
    child->rng_key = gbti_child_rng_key(parent->rng_key, right);
    child->parent_feature = parent->best_split.candidate.feature;
    gbti_narrow_interactions(grower->constraints.interactions, parent->interaction_mask,
                             child->parent_feature, child->interaction_mask);
}

/* Applies colsample_bylevel, then colsample_bynode, and then the interaction constraints. */
static void gbti_mark_node_features(const gbti_grower *grower, const gbti_thread_scratch *scratch,
                                    const gbti_expand_entry *entry) {
    const gbti_feature_sampling *sampling = &grower->config->features;
    const uint32_t *sample = sampling->features;
    if (sampling->level_count < sampling->tree_count) {
        gbti_sample_features(sample, sampling->tree_count, sampling->level_count,
                             gbti_draw(sampling->level_rng_key, entry->depth),
                             grower->constraints.feature_weights, scratch->feature_keys,
                             scratch->feature_list);
        sample = scratch->feature_list;
    }
    if (sampling->node_count < sampling->level_count) {
        gbti_sample_features(sample, sampling->level_count, sampling->node_count, entry->rng_key,
                             grower->constraints.feature_weights, scratch->feature_keys,
                             scratch->feature_list);
        sample = scratch->feature_list;
    }
    memset(entry->features, 0, grower->feature_words * sizeof *entry->features);
    for (uint32_t i = 0; i < sampling->node_count; i++) {
        uint32_t feature = sample ? sample[i] : i;
        if (gbti_may_interact(grower->constraints.interactions, entry->interaction_mask,
                              entry->parent_feature, feature)) {
            gbti_set_bit(entry->features, feature);
        }
    }
}

/* Returns a bit for each feature that the node may split on, or null if it may use all. */
static const uint32_t *gbti_node_features(const gbti_grower *grower,
                                          const gbti_expand_entry *entry) {
    return entry->features ? entry->features : grower->tree_features;
}
