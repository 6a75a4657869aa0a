#include "swept_training.h"

#include "check.h"

#include <string.h>

int cancel_on_fault(void *cancelled_after, const gbt_progress *progress) {
    bool cancels = fault_strikes(FAULT_CANCEL);
    if (cancels) {
        CHECK(*(size_t *)cancelled_after == 0);
        *(size_t *)cancelled_after = progress->rounds;
    }
    return cancels;
}

static gbt_model *result_of(const gbt_trainer *trainer, bool checkpoint) {
    gbt_error error;
    gbt_model *model;
    do {
        model = (checkpoint ? gbt_trainer_checkpoint : gbt_trainer_model)(trainer, &error);
    } while (must_retry(&error));
    return model;
}

/* Returns whether a step failed, after which the trainer must keep saying so. */
static bool step_to_the_end(gbt_trainer *trainer) {
    gbt_error error = {GBT_OK, ""};
    while (!gbt_trainer_done(trainer)) {
        gbt_trainer_step(trainer, &error);
    }
    if (!must_retry(&error)) {
        return false;
    }
    gbt_error again;
    CHECK(gbt_trainer_step(trainer, &again) == error.status);
    CHECK_TEXT(again.message, error.message);
    return true;
}

/* Runs one trainer. Returns null if that got to the end, and else the model to go on from. */
static gbt_model *run_trainer(gbt_params params, const gbt_data *train,
                              const gbt_trainer_options *options) {
    size_t cancelled_after = 0;
    params.on_round = cancel_on_fault;
    params.user = &cancelled_after;
    gbt_error error;
    gbt_trainer *trainer;
    do {
        trainer = gbt_trainer_create(&params, train, options, &error);
    } while (must_retry(&error));
    bool interrupted = step_to_the_end(trainer);
    if (cancelled_after > 0) {
        interrupted = CHECK(lift_fault());
        CHECK(gbt_trainer_progress(trainer).rounds == cancelled_after);
    }
    /* An update makes no checkpoints, and so begins again. */
    gbt_model *checkpoint = strcmp(params.process_type, "update") == 0
                                ? gbt_model_copy(options->start, NULL, NULL)
                                : result_of(trainer, true);
    if (!interrupted) {
        gbt_model *model = result_of(trainer, false);
        note_model(model);
        gbt_model_free(model);
        gbt_model_free(checkpoint);
        checkpoint = NULL;
    }
    excuse_faults(true);
    gbt_trainer_free(trainer);
    excuse_faults(false);
    return checkpoint;
}

void train_through_faults(gbt_params params, const gbt_data *train, const gbt_data *valid,
                          const gbt_model *start) {
    gbt_valid_set set = {"valid", valid};
    gbt_trainer_options options = {
        .valid = &set, .valid_count = valid != NULL, .start = start, .keep_history = 1};
    params.allocator = *faulty_allocator();
    gbt_model *checkpoint = run_trainer(params, train, &options);
    if (checkpoint) {
        options.start = checkpoint;
        CHECK(run_trainer(params, train, &options) == NULL);
        gbt_model_free(checkpoint);
    }
}

/* Whether the last call of the script failed for good. */
static bool booster_is_lost;

static void check_rounds_are_kept(const gbt_booster *booster) {
    size_t rounds = gbt_booster_round_count(booster);
    gbt_model *model = gbt_booster_model(booster, NULL, NULL);
    CHECK(gbt_model_round_count(model) == rounds);
    gbt_model_free(model);
}

static bool retries_booster_call(const gbt_booster *booster, const gbt_error *error) {
    if (!must_retry(error)) {
        return false;
    }
    check_rounds_are_kept(booster);
    booster_is_lost = error->status != GBT_ERROR_MEMORY;
    return !booster_is_lost;
}

void boost_through_faults(const void *script) {
    booster_script own = *(const booster_script *)script;
    own.first.allocator = *faulty_allocator();
    own.retries = retries_booster_call;
    script_result result;
    do {
        booster_is_lost = false;
        result = run_booster_script(&own);
    } while (booster_is_lost);
    note_result(result.scores, sizeof result.scores);
    note_model(result.model);
    gbt_model_free(result.model);
}

/* NOLINTNEXTLINE(readability-non-const-parameter): the type is the collective's */
static int reduce_alone(void *user, int64_t *values, size_t count) {
    (void)user;
    (void)values;
    (void)count;
    return fault_strikes(FAULT_EXCHANGE);
}

static int gather_alone(void *user, const void *mine, size_t size, void *all) {
    (void)user;
    memmove(all, mine, size);
    return fault_strikes(FAULT_EXCHANGE);
}

gbt_collective faulty_collective(void) {
    return (gbt_collective){.size = 1,
                            .all_reduce = reduce_alone,
                            .all_gather = gather_alone,
                            .all_to_all = gather_alone};
}
