/* Faults in making bins and subsets, and in scoring binned data. */
#include "random_model.h"
#include "swept_training.h"
#include "training.h"

#include <math.h>
#include <stdlib.h>

enum {
    ROWS = 60
};

static sample_table table;
static const size_t some_rows[] = {59, 3, 3, 20, 41, 8, 9, 30};

typedef struct bin_job {
    gbt_matrix x;
    const gbt_model *model; /* grown on other cuts */
    bool shared;
} bin_job;

static gbt_data *subset_of(const gbt_data *data) {
    gbt_error error;
    gbt_data *subset = NULL;
    do {
        subset = gbt_data_subset(data, some_rows, 8, faulty_allocator(), &error);
    } while (must_retry(&error));
    return subset;
}

static void note_score(const gbt_model *model, const gbt_data *data) {
    gbt_predict_options options = {.allocator = faulty_allocator(), .nthread = 1};
    gbt_evaluation score = {0};
    gbt_error error;
    do {
        gbt_evaluate(model, data, NULL, &options, &score, &error);
    } while (must_retry(&error));
    note_result(&score.value, sizeof score.value);
}

static gbt_data *raw_data(const bin_job *job, const gbt_data_options *options) {
    gbt_error error;
    gbt_data *data = NULL;
    do {
        data = gbt_data_create(job->x, table.targets, options, &error);
    } while (must_retry(&error));
    return data;
}

static void bin_pick_and_score(const void *context) {
    const bin_job *job = context;
    gbt_params params = params_from("max_bin=4 nthread=1");
    params.allocator = *faulty_allocator();
    params.collective = job->shared ? faulty_collective() : params.collective;
    gbt_data_options options = {.features = sample_features(), .for_model = job->model};
    options.allocator = faulty_allocator();
    gbt_data *data[5] = {raw_data(job, &options)};
    gbt_error error;
    gbt_bins *bins = NULL;
    do {
        bins = gbt_bins_create(data[0], &params, &error);
    } while (must_retry(&error));
    do {
        data[1] = gbt_data_from_bins(bins, table.targets, &options, &error);
    } while (must_retry(&error));
    options.cuts_from = bins;
    data[2] = raw_data(job, &options);
    data[3] = subset_of(data[2]);
    do {
        gbt_data_bin(data[2], &params, &error);
    } while (must_retry(&error));
    data[4] = subset_of(data[1]);
    for (size_t i = 0; i < 5; i++) {
        note_score(job->model, data[i]);
        gbt_data_free(data[i]);
    }
    gbt_bins_free(bins);
}

static void sweep_bins(gbt_matrix x, bool shared, const char *title) {
    gbt_data *data = labelled(&table, table.targets);
    gbt_model *model = trained("num_round=2 max_depth=3", data);
    bin_job job = {x, model, shared};
    sweep(FAULT_ALLOCATION, bin_pick_and_score, &job, title);
    if (shared) {
        sweep(FAULT_EXCHANGE, bin_pick_and_score, &job, title);
    }
    gbt_model_free(model);
    gbt_data_free(data);
}

static void dense_bins_survive_each_fault(void) {
    sweep_bins(sample_matrix(&table), true, "dense bins");
}

/* The first column is rare enough to be stored sparsely. */
static void sparse_bins_survive_each_fault(void) {
    for (size_t row = 0; row < ROWS; row++) {
        float *value = &table.values[row * SAMPLE_COLUMNS];
        *value = row % 5 == 0 ? *value : NAN;
    }
    gbt_matrix x = sparse_rows(table.values, ROWS, SAMPLE_COLUMNS, GBT_LAYOUT_CSR);
    sweep_bins(x, false, "sparse bins");
    free((void *)x.starts);
}

int main(void) {
    table = sample_table_make(ROWS, 1);
    RUN(dense_bins_survive_each_fault);
    RUN(sparse_bins_survive_each_fault);
    sample_table_free(table);
    return test_status();
}
