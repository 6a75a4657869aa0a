/* A subset of raw data is the data that its rows would make. */
#include "random_model.h"
#include "training.h"

#include <stdlib.h>
#include <string.h>

enum {
    ROWS = 200,
    PICKED = 100,
    VALUES = ROWS * SAMPLE_COLUMNS
};

static sample_table table, picked;
static size_t rows[PICKED];
static gbt_error error;

/* Whole queries, out of order. Each is read backwards, and has its last row twice. */
static void pick_rows(void) {
    picked = sample_table_make(PICKED, 1);
    for (size_t i = 0; i < PICKED; i++) {
        size_t query = (i / SAMPLE_ROWS_PER_QUERY * 7 + 3) % (ROWS / SAMPLE_ROWS_PER_QUERY);
        size_t place = i % SAMPLE_ROWS_PER_QUERY;
        rows[i] = (query + 1) * SAMPLE_ROWS_PER_QUERY - (place > 0 ? place : 1);
        memcpy(picked.values + i * SAMPLE_COLUMNS, table.values + rows[i] * SAMPLE_COLUMNS,
               SAMPLE_COLUMNS * sizeof(float));
        picked.targets[i] = table.targets[rows[i]];
        picked.amounts[i] = table.amounts[rows[i]];
        picked.classes[i] = table.classes[rows[i]];
        picked.weights[i] = table.weights[rows[i]];
    }
}

static gbt_data *described(gbt_matrix x, const sample_table *of, bool ranks) {
    static const gbt_attribute note = {"source", "survey"};
    static const float feature_weights[SAMPLE_COLUMNS] = {9, 1, 1, 1, 1, 1, 1, 1, 1};
    gbt_data_options options = {.features = sample_features(), .feature_weights = feature_weights};
    options.attributes = &note;
    options.attribute_count = 1;
    options.base_margin = of->targets;
    options.query_ids = ranks ? of->query_ids : NULL;
    options.weights = ranks ? NULL : of->weights;
    x.missing = 2;
    return gbt_data_create(x, ranks ? of->classes : of->amounts, &options, NULL);
}

static void check_subset_of(gbt_matrix x) {
    static const char *const settings[] = {"num_round=2 colsample_bynode=0.5",
                                           "num_round=2 objective=rank:ndcg"};
    for (int ranks = 0; ranks < 2; ranks++) {
        gbt_data *whole = described(x, &table, ranks);
        gbt_data *subset = gbt_data_subset(whole, rows, PICKED, NULL, &error);
        gbt_data_free(whole);
        gbt_data *plain = described(sample_matrix(&picked), &picked, ranks);
        gbt_model *want = trained(settings[ranks], plain);
        gbt_model *got = trained(settings[ranks], subset);
        CHECK(same_bytes(want, got) && gbt_model_attribute(got, "source"));
        gbt_model_free(want);
        gbt_model_free(got);
        gbt_data_free(plain);
        gbt_data_free(subset);
    }
}

static void every_layout_has_the_same_subset(void) {
    static double by_columns[VALUES];
    gbt_column columns[SAMPLE_COLUMNS];
    for (size_t i = 0; i < VALUES; i++) {
        by_columns[i % SAMPLE_COLUMNS * ROWS + i / SAMPLE_COLUMNS] = table.values[i];
    }
    for (size_t f = 0; f < SAMPLE_COLUMNS; f++) {
        gbt_column floats = {table.values + f, GBT_F32, SAMPLE_COLUMNS * sizeof(float)};
        gbt_column doubles = {by_columns + f * ROWS, GBT_F64, sizeof(double)};
        columns[f] = f % 2 ? floats : doubles;
    }
    columns[SAMPLE_CONSTANT].stride = GBT_CONSTANT_STRIDE;
    check_subset_of(sample_matrix(&table));
    check_subset_of(gbt_strided(by_columns, GBT_F64, ROWS, SAMPLE_COLUMNS, 8, 8 * ROWS));
    check_subset_of(gbt_columns(columns, ROWS, SAMPLE_COLUMNS));
    for (int layout = GBT_LAYOUT_CSR; layout <= GBT_LAYOUT_CSC; layout++) {
        gbt_matrix x = sparse_rows(table.values, ROWS, SAMPLE_COLUMNS, (gbt_layout)layout);
        check_subset_of(x);
        free((void *)x.starts);
    }
}

/* Returns 0 up to 1.00000001, and 4 above it. No float tells those values apart from 1. */
static gbt_model *model_that_compares_doubles(void) {
    static const char text[] =
        "tree\nversion=v4\nnum_class=1\nnum_tree_per_iteration=1\nlabel_index=0\n"
        "max_feature_idx=0\nobjective=regression\nfeature_names=x\nfeature_infos=none\n\n"
        "Tree=0\nnum_leaves=2\nnum_cat=0\nsplit_feature=0\nsplit_gain=1\nthreshold=1.00000001\n"
        "decision_type=2\nleft_child=-1\nright_child=-2\nleaf_value=0 4\nleaf_weight=1 1\n"
        "leaf_count=1 1\ninternal_value=0\ninternal_weight=2\ninternal_count=2\nshrinkage=1\n\n"
        "end of trees\n";
    gbt_model *model = gbt_model_load_memory(text, sizeof text - 1, NULL, &error);
    CHECK_OK(error);
    return model;
}

