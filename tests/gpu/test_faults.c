/* A GPU that is absent, too small or failing gives an error that says so, and nothing leaks. */

#include "boosting.h"
#include "both_devices.h"
#include "device_memory.h"
#include "emulator.h"
#include "random_model.h"
#include "swept_training.h"
#include "tasks.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

typedef struct job {
    task_labels labels;
    task_layout layout;
    const char *settings;
} job;

/* Together they reach each kind of work that allocates memory. */
static const job jobs[] = {
    {TASK_FLAGS, TASK_DENSE, "objective=binary:logistic eval_metric=logloss,auc,ams@0.5"},
    {TASK_UNEVEN_GRADES, TASK_SPARSE, "objective=rank:ndcg lambdarank_unbiased=1"},
    {TASK_CENSORED, TASK_ON_GPU,
     "objective=survival:cox tree_method=approx one_drop=1 num_round=2"},
    {TASK_TARGETS, TASK_DENSE, "objective=reg:squarederror device_bin_bytes=1800 max_depth=1"},
    {TASK_TWO_FLAGS, TASK_DENSE,
     "objective=reg:absoluteerror multi_strategy=multi_output_tree grow_policy=lossguide "
     "max_leaves=3 subsample=0.5 sampling_method=gradient_based colsample_bynode=0.5 "
     "monotone_constraints=(1) interaction_constraints=[[0,1]]"},
};

/* The current job. */
static gbt_params params;
static task_set train;
static task_set valid;

static void set_up_job(const job *next) {
    char settings[512];
    snprintf(settings, sizeof settings, "device=gpu num_round=1 max_depth=2 max_bin=8 %s",
             next->settings);
    params = params_from(settings);
    emulator_configure(emulator_defaults());
    train = task_set_make(120, 1, next->labels, true, next->layout);
    valid = task_set_make(30, 2, next->labels, true, next->layout);
}

static void tear_down_job(void) {
    task_set_free(train);
    task_set_free(valid);
}

static gbt_error run_job(emulator_settings machine) {
    gbt_error error;
    emulator_configure(machine);
    size_t live_before = emulator_count().live_objects;
    gbt_model *model = gbt_train(&params, train.data, valid.data, &error);
    CHECK((model != NULL) == (error.status == GBT_OK));
    gbt_model_free(model);
    CHECK(emulator_count().live_objects == live_before);
    return error;
}

static gbt_error first_job_on(emulator_settings machine, int device) {
    set_up_job(&jobs[0]);
    params.device.index = device;
    gbt_error error = run_job(machine);
    tear_down_job();
    return error;
}

static void no_device(void) {
    emulator_settings machine = emulator_defaults();
    machine.devices = 0;
    gbt_error error = first_job_on(machine, 0);
    CHECK_ERROR(error, GBT_ERROR_DEVICE, "no GPU is usable: no device is detected");
}

static void no_such_device(void) {
    gbt_error error = first_job_on(emulator_defaults(), 2);
    CHECK_ERROR(error, GBT_ERROR_DEVICE, "there is no GPU 2; the last is GPU 1");
}

static void too_little_memory(void) {
    emulator_settings machine = emulator_defaults();
    machine.memory = 100;
    gbt_error error = first_job_on(machine, 0);
    CHECK_ERROR(error, GBT_ERROR_MEMORY, "GPU 0: 960 bytes wanted, 100 free of 100");
}

static int expect_device_1(void *user, const gbt_progress *progress) {
    (void)user;
    (void)progress;
    CHECK(emulator_current_device() == 1);
    return 0;
}

/* The emulator itself checks that work is queued with the stream's device current. */
static void the_current_device_is_restored(void) {
    params.on_round = expect_device_1;
    emulator_select_device(1);
    gbt_error error = run_job(emulator_defaults());
    CHECK_OK(error);
    CHECK(emulator_current_device() == 1);
    emulator_select_device(0);
}

static bool refuses_allocation(void) {
    return fault_strikes(FAULT_DEVICE_ALLOCATION);
}

static bool fails_call(void) {
    return fault_strikes(FAULT_DEVICE_CALL);
}

static void sweep_device_and_host(swept_job swept, const void *context, const char *title) {
    emulator_settings machine = emulator_defaults();
    machine.refuses_allocation = refuses_allocation;
    machine.fails_call = fails_call;
    emulator_configure(machine);
    size_t live_before = emulator_count().live_objects;
    sweep(FAULT_DEVICE_ALLOCATION, swept, context, title);
    sweep(FAULT_DEVICE_CALL, swept, context, title);
    sweep(FAULT_ALLOCATION, swept, context, title);
    CHECK(emulator_count().live_objects == live_before);
}

static void train_current_job(const void *context) {
    (void)context;
    train_through_faults(params, train.data, valid.data, NULL);
}

static void training_survives_each_fault(void) {
    sweep_device_and_host(train_current_job, NULL, params.objective);
}

