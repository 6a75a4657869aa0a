/* The GPU's grower against the CPU's, on tables and trees of the shapes that take paths of their
 * own. Each case also checks that its trees have the shape that it is about. */
#include "both_devices.h"
#include "gbt_device.h"

enum {
    MOST_PATTERN = 4
};

typedef struct column_law {
    uint32_t values; /* how many distinct ones; 0 ends a pattern */
    gbt_feature_kind kind;
    uint32_t gap_every; /* one value in so many is missing; 0 for none */
} column_law;

/* The columns repeat a pattern. */
typedef struct table_law {
    size_t rows, columns;
    column_law pattern[MOST_PATTERN];
    uint32_t classes;    /* 0 for a real label */
    float outlier;       /* if not 0, the label of one row in 50 */
    uint32_t idle_every; /* one row in so many has no weight; 0 for none */
    uint32_t kept_every; /* if not 0, the table is sparse and keeps one value in so many */
    bool weighs_features;
} table_law;

typedef struct table {
    float *values;
    int32_t *starts, *indices; /* if it is sparse */
    gbt_data *data;
} table;

static const column_law smooth = {1000000, GBT_NUMERIC, 0};
static const column_law gappy = {100, GBT_NUMERIC, 4};
static const column_law coarse = {3, GBT_NUMERIC, 0};

static column_law law_of_column(const table_law *law, size_t column) {
    size_t period = 1;
    while (period < MOST_PATTERN && law->pattern[period].values > 0) {
        period++;
    }
    return law->pattern[column % period];
}

/* Fills a row, and returns a label from 0 to 1 that every column has a say in. */
static float fill_row(const table_law *law, size_t row, float *values) {
    float label = 0;
    for (size_t column = 0; column < law->columns; column++) {
        column_law own = law_of_column(law, column);
        uint64_t stream = gbti_draw(row, column);
        uint32_t value = gbti_draw_below(stream, 0, own.values);
        bool missing = own.gap_every > 0 && gbti_draw_below(stream, 1, own.gap_every) == 0;
        bool dropped = law->kept_every > 0 && gbti_draw_below(stream, 2, law->kept_every) > 0;
        values[column] = missing || dropped ? gbti_nan() : (float)value;
        if (dropped) {
            continue;
        }
        if (missing) {
            label += (float)(column / 2 % 2);
        } else if (own.kind == GBT_CATEGORICAL) {
            label += gbti_draw_fraction(column, value);
        } else {
            label += (float)value / (float)own.values;
        }
    }
    return label / (float)law->columns;
}

/* Packs the present values at the front. */
static gbt_matrix make_sparse(const table_law *law, table *made) {
    made->starts = (int32_t *)calloc(law->rows + 1, sizeof(int32_t));
    made->indices = (int32_t *)malloc(law->rows * law->columns * sizeof(int32_t));
    int32_t count = 0;
    for (size_t cell = 0; cell < law->rows * law->columns; cell++) {
        if (!gbti_is_missing(made->values[cell])) {
            made->values[count] = made->values[cell];
            made->indices[count++] = (int32_t)(cell % law->columns);
        }
        made->starts[cell / law->columns + 1] = count;
    }
    gbt_sparse arrays = {.values = made->values, .starts = made->starts, .indices = made->indices};
    arrays.start_type = GBT_I32;
    arrays.index_type = GBT_I32;
    return gbt_csr(arrays, law->rows, law->columns);
}

static void table_free(table made) {
    gbt_data_free(made.data);
    free(made.values);
    free(made.starts);
    free(made.indices);
}

