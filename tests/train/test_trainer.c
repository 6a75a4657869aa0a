/* The boosting loop: stepping, scoring, stopping, and failing cleanly. */
#include "training.h"

#include <stdlib.h>
#include <string.h>

static sample_table train_table, valid_table;
static gbt_data *train, *valid;

static gbt_trainer *finished_with_validation(const char *settings) {
    gbt_valid_set sets[] = {{"train", train}, {"valid", valid}};
    gbt_trainer_options options = {.valid = sets, .valid_count = 2};
    gbt_params params = params_from(settings);
    return finished_trainer(&params, train, &options);
}

static void stepping_gives_the_models_of_training_at_once(void) {
    gbt_params params = params_from("num_round=4");
    gbt_trainer *trainer = gbt_trainer_create(&params, train, NULL, NULL);
    for (params.num_round = 1; params.num_round <= 4; params.num_round++) {
        CHECK(!gbt_trainer_done(trainer));
        CHECK(gbt_trainer_step(trainer, NULL) == GBT_OK);
        gbt_model *stepped = gbt_trainer_model(trainer, NULL);
        gbt_model *whole = gbt_train(&params, train, valid, NULL);
        CHECK(same_bytes(stepped, whole));
        gbt_model_free(stepped);
        gbt_model_free(whole);
    }
    CHECK(gbt_trainer_done(trainer));
    CHECK(gbt_trainer_step(trainer, NULL) == GBT_OK);
    CHECK(gbt_trainer_progress(trainer).rounds == 4);
    gbt_trainer_free(trainer);
}

static void scores_are_those_of_the_models_predictions(void) {
    gbt_trainer *trainer = finished_with_validation("num_round=6");
    gbt_progress progress = gbt_trainer_progress(trainer);
    gbt_model *last = gbt_trainer_model(trainer, NULL);
    gbt_model *third = trained("num_round=3", train);
    CHECK(progress.score_count == 2);
    CHECK_TEXT(progress.scores[1].set, "valid");
    CHECK_TEXT(progress.scores[1].metric, "rmse");
    gbt_matrix x = sample_matrix(&valid_table);
    CHECK_NEAR(progress.scores[0].value,
               rmse_of(last, sample_matrix(&train_table), train_table.targets), 1e-12);
    CHECK_NEAR(progress.scores[1].value, rmse_of(last, x, valid_table.targets), 1e-12);
    CHECK_NEAR(progress.history[2 * 2 + 1], rmse_of(third, x, valid_table.targets), 1e-12);
    gbt_model_free(last);
    gbt_model_free(third);
    gbt_trainer_free(trainer);
}

/* The rounds up to the best of one column of the history. */
static size_t best_in_history(gbt_progress progress, size_t column, double sign) {
    size_t best = 0;
    for (size_t round = 1; round < progress.rounds; round++) {
        const double *values = progress.history + column;
        if (sign * values[round * progress.score_count] >
            sign * values[best * progress.score_count]) {
            best = round;
        }
    }
    return best + 1;
}

static void early_stopping_ends_the_model_at_its_best_round(void) {
    gbt_trainer *trainer =
        finished_with_validation("num_round=200 early_stopping_rounds=4 eta=0.6");
    gbt_progress progress = gbt_trainer_progress(trainer);
    size_t best = best_in_history(progress, 1, -1);
    CHECK(best > 1 && progress.best_rounds == best && progress.rounds == best + 4);

    gbt_model *model = gbt_trainer_model(trainer, NULL);
    gbt_params params = params_from("eta=0.6");
    params.num_round = (int)best;
    gbt_model *plain = gbt_train(&params, train, NULL, NULL);
    CHECK(gbt_model_round_count(model) == best);
    CHECK(same_margins(model, plain, sample_matrix(&valid_table)));
    CHECK(strtoul(gbt_model_attribute(model, "best_iteration"), NULL, 10) == best - 1);
    CHECK_NEAR(strtod(gbt_model_attribute(model, "best_score"), NULL),
               progress.history[2 * best - 1], 1e-6);
    gbt_model_free(model);
    gbt_model_free(plain);
    gbt_trainer_free(trainer);
}

static void early_stopping_maximises_auc(void) {
    gbt_data *flags = labelled(&train_table, train_table.flags);
    gbt_valid_set set = {"valid", labelled(&valid_table, valid_table.flags)};
    gbt_trainer_options options = {.valid = &set, .valid_count = 1};
    gbt_params params = params_from(
        "objective=binary:logistic eval_metric=error,auc early_stopping_rounds=5 max_depth=2");
    gbt_trainer *trainer = finished_trainer(&params, flags, &options);
    gbt_progress progress = gbt_trainer_progress(trainer);
    CHECK(progress.best_rounds > 5 && progress.best_rounds == best_in_history(progress, 1, 1));
    gbt_trainer_free(trainer);
    gbt_data_free(flags);
    gbt_data_free((gbt_data *)set.data);
}

static void early_stopping_needs_something_to_watch(void) {
    gbt_error error = refusal("early_stopping_rounds=3", train, NULL);
    CHECK_ERROR(error, GBT_ERROR_PARAMETER, "needs a validation set");
}

