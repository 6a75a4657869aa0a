/* Trains on a million rows that are never in memory at once, with their bins on disk. */
#define GBT_IMPLEMENTATION
#include "gbt.h"
#include <stdio.h>

enum {
    BATCHES = 100,
    BATCH_ROWS = 10000,
    COLUMNS = 2
};

typedef struct buffer {
    float values[BATCH_ROWS][COLUMNS];
    float labels[BATCH_ROWS];
} buffer;

/* A real callback would read a file or a database. It is called several times for each batch. */
static gbt_status read_batch(void *user, size_t index, gbt_batch *batch, gbt_error *error) {
    buffer *rows = (buffer *)user;
    (void)error;
    for (size_t i = 0; index < BATCHES && i < BATCH_ROWS; i++) {
        size_t row = index * BATCH_ROWS + i;
        float width = (float)(row % 97);
        float height = (float)(row % 101);
        rows->values[i][0] = width;
        rows->values[i][1] = height;
        rows->labels[i] = width * height;
    }
    batch->x = gbt_dense(rows->values[0], index < BATCHES ? BATCH_ROWS : 0, COLUMNS);
    batch->labels = rows->labels;
    return GBT_OK;
}

int main(void) {
    static buffer rows;
    const size_t memory_limit = 33000000;
    gbt_batch_stream batches = {read_batch, &rows, COLUMNS, memory_limit, "."};
    gbt_params params = gbt_default_params();
    params.num_round = 20;

    gbt_error error;
    gbt_data *data = gbt_data_from_batches(&batches, NULL, &params, &error);
    gbt_model *model = data ? gbt_train(&params, data, NULL, &error) : NULL;
    const float rectangle[] = {50, 40};
    float area = 0;
    if (model && gbt_predict_row(model, rectangle, COLUMNS, NULL, &area, 1, &error) == GBT_OK) {
        printf("50 by 40 is about %.0f\n", area);
    } else {
        fprintf(stderr, "%s\n", error.message);
    }
    gbt_model_free(model);
    gbt_data_free(data);
    return error.status != GBT_OK;
}