static table table_make(table_law law) {
    table made = {.values = (float *)malloc(law.rows * law.columns * sizeof(float))};
    float *odds = (float *)malloc(law.columns * sizeof(float));
    float *labels = (float *)malloc(law.rows * sizeof(float));
    float *weights = (float *)malloc(law.rows * sizeof(float));
    gbt_feature *features = (gbt_feature *)calloc(law.columns, sizeof(gbt_feature));
    for (size_t column = 0; column < law.columns; column++) {
        features[column].kind = law_of_column(&law, column).kind;
        odds[column] = (float)(column % 3);
    }
    for (size_t row = 0; row < law.rows; row++) {
        float label = fill_row(&law, row, made.values + row * law.columns);
        label = law.classes > 0 ? floorf(label * 0.999f * (float)law.classes) : label * 100;
        labels[row] = law.outlier != 0 && row % 50 == 0 ? law.outlier : label;
        weights[row] = law.idle_every > 0 && row % law.idle_every == 0 ? 0.0f : 1.0f;
    }
    gbt_data_options options = {.features = features, .weights = law.idle_every ? weights : NULL};
    options.feature_weights = law.weighs_features ? odds : NULL;
    gbt_matrix x = law.kept_every > 0 ? make_sparse(&law, &made)
                                      : gbt_dense(made.values, law.rows, law.columns);
    gbt_error error;
    made.data = gbt_data_create(x, labels, &options, &error);
    CHECK_OK(error);
    free(odds);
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
static forest_shape grow_on_both(table_law law, const char *settings) {
    table rows = table_make(law);
    check_same_on_both(settings, rows.data, NULL);
    gbt_params params = params_from(settings);
    gbt_model *model = gbt_train(&params, rows.data, NULL, NULL);
    forest_shape shape = shape_of(model);
    gbt_model_free(model);
    table_free(rows);
    return shape;
}

static void every_column_of_a_tile_is_summed(void) {
    table_law law = {.rows = GPU_ROWS(400), .columns = 32, .pattern = {gappy, coarse}};
    forest_shape shape = grow_on_both(law, "num_round=3 max_depth=4");
    CHECK(shape.depth == 4 && shape.missing_left > 0 && shape.missing_right > 0);
}

static void wide_rows_take_several_tiles(void) {
    table_law law = {.rows = GPU_ROWS(200), .columns = 75, .pattern = {coarse, coarse, gappy}};
    CHECK(grow_on_both(law, "num_round=3 max_depth=3").last_feature >= 64);
}

static void two_byte_cells_take_several_bands(void) {
    table_law law = {.rows = GPU_ROWS(1300), .columns = 3, .pattern = {smooth, gappy}};
    CHECK(grow_on_both(law, "num_round=2 max_depth=3 max_bin=1200").depth == 3);
    law.rows = GPU_ROWS(300);
    law.columns = 19;
    CHECK(grow_on_both(law, "num_round=1 max_depth=4 max_bin=280").last_feature >= 16);
}

/* Hessians of 2^23 units fill a shared sum in 256 rows, and gradients do so in both directions. */
static void shared_sums_wrap(void) {
    table_law law = {.rows = GPU_ROWS(9000), .columns = 1, .pattern = {{2, GBT_NUMERIC, 0}}};
    CHECK(grow_on_both(law, "num_round=2 max_depth=1").depth == 1);
    CHECK(grow_on_both(law, "num_round=2 max_depth=1 base_score=70").depth == 1);
}

static void outliers_pass_the_shared_sums_by(void) {
    table_law law = {.rows = GPU_ROWS(700), .columns = 3, .pattern = {smooth, gappy}};
    law.outlier = 1e10f;
    CHECK(grow_on_both(law, "num_round=2 max_depth=3 base_score=50").depth == 3);
    law.outlier = -1e13f;
    CHECK(grow_on_both(law, "num_round=2 max_depth=3 base_score=50 max_bin=600").depth == 3);
}

static void deep_trees_outgrow_the_pool(void) {
    table_law law = {.rows = GPU_ROWS(120), .columns = 4, .pattern = {smooth, gappy, coarse}};
    forest_shape shape = grow_on_both(law, "num_round=2 max_depth=0 lambda=0");
    CHECK(shape.depth > 7 && shape.leaves > law.rows * 9 / 10);
    CHECK(grow_on_both(law, "num_round=1 max_depth=7 lambda=0").depth == 7);
}

static void trees_may_stop_short(void) {
    table_law law = {.rows = GPU_ROWS(200), .columns = 1, .pattern = {coarse}};
    CHECK(grow_on_both(law, "num_round=2 max_depth=30").leaves == 3);
    CHECK(grow_on_both(law, "num_round=2 max_depth=6 gamma=1e30 base_score=1").leaves == 1);
    CHECK(grow_on_both(law, "num_round=2 max_depth=1 gamma=1e30 base_score=1").leaves == 1);
    law.rows = 1;
    CHECK(grow_on_both(law, "num_round=2 base_score=1").leaves == 1);
}

static void restraints_on_weights_agree(void) {
    table_law law = {.rows = GPU_ROWS(300), .columns = 4, .pattern = {smooth, gappy}};
    law.idle_every = 3;
    const char *settings =
        "num_round=2 max_depth=4 alpha=3 lambda=5 max_delta_step=9 min_child_weight=7 gamma=20";
    CHECK(grow_on_both(law, settings).depth == 4);
}

static void categories_split_one_hot_and_by_partition(void) {
    table_law law = {.rows = GPU_ROWS(400), .columns = 6};
    law.pattern[0] = (column_law){3, GBT_CATEGORICAL, 5};
    law.pattern[1] = (column_law){13, GBT_CATEGORICAL, 5};
    law.pattern[2] = gappy;
    forest_shape shape = grow_on_both(law, "num_round=3 max_depth=4");
    CHECK(shape.category_words == 1 && shape.missing_left > 0 && shape.missing_right > 0);
    CHECK(grow_on_both(law, "num_round=2 max_depth=4 max_cat_to_onehot=20").category_words == 1);
    CHECK(grow_on_both(law, "num_round=2 max_depth=4 max_cat_threshold=3").category_words == 1);
}

static void thousands_of_categories_are_sorted(void) {
    table_law law = {.rows = GPU_ROWS(500), .columns = 2};
    law.pattern[0] = (column_law){2100, GBT_CATEGORICAL, 9};
    law.pattern[1] = (column_law){70, GBT_CATEGORICAL, 0};
    CHECK(grow_on_both(law, "num_round=1 max_depth=3 max_cat_threshold=3000").category_words > 60);
}

static void each_class_has_its_own_trees(void) {
    table_law law = {.rows = GPU_ROWS(300), .columns = 2, .pattern = {smooth, gappy}, .classes = 5};
    CHECK(grow_on_both(law, "num_round=2 max_depth=3 objective=multi:softprob").depth == 3);
}

static table_law mixed_table(size_t rows, size_t columns) {
    table_law law = {.rows = GPU_ROWS(rows), .columns = columns};
    law.pattern[0] = (column_law){60, GBT_NUMERIC, 0};
    law.pattern[1] = gappy;
    law.pattern[2] = (column_law){20, GBT_CATEGORICAL, 7};
    law.pattern[3] = (column_law){3, GBT_CATEGORICAL, 7};
    return law;
}

static void rows_are_sampled(void) {
    table_law law = mixed_table(300, 4);
    CHECK(grow_on_both(law, "num_round=2 max_depth=5 subsample=0.5").depth == 5);
    const char *by_gradient =
        "num_round=2 max_depth=3 subsample=0.3 sampling_method=gradient_based";
    CHECK(grow_on_both(law, by_gradient).depth == 3);
}

static void features_are_sampled(void) {
    table_law law = mixed_table(200, 10);
    CHECK(grow_on_both(law, "num_round=3 max_depth=3 colsample_bytree=0.4").depth == 3);
    CHECK(grow_on_both(law, "num_round=1 max_depth=5 colsample_bylevel=0.3").depth == 5);
    CHECK(grow_on_both(law, "num_round=1 max_depth=5 colsample_bynode=0.3").depth == 5);
    law = (table_law){.rows = GPU_ROWS(200), .columns = 70, .pattern = {coarse}};
    law.weighs_features = true;
    const char *nested =
        "num_round=2 max_depth=3 colsample_bytree=0.9 colsample_bylevel=0.8 colsample_bynode=0.3";
    CHECK(grow_on_both(law, nested).depth == 3);
}

static void constraints_are_kept(void) {
    table_law law = mixed_table(300, 6);
    const char *monotone = "num_round=2 max_depth=5 monotone_constraints=(1,1,0,0,-1,1)";
    CHECK(grow_on_both(law, monotone).depth == 5);
    const char *groups = "num_round=3 max_depth=4 interaction_constraints=[[0,1],[1,2,4],[0,3]]";
    CHECK(grow_on_both(law, groups).depth == 4);
}

static void max_leaves_cuts_a_level_short(void) {
    table_law law = mixed_table(300, 4);
    CHECK(grow_on_both(law, "num_round=2 max_depth=0 max_leaves=11").leaves == 11);
    CHECK(grow_on_both(law, "num_round=2 max_depth=3 max_leaves=6").leaves == 6);
    CHECK(grow_on_both(law, "num_round=2 max_leaves=1 base_score=1").leaves == 1);
}

static void best_first_trees_are_cut_back(void) {
    table_law law = mixed_table(300, 4);
    const char *limited = "num_round=3 grow_policy=lossguide max_depth=0 max_leaves=14 eta=1";
    forest_shape shape = grow_on_both(law, limited);
    CHECK(shape.leaves == 14 && shape.depth > 4);
    const char *shallow = "num_round=2 grow_policy=lossguide max_depth=4 max_leaves=9";
    CHECK(grow_on_both(law, shallow).leaves == 9);
    const char *unlimited = "num_round=1 grow_policy=lossguide max_depth=4 colsample_bynode=0.5";
    CHECK(grow_on_both(law, unlimited).depth == 4);
}

#define VECTOR_LEAVES "objective=multi:softprob multi_strategy=multi_output_tree "

static void vector_leaves_fit_every_output(void) {
    table_law law = mixed_table(300, 4);
    law.classes = 4;
    forest_shape shape = grow_on_both(law, VECTOR_LEAVES "num_round=2 max_depth=4");
    CHECK(shape.leaf_size == 4 && shape.depth == 4 && shape.category_words == 1);
    const char *restrained =
        VECTOR_LEAVES "num_round=2 grow_policy=lossguide max_leaves=6 monotone_constraints=(1,-1) "
                      "subsample=0.6 sampling_method=gradient_based colsample_bynode=0.8";
    CHECK(grow_on_both(law, restrained).leaves == 6);
}

static void sparse_tables_stay_sparse(void) {
    table_law law = {.rows = GPU_ROWS(400), .columns = 200, .pattern = {coarse}, .kept_every = 10};
    forest_shape shape = grow_on_both(law, "num_round=2 max_depth=5");
    CHECK(shape.depth == 5 && shape.last_feature > 100);
    law = mixed_table(600, 12);
    law.kept_every = 9;
    law.outlier = 1e10f;
    CHECK(grow_on_both(law, "num_round=2 max_depth=4 base_score=5 subsample=0.8").depth == 4);
    law = (table_law){.rows = GPU_ROWS(30000), .columns = 1, .pattern = {coarse}, .kept_every = 9};
    CHECK(grow_on_both(law, "num_round=1 max_depth=1").depth == 1);
}

static void a_gradient_that_is_not_finite_is_an_error(void) {
    table_law law = {.rows = GPU_ROWS(100), .columns = 2, .pattern = {smooth}, .outlier = 3e38f};
    table rows = table_make(law);
    gbt_params params = params_from("device=gpu base_score=-3e38");
    gbt_error error;
    CHECK(gbt_train(&params, rows.data, NULL, &error) == NULL);
    CHECK_ERROR(error, GBT_ERROR_DATA, "gradient");
    table_free(rows);
}

int main(void) {
    RUN(every_column_of_a_tile_is_summed);
    RUN(wide_rows_take_several_tiles);
    RUN(two_byte_cells_take_several_bands);
    RUN(shared_sums_wrap);
    RUN(outliers_pass_the_shared_sums_by);
    RUN(deep_trees_outgrow_the_pool);
    RUN(trees_may_stop_short);
    RUN(restraints_on_weights_agree);
    RUN(categories_split_one_hot_and_by_partition);
    RUN(thousands_of_categories_are_sorted);
    RUN(each_class_has_its_own_trees);
    RUN(rows_are_sampled);
    RUN(features_are_sampled);
    RUN(constraints_are_kept);
    RUN(max_leaves_cuts_a_level_short);
    RUN(best_first_trees_are_cut_back);
    RUN(vector_leaves_fit_every_output);
    RUN(sparse_tables_stay_sparse);
    RUN(a_gradient_that_is_not_finite_is_an_error);
    return test_status();
}
