/* The ranks of an MPI run. Without MPI, and before cli_init_ranks, there is one process. */
#define _POSIX_C_SOURCE 200809L
#include "ranks.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static gbt_collective ranks;

#ifdef GBT_USE_MPI
static MPI_Comm world;

bool cli_init_ranks(void) {
    int provided = 0;
    MPI_Init_thread(NULL, NULL, MPI_THREAD_FUNNELED, &provided);
    world = MPI_COMM_WORLD;
    gbt_collective all = gbt_mpi_collective(&world);
    if (all.size > 1) {
        ranks = all;
    }
    return true;
}

void cli_leave_ranks(void) {
    MPI_Finalize();
    ranks = (gbt_collective){0};
}

void cli_abort_ranks(int status) {
    if (ranks.size > 0) {
        MPI_Abort(world, status);
    }
}
#else
bool cli_init_ranks(void) {
    const char *size = getenv("OMPI_COMM_WORLD_SIZE");
    size = size ? size : getenv("PMI_SIZE");
    return !size || strcmp(size, "1") == 0;
}

void cli_leave_ranks(void) {
}

void cli_abort_ranks(int status) {
    (void)status;
}
#endif

gbt_collective cli_ranks(void) {
    return ranks;
}

void cli_let_rank_0_report(void) {
    if (ranks.rank > 0) {
        sleep(2);
    }
}
