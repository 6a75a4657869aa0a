/* Several processes, called ranks, that train one model on their shares of the rows. The table is
 * rank 0's rows, then rank 1's, and so on, and every rank gets the model that one process would.
 *
 * The library opens no connection: it talks through these functions, on the calling thread.
 * If a call fails on one rank, it fails on all with that rank's message.
 *
 * Each function returns 0, or else a code that fails the call with GBT_ERROR_CALLBACK. That rank
 * then makes no further exchange, so yours is the task of failing the others' too. */
typedef struct gbt_collective {
    int rank;
    int size; /* 0 to train alone */
    /* Replaces each value with its sum over the ranks, wrapping on overflow. */
    int (*all_reduce)(void *user, int64_t *values, size_t count);
    /* Fills `all` with every rank's `size` bytes, in the order of the ranks. */
    int (*all_gather)(void *user, const void *mine, size_t size, void *all);
    /* May be null, and makes training faster if no rank's is. `mine` is `size` bytes for each rank,
     * and `all` gets those that each has for this one, both in the order of the ranks. */
    int (*all_to_all)(void *user, const void *mine, size_t size, void *all);
    void *user;
} gbt_collective;

#ifdef GBT_USE_MPI
#include <mpi.h>

/* The ranks of a communicator, after MPI_Init. `*communicator` must outlive the collective. With
 * several threads in a rank, MPI_THREAD_FUNNELED is enough. */
GBT_API gbt_collective gbt_mpi_collective(MPI_Comm *communicator);
#endif
