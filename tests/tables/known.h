/* Reading by a model: the spellings of categories, missing values, and what it remembers. */

#define NAMES(...) ((const char *const[]){__VA_ARGS__, NULL})

static size_t count_names(const char *const *names) {
    size_t count = 0;
    while (names[count]) {
        count++;
    }
    return count;
}

static gbt_table *table_from(const char *file, gbt_table_options options) {
    gbt_error error;
    gbt_table *table = gbt_table_load_memory(file, strlen(file), &options, &error);
    CHECK_OK(error);
    return table;
}

static gbt_model *model_of_data(gbt_data *data) {
    gbt_params params = gbt_default_params();
    params.num_round = 1;
    params.min_child_weight = 0;
    params.lambda = 0;
    gbt_error error;
    gbt_model *model = gbt_train(&params, data, NULL, &error);
    CHECK_OK(error);
    gbt_data_free(data);
    return model;
}

static gbt_model *model_of_file(const char *file, gbt_table_options options) {
    gbt_table *table = table_from(file, options);
    gbt_model *model = model_of_data(gbt_data_from_table(table, NULL));
    gbt_table_free(table);
    return model;
}

/* Its features are "kind", with these categories, and "n". The one at `used` decides the label. */
static gbt_model *model_with_categories(const char *const *names, size_t used) {
    gbt_feature features[] = {{"kind", GBT_CATEGORICAL, names, names ? count_names(names) : 0},
                              {"n", GBT_NUMERIC, NULL, 0}};
    float x[] = {0, 0, 0, 0};
    const float labels[] = {0, 1};
    x[2 + used] = 1;
    gbt_data_options options = {.features = features};
    return model_of_data(gbt_data_create(gbt_dense(x, 2, 2), labels, &options, NULL));
}

static gbt_model *with_attribute(gbt_model *model, const char *name, const char *value) {
    gbt_attribute attribute = {name, value};
    gbt_copy_options options = {.attributes = &attribute, .attribute_count = 1};
    gbt_model *copy = gbt_model_copy(model, &options, NULL);
    gbt_model_free(model);
    return copy;
}

/* The rows of the last rendering, or all of an error. */
static const char *rows_rendered(void) {
    const char *rows = strstr(rendering, ": ");
    bool failed = strncmp(rendering, "line ", 5) == 0 || strncmp(rendering, "column ", 7) == 0;
    return rows && !failed ? rows + 2 : rendering;
}

static const char *read_by(const gbt_model *model, const char *file, gbt_table_options options) {
    options.model = model;
    render_with(file, options);
    return rows_rendered();
}

static const char *predict_by(const gbt_model *model, const char *file) {
    return read_by(model, file, (gbt_table_options){.features_only = 1});
}

/* The code that a field gets, which must be that which gbt_model_category_code returns for `value`.
 */
static float code_of(const char *const *names, const char *field, const char *value) {
    gbt_model *model = model_with_categories(names, 0);
    char file[256];
    snprintf(file, sizeof file, "kind,n\n%s,1\n", field);
    gbt_table *table = table_from(file, (gbt_table_options){.model = model, .features_only = 1});
    float code = table ? *(const float *)gbt_table_describe(table).x.values : -2;
    float by_name = gbt_model_category_code(model, 0, value ? value : field);
    CHECK(isnan(code) ? isnan(by_name) : code == by_name);
    gbt_table_free(table);
    gbt_model_free(model);
    return isnan(code) ? -1 : code;
}

static void spaces_around_a_category_do_not_matter(void) {
    CHECK(code_of(NAMES(" blue", " red"), "red", NULL) == 1);
    CHECK(code_of(NAMES("blue ", "red  "), "\tred", NULL) == 1);
    CHECK(code_of(NAMES("blue", "red"), " \" red \" ", " red ") == 1);
    CHECK(code_of(NAMES(" \"blue\"", " \"red\""), "red", NULL) == 1);
    CHECK(code_of(NAMES("blue", "red"), "Red", NULL) == -1);
}

static void spaces_around_a_name_do_not_matter(void) {
    gbt_model *model = model_with_categories(NAMES("a", "b"), 0);
    model->schema.features[0].name = " kind ";
    CHECK_TEXT(predict_by(model, "n, kind\n1, b\n"), "1,1");
    model->schema.features[0].name = "_kind";
    CHECK_SAYS(predict_by(model, "n, kind\n1, b\n"), "no column is named \"_kind\"");
    model->conventions.flags |= GBTI_COMPARES_DOUBLES;
    CHECK_TEXT(predict_by(model, "n, kind\n1, b\n"), "1,1");
    gbt_model_free(model);
}

