/* A user's program: it trains one stump, saves it, loads it and prints its two answers. */
#include <gbt.h>

#include <stdio.h>

static gbt_status train_and_save(const char *path, gbt_error *error) {
    const float values[] = {1, 2, 3, 4};
    const float labels[] = {10, 10, 20, 20};
    gbt_params params = gbt_default_params();
    params.num_round = 1;
    params.eta = 1;
    params.lambda = 0;
    gbt_data *data = gbt_data_create(gbt_dense(values, 4, 1), labels, NULL, error);
    gbt_model *model = data ? gbt_train(&params, data, NULL, error) : NULL;
    gbt_status status = model ? gbt_model_save(model, path, error) : error->status;
    gbt_model_free(model);
    gbt_data_free(data);
    return status;
}

int main(void) {
    const float rows[] = {0, 9};
    float answers[2];
    gbt_error error;
    gbt_model *model = NULL;
    if (train_and_save("stump.json", &error) == GBT_OK) {
        model = gbt_model_load("stump.json", NULL, &error);
    }
    if (model && gbt_predict(model, gbt_dense(rows, 2, 1), NULL, answers, 2, &error) == GBT_OK) {
        printf("%g %g from %d.%d.%d\n", answers[0], answers[1], GBT_VERSION_MAJOR,
               GBT_VERSION_MINOR, GBT_VERSION_PATCH);
    } else {
        fprintf(stderr, "%s\n", error.message);
    }
    gbt_model_free(model);
    return error.status != GBT_OK;
}
