/* The compact nodes that prediction traverses, on the CPU and the GPU.
 *
 * A row is first converted to integer keys that sort as its values do. Key 0 is always 0. The i-th
 * feature that the forest uses has two keys: number 2i + 1, in which missing is the smallest value,
 * and number 2i + 2, in which it is the largest. */

/* Stands for a key's number in a split that only the full gbti_node can decide. */
#define GBTI_USE_FULL_NODE UINT16_MAX

/* A node in 8 bytes. A row moves `jump` nodes forward, and one more if its key is above the
 * threshold. A leaf reads key 0 and has a jump of 0, so its `threshold` is free to hold its
 * weighted value. A split with GBTI_USE_FULL_NODE keeps its jump in `threshold`. */
typedef struct gbti_packed_node {
    uint32_t threshold;
    uint16_t key;
    uint16_t jump;
} gbti_packed_node;

/* Whether a split only compares with its threshold and has a default direction. */
GBTI_HOST_DEVICE bool gbti_is_plain_split(const gbti_node *node) {
    return (node->test & ~GBTI_MISSING_LEFT) == gbti_node_feature(node);
}

/* The kernels compare integers: a value goes right if its sort key is above this. No value passes a
 * threshold of NaN. A key of 0 is never above it and a key of UINT32_MAX always is, so those two
 * can stand for missing. */
GBTI_HOST_DEVICE uint32_t gbti_threshold_key(const gbti_node *split) {
    return (gbti_is_missing(split->value) ? UINT32_MAX : gbti_sort_key(split->value)) - 1;
}

/* The sort key, or UINT32_MAX for a missing value. Signs are random, so this must not branch. */
GBTI_HOST_DEVICE uint32_t gbti_key_missing_last(float value) {
    uint32_t bits = gbti_float_bits(value);
    uint32_t negative = 0u - (bits > GBTI_SIGN_BIT);
    return ((bits | GBTI_SIGN_BIT) ^ negative) | (0u - gbti_is_missing(value));
}
