/* The context of a call: its memory, its threads and its communicator. */

/* The host's services, for a back end that is compiled apart from gbt.h. */
typedef struct gbti_context {
    gbti_heap *heap; /* for all host memory; it is freed after `close` */
    gbti_pool pool;
    gbti_comm *comm; /* null unless the rows are shared among ranks */
    /* Copies a window as row-major floats, with NaN for missing. Workers of the pool may call it.
     */
    void (*copy_window)(const gbt_matrix *x, gbti_window window, float *out);
    size_t (*stored_values)(const gbt_matrix *x);
    /* Once they have been read, free the `cursors` of the slices. */
    gbt_status (*open_slices)(gbti_heap *heap, const gbt_matrix *x, gbti_slices *slices,
                              gbt_error *error);
    bool (*next_slice)(gbti_slices *slices);
    /* For GBT_LAYOUT_CSR, and also from workers: at most how many entries `count` rows from `first`
     * on have, in no time; and a copy of those that one row has, in the order of their columns. */
    size_t (*count_entries)(const gbt_matrix *x, size_t first, size_t count);
    size_t (*copy_entries)(const gbt_matrix *x, size_t row, uint32_t *columns, float *values);
} gbti_context;
