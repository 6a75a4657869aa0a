/* Rows that are streamed, in a cache file or shared among ranks give
 * the model of the whole table in memory. */
#define _POSIX_C_SOURCE 200809L
/* Small pages and panels, so that a few hundred rows fill many. */
#define GBTI_TINY_SIZES
#define GBT_IMPLEMENTATION
#define GBT_STATIC
#include "check.h"
#include "sample_table.h"
#include "sweep.h"
#include "thread_ranks.h"

#include <signal.h>
#include <stdio.h>
#include <sys/resource.h>

enum {
    ROWS = 600,
    MODEL_BYTES = 1 << 17
};

static sample_table table;

/* Some of a table's rows, and how they are served. */
typedef struct source {
    const sample_table *table;
    size_t first, end, batch_rows;
    const float *labels;
    size_t label_columns;
    bool weighted, queried, sparse;
    size_t memory_limit;
    const gbt_model *start;
    const gbt_bins *cuts_from;
    size_t passes;
    void (*alter)(const struct source *from, size_t index, gbt_batch *batch);
    uint64_t starts[ROWS + 1];
    uint32_t indices[ROWS * SAMPLE_COLUMNS];
} source;

typedef struct training_case {
    const char *settings[6][2];
    size_t label_columns;
    bool weighted, queried;
} training_case;

static const training_case training_cases[] = {
    {{{"objective", "multi:softprob"},
      {"subsample", "0.7"},
      {"colsample_bynode", "0.6"},
      {"rate_drop", "0.3"}},
     1,
     true,
     false},
    {{{"objective", "rank:ndcg"}, {"grow_policy", "lossguide"}, {"max_leaves", "7"}},
     1,
     false,
     true},
    {{{"multi_strategy", "multi_output_tree"},
      {"subsample", "0.5"},
      {"sampling_method", "gradient_based"}},
     2,
     false,
     false},
};

static gbt_params params_of(const training_case *how) {
    gbt_params params = gbt_default_params();
    params.num_round = 3;
    params.max_depth = 4;
    params.max_bin = 32;
    for (size_t i = 0; how->settings[i][0]; i++) {
        gbt_params_set(&params, how->settings[i][0], how->settings[i][1], NULL);
    }
    return params;
}

static source source_of(const training_case *how, size_t batch_rows) {
    source from = {.table = &table, .end = ROWS, .batch_rows = batch_rows};
    from.labels = how->label_columns > 1 ? table.targets : table.classes;
    from.label_columns = how->label_columns;
    from.weighted = how->weighted;
    from.queried = how->queried;
    return from;
}

/* Every value is an entry, since NaN is missing there too. */
static gbt_matrix as_csr(source *from, const float *values, size_t rows) {
    for (size_t i = 0; i < rows * SAMPLE_COLUMNS; i++) {
        from->indices[i] = (uint32_t)(i % SAMPLE_COLUMNS);
        from->starts[i / SAMPLE_COLUMNS + 1] = i + 1;
    }
    gbt_sparse arrays = {from->starts, GBT_U64, from->indices, GBT_U32, values, GBT_F32};
    return gbt_csr(arrays, rows, SAMPLE_COLUMNS);
}

/* A sparse source gives every third batch dense, and a dense one every third sparse. */
static gbt_status read_batch(void *user, size_t index, gbt_batch *batch, gbt_error *error) {
    source *from = user;
    size_t first = gbti_min(from->first + index * from->batch_rows, from->end);
    size_t rows = gbti_min(from->batch_rows, from->end - first);
    const float *values = from->table->values + first * SAMPLE_COLUMNS;
    bool sparse = from->sparse != (index % 3 == 2) && rows <= ROWS;
    from->passes += index == 0;
    batch->x = sparse ? as_csr(from, values, rows) : gbt_dense(values, rows, SAMPLE_COLUMNS);
    batch->labels = from->labels + first * from->label_columns;
    batch->weights = from->weighted ? from->table->weights + first : NULL;
    batch->query_ids = from->queried ? from->table->query_ids + first : NULL;
    if (from->alter) {
        from->alter(from, index, batch);
    }
    return batch->labels ? GBT_OK : gbti_fail(error, GBT_ERROR_IO, "the disk is gone");
}

