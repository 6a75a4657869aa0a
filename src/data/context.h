/* The context of a call: its memory, its threads and its communicator. */

/* Its functions are for a back end that is compiled apart from gbt.h, and are null without one. */
typedef struct gbti_context {
    gbti_heap *heap; /* for all host memory */
    gbti_pool pool;
    gbti_comm *comm; /* null unless the rows are shared among ranks */
    /* Copies a window as row-major floats, with NaN for missing. Workers of the pool may call it.
     */
    void (*copy_window)(const gbt_matrix *x, gbti_window window, float *out);
    size_t (*stored_values)(const gbt_matrix *x);
    /* See data/slices.c. Free the slices' `cursors` once they have been read. */
    gbt_status (*open_slices)(gbti_heap *heap, const gbt_matrix *x, gbti_slices *slices,
                              gbt_error *error);
    bool (*next_slice)(gbti_slices *slices);
    /* For GBT_LAYOUT_CSR; workers may call them. The first counts the stored entries of some rows,
     * in constant time. The second copies one row's present entries, and returns how many. */
    size_t (*count_entries)(const gbt_matrix *x, size_t first, size_t count);
    size_t (*copy_entries)(const gbt_matrix *x, size_t row, uint32_t *columns, float *values);
} gbti_context;

/* Opens `scratch` within the context's heap, and returns a context that allocates from it. */
static inline gbti_context gbti_scratch_context(const gbti_context *ctx, gbti_heap *scratch) {
    gbti_context copy = *ctx;
    *scratch = gbti_heap_within(ctx->heap);
    copy.heap = scratch;
    return copy;
}
