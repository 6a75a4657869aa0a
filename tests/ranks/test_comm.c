/* Exchanges between ranks, and failing together. */
#include "check.h"
#include "gbt_device.h"
#include "thread_ranks.h"

enum {
    RANKS = 5
};

typedef struct outcome {
    int64_t sum;
    char gathered[16];
    gbt_error error;
} outcome;

typedef struct scenario {
    unsigned failing_ranks; /* a bit for each */
    int mismatched_rank;    /* sums one value too many */
    outcome outcomes[RANKS];
} scenario;

static gbt_status sum_and_gather(gbti_comm *comm, gbti_heap *heap, const scenario *test,
                                 outcome *mine) {
    size_t rank = gbti_comm_rank(comm);
    int64_t values[2] = {(int64_t)rank + 1, 0};
    GBTI_TRY(
        gbti_allreduce(comm, values, test->mismatched_rank == (int)rank ? 2 : 1, &mine->error));
    mine->sum = values[0];
    if (test->failing_ranks >> rank & 1) {
        return gbti_fail(&mine->error, GBT_ERROR_DATA, "row %zu is bad", rank * 10);
    }
    gbti_gathered all;
    GBTI_TRY(gbti_allgatherv(comm, heap, &"abcde"[rank], rank % 3, &all, &mine->error));
    memcpy(mine->gathered, all.bytes, (size_t)all.starts[RANKS]);
    return GBT_OK;
}

static void run_scenario(const gbt_collective *collective, void *context) {
    scenario *test = context;
    outcome *mine = &test->outcomes[collective->rank];
    gbti_heap heap = gbti_heap_make(NULL);
    gbti_comm storage;
    gbti_comm *comm = NULL;
    gbti_comm_join(collective, &storage, &comm, &mine->error);
    sum_and_gather(comm, &heap, test, mine);
    gbti_comm_finish(comm, &mine->error);
    gbti_heap_destroy(&heap);
}

static void ranks_sum_and_gather_uneven_shares(void) {
    scenario test = {.mismatched_rank = -1};
    run_on_ranks(RANKS, run_scenario, &test);
    for (int rank = 0; rank < RANKS; rank++) {
        CHECK_OK(test.outcomes[rank].error);
        CHECK(test.outcomes[rank].sum == 15);
        CHECK_TEXT(test.outcomes[rank].gathered, "bcde");
    }
}

static void all_ranks_get_the_lowest_failing_ranks_error(void) {
    for (unsigned failing = 1; failing < 1u << RANKS; failing++) {
        scenario test = {.failing_ranks = failing, .mismatched_rank = -1};
        run_on_ranks(RANKS, run_scenario, &test);
        int lowest = 0;
        while (!(failing >> lowest & 1)) {
            lowest++;
        }
        char wanted[40];
        gbti_format(wanted, sizeof wanted, "rank %d: row %d is bad", lowest, lowest * 10);
        for (int rank = 0; rank < RANKS; rank++) {
            CHECK_ERROR(test.outcomes[rank].error, GBT_ERROR_DATA, wanted);
        }
    }
}

static void ranks_out_of_step_all_stop(void) {
    scenario test = {.mismatched_rank = 3};
    run_on_ranks(RANKS, run_scenario, &test);
    for (int rank = 0; rank < RANKS; rank++) {
        CHECK_ERROR(test.outcomes[rank].error, GBT_ERROR_ARGUMENT, "out of step");
    }
}

int main(void) {
    RUN(ranks_sum_and_gather_uneven_shares);
    RUN(all_ranks_get_the_lowest_failing_ranks_error);
    RUN(ranks_out_of_step_all_stop);
    return test_status();
}
