/* What a model remembers of how its columns were written, and the categories that --from adds. */

static void a_model_refuses_another_unit(void) {
    gbt_model *model = model_of_file("a,b,label\n1 mm,1,0\n2 mm,2,1\n", (gbt_table_options){0});
    CHECK_TEXT(gbt_model_attribute(model, "gbt.notation"), "[{\"feature\":0,\"unit\":\"mm\"}]");
    CHECK_TEXT(predict_by(model, "b,a\n1,5 MM\n1,6\n"), "5,1; 6,1");
    CHECK_SAYS(predict_by(model, "b,a\n1,5 cm\n"), "\"5 cm\" has another unit than training had");
    CHECK_SAYS(predict_by(model, "b,a\n1 cm,5\n"), "has a unit, but training had plain numbers");
    gbt_model_free(model);
    model = model_of_file("a,label\n1 mm,0\n2 mm,1\n", ROLES({"a", GBT_ROLE_NUMERIC}));
    CHECK_SAYS(predict_by(model, "a\n5 cm\n"), "convert it to mm");
    gbt_model_free(model);
}

static void a_model_remembers_its_date_order(void) {
    gbt_model *model = model_of_file("a,label\n1/2/70,0\n13/1/70,1\n", (gbt_table_options){0});
    CHECK_TEXT(predict_by(model, "a\n1/2/70\n"), "2678400");
    CHECK_TEXT(predict_by(model, "a\n1/2/70\n1/13/70\n"), "86400; 1036800");
    gbt_table_options given = {.features_only = 1, .date_order = GBT_DATES_MONTH_FIRST};
    CHECK_TEXT(read_by(model, "a\n1/2/70\n", given), "86400");
    gbt_model_free(model);
    model = model_of_file("a,label\n1970-01-02,0\n", (gbt_table_options){0});
    CHECK(!gbt_model_attribute(model, "gbt.notation"));
    CHECK_SAYS(predict_by(model, "a\n1/2/70\n"), "say --dates");
    gbt_model_free(model);
}

static void a_model_remembers_the_decimal_mark_and_numeric_columns(void) {
    gbt_table_options options = ROLES({"b", GBT_ROLE_NUMERIC});
    options.decimal_mark = ',';
    gbt_model *model = model_of_file("a\tb\tlabel\n1.250\tlost\t0\n2.500\t2\t1\n", options);
    CHECK_TEXT(predict_by(model, "a\tb\n8.500\tgone\n"), "8500,_");
    CHECK_TEXT(predict_by(model, "a\tb\n8.500\t1\n0.5\t1\n"), "8.5,1; 0.5,1");
    CHECK_SAYS(predict_by(model, "a\tb\ngone\t1\n"), "is not a number");
    gbt_model_free(model);
}

/* Rows `first` to `end` of a table whose column "kind" has `distinct` strings. */
static const char *file_with_kinds(int first, int end, int distinct) {
    static char file[4096];
    char *next = file + sprintf(file, "kind,label\n");
    for (int row = first; row < end; row++) {
        next += sprintf(next, "k%d,%d\n", row % distinct, row % 2);
    }
    return file;
}

static void most_values_may_be_unknown_where_categories_were_rare(void) {
    for (int distinct = 20; distinct <= 80; distinct += 60) {
        gbt_table *like = table_from(file_with_kinds(0, 100, distinct), (gbt_table_options){0});
        gbt_model *model = model_of_data(gbt_data_from_table(like, NULL));
        const char *expected = distinct == 80 ? "_; _; _" : "3 of 3 values are unknown";
        CHECK_SAYS(predict_by(model, "kind\nx\ny\nz\n"), expected);
        gbt_table_options options = {.like = like, .features_only = 1};
        CHECK_SAYS(render_with("kind\nx\ny\nz\n", options), expected);
        gbt_model_free(model);
        gbt_table_free(like);
    }
}

