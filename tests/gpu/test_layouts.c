/* Sparse matrices, and matrices in the GPU's own memory, train as plain floats do on the CPU. */

#include "both_devices.h"
#include "device_memory.h"
#include "random_model.h"

#include "gbt_device.h"

#include <stdio.h>

#define SHORT_RUN "num_round=3 max_depth=4 max_bin=16 objective=reg:logistic"

static const gbt_device first_gpu = {GBT_GPU, 0};

/* Trains and validates on `plain` on the CPU, and on `other` on the GPU. */
static void check_same_as_plain(const char *settings, gbt_matrix plain, gbt_matrix other,
                                const float *labels, const gbt_data_options *options) {
    training_run runs[2];
    gbt_data *data[4];
    for (size_t i = 0; i < 2; i++) {
        data[i] = gbt_data_create(i == 0 ? plain : other, labels, options, NULL);
        data[2 + i] = gbt_data_create(i == 0 ? plain : other, labels, options, NULL);
        runs[i] = (training_run){params_from(settings), data[i], data[2 + i], NULL};
    }
    runs[1].params.device = first_gpu;
    check_same_runs(runs[0], runs[1]);
    for (size_t i = 0; i < 4; i++) {
        gbt_data_free(data[i]);
    }
}

enum {
    SPARSE_COLUMNS = 90,
    CATEGORICAL_COLUMN = 2,
    EMPTY_COLUMN = 50
};

typedef struct sparse_table {
    size_t rows;
    float *dense, *labels, *weights;
    uint32_t *starts, *indices;
    float *values;
} sparse_table;

/* Column 0 is nearly full and the later ones ever rarer. Some rows are empty, one is full, and some
 * stored values are NaN. */
static void fill_sparse_row(sparse_table *table, size_t row) {
    uint32_t entry = table->starts[row];
    float sum = 0;
    for (uint32_t column = 0; column < SPARSE_COLUMNS; column++) {
        uint64_t rng_key = gbti_draw(row, column);
        bool stored = row == 7 || (row % 13 > 0 && gbti_draw_below(rng_key, 0, column + 1) == 0);
        float value = (float)gbti_draw_below(rng_key, 1, column % 3 == 0 ? 1000 : 9);
        value =
            stored && column != EMPTY_COLUMN && gbti_draw_below(rng_key, 2, 9) > 0 ? value : NAN;
        table->dense[row * SPARSE_COLUMNS + column] = value;
        sum += value > 4 ? 1.0f : 0.0f;
        if (stored) {
            table->indices[entry] = column;
            table->values[entry++] = value;
        }
    }
    table->starts[row + 1] = entry;
    table->labels[row] = sum / (sum + 2);
    table->weights[row] = (float)(row % 4);
}

/* How the GPU is given the table. */
enum {
    WEIGHTED = 1,
    BY_COLUMNS = 2,
    ON_DEVICE = 4
};

static void check_sparse(const char *settings, int form) {
    size_t rows = GPU_ROWS(500);
    size_t size = rows * SPARSE_COLUMNS;
    float *floats = malloc(2 * (size + rows) * sizeof(float));
    uint32_t *words = calloc(rows + 1 + size, sizeof(uint32_t));
    sparse_table table = {.rows = rows,
                          .dense = floats,
                          .values = floats + size,
                          .labels = floats + 2 * size,
                          .weights = floats + 2 * size + rows,
                          .starts = words,
                          .indices = words + rows + 1};
    for (size_t row = 0; row < rows; row++) {
        fill_sparse_row(&table, row);
    }
    CHECK(table.starts[rows] < size / 8); /* or the GPU would make it dense */
    gbt_feature features[SPARSE_COLUMNS] = {[CATEGORICAL_COLUMN] = {.kind = GBT_CATEGORICAL}};
    gbt_data_options options = {.features = features,
                                .weights = form & WEIGHTED ? table.weights : NULL};
    gbt_sparse arrays = {table.starts, GBT_U32, table.indices, GBT_U32, table.values, GBT_F32};
    gbt_matrix by_columns = sparse_rows(table.dense, rows, SPARSE_COLUMNS, GBT_LAYOUT_CSC);
    gbt_matrix x = form & BY_COLUMNS ? by_columns : gbt_csr(arrays, rows, SPARSE_COLUMNS);
    x = form & ON_DEVICE ? device_copy_of_sparse(x) : x;
    check_same_as_plain(settings, gbt_dense(table.dense, rows, SPARSE_COLUMNS), x, table.labels,
                        &options);
    if (form & ON_DEVICE) {
        device_free_matrix(x);
    }
    free((void *)by_columns.starts);
    free(floats);
    free(words);
}

