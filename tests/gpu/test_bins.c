/* Bins on the GPU: made there or on the CPU, uploaded, trained on and scored. */
#include "both_devices.h"
#include "device_memory.h"
#include "random_model.h"

#ifdef EMULATED_GPU
#include "emulator.h"
#include "swept_training.h"
#endif

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    DENSE,
    CSR,      /* which the GPU makes dense */
    THIN_CSR, /* which stays sparse there */
    LAYOUTS
};

static sample_table tables[2], thin_tables[2];
static gbt_error error;

/* One column keeps a third of its values, and the others one in sixteen. */
static sample_table thin_table(uint64_t seed) {
    sample_table thin = sample_table_make(GPU_ROWS(400), seed);
    for (size_t i = 0; i < thin.rows * SAMPLE_COLUMNS; i++) {
        bool kept = i % SAMPLE_COLUMNS == SAMPLE_STEPS ? i / SAMPLE_COLUMNS % 3 == 0 : i % 16 == 0;
        thin.values[i] = kept ? thin.values[i] : NAN;
    }
    return thin;
}

/* Raw data, and the matrix that it borrows. */
typedef struct raw_data {
    gbt_matrix x;
    gbt_data_options options;
    const float *labels;
    gbt_data *data;
} raw_data;

static raw_data raw_of(int layout, size_t which, const gbt_bins *cuts_from,
                       const gbt_model *model) {
    const sample_table *table = layout == THIN_CSR ? &thin_tables[which] : &tables[which];
    raw_data raw = {sample_matrix(table), {0}, table->targets, NULL};
    if (layout != DENSE) {
        raw.x = sparse_rows(table->values, table->rows, SAMPLE_COLUMNS, GBT_LAYOUT_CSR);
    }
    raw.options.features = sample_features();
    raw.options.weights = table->weights;
    raw.options.cuts_from = cuts_from;
    raw.options.for_model = model;
    raw.data = gbt_data_create(raw.x, raw.labels, &raw.options, NULL);
    return raw;
}

static void free_raw(raw_data raw) {
    gbt_data_free(raw.data);
    free((void *)raw.x.starts);
}

static gbt_bins *bins_on(gbt_device_kind kind, const gbt_data *data, gbt_params params) {
    params.device.kind = kind;
    gbt_bins *bins = gbt_bins_create(data, &params, &error);
    CHECK_OK(error);
    return bins;
}

static void check_same_cuts(const gbt_bins *want, const gbt_bins *got) {
    for (size_t f = 0; f < SAMPLE_COLUMNS; f++) {
        const float *cuts[2] = {NULL, NULL};
        size_t count = gbt_bins_cuts(want, f, &cuts[0]);
        CHECK(count > 0 && gbt_bins_cuts(got, f, &cuts[1]) == count && !cuts[0] == !cuts[1]);
        CHECK(!cuts[0] || !cuts[1] || same_floats(cuts[1], cuts[0], count));
    }
}

/* Bins both sets on the GPU, and compares runs on either device with one on raw values. */
static void check_bins_made_on_gpu(int layout, const char *settings, const gbt_model *start) {
    gbt_params params = params_from(settings);
    raw_data train = raw_of(layout, 0, NULL, start);
    gbt_bins *train_bins = bins_on(GBT_GPU, train.data, params);
    raw_data valid = raw_of(layout, 1, train_bins, start);
    gbt_bins *valid_bins = bins_on(GBT_GPU, valid.data, params);
    gbt_bins *on_cpu = bins_on(GBT_CPU, valid.data, params);
    check_same_cuts(on_cpu, valid_bins);
    gbt_data *sets[] = {gbt_data_from_bins(train_bins, train.labels, &train.options, NULL),
                        gbt_data_from_bins(valid_bins, valid.labels, &valid.options, NULL)};
    training_run want = {params, train.data, valid.data, start};
    training_run got = {params, sets[0], sets[1], start};
    check_same_runs(want, got);
    got.params.device.kind = GBT_GPU;
    check_same_runs(want, got);
    gbt_data_free(sets[0]);
    gbt_data_free(sets[1]);
    gbt_bins_free(on_cpu);
    gbt_bins_free(valid_bins);
    gbt_bins_free(train_bins);
    free_raw(valid);
    free_raw(train);
}

static void bins_made_on_the_gpu_train_on_both_devices(void) {
    for (int layout = 0; layout < LAYOUTS; layout++) {
        check_bins_made_on_gpu(layout, "num_round=3 max_depth=3 max_bin=16 rate_drop=0.5", NULL);
    }
    check_bins_made_on_gpu(DENSE, "num_round=2 max_depth=3 max_bin=300", NULL);
}

static void a_model_on_other_cuts_is_followed_by_its_own_bins(void) {
    for (int layout = 0; layout < LAYOUTS; layout++) {
        raw_data other = raw_of(layout, 1, NULL, NULL);
        gbt_model *start = trained("num_round=3 max_depth=4 max_bin=50", other.data);
        check_bins_made_on_gpu(layout, "num_round=2 max_depth=3 max_bin=8 rate_drop=0.5", start);
        gbt_model_free(start);
        free_raw(other);
    }
}