/* What two files remember together, with the features of the table `whole`; or the error. */
static const char *merged_notation(const gbt_table *whole, const char *first, const char *second) {
    gbt_table_options options = {.survey_only = 1};
    gbt_table *surveys[] = {table_from(first, options), table_from(second, options)};
    const char *notations[] = {gbt_table_describe(surveys[0]).notation,
                               gbt_table_describe(surveys[1]).notation};
    gbt_table_contents contents = gbt_table_describe(whole);
    gbt_table *merged = gbt_table_create_empty(contents.x.columns, &contents.options, NULL);
    gbt_error error;
    bool failed = gbt_table_merge_notations(merged, notations, 2, &error) != GBT_OK;
    const char *attribute = failed ? error.message : attribute_of(merged, "gbt.notation");
    snprintf(rendering, sizeof rendering, "%s", attribute);
    gbt_table_free(merged);
    gbt_table_free(surveys[0]);
    gbt_table_free(surveys[1]);
    return rendering;
}

static void several_files_remember_what_one_does(void) {
    gbt_table *whole = table_from("a,b,label\n1 mm,,0\n,13/1/70,1\n", (gbt_table_options){0});
    const char *first = "a,b,label\n1 mm,,0\n";
    CHECK_TEXT(merged_notation(whole, first, "b,a,label\n13/1/70,,1\n"),
               attribute_of(whole, "gbt.notation"));
    CHECK_SAYS(rendering, "{\"feature\":1,\"dates\":\"day-first\"}");
    CHECK_SAYS(merged_notation(whole, first, "b,a,label\n,1 cm,1\n"),
               "column a is in mm in one file and in cm in another");
    CHECK_TEXT(merged_notation(whole, "a,b,label\n1,13/1/70,0\n", "a,b,label\n1,1/13/70,0\n"),
               "none");
    gbt_table_free(whole);

    /* Each half has rare categories, and the whole has not. */
    whole = table_from(file_with_kinds(0, 100, 30), (gbt_table_options){0});
    const char *half = file_with_kinds(0, 50, 30);
    CHECK_TEXT(merged_notation(whole, half, half), "none");
    half = file_with_kinds(0, 30, 30);
    CHECK_TEXT(merged_notation(whole, half, half), "[{\"feature\":0,\"rare_categories\":1}]");
    gbt_table_free(whole);
}

static void a_damaged_notation_is_refused(void) {
    const char *const *strings = NAMES("", "[{", "[{\"feature\":0,\"unit\":\"ell\"}]",
                                       "[{\"dates\":\"\"}]", "[{\"decimal\":\"x\"}]", "[{1:1}]");
    for (; *strings; strings++) {
        gbt_model *model = model_of_file("a,label\n1,0\n", (gbt_table_options){0});
        model = with_attribute(model, "gbt.notation", *strings);
        CHECK_SAYS(predict_by(model, "a\n1\n"), "attribute gbt.notation is damaged");
        gbt_model_free(model);
    }
}

static void further_training_adds_categories_after_the_known(void) {
    gbt_model *model = model_with_categories(NAMES("m", "2"), 0);
    const char *file = "kind,n,label\nz,0,0\nm,0,0\n3.0,0,0\n3,0,0\n2.0,0,0\nq,0,\nm,0,0\n";
    gbt_table_options options = {.model = model, .add_categories = 1, .skip_unlabelled = 1};
    const char *rows = "4,0 -> 0; 0,0 -> 0; 3,0 -> 0; 2,0 -> 0; 1,0 -> 0; 0,0 -> 0";
    CHECK_SAYS(render_with(file, options), "kind{m|2|3|3.0|z},n: ");
    CHECK_TEXT(rows_rendered(), rows);
    CHECK_SAYS(render_with("kind,n,label\nx,0,0\ny,0,0\nz,0,0\n", options), "unseen adds them");
    options.survey_only = 1;
    gbt_table *survey = table_from(file, options);
    options = (gbt_table_options){.categories_from = survey, .skip_unlabelled = 1};
    CHECK_SAYS(render_with(file, options), "needs a `model`");
    CHECK_TEXT(read_by(model, file, options), rows);
    gbt_table_free(survey);
    gbt_model_free(model);
}