static gbt_data *streamed(source *from, const gbt_params *params, gbt_error *error) {
    gbt_batch_stream stream = {read_batch, from, SAMPLE_COLUMNS, from->memory_limit,
                               getenv("SCRATCH")};
    gbt_data_options options = {.features = sample_features(),
                                .label_columns = from->label_columns};
    options.allocator = &params->allocator;
    options.for_model = from->start;
    options.cuts_from = from->cuts_from;
    return gbt_data_from_batches(&stream, &options, params, error);
}

static gbt_data *in_memory(source *from) {
    gbt_batch all = {0};
    from->batch_rows = from->end - from->first;
    read_batch(from, 0, &all, NULL);
    gbt_data_options options = {.features = sample_features(),
                                .label_columns = from->label_columns};
    options.weights = all.weights;
    options.query_ids = all.query_ids;
    options.is_share = 1;
    options.for_model = from->start;
    options.cuts_from = from->cuts_from;
    return gbt_data_create(all.x, all.labels, &options, NULL);
}

static gbt_model *train_from(const gbt_model *start, const gbt_params *params,
                             const gbt_data *data) {
    gbt_trainer_options options = {.start = start};
    gbt_trainer *trainer = data ? gbt_trainer_create(params, data, &options, NULL) : NULL;
    bool succeeded = trainer != NULL;
    while (succeeded && !gbt_trainer_done(trainer)) {
        succeeded = gbt_trainer_step(trainer, NULL) == GBT_OK;
    }
    gbt_model *model = succeeded ? gbt_trainer_model(trainer, NULL) : NULL;
    gbt_trainer_free(trainer);
    return model;
}

/* Frees the data. Leaves the string empty if anything fails. */
static void continue_into(char *text, const gbt_model *start, const gbt_params *params,
                          gbt_data *data) {
    gbt_model *model = train_from(start, params, data);
    size_t size = 0;
    gbt_model_save_memory(model, GBT_MODEL_JSON, text, MODEL_BYTES - 1, &size, NULL);
    text[model && size < MODEL_BYTES ? size : 0] = '\0';
    gbt_model_free(model);
    gbt_data_free(data);
}

static void train_into(char *text, const gbt_params *params, gbt_data *data) {
    continue_into(text, NULL, params, data);
}

static char wanted[MODEL_BYTES];
static char got[MAX_THREAD_RANKS][MODEL_BYTES];

static void find_wanted(source from, const gbt_params *params) {
    continue_into(wanted, from.start, params, in_memory(&from));
    CHECK(strlen(wanted) > 1000);
}

static void any_batches_give_the_model_in_memory(void) {
    const size_t sizes[] = {1, 37, ROWS};
    for (size_t i = 0; i < GBTI_COUNT_OF(training_cases); i++) {
        gbt_params params = params_of(&training_cases[i]);
        find_wanted(source_of(&training_cases[i], ROWS), &params);
        for (size_t way = 0; way < 4 * GBTI_COUNT_OF(sizes); way++) {
            source from = source_of(&training_cases[i], sizes[way / 4]);
            from.sparse = way % 2 == 1;
            from.memory_limit = way % 4 >= 2 ? 1000 + 11000 * (way / 4) : 0;
            params.nthread = 1 + (int)(way % 3);
            gbt_error error;
            gbt_data *data = streamed(&from, &params, &error);
            CHECK(CHECK_OK(error) && gbt_data_bins(data)->cache.is_open == (from.memory_limit > 0));
            train_into(got[0], &params, data);
            CHECK(strcmp(got[0], wanted) == 0);
        }
    }
}

typedef struct shared_run {
    source whole;
    gbt_params params;
    size_t ends[MAX_THREAD_RANKS];
    bool streams;
} shared_run;

static void train_share(const gbt_collective *collective, void *context) {
    const shared_run *run = context;
    int rank = collective->rank;
    source *from = memcpy(malloc(sizeof *from), &run->whole, sizeof *from);
    gbt_params params = run->params;
    params.collective = *collective;
    params.nthread = 1;
    from->first = rank > 0 ? run->ends[rank - 1] : 0;
    from->end = run->ends[rank];
    from->memory_limit = rank % 2 ? 1000 : 0;
    gbt_data *data = run->streams ? streamed(from, &params, NULL) : in_memory(from);
    continue_into(got[rank], from->start, &params, data);
    free(from);
}

