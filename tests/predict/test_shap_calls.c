/* The models and calls that gbt_shap takes, and those that it refuses. */
#include "check.h"
#include "random_model.h"

#include <stdio.h>
#include <string.h>

/* One split on feature 0, with leaves of 1 and 3. */
static gbt_model *stump_with_covers(const char *covers) {
    char text[1024] =
        "{\"learner\":{\"attributes\":{},\"objective\":{\"name\":\"reg:squarederror\"},"
        "\"learner_model_param\":{\"base_score\":\"0\",\"num_class\":\"0\",\"num_feature\":\"1\"},"
        "\"gradient_booster\":{\"name\":\"gbtree\",\"model\":{\"tree_info\":[0],"
        "\"gbtree_model_param\":{\"num_trees\":\"1\"},\"trees\":[{\"id\":0,"
        "\"tree_param\":{\"num_nodes\":\"3\",\"num_feature\":\"1\",\"size_leaf_vector\":\"1\"},"
        "\"left_children\":[1,-1,-1],\"right_children\":[2,-1,-1],\"parents\":[-1,0,0],"
        "\"split_indices\":[0,0,0],\"split_conditions\":[0.5,1.0,3.0],\"default_left\":[0,0,0],"
        "\"base_weights\":[0.0,1.0,3.0],\"loss_changes\":[1.0,0.0,0.0],\"sum_hessian\":[";
    size_t length = strlen(text);
    length += (size_t)snprintf(text + length, sizeof text - length, "%s]}]}}}}", covers);
    return gbt_model_load_memory(text, length, NULL, NULL);
}

static void a_leaf_without_cover_still_counts_for_its_rows(void) {
    gbt_model *model = stump_with_covers("4.0,4.0,0.0");
    const float rows[] = {0, 1};
    const float want[] = {0, 1, 2, 1};
    float values[4];
    CHECK(gbt_shap(model, gbt_dense(rows, 2, 1), NULL, values, 4, NULL) == GBT_OK);
    CHECK(same_floats(values, want, 4));
    gbt_model_free(model);
}

static void a_model_without_usable_covers_is_refused(void) {
    static const char *const covers[] = {"0.0,0.0,0.0", "4.0,-1.0,5.0", "4.0,NaN,1.0"};
    for (size_t i = 0; i < sizeof covers / sizeof *covers; i++) {
        gbt_model *model = stump_with_covers(covers[i]);
        float row = 0;
        float out[2];
        gbt_error error;
        gbt_shap(model, gbt_dense(&row, 1, 1), NULL, out, 2, &error);
        CHECK_ERROR(error, GBT_ERROR_UNSUPPORTED, "those of tree 0 are absent");
        gbt_model_free(model);
    }
}

static void bad_calls_are_reported(void) {
    gbt_model *model = random_model(
        &(model_shape){.features = 3, .rounds = 4, .leaves = 9, .depth = 9, .ragged = true});
    float buffer[16] = {0};
    gbt_error error;
    gbt_predict_options options = {.shap = GBT_SHAP_INTERACTIONS};
    gbt_shap(model, gbt_dense(buffer, 1, 3), &options, buffer, 15, &error);
    CHECK_ERROR(error, GBT_ERROR_ARGUMENT, "room for 15 floats, but needs 16");
    gbt_shap(model, gbt_dense(buffer, 1, 2), &options, buffer, 16, &error);
    CHECK_ERROR(error, GBT_ERROR_ARGUMENT, "takes 3 columns");
    options.shap = (gbt_shap_kind)3;
    gbt_shap(model, gbt_dense(buffer, 1, 3), &options, buffer, 16, &error);
    CHECK_ERROR(error, GBT_ERROR_ARGUMENT, "not a gbt_shap_kind");
    CHECK(gbt_shap_out_count(model, 1, &options) == 0);
    gbt_model_free(model);
}

int main(void) {
    RUN(a_leaf_without_cover_still_counts_for_its_rows);
    RUN(a_model_without_usable_covers_is_refused);
    RUN(bad_calls_are_reported);
    return test_status();
}
