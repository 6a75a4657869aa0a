/* Every kernel, at every batch size, has the same bits as a plain traversal. */
#include "check.h"
#include "random_model.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    ROWS = 555 /* two SIMD blocks, and a partial one */
};

typedef struct test_case {
    const model_shape *shape;
    gbt_model *model;
    float *rows;
    size_t outputs, trees_per_round;
} test_case;

static void add_plain_trees(const test_case *t, size_t first, size_t end, const float *row,
                            float *margins, float *leaves) {
    for (size_t index = first; index < end; index++) {
        gbt_tree tree = gbt_model_tree(t->model, index);
        size_t leaf = plain_leaf(t->model, index, row);
        const float *values = gbt_model_node(t->model, index, leaf).values;
        leaves[index - first] = (float)leaf;
        for (size_t k = 0; k < tree.leaf_size; k++) {
            volatile float weighted = values[k] * tree.weight; /* so that it is not fused */
            margins[tree.output + k] += weighted;
        }
    }
}

static void check_other_layouts(const test_case *t, gbt_predict_options options,
                                const float *want) {
    size_t columns = t->shape->features;
    size_t count = gbt_predict_out_count(t->model, ROWS, &options);
    float *got = (float *)calloc(count + 1, sizeof *got);
    double *by_columns = (double *)calloc(ROWS * columns, sizeof *by_columns);
    for (size_t i = 0; i < ROWS * columns; i++) {
        by_columns[i % columns * ROWS + i / columns] = t->rows[i];
    }
    gbt_matrix layouts[] = {
        gbt_strided(by_columns, GBT_F64, ROWS, columns, sizeof(double), ROWS * sizeof(double)),
        sparse_rows(t->rows, ROWS, columns, GBT_LAYOUT_CSR),
        sparse_rows(t->rows, ROWS, columns, GBT_LAYOUT_CSC)};
    for (size_t i = 0; i < sizeof layouts / sizeof *layouts; i++) {
        gbt_error error;
        memset(got, 0xff, count * sizeof *got);
        gbt_predict(t->model, layouts[i], &options, got, count, &error);
        CHECK(CHECK_OK(error) && same_floats(got, want, count));
        free((void *)layouts[i].starts);
    }
    free(by_columns);
    free(got);
}

/* In batches of several sizes and row by row, with room for not one float more. */
static void check_every_way(const test_case *t, gbt_predict_options options, const float *want) {
    static const size_t batches[] = {ROWS, 256, 100, 16, 1};
    const float *base_margin = options.base_margin;
    size_t columns = t->shape->features;
    size_t size = gbt_predict_out_count(t->model, 1, &options);
    gbt_error error;
    for (size_t way = 0; way < sizeof batches / sizeof *batches; way++) {
        float *got = (float *)malloc(batches[way] * size * sizeof *got + 1);
        options.nthread = way == 0 ? 3 : 1;
        gbt_predict(t->model, gbt_dense(t->rows, batches[way], columns), &options, got,
                    batches[way] * size, &error);
        CHECK(CHECK_OK(error) && same_floats(got, want, batches[way] * size));
        free(got);
    }
    float *got = (float *)malloc(size * sizeof *got + 1);
    for (size_t r = 0; r < ROWS; r++) {
        options.base_margin = base_margin ? base_margin + r * t->outputs : NULL;
        gbt_predict_row(t->model, t->rows + r * columns, columns, &options, got, size, &error);
        if (!CHECK(CHECK_OK(error) && same_floats(got, want + r * size, size))) {
            break;
        }
    }
    free(got);
}

static void check_values(const test_case *t, gbt_predict_options options, const float *margins) {
    options.output = GBT_OUTPUT_VALUE;
    size_t size = gbt_predict_out_count(t->model, 1, &options);
    float *values = (float *)calloc(ROWS * size, sizeof *values);
    gbt_predict(t->model, gbt_dense(t->rows, ROWS, t->shape->features), &options, values,
                ROWS * size, NULL);
    for (size_t r = 0; r < ROWS; r++, margins += t->outputs) {
        double total = t->outputs == 1 ? 1 : 0;
        size_t best = 0;
        for (size_t k = 0; k < t->outputs; k++) {
            total += exp((double)margins[k]);
            best = margins[k] > margins[best] ? k : best;
        }
        for (size_t k = 0; k < size; k++) {
            double want = size < t->outputs ? (double)best : exp((double)margins[k]) / total;
            CHECK_NEAR(values[r * size + k], want, 3e-7);
        }
    }
    check_every_way(t, options, values);
    free(values);
}

