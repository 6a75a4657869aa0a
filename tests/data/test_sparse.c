/* Sparse matrices are read in place. The tables here are too large for one slice or panel. */
#include "counting_allocator.h"
#include "random_model.h"
#include "training.h"

#include "gbt_device.h"

enum {
    ROWS = 4000,
    COLUMNS = 200,
    VALUES = ROWS * COLUMNS,
    SHORT_ROWS = 1100
};

static float all_values[VALUES];
static float labels[ROWS];
static const gbt_layout layouts[] = {GBT_LAYOUT_CSR, GBT_LAYOUT_CSC};

/* One value in 50 is missing, so bytes for each value are about those for each entry. */
static void fill_table(void) {
    for (size_t i = 0; i < VALUES; i++) {
        all_values[i] = gbti_draw_below(1, i, 50) > 0 ? (float)gbti_draw_below(2, i, 1000) : NAN;
        labels[i / COLUMNS] += i % COLUMNS % 70 == 1 && all_values[i] > 500 ? 1.0f : 0;
    }
}

/* The bins keep 6 bytes for an entry's row and bin. Beside them a panel takes 1, and the samples
 * about 1; all the floats would take 4. */
static void binning_makes_no_copy_of_the_values(void) {
    for (size_t i = 0; i < GBTI_COUNT_OF(layouts); i++) {
        byte_counts counts;
        gbt_allocator counted = counting_allocator(&counts);
        gbt_matrix x = sparse_rows(all_values, ROWS, COLUMNS, layouts[i]);
        gbt_data *data =
            gbt_data_create(x, labels, &(gbt_data_options){.allocator = &counted}, NULL);
        CHECK(counts.peak < 2 * sizeof labels);
        gbt_params params = params_from("nthread=2");
        CHECK(gbt_data_bin(data, &params, NULL) == GBT_OK);
        CHECK(counts.peak < 9 * (size_t)VALUES);
        gbt_data_free(data);
        free((void *)x.starts);
    }
}

/* The first model tests few enough features for the rows to be narrowed. */
static void prediction_makes_no_copy_of_the_values(void) {
    static float want[ROWS];
    static float got[ROWS];
    for (size_t rounds = 2; rounds < 100; rounds *= 20) {
        gbt_model *model = random_model(
            &(model_shape){.features = COLUMNS, .rounds = rounds, .leaves = 9, .depth = 5});
        byte_counts counts;
        gbt_allocator counted = counting_allocator(&counts);
        gbt_predict_options options = {.base_margin = labels, .nthread = 2, .allocator = &counted};
        gbt_predict(model, gbt_dense(all_values, ROWS, COLUMNS), &options, want, ROWS, NULL);
        for (size_t i = 0; i < GBTI_COUNT_OF(layouts); i++) {
            gbt_matrix x = sparse_rows(all_values, ROWS, COLUMNS, layouts[i]);
            memset(got, 0, sizeof got);
            CHECK(gbt_predict(model, x, &options, got, ROWS, NULL) == GBT_OK);
            CHECK(memcmp((const void *)got, (const void *)want, sizeof got) == 0);
            free((void *)x.starts);
        }
        CHECK(counts.peak < 2 * (size_t)VALUES);
        gbt_model_free(model);
    }
}

/* Binned data must do without the matrix. */
static gbt_model *trained_on(gbt_matrix x, const char *settings, bool binned) {
    gbt_params params = params_from(settings);
    gbt_data *data = gbt_data_create(x, labels, NULL, NULL);
    if (binned) {
        CHECK(gbt_data_bin(data, &params, NULL) == GBT_OK);
        free((void *)x.starts);
    }
    gbt_model *model = trained(settings, data);
    gbt_data_free(data);
    free(binned ? NULL : (void *)x.starts);
    return model;
}

static void check_same_as_dense(size_t rows, size_t columns, gbt_layout layout,
                                const char *settings, bool binned) {
    gbt_model *want = trained_on(gbt_dense(all_values, rows, columns), settings, false);
    gbt_model *got = trained_on(sparse_rows(all_values, rows, columns, layout), settings, binned);
    CHECK(same_bytes(got, want));
    gbt_model_free(want);
    gbt_model_free(got);
}

static void what_reads_rows_finds_them_in_columns(void) {
    const char *dropout = "num_round=3 max_depth=2 max_bin=16 rate_drop=1";
    check_same_as_dense(SHORT_ROWS, COLUMNS, GBT_LAYOUT_CSC, dropout, false);
    check_same_as_dense(SHORT_ROWS, COLUMNS, GBT_LAYOUT_CSR, dropout, true);
    check_same_as_dense(SHORT_ROWS, COLUMNS, GBT_LAYOUT_CSC, "num_round=1 booster=gblinear", false);
}

static void the_first_bad_value_by_rows_is_named(void) {
    const size_t early = 1000 * COLUMNS + 150;
    const size_t late = 1001 * COLUMNS + 3;
    all_values[early] = all_values[late] = INFINITY;
    gbt_matrix x = sparse_rows(all_values, SHORT_ROWS, COLUMNS, GBT_LAYOUT_CSC);
    all_values[early] = all_values[late] = 0;
    gbt_data *data = gbt_data_create(x, labels, NULL, NULL);
    gbt_error error = refusal("", data, NULL);
    CHECK_ERROR(error, GBT_ERROR_DATA, "row 1000, column 150 is inf");
    gbt_data_free(data);
    free((void *)x.starts);
}

int main(void) {
    fill_table();
    RUN(binning_makes_no_copy_of_the_values);
    RUN(prediction_makes_no_copy_of_the_values);
    RUN(what_reads_rows_finds_them_in_columns);
    RUN(the_first_bad_value_by_rows_is_named);
    return test_status();
}