static void a_watched_score_that_is_not_defined_is_an_error(void) {
    static const struct {
        float label;
        const char *settings, *words;
    } cases[] = {
        {1, "objective=binary:logistic eval_metric=auc",
         "auc on \"valid\", which is not defined in round 0; does that set have one class only?"},
        {-1, "objective=survival:cox", "is every row of that set censored?"},
        {1, "eval_metric=rmsle base_score=-9", "is a prediction outside the metric's range?"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        const float alike[] = {cases[i].label, cases[i].label, cases[i].label};
        gbt_data *rows = gbt_data_create(gbt_dense(alike, 3, 1), alike, NULL, NULL);
        gbt_params params = params_from(cases[i].settings);
        params.early_stopping_rounds = 3;
        gbt_error error;
        CHECK(gbt_train(&params, rows, rows, &error) == NULL);
        CHECK_ERROR(error, GBT_ERROR_DATA, cases[i].words);
        gbt_data_free(rows);
    }
}

static int cancel_after_three(void *user, const gbt_progress *progress) {
    size_t *calls = (size_t *)user;
    CHECK(progress->rounds == ++*calls && progress->final_rounds == 100);
    return progress->rounds == 3;
}

static void the_callback_cancels_and_keeps_the_finished_rounds(void) {
    size_t calls = 0;
    gbt_params params = gbt_default_params();
    params.on_round = cancel_after_three;
    params.user = &calls;
    gbt_model *cancelled = gbt_train(&params, train, NULL, NULL);
    gbt_model *three = trained("num_round=3", train);
    CHECK(calls == 3 && same_bytes(cancelled, three));
    gbt_model_free(cancelled);
    gbt_model_free(three);
}

/* At this eta each round overshoots tenfold, until the margins overflow. */
static void a_failed_step_keeps_the_finished_rounds(void) {
    const float x[] = {0, 1};
    const float y[] = {-1e30f, 1e30f};
    gbt_data *data = gbt_data_create(gbt_dense(x, 2, 1), y, NULL, NULL);
    gbt_params params = params_from("eta=11 lambda=0 base_score=1e30");
    gbt_trainer *trainer = gbt_trainer_create(&params, data, NULL, NULL);
    gbt_error error = {GBT_OK, ""};
    while (!gbt_trainer_done(trainer)) {
        gbt_trainer_step(trainer, &error);
    }
    CHECK_ERROR(error, GBT_ERROR_DATA, "in round 8 is not a finite float");
    CHECK(gbt_trainer_step(trainer, NULL) == GBT_ERROR_DATA);
    gbt_model *model = gbt_trainer_model(trainer, NULL);
    CHECK(gbt_model_round_count(model) == 8 && gbt_model_tree_count(model) == 8);
    gbt_model_free(model);
    gbt_trainer_free(trainer);
    gbt_data_free(data);
}

static void run_backwards(void *user, void (*job)(void *, int), void *context, int count) {
    ++*(size_t *)user;
    while (count > 0) {
        job(context, --count);
    }
}

static void a_job_system_gives_the_same_model(void) {
    sample_table table = sample_table_make(40000, 3);
    gbt_data *data = labelled(&table, table.targets);
    size_t calls = 0;
    gbt_params params = params_from("num_round=2 nthread=5");
    params.jobs.run = run_backwards;
    params.jobs.user = &calls;
    gbt_model *hooked = gbt_train(&params, data, NULL, NULL);
    gbt_model *plain = trained("num_round=2 nthread=1", data);
    CHECK(calls > 0 && same_bytes(hooked, plain));
    gbt_model_free(hooked);
    gbt_model_free(plain);
    gbt_data_free(data);
    sample_table_free(table);
}

static void the_allocators_limit_is_named(void) {
    gbt_params params = gbt_default_params();
    params.allocator.limit = 20000;
    gbt_error error;
    CHECK(gbt_train(&params, train, NULL, &error) == NULL);
    CHECK_ERROR(error, GBT_ERROR_MEMORY, "limit of 20000");
}

/* A limit of exactly the reported peak is enough, and one byte less is not. */
static void usage_reports_the_true_peak(void) {
    gbt_params params = params_from("num_round=3 nthread=1");
    gbt_trainer *trainer = finished_trainer(&params, train, NULL);
    gbt_usage usage = gbt_trainer_usage(trainer);
    gbt_trainer_free(trainer);
    CHECK(usage.growing_seconds > 0 && usage.peak_device_bytes == 0);
    params.allocator.limit = usage.peak_host_bytes;
    gbt_trainer_free(finished_trainer(&params, train, NULL));
    params.allocator.limit--;
    gbt_error error;
    CHECK(gbt_train(&params, train, NULL, &error) == NULL && error.status == GBT_ERROR_MEMORY);
}

int main(void) {
    train_table = sample_table_make(600, 1);
    valid_table = sample_table_make(300, 2);
    train = labelled(&train_table, train_table.targets);
    valid = labelled(&valid_table, valid_table.targets);
    RUN(stepping_gives_the_models_of_training_at_once);
    RUN(scores_are_those_of_the_models_predictions);
    RUN(early_stopping_ends_the_model_at_its_best_round);
    RUN(early_stopping_maximises_auc);
    RUN(early_stopping_needs_something_to_watch);
    RUN(a_watched_score_that_is_not_defined_is_an_error);
    RUN(the_callback_cancels_and_keeps_the_finished_rounds);
    RUN(a_failed_step_keeps_the_finished_rounds);
    RUN(a_job_system_gives_the_same_model);
    RUN(the_allocators_limit_is_named);
    RUN(usage_reports_the_true_peak);
    gbt_data_free(train);
    gbt_data_free(valid);
    sample_table_free(train_table);
    sample_table_free(valid_table);
    return test_status();
}
