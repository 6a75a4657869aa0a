/* The ranks of an MPI run. Without MPI, and before cli_join_ranks, the program is the only one. */
#define _POSIX_C_SOURCE 200809L
#include "cli.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static gbt_collective ranks;

#ifdef GBT_USE_MPI
static MPI_Comm world;

void cli_join_ranks(void) {
    int provided = 0;
    MPI_Init_thread(NULL, NULL, MPI_THREAD_FUNNELED, &provided);
    world = MPI_COMM_WORLD;
    gbt_collective all = gbt_mpi_collective(&world);
    if (all.size > 1) {
        ranks = all;
    }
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
/* Under mpirun, each process of this build would train alone and write the same file. */
void cli_join_ranks(void) {
    const char *size = getenv("OMPI_COMM_WORLD_SIZE");
    size = size ? size : getenv("PMI_SIZE");
    if (size && strcmp(size, "1") != 0) {
        cli_fail(CLI_FAILED, "this gbt was built without MPI; build it with `make MPI=1`");
    }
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

void cli_let_first_rank_speak(void) {
    if (ranks.rank > 0) {
        sleep(2);
    }
}

static void check_exchange(int code) {
    if (code != 0) {
        cli_fail(CLI_FAILED, "the ranks could not exchange data: error %d", code);
    }
}

bool cli_on_any_rank(bool here) {
    int64_t count = here;
    if (ranks.size > 0) {
        check_exchange(ranks.all_reduce(ranks.user, &count, 1));
    }
    return count > 0;
}

void cli_extend(cli_buffer *buffer, const void *items, size_t size) {
    if (!buffer->bytes || size > buffer->capacity - buffer->size) {
        buffer->capacity = buffer->size + buffer->size / 2 + size;
        buffer->bytes = cli_resize(buffer->bytes, buffer->capacity, 1);
    }
    if (size > 0) {
        memcpy(buffer->bytes + buffer->size, items, size);
        buffer->size += size;
    }
}

/* The ranks exchange equal sizes, so each sends as much as the longest has. */
void cli_gather(cli_buffer *buffer) {
    size_t count = (size_t)ranks.size;
    if (count == 0) {
        return;
    }
    uint64_t size = buffer->size;
    uint64_t *sizes = cli_resize(NULL, count, sizeof *sizes);
    check_exchange(ranks.all_gather(ranks.user, &size, sizeof size, sizes));
    size_t longest = 1;
    for (size_t i = 0; i < count; i++) {
        longest = sizes[i] > longest ? (size_t)sizes[i] : longest;
    }
    buffer->bytes = cli_resize(buffer->bytes, longest, 1);
    buffer->capacity = longest;
    memset(buffer->bytes + size, 0, longest - (size_t)size);
    char *all = cli_resize(NULL, count, longest);
    check_exchange(ranks.all_gather(ranks.user, buffer->bytes, longest, all));
    buffer->size = 0;
    for (size_t i = 0; i < count; i++) {
        cli_extend(buffer, all + i * longest, (size_t)sizes[i]);
    }
    free(all);
    free(sizes);
}

bool cli_differs_among_ranks(const void *bytes, size_t size) {
    size_t count = ranks.size > 0 ? (size_t)ranks.size : 1;
    cli_buffer all = {0};
    cli_extend(&all, bytes, size);
    cli_gather(&all);
    bool differs =
        all.size != count * size || memcmp(all.bytes, all.bytes + size, all.size - size) != 0;
    free(all.bytes);
    return cli_on_any_rank(differs);
}
