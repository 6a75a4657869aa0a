/* Bins in a cache file do not stay resident, whatever reads them. Linux reports how much is. */
#include "training.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    BATCH_ROWS = 4096,
    BATCHES = 64, /* eight pages */
    ENTRIES = 8,  /* of a row */
    SPARSE_COLUMNS = 8 * ENTRIES
};

typedef struct generator {
    bool sparse;
    float values[BATCH_ROWS * ENTRIES], labels[BATCH_ROWS];
    uint32_t starts[BATCH_ROWS + 1], indices[BATCH_ROWS * ENTRIES];
} generator;

static gbt_status generate(void *user, size_t index, gbt_batch *batch, gbt_error *error) {
    generator *rows = user;
    (void)error;
    for (uint32_t i = 0; i < BATCH_ROWS * ENTRIES; i++) {
        uint32_t noise = (i + (uint32_t)index) * 2654435761u;
        rows->values[i] = (float)(noise >> 28);
        rows->indices[i] = i % ENTRIES * 8 + (noise >> 20) % 8;
        rows->starts[i / ENTRIES + 1] = i + 1;
        rows->labels[i / ENTRIES] = rows->values[i];
    }
    gbt_sparse arrays = {rows->starts, GBT_U32, rows->indices, GBT_U32, rows->values, GBT_F32};
    size_t count = index < BATCHES ? BATCH_ROWS : 0;
    batch->x = rows->sparse ? gbt_csr(arrays, count, SPARSE_COLUMNS)
                            : gbt_dense(rows->values, count, ENTRIES);
    batch->labels = rows->labels;
    return GBT_OK;
}

/* Of the cache file's mappings: "Size:" for all, and "Rss:" for what is in memory. */
static long cache_kibibytes(const char *field) {
    FILE *mappings = fopen("/proc/self/smaps", "r");
    char line[4400];
    long total = 0;
    bool in_cache = false;
    while (fgets(line, sizeof line, mappings)) {
        in_cache = strstr(line, "gbt-bins-") || (in_cache && strncmp(line, "VmFlags", 7) != 0);
        if (in_cache && strncmp(line, field, strlen(field)) == 0) {
            total += strtol(line + strlen(field), NULL, 10);
        }
    }
    fclose(mappings);
    return total;
}

/* Dropout has just read every row for its margins. */
static int watch_squared_error(void *most, const gbt_margins *at, float *gradients,
                               float *hessians) {
    long resident = cache_kibibytes("Rss:");
    *(long *)most = resident > *(long *)most ? resident : *(long *)most;
    for (size_t row = 0; row < at->rows; row++) {
        gradients[row] = at->margins[row] - at->labels[row];
        hessians[row] = 1;
    }
    return 0;
}

static void check_pages_are_released(bool sparse) {
    static generator rows;
    rows.sparse = sparse;
    long most = 0;
    gbt_params params = params_from("num_round=2 max_depth=1 rate_drop=1 nthread=1");
    params.custom_objective = watch_squared_error;
    params.user = &most;
    gbt_batch_stream stream = {generate, &rows, sparse ? SPARSE_COLUMNS : ENTRIES, 1,
                               getenv("SCRATCH")};
    gbt_data *data = gbt_data_from_batches(&stream, NULL, &params, NULL);
    long size = cache_kibibytes("Size:");
    CHECK(size >= BATCHES * BATCH_ROWS * ENTRIES / 1024 * (sparse ? 4 : 1));

    gbt_model *model = gbt_train(&params, data, NULL, NULL);
    CHECK(gbt_model_tree(model, 1).node_count == 3);
    CHECK(most < size / 4);

    gbt_trainer_options options = {.start = model};
    gbt_trainer *resumed = gbt_trainer_create(&params, data, &options, NULL);
    CHECK(resumed && cache_kibibytes("Rss:") < size / 4);
    gbt_trainer_free(resumed);
    gbt_model_free(model);
    gbt_data_free(data);
}

static void dropout_and_resuming_release_dense_pages(void) {
    check_pages_are_released(false);
}

static void dropout_and_resuming_release_sparse_pages(void) {
    check_pages_are_released(true);
}

enum {
    FEW_ROWS = 8,
    MANY_COLUMNS = 1024
};

static gbt_status read_few_rows(void *values, size_t index, gbt_batch *batch, gbt_error *error) {
    (void)error;
    batch->x = gbt_dense((const float *)values, index == 0 ? FEW_ROWS : 0, MANY_COLUMNS);
    batch->labels = values;
    return GBT_OK;
}

/* A whole page of these columns would take 32 MiB. */
static void a_page_is_no_longer_than_its_table(void) {
    static float values[FEW_ROWS * MANY_COLUMNS];
    for (size_t i = 0; i < FEW_ROWS * MANY_COLUMNS; i++) {
        values[i] = (float)(i % 7);
    }
    gbt_allocator modest = {.limit = 16 << 20};
    gbt_data_options options = {.allocator = &modest};
    gbt_params params = params_from("nthread=1");
    gbt_batch_stream stream = {read_few_rows, values, MANY_COLUMNS, 1, getenv("SCRATCH")};
    gbt_data *data = gbt_data_from_batches(&stream, &options, &params, NULL);
    CHECK(data && cache_kibibytes("Size:") > 0);
    gbt_data_free(data);
}

int main(void) {
#ifdef __linux__
    RUN(dropout_and_resuming_release_dense_pages);
    RUN(dropout_and_resuming_release_sparse_pages);
    RUN(a_page_is_no_longer_than_its_table);
#else
    puts("skip test_external_memory: it reads Linux's list of mappings");
#endif
    return test_status();
}
