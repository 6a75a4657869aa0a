/* Random combinations of task, parameters and data give the same bytes on one thread, on several,
 * on the GPU and paged to it. $GBT_TEST_SEED draws others, and $GBT_TEST_DRAWS says how many. */

#include "both_devices.h"
#include "tasks.h"

#include "gbt_device.h"

#include <stdio.h>

#ifdef GBTI_TINY_SIZES
#define DEFAULT_DRAWS 40
#else
#define DEFAULT_DRAWS 300
#endif

/* From each group, a combination takes one setting or none. */
static const char *const choices[][4] = {
    {"max_depth=1", "max_depth=7", "max_depth=0 max_leaves=11", "max_leaves=5"},
    {"grow_policy=lossguide"},
    {"max_bin=2", "max_bin=256", "max_bin=300"},
    {"tree_method=approx"},
    {"multi_strategy=multi_output_tree"},
    {"lambda=0 min_child_weight=0", "alpha=0.5", "gamma=0.3", "min_child_weight=5"},
    {"max_delta_step=0.2", "eta=1"},
    {"max_cat_to_onehot=64", "max_cat_to_onehot=1 max_cat_threshold=3"},
    {"subsample=0.6", "subsample=0.4 sampling_method=gradient_based"},
    {"colsample_bytree=0.7", "colsample_bylevel=0.5", "colsample_bynode=0.5",
     "colsample_bytree=0.8 colsample_bylevel=0.8 colsample_bynode=0.8"},
    {"monotone_constraints=(1,-1,1,-1)"},
    {"interaction_constraints=[[0,1,7],[1,2,3],[8,5]]"},
    {"num_parallel_tree=2"},
    {"rate_drop=0.5", "one_drop=1 normalize_type=forest"},
    {"boost_from_average=0"},
};

typedef struct generator {
    uint64_t key, counter;
} generator;

static uint32_t draw_below(generator *rng, size_t bound) {
    return gbti_draw_below(rng->key, rng->counter++, (uint32_t)bound);
}

static void append(char *settings, size_t size, const char *more) {
    size_t used = strlen(settings);
    snprintf(settings + used, size - used, " %s", more);
}

static void draw_settings(generator *rng, const learning_task *task, char *settings, size_t size) {
    snprintf(settings, size, "num_round=3 max_depth=3 max_bin=16 seed=%u", draw_below(rng, 1000));
    append(settings, size, task->settings);
    for (size_t group = 0; group < GBTI_COUNT_OF(choices); group++) {
        size_t count = 0;
        while (count < GBTI_COUNT_OF(choices[0]) && choices[group][count]) {
            count++;
        }
        if (draw_below(rng, 3) == 0) {
            append(settings, size, choices[group][draw_below(rng, count)]);
        }
    }
}

static gbt_error failure_of(training_run run) {
    gbt_error error;
    gbt_model_free(gbt_train(&run.params, run.train, run.valid, &error));
    return error;
}

/* Returns whether the combination trains at all. If not, every run must fail with the same message.
 */
static bool check_every_way(training_run run, int threads, const char *settings) {
    training_run others[] = {run, run, run};
    run.params.nthread = 1;
    others[0].params.nthread = threads;
    others[1].params.device.kind = GBT_GPU;
    others[2].params.device.kind = GBT_GPU;
    others[2].params.device_bin_bytes = 8.0 * (double)gbt_data_row_count(run.train);
    const char *const ways[] = {"on several threads", "on the GPU", "paged to the GPU"};
    gbt_error refused = failure_of(run);
    for (size_t i = 0; i < GBTI_COUNT_OF(others); i++) {
        bool same = refused.status == GBT_OK
                        ? check_same_runs(run, others[i])
                        : CHECK_TEXT(failure_of(others[i]).message, refused.message);
        if (!same) {
            printf("  %s, with %s\n", ways[i], settings);
        }
    }
    return refused.status == GBT_OK;
}

static bool check_combination(uint64_t seed, size_t draw) {
    generator rng = {gbti_draw(seed, draw), 0};
    const learning_task *task = &tasks[(seed + draw) % task_count];
    const size_t lengths[] = {1 + draw_below(&rng, 20), 64, 257,
                              GPU_ROWS(100 + draw_below(&rng, 400))};
    const size_t rows = lengths[gbti_min(draw_below(&rng, 6), 3)];
    const bool weighted = draw_below(&rng, 2);
    const task_layout layout = draw_below(&rng, 4) == 0 ? TASK_SPARSE : TASK_DENSE;
    char settings[1024];
    draw_settings(&rng, task, settings, sizeof settings);
    task_set train = task_set_make(rows, rng.key, task->labels, weighted, layout);
    task_set valid = task_set_make(rows / 2 + 1, rng.key + 1, task->labels, weighted, layout);
    training_run run = {params_from(settings), train.data, valid.data, NULL};

    char about[128];
    snprintf(about, sizeof about, "(draw %zu: %zu rows, weighted %d, layout %d)", draw, rows,
             weighted, (int)layout);
    append(settings, sizeof settings, about);
    bool trains = check_every_way(run, 2 + (int)draw_below(&rng, 7), settings);
    task_set_free(train);
    task_set_free(valid);
    return trains;
}

static size_t from_environment(const char *name, size_t fallback) {
    const char *value = getenv(name);
    return value ? (size_t)strtoul(value, NULL, 10) : fallback;
}

static void random_combinations(void) {
    const size_t seed = from_environment("GBT_TEST_SEED", 0);
    const size_t draws = from_environment("GBT_TEST_DRAWS", DEFAULT_DRAWS);
    size_t trained = 0;
    for (size_t draw = 0; draw < draws; draw++) {
        trained += check_combination(seed, draw);
    }
    /* Agreeing on an error proves little, so most must train. */
    if (!CHECK(4 * trained >= 3 * draws)) {
        printf("  only %zu of %zu trained\n", trained, draws);
    }
}

int main(void) {
    RUN(random_combinations);
    return test_status();
}
