/* The options that settle a file's form. */

static void options_settle_dates_and_totals(void) {
    const char *file = "day,label\n1/2/1970,5\nTotal,5\n";
    const gbt_date_order orders[] = {GBT_DATES_DAY_FIRST, GBT_DATES_MONTH_FIRST};
    const float days[] = {31, 1};
    for (size_t i = 0; i < 2; i++) {
        gbt_table *table = table_of(file, (gbt_table_options){.date_order = orders[i]});
        gbt_table_contents got = gbt_table_describe(table);
        CHECK(got.x.rows == 1 && *(const float *)got.x.values == days[i] * 86400);
        CHECK(got.total_rows == 1);
        gbt_table_free(table);
    }
    gbt_table_options options = {.date_order = GBT_DATES_AUTO};
    CHECK(!gbt_table_load_memory(file, strlen(file), &options, &error));
    CHECK_ERROR(error, GBT_ERROR_DATA, "--dates");
}

static void options_settle_libsvm(void) {
    gbt_table *like = table_of("a,b,label\n1,2,3\n", (gbt_table_options){0});
    const gbt_libsvm_labels choices[] = {GBT_LIBSVM_LABELS_AUTO, GBT_LIBSVM_LABELS_ABSENT,
                                         GBT_LIBSVM_LABELS_PRESENT};
    for (size_t i = 0; i < 3; i++) {
        gbt_table_options options = {.like = like,
                                     .features_only = 1,
                                     .libsvm_labels = choices[i],
                                     .ignore_extra_indices = 1};
        gbt_table *table = table_of("0:4 1:5 2:6\n", options);
        CHECK(gbt_table_describe(table).missing_cells == (choices[i] == GBT_LIBSVM_LABELS_PRESENT));
        gbt_table_free(table);
    }
    gbt_table_free(like);
}

static void a_path_finds_side_files(void) {
    FILE *file = fopen(scratch_path("ranked.svm.query"), "wb");
    if (CHECK(file)) {
        fputs("2\n1\n", file);
        fclose(file);
    }
    gbt_table_options options = {.path = scratch_path("ranked.svm")};
    gbt_table *table = table_of("1 0:1\n0 0:2\n1 0:3\n", options);
    const int64_t *ids = gbt_table_describe(table).options.query_ids;
    CHECK(ids && ids[0] == ids[1] && ids[1] != ids[2]);
    gbt_table_free(table);
}

static void surveys_merge_their_notations(void) {
    gbt_table *survey = table_of("a,label\n1 mm,0\n", (gbt_table_options){.survey_only = 1});
    gbt_table_contents found = gbt_table_describe(survey);
    CHECK(found.shifted_features == 0);
    gbt_data_options described = {.features = found.options.features};
    gbt_table *like = gbt_table_create_empty(1, &described, &error);
    CHECK(gbt_table_merge_notations(like, &found.notation, 1, &error) == GBT_OK);
    const char *file = "a,label\n1 cm,0\n";
    CHECK(!gbt_table_load_memory(file, strlen(file), &(gbt_table_options){.like = like}, &error));
    CHECK_ERROR(error, GBT_ERROR_DATA, "mm");
    gbt_table_free(like);
    gbt_table_free(survey);
}

static void amounts_are_no_ids(void) {
    const char *const names[] = {"1.5 furlongs", "2.5 furlongs"};
    gbt_feature feature = {"a", GBT_CATEGORICAL, names, 2};
    const unsigned char is_id = 1;
    CHECK(gbt_check_id_columns(&feature, &is_id, 1, &error) == GBT_ERROR_DATA);
}

static void further_training_adds_categories(void) {
    gbt_table *first = table_of("a,label\nx,0\nx,0\nz,9\nz,9\n", (gbt_table_options){0});
    gbt_data *data = gbt_data_from_table(first, &error);
    gbt_params params = gbt_default_params();
    gbt_model *model = gbt_train(&params, data, NULL, &error);
    const char *file = "a,label\ny,0\n";
    gbt_table *more = table_of(file, (gbt_table_options){.model = model, .add_categories = 1});
    gbt_table *again = table_of(file, (gbt_table_options){.model = model, .categories_from = more});
    CHECK(again && *(const float *)gbt_table_describe(again).x.values == 2);
    gbt_table_free(again);
    gbt_table_free(more);
    gbt_model_free(model);
    gbt_data_free(data);
    gbt_table_free(first);
}

static void run_reader_tests(void) {
    RUN(surveys_merge_their_notations);
    RUN(amounts_are_no_ids);
    RUN(further_training_adds_categories);
    RUN(options_settle_dates_and_totals);
    RUN(options_settle_libsvm);
    RUN(a_path_finds_side_files);
}
