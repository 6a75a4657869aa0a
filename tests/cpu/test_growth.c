/* What each way of growing does to a model, seen through the public calls. */
#include "training.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    ROWS = 2000,
    MAX_NODES = 512
};

static sample_table table;
static gbt_data *targets, *classes;

/* What the paths of one tree split on, as a bit for each feature. */
typedef struct tree_shape {
    size_t leaves, depth;
    unsigned features;
    unsigned at_depth[MAX_NODES];
    unsigned on_path[MAX_NODES]; /* down to each node, itself included */
} tree_shape;

static tree_shape shape_of(const gbt_model *model, size_t tree) {
    tree_shape shape;
    size_t depths[MAX_NODES] = {0};
    memset(&shape, 0, sizeof shape);
    for (size_t id = 0, count = 1; id < count && CHECK(count + 2 <= MAX_NODES); id++) {
        gbt_node node = gbt_model_node(model, tree, id);
        shape.depth = depths[id] > shape.depth ? depths[id] : shape.depth;
        shape.leaves += node.left == 0;
        if (node.left) {
            unsigned bit = 1u << node.feature;
            shape.features |= bit;
            shape.at_depth[depths[id]] |= bit;
            shape.on_path[id] |= bit;
            shape.on_path[node.left] = shape.on_path[node.right] = shape.on_path[id];
            depths[node.left] = depths[node.right] = depths[id] + 1;
            count += 2;
        }
    }
    return shape;
}

static size_t count_bits(unsigned bits) {
    size_t count = 0;
    for (; bits; bits &= bits - 1) {
        count++;
    }
    return count;
}

static double training_error(const char *settings) {
    gbt_model *model = trained(settings, targets);
    double error = rmse_of(model, sample_matrix(&table), table.targets);
    gbt_model_free(model);
    return error;
}

static void max_leaves_is_a_limit_and_lossguide_fits_better_within_it(void) {
    gbt_model *by_depth = trained("num_round=1 max_leaves=21 max_depth=0", targets);
    gbt_model *by_loss =
        trained("num_round=1 max_leaves=21 max_depth=0 grow_policy=lossguide", targets);
    gbt_model *shallow =
        trained("num_round=1 max_leaves=21 max_depth=3 grow_policy=lossguide", targets);
    CHECK(shape_of(by_depth, 0).leaves == 21 && shape_of(by_depth, 0).depth == 5);
    CHECK(shape_of(by_loss, 0).leaves == 21 && shape_of(shallow, 0).leaves == 8);
    CHECK(training_error("num_round=1 eta=1 max_leaves=21 max_depth=0 grow_policy=lossguide") <
          training_error("num_round=1 eta=1 max_leaves=21 max_depth=0"));
    gbt_model_free(by_depth);
    gbt_model_free(by_loss);
    gbt_model_free(shallow);
}

/* Every hessian is 1, so a root's cover counts its rows, after any scaling. */
static void uniform_sampling_keeps_its_share_and_gradient_sampling_scales_back_up(void) {
    gbt_model *uniform = trained("num_round=4 subsample=0.25", targets);
    gbt_model *by_gradient =
        trained("num_round=4 subsample=0.25 sampling_method=gradient_based", targets);
    double spread = sqrt(ROWS * 0.25 * 0.75);
    for (size_t tree = 0; tree < 4; tree++) {
        float scaled = gbt_model_node(by_gradient, tree, 0).cover;
        CHECK_NEAR(gbt_model_node(uniform, tree, 0).cover, ROWS * 0.25, 4 * spread);
        CHECK(scaled > 0.7 * ROWS && scaled < 1.3 * ROWS && scaled != ROWS);
    }
    CHECK(gbt_model_node(uniform, 0, 0).cover != gbt_model_node(uniform, 1, 0).cover);
    gbt_model_free(uniform);
    gbt_model_free(by_gradient);
}

/* A quarter of the nine columns is two. */
static void columns_are_sampled_by_tree_level_and_node(void) {
    gbt_model *by_tree = trained("num_round=12 colsample_bytree=0.25", targets);
    gbt_model *by_level = trained("num_round=12 colsample_bylevel=0.25", targets);
    gbt_model *by_node = trained("num_round=12 colsample_bynode=0.25", targets);
    unsigned in_any_tree = 0;
    unsigned at_any_root = 0;
    for (size_t tree = 0; tree < 12; tree++) {
        tree_shape levels = shape_of(by_level, tree);
        tree_shape nodes = shape_of(by_node, tree);
        CHECK(count_bits(shape_of(by_tree, tree).features) <= 2);
        CHECK(count_bits(levels.features) > 2 && count_bits(levels.at_depth[5]) <= 2);
        CHECK(count_bits(nodes.at_depth[5]) > 2);
        in_any_tree |= shape_of(by_tree, tree).features;
        at_any_root |= nodes.at_depth[0];
    }
    CHECK(count_bits(in_any_tree) > 5 && count_bits(at_any_root) > 3);
    gbt_model_free(by_tree);
    gbt_model_free(by_level);
    gbt_model_free(by_node);
}

