/* A learning task for each objective, with labels and metrics that suit it, on the sample table. */
#ifndef TESTS_TASKS_H
#define TESTS_TASKS_H

#include "training.h"

typedef enum task_labels {
    TASK_TARGETS, /* any number */
    TASK_AMOUNTS, /* positive */
    TASK_FLAGS,   /* 0 or 1 */
    TASK_CLASSES,
    TASK_TWO_FLAGS,    /* per row */
    TASK_CENSORED,     /* times, a third of them negative, and many alike */
    TASK_INTERVALS,    /* exact, bounded and open-ended */
    TASK_ONE_QUERY,    /* flags, with one query id for all rows */
    TASK_QUERY_GRADES, /* in the table's own short queries */
    TASK_QUERY_FLAGS,  /* likewise */
    TASK_UNEVEN_GRADES /* in queries from one row to very many */
} task_labels;

typedef struct learning_task {
    task_labels labels;
    const char *settings;
} learning_task;

extern const learning_task tasks[];
extern const size_t task_count;

typedef enum task_layout {
    TASK_DENSE,
    TASK_SPARSE, /* with enough empty columns that the GPU keeps it so */
    TASK_ON_GPU
} task_layout;

/* Data for a task, and the memory that it borrows. */
typedef struct task_set {
    gbt_data *data;
    sample_table table;
    uint32_t *starts_and_indices;
    void *device_values;
} task_set;

task_set task_set_make(size_t rows, uint64_t seed, task_labels kind, bool weighted,
                       task_layout layout);
void task_set_free(task_set set);

#endif
