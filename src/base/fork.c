/* Keeps OpenMP usable in a child of fork.
 *
 * A child has only the thread that forked, but GCC's runtime still counts that thread's workers and
 * would wait for them for ever. So they are ended just before each fork, and the next parallel
 * region starts new ones, in the parent and in the child. LLVM's runtime handles this itself. */

#if defined(_OPENMP) && defined(__GNUC__) && __GNUC__ >= 9 && !defined(KMP_VERSION_MAJOR) &&       \
    (defined(__unix__) || defined(__APPLE__))
#include <pthread.h>

static void gbti_end_openmp_workers(void) {
    /* This does nothing inside a parallel region, where a child runs our loops on its one
     * thread. */
    (void)omp_pause_resource_all(omp_pause_soft);
}

/* Runs at load time, since the program may use OpenMP and fork before it first calls the
 * library. */
__attribute__((constructor)) static void gbti_prepare_for_fork(void) {
    (void)pthread_atfork(gbti_end_openmp_workers, NULL, NULL);
}
#endif
