/* Making the context of a call. */

static gbti_context gbti_make_context(gbti_heap *heap, int threads, const gbt_jobs *jobs) {
    gbti_context ctx;
    memset(&ctx, 0, sizeof ctx);
    ctx.heap = heap;
    ctx.pool = gbti_pool_make(threads, jobs);
#ifdef GBTI_HAS_ACCELERATOR
    /* Only a back end that is compiled apart needs these; the CPU's calls them by name. */
    ctx.copy_window = gbti_matrix_copy_window;
    ctx.stored_values = gbti_stored_values;
    ctx.open_slices = gbti_open_slices;
    ctx.next_slice = gbti_next_slice;
    ctx.count_entries = gbti_count_entries;
    ctx.copy_entries = gbti_copy_line;
#endif
    return ctx;
}
