/* Intercepts that differ between outputs are folded into the first round's leaves, so that XGBoost
 * before 3.1 reads them. tests/oracle/test_old_versions.py checks that with those versions. */
#include "saved_model.h"
#include "training.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    ROWS = 120,
    OUTPUTS = SAMPLE_CLASSES,
    VALUES = ROWS * OUTPUTS
};

static const char *const kinds[] = {
    "objective=multi:softprob",
    "objective=multi:softprob multi_strategy=multi_output_tree",
    "objective=multi:softmax num_parallel_tree=2 subsample=0.7",
    "objective=multi:softprob rate_drop=0.6 one_drop=1",
    "objective=multi:softprob gamma=1e9",
    "objective=reg:quantileerror quantile_alpha=[0.1,0.4,0.6,0.9]",
};

#define KIND_COUNT (sizeof kinds / sizeof *kinds)

static const float given[OUTPUTS] = {-1.5f, 0.25f, 0.5f, 3};
static const char given_setting[] = "base_score=[-1.5,0.25,0.5,3]";

static sample_table table;
static gbt_data *data;
static gbt_error error;

static gbt_model *train_from(const gbt_model *start, const gbt_data *rows, const char *kind,
                             const char *more) {
    char settings[256];
    snprintf(settings, sizeof settings, "max_depth=3 %s %s", kind, more);
    gbt_params params = params_from(settings);
    gbt_trainer_options options = {.start = start};
    gbt_trainer *trainer = finished_trainer(&params, rows, &options);
    gbt_model *model = gbt_trainer_model(trainer, &error);
    CHECK_OK(error);
    gbt_trainer_free(trainer);
    return model;
}

static gbt_model *through(const gbt_model *model, gbt_model_format format) {
    saved_model file = save_model(model, format);
    gbt_model *loaded = gbt_model_load_memory(file.bytes, file.size, NULL, &error);
    CHECK_OK(error);
    free(file.bytes);
    return loaded;
}

static bool file_has(const gbt_model *model, const char *text) {
    char *json = json_of(model);
    bool found = strstr(json, text) != NULL;
    free(json);
    return found;
}

/* The model as XGBoost sees its file, to which the attribute means nothing. */
static gbt_model *as_in_xgboost(const gbt_model *model) {
    char *json = json_of(model);
    for (char *name = json; (name = strstr(name, "\"gbt."));) {
        name[1] = 'x';
    }
    gbt_model *loaded = gbt_model_load_memory(json, strlen(json), NULL, &error);
    CHECK_OK(error);
    free(json);
    return loaded;
}

static void predict(const gbt_model *model, gbt_predict_options options, float *margins) {
    options.output = GBT_OUTPUT_MARGIN;
    gbt_predict(model, sample_matrix(&table), &options, margins, VALUES, &error);
    CHECK_OK(error);
}

static void check_agree(const gbt_model *a, gbt_predict_options of_a, const gbt_model *b,
                        gbt_predict_options of_b) {
    float first[VALUES];
    float second[VALUES];
    predict(a, of_a, first);
    predict(b, of_b, second);
    size_t differences = 0;
    for (size_t i = 0; i < VALUES; i++) {
        differences += first[i] != second[i];
    }
    CHECK(differences == 0);
}

static const gbt_predict_options plain = {.output = GBT_OUTPUT_MARGIN};

static const float *given_as_margins(void) {
    static float margins[VALUES];
    for (size_t i = 0; i < VALUES; i++) {
        margins[i] = given[i % OUTPUTS];
    }
    return margins;
}

static gbt_data *data_with_margins(void) {
    gbt_data_options options = {.features = sample_features(),
                                .base_margin = given_as_margins(),
                                .base_margin_columns = OUTPUTS};
    return gbt_data_create(sample_matrix(&table), table.classes, &options, NULL);
}

/* Base margins that equal the intercepts give the same trees, and those are never folded. */
static void folding_changes_no_margin(void) {
    gbt_data *with_margins = data_with_margins();
    gbt_predict_options from_margins = {.base_margin = given_as_margins()};
    for (size_t i = 0; i < KIND_COUNT; i++) {
        char more[64];
        snprintf(more, sizeof more, "num_round=4 %s", given_setting);
        gbt_model *folded = train_from(NULL, data, kinds[i], more);
        gbt_model *unfolded = train_from(NULL, with_margins, kinds[i], "num_round=4");
        CHECK(file_has(folded, "\"base_score\":\"0E0\""));
        CHECK(!file_has(unfolded, "\"base_score\":\"[") && !file_has(unfolded, "intercepts"));
        check_agree(folded, plain, unfolded, from_margins);

        gbt_copy_options rounds = {.first_round = 1, .end_round = 3};
        gbt_predict_options range = {.first_round = 1, .end_round = 3};
        range.base_margin = given_as_margins();
        gbt_model *slice = gbt_model_copy(folded, &rounds, NULL);
        CHECK(file_has(slice, "\"base_score\":\"0E0\""));
        check_agree(slice, plain, unfolded, range);
        gbt_model_free(slice);
        gbt_model_free(folded);
        gbt_model_free(unfolded);
    }
    gbt_data_free(with_margins);
}

