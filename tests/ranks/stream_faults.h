/* Streams that fail, or that change between passes. A part of test_stream.c. */

static void lose_the_disk(const source *from, size_t index, gbt_batch *batch) {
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

static void a_faulty_stream_is_named(void) {
    static const struct {
        void (*tamper)(const source *, size_t, gbt_batch *);
        gbt_status status;
        const char *words;
    } cases[] = {
        {lose_the_disk, GBT_ERROR_IO, "the disk is gone"},
        {end_early_later, GBT_ERROR_DATA, "600 rows on its first pass, and fewer now"},
        {drop_a_column, GBT_ERROR_DATA, "batch 1 has 8 columns, and the stream 9"},
        {drop_the_weights, GBT_ERROR_DATA, "from row 100 on lacks weights"},
        {put_in_an_infinity, GBT_ERROR_DATA, "row 305, column 5"},
        {add_a_category_later, GBT_ERROR_DATA, "column 8 has changed"},
    };
    gbt_params params = params_of(&recipes[0]);
    gbt_error error;
    for (size_t i = 0; i < GBTI_COUNT_OF(cases); i++) {
        source from = source_of(&recipes[0], 100);
        from.tamper = cases[i].tamper;
        CHECK(streamed(&from, &params, &error) == NULL);
        CHECK_ERROR(error, cases[i].status, cases[i].words);
    }
    source from = source_of(&recipes[0], 100);
    from.end = 0;
    CHECK(streamed(&from, &params, &error) == NULL);
    CHECK_ERROR(error, GBT_ERROR_ARGUMENT, "0 rows");
}

static void fill_a_gap_later(const source *from, size_t index, gbt_batch *batch) {
    if (from->passes > 1 && index == 0) {
        change_one_value(batch, 0, from->table->values[0]);
    }
}

/* No batch by itself has more values than the first pass found in all. */
static void a_stream_that_gains_entries_is_named(void) {
    sample_table thin = thin_table();
    gbt_params params = params_of(&recipes[0]);
    for (size_t limit = 0; limit < 2; limit++) {
        source from = source_of(&recipes[0], 100);
        from.table = &thin;
        from.sparse = true;
        from.memory_limit = limit;
        from.tamper = fill_a_gap_later;
        gbt_error error;
        CHECK(streamed(&from, &params, &error) == NULL);
        CHECK_ERROR(error, GBT_ERROR_DATA, "more values than on its first pass");
    }
    sample_table_free(thin);
}
