/* Training from a stream of batches, as a job of a fault sweep. */
#ifndef TESTS_STREAMED_ROWS_H
#define TESTS_STREAMED_ROWS_H

#include "random_model.h"
#include "swept_training.h"
#include "training.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

typedef struct streamed_rows {
    const sample_table *table;
    size_t batch_rows;
    size_t memory_limit;
    bool sparse, shared;
} streamed_rows;

/* One column is so rare that it is kept as a sparse column. */
static sample_table table_to_stream(size_t rows) {
    sample_table table = sample_table_make(rows, 1);
    for (size_t row = 2; row < rows; row++) {
        table.values[row * SAMPLE_COLUMNS + SAMPLE_NOISE] = NAN;
    }
    return table;
}

/* The arrays of the sparse batch in hand. */
static const void *batch_arrays;

static gbt_status read_batch(void *user, size_t index, gbt_batch *batch, gbt_error *error) {
    const streamed_rows *from = user;
    const sample_table *table = from->table;
    size_t first = index * from->batch_rows;
    if (fault_strikes(FAULT_READ)) {
        *error = (gbt_error){GBT_ERROR_IO, "the batch could not be read"};
        return error->status;
    }
    if (first == table->rows) {
        return GBT_OK;
    }
    const float *values = table->values + first * SAMPLE_COLUMNS;
    batch->x = gbt_dense(values, from->batch_rows, SAMPLE_COLUMNS);
    if (from->sparse) {
        free((void *)batch_arrays);
        batch->x = sparse_rows(values, from->batch_rows, SAMPLE_COLUMNS, GBT_LAYOUT_CSR);
        batch_arrays = batch->x.starts;
    }
    batch->labels = batch->label_upper = table->amounts + first;
    batch->base_margin = table->flags + first;
    batch->weights = from->sparse ? NULL : table->weights + first;
    batch->query_ids = from->sparse ? table->query_ids + first : NULL;
    return GBT_OK;
}

static void stream_and_train(const void *context) {
    const streamed_rows *from = context;
    gbt_params params =
        params_from("objective=survival:aft num_round=2 max_depth=1 max_bin=8 one_drop=1");
    params.nthread = 1;
    if (from->shared) {
        params.collective = faulty_collective();
    }
    gbt_batch_stream stream = {read_batch, (void *)from, SAMPLE_COLUMNS, from->memory_limit,
                               getenv("SCRATCH")};
    gbt_data_options options = {.features = sample_features(), .allocator = faulty_allocator()};
    gbt_error error;
    gbt_data *data;
    do {
        data = gbt_data_from_batches(&stream, &options, &params, &error);
    } while (must_retry(&error));
    train_through_faults(params, data, NULL, NULL);
    gbt_data_free(data);
    free((void *)batch_arrays);
    batch_arrays = NULL;
}

#endif
