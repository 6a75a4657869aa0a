/* Faults in making data, binning, training, scoring and cross-validation. */
#include "random_model.h"
#include "swept_training.h"
#include "training.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    ROWS = 40
};

/* What sets a recipe's data and run apart, as bits. */
enum {
    CATEGORIES = 1 << 0, /* and names */
    WEIGHTS = 1 << 1,
    QUERIES = 1 << 2,
    EXTRAS = 1 << 3, /* base margins, upper bounds and the features' weights */
    CSR = 1 << 4,
    CSC = 1 << 5,
    BINNED = 1 << 6,
    CONTINUED = 1 << 7,
    RANKS = 1 << 8, /* all that one of several ranks does */
    CUSTOM = 1 << 9,
    NO_BINS = 1 << 10,
    COLUMNS = 1 << 11
};

typedef struct recipe {
    const char *settings;
    float *const *labels;
    unsigned traits;
} recipe;

static sample_table table;
static gbt_matrix csr, csc;
static gbt_column columns[SAMPLE_COLUMNS];
static gbt_model *earlier;

static const recipe recipes[] = {
    {"early_stopping_rounds=1 eta=1 base_score=1", &table.targets, CATEGORIES | CONTINUED},
    {"objective=binary:logistic eval_metric=auc,aucpr,ams@0.5", &table.flags, WEIGHTS | BINNED},
    {"grow_policy=lossguide max_leaves=3 monotone_constraints=(smooth:1)", &table.targets,
     CATEGORIES | CSR | BINNED},
    {"objective=multi:softprob multi_strategy=multi_output_tree eval_metric=auc,merror "
     "subsample=0.5 sampling_method=gradient_based interaction_constraints=[[0,8]]",
     &table.flags, CATEGORIES},
    {"objective=survival:aft colsample_bytree=0.9 colsample_bylevel=0.9 colsample_bynode=0.9",
     &table.amounts, EXTRAS | CSC},
    {"objective=survival:cox one_drop=1 early_stopping_rounds=2", &table.amounts, 0},
    {"objective=reg:quantileerror quantile_alpha=0.2,0.7", &table.targets, WEIGHTS},
    {"objective=reg:expectileerror expectile_alpha=0.5 num_parallel_tree=2", &table.targets,
     COLUMNS},
    {"objective=rank:ndcg lambdarank_unbiased=1 eval_metric=ndcg,auc early_stopping_rounds=2",
     &table.classes, QUERIES},
    {"tree_method=approx objective=binary:hinge", &table.flags, CATEGORIES},
    {"tree_method=exact subsample=0.7 colsample_bylevel=0.7 rate_drop=0.9 gamma=1 "
     "interaction_constraints=[[0,1]] monotone_constraints=(1)",
     &table.targets, NO_BINS},
    {"booster=gblinear feature_selector=shuffle early_stopping_rounds=2", &table.targets,
     RANKS | CSR | NO_BINS},
    {"booster=gblinear updater=coord_descent feature_selector=thrifty top_k=2", &table.targets,
     CSC | NO_BINS},
    {"process_type=update updater=refresh,prune gamma=50", &table.targets,
     RANKS | CATEGORIES | CONTINUED | NO_BINS},
    {"eval_metric=mae", &table.targets, CUSTOM},
    {"objective=binary:logistic eval_metric=auc", &table.flags, RANKS | CATEGORIES | BINNED},
    {"objective=rank:map lambdarank_unbiased=1", &table.flags, RANKS | QUERIES | CSR},
    {"objective=reg:absoluteerror subsample=0.5 sampling_method=gradient_based", &table.targets,
     RANKS | WEIGHTS | CUSTOM},
};

static int squared_error(void *user, const gbt_margins *at, float *gradients, float *hessians) {
    (void)user;
    for (size_t row = 0; row < at->rows; row++) {
        gradients[row] = at->margins[row] - at->labels[row];
        hessians[row] = 1;
    }
    return fault_strikes(FAULT_CALLBACK);
}

static int first_margin(void *user, const gbt_margins *at, double *value) {
    (void)user;
    *value = at->margins[0];
    return fault_strikes(FAULT_CALLBACK);
}

static gbt_params params_of(const recipe *how) {
    static const gbt_custom_metric metric = {"first", first_margin, 0};
    char settings[512];
    snprintf(settings, sizeof settings, "num_round=2 nthread=1 %s %s %s",
             strstr(how->settings, "gblinear") ? "" : "max_depth=2",
             how->traits & NO_BINS ? "" : "max_bin=4", how->settings);
    gbt_params params = params_from(settings);
    params.allocator = *faulty_allocator();
    if (how->traits & CUSTOM) {
        params.custom_objective = squared_error;
        params.custom_metrics = &metric;
        params.custom_metric_count = 1;
    }
    if (how->traits & RANKS) {
        params.collective = faulty_collective();
    }
    return params;
}

static gbt_data *data_of(const recipe *how) {
    gbt_data_options options = {.allocator = faulty_allocator()};
    options.features = how->traits & CATEGORIES ? sample_features() : NULL;
    options.weights = how->traits & WEIGHTS ? table.weights : NULL;
    options.query_ids = how->traits & QUERIES ? table.query_ids : NULL;
    if (how->traits & EXTRAS) {
        options.base_margin = table.flags;
        options.label_upper = options.feature_weights = table.amounts;
    }
    gbt_matrix x = how->traits & CSR ? csr : how->traits & CSC ? csc : sample_matrix(&table);
    x = how->traits & COLUMNS ? gbt_columns(columns, ROWS, SAMPLE_COLUMNS) : x;
    gbt_error error;
    gbt_data *data;
    do {
        data = gbt_data_create(x, *how->labels, &options, &error);
    } while (must_retry(&error));
    return data;
}

