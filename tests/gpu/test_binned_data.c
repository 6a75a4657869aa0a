/* Data that was binned on the host, in memory or in external memory, trains on the GPU as its raw
 * values do on the CPU. */

#include "both_devices.h"
#include "random_model.h"

#include "gbt_device.h"

#define SHORT_RUN "num_round=3 max_depth=4 max_bin=16 objective=reg:logistic"

static const gbt_device first_gpu = {GBT_GPU, 0};

/* Bins `binned`, compares training on it on the GPU with `raw` on the CPU, and frees both. */
static void check_binned_as_raw(gbt_data *binned, gbt_data *raw) {
    training_run want = {params_from("num_round=3 max_bin=16 rate_drop=0.5"), raw, NULL, NULL};
    training_run got = {want.params, binned, NULL, NULL};
    got.params.device = first_gpu;
    CHECK(gbt_data_bin(binned, &got.params, NULL) == GBT_OK);
    check_same_runs(want, got);
    gbt_data_free(raw);
    gbt_data_free(binned);
}

/* Only the given cuts can split the present values from the missing at the same threshold. */
static void data_that_was_binned_beforehand(void) {
    sample_table table = sample_table_make(GPU_ROWS(600), 1);
    for (size_t row = 0; row < table.rows; row++) {
        table.targets[row] +=
            isnan(table.values[row * SAMPLE_COLUMNS + SAMPLE_WITH_MISSING]) ? 20.0f : 0;
    }
    check_binned_as_raw(labelled(&table, table.targets), labelled(&table, table.targets));
    sample_table_free(table);
}

static void sparse_data_that_was_binned_beforehand(void) {
    enum {
        ROWS = 200,
        COLUMNS = 30
    };
    static float values[ROWS * COLUMNS];
    float labels[ROWS] = {0};
    for (size_t i = 0; i < GBTI_COUNT_OF(values); i++) {
        values[i] = gbti_draw_below(3, i, 12) == 0 ? (float)gbti_draw_below(4, i, 50) : NAN;
        labels[i / COLUMNS] += values[i] > 20 ? 1.0f : 0;
    }
    gbt_matrix x = sparse_rows(values, ROWS, COLUMNS, GBT_LAYOUT_CSR);
    gbt_data *raw = gbt_data_create(gbt_dense(values, ROWS, COLUMNS), labels, NULL, NULL);
    check_binned_as_raw(gbt_data_create(x, labels, NULL, NULL), raw);
    free((void *)x.starts);
}

static void data_that_was_binned_for_a_model_on_other_cuts(void) {
    sample_table table = sample_table_make(GPU_ROWS(600), 1);
    gbt_data *raw = labelled(&table, table.targets);
    gbt_model *start = trained("num_round=3 max_bin=50", raw);
    gbt_data_options options = {.features = sample_features(), .for_model = start};
    gbt_data *binned = gbt_data_create(sample_matrix(&table), table.targets, &options, NULL);
    training_run want = {params_from("num_round=3 max_bin=16 rate_drop=0.5"), raw, NULL, start};
    training_run got = {want.params, binned, NULL, start};
    got.params.device = first_gpu;
    CHECK(gbt_data_bin(binned, &got.params, NULL) == GBT_OK);
    check_same_runs(want, got);
    gbt_model_free(start);
    gbt_data_free(raw);
    gbt_data_free(binned);
    sample_table_free(table);
}

static gbt_status read_tenth(void *user, size_t index, gbt_batch *batch, gbt_error *error) {
    const sample_table *table = user;
    const size_t rows = table->rows / 10;
    (void)error;
    if (index < 10) {
        batch->x = gbt_dense(table->values + index * rows * SAMPLE_COLUMNS, rows, SAMPLE_COLUMNS);
        batch->labels = table->flags + index * rows;
    }
    return GBT_OK;
}

static void bins_in_external_memory(void) {
    sample_table table = sample_table_make(GPU_ROWS(600), 1);
    gbt_data *raw = labelled(&table, table.flags);
    training_run want = {params_from(SHORT_RUN), raw, NULL, NULL};
    gbt_batch_stream batches = {read_tenth, &table, SAMPLE_COLUMNS, 1, NULL};
    gbt_data_options options = {.features = sample_features()};
    gbt_data *external = gbt_data_from_batches(&batches, &options, &want.params, NULL);
    check_same_runs(want,
                    (training_run){params_from(SHORT_RUN " device=gpu"), external, NULL, NULL});
    gbt_params paged = params_from(SHORT_RUN " device=gpu");
    paged.device_bin_bytes = (double)table.rows * 8;
    check_same_runs(want, (training_run){paged, external, NULL, NULL});
    gbt_data_free(raw);
    gbt_data_free(external);
    sample_table_free(table);
}

static gbt_status read_whole(void *user, size_t index, gbt_batch *batch, gbt_error *error) {
    (void)error;
    if (index == 0) {
        *batch = *(const gbt_batch *)user;
    }
    return GBT_OK;
}

/* The first column is stored densely, and the others sparsely. */
static void sparse_bins_in_external_memory(void) {
    sample_table table = sample_table_make(GPU_ROWS(600), 1);
    for (size_t i = 0; i < table.rows * SAMPLE_COLUMNS; i++) {
        table.values[i] = i % SAMPLE_COLUMNS == 0 || i % 5 == 0 ? table.values[i] : NAN;
    }
    gbt_data *raw = labelled(&table, table.flags);
    training_run want = {params_from(SHORT_RUN " rate_drop=0.5"), raw, NULL, NULL};
    gbt_batch all = {.x = sparse_rows(table.values, table.rows, SAMPLE_COLUMNS, GBT_LAYOUT_CSR),
                     .labels = table.flags};
    gbt_batch_stream batches = {read_whole, &all, SAMPLE_COLUMNS, 1, NULL};
    gbt_data_options options = {.features = sample_features()};
    gbt_data *external = gbt_data_from_batches(&batches, &options, &want.params, NULL);
    gbt_params on_gpu = params_from(SHORT_RUN " rate_drop=0.5 device=gpu");
    check_same_runs(want, (training_run){on_gpu, external, NULL, NULL});
    gbt_data_free(raw);
    gbt_data_free(external);
    free((void *)all.x.starts);
    sample_table_free(table);
}

int main(void) {
    RUN(data_that_was_binned_beforehand);
    RUN(sparse_data_that_was_binned_beforehand);
    RUN(data_that_was_binned_for_a_model_on_other_cuts);
    RUN(bins_in_external_memory);
    RUN(sparse_bins_in_external_memory);
    return test_status();
}
