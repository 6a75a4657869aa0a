#include "booster_script.h"

#include "boosting.h"
#include "sweep.h"

#include <stdlib.h>

typedef struct script_state {
    const booster_script *script;
    gbt_booster *booster;
    script_result result;
    size_t score_count;
    float *gradients, *hessians;
} script_state;

typedef gbt_status (*script_call)(script_state *state, gbt_error *error);

/* Under a sweep, a device may fail while its memory is freed. That needs no report. */
static void excuse_closing(const script_state *state, bool excused) {
    if (state->script->retries) {
        excuse_faults(excused);
    }
}

static gbt_status create(script_state *state, gbt_error *error) {
    state->booster = gbt_booster_create(&state->script->first, state->script->start, error);
    return error->status;
}

static gbt_status attach_valid(script_state *state, gbt_error *error) {
    return gbt_booster_attach(state->booster, state->script->valid, GBT_FOR_EVALUATION, error);
}

static gbt_status attach_train(script_state *state, gbt_error *error) {
    return gbt_booster_attach(state->booster, state->script->train, GBT_FOR_TRAINING, error);
}

static gbt_status attach_fresh(script_state *state, gbt_error *error) {
    return gbt_booster_attach(state->booster, state->script->fresh, GBT_FOR_TRAINING, error);
}

static gbt_status finish_round(script_state *state, const gbt_data *data,
                               gbt_update_options options, gbt_error *error) {
    size_t rounds = gbt_booster_round_count(state->booster);
    options.should_pause = state->script->pauses ? always_pause : NULL;
    gbt_status status = GBT_OK;
    while (status == GBT_OK && gbt_booster_round_count(state->booster) == rounds) {
        status = gbt_booster_update(state->booster, data, &options, error);
    }
    return status;
}

static gbt_status update_on_train(script_state *state, gbt_error *error) {
    return finish_round(state, state->script->train, (gbt_update_options){0}, error);
}

static gbt_status update_on_fresh(script_state *state, gbt_error *error) {
    return finish_round(state, state->script->fresh, (gbt_update_options){0}, error);
}

/* Three steps reach the first batch of nodes. A round that they finish would break the count. */
static gbt_status begin_and_cancel(script_state *state, gbt_error *error) {
    gbt_update_options options = {.should_pause = always_pause};
    int steps = state->script->pauses ? 3 : 1;
    gbt_status status = GBT_OK;
    for (int step = 0; status == GBT_OK && step < steps; step++) {
        status = gbt_booster_update(state->booster, state->script->train, &options, error);
    }
    gbt_booster_cancel_round(state->booster);
    return status;
}

static gbt_status evaluate(script_state *state, const gbt_data *data, gbt_error *error) {
    gbt_evaluation score;
    if (gbt_booster_evaluate(state->booster, data, NULL, &score, error) == GBT_OK) {
        state->result.scores[state->score_count++] = score.value;
    }
    return error->status;
}

static gbt_status evaluate_valid(script_state *state, gbt_error *error) {
    return evaluate(state, state->script->valid, error);
}

static gbt_status evaluate_train(script_state *state, gbt_error *error) {
    return evaluate(state, state->script->train, error);
}

static gbt_status change_params(script_state *state, gbt_error *error) {
    excuse_closing(state, true);
    gbt_booster_set_params(state->booster, &state->script->second, error);
    excuse_closing(state, false);
    return error->status;
}

/* The margins serve as gradients: those of squared error towards 0. */
static gbt_status predict_gradients(script_state *state, gbt_error *error) {
    gbt_predict_options options = {.output = GBT_OUTPUT_MARGIN, .training = 1};
    return gbt_booster_predict(state->booster, state->script->fresh, &options, state->gradients,
                               state->script->fresh_margin_count, error);
}

static gbt_status update_by_gradients(script_state *state, gbt_error *error) {
    gbt_update_options options = {.gradients = state->gradients, .hessians = state->hessians};
    return finish_round(state, state->script->fresh, options, error);
}

static gbt_status take_model(script_state *state, gbt_error *error) {
    state->result.model = gbt_booster_model(state->booster, NULL, error);
    return error->status;
}

static const script_call calls[] = {
    create,           attach_valid,    attach_train,      update_on_train,     evaluate_valid,
    begin_and_cancel, update_on_train, change_params,     update_on_train,     evaluate_valid,
    attach_fresh,     update_on_fresh, predict_gradients, update_by_gradients, evaluate_train,
    evaluate_valid,   take_model,
};

script_result run_booster_script(const booster_script *script) {
    size_t count = script->fresh_margin_count;
    script_state state = {.script = script};
    state.gradients = calloc(2 * count + 1, sizeof(float));
    state.hessians = state.gradients + count;
    for (size_t i = 0; i < count; i++) {
        state.hessians[i] = 1;
    }
    gbt_error *error = &state.result.error;
    for (size_t i = 0; error->status == GBT_OK && i < sizeof calls / sizeof *calls; i++) {
        do {
            calls[i](&state, error);
        } while (script->retries && script->retries(state.booster, error));
    }
    excuse_closing(&state, true);
    gbt_booster_free(state.booster);
    excuse_closing(&state, false);
    free(state.gradients);
    return state.result;
}

bool check_same_results(const script_result *got, const script_result *want) {
    bool same = CHECK_OK(got->error) && CHECK_OK(want->error);
    for (size_t i = 0; same && i < SCRIPT_SCORES; i++) {
        same = CHECK_NEAR(got->scores[i], want->scores[i], 0);
    }
    return same && CHECK(same_bytes(got->model, want->model));
}
