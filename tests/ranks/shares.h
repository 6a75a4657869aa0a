/* Training on shares of the sample table, one to a rank. */
#ifndef TESTS_SHARES_H
#define TESTS_SHARES_H

#include "thread_ranks.h"
#include "training.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    ROWS = 600,
    MAX_SCORES = 16
};

typedef enum label_kind {
    TARGETS,
    AMOUNTS,
    FLAGS,
    CLASSES,
    TWO_TARGETS,
    INTERVALS,
    QUERY_FLAGS
} label_kind;

/* One rank's inputs. */
typedef struct share {
    gbt_params params;
    gbt_matrix x[2]; /* to train on and to validate on */
    const float *labels[2];
    gbt_data_options options[2];
    const gbt_model *start;
    bool bins_first, wants_checkpoint, lacks_all_to_all;
} share;

typedef struct outcome {
    gbt_model *model;
    double scores[MAX_SCORES]; /* after the last round */
    gbt_error error;
} outcome;

/* Rank i has the rows from starts[i] on; ROWS follows the last. */
typedef struct division {
    int ranks;
    size_t starts[MAX_THREAD_RANKS + 1];
} division;

typedef struct run {
    int ranks;
    share shares[MAX_THREAD_RANKS];
    outcome outcomes[MAX_THREAD_RANKS];
} run;

static sample_table tables[2];
static float upper_bounds[2][ROWS], two_targets[2][2 * ROWS];

/* The last class occurs only in the last rows, and the first rows have weight 0. */
static inline void make_tables(void) {
    for (size_t set = 0; set < 2; set++) {
        sample_table table = tables[set] = sample_table_make(ROWS, set + 1);
        for (size_t row = 0; row < ROWS; row++) {
            table.classes[row] = row + 9 < ROWS ? table.classes[row] : SAMPLE_CLASSES;
            table.weights[row] = (float)(row / SAMPLE_ROWS_PER_QUERY % 7) / 3;
            upper_bounds[set][row] = row % 3 ? table.amounts[row] : INFINITY;
            two_targets[set][2 * row] = table.targets[row];
            two_targets[set][2 * row + 1] = table.flags[row];
        }
    }
}

static inline void free_tables(void) {
    sample_table_free(tables[0]);
    sample_table_free(tables[1]);
}

/* An empty share has null for every array. */
static inline void cut_share(share *to, size_t set, label_kind kind, size_t first, size_t end) {
    const sample_table *table = &tables[set];
    const float *labels[] = {table->targets,   table->amounts, table->flags, table->classes,
                             two_targets[set], table->amounts, table->flags};
    gbt_data_options options = {.features = sample_features(), .is_share = 1};
    options.label_columns = kind == TWO_TARGETS ? 2 : 1;
    to->x[set] = gbt_dense(NULL, end - first, SAMPLE_COLUMNS);
    if (end > first) {
        to->x[set].values = table->values + first * SAMPLE_COLUMNS;
        to->labels[set] = labels[kind] + first * options.label_columns;
        options.weights = kind == AMOUNTS || kind == CLASSES ? NULL : table->weights + first;
        options.label_upper = kind == INTERVALS ? upper_bounds[set] + first : NULL;
        options.query_ids = kind == QUERY_FLAGS ? table->query_ids + first : NULL;
    }
    to->options[set] = options;
}

/* The validation rows are divided the other way round. */
static inline run plan_run(const char *settings, label_kind kind, division rows) {
    run planned = {.ranks = rows.ranks};
    for (int rank = 0; rank < rows.ranks; rank++) {
        share *own = &planned.shares[rank];
        const size_t *mirrored = &rows.starts[rows.ranks - 1 - rank];
        own->params = params_from(settings);
        own->params.nthread = 1;
        cut_share(own, 0, kind, rows.starts[rank], rows.starts[rank + 1]);
        cut_share(own, 1, kind, ROWS - mirrored[1], ROWS - mirrored[0]);
    }
    return planned;
}

static inline void finish_training(const share *own, gbt_trainer *trainer, outcome *result) {
    while (!gbt_trainer_done(trainer)) {
        gbt_trainer_step(trainer, &result->error);
    }
    if (result->error.status == GBT_OK) {
        gbt_progress progress = gbt_trainer_progress(trainer);
        for (size_t i = 0; i < progress.score_count; i++) {
            result->scores[i] = progress.scores[i].value;
        }
        result->model =
            (own->wants_checkpoint ? gbt_trainer_checkpoint : gbt_trainer_model)(trainer, NULL);
    }
}

/* A null collective trains alone. */
static inline void train_share(const gbt_collective *collective, void *context) {
    int rank = collective ? collective->rank : 0;
    share *own = &((run *)context)->shares[rank];
    outcome *result = &((run *)context)->outcomes[rank];
    gbt_data *data[2];
    for (size_t set = 0; set < 2; set++) {
        data[set] = gbt_data_create(own->x[set], own->labels[set], &own->options[set], NULL);
    }
    if (collective) {
        own->params.collective = *collective;
        own->params.collective.all_to_all = own->lacks_all_to_all ? NULL : collective->all_to_all;
    }
    gbt_valid_set valid[] = {{"train", data[0]}, {"valid", data[1]}};
    gbt_trainer_options options = {
        .valid = valid, .valid_count = 2, .start = own->start, .keep_history = 1};
    if (!own->bins_first || gbt_data_bin(data[0], &own->params, &result->error) == GBT_OK) {
        gbt_trainer *trainer = gbt_trainer_create(&own->params, data[0], &options, &result->error);
        finish_training(own, trainer, result);
        gbt_trainer_free(trainer);
    }
    gbt_data_free(data[0]);
    gbt_data_free(data[1]);
}

static inline run train_alone(const char *settings, label_kind kind, void (*change)(share *)) {
    const division whole = {1, {0, ROWS}};
    run alone = plan_run(settings, kind, whole);
    if (change) {
        change(&alone.shares[0]);
    }
    train_share(NULL, &alone);
    CHECK_OK(alone.outcomes[0].error);
    return alone;
}

static inline bool all_ranks_match(const run *shared, const outcome *wanted) {
    bool same = wanted->model != NULL;
    for (int rank = 0; same && rank < shared->ranks; rank++) {
        const outcome *got = &shared->outcomes[rank];
        same = CHECK_OK(got->error) && CHECK(same_bytes(got->model, wanted->model));
        for (size_t i = 0; i < MAX_SCORES; i++) {
            same = same && CHECK_NEAR(got->scores[i], wanted->scores[i], 0);
        }
    }
    return same;
}

static inline void free_run(run *done) {
    for (int rank = 0; rank < done->ranks; rank++) {
        gbt_model_free(done->outcomes[rank].model);
    }
}

#endif
