/* Data that keeps its bins, and the memory that sparse and deep problems take. */
#include "training.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    ROWS = 700,
    VALUES = ROWS * SAMPLE_COLUMNS
};

/* The same values in either layout, which a test may overwrite. */
typedef struct thinned_table {
    float dense[VALUES], entries[VALUES];
    uint32_t starts[ROWS + 1], indices[VALUES];
} thinned_table;

static sample_table table;

/* Every other column keeps one value in five, and the noise none. */
static gbt_matrix thin_out(thinned_table *thinned, bool sparse) {
    uint32_t count = 0;
    thinned->starts[0] = 0;
    for (size_t i = 0; i < VALUES; i++) {
        uint32_t column = (uint32_t)(i % SAMPLE_COLUMNS);
        bool kept = column != SAMPLE_NOISE && (column % 2 == 0 || i % 5 == 0);
        thinned->dense[i] = kept ? table.values[i] : NAN;
        thinned->entries[count] = table.values[i];
        thinned->indices[count] = column;
        count += kept;
        thinned->starts[i / SAMPLE_COLUMNS + 1] = count;
    }
    gbt_sparse arrays = {thinned->starts, GBT_U32,          thinned->indices,
                         GBT_U32,         thinned->entries, GBT_F32};
    return sparse ? gbt_csr(arrays, ROWS, SAMPLE_COLUMNS)
                  : gbt_dense(thinned->dense, ROWS, SAMPLE_COLUMNS);
}

static gbt_data *weighted_data(gbt_matrix x, const gbt_allocator *allocator, gbt_error *error) {
    gbt_data_options options;
    memset(&options, 0, sizeof options);
    options.features = sample_features();
    options.weights = table.weights;
    options.allocator = allocator;
    return gbt_data_create(x, table.targets, &options, error);
}

static void check_same_model(const char *settings, const gbt_data *raw, const gbt_data *binned) {
    gbt_model *want = trained(settings, raw);
    gbt_model *got = trained(settings, binned);
    CHECK(same_bytes(got, want));
    gbt_model_free(want);
    gbt_model_free(got);
}

/* Dropout takes the binned rows through the old trees again in every round. */
static void binned_data_gives_the_same_models_without_its_matrix(void) {
    static thinned_table kept;
    static thinned_table overwritten;
    gbt_data *raw = weighted_data(thin_out(&kept, false), NULL, NULL);
    gbt_params two_bytes = params_from("max_bin=400");
    for (int sparse = 0; sparse < 2; sparse++) {
        gbt_data *usual = weighted_data(thin_out(&overwritten, sparse), NULL, NULL);
        gbt_data *fine = weighted_data(thin_out(&overwritten, sparse), NULL, NULL);
        CHECK(gbt_data_bin(usual, NULL, NULL) == GBT_OK &&
              gbt_data_bin(usual, NULL, NULL) == GBT_OK);
        CHECK(gbt_data_bin(fine, &two_bytes, NULL) == GBT_OK);
        memset(&overwritten, 0x7f, sizeof overwritten);
        check_same_model("num_round=3", raw, usual);
        check_same_model("num_round=3 nthread=3 seed=5 subsample=0.5 max_depth=9", raw, usual);
        check_same_model("num_round=6 rate_drop=0.5", raw, usual);
        check_same_model("num_round=6 rate_drop=0.5 max_bin=400", raw, fine);
        gbt_data_free(usual);
        gbt_data_free(fine);
    }
    gbt_data_free(raw);
}

