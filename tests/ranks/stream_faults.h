/* Streams that fail, or that change between passes. A part of test_stream.c. */

static void fail_to_read(const source *from, size_t index, gbt_batch *batch) {
    batch->labels = from->passes == 2 && index == 1 ? NULL : batch->labels;
}

static void end_early_later(const source *from, size_t index, gbt_batch *batch) {
    batch->x.rows = from->passes > 1 && index == 3 ? 0 : batch->x.rows;
}

static void drop_a_column(const source *from, size_t index, gbt_batch *batch) {
    (void)from;
    batch->x.columns -= index == 1;
}

static void drop_the_weights(const source *from, size_t index, gbt_batch *batch) {
    (void)from;
    batch->weights = index == 1 ? NULL : batch->weights;
}

static void change_one_value(gbt_batch *batch, size_t column, float value) {
    static float values[ROWS * SAMPLE_COLUMNS];
    memcpy(values, batch->x.values, batch->x.rows * SAMPLE_COLUMNS * sizeof *values);
    values[5 * SAMPLE_COLUMNS + column] = value;
    batch->x.values = values;
}

static void put_in_an_infinity(const source *from, size_t index, gbt_batch *batch) {
    (void)from;
    if (index == 3) {
        change_one_value(batch, SAMPLE_NOISE, INFINITY);
    }
}

static void add_a_category_later(const source *from, size_t index, gbt_batch *batch) {
    if (from->passes > 1 && index == 0) {
        change_one_value(batch, SAMPLE_MANY_KINDS, 5000);
    }
}

static void a_bad_stream_is_named(void) {
    static const struct {
        void (*alter)(const source *, size_t, gbt_batch *);
        gbt_status status;
        const char *words;
    } cases[] = {
        {fail_to_read, GBT_ERROR_IO, "the disk is gone"},
        {end_early_later, GBT_ERROR_DATA, "600 rows on its first pass, and fewer now"},
        {drop_a_column, GBT_ERROR_DATA, "batch 1 has 8 columns, and the stream 9"},
        {drop_the_weights, GBT_ERROR_DATA, "from row 100 on lacks weights"},
        {put_in_an_infinity, GBT_ERROR_DATA, "row 305, column 5"},
        {add_a_category_later, GBT_ERROR_DATA, "column 8 has changed"},
    };
    gbt_params params = params_of(&training_cases[0]);
    gbt_error error;
    for (size_t i = 0; i < GBTI_COUNT_OF(cases); i++) {
        source from = source_of(&training_cases[0], 100);
        from.alter = cases[i].alter;
        CHECK(streamed(&from, &params, &error) == NULL);
        CHECK_ERROR(error, cases[i].status, cases[i].words);
    }
    source from = source_of(&training_cases[0], 100);
    from.end = 0;
    CHECK(streamed(&from, &params, &error) == NULL);
    CHECK_ERROR(error, GBT_ERROR_ARGUMENT, "0 rows");
}

static size_t changed_pass;

static bool is_changed_batch(const source *from, size_t index) {
    return from->passes == changed_pass && index == 1;
}

static void nudge_a_value(const source *from, size_t index, gbt_batch *batch) {
    if (is_changed_batch(from, index)) {
        float value = ((const float *)batch->x.values)[5 * SAMPLE_COLUMNS + SAMPLE_NOISE];
        change_one_value(batch, SAMPLE_NOISE, gbti_float_from_bits(gbti_float_bits(value) ^ 1));
    }
}

static void swap_two_batches(const source *from, size_t index, gbt_batch *batch) {
    if (from->passes == changed_pass && index < 2) {
        batch->x.values = from->table->values + (1 - index) * batch->x.rows * SAMPLE_COLUMNS;
    }
}

static void shift_the_labels(const source *from, size_t index, gbt_batch *batch) {
    batch->labels += is_changed_batch(from, index);
}

static void shift_the_weights(const source *from, size_t index, gbt_batch *batch) {
    batch->weights += is_changed_batch(from, index);
}