static void check_ranks(shared_run *run, int size) {
    run_on_ranks(size, train_share, run);
    for (int rank = 0; rank < size; rank++) {
        CHECK(strcmp(got[rank], wanted) == 0);
    }
}

static void ranks_may_stream_and_some_use_a_cache_file(void) {
    for (size_t i = 0; i < GBTI_COUNT_OF(training_cases); i++) {
        shared_run run = {source_of(&training_cases[i], 50),
                          params_of(&training_cases[i]),
                          {0, 380, 400, 400, ROWS},
                          true};
        find_wanted(run.whole, &run.params);
        check_ranks(&run, 5);
    }
}

/* One column in the middle keeps all its values, and the others a quarter of theirs. */
static sample_table thin_table(void) {
    sample_table thin = sample_table_make(2 * (size_t)ROWS, 1);
    for (size_t i = 0; i < thin.rows * SAMPLE_COLUMNS; i++) {
        bool kept = i % SAMPLE_COLUMNS == 2 || i % 4 == 0;
        thin.values[i] = kept ? thin.values[i] : gbti_nan();
    }
    return thin;
}

static void rare_columns_stay_sparse_in_a_cache_file(void) {
    sample_table thin = thin_table();
    for (size_t i = 0; i < GBTI_COUNT_OF(training_cases); i++) {
        shared_run run = {source_of(&training_cases[i], 50),
                          params_of(&training_cases[i]),
                          {0, 380, 400, 400, ROWS},
                          true};
        run.whole.table = &thin;
        find_wanted(run.whole, &run.params);
        run.whole.sparse = true;
        check_ranks(&run, 5);
        run.whole.memory_limit = 1000;
        gbt_data *data = streamed(&run.whole, &run.params, NULL);
        const gbti_host_bins *binned = &gbt_data_bins(data)->indices;
        CHECK(binned->cache && binned->group_count == 3 && binned->groups[1].row_starts);
        train_into(got[0], &run.params, data);
        CHECK(strcmp(got[0], wanted) == 0);
    }
    sample_table_free(thin);
}

/* Long enough that the cuts come from a sample. The first column is nearly constant, and its rare
 * values decide the label, some of them in heavy rows. */
static void a_sample_goes_by_the_rows_place_in_the_whole_table(void) {
    sample_table large = sample_table_make(190000, 2);
    for (size_t row = 0; row < large.rows; row++) {
        float rare = row % 400 == 0 ? 100 * gbti_draw_fraction(1, row) : 0;
        large.values[row * SAMPLE_COLUMNS] = rare;
        large.targets[row] += rare;
        large.weights[row] *= row % 1200 < 2 ? 1000 : 1;
    }
    shared_run run = {
        source_of(&training_cases[0], 50000), gbt_default_params(), {70001, large.rows}, true};
    run.whole.table = &large;
    run.whole.end = large.rows;
    run.whole.labels = large.targets;
    run.params.num_round = 1;
    run.params.max_depth = 5;
    find_wanted(run.whole, &run.params);
    check_ranks(&run, 2);
    run.streams = false;
    check_ranks(&run, 2);
    sample_table_free(large);
}

