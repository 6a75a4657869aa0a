/* Interaction constraints: which features may share a path.
 *
 * A node has a mask of the listed groups that hold every feature on its path. The root's has all
 * bits set. Features in no group get a mask of none, and are then followed only by themselves. */

typedef struct gbti_interactions {
    const uint32_t *groups; /* features x words: the groups that each is in; null for no limit */
    uint32_t words;
} gbti_interactions;

#define GBTI_NO_FEATURE 0xffffffffu

/* `parent_feature` is what the node's parent splits on, or GBTI_NO_FEATURE at the root. */
GBTI_HOST_DEVICE bool gbti_may_interact(gbti_interactions limits, const uint32_t *mask,
                                        uint32_t parent_feature, uint32_t feature) {
    if (!limits.groups || parent_feature == GBTI_NO_FEATURE || feature == parent_feature) {
        return true;
    }
    const uint32_t *groups = limits.groups + (size_t)feature * limits.words;
    uint32_t shared = 0;
    for (uint32_t i = 0; i < limits.words; i++) {
        shared |= mask[i] & groups[i];
    }
    return shared != 0;
}

/* The mask of both children of a node that splits on `feature`. */
GBTI_HOST_DEVICE void gbti_narrow_interactions(gbti_interactions limits, const uint32_t *mask,
                                               uint32_t feature, uint32_t *child_mask) {
    for (uint32_t i = 0; i < limits.words; i++) {
        child_mask[i] = mask[i] & limits.groups[(size_t)feature * limits.words + i];
    }
}
