/* Collective operations on top of the ranks' all-reduce and all-gather. */
#include "exchange.h"

#include "memory.h"
#include "messages.h"
#include "ranks.h"

#include <stdlib.h>
#include <string.h>

/* Otherwise each process would train alone and write the same file. */
void cli_join_ranks(void) {
    if (!cli_init_ranks()) {
        cli_fail(CLI_FAILED, "this gbt was built without MPI; build it with `make MPI=1`");
    }
}

static void check_exchange(int code) {
    if (code != 0) {
        cli_fail(CLI_FAILED, "the ranks could not exchange data: error %d", code);
    }
}

bool cli_on_any_rank(bool here) {
    gbt_collective ranks = cli_ranks();
    int64_t count = here;
    if (ranks.size > 0) {
        check_exchange(ranks.all_reduce(ranks.user, &count, 1));
    }
    return count > 0;
}

/* all_gather needs equal sizes, so each buffer is padded to the longest. */
void cli_allgather(cli_buffer *buffer) {
    gbt_collective ranks = cli_ranks();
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
        cli_buffer_append(buffer, all + i * longest, (size_t)sizes[i]);
    }
    free(all);
    free(sizes);
}

bool cli_differs_among_ranks(const void *bytes, size_t size) {
    size_t count = cli_ranks().size > 0 ? (size_t)cli_ranks().size : 1;
    cli_buffer all = {0};
    cli_buffer_append(&all, bytes, size);
    cli_allgather(&all);
    bool differs =
        all.size != count * size || memcmp(all.bytes, all.bytes + size, all.size - size) != 0;
    free(all.bytes);
    return cli_on_any_rank(differs);
}
