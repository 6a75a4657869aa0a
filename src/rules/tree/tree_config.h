/* The configuration for growing one tree, and the tree that a back end returns.
 *
 * Depthwise growth splits nodes in the order of their numbers. Best-first growth (lossguide) splits
 * the leaf with the largest gain, or the lowest-numbered of several. Children take the next two
 * numbers, left first. A node is split if gbti_worth_splitting accepts its best gain and the limits
 * allow. */

/* All trees of one grower have the same configuration, except for `output` and what is sampled. */
typedef struct gbti_tree_config {
    gbti_tree_params params;
    uint32_t max_depth, max_leaves; /* 0 for no limit */
    bool best_first;
    uint32_t output;    /* the first output that the tree fits */
    uint32_t leaf_size; /* how many it fits: 1, or all with vector leaves */
    float eta;          /* a leaf adds gbti_mulf(weight, eta) to its rows' margins */
    gbti_row_sampling rows;
    gbti_feature_sampling features;
} gbti_tree_config;

typedef struct gbti_grown_node {
    uint32_t left; /* 0 in a leaf, where only `cover` and `weight` count */
    uint32_t feature;
    /* Numeric: how many bins go left. Categorical: the offset in the tree's `sets` of a bitset,
     * with one 32-bit word for every 32 bins, of the categories that go right. */
    uint32_t position;
    uint32_t missing_left;
    float gain;
    float cover; /* the total of its hessians, rounded to a float */
    float weight;
} gbti_grown_node;

/* In host memory that the back end owns. It is valid until the back end grows another tree. */
typedef struct gbti_grown_tree {
    const gbti_grown_node *nodes;
    uint32_t node_count;
    const uint32_t *sets;
    const float *weights; /* with vector leaves, nodes x leaf_size in place of each `weight` */
} gbti_grown_tree;
