/* The processes of an MPI run. */
#ifndef CLI_RANKS_H
#define CLI_RANKS_H

#include "gbt.h"

#include <stdbool.h>

/* Returns false if mpirun has started several processes of a build without MPI. */
bool cli_init_ranks(void);
void cli_leave_ranks(void);
/* Its size is 0 unless there are several ranks. */
gbt_collective cli_ranks(void);
/* Call it before printing an error. If all ranks have the same error, only rank 0 then prints it,
 * and aborts the others. */
void cli_let_rank_0_report(void);
void cli_abort_ranks(int status);

#endif
