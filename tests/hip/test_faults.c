/* A GPU that is absent, too small or failing gives an error that says so, and nothing leaks. */

#include "both_devices.h"
#include "emulator.h"
#include "faulty_allocator.h"

#include <stdlib.h>

#define SMALL_JOB                                                                                  \
    "device=gpu objective=binary:logistic eval_metric=logloss,auc num_round=2 max_depth=2 "        \
    "max_bin=8"

static gbt_data *train;
static gbt_data *valid;

static gbt_error run_job(gbt_params params, emulator_settings machine) {
    gbt_error error;
    emulator_configure(machine);
    gbt_model *model = gbt_train(&params, train, valid, &error);
    CHECK((model != NULL) == (error.status == GBT_OK));
    gbt_model_free(model);
    CHECK(emulator_count().live_objects == 0);
    return error;
}

static emulator_counts needs_of_job(void) {
    gbt_error error = run_job(params_from(SMALL_JOB), emulator_defaults());
    CHECK_OK(error);
    return emulator_count();
}

static void no_device(void) {
    emulator_settings machine = emulator_defaults();
    machine.devices = 0;
    gbt_error error = run_job(params_from(SMALL_JOB), machine);
    CHECK_ERROR(error, GBT_ERROR_DEVICE, "no GPU is usable: no device is detected");
}

static void no_such_device(void) {
    gbt_error error = run_job(params_from(SMALL_JOB " device=gpu:2"), emulator_defaults());
    CHECK_ERROR(error, GBT_ERROR_DEVICE, "there is no GPU 2; the last is GPU 1");
}

static int expect_device_1(void *user, const gbt_progress *progress) {
    (void)user;
    (void)progress;
    CHECK(emulator_current_device() == 1);
    return 0;
}

/* The stand-in itself checks that work is queued with the stream's device current. */
static void the_current_device_is_left_alone(void) {
    gbt_params params = params_from(SMALL_JOB " device=gpu:0");
    params.on_round = expect_device_1;
    emulator_select_device(1);
    gbt_error error = run_job(params, emulator_defaults());
    CHECK_OK(error);
    CHECK(emulator_current_device() == 1);
    emulator_select_device(0);
}

static void too_little_memory(void) {
    emulator_settings machine = emulator_defaults();
    machine.memory = 100;
    gbt_error error = run_job(params_from(SMALL_JOB), machine);
    CHECK_ERROR(error, GBT_ERROR_MEMORY, "GPU 0: 480 bytes wanted, 100 free of 100");
}

static void each_allocation_refused(void) {
    size_t allocations = needs_of_job().allocations;
    emulator_settings machine = emulator_defaults();
    CHECK(allocations > 0);
    while (machine.refuse_allocations_from++ < allocations) {
        gbt_error error = run_job(params_from(SMALL_JOB), machine);
        CHECK_ERROR(error, GBT_ERROR_MEMORY, "bytes wanted");
    }
}

static void each_call_failed(void) {
    /* The last call is the wait while closing, when the model is safe already. */
    size_t calls = needs_of_job().calls - 1;
    emulator_settings machine = emulator_defaults();
    CHECK(calls > 0);
    while (machine.fail_calls_from++ < calls) {
        gbt_error error = run_job(params_from(SMALL_JOB), machine);
        CHECK_ERROR(error, GBT_ERROR_DEVICE, "GPU 0 failed to");
    }
}

static gbt_status job_with_allocator(const gbt_allocator *allocator, void *context,
                                     gbt_error *error) {
    (void)context;
    gbt_params params = params_from(SMALL_JOB);
    params.allocator = *allocator;
    *error = run_job(params, emulator_defaults());
    return error->status;
}

static void each_host_allocation_refused(void) {
    sweep_allocations(job_with_allocator, NULL);
}

/* With one byte a bin, the device never needs room for the floats. */
static void raw_values_are_not_kept(void) {
    const size_t rows = 4000;
    const size_t columns = 256;
    float *zeroes = calloc(rows * columns, sizeof(float));
    gbt_data *data = gbt_data_create(gbt_dense(zeroes, rows, columns), zeroes, NULL, NULL);
    gbt_params params = params_from("device=gpu num_round=1");
    gbt_error error;
    emulator_configure(emulator_defaults());
    gbt_model_free(gbt_train(&params, data, NULL, &error));
    CHECK_OK(error);
    CHECK(emulator_count().peak_memory < rows * columns * 2);
    gbt_data_free(data);
    free(zeroes);
}

int main(void) {
    sample_table table = sample_table_make(120, 1);
    gbt_data_options options = {.features = sample_features(), .weights = table.weights};
    train = gbt_data_create(sample_matrix(&table), table.flags, &options, NULL);
    valid = gbt_data_create(sample_matrix(&table), table.flags, &options, NULL);
    RUN(no_device);
    RUN(no_such_device);
    RUN(the_current_device_is_left_alone);
    RUN(too_little_memory);
    RUN(each_allocation_refused);
    RUN(each_call_failed);
    RUN(each_host_allocation_refused);
    RUN(raw_values_are_not_kept);
    gbt_data_free(train);
    gbt_data_free(valid);
    sample_table_free(table);
    return test_status();
}