static void every_format_predicts_as_xgboost_does(void) {
    const gbt_predict_options requests[] = {
        {.end_round = 2}, {.first_round = 1}, {.base_margin = given_as_margins()}};
    for (size_t i = 0; i < KIND_COUNT; i++) {
        gbt_model *model = train_from(NULL, data, kinds[i], "num_round=3");
        gbt_model *theirs = as_in_xgboost(model);
        CHECK(!file_has(model, "\"base_score\":\"["));
        for (int format = GBT_MODEL_JSON; format <= GBT_MODEL_FLAT; format++) {
            gbt_model *loaded = through(model, (gbt_model_format)format);
            CHECK(same_bytes(loaded, model));
            for (size_t r = 0; r < sizeof requests / sizeof *requests; r++) {
                check_agree(loaded, requests[r], theirs, requests[r]);
            }
            gbt_model_free(loaded);
        }
        gbt_model_free(theirs);
        gbt_model_free(model);
    }
}

static void continued_training_equals_uninterrupted_training(void) {
    for (size_t i = 0; i < KIND_COUNT; i++) {
        gbt_model *whole = train_from(NULL, data, kinds[i], "num_round=5");
        gbt_model *first = reloaded(train_from(NULL, data, kinds[i], "num_round=2"));
        gbt_model *rest = train_from(first, data, kinds[i], "num_round=3");
        CHECK(same_bytes(rest, whole));
        gbt_model_free(whole);
        gbt_model_free(first);
        gbt_model_free(rest);
    }
}

static void refreshing_on_the_same_rows_keeps_the_intercepts(void) {
    gbt_model *model = train_from(NULL, data, kinds[0], "num_round=3");
    gbt_model *fresh = train_from(model, data, kinds[0], "process_type=update updater=refresh");
    float before[VALUES];
    float after[VALUES];
    predict(model, plain, before);
    predict(fresh, plain, after);
    for (size_t i = 0; i < VALUES; i++) {
        CHECK_NEAR(after[i], before[i], 1e-5);
    }
    gbt_model_free(fresh);
    gbt_model_free(model);
}

/* XGBoost keeps the attribute on the trees that it slices or changes. */
static void an_attribute_that_does_not_fit_is_ignored(void) {
    gbt_model *model = train_from(NULL, data, kinds[4], "num_round=3");
    const char *values[] = {"[1,2,3,4,1,1,1,1,0,0,0,0]", "[1,2]", "", "none"};
    for (size_t i = 0; i < sizeof values / sizeof *values; i++) {
        gbt_attribute stale = {"gbt.intercepts", values[i]};
        gbt_copy_options mark = {.attributes = &stale, .attribute_count = 1};
        gbt_copy_options rounds = {.first_round = 1};
        gbt_predict_options range = {.first_round = 1};
        gbt_model *marked = gbt_model_copy(model, &mark, NULL);
        gbt_model *slice = gbt_model_copy(marked, &rounds, NULL);
        check_agree(slice, plain, model, range);
        gbt_model_free(slice);
        gbt_model_free(marked);
    }
    gbt_model_free(model);
}

static void a_model_without_rounds_gets_one_in_the_file(void) {
    gbt_model *model = train_from(NULL, data, kinds[0], "num_round=2 base_score=[-1.5,0.25,0.5,3]");
    gbt_copy_options none = {.first_round = 2};
    gbt_model *empty = gbt_model_copy(model, &none, NULL);
    gbt_model *theirs = as_in_xgboost(empty);
    gbt_model *loaded = through(empty, GBT_MODEL_JSON);
    float margins[VALUES];
    predict(theirs, plain, margins);
    CHECK(file_has(empty, "\"base_score\":\"0E0\"") && margins[0] == -1.5f && margins[3] == 3);
    CHECK(gbt_model_round_count(loaded) == 0 && save_alike(loaded, empty, GBT_MODEL_FLAT));
    gbt_model_free(loaded);
    gbt_model_free(theirs);
    gbt_model_free(empty);
    gbt_model_free(model);
}