/* The error for a column of 60 distinct values in this format, or else how many ids it has. */
static const char *judge_distinct_values(const char *before, const char *after) {
    char file[4096];
    char *next = file + sprintf(file, "a,b,label\n");
    for (int row = 0; row < 60; row++) {
        next += sprintf(next, "%s%d%s,1,0\n", before, 1950 + row, after);
    }
    render_with(file, (gbt_table_options){.drop_id_columns = 1});
    return strncmp(rendering, "b: ", 3) == 0 ? "id" : rendering;
}

static void amounts_are_never_left_out_as_ids(void) {
    static const char *const amounts[][2] = {
        {"", ".5 furlongs"},    {"\xe2\x82\xa9", ""}, {"Rs ", ""}, {"", "-12"},
        {"", " days 07:00:00"}, {"R", ".50"},         {"", "k"}};
    for (size_t i = 0; i < GBTI_COUNT_OF(amounts); i++) {
        CHECK_SAYS(judge_distinct_values(amounts[i][0], amounts[i][1]),
                   "\"a\" has amounts such as");
    }
    static const char *const ids[][2] = {{"id-00", ""},      {"Customer ", ""}, {"PC ", ""},
                                         {"", "@a.example"}, {"10.0.", ".1"},   {"", "-77-1234"}};
    for (size_t i = 0; i < GBTI_COUNT_OF(ids); i++) {
        CHECK_TEXT(judge_distinct_values(ids[i][0], ids[i][1]), "id");
    }
    CHECK_SAYS(judge_distinct_values("\xe2\x82\xb9", ""), "a,b: 1950,1");
    CHECK_SAYS(judge_distinct_values("", " acres"), "a,b: 1950,1");
    CHECK_SAYS(render_with_every(15, "ca. ", ""), "\"ca. 115\" is not a number");
    CHECK_SAYS(render_with_every(15, "Rs ", ""), "\"Rs 115\" is not a number");
    CHECK_SAYS(render_with_every(15, "USD ", ""), "\"USD 115\" is not a number");
}

static void diagnoses_are_codes(void) {
    CHECK_SAYS(render("a,label\n250.01,0\n414,0\n401.9,0\n414,0\nV57,0\nE888,0\nV57,0\n"),
               "a{250.01|401.9|414|E888|V57}");
}

static void every_level_of_an_unnamed_index_is_left_out(void) {
    CHECK_TEXT(render(",,a,label\n0,1,5,6\n"), "a: 5 -> 6");
    CHECK_TEXT(render("Unnamed: 0,Unnamed: 1,a,label\n0,1,5,6\n"), "a: 5 -> 6");
    CHECK_TEXT(render("Unnamed: 0.1,Unnamed: 0,a,label\n0,1,5,6\n"), "a: 5 -> 6");
    CHECK_TEXT(render("a,,label\n0,1,6\n"), "a,unnamed_1: 0,1 -> 6");
    const char *twice = ",Unnamed: 0,a,label\n0,1,5,6\n";
    CHECK_TEXT(render(twice), "a: 5 -> 6");
    gbt_model *model = model_of_file(twice, ROLES({"Unnamed: 0", GBT_ROLE_NUMERIC}));
    CHECK_SAYS(predict_by(model, twice), "a: 1,5");
    gbt_model_free(model);
}

static size_t shifted_features_of(const char *file, gbt_table_options options) {
    gbt_table *table = table_from(file, options);
    size_t count = gbt_table_describe(table).shifted_features;
    gbt_table_free(table);
    return count;
}

