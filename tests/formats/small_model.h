/* A model small enough to follow by eye, and a way to change it. */
#ifndef TESTS_SMALL_MODEL_H
#define TESTS_SMALL_MODEL_H

#include "check.h"

#include <stdio.h>
#include <string.h>

/* As gbt writes it, but with ' for ". Node 0 asks whether "size" is under 1.5, and node 2 whether
 * the "colour" is red or blue. */
static const char small_model[] =
    "{'learner':{'attributes':{'note':'a\\tb','gbt.classes':'[\\'no\\',\\'yes\\']'},"
    "'feature_names':['size','colour'],'feature_types':['float','c'],"
    "'gradient_booster':{'model':{'cats':{'enc':[{'offsets':[],'values':[]},"
    "{'offsets':[0,3,5,9],'values':[114,101,100,-61,-87,98,108,117,101]}],"
    "'feature_segments':[0,0,3],'sorted_idx':[1,2,0]},"
    "'gbtree_model_param':{'num_parallel_tree':'1','num_trees':'1'},"
    "'iteration_indptr':[0,1],'tree_info':[0],'trees':[{"
    "'base_weights':[1E-1,-1E0,3E-1,2E0,4E0],'categories':[0,2],'categories_nodes':[2],"
    "'categories_segments':[0],'categories_sizes':[2],'default_left':[1,0,0,0,0],'id':0,"
    "'left_children':[1,-1,3,-1,-1],'loss_changes':[9E0,0E0,5E0,0E0,0E0],"
    "'parents':[2147483647,0,0,2,2],'right_children':[2,-1,4,-1,-1],"
    "'split_conditions':[1.5E0,-1E0,0E0,2E0,4E0],'split_indices':[0,0,1,0,0],"
    "'split_type':[0,0,1,0,0],'sum_hessian':[1E1,4E0,6E0,1E0,5E0],"
    "'tree_param':{'num_deleted':'0','num_feature':'2','num_nodes':'5','size_leaf_vector':'1'}}]},"
    "'name':'gbtree'},"
    "'learner_model_param':{'base_score':'5E-1','boost_from_average':'0','num_class':'0',"
    "'num_feature':'2','num_target':'1'},"
    "'objective':{'name':'binary:logistic','reg_loss_param':{'scale_pos_weight':'1E0'}}},"
    "'version':[3,4,0]}";

/* The same questions in LightGBM's text, with a "size" of zero taken for missing. */
static const char small_lightgbm[] =
    "tree\nversion=v4\nnum_tree_per_iteration=1\nmax_feature_idx=1\nobjective=binary sigmoid:2\n"
    "feature_names=size colour\nfeature_infos=[0:3] -1:0:1:2\n\n"
    "Tree=0\nnum_leaves=3\nnum_cat=1\nsplit_feature=0 1\nsplit_gain=9 5\nthreshold=1.5 0\n"
    "decision_type=4 1\nleft_child=-1 -3\nright_child=1 -2\nleaf_value=-0.5 1 2\n"
    "leaf_count=4 1 5\ninternal_count=10 6\ncat_boundaries=0 1\ncat_threshold=5\nis_linear=0\n\n"
    "end of trees\n\n[categorical_feature: 1]\npandas_categorical:[[10, 20, 30]]\n";

typedef struct model_text {
    char text[2 * sizeof small_model];
} model_text;

static inline model_text small_text(void) {
    model_text made;
    memcpy(made.text, small_model, sizeof small_model);
    return made;
}

static inline model_text lightgbm_text(void) {
    model_text made;
    memcpy(made.text, small_lightgbm, sizeof small_lightgbm);
    return made;
}

/* Replaces the first `old`, which must be there. */
static inline model_text edited(model_text given, const char *old, const char *replacement) {
    const char *found = strstr(given.text, old);
    model_text made = given;
    if (CHECK_TEXT(found ? old : "absent", old) && found) {
        size_t before = (size_t)(found - given.text);
        snprintf(made.text + before, sizeof made.text - before, "%s%s", replacement,
                 found + strlen(old));
    }
    return made;
}

static inline model_text as_json(model_text given) {
    for (char *quote = given.text; (quote = strchr(quote, '\''));) {
        *quote = '"';
    }
    return given;
}

static inline gbt_model *load_text(model_text given, gbt_error *error) {
    model_text json = as_json(given);
    return gbt_model_load_memory(json.text, strlen(json.text), NULL, error);
}

static inline float margin_of(const gbt_model *model, float size, float colour) {
    const float row[] = {size, colour};
    gbt_predict_options options = {.output = GBT_OUTPUT_MARGIN};
    float margin = 0;
    gbt_error error;
    gbt_predict_row(model, row, 2, &options, &margin, 1, &error);
    CHECK_OK(error);
    return margin;
}

#endif
