/* Stopping and going on changes no byte, and early stopping restores what later rounds changed. */
#include "training.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static sample_table train_table, valid_table;
static gbt_data *train, *valid;

static const char *const recipes[] = {
    "max_depth=3",
    "max_depth=3 subsample=0.6 colsample_bytree=0.7 colsample_bynode=0.7 rate_drop=0.3 seed=5",
    "max_depth=3 one_drop=1 sample_type=weighted normalize_type=forest num_parallel_tree=2",
    "max_depth=3 tree_method=exact subsample=0.5 sampling_method=gradient_based rate_drop=0.2",
    "booster=gblinear feature_selector=shuffle alpha=0.01",
};
enum {
    RECIPES = sizeof recipes / sizeof *recipes
};

/* Without the categorical columns, which not every updater takes. */
static gbt_data *numeric_data(const sample_table *table) {
    return gbt_data_create(sample_matrix(table), table->targets, NULL, NULL);
}

static gbt_trainer *trainer_from(const gbt_params *params, const gbt_model *start) {
    gbt_valid_set set = {"valid", valid};
    gbt_trainer_options options = {
        .valid = &set, .valid_count = 1, .start = start, .keep_history = 1};
    gbt_error error;
    gbt_trainer *trainer = gbt_trainer_create(params, train, &options, &error);
    CHECK_OK(error);
    return trainer;
}

/* Frees the trainer. */
static gbt_model *finish(gbt_trainer *trainer) {
    while (!gbt_trainer_done(trainer)) {
        CHECK(gbt_trainer_step(trainer, NULL) == GBT_OK);
    }
    gbt_model *model = gbt_trainer_model(trainer, NULL);
    gbt_trainer_free(trainer);
    return model;
}

static void ten_rounds_and_ten_more_equal_twenty(void) {
    for (size_t i = 0; i < RECIPES; i++) {
        gbt_params params = params_from(recipes[i]);
        params.num_round = 20;
        gbt_model *twenty = finish(trainer_from(&params, NULL));
        params.num_round = 10;
        gbt_model *ten = reloaded(finish(trainer_from(&params, NULL)));
        gbt_trainer *trainer = trainer_from(&params, ten);
        gbt_model_free(ten);
        CHECK(gbt_trainer_progress(trainer).first_round == 10);
        gbt_model *continued = finish(trainer);
        CHECK(same_bytes(continued, twenty));
        gbt_model_free(continued);
        gbt_model_free(twenty);
    }
}

/* Overfits soon, so that the best round is not the last. */
static gbt_params stopping_params(size_t recipe) {
    gbt_params params = params_from(recipes[recipe]);
    params.eta = recipe + 1 == RECIPES ? 1.9 : 1;
    params.early_stopping_rounds = 3;
    return params;
}

static void early_stopping_restores_the_best_rounds_weights(void) {
    for (size_t i = 0; i < RECIPES; i++) {
        gbt_params params = stopping_params(i);
        gbt_model *stopped = finish(trainer_from(&params, NULL));
        params.num_round = (int)gbt_model_round_count(stopped);
        params.early_stopping_rounds = 0;
        gbt_model *plain = gbt_train(&params, train, NULL, NULL);
        CHECK(params.num_round < 97);
        CHECK(same_margins(stopped, plain, sample_matrix(&valid_table)));
        gbt_model_free(stopped);
        gbt_model_free(plain);
    }
}

static void a_checkpoint_after_every_round_changes_nothing(void) {
    for (size_t i = 0; i < RECIPES; i++) {
        gbt_params params = stopping_params(i);
        gbt_model *unbroken = finish(trainer_from(&params, NULL));
        gbt_trainer *trainer = trainer_from(&params, NULL);
        while (!gbt_trainer_done(trainer)) {
            gbt_trainer_step(trainer, NULL);
            gbt_model *checkpoint = reloaded(gbt_trainer_checkpoint(trainer, NULL));
            gbt_trainer_free(trainer);
            trainer = trainer_from(&params, checkpoint);
            gbt_model_free(checkpoint);
            CHECK(gbt_trainer_progress(trainer).final_rounds == 100);
        }
        gbt_model *resumed = finish(trainer);
        CHECK(same_bytes(resumed, unbroken));
        gbt_model_free(resumed);
        gbt_model_free(unbroken);
    }
}

static void the_history_is_kept_on_request(void) {
    gbt_params params = params_from("num_round=2");
    gbt_model *model = finish(trainer_from(&params, NULL));
    char *rest = NULL;
    double first = strtod(gbt_model_attribute(model, "gbt.history.valid-rmse"), &rest);
    double second = strtod(rest, &rest);
    CHECK(first > second && !*rest);
    CHECK_NEAR(second, rmse_of(model, sample_matrix(&valid_table), valid_table.targets), 1e-6);
    gbt_model_free(model);
}

