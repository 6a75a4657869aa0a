/* SHAP values against their definitions. */
#include "check.h"
#include "random_model.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    ROWS = 37,         /* two full sets of lanes, and a partial one */
    CHECKED_EVERY = 9, /* row, since the definitions are slow */
    MOST_FEATURES = 7,
    MOST_NODES = 200,
    DEEP = 30
};

#define TOLERANCE 1e-5 /* leaves lie between -1 and 1 */

static float *explained(const gbt_model *model, const float *rows, size_t count,
                        gbt_predict_options options) {
    size_t size = gbt_shap_out_count(model, count, &options);
    float *out = (float *)malloc(size * sizeof *out);
    gbt_error error;
    gbt_shap(model, gbt_dense(rows, count, gbt_model_feature_count(model)), &options, out, size,
             &error);
    CHECK_OK(error);
    return out;
}

static double share_of(const gbt_model *model, size_t tree, size_t child, const gbt_node *split) {
    return (double)gbt_model_node(model, tree, child).cover / split->cover;
}

/* The tree's mean for one output below `root`, if only the features in `known` are known. */
static double expectation(const gbt_model *model, size_t index, size_t output, size_t root,
                          const float *row, unsigned known) {
    gbt_tree tree = gbt_model_tree(model, index);
    if (output - tree.output >= tree.leaf_size) {
        return 0;
    }
    double chances[MOST_NODES] = {0};
    chances[root] = 1;
    double total = 0;
    for (size_t id = root; id < tree.node_count; id++) {
        gbt_node node = gbt_model_node(model, index, id);
        if (chances[id] == 0) {
            continue;
        }
        if (!node.left) {
            total += chances[id] * node.values[output - tree.output] * tree.weight;
        } else if (known >> node.feature & 1) {
            chances[node.left + plain_goes_right(&node, row[node.feature])] = chances[id];
        } else {
            chances[node.left] = chances[id] * share_of(model, index, node.left, &node);
            chances[node.right] = chances[id] * share_of(model, index, node.right, &node);
        }
    }
    return total;
}

/* The margin for every set of known features. */
typedef struct game {
    size_t players;
    double worth[1 << MOST_FEATURES];
} game;

static game game_of(const gbt_model *model, size_t output, const float *row) {
    game g = {gbt_model_feature_count(model), {0}};
    for (unsigned known = 0; known < 1u << g.players; known++) {
        g.worth[known] = gbt_model_output_count(model) > 1 ? 0.5 : 0;
        for (size_t tree = 0; tree < gbt_model_tree_count(model); tree++) {
            g.worth[known] += expectation(model, tree, output, 0, row, known);
        }
    }
    return g;
}

/* The Shapley weight: the probability that exactly a given set of `before` of the `others` precedes
 * a feature. */
static double order_weight(size_t before, size_t others) {
    return tgamma((double)before + 1) * tgamma((double)(others - before) + 1) /
           tgamma((double)others + 2);
}

static size_t members(unsigned set) {
    size_t count = 0;
    for (; set; set >>= 1) {
        count += set & 1;
    }
    return count;
}

static double shapley_value(const game *g, size_t i) {
    double value = 0;
    for (unsigned set = 0; set < 1u << g->players; set++) {
        if (!(set >> i & 1)) {
            value += order_weight(members(set), g->players - 1) *
                     (g->worth[set | 1u << i] - g->worth[set]);
        }
    }
    return value;
}

static double shapley_interaction(const game *g, size_t i, size_t j) {
    unsigned a = 1u << i;
    unsigned b = 1u << j;
    double value = 0;
    for (unsigned set = 0; set < 1u << g->players; set++) {
        if (!(set & (a | b))) {
            value +=
                order_weight(members(set), g->players - 2) / 2 *
                (g->worth[set | a | b] - g->worth[set | a] - g->worth[set | b] + g->worth[set]);
        }
    }
    return value;
}

static void check_against_the_game(const game *g, const float *values, const float *pairs) {
    size_t width = g->players + 1;
    for (size_t i = 0; i < g->players; i++) {
        double own = shapley_value(g, i);
        CHECK_NEAR(values[i], own, TOLERANCE);
        for (size_t j = 0; j < g->players; j++) {
            if (j != i) {
                double interaction = shapley_interaction(g, i, j);
                CHECK_NEAR(pairs[i * width + j], interaction, TOLERANCE);
                own -= interaction;
            }
        }
        CHECK_NEAR(pairs[i * width + i], own, TOLERANCE);
        CHECK(pairs[i * width + g->players] == 0 && pairs[g->players * width + i] == 0);
    }
    CHECK_NEAR(values[g->players], g->worth[0], TOLERANCE);
    CHECK_NEAR(pairs[width * width - 1], g->worth[0], TOLERANCE);
}