static void an_exact_match_comes_first(void) {
    const char *const *padded = NAMES("a", " a", "a ", " \"a\"", " a\"b");
    CHECK(code_of(padded, "a", NULL) == 0);
    CHECK(code_of(padded, " a", NULL) == 1);
    CHECK(code_of(padded, "\"a \"", "a ") == 2);
    CHECK(code_of(padded, " \"a \"", "a ") == 2);
    CHECK(code_of(padded, " \"a\"", NULL) == 3);
    CHECK(code_of(padded, "\" a\"\"b\"", " a\"b") == 4);
    CHECK(code_of(NAMES("2", "2.0", "02"), " 2.0", NULL) == 1);
    CHECK(code_of(NAMES("TRUE", "True"), "True", NULL) == 1);
}

static void numbers_and_booleans_match_in_any_spelling(void) {
    const char *const *numbers = NAMES("2.0", "2.5", "1000", "-0.0", "-2", "0.30000000000000004",
                                       "12345678901234567891", "0.9999999999999999");
    const char *const fields[] = {"+2", "2.50", "1e3", "0", "-2.00", ".3", "12345678901234567891.0",
                                  "1"};
    for (size_t code = 0; code < GBTI_COUNT_OF(fields); code++) {
        CHECK(code_of(numbers, fields[code], NULL) == (float)code);
    }
    CHECK(code_of(numbers, "002", NULL) == 0 && code_of(numbers, "0.25E+1", NULL) == 1);
    CHECK(code_of(numbers, "12345678901234567892", NULL) == -1);
    CHECK(code_of(numbers, "20", NULL) == -1 && code_of(numbers, "2x", NULL) == -1);
    CHECK(code_of(NAMES("x", "0.6666666666666666"), "0.666666666666667", NULL) == 1);
    CHECK(code_of(NAMES("false", "true"), "False", NULL) == 0);
    CHECK(code_of(NAMES("False", " True"), "TRUE", NULL) == 1);

    gbt_model *model = model_with_categories(numbers, 0);
    CHECK_TEXT(predict_by(model, "kind;n\n2,5;1,5\n"), "1,1.5");
    gbt_model_free(model);
}

static void a_model_may_have_the_empty_string_or_na_as_a_category(void) {
    CHECK(code_of(NAMES("a", ""), "", NULL) == 1 && code_of(NAMES("a", ""), "\"\"", "") == 1);
    CHECK(code_of(NAMES("a", "NA"), "NA", NULL) == 1 &&
          code_of(NAMES("a", "NA"), " NA", NULL) == 1);
    CHECK(code_of(NAMES("a", " "), " ", NULL) == 1 && code_of(NAMES("a", " "), "", NULL) == -1);
    CHECK(code_of(NAMES("a", " NA"), "NA", NULL) == -1);
    CHECK(code_of(NAMES(" a", " NA"), "NA", NULL) == 1 && code_of(NAMES(" a", " "), "", NULL) == 1);
    gbt_model *model = model_with_categories(NAMES("a", ""), 0);
    gbt_table_options options = {.features_only = 1, .missing = NAMES(""), .missing_count = 1};
    CHECK_TEXT(read_by(model, "kind,n\n,1\n", options), "_,1");
    gbt_model_free(model);
}

static void a_value_that_fits_several_categories_is_refused_where_it_matters(void) {
    gbt_model *model = model_with_categories(NAMES("2", "2.0", "a ", " a"), 0);
    CHECK_SAYS(predict_by(model, "kind,n\n2,1\n2.00,1\n"),
               "line 3, column \"kind\": \"2.00\" fits both \"2\" and \"2.0\"");
    CHECK_SAYS(predict_by(model, "kind,n\na,1\n"), "fits both \"a \" and \" a\"");
    CHECK(isnan(gbt_model_category_code(model, 0, "a")));
    gbt_model_free(model);
    model = model_with_categories(NAMES("2", "2.0"), 1);
    CHECK_TEXT(predict_by(model, "kind,n\n2.00,1\n"), "_,1");
    gbt_model_free(model);
}

static void classes_match_as_categories_do(void) {
    gbt_data_options described = {.classes = NAMES(" no", "2.0", "true"), .class_count = 3};
    gbt_table *like = gbt_table_create_empty(1, &described, NULL);
    CHECK_SAYS(render_with("a,label\n1,no\n1,2\n1,True\n", (gbt_table_options){.like = like}),
               ": 1 -> 0; 1 -> 1; 1 -> 2");
    gbt_table_free(like);
}

