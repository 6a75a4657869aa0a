/* Objectives and metrics give the same bits on the GPU as on the CPU. */

#include "both_devices.h"
#include "pinned.h"
#include "tasks.h"

#include "gbt_device.h"

#include <stdio.h>

/* Shallow trees leave many rows with equal margins, which all that sorts must cope with. */
static void check_task(const learning_task *job, bool weighted) {
    task_set train = task_set_make(GPU_ROWS(600), 1, job->labels, weighted, TASK_DENSE);
    task_set valid = task_set_make(GPU_ROWS(100), 2, job->labels, weighted, TASK_DENSE);
    char settings[512];
    snprintf(settings, sizeof settings, "num_round=2 max_depth=3 max_bin=16 %s", job->settings);
    check_same_on_both(settings, train.data, valid.data);
    task_set_free(train);
    task_set_free(valid);
}

static void each_task(void) {
    for (size_t i = 0; i < task_count; i++) {
        check_task(&tasks[i], false);
    }
}

static void each_task_with_weights(void) {
    for (size_t i = 0; i < task_count; i++) {
        check_task(&tasks[i], true);
    }
}

/* This learning rate overflows the leaves or the margins of most tasks. The rest train. */
static void each_task_diverges_on_both(void) {
    size_t refused_rankings = 0;
    for (size_t i = 0; i < task_count; i++) {
        task_set train = task_set_make(GPU_ROWS(100), 1, tasks[i].labels, true, TASK_DENSE);
        char settings[512];
        bool ranks = strstr(tasks[i].settings, "rank:");
        snprintf(settings, sizeof settings, "num_round=3 max_depth=2 max_bin=8 eta=1e38 %s %s",
                 ranks ? "base_score=3.4e38" : "", tasks[i].settings);
        gbt_params params = params_from(settings);
        gbt_error on_cpu;
        gbt_model_free(gbt_train(&params, train.data, NULL, &on_cpu));
        if (on_cpu.status == GBT_OK) {
            check_same_on_both(settings, train.data, NULL);
        } else {
            gbt_error on_gpu;
            params.device.kind = GBT_GPU;
            CHECK(!gbt_train(&params, train.data, NULL, &on_gpu));
            CHECK_ERROR(on_cpu, GBT_ERROR_DATA, "is not a finite float");
            CHECK_ERROR(on_gpu, GBT_ERROR_DATA, on_cpu.message);
            refused_rankings += ranks && strstr(on_cpu.message, "a gradient");
        }
        task_set_free(train);
    }
    CHECK(refused_rankings > 0);
}

/* Whether a comma-separated list has the whole name, so that "mape" does not count for "map". */
static bool lists_metric(const char *list, const char *name) {
    while (*list) {
        size_t length = strcspn(list, ",@");
        if (length == strlen(name) && !strncmp(list, name, length)) {
            return true;
        }
        list += strcspn(list, ",");
        list += *list == ',';
    }
    return false;
}

/* Whether a task names the objective or metric, or has it as its default metric. */
static bool is_used(const char *name) {
    for (size_t i = 0; i < task_count; i++) {
        gbt_params params = params_from(tasks[i].settings);
        const gbti_objective *objective = gbti_objective_of(gbti_find_objective(params.objective));
        bool by_default = !params.eval_metric.text[0] && !strcmp(objective->default_metric, name);
        if (by_default || !strcmp(objective->name, name) ||
            lists_metric(params.eval_metric.text, name)) {
            return true;
        }
    }
    printf("  no task uses %s\n", name);
    return false;
}

static void every_objective_and_metric_has_a_task(void) {
    for (int objective = 0; objective < GBTI_OBJECTIVE_COUNT; objective++) {
        CHECK(is_used(gbti_objective_of(objective)->name));
    }
    for (int metric = 0; metric < GBTI_METRIC_COUNT; metric++) {
        CHECK(is_used(gbti_metric_row_of(metric)->name));
    }
}

static void the_pinned_hashes(void) {
    check_pinned_hashes(params_from("device=gpu"));
}

int main(void) {
    RUN(each_task);
    RUN(each_task_with_weights);
    RUN(each_task_diverges_on_both);
    RUN(every_objective_and_metric_has_a_task);
    RUN(the_pinned_hashes);
    return test_status();
}