static void a_model_grown_on_the_same_rows_can_be_continued(void) {
    source from = source_of(&training_cases[0], 100);
    from.memory_limit = 1000;
    gbt_params params = params_of(&training_cases[0]);
    gbt_data *data = streamed(&from, &params, NULL);
    gbt_trainer_options options = {.start = gbt_train(&params, data, NULL, NULL)};
    gbt_trainer *trainer = gbt_trainer_create(&params, data, &options, NULL);
    CHECK(gbt_trainer_step(trainer, NULL) == GBT_OK);
    gbt_model *continued = gbt_trainer_model(trainer, NULL);
    size_t size = 0;
    gbt_model_save_memory(continued, GBT_MODEL_JSON, got[0], MODEL_BYTES, &size, NULL);
    params.num_round++;
    find_wanted(from, &params);
    CHECK(size == strlen(wanted) && memcmp(got[0], wanted, size) == 0);
    gbt_model_free(continued);
    gbt_trainer_free(trainer);
    gbt_data_free(data);

    gbt_error error;
    from.end = ROWS / 2;
    data = streamed(&from, &params, NULL);
    CHECK(gbt_trainer_create(&params, data, &options, &error) == NULL);
    CHECK_ERROR(error, GBT_ERROR_UNSUPPORTED, "grown on other cuts");
    gbt_model_free((gbt_model *)options.start);
    gbt_data_free(data);
}

#include "stream_faults.h"
#include "stream_starts.h"
/* It builds on the part before. */
#include "stream_bins.h"

static void the_cache_file_is_private_and_has_no_name(void) {
    source from = source_of(&training_cases[0], 100);
    from.memory_limit = 1000;
    gbt_params params = params_of(&training_cases[0]);
    gbt_data *data = streamed(&from, &params, NULL);
    struct stat file;
    int descriptor = gbt_data_bins(data)->cache.descriptor;
    CHECK(fstat(descriptor, &file) == 0 && file.st_nlink == 0 && (file.st_mode & 0777) == 0600);
    gbt_data_free(data);
    CHECK(fstat(descriptor, &file) != 0);
}

/* A limit on the size of files stands in for a full disk. */
static void a_full_or_absent_folder_is_an_error(void) {
    source from = source_of(&training_cases[0], 100);
    from.memory_limit = 1000;
    gbt_params params = params_of(&training_cases[0]);
    gbt_error error;
    struct rlimit usual;
    getrlimit(RLIMIT_FSIZE, &usual);
    struct rlimit small = {1000, usual.rlim_max};
    signal(SIGXFSZ, SIG_IGN);
    setrlimit(RLIMIT_FSIZE, &small);
    gbt_data *data = streamed(&from, &params, &error);
    setrlimit(RLIMIT_FSIZE, &usual);
    CHECK(data == NULL);
    CHECK_ERROR(error, GBT_ERROR_IO, "bytes of bins to the cache folder");

    gbt_batch_stream stream = {read_batch, &from, SAMPLE_COLUMNS, 1000, scratch_path("absent")};
    CHECK(gbt_data_from_batches(&stream, NULL, NULL, &error) == NULL);
    CHECK_ERROR(error, GBT_ERROR_IO, "cannot make a cache file in");
}

int main(void) {
    table = sample_table_make(2 * (size_t)ROWS, 1);
    RUN(any_batches_give_the_model_in_memory);
    RUN(ranks_may_stream_and_some_use_a_cache_file);
    RUN(rare_columns_stay_sparse_in_a_cache_file);
    RUN(a_stream_that_gains_entries_is_named);
    RUN(a_sample_goes_by_the_rows_place_in_the_whole_table);
    RUN(a_model_grown_on_the_same_rows_can_be_continued);
    RUN(any_model_can_be_continued_on_streamed_or_binned_rows);
    RUN(any_allocation_for_such_a_model_may_fail);
    RUN(splits_that_take_zero_as_missing_can_be_followed_too);
    RUN(a_model_on_the_same_cuts_needs_no_more_bins);
    RUN(binned_rows_reach_the_leaves_of_their_values);
    RUN(subsets_of_bins_equal_the_same_rows_binned_by_their_cuts);
    RUN(given_cuts_save_the_passes_for_samples);
    RUN(ranks_make_bins_together_and_take_subsets_alone);
    RUN(ranks_must_be_given_the_same_cuts);
    RUN(a_bad_stream_is_named);
    RUN(any_change_in_any_later_pass_is_named);
    RUN(later_passes_may_differ_in_all_but_their_rows);
    RUN(a_model_remembers_the_missing_value_of_all_batches);
    RUN(a_start_models_missing_values_apply_and_stay);
    RUN(the_cache_file_is_private_and_has_no_name);
    RUN(a_full_or_absent_folder_is_an_error);
    sample_table_free(table);
    return test_status();
}
