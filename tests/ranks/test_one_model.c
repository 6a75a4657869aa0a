/* However the rows are shared out, every rank gets the model and the scores of one process. */
#include "shares.h"

#include <stdio.h>

#define BRIEF "num_round=3 max_depth=3 min_child_weight=0.1 "

static const division divisions[] = {{1, {0, ROWS}},
                                     {2, {0, 180, ROWS}},
                                     {3, {0, 0, 580, ROWS}},
                                     {5, {0, 20, 300, 300, ROWS, ROWS}}};

static void check_every_division(const char *settings, label_kind kind, void (*change)(share *)) {
    run alone = train_alone(settings, kind, change);
    const gbt_model *model = alone.outcomes[0].model;
    bool linear = strstr(settings, "gblinear") != NULL;
    float *margins = predictions_of(model, alone.shares[0].x[0], GBT_OUTPUT_MARGIN);
    if (!CHECK(linear ? margins[0] != margins[ROWS - 1]
                      : gbt_model_tree(model, 0).node_count > 1)) {
        printf("  nothing is learned with %s\n", settings);
    }
    free(margins);
    for (size_t i = 0; i < sizeof divisions / sizeof *divisions; i++) {
        run shared = plan_run(settings, kind, divisions[i]);
        for (int rank = 0; change && rank < shared.ranks; rank++) {
            change(&shared.shares[rank]);
        }
        run_on_ranks(shared.ranks, train_share, &shared);
        if (!all_ranks_match(&shared, &alone.outcomes[0])) {
            printf("  on %d ranks with %s\n", shared.ranks, settings);
        }
        free_run(&shared);
    }
    free_run(&alone);
}