static void binary_numbers_match_by_value(void) {
    const double values[] = {2, 1, 1.0 / 3, 1, 0.1, 1, 40.712777, 1, 2.0 / 3, 1};
    gbt_model *model = model_with_categories(
        NAMES("2.0", "0.3333333333333333", "0.1", "40.712776", "40.712777", "0.6666667"), 0);
    const uint16_t probe = 1;
    size_t size = make_npy(*(const char *)&probe ? "<f8" : ">f8", "False", "(5, 2)",
                           (const char *)values, sizeof values);
    render_npy(size, (gbt_table_options){.model = model, .features_only = 1});
    CHECK_TEXT(rows_rendered(), "0,1; 1,1; 2,1; 4,1; 5,1");
    gbt_model_free(model);

    char text[GBTI_DOUBLE_TEXT_SIZE];
    gbti_write_double_category(text, -0.00123);
    CHECK_TEXT(text, "-0.00123");
    gbti_write_double_category(text, 0.1 + 0.2);
    CHECK_TEXT(text, "0.30000000000000004");
}

static gbt_table *table_of_arrow_sample(arrow_sample *sample, gbt_table_options options,
                                        gbt_error *error) {
    return gbt_table_from_arrow((const struct ArrowSchema *)&sample->schema,
                                (const struct ArrowArray *)sample->batches, 2, &options, error);
}

/* The sample's colours are blue, red, null and red. */
static void arrow_strings_match_loosely_and_count_by_the_row(void) {
    arrow_sample sample;
    make_arrow_sample(&sample);
    for (int known = 0; known < 2; known++) {
        const char *const *names = known ? NAMES(" red", " blue") : NAMES("green", "white");
        gbt_feature colour = {"colour", GBT_CATEGORICAL, names, 2};
        gbt_table *like = gbt_table_create_empty(1, &(gbt_data_options){.features = &colour}, NULL);
        gbt_error error;
        gbt_table *table = table_of_arrow_sample(
            &sample, (gbt_table_options){.like = like, .features_only = 1}, &error);
        CHECK_SAYS(render_table(table, &error), known ? ": 1; 0; _; 0" : "3 of 3 values");
        gbt_table_free(table);
        gbt_table_free(like);
    }
}

static void a_column_of_mostly_unknown_values_is_refused(void) {
    const char *file = "kind,n\nx,1\ny,1\na,1\nx,1\n,1\n,1\nNA,1\n";
    gbt_model *model = model_with_categories(NAMES("a", "b"), 0);
    CHECK_TEXT(predict_by(model, file),
               "column \"kind\": 3 of 4 values are unknown categories, such as \"x\" where "
               "training had \"a\"; --allow-unseen reads them as missing");
    CHECK_SAYS(read_by(model, file, (gbt_table_options){.features_only = 1, .survey_only = 1}),
               "3 of 4 values");
    CHECK_SAYS(read_by(model, file, (gbt_table_options){.features_only = 1, .allow_unseen = 1}),
               "_,1; _,1; 0,1;");
    CHECK_TEXT(predict_by(model, "kind,n\nx,1\ny,1\n"), "_,1; _,1");
    CHECK_SAYS(predict_by(model, "kind,n\nx,1\nx,1\nx,1\na,1\na,1\nb,1\n"), "0,1; 0,1; 1,1");
    gbt_model_free(model);
    model = model_with_categories(NAMES("a", "b"), 1);
    CHECK_SAYS(predict_by(model, file), "_,1; _,1; 0,1;");
    gbt_model_free(model);
}

static void a_reader_judges_unknown_values_by_the_whole_file(void) {
    gbt_model *model = model_with_categories(NAMES("a", "b"), 0);
    for (int unknown = 500; unknown <= 501; unknown++) {
        static char file[8192];
        char *next = file + sprintf(file, "kind,n\n");
        for (int row = 0; row < 1000; row++) {
            next += sprintf(next, "%s,1\n", row < unknown ? "x" : "a");
        }
        gbt_table_options options = {.model = model, .features_only = 1};
        gbt_error error;
        size_t rows = count_rows_in_batches(gbti_bytes_of(file), &options, &error);
        CHECK(unknown == 500 ? rows == 1000 && error.status == GBT_OK
                             : rows > 0 && strstr(error.message, "501 of 1000 values"));
    }
    gbt_model_free(model);
}