static void links_have_their_own_neutral_base_score(void) {
    static float labels[2 * ROWS];
    for (size_t row = 0; row < ROWS; row++) {
        labels[2 * row] = table.flags[row];
        labels[2 * row + 1] = row % 5 == 0;
    }
    gbt_data_options options = {.label_columns = 2};
    gbt_data *pairs = gbt_data_create(sample_matrix(&table), labels, &options, NULL);
    const char *cases[][2] = {{"objective=binary:logistic", "\"base_score\":\"5E-1\""},
                              {"objective=count:poisson", "\"base_score\":\"1E0\""}};
    for (size_t i = 0; i < 2; i++) {
        gbt_model *model = train_from(NULL, pairs, cases[i][0], "num_round=1 gamma=1e9");
        float *values = predictions_of(model, sample_matrix(&table), GBT_OUTPUT_VALUE);
        CHECK(file_has(model, cases[i][1]));
        CHECK_NEAR(values[1], 0.2, 1e-6);
        free(values);
        gbt_model_free(model);
    }
    gbt_data_free(pairs);
}

static void a_converted_model_is_folded_in_the_file_alone(void) {
    const char *paths[] = {"tests/frozen/0.1/classes.json", "tests/frozen/0.1/quantiles.json",
                           "tests/frozen/0.1/vectors.json"};
    for (size_t i = 0; i < sizeof paths / sizeof *paths; i++) {
        gbt_model *model = gbt_model_load(paths[i], NULL, NULL);
        gbt_model *loaded = through(model, GBT_MODEL_JSON);
        gbt_model *theirs = as_in_xgboost(model);
        const float rows[] = {10, 0, 50, 1, NAN, 2};
        CHECK(!file_has(model, "\"base_score\":\"[") && file_has(model, "gbt.file_intercepts"));
        CHECK(save_alike(loaded, model, GBT_MODEL_FLAT));
        CHECK(same_margins(theirs, model, gbt_dense(rows, 3, 2)));
        gbt_model_free(theirs);
        gbt_model_free(loaded);
        gbt_model_free(model);
    }
}

static void given_intercepts_are_not_folded_under_base_margins(void) {
    gbt_data *with_margins = data_with_margins();
    gbt_model *model = train_from(NULL, with_margins, kinds[0], "num_round=1 base_score=[1,2,3,4]");
    CHECK(file_has(model, "\"base_score\":\"[1E0,2E0,3E0,4E0]\""));
    gbt_model_free(model);
    gbt_data_free(with_margins);
}

static void a_model_from_xgboost_keeps_its_intercepts(void) {
    gbt_data *with_margins = data_with_margins();
    gbt_model *ours = train_from(NULL, with_margins, kinds[0], "num_round=2 base_score=[1,2,3,4]");
    char *json = json_of(ours);
    strstr(json, "\"gbt.base_margin")[1] = 'x';
    strstr(json, "[3,4,0]")[5] = '2';
    gbt_model *original = gbt_model_load_memory(json, strlen(json), NULL, NULL);
    gbt_model *once = through(original, GBT_MODEL_UBJSON);
    gbt_model *twice = through(once, GBT_MODEL_FLAT);
    gbt_model *converted = as_in_xgboost(twice);
    gbt_predict_options from_margins = {.base_margin = given_as_margins()};
    CHECK(file_has(original, "\"base_score\":\"[1E0,2E0,3E0,4E0]\""));
    check_agree(converted, from_margins, original, from_margins);
    gbt_model_free(converted);
    gbt_model_free(twice);
    gbt_model_free(once);
    free(json);
    gbt_model_free(original);
    gbt_model_free(ours);
    gbt_data_free(with_margins);
}

int main(void) {
    table = sample_table_make(ROWS, 1);
    data = labelled(&table, table.classes);
    RUN(folding_changes_no_margin);
    RUN(every_format_predicts_as_xgboost_does);
    RUN(continued_training_equals_uninterrupted_training);
    RUN(refreshing_on_the_same_rows_keeps_the_intercepts);
    RUN(an_attribute_that_does_not_fit_is_ignored);
    RUN(a_model_without_rounds_gets_one_in_the_file);
    RUN(links_have_their_own_neutral_base_score);
    RUN(a_converted_model_is_folded_in_the_file_alone);
    RUN(given_intercepts_are_not_folded_under_base_margins);
    RUN(a_model_from_xgboost_keeps_its_intercepts);
    gbt_data_free(data);
    sample_table_free(table);
    return test_status();
}
