/* How many threads to use when the caller does not say. */

GBT_API int gbt_default_threads(void) {
    return 1;
}
