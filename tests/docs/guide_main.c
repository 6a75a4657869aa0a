/* Runs the functions of docs/guide.md, which test_docs.sh compiles beside this file. */
#include "gbt.h"

#include <stdbool.h>
#include <stdio.h>

gbt_data *describe_units(const float *values, const float *labels, size_t rows, gbt_error *error);
gbt_model *train_until_best(const gbt_data *train, const gbt_data *valid, gbt_error *error);
gbt_model *train_in_steps(const gbt_data *train, const gbt_data *valid, gbt_error *error);
gbt_model *train_further(const gbt_model *start, const gbt_data *train, gbt_error *error);
gbt_model *train_cautiously(const gbt_data *train, gbt_error *error);
size_t rounds_worth_training(const gbt_data *data, gbt_error *error);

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
    gbt_data_free(train);
    gbt_data_free(valid);
    return 0;
}
