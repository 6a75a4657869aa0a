/* Faults in making data from a stream of batches, and in training on it. */
#include "streamed_rows.h"

static sample_table table;

static void sweep_stream(streamed_rows rows, const char *title) {
    rows.table = &table;
    rows.batch_rows = table.rows / 3;
    sweep(FAULT_ALLOCATION, stream_and_train, &rows, title);
    sweep(FAULT_READ, stream_and_train, &rows, title);
    if (rows.shared) {
        sweep(FAULT_EXCHANGE, stream_and_train, &rows, title);
    }
}

static void a_dense_stream_survives_each_fault(void) {
    sweep_stream((streamed_rows){.shared = false}, "dense batches");
}

static void a_stream_into_a_cache_file_survives_each_fault(void) {
    sweep_stream((streamed_rows){.memory_limit = 1000, .shared = true}, "cached batches");
    sweep_stream((streamed_rows){.memory_limit = 1, .sparse = true}, "cached sparse batches");
}

static void a_sparse_stream_survives_each_fault(void) {
    sweep_stream((streamed_rows){.sparse = true, .shared = true}, "sparse batches");
}

int main(void) {
    table = table_to_stream(60);
    RUN(a_dense_stream_survives_each_fault);
    RUN(a_stream_into_a_cache_file_survives_each_fault);
    RUN(a_sparse_stream_survives_each_fault);
    sample_table_free(table);
    return test_status();
}
