/* A failure on one rank ends the call on all, with its message. The test fails if any rank would
 * hang. */
#include "shares.h"
#include "sweep.h"

static const division thirds = {3, {0, 200, 400, ROWS}};

static run plan(const char *settings, label_kind kind) {
    return plan_run(settings, kind, thirds);
}

static void check_all_fail(run *planned, gbt_status status, const char *message) {
    run_on_ranks(planned->ranks, train_share, planned);
    for (int rank = 0; rank < planned->ranks; rank++) {
        CHECK_ERROR(planned->outcomes[rank].error, status, message);
    }
    free_run(planned);
}

static void a_bad_row_is_named_by_its_rank(void) {
    run bad = plan("objective=binary:logistic", FLAGS);
    float label = tables[0].flags[403];
    tables[0].flags[403] = 7;
    check_all_fail(&bad, GBT_ERROR_DATA, "rank 2: the label of row 3 is 7");
    tables[0].flags[403] = label;
    for (size_t set = 0; set < 2; set++) {
        float *stored = &tables[set].values[(size_t)205 * SAMPLE_COLUMNS];
        float value = *stored;
        *stored = INFINITY;
        bad = plan("", TARGETS);
        check_all_fail(&bad, GBT_ERROR_DATA,
                       set ? "rank 1: validation set \"valid\": row 5" : "rank 1: row 5");
        *stored = value;
    }
}

static void ranks_may_differ_in_nothing_that_reaches_the_model(void) {
    run differing = plan("", TARGETS);
    differing.shares[1].params.gamma = 1;
    check_all_fail(&differing, GBT_ERROR_PARAMETER, "rank 1: gamma is not the same as on rank 0");

    differing = plan("", TARGETS);
    differing.shares[2].params.max_depth = -1;
    check_all_fail(&differing, GBT_ERROR_PARAMETER, "rank 2: ");

    gbt_feature renamed[SAMPLE_COLUMNS];
    memcpy(renamed, sample_features(), sizeof renamed);
    renamed[3].name = "other";
    differing = plan("", TARGETS);
    differing.shares[2].options[0].features = renamed;
    check_all_fail(&differing, GBT_ERROR_DATA, "\"other\"");

    differing = plan("", TARGETS);
    differing.shares[1].options[0].weights = NULL;
    check_all_fail(&differing, GBT_ERROR_DATA, "rank 1: the rows lack weights");

    gbt_data *data = labelled(&tables[0], tables[0].targets);
    gbt_model *start = trained("num_round=1", data);
    differing = plan("", TARGETS);
    differing.shares[0].start = start;
    check_all_fail(&differing, GBT_ERROR_ARGUMENT, "the model to start from is not the same");
    gbt_model_free(start);
    gbt_data_free(data);

    differing = plan("", TARGETS);
    differing.shares[0].bins_first = true;
    check_all_fail(&differing, GBT_ERROR_ARGUMENT, "out of step");
}

static void a_query_cannot_be_split(void) {
    run split = plan_run("objective=rank:map", QUERY_FLAGS, (division){3, {0, 210, 210, ROWS}});
    check_all_fail(&split, GBT_ERROR_DATA, "rank 2: query 10 began on an earlier rank");
    run unnumbered = plan("eval_metric=ndcg ndcg_exp_gain=0", CLASSES);
    check_all_fail(&unnumbered, GBT_ERROR_DATA, "all rows are one query");
}

static void some_rank_must_have_weight(void) {
    run empty = plan_run("", TARGETS, (division){2, {0, 0, SAMPLE_ROWS_PER_QUERY}});
    check_all_fail(&empty, GBT_ERROR_DATA, "no rank has a row of any weight");
    run alone = plan_run("", TARGETS, (division){1, {0, 0}});
    train_share(NULL, &alone);
    CHECK_ERROR(alone.outcomes[0].error, GBT_ERROR_DATA, "no rank has a row of any weight");
}

static void what_cannot_be_shared_is_refused_by_name(void) {
    static const char *const cases[][2] = {
        {"objective=survival:cox", "survival:cox cannot be shared between ranks"},
        {"tree_method=exact", "tree_method=exact cannot be shared"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        run refused = plan(cases[i][0], TARGETS);
        check_all_fail(&refused, GBT_ERROR_UNSUPPORTED, cases[i][1]);
    }
    gbt_data *data = labelled(&tables[0], tables[0].targets);
    gbt_params params = gbt_default_params();
    gbt_error error;
    params.collective.size = 2;
    CHECK(!gbt_cross_validate(&params, data, NULL, &error));
    CHECK_ERROR(error, GBT_ERROR_UNSUPPORTED, "cross-validation cannot be shared");
    gbt_data_free(data);
}

static void fail_allocations_on_rank_1(const void *planned) {
    gbt_error error;
    do {
        run faulty = *(const run *)planned;
        faulty.shares[1].params.allocator = *faulty_allocator();
        run_on_ranks(faulty.ranks, train_share, &faulty);
        error = faulty.outcomes[0].error;
        CHECK_TEXT(faulty.outcomes[1].error.message, error.message);
        if (error.status == GBT_OK) {
            note_model(faulty.outcomes[0].model);
            /* Each rank makes its model alone, so the other need not hear of a failure there. */
            CHECK(faulty.outcomes[1].model || lift_fault());
        }
        free_run(&faulty);
    } while (must_retry(&error) && CHECK_ERROR(error, GBT_ERROR_MEMORY, "rank 1: "));
}

static run plan_short_run(void) {
    const division halves = {2, {0, 40, 100}};
    run planned =
        plan_run("num_round=1 max_depth=2 max_bin=8 objective=binary:logistic eval_metric=auc",
                 FLAGS, halves);
    for (size_t rank = 0; rank < 2; rank++) {
        planned.shares[rank].x[1].rows = SAMPLE_ROWS_PER_QUERY;
    }
    return planned;
}

static void memory_may_run_out_anywhere(void) {
    run planned = plan_short_run();
    sweep(FAULT_ALLOCATION, fail_allocations_on_rank_1, &planned, "one of two ranks");
}

static size_t failed_all_to_alls;

static void fail_exchanges(const void *planned) {
    gbt_error error;
    do {
        run faulty = *(const run *)planned;
        faulty.shares[0].params.allocator = *faulty_allocator(); /* to show a leak */
        run_on_ranks(faulty.ranks, train_share, &faulty);
        error = faulty.outcomes[0].error;
        CHECK(faulty.outcomes[1].error.status == error.status);
        failed_all_to_alls += strstr(error.message, "all_to_all returned 1 on rank 0") != NULL;
        if (error.status == GBT_OK) {
            note_model(faulty.outcomes[0].model);
        }
        free_run(&faulty);
    } while (must_retry(&error));
}

/* A rank alone has nothing to send by all_to_all, so this takes two. */
static void any_exchange_may_fail(void) {
    run planned = plan_short_run();
    sweep(FAULT_EXCHANGE, fail_exchanges, &planned, "two ranks");
    CHECK(failed_all_to_alls > 0);
}

int main(void) {
    make_tables();
    RUN(a_bad_row_is_named_by_its_rank);
    RUN(ranks_may_differ_in_nothing_that_reaches_the_model);
    RUN(a_query_cannot_be_split);
    RUN(some_rank_must_have_weight);
    RUN(what_cannot_be_shared_is_refused_by_name);
    RUN(memory_may_run_out_anywhere);
    RUN(any_exchange_may_fail);
    free_tables();
    return test_status();
}