static void a_column_of_weight_zero_is_not_sampled(void) {
    const float weights[SAMPLE_COLUMNS] = {0, 1, 0, 3, 0, 1, 0, 0, 2};
    const unsigned weighted = 1u << 1 | 1u << 3 | 1u << 5 | 1u << 8;
    gbt_data_options options;
    memset(&options, 0, sizeof options);
    options.feature_weights = weights;
    gbt_data *data = gbt_data_create(sample_matrix(&table), table.targets, &options, NULL);
    gbt_model *model = trained("num_round=1 colsample_bynode=0.25", data);
    CHECK(shape_of(model, 0).features == weighted);
    gbt_model_free(model);
    gbt_data_free(data);
}

/* How often a margin moves against `direction`, as one column of some rows sweeps its range. */
static size_t count_reversals(const char *settings, const gbt_data *data, size_t column,
                              float direction) {
    enum {
        STEPS = 200
    };
    gbt_model *model = trained(settings, data);
    size_t outputs = gbt_model_output_count(model);
    size_t reversals = 0;
    for (size_t row = 0; row < 30; row++) {
        float grid[STEPS][SAMPLE_COLUMNS];
        for (size_t step = 0; step < STEPS; step++) {
            memcpy(grid[step], table.values + row * SAMPLE_COLUMNS, sizeof grid[step]);
            grid[step][column] = (float)step / 25 - 4;
        }
        float *margins =
            predictions_of(model, gbt_dense(grid[0], STEPS, SAMPLE_COLUMNS), GBT_OUTPUT_MARGIN);
        for (size_t i = outputs; i < STEPS * outputs; i++) {
            reversals += direction * (margins[i] - margins[i - outputs]) < 0;
        }
        free(margins);
    }
    gbt_model_free(model);
    return reversals;
}

static void a_monotone_model_is_monotone(void) {
    const char *both = "num_round=15 monotone_constraints=(1,0,-1)";
    CHECK(count_reversals("num_round=15", targets, SAMPLE_SMOOTH, 1) > 0);
    CHECK(count_reversals("num_round=15", targets, SAMPLE_STEPS, -1) > 0);
    CHECK(count_reversals(both, targets, SAMPLE_SMOOTH, 1) == 0);
    CHECK(count_reversals(both, targets, SAMPLE_SMOOTH, -1) > 0);
    CHECK(count_reversals(both, targets, SAMPLE_STEPS, -1) == 0);
    const char *vectors = "num_round=5 objective=multi:softprob multi_strategy=multi_output_tree "
                          "monotone_constraints=(1)";
    CHECK(count_reversals(vectors, classes, SAMPLE_SMOOTH, 1) == 0);
    CHECK(count_reversals(vectors, classes, SAMPLE_SMOOTH, -1) > 0);
}

static void a_forbidden_interaction_is_on_no_path(void) {
    const unsigned first = 1u << 0 | 1u << 1;
    const unsigned second = 1u << 1 | 1u << 2 | 1u << 8;
    gbt_model *model = trained("num_round=20 interaction_constraints=[[0,1],[1,2,8]]", targets);
    size_t whole_groups = 0;
    for (size_t tree = 0; tree < 20; tree++) {
        tree_shape shape = shape_of(model, tree);
        for (size_t id = 0; id < 2 * shape.leaves - 1; id++) {
            unsigned path = shape.on_path[id];
            CHECK(count_bits(path) == 1 || (path & ~first) == 0 || (path & ~second) == 0);
            whole_groups += path == first || path == second;
        }
    }
    CHECK(whole_groups > 0);
    gbt_model_free(model);
}

/* Without regularisation, a leaf's values are the means of its rows' labels. */
static void one_tree_with_vector_leaves_fits_all_targets(void) {
    static const float values[] = {1, 2, 3, 4};
    static const float labels[] = {1, 10, 3, 10, 2, -4, 4, -6};
    static const float means[] = {2, 10, 2, 10, 3, -5, 3, -5};
    gbt_data_options options;
    memset(&options, 0, sizeof options);
    options.label_columns = 2;
    gbt_matrix x = gbt_dense(values, 4, 1);
    gbt_data *data = gbt_data_create(x, labels, &options, NULL);
    gbt_model *model =
        trained("num_round=1 max_depth=1 eta=1 lambda=0 multi_strategy=multi_output_tree", data);
    float *predictions = predictions_of(model, x, GBT_OUTPUT_VALUE);
    CHECK(gbt_model_tree_count(model) == 1);
    for (size_t i = 0; i < 8; i++) {
        CHECK_NEAR(predictions[i], means[i], 0);
    }
    free(predictions);
    gbt_model_free(model);
    gbt_data_free(data);
}

