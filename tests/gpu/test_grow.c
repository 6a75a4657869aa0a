/* The GPU's grower against the CPU's, on tables and trees that reach each special code path. Each
 * case also checks that its trees have the intended shape. */
#include "both_devices.h"
#include "gbt_device.h"

enum {
    MAX_PATTERN = 4
};

typedef struct column_spec {
    uint32_t values; /* how many distinct ones; 0 ends a pattern */
    gbt_feature_kind kind;
    uint32_t missing_every; /* one value in so many is missing; 0 for none */
} column_spec;

/* The columns repeat a pattern. */
typedef struct table_spec {
    size_t rows, columns;
    column_spec pattern[MAX_PATTERN];
    uint32_t classes;           /* 0 for a real label */
    float outlier;              /* if not 0, the label of one row in 50 */
    uint32_t zero_weight_every; /* one row in so many has no weight; 0 for none */
    uint32_t kept_every;        /* if not 0, the table is sparse and keeps one value in so many */
    bool has_feature_weights;
} table_spec;

typedef struct table {
    float *values;
    int32_t *starts, *indices; /* if it is sparse */
    gbt_data *data;
} table;

static const column_spec smooth = {1000000, GBT_NUMERIC, 0};
static const column_spec with_missing = {100, GBT_NUMERIC, 4};
static const column_spec coarse = {3, GBT_NUMERIC, 0};

static column_spec spec_of_column(const table_spec *spec, size_t column) {
    size_t period = 1;
    while (period < MAX_PATTERN && spec->pattern[period].values > 0) {
        period++;
    }
    return spec->pattern[column % period];
}

/* Fills a row, and returns a label from 0 to 1 that depends on every column. */
static float fill_row(const table_spec *spec, size_t row, float *values) {
    float label = 0;
    for (size_t column = 0; column < spec->columns; column++) {
        column_spec this_column = spec_of_column(spec, column);
        uint64_t rng_key = gbti_draw(row, column);
        uint32_t value = gbti_draw_below(rng_key, 0, this_column.values);
        bool missing = this_column.missing_every > 0 &&
                       gbti_draw_below(rng_key, 1, this_column.missing_every) == 0;
        bool dropped = spec->kept_every > 0 && gbti_draw_below(rng_key, 2, spec->kept_every) > 0;
        values[column] = missing || dropped ? gbti_nan() : (float)value;
        if (dropped) {
            continue;
        }
        if (missing) {
            label += (float)(column / 2 % 2);
        } else if (this_column.kind == GBT_CATEGORICAL) {
            label += gbti_draw_fraction(column, value);
        } else {
            label += (float)value / (float)this_column.values;
        }
    }
    return label / (float)spec->columns;
}

/* Packs the present values at the front. */
static gbt_matrix make_sparse(const table_spec *spec, table *made) {
    made->starts = (int32_t *)calloc(spec->rows + 1, sizeof(int32_t));
    made->indices = (int32_t *)malloc(spec->rows * spec->columns * sizeof(int32_t));
    int32_t count = 0;
    for (size_t i = 0; i < spec->rows * spec->columns; i++) {
        if (!gbti_is_missing(made->values[i])) {
            made->values[count] = made->values[i];
            made->indices[count++] = (int32_t)(i % spec->columns);
        }
        made->starts[i / spec->columns + 1] = count;
    }
    gbt_sparse arrays = {.values = made->values, .starts = made->starts, .indices = made->indices};
    arrays.start_type = GBT_I32;
    arrays.index_type = GBT_I32;
    return gbt_csr(arrays, spec->rows, spec->columns);
}

static void table_free(table made) {
    gbt_data_free(made.data);
    free(made.values);
    free(made.starts);
    free(made.indices);
}

static table table_make(table_spec spec) {
    table made = {.values = (float *)malloc(spec.rows * spec.columns * sizeof(float))};
    float *feature_weights = (float *)malloc(spec.columns * sizeof(float));
    float *labels = (float *)malloc(spec.rows * sizeof(float));
    float *weights = (float *)malloc(spec.rows * sizeof(float));
    gbt_feature *features = (gbt_feature *)calloc(spec.columns, sizeof(gbt_feature));
    for (size_t column = 0; column < spec.columns; column++) {
        features[column].kind = spec_of_column(&spec, column).kind;
        feature_weights[column] = (float)(column % 3);
    }
    for (size_t row = 0; row < spec.rows; row++) {
        float label = fill_row(&spec, row, made.values + row * spec.columns);
        label = spec.classes > 0 ? floorf(label * 0.999f * (float)spec.classes) : label * 100;
        labels[row] = spec.outlier != 0 && row % 50 == 0 ? spec.outlier : label;
        weights[row] =
            spec.zero_weight_every > 0 && row % spec.zero_weight_every == 0 ? 0.0f : 1.0f;
    }
    gbt_data_options options = {.features = features,
                                .weights = spec.zero_weight_every ? weights : NULL};
    options.feature_weights = spec.has_feature_weights ? feature_weights : NULL;
    gbt_matrix x = spec.kept_every > 0 ? make_sparse(&spec, &made)
                                       : gbt_dense(made.values, spec.rows, spec.columns);
    gbt_error error;
    made.data = gbt_data_create(x, labels, &options, &error);
    CHECK_OK(error);
    free(feature_weights);
    free(labels);
    free(weights);
    free(features);
    return made;
}

