/* Mapping the thresholds of trees to bin indices, so that binned rows can go through them.
 *
 * A value's index is the number of cuts that are at most the value. If a threshold is one of the
 * cuts, `value >= threshold` holds exactly when it holds for their indices. Where the rows also
 * have model bins, the sum of the two indices is the index among both sets of cuts. */

#define GBTI_MAX_SPLIT_THRESHOLDS 3

/* Lists the values at which a numeric split changes its answer, and returns how many: its
 * threshold, and the bounds of what it takes for zero if that counts as missing. */
static inline size_t gbti_list_split_thresholds(const gbti_node *split, float *thresholds) {
    thresholds[0] = split->value;
    thresholds[1] = -GBTI_LARGEST_ZERO;
    thresholds[2] = gbti_key_value(gbti_sort_key(GBTI_LARGEST_ZERO) + 1);
    return split->test & GBTI_ZERO_IS_MISSING ? GBTI_MAX_SPLIT_THRESHOLDS : 1;
}

static inline uint32_t gbti_count_cuts_up_to(const gbti_cuts *cuts, size_t feature, float value) {
    uint32_t bins = (uint32_t)(cuts->starts[feature + 1] - cuts->starts[feature]);
    return gbti_find_bin(cuts->values + cuts->starts[feature], bins + 1, value);
}

/* Whether no bin of a numeric feature can have values on both sides of the threshold. */
static inline bool gbti_is_cut_at(const gbti_host_bins *binned, size_t feature, float threshold) {
    const float *cuts = binned->cuts.values + binned->cuts.starts[feature];
    uint32_t passed = gbti_count_cuts_up_to(&binned->cuts, feature, threshold);
    if (passed == 0) {
        return threshold == -gbti_infinity();
    }
    return passed == binned->features[feature].bins || cuts[passed - 1] == threshold;
}

/* What it takes to tell which way each row goes at a split. */
typedef enum gbti_split_need {
    GBTI_NEEDS_BINS,
    GBTI_NEEDS_MODEL_BINS,
    GBTI_NEEDS_VALUES
} gbti_split_need;

static inline gbti_split_need gbti_need_of_split(const gbti_host_bins *binned,
                                                 const gbti_node *split) {
    size_t feature = gbti_node_feature(split);
    if (feature >= binned->cuts.features) {
        return GBTI_NEEDS_VALUES;
    }
    if (binned->features[feature].categorical || binned->features[feature].present == 0) {
        return GBTI_NEEDS_BINS; /* a code is its own index, and missing takes the default */
    }
    if (split->test & GBTI_CATEGORY_SPLIT) {
        return GBTI_NEEDS_VALUES;
    }
    gbti_split_need need = GBTI_NEEDS_BINS;
    float thresholds[GBTI_MAX_SPLIT_THRESHOLDS];
    size_t count = gbti_list_split_thresholds(split, thresholds);
    for (size_t i = 0; i < count; i++) {
        if (gbti_is_cut_at(binned, feature, thresholds[i])) {
            continue;
        }
        if (!binned->model_bins || !gbti_is_cut_at(binned->model_bins, feature, thresholds[i])) {
            return GBTI_NEEDS_VALUES;
        }
        need = GBTI_NEEDS_MODEL_BINS;
    }
    return need;
}

/* Fails unless the bins decide every split of the trees from `first` to before `end`. */
static inline gbt_status gbti_check_splits_on_bins(const gbti_host_bins *binned,
                                                   const gbti_forest *forest, size_t first,
                                                   size_t end, bool *needs_model_bins,
                                                   gbt_error *error) {
    *needs_model_bins = false;
    for (size_t tree = first; tree < end; tree++) {
        const gbti_node *nodes = forest->nodes + forest->trees[tree].first_node;
        for (const gbti_node *node = nodes; node < nodes + forest->trees[tree].node_count; node++) {
            gbti_split_need need = node->left ? gbti_need_of_split(binned, node) : GBTI_NEEDS_BINS;
            if (need == GBTI_NEEDS_VALUES) {
                return gbti_fail(error, GBT_ERROR_UNSUPPORTED,
                                 "tree %zu was grown on other cuts, and splits a bin of column %u; "
                                 "bin the data with cuts_from or for_model in its options",
                                 tree, gbti_node_feature(node));
            }
            *needs_model_bins |= need == GBTI_NEEDS_MODEL_BINS;
        }
    }
    return GBT_OK;
}

/* Trees whose splits test bin indices. Nodes keep their numbers. */
typedef struct gbti_index_forest {
    gbti_forest forest;
    const gbti_host_bins *binned;
    const gbti_host_bins *model_bins; /* null unless their indices are to be added */
} gbti_index_forest;

static inline uint32_t gbti_index_of_value(const gbti_index_forest *mapped, size_t feature,
                                           float value) {
    uint32_t index = gbti_count_cuts_up_to(&mapped->binned->cuts, feature, value);
    if (mapped->model_bins) {
        index += gbti_count_cuts_up_to(&mapped->model_bins->cuts, feature, value);
    }
    return index;
}

