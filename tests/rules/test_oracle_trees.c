/* On few-valued data we grow the trees that XGBoost grew, split for split. */
#include "check.h"
#include "fixture.h"
#include "training.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define MOST_FEATURES 8
#define ROUNDING 1e-5

static gbt_model *train(fixture *from) {
    fixture_array x = fixture_floats(from, "x");
    fixture_array labels = fixture_floats(from, "labels");
    fixture_array categorical = fixture_floats(from, "categorical");
    gbt_feature features[MOST_FEATURES];
    memset(features, 0, sizeof features);
    for (size_t i = 0; i < categorical.count; i++) {
        features[(size_t)categorical.values[i]].kind = GBT_CATEGORICAL;
    }
    gbt_data_options options = {.features = features};
    options.weights = fixture_floats(from, "weights").values;
    gbt_matrix matrix = gbt_dense(x.values, labels.count, x.count / labels.count);
    gbt_params params = params_from(fixture_text(from, "params"));
    gbt_error error;
    gbt_data *data = gbt_data_create(matrix, labels.values, &options, &error);
    gbt_model *model = gbt_train(&params, data, NULL, &error);
    CHECK_OK(error);
    gbt_data_free(data);
    return model;
}

/* XGBoost's nodes, tree after tree. */
typedef struct recorded_nodes {
    fixture_array left, feature, missing_left, condition, value, gain, cover;
} recorded_nodes;

/* A gain is a difference of float scores, and is as coarse as the root's. */
static void compare_node(gbt_node node, const recorded_nodes *want, size_t i, double root_gain) {
    CHECK_NEAR((double)node.left, want->left.values[i], 0);
    CHECK_NEAR(node.cover, want->cover.values[i], ROUNDING * node.cover);
    if (node.values) {
        CHECK_NEAR(node.values[0], want->value.values[i], ROUNDING * (fabsf(node.values[0]) + 0.1));
        return;
    }
    double condition = node.categories ? (double)node.categories[0] : node.threshold;
    CHECK_NEAR((double)node.feature, want->feature.values[i], 0);
    CHECK_NEAR(condition, want->condition.values[i], 0);
    CHECK_NEAR(node.missing_left, want->missing_left.values[i], 0);
    CHECK_NEAR(node.gain, want->gain.values[i], ROUNDING * (node.gain + root_gain));
}

/* Takes the next number off a JSON array. */
static float take_number(const char **text) {
    char *end = NULL;
    float number = strtof(*text + 1, &end);
    *text = end;
    return number;
}

/* Where several intercepts are folded into the first round, its leaves as they were grown. */
static const char *original_leaves(const gbt_model *model) {
    const char *text = gbt_model_attribute(model, "gbt.intercepts");
    for (size_t i = 0; text && i < 2 * gbt_model_output_count(model); i++) {
        take_number(&text);
    }
    return text;
}

static void trees_match(fixture *from) {
    recorded_nodes want = {fixture_floats(from, "left"),         fixture_floats(from, "feature"),
                           fixture_floats(from, "missing_left"), fixture_floats(from, "condition"),
                           fixture_floats(from, "value"),        fixture_floats(from, "gain"),
                           fixture_floats(from, "cover")};
    gbt_model *model = train(from);
    const char *originals = original_leaves(model);
    size_t seen = 0;
    for (size_t tree = 0; tree < gbt_model_tree_count(model); tree++) {
        size_t count = gbt_model_tree(model, tree).node_count;
        double root_gain = gbt_model_node(model, tree, 0).gain;
        for (size_t i = 0; i < count && CHECK(seen < want.left.count); i++) {
            gbt_node node = gbt_model_node(model, tree, i);
            float original = 0;
            if (node.values && originals && *originals == ',') {
                original = take_number(&originals);
                node.values = &original;
            }
            compare_node(node, &want, seen++, root_gain);
        }
    }
    CHECK(seen == want.left.count);
    gbt_model_free(model);
}

int main(void) {
    run_fixtures("tests/rules/fixtures/trees.txt", trees_match);
    return test_status();
}
