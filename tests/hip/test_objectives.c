/* Objectives and metrics give the same bits on the GPU as on the CPU. */

#include "both_devices.h"

#include <stdio.h>

typedef enum label_kind {
    TARGETS,
    FLAGS,
    CLASSES
} label_kind;

static gbt_data *data_of(const sample_table *table, label_kind kind, bool weighted) {
    const float *labels[] = {table->targets, table->flags, table->classes};
    gbt_data_options options = {.features = sample_features(),
                                .weights = weighted ? table->weights : NULL};
    return gbt_data_create(sample_matrix(table), labels[kind], &options, NULL);
}

/* Shallow trees leave many rows with equal margins, which the ranked metrics must cope with. */
static void check_task(const char *task, label_kind kind) {
    sample_table tables[] = {sample_table_make(GPU_ROWS(600), 1),
                             sample_table_make(GPU_ROWS(300), 2)};
    char settings[512];
    snprintf(settings, sizeof settings, "num_round=3 max_depth=3 max_bin=32 %s", task);
    for (int weighted = 0; weighted < 2; weighted++) {
        gbt_data *train = data_of(&tables[0], kind, weighted);
        gbt_data *valid = data_of(&tables[1], kind, weighted);
        check_same_on_both(settings, train, valid);
        gbt_data_free(train);
        gbt_data_free(valid);
    }
    sample_table_free(tables[0]);
    sample_table_free(tables[1]);
}

static void regression(void) {
    check_task("objective=reg:squarederror", TARGETS);
}

static void two_classes(void) {
    check_task("objective=binary:logistic eval_metric=logloss,error,auc,rmse", FLAGS);
}

static void many_classes(void) {
    check_task("objective=multi:softmax eval_metric=mlogloss,merror,auc", CLASSES);
}

static void early_stopping(void) {
    check_task("objective=binary:logistic num_round=30 eta=1.9 early_stopping_rounds=2", FLAGS);
}

int main(void) {
    RUN(regression);
    RUN(two_classes);
    RUN(many_classes);
    RUN(early_stopping);
    return test_status();
}