static void any_change_in_any_later_pass_is_named(void) {
    static const struct {
        void (*alter)(const source *, size_t, gbt_batch *);
        const char *words;
    } cases[] = {{nudge_a_value, "column 5 has changed"},
                 {swap_two_batches, "column 0 has changed"},
                 {shift_the_labels, "other labels on its first pass"},
                 {shift_the_weights, "other weights on its first pass"}};
    gbt_params params = params_of(&training_cases[0]);
    source honest = source_of(&training_cases[0], 100);
    gbt_data_free(streamed(&honest, &params, NULL));
    CHECK(honest.passes >= 3);
    for (changed_pass = 1; changed_pass <= honest.passes; changed_pass++) {
        for (size_t i = 0; i < GBTI_COUNT_OF(cases); i++) {
            source from = source_of(&training_cases[0], 100);
            from.alter = cases[i].alter;
            gbt_error error;
            CHECK(streamed(&from, &params, &error) == NULL);
            CHECK_ERROR(error, GBT_ERROR_DATA, cases[i].words);
        }
    }
}

/* Each pass has other batch sizes and layouts, and the later ones have no weights. */
static void vary_the_batches(const source *from, size_t index, gbt_batch *batch) {
    (void)index;
    batch->weights = from->passes > 1 ? NULL : batch->weights;
    if (batch->x.rows == 0) {
        ((source *)from)->batch_rows += 37;
    }
}

static void later_passes_may_differ_in_all_but_their_rows(void) {
    gbt_params params = params_of(&training_cases[0]);
    source from = source_of(&training_cases[0], 50);
    find_wanted(from, &params);
    from.alter = vary_the_batches;
    train_into(got[0], &params, streamed(&from, &params, NULL));
    CHECK(strcmp(got[0], wanted) == 0);
}

static void name_a_missing_value(const source *from, size_t index, gbt_batch *batch) {
    (void)from;
    (void)index;
    batch->x.missing = -999;
}

static void name_it_in_one_batch(const source *from, size_t index, gbt_batch *batch) {
    if (index == 0) {
        name_a_missing_value(from, index, batch);
    }
}

static void a_model_remembers_the_missing_value_of_all_batches(void) {
    gbt_params params = params_of(&training_cases[0]);
    source from = source_of(&training_cases[0], 100);
    from.alter = name_a_missing_value;
    find_wanted(from, &params);
    train_into(got[0], &params, streamed(&from, &params, NULL));
    CHECK(strcmp(got[0], wanted) == 0 && strstr(wanted, "gbt.missing"));
    from.alter = name_it_in_one_batch;
    train_into(got[0], &params, streamed(&from, &params, NULL));
    CHECK(got[0][0] && !strstr(got[0], "gbt.missing"));
}

static void a_start_models_missing_values_apply_and_stay(void) {
    sample_table marked = sample_table_make(ROWS, 1);
    for (size_t row = 0; row < ROWS; row += 3) {
        marked.values[row * SAMPLE_COLUMNS] = -999;
    }
    gbt_params params = params_of(&training_cases[0]);
    source from = source_of(&training_cases[0], 100);
    from.table = &marked;
    gbt_data *data = in_memory(&from);
    gbt_model *start = gbt_train(&params, data, NULL, NULL);
    gbt_data_free(data);
    gbt_attribute missing = {"gbt.missing", "[\"-999\",\"n/a\"]"};
    gbt_copy_options options = {.attributes = &missing, .attribute_count = 1};
    from.start = gbt_model_copy(start, &options, NULL);
    find_wanted(from, &params);
    from.batch_rows = 100;
    continue_into(got[0], from.start, &params, streamed(&from, &params, NULL));
    CHECK(strcmp(got[0], wanted) == 0 && strstr(wanted, "n/a"));
    gbt_model_free((gbt_model *)from.start);
    gbt_model_free(start);
    sample_table_free(marked);
}

static void fill_a_missing_value_later(const source *from, size_t index, gbt_batch *batch) {
    if (is_changed_batch(from, index)) {
        change_one_value(batch, 0, from->table->values[0]);
    }
}

/* No batch by itself has more values than the first pass found in all, and the last pass runs out
 * of room before it ends. */
static void a_stream_that_gains_entries_is_named(void) {
    sample_table thin = thin_table();
    gbt_params params = params_of(&training_cases[0]);
    for (size_t limit = 0; limit < 2; limit++) {
        source from = source_of(&training_cases[0], 100);
        from.table = &thin;
        from.sparse = true;
        from.memory_limit = limit;
        gbt_data_free(streamed(&from, &params, NULL));
        changed_pass = 2 * from.passes;
        from.alter = fill_a_missing_value_later;
        gbt_error error;
        CHECK(streamed(&from, &params, &error) == NULL);
        CHECK_ERROR(error, GBT_ERROR_DATA, "more values than on its first pass");
    }
    sample_table_free(thin);
}
