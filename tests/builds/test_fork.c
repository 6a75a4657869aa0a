/* A child of fork has lost its parent's OpenMP threads, and must not wait for them. */
#define _POSIX_C_SOURCE 200809L
#include "training.h"

#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

/* Only a child that hangs ever meets this. */
#define SECONDS_BEFORE_GIVING_UP 120

#define SETTINGS "nthread=2 num_round=4 max_depth=8"

static sample_table table;
static gbt_data *data;
static gbt_model *model;

/* Predictions and then SHAP values, on two threads. Free them. */
static float *results_of(const gbt_model *trees, size_t *count) {
    gbt_predict_options options = {.nthread = 2};
    gbt_matrix x = sample_matrix(&table);
    gbt_matrix explained = x;
    explained.rows = 500;
    size_t shap_count = gbt_shap_out_count(trees, explained.rows, &options);
    *count = x.rows + shap_count;
    float *results = calloc(*count, sizeof *results);
    CHECK(gbt_predict(trees, x, &options, results, x.rows, NULL) == GBT_OK);
    CHECK(gbt_shap(trees, explained, &options, results + x.rows, shap_count, NULL) == GBT_OK);
    return results;
}

static void check_in_child(void (*work)(void)) {
    pid_t child = fork();
    if (child == 0) {
        alarm(SECONDS_BEFORE_GIVING_UP);
        work();
        _exit(failed_check_count() > 0);
    }
    int status = -1;
    CHECK(child > 0 && waitpid(child, &status, 0) == child);
    CHECK(status == 0);
}

static void train(void) {
    model = trained(SETTINGS, data);
}

static void train_predict_and_explain_again(void) {
    gbt_model *again = trained(SETTINGS, data);
    size_t count = 0;
    float *expected = results_of(model, &count);
    float *results = results_of(again, &count);
    CHECK(same_bytes(again, model) && memcmp(results, expected, count * sizeof *results) == 0);
    free(results);
    free(expected);
    gbt_model_free(again);
}

static void work_and_fork_again(void) {
    train_predict_and_explain_again();
    check_in_child(train_predict_and_explain_again);
}

/* It runs first, while the library has started no thread. */
static void a_child_trains_after_the_program_used_openmp_by_itself(void) {
    int threads = 0;
#ifdef _OPENMP
#pragma omp parallel num_threads(2) reduction(+ : threads)
#endif
    threads++;
    CHECK(threads > 0);
    check_in_child(train);
}

static void children_and_their_parent_work_on_after_threads_were_used(void) {
    train();
    check_in_child(work_and_fork_again);
    train_predict_and_explain_again();
    gbt_model_free(model);
}

int main(void) {
    table = sample_table_make(30000, 1);
    data = labelled(&table, table.targets);
    RUN(a_child_trains_after_the_program_used_openmp_by_itself);
    RUN(children_and_their_parent_work_on_after_threads_were_used);
    gbt_data_free(data);
    sample_table_free(table);
    return test_status();
}
