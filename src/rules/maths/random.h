/* Counter-based random numbers. A draw is a hash of a key and an index, such as a row number, so
 * the order of work cannot change it. */

typedef enum gbti_rng_purpose {
    GBTI_DRAW_CUT_SAMPLE = 1,
    GBTI_DRAW_ROWS,
    GBTI_DRAW_TREE_FEATURES,
    GBTI_DRAW_LEVEL_FEATURES,
    GBTI_DRAW_NODE_FEATURES,
    GBTI_DRAW_DROPOUT,
    GBTI_DRAW_PAIRS,
    GBTI_DRAW_COORDINATES,
    GBTI_DRAW_FOLDS
} gbti_rng_purpose;

#define GBTI_RNG_INCREMENT 0x9e3779b97f4a7c15u

/* Returns the key's draw number `index`, by the SplitMix64 generator. A draw can serve as a key in
 * turn. */
GBTI_HOST_DEVICE uint64_t gbti_draw(uint64_t rng_key, uint64_t index) {
    uint64_t bits = rng_key + (index + 1) * GBTI_RNG_INCREMENT;
    bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9u;
    bits = (bits ^ (bits >> 27)) * 0x94d049bb133111ebu;
    return bits ^ (bits >> 31);
}

/* The key whose draw 0 is this key's draw `first`. */
GBTI_HOST_DEVICE uint64_t gbti_rng_key_from(uint64_t rng_key, uint64_t first) {
    return rng_key + first * GBTI_RNG_INCREMENT;
}

GBTI_HOST_DEVICE uint64_t gbti_rng_key(uint64_t seed, uint64_t round, gbti_rng_purpose purpose) {
    return gbti_draw(gbti_draw(gbti_draw(seed, 0), round), (uint64_t)purpose);
}

/* Uniform in [0, 1). */
GBTI_HOST_DEVICE float gbti_draw_fraction(uint64_t rng_key, uint64_t index) {
    return gbti_mulf((float)(int32_t)(gbti_draw(rng_key, index) >> 40), 0x1p-24f);
}

/* Uniform over the integers below `count`. */
GBTI_HOST_DEVICE uint32_t gbti_draw_below(uint64_t rng_key, uint64_t index, uint32_t count) {
    return (uint32_t)(((gbti_draw(rng_key, index) >> 32) * count) >> 32);
}
