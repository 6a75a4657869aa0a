/* The CPU back end against the reference grower. The size thresholds are shrunk, so that a few
 * hundred rows make many groups, chunks and pieces, and use up the histogram cache. */
#ifndef GBTI_TINY_SIZES
#define GBTI_TINY_SIZES
#endif
#define GBT_IMPLEMENTATION
#define GBT_STATIC
#include "check.h"
#include "sample_table.h"
#include "checked_training.h"

static gbt_data *data_of(gbt_matrix x, const float *labels, const gbt_feature *features,
                         const float *weights) {
    gbt_data_options options;
    memset(&options, 0, sizeof options);
    options.features = features;
    options.weights = weights;
    gbt_error error;
    gbt_data *data = gbt_data_create(x, labels, &options, &error);
    CHECK_OK(error);
    return data;
}

static void train_on(const char *settings, const sample_table *table, const float *labels,
                     const float *weights) {
    gbt_matrix x = gbt_dense(table->values, table->rows, SAMPLE_COLUMNS);
    gbt_data *data = data_of(x, labels, sample_features(), weights);
    train_checked(settings, NULL, data);
    gbt_data_free(data);
}

static void every_kind_of_column(void) {
    sample_table table = sample_table_make(400, 1);
    train_on("num_round=2 max_depth=4", &table, table.targets, NULL);
    CHECK(seen.max_depth == 4 && seen.categorical_splits > 0 && seen.missing_lefts > 0);
    CHECK(seen.sliced);
    train_on("num_round=3 max_bin=16 objective=binary:logistic", &table, table.flags,
             table.weights);
    CHECK(seen.splits > 10 && !seen.sliced);
    train_on("num_round=2 max_bin=7 objective=multi:softprob", &table, table.classes, NULL);
    CHECK(seen.splits > 40);
    sample_table_free(table);
}

static void every_regulariser(void) {
    static const char *const settings[] = {
        "num_round=3 max_bin=32 alpha=20",
        "num_round=3 max_bin=32 max_delta_step=2",
        "num_round=3 max_bin=32 gamma=30 lambda=25",
        "num_round=3 max_bin=32 min_child_weight=33.25",
        "num_round=2 max_bin=32 lambda=0 min_child_weight=0",
        "num_round=2 max_bin=2 max_cat_to_onehot=64",
        "num_round=2 max_bin=2 max_cat_to_onehot=1 max_cat_threshold=3",
    };
    sample_table table = sample_table_make(300, 2);
    for (size_t i = 0; i < GBTI_COUNT_OF(settings); i++) {
        train_on(settings[i], &table, table.targets, table.weights);
        CHECK(seen.splits > 6);
    }
    sample_table_free(table);
}

static const char *const ways_of_growing[] = {
    "max_leaves=11",
    "max_leaves=14 max_depth=0 grow_policy=lossguide",
    "max_depth=4 grow_policy=lossguide",
    "subsample=0.6",
    "subsample=0.4 sampling_method=gradient_based max_leaves=9",
    "colsample_bytree=0.6",
    "colsample_bylevel=0.7 colsample_bynode=0.6",
    "colsample_bytree=0.9 colsample_bynode=0.5 interaction_constraints=[[0,1,3],[0,2,8],[3,8]]",
    "monotone_constraints=(1,-1,1,-1) alpha=0.5 max_delta_step=3",
    "max_cat_to_onehot=1 max_cat_threshold=5 lambda=0 min_child_weight=0 max_depth=4",
};

/* Each way, with scalar leaves and then with vectors. */
static void grow_in_every_way(gbt_matrix x, const gbt_feature *features,
                              const sample_table *table) {
    for (int vectors = 0; vectors < 2; vectors++) {
        gbt_data *data =
            data_of(x, vectors ? table->classes : table->targets, features, table->weights);
        for (size_t i = 0; i < GBTI_COUNT_OF(ways_of_growing); i++) {
            char settings[256];
            gbti_format(settings, sizeof settings, "num_round=2 max_bin=12 max_depth=5 %s %s",
                        ways_of_growing[i],
                        vectors ? "objective=multi:softprob multi_strategy=multi_output_tree" : "");
            train_checked(settings, NULL, data);
            CHECK(seen.splits > 6);
        }
        gbt_data_free(data);
    }
}

