/* What a run takes over from the model that it starts from, and what it refuses to. */
#include "training.h"

#include <stdlib.h>
#include <string.h>

static sample_table table;
static gbt_data *data;

/* Frees the model. */
static gbt_error refusal_of(gbt_model *start, const char *settings, const gbt_data *rows) {
    gbt_trainer_options options = {.start = start};
    gbt_error error = refusal(settings, rows, &options);
    gbt_model_free(start);
    return error;
}

static gbt_data *described(const gbt_feature *features) {
    gbt_data_options options = {.features = features};
    return gbt_data_create(sample_matrix(&table), table.classes, &options, NULL);
}

static void the_outputs_and_the_kind_of_leaves_must_stay(void) {
    const char *classes = "objective=multi:softprob num_round=1 max_depth=1";
    gbt_error error =
        refusal_of(trained(classes, data), "objective=multi:softprob num_class=5", data);
    CHECK_ERROR(error, GBT_ERROR_PARAMETER, "give 5 outputs, but the model to start from has 4");
    error = refusal_of(trained(classes, data),
                       "objective=multi:softprob multi_strategy=multi_output_tree", data);
    CHECK_ERROR(error, GBT_ERROR_PARAMETER, "the model to start from has one_output_per_tree");
}

static void a_feature_must_keep_its_kind(void) {
    gbt_feature features[SAMPLE_COLUMNS];
    memcpy(features, sample_features(), sizeof features);
    features[SAMPLE_MANY_KINDS].kind = GBT_NUMERIC;
    gbt_data *other = described(features);
    gbt_error error = refusal_of(trained("num_round=1", data), "", other);
    CHECK_ERROR(error, GBT_ERROR_DATA, "is categorical in the model but not here");
    error = refusal_of(trained("num_round=1", other), "", data);
    CHECK_ERROR(error, GBT_ERROR_DATA, "is categorical here but not in the model");
    gbt_data_free(other);
}

static void later_data_may_add_categories(void) {
    static const char *const colours[] = {"blue", "green", "red", "amber"};
    gbt_feature features[SAMPLE_COLUMNS];
    memcpy(features, sample_features(), sizeof features);
    features[SAMPLE_FEW_KINDS].categories = colours;
    features[SAMPLE_FEW_KINDS].category_count = 4;
    gbt_data *more = described(features);
    gbt_model *first = trained("num_round=1", data);
    gbt_params params = params_from("num_round=1");
    gbt_trainer *trainer = finished_trainer(&params, more, &(gbt_trainer_options){.start = first});
    gbt_model *second = gbt_trainer_model(trainer, NULL);
    CHECK(gbt_model_feature(first, SAMPLE_FEW_KINDS).category_count == 3);
    CHECK(gbt_model_category_code(second, SAMPLE_FEW_KINDS, "amber") == 3);
    gbt_model_free(second);
    gbt_trainer_free(trainer);
    gbt_model_free(first);
    gbt_data_free(more);
}

static gbt_model *with_attribute(gbt_model *model, const char *name, const char *value) {
    gbt_attribute attribute = {name, value};
    gbt_copy_options options = {.attributes = &attribute, .attribute_count = 1};
    gbt_model *copy = gbt_model_copy(model, &options, NULL);
    gbt_model_free(model);
    return copy;
}

static void a_damaged_attribute_is_named(void) {
    gbt_model *start = with_attribute(trained("num_round=1", data), "gbt.checkpoint", "0 x 0");
    gbt_error error = refusal_of(start, "", data);
    CHECK_ERROR(error, GBT_ERROR_FORMAT, "gbt.checkpoint is damaged");
    const char *ranking = "num_round=1 objective=rank:ndcg lambdarank_unbiased=1";
    gbt_data *queries = labelled_in_queries(&table, table.flags);
    start = with_attribute(trained(ranking, queries), "gbt.position_bias", "1 -1");
    error = refusal_of(start, ranking, queries);
    CHECK_ERROR(error, GBT_ERROR_FORMAT, "gbt.position_bias is damaged");
    gbt_data_free(queries);
    start = with_attribute(trained("num_round=1", data), "gbt.feature_weights", "1 2");
    error = refusal_of(start, "", data);
    CHECK_ERROR(error, GBT_ERROR_FORMAT, "gbt.feature_weights is damaged");
}

static void an_update_takes_no_dropout_and_makes_no_checkpoint(void) {
    const char *update = "process_type=update updater=refresh num_round=2";
    gbt_error error = refusal_of(trained("num_round=2 one_drop=1", data), update, data);
    CHECK_ERROR(error, GBT_ERROR_UNSUPPORTED, "takes no tree with a dropout weight");
    gbt_model *start = trained("num_round=2", data);
    gbt_params params = params_from(update);
    gbt_trainer *trainer = finished_trainer(&params, data, &(gbt_trainer_options){.start = start});
    CHECK(!gbt_trainer_checkpoint(trainer, &error));
    CHECK_ERROR(error, GBT_ERROR_UNSUPPORTED, "makes no checkpoints");
    gbt_trainer_free(trainer);
    gbt_model_free(start);
}

/* The tolerance ends the run before its rounds are used up. */
static void a_linear_run_that_has_converged_stays_finished(void) {
    gbt_data *plain =
        gbt_data_create(gbt_dense(table.flags, table.rows, 1), table.classes, NULL, NULL);
    gbt_params params = params_from("booster=gblinear tolerance=0.01 num_round=1000");
    gbt_trainer *first = finished_trainer(&params, plain, NULL);
    gbt_model *checkpoint = gbt_trainer_checkpoint(first, NULL);
    gbt_trainer *second =
        finished_trainer(&params, plain, &(gbt_trainer_options){.start = checkpoint});
    CHECK(gbt_trainer_progress(first).rounds < 1000);
    CHECK(gbt_trainer_progress(second).rounds == gbt_trainer_progress(first).rounds);
    gbt_trainer_free(second);
    gbt_model_free(checkpoint);
    gbt_trainer_free(first);
    gbt_data_free(plain);
}

int main(void) {
    table = sample_table_make(100, 1);
    data = labelled(&table, table.classes);
    RUN(the_outputs_and_the_kind_of_leaves_must_stay);
    RUN(a_feature_must_keep_its_kind);
    RUN(later_data_may_add_categories);
    RUN(a_damaged_attribute_is_named);
    RUN(an_update_takes_no_dropout_and_makes_no_checkpoint);
    RUN(a_linear_run_that_has_converged_stays_finished);
    gbt_data_free(data);
    sample_table_free(table);
    return test_status();
}
