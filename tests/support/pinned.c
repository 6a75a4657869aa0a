#include "pinned.h"

#include "hashing.h"
#include "training.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* A commit that moves any of these says why. */
#define PINNED_MODELS "d18ea4971715680f"
#define PINNED_PREDICTIONS "1b1262f20f0d4598"
#define PINNED_CPU_ONLY_MODELS "bb28c14c2367627f"
#define PINNED_CPU_ONLY_PREDICTIONS "0cc1cdad03b9fa73"

#define VALID_ROWS 400
#define EXPLAINED_ROWS 40
#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

typedef enum label_kind {
    TARGETS,
    FLAGS,
    CLASSES,
    AMOUNTS,
    INTERVALS, /* from the amounts, some exact, some bounded and some open */
    QUERY_FLAGS,
    NUMERIC_TARGETS /* with the category codes taken for numbers */
} label_kind;

typedef struct recipe {
    size_t rows;
    label_kind labels;
    bool weighted;
    const char *settings;
} recipe;

/* Early stopping puts the metric into the model. */
#define BRIEF "num_round=3 max_depth=3 early_stopping_rounds=3 "

static const recipe recipes[] = {
    /* Long enough to wake the threads, and for the cuts to come from a sample. */
    {140000, FLAGS, false, "objective=binary:logistic num_round=2 max_depth=4 eval_metric=auc"},
    {3000, TARGETS, true, "num_round=4 max_depth=9 alpha=0.5 gamma=0.25 min_child_weight=2"},
    {1500, CLASSES, false, "objective=multi:softprob num_round=3 max_bin=32 max_delta_step=0.7"},
    {600, FLAGS, true, "objective=binary:logistic num_round=30 eta=0.9 early_stopping_rounds=2"},
    {600, AMOUNTS, true, BRIEF "objective=reg:squaredlogerror"},
    {600, TARGETS, false, BRIEF "objective=reg:absoluteerror eval_metric=mphe"},
    {600, TARGETS, true, BRIEF "objective=reg:quantileerror quantile_alpha=0.2,0.9"},
    {600, TARGETS, false, BRIEF "objective=reg:expectileerror expectile_alpha=0.2,0.9"},
    {600, AMOUNTS, false, BRIEF "objective=count:poisson"},
    {600, AMOUNTS, true, BRIEF "objective=reg:tweedie"},
    {600, TARGETS, true, BRIEF "objective=survival:cox"},
    {600, INTERVALS, false, BRIEF "objective=survival:aft"},
    {600, INTERVALS, true, BRIEF "objective=survival:aft aft_loss_distribution=extreme"},
    {600, QUERY_FLAGS, false, BRIEF "objective=rank:ndcg lambdarank_unbiased=1"},
    {600, QUERY_FLAGS, false,
     BRIEF "objective=rank:map lambdarank_pair_method=mean eval_metric=aucpr"},
    {1500, TARGETS, false, "num_round=2 grow_policy=lossguide max_leaves=20 max_depth=0"},
    {1500, FLAGS, true, BRIEF "subsample=0.6 colsample_bytree=0.8 colsample_bynode=0.7 seed=7"},
    {1500, TARGETS, false, BRIEF "subsample=0.4 sampling_method=gradient_based max_bin=1000"},
    {600, TARGETS, false,
     BRIEF "monotone_constraints=(1,-1) interaction_constraints=[[0,3],[1,2]]"},
    {600, CLASSES, true, BRIEF "objective=multi:softprob multi_strategy=multi_output_tree"},
    {600, FLAGS, false, BRIEF "objective=binary:logistic tree_method=approx max_bin=16"},
    {600, TARGETS, false, BRIEF "rate_drop=0.5 one_drop=1 num_parallel_tree=2 subsample=0.8"},
};

static const recipe cpu_only_recipes[] = {
    {1500, NUMERIC_TARGETS, true, BRIEF "tree_method=exact gamma=20 subsample=0.8"},
    {1500, NUMERIC_TARGETS, true,
     "booster=gblinear num_round=3 alpha=0.01 feature_selector=shuffle"},
};