static void objectives_and_metrics_are_global(void) {
    static const struct {
        label_kind kind;
        const char *settings;
    } cases[] = {
        {TARGETS, BRIEF "objective=reg:pseudohubererror huber_slope=9"},
        {TARGETS, BRIEF "objective=reg:quantileerror quantile_alpha=0.2,0.9"},
        {AMOUNTS, BRIEF "objective=reg:quantileerror quantile_alpha=0.4"},
        {TARGETS, BRIEF "objective=reg:expectileerror expectile_alpha=0.2,0.9"},
        {TWO_TARGETS, BRIEF "objective=reg:absoluteerror"},
        {AMOUNTS, BRIEF "objective=count:poisson"},
        {INTERVALS, BRIEF "objective=survival:aft lambda=0"},
        {FLAGS, BRIEF "objective=binary:logistic scale_pos_weight=2 eval_metric=auc,aucpr,ams@0.2"},
        {CLASSES, BRIEF "objective=multi:softprob eval_metric=mlogloss,auc"},
        {QUERY_FLAGS, BRIEF "objective=rank:ndcg lambdarank_unbiased=1 eval_metric=ndcg@5,auc"},
        {QUERY_FLAGS, BRIEF "objective=rank:map lambdarank_pair_method=mean"},
        {QUERY_FLAGS, BRIEF "objective=binary:logistic eval_metric=aucpr,pre@3"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        check_every_division(cases[i].settings, cases[i].kind, NULL);
    }
}

static void every_way_of_growing_is_global(void) {
    check_every_division(BRIEF "objective=binary:logistic subsample=0.6 colsample_bynode=0.5",
                         FLAGS, NULL);
    check_every_division(BRIEF "subsample=0.5 sampling_method=gradient_based", TARGETS, NULL);
    check_every_division(BRIEF "grow_policy=lossguide max_leaves=5 max_bin=16", TARGETS, NULL);
    check_every_division(BRIEF "multi_strategy=multi_output_tree", TWO_TARGETS, NULL);
    check_every_division(BRIEF "objective=binary:logistic tree_method=approx max_bin=32", FLAGS,
                         NULL);
    check_every_division(BRIEF "rate_drop=0.5 num_parallel_tree=2 monotone_constraints=1", TARGETS,
                         NULL);
    check_every_division("max_depth=9 eta=1 early_stopping_rounds=1", TARGETS, NULL);
}

static void one_rank_may_lack_all_to_all(void) {
    const char *settings = BRIEF "multi_strategy=multi_output_tree";
    run alone = train_alone(settings, TWO_TARGETS, NULL);
    run shared = plan_run(settings, TWO_TARGETS, divisions[3]);
    shared.shares[3].lacks_all_to_all = true;
    run_on_ranks(shared.ranks, train_share, &shared);
    CHECK(all_ranks_match(&shared, &alone.outcomes[0]));
    free_run(&shared);
    free_run(&alone);
}

static void bin_first(share *own) {
    own->bins_first = true;
}

static void data_may_be_binned_first(void) {
    check_every_division(BRIEF "max_bin=64", TARGETS, bin_first);
}

/* Each value becomes an entry of a row ten times as wide. An empty share keeps its dense form. */
static void widen_to_sparse(share *own) {
    static uint32_t starts[ROWS + 1];
    static uint32_t indices[ROWS * SAMPLE_COLUMNS];
    for (uint32_t entry = 0; entry < ROWS * SAMPLE_COLUMNS; entry++) {
        starts[entry / SAMPLE_COLUMNS + 1] = entry + 1;
        indices[entry] = entry % SAMPLE_COLUMNS;
    }
    for (size_t set = 0; set < 2; set++) {
        gbt_sparse arrays = {starts, GBT_U32, indices, GBT_U32, own->x[set].values, GBT_F32};
        size_t rows = own->x[set].rows;
        size_t columns = (size_t)10 * SAMPLE_COLUMNS;
        own->x[set] = rows > 0 ? gbt_csr(arrays, rows, columns) : gbt_dense(NULL, 0, columns);
        own->options[set].features = NULL;
    }
}

static void shares_may_be_sparse(void) {
    check_every_division(BRIEF "objective=binary:logistic", FLAGS, widen_to_sparse);
}

static void read_codes_as_numbers(share *own) {
    own->options[0].features = own->options[1].features = NULL;
}

static void a_linear_model_is_global(void) {
    check_every_division("booster=gblinear num_round=3 lambda=0.1 alpha=0.01", TARGETS,
                         read_codes_as_numbers);
    check_every_division("booster=gblinear num_round=2 objective=multi:softprob "
                         "feature_selector=greedy top_k=3",
                         CLASSES, widen_to_sparse);
}

static const gbt_model *old_model;

static void start_from_the_old_model(share *own) {
    own->start = old_model;
}

static void refreshing_and_pruning_are_global(void) {
    run old = train_alone(BRIEF, AMOUNTS, NULL);
    old_model = old.outcomes[0].model;
    check_every_division(BRIEF "process_type=update updater=refresh", TARGETS,
                         start_from_the_old_model);
    check_every_division(BRIEF "process_type=update updater=refresh,prune gamma=5", TARGETS,
                         start_from_the_old_model);
    free_run(&old);
}

static int cubic_loss(void *user, const gbt_margins *at, float *gradients, float *hessians) {
    (void)user;
    for (size_t row = 0; row < at->rows; row++) {
        float residual = at->margins[row] - at->labels[row];
        gradients[row] = residual * fabsf(residual);
        hessians[row] = 2 * fabsf(residual);
    }
    return 0;
}

/* It depends on every row, and on their order. */
static int decayed_error(void *user, const gbt_margins *at, double *value) {
    (void)user;
    *value = 0;
    for (size_t row = 0; row < at->rows; row++) {
        *value = 0.999 * *value + at->weights[row] * fabsf(at->margins[row] - at->labels[row]);
    }
    return 0;
}

static void use_callbacks(share *own) {
    static const gbt_custom_metric metric = {"decayed", decayed_error, 0};
    own->params.custom_objective = cubic_loss;
    own->params.custom_metrics = &metric;
    own->params.custom_metric_count = 1;
}

static void a_custom_metric_sees_the_rows_of_all_ranks(void) {
    check_every_division(BRIEF "early_stopping_rounds=2", TARGETS, use_callbacks);
}

static int stop_after_two(void *user, const gbt_progress *progress) {
    (void)user;
    return progress->rounds == 2;
}

/* One rank asks to stop, and a different number of ranks resumes from the checkpoint. */
static void a_restart_ends_in_the_same_model(void) {
    const char *settings = "num_round=5 max_depth=3 objective=rank:ndcg lambdarank_unbiased=1 "
                           "subsample=0.8 early_stopping_rounds=4";
    run alone = train_alone(settings, QUERY_FLAGS, NULL);
    run before = plan_run(settings, QUERY_FLAGS, divisions[2]);
    before.shares[1].params.on_round = stop_after_two;
    before.shares[0].wants_checkpoint = true;
    run_on_ranks(before.ranks, train_share, &before);
    before.outcomes[0].model = reloaded(before.outcomes[0].model);
    CHECK(gbt_model_round_count(before.outcomes[0].model) == 2);
    run after = plan_run(settings, QUERY_FLAGS, divisions[3]);
    for (int rank = 0; rank < after.ranks; rank++) {
        after.shares[rank].start = before.outcomes[0].model;
    }
    run_on_ranks(after.ranks, train_share, &after);
    CHECK(all_ranks_match(&after, &alone.outcomes[0]));
    free_run(&after);
    free_run(&before);
    free_run(&alone);
}

int main(void) {
    make_tables();
    RUN(objectives_and_metrics_are_global);
    RUN(every_way_of_growing_is_global);
    RUN(one_rank_may_lack_all_to_all);
    RUN(data_may_be_binned_first);
    RUN(shares_may_be_sparse);
    RUN(a_linear_model_is_global);
    RUN(refreshing_and_pruning_are_global);
    RUN(a_custom_metric_sees_the_rows_of_all_ranks);
    RUN(a_restart_ends_in_the_same_model);
    free_tables();
    return test_status();
}
