#include "both_devices.h"

#include <stdio.h>
#include <stdlib.h>

typedef struct outcome {
    gbt_trainer *trainer;
    char *model;
    size_t model_size;
} outcome;

static void save_model(outcome *result) {
    gbt_error error;
    gbt_model *model = gbt_trainer_model(result->trainer, &error);
    size_t size = 0;
    if (model && gbt_model_save_memory(model, GBT_FORMAT_JSON, NULL, 0, &size, &error) == GBT_OK) {
        result->model = malloc(size);
        gbt_model_save_memory(model, GBT_FORMAT_JSON, result->model, size, &result->model_size,
                              &error);
    }
    CHECK_OK(error);
    gbt_model_free(model);
}

static outcome train_on(gbt_device_kind kind, const char *settings, const gbt_data *train,
                        const gbt_data *valid) {
    gbt_params params = params_from(settings);
    params.device.kind = kind;
    gbt_valid_set sets[] = {{"train", train}, {"valid", valid}};
    gbt_trainer_options options = {.valid = sets, .valid_count = valid ? 2 : 1};
    gbt_error error;
    outcome result = {gbt_trainer_create(&params, train, &options, &error), NULL, 0};
    while (!gbt_trainer_done(result.trainer)) {
        gbt_trainer_step(result.trainer, &error);
    }
    if (CHECK_OK(error)) {
        save_model(&result);
    }
    return result;
}

static bool check_same_model(const outcome *cpu, const outcome *gpu) {
    size_t same = 0;
    while (same < cpu->model_size && same < gpu->model_size &&
           cpu->model[same] == gpu->model[same]) {
        same++;
    }
    if (CHECK(same == cpu->model_size && same == gpu->model_size)) {
        return true;
    }
    size_t from = same > 40 ? same - 40 : 0;
    for (int i = 0; i < 2; i++) {
        const outcome *side = i == 0 ? cpu : gpu;
        size_t left = side->model_size - from;
        printf("  %s: ...%.*s\n", i == 0 ? "CPU" : "GPU", left < 80 ? (int)left : 80,
               side->model + from);
    }
    return false;
}

static bool check_same_scores(gbt_progress cpu, gbt_progress gpu) {
    bool same = CHECK(cpu.rounds == gpu.rounds && cpu.score_count == gpu.score_count);
    for (size_t i = 0; same && i < cpu.rounds * cpu.score_count; i++) {
        double want = cpu.history[i];
        double got = gpu.history[i];
        same = CHECK(got == want || (got != got && want != want));
        if (!same) {
            const gbt_score *score = &cpu.scores[i % cpu.score_count];
            printf("  round %zu, %s-%s: %.17g on the CPU and %.17g on the GPU\n",
                   i / cpu.score_count, score->set, score->metric, want, got);
        }
    }
    return same;
}

bool check_same_on_both(const char *settings, const gbt_data *train, const gbt_data *valid) {
    outcome cpu = train_on(GBT_CPU, settings, train, valid);
    outcome gpu = train_on(GBT_GPU, settings, train, valid);
    bool same =
        cpu.model && gpu.model && check_same_model(&cpu, &gpu) &&
        check_same_scores(gbt_trainer_progress(cpu.trainer), gbt_trainer_progress(gpu.trainer));
    if (!same) {
        printf("  with %s, on %zu rows\n", settings, gbt_data_rows(train));
    }
    gbt_trainer_free(cpu.trainer);
    gbt_trainer_free(gpu.trainer);
    free(cpu.model);
    free(gpu.model);
    return same;
}
