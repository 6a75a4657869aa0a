/* A clock for reports of where time went. It never affects a model. */

#include <time.h>

/* Seconds since some moment. Older C libraries have only the process's own time. */
static double gbti_seconds(void) {
#ifdef TIME_UTC
    struct timespec now = {0, 0};
    timespec_get(&now, TIME_UTC);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
#else
    return (double)clock() / CLOCKS_PER_SEC;
#endif
}