static void a_value_is_a_code_only_if_the_model_was_trained_on_codes(void) {
    gbt_model *model = model_with_categories(NULL, 0);
    CHECK_TEXT(predict_by(model, "kind,n\n1,2\n"), "1,2");
    model = with_attribute(model, "gbt.unknown_categories", "[0]");
    CHECK_SAYS(predict_by(model, "kind,n\n1,2\n"), "column \"kind\": the model does not say");
    CHECK_SAYS(rendering, "--categories");
    gbt_model_free(model);

    model =
        with_attribute(model_with_categories(NAMES("a", "b"), 0), "gbt.unknown_categories", "[0]");
    CHECK_TEXT(predict_by(model, "kind,n\nb,2\n,2\n"), "1,2; _,2");
    CHECK_SAYS(predict_by(model, "kind,n\nc,2\n"), "give the whole list with --categories");
    gbt_model_free(model);

    model =
        with_attribute(model_with_categories(NAMES("a", "b"), 0), "gbt.unknown_categories", "[1]");
    CHECK_TEXT(predict_by(model, "kind,n\nb,low\n"), "1,_");
    gbt_model_free(model);
}

static void a_column_whose_names_were_not_stored_is_learned_again_for_training(void) {
    const char *file = "kind,n,label\nz,1,0\n7,2,0\ny,3,1\n";
    gbt_model *model =
        with_attribute(model_with_categories(NULL, 1), "gbt.unknown_categories", "[0]");
    CHECK_TEXT(predict_by(model, file), "_,1; _,2; _,3");
    CHECK_TEXT(render_with(file, (gbt_table_options){.model = model}),
               "kind{7|y|z},n: 2,1 -> 0; 0,2 -> 0; 1,3 -> 1");
    CHECK_TEXT(render_with(file, (gbt_table_options){.model = model, .survey_only = 1}),
               "kind{7|y|z},n");
    gbt_model_free(model);
}

static void what_pandas_takes_as_missing_is_no_category(void) {
    const char *file = "a,label\nNA,0\nNone,1\nnone,0\n?,1\n#N/A N/A,0\nDE,1\n";
    CHECK_TEXT(render(file), "a{?|DE|none}: _ -> 0; _ -> 1; 2 -> 0; 0 -> 1; _ -> 0; 1 -> 1");
    CHECK_SAYS(render_with(file, (gbt_table_options){.keep_na = 1}),
               "{#N/A N/A|?|DE|NA|None|none}");
    file = "a,label\n1,Mild\n2,None\n3,Severe\n";
    CHECK_SAYS(render(file), "line 3, column \"label\": the label is missing");
    CHECK_SAYS(rendering, "--keep-na makes \"None\" a class");
    CHECK_SAYS(render_with(file, (gbt_table_options){.keep_na = 1}), "{Mild|None|Severe}");
    CHECK_SAYS(render_with(file, (gbt_table_options){.skip_unlabelled = 1}), "{Mild|Severe}");
    gbt_table *table = table_from("a,q,label\n1,NA,0\n", ROLES({"q", GBT_ROLE_QUERY}));
    CHECK(gbt_table_describe(table).options.query_ids != NULL);
    gbt_table_free(table);
}

static void categories_that_are_numbers_are_coded_by_value(void) {
    CHECK_TEXT(render_with("a,label\n100,0\n-3,0\n20,0\n2.5,0\n-10,0\n2.25,0\n",
                           ROLES({"a", GBT_ROLE_CATEGORICAL})),
               "a{-10|-3|2.25|2.5|20|100}: 5 -> 0; 1 -> 0; 4 -> 0; 3 -> 0; 0 -> 0; 2 -> 0");
    CHECK_SAYS(render_with("a,label\n100,9\n20,10\nx,9\n",
                           ROLES({"a", GBT_ROLE_CATEGORICAL}, {"label", GBT_ROLE_CATEGORICAL})),
               "a{100|20|x} -> {10|9}");
}

