/* Failed system calls in loading, saving and external memory. system_calls.c injects them. */
#define _POSIX_C_SOURCE 200809L
#include "saved_model.h"
#include "streamed_rows.h"

#include <dirent.h>
#include <string.h>

static gbt_model *old_model, *new_model;

/* Also counts "." and "..". */
static size_t count_entries(const char *folder) {
    size_t count = 0;
    DIR *entries = opendir(folder);
    while (entries && readdir(entries)) {
        count++;
    }
    CHECK(entries && closedir(entries) == 0);
    return count;
}

/* No file may stay open or be left behind. */
static void sweep_files(fault_kind kind, swept_job job, const void *context, const char *title) {
    size_t descriptors = count_entries("/proc/self/fd");
    size_t files = count_entries(scratch_path(""));
    sweep(kind, job, context, title);
    CHECK(count_entries("/proc/self/fd") == descriptors);
    CHECK(count_entries(scratch_path("")) == files);
}

static void load_model(const void *name) {
    gbt_error error;
    gbt_model *model;
    do {
        model = gbt_model_load(scratch_path(name), faulty_allocator(), &error);
    } while (must_retry(&error));
    note_model(model);
    gbt_model_free(model);
}

static void check_file_holds(const char *name, const gbt_model *model) {
    bool armed = arm_faults(false);
    gbt_model *loaded = gbt_model_load(scratch_path(name), NULL, NULL);
    CHECK(loaded && save_alike(loaded, model, GBT_MODEL_FLAT));
    gbt_model_free(loaded);
    arm_faults(armed);
}

/* A save that fails leaves the file as it was, unless only the folder could not be synced. */
static void replace_file(const char *name, const gbt_model *old, const gbt_model *model) {
    gbt_copy_options options = {.allocator = faulty_allocator()};
    gbt_error error;
    gbt_model *copy;
    do {
        copy = gbt_model_copy(model, &options, &error);
    } while (must_retry(&error));
    do {
        bool saved = gbt_model_save(copy, scratch_path(name), &error) == GBT_OK;
        old = strstr(error.message, "sync the folder after writing") ? model : old;
        check_file_holds(name, saved ? model : old);
    } while (must_retry(&error));
    note_model(copy);
    gbt_model_free(copy);
}

static void save_twice(const void *name) {
    replace_file(name, old_model, new_model);
    replace_file(name, new_model, old_model);
}

static void model_files_survive_each_fault(void) {
    static const char *const names[] = {"model.json", "model.ubj", "model.gbt"};
    /* As JSON it is more than one buffer of the writer. */
    old_model = random_model(&(model_shape){.features = 3, .rounds = 4, .leaves = 180, .depth = 9});
    new_model = random_model(&(model_shape){.features = 2, .rounds = 1, .leaves = 2, .depth = 1});
    for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
        CHECK(gbt_model_save(old_model, scratch_path(names[i]), NULL) == GBT_OK);
        sweep_files(FAULT_READ, load_model, names[i], names[i]);
        sweep_files(FAULT_ALLOCATION, load_model, names[i], names[i]);
        sweep_files(FAULT_WRITE, save_twice, names[i], names[i]);
        sweep_files(FAULT_ALLOCATION, save_twice, names[i], names[i]);
    }
    gbt_model_free(old_model);
    gbt_model_free(new_model);
}

/* With the default allocator, whose blocks are resized in place. */
static void load_table(const void *name) {
    gbt_table_options options = {.nthread = 1};
    gbt_error error;
    gbt_table *table;
    do {
        table = gbt_table_load(scratch_path(name), &options, &error);
    } while (must_retry(&error));
    gbt_table_contents contents = gbt_table_describe(table);
    note_result(contents.x.values, contents.x.rows * contents.x.columns * sizeof(float));
    note_result(contents.labels, contents.x.rows * sizeof(float));
    gbt_table_free(table);
}

/* The file is longer than the reader's first window, and its later rows are the shorter. */
static void a_table_file_survives_each_fault(void) {
    FILE *file = fopen(scratch_path("table.csv"), "w");
    if (CHECK(file != NULL)) {
        fputs("a,label\n", file);
        for (int row = 0; row < 4000; row++) {
            fprintf(file, "%*d,%d\n", row < 1000 ? 270 : 1, row, row % 7);
        }
        CHECK(fclose(file) == 0);
    }
    sweep_files(FAULT_READ, load_table, "table.csv", "table.csv");
    sweep_files(FAULT_ALLOCATION, load_table, "table.csv", "table.csv");
}

static void external_memory_survives_each_fault(void) {
    sample_table table = table_to_stream(120);
    for (int sparse = 0; sparse < 2; sparse++) {
        streamed_rows rows = {
            .table = &table, .batch_rows = 40, .memory_limit = 1, .sparse = sparse};
        sweep_files(FAULT_WRITE, stream_and_train, &rows, sparse ? "sparse bins" : "dense bins");
        sweep_files(FAULT_MAPPING, stream_and_train, &rows, sparse ? "sparse bins" : "dense bins");
    }
    sample_table_free(table);
}

int main(void) {
#ifdef NO_WRAPPED_CALLS
    return puts("skip faults_of_the_system: the linker cannot wrap calls") < 0;
#endif
    RUN(model_files_survive_each_fault);
    RUN(a_table_file_survives_each_fault);
    RUN(external_memory_survives_each_fault);
    return test_status();
}