static void check_approximation(const gbt_model *model, size_t output, const float *row,
                                const float *got) {
    double want[MOST_FEATURES] = {0};
    for (size_t tree = 0; tree < gbt_model_tree_count(model); tree++) {
        for (size_t id = 0; gbt_model_node(model, tree, id).left;) {
            gbt_node node = gbt_model_node(model, tree, id);
            size_t child = node.left + plain_goes_right(&node, row[node.feature]);
            want[node.feature] += expectation(model, tree, output, child, row, 0) -
                                  expectation(model, tree, output, id, row, 0);
            id = child;
        }
    }
    for (size_t f = 0; f < gbt_model_feature_count(model); f++) {
        CHECK_NEAR(got[f], want[f], TOLERANCE);
    }
}

static void check_shape(model_shape shape) {
    gbt_model *model = random_model(&shape);
    float *rows = random_rows(&shape, ROWS);
    float *values = explained(model, rows, ROWS, (gbt_predict_options){0});
    float *pairs =
        explained(model, rows, ROWS, (gbt_predict_options){.shap = GBT_SHAP_INTERACTIONS});
    float *rough =
        explained(model, rows, ROWS, (gbt_predict_options){.shap = GBT_SHAP_APPROXIMATE});
    size_t outputs = gbt_model_output_count(model);
    size_t width = shape.features + 1;
    for (size_t r = 0; r < ROWS; r += CHECKED_EVERY) {
        for (size_t k = 0; k < outputs; k++) {
            size_t place = (r * outputs + k) * width;
            game g = game_of(model, k, rows + r * shape.features);
            check_against_the_game(&g, values + place, pairs + place * width);
            check_approximation(model, k, rows + r * shape.features, rough + place);
            CHECK_NEAR(rough[place + shape.features], g.worth[0], TOLERANCE);
        }
    }
    free(rough);
    free(pairs);
    free(values);
    free(rows);
    gbt_model_free(model);
}

static void balanced_trees(void) {
    check_shape((model_shape){.seed = 1, .features = 7, .rounds = 4, .leaves = 40, .depth = 7});
}

static void trees_of_every_small_size(void) {
    check_shape((model_shape){
        .seed = 2, .features = 5, .rounds = 20, .leaves = 6, .depth = 5, .ragged = true});
}

static void chains_that_test_a_feature_again_and_again(void) {
    check_shape((model_shape){
        .seed = 3, .features = 3, .rounds = 4, .leaves = DEEP + 1, .depth = DEEP, .chains = true});
}

static void categories_dropout_and_deleted_nodes(void) {
    check_shape((model_shape){.features = 6,
                              .rounds = 5,
                              .leaves = 20,
                              .depth = 6,
                              .categories = 40,
                              .dropout = true,
                              .deleted_nodes = true});
}

static void several_outputs(void) {
    model_shape shape = {.features = 4, .rounds = 3, .leaves = 12, .depth = 5, .classes = 3};
    check_shape(shape);
    shape.vector_leaves = true;
    check_shape(shape);
}

/* The features on the path to a node: whether the row satisfies each one's splits, and the fraction
 * of the cover that does. */
typedef struct path {
    size_t length;
    size_t features[DEEP];
    double obeys[DEEP], shares[DEEP];
} path;

static path extended(path p, size_t feature, bool obeys, double share) {
    size_t i = 0;
    while (i < p.length && p.features[i] != feature) {
        i++;
    }
    if (i == p.length) {
        p.features[p.length++] = feature;
        p.obeys[i] = p.shares[i] = 1;
    }
    p.obeys[i] *= obeys;
    p.shares[i] *= share;
    return p;
}

/* The Shapley sum for one leaf, with the sets of each size added up as a polynomial's terms. */
static void credit_leaf(const path *p, double value, double *credits) {
    for (size_t i = 0; i < p->length; i++) {
        double by_size[DEEP + 1] = {1};
        for (size_t j = 0; j < p->length; j++) {
            for (size_t size = p->length; j != i && size-- > 0;) {
                by_size[size] =
                    by_size[size] * p->shares[j] + (size ? by_size[size - 1] * p->obeys[j] : 0);
            }
        }
        for (size_t size = 0; size < p->length; size++) {
            credits[p->features[i]] += value * (p->obeys[i] - p->shares[i]) * by_size[size] *
                                       order_weight(size, p->length - 1);
        }
    }
}