static void missing_values_are_compared_as_numbers(void) {
    gbt_table_options options = {.missing = NAMES("-999", "inf"), .missing_count = 2};
    CHECK_TEXT(render_with("a,b,label\n-999.0,x,1\n-9.99e2,-999.00,2\n-999.5,y,3\nInfinity,z,4\n",
                           options),
               "a,b{x|y|z}: _,0 -> 1; _,_ -> 2; -999.5,1 -> 3; _,2 -> 4");
    CHECK_TEXT(render_with("a;label\n-999,0;1\n1,5;2\n", options), "a: _ -> 1; 1.5 -> 2");
    CHECK_SAYS(render_with("a,label\n1,2\n1,-999.0\n", options), "the label is missing");

    options.missing = NAMES("99999999", "-3.4028235e38");
    CHECK_TEXT(
        render_with("a,label\n99999999.0,1\n100000000,2\n-3.4028234663852886e+38,3\n", options),
        "a: _ -> 1; 100000000 -> 2; _ -> 3");

    options.missing = NAMES("-999.0", "0");
    options.features_only = 1;
    CHECK_TEXT(render_with("a,b\n1,TRUE\n2,FALSE\n", options), "a,b: 1,1; 2,_");
    CHECK_TEXT(render_npy(make_npy("<i2", "False", "(2,)", "\x19\xfc\x18\xfc", 4), options),
               "#: _; -1000");
    arrow_sample sample;
    make_arrow_sample(&sample);
    options.missing = NAMES("3.0", "15e-1");
    gbt_error error;
    gbt_table *table = table_of_arrow_sample(&sample, options, &error);
    CHECK_SAYS(render_table(table, &error), ": _,0; _,1; 4,_; _,1");
    gbt_table_free(table);
}

#define ALL_ROLES                                                                                  \
    ROLES({"PRICE", GBT_ROLE_LABEL}, {"to", GBT_ROLE_LABEL_UPPER}, {"3", GBT_ROLE_WEIGHT},         \
          {"q*", GBT_ROLE_QUERY}, {"m\"", GBT_ROLE_MARGIN}, {"id", GBT_ROLE_IGNORED})
#define ALL_ROLES_FILE "a,price,to,w,qid,m\",id\n1,2,3,4,5,6,7\n"

static const char *attribute_of(const gbt_table *table, const char *name) {
    gbt_data_options options = gbt_table_describe(table).options;
    for (size_t i = 0; i < options.attribute_count; i++) {
        if (strcmp(options.attributes[i].name, name) == 0) {
            return options.attributes[i].value;
        }
    }
    return "none";
}

static void a_table_records_the_names_that_its_roles_resolve_to(void) {
    for (int survey = 0; survey < 2; survey++) {
        gbt_table_options options = ALL_ROLES;
        options.survey_only = survey;
        options.missing = NAMES("-999", "n\\a");
        options.missing_count = 2;
        gbt_table *table = table_from(ALL_ROLES_FILE, options);
        gbt_table_contents contents = gbt_table_describe(table);
        gbt_table *empty = gbt_table_create_empty(1, &contents.options, NULL);
        gbt_table_free(table);
        table = table_from("m\",qid,w,to,price,a\n6,5,4,3,2,n\\a\n",
                           (gbt_table_options){.like = empty});
        CHECK_SAYS(render_table(table, &(gbt_error){0}), "_ -> 2 to 3 weight 4 margin 6 query 5");
        CHECK_TEXT(attribute_of(table, "gbt.columns"),
                   "{\"label\":[\"price\"],\"label_upper\":[\"to\"],\"weight\":[\"w\"],"
                   "\"query\":[\"qid\"],\"margin\":[\"m\\\"\"]}");
        CHECK_TEXT(attribute_of(table, "gbt.missing"), "[\"-999\",\"n\\\\a\"]");
        gbt_table_free(table);
        gbt_table_free(empty);
    }
    gbt_table *plain = table_from("a,b,label\n1,2,3\n", ROLES({"b", GBT_ROLE_IGNORED}));
    CHECK(gbt_table_describe(plain).options.attribute_count == 0);
    gbt_table_free(plain);
}