typedef struct forest_shape {
    size_t depth, leaves; /* the most in a tree */
    size_t last_feature;
    size_t category_words; /* of the longest set */
    size_t missing_left, missing_right;
    size_t leaf_size;
} forest_shape;

static forest_shape shape_of(const gbt_model *model) {
    forest_shape shape = {0};
    for (size_t index = 0; index < gbt_model_tree_count(model); index++) {
        gbt_tree tree = gbt_model_tree(model, index);
        shape.leaf_size = tree.leaf_size;
        shape.depth = gbti_max(shape.depth, tree.depth);
        shape.leaves = gbti_max(shape.leaves, (tree.node_count + 1) / 2);
        for (size_t id = 0; id < tree.node_count; id++) {
            gbt_node node = gbt_model_node(model, index, id);
            if (node.left) {
                shape.last_feature = gbti_max(shape.last_feature, node.feature);
                shape.category_words = gbti_max(shape.category_words, node.category_words);
                shape.missing_left += node.missing_left != 0;
                shape.missing_right += node.missing_left == 0;
            }
        }
    }
    return shape;
}

/* Checks that the devices agree, and describes the trees. */
static forest_shape grow_on_both(table_spec spec, const char *settings) {
    table rows = table_make(spec);
    check_same_on_both(settings, rows.data, NULL);
    gbt_params params = params_from(settings);
    gbt_model *model = gbt_train(&params, rows.data, NULL, NULL);
    forest_shape shape = shape_of(model);
    gbt_model_free(model);
    table_free(rows);
    return shape;
}

static void every_column_of_a_tile_is_summed(void) {
    table_spec spec = {.rows = GPU_ROWS(400), .columns = 32, .pattern = {with_missing, coarse}};
    forest_shape shape = grow_on_both(spec, "num_round=3 max_depth=4");
    CHECK(shape.depth == 4 && shape.missing_left > 0 && shape.missing_right > 0);
}

static void wide_rows_take_several_tiles(void) {
    table_spec spec = {
        .rows = GPU_ROWS(200), .columns = 75, .pattern = {coarse, coarse, with_missing}};
    CHECK(grow_on_both(spec, "num_round=3 max_depth=3").last_feature >= 64);
}

static void two_byte_indices_take_several_tiles(void) {
    table_spec spec = {.rows = GPU_ROWS(1300), .columns = 3, .pattern = {smooth, with_missing}};
    CHECK(grow_on_both(spec, "num_round=2 max_depth=3 max_bin=1200").depth == 3);
    spec.rows = GPU_ROWS(300);
    spec.columns = 19;
    CHECK(grow_on_both(spec, "num_round=1 max_depth=4 max_bin=280").last_feature >= 16);
}

/* Quantised hessians of 2^23 overflow a shared sum in 256 rows, and gradients do so in both
 * directions. */
static void shared_sums_overflow(void) {
    table_spec spec = {.rows = GPU_ROWS(9000), .columns = 1, .pattern = {{2, GBT_NUMERIC, 0}}};
    CHECK(grow_on_both(spec, "num_round=2 max_depth=1").depth == 1);
    CHECK(grow_on_both(spec, "num_round=2 max_depth=1 base_score=70").depth == 1);
}

static void outliers_bypass_the_shared_sums(void) {
    table_spec spec = {.rows = GPU_ROWS(700), .columns = 3, .pattern = {smooth, with_missing}};
    spec.outlier = 1e10f;
    CHECK(grow_on_both(spec, "num_round=2 max_depth=3 base_score=50").depth == 3);
    spec.outlier = -1e13f;
    CHECK(grow_on_both(spec, "num_round=2 max_depth=3 base_score=50 max_bin=600").depth == 3);
}

