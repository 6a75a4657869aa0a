/* Scoring, subsets and given cuts, for bins of every storage. A part of test_stream.c. */

enum {
    STORAGES = 6
};

/* Dense or sparse: binned in place, streamed, or in a cache file. */
static gbt_data *binned_as(size_t storage, source from, const gbt_params *params) {
    from.sparse = storage % 2 == 1;
    from.memory_limit = storage >= 4 ? 1000 : 0;
    gbt_data *data = storage < 2 ? in_memory(&from) : streamed(&from, params, NULL);
    CHECK(gbt_data_bin(data, params, NULL) == GBT_OK);
    return data;
}

static void check_same_predictions(const gbt_model *model, const gbt_data *data,
                                   const float *rows) {
    static float want[ROWS * 24];
    static float found[ROWS * 24];
    gbt_matrix x = gbt_dense(rows, gbt_data_row_count(data), SAMPLE_COLUMNS);
    for (int output = GBT_OUTPUT_VALUE; output <= GBT_OUTPUT_LEAF; output++) {
        gbt_predict_options options = {.output = (gbt_output)output, .nthread = 2};
        options.first_round = output == GBT_OUTPUT_MARGIN;
        size_t count = gbt_predict_out_count(model, x.rows, &options);
        CHECK(gbt_predict(model, x, &options, want, GBTI_COUNT_OF(want), NULL) == GBT_OK);
        CHECK(gbti_predict_data(model, data, &options, found, count, NULL) == GBT_OK);
        CHECK(memcmp(want, found, count * sizeof *want) == 0);
    }
}

/* Every other numeric split takes zero for missing, as LightGBM's may. */
static void mark_zero_splits(gbt_model *model) {
    for (size_t i = 0; i < model->forest.node_count; i += 2) {
        gbti_node *node = &model->forest.nodes[i];
        node->test |= gbti_is_numeric_split(node) ? GBTI_ZERO_IS_MISSING : 0;
    }
    CHECK(gbti_model_finish(model, NULL) == GBT_OK);
}

static void binned_rows_reach_the_leaves_of_their_values(void) {
    sample_table thin = thin_table();
    for (size_t i = 0; i < 4 * GBTI_COUNT_OF(training_cases); i++) {
        const training_case *how = &training_cases[i / 4];
        gbt_params params = params_of(how);
        source from = source_of(how, 70);
        from.table = i % 2 ? &thin : &table;
        gbt_model *model = model_on_other_cuts(from, params);
        if (i % 4 >= 2) {
            mark_zero_splits(model);
        }
        from.start = model;
        params.max_bin = i % 3 == 0 ? 300 : 32;
        for (size_t storage = 0; storage < STORAGES; storage++) {
            gbt_data *data = binned_as(storage, from, &params);
            check_same_predictions(model, data, from.table->values);
            gbt_data_free(data);
        }
        gbt_model_free(model);
    }
    sample_table_free(thin);
}

/* Out of order, and with repeats. */
static sample_table picked_rows(const sample_table *whole, size_t *rows, size_t count) {
    sample_table picked = sample_table_make(count, 1);
    for (size_t i = 0; i < count; i++) {
        rows[i] = i * i * 7 % ROWS;
        memcpy(picked.values + i * SAMPLE_COLUMNS, whole->values + rows[i] * SAMPLE_COLUMNS,
               SAMPLE_COLUMNS * sizeof(float));
        picked.classes[i] = whole->classes[rows[i]];
        picked.weights[i] = whole->weights[rows[i]];
    }
    return picked;
}

static void subsets_of_bins_equal_the_same_rows_binned_by_their_cuts(void) {
    size_t rows[400];
    sample_table thin = thin_table();
    sample_table picked = picked_rows(&thin, rows, GBTI_COUNT_OF(rows));
    gbt_params params = params_of(&training_cases[0]);
    source from = source_of(&training_cases[0], 70);
    from.table = &thin;
    gbt_model *start = model_on_other_cuts(from, params);
    from.start = start;
    for (size_t storage = 0; storage < STORAGES; storage++) {
        gbt_data *whole = binned_as(storage, from, &params);
        source plain = from;
        plain.table = &picked;
        plain.end = picked.rows;
        plain.labels = picked.classes;
        plain.cuts_from = gbt_data_bins(whole);
        find_wanted(plain, &params);
        gbt_data *subset = gbt_data_subset(whole, rows, picked.rows, NULL, NULL);
        gbt_data_free(whole);
        check_same_predictions(start, subset, picked.values);
        check_continued(subset, start, &params);
    }
    gbt_model_free(start);
    sample_table_free(picked);
    sample_table_free(thin);
}