typedef struct hashes {
    uint64_t models, predictions;
} hashes;

static gbt_data *data_of(const sample_table *table, const recipe *how) {
    const float *labels[] = {table->targets, table->flags, table->classes, table->amounts,
                             table->amounts, table->flags, table->targets};
    gbt_data_options options;
    memset(&options, 0, sizeof options);
    options.features = how->labels == NUMERIC_TARGETS ? NULL : sample_features();
    options.weights = how->weighted ? table->weights : NULL;
    options.query_ids = how->labels == QUERY_FLAGS ? table->query_ids : NULL;
    float *upper = how->labels == INTERVALS ? (float *)calloc(table->rows, sizeof *upper) : NULL;
    for (size_t row = 0; upper && row < table->rows; row++) {
        const float stretches[] = {1, 2, INFINITY};
        upper[row] = table->amounts[row] * stretches[row % COUNT_OF(stretches)];
    }
    options.label_upper = upper;
    gbt_data *data = gbt_data_create(sample_matrix(table), labels[how->labels], &options, NULL);
    free(upper);
    return data;
}

static uint64_t hash_predictions(uint64_t hash, const gbt_model *model, gbt_matrix x) {
    float *values = predictions_of(model, x, GBT_OUTPUT_VALUE);
    hash = hash_floats(hash, values, gbt_predict_out_count(model, x.rows, NULL));
    x.rows = EXPLAINED_ROWS;
    size_t count = gbt_shap_out_count(model, x.rows, NULL);
    values = (float *)calloc(count, sizeof *values);
    CHECK(gbt_shap(model, x, NULL, values, count, NULL) == GBT_OK);
    return hash_floats(hash, values, count);
}

static hashes follow_recipe(hashes so_far, const recipe *how, const gbt_params *base) {
    sample_table train_table = sample_table_make(how->rows, 1);
    sample_table valid_table = sample_table_make(VALID_ROWS, 2);
    gbt_data *train = data_of(&train_table, how);
    gbt_data *valid = data_of(&valid_table, how);
    gbt_params params = params_from(how->settings);
    params.nthread = base->nthread;
    params.device = base->device;
    params.jobs = base->jobs;
    gbt_error error;
    gbt_model *model = gbt_train(&params, train, valid, &error);
    if (CHECK_OK(error)) {
        so_far.models = hash_file(so_far.models, model);
        so_far.predictions =
            hash_predictions(so_far.predictions, model, sample_matrix(&valid_table));
    }
    gbt_model_free(model);
    gbt_data_free(valid);
    gbt_data_free(train);
    sample_table_free(valid_table);
    sample_table_free(train_table);
    return so_far;
}

static hashes follow_recipes(const recipe *list, size_t count, const gbt_params *base) {
    hashes all = {EMPTY_HASH, EMPTY_HASH};
    for (size_t i = 0; i < count; i++) {
        all = follow_recipe(all, &list[i], base);
        /* Comparing these lines between two builds finds the first model that differs. */
        if (getenv("SHOW_HASHES")) {
            printf("  %016" PRIx64 " %016" PRIx64 " after %s\n", all.models, all.predictions,
                   list[i].settings);
        }
    }
    return all;
}

void check_pinned_hashes(gbt_params base) {
    hashes all = follow_recipes(recipes, COUNT_OF(recipes), &base);
    check_hash(all.models, PINNED_MODELS);
    check_hash(all.predictions, PINNED_PREDICTIONS);
    if (base.device.kind == GBT_CPU) {
        all = follow_recipes(cpu_only_recipes, COUNT_OF(cpu_only_recipes), &base);
        check_hash(all.models, PINNED_CPU_ONLY_MODELS);
        check_hash(all.predictions, PINNED_CPU_ONLY_PREDICTIONS);
    }
    check_pinned_ways_to_train(base);
}
