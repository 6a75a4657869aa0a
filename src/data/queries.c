/* Turning a query id per row into runs of rows. */

/* A row with what it is sorted by. */
typedef struct gbti_ranked_row {
    uint64_t key;
    uint32_t row;
} gbti_ranked_row;

static int gbti_compare_ranked_rows(const void *first, const void *second) {
    const gbti_ranked_row *a = (const gbti_ranked_row *)first;
    const gbti_ranked_row *b = (const gbti_ranked_row *)second;
    if (a->key != b->key) {
        return a->key < b->key ? -1 : 1;
    }
    return (a->row > b->row) - (a->row < b->row);
}

static gbt_status gbti_check_queries_are_whole(gbti_heap *heap, const gbti_truth *truth,
                                               const int64_t *ids, gbt_error *error) {
    gbti_ranked_row *runs = GBTI_NEW(heap, gbti_ranked_row, truth->queries);
    if (!runs) {
        return gbti_out_of_memory(heap, error);
    }
    for (size_t i = 0; i < truth->queries; i++) {
        runs[i].row = truth->query_starts[i];
        runs[i].key = (uint64_t)ids[runs[i].row];
    }
    qsort(runs, truth->queries, sizeof *runs, gbti_compare_ranked_rows);
    for (size_t i = 1; i < truth->queries; i++) {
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

static gbt_status gbti_find_queries(gbti_heap *heap, gbti_truth *truth, const int64_t *ids,
                                    gbt_error *error) {
    if (!ids || truth->rows == 0) {
        return GBT_OK;
    }
    uint32_t *starts = NULL;
    for (size_t row = 0; row < truth->rows; row++) {
        if (row == 0 || ids[row] != ids[row - 1]) {
            GBTI_TRY(GBTI_RESERVE(heap, starts, truth->queries + 2, error));
            starts[truth->queries++] = (uint32_t)row;
            starts[truth->queries] = (uint32_t)truth->rows;
        } else if (gbti_row_weight(truth, row) != gbti_row_weight(truth, row - 1)) {
            return gbti_fail(error, GBT_ERROR_DATA,
                             "row %zu has another weight than the rows before it in query %lld; "
                             "a weight belongs to a whole query",
                             row, (long long)ids[row]);
        }
    }
    truth->query_starts = starts;
    truth->first_query_id = ids[0];
    truth->last_query_id = ids[truth->rows - 1];
    return gbti_check_queries_are_whole(heap, truth, ids, error);
}