static void a_booster_survives_each_fault(void) {
    set_up_job(&jobs[0]);
    task_set fresh = task_set_make(30, 3, TASK_FLAGS, true, TASK_DENSE);
    booster_script script = {.first = params, .fresh_margin_count = 30};
    script.first.max_depth = 1;
    script.first.eval_metric = params_from("eval_metric=logloss").eval_metric;
    script.second = script.first;
    script.second.max_bin = 4;
    script.train = valid.data;
    script.fresh = script.valid = fresh.data;
    sweep_device_and_host(boost_through_faults, &script, "a booster");
    task_set_free(fresh);
    tear_down_job();
}

static bool device_is_broken;

static bool fails_once_broken(void) {
    return device_is_broken;
}

static void a_booster_repeats_a_device_failure_and_keeps_its_rounds(void) {
    emulator_settings machine = emulator_defaults();
    machine.fails_call = fails_once_broken;
    emulator_configure(machine);
    sample_table table = sample_table_make(100, 1);
    gbt_data *data = labelled(&table, table.targets);
    gbt_booster *booster = booster_on("device=gpu max_depth=2", data, NULL);
    boost(booster, data, 1);
    gbt_error errors[2];
    for (size_t i = 0; i < 2; i++) {
        device_is_broken = i == 0;
        CHECK(gbt_booster_update(booster, data, NULL, &errors[i]) == GBT_ERROR_DEVICE);
    }
    CHECK_TEXT(errors[1].message, errors[0].message);
    gbt_model *want = trained("max_depth=2 num_round=1", data);
    CHECK(has_model(booster, want));
    gbt_model_free(want);
    gbt_booster_free(booster);
    gbt_data_free(data);
    sample_table_free(table);
}

static void run_on_each_job(void (*test)(void), const char *name) {
    for (size_t i = 0; i < sizeof jobs / sizeof jobs[0]; i++) {
        char title[128];
        set_up_job(&jobs[i]);
        snprintf(title, sizeof title, "%s, with %s", name, params.objective);
        run_test(test, title);
        tear_down_job();
    }
}

#define RUN_ON_EACH_JOB(test) run_on_each_job((test), #test)

static size_t peak_memory_of(const char *settings, gbt_matrix x, const float *labels) {
    gbt_data *data = gbt_data_create(x, labels, NULL, NULL);
    emulator_configure(emulator_defaults());
    gbt_model_free(trained(settings, data));
    gbt_data_free(data);
    return emulator_count().peak_memory;
}

/* With one byte a bin, the device never needs room for the floats. */
static void raw_values_are_not_kept(void) {
    const size_t rows = 4000;
    const size_t columns = 256;
    float *zeroes = calloc(rows * columns, sizeof(float));
    size_t peak =
        peak_memory_of("device=gpu num_round=1", gbt_dense(zeroes, rows, columns), zeroes);
    CHECK(peak < rows * columns * 2);
    free(zeroes);
}

/* The bins take 256,000 bytes. */
static void check_paging(size_t device_bytes, const char *settings, size_t max_bytes) {
    const size_t rows = 4000;
    const size_t columns = 64;
    float *values = malloc(rows * columns * sizeof(float));
    for (size_t i = 0; i < rows * columns; i++) {
        values[i] = (float)(i * i % 7);
    }
    gbt_data *data = gbt_data_create(gbt_dense(values, rows, columns), values, NULL, NULL);
    emulator_settings machine = emulator_defaults();
    machine.memory = device_bytes;
    emulator_configure(machine);
    check_same_on_both(settings, data, NULL);
    CHECK(emulator_count().launches > 0 && emulator_count().peak_memory <= max_bytes);
    gbt_data_free(data);
    free(values);
}

static void bins_beyond_the_card_are_paged(void) {
    check_paging(200000, "num_round=1 max_depth=2", 200000);
}

static void bins_beyond_a_limit_are_paged(void) {
    check_paging(emulator_defaults().memory, "num_round=1 max_depth=2 device_bin_bytes=50000",
                 150000);
}

/* A diagonal, whose dense bins would take four million bytes. */
static void sparse_memory_follows_the_entries(void) {
    enum {
        SIDE = 2000
    };
    static uint32_t counting[SIDE + 1];
    static float zeroes[SIDE];
    for (uint32_t i = 0; i <= SIDE; i++) {
        counting[i] = i;
    }
    gbt_sparse diagonal = {counting, GBT_U32, counting, GBT_U32, zeroes, GBT_F32};
    size_t peak = peak_memory_of("device=gpu num_round=1", gbt_csr(diagonal, SIDE, SIDE), zeroes);
    CHECK(peak < (size_t)SIDE * SIDE / 4);
}