static void check_exact_subset(const gbt_model *model, gbt_matrix x) {
    const float labels[] = {0, 4, 0};
    const size_t picks[] = {1, 0, 2};
    gbt_data *whole = gbt_data_create(x, labels, NULL, NULL);
    gbt_data *subset = gbt_data_subset(whole, picks, 3, NULL, NULL);
    gbt_evaluation score = {.value = -1};
    CHECK(gbt_evaluate(model, subset, NULL, NULL, &score, NULL) == GBT_OK && score.value == 0);
    gbt_data_free(subset);
    gbt_data_free(whole);
}

/* The two structs of Arrow's C data interface, which the user's Arrow library declares. */
struct ArrowSchema {
    const char *format, *name, *metadata;
    int64_t flags, n_children;
    struct ArrowSchema **children, *dictionary;
    void (*release)(struct ArrowSchema *);
    void *private_data;
};

struct ArrowArray {
    int64_t length, null_count, offset, n_buffers, n_children;
    const void **buffers;
    struct ArrowArray **children, *dictionary;
    void (*release)(struct ArrowArray *);
    void *private_data;
};

static void release_schema(struct ArrowSchema *schema) {
    schema->release = NULL;
}

static void release_array(struct ArrowArray *array) {
    array->release = NULL;
}

/* The last row is null, over a value that would go right. */
static void check_exact_arrow_subset(const gbt_model *model) {
    const double values[] = {1.000000005, 1.00000002, 7};
    const uint8_t valid = 3;
    const void *buffers[] = {&valid, values};
    const void *no_nulls[] = {NULL};
    struct ArrowSchema field = {.format = "g", .name = "x", .release = release_schema};
    struct ArrowArray column = {.length = 3, .null_count = 1, .n_buffers = 2, .buffers = buffers};
    column.release = release_array;
    struct ArrowSchema *fields = &field;
    struct ArrowArray *columns = &column;
    struct ArrowSchema schema = {.format = "+s", .n_children = 1, .children = &fields};
    struct ArrowArray batch = {.length = 3, .n_buffers = 1, .buffers = no_nulls, .n_children = 1};
    batch.children = &columns;
    schema.release = release_schema;
    batch.release = release_array;
    gbt_table *arrow =
        gbt_table_from_arrow(&schema, &batch, 1, &(gbt_table_options){.features_only = 1}, &error);
    CHECK_OK(error);
    CHECK(gbt_table_describe(arrow).x.layout == GBT_LAYOUT_ARROW);
    check_exact_subset(model, gbt_table_describe(arrow).x);
    gbt_table_free(arrow);
}

static void doubles_stay_exact(void) {
    const double values[] = {1.000000005, 1.00000002, 0};
    const int starts[] = {0, 2};
    const int indices[] = {0, 1};
    gbt_column column = {values, GBT_F64, sizeof(double)};
    gbt_model *model = model_that_compares_doubles();
    check_exact_subset(model, gbt_strided(values, GBT_F64, 3, 1, 8, 8));
    check_exact_subset(model, gbt_columns(&column, 3, 1));
    check_exact_subset(
        model, gbt_csc((gbt_sparse){starts, GBT_I32, indices, GBT_I32, values, GBT_F64}, 3, 1));
    check_exact_arrow_subset(model);
    gbt_model_free(model);
}

static void bad_lists_of_rows_are_refused(void) {
    const size_t parted[] = {0, 25, 1};
    const size_t beyond[] = {0, ROWS};
    gbt_data *data = labelled_in_queries(&table, table.classes);
    CHECK(!gbt_data_subset(data, parted, 3, NULL, &error));
    CHECK_ERROR(error, GBT_ERROR_DATA, "row 2 returns to query 0");
    CHECK(!gbt_data_subset(data, beyond, 2, NULL, &error));
    CHECK_ERROR(error, GBT_ERROR_ARGUMENT, "item 1 of the list is row 200, but the data has 200");
    CHECK(!gbt_data_subset(data, beyond, 0, NULL, &error));
    CHECK_ERROR(error, GBT_ERROR_ARGUMENT, "0 rows");
    CHECK(!gbt_data_subset(data, NULL, 1, NULL, &error));
    CHECK_ERROR(error, GBT_ERROR_ARGUMENT, "the list of rows is null");
    CHECK(!gbt_data_subset(NULL, beyond, 1, NULL, NULL));
    gbt_data_free(data);
}

int main(void) {
    table = sample_table_make(ROWS, 1);
    pick_rows();
    RUN(every_layout_has_the_same_subset);
    RUN(doubles_stay_exact);
    RUN(bad_lists_of_rows_are_refused);
    sample_table_free(picked);
    sample_table_free(table);
    return test_status();
}
