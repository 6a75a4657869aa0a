/* Which XGBoost files load, and the errors for those that do not. */
#include "saved_model.h"
#include "small_model.h"

#include <math.h>
#include <stdlib.h>

static gbt_model *load_edited(const char *old, const char *replacement) {
    gbt_error error;
    gbt_model *model = load_text(edited(small_text(), old, replacement), &error);
    CHECK_OK(error);
    return model;
}

static void check_same_model(model_text text) {
    gbt_error error;
    gbt_model *usual = load_text(small_text(), &error);
    gbt_model *other = load_text(text, &error);
    CHECK(CHECK_OK(error) && save_alike(usual, other, GBT_MODEL_JSON));
    gbt_model_free(usual);
    gbt_model_free(other);
}

static void shows_names_and_counts(void) {
    gbt_model *model = load_text(small_text(), NULL);
    CHECK_TEXT(gbt_model_objective(model), "binary:logistic");
    CHECK_TEXT(gbt_model_attribute(model, "note"), "a\tb");
    CHECK(gbt_model_attribute(model, "gbt.classes") == NULL);
    CHECK_TEXT(gbt_model_class_name(model, 1), "yes");
    CHECK_TEXT(gbt_model_feature(model, 0).name, "size");
    gbt_feature colour = gbt_model_feature(model, 1);
    if (CHECK(colour.kind == GBT_CATEGORICAL && colour.category_count == 3)) {
        CHECK_TEXT(colour.categories[1], "\xc3\xa9");
    }
    CHECK(gbt_model_round_count(model) == 1 && gbt_model_output_count(model) == 1);
    gbt_model_free(model);
}

static void shows_nodes(void) {
    gbt_model *model = load_text(small_text(), NULL);
    gbt_tree tree = gbt_model_tree(model, 0);
    CHECK(tree.node_count == 5 && tree.depth == 2 && tree.leaf_size == 1 && tree.weight == 1);
    gbt_node root = gbt_model_node(model, 0, 0);
    CHECK(root.left == 1 && root.right == 2 && root.feature == 0 && root.threshold == 1.5f);
    CHECK(root.missing_left && !root.categories && !root.values);
    CHECK(root.gain == 9 && root.cover == 10);
    gbt_node by_colour = gbt_model_node(model, 0, 2);
    CHECK(by_colour.category_words == 1 && by_colour.categories[0] == 5 && !by_colour.missing_left);
    gbt_node leaf = gbt_model_node(model, 0, 4);
    CHECK(leaf.left == 0 && leaf.values && leaf.values[0] == 4);
    CHECK(gbt_model_tree(model, 1).node_count == 0 && gbt_model_tree(NULL, 0).node_count == 0);
    CHECK(!gbt_model_node(model, 0, 5).values && !gbt_model_node(model, 1, 1).values);
    gbt_model_free(model);
}

static void accepts_other_json_syntax(void) {
    const char *edits[][2] = {
        {"{'learner'", "\xef\xbb\xbf \r\n{\t'learner'"},
        {"[1,-1,3,-1,-1]", "[ 1 ,\n -1, 3 , -1,-1\n]"},
        {"[3,4,0]}", "[3,4,0]}\n"},
        {"'id':0,", "'later':[{'a':[1,null,'x',[]]},true,{}],"},
        {"[1.5E0,-1E0,0E0,2E0,4E0]", "[1.50000000000000001,-1,NaN,0.2e+1,4.0]"},
        {"'default_left':[1,0,0,0,0]", "'default_left':[true,false,false,false,false]"},
        {"'5E-1'", "'[5E-1]'"},
        {"'5E-1'", "0.5"},
        {"'num_trees':'1'", "'num_trees':1"},
        {"'size'", "'\\u0073iz\\u0065'"},
        {"'iteration_indptr':[0,1],", ""},
        {"'size_leaf_vector':'1'", "'size_leaf_vector':'0'"},
        {",'reg_loss_param':{'scale_pos_weight':'1E0'}", ""},
        {"'name':'gbtree'", "'name':'gbtree','weight_drop':[1E0]"},
    };
    for (size_t i = 0; i < sizeof edits / sizeof *edits; i++) {
        check_same_model(edited(small_text(), edits[i][0], edits[i][1]));
    }
    model_text shuffled = edited(small_text(), ",'version':[3,4,0]", "");
    check_same_model(edited(shuffled, "{'learner'", "{'version':[1,0,0],'learner'"));
    model_text snapshot = edited(small_text(), "{'learner'", "{'Config':{},'Model':{'learner'");
    check_same_model(edited(snapshot, "[3,4,0]}", "[3,4,0]}}"));
}

