/* Histograms at their real sizes, which test_grower.c shrinks: every column of a group, in a group
 * of every width, whole or sampled. */
#include "training.h"

#include <stdio.h>

enum {
    ROWS = 600,
    MAX_COLUMNS = 33,
    SEEDS = 60
};

static float values[ROWS][MAX_COLUMNS];
static float labels[ROWS];

/* The columns have different numbers of bins. */
static void fill_values(void) {
    uint32_t state = 1;
    for (size_t row = 0; row < ROWS; row++) {
        for (size_t column = 0; column < MAX_COLUMNS; column++) {
            state = state * 1664525u + 1013904223u;
            values[row][column] = (float)((state >> 16) % (2 + column));
        }
    }
}

/* Returns the column of a stump, after checking that each leaf is the mean of its rows. */
static size_t column_of_stump(size_t columns, const char *more_settings) {
    char settings[160];
    snprintf(settings, sizeof settings,
             "num_round=1 max_depth=1 eta=1 lambda=0 base_score=0 nthread=1 %s", more_settings);
    gbt_matrix x = gbt_dense(values[0], ROWS, columns);
    x.row_stride = sizeof values[0];
    gbt_data *data = gbt_data_create(x, labels, NULL, NULL);
    gbt_model *model = trained(settings, data);
    gbt_node root = gbt_model_node(model, 0, 0);
    double sums[2] = {0, 0}, counts[2] = {0, 0};
    for (size_t row = 0; row < ROWS; row++) {
        size_t side = values[row][root.feature] >= root.threshold;
        sums[side] += labels[row];
        counts[side]++;
    }
    CHECK_NEAR(gbt_model_node(model, 0, root.left).values[0], sums[0] / counts[0], 1e-6);
    CHECK_NEAR(gbt_model_node(model, 0, root.right).values[0], sums[1] / counts[1], 1e-6);
    gbt_model_free(model);
    gbt_data_free(data);
    return root.feature;
}

static void the_column_that_decides_is_found_in_any_place(void) {
    for (size_t columns = 1; columns <= MAX_COLUMNS; columns++) {
        for (size_t column = 0; column < columns; column++) {
            for (size_t row = 0; row < ROWS; row++) {
                labels[row] = (float)(2 * values[row][column] > (float)column);
            }
            CHECK(column_of_stump(columns, "") == column);
        }
    }
}

/* Every column is correlated with the label, so the chosen one depends on the sample. */
static void sampled_columns_keep_their_own_sums(void) {
    for (size_t row = 0; row < ROWS; row++) {
        labels[row] = 0;
        for (size_t column = 0; column < MAX_COLUMNS; column++) {
            labels[row] += 2 * values[row][column] > (float)column ? 1.0f / 64 : 0;
        }
    }
    bool chose_early = false, chose_late = false;
    for (int seed = 0; seed < SEEDS; seed++) {
        char settings[64];
        snprintf(settings, sizeof settings, "seed=%d colsample_bytree=0.%d", seed, 2 + seed % 7);
        size_t column = column_of_stump(MAX_COLUMNS - 1, settings);
        chose_early |= column < 16;
        chose_late |= column >= 16;
    }
    CHECK(chose_early && chose_late);
}

int main(void) {
    fill_values();
    RUN(the_column_that_decides_is_found_in_any_place);
    RUN(sampled_columns_keep_their_own_sums);
    return test_status();
}
