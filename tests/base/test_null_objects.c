/* Null objects: a call that can fail does fail, and other calls treat the object as empty. */
#include "check.h"

#include "gbt.h"

static gbt_error error;
static const float row[] = {1};

/* Whether the last call was refused. It clears the error for the next. */
static bool refused(void) {
    bool named = error.status == GBT_ERROR_ARGUMENT && error.message[0];
    error.status = GBT_OK;
    return named;
}

static void a_null_model_has_nothing(void) {
    CHECK(!gbt_model_objective(NULL) && !gbt_model_is_linear(NULL));
    CHECK(gbt_model_feature_count(NULL) == 0 && !gbt_model_feature(NULL, 0).name);
    CHECK(gbt_model_find_feature(NULL, "a") == -1);
    float code = gbt_model_category_code(NULL, 0, "a");
    CHECK(code != code);
    CHECK(gbt_model_output_count(NULL) == 0 && gbt_model_tree_count(NULL) == 0);
    CHECK(gbt_model_round_count(NULL) == 0 && gbt_model_best_rounds(NULL) == 0);
    CHECK(gbt_model_class_count(NULL) == 0 && !gbt_model_class_name(NULL, 0));
    CHECK(!gbt_model_attribute(NULL, "a") && !gbt_model_attribute_name(NULL, 0));
    CHECK(gbt_model_tree(NULL, 0).node_count == 0 && !gbt_model_node(NULL, 0, 0).values);
    CHECK(gbt_predict_out_count(NULL, 1, NULL) == 0 && gbt_shap_out_count(NULL, 1, NULL) == 0);
}

static void other_null_objects_have_nothing(void) {
    CHECK(gbt_data_row_count(NULL) == 0 && gbt_data_column_count(NULL) == 0);
    CHECK(gbt_trainer_done(NULL) && gbt_trainer_progress(NULL).rounds == 0);
    CHECK(gbt_trainer_usage(NULL).peak_host_bytes == 0);
    CHECK(gbt_cv_progress(NULL).rounds == 0 && gbt_cv_fold_of(NULL, 0) == 0);
    CHECK(gbt_booster_round_count(NULL) == 0);
    CHECK(gbt_table_describe(NULL).x.rows == 0);
}

static void a_null_model_is_refused(void) {
    gbt_matrix x = gbt_dense(row, 1, 1);
    gbt_data *data = gbt_data_create(x, row, NULL, NULL);
    float out[2];
    double importance;
    size_t size;
    gbt_evaluation score;
    CHECK(gbt_predict(NULL, x, NULL, out, 2, &error) && refused());
    CHECK(gbt_predict_row(NULL, row, 1, NULL, out, 2, &error) && refused());
    CHECK(gbt_shap(NULL, x, NULL, out, 2, &error) && refused());
    CHECK(!gbt_predictor_create(NULL, x.device, NULL, &error) && refused());
    CHECK(gbt_evaluate(NULL, data, NULL, NULL, &score, &error) && refused());
    CHECK(gbt_model_importance(NULL, GBT_IMPORTANCE_GAIN, &importance, 1, &error) && refused());
    CHECK(gbt_model_dump(NULL, 0, NULL, NULL, 0, &size, &error) && refused());
    CHECK(!gbt_model_copy(NULL, NULL, &error) && refused());
    CHECK(gbt_model_save_memory(NULL, GBT_MODEL_FLAT, NULL, 0, &size, &error) && refused());
    CHECK(gbt_model_save(NULL, "never-written.json", &error) && refused());
    gbt_data_free(data);
}

static void other_null_objects_are_refused(void) {
    gbt_params params = gbt_default_params();
    CHECK(gbt_params_set(NULL, "eta", "1", &error) && refused());
    CHECK(gbt_data_bin(NULL, &params, &error) && refused());
    CHECK(!gbt_data_from_batches(NULL, NULL, &params, &error) && refused());
    CHECK(!gbt_train(&params, NULL, NULL, &error) && refused());
    CHECK(!gbt_trainer_create(&params, NULL, NULL, &error) && refused());
    CHECK(!gbt_cross_validate(&params, NULL, NULL, &error) && refused());
    CHECK(gbt_trainer_step(NULL, &error) && refused());
    CHECK(!gbt_trainer_model(NULL, &error) && refused());
    CHECK(!gbt_trainer_checkpoint(NULL, &error) && refused());
    CHECK(!gbt_data_from_table(NULL, &error) && refused());
    CHECK(!gbt_table_reader_next(NULL, &error) && refused());
}

static void a_null_booster_is_refused(void) {
    gbt_params params = gbt_default_params();
    gbt_evaluation score;
    float out;
    CHECK(!gbt_booster_create(NULL, NULL, &error) && error.status == GBT_ERROR_ARGUMENT);
    CHECK(gbt_booster_set_params(NULL, &params, &error) && refused());
    CHECK(gbt_booster_attach(NULL, NULL, GBT_FOR_TRAINING, &error) && refused());
    CHECK(gbt_booster_update(NULL, NULL, NULL, &error) && refused());
    CHECK(gbt_booster_evaluate(NULL, NULL, NULL, &score, &error) && refused());
    CHECK(gbt_booster_predict(NULL, NULL, NULL, &out, 1, &error) && refused());
    CHECK(!gbt_booster_model(NULL, NULL, &error) && refused());
    gbt_booster_detach(NULL, NULL);
    gbt_booster_cancel_round(NULL);
    gbt_booster_free(NULL);

    gbt_booster *booster = gbt_booster_create(&params, NULL, NULL);
    CHECK(gbt_booster_attach(booster, NULL, GBT_FOR_TRAINING, &error) && refused());
    CHECK(gbt_booster_predict(booster, NULL, NULL, &out, 1, &error) && refused());
    CHECK(gbt_booster_set_params(booster, NULL, &error) == GBT_ERROR_ARGUMENT);
    gbt_booster_free(booster);
}

int main(void) {
    RUN(a_null_booster_is_refused);
    RUN(a_null_model_has_nothing);
    RUN(other_null_objects_have_nothing);
    RUN(a_null_model_is_refused);
    RUN(other_null_objects_are_refused);
    return test_status();
}
