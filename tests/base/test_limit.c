/* An allocator's limit holds for all that one call or trainer has at once. */
#include "counting_allocator.h"
#include "training.h"

#include <stdio.h>
#include <stdlib.h>

enum {
    ROWS = 400
};

static sample_table table;
static gbt_data *data;
static gbt_model *model;
static char csv[ROWS * 32];
static size_t csv_size;

/* Frees all that it makes. */
typedef void (*work)(const gbt_allocator *allocator, gbt_error *error);

static gbt_params params_with(const gbt_allocator *allocator) {
    gbt_params params = params_from("num_round=3 nthread=1");
    params.allocator = *allocator;
    return params;
}

static void train(const gbt_allocator *allocator, gbt_error *error) {
    gbt_params params = params_with(allocator);
    gbt_model_free(gbt_train(&params, data, data, error));
}

static void step_with_checkpoints(const gbt_allocator *allocator, gbt_error *error) {
    gbt_params params = params_with(allocator);
    gbt_trainer *trainer = gbt_trainer_create(&params, data, NULL, error);
    while (error->status == GBT_OK && !gbt_trainer_done(trainer)) {
        if (gbt_trainer_step(trainer, error) == GBT_OK) {
            gbt_model_free(gbt_trainer_checkpoint(trainer, error));
        }
    }
    gbt_trainer_free(trainer);
}

static void cross_validate(const gbt_allocator *allocator, gbt_error *error) {
    gbt_params params = params_with(allocator);
    gbt_cv_options options = {.folds = 3};
    gbt_cv_free(gbt_cross_validate(&params, data, &options, error));
}

static void evaluate(const gbt_allocator *allocator, gbt_error *error) {
    gbt_predict_options options = {.nthread = 1, .allocator = allocator};
    gbt_evaluation result;
    gbt_evaluate(model, data, "rmse", &options, &result, error);
}

static gbt_status read_one_batch(void *user, size_t index, gbt_batch *batch, gbt_error *error) {
    (void)user;
    (void)error;
    if (index == 0) {
        batch->x = sample_matrix(&table);
        batch->labels = table.targets;
    }
    return GBT_OK;
}

static void stream(const gbt_allocator *allocator, gbt_error *error) {
    gbt_params params = params_with(allocator);
    gbt_batch_stream batches = {.read = read_one_batch, .columns = SAMPLE_COLUMNS};
    gbt_data_options options = {.allocator = allocator};
    gbt_data_free(gbt_data_from_batches(&batches, &options, &params, error));
}

static void read_table(const gbt_allocator *allocator, gbt_error *error) {
    gbt_table_options options = {.nthread = 1, .allocator = allocator};
    gbt_table_free(gbt_table_load_memory(csv, csv_size, &options, error));
}

static size_t peak_under(size_t limit, work job, gbt_error *error) {
    byte_counts counts;
    gbt_allocator allocator = counting_allocator(&counts);
    allocator.limit = limit;
    job(&allocator, error);
    CHECK(counts.live == 0);
    return counts.peak;
}

static void check_limit_holds(work job) {
    gbt_error error;
    size_t needed = peak_under(0, job, &error);
    CHECK_OK(error);
    CHECK(peak_under(needed, job, &error) == needed && CHECK_OK(error));
    const size_t limits[] = {needed - 1, needed - needed / 8, needed / 2};
    for (size_t i = 0; i < sizeof limits / sizeof *limits; i++) {
        char words[40];
        snprintf(words, sizeof words, "limit of %zu", limits[i]);
        CHECK(peak_under(limits[i], job, &error) <= limits[i]);
        CHECK_ERROR(error, GBT_ERROR_MEMORY, words);
    }
}

static void a_trainer_and_its_model_share_the_limit(void) {
    check_limit_holds(train);
    check_limit_holds(step_with_checkpoints);
}

static void folds_share_the_limit(void) {
    check_limit_holds(cross_validate);
}

static void a_score_and_its_predictions_share_the_limit(void) {
    check_limit_holds(evaluate);
}

static void a_reader_and_what_it_reads_share_the_limit(void) {
    check_limit_holds(stream);
    check_limit_holds(read_table);
}

static void a_model_that_was_handed_out_is_not_counted(void) {
    gbt_params params = params_from("num_round=3 nthread=1");
    gbt_trainer *trainer = finished_trainer(&params, data, NULL);
    gbt_model *first = gbt_trainer_model(trainer, NULL);
    size_t peak = gbt_trainer_usage(trainer).peak_host_bytes;
    gbt_model *second = gbt_trainer_model(trainer, NULL);
    CHECK(gbt_trainer_usage(trainer).peak_host_bytes == peak);
    gbt_trainer_free(trainer);
    CHECK(same_bytes(first, second));
    gbt_model_free(first);
    gbt_model_free(second);
}

int main(void) {
    table = sample_table_make(ROWS, 1);
    data = labelled(&table, table.targets);
    model = trained("num_round=3", data);
    csv_size = (size_t)sprintf(csv, "size,kind,label\n");
    for (int row = 0; row < ROWS; row++) {
        csv_size += (size_t)sprintf(csv + csv_size, "%d,kind%d,%d\n", row, row % 50, row % 3);
    }
    RUN(a_trainer_and_its_model_share_the_limit);
    RUN(folds_share_the_limit);
    RUN(a_score_and_its_predictions_share_the_limit);
    RUN(a_reader_and_what_it_reads_share_the_limit);
    RUN(a_model_that_was_handed_out_is_not_counted);
    gbt_model_free(model);
    gbt_data_free(data);
    sample_table_free(table);
    return test_status();
}
