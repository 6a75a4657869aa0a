/* A child of fork has lost its parent's OpenMP threads, and would wait for them for ever. So
 * loading and one-row prediction must not enter OpenMP. */
#define _POSIX_C_SOURCE 200809L
#include "training.h"

#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

/* Only a child that hangs ever meets this. */
#define SECONDS_BEFORE_GIVING_UP 120

static bool loads_and_predicts(const char *path, const sample_table *table, const float *expected) {
    gbt_model *model = gbt_model_load(path, NULL, NULL);
    bool same = model != NULL;
    for (size_t row = 0; same && row < 100; row++) {
        float value = 0;
        const float *values = table->values + row * SAMPLE_COLUMNS;
        same = gbt_predict_row(model, values, SAMPLE_COLUMNS, NULL, &value, 1, NULL) == GBT_OK &&
               value == expected[row];
    }
    gbt_model_free(model);
    return same;
}

static void a_child_loads_and_predicts_after_its_parent_used_threads(void) {
    sample_table table = sample_table_make(60000, 1);
    gbt_data *data = labelled(&table, table.targets);
    gbt_model *model = trained("nthread=2 num_round=4 max_depth=12", data);
    float *expected = predictions_of(model, sample_matrix(&table), GBT_OUTPUT_VALUE);
    const char *names[] = {"model.json", "model.ubj"};
    for (size_t i = 0; i < sizeof names / sizeof names[0]; i++) {
        const char *path = scratch_path(names[i]);
        CHECK(gbt_model_save(model, path, NULL) == GBT_OK);
        pid_t child = fork();
        if (child == 0) {
            alarm(SECONDS_BEFORE_GIVING_UP);
            _exit(!loads_and_predicts(path, &table, expected));
        }
        int status = -1;
        CHECK(child > 0 && waitpid(child, &status, 0) == child);
        CHECK(status == 0);
    }
    free(expected);
    gbt_model_free(model);
    gbt_data_free(data);
    sample_table_free(table);
}

int main(void) {
    RUN(a_child_loads_and_predicts_after_its_parent_used_threads);
    return test_status();
}
