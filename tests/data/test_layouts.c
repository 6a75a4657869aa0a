/* Every layout and type of one table gives the model and the predictions of plain floats. */
#include "training.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    ROWS = 600,
    COLUMNS = 5,
    VALUES = ROWS * COLUMNS,
    MISSING_MARK = 99 /* stands for missing where the type has no NaN */
};

static float plain[ROWS][COLUMNS];
static float labels[ROWS];

/* Whole numbers below MISSING_MARK, which every type holds; a third of them missing, and some rows
 * wholly.
 */
static void fill_table(void) {
    uint32_t state = 1;
    for (size_t row = 0; row < ROWS; row++) {
        for (size_t column = 0; column < COLUMNS; column++) {
            state = state * 1664525 + 1013904223;
            bool missing = (state >> 8) % 3 == 0 || row % 100 == 0;
            plain[row][column] = missing ? NAN : (float)(state >> 26);
            labels[row] += missing ? (float)column : plain[row][column];
        }
    }
}

static gbt_model *train_on(gbt_matrix x, const char *settings) {
    gbt_error error;
    gbt_data *data = gbt_data_create(x, labels, NULL, &error);
    gbt_model *model = CHECK_OK(error) ? trained(settings, data) : NULL;
    gbt_data_free(data);
    return model;
}

static void check_same_as_plain_with(gbt_matrix x, const char *settings) {
    gbt_matrix dense = gbt_dense(&plain[0][0], ROWS, COLUMNS);
    gbt_model *expected = train_on(dense, settings);
    gbt_model *model = train_on(x, settings);
    CHECK(same_but_for_missing(model, expected));
    CHECK(!gbt_model_attribute(model, "gbt.missing") == !!isnan(x.missing));
    float *wanted = predictions_of(expected, dense, GBT_OUTPUT_MARGIN);
    float *got = predictions_of(expected, x, GBT_OUTPUT_MARGIN);
    size_t differing = 0;
    for (size_t row = 0; row < ROWS; row++) {
        differing += got[row] != wanted[row];
    }
    CHECK(differing == 0);
    free(wanted);
    free(got);
    gbt_model_free(expected);
    gbt_model_free(model);
}

static void check_same_as_plain(gbt_matrix x) {
    check_same_as_plain_with(x, "num_round=3 nthread=2");
}

static uint16_t half_of(int whole) {
    int exponent = 0;
    double fraction = frexp(whole, &exponent);
    return (uint16_t)(whole == 0 ? 0 : (exponent + 14) << 10 | (int)(fraction * 2048 - 1024));
}

static const size_t type_sizes[] = {4, 8, 2, 1, 1, 2, 2, 4, 4, 8, 8};

/* The value is not negative, so a signed type holds it as its unsigned twin does. */
static void store(void *place, gbt_type type, int whole) {
    float f32 = (float)whole;
    double f64 = whole;
    uint8_t u8 = (uint8_t)whole;
    uint16_t u16 = type == GBT_F16 ? half_of(whole) : (uint16_t)whole;
    uint32_t u32 = (uint32_t)whole;
    uint64_t u64 = (uint64_t)whole;
    const void *sources[] = {&f32, &f64, &u16, &u8, &u8, &u16, &u16, &u32, &u32, &u64, &u64};
    memcpy(place, sources[type], type_sizes[type]);
}

static int whole_at(size_t row, size_t column) {
    return isnan(plain[row][column]) ? MISSING_MARK : (int)plain[row][column];
}

/* `origin` is the offset of the first value. */
static void check_strides(gbt_type type, ptrdiff_t origin, ptrdiff_t row_step,
                          ptrdiff_t column_step) {
    static char bytes[VALUES * 32];
    for (ptrdiff_t row = 0; row < ROWS; row++) {
        for (ptrdiff_t column = 0; column < COLUMNS; column++) {
            store(bytes + origin + row * row_step + column * column_step, type,
                  whole_at((size_t)row, (size_t)column));
        }
    }
    gbt_matrix x = gbt_strided(bytes + origin, type, ROWS, COLUMNS, row_step, column_step);
    x.missing = MISSING_MARK;
    check_same_as_plain(x);
}

static void every_type_by_rows_by_columns_and_backwards(void) {
    for (gbt_type type = GBT_F32; type <= GBT_U64; type++) {
        ptrdiff_t size = (ptrdiff_t)type_sizes[type];
        check_strides(type, 0, COLUMNS * size, size);
        check_strides(type, 0, size, ROWS * size);
        check_strides(type, VALUES * 16 + 1, -(COLUMNS * 9 + 2), -9);
    }
}