static void credit_tree(const gbt_model *model, size_t tree, const float *row, double *credits) {
    static path paths[2 * DEEP + 1];
    for (size_t id = 0; id < gbt_model_tree(model, tree).node_count; id++) {
        gbt_node node = gbt_model_node(model, tree, id);
        if (!node.left) {
            credit_leaf(&paths[id], node.values[0], credits);
        }
        for (size_t side = 0; node.left && side < 2; side++) {
            paths[node.left + side] = extended(paths[id], node.feature,
                                               plain_goes_right(&node, row[node.feature]) == side,
                                               share_of(model, tree, node.left + side, &node));
        }
    }
}

/* Sends a row to the deepest leaf of a chain, so that it satisfies as many splits as it can. */
static void steer_down(const gbt_model *model, size_t tree, float *row) {
    for (gbt_node node = gbt_model_node(model, tree, 0); node.left;) {
        gbt_node right = gbt_model_node(model, tree, node.right);
        row[node.feature] = right.left ? INFINITY : -INFINITY;
        node = right.left ? right : gbt_model_node(model, tree, node.left);
    }
}

static void paths_of_thirty_features(void) {
    enum {
        FEATURES = 900,
        TREES = 4
    };
    model_shape shape = {
        .features = FEATURES, .rounds = TREES, .leaves = DEEP + 1, .depth = DEEP, .chains = true};
    gbt_model *model = random_model(&shape);
    CHECK(gbt_model_tree(model, 0).depth == DEEP);
    float *rows = random_rows(&shape, TREES + 1);
    for (size_t tree = 0; tree < TREES; tree++) {
        steer_down(model, tree, rows + tree * FEATURES);
    }
    float *values = explained(model, rows, TREES + 1, (gbt_predict_options){0});
    for (size_t r = 0; r <= TREES; r++) {
        double credits[FEATURES] = {0};
        for (size_t tree = 0; tree < TREES; tree++) {
            credit_tree(model, tree, rows + r * FEATURES, credits);
        }
        for (size_t f = 0; f < FEATURES; f++) {
            CHECK_NEAR(values[r * (FEATURES + 1) + f], credits[f], 1e-6);
        }
    }
    free(values);
    free(rows);
    gbt_model_free(model);
}

static void check_sums(const model_shape *shape, gbt_predict_options options, double tolerance) {
    gbt_model *model = random_model(shape);
    float *rows = random_rows(shape, ROWS);
    size_t count = ROWS * gbt_model_output_count(model);
    float *margins = (float *)calloc(count, sizeof *margins);
    options.output = GBT_OUTPUT_MARGIN;
    gbt_predict(model, gbt_dense(rows, ROWS, shape->features), &options, margins, count, NULL);
    for (int kind = GBT_SHAP_EXACT; kind <= GBT_SHAP_INTERACTIONS; kind++) {
        options.shap = (gbt_shap_kind)kind;
        options.nthread = 3;
        size_t size = gbt_shap_out_count(model, ROWS, &options) / count;
        float *values = explained(model, rows, ROWS, options);
        for (size_t i = 0; i < count; i++) {
            double sum = 0;
            for (size_t index = 0; index < size; index++) {
                sum += values[i * size + index];
            }
            CHECK_NEAR(sum, margins[i], tolerance);
        }
        float *alone = explained(model, rows, 1, options);
        CHECK(same_floats(alone, values, gbt_shap_out_count(model, 1, &options)));
        free(alone);
        free(values);
    }
    free(margins);
    free(rows);
    gbt_model_free(model);
}

static void results_sum_to_the_margin_whatever_the_options(void) {
    static float base_margin[2 * ROWS];
    for (size_t i = 0; i < (size_t)2 * ROWS; i++) {
        base_margin[i] = (float)i / 8;
    }
    model_shape shape = {.features = 12, .rounds = 30, .leaves = 90, .depth = 12, .classes = 2};
    check_sums(&shape, (gbt_predict_options){0}, 2e-5);
    check_sums(&shape, (gbt_predict_options){.first_round = 7, .end_round = 9}, 2e-5);
    check_sums(&shape, (gbt_predict_options){.first_round = 30, .base_margin = base_margin}, 0);
    shape.linear = true;
    check_sums(&shape, (gbt_predict_options){.base_margin = base_margin}, 2e-5);
}

static void a_chain_of_two_hundred_splits_sums_to_the_margin(void) {
    model_shape shape = {.features = 60, .rounds = 2, .leaves = 201, .depth = 200, .chains = true};
    check_sums(&shape, (gbt_predict_options){0}, TOLERANCE);
}

int main(void) {
    RUN(balanced_trees);
    RUN(trees_of_every_small_size);
    RUN(chains_that_test_a_feature_again_and_again);
    RUN(categories_dropout_and_deleted_nodes);
    RUN(several_outputs);
    RUN(paths_of_thirty_features);
    RUN(results_sum_to_the_margin_whatever_the_options);
    RUN(a_chain_of_two_hundred_splits_sums_to_the_margin);
    return test_status();
}
