/* Ranks on any mix of devices train the model of one process. The ranks are threads. Only the
 * stand-in has two cards, and can show which way the sums went. */

#include "../ranks/thread_ranks.h"
#include "both_devices.h"

#ifdef EMULATED_GPU
#include "emulator.h"
#endif

#include <stdio.h>

#define SETTINGS                                                                                   \
    "objective=multi:softprob num_class=4 multi_strategy=multi_output_tree subsample=0.7 "         \
    "num_round=2 max_depth=3 max_bin=16 nthread=1"

typedef struct rank_plan {
    const char *device;
    size_t tenths; /* of the rows */
} rank_plan;

typedef struct rank_work {
    gbt_params params;
    gbt_data *share;
    gbt_model *model;
    gbt_error error;
} rank_work;

static sample_table table;
static gbt_model *alone;

static void train_share(const gbt_collective *collective, void *context) {
    rank_work *work = (rank_work *)context + collective->rank;
    work->params.collective = *collective;
    work->model = gbt_train(&work->params, work->share, NULL, &work->error);
}

static void train_on_ranks(const rank_plan *plans, int count, rank_work *works) {
    gbt_data_options options = {.features = sample_features(), .is_share = 1};
    size_t first = 0;
    for (int rank = 0; rank < count; rank++) {
        size_t rows = table.rows / 10 * plans[rank].tenths;
        gbt_matrix x = gbt_dense(table.values + first * SAMPLE_COLUMNS, rows, SAMPLE_COLUMNS);
        char settings[256];
        snprintf(settings, sizeof settings, SETTINGS " device=%s", plans[rank].device);
        works[rank].params = params_from(settings);
        works[rank].share = gbt_data_create(x, table.classes + first, &options, NULL);
        first += rows;
    }
    run_on_ranks(count, train_share, works);
    for (int rank = 0; rank < count; rank++) {
        gbt_data_free(works[rank].share);
    }
}

static void check_ranks(const rank_plan *plans, int count, bool linked) {
    rank_work works[MOST_THREAD_RANKS];
#ifdef EMULATED_GPU
    size_t sums_before = emulator_count_linked_sums();
    emulator_configure(emulator_defaults());
#endif
    train_on_ranks(plans, count, works);
    for (int rank = 0; rank < count; rank++) {
        CHECK(CHECK_OK(works[rank].error) && same_bytes(works[rank].model, alone));
        gbt_model_free(works[rank].model);
    }
#ifdef EMULATED_GPU
    CHECK(emulator_count().launches > 0);
    CHECK((emulator_count_linked_sums() > sums_before) == linked);
#endif
    (void)linked;
}

static void one_rank(void) {
    const rank_plan plans[] = {{"gpu", 10}};
    check_ranks(plans, 1, true);
}

static void ranks_that_share_a_card(void) {
    const rank_plan plans[] = {{"gpu", 3}, {"gpu", 0}, {"gpu device_bin_bytes=2000", 7}};
    check_ranks(plans, 3, false);
}

static void ranks_on_either_device(void) {
    const rank_plan plans[] = {{"cpu", 1}, {"gpu", 4}, {"cpu", 0}, {"gpu", 3}, {"cpu", 2}};
    check_ranks(plans, 5, false);
}

static void a_rank_without_its_card_ends_all(void) {
    const rank_plan plans[] = {{"gpu", 5}, {"gpu:99", 5}};
    rank_work works[2];
    train_on_ranks(plans, 2, works);
    for (int rank = 0; rank < 2; rank++) {
        CHECK_ERROR(works[rank].error, GBT_ERROR_DEVICE, "rank 1: there is no GPU 99");
    }
}

#ifdef EMULATED_GPU
static const rank_plan two_cards[] = {{"gpu:1", 4}, {"gpu:0", 6}};

static void ranks_on_cards_of_their_own(void) {
    check_ranks(two_cards, 2, true);
}

/* Where the fault strikes depends on how the threads take turns, but the outcome must not. */
static void a_failing_card_ends_all(void) {
    check_ranks(two_cards, 2, true);
    const size_t calls = emulator_count().calls;
    for (size_t tenth = 1; tenth < 10; tenth++) {
        emulator_settings machine = emulator_defaults();
        machine.fail_calls_from = calls * tenth / 10;
        emulator_configure(machine);
        rank_work works[2];
        train_on_ranks(two_cards, 2, works);
        CHECK_ERROR(works[0].error, GBT_ERROR_DEVICE, "failed to");
        CHECK_TEXT(works[1].error.message, works[0].error.message);
        CHECK(emulator_count().live_objects == 0);
    }
    emulator_configure(emulator_defaults());
}
#endif

int main(void) {
    table = sample_table_make(GPU_ROWS(400), 1);
    gbt_data *whole = labelled(&table, table.classes);
    alone = trained(SETTINGS, whole);
    RUN(one_rank);
    RUN(ranks_that_share_a_card);
    RUN(ranks_on_either_device);
    RUN(a_rank_without_its_card_ends_all);
#ifdef EMULATED_GPU
    RUN(ranks_on_cards_of_their_own);
    RUN(a_failing_card_ends_all);
#endif
    gbt_model_free(alone);
    gbt_data_free(whole);
    sample_table_free(table);
    return test_status();
}
