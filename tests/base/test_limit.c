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
        char message[40];
        snprintf(message, sizeof message, "limit of %zu", limits[i]);
        CHECK(peak_under(limits[i], job, &error) <= limits[i]);
        CHECK_ERROR(error, GBT_ERROR_MEMORY, message);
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

static void a_model_that_was_returned_is_not_counted(void) {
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

/* Steps until memory runs out. Returns the rounds that the model and then a checkpoint both have.
 */
static size_t rounds_kept(const char *settings, const gbt_data *rows, gbt_allocator allocator) {
    gbt_params params = params_from(settings);
    params.num_round = 1000000;
    params.allocator = allocator;
    gbt_trainer_options options = {&(gbt_valid_set){"train", rows}, 1, NULL, 1};
    gbt_error error;
    gbt_trainer *trainer = gbt_trainer_create(&params, rows, &options, &error);
    while (!gbt_trainer_done(trainer)) {
        gbt_trainer_step(trainer, &error);
    }
    CHECK_ERROR(error, GBT_ERROR_MEMORY, "out of memory");
    size_t rounds = gbt_trainer_progress(trainer).rounds;
    for (int checkpoint = 0; rounds > 0 && checkpoint < 2; checkpoint++) {
        gbt_model *kept =
            (checkpoint ? gbt_trainer_checkpoint : gbt_trainer_model)(trainer, &error);
        CHECK_OK(error);
        CHECK(gbt_model_round_count(kept) == rounds);
        gbt_model_free(kept);
    }
    gbt_trainer_free(trainer);
    return rounds;
}

/* A pool that the library cannot see the size of. */
typedef struct pool {
    size_t used, size;
} pool;

static void *take_from_pool(void *user, size_t size) {
    pool *from = user;
    if (size > from->size - from->used) {
        return NULL;
    }
    from->used += size;
    return malloc(size);
}

static void return_to_pool(void *user, void *memory, size_t size) {
    ((pool *)user)->used -= size;
    free(memory);
}

static void a_trainer_out_of_memory_returns_its_rounds(void) {
    const char *const settings[] = {
        "eta=0.01 nthread=1",
        "eta=0.01 nthread=1 max_depth=1 max_cat_to_onehot=1 colsample_bytree=0.2",
        "eta=0.01 nthread=1 max_depth=2 one_drop=1 num_parallel_tree=8 subsample=0.5",
        "eta=0.01 nthread=1 objective=multi:softprob multi_strategy=multi_output_tree",
    };
    gbt_data *classes = labelled(&table, table.classes);
    for (size_t i = 0; i < sizeof settings / sizeof *settings; i++) {
        size_t most_rounds = 0;
        for (size_t size = 300000; most_rounds < 60; size += size / 8) {
            pool memory = {0, size};
            gbt_allocator hidden = {take_from_pool, return_to_pool, &memory, 0};
            rounds_kept(settings[i], classes, hidden);
            CHECK(memory.used == 0);
            most_rounds = rounds_kept(settings[i], classes, (gbt_allocator){.limit = size});
        }
    }
    gbt_data_free(classes);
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
    RUN(a_trainer_out_of_memory_returns_its_rounds);
    RUN(folds_share_the_limit);
    RUN(a_score_and_its_predictions_share_the_limit);
    RUN(a_reader_and_what_it_reads_share_the_limit);
    RUN(a_model_that_was_returned_is_not_counted);
    gbt_model_free(model);
    gbt_data_free(data);
    sample_table_free(table);
    return test_status();
}
