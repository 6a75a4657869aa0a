/* Runs the functions of docs/guide.md, which test_docs.sh compiles beside this file. */
#include "gbt.h"

#include <stdbool.h>
#include <stdio.h>
#include <string.h>

gbt_data *describe_units(const float *values, const float *labels, size_t rows, gbt_error *error);
gbt_model *train_until_best(const gbt_data *train, const gbt_data *valid, gbt_error *error);
gbt_model *train_in_steps(const gbt_data *train, const gbt_data *valid, gbt_error *error);
gbt_model *train_further(const gbt_model *start, const gbt_data *train, gbt_error *error);
gbt_model *train_cautiously(const gbt_data *train, gbt_error *error);
size_t rounds_worth_training(const gbt_data *data, gbt_error *error);
gbt_status try_depths(const gbt_data *raw, const float *labels, gbt_model *models[4],
                      gbt_error *error);
gbt_model *train_with_decay(const gbt_data *train, const gbt_data *valid, gbt_error *error);
gbt_status learn_from_batch(gbt_booster *booster, const gbt_data *batch, gbt_error *error);
gbt_status train_for_a_frame(gbt_booster *booster, const gbt_data *train, gbt_error *error);
gbt_status boost_by_hand(gbt_booster *booster, const gbt_data *train, const float *labels,
                         gbt_error *error);

enum {
    ROWS = 300
};

static void report(const char *name, gbt_model *model, const gbt_error *error) {
    const float weak_and_strong[] = {5, 1, 95, 1};
    float values[2] = {0, 0};
    gbt_predict(model, gbt_dense(weak_and_strong, 2, 2), NULL, values, 2, NULL);
    bool learned = values[1] > values[0] + 0.2f;
    printf("%s: %s %s\n", name, learned ? "learned" : "did not learn", error->message);
    gbt_model_free(model);
}

static void report_depths(const gbt_data *train, const float *labels) {
    gbt_model *models[4] = {NULL};
    gbt_error error;
    try_depths(train, labels, models, &error);
    for (size_t i = 0; i < 4; i++) {
        report("on bins", models[i], &error);
    }
}

/* Each way trains one round of a new booster. */
static void report_booster(const char *way, const gbt_data *train, const float *labels) {
    gbt_params params = gbt_default_params();
    gbt_error error;
    gbt_booster *booster = gbt_booster_create(&params, NULL, &error);
    gbt_booster_attach(booster, train, GBT_FOR_TRAINING, &error);
    while (error.status == GBT_OK && gbt_booster_round_count(booster) == 0) {
        if (strcmp(way, "from a batch") == 0) {
            learn_from_batch(booster, train, &error);
        } else if (strcmp(way, "in frames") == 0) {
            train_for_a_frame(booster, train, &error);
        } else {
            boost_by_hand(booster, train, labels, &error);
        }
    }
    report(way, gbt_booster_model(booster, NULL, NULL), &error);
    gbt_booster_free(booster);
}

int main(void) {
    static float values[2 * ROWS];
    static float labels[ROWS];
    for (size_t row = 0; row < ROWS; row++) {
        values[2 * row] = (float)(row * 37 % 100);
        values[2 * row + 1] = (float)(row % 3);
        labels[row] = values[2 * row] + (float)(row % 7 * 4) > 60 ? 1.0f : 0.0f;
    }
    gbt_error error;
    gbt_data *train = describe_units(values, labels, 200, &error);
    gbt_data *valid = describe_units(values + 400, labels + 200, 100, &error);
    report("until best", train_until_best(train, valid, &error), &error);
    report("in steps", train_in_steps(train, valid, &error), &error);
    gbt_model *start = train_until_best(train, valid, &error);
    report("further", train_further(start, train, &error), &error);
    gbt_model_free(start);
    report("cautiously", train_cautiously(train, &error), &error);
    printf("folds: %s\n", rounds_worth_training(train, &error) > 1 ? "learned" : error.message);
    report_depths(train, labels);
    report("with decay", train_with_decay(train, valid, &error), &error);
    report_booster("from a batch", train, labels);
    report_booster("in frames", train, labels);
    report_booster("by hand", train, labels);
    gbt_data_free(train);
    gbt_data_free(valid);
    return 0;
}
