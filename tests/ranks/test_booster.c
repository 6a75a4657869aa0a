/* A booster on each rank's share gives the model and the scores of one on all rows. */
#include "booster_script.h"
#include "boosting.h"
#include "shares.h"

#include <stdio.h>

typedef struct shared_script {
    run planned; /* its parameters are the first */
    gbt_params second;
    size_t outputs;
    bool pauses;
    script_result results[MAX_THREAD_RANKS];
} shared_script;

static gbt_data *data_of_share(const share *own, size_t set) {
    return gbt_data_create(own->x[set], own->labels[set], &own->options[set], NULL);
}

/* The validation rows serve as fresh rows too. A null collective runs alone. */
static void run_script(const gbt_collective *collective, void *context) {
    shared_script *all = context;
    int rank = collective ? collective->rank : 0;
    const share *own = &all->planned.shares[rank];
    gbt_data *sets[] = {data_of_share(own, 0), data_of_share(own, 1), data_of_share(own, 1)};
    booster_script script = {.first = own->params,
                             .second = all->second,
                             .train = sets[0],
                             .fresh = sets[1],
                             .valid = sets[2],
                             .fresh_margin_count = own->x[1].rows * all->outputs,
                             .pauses = all->pauses};
    if (collective) {
        script.first.collective = *collective;
    }
    all->results[rank] = run_booster_script(&script);
    for (size_t i = 0; i < 3; i++) {
        gbt_data_free(sets[i]);
    }
}

static void check_script(const char *settings, const char *change, label_kind kind,
                         size_t outputs) {
    static const division divisions[] = {{3, {0, 200, 420, ROWS}}, {3, {0, 0, 20, ROWS}}};
    char changed[256];
    snprintf(changed, sizeof changed, "%s %s nthread=1", settings, change);
    shared_script alone = {.second = params_from(changed), .outputs = outputs};
    alone.planned = plan_run(settings, kind, (division){1, {0, ROWS}});
    run_script(NULL, &alone);
    for (int i = 0; i < 2; i++) {
        shared_script shared = {.second = alone.second, .outputs = outputs, .pauses = i == 1};
        shared.planned = plan_run(settings, kind, divisions[i]);
        run_on_ranks(3, run_script, &shared);
        for (int rank = 0; rank < 3; rank++) {
            if (!check_same_results(&shared.results[rank], &alone.results[0])) {
                printf("  on rank %d with %s\n", rank, changed);
            }
            gbt_model_free(shared.results[rank].model);
        }
    }
    gbt_model_free(alone.results[0].model);
}

static void every_call_gives_the_result_of_one_process(void) {
    check_script("max_depth=3", "max_bin=16 eta=0.1", TARGETS, 1);
    check_script("objective=binary:logistic eval_metric=auc subsample=0.6 one_drop=1",
                 "tree_method=approx max_depth=3", FLAGS, 1);
    check_script("objective=multi:softprob max_depth=3", "grow_policy=lossguide max_leaves=5",
                 CLASSES, SAMPLE_CLASSES + 1);
    check_script("objective=rank:map lambdarank_unbiased=1 max_depth=3", "seed=4", QUERY_FLAGS, 1);
}

typedef struct pair_run {
    run planned;
    int updates[2];
    gbt_error errors[2];
    gbt_model *models[2];
} pair_run;

static gbt_booster *booster_on_share(const gbt_collective *collective, pair_run *pair,
                                     gbt_data **data) {
    share *own = &pair->planned.shares[collective->rank];
    own->params.collective = *collective;
    *data = data_of_share(own, 0);
    gbt_booster *booster = gbt_booster_create(&own->params, NULL, NULL);
    gbt_booster_attach(booster, *data, GBT_FOR_TRAINING, NULL);
    return booster;
}

static void pause_on_rank_1(const gbt_collective *collective, void *context) {
    pair_run *pair = context;
    int rank = collective->rank;
    gbt_data *data;
    gbt_booster *booster = booster_on_share(collective, pair, &data);
    gbt_update_options options = {.should_pause = rank == 1 ? always_pause : NULL};
    while (gbt_booster_round_count(booster) == 0 &&
           gbt_booster_update(booster, data, &options, &pair->errors[rank]) == GBT_OK) {
        pair->updates[rank]++;
    }
    pair->models[rank] = gbt_booster_model(booster, NULL, NULL);
    gbt_booster_free(booster);
    gbt_data_free(data);
}

static void fail_on_rank_1(const gbt_collective *collective, void *context) {
    static const float bad[ROWS] = {NAN};
    static const float good[ROWS] = {0};
    pair_run *pair = context;
    int rank = collective->rank;
    gbt_data *data;
    gbt_booster *booster = booster_on_share(collective, pair, &data);
    gbt_update_options options = {.gradients = rank == 1 ? bad : good, .hessians = good};
    gbt_booster_update(booster, data, &options, &pair->errors[rank]);
    gbt_booster_update(booster, data, NULL, NULL);
    pair->models[rank] = gbt_booster_model(booster, NULL, NULL);
    gbt_booster_free(booster);
    gbt_data_free(data);
}

/* The job must end with the model of one plain round. */
static pair_run run_on_two_ranks(rank_job job) {
    pair_run pair = {.planned = plan_run("num_round=1", TARGETS, (division){2, {0, 250, ROWS}})};
    run_on_ranks(2, job, &pair);
    run alone = train_alone("num_round=1", TARGETS, NULL);
    for (int rank = 0; rank < 2; rank++) {
        CHECK(same_margins(pair.models[rank], alone.outcomes[0].model, sample_matrix(&tables[1])));
        gbt_model_free(pair.models[rank]);
    }
    free_run(&alone);
    return pair;
}

static void one_ranks_pause_is_all_ranks(void) {
    pair_run pair = run_on_two_ranks(pause_on_rank_1);
    CHECK(pair.updates[0] > 3 && pair.updates[0] == pair.updates[1]);
}

static void all_ranks_go_on_after_one_ranks_failure(void) {
    pair_run pair = run_on_two_ranks(fail_on_rank_1);
    CHECK_ERROR(pair.errors[0], GBT_ERROR_DATA, "rank 1: ");
    CHECK_ERROR(pair.errors[1], GBT_ERROR_DATA, "row 0");
}

int main(void) {
    make_tables();
    RUN(every_call_gives_the_result_of_one_process);
    RUN(one_ranks_pause_is_all_ranks);
    RUN(all_ranks_go_on_after_one_ranks_failure);
    free_tables();
    return test_status();
}
