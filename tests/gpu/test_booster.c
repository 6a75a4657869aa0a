/* A booster gives the same results on the GPU as on the CPU, and can move between the two. */
#include "booster_script.h"
#include "both_devices.h"
#include "tasks.h"

#include <stdio.h>

typedef struct recipe {
    const char *settings, *change;
    task_labels labels;
    task_layout layout;
    size_t outputs;
    bool is_binned;
} recipe;

static gbt_params params_on(const char *device, const char *settings, const char *change) {
    char text[256];
    snprintf(text, sizeof text, "max_depth=3 max_bin=16 %s %s %s", settings, change, device);
    return params_from(text);
}

static script_result run_on(const recipe *how, booster_script script, const char *first_device,
                            const char *second_device) {
    script.first = params_on(first_device, how->settings, "");
    script.second = params_on(second_device, how->settings, how->change);
    return run_booster_script(&script);
}

static void check_devices(const recipe *how, booster_script script) {
    static const char *const devices[][2] = {
        {"device=gpu", "device=gpu"}, {"device=cpu", "device=gpu"}, {"device=gpu", "device=cpu"}};
    script_result want = run_on(how, script, "device=cpu", "device=cpu");
    for (size_t i = 0; i < 3; i++) {
        script.pauses = i != 1;
        script_result got = run_on(how, script, devices[i][0], devices[i][1]);
        if (!check_same_results(&got, &want)) {
            printf("  from %s to %s, with %s\n", devices[i][0], devices[i][1], how->settings);
        }
        gbt_model_free(got.model);
    }
    gbt_model_free(want.model);
}

/* Binned sets have the same rows, so that each one's cuts suit the others' trees. */
static void check_recipe(recipe how) {
    gbt_params params = params_on("", how.settings, "");
    size_t rows = GPU_ROWS(200);
    task_set sets[3];
    for (size_t i = 0; i < 3; i++) {
        sets[i] = task_set_make(rows, how.is_binned ? 1 : i + 1, how.labels, true, how.layout);
        CHECK(!how.is_binned || gbt_data_bin(sets[i].data, &params, NULL) == GBT_OK);
    }
    booster_script script = {.train = sets[0].data,
                             .fresh = sets[1].data,
                             .valid = sets[2].data,
                             .fresh_margin_count = rows * how.outputs};
    check_devices(&how, script);
    for (size_t i = 0; i < 3; i++) {
        task_set_free(sets[i]);
    }
}

static void with_new_bins_and_depth(void) {
    check_recipe(
        (recipe){"", "max_bin=32 max_depth=5 eta=0.1", TASK_TARGETS, TASK_DENSE, 1, false});
}

static void with_dropout_and_approx(void) {
    check_recipe((recipe){"objective=binary:logistic one_drop=1 eval_metric=auc",
                          "tree_method=approx", TASK_FLAGS, TASK_SPARSE, 1, false});
}

static void with_vector_leaves_on_binned_data(void) {
    check_recipe((recipe){"objective=multi:softprob multi_strategy=multi_output_tree rate_drop=0.5",
                          "grow_policy=lossguide max_leaves=5", TASK_CLASSES, TASK_DENSE,
                          SAMPLE_CLASSES, true});
}

static void with_position_bias(void) {
    check_recipe((recipe){"objective=rank:ndcg lambdarank_unbiased=1", "subsample=0.7",
                          TASK_QUERY_GRADES, TASK_DENSE, 1, false});
}

static void with_paged_bins(void) {
    check_recipe((recipe){"device_bin_bytes=1800", "eta=0.1", TASK_TARGETS, TASK_DENSE, 1, false});
}

int main(void) {
    RUN(with_new_bins_and_depth);
    RUN(with_dropout_and_approx);
    RUN(with_vector_leaves_on_binned_data);
    RUN(with_position_bias);
    RUN(with_paged_bins);
    return test_status();
}