static void check_options(const test_case *t, gbt_predict_options options) {
    size_t first = options.first_round * t->trees_per_round;
    size_t end = (options.end_round ? options.end_round : t->shape->rounds) * t->trees_per_round;
    float *margins = (float *)calloc(ROWS * t->outputs, sizeof *margins);
    float *leaves = (float *)calloc(ROWS * (end - first) + 1, sizeof *leaves);
    float intercept = t->outputs == 1 ? 0 : 0.5f;
    for (size_t i = 0; i < ROWS * t->outputs; i++) {
        margins[i] = options.base_margin ? options.base_margin[i] : intercept;
    }
    for (size_t r = 0; r < ROWS; r++) {
        add_plain_trees(t, first, end, t->rows + r * t->shape->features, margins + r * t->outputs,
                        leaves + r * (end - first));
    }
    options.output = GBT_OUTPUT_MARGIN;
    check_every_way(t, options, margins);
    check_other_layouts(t, options, margins);
    options.output = GBT_OUTPUT_LEAF;
    check_every_way(t, options, leaves);
    check_values(t, options, margins);
    free(margins);
    free(leaves);
}

static void check_shape(model_shape shape) {
    test_case t = {&shape, random_model(&shape), random_rows(&shape, ROWS), 0, 0};
    t.outputs = gbt_model_output_count(t.model);
    t.trees_per_round = gbt_model_tree_count(t.model) / shape.rounds;
    check_options(&t, (gbt_predict_options){0});

    float *base_margin = (float *)calloc(ROWS * t.outputs, sizeof *base_margin);
    for (size_t i = 0; i < ROWS * t.outputs; i++) {
        base_margin[i] = (float)(i % 37) / 7 - 2;
    }
    check_options(&t, (gbt_predict_options){.first_round = 1,
                                            .end_round = shape.rounds - shape.rounds / 8,
                                            .base_margin = base_margin});
    free(base_margin);
    free(t.rows);
    gbt_model_free(t.model);
}

static void balanced_trees(void) {
    check_shape((model_shape){.seed = 1, .features = 5, .rounds = 43, .leaves = 64, .depth = 6});
}

static void trees_of_exactly_256_leaves(void) {
    check_shape((model_shape){
        .seed = 2, .features = 9, .rounds = 40, .leaves = 256, .depth = 30, .thresholds = 3});
}

static void chains_of_256_leaves(void) {
    check_shape((model_shape){
        .seed = 3, .features = 4, .rounds = 9, .leaves = 256, .depth = 255, .chains = true});
}

static void trees_too_large_for_simd_among_others(void) {
    check_shape((model_shape){
        .seed = 4, .features = 3, .rounds = 50, .leaves = 300, .depth = 20, .ragged = true});
}

static void children_too_far_for_a_short_jump(void) {
    check_shape((model_shape){.features = 4, .rounds = 1, .leaves = 9, .depth = 5, .gap = 65535});
}

static void trees_of_one_or_two_leaves(void) {
    check_shape((model_shape){
        .seed = 5, .features = 2, .rounds = 60, .leaves = 2, .depth = 1, .ragged = true});
    check_shape((model_shape){.seed = 6, .features = 2, .rounds = 5, .leaves = 1});
}

static void one_two_and_three_trees(void) {
    for (size_t rounds = 1; rounds <= 3; rounds++) {
        check_shape((model_shape){.features = 9, .rounds = rounds, .leaves = 20, .depth = 9});
    }
}

static void features_with_many_thresholds(void) {
    check_shape((model_shape){
        .seed = 7, .features = 2, .rounds = 90, .leaves = 30, .depth = 7, .thresholds = 700});
}

static void more_features_than_get_keys(void) {
    check_shape((model_shape){.seed = 8, .features = 700, .rounds = 30, .leaves = 64, .depth = 8});
}

static void few_and_many_categories(void) {
    check_shape((model_shape){
        .seed = 9, .features = 6, .rounds = 40, .leaves = 20, .depth = 6, .categories = 5});
    check_shape((model_shape){
        .seed = 10, .features = 6, .rounds = 40, .leaves = 12, .depth = 6, .categories = 700});
}

static void several_classes(void) {
    model_shape shape = {.features = 5, .rounds = 11, .leaves = 9, .depth = 5, .classes = 3};
    check_shape(shape);
    shape.objective = "multi:softmax";
    check_shape(shape);
}

