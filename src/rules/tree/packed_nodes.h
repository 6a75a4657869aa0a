/* Trees in the compact form that prediction walks, on either device.
 *
 * A row is first turned into keys. Key 0 is 0. The tested feature of rank r has key 2r + 1, in
 * which missing is the least value, and key 2r + 2, in which it is the greatest. */

/* In place of a key's number: only the node itself can tell which way to go. */
#define GBTI_USE_FULL_NODE UINT16_MAX

/* A node in half the bytes. A row moves `jump` nodes on, and one more if its key is above the bar.
 * A leaf reads the key of 0 and jumps nowhere, which frees its bar to hold its weighted value. A
 * split that asks its node has its jump in the bar. */
typedef struct gbti_packed_node {
    uint32_t bar;
    uint16_t key;
    uint16_t jump;
} gbti_packed_node;

/* Whether a split does nothing but compare with its threshold and send missing values one way. */
GBTI_HOST_DEVICE bool gbti_is_plain_split(const gbti_node *node) {
    return (node->test & ~GBTI_MISSING_LEFT) == gbti_node_feature(node);
}

/* The kernels compare integers: a value goes right if its sort key is above the split's bar. No
 * value passes a threshold of NaN, and every bar lies between the keys 0 and UINT32_MAX. */
GBTI_HOST_DEVICE uint32_t gbti_threshold_key(const gbti_node *split) {
    return (gbti_is_missing(split->value) ? UINT32_MAX : gbti_sort_key(split->value)) - 1;
}

/* The sort key, or UINT32_MAX for a missing value. Signs are random, so this must not branch. */
GBTI_HOST_DEVICE uint32_t gbti_key_or_top(float value) {
    uint32_t bits = gbti_float_bits(value);
    uint32_t negative = 0u - (bits > GBTI_SIGN_BIT);
    return ((bits | GBTI_SIGN_BIT) ^ negative) | (0u - gbti_is_missing(value));
}
