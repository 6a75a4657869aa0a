/* A learning task for each objective, with labels and metrics that suit it, on the sample table. */
#ifndef TESTS_TASKS_H
#define TESTS_TASKS_H

#include "training.h"

typedef enum task_labels {
    TASK_TARGETS,
    TASK_AMOUNTS,
    TASK_FLAGS,
    TASK_CLASSES,
    TASK_TWO_FLAGS,    /* per row */
    TASK_CENSORED,     /* times, a third of them negative, and many alike */
    TASK_INTERVALS,    /* exact, bounded and open-ended */
    TASK_ONE_QUERY,    /* flags, without query ids */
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

/* Labels the matrix `x`, which has the table's rows and starts with its columns. Rows of a query
 * share their weight. */
gbt_data *task_data(const sample_table *table, gbt_matrix x, task_labels kind, bool weighted);

#endif