static void raw_data_and_subsets_train_on_given_cuts(void) {
    const size_t few[] = {3, 1, 4, 1, 5, 9, 2, 6, 16, 32, 48, 64};
    gbt_params params = params_from("num_round=2 max_depth=3 max_bin=16");
    for (int layout = 0; layout < LAYOUTS; layout++) {
        raw_data whole = raw_of(layout, 0, NULL, NULL);
        gbt_data *small = gbt_data_subset(whole.data, few, 12, NULL, NULL);
        CHECK(gbt_data_bin(small, &params, NULL) == GBT_OK);
        raw_data given = raw_of(layout, 0, gbt_data_bins(small), NULL);
        check_run_on_both((training_run){params, given.data, NULL, NULL});
        CHECK(gbt_data_bin(whole.data, &params, NULL) == GBT_OK);
        gbt_data *subset = gbt_data_subset(whole.data, few, 12, NULL, NULL);
        check_run_on_both((training_run){params, subset, whole.data, NULL});
        gbt_data_free(subset);
        gbt_data_free(small);
        free_raw(given);
        free_raw(whole);
    }
}

static void a_matrix_in_the_gpus_memory_is_binned_there(void) {
    const sample_table *table = &tables[0];
    const size_t bytes = table->rows * SAMPLE_COLUMNS * sizeof(float);
    gbt_params params = params_from("num_round=2 max_depth=3");
    raw_data host = raw_of(DENSE, 0, NULL, NULL);
    gbt_matrix x = gbt_dense(device_copy_of(table->values, bytes), table->rows, SAMPLE_COLUMNS);
    x.device.kind = GBT_GPU;
    gbt_data *resident = gbt_data_create(x, host.labels, &host.options, NULL);
    CHECK(!gbt_bins_create(resident, &params, &error));
    CHECK_ERROR(error, GBT_ERROR_UNSUPPORTED, "in the memory of GPU 0");
    gbt_bins *bins = bins_on(GBT_GPU, resident, params);
    gbt_data_free(resident);
    device_free((void *)x.values);
    gbt_data *binned = gbt_data_from_bins(bins, host.labels, &host.options, NULL);
    check_same_runs((training_run){params, host.data, NULL, NULL},
                    (training_run){params, binned, NULL, NULL});
    gbt_data_free(binned);
    gbt_bins_free(bins);
    free_raw(host);
}

static void a_bad_value_is_named_wherever_the_matrix_is(void) {
    const float values[] = {1, 2, 3, INFINITY};
    const float labels[] = {0, 1};
    gbt_params params = params_from("device=gpu");
    void *copy = device_copy_of(values, sizeof values);
    for (int on_gpu = 0; on_gpu < 2; on_gpu++) {
        gbt_matrix x = gbt_dense(on_gpu ? copy : values, 2, 2);
        x.device.kind = on_gpu ? GBT_GPU : GBT_CPU;
        gbt_data *data = gbt_data_create(x, labels, NULL, NULL);
        CHECK(!gbt_bins_create(data, &params, &error));
        CHECK_ERROR(error, GBT_ERROR_DATA, "row 1, column 1 is inf");
        gbt_data_free(data);
    }
    device_free(copy);
}

#ifdef EMULATED_GPU
static bool refuses_allocation(void) {
    return fault_strikes(FAULT_DEVICE_ALLOCATION);
}

static bool fails_call(void) {
    return fault_strikes(FAULT_DEVICE_CALL);
}

static void bin_and_train(const void *context) {
    const raw_data *raw = context;
    gbt_params params = params_from("device=gpu num_round=1 max_depth=1 max_bin=4");
    params.allocator = *faulty_allocator();
    gbt_bins *bins = NULL;
    do {
        bins = gbt_bins_create(raw->data, &params, &error);
    } while (must_retry(&error));
    gbt_data *binned = gbt_data_from_bins(bins, raw->labels, &raw->options, NULL);
    train_through_faults(params, binned, NULL, raw->options.for_model);
    gbt_data_free(binned);
    gbt_bins_free(bins);
}

static void binning_and_uploading_survive_each_fault(void) {
    emulator_settings machine = emulator_defaults();
    machine.refuses_allocation = refuses_allocation;
    machine.fails_call = fails_call;
    emulator_configure(machine);
    size_t live_before = emulator_count().live_objects;
    tables[0].rows = thin_tables[0].rows = 100;
    for (int layout = DENSE; layout < LAYOUTS; layout += THIN_CSR) {
        raw_data other = raw_of(layout, 1, NULL, NULL);
        gbt_model *start = trained("num_round=1 max_depth=2", other.data);
        raw_data raw = raw_of(layout, 0, NULL, start);
        sweep(FAULT_DEVICE_ALLOCATION, bin_and_train, &raw, "bins on a GPU");
        sweep(FAULT_DEVICE_CALL, bin_and_train, &raw, "bins on a GPU");
        sweep(FAULT_ALLOCATION, bin_and_train, &raw, "bins on a GPU");
        free_raw(raw);
        gbt_model_free(start);
        free_raw(other);
    }
    CHECK(emulator_count().live_objects == live_before);
}
#endif

int main(void) {
    for (size_t i = 0; i < 2; i++) {
        tables[i] = sample_table_make(GPU_ROWS(400), i + 1);
        thin_tables[i] = thin_table(i + 1);
    }
    RUN(bins_made_on_the_gpu_train_on_both_devices);
    RUN(a_model_on_other_cuts_is_followed_by_its_own_bins);
    RUN(raw_data_and_subsets_train_on_given_cuts);
    RUN(a_matrix_in_the_gpus_memory_is_binned_there);
    RUN(a_bad_value_is_named_wherever_the_matrix_is);
#ifdef EMULATED_GPU
    RUN(binning_and_uploading_survive_each_fault);
#endif
    for (size_t i = 0; i < 2; i++) {
        sample_table_free(tables[i]);
        sample_table_free(thin_tables[i]);
    }
    return test_status();
}
