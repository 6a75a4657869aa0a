/* Learns a penguin's species from a CSV file with strings and missing values, and tests the model
 * on birds that it has not seen.
 *
 *     penguins examples/penguins.csv
 */
#define GBT_IMPLEMENTATION
#include "gbt.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    SPECIES = 3,
    HOLD_OUT_EVERY = 4,
    SHOW_EVERY = 40
};

/* A row of weight 0 does not affect training, so it is held out without copying the table. */
static gbt_model *train(const gbt_table_contents *birds, gbt_error *error) {
    float *weights = (float *)malloc(birds->x.rows * sizeof *weights);
    if (!weights) {
        snprintf(error->message, sizeof error->message, "out of memory");
        return NULL;
    }
    for (size_t row = 0; row < birds->x.rows; row++) {
        weights[row] = row % HOLD_OUT_EVERY == 0 ? 0 : 1;
    }
    gbt_data_options options = birds->options;
    options.weights = weights;
    gbt_data *data = gbt_data_create(birds->x, birds->labels, &options, error);
    free(weights);

    gbt_params params = gbt_default_params();
    params.objective = "multi:softprob";
    params.num_round = 30;
    params.max_depth = 3;
    gbt_model *model = data ? gbt_train(&params, data, NULL, error) : NULL;
    gbt_data_free(data);
    return model;
}

static size_t likeliest(const float *probabilities) {
    size_t best = 0;
    for (size_t species = 1; species < SPECIES; species++) {
        best = probabilities[species] > probabilities[best] ? species : best;
    }
    return best;
}

static void show(const gbt_model *model, const gbt_table_contents *birds,
                 const float *probabilities) {
    size_t tested = 0;
    size_t correct = 0;
    printf("bird  species    predicted\n");
    for (size_t row = 0; row < birds->x.rows; row += HOLD_OUT_EVERY) {
        size_t actual = (size_t)birds->labels[row];
        size_t predicted = likeliest(probabilities + row * SPECIES);
        tested++;
        correct += predicted == actual;
        if (row % SHOW_EVERY == 0 || predicted != actual) {
            printf("%4zu  %-9s  %-9s %3.0f%% sure%s\n", row, gbt_model_class_name(model, actual),
                   gbt_model_class_name(model, predicted),
                   100 * probabilities[row * SPECIES + predicted],
                   predicted == actual ? "" : ", and wrong");
        }
    }
    printf("\nheld-out accuracy: %.1f%% (%zu of %zu birds)\n",
           100 * (double)correct / (double)tested, correct, tested);
}

int main(int argc, char **argv) {
    gbt_column_role label = {"species", GBT_ROLE_LABEL};
    gbt_table_options options;
    memset(&options, 0, sizeof options);
    options.roles = &label;
    options.role_count = 1;

    gbt_error error;
    gbt_table *table = gbt_table_load(argc > 1 ? argv[1] : "penguins.csv", &options, &error);
    if (!table) {
        fprintf(stderr, "%s\n", error.message);
        return 1;
    }
    gbt_table_contents birds = gbt_table_describe(table);
    gbt_model *model = train(&birds, &error);
    size_t count = birds.x.rows * SPECIES;
    float *probabilities = (float *)malloc(count * sizeof *probabilities);
    int failed =
        !model || gbt_predict(model, birds.x, NULL, probabilities, count, &error) != GBT_OK;
    if (failed) {
        fprintf(stderr, "%s\n", error.message);
    } else {
        show(model, &birds, probabilities);
    }
    free(probabilities);
    gbt_model_free(model);
    gbt_table_free(table);
    return failed;
}
