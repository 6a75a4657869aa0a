/* The host's services to a back end, and whether this build can reach a device. */

static gbti_host gbti_make_host(gbti_heap *heap, int threads, const gbt_jobs *jobs) {
    gbti_host host;
    memset(&host, 0, sizeof host);
    host.heap = heap;
    host.pool = gbti_pool_make(threads, jobs);
    host.copy_window = gbti_matrix_copy_window;
    host.count_entries = gbti_count_entries;
    host.copy_entries = gbti_copy_line;
    return host;
}

static gbt_status gbti_check_device(gbt_device device, gbt_error *error) {
    if ((device.kind != GBT_CPU && device.kind != GBT_GPU) || device.index < 0) {
        return gbti_fail(error, GBT_ERROR_PARAMETER, "device cannot have kind %d and index %d",
                         (int)device.kind, device.index);
    }
#ifndef GBT_USE_HIP
    if (device.kind == GBT_GPU) {
        return gbti_fail(
            error, GBT_ERROR_UNSUPPORTED,
            "device=gpu needs a build with GBT_USE_HIP defined and gbt_hip.hip linked in");
    }
#endif
    return GBT_OK;
}
