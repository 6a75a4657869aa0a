#include "sample_table.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* The target is reckoned in these parts of 1. */
#define UNIT 1024

/* A whole number below `count`, from the high bits of Knuth's linear congruential generator. */
static int32_t draw(uint64_t *state, uint32_t count) {
    *state = *state * 6364136223846793005u + 1442695040888963407u;
    return (int32_t)(((*state >> 32) * count) >> 32);
}

/* Written as bits, since arithmetic might flush a denormal or lose the sign of a zero. */
static void put_bits(float *value, uint32_t bits) {
    memcpy(value, &bits, sizeof bits);
}

/* Fills the numeric columns of a row, and returns what they add to its target. */
static int32_t draw_numbers(uint64_t *state, float *row) {
    int32_t smooth = draw(state, 1 << 20) - (1 << 19);
    int32_t scale = draw(state, 24);
    int32_t step = draw(state, 5) - 2;
    int32_t level = draw(state, 1250);
    int32_t denormal = draw(state, 64);
    row[SAMPLE_SMOOTH] = (float)smooth / (1 << 17);
    row[SAMPLE_SKEWED] = (float)(256 + draw(state, 256)) * (float)(1 << scale);
    row[SAMPLE_STEPS] = (float)step;
    if (step == 0 && smooth % 2 != 0) {
        put_bits(&row[SAMPLE_STEPS], 0x80000000u);
    }
    row[SAMPLE_WITH_MISSING] = level < 1000 ? (float)level : NAN;
    put_bits(&row[SAMPLE_DENORMAL], (uint32_t)denormal);
    row[SAMPLE_NOISE] = (float)draw(state, 5000);
    row[SAMPLE_CONSTANT] = 1;
    int32_t gap_effect = level < 1000 ? 2 * level - UNIT : -2 * UNIT;
    return smooth / 128 + step * (scale - 12) * 96 + gap_effect + (denormal - 32) * 32;
}

static int32_t draw_categories(uint64_t *state, float *row) {
    int32_t few = draw(state, 3);
    int32_t many = draw(state, 44);
    row[SAMPLE_FEW_KINDS] = (float)few;
    row[SAMPLE_MANY_KINDS] = many < 40 ? (float)many : NAN;
    return (few == 1 ? UNIT : -UNIT / 2) + (many * 7 % 11 - 5) * 256;
}

static void *allocate(size_t count, size_t size) {
    void *memory = calloc(count + 1, size);
    if (!memory) {
        abort();
    }
    return memory;
}

sample_table sample_table_make(size_t rows, uint64_t seed) {
    sample_table table;
    table.rows = rows;
    table.values = (float *)allocate(rows * SAMPLE_COLUMNS, sizeof(float));
    table.targets = (float *)allocate(rows, sizeof(float));
    table.amounts = (float *)allocate(rows, sizeof(float));
    table.flags = (float *)allocate(rows, sizeof(float));
    table.classes = (float *)allocate(rows, sizeof(float));
    table.weights = (float *)allocate(rows, sizeof(float));
    table.query_ids = (int64_t *)allocate(rows, sizeof(int64_t));
    uint64_t state = seed * 0x9e3779b97f4a7c15u;
    for (size_t i = 0; i < rows; i++) {
        float *row = table.values + i * SAMPLE_COLUMNS;
        int32_t target = draw_numbers(&state, row);
        target += draw_categories(&state, row);
        target += draw(&state, 2 * UNIT) - UNIT;
        table.targets[i] = (float)target / UNIT;
        table.amounts[i] = (float)(target + 16 * UNIT) / UNIT;
        table.flags[i] = (float)(target > 0);
        table.classes[i] = (float)((target > -2 * UNIT) + (target > 0) + (target > 3 * UNIT));
        table.weights[i] = (float)draw(&state, 9) / 4;
        table.query_ids[i] = (int64_t)(i / SAMPLE_ROWS_PER_QUERY);
    }
    return table;
}

void sample_table_free(sample_table table) {
    free(table.values);
    free(table.targets);
    free(table.amounts);
    free(table.flags);
    free(table.classes);
    free(table.weights);
    free(table.query_ids);
}

gbt_matrix sample_matrix(const sample_table *table) {
    return gbt_dense(table->values, table->rows, SAMPLE_COLUMNS);
}

const gbt_feature *sample_features(void) {
    static const char *const colours[] = {"blue", "green", "red"};
    static const gbt_feature features[SAMPLE_COLUMNS] = {
        {"smooth", GBT_NUMERIC, NULL, 0},   {"skewed", GBT_NUMERIC, NULL, 0},
        {"steps", GBT_NUMERIC, NULL, 0},    {"gaps", GBT_NUMERIC, NULL, 0},
        {"denormal", GBT_NUMERIC, NULL, 0}, {"noise", GBT_NUMERIC, NULL, 0},
        {"constant", GBT_NUMERIC, NULL, 0}, {"colour", GBT_CATEGORICAL, colours, 3},
        {"kind", GBT_CATEGORICAL, NULL, 0}};
    return features;
}
