/* Serves a model that Python trained, from several threads that share it without a lock.
 *
 *     xgboost.XGBRegressor().fit(x, y).save_model("model.ubj")
 *
 *     serve model.ubj 64,4,Oslo 120,,Bergen
 *
 * Each argument after the model stands for a request: one row, with commas between its fields.
 */
#define GBT_IMPLEMENTATION
#include "gbt.h"

#include <math.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    MAX_REQUESTS = 64,
    MAX_VALUES = 256
};

typedef struct request {
    const gbt_model *model;
    const char *text;
    float answer[MAX_VALUES];
    gbt_error error;
    pthread_t thread;
} request;

/* A category is given by name, if the model has names. An empty field is missing, and so is a
 * category that training never saw. */
static float value_of(request *current, size_t column, const char *field) {
    if (gbt_model_feature(current->model, column).categories) {
        return gbt_model_category_code(current->model, column, field);
    }
    char *end = NULL;
    float value = strtof(field, &end);
    if (*end) {
        current->error.status = GBT_ERROR_DATA;
        snprintf(current->error.message, sizeof current->error.message, "%.99s is not a number",
                 field);
    }
    return *field ? value : NAN;
}

/* A bad row gets an error, which does not affect the other requests. */
static void *answer(void *argument) {
    request *current = (request *)argument;
    float row[MAX_VALUES];
    size_t columns = 0;
    const char *next = current->text;
    do {
        char field[256];
        size_t length = strcspn(next, ",");
        snprintf(field, sizeof field, "%.*s", (int)length, next);
        row[columns] = value_of(current, columns, field);
        next += length;
    } while (++columns < MAX_VALUES && *next++ == ',');

    /* Python's estimators leave out the rounds after the best, if they stopped early. */
    gbt_predict_options options;
    memset(&options, 0, sizeof options);
    options.end_round = gbt_model_best_rounds(current->model);
    if (current->error.status == GBT_OK) {
        gbt_predict_row(current->model, row, columns, &options, current->answer, MAX_VALUES,
                        &current->error);
    }
    return NULL;
}

static void print_answer(const request *current) {
    printf("%s:", current->text);
    if (current->error.status != GBT_OK) {
        printf(" %s\n", current->error.message);
        return;
    }
    for (size_t i = 0; i < gbt_predict_out_count(current->model, 1, NULL); i++) {
        printf(" %.9g", current->answer[i]);
    }
    printf("\n");
}

int main(int argc, char **argv) {
    static request requests[MAX_REQUESTS];
    int count = argc - 2;
    if (count < 1 || count > MAX_REQUESTS) {
        fprintf(stderr, "usage: serve MODEL ROW..., with up to %d rows\n", MAX_REQUESTS);
        return 2;
    }
    gbt_error error;
    gbt_model *model = gbt_model_load(argv[1], NULL, &error);
    if (!model) {
        fprintf(stderr, "%s\n", error.message);
        return 1;
    }
    int started = 0;
    for (; started < count; started++) {
        requests[started].model = model;
        requests[started].text = argv[2 + started];
        if (pthread_create(&requests[started].thread, NULL, answer, &requests[started]) != 0) {
            fprintf(stderr, "cannot start a thread\n");
            break;
        }
    }
    for (int i = 0; i < started; i++) {
        pthread_join(requests[i].thread, NULL);
        print_answer(&requests[i]);
    }
    gbt_model_free(model);
    return started < count;
}
