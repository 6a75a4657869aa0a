/* Training on from a model whose thresholds are not the data's cuts. A part of test_stream.c. */

/* Grown on half the rows, and with other bins. */
static gbt_model *model_on_other_cuts(source from, gbt_params params) {
    from.end = ROWS / 2;
    params.max_bin = 200;
    gbt_data *data = in_memory(&from);
    gbt_model *model = gbt_train(&params, data, NULL, NULL);
    gbt_data_free(data);
    return model;
}

static void check_continued(gbt_data *data, const gbt_model *start, const gbt_params *params) {
    CHECK(data && gbt_data_bins(data)->indices.model_bins);
    continue_into(got[0], start, params, data);
    CHECK(strcmp(got[0], wanted) == 0);
}

/* Dense and sparse: streamed, in a cache file and binned in place. */
static void check_every_way_to_continue(source from, const gbt_params *params) {
    find_wanted(from, params);
    for (size_t way = 0; way < 4; way++) {
        from.sparse = way % 2 == 1;
        from.memory_limit = way >= 2 ? 1000 : 0;
        from.batch_rows = 70;
        check_continued(streamed(&from, params, NULL), from.start, params);
        if (from.memory_limit == 0) {
            gbt_data *data = in_memory(&from);
            CHECK(gbt_data_bin(data, params, NULL) == GBT_OK);
            check_continued(data, from.start, params);
        }
    }
}

/* The first case has dropout, which walks the old trees again in every round. */
static void any_model_can_be_continued_on_streamed_or_binned_rows(void) {
    sample_table thin = thin_table();
    for (size_t i = 0; i < 2 * GBTI_COUNT_OF(training_cases); i++) {
        const training_case *how = &training_cases[i / 2];
        shared_run run = {source_of(how, 50), params_of(how), {0, 380, 400, 400, ROWS}, true};
        run.whole.table = i % 2 ? &thin : &table;
        gbt_model *start = model_on_other_cuts(run.whole, run.params);
        run.whole.start = start;
        check_every_way_to_continue(run.whole, &run.params);
        run.whole.sparse = i % 2 == 1;
        check_ranks(&run, 5);
        gbt_model_free(start);
    }
    sample_table_free(thin);
}

static void continue_with_faults(const void *context) {
    static source from;
    from = *(const source *)context;
    gbt_params params = params_of(&training_cases[0]);
    params.allocator = *faulty_allocator();
    params.nthread = 1;
    gbt_error error;
    gbt_data *data = NULL;
    do {
        data = streamed(&from, &params, &error);
    } while (must_retry(&error));
    bool armed = arm_faults(false);
    params.num_round = 1;
    gbt_model *model = train_from(from.start, &params, data);
    note_model(model);
    gbt_model_free(model);
    gbt_data_free(data);
    arm_faults(armed);
}

static void any_allocation_for_such_a_model_may_fail(void) {
    source from = source_of(&training_cases[0], ROWS);
    gbt_model *start = model_on_other_cuts(from, params_of(&training_cases[0]));
    from.start = start;
    from.end = 60;
    for (size_t way = 0; way < 4; way++) {
        from.sparse = way % 2 == 1;
        from.memory_limit = way / 2;
        sweep(FAULT_ALLOCATION, continue_with_faults, &from, "streaming for a model");
    }
    gbt_model_free(start);
}

/* Only LightGBM's models have these, and JSON does not hold them, so the new trees are compared. */
static void splits_that_take_zero_as_missing_can_be_followed_too(void) {
    sample_table zeroes = sample_table_make(2 * (size_t)ROWS, 1);
    for (size_t row = 0; row < ROWS; row++) {
        float *value = &zeroes.values[row * SAMPLE_COLUMNS];
        *value = row % 150 == 0 ? 0 : (float)(row % 150) - 75.5f;
        zeroes.targets[2 * row] = *value;
    }
    source from = source_of(&training_cases[2], 100);
    from.table = &zeroes;
    from.labels = zeroes.targets;
    gbt_params params = params_of(&training_cases[2]);
    gbt_model *start = model_on_other_cuts(from, params);
    for (gbti_node *node = start->forest.nodes;
         node < start->forest.nodes + start->forest.node_count; node++) {
        if (node->left && gbti_node_feature(node) == 0) {
            node->test |= GBTI_ZERO_IS_MISSING;
        }
    }
    from.start = start;
    gbt_data *sets[] = {streamed(&from, &params, NULL), in_memory(&from)};
    gbt_model *models[] = {train_from(start, &params, sets[0]),
                           train_from(start, &params, sets[1])};
    const gbti_forest *a = &models[0]->forest;
    const gbti_forest *b = &models[1]->forest;
    CHECK(a->node_count == b->node_count && a->node_count > start->forest.node_count);
    CHECK(memcmp(a->stats, b->stats, a->node_count * sizeof *a->stats) == 0);
    for (size_t i = 0; i < 2; i++) {
        gbt_model_free(models[i]);
        gbt_data_free(sets[i]);
    }
    gbt_model_free(start);
    sample_table_free(zeroes);
}

static void a_model_on_the_same_cuts_needs_no_more_bins(void) {
    source from = source_of(&training_cases[0], 100);
    gbt_params params = params_of(&training_cases[0]);
    gbt_data *data = streamed(&from, &params, NULL);
    gbt_model *start = gbt_train(&params, data, NULL, NULL);
    gbt_data_free(data);
    from.start = start;
    data = streamed(&from, &params, NULL);
    CHECK(start && data && !gbt_data_bins(data)->indices.model_bins);
    gbt_data_free(data);
    gbt_model_free(start);
}
