/* The list of the features that a forest's splits use, and a block of rows as the kernels read
 * it. */

/* The used features, in ascending order. A feature's position in the list is its inner index. */
typedef struct gbti_feature_list {
    uint32_t *features;
    size_t count;

    /* The first inner index for each value of feature >> shift, which shortens the binary
     * search. */
    uint32_t *buckets;
    size_t bucket_count;
    uint32_t shift;
} gbti_feature_list;

/* How many of the ascending `values` are below `value`. */
static size_t gbti_count_below(const uint32_t *values, size_t count, uint32_t value) {
    size_t low = 0;
    for (; count > 1; count -= count / 2) {
        low += values[low + count / 2 - 1] < value ? count / 2 : 0;
    }
    return low + (count == 1 && values[low] < value);
}

/* Returns the list's count for a feature that is not in it. */
static inline uint32_t gbti_inner_index(const gbti_feature_list *list, uint32_t feature) {
    size_t bucket = feature >> list->shift;
    if (bucket >= list->bucket_count) {
        return (uint32_t)list->count;
    }
    size_t inner = list->buckets[bucket];
    size_t end = list->buckets[bucket + 1];
    inner += gbti_count_below(list->features + inner, end - inner, feature);
    return (uint32_t)(inner < end && list->features[inner] == feature ? inner : list->count);
}

static gbt_status gbti_make_feature_buckets(gbti_heap *heap, gbti_feature_list *list,
                                            gbt_error *error) {
    uint32_t last = list->count > 0 ? list->features[list->count - 1] : 0;
    while (last >> list->shift > 8 * list->count) {
        list->shift++;
    }
    list->bucket_count = (size_t)(last >> list->shift) + 1;
    GBTI_TRY(GBTI_CALLOC(heap, list->buckets, list->bucket_count + 1, error));
    for (size_t inner = 0; inner < list->count; inner++) {
        list->buckets[(list->features[inner] >> list->shift) + 1]++;
    }
    for (size_t bucket = 0; bucket < list->bucket_count; bucket++) {
        list->buckets[bucket + 1] += list->buckets[bucket];
    }
    return GBT_OK;
}

/* Fills a zeroed list. */
static gbt_status gbti_list_used_features(gbti_heap *heap, const gbti_forest *forest,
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
    gbti_sort_items items = {tested, NULL};
    gbti_sort_items spare = {tested + most_splits, NULL};
    gbti_sort_keys(items, spare, splits);
    for (size_t i = 0; i < splits; i++) {
        if (list->count == 0 || tested[i] != tested[list->count - 1]) {
            tested[list->count++] = tested[i];
        }
    }
    list->features = GBTI_NEW_COPY(heap, uint32_t, tested, list->count);
    gbti_free(heap, tested);
    return list->features ? gbti_make_feature_buckets(heap, list, error)
                          : gbti_out_of_memory(heap, error);
}

/* A block of dense rows, and a forest whose nodes number the features as these rows do. */
typedef struct gbti_input_block {
    const float *values;
    size_t stride, count;
    const gbti_forest *forest;
    const uint32_t *columns; /* for each inner index, its column in a row */
} gbti_input_block;
