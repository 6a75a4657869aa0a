/* Training on 2.2 billion values, which pass 2^31: on the CPU and, in a build with a GPU, there
 * too.
 */
#include "training.h"

#include <stdlib.h>

enum {
    ROWS = 11000000,
    COLUMNS = 200,
    ROW_STEP = 3 /* the rows overlap, to spare the memory */
};

#define EXACT_FIT "num_round=2 max_depth=2 eta=1 lambda=0 base_score=0"

static uint8_t *random_table(void) {
    size_t count = (size_t)ROWS * ROW_STEP + COLUMNS;
    uint8_t *table = malloc(count);
    uint32_t state = 1;
    for (size_t i = 0; i < count; i++) {
        state = state * 1664525 + 1013904223;
        table[i] = (uint8_t)(state >> 28);
    }
    return table;
}

/* One tree of depth 2 fits these exactly, unless some row's bins are misplaced. */
static float *labels_of(const uint8_t *table) {
    float *labels = malloc(ROWS * sizeof *labels);
    for (size_t row = 0; row < ROWS; row++) {
        const uint8_t *values = table + row * ROW_STEP;
        labels[row] = (values[COLUMNS - 1] >= 8 ? 16.0f : 0) + (values[0] >= 4 ? 1.0f : 0);
    }
    return labels;
}

static void every_value_is_found(void) {
    uint8_t *table = random_table();
    float *labels = labels_of(table);
    gbt_matrix x = gbt_strided(table, GBT_U8, ROWS, COLUMNS, ROW_STEP, 1);
    gbt_data *data = gbt_data_create(x, labels, NULL, NULL);
    gbt_model *on_cpu = trained(EXACT_FIT, data);
    CHECK(rmse_of(on_cpu, x, labels) == 0);
#ifdef GBT_USE_HIP
    gbt_model *whole = trained(EXACT_FIT " device=gpu", data);
    gbt_model *paged = trained(EXACT_FIT " device=gpu device_bin_bytes=1e9", data);
    CHECK(same_bytes(whole, on_cpu));
    CHECK(same_bytes(paged, on_cpu));
    gbt_model_free(whole);
    gbt_model_free(paged);
#endif
    gbt_model_free(on_cpu);
    gbt_data_free(data);
    free(labels);
    free(table);
}

int main(void) {
    RUN(every_value_is_found);
    return test_status();
}