static void remembered_roles_apply_unless_they_are_given_again(void) {
    const char *file = "a,y,w,m,other\n1,2,3,4,5\n";
    gbt_model *model =
        model_of_file(file, ROLES({"y", GBT_ROLE_LABEL}, {"w", GBT_ROLE_WEIGHT},
                                  {"m", GBT_ROLE_MARGIN}, {"other", GBT_ROLE_IGNORED}));
    gbt_table_options none = {0};
    CHECK_TEXT(read_by(model, file, none), "1 -> 2 weight 3 margin 4");
    CHECK_TEXT(predict_by(model, file), "1 margin 4");
    CHECK_TEXT(read_by(model, file, ROLES({"other", GBT_ROLE_LABEL})), "1 -> 5 weight 3 margin 4");
    CHECK_TEXT(read_by(model, file, ROLES({"other", GBT_ROLE_MARGIN})), "1 -> 2 weight 3 margin 5");
    CHECK_TEXT(read_by(model, file, ROLES({"w", GBT_ROLE_IGNORED})), "1 -> 2 margin 4");
    CHECK_TEXT(read_by(model, "a,label,m\n1,2,4\n", none), "1 -> 2 margin 4");
    CHECK_TEXT(read_by(model, "a,m\n1,4\n", none),
               "the file lacks column \"y\", which was the label in training; choose another with "
               "--label");
    CHECK_TEXT(predict_by(model, "a\n1\n"),
               "the file lacks column \"m\", which was the margin in training; choose another with "
               "--margin, or do without it by --no-margin");
    CHECK_TEXT(read_by(model, "a,y\n1,2\n", (gbt_table_options){.no_margin = 1}), "1 -> 2");
    gbt_model_free(model);

    model =
        model_of_file("a,Y,y,z\n1,2,3,4\n", ROLES({"y", GBT_ROLE_LABEL}, {"z", GBT_ROLE_LABEL}));
    CHECK_TEXT(predict_by(model, "a,Y\n1,2\n"), "1,2");
    CHECK_SAYS(read_by(model, "a,Y,z\n1,2,4\n", none), "1 of the 2 columns that were the labels");
    gbt_model_free(model);
}

static void without_a_header_the_width_tells_which_columns_are_there(void) {
    gbt_table_options none = {0};
    gbt_model *model =
        model_of_file("9,5,6,7\n", ROLES({"0", GBT_ROLE_LABEL}, {"-2", GBT_ROLE_IGNORED}));
    CHECK_TEXT(gbt_model_attribute(model, "gbt.columns"),
               "{\"label\":[0],\"ignored\":[2],\"count\":4}");
    CHECK_TEXT(read_by(model, "9,5,6,7\n", none), "5,7 -> 9");
    CHECK_TEXT(predict_by(model, "9,5,6,7\n"), "5,7");
    CHECK_TEXT(predict_by(model, "5,6,7\n"), "5,7");
    CHECK_TEXT(predict_by(model, "5,7\n"), "5,7");
    CHECK_SAYS(predict_by(model, "1,9,5,6,7\n"), "the file has 5 feature columns and the model 2");
    CHECK_TEXT(read_by(model, "5,7,9\n", ROLES({"2", GBT_ROLE_LABEL})), "5,7 -> 9");
    CHECK_SAYS(read_by(model, "5,7\n", none), "lacks column 0 of 4, which was the label");
    gbt_model_free(model);

    model = model_of_file("9,5,6\n", ROLES({"0", GBT_ROLE_LABEL}));
    CHECK_TEXT(read_by(model, "a,b,label\n5,6,9\n", none), "5,6 -> 9");
    render_npy(make_npy("|u1", "False", "(1, 3)", "\11\5\6", 3),
               (gbt_table_options){.model = model, .features_only = 1});
    CHECK_TEXT(rows_rendered(), "5,6");
    gbt_model_free(model);

    /* One column short, this file may lack its label or its weight. */
    model = model_of_file("9,5,2\n", ROLES({"0", GBT_ROLE_LABEL}, {"2", GBT_ROLE_WEIGHT}));
    CHECK_TEXT(read_by(model, "9,5\n", none), "5 -> 9");
    CHECK_SAYS(predict_by(model, "9,5\n"), "--label and --ignore set columns aside");
    gbt_model_free(model);
}

static void remembered_missing_values_apply_unless_others_are_given(void) {
    gbt_table_options options = {.missing = NAMES("-999", "-"), .missing_count = 2};
    gbt_model *model = model_of_file("a,label\n1,2\n", options);
    CHECK_TEXT(predict_by(model, "a\n-999.0\n-\n7\n"), "_; _; 7");
    CHECK_SAYS(read_by(model, "a,label\n1,-999\n", (gbt_table_options){0}), "label is missing");
    options = (gbt_table_options){.features_only = 1, .missing = NAMES("7"), .missing_count = 1};
    CHECK_TEXT(read_by(model, "a\n-999\n7\n", options), "-999; _");
    gbt_model_free(model);

    /* That of a matrix never spoke of labels, or of the names of categories. */
    model = with_attribute(model_with_categories(NAMES("1", "0"), 0), "gbt.missing", "[ \"0\" ]");
    gbt_table *table = table_from("kind,n,label\n0,0,0\n", (gbt_table_options){.model = model});
    CHECK_SAYS(render_table(table, &(gbt_error){0}), ": 1,_ -> 0");
    CHECK_SAYS(render_with("kind,n,label\n0,0,0\n", (gbt_table_options){.like = table}),
               "1,_ -> 0");
    gbt_table_free(table);
    gbt_model_free(model);
}

