/* Collective operations. Every rank must make the same calls; they also work in a single process.
 */
#ifndef CLI_EXCHANGE_H
#define CLI_EXCHANGE_H

#include "memory.h"

#include <stdbool.h>
#include <stddef.h>

/* A command that several ranks can run starts with this, and ends with cli_leave_ranks. */
void cli_join_ranks(void);
/* Replaces `buffer` with the buffers of all ranks, joined in rank order. */
void cli_allgather(cli_buffer *buffer);
bool cli_on_any_rank(bool here);
bool cli_differs_among_ranks(const void *bytes, size_t size);

#endif
