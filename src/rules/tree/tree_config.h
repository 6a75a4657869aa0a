/* What the boosting loop asks of one tree, and the tree that it gets back.
 *
 * Depthwise growth splits nodes in the order of their numbers. Best-first growth takes the leaf
 * whose split gains most, and of equals the lowest number. Children take the next two numbers, left
 * first. A node is split if its best candidate is worth it and the limits allow. */

/* Every tree of a session has the same plan, but for `output` and the samples' contents. */
typedef struct gbti_tree_config {
    gbti_tree_params params;
    uint32_t max_depth, max_leaves; /* 0 for no limit */
    bool best_first;
    uint32_t output;    /* the first whose gradients it fits and whose margins it moves */
    uint32_t leaf_size; /* how many: 1, or with vector leaves all */
    float eta;          /* a leaf adds gbti_mulf(weight, eta) to its rows' margins */
    gbti_row_sampling rows;
    gbti_feature_sampling features;
} gbti_tree_config;

typedef struct gbti_grown_node {
    uint32_t left; /* 0 in a leaf, where only `cover` and `weight` count */
    uint32_t feature;
    /* Numeric: how many bins go left. Categorical: where its set starts in the tree's `sets`: a
     * word for every 32 bins, with a bit for each category that goes right. */
    uint32_t position;
    uint32_t missing_left;
    float gain;
    float cover; /* the total of its hessians, rounded to a float */
    float weight;
} gbti_grown_node;

/* Host memory that the back end owns, good until it grows another. */
typedef struct gbti_grown_tree {
    const gbti_grown_node *nodes;
    uint32_t node_count;
    const uint32_t *sets;
    const float *weights; /* with vector leaves, nodes x leaf_size in place of each `weight` */
} gbti_grown_tree;