static void every_way_of_growing(void) {
    sample_table table = sample_table_make(250, 6);
    grow_in_every_way(sample_matrix(&table), sample_features(), &table);
    train_on("num_round=3 max_bin=9 tree_method=approx objective=binary:logistic", &table,
             table.flags, NULL);
    train_on("num_round=2 max_leaves=1", &table, table.targets, NULL);
    CHECK(seen.max_nodes == 1);
    sample_table_free(table);
}

enum {
    SPARSE_ROWS = 250,
    SPARSE_COLUMNS = 4 * SAMPLE_COLUMNS
};

typedef struct sparse_table {
    sample_table full;
    gbt_feature features[SPARSE_COLUMNS];
    uint32_t starts[SPARSE_ROWS + 1], indices[SPARSE_ROWS * SPARSE_COLUMNS];
    float values[SPARSE_ROWS * SPARSE_COLUMNS];
    gbt_matrix x;
} sparse_table;

/* Copies of the sample's columns, from mostly present to empty. Its own missing values are stored
 * as NaN. */
static sparse_table *make_sparse_table(void) {
    static const uint32_t percent_present[] = {22, 60, 15, 20, 0, 24, 4};
    sparse_table *table = (sparse_table *)calloc(1, sizeof *table);
    table->full = sample_table_make(SPARSE_ROWS, 7);
    uint32_t count = 0;
    for (size_t row = 0; row < SPARSE_ROWS; row++) {
        for (uint32_t column = 0; column < SPARSE_COLUMNS; column++) {
            table->features[column].kind = sample_features()[column % SAMPLE_COLUMNS].kind;
            table->indices[count] = column;
            table->values[count] =
                table->full.values[row * SAMPLE_COLUMNS + column % SAMPLE_COLUMNS];
            count += gbti_draw_below(column, row, 100) < percent_present[column % 7];
        }
        table->starts[row + 1] = count;
    }
    gbt_sparse arrays = {table->starts, GBT_U32, table->indices, GBT_U32, table->values, GBT_F32};
    table->x = gbt_csr(arrays, SPARSE_ROWS, SPARSE_COLUMNS);
    return table;
}

/* One hessian in four is 0, although its gradient is not. */
static int some_zero_hessians(void *user, const gbt_margins *at, float *gradients,
                              float *hessians) {
    (void)user;
    for (size_t i = 0; i < at->rows * at->outputs; i++) {
        gradients[i] = at->margins[i] - at->labels[i / at->outputs] + gbti_draw_fraction(1, i);
        hessians[i] = (float)gbti_draw_below(2, i, 4) / 2;
    }
    return 0;
}

static void sparse_matrices(void) {
    sparse_table *table = make_sparse_table();
    grow_in_every_way(table->x, table->features, &table->full);
    gbt_data *data = data_of(table->x, table->full.classes, table->features, NULL);
    train_checked("num_round=2 min_child_weight=3 max_depth=5", NULL, data);
    CHECK(seen.splits_by_storage[GBTI_SPARSE] > 5 && seen.splits_by_storage[GBTI_ONE_BYTE] > 0);
    CHECK(seen.groups > 3);
    train_checked("num_round=2 max_bin=8", some_zero_hessians, data);
    train_checked("num_round=2 max_bin=8 lambda=0 min_child_weight=0 objective=multi:softprob "
                  "multi_strategy=multi_output_tree",
                  some_zero_hessians, data);
    gbt_data_free(data);
    sample_table_free(table->full);
    free(table);
}

