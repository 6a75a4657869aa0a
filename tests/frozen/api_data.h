/* Matrices, data and batches. */

static void every_type_can_be_a_column(void) {
    const ptrdiff_t same = GBT_CONSTANT_STRIDE; /* each row has the size 6 */
    const gbt_column sixes[] = {
        {&(float){6}, GBT_F32, same},         {&(double){6}, GBT_F64, same},
        {&(uint16_t){0x4600}, GBT_F16, same}, {&(int8_t){6}, GBT_I8, same},
        {&(uint8_t){6}, GBT_U8, same},        {&(int16_t){6}, GBT_I16, same},
        {&(uint16_t){6}, GBT_U16, same},      {&(int32_t){6}, GBT_I32, same},
        {&(uint32_t){6}, GBT_U32, same},      {&(int64_t){6}, GBT_I64, same},
        {&(uint64_t){6}, GBT_U64, same}};
    gbt_model *model = sample_model();
    for (size_t i = 0; i < sizeof sixes / sizeof *sixes; i++) {
        gbt_column list[] = {sixes[i], {.values = cells + 1, .type = GBT_F32, .stride = 8}};
        gbt_matrix x = gbt_columns(list, 2, COLUMNS);
        float got[2] = {0};
        CHECK(x.layout == GBT_LAYOUT_COLUMNS && x.column_list == list);
        CHECK(gbt_predict(model, x, NULL, got, 2, &error) == GBT_OK && got[0] == 8 && got[1] == 8);
    }
    gbt_model_free(model);
}

static void a_strided_matrix_has_a_value_for_missing(void) {
    static const int16_t by_column[] = {1, 2, 3, 4, 5, 6, 7, 8, 0, 1, 0, 1, 0, 1, 0, -1};
    gbt_type type = GBT_I16;
    gbt_matrix x = gbt_strided(by_column, type, ROWS, COLUMNS, 2, 16);
    gbt_layout layout = x.layout;
    CHECK(layout == GBT_LAYOUT_DENSE && x.rows == ROWS && x.columns == COLUMNS);
    CHECK(x.values == by_column && x.type == type && x.row_stride == 2 && x.column_stride == 16);
    CHECK(x.device.kind == GBT_CPU);
    x.missing = -1; /* which is no category */
    gbt_data_options options = {.features = features};
    CHECK(is_the_stump(train_on(gbt_data_create(x, prices, &options, &error), stump_params())));
}

static void sparse_matrices_go_by_row_or_by_column(void) {
    static const int32_t row_starts[] = {0, 1, 2, 3, 4, 5, 6, 7, 8};
    static const int32_t column_starts[] = {0, 8, 8};
    static const uint8_t first_column[ROWS] = {0};
    static const uint8_t every_row[] = {0, 1, 2, 3, 4, 5, 6, 7};
    static const double sizes[] = {1, 2, 3, 4, 5, 6, 7, 8};
    gbt_sparse arrays = {.starts = row_starts,
                         .start_type = GBT_I32,
                         .indices = first_column,
                         .index_type = GBT_U8,
                         .values = sizes,
                         .type = GBT_F64};
    gbt_matrix by_row = gbt_csr(arrays, ROWS, COLUMNS);
    arrays.starts = column_starts;
    arrays.indices = every_row;
    gbt_matrix by_column = gbt_csc(arrays, ROWS, COLUMNS);
    CHECK(by_row.layout == GBT_LAYOUT_CSR && by_column.layout == GBT_LAYOUT_CSC);
    CHECK(by_row.starts == row_starts && by_row.start_type == GBT_I32);
    CHECK(by_row.indices == first_column && by_row.index_type == GBT_U8);

    gbt_model *model = train_on(gbt_data_create(by_column, prices, NULL, &error), stump_params());
    CHECK(predicts_prices(model, by_row));
    gbt_model_free(model);
}

static void data_takes_what_goes_with_its_rows(void) {
    static const float ones[ROWS] = {1, 1, 1, 1, 1, 1, 1, 1};
    static const float fours[ROWS] = {4, 4, 4, 4, 4, 4, 4, 4};
    static const float nines[ROWS] = {9, 9, 9, 9, 9, 9, 9, 9};
    static const int64_t queries[ROWS] = {7, 7, 7, 7, 7, 3, 3, 3};
    gbt_matrix x = gbt_dense(cells, ROWS, COLUMNS);
    gbt_data_options options = {.weights = ones,
                                .label_columns = 1,
                                .base_margin = fours,
                                .base_margin_columns = 1,
                                .feature_weights = ones};
    gbt_data *data = gbt_data_create(x, prices, &options, &error);
    CHECK(gbt_data_row_count(data) == ROWS && gbt_data_column_count(data) == COLUMNS);
    gbt_params params = stump_params();
    CHECK(gbt_data_bin(data, &params, &error) == GBT_OK);
    gbt_model *model = train_on(data, params);
    CHECK(gbt_model_node(model, 0, 2).values[0] == 4);
    gbt_model_free(model);

    params.objective = "rank:ndcg";
    options = (gbt_data_options){.query_ids = queries};
    gbt_model_free(train_on(gbt_data_create(x, prices, &options, &error), params));
    params.objective = "survival:aft";
    options = (gbt_data_options){.label_upper = nines};
    gbt_model_free(train_on(gbt_data_create(x, prices, &options, &error), params));
}