static void what_needs_values_is_refused_by_name(void) {
    static const char *const updaters[] = {"tree_method=exact", "tree_method=approx",
                                           "booster=gblinear"};
    gbt_data *raw = gbt_data_create(sample_matrix(&table), table.targets, NULL, NULL);
    gbt_data *binned = gbt_data_create(sample_matrix(&table), table.targets, NULL, NULL);
    gbt_model *model = trained("num_round=1 booster=gblinear", raw);
    gbt_params params = params_from("num_round=1 max_bin=64");
    gbt_error error;
    CHECK(gbt_data_bin(binned, NULL, &error) == GBT_OK);
    for (size_t i = 0; i < 3; i++) {
        error = refusal(updaters[i], binned, NULL);
        CHECK_ERROR(error, GBT_ERROR_UNSUPPORTED, updaters[i]);
    }
    error = refusal("max_bin=64", binned, NULL);
    CHECK_ERROR(error, GBT_ERROR_PARAMETER, "max_bin is 64, but the data was binned with 256");
    gbt_data_bin(binned, &params, &error);
    CHECK_ERROR(error, GBT_ERROR_PARAMETER, "binned with 256");
    CHECK(!gbt_bins_create(binned, NULL, &error));
    CHECK_ERROR(error, GBT_ERROR_UNSUPPORTED, "gbt_bins_create needs the raw values");
    gbt_evaluation evaluation;
    gbt_evaluate(model, binned, NULL, NULL, &evaluation, &error);
    CHECK_ERROR(error, GBT_ERROR_UNSUPPORTED, "a linear model needs the raw values");
    gbt_data_bin(NULL, NULL, &error);
    CHECK_ERROR(error, GBT_ERROR_ARGUMENT, "the data is null");
    gbt_model_free(model);
    gbt_data_free(raw);
    gbt_data_free(binned);
}

static void a_bad_value_is_named_and_leaves_the_data_raw(void) {
    static thinned_table thinned;
    gbt_data *data = weighted_data(thin_out(&thinned, false), NULL, NULL);
    gbt_error error;
    thinned.dense[3 * SAMPLE_COLUMNS + SAMPLE_MANY_KINDS] = 0.5f;
    gbt_data_bin(data, NULL, &error);
    CHECK_ERROR(error, GBT_ERROR_DATA, "row 3, column 8");
    thinned.dense[3 * SAMPLE_COLUMNS + SAMPLE_MANY_KINDS] = 1;
    gbt_model_free(trained("num_round=1 tree_method=approx", data));
    gbt_data_free(data);
}

/* Trains one tree within a limit on memory, and returns how many nodes it has. */
static size_t nodes_within(size_t megabytes, const char *settings, gbt_matrix x,
                           const float *labels) {
    gbt_params params = params_from(settings);
    params.allocator.limit = megabytes << 20;
    gbt_error error;
    gbt_data *data = gbt_data_create(x, labels, NULL, NULL);
    gbt_model *model = gbt_train(&params, data, NULL, &error);
    size_t nodes = CHECK_OK(error) ? gbt_model_tree(model, 0).node_count : 0;
    gbt_model_free(model);
    gbt_data_free(data);
    return nodes;
}

/* Stored densely, at a byte for each value, these bins would take 400 MB. */
static void sparse_memory_follows_the_entries(void) {
    enum {
        SIDE = 20000
    };
    static uint32_t starts[SIDE + 1];
    static uint32_t indices[2 * SIDE];
    static float values[2 * SIDE];
    static float labels[SIDE];
    for (uint32_t row = 0; row < SIDE; row++) {
        indices[2 * row] = row % 10;
        indices[2 * row + 1] = 10 + row % (SIDE - 10);
        values[2 * row] = values[2 * row + 1] = (float)(row % 7);
        labels[row] = (float)(row % 10 * (row % 7));
        starts[row + 1] = 2 * row + 2;
    }
    gbt_sparse arrays = {starts, GBT_U32, indices, GBT_U32, values, GBT_F32};
    CHECK(nodes_within(20, "num_round=1 nthread=2", gbt_csr(arrays, SIDE, SIDE), labels) > 20);
}

/* A histogram for each node would take over 150 MB. */
static void an_unlimited_tree_keeps_few_histograms(void) {
    sample_table many = sample_table_make(6000, 2);
    CHECK(nodes_within(8, "num_round=1 nthread=1 max_depth=0 lambda=0", sample_matrix(&many),
                       many.targets) > 11000);
    sample_table_free(many);
}

int main(void) {
    table = sample_table_make(ROWS, 1);
    RUN(binned_data_gives_the_same_models_without_its_matrix);
    RUN(what_needs_values_is_refused_by_name);
    RUN(a_bad_value_is_named_and_leaves_the_data_raw);
    RUN(sparse_memory_follows_the_entries);
    RUN(an_unlimited_tree_keeps_few_histograms);
    sample_table_free(table);
    return test_status();
}