static void floats_in_padded_rows_are_used_in_place(void) {
    static float padded[ROWS][COLUMNS + 3];
    for (size_t row = 0; row < ROWS; row++) {
        memcpy(&padded[row][1], plain[row], sizeof plain[row]);
    }
    check_same_as_plain(
        gbt_strided(&padded[0][1], GBT_F32, ROWS, COLUMNS, sizeof padded[0], sizeof(float)));
}

static void an_array_of_structs_is_a_table(void) {
    static struct unit {
        uint8_t level;
        double speed;
        int16_t health;
        float range;
    } units[ROWS];
    static int64_t scores[ROWS];
    for (size_t i = 0; i < ROWS; i++) {
        units[i] = (struct unit){(uint8_t)whole_at(i, 0), plain[i][1], (int16_t)whole_at(i, 2),
                                 plain[i][3]};
        scores[i] = whole_at(i, 4);
    }
    gbt_column columns[] = {{&units->level, GBT_U8, sizeof *units},
                            {&units->speed, GBT_F64, sizeof *units},
                            {&units->health, GBT_I16, sizeof *units},
                            {&units->range, GBT_F32, sizeof *units},
                            {scores, GBT_I64, sizeof *scores}};
    gbt_matrix x = gbt_columns(columns, ROWS, COLUMNS);
    x.missing = MISSING_MARK;
    check_same_as_plain(x);
}

static void data_outlives_its_list_of_columns(void) {
    gbt_column columns[COLUMNS];
    for (size_t i = 0; i < COLUMNS; i++) {
        columns[i] = (gbt_column){&plain[0][i], GBT_F32, sizeof plain[0]};
    }
    gbt_data *data = gbt_data_create(gbt_columns(columns, ROWS, COLUMNS), labels, NULL, NULL);
    columns[1] = columns[0];
    gbt_model *model = trained("num_round=2", data);
    gbt_model *expected = train_on(gbt_dense(&plain[0][0], ROWS, COLUMNS), "num_round=2");
    CHECK(same_bytes(model, expected));
    gbt_model_free(expected);
    gbt_model_free(model);
    gbt_data_free(data);
}

/* Starts at entry 3, as a slice of a larger matrix would, and stores some of the missing values. */
static gbt_matrix sparse_copy(bool by_rows, gbt_type index_type, gbt_type type) {
    static int64_t starts[ROWS + 1];
    static int64_t indices[VALUES + 3];
    static int64_t values[VALUES + 3];
    size_t lines = by_rows ? ROWS : COLUMNS;
    size_t count = 3;
    for (size_t line = 0; line <= lines; line++) {
        store((char *)starts + line * type_sizes[index_type], index_type, (int)count);
        for (size_t i = 0; line < lines && i < VALUES / lines; i++) {
            int whole = by_rows ? whole_at(line, i) : whole_at(i, line);
            if (whole != MISSING_MARK || (line + i) % 7 == 1) {
                store((char *)indices + count * type_sizes[index_type], index_type, (int)i);
                store((char *)values + count++ * type_sizes[type], type, whole);
            }
        }
    }
    gbt_sparse arrays = {starts, index_type, indices, index_type, values, type};
    gbt_matrix x = by_rows ? gbt_csr(arrays, ROWS, COLUMNS) : gbt_csc(arrays, ROWS, COLUMNS);
    x.missing = MISSING_MARK;
    return x;
}

static void what_a_sparse_matrix_leaves_out_is_missing(void) {
    for (int by_rows = 0; by_rows < 2; by_rows++) {
        check_same_as_plain(sparse_copy(by_rows, GBT_I32, GBT_F32));
        check_same_as_plain(sparse_copy(by_rows, GBT_U64, GBT_F64));
        gbt_matrix x = sparse_copy(by_rows, GBT_U16, GBT_U8);
        check_same_as_plain_with(x, "num_round=2 tree_method=exact");
        check_same_as_plain_with(x, "num_round=2 tree_method=approx");
        check_same_as_plain_with(x, "num_round=2 booster=gblinear");
    }
}

static double last_cv_score(gbt_matrix x) {
    gbt_params params = params_from("num_round=2");
    gbt_data *data = gbt_data_create(x, labels, NULL, NULL);
    gbt_cv *cv = gbt_cross_validate(&params, data, NULL, NULL);
    double score = CHECK(cv) ? gbt_cv_progress(cv).scores[1].value : NAN;
    gbt_cv_free(cv);
    gbt_data_free(data);
    return score;
}

static void folds_of_a_sparse_matrix_score_alike(void) {
    double dense = last_cv_score(gbt_dense(&plain[0][0], ROWS, COLUMNS));
    CHECK_NEAR(last_cv_score(sparse_copy(true, GBT_I32, GBT_F64)), dense, 0);
    CHECK_NEAR(last_cv_score(sparse_copy(false, GBT_I32, GBT_F64)), dense, 0);
}