/* The pool must reuse its blocks, though each round's samples differ in size. */
static void memory_does_not_grow_with_the_rounds(void) {
    sample_table table = sample_table_make(300, 1);
    size_t peaks[2];
    for (size_t i = 0; i < 2; i++) {
        char settings[128];
        snprintf(settings, sizeof settings,
                 "device=gpu objective=binary:hinge tree_method=approx max_depth=2 num_round=%d",
                 i == 0 ? 4 : 40);
        peaks[i] = peak_memory_of(settings, sample_matrix(&table), table.flags);
    }
    CHECK(peaks[1] < peaks[0] * 3 / 2);
    sample_table_free(table);
}

static void predict_and_explain(const void *model) {
    static const float rows[6] = {1, -1, 0, 0, 2, -3};
    gbt_matrix x = gbt_dense(rows, 2, 3);
    gbt_predict_options options = {.allocator = faulty_allocator()};
    gbt_error error;
    do {
        options.predictor =
            gbt_predictor_create(model, (gbt_device){GBT_GPU, 0}, faulty_allocator(), &error);
    } while (must_retry(&error));
    for (int explains = 0; explains < 2; explains++) {
        float out[8] = {0};
        do {
            (explains ? gbt_shap : gbt_predict)(model, x, &options, out, 8, &error);
        } while (must_retry(&error));
        note_result(out, sizeof out);
    }
    excuse_faults(true);
    gbt_predictor_free(options.predictor);
}

static void download_and_train(const void *x) {
    static const float labels[] = {0, 1};
    gbt_data_options options = {.allocator = faulty_allocator()};
    gbt_error error;
    gbt_data *data;
    do {
        data = gbt_data_create(*(const gbt_matrix *)x, labels, &options, &error);
    } while (must_retry(&error));
    gbt_model *model = trained("num_round=1 nthread=1", data);
    note_model(model);
    gbt_model_free(model);
    gbt_data_free(data);
}

static void a_download_survives_each_fault(void) {
    emulator_configure(emulator_defaults());
    gbt_matrix on_host = sparse_rows((const float[]){1, NAN, 3, 4}, 2, 2, GBT_LAYOUT_CSC);
    gbt_matrix x = device_copy_of_sparse(on_host);
    emulator_settings machine = emulator_defaults();
    machine.fails_call = fails_call;
    emulator_configure(machine);
    size_t live_before = emulator_count().live_objects;
    sweep(FAULT_DEVICE_CALL, download_and_train, &x, "a download");
    sweep(FAULT_ALLOCATION, download_and_train, &x, "a download");
    CHECK(emulator_count().live_objects == live_before);
    device_free_matrix(x);
    free((void *)on_host.starts);
}

static void a_predictor_survives_each_fault(void) {
    gbt_model *model =
        random_model(&(model_shape){.features = 3, .rounds = 2, .leaves = 4, .depth = 3});
    sweep_device_and_host(predict_and_explain, model, "a predictor");
    gbt_model_free(model);
}

/* A system call returns an error where a plain read would crash. */
static void the_host_cannot_read_a_matrix_on_the_device(void) {
    int ends[2];
    void *copy = device_copy_of("x", 1);
    CHECK(pipe(ends) == 0 && write(ends[1], "x", 1) == 1 && write(ends[1], copy, 1) < 0);
    close(ends[0]);
    close(ends[1]);
    device_free(copy);
}

static void a_trainer_knows_its_peak_on_the_device(void) {
    static const char *const settings[] = {
        "device=gpu num_round=1 max_depth=2",
        "device=gpu num_round=1 max_depth=2 device_bin_bytes=1800"};
    sample_table table = sample_table_make(300, 1);
    gbt_data *data = labelled(&table, table.targets);
    for (size_t i = 0; i < 2; i++) {
        gbt_params wanted = params_from(settings[i]);
        emulator_configure(emulator_defaults());
        gbt_trainer *trainer = finished_trainer(&wanted, data, NULL);
        CHECK_NEAR((double)gbt_trainer_usage(trainer).peak_device_bytes,
                   (double)emulator_count().peak_memory, 0);
        gbt_trainer_free(trainer);
    }
    gbt_data_free(data);
    sample_table_free(table);
}

int main(void) {
    RUN(the_host_cannot_read_a_matrix_on_the_device);
    RUN(no_device);
    RUN(no_such_device);
    RUN(too_little_memory);
    RUN_ON_EACH_JOB(the_current_device_is_restored);
    RUN_ON_EACH_JOB(training_survives_each_fault);
    RUN(a_booster_survives_each_fault);
    RUN(a_booster_repeats_a_device_failure_and_keeps_its_rounds);
    RUN(raw_values_are_not_kept);
    RUN(bins_beyond_the_card_are_paged);
    RUN(bins_beyond_a_limit_are_paged);
    RUN(sparse_memory_follows_the_entries);
    RUN(memory_does_not_grow_with_the_rounds);
    RUN(a_predictor_survives_each_fault);
    RUN(a_download_survives_each_fault);
    RUN(a_trainer_knows_its_peak_on_the_device);
    return test_status();
}
