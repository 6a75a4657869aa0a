/* Wide sparse input. Rows are made dense a block at a time, so first the matrix is cut down to the
 * features that the forest tests, and the forest numbers them to match. */

/* Narrowing is not worth a copy for so few unused features. */
#define GBTI_FEW_SPARE_FEATURES GBTI_TUNED(64, 0)

/* A forest whose nodes test ranks. It is zeroed where it is not needed. */
typedef struct gbti_narrow_forest {
    gbti_forest forest;
    uint32_t *ranks; /* 0, 1, 2...: where each rank stands in a narrow row */
} gbti_narrow_forest;

static gbt_status gbti_narrow_the_forest(gbti_heap *heap, const gbti_forest *forest,
                                         const gbti_feature_list *used, gbti_narrow_forest *narrow,
                                         gbt_error *error) {
    narrow->forest = *forest;
    GBTI_TRY(GBTI_TAKE(heap, narrow->forest.nodes, forest->node_count, error));
    for (size_t i = 0; i < forest->node_count; i++) {
        gbti_node node = forest->nodes[i];
        uint32_t rank = node.left ? gbti_feature_rank(used, gbti_node_feature(&node)) : 0;
        node.test = (node.test & ~GBTI_FEATURE_MASK) | rank;
        narrow->forest.nodes[i] = node;
    }
    GBTI_TRY(GBTI_TAKE(heap, narrow->ranks, used->count, error));
    for (uint32_t rank = 0; rank < used->count; rank++) {
        narrow->ranks[rank] = rank;
    }
    return GBT_OK;
}

/* Like gbti_copy_line, for the entries of a row that the forest tests. */
static size_t gbti_copy_used_entries(const gbt_matrix *x, size_t row, const gbti_feature_list *used,
                                     uint32_t *ranks, float *values) {
    size_t present = gbti_copy_line(x, row, ranks, values);
    size_t count = 0;
    for (size_t i = 0; i < present; i++) {
        ranks[count] = gbti_feature_rank(used, ranks[i]);
        values[count] = values[i];
        count += ranks[count] < used->count;
    }
    return count;
}

/* Replaces a sparse matrix by a copy, in the same layout, whose columns are the ranks. */
static gbt_status gbti_narrow_the_matrix(gbti_heap *heap, const gbti_feature_list *used,
                                         gbt_matrix *x, gbt_error *error) {
    bool by_rows = x->layout == GBT_LAYOUT_CSR;
    size_t columns = gbti_max(used->count, 1);
    size_t lines = by_rows ? x->rows : columns;
    size_t most = gbti_count_entries(x, 0, gbti_line_count(x));
    uint64_t *starts = GBTI_NEW_ZEROED(heap, uint64_t, lines + 1);
    uint32_t *indices = GBTI_NEW(heap, uint32_t, most);
    float *values = GBTI_NEW(heap, float, most);
    if (!starts || !indices || !values) {
        return gbti_out_of_memory(heap, error);
    }
    size_t count = 0;
    for (size_t line = 0; used->count > 0 && line < lines; line++) {
        count += by_rows ? gbti_copy_used_entries(x, line, used, indices + count, values + count)
                         : gbti_copy_line(x, used->features[line], indices + count, values + count);
        starts[line + 1] = count;
    }
    gbt_sparse arrays = {starts, GBT_U64, indices, GBT_U32, values, GBT_F32};
    *x = by_rows ? gbt_csr(arrays, x->rows, columns) : gbt_csc(arrays, x->rows, columns);
    return GBT_OK;
}

/* A block of a CSC matrix would cost a search in every column, so it is copied as CSR. */
static gbt_status gbti_turn_into_rows(gbti_heap *heap, gbt_matrix *x, gbt_error *error) {
    gbt_matrix given = *x;
    return given.layout == GBT_LAYOUT_CSC ? gbti_transpose(heap, &given, x, error) : GBT_OK;
}