static void more_classes_than_one_row_holds_at_once(void) {
    check_shape((model_shape){.features = 3,
                              .rounds = 2,
                              .leaves = 4,
                              .depth = 3,
                              .classes = 140,
                              .objective = "multi:softmax"});
}

static void deleted_nodes(void) {
    check_shape((model_shape){
        .seed = 11, .features = 4, .rounds = 30, .leaves = 25, .depth = 7, .deleted_nodes = true});
}

static void dropout_weights(void) {
    check_shape(
        (model_shape){.features = 4, .rounds = 30, .leaves = 25, .depth = 7, .dropout = true});
}

static void vector_leaves(void) {
    model_shape shape = {.features = 4,
                         .rounds = 30,
                         .leaves = 25,
                         .depth = 7,
                         .classes = 3,
                         .dropout = true,
                         .vector_leaves = true};
    check_shape(shape);
    shape.rounds = 3;
    shape.classes = 130;
    shape.objective = "multi:softmax";
    check_shape(shape);
}

static void few_of_many_features(void) {
    check_shape((model_shape){
        .features = 400, .spacing = 37, .rounds = 40, .leaves = 20, .depth = 6, .categories = 50});
    check_shape((model_shape){.features = 400, .rounds = 2, .leaves = 1});
}

/* A row with one feature of 1 gives that feature's coefficient, if the bias is cancelled. */
static void linear_models(void) {
    enum {
        FEATURES = 70,
        CLASSES = 3
    };
    model_shape shape = {.features = FEATURES, .rounds = 2, .classes = CLASSES, .linear = true};
    test_case t = {&shape, random_model(&shape), random_rows(&shape, ROWS), CLASSES, 0};
    const float zeroes[FEATURES] = {0};
    float biases[CLASSES];
    gbt_predict_options options = {.output = GBT_OUTPUT_MARGIN, .base_margin = zeroes};
    gbt_predict_row(t.model, zeroes, FEATURES, &options, biases, CLASSES, NULL);
    static float want[ROWS * CLASSES];
    const float cancelling[CLASSES] = {-biases[0], -biases[1], -biases[2]};
    options.base_margin = cancelling;
    for (size_t i = 0; i < (size_t)ROWS * CLASSES; i++) {
        want[i] = 0.5f + biases[i % CLASSES];
    }
    for (size_t f = 0; f < FEATURES; f++) {
        float unit[FEATURES] = {0};
        float coefficients[CLASSES];
        unit[f] = 1;
        gbt_predict_row(t.model, unit, FEATURES, &options, coefficients, CLASSES, NULL);
        CHECK(coefficients[0] != 0);
        for (size_t i = 0; i < (size_t)ROWS * CLASSES; i++) {
            volatile float term = t.rows[i / CLASSES * FEATURES + f] * coefficients[i % CLASSES];
            want[i] += isnan(term) ? 0 : term;
        }
    }
    options.base_margin = NULL;
    check_every_way(&t, options, want);
    check_other_layouts(&t, options, want);

    gbt_error error;
    options.end_round = 1;
    gbt_predict_row(t.model, zeroes, FEATURES, &options, want, CLASSES, &error);
    CHECK_ERROR(error, GBT_ERROR_UNSUPPORTED, "takes no range");
    options = (gbt_predict_options){.output = GBT_OUTPUT_LEAF};
    gbt_predict_row(t.model, zeroes, FEATURES, &options, want, CLASSES, &error);
    CHECK_ERROR(error, GBT_ERROR_UNSUPPORTED, "no leaves");
    free(t.rows);
    gbt_model_free(t.model);
}

int main(void) {
    RUN(balanced_trees);
    RUN(trees_of_exactly_256_leaves);
    RUN(chains_of_256_leaves);
    RUN(trees_too_large_for_simd_among_others);
    RUN(children_too_far_for_a_short_jump);
    RUN(trees_of_one_or_two_leaves);
    RUN(one_two_and_three_trees);
    RUN(features_with_many_thresholds);
    RUN(more_features_than_get_keys);
    RUN(few_and_many_categories);
    RUN(several_classes);
    RUN(more_classes_than_one_row_holds_at_once);
    RUN(deleted_nodes);
    RUN(dropout_weights);
    RUN(vector_leaves);
    RUN(few_of_many_features);
    RUN(linear_models);
    return test_status();
}
