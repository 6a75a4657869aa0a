/* Unusual tables and shares give the model of one process, or an error that names the cause. */
#include "thread_ranks.h"
#include "training.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    ROWS = 900,
    COLUMNS = 4,
    BATCH_ROWS = 130,
    RANKS = 3
};

typedef enum column_kind {
    CONSTANT,
    ALL_MISSING,
    DISTINCT,
    RARE,
    MISSING_EARLY, /* constant, but missing in some of the first rows */
    MISSING_LATE
} column_kind;

typedef enum way {
    DENSE,
    SPARSE,
    BINNED_ALONE,
    STREAMED,
    STREAMED_SPARSE,
    ON_DISK,
    ON_DISK_SPARSE
} way;

static float values[ROWS * COLUMNS], labels[ROWS];

static float value_of(column_kind kind, size_t row) {
    float scattered = (float)(row * 617 % ROWS);
    switch (kind) {
    case ALL_MISSING:
        return NAN;
    case DISTINCT:
        return scattered;
    case RARE:
        return row % 7 == 0 ? scattered : NAN;
    case MISSING_EARLY:
        return row < 50 ? NAN : 1;
    case MISSING_LATE:
        return row >= ROWS - 50 ? NAN : 1;
    default:
        return 1;
    }
}

/* Every column that varies contributes to the label. */
static void make_table(const column_kind *kinds) {
    for (size_t row = 0; row < ROWS; row++) {
        labels[row] = (float)(row % 3);
        for (size_t column = 0; column < COLUMNS; column++) {
            float value = values[row * COLUMNS + column] = value_of(kinds[column], row);
            labels[row] += isnan(value) ? 300 : value;
        }
    }
}

typedef struct share {
    size_t first, end;
    way way;
    gbt_params params;
    const gbt_feature *features;
    size_t late_rows; /* that a stream gains after its first pass */
    size_t passes;
    uint32_t starts[ROWS + 1], indices[ROWS * COLUMNS];
    float entries[ROWS * COLUMNS];
    gbt_model *model;
    gbt_error error;
} share;

static share shares[RANKS];

static gbt_matrix rows_of(share *own, size_t first, size_t rows) {
    const float *dense = values + first * COLUMNS;
    if (own->way != SPARSE && own->way != STREAMED_SPARSE && own->way != ON_DISK_SPARSE) {
        return gbt_dense(dense, rows, COLUMNS);
    }
    uint32_t count = 0;
    for (size_t i = 0; i < rows * COLUMNS; i++) {
        own->indices[count] = (uint32_t)(i % COLUMNS);
        own->entries[count] = dense[i];
        count += isnan(dense[i]) ? 0 : 1;
        own->starts[i / COLUMNS + 1] = count;
    }
    gbt_sparse arrays = {own->starts, GBT_U32, own->indices, GBT_U32, own->entries, GBT_F32};
    return gbt_csr(arrays, rows, COLUMNS);
}

static gbt_status read_batch(void *user, size_t index, gbt_batch *batch, gbt_error *error) {
    share *own = user;
    (void)error;
    own->passes += index == 0;
    size_t first = own->first + index * BATCH_ROWS;
    size_t end = own->end + (own->passes > 1 ? own->late_rows : 0);
    if (first < end) {
        batch->x = rows_of(own, first, end - first < BATCH_ROWS ? end - first : BATCH_ROWS);
        batch->labels = labels + first;
    }
    return GBT_OK;
}

static gbt_data *data_of(share *own) {
    gbt_data_options options = {.features = own->features, .is_share = 1};
    if (own->way >= STREAMED) {
        gbt_batch_stream stream = {read_batch, own, COLUMNS, own->way >= ON_DISK,
                                   getenv("SCRATCH")};
        return gbt_data_from_batches(&stream, &options, &own->params, &own->error);
    }
    gbt_matrix x = rows_of(own, own->first, own->end - own->first);
    gbt_data *data = gbt_data_create(x, labels + own->first, &options, &own->error);
    if (own->way == BINNED_ALONE) {
        gbt_params alone = own->params;
        alone.collective.size = 0;
        gbt_data_bin(data, &alone, &own->error);
    }
    return data;
}

/* A null collective trains alone. */
static void train_share(const gbt_collective *collective, void *context) {
    share *own = (share *)context + (collective ? collective->rank : 0);
    if (collective) {
        own->params.collective = *collective;
    }
    gbt_data *data = data_of(own);
    own->model = data ? gbt_train(&own->params, data, NULL, &own->error) : NULL;
    gbt_data_free(data);
}

static void plan_share(int rank, const char *settings, way how, size_t first, size_t end) {
    shares[rank] = (share){.first = first, .end = end, .way = how, .params = params_from(settings)};
    shares[rank].params.nthread = 1;
}

/* The middle rank has no rows. */
static void plan_shares(const char *settings, const way *ways) {
    static const size_t starts[RANKS + 1] = {0, 400, 400, ROWS};
    for (int rank = 0; rank < RANKS; rank++) {
        plan_share(rank, settings, ways[rank], starts[rank], starts[rank + 1]);
    }
}

static gbt_model *train_alone(const char *settings, way how) {
    plan_share(0, settings, how, 0, ROWS);
    train_share(NULL, shares);
    CHECK_OK(shares[0].error);
    return shares[0].model;
}

