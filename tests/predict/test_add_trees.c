/* The margins that training keeps for a validation set are those that its model predicts. */
#include "training.h"

#include <math.h>
#include <stdlib.h>

static double class_loss(const gbt_model *model, const sample_table *table) {
    float *chances = predictions_of(model, sample_matrix(table), GBT_OUTPUT_VALUE);
    double loss = 0;
    for (size_t row = 0; row < table->rows; row++) {
        loss -= log((double)chances[row * SAMPLE_CLASSES + (size_t)table->classes[row]]);
    }
    free(chances);
    return loss / (double)table->rows;
}

static void check_validation(const char *settings) {
    sample_table table = sample_table_make(400, 1);
    sample_table other = sample_table_make(700, 2);
    gbt_data *train = labelled(&table, table.classes);
    gbt_data *valid = labelled(&other, other.classes);
    gbt_params params = params_from(settings);
    gbt_params_set(&params, "objective", "multi:softprob", NULL);
    gbt_valid_set set = {"valid", valid};
    gbt_trainer_options options = {.valid = &set, .valid_count = 1};
    gbt_trainer *trainer = finished_trainer(&params, train, &options);
    gbt_model *model = gbt_trainer_model(trainer, NULL);
    CHECK_NEAR(gbt_trainer_progress(trainer).scores[0].value, class_loss(model, &other), 1e-6);
    gbt_model_free(model);
    gbt_trainer_free(trainer);
    gbt_data_free(valid);
    gbt_data_free(train);
    sample_table_free(other);
    sample_table_free(table);
}

static void a_few_trees_a_round(void) {
    check_validation("num_round=3");
}

static void enough_trees_a_round_for_simd(void) {
    check_validation("num_round=2 num_parallel_tree=12 max_depth=4");
}

static void dropped_trees(void) {
    check_validation("num_round=8 rate_drop=0.5");
}

int main(void) {
    RUN(a_few_trees_a_round);
    RUN(enough_trees_a_round_for_simd);
    RUN(dropped_trees);
    return test_status();
}
