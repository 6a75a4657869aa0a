/* The GPU cuts and bins columns as the CPU does. A tree of unlimited depth that is fitted to a
 * column's own values splits at every cut, so equal models mean equal cuts and bins. */

#include "both_devices.h"

#include "gbt_device.h"

#include <stdio.h>

#define USE_EVERY_CUT "num_round=1 max_depth=0 lambda=0 min_child_weight=0 eta=1"

/* Long enough for the cuts to come from a sample. */
enum {
    LONG_COLUMN = 140000
};

typedef float (*row_function)(size_t row);

static uint32_t draw_below(size_t row, uint32_t count) {
    return gbti_draw_below(7, row, count);
}

static float spread(size_t row) {
    return (float)draw_below(row, 1000000) - 300000;
}

static float spread_with_missing(size_t row) {
    return row % 3 == 0 ? NAN : spread(row);
}

static float mostly_zero(size_t row) {
    return row % 10 < 8 ? (row % 2 ? 0.0f : -0.0f) : spread(row);
}

static float rare(size_t row) {
    return row % 100 == 0 ? spread(row) : NAN;
}

/* Each value but 0 occurs in one row, which a sample would often miss. */
static float few_and_rare(size_t row) {
    return row % 700 == 0 ? (float)row : 0;
}

/* Too many such values for a bin each, around a common one. */
static float many_and_rare(size_t row) {
    return row % 300 == 0 ? spread(row) : 1000;
}

static float exactly_256(size_t row) {
    return (float)(row * row % 7 == 0 ? row % 256 : row % 3);
}

static float exactly_256_with_missing(size_t row) {
    return row == 5 ? NAN : exactly_256(row);
}

static float exactly_257(size_t row) {
    return row == 5 ? 1000 : exactly_256(row);
}

static float all_missing(size_t row) {
    (void)row;
    return NAN;
}

static float uneven_weight(size_t row) {
    return row % 4 == 0 ? 0 : (float)(1u << draw_below(row + 1, 12)) / 7;
}

static float one_huge_weight(size_t row) {
    return row == 11 ? 1e10f : 1;
}

static float few_heavy_weights(size_t row) {
    return row % 500 == 0 ? 1e5f + (float)row : 1;
}

static void check_column(size_t rows, row_function value, row_function weight, int max_bin) {
    float *values = malloc(3 * rows * sizeof(float));
    float *labels = values + rows;
    float *weights = labels + rows;
    for (size_t row = 0; row < rows; row++) {
        values[row] = value(row);
        labels[row] = gbti_is_missing(values[row]) ? -1e6f : values[row];
        weights[row] = weight ? weight(row) : 1;
    }
    gbt_data_options options = {.weights = weight ? weights : NULL};
    gbt_data *data = gbt_data_create(gbt_dense(values, rows, 1), labels, &options, NULL);
    char settings[128];
    snprintf(settings, sizeof settings, USE_EVERY_CUT " max_bin=%d", max_bin);
    check_same_on_both(settings, data, NULL);
    gbt_data_free(data);
    free(values);
}

static void short_columns(void) {
    const row_function functions[] = {spread, spread_with_missing, mostly_zero, rare, all_missing};
    for (size_t i = 0; i < GBTI_COUNT_OF(functions); i++) {
        check_column(1, functions[i], NULL, 256);
        check_column(1500, functions[i], NULL, 2);
        check_column(1500, functions[i], NULL, 40);
    }
}

static void weighted_columns(void) {
    check_column(1500, spread_with_missing, uneven_weight, 40);
    check_column(1500, mostly_zero, uneven_weight, 40);
    check_column(1500, spread, one_huge_weight, 40);
    check_column(1500, rare, uneven_weight, 40); /* whose values all lie in rows of no weight */
}

static void columns_at_the_edge_of_a_byte(void) {
    check_column(2000, exactly_256, NULL, 256);
    check_column(2000, exactly_256_with_missing, NULL, 256);
    check_column(2000, exactly_256_with_missing, NULL, 257);
    check_column(2000, exactly_257, NULL, 256);
    check_column(2000, exactly_257, NULL, 257);
}

static void long_columns(void) {
    check_column(LONG_COLUMN, spread, NULL, 8);
    check_column((size_t)2 * LONG_COLUMN, spread, uneven_weight, 4);
    check_column(LONG_COLUMN / 700 * 700, few_and_rare, NULL, 256);
    check_column(LONG_COLUMN, many_and_rare, NULL, 40);
    check_column((size_t)2 * LONG_COLUMN, spread_with_missing, few_heavy_weights, 16);
}

/* Only a late column needs two bytes, so the panels before it are widened. */
static void many_columns(void) {
    enum {
        COLUMNS = 43,
        WIDE_COLUMN = 29
    };
    size_t rows = GPU_ROWS(600);
    float *values = malloc(rows * COLUMNS * sizeof(float));
    float *labels = calloc(rows, sizeof(float));
    float *weights = malloc(rows * sizeof(float));
    gbt_feature features[COLUMNS] = {[WIDE_COLUMN] = {.kind = GBT_CATEGORICAL}};
    for (size_t cell = 0; cell < rows * COLUMNS; cell++) {
        size_t column = cell % COLUMNS;
        uint32_t count = column == WIDE_COLUMN ? 300 : 2 + 4 * (uint32_t)column;
        values[cell] = cell % 11 == 0 ? NAN : (float)draw_below(cell, count);
        labels[cell / COLUMNS] += values[cell] > (float)count / 2 ? 1.0f : 0.0f;
        weights[cell / COLUMNS] = uneven_weight(cell / COLUMNS);
    }
    gbt_data_options options = {.features = features, .weights = weights};
    gbt_data *data = gbt_data_create(gbt_dense(values, rows, COLUMNS), labels, &options, NULL);
    check_same_on_both("num_round=3 max_depth=5 max_bin=16", data, NULL);
    gbt_data_free(data);
    free(values);
    free(labels);
    free(weights);
}

static void bad_values_are_named(void) {
    float values[] = {1, 0, 2, 1, 3, 2};
    const float labels[] = {0, 1, 0};
    const gbt_feature features[] = {{.kind = GBT_NUMERIC}, {.kind = GBT_CATEGORICAL}};
    const struct {
        size_t cell;
        float value;
        const char *words;
    } cases[] = {{4, INFINITY, "row 2, column 0 is inf"},
                 {3, 0.5f, "row 1, column 1 is 0.5"},
                 {5, -1, "row 2, column 1 is -1"},
                 {1, 70000, "row 0, column 1 is 70000"}};
    gbt_params params = params_from("device=gpu");
    gbt_data_options options = {.features = features};
    for (size_t i = 0; i < GBTI_COUNT_OF(cases); i++) {
        values[cases[i].cell] = cases[i].value;
        gbt_data *data = gbt_data_create(gbt_dense(values, 3, 2), labels, &options, NULL);
        gbt_error error;
        CHECK(!gbt_train(&params, data, NULL, &error));
        CHECK_ERROR(error, GBT_ERROR_DATA, cases[i].words);
        gbt_data_free(data);
        values[cases[i].cell] = 0;
    }
}

int main(void) {
    RUN(short_columns);
    RUN(weighted_columns);
    RUN(columns_at_the_edge_of_a_byte);
    RUN(long_columns);
    RUN(many_columns);
    RUN(bad_values_are_named);
    return test_status();
}
