/* The names of the statuses. */

GBT_API const char *gbt_status_name(gbt_status status) {
    static const char *const names[] = {
        "GBT_OK",           "GBT_ERROR_ARGUMENT",    "GBT_ERROR_PARAMETER", "GBT_ERROR_DATA",
        "GBT_ERROR_FORMAT", "GBT_ERROR_UNSUPPORTED", "GBT_ERROR_MEMORY",    "GBT_ERROR_IO",
        "GBT_ERROR_DEVICE", "GBT_ERROR_CALLBACK",
    };
    return (size_t)status < GBTI_COUNT_OF(names) ? names[status] : "unknown status";
}
