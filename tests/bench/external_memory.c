/* Times training on a generated stream, with its bins in memory or on disk.
 *
 *     external_memory ROWS COLUMNS ROUNDS MEGABYTES
 *
 * MEGABYTES is the memory limit, and 0 keeps the bins in memory. The time leaves out the making of
 * the rows. The hash shows whether two runs gave the same model. */
#include "gbt.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <time.h>

enum {
    BATCH_ROWS = 8192
};

typedef struct generator {
    size_t rows, columns;
    float *values, *labels;
    double seconds;
} generator;

static double now(void) {
    struct timespec time;
    timespec_get(&time, TIME_UTC);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

/* From -1 to 1. */
static float noise(uint64_t index) {
    uint64_t bits = index * 0x9e3779b97f4a7c15u;
    bits = (bits ^ bits >> 32) * 0xd6e8feb86659fd93u;
    return (float)(int32_t)(bits >> 40) * 0x1p-23f - 1;
}

static gbt_status generate(void *user, size_t index, gbt_batch *batch, gbt_error *error) {
    generator *table = user;
    double start = now();
    size_t count = 0;
    (void)error;
    for (size_t row = index * BATCH_ROWS; count < BATCH_ROWS && row < table->rows; row++, count++) {
        float *values = table->values + count * table->columns;
        float signal = noise(~row);
        for (size_t column = 0; column < table->columns; column++) {
            values[column] = noise(row * table->columns + column);
        }
        for (size_t column = 0; column < table->columns; column += 16) {
            signal += values[column] * (values[column / 2] + 0.5f);
        }
        table->labels[count] = signal > 0 ? 1.0f : 0.0f;
    }
    batch->x = gbt_dense(table->values, count, table->columns);
    batch->labels = table->labels;
    table->seconds += now() - start;
    return GBT_OK;
}

static uint32_t hash_of(const gbt_model *model) {
    size_t size = 0;
    gbt_model_save_memory(model, GBT_MODEL_JSON, NULL, 0, &size, NULL);
    unsigned char *bytes = calloc(size + 1, 1);
    gbt_model_save_memory(model, GBT_MODEL_JSON, bytes, size, &size, NULL);
    uint32_t hash = 0;
    for (size_t i = 0; bytes && i < size; i++) {
        hash = hash * 31 + bytes[i];
    }
    free(bytes);
    return hash;
}

int main(int count, char **words) {
    if (count != 5) {
        fprintf(stderr, "usage: external_memory ROWS COLUMNS ROUNDS MEGABYTES\n");
        return 2;
    }
    generator table = {strtoul(words[1], NULL, 10), strtoul(words[2], NULL, 10), NULL, NULL, 0};
    table.values = calloc(BATCH_ROWS * (table.columns + 1), sizeof(float));
    table.labels = table.values + BATCH_ROWS * table.columns;
    gbt_batch_stream batches = {generate, &table, table.columns,
                                strtoul(words[4], NULL, 10) * 1000000, NULL};
    gbt_params params = gbt_default_params();
    params.objective = "binary:logistic";
    params.num_round = (int)strtol(words[3], NULL, 10);

    gbt_error error;
    double start = now();
    gbt_data *data = gbt_data_from_batches(&batches, NULL, &params, &error);
    double binned = now();
    gbt_model *model = data ? gbt_train(&params, data, NULL, &error) : NULL;
    double end = now();
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    if (model) {
        printf("limit %s MB: %.1f s to bin, %.1f s to train, %ld MB resident, model %08x\n",
               words[4], binned - start - table.seconds, end - binned,
               usage.ru_maxrss * 1024 / 1000000, hash_of(model));
    } else {
        fprintf(stderr, "%s\n", error.message);
    }
    gbt_model_free(model);
    gbt_data_free(data);
    free(table.values);
    return error.status != GBT_OK;
}