static void unlimited_depth_keeps_few_histograms(void) {
    sample_table table = sample_table_make(500, 3);
    train_on("num_round=1 max_bin=16 max_depth=0 lambda=0", &table, table.targets, NULL);
    CHECK(seen.max_nodes > 900 && seen.histograms == GBTI_MIN_HISTOGRAMS);
    sample_table_free(table);
}

static void bins_of_two_bytes(void) {
    sample_table table = sample_table_make(600, 4);
    for (size_t row = 0; row < table.rows; row++) {
        table.values[row * SAMPLE_COLUMNS + SAMPLE_MANY_KINDS] *= 7;
    }
    train_on("num_round=1 max_bin=300 max_depth=4", &table, table.targets, NULL);
    CHECK(seen.splits_by_storage[GBTI_TWO_BYTES] > 3 && seen.categorical_splits > 0);
    sample_table_free(table);
}

/* Sums of 50 bits and more use the scalar gain bounds, and squares of weights may underflow. */
static void extreme_labels_and_weights(void) {
    static const float factors[] = {1e-3f, 1e10f, 1e15f};
    for (size_t i = 0; i < GBTI_COUNT_OF(factors); i++) {
        sample_table table = sample_table_make(200, 5);
        table.weights[7] = factors[i];
        train_on("num_round=2 max_bin=32", &table, table.targets, table.weights);
        table.targets[9] *= factors[i];
        train_on("num_round=2 max_bin=32", &table, table.targets, NULL);
        train_on("num_round=2 max_bin=32 alpha=3 lambda=0 monotone_constraints=(-1,1,1,-1)", &table,
                 table.targets, table.weights);
        for (size_t row = 0; row < table.rows; row++) {
            table.targets[row] = table.amounts[row] / factors[i] * 1e-6f;
            table.weights[row] = factors[i] * 1e20f;
        }
        train_on("num_round=2 max_bin=32", &table, table.targets, table.weights);
        sample_table_free(table);
    }
}

static void tables_of_few_rows(void) {
    for (size_t rows = 1; rows < 40; rows += rows / 2 + 1) {
        sample_table table = sample_table_make(rows, rows);
        train_on("num_round=2 min_child_weight=0", &table, table.targets, NULL);
        CHECK(seen.splits > 0 || rows == 1);
        sample_table_free(table);
    }
}

/* A histogram of 64 bins, whose hessians span many powers of two and whose weight may be far larger
 * than any gain. */
static void random_histogram(uint64_t seed, gbti_gradient_sum *hist) {
    int64_t weight = (int64_t)(gbti_draw(seed, 0) % 3) * 50;
    for (uint64_t i = 0; i < 64; i++) {
        uint64_t bits = gbti_draw(seed, i + 1);
        hist[i].h = (int64_t)(bits >> 28 >> bits % 40);
        hist[i].g = hist[i].h * weight + (int64_t)(bits % 2001) - 1000;
    }
}

/* Rounding may lower a bound by a tenth of the tolerance. Rounding lambda down may raise it. */
static void vector_gain_bounds_agree_with_the_scalar_ones(void) {
    static const double lambdas[] = {0, 0x1p-40, 0.75, 1, 4097.5, 0x1p24, 0x1p53, 1e30};
    static const double min_hessians[] = {0, 1, 1000.5, 0x1p37};
    gbti_bound_kernel kernel = gbti_choose_bound_kernel(0x1p49);
    for (uint64_t seed = 0; seed < 3200; seed++) {
        _Alignas(64) gbti_gradient_sum hist[64];
        random_histogram(seed, hist);
        gbti_bound_inputs inputs = {gbti_sum_of_bins(hist, 64), lambdas[seed % 8],
                                    min_hessians[seed / 8 % 4], 1, 0};
        inputs.lambda += inputs.min_h == 0 ? 0x1p-40 : 0;
        gbti_gradient_sum nothing = {0, 0};
        double got[64], want[64];
        double highest = kernel(&inputs, nothing, hist, 64, got);
        gbti_gain_bounds_scalar(&inputs, nothing, hist, 64, want);
        for (size_t i = 0; i < 64; i++) {
            CHECK(got[i] >= want[i] * (1 - 1e-7) || got[i] == want[i]);
            CHECK(got[i] <= highest);
            CHECK(want[i] < 0 || inputs.lambda != floor(inputs.lambda) ||
                  got[i] <= want[i] * (1 + 1e-7));
        }
    }
}