static void deep_trees_outgrow_the_pool(void) {
    table_spec spec = {
        .rows = GPU_ROWS(120), .columns = 4, .pattern = {smooth, with_missing, coarse}};
    forest_shape shape = grow_on_both(spec, "num_round=2 max_depth=0 lambda=0");
    CHECK(shape.depth > 7 && shape.leaves > spec.rows * 9 / 10);
    CHECK(grow_on_both(spec, "num_round=1 max_depth=7 lambda=0").depth == 7);
}

static void trees_may_stop_short(void) {
    table_spec spec = {.rows = GPU_ROWS(200), .columns = 1, .pattern = {coarse}};
    CHECK(grow_on_both(spec, "num_round=2 max_depth=30").leaves == 3);
    CHECK(grow_on_both(spec, "num_round=2 max_depth=6 gamma=1e30 base_score=1").leaves == 1);
    CHECK(grow_on_both(spec, "num_round=2 max_depth=1 gamma=1e30 base_score=1").leaves == 1);
    spec.rows = 1;
    CHECK(grow_on_both(spec, "num_round=2 base_score=1").leaves == 1);
}

static void weight_constraints_agree(void) {
    table_spec spec = {.rows = GPU_ROWS(300), .columns = 4, .pattern = {smooth, with_missing}};
    spec.zero_weight_every = 3;
    const char *settings =
        "num_round=2 max_depth=4 alpha=3 lambda=5 max_delta_step=9 min_child_weight=7 gamma=20";
    CHECK(grow_on_both(spec, settings).depth == 4);
}

static void categories_split_one_hot_and_by_partition(void) {
    table_spec spec = {.rows = GPU_ROWS(400), .columns = 6};
    spec.pattern[0] = (column_spec){3, GBT_CATEGORICAL, 5};
    spec.pattern[1] = (column_spec){13, GBT_CATEGORICAL, 5};
    spec.pattern[2] = with_missing;
    forest_shape shape = grow_on_both(spec, "num_round=3 max_depth=4");
    CHECK(shape.category_words == 1 && shape.missing_left > 0 && shape.missing_right > 0);
    CHECK(grow_on_both(spec, "num_round=2 max_depth=4 max_cat_to_onehot=20").category_words == 1);
    CHECK(grow_on_both(spec, "num_round=2 max_depth=4 max_cat_threshold=3").category_words == 1);
}

static void thousands_of_categories_are_sorted(void) {
    table_spec spec = {.rows = GPU_ROWS(500), .columns = 2};
    spec.pattern[0] = (column_spec){2100, GBT_CATEGORICAL, 9};
    spec.pattern[1] = (column_spec){70, GBT_CATEGORICAL, 0};
    CHECK(grow_on_both(spec, "num_round=1 max_depth=3 max_cat_threshold=3000").category_words > 60);
}

static void each_class_has_its_own_trees(void) {
    table_spec spec = {
        .rows = GPU_ROWS(300), .columns = 2, .pattern = {smooth, with_missing}, .classes = 5};
    CHECK(grow_on_both(spec, "num_round=2 max_depth=3 objective=multi:softprob").depth == 3);
}

static table_spec mixed_table(size_t rows, size_t columns) {
    table_spec spec = {.rows = GPU_ROWS(rows), .columns = columns};
    spec.pattern[0] = (column_spec){60, GBT_NUMERIC, 0};
    spec.pattern[1] = with_missing;
    spec.pattern[2] = (column_spec){20, GBT_CATEGORICAL, 7};
    spec.pattern[3] = (column_spec){3, GBT_CATEGORICAL, 7};
    return spec;
}

static void rows_are_sampled(void) {
    table_spec spec = mixed_table(300, 4);
    CHECK(grow_on_both(spec, "num_round=2 max_depth=5 subsample=0.5").depth == 5);
    const char *by_gradient =
        "num_round=2 max_depth=3 subsample=0.3 sampling_method=gradient_based";
    CHECK(grow_on_both(spec, by_gradient).depth == 3);
}

static void features_are_sampled(void) {
    table_spec spec = mixed_table(200, 10);
    CHECK(grow_on_both(spec, "num_round=3 max_depth=3 colsample_bytree=0.4").depth == 3);
    CHECK(grow_on_both(spec, "num_round=1 max_depth=5 colsample_bylevel=0.3").depth == 5);
    CHECK(grow_on_both(spec, "num_round=1 max_depth=5 colsample_bynode=0.3").depth == 5);
    spec = (table_spec){.rows = GPU_ROWS(200), .columns = 70, .pattern = {coarse}};
    spec.has_feature_weights = true;
    const char *nested =
        "num_round=2 max_depth=3 colsample_bytree=0.9 colsample_bylevel=0.8 colsample_bynode=0.3";
    CHECK(grow_on_both(spec, nested).depth == 3);
}

