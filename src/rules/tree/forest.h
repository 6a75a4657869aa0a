/* Finished trees, and how a row traverses them. */

#define GBTI_MISSING_LEFT 0x80000000u
#define GBTI_CATEGORY_SPLIT 0x40000000u
#define GBTI_ZERO_IS_MISSING 0x20000000u /* only in numeric splits from LightGBM */
#define GBTI_FEATURE_MASK 0x1fffffffu
/* The same bit in a category split from LightGBM: a value between -1 and 0 is code 0. */
#define GBTI_TRUNCATES_CODES GBTI_ZERO_IS_MISSING

/* LightGBM treats values of up to this magnitude as zero. */
#define GBTI_LARGEST_ZERO 1e-35f

/* Nodes keep XGBoost's numbers: the root is 0, and a right child follows its left sibling. A tree
 * that was pruned elsewhere may hold nodes that nothing leads to; they are zeroed. */
typedef struct gbti_node {
    float value;   /* a numeric split's threshold, or a scalar leaf's value with eta included */
    uint32_t left; /* 0 in a leaf */
    uint32_t test; /* the feature, with the flags above */
    /* A category split's offset in the forest's `sets`, or a vector leaf's in its `leaf_values`. */
    uint32_t extra;
} gbti_node;

/* The statistics that SHAP, importances and pruning need, and prediction does not. */
typedef struct gbti_node_stats {
    float gain;
    float cover;  /* the sum of hessians */
    float weight; /* XGBoost's base weight: before eta in a split, after it in a leaf */
} gbti_node_stats;

typedef struct gbti_tree {
    size_t first_node;
    uint32_t node_count;
    uint32_t depth;     /* splits on the longest path */
    uint32_t output;    /* the margin that it adds to; 0 with vector leaves */
    uint32_t leaf_size; /* 1, or the number of outputs with vector leaves */
    float weight;       /* 1 unless there was dropout */
} gbti_tree;

typedef struct gbti_forest {
    gbti_tree *trees;
    gbti_node *nodes;
    gbti_node_stats *stats; /* one for each node */
    /* Each category set is a length, followed by a bitset of that many 32-bit words. The categories
     * whose bits are set go right. */
    uint32_t *sets;
    float *leaf_values;
    size_t tree_count, node_count, set_words, leaf_value_count;

    /* For the first `exact_count` nodes of a model that compares doubles: the smallest double that
     * goes right at a numeric split. The node's `value` is the smallest such float. */
    double *exact_thresholds;
    size_t exact_count;
} gbti_forest;

GBTI_HOST_DEVICE uint32_t gbti_node_feature(const gbti_node *node) {
    return node->test & GBTI_FEATURE_MASK;
}

GBTI_HOST_DEVICE bool gbti_is_numeric_split(const gbti_node *node) {
    return node->left && !(node->test & GBTI_CATEGORY_SPLIT);
}

/* Whether a value is a category code once its fraction is dropped. XGBoost rejects every negative
 * value, but LightGBM drops the fraction first. `test` is that of a category split. */
GBTI_HOST_DEVICE bool gbti_is_code(float value, uint32_t test) {
    float least = test & GBTI_TRUNCATES_CODES ? -0x1.fffffep-1f : 0;
    return value >= least && value < GBTI_CATEGORY_LIMIT;
}

/* A code that training never saw is in no set. */
GBTI_HOST_DEVICE bool gbti_set_has(const uint32_t *set, uint32_t code) {
    return code / 32 < set[0] && gbti_has_bit(set + 1, code);
}

/* At a numeric split, or for a missing value at any. */
GBTI_HOST_DEVICE bool gbti_number_goes_right(const gbti_node *node, float value) {
    bool zero = node->test & GBTI_ZERO_IS_MISSING && value >= -GBTI_LARGEST_ZERO &&
                value <= GBTI_LARGEST_ZERO;
    if (zero || gbti_is_missing(value)) {
        return !(node->test & GBTI_MISSING_LEFT);
    }
    return value >= node->value;
}

GBTI_HOST_DEVICE bool gbti_goes_right(const gbti_node *node, const uint32_t *sets, float value) {
    if (node->test & GBTI_CATEGORY_SPLIT && !gbti_is_missing(value)) {
        return gbti_is_code(value, node->test) && gbti_set_has(sets + node->extra, (uint32_t)value);
    }
    return gbti_number_goes_right(node, value);
}

/* The index of the leaf that a dense row ends in. */
GBTI_HOST_DEVICE uint32_t gbti_find_leaf(const gbti_forest *forest, const gbti_tree *tree,
                                         const float *row) {
    const gbti_node *nodes = forest->nodes + tree->first_node;
    uint32_t id = 0;
    while (nodes[id].left) {
        const gbti_node *node = &nodes[id];
        id = node->left + gbti_goes_right(node, forest->sets, row[gbti_node_feature(node)]);
    }
    return id;
}

/* A margin is its intercept plus one leaf from each tree, added as floats in the trees' order. */
GBTI_HOST_DEVICE void gbti_add_leaf(const gbti_forest *forest, const gbti_tree *tree, uint32_t leaf,
                                    float weight, float *margins) {
    const gbti_node *node = &forest->nodes[tree->first_node + leaf];
    const float *values = tree->leaf_size > 1 ? forest->leaf_values + node->extra : &node->value;
    for (uint32_t k = 0; k < tree->leaf_size; k++) {
        margins[tree->output + k] += gbti_mulf(values[k], weight);
    }
}

/* The intercept or base margin is multiplied by `start` before the trees are added, and the sum by
 * `total`. Both are 1 but for some of LightGBM's models. */
typedef struct gbti_scaling {
    float start, total;
} gbti_scaling;

/* Some or all of a row's margins: values[0] is that of output `first`. */
typedef struct gbti_margin_span {
    float *values;
    size_t first, count;
} gbti_margin_span;
