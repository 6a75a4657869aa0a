/* Degenerate data gives every objective a finite model, or else a clear error. */
#include "training_run.h"

#include "gbt_device.h"

#include <stdio.h>

#define ROWS 40
#define COLUMNS 4

enum {
    ORDINARY,
    CONSTANT,
    ALL_MISSING,
    ONLY_WITHOUT_WEIGHT /* varies only in the rows whose weight `no_weight` sets to 0 */
};

typedef struct table {
    size_t rows;
    float x[ROWS][COLUMNS], labels[ROWS], weights[ROWS];
    int64_t ids[ROWS];
} table;

static table ordinary_table(const gbti_objective *objective) {
    table made = {.rows = ROWS};
    for (size_t row = 0; row < ROWS; row++) {
        made.x[row][ORDINARY] = (float)(row % 2);
        made.x[row][CONSTANT] = 1;
        made.x[row][ALL_MISSING] = NAN;
        made.labels[row] = (float)(row % 2) + (objective->labels == GBTI_LABELS_POSITIVE ||
                                               objective->link == GBTI_LINK_EXP);
        made.weights[row] = 1;
        made.ids[row] = (int64_t)row / 4;
    }
    return made;
}

static training_run train_on(const gbti_objective *objective, const table *from) {
    char settings[128];
    snprintf(settings, sizeof settings, "num_round=20 objective=%s %s", objective->name,
             objective->link == GBTI_LINK_SORTED       ? "quantile_alpha=0,0.5,1"
             : objective->link == GBTI_LINK_CUMULATIVE ? "expectile_alpha=0,0.5,1"
                                                       : "");
    gbt_data_options options = {.weights = from->weights, .label_upper = from->labels};
    options.query_ids = objective->shape == GBTI_BY_PAIRS ? from->ids : NULL;
    return try_training(settings, gbt_dense(from->x[0], from->rows, COLUMNS), from->labels,
                        &options);
}

/* Also checks that no tree splits on a column without information. */
static void check_finite_model(const gbt_model *model, const table *from) {
    gbt_matrix x = gbt_dense(from->x[0], from->rows, COLUMNS);
    float *predicted = predictions_of(model, x, GBT_OUTPUT_VALUE);
    for (size_t i = 0; i < gbt_predict_out_count(model, from->rows, NULL); i++) {
        CHECK(isfinite(predicted[i]));
    }
    for (size_t tree = 0; tree < gbt_model_tree_count(model); tree++) {
        for (size_t i = 0; i < gbt_model_tree(model, tree).node_count; i++) {
            gbt_node node = gbt_model_node(model, tree, i);
            CHECK(node.values || node.feature == ORDINARY);
        }
    }
    free(predicted);
}

/* An objective that accepts only a few labels may refuse the changed ones, and must name the
 * row. */
static void try_every_objective(void (*degrade)(table *), bool changes_labels) {
    for (int number = 0; number <= GBTI_RANK_PAIRWISE; number++) {
        const gbti_objective *objective = gbti_objective_of(number);
        table degenerate = ordinary_table(objective);
        degrade(&degenerate);
        training_run run = train_on(objective, &degenerate);
        if (changes_labels && run.error.status == GBT_ERROR_DATA &&
            strstr(run.error.message, " of row ")) {
            continue;
        }
        if (CHECK_OK(run.error)) {
            check_finite_model(run.model, &degenerate);
        } else {
            printf("  under %s\n", objective->name);
        }
        gbt_model_free(run.model);
    }
}

static void one_row(table *to) {
    to->rows = 1;
}

static void no_weight(table *to) {
    for (size_t row = 0; row < ROWS / 2; row++) {
        to->weights[row] = 0;
        to->x[row][ONLY_WITHOUT_WEIGHT] = (float)row;
    }
}

static void one_extreme_weight(table *to) {
    for (size_t row = 0; row < 4; row++) {
        to->weights[row] = 1e10f;
    }
}

static void scale_labels(table *to, float factor) {
    for (size_t row = 0; row < ROWS; row++) {
        to->labels[row] *= factor;
    }
}

static void all_labels_0(table *to) {
    scale_labels(to, 0);
}

static void all_labels_1(table *to) {
    for (size_t row = 0; row < ROWS; row++) {
        to->labels[row] = 1;
    }
}

static void tiny_labels(table *to) {
    scale_labels(to, 1e-30f);
}

static void huge_labels(table *to) {
    scale_labels(to, 1e30f);
}

static void one_extreme_label(table *to) {
    to->labels[1] = 1e10f;
}

static void few_rows_one_class_and_odd_weights(void) {
    try_every_objective(one_row, false);
    try_every_objective(all_labels_1, false);
    try_every_objective(no_weight, false);
    try_every_objective(one_extreme_weight, false);
}

static void labels_of_any_size(void) {
    try_every_objective(all_labels_0, true);
    try_every_objective(tiny_labels, true);
    try_every_objective(huge_labels, true);
    try_every_objective(one_extreme_label, true);
}

static void gradients_that_overflow_are_an_error(void) {
    const gbti_objective *objective = gbti_objective_of(GBTI_SQUARED_ERROR);
    table degenerate = ordinary_table(objective);
    huge_labels(&degenerate);
    one_extreme_weight(&degenerate);
    training_run run = train_on(objective, &degenerate);
    CHECK_ERROR(run.error, GBT_ERROR_DATA, "not a finite float; scale the labels or weights down");
}

int main(void) {
    RUN(few_rows_one_class_and_odd_weights);
    RUN(labels_of_any_size);
    RUN(gradients_that_overflow_are_an_error);
    return test_status();
}
