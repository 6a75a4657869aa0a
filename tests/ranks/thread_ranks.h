/* Ranks as threads of one test program, so that testing them needs no MPI. */
#ifndef TESTS_THREAD_RANKS_H
#define TESTS_THREAD_RANKS_H

#include "gbt.h"

enum {
    MAX_THREAD_RANKS = 8
};

/* CHECK is not thread-safe: leave results in `context`, and check them afterwards. */
typedef void (*rank_job)(const gbt_collective *collective, void *context);

/* Runs `job` on each rank, and returns how many bytes rank 0 gave to exchanges. A rank that waits
 * for one that has ended, or whose exchange differs from the others', gets the code -1 where MPI
 * would hang, and the running test fails. Each exchange is a point of FAULT_EXCHANGE, which fails
 * it on all ranks. */
size_t run_on_ranks(int size, rank_job job, void *context);

#endif