static gbt_bins *bins_of_first_rows(source from, size_t rows, const gbt_params *params) {
    from.end = rows;
    gbt_data *data = in_memory(&from);
    gbt_bins *bins = gbt_bins_create(data, params, NULL);
    gbt_data_free(data);
    return bins;
}

static void given_cuts_save_the_passes_for_samples(void) {
    shared_run run = {
        source_of(&training_cases[0], 50), params_of(&training_cases[0]), {0, 380, ROWS}, true};
    gbt_bins *bins = bins_of_first_rows(run.whole, 30, &run.params);
    run.whole.cuts_from = bins;
    find_wanted(run.whole, &run.params);
    check_ranks(&run, 3);
    run.streams = false;
    check_ranks(&run, 3);
    train_into(got[0], &run.params, streamed(&run.whole, &run.params, NULL));
    CHECK(strcmp(got[0], wanted) == 0 && run.whole.passes == 2);
    gbt_bins_free(bins);
}

static source *share_of(const shared_run *run, const gbt_collective *collective,
                        gbt_params *params) {
    source *from = memcpy(malloc(sizeof *from), &run->whole, sizeof *from);
    from->first = collective->rank > 0 ? run->ends[collective->rank - 1] : 0;
    from->end = run->ends[collective->rank];
    *params = run->params;
    params->collective = *collective;
    params->nthread = 1;
    return from;
}

/* Bins all of its rows, and keeps those of the table's first half. */
static void train_on_subset_of_share(const gbt_collective *collective, void *context) {
    gbt_params params;
    source *from = share_of(context, collective, &params);
    gbt_data *raw = in_memory(from);
    gbt_bins *bins = gbt_bins_create(raw, &params, NULL);
    gbt_data_options options = {.features = sample_features(), .is_share = 1};
    options.query_ids = from->table->query_ids + from->first;
    gbt_data *whole = gbt_data_from_bins(bins, from->labels + from->first, &options, NULL);
    size_t rows[ROWS];
    size_t count = 0;
    for (; from->first + count < gbti_min(from->end, ROWS / 2); count++) {
        rows[count] = count;
    }
    train_into(got[collective->rank], &params, gbt_data_subset(whole, rows, count, NULL, NULL));
    gbt_data_free(whole);
    gbt_bins_free(bins);
    gbt_data_free(raw);
    free(from);
}

/* The first share is one query, and the last has no rows in the subset. */
static void ranks_make_bins_together_and_take_subsets_alone(void) {
    sample_table thin = thin_table();
    for (int sparse = 0; sparse < 2; sparse++) {
        shared_run run = {source_of(&training_cases[1], ROWS),
                          params_of(&training_cases[1]),
                          {20, 20, 400, ROWS},
                          false};
        run.whole.table = &thin;
        run.whole.sparse = sparse;
        source half = run.whole;
        gbt_bins *bins = bins_of_first_rows(run.whole, ROWS, &run.params);
        half.cuts_from = bins;
        half.end = ROWS / 2;
        find_wanted(half, &run.params);
        run_on_ranks(4, train_on_subset_of_share, &run);
        for (int rank = 0; rank < 4; rank++) {
            CHECK(strcmp(got[rank], wanted) == 0);
        }
        gbt_bins_free(bins);
    }
    sample_table_free(thin);
}

static void bin_with_cuts_on_rank_0_alone(const gbt_collective *collective, void *context) {
    gbt_params params;
    source *from = share_of(context, collective, &params);
    from->cuts_from = collective->rank == 0 ? from->cuts_from : NULL;
    gbt_data *raw = in_memory(from);
    gbt_error error;
    gbt_bins_free(gbt_bins_create(raw, &params, &error));
    memcpy(got[collective->rank], error.message, sizeof error.message);
    gbt_data_free(raw);
    free(from);
}

static void ranks_must_be_given_the_same_cuts(void) {
    shared_run run = {
        source_of(&training_cases[0], ROWS), params_of(&training_cases[0]), {200, ROWS}, false};
    gbt_bins *bins = bins_of_first_rows(run.whole, 30, &run.params);
    run.whole.cuts_from = bins;
    run_on_ranks(2, bin_with_cuts_on_rank_0_alone, &run);
    CHECK_TEXT(got[0], "rank 1: cuts_from is not the same as on rank 0");
    CHECK_TEXT(got[1], got[0]);
    gbt_bins_free(bins);
}