static void features_after_a_column_left_out_unasked_are_counted(void) {
    const char *file = "Unnamed: 0,a,b,label\n0,1,5,6\n";
    CHECK(shifted_features_of(file, (gbt_table_options){0}) == 2);
    CHECK(shifted_features_of(file, ROLES({"0", GBT_ROLE_IGNORED})) == 0);
    CHECK(shifted_features_of(",a,b,label\n0,1,5,6\n", (gbt_table_options){0}) == 0);
    file = file_with_ids("n,id,kind,label\n", 50, 50);
    CHECK(shifted_features_of(file, (gbt_table_options){.drop_id_columns = 1}) == 1);
}

static void the_mark_before_a_numpy_header_is_no_part_of_a_name(void) {
    CHECK_TEXT(render("# a,label\n1,2\n"), "a: 1 -> 2");
    CHECK_TEXT(render("# a label\n1 2\n"), "a: 1 -> 2");
    CHECK_TEXT(render("# of rooms,label\n1,2\n"), "# of rooms: 1 -> 2");
    gbt_model *model = model_of_file("# a,label\n1,2\n", ROLES({"# a", GBT_ROLE_NUMERIC}));
    CHECK_TEXT(predict_by(model, "# a\n3\n"), "3");
    gbt_model_free(model);
}

static void a_model_remembers_margins_from_a_side_file(void) {
    FILE *side = fopen(scratch_path("offset.csv.init"), "wb");
    if (CHECK(side)) {
        fputs("7\n8\n", side);
        fclose(side);
    }
    const char *file = "a,label\n1,0\n2,1\n";
    gbt_table_options options = {.path = scratch_path("offset.csv")};
    gbt_model *model = model_of_file(file, options);
    gbt_model *plain = model_of_file(file, (gbt_table_options){0});
    options.features_only = 1;
    CHECK_TEXT(read_by(model, file, options), "1 margin 7; 2 margin 8");
    CHECK_TEXT(read_by(plain, file, options), "1; 2");
    options.no_margin = 1;
    CHECK_TEXT(read_by(model, file, options), "1; 2");
    CHECK_SAYS(predict_by(model, file), "--no-margin");
    CHECK_SAYS(read_by(model, file, (gbt_table_options){0}), "--no-margin");
    CHECK_TEXT(read_by(model, "a,m,label\n1,3,0\n", ROLES({"m", GBT_ROLE_MARGIN})),
               "1 -> 0 margin 3");
    gbt_model_free(plain);
    gbt_model_free(model);
}

static void add_categories_through_faults(const void *model) {
    gbt_table_options options = {
        .model = model, .add_categories = 1, .allocator = faulty_allocator(), .nthread = 1};
    gbt_table_free(load_through_faults(gbti_bytes_of("kind,n,label\na,1 mm,1\nc,,2\n"), &options));
}

static void notations_survive_each_failed_allocation(void) {
    gbt_model *model = model_of_file("kind,n,label\na,1 mm,1\nb,1 mm,2\n", (gbt_table_options){0});
    sweep(FAULT_ALLOCATION, add_categories_through_faults, model, "adding categories");
    gbt_model_free(model);
}

static void run_tests_of_remembered_notation(void) {
    RUN(a_model_refuses_another_unit);
    RUN(a_model_remembers_its_date_order);
    RUN(a_model_remembers_the_decimal_mark_and_numeric_columns);
    RUN(most_values_may_be_unknown_where_categories_were_rare);
    RUN(several_files_remember_what_one_does);
    RUN(a_damaged_notation_is_refused);
    RUN(further_training_adds_categories_after_the_known);
    RUN(amounts_are_never_left_out_as_ids);
    RUN(diagnoses_are_codes);
    RUN(every_level_of_an_unnamed_index_is_left_out);
    RUN(features_after_a_column_left_out_unasked_are_counted);
    RUN(the_mark_before_a_numpy_header_is_no_part_of_a_name);
    RUN(a_model_remembers_margins_from_a_side_file);
    RUN(notations_survive_each_failed_allocation);
}