static void a_model_of_another_kind_is_refused(void) {
    const char *const cases[][2] = {
        {"objective=reg:logistic", "the model to start from has reg:squarederror"},
        {"booster=gblinear", "the model to start from has gbtree"},
        {"num_parallel_tree=2", "num_parallel_tree is 2"},
        {"base_score=7", "base_score is 7"},
        {"process_type=update updater=refresh num_round=3", "the model to update has 2 rounds"},
        {"process_type=update num_round=2", "needs updater=refresh"},
    };
    gbt_model *start = trained("num_round=2", train);
    gbt_trainer_options options = {.start = start};
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        gbt_error error = refusal(cases[i][0], train, &options);
        CHECK_ERROR(error, GBT_ERROR_PARAMETER, cases[i][1]);
    }
    gbt_data *narrow =
        gbt_data_create(gbt_dense(train_table.values, 5, 2), train_table.targets, NULL, NULL);
    gbt_error error = refusal("", narrow, &options);
    CHECK_ERROR(error, GBT_ERROR_DATA, "2 columns, and the model 9");
    gbt_data_free(narrow);
    gbt_model_free(start);
}

static void a_models_loss_does_not_fall_back_to_the_default(void) {
    const char *const cases[][2] = {
        {"objective=reg:pseudohubererror", "huber_slope=9"},
        {"objective=reg:tweedie", "tweedie_variance_power=1.1"},
        {"objective=count:poisson", "max_delta_step=0.1"},
        {"objective=binary:logistic", "scale_pos_weight=5"},
        {"objective=rank:ndcg", "lambdarank_pair_method=mean"},
        {"objective=rank:ndcg", "lambdarank_normalization=0"},
        {"objective=rank:ndcg", "lambdarank_num_pair_per_sample=3"},
    };
    gbt_data *flagged = labelled_in_queries(&train_table, train_table.flags);
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        char settings[128];
        snprintf(settings, sizeof settings, "num_round=1 %s %s", cases[i][0], cases[i][1]);
        gbt_model *start = reloaded(trained(settings, flagged));
        gbt_trainer_options options = {.start = start};
        gbt_error error = refusal(cases[i][0], flagged, &options);
        CHECK_ERROR(error, GBT_ERROR_PARAMETER, cases[i][1]);
        gbt_params params = params_from(settings);
        gbt_trainer_free(finished_trainer(&params, flagged, &options));
        gbt_model_free(start);
    }
    gbt_data_free(flagged);
}

static gbt_model *checkpoint_after(size_t recipe, int rounds) {
    gbt_params params = stopping_params(recipe);
    gbt_trainer *trainer = trainer_from(&params, NULL);
    for (int round = 0; round < rounds; round++) {
        gbt_trainer_step(trainer, NULL);
    }
    gbt_model *checkpoint = gbt_trainer_checkpoint(trainer, NULL);
    gbt_trainer_free(trainer);
    return checkpoint;
}

static void bins_of_numbers_cannot_go_on_from_categories(void) {
    gbt_data *described = labelled(&train_table, train_table.targets);
    gbt_data *binned = numeric_data(&train_table);
    gbt_model *start = trained("num_round=2", described);
    gbt_trainer_options options = {.start = start};
    CHECK(gbt_data_bin(binned, NULL, NULL) == GBT_OK);
    gbt_error error = refusal("num_round=2", binned, &options);
    CHECK_ERROR(error, GBT_ERROR_DATA, "column 7 is categorical in the model but not here");
    gbt_model_free(start);
    gbt_data_free(binned);
    gbt_data_free(described);
}

static void a_damaged_checkpoint_is_refused(void) {
    const char *const marks[] = {"\"gbt.checkpoint\":\"", "\"gbt.checkpoint.best\":\""};
    gbt_model *checkpoint = checkpoint_after(1, 3);
    for (size_t i = 0; i < 2; i++) {
        char *text = json_of(checkpoint);
        strstr(text, marks[i])[strlen(marks[i])] = i == 0 ? '9' : 'x';
        gbt_model *damaged = gbt_model_load_memory(text, strlen(text), NULL, NULL);
        gbt_trainer_options options = {.start = damaged};
        gbt_error error = refusal("rate_drop=0.3 early_stopping_rounds=3", train, &options);
        CHECK_ERROR(error, GBT_ERROR_FORMAT, "is damaged");
        gbt_model_free(damaged);
        free(text);
    }
    gbt_model_free(checkpoint);
}

int main(void) {
    train_table = sample_table_make(200, 1);
    valid_table = sample_table_make(100, 2);
    train = numeric_data(&train_table);
    valid = numeric_data(&valid_table);
    RUN(ten_rounds_and_ten_more_equal_twenty);
    RUN(early_stopping_restores_the_best_rounds_weights);
    RUN(a_checkpoint_after_every_round_changes_nothing);
    RUN(the_history_is_kept_on_request);
    RUN(a_model_of_another_kind_is_refused);
    RUN(a_models_loss_does_not_fall_back_to_the_default);
    RUN(bins_of_numbers_cannot_go_on_from_categories);
    RUN(a_damaged_checkpoint_is_refused);
    gbt_data_free(train);
    gbt_data_free(valid);
    sample_table_free(train_table);
    sample_table_free(valid_table);
    return test_status();
}