/* The second of two values, as training read it: it becomes the threshold between them. */
static float as_read(const void *pair, gbt_type type, double missing) {
    gbt_matrix x = gbt_strided(pair, type, 2, 1, (ptrdiff_t)type_sizes[type], 0);
    x.missing = missing;
    gbt_data *data = gbt_data_create(x, (const float[]){0, 1}, NULL, NULL);
    gbt_model *model = trained("num_round=1", data);
    float threshold = gbt_model_node(model, 0, 0).threshold;
    gbt_model_free(model);
    gbt_data_free(data);
    return threshold;
}

static void values_round_once_to_the_nearest_float(void) {
    CHECK_NEAR(as_read((uint16_t[]){0, 0x0001}, GBT_F16, NAN), 0x1p-24, 0);
    CHECK_NEAR(as_read((uint16_t[]){0, 0x7bff}, GBT_F16, NAN), 65504, 0);
    CHECK_NEAR(as_read((uint16_t[]){0xc400, 0xb555}, GBT_F16, NAN), -0x1.554p-2, 0);
    CHECK_NEAR(as_read((int8_t[]){-128, -127}, GBT_I8, NAN), -127, 0);
    CHECK_NEAR(as_read((uint32_t[]){0, UINT32_MAX}, GBT_U32, NAN), 0x1p32, 0);
    CHECK_NEAR(as_read((uint64_t[]){0, UINT64_MAX}, GBT_U64, NAN), 0x1p64, 0);
    /* By way of a double, this would round down to a tie, and then to 2^60. */
    CHECK_NEAR(as_read((int64_t[]){0, (1LL << 60) + (1LL << 36) + 1}, GBT_I64, NAN), 0x1.000002p60,
               0);
    /* It rounds to the same float as the missing value, but is not that value. */
    CHECK_NEAR(as_read((int32_t[]){0, INT32_MAX - 1}, GBT_I32, INT32_MAX), 0x1p31, 0);
}

static gbt_error refusal_of(gbt_matrix x) {
    gbt_error error;
    CHECK(!gbt_data_create(x, labels, NULL, &error));
    return error;
}

static gbt_error refusal_of_csr(const int32_t *starts, const int32_t *indices) {
    return refusal_of(
        gbt_csr((gbt_sparse){starts, GBT_I32, indices, GBT_I32, labels, GBT_F32}, 2, 3));
}

static void a_malformed_matrix_is_refused(void) {
    const int32_t starts[] = {0, 1, 3};
    gbt_error error = refusal_of_csr(starts, (int32_t[]){0, 1, 3});
    CHECK_ERROR(error, GBT_ERROR_DATA, "sparse row 1 has index 3, not one below 3");
    error = refusal_of_csr(starts, (int32_t[]){-1, 1, 2});
    CHECK_ERROR(error, GBT_ERROR_DATA, "sparse row 0 has index -1");
    error = refusal_of_csr(starts, (int32_t[]){0, 1, 1});
    CHECK_ERROR(error, GBT_ERROR_DATA, "index 1 after 1; sort");
    error = refusal_of_csr((int32_t[]){0, 2, 1}, (int32_t[]){0, 1});
    CHECK_ERROR(error, GBT_ERROR_DATA, "sparse row 1 runs from entry 2 to 1");
    error = refusal_of_csr(starts, NULL);
    CHECK_ERROR(error, GBT_ERROR_ARGUMENT, "indices pointer is null");
    error =
        refusal_of(gbt_csc((gbt_sparse){starts, GBT_F32, starts, GBT_I32, labels, GBT_F32}, 2, 2));
    CHECK_ERROR(error, GBT_ERROR_ARGUMENT, "integer types");
    error = refusal_of(gbt_columns((gbt_column[]){{labels, GBT_F32, 4}, {NULL, GBT_F32, 4}}, 2, 2));
    CHECK_ERROR(error, GBT_ERROR_ARGUMENT, "column 1 of the matrix has a null pointer");
    error = refusal_of(gbt_strided(labels, (gbt_type)(GBT_U64 + 1), 2, 1, 4, 4));
    CHECK_ERROR(error, GBT_ERROR_ARGUMENT, "type");
}

int main(void) {
    fill_table();
    RUN(every_type_by_rows_by_columns_and_backwards);
    RUN(floats_in_padded_rows_are_used_in_place);
    RUN(an_array_of_structs_is_a_table);
    RUN(data_outlives_its_list_of_columns);
    RUN(what_a_sparse_matrix_leaves_out_is_missing);
    RUN(folds_of_a_sparse_matrix_score_alike);
    RUN(values_round_once_to_the_nearest_float);
    RUN(a_malformed_matrix_is_refused);
    return test_status();
}
