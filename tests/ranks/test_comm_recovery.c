/* Which failures a communicator recovers from. */
#include "check.h"
#include "gbt_device.h"
#include "thread_ranks.h"

enum {
    RANKS = 3
};

typedef enum failure_kind {
    ONE_RANK_FAILS,
    RANKS_DISAGREE
} failure_kind;

typedef struct outcome {
    gbt_error first_call, second_call;
    int64_t sum;
    bool broken;
} outcome;

typedef struct scenario {
    failure_kind kind;
    outcome outcomes[RANKS];
} scenario;

static void fail_then_sum(const gbt_collective *collective, void *context) {
    scenario *run = context;
    outcome *mine = &run->outcomes[collective->rank];
    gbti_comm storage;
    gbti_comm *comm = NULL;
    gbti_comm_join(collective, &storage, &comm, &mine->first_call);
    bool is_culprit = collective->rank == 1;
    int64_t values[2] = {0, 0};
    if (is_culprit && run->kind == ONE_RANK_FAILS) {
        gbti_fail(&mine->first_call, GBT_ERROR_DATA, "a bad label");
    } else {
        gbti_allreduce(comm, values, is_culprit ? 2 : 1, &mine->first_call);
    }
    gbti_comm_finish(comm, &mine->first_call);
    gbti_comm_recover(comm);
    mine->broken = gbti_comm_is_broken(comm);
    mine->sum = collective->rank + 1;
    gbti_allreduce(comm, &mine->sum, 1, &mine->second_call);
}

static void ranks_go_on_after_a_shared_failure(void) {
    scenario run = {.kind = ONE_RANK_FAILS};
    run_on_ranks(RANKS, fail_then_sum, &run);
    for (int rank = 0; rank < RANKS; rank++) {
        CHECK_ERROR(run.outcomes[rank].first_call, GBT_ERROR_DATA, "rank 1: a bad label");
        CHECK_OK(run.outcomes[rank].second_call);
        CHECK(!run.outcomes[rank].broken && run.outcomes[rank].sum == 6);
    }
}

static void ranks_out_of_step_stay_broken(void) {
    scenario run = {.kind = RANKS_DISAGREE};
    run_on_ranks(RANKS, fail_then_sum, &run);
    for (int rank = 0; rank < RANKS; rank++) {
        CHECK(run.outcomes[rank].broken);
        CHECK_ERROR(run.outcomes[rank].second_call, GBT_ERROR_ARGUMENT, "out of step");
    }
}

static int failing_all_reduce(void *user, int64_t *values, size_t count) {
    (void)user;
    values[count - 1] = 0;
    return 7;
}

static void a_failed_collective_stays_broken(void) {
    gbti_comm comm = {.collective = {.size = 2, .all_reduce = failing_all_reduce}};
    int64_t value = 1;
    gbt_error error = {0};
    gbti_allreduce(&comm, &value, 1, NULL);
    gbti_comm_recover(&comm);
    CHECK(gbti_comm_is_broken(&comm));
    gbti_comm_status(&comm, &error);
    CHECK_ERROR(error, GBT_ERROR_CALLBACK, "all_reduce returned 7");
}

int main(void) {
    RUN(ranks_go_on_after_a_shared_failure);
    RUN(ranks_out_of_step_stay_broken);
    RUN(a_failed_collective_stays_broken);
    return test_status();
}
