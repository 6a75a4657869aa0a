/* Pinned hashes for the ways to train other than gbt_train on raw dense data. */
#include "pinned.h"

#include "hashing.h"
#include "training.h"

/* A commit that moves any of these says why. */
#define PINNED_SPARSE "1c6970b399914e81"
#define PINNED_BINNED "cb62f6d61d7256f3"
#define PINNED_STREAMED "ab80981ee4807c95"
#define PINNED_RESUMED "5ca0b52d258dd65b"
#define PINNED_CUSTOM "e7a280dd2c19566a"
#define PINNED_FOLDS "a5c19afb60b4e98a"
#define PINNED_UPDATED "055adc127304efac"

#define ROWS 700
#define BATCH_ROWS 256
#define DROPOUT "num_round=4 max_depth=4 max_bin=24 rate_drop=0.4 one_drop=1"

typedef struct setting {
    gbt_params base;
    sample_table table, other_table;
    gbt_data *train, *valid;
} setting;

static gbt_params params_on(const setting *with, const char *settings) {
    gbt_params params = params_from(settings);
    params.nthread = with->base.nthread;
    params.device = with->base.device;
    params.jobs = with->base.jobs;
    return params;
}

/* Trains to the end, scoring `train` and `valid` unless that is null. The history of the scores is
 * in the model. */
static gbt_model *train_from(const gbt_params *params, const gbt_data *train, const gbt_data *valid,
                             const gbt_model *start) {
    gbt_valid_set sets[] = {{"train", train}, {"valid", valid}};
    gbt_trainer_options options = {sets, valid ? 2u : 0u, start, 1};
    gbt_trainer *trainer = finished_trainer(params, train, &options);
    gbt_model *model = gbt_trainer_model(trainer, NULL);
    gbt_trainer_free(trainer);
    return model;
}

/* Frees the model. */
static uint64_t hash_model(uint64_t hash, gbt_model *model) {
    hash = hash_file(hash, model);
    gbt_model_free(model);
    return hash;
}

/* The first columns keep most of their values, and the later ones few. */
static uint64_t train_on_sparse_rows(const setting *with) {
    static uint32_t starts[ROWS + 1];
    static uint32_t indices[ROWS * SAMPLE_COLUMNS];
    static float values[ROWS * SAMPLE_COLUMNS];
    uint32_t count = 0;
    for (uint32_t row = 0; row < ROWS; row++) {
        for (uint32_t column = 0; column < SAMPLE_COLUMNS; column++) {
            indices[count] = column;
            values[count] = with->table.values[row * SAMPLE_COLUMNS + column];
            count += (row + column) % (column + 1) == 0;
        }
        starts[row + 1] = count;
    }
    gbt_sparse arrays = {starts, GBT_U32, indices, GBT_U32, values, GBT_F32};
    gbt_data_options options = {.features = sample_features()};
    gbt_data *data =
        gbt_data_create(gbt_csr(arrays, ROWS, SAMPLE_COLUMNS), with->table.targets, &options, NULL);
    gbt_params params = params_on(with, DROPOUT);
    uint64_t hash = hash_model(EMPTY_HASH, train_from(&params, data, with->valid, NULL));
    CHECK(gbt_data_bin(data, &params, NULL) == GBT_OK);
    hash = hash_model(hash, train_from(&params, data, with->valid, NULL));
    gbt_data_free(data);
    return hash;
}

static uint64_t train_on_bins(const setting *with) {
    gbt_data *data = labelled(&with->table, with->table.classes);
    gbt_params params = params_on(with, DROPOUT " objective=multi:softprob");
    CHECK(gbt_data_bin(data, &params, NULL) == GBT_OK);
    gbt_model *model = train_from(&params, data, NULL, NULL);
    gbt_data_free(data);
    return hash_model(EMPTY_HASH, model);
}

static gbt_status read_batch(void *user, size_t index, gbt_batch *batch, gbt_error *error) {
    const sample_table *table = (const sample_table *)user;
    size_t first = index * BATCH_ROWS;
    (void)error;
    if (first < ROWS) {
        size_t rows = ROWS - first < BATCH_ROWS ? ROWS - first : BATCH_ROWS;
        batch->x = gbt_dense(table->values + first * SAMPLE_COLUMNS, rows, SAMPLE_COLUMNS);
        batch->labels = table->targets + first;
        batch->weights = table->weights + first;
    }
    return GBT_OK;
}