static void sparse_rows_and_columns(void) {
    check_sparse(SHORT_RUN, 0);
    check_sparse(SHORT_RUN " max_bin=300", WEIGHTED | BY_COLUMNS);
}

/* The GPU makes it dense, a window at a time. */
static void sparse_columns_that_are_nearly_full(void) {
    sample_table table = sample_table_make(GPU_ROWS(300), 1);
    gbt_matrix plain = sample_matrix(&table);
    gbt_matrix by_columns = sparse_rows(table.values, plain.rows, plain.columns, GBT_LAYOUT_CSC);
    check_same_as_plain(SHORT_RUN, plain, by_columns, table.flags, NULL);
    free((void *)by_columns.starts);
    sample_table_free(table);
}

static void sparse_rows_and_columns_on_the_device(void) {
    check_sparse(SHORT_RUN, ON_DEVICE);
    check_sparse(SHORT_RUN " rate_drop=0.5", ON_DEVICE | BY_COLUMNS);
}

/* The later rows of a matrix, whose first start is not 0. */
static void a_sparse_matrix_on_the_device_is_checked(void) {
    const uint32_t starts[] = {0, 2, 1, 3, 4, 6};
    const uint32_t indices[] = {9, 0, 1, 1, 1, 1};
    const float values[] = {9, 1, 2, 3, 4, 5};
    gbt_matrix x = device_copy_of_sparse(
        gbt_csr((gbt_sparse){starts, GBT_U32, indices, GBT_U32, values, GBT_F32}, 5, 2));
    gbt_error error;
    CHECK(!gbt_data_create(x, values, NULL, &error));
    CHECK_ERROR(error, GBT_ERROR_DATA, "sparse row 1 runs from entry 2 to 1");
    gbt_matrix later = x;
    later.starts = (const uint32_t *)x.starts + 2;
    later.rows = 3;
    CHECK(!gbt_data_create(later, values, NULL, &error));
    CHECK_ERROR(error, GBT_ERROR_DATA, "sparse row 2 has index 1 after 1");
    later.rows = 2;
    check_same_as_plain("num_round=1", gbt_dense((const float[]){1, 2, NAN, 3}, 2, 2), later,
                        values, NULL);
    later.indices = indices;
    CHECK(!gbt_data_create(later, values, NULL, &error));
    CHECK_ERROR(error, GBT_ERROR_ARGUMENT, "its indices are not in that memory");
    device_free_matrix(x);
}

/* Some pages stay on the device, and some of the groups in them are sparse. */
static void sparse_rows_in_pages(void) {
    char settings[128];
    snprintf(settings, sizeof settings, SHORT_RUN " max_bin=300 device_bin_bytes=%zu",
             GPU_ROWS(8000));
    check_sparse(settings, WEIGHTED);
}

static void sparse_rows_whose_values_are_needed_again(void) {
    check_sparse(SHORT_RUN " rate_drop=0.5", 0);
    check_sparse(SHORT_RUN " tree_method=approx", WEIGHTED);
}

static void floats_on_the_device(void) {
    sample_table table = sample_table_make(GPU_ROWS(400), 1);
    void *values = device_copy_of(table.values, table.rows * SAMPLE_COLUMNS * sizeof(float));
    gbt_matrix x = gbt_dense(values, table.rows, SAMPLE_COLUMNS);
    x.device = first_gpu;
    gbt_data_options options = {.features = sample_features()};
    check_same_as_plain(SHORT_RUN " rate_drop=0.5", sample_matrix(&table), x, table.flags,
                        &options);
    device_free(values);
    sample_table_free(table);
}

