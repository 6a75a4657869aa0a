/* Equivalent ways of writing a parameter train the same model. */
#include "training.h"

static sample_table table;
static gbt_data *data, *numbers;

static gbt_model *trained_with(const char *name, const char *value) {
    gbt_params params = params_from("num_round=2 max_depth=3");
    gbt_error error;
    gbt_params_set(&params, name, value, &error);
    gbt_model *model = CHECK_OK(error) ? gbt_train(&params, data, NULL, &error) : NULL;
    CHECK_OK(error);
    return model;
}

/* Frees both. */
static bool same_model(gbt_model *first, gbt_model *second) {
    bool same = same_bytes(first, second);
    gbt_model_free(first);
    gbt_model_free(second);
    return same;
}

static void constraints_may_be_pasted_as_python_prints_them(void) {
    const char *monotone = "monotone_constraints";
    const char *groups = "interaction_constraints";
    CHECK(same_model(trained_with(monotone, "{'gaps': -1 , \"steps\": 1}"),
                     trained_with(monotone, "(0,0,1,-1)")));
    CHECK(!same_model(trained_with(monotone, "{'gaps': -1}"), trained_with(monotone, "(0)")));
    CHECK(same_model(trained_with(groups, "[['smooth', 'gaps'], [steps ]]"),
                     trained_with(groups, "[[0,3],[2]]")));
    gbt_error error = refusal("monotone_constraints={'3':1}", data, NULL);
    CHECK_ERROR(error, GBT_ERROR_PARAMETER, "\"3\" is none of the 9 columns");
}

static void an_updater_names_its_tree_method(void) {
    CHECK(same_model(trained("num_round=1 updater=grow_colmaker", numbers),
                     trained("num_round=1 tree_method=exact", numbers)));
    CHECK(!same_model(trained("num_round=1 updater=grow_colmaker", numbers),
                      trained("num_round=1", numbers)));
}

static void one_base_score_applies_to_every_output(void) {
    CHECK(same_model(trained("num_round=1 objective=multi:softprob base_score=2", data),
                     trained("num_round=1 objective=multi:softprob base_score=2,2,2,2", data)));
    CHECK(same_model(
        trained("num_round=1 booster=gblinear objective=multi:softprob base_score=2", numbers),
        trained("num_round=1 booster=gblinear objective=multi:softprob base_score=2,3,4,5",
                numbers)));
}

/* The penalties grow with the total weight, as the loss does. */
static void doubling_every_weight_leaves_a_linear_model_alone(void) {
    const float values[] = {1, 2, 3, 5};
    const char *settings = "booster=gblinear num_round=3 lambda=0.5 alpha=0.125";
    gbt_data_options options = {.weights = (const float[]){2, 2, 2, 2}};
    gbt_data *plain = gbt_data_create(gbt_dense(values, 4, 1), values, NULL, NULL);
    gbt_data *doubled = gbt_data_create(gbt_dense(values, 4, 1), values, &options, NULL);
    CHECK(same_model(trained(settings, plain), trained(settings, doubled)));
    gbt_data_free(doubled);
    gbt_data_free(plain);
}

int main(void) {
    table = sample_table_make(200, 1);
    data = labelled(&table, table.classes);
    numbers = gbt_data_create(sample_matrix(&table), table.classes, NULL, NULL);
    RUN(constraints_may_be_pasted_as_python_prints_them);
    RUN(an_updater_names_its_tree_method);
    RUN(one_base_score_applies_to_every_output);
    RUN(doubling_every_weight_leaves_a_linear_model_alone);
    gbt_data_free(numbers);
    gbt_data_free(data);
    sample_table_free(table);
    return test_status();
}