/* Mirrored and repeated columns tie exactly, in different groups and on different threads. */
static void ties_go_to_the_lowest_feature(void) {
    enum {
        ROWS = 120,
        COLUMNS = 21
    };
    static float values[ROWS * COLUMNS];
    float labels[ROWS];
    for (size_t row = 0; row < ROWS; row++) {
        for (size_t column = 0; column < COLUMNS; column++) {
            uint32_t draw = gbti_draw_below(column % 3, row, 6);
            values[row * COLUMNS + column] =
                draw == 5 ? gbti_nan() : (float)draw * (column % 2 ? -1.0f : 1.0f);
        }
        labels[row] = (float)gbti_draw_below(9, row, 2);
    }
    gbt_data *data = data_of(gbt_dense(values, ROWS, COLUMNS), labels, NULL, NULL);
    train_checked("num_round=3 base_score=0.5", NULL, data);
    CHECK(seen.splits > 30);
    gbt_data_free(data);
}

enum {
    LONG_ROWS = 140000,
    LONG_COLUMNS = 4
};

/* Continuous; 256 values, of which most are rare; one value more; and continuous but rare. */
static float long_table_value(size_t row, size_t column) {
    if (column == 1 || column == 2) {
        return row % 500 == 0 ? (float)(row / 500 % (255 + column)) : 3;
    }
    return column == 0 || row % 200 == 1 ? gbti_draw_fraction(column, row) : gbti_nan();
}

static void long_columns_are_sampled_unless_they_have_few_values(void) {
    static float values[LONG_ROWS * LONG_COLUMNS];
    static float weights[LONG_ROWS];
    static const uint32_t numeric[LONG_COLUMNS] = {0};
    for (size_t row = 0; row < LONG_ROWS; row++) {
        for (size_t column = 0; column < LONG_COLUMNS; column++) {
            values[row * LONG_COLUMNS + column] = long_table_value(row, column);
        }
        weights[row] = (float)((row + 1) % 100);
    }
    gbt_matrix x = gbt_dense(values, LONG_ROWS, LONG_COLUMNS);
    gbti_heap heap = gbti_heap_make(NULL);
    gbti_context ctx = gbti_make_context(&heap, 2, NULL);
    for (int weighted = 0; weighted < 2; weighted++) {
        gbti_cut_source source = {&x, weighted ? weights : NULL, numeric, 256, 0, 0};
        gbti_host_bins binned;
        if (CHECK(gbti_bin_matrix(&ctx, source, &binned, NULL) == GBT_OK)) {
            check_cuts(&source, &binned.cuts);
            CHECK(binned.features[0].bins == 256 && binned.features[1].bins == 256);
            CHECK(binned.features[2].bins < 256 && binned.features[3].bins == 255);
        }
    }
    gbti_heap_destroy(&heap);
}

#include "sort_and_loops.h"

int main(void) {
    RUN(every_kind_of_column);
    RUN(every_regulariser);
    RUN(every_way_of_growing);
    RUN(sparse_matrices);
    RUN(unlimited_depth_keeps_few_histograms);
    RUN(bins_of_two_bytes);
    RUN(extreme_labels_and_weights);
    RUN(tables_of_few_rows);
    RUN(vector_gain_bounds_agree_with_the_scalar_ones);
    RUN(ties_go_to_the_lowest_feature);
    RUN(long_columns_are_sampled_unless_they_have_few_values);
    RUN(sorting_is_stable);
    RUN(a_loop_visits_each_item_once);
    RUN(an_idle_worker_takes_ranges_from_the_others);
    return test_status();
}
