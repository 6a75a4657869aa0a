/* The features that a forest tests, and rows as the kernels read them. */

/* In ascending order. A feature's place in the list is its rank. */
typedef struct gbti_feature_list {
    uint32_t *features;
    size_t count;
} gbti_feature_list;

/* How many of the ascending `values` are below `value`. */
static size_t gbti_count_below(const uint32_t *values, size_t count, uint32_t value) {
    size_t low = 0;
    for (; count > 1; count -= count / 2) {
        low += values[low + count / 2 - 1] < value ? count / 2 : 0;
    }
    return low + (count == 1 && values[low] < value);
}

static uint32_t gbti_feature_rank(const gbti_feature_list *list, uint32_t feature) {
    return (uint32_t)gbti_count_below(list->features, list->count, feature);
}

static gbt_status gbti_list_features(gbti_heap *heap, const gbti_forest *forest,
                                     gbti_feature_list *list, gbt_error *error) {
    size_t most_splits = forest->node_count / 2;
    uint32_t *tested = GBTI_NEW(heap, uint32_t, 2 * most_splits);
    if (!tested) {
        return gbti_out_of_memory(heap, error);
    }
    size_t splits = 0;
    for (size_t i = 0; i < forest->node_count; i++) {
        if (forest->nodes[i].left) {
            tested[splits++] = gbti_node_feature(&forest->nodes[i]);
        }
    }
    gbti_keyed items = {tested, NULL};
    gbti_keyed spare = {tested + most_splits, NULL};
    gbti_sort_keys(items, spare, splits);
    list->count = 0;
    for (size_t i = 0; i < splits; i++) {
        if (list->count == 0 || tested[i] != tested[list->count - 1]) {
            tested[list->count++] = tested[i];
        }
    }
    list->features = GBTI_NEW_COPY(heap, uint32_t, tested, list->count);
    gbti_free(heap, tested);
    return list->features ? GBT_OK : gbti_out_of_memory(heap, error);
}

/* Some rows, with a forest whose nodes number the columns as these rows do. */
typedef struct gbti_rows {
    const float *values;
    size_t stride, count;
    const gbti_forest *forest;
    const uint32_t *columns; /* where the feature of each rank stands in a row */
} gbti_rows;

static inline gbti_rows gbti_one_of_the_rows(gbti_rows rows, size_t index) {
    rows.values += index * rows.stride;
    rows.count = 1;
    return rows;
}

/* Whether a split does nothing but compare with its threshold and send missing values one way. */
static inline bool gbti_is_plain_split(const gbti_node *node) {
    return (node->test & ~GBTI_MISSING_LEFT) == gbti_node_feature(node);
}

/* The kernels compare integers: a value goes right if its sort key is above the split's bar. No
 * value passes a threshold of NaN, and every bar lies between the keys 0 and UINT32_MAX. */
static inline uint32_t gbti_bar_of(const gbti_node *split) {
    return (gbti_is_missing(split->value) ? UINT32_MAX : gbti_sort_key(split->value)) - 1;
}

/* The sort key, or UINT32_MAX for a missing value. Signs are random, so this must not branch. */
static inline uint32_t gbti_key_or_top(float value) {
    uint32_t bits = gbti_float_bits(value);
    uint32_t negative = 0u - (bits > GBTI_SIGN_BIT);
    return ((bits | GBTI_SIGN_BIT) ^ negative) | (0u - gbti_is_missing(value));
}
