/* The host's services to a back end. */

static gbti_host gbti_make_host(gbti_heap *heap, int threads, const gbt_jobs *jobs) {
    gbti_host host;
    memset(&host, 0, sizeof host);
    host.heap = heap;
    host.pool = gbti_pool_make(threads, jobs);
#ifdef GBTI_HAS_ACCELERATOR
    /* Only a back end that is compiled apart needs these; the CPU's calls them by name. */
    host.copy_window = gbti_matrix_copy_window;
    host.stored_values = gbti_stored_values;
    host.open_slices = gbti_open_slices;
    host.next_slice = gbti_next_slice;
    host.count_entries = gbti_count_entries;
    host.copy_entries = gbti_copy_line;
#endif
    return host;
}