static void constraints_are_kept(void) {
    table_spec spec = mixed_table(300, 6);
    const char *monotone = "num_round=2 max_depth=5 monotone_constraints=(1,1,0,0,-1,1)";
    CHECK(grow_on_both(spec, monotone).depth == 5);
    const char *groups = "num_round=3 max_depth=4 interaction_constraints=[[0,1],[1,2,4],[0,3]]";
    CHECK(grow_on_both(spec, groups).depth == 4);
}

static void max_leaves_cuts_a_level_short(void) {
    table_spec spec = mixed_table(300, 4);
    CHECK(grow_on_both(spec, "num_round=2 max_depth=0 max_leaves=11").leaves == 11);
    CHECK(grow_on_both(spec, "num_round=2 max_depth=3 max_leaves=6").leaves == 6);
    CHECK(grow_on_both(spec, "num_round=2 max_leaves=1 base_score=1").leaves == 1);
}

static void best_first_trees_are_pruned(void) {
    table_spec spec = mixed_table(300, 4);
    const char *limited = "num_round=3 grow_policy=lossguide max_depth=0 max_leaves=14 eta=1";
    forest_shape shape = grow_on_both(spec, limited);
    CHECK(shape.leaves == 14 && shape.depth > 4);
    const char *shallow = "num_round=2 grow_policy=lossguide max_depth=4 max_leaves=9";
    CHECK(grow_on_both(spec, shallow).leaves == 9);
    const char *unlimited = "num_round=1 grow_policy=lossguide max_depth=4 colsample_bynode=0.5";
    CHECK(grow_on_both(spec, unlimited).depth == 4);
}

#define VECTOR_LEAVES "objective=multi:softprob multi_strategy=multi_output_tree "

static void vector_leaves_fit_every_output(void) {
    table_spec spec = mixed_table(300, 4);
    spec.classes = 4;
    forest_shape shape = grow_on_both(spec, VECTOR_LEAVES "num_round=2 max_depth=4");
    CHECK(shape.leaf_size == 4 && shape.depth == 4 && shape.category_words == 1);
    const char *restrained =
        VECTOR_LEAVES "num_round=2 grow_policy=lossguide max_leaves=6 monotone_constraints=(1,-1) "
                      "subsample=0.6 sampling_method=gradient_based colsample_bynode=0.8";
    CHECK(grow_on_both(spec, restrained).leaves == 6);
}

static void sparse_tables_stay_sparse(void) {
    table_spec spec = {
        .rows = GPU_ROWS(400), .columns = 200, .pattern = {coarse}, .kept_every = 10};
    forest_shape shape = grow_on_both(spec, "num_round=2 max_depth=5");
    CHECK(shape.depth == 5 && shape.last_feature > 100);
    spec = mixed_table(600, 12);
    spec.kept_every = 9;
    spec.outlier = 1e10f;
    CHECK(grow_on_both(spec, "num_round=2 max_depth=4 base_score=5 subsample=0.8").depth == 4);
    spec =
        (table_spec){.rows = GPU_ROWS(30000), .columns = 1, .pattern = {coarse}, .kept_every = 9};
    CHECK(grow_on_both(spec, "num_round=1 max_depth=1").depth == 1);
}

static void a_gradient_that_is_not_finite_is_an_error(void) {
    table_spec spec = {.rows = GPU_ROWS(100), .columns = 2, .pattern = {smooth}, .outlier = 3e38f};
    table rows = table_make(spec);
    gbt_params params = params_from("device=gpu base_score=-3e38");
    gbt_error error;
    CHECK(gbt_train(&params, rows.data, NULL, &error) == NULL);
    CHECK_ERROR(error, GBT_ERROR_DATA, "gradient");
    table_free(rows);
}

int main(void) {
    RUN(every_column_of_a_tile_is_summed);
    RUN(wide_rows_take_several_tiles);
    RUN(two_byte_indices_take_several_tiles);
    RUN(shared_sums_overflow);
    RUN(outliers_bypass_the_shared_sums);
    RUN(deep_trees_outgrow_the_pool);
    RUN(trees_may_stop_short);
    RUN(weight_constraints_agree);
    RUN(categories_split_one_hot_and_by_partition);
    RUN(thousands_of_categories_are_sorted);
    RUN(each_class_has_its_own_trees);
    RUN(rows_are_sampled);
    RUN(features_are_sampled);
    RUN(constraints_are_kept);
    RUN(max_leaves_cuts_a_level_short);
    RUN(best_first_trees_are_pruned);
    RUN(vector_leaves_fit_every_output);
    RUN(sparse_tables_stay_sparse);
    RUN(a_gradient_that_is_not_finite_is_an_error);
    return test_status();
}
