/* A sparse matrix in a GPU's memory.
 *
 * Its arrays are copied to the host as they are. There its indices can be checked before they are
 * used, and it is then read like any other sparse matrix. */

#ifdef GBT_USE_HIP
typedef struct gbti_device_array {
    const char *name;
    const void **items; /* is pointed at the copy */
    gbt_type type;
    size_t first, count;
} gbti_device_array;

static gbt_status gbti_download_array(gbti_heap *heap, const gbt_matrix *x, gbti_device_array array,
                                      gbt_error *error) {
    size_t size = gbti_type_size(array.type);
    void *copy = gbti_alloc(heap, array.count, size);
    if (!copy) {
        return gbti_out_of_memory(heap, error);
    }
    if (array.count > 0) {
        const char *from = (const char *)*array.items + array.first * size;
        GBTI_TRY(gbti_hip_download(heap, x, array.name, copy, from, array.count * size, error));
    }
    *array.items = copy;
    return GBT_OK;
}

/* The matrix may be some lines of a larger one, so its copy counts entries from its own first. */
static gbt_status gbti_download_sparse(gbti_heap *heap, gbt_matrix *x, gbt_error *error) {
    size_t lines = gbti_line_count(x);
    gbti_device_array starts = {"its starts", &x->starts, x->start_type, 0, lines + 1};
    GBTI_TRY(gbti_download_array(heap, x, starts, error));
    GBTI_TRY(gbti_check_starts(x, error));
    size_t first = gbti_line_start(x, 0);
    size_t count = gbti_stored_values(x);
    gbti_device_array indices = {"its indices", &x->indices, x->index_type, first, count};
    gbti_device_array values = {"its values", &x->values, x->type, first, count};
    GBTI_TRY(gbti_download_array(heap, x, indices, error));
    GBTI_TRY(gbti_download_array(heap, x, values, error));
    uint64_t *own_starts = NULL;
    GBTI_TRY(GBTI_CALLOC(heap, own_starts, lines + 1, error));
    for (size_t line = 0; line <= lines; line++) {
        own_starts[line] = gbti_line_start(x, line) - first;
    }
    gbti_free(heap, (void *)x->starts);
    x->starts = own_starts;
    x->start_type = GBT_U64;
    x->device.kind = GBT_CPU;
    x->device.index = 0;
    return gbti_check_sparse(x, error);
}
#endif

/* Replaces such a matrix by its copy on `heap`, and leaves any other as it is. Without a GPU back
 * end it stays where it is, and every call that would read it refuses it. */
static inline gbt_status gbti_download_if_sparse(gbti_heap *heap, gbt_matrix *x, gbt_error *error) {
#ifdef GBT_USE_HIP
    if (gbti_is_on_gpu(x) && gbti_is_sparse(x) && x->rows > 0) {
        return gbti_download_sparse(heap, x, error);
    }
#else
    (void)heap, (void)x, (void)error;
#endif
    return GBT_OK;
}
