#include "tasks.h"

#include "device_memory.h"

#include <math.h>
#include <stdlib.h>

const learning_task tasks[] = {
    {TASK_TARGETS, "objective=reg:squarederror eval_metric=rmse,mae,mape"},
    {TASK_AMOUNTS, "objective=reg:squaredlogerror"},
    {TASK_TARGETS, "objective=reg:pseudohubererror huber_slope=3"},
    {TASK_TWO_FLAGS, "objective=reg:absoluteerror"},
    {TASK_TARGETS, "objective=reg:quantileerror quantile_alpha=[0.1,0.5,0.8]"},
    {TASK_TARGETS, "objective=reg:expectileerror expectile_alpha=[0.2,0.7]"},
    {TASK_CLASSES, "objective=count:poisson"},
    {TASK_AMOUNTS, "objective=reg:gamma eval_metric=gamma-deviance,gamma-nloglik"},
    {TASK_CLASSES, "objective=reg:tweedie tweedie_variance_power=1.3"},
    {TASK_TWO_FLAGS, "objective=reg:logistic eval_metric=logloss,auc,aucpr"},
    {TASK_FLAGS, "objective=binary:logistic eval_metric=logloss,error,error@0.3,auc,aucpr"},
    {TASK_FLAGS, "objective=binary:logitraw scale_pos_weight=3 eval_metric=ams@0,ams@0.2"},
    {TASK_FLAGS, "objective=binary:hinge"},
    {TASK_CLASSES, "objective=multi:softprob eval_metric=mlogloss,aucpr"},
    {TASK_CLASSES, "objective=multi:softmax eval_metric=merror,auc"},
    {TASK_CENSORED, "objective=survival:cox"},
    {TASK_INTERVALS, "objective=survival:aft eval_metric=aft-nloglik,interval-regression-accuracy"},
    {TASK_INTERVALS, "objective=survival:aft aft_loss_distribution=logistic"},
    {TASK_INTERVALS, "objective=survival:aft aft_loss_distribution=extreme"},
    {TASK_QUERY_GRADES, "objective=rank:ndcg eval_metric=ndcg,ndcg@5-"},
    {TASK_QUERY_GRADES,
     "objective=rank:ndcg lambdarank_unbiased=1 lambdarank_num_pair_per_sample=8"},
    {TASK_UNEVEN_GRADES, "objective=rank:ndcg lambdarank_pair_method=mean ndcg_exp_gain=0"},
    {TASK_QUERY_FLAGS, "objective=rank:map eval_metric=map@5,pre@3,auc,aucpr"},
    {TASK_ONE_QUERY, "objective=rank:map lambdarank_pair_method=mean lambdarank_unbiased=1"},
    {TASK_UNEVEN_GRADES, "objective=rank:pairwise lambdarank_normalization=0"},
};

const size_t task_count = sizeof tasks / sizeof tasks[0];

static int64_t query_of(const sample_table *table, task_labels kind, size_t row) {
    if (kind != TASK_UNEVEN_GRADES) {
        return kind == TASK_ONE_QUERY ? 0 : table->query_ids[row];
    }
    /* Each query is twice as long as the one before. */
    int64_t query = 0;
    for (; row > 0; row /= 2) {
        query++;
    }
    return query;
}

/* Writes a row's label, or its two. */
static void label_row(const sample_table *table, task_labels kind, size_t row, float *labels) {
    switch (kind) {
    case TASK_TARGETS:
        labels[row] = table->targets[row];
        break;
    case TASK_AMOUNTS:
    case TASK_INTERVALS:
        labels[row] = table->amounts[row];
        break;
    case TASK_FLAGS:
    case TASK_ONE_QUERY:
    case TASK_QUERY_FLAGS:
        labels[row] = table->flags[row];
        break;
    case TASK_TWO_FLAGS:
        labels[2 * row] = table->flags[row];
        labels[2 * row + 1] = table->classes[row] == 1 ? 1 : 0;
        break;
    case TASK_CENSORED:
        labels[row] = ceilf(table->amounts[row] * 4) * (row % 3 == 1 ? -1.0f : 1.0f);
        break;
    default:
        labels[row] = table->classes[row];
    }
}

/* The rows of a query share their weight. */
static gbt_data *task_data(const sample_table *table, gbt_matrix x, task_labels kind,
                           bool weighted) {
    const size_t rows = table->rows;
    const bool ranked = kind >= TASK_ONE_QUERY;
    float *labels = malloc(4 * rows * sizeof(float));
    float *upper = labels + 2 * rows;
    float *weights = upper + rows;
    int64_t *queries = malloc(rows * sizeof(int64_t));
    for (size_t row = 0; row < rows; row++) {
        const float widths[] = {0, 2, INFINITY};
        label_row(table, kind, row, labels);
        upper[row] = table->amounts[row] + widths[row % 3];
        queries[row] = query_of(table, kind, row);
        weights[row] = ranked ? (float)((queries[row] + 1) % 4) : table->weights[row];
    }
    gbt_feature *features = calloc(x.columns, sizeof *features);
    for (size_t column = 0; column < SAMPLE_COLUMNS; column++) {
        features[column].kind = sample_features()[column].kind;
    }
    gbt_data_options options = {.features = features,
                                .weights = weighted ? weights : NULL,
                                .label_columns = kind == TASK_TWO_FLAGS ? 2 : 1,
                                .label_upper = kind == TASK_INTERVALS ? upper : NULL,
                                .query_ids = ranked ? queries : NULL};
    gbt_error error;
    gbt_data *data = gbt_data_create(x, labels, &options, &error);
    CHECK_OK(error);
    free(features);
    free(queries);
    free(labels);
    return data;
}

static gbt_matrix sparse_matrix(task_set *set) {
    const size_t rows = set->table.rows;
    uint32_t *starts = malloc((rows + 1 + rows * SAMPLE_COLUMNS) * sizeof(uint32_t));
    uint32_t *indices = starts + rows + 1;
    for (uint32_t row = 0; row <= rows; row++) {
        starts[row] = row * SAMPLE_COLUMNS;
    }
    for (uint32_t entry = 0; entry < rows * SAMPLE_COLUMNS; entry++) {
        indices[entry] = entry % SAMPLE_COLUMNS;
    }
    set->starts_and_indices = starts;
    gbt_sparse arrays = {starts, GBT_U32, indices, GBT_U32, set->table.values, GBT_F32};
    return gbt_csr(arrays, rows, (size_t)9 * SAMPLE_COLUMNS);
}

task_set task_set_make(size_t rows, uint64_t seed, task_labels kind, bool weighted,
                       task_layout layout) {
    task_set set = {.table = sample_table_make(rows, seed)};
    set.table.weights[0] = 1; /* so that even one row has some weight */
    gbt_matrix x = layout == TASK_SPARSE ? sparse_matrix(&set) : sample_matrix(&set.table);
    if (layout == TASK_ON_GPU) {
        set.device_values = device_copy_of(x.values, rows * SAMPLE_COLUMNS * sizeof(float));
        x.values = set.device_values;
        x.device.kind = GBT_GPU;
    }
    set.data = task_data(&set.table, x, kind, weighted);
    return set;
}

void task_set_free(task_set set) {
    gbt_data_free(set.data);
    sample_table_free(set.table);
    free(set.starts_and_indices);
    if (set.device_values) {
        device_free(set.device_values);
    }
}
