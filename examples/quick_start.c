#define GBT_IMPLEMENTATION
#include "gbt.h"
#include <math.h>
#include <stdio.h>

int main(void) {
    /* Six flats: floor area and age, where NAN is missing, and what each sold for. */
    const float flats[] = {35, 40, 50, NAN, 62, 5, 80, 30, 95, 12, 120, 60};
    const float prices[] = {110, 160, 240, 255, 340, 330};
    const float flat[] = {64, 4};
    float price = 0;

    gbt_error error;
    gbt_params params = gbt_default_params();
    params.max_depth = 3;
    gbt_data *data = gbt_data_create(gbt_dense(flats, 6, 2), prices, NULL, &error);
    gbt_model *model = data ? gbt_train(&params, data, NULL, &error) : NULL;
    if (model && gbt_predict_row(model, flat, 2, NULL, &price, 1, &error) == GBT_OK &&
        gbt_model_save(model, "flats.json", &error) == GBT_OK) {
        printf("about %.0f\n", price); /* XGBoost opens flats.json and says the same. */
    } else {
        fprintf(stderr, "%s\n", error.message);
    }
    gbt_model_free(model);
    gbt_data_free(data);
    return error.status != GBT_OK;
}