static void a_damaged_attribute_is_refused(void) {
    const char *whole = "{\"label\":[\"a\\\"\",0],\"count\":2}";
    gbt_model *model = model_of_file("a,label\n1,2\n", (gbt_table_options){0});
    for (size_t length = 0; length < strlen(whole); length++) {
        char cut[64];
        snprintf(cut, sizeof cut, "%.*s", (int)length, whole);
        model = with_attribute(model, "gbt.columns", cut);
        CHECK_SAYS(predict_by(model, "a\n1\n"), "attribute gbt.columns is damaged");
    }
    model = with_attribute(with_attribute(model, "gbt.columns", "{}"), "gbt.missing", "[1]");
    CHECK_SAYS(predict_by(model, "a\n1\n"), "attribute gbt.missing is damaged");
    gbt_model_free(model);
}

/* Column "id" has `distinct` strings in `filled` fields, and as many rows again without one. */
static const char *file_with_ids(const char *header, int filled, int distinct) {
    static char file[8192];
    char *next = file + sprintf(file, "%s", header);
    for (int row = 0; row < 2 * filled; row++) {
        next += sprintf(next, "%d,", row);
        next += row < filled ? sprintf(next, "c%d", row % distinct) : 0;
        next += sprintf(next, ",%s,1\n", row % 2 ? "odd" : "even");
    }
    return file;
}

static size_t ids_left_out(const char *file, gbt_table_options options) {
    options.drop_id_columns = 1;
    gbt_table *table = table_from(file, options);
    size_t count = gbt_table_describe(table).id_column_count;
    gbt_table_free(table);
    return count;
}

static void a_column_of_ids_is_read_as_if_it_were_ignored(void) {
    static char ignored[sizeof rendering];
    byte_counts used;
    gbt_allocator counted = counting_allocator(&used);
    for (int way = 0; way < 6; way++) {
        bool named = way % 2 == 0;
        const char *file = file_with_ids(named ? "n,id,kind,label\n" : "", 100, 90);
        gbt_table_options options = ROLES({"3", GBT_ROLE_LABEL}, {"1", GBT_ROLE_IGNORED});
        options.survey_only = way / 2 == 1;
        options.allocator = way / 2 == 2 ? &counted : NULL;
        gbt_table *expected = load_as_from_a_pipe(gbti_bytes_of(file), &options);
        snprintf(ignored, sizeof ignored, "%s", render_table(expected, &(gbt_error){0}));
        options.role_count = 1;
        options.drop_id_columns = 1;
        gbt_table *table = load_as_from_a_pipe(gbti_bytes_of(file), &options);
        gbt_table_contents got = gbt_table_describe(table);
        CHECK_TEXT(render_table(table, &(gbt_error){0}), ignored);
        CHECK_TEXT(attribute_of(table, "gbt.columns"), attribute_of(expected, "gbt.columns"));
        CHECK(got.id_column_count == 1 && CHECK_TEXT(got.id_columns[0], named ? "id" : "1"));
        CHECK(got.missing_cells == 0 && got.ignored_columns == 1 && got.string_cells[1] == 200);
        gbt_table_free(table);
        gbt_table_free(expected);
    }
}

static void few_repeated_named_or_sole_strings_are_no_ids(void) {
    const char *header = "n,id,kind,label\n";
    gbt_table_options none = {0};
    CHECK(ids_left_out(file_with_ids(header, 50, 50), none) == 1);
    CHECK(ids_left_out(file_with_ids(header, 49, 49), none) == 0);
    CHECK(ids_left_out(file_with_ids(header, 100, 89), none) == 0);
    const char *file = file_with_ids(header, 100, 100);
    CHECK(ids_left_out(file, ROLES({"id", GBT_ROLE_CATEGORICAL})) == 0);
    CHECK(ids_left_out(file, ROLES({"n", GBT_ROLE_IGNORED}, {"kind", GBT_ROLE_IGNORED})) == 0);
}