/* Gives a split an empty set of `words` words, and returns them in `bits`. */
static inline gbt_status gbti_add_index_set(gbti_heap *heap, gbti_forest *forest, gbti_node *split,
                                            uint32_t words, uint32_t **bits, gbt_error *error) {
    GBTI_TRY(GBTI_RESERVE(heap, forest->sets, forest->set_words + 1 + words, error));
    split->test = (split->test & ~GBTI_TRUNCATES_CODES) | GBTI_CATEGORY_SPLIT;
    split->extra = (uint32_t)forest->set_words;
    forest->sets[forest->set_words] = words;
    *bits = forest->sets + forest->set_words + 1;
    memset(*bits, 0, words * sizeof **bits);
    forest->set_words += 1 + words;
    return GBT_OK;
}

/* A split that takes zero for missing has up to three thresholds, so it becomes the set of the
 * indices that go right. */
static inline gbt_status gbti_map_zero_split(gbti_heap *heap, gbti_index_forest *mapped,
                                             gbti_node *split, gbt_error *error) {
    size_t feature = gbti_node_feature(split);
    float thresholds[GBTI_MAX_SPLIT_THRESHOLDS];
    gbti_list_split_thresholds(split, thresholds);
    uint32_t first_right = gbti_index_of_value(mapped, feature, thresholds[0]);
    uint32_t first_zero = gbti_index_of_value(mapped, feature, thresholds[1]);
    uint32_t end_zero = gbti_index_of_value(mapped, feature, thresholds[2]);
    uint32_t end = gbti_index_of_value(mapped, feature, gbti_infinity());
    uint32_t *bits = NULL;
    GBTI_TRY(gbti_add_index_set(heap, &mapped->forest, split, end / 32 + 1, &bits, error));
    for (uint32_t index = 0; index < end; index++) {
        bool zero = index >= first_zero && index < end_zero;
        bool right = zero ? !(split->test & GBTI_MISSING_LEFT) : index >= first_right;
        bits[index / 32] |= (uint32_t)right << index % 32;
    }
    return GBT_OK;
}

static inline gbt_status gbti_map_split(gbti_heap *heap, const gbti_forest *from,
                                        gbti_index_forest *mapped, gbti_node *split,
                                        gbt_error *error) {
    size_t feature = gbti_node_feature(split);
    if (split->test & GBTI_CATEGORY_SPLIT) {
        const uint32_t *set = from->sets + split->extra;
        uint32_t *bits = NULL;
        GBTI_TRY(gbti_add_index_set(heap, &mapped->forest, split, set[0], &bits, error));
        memcpy(bits, set + 1, set[0] * sizeof *bits);
        return GBT_OK;
    }
    if (mapped->binned->features[feature].categorical) {
        return GBT_OK;
    }
    if (split->test & GBTI_ZERO_IS_MISSING) {
        return gbti_map_zero_split(heap, mapped, split, error);
    }
    split->value = (float)gbti_index_of_value(mapped, feature, split->value);
    return GBT_OK;
}

static inline gbt_status gbti_copy_leaf_vector(gbti_heap *heap, const gbti_forest *from,
                                               uint32_t size, gbti_forest *to, gbti_node *leaf,
                                               gbt_error *error) {
    GBTI_TRY(GBTI_RESERVE(heap, to->leaf_values, to->leaf_value_count + size, error));
    memcpy(to->leaf_values + to->leaf_value_count, from->leaf_values + leaf->extra,
           size * sizeof *to->leaf_values);
    leaf->extra = (uint32_t)to->leaf_value_count;
    to->leaf_value_count += size;
    return GBT_OK;
}

static inline gbt_status gbti_map_tree(gbti_heap *heap, const gbti_forest *from,
                                       const gbti_tree *tree, gbti_index_forest *mapped,
                                       gbt_error *error) {
    gbti_forest *to = &mapped->forest;
    GBTI_TRY(GBTI_RESERVE(heap, to->trees, to->tree_count + 1, error));
    GBTI_TRY(GBTI_RESERVE(heap, to->nodes, to->node_count + tree->node_count, error));
    to->trees[to->tree_count] = *tree;
    to->trees[to->tree_count++].first_node = to->node_count;
    for (uint32_t id = 0; id < tree->node_count; id++) {
        gbti_node *node = &to->nodes[to->node_count++];
        *node = from->nodes[tree->first_node + id];
        if (node->left) {
            GBTI_TRY(gbti_map_split(heap, from, mapped, node, error));
        } else if (tree->leaf_size > 1) {
            GBTI_TRY(gbti_copy_leaf_vector(heap, from, tree->leaf_size, to, node, error));
        }
    }
    return GBT_OK;
}

/* Maps the trees from `first` to before `end` into arrays on `heap`. Those of weight 0 are left out
 * unless `keeps_all`. */
static inline gbt_status gbti_map_trees_to_bins(gbti_heap *heap, const gbti_host_bins *binned,
                                                const gbti_forest *forest, size_t first, size_t end,
                                                bool keeps_all, gbti_index_forest *mapped,
                                                gbt_error *error) {
    bool needs_model_bins = false;
    GBTI_TRY(gbti_check_splits_on_bins(binned, forest, first, end, &needs_model_bins, error));
    memset(mapped, 0, sizeof *mapped);
    mapped->binned = binned;
    mapped->model_bins = needs_model_bins ? binned->model_bins : NULL;
    for (size_t tree = first; tree < end; tree++) {
        if (keeps_all || forest->trees[tree].weight != 0) {
            GBTI_TRY(gbti_map_tree(heap, forest, &forest->trees[tree], mapped, error));
        }
    }
    return GBT_OK;
}
