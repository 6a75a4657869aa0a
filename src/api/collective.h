/* Several processes, called ranks, can train one model, each on a part of the rows. The whole table
 * is rank 0's rows, then rank 1's, and so on. Every rank gets the model that one process would.
 *
 * The library opens no connection: it calls these functions, on the calling thread. If a library
 * call fails on one rank, it fails on all with that rank's message.
 *
 * Each function returns 0 on success. Any other code fails the call with GBT_ERROR_CALLBACK. That
 * rank then makes no more exchanges, so you must make the other ranks' functions fail too. */
typedef struct gbt_collective {
    int rank;
    int size; /* 0 to train alone */
    /* Replaces each value with its sum over the ranks, wrapping on overflow. */
    int (*all_reduce)(void *user, int64_t *values, size_t count);
    /* Fills `all` with every rank's `size` bytes, in the order of the ranks. */
    int (*all_gather)(void *user, const void *mine, size_t size, void *all);
    /* Optional. Training is faster if every rank has it. `mine` holds `size` bytes for each rank,
     * and `all` receives the bytes that each rank has for this one. Both are in rank order. */
    int (*all_to_all)(void *user, const void *mine, size_t size, void *all);
    void *user;
} gbt_collective;

#ifdef GBT_USE_MPI
#include <mpi.h>

/* Returns the collective of an MPI communicator; call it after MPI_Init. `*communicator` must
 * outlive the collective. With several threads in a rank, MPI_THREAD_FUNNELED is enough. */
GBT_API gbt_collective gbt_mpi_collective(MPI_Comm *communicator);
#endif
