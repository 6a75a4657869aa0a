/* Finding where each query starts, from a query id per row. */

/* A row and its sort key. */
typedef struct gbti_keyed_row {
    uint64_t key;
    uint32_t row;
} gbti_keyed_row;

static int gbti_compare_keyed_rows(const void *first, const void *second) {
    const gbti_keyed_row *a = (const gbti_keyed_row *)first;
    const gbti_keyed_row *b = (const gbti_keyed_row *)second;
    if (a->key != b->key) {
        return a->key < b->key ? -1 : 1;
    }
    return (a->row > b->row) - (a->row < b->row);
}

static gbt_status gbti_check_queries_are_contiguous(gbti_heap *heap, const gbti_meta_info *info,
                                                    const int64_t *ids, gbt_error *error) {
    gbti_keyed_row *runs = GBTI_NEW(heap, gbti_keyed_row, info->queries);
    if (!runs) {
        return gbti_out_of_memory(heap, error);
    }
    for (size_t i = 0; i < info->queries; i++) {
        runs[i].row = info->query_starts[i];
        runs[i].key = (uint64_t)ids[runs[i].row];
    }
    qsort(runs, info->queries, sizeof *runs, gbti_compare_keyed_rows);
    for (size_t i = 1; i < info->queries; i++) {
        if (runs[i].key == runs[i - 1].key) {
            return gbti_fail(error, GBT_ERROR_DATA,
                             "row %u returns to query %lld, which began at row %u; a query's rows "
                             "must stand together",
                             runs[i].row, (long long)ids[runs[i].row], runs[i - 1].row);
        }
    }
    gbti_free(heap, runs);
    return GBT_OK;
}

static gbt_status gbti_find_queries(gbti_heap *heap, gbti_meta_info *info, const int64_t *ids,
                                    gbt_error *error) {
    if (!ids || info->rows == 0) {
        return GBT_OK;
    }
    uint32_t *starts = NULL;
    for (size_t row = 0; row < info->rows; row++) {
        if (row == 0 || ids[row] != ids[row - 1]) {
            GBTI_TRY(GBTI_RESERVE(heap, starts, info->queries + 2, error));
            starts[info->queries++] = (uint32_t)row;
            starts[info->queries] = (uint32_t)info->rows;
        } else if (gbti_row_weight(info, row) != gbti_row_weight(info, row - 1)) {
            return gbti_fail(error, GBT_ERROR_DATA,
                             "row %zu has another weight than the rows before it in query %lld; "
                             "a weight belongs to a whole query",
                             row, (long long)ids[row]);
        }
    }
    info->query_starts = starts;
    info->first_query_id = ids[0];
    info->last_query_id = ids[info->rows - 1];
    return gbti_check_queries_are_contiguous(heap, info, ids, error);
}
