#include "both_devices.h"

#include <stdio.h>
#include <stdlib.h>

typedef struct outcome {
    gbt_trainer *trainer;
    char *model; /* as JSON, or null if training failed */
} outcome;

static outcome outcome_of(training_run run) {
    gbt_valid_set sets[] = {{"train", run.train}, {"valid", run.valid}};
    gbt_trainer_options options = {
        .valid = sets, .valid_count = run.valid ? 2 : 1, .start = run.start};
    outcome result = {finished_trainer(&run.params, run.train, &options), NULL};
    gbt_model *model = result.trainer ? gbt_trainer_model(result.trainer, NULL) : NULL;
    result.model = CHECK(model != NULL) ? json_of(model) : NULL;
    gbt_model_free(model);
    return result;
}

static bool check_same_model(const char *want, const char *got) {
    size_t same = 0;
    while (want[same] && want[same] == got[same]) {
        same++;
    }
    if (!CHECK(want[same] == got[same])) {
        size_t from = same > 40 ? same - 40 : 0;
        printf("  wanted ...%.80s\n  got    ...%.80s\n", want + from, got + from);
        return false;
    }
    return true;
}

static bool check_same_scores(gbt_progress wanted, gbt_progress reached) {
    bool same = CHECK(wanted.rounds == reached.rounds && wanted.score_count == reached.score_count);
    for (size_t i = 0; same && i < (wanted.rounds - wanted.first_round) * wanted.score_count; i++) {
        double want = wanted.history[i];
        double got = reached.history[i];
        same = CHECK(got == want || (got != got && want != want));
        if (!same) {
            const gbt_score *score = &wanted.scores[i % wanted.score_count];
            printf("  round %zu, %s-%s: wanted %.17g, got %.17g\n", i / wanted.score_count,
                   score->set, score->metric, want, got);
        }
    }
    return same;
}

bool check_same_runs(training_run want, training_run got) {
    outcome first = outcome_of(want);
    outcome second = outcome_of(got);
    bool same = first.model && second.model && check_same_model(first.model, second.model) &&
                check_same_scores(gbt_trainer_progress(first.trainer),
                                  gbt_trainer_progress(second.trainer));
    gbt_trainer_free(first.trainer);
    gbt_trainer_free(second.trainer);
    free(first.model);
    free(second.model);
    return same;
}

bool check_run_on_both(training_run run) {
    training_run on_gpu = run;
    run.params.device.kind = GBT_CPU;
    on_gpu.params.device.kind = GBT_GPU;
    return check_same_runs(run, on_gpu);
}

bool check_same_on_both(const char *settings, const gbt_data *train, const gbt_data *valid) {
    bool same = check_run_on_both((training_run){params_from(settings), train, valid, NULL});
    if (!same) {
        printf("  with %s, on %zu rows\n", settings, gbt_data_row_count(train));
    }
    return same;
}
