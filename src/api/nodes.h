/* A model's trees and their nodes. An index out of range returns a zeroed struct. A node's pointers
 * live as long as the model. */

typedef struct gbt_tree {
    size_t node_count; /* includes pruned nodes; walk from the root, which is node 0 */
    size_t depth;      /* splits on the longest path */
    size_t output;     /* the first margin that it adds to */
    size_t leaf_size;  /* values per leaf: 1, or one per output */
    float weight;      /* multiplies its leaves; 1 unless there was dropout */
} gbt_tree;

GBT_API gbt_tree gbt_model_tree(const gbt_model *model, size_t index);

/* Nodes have XGBoost's numbers. A row goes right if its value is at least the threshold or, at a
 * categorical split, if its code c is in the set: bit c % 32 of categories[c / 32]. */
typedef struct gbt_node {
    size_t left, right; /* 0 in a leaf */
    size_t feature;
    int missing_left;    /* whether a missing value goes left */
    int zero_is_missing; /* in some LightGBM models, |value| <= 1e-35 is missing too */
    float threshold;
    const uint32_t *categories; /* null unless the split is categorical */
    size_t category_words;
    const float *values; /* a leaf's, with eta included; null in a split */
    float gain;          /* of a split */
    float cover;         /* the sum of the hessians that reached the node in training */
    /* The smallest double that goes right, as `threshold` is the smallest such float. LightGBM
     * models compare with it. All others round a double to a float first, with the same result. */
    double exact_threshold;
} gbt_node;

GBT_API gbt_node gbt_model_node(const gbt_model *model, size_t tree, size_t index);