static void takes_unknown_values_to_the_deepest_nesting(void) {
    enum {
        DEPTH = 127
    };
    static char text[2 * DEPTH + sizeof(model_text) + 16] = "{\"deep\":";
    size_t start = strlen(text);
    memset(text + start, '[', DEPTH);
    memset(text + start + DEPTH, ']', DEPTH);
    model_text json = as_json(edited(small_text(), "{", ","));
    memcpy(text + start + 2 * DEPTH, json.text, strlen(json.text));
    gbt_error error;
    gbt_model_free(gbt_model_load_memory(text, sizeof text, NULL, &error));
    CHECK_OK(error);
}

static void decodes_and_keeps_any_name(void) {
    gbt_model *model = load_edited("'size'", "'\\ud83c\\udf32\\u00E9\\udcff\\/\\b<c:\\users'");
    for (int pass = 0; pass < 2; pass++) {
        CHECK_TEXT(gbt_model_feature(model, 0).name, "\xf0\x9f\x8c\xb2\xc3\xa9\xff/\b<c:\\users");
        saved_model saved = save_model(model, GBT_MODEL_JSON);
        CHECK(strstr(saved.bytes, "\xc3\xa9%FF/%08%3Cc:\\\\users\",\"colour\"]") != NULL);
        gbt_model_free(model);
        model = gbt_model_load_memory(saved.bytes, saved.size, NULL, NULL);
        free(saved.bytes);
    }
    gbt_model_free(model);
}

static void finds_dropout_weights_in_each_place(void) {
    model_text wrapped = edited(small_text(), "{'model'", "{'name':'dart','gbtree':{'model'");
    const model_text texts[] = {
        edited(wrapped, "'name':'gbtree'", "'name':'gbtree'},'weight_drop':[5E-1]"),
        edited(small_text(), "'name':'gbtree'", "'name':'gbtree','weight_drop':[5E-1]"),
        edited(small_text(), "'tree_info'", "'weight_drop':[5E-1],'tree_info'"),
    };
    for (size_t i = 0; i < sizeof texts / sizeof *texts; i++) {
        gbt_model *model = load_text(texts[i], NULL);
        CHECK(margin_of(model, 2, 0) == 2);
        gbt_model_free(model);
    }
}

static void renumbers_children_that_are_not_adjacent(void) {
    model_text swapped = edited(small_text(), "[1,-1,3,-1,-1]", "[1,-1,4,-1,-1]");
    gbt_model *model = load_text(edited(swapped, "[2,-1,4,-1,-1]", "[2,-1,3,-1,-1]"), NULL);
    CHECK(margin_of(model, 1, 0) == -1 && margin_of(model, 2, 0) == 2);
    CHECK(margin_of(model, 2, 1) == 4);
    gbt_model_free(model);
}

static void sends_all_right_at_the_lowest_thresholds(void) {
    const char *thresholds[] = {"[-Infinity", "[NaN"};
    for (size_t i = 0; i < 2; i++) {
        gbt_model *model = load_edited("[1.5E0", thresholds[i]);
        CHECK(margin_of(model, -INFINITY, 0) == 4 && margin_of(model, NAN, 0) == -1);
        gbt_model_free(model);
    }
}

static void takes_the_ubjson_of_other_writers(void) {
    static const char bytes[] = "{i\007learner{#U\003"
                                "i\011objective{$S#i\001i\004namei\012reg:linear"
                                "i\023learner_model_param{i\012base_scoreD\100\010\0\0\0\0\0\0"
                                "I\0\013num_featurei\002i\001zZ}"
                                "i\020gradient_booster{i\004nameSi\010gblinear"
                                "i\005model{i\007weights[U\310i\377d\077\0\0\0]}}}";
    gbt_error error;
    gbt_model *model = gbt_model_load_memory(bytes, sizeof bytes - 1, NULL, &error);
    CHECK(CHECK_OK(error) && margin_of(model, 1, 10) == 3 + 200 - 10 + 0.5f);
    gbt_model_free(model);
}