static void data_passes_its_attributes_on(void) {
    gbt_attribute source = {"source", "the spring survey"};
    gbt_data_options options = {.attributes = &source, .attribute_count = 1};
    gbt_matrix x = gbt_dense(cells, ROWS, COLUMNS);
    x.missing = -999;
    gbt_model *model = train_on(gbt_data_create(x, prices, &options, &error), stump_params());
    CHECK(is(gbt_model_attribute(model, "source"), "the spring survey"));
    CHECK(is(gbt_model_attribute(model, "gbt.missing"), "[\"-999\"]"));
    gbt_model_free(model);
}

static gbt_status read_halves(void *user, size_t index, gbt_batch *batch, gbt_error *failure) {
    (void)user, (void)failure;
    if (index < 2) {
        *batch = (gbt_batch){.x = gbt_dense(cells + index * 4 * COLUMNS, 4, COLUMNS),
                             .labels = prices + index * 4,
                             .weights = NULL,
                             .label_upper = NULL,
                             .base_margin = NULL,
                             .query_ids = NULL};
    }
    return GBT_OK;
}

static void data_comes_in_batches(void) {
    gbt_batch_stream halves = {.read = read_halves,
                               .user = NULL,
                               .columns = COLUMNS,
                               .memory_limit = (size_t)1 << 30,
                               .cache_folder = NULL};
    gbt_data_options options = {.features = features};
    gbt_params params = stump_params();
    CHECK(
        is_the_stump(train_on(gbt_data_from_batches(&halves, &options, &params, &error), params)));
}

static void binned_data_can_be_made_for_a_model_to_start_from(void) {
    gbt_batch_stream halves = {.read = read_halves, .columns = COLUMNS};
    gbt_data_options options = {.features = features};
    gbt_params params = stump_params();
    gbt_data *data = gbt_data_from_batches(&halves, &options, &params, &error);
    gbt_model *start = train_on(data, params);
    options.for_model = start;
    data = gbt_data_create(gbt_dense(cells, ROWS, COLUMNS), prices, &options, &error);
    CHECK(gbt_data_bin(data, &params, &error) == GBT_OK);
    gbt_model_free(start);
    CHECK(is_the_stump(train_on(data, params)));
}

static void bins_are_shared_by_data_and_lend_their_cuts(void) {
    gbt_data_options options = {.features = features};
    gbt_params params = stump_params();
    gbt_data *raw = gbt_data_create(gbt_dense(cells, ROWS, COLUMNS), prices, &options, &error);
    gbt_bins *bins = gbt_bins_create(raw, &params, &error);
    const float *cuts = NULL;
    CHECK(!gbt_data_bins(raw) && gbt_bins_cuts(bins, 0, &cuts) > 1 && cuts[0] < cuts[1]);
    gbt_data_free(raw);
    gbt_data *data = gbt_data_from_bins(bins, prices, &options, &error);
    CHECK(gbt_data_bins(data) == bins);
    const size_t backwards[ROWS] = {7, 6, 5, 4, 3, 2, 1, 0};
    CHECK(is_the_stump(train_on(gbt_data_subset(data, backwards, ROWS, NULL, &error), params)));
    CHECK(is_the_stump(train_on(data, params)));
    options.cuts_from = bins;
    data = gbt_data_create(gbt_dense(cells, ROWS, COLUMNS), prices, &options, &error);
    gbt_bins_free(bins);
    CHECK(gbt_data_bin(data, &params, &error) == GBT_OK);
    CHECK(is_the_stump(train_on(data, params)));
}

static void run_data_tests(void) {
    RUN(every_type_can_be_a_column);
    RUN(a_strided_matrix_has_a_value_for_missing);
    RUN(sparse_matrices_go_by_row_or_by_column);
    RUN(data_takes_what_goes_with_its_rows);
    RUN(data_passes_its_attributes_on);
    RUN(data_comes_in_batches);
    RUN(binned_data_can_be_made_for_a_model_to_start_from);
    RUN(bins_are_shared_by_data_and_lend_their_cuts);
}