static void a_model_that_compares_doubles_gets_them_unrounded(void) {
    const char *file = "n,kind,label\n20240101,b,1\n0.1,a,\n 19.99 ,,1\n16777217,a,1\n"
                       "\"$1,234.56\",a,1\n2024-01-01 00:00:01,a,1\n16777216,a,1\n"
                       "0.30000000000000004,a,1\n1e300,a,1\n";
    const double expected[][2] = {{1, 20240101},
                                  {NAN, 19.99},
                                  {0, NAN},
                                  {0, 1234.56},
                                  {0, 1704067201},
                                  {0, 16777216},
                                  {0, 0.30000000000000004},
                                  {0, 1e300}};
    gbt_model *model = model_with_categories(NAMES("a", "b"), 0);
    model->conventions.flags |= GBTI_COMPARES_DOUBLES;
    gbt_table_options options = {
        .model = model, .skip_unlabelled = 1, .missing = NAMES("16777217"), .missing_count = 1};
    gbt_table *table = table_from(file, options);
    gbt_matrix x = gbt_table_describe(table).x;
    bool right = CHECK(x.type == GBT_F64 && x.rows == GBTI_COUNT_OF(expected));
    for (size_t i = 0; right && i < 2 * x.rows; i++) {
        double got = ((const double *)x.values)[i];
        CHECK(isnan(got) ? isnan(expected[i / 2][i % 2]) : got == expected[i / 2][i % 2]);
    }
    gbt_table_free(table);
    gbt_model_free(model);
}

static void blank_rows_before_more_data_get_predictions(void) {
    gbt_model *model = model_of_file("a,label\n1,2\n", (gbt_table_options){0});
    CHECK_TEXT(predict_by(model, "a\n1\n\n\n2\n\n"), "1; _; _; 2");
    CHECK_TEXT(predict_by(model, "a,b\n1,1\n,\n\n2,2\n,\n"), "1; _; 2");
    gbt_model_free(model);
}

static void read_by_a_model_through_faults(const void *model) {
    gbt_table_options options = {.model = model, .allocator = faulty_allocator(), .nthread = 1};
    gbt_table_free(load_through_faults(gbti_bytes_of("kind,n,y\na,1,1\n2,-9.0,2\n"), &options));
}

static void what_a_model_remembers_survives_each_failed_allocation(void) {
    for (size_t used = 0; used < 2; used++) {
        gbt_model *model = model_with_categories(used == 0 ? NAMES(" a", "2.0") : NULL, used);
        model = with_attribute(model, "gbt.unknown_categories", "[0]");
        model = with_attribute(model, "gbt.columns", "{\"label\":[\"y\"]}");
        model = with_attribute(model, "gbt.missing", "[\"-9\"]");
        model->conventions.flags |= GBTI_COMPARES_DOUBLES;
        sweep(FAULT_ALLOCATION, read_by_a_model_through_faults, model, "reading by a model");
        gbt_model_free(model);
    }
    swept_input ids = {gbti_bytes_of(file_with_ids("n,id,kind,label\n", 50, 50)),
                       {.drop_id_columns = 1}};
    sweep(FAULT_ALLOCATION, read_in_each_way, &ids, "leaving out ids");
}

static void run_tests_of_known_columns(void) {
    RUN(spaces_around_a_category_do_not_matter);
    RUN(spaces_around_a_name_do_not_matter);
    RUN(an_exact_match_comes_first);
    RUN(numbers_and_booleans_match_in_any_spelling);
    RUN(a_model_may_have_the_empty_string_or_na_as_a_category);
    RUN(a_value_that_fits_several_categories_is_refused_where_it_matters);
    RUN(classes_match_as_categories_do);
    RUN(binary_numbers_match_by_value);
    RUN(arrow_strings_match_loosely_and_count_by_the_row);
    RUN(a_column_of_mostly_unknown_values_is_refused);
    RUN(a_reader_judges_unknown_values_by_the_whole_file);
    RUN(a_value_is_a_code_only_if_the_model_was_trained_on_codes);
    RUN(a_column_whose_names_were_not_stored_is_learned_again_for_training);
    RUN(what_pandas_takes_as_missing_is_no_category);
    RUN(categories_that_are_numbers_are_coded_by_value);
    RUN(missing_values_are_compared_as_numbers);
    RUN(a_table_records_the_names_that_its_roles_resolve_to);
    RUN(remembered_roles_apply_unless_they_are_given_again);
    RUN(without_a_header_the_width_tells_which_columns_are_there);
    RUN(remembered_missing_values_apply_unless_others_are_given);
    RUN(a_damaged_attribute_is_refused);
    RUN(a_column_of_ids_is_read_as_if_it_were_ignored);
    RUN(few_repeated_named_or_sole_strings_are_no_ids);
    RUN(a_model_that_compares_doubles_gets_them_unrounded);
    RUN(blank_rows_before_more_data_get_predictions);
    RUN(what_a_model_remembers_survives_each_failed_allocation);
}
