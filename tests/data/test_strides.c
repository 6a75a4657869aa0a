/* A stride that was left out, or counted in items, is an error and not another table. */
#include "training.h"

enum {
    ROWS = 4
};

static const struct {
    float speed;
    int level;
} units[ROWS] = {{1, 7}, {2, 7}, {3, 7}, {4, 7}};
static const float labels[ROWS] = {1, 2, 3, 4};

static gbt_matrix speeds(gbt_column *column, ptrdiff_t stride, size_t rows) {
    *column = (gbt_column){&units->speed, GBT_F32, stride};
    return gbt_columns(column, rows, 1);
}

static void check_refused(const gbt_model *model, gbt_matrix x) {
    gbt_error error;
    float out[ROWS];
    CHECK(!gbt_data_create(x, labels, NULL, &error));
    CHECK_ERROR(error, GBT_ERROR_ARGUMENT, "stride");
    gbt_predict(model, x, NULL, out, ROWS, &error);
    CHECK_ERROR(error, GBT_ERROR_ARGUMENT, "stride");
}

static void only_a_stride_in_bytes_is_taken(void) {
    gbt_column column;
    gbt_data *data = gbt_data_create(speeds(&column, sizeof *units, ROWS), labels, NULL, NULL);
    gbt_model *model = trained("num_round=1 eta=1 lambda=0", data);
    check_refused(model, speeds(&column, 0, ROWS));
    check_refused(model, speeds(&column, 2, ROWS));
    check_refused(model, speeds(&column, -1, ROWS));
    check_refused(model, gbt_strided(labels, GBT_F32, ROWS, 1, 1, 4));
    check_refused(model, gbt_strided(labels, GBT_F32, 2, 2, 8, 1));

    float out[ROWS] = {0};
    CHECK(gbt_predict(model, speeds(&column, 0, 1), NULL, out, 1, NULL) == GBT_OK && out[0] == 1);
    column = (gbt_column){&units[2].speed, GBT_F32, GBT_CONSTANT_STRIDE};
    CHECK(gbt_predict(model, gbt_columns(&column, ROWS, 1), NULL, out, ROWS, NULL) == GBT_OK);
    CHECK(out[0] == 3 && out[ROWS - 1] == 3);
    gbt_model_free(model);
    gbt_data_free(data);
}

int main(void) {
    RUN(only_a_stride_in_bytes_is_taken);
    return test_status();
}