static void check_every_way(const char *settings, const column_kind *kinds, bool learns) {
    static const way mixes[][RANKS] = {
        {DENSE, DENSE, DENSE},
        {SPARSE, DENSE, SPARSE},
        {SPARSE, SPARSE, DENSE},
        {STREAMED, ON_DISK, ON_DISK},
        {STREAMED_SPARSE, STREAMED, STREAMED_SPARSE},
        {STREAMED_SPARSE, STREAMED, ON_DISK},
        {ON_DISK_SPARSE, ON_DISK_SPARSE, STREAMED_SPARSE},
        {ON_DISK_SPARSE, STREAMED, ON_DISK},
    };
    make_table(kinds);
    gbt_model *wanted = train_alone(settings, DENSE);
    CHECK((gbt_model_tree(wanted, 0).node_count > 1) == learns);
    for (way how = SPARSE; how <= ON_DISK_SPARSE; how++) {
        gbt_model *got = train_alone(settings, how);
        CHECK(same_bytes(got, wanted));
        gbt_model_free(got);
    }
    for (size_t mix = 0; mix < sizeof mixes / sizeof *mixes; mix++) {
        plan_shares(settings, mixes[mix]);
        run_on_ranks(RANKS, train_share, shares);
        for (int rank = 0; rank < RANKS; rank++) {
            if (!CHECK_OK(shares[rank].error) || !CHECK(same_bytes(shares[rank].model, wanted))) {
                printf("  on rank %d of mix %zu\n", rank, mix);
            }
            gbt_model_free(shares[rank].model);
        }
    }
    gbt_model_free(wanted);
}

static void a_table_may_have_nothing_to_store(void) {
    check_every_way("num_round=2", (column_kind[]){CONSTANT, ALL_MISSING, CONSTANT, ALL_MISSING},
                    false);
    check_every_way("num_round=2",
                    (column_kind[]){ALL_MISSING, ALL_MISSING, ALL_MISSING, ALL_MISSING}, false);
}

static void bins_may_take_two_bytes_or_be_rare(void) {
    const column_kind kinds[] = {DISTINCT, RARE, MISSING_EARLY, ALL_MISSING};
    check_every_way("num_round=3 max_bin=600 rate_drop=0.5", kinds, true);
    check_every_way("num_round=2 max_bin=16 subsample=0.7", kinds, true);
}

static const column_kind missing_on_different_ranks[] = {MISSING_EARLY, MISSING_LATE, CONSTANT,
                                                         CONSTANT};

static void a_column_may_vary_on_one_rank_only(void) {
    check_every_way("num_round=2", missing_on_different_ranks, true);
}

static size_t bytes_sent_with(const char *settings) {
    plan_shares(settings, (way[]){DENSE, DENSE, DENSE});
    size_t bytes = run_on_ranks(RANKS, train_share, shares);
    for (int rank = 0; rank < RANKS; rank++) {
        CHECK_OK(shares[rank].error);
        gbt_model_free(shares[rank].model);
    }
    return bytes;
}

/* The third level sends two histograms, four best splits and two error checks. A column takes 20
 * histogram bins. */
static size_t bytes_of_third_level(const column_kind *kinds) {
    make_table(kinds);
    return bytes_sent_with("num_round=1 max_bin=16 max_depth=3") -
           bytes_sent_with("num_round=1 max_bin=16 max_depth=2");
}

/* Four columns on three ranks are padded to six. One alone would be padded to three, so it goes by
 * all-reduce, and one rank searches it. */
static void a_level_sends_what_the_manual_says(void) {
    CHECK(bytes_of_third_level((column_kind[]){DISTINCT, DISTINCT, DISTINCT, DISTINCT}) ==
          16 * (6 * 20) * 2 + 40 * 3 * 4 + 48);
    CHECK(bytes_of_third_level((column_kind[]){DISTINCT, ALL_MISSING, ALL_MISSING, ALL_MISSING}) ==
          16 * 20 * 2 + 40 * 1 * 4 + 48);
}

static void check_all_fail(int ranks, gbt_status status, const char *message) {
    run_on_ranks(ranks, train_share, shares);
    for (int rank = 0; rank < ranks; rank++) {
        CHECK_ERROR(shares[rank].error, status, message);
        gbt_model_free(shares[rank].model);
    }
}

/* Both ranks find the same cuts, and histograms of one size, but each stores another column. */
static void shares_that_were_binned_alone_are_refused(void) {
    make_table(missing_on_different_ranks);
    plan_share(0, "num_round=1", BINNED_ALONE, 0, 400);
    plan_share(1, "num_round=1", BINNED_ALONE, 400, ROWS);
    check_all_fail(2, GBT_ERROR_DATA, "the binning, which needs the collective too");

    plan_share(0, "num_round=1", DENSE, 0, 400);
    plan_share(1, "num_round=1", BINNED_ALONE, 400, ROWS);
    check_all_fail(2, GBT_ERROR_DATA, "rank 1: whether the data is binned");
}

static void streams_that_differ_are_named(void) {
    static const way streams[] = {STREAMED, STREAMED, STREAMED};
    static const gbt_feature first_categorical[COLUMNS] = {{.kind = GBT_CATEGORICAL}};
    make_table((column_kind[]){DISTINCT, RARE, CONSTANT, CONSTANT});
    plan_shares("", streams);
    shares[2].params.max_bin = 64;
    check_all_fail(RANKS, GBT_ERROR_PARAMETER, "rank 2: max_bin is not the same");

    plan_shares("", streams);
    shares[1].features = first_categorical;
    check_all_fail(RANKS, GBT_ERROR_DATA, "has another name, kind");

    plan_shares("", streams);
    shares[1].late_rows = 10;
    check_all_fail(RANKS, GBT_ERROR_DATA, "rank 1: the stream gave 0 rows on its first pass");
}

int main(void) {
    RUN(a_table_may_have_nothing_to_store);
    RUN(bins_may_take_two_bytes_or_be_rare);
    RUN(a_column_may_vary_on_one_rank_only);
    RUN(a_level_sends_what_the_manual_says);
    RUN(shares_that_were_binned_alone_are_refused);
    RUN(streams_that_differ_are_named);
    return test_status();
}