static void train_by_steps(const void *context) {
    const recipe *how = context;
    gbt_params params = params_of(how);
    gbt_data *train = data_of(how);
    gbt_data *valid = data_of(how);
    if (how->traits & BINNED) {
        gbt_error error;
        do {
            gbt_data_bin(train, &params, &error);
        } while (must_retry(&error));
    }
    train_through_faults(params, train, valid, how->traits & CONTINUED ? earlier : NULL);
    gbt_data_free(valid);
    gbt_data_free(train);
}

static void train_at_once_and_score(const void *context) {
    gbt_params params = params_of(context);
    gbt_data *data = data_of(context);
    gbt_error error;
    gbt_model *model;
    do {
        model = gbt_train(&params, data, data, &error);
    } while (must_retry(&error));
    note_model(model);
    gbt_predict_options options = {.allocator = faulty_allocator()};
    gbt_evaluation score = {"", 0};
    do {
        gbt_evaluate(model, data, "auc", &options, &score, &error);
    } while (must_retry(&error));
    note_result(&score.value, sizeof score.value);
    gbt_model_free(model);
    gbt_data_free(data);
}

static void cross_validate(const void *context) {
    const recipe *how = context;
    size_t cancelled_after;
    gbt_params params = params_of(how);
    params.on_round = cancel_on_fault;
    params.user = &cancelled_after;
    gbt_data *data = data_of(how);
    gbt_cv_options options = {.folds = 2, .stratified = how->traits & WEIGHTS};
    options.group_ids = how->traits & CSC ? table.query_ids : NULL;
    gbt_error error;
    gbt_cv *cv = NULL;
    do {
        gbt_cv_free(cv);
        cancelled_after = 0;
        cv = gbt_cross_validate(&params, data, &options, &error);
        CHECK(cancelled_after == 0 || gbt_cv_progress(cv).rounds == cancelled_after);
    } while (cancelled_after > 0 ? lift_fault() : must_retry(&error));
    gbt_progress progress = gbt_cv_progress(cv);
    note_result(progress.history, progress.rounds * progress.score_count * sizeof(double));
    gbt_cv_free(cv);
    gbt_data_free(data);
}

/* Sweeps the recipes that have all of `traits`. */
static void sweep_recipes(fault_kind kind, unsigned traits) {
    for (size_t i = 0; i < sizeof recipes / sizeof *recipes; i++) {
        if ((recipes[i].traits & traits) == traits) {
            sweep(kind, train_by_steps, &recipes[i], recipes[i].settings);
        }
    }
}

static void training_survives_each_failed_allocation(void) {
    sweep_recipes(FAULT_ALLOCATION, 0);
}

static void training_may_be_cancelled_after_any_round(void) {
    sweep_recipes(FAULT_CANCEL, 0);
}

static void training_survives_each_failed_callback(void) {
    sweep_recipes(FAULT_CALLBACK, CUSTOM);
}

static void training_survives_each_failed_exchange(void) {
    sweep_recipes(FAULT_EXCHANGE, RANKS);
}

static void training_at_once_and_scoring_survive_each_fault(void) {
    const recipe alone = {"objective=binary:logistic", &table.flags, CATEGORIES};
    const recipe shared = {"objective=binary:logistic", &table.flags, RANKS};
    sweep(FAULT_ALLOCATION, train_at_once_and_score, &alone, "gbt_train");
    sweep(FAULT_EXCHANGE, train_at_once_and_score, &shared, "gbt_train");
}

static void cross_validation_survives_each_fault(void) {
    const recipe plans[] = {
        {"objective=binary:logistic max_depth=1", &table.flags, WEIGHTS | CUSTOM},
        {"objective=survival:aft max_depth=1", &table.amounts, EXTRAS | CSC},
        {"objective=rank:map max_depth=1 early_stopping_rounds=2", &table.flags, QUERIES},
    };
    for (size_t i = 0; i < sizeof plans / sizeof *plans; i++) {
        sweep(FAULT_ALLOCATION, cross_validate, &plans[i], plans[i].settings);
        sweep(FAULT_CANCEL, cross_validate, &plans[i], plans[i].settings);
    }
    sweep(FAULT_CALLBACK, cross_validate, &plans[0], plans[0].settings);
}

int main(void) {
    table = sample_table_make(ROWS, 1);
    csr = sparse_rows(table.values, ROWS, SAMPLE_COLUMNS, GBT_LAYOUT_CSR);
    csc = sparse_rows(table.values, ROWS, SAMPLE_COLUMNS, GBT_LAYOUT_CSC);
    for (size_t i = 0; i < SAMPLE_COLUMNS; i++) {
        columns[i] = (gbt_column){table.values + i, GBT_F32, SAMPLE_COLUMNS * sizeof(float)};
    }
    gbt_data *data = labelled(&table, table.targets);
    earlier = trained("num_round=2 max_depth=2 base_score=1", data);
    gbt_data_free(data);

    RUN(training_survives_each_failed_allocation);
    RUN(training_may_be_cancelled_after_any_round);
    RUN(training_survives_each_failed_callback);
    RUN(training_survives_each_failed_exchange);
    RUN(training_at_once_and_scoring_survive_each_fault);
    RUN(cross_validation_survives_each_fault);

    gbt_model_free(earlier);
    free((void *)csr.starts);
    free((void *)csc.starts);
    sample_table_free(table);
    return test_status();
}