/* Nine tenths of the hessian is in the rows from 90 on. */
static int high_hessians_at_the_top(void *user, const gbt_margins *at, float *gradients,
                                    float *hessians) {
    (void)user;
    for (size_t row = 0; row < at->rows; row++) {
        hessians[row] = row < 90 ? 1.0f : 81.0f;
        gradients[row] = hessians[row] * (at->margins[row] - at->labels[row]);
    }
    return 0;
}

static void approx_cuts_at_the_quantiles_of_the_hessians(void) {
    float values[100];
    for (size_t row = 0; row < 100; row++) {
        values[row] = (float)row;
    }
    gbt_data *data = gbt_data_create(gbt_dense(values, 100, 1), values, NULL, NULL);
    for (int approx = 0; approx < 2; approx++) {
        gbt_params params = params_from("num_round=1 max_bin=2");
        params.tree_method = approx ? "approx" : "hist";
        params.custom_objective = high_hessians_at_the_top;
        gbt_model *model = gbt_train(&params, data, NULL, NULL);
        CHECK_NEAR(gbt_model_node(model, 0, 0).threshold, approx ? 94 : 50, 0);
        gbt_model_free(model);
    }
    gbt_data_free(data);
}

static void run_and_count(void *user, void (*job)(void *, int), void *context, int count) {
    int *max_jobs = (int *)user;
    *max_jobs = count > *max_jobs ? count : *max_jobs;
    for (int i = 0; i < count; i++) {
        job(context, i);
    }
}

static void a_small_table_gets_few_of_many_threads(void) {
    int max_jobs = 0;
    gbt_params params = params_from("num_round=1 nthread=64");
    params.jobs.run = run_and_count;
    params.jobs.user = &max_jobs;
    gbt_trainer_free(finished_trainer(&params, targets, NULL));
    CHECK(max_jobs == 2 + (ROWS + 4096) * SAMPLE_COLUMNS / 32000);
}

/* Each tree sees one of two equal columns. The share's standard deviation is 0.022. */
static void columns_are_sampled_in_proportion_to_their_weights(void) {
    const float values[] = {0, 0, 1, 1};
    const float labels[] = {0, 1000};
    gbt_data_options options = {.feature_weights = (const float[]){1, 3}};
    gbt_data *data = gbt_data_create(gbt_dense(values, 2, 2), labels, &options, NULL);
    gbt_model *model = trained("num_round=400 eta=0.001 colsample_bytree=0.5", data);
    double splits[2] = {0, 0};
    gbt_model_importance(model, GBT_IMPORTANCE_WEIGHT, splits, 2, NULL);
    CHECK(splits[0] + splits[1] == 400);
    CHECK_NEAR(splits[1] / 400, 0.75, 0.07);
    gbt_model_free(model);
    gbt_data_free(data);
}

/* The one split gains 0^2 / 1 + 2^2 / 1 - 2^2 / 2. */
static void a_split_that_gains_exactly_gamma_is_made(void) {
    const float values[] = {0, 2};
    gbt_data *data = gbt_data_create(gbt_dense(values, 2, 1), values, NULL, NULL);
    gbt_model *made = trained("num_round=1 base_score=0 lambda=0 gamma=2", data);
    gbt_model *unsplit = trained("num_round=1 base_score=0 lambda=0 gamma=2.000001", data);
    CHECK(gbt_model_node(made, 0, 0).gain == 2 && gbt_model_tree(unsplit, 0).depth == 0);
    gbt_model_free(made);
    gbt_model_free(unsplit);
    gbt_data_free(data);
}

int main(void) {
    table = sample_table_make(ROWS, 1);
    targets = labelled(&table, table.targets);
    classes = labelled(&table, table.classes);
    RUN(max_leaves_is_a_limit_and_lossguide_fits_better_within_it);
    RUN(uniform_sampling_keeps_its_share_and_gradient_sampling_scales_back_up);
    RUN(columns_are_sampled_by_tree_level_and_node);
    RUN(a_column_of_weight_zero_is_not_sampled);
    RUN(a_monotone_model_is_monotone);
    RUN(a_forbidden_interaction_is_on_no_path);
    RUN(one_tree_with_vector_leaves_fits_all_targets);
    RUN(approx_cuts_at_the_quantiles_of_the_hessians);
    RUN(a_small_table_gets_few_of_many_threads);
    RUN(columns_are_sampled_in_proportion_to_their_weights);
    RUN(a_split_that_gains_exactly_gamma_is_made);
    gbt_data_free(targets);
    gbt_data_free(classes);
    sample_table_free(table);
    return test_status();
}