/* Every type reads the same random bytes, at odd addresses and backwards. */
static void every_type_on_the_device(void) {
    enum {
        TYPES = GBT_U64 + 1,
        STRIDE = 11
    };
    sample_table table = sample_table_make(GPU_ROWS(300), 1);
    size_t size = table.rows * STRIDE;
    unsigned char *bytes = malloc(size);
    for (size_t i = 0; i < size; i++) {
        /* With this bit clear in every byte, no float of any width is infinite or too large. */
        bytes[i] = (unsigned char)(gbti_draw(5, i) & ~0x40u);
    }
    unsigned char *copy = device_copy_of(bytes, size);
    gbt_column on_host[TYPES];
    gbt_column on_device[TYPES];
    for (size_t type = 0; type < TYPES; type++) {
        on_host[type] = (gbt_column){bytes + size - STRIDE + type % 3, (gbt_type)type, -STRIDE};
        on_device[type] = (gbt_column){copy + size - STRIDE + type % 3, (gbt_type)type, -STRIDE};
    }
    gbt_matrix plain = gbt_columns(on_host, table.rows, TYPES);
    gbt_matrix other = gbt_columns(on_device, table.rows, TYPES);
    plain.missing = other.missing = 3;
    other.device = first_gpu;
    check_same_as_plain(SHORT_RUN " max_depth=7", plain, other, table.flags, NULL);
    device_free(copy);
    free(bytes);
    sample_table_free(table);
}

static gbt_data *data_on_device(const float *values, size_t rows) {
    static const float labels[] = {0, 1, 0};
    gbt_matrix x = gbt_dense(values, rows, 2);
    x.device = first_gpu;
    return gbt_data_create(x, labels, NULL, NULL);
}

static void a_bad_value_on_the_device_is_named(void) {
    const float values[] = {1, 2, 3, -INFINITY, INFINITY, 6};
    float *copy = device_copy_of(values, sizeof values);
    gbt_data *good = data_on_device(copy, 1);
    gbt_data *bad = data_on_device(copy, 3);
    gbt_error error = refusal("device=gpu", bad, NULL);
    CHECK_ERROR(error, GBT_ERROR_DATA, "row 1, column 1 is -inf");
    gbt_valid_set valid = {"held out", bad};
    error = refusal("device=gpu", good, &(gbt_trainer_options){.valid = &valid, .valid_count = 1});
    CHECK_ERROR(error, GBT_ERROR_DATA, "\"held out\": row 1, column 1 is -inf");
    gbt_data_free(good);
    gbt_data_free(bad);
    device_free(copy);
}

static void memory_is_read_only_where_it_is(void) {
    const float values[] = {1, 2, 3, 4, 5, 6};
    float *copy = device_copy_of(values, sizeof values);
    gbt_data *data = data_on_device(copy, 3);
    gbt_data *mislabelled = data_on_device(values, 3);
    gbt_error error = refusal("device=gpu", mislabelled, NULL);
    CHECK_ERROR(error, GBT_ERROR_ARGUMENT, "its values are not in that memory");
    error = refusal("device=cpu", data, NULL);
    CHECK_ERROR(error, GBT_ERROR_UNSUPPORTED, "in the memory of GPU 0");
    error = refusal("device=gpu:1", data, NULL);
    CHECK_ERROR(error, GBT_ERROR_UNSUPPORTED, "in the memory of GPU 0");
    error = refusal("device=gpu device_bin_bytes=1", data, NULL);
    CHECK_ERROR(error, GBT_ERROR_UNSUPPORTED, "must be paged");
    gbt_params params = params_from("device=gpu");
    CHECK(!gbt_cross_validate(&params, data, &(gbt_cv_options){.folds = 2}, &error));
    CHECK_ERROR(error, GBT_ERROR_UNSUPPORTED, "in the memory of GPU 0");

    gbt_data_bin(data, NULL, &error);
    CHECK_ERROR(error, GBT_ERROR_UNSUPPORTED, "in the memory of GPU 0");
    gbt_data_free(data);
    gbt_data_free(mislabelled);
    device_free(copy);
}

int main(void) {
    RUN(sparse_rows_and_columns);
    RUN(sparse_columns_that_are_nearly_full);
    RUN(sparse_rows_and_columns_on_the_device);
    RUN(a_sparse_matrix_on_the_device_is_checked);
    RUN(sparse_rows_in_pages);
    RUN(sparse_rows_whose_values_are_needed_again);
    RUN(floats_on_the_device);
    RUN(every_type_on_the_device);
    RUN(a_bad_value_on_the_device_is_named);
    RUN(memory_is_read_only_where_it_is);
    return test_status();
}