static void names_each_error(void) {
    const char *cases[][3] = {
        {"'learner':", "'learner' ", "byte 11: expected a colon"},
        {"[3,4,0]}", "[3,4,0]}}", "something follows the end"},
        {"[3,4,0]", "[3,4,]", "expected a value"},
        {"[3,4,0]", "[3 4]", "expected a comma"},
        {"'learner'", "'teacher'", "not an XGBoost model"},
        {"'attributes'", "'learner_train_param':{},'attributes'", "not save_config"},
        {"'tree_info':[0],", "", "\"model\" has no \"tree_info\""},
        {"'tree_info':[0]", "'tree_info':{}", "\"tree_info\" should be an array"},
        {"'tree_info':[0]", "'tree_info':[1]", "\"tree_info\" needs a whole number from 0 to 0"},
        {"'tree_info':[0]", "'tree_info':['0']", "should hold numbers only"},
        {"'num_nodes':'5'", "'num_nodes':'0'", "\"num_nodes\" should be a whole number from 1"},
        {"'id':0", "'id':1", "\"id\" needs a whole number from 0 to 0"},
        {"[0,1],'tree_info'", "[0,0],'tree_info'", "\"iteration_indptr\" needs"},
        {"[0,1],'tree_info'", "[0],'tree_info'", "the rounds hold 0 trees, but there are 1"},
        {"[1,-1,3,-1,-1]", "[1,-1,0,-1,-1]", "node 2 of tree 0 has a child"},
        {"[1,-1,3,-1,-1]", "[1,-1,5,-1,-1]", "node 2 of tree 0 has a child"},
        {"[0,0,1,0,0]", "[0,0,2,0,0]", "\"split_indices\" needs a whole number from 0 to 1"},
        {"1.5E0", "1.5F0", "\"split_conditions\" needs a number"},
        {"'categories':[0,2]", "'categories':[0,16777216]", "from 0 to 16777215"},
        {"'categories_nodes':[2]", "'categories_nodes':[1]", "node 2 of tree 0 has no set"},
        {"'categories_sizes':[2]", "'categories_sizes':[3]", "from 0 to 2"},
        {"'size_leaf_vector':'1'", "'size_leaf_vector':'2'", "should be the number of outputs"},
        {"'5E-1'", "'[1,2]'", "one value, or one for each output"},
        {"'5E-1'", "'half'", "\"base_score\" should hold numbers only"},
        {"'5E-1'", "'7'", "binary:logistic cannot have a base score of 7"},
        {"'size','colour'", "'size'", "\"feature_names\" has 1 items, not 2"},
        {"'size','colour'", "'size','size'", "\"size\" stands twice"},
        {"'size'", "'si\\u0000ze'", "a name holds a zero byte"},
        {"'float'", "'real'", "a value that gbt does not know"},
        {"[0,3,5,9]", "[0,3,5,8]", "should end at the last byte"},
        {",\\'yes\\'", "", "should name every class"},
        {"\\'yes\\']", "", "should hold a JSON array of names"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        gbt_error error;
        CHECK(!load_text(edited(small_text(), cases[i][0], cases[i][1]), &error));
        CHECK_ERROR(error, GBT_ERROR_FORMAT, cases[i][2]);
    }
}

static void refuses_what_is_unsupported(void) {
    gbt_error error;
    CHECK(!load_text(edited(small_text(), "binary:logistic", "binary:magic"), &error));
    CHECK_ERROR(error, GBT_ERROR_UNSUPPORTED, "no objective \"binary:magic\"");
    CHECK(!load_text(edited(small_text(), "'gbtree'", "'gbbush'"), &error));
    CHECK_ERROR(error, GBT_ERROR_UNSUPPORTED, "no booster \"gbbush\"");
}

static void recognises_files_that_are_not_models(void) {
    const char *strangers[][2] = {
        {" \n", "the model is empty"},
        {"\x80\x04\x95", "Python pickle"},
        {"ccopy_reg\n_reconstructor\n", "Python pickle"},
        {"x^\xdd\x9b", "Python pickle"},
        {"x,y\n1,2\n", "byte 0: this is not a model"},
        {"{\"name\": \"tree\", \"tree_info\": []}", "dump of LightGBM's trees"},
        {"\x1f\x8b\x08", "compressed"},
        {"binf", "old binary format"},
        {"booster[0]:\n0:[f0<3] yes=1", "not dump_model"},
        {"[\n  { \"nodeid\": 0, ", "not dump_model"},
        {"a,b\n1,2\n", "byte 0: this is not a model"},
    };
    gbt_error error;
    for (size_t i = 0; i < sizeof strangers / sizeof *strangers; i++) {
        CHECK(!gbt_model_load_memory(strangers[i][0], strlen(strangers[i][0]), NULL, &error));
        CHECK_ERROR(error, GBT_ERROR_FORMAT, strangers[i][1]);
    }
    CHECK(!gbt_model_load_memory(NULL, 0, NULL, &error));
    CHECK_ERROR(error, GBT_ERROR_ARGUMENT, "is null");
}

int main(void) {
    RUN(shows_names_and_counts);
    RUN(shows_nodes);
    RUN(accepts_other_json_syntax);
    RUN(takes_unknown_values_to_the_deepest_nesting);
    RUN(decodes_and_keeps_any_name);
    RUN(finds_dropout_weights_in_each_place);
    RUN(renumbers_children_that_are_not_adjacent);
    RUN(sends_all_right_at_the_lowest_thresholds);
    RUN(takes_the_ubjson_of_other_writers);
    RUN(names_each_error);
    RUN(refuses_what_is_unsupported);
    RUN(recognises_files_that_are_not_models);
    return test_status();
}
