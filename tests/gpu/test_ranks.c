/* Ranks on any mix of devices train the model of one process. The ranks are threads. Only the
 * emulator has two devices, and can show whether RCCL did the all-reduce. */

#include "../ranks/shares.h"

#ifdef EMULATED_GPU
#include "emulator.h"
#endif

#define BRIEF "num_round=2 max_depth=3 max_bin=16 min_child_weight=0.1 "
#define ON_CPU (-1)

static const struct {
    label_kind kind;
    const char *settings;
} jobs[] = {
    {CLASSES, BRIEF "objective=multi:softprob subsample=0.7 colsample_bynode=0.7"},
    {QUERY_FLAGS, BRIEF "objective=rank:ndcg grow_policy=lossguide max_leaves=6"},
    {TWO_TARGETS, BRIEF "multi_strategy=multi_output_tree"},
};

typedef struct placement {
    division rows;
    int cards[MAX_THREAD_RANKS];
} placement;

/* The last rank pages its bins. */
static run train_on(const placement *where, size_t job) {
    run shared = plan_run(jobs[job].settings, jobs[job].kind, where->rows);
    for (int rank = 0; rank < shared.ranks; rank++) {
        if (where->cards[rank] != ON_CPU) {
            shared.shares[rank].params.device = (gbt_device){GBT_GPU, where->cards[rank]};
        }
    }
    shared.shares[shared.ranks - 1].params.device_bin_bytes = 3000;
    run_on_ranks(shared.ranks, train_share, &shared);
    return shared;
}

static void check_job(const placement *where, size_t job) {
    run alone = train_alone(jobs[job].settings, jobs[job].kind, NULL);
    run shared = train_on(where, job);
    CHECK(all_ranks_match(&shared, &alone.outcomes[0]));
    free_run(&shared);
    free_run(&alone);
}

/* `uses_rccl` is whether the ranks should sum on their devices. */
static void check_every_job(placement where, bool uses_rccl) {
#ifdef EMULATED_GPU
    size_t sums_before = emulator_count_linked_sums();
    emulator_configure(emulator_defaults());
#endif
    for (size_t job = 0; job < sizeof jobs / sizeof jobs[0]; job++) {
        check_job(&where, job);
    }
#ifdef EMULATED_GPU
    CHECK(emulator_count().launches > 0);
    CHECK((emulator_count_linked_sums() > sums_before) == uses_rccl);
#endif
    (void)uses_rccl;
}

static void one_rank(void) {
    check_every_job((placement){{1, {0, ROWS}}, {0}}, true);
}

static void ranks_that_share_a_card(void) {
    check_every_job((placement){{2, {0, 180, ROWS}}, {0, 0}}, false);
    check_every_job((placement){{3, {0, 0, 100, ROWS}}, {0, 0, 0}}, false);
}

static void ranks_on_either_device(void) {
    check_every_job((placement){{5, {0, 20, 200, 200, 300, ROWS}}, {ON_CPU, 0, ON_CPU, ON_CPU, 0}},
                    false);
}

static void a_missing_device_fails_all_ranks(void) {
    run failed = train_on(&(placement){{2, {0, 180, ROWS}}, {0, 99}}, 0);
    for (int rank = 0; rank < failed.ranks; rank++) {
        CHECK_ERROR(failed.outcomes[rank].error, GBT_ERROR_DEVICE, "rank 1: there is no GPU 99");
    }
}

#ifdef EMULATED_GPU
static const placement two_cards = {{2, {0, 180, ROWS}}, {1, 0}};

static void ranks_on_cards_of_their_own(void) {
    check_every_job(two_cards, true);
}

static size_t calls_left;

static bool fail_when_none_are_left(void) {
    calls_left -= calls_left > 0;
    return calls_left == 0;
}

/* Which call fails depends on thread scheduling, but the outcome must not. */
static void a_failing_device_fails_all_ranks(void) {
    const size_t job = 2;
    emulator_configure(emulator_defaults());
    check_job(&two_cards, job);
    const size_t calls = emulator_count().calls;
    for (size_t tenth = 1; tenth < 10; tenth++) {
        emulator_settings machine = emulator_defaults();
        machine.fails_call = fail_when_none_are_left;
        calls_left = calls * tenth / 10;
        emulator_configure(machine);
        run failed = train_on(&two_cards, job);
        CHECK_ERROR(failed.outcomes[0].error, GBT_ERROR_DEVICE, "failed to");
        CHECK_TEXT(failed.outcomes[1].error.message, failed.outcomes[0].error.message);
        CHECK(emulator_count().live_objects == 0);
    }
}
#endif

int main(void) {
    make_tables();
    RUN(one_rank);
    RUN(ranks_that_share_a_card);
    RUN(ranks_on_either_device);
    RUN(a_missing_device_fails_all_ranks);
#ifdef EMULATED_GPU
    RUN(ranks_on_cards_of_their_own);
    RUN(a_failing_device_fails_all_ranks);
#endif
    free_tables();
    return test_status();
}
