/* Narrowing, for wide sparse input. Rows are made dense a block at a time, which would be slow at
 * the full width. So only the used features are read, and a copy of the forest tests their inner
 * indices. */

/* Dropping so few features does not pay for a copy of the nodes. */
#define GBTI_FEW_UNUSED_FEATURES GBTI_TUNED(64, 0)

/* A forest whose nodes test inner indices. It is all zero if no narrowing is needed. */
typedef struct gbti_narrow_forest {
    gbti_forest forest;
    uint32_t *columns; /* 0, 1, 2...: the column of each inner index in a narrow row */
} gbti_narrow_forest;

static gbt_status gbti_make_narrow_forest(gbti_heap *heap, const gbti_forest *forest,
                                          const gbti_feature_list *used, gbti_narrow_forest *narrow,
                                          gbt_error *error) {
    narrow->forest = *forest;
    GBTI_TRY(GBTI_CALLOC(heap, narrow->forest.nodes, forest->node_count, error));
    for (size_t i = 0; i < forest->node_count; i++) {
        gbti_node node = forest->nodes[i];
        uint32_t inner = node.left ? gbti_inner_index(used, gbti_node_feature(&node)) : 0;
        node.test = (node.test & ~GBTI_FEATURE_MASK) | inner;
        narrow->forest.nodes[i] = node;
    }
    GBTI_TRY(GBTI_CALLOC(heap, narrow->columns, used->count, error));
    for (uint32_t inner = 0; inner < used->count; inner++) {
        narrow->columns[inner] = inner;
    }
    return GBT_OK;
}