static uint64_t train_on_a_stream(const setting *with) {
    sample_table table = with->table;
    gbt_batch_stream stream = {.read = read_batch, .user = &table, .columns = SAMPLE_COLUMNS};
    gbt_data_options options = {.features = sample_features()};
    gbt_params params = params_on(with, DROPOUT);
    gbt_data *data = gbt_data_from_batches(&stream, &options, &params, NULL);
    gbt_model *model = train_from(&params, data, with->valid, NULL);
    gbt_data_free(data);
    return hash_model(EMPTY_HASH, model);
}

static uint64_t resume_a_checkpoint(const setting *with) {
    gbt_params params = params_on(with, DROPOUT " num_round=7 early_stopping_rounds=3 eta=1.5");
    gbt_valid_set sets[] = {{"train", with->train}, {"valid", with->valid}};
    gbt_trainer_options options = {sets, 2, NULL, 1};
    gbt_trainer *trainer = gbt_trainer_create(&params, with->train, &options, NULL);
    for (int round = 0; round < 3; round++) {
        CHECK(gbt_trainer_step(trainer, NULL) == GBT_OK);
    }
    gbt_model *checkpoint = reloaded(gbt_trainer_checkpoint(trainer, NULL));
    gbt_trainer_free(trainer);
    gbt_model *model = train_from(&params, with->train, with->valid, checkpoint);
    return hash_model(hash_model(EMPTY_HASH, checkpoint), model);
}

/* Its factors are powers of two, so that no compiler's arithmetic can differ. */
static int lopsided_loss(void *user, const gbt_margins *at, float *gradients, float *hessians) {
    (void)user;
    for (size_t row = 0; row < at->rows; row++) {
        float residual = at->margins[row] - at->labels[row];
        hessians[row] = residual < 0 ? 4.0f : 1.0f;
        gradients[row] = hessians[row] * residual;
    }
    return 0;
}

static uint64_t train_on_a_custom_objective(const setting *with) {
    gbt_params params = params_on(with, "num_round=3 max_depth=4 tree_method=approx max_bin=24");
    params.custom_objective = lopsided_loss;
    return hash_model(EMPTY_HASH, train_from(&params, with->train, with->valid, NULL));
}

static uint64_t cross_validate(const setting *with) {
    gbt_params params = params_on(with, "num_round=2 max_depth=3 max_bin=24 eval_metric=mae,rmse");
    gbt_cv_options options = {.folds = 3};
    gbt_cv *cv = gbt_cross_validate(&params, with->train, &options, NULL);
    gbt_progress progress = gbt_cv_progress(cv);
    size_t count = progress.rounds * progress.score_count;
    CHECK(count == 8);
    uint64_t hash = hash_doubles(EMPTY_HASH, progress.history, count);
    hash = hash_doubles(hash, progress.deviations, count);
    gbt_cv_free(cv);
    return hash;
}

static uint64_t refresh_and_prune(const setting *with) {
    const char *const updates[] = {
        "process_type=update num_round=3 updater=refresh",
        "process_type=update num_round=3 updater=prune gamma=150",
        "process_type=update num_round=2 updater=refresh,prune gamma=40"};
    gbt_params params = params_on(with, "num_round=3 max_depth=5");
    gbt_model *start = train_from(&params, with->train, NULL, NULL);
    uint64_t hash = EMPTY_HASH;
    for (size_t i = 0; i < sizeof updates / sizeof *updates; i++) {
        params = params_on(with, updates[i]);
        hash = hash_model(hash, train_from(&params, with->valid, with->train, start));
    }
    gbt_model_free(start);
    return hash;
}

void check_pinned_ways_to_train(gbt_params base) {
    setting with = {base, sample_table_make(ROWS, 3), sample_table_make(ROWS / 2, 4), NULL, NULL};
    with.train = labelled(&with.table, with.table.targets);
    with.valid = labelled(&with.other_table, with.other_table.targets);
    check_hash(train_on_sparse_rows(&with), PINNED_SPARSE);
    check_hash(train_on_bins(&with), PINNED_BINNED);
    check_hash(train_on_a_stream(&with), PINNED_STREAMED);
    check_hash(resume_a_checkpoint(&with), PINNED_RESUMED);
    check_hash(train_on_a_custom_objective(&with), PINNED_CUSTOM);
    check_hash(cross_validate(&with), PINNED_FOLDS);
    if (base.device.kind == GBT_CPU) {
        check_hash(refresh_and_prune(&with), PINNED_UPDATED);
    }
    gbt_data_free(with.valid);
    gbt_data_free(with.train);
    sample_table_free(with.other_table);
    sample_table_free(with.table);
}
