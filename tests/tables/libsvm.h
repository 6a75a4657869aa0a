/* LIBSVM text. */

static void libsvm_has_weights_queries_and_comments(void) {
    CHECK_TEXT(render("1 1:0.5 3:0\n0\n-1 2:2e1"),
               "#,#,#,#: _,0.5,_,0 -> 1; _,_,_,_ -> 0; _,_,20,_ -> -1");
    CHECK_TEXT(render("# two queries\r\n\r\n2:0.5 qid:7 1:1\t0:3  # 5:5\r\n+1 qid:-8 1:nan \r\n"),
               "#,#: 3,1 -> 2 weight 0.5 query 7; _,_ -> 1 weight 1 query -8");
    CHECK_TEXT(render_with("1\n2\n", (gbt_table_options){.format = GBT_TABLE_LIBSVM}),
               "#: _ -> 1; _ -> 2");
}

static void a_libsvm_file_may_be_narrower_or_wider_than_the_model(void) {
    gbt_table *known = gbt_table_load_memory("1 2:1", 5, NULL, NULL);
    gbt_table_options like = {.like = known};
    CHECK_TEXT(render_with("1 0:5\n", like), "#,#,#: 5,_,_ -> 1");
    like.features_only = 1;
    CHECK_TEXT(render_with("1 9:9 1:5 3:3\n", like), "#,#,#: _,5,_");
    gbt_table_free(known);
}

static void an_error_in_libsvm_is_named(void) {
    CHECK_TEXT(render("1 1:1\n\n0 1:1 2:x 3:1\n"), "line 3: \"2:x\" is not index:value");
    CHECK_TEXT(render("1 1:1\n0 -1:1\n"), "line 2: \"-1:1\" is not index:value");
    CHECK_SAYS(render("1 1:1\nnan 1:1\n"), "line 2: \"nan\" is not a label");
    CHECK_TEXT(render("1 2:1 1:1 2:3\n"), "line 1 has index 2 twice");
    CHECK_SAYS(render("1 qid:x 1:1\n"), "line 1: \"qid:x\" is not qid:");
    CHECK_SAYS(render("1 qid:1 1:1\n1 1:1\n"), "of lines 1 and 2 only one has a qid");
    CHECK_SAYS(render("1 1:1e39\n"), "line 1: \"1:1e39\" is infinite");
    CHECK_SAYS(render_with("1 1:1\n", ROLES({"0", GBT_ROLE_LABEL})), "do not apply");
    gbt_allocator little = {.limit = 50000};
    gbt_table_options options = {.allocator = &little};
    CHECK_TEXT(render_with("1 4000000000:1\n", options),
               "line 1 has index 4000000000; the limit is 67108863");
    const char *file = "2:0.5 qid:7 1:1 0:3 # 5:5\n1 qid:8 1:1 2:2 3:3\n";
    check_survives_damage(file, strlen(file), &options);
}

static void labels_that_libsvm_cannot_have_are_named_on_any_line(void) {
    CHECK_TEXT(render("1,2 1:1\n3 1:1\n"),
               "line 1: \"1,2\" is several labels; those need CSV, with a column for each");
    CHECK_SAYS(render("1 1:1\n0,4,7 qid:1 1:1\n"), "line 2: \"0,4,7\" is several labels");
    CHECK_SAYS(render("# tags\n0,4,7 qid:1 1:1\n"), "line 2: \"0,4,7\" is several labels");
    CHECK_TEXT(render("spam 1:1 4:2\n"),
               "line 1: \"spam\" is not a label, which in LIBSVM is a number or number:weight");
    CHECK_TEXT(render("Exported 10:30\na,label\n1,2\n"), "a: 1 -> 2");
    CHECK_TEXT(render_with("1,1970-01-01 00:01\n", ROLES({"0", GBT_ROLE_LABEL})), "#: 60 -> 1");
}

static void a_long_libsvm_file_stays_sparse(void) {
    static char file[LONG_ROWS * 40];
    char *next = file;
    for (int row = 0; row < LONG_ROWS; row++) {
        next += row % 3 == 2 ? sprintf(next, "%d\n", row)
                             : sprintf(next, "%d %d:1 %d:%d\n", row, row % 5, 40000 * row + 5, row);
    }
    gbt_allocator little = {.limit = 400000};
    gbt_table_options options = {.nthread = 3, .allocator = &little};
    gbt_error error;
    gbt_table *table = gbt_table_load_memory(file, strlen(file), &options, &error);
    gbt_table_contents contents = gbt_table_describe(table);
    bool right = CHECK_OK(error) && CHECK(contents.x.rows == LONG_ROWS);
    for (size_t row = 0; right && row < LONG_ROWS; row++) {
        uint32_t indices[2];
        float values[2];
        size_t count = gbti_copy_line(&contents.x, row, indices, values);
        right = CHECK(contents.labels[row] == (float)row && count == (row % 3 == 2 ? 0 : 2)) &&
                CHECK(count == 0 || (indices[1] == 40000 * row + 5 && values[1] == (float)row));
    }
    gbt_table_free(table);
}

static gbt_model *train_on_text(const char *file) {
    gbt_table *table = gbt_table_load_memory(file, strlen(file), NULL, NULL);
    gbt_data *data = gbt_data_from_table(table, NULL);
    gbt_params params = gbt_default_params();
    params.num_round = 1;
    gbt_model *model = gbt_train(&params, data, NULL, NULL);
    CHECK(model);
    gbt_data_free(data);
    gbt_table_free(table);
    return model;
}

static void only_a_model_of_sparse_rows_ignores_further_indices(void) {
    const char *file = "1 1:5\n0 1:6 2:7\n";
    gbt_model *sparse = train_on_text("1 0:1 1:2\n");
    CHECK_TEXT(render_with(file, (gbt_table_options){.model = sparse}), "#,#: _,5 -> 1; _,6 -> 0");
    gbt_model *dense = train_on_text("a,b,label\n1,2,3\n");
    gbt_table_options options = {.model = dense};
    CHECK_SAYS(render_with(file, options),
               "line 2 has index 2, but the model's 2 features count from 0");
    options.ignore_extra_indices = 1;
    CHECK_TEXT(render_with(file, options), "a,b: _,5 -> 1; _,6 -> 0");
    gbt_table *like = gbt_table_load_memory("a,b,label\n1,2,3", 15, NULL, NULL);
    CHECK_SAYS(render_with(file, (gbt_table_options){.like = like}), "--ignore-extra-indices");
    gbt_table_free(like);
    gbt_model_free(dense);
    gbt_model_free(sparse);
}

static void libsvm_needs_no_labels_for_prediction(void) {
    gbt_table_options options = {.features_only = 1};
    CHECK_TEXT(render_with("0:2.5 1:3\n0:4 1:5\n", options), "#,#: 2.5,3; 4,5");
    CHECK_TEXT(render_with("0:2.5 1:3\n\n# none\n 1:5\n", options), "#,#: 2.5,3; _,_; _,5");
    CHECK_TEXT(render_with("0:1 2:1\n1:1 2:4\n", options), "#,#,#: 1,_,1; _,1,4");
    CHECK_TEXT(render_with("0:-1 2:1\n1:2 2:4\n", options), "#,#,#: -1,_,1; _,2,4");
    CHECK_TEXT(render_with("0:2.5\n1:3\n1:-1\n", options), "#,#: 2.5,_; _,3; _,-1");
    CHECK_TEXT(render_with("qid:1 0:2\n", options), "#: 2 query 1");
    CHECK_TEXT(render_with("0:2.5 1:3\n1:4 1:5\n", options), "#,#: _,3; _,5");
    CHECK_TEXT(render_with("1:2.5 0:3\n", options), "#: 3");

    const char *either = "0:2.5 2:3\n1:4 2:5\n";
    CHECK_SAYS(render_with(either, options), "say --libsvm-labels yes or --libsvm-labels no");
    CHECK_TEXT(render(either), "#,#,#: _,_,3 -> 0 weight 2.5; _,_,5 -> 1 weight 4");
    options.libsvm_labels = GBT_LIBSVM_LABELS_ABSENT;
    CHECK_TEXT(render_with(either, options), "#,#,#: 2.5,_,3; _,4,5");
    options.libsvm_labels = GBT_LIBSVM_LABELS_PRESENT;
    CHECK_TEXT(render_with(either, options), "#,#,#: _,_,3; _,_,5");
    CHECK_SAYS(render("0:1 1:2\n0:2 1:2\n0:3 1:2\n0:4 1:2\n0:5 1:2\n0:6 1:2\n0:7 1:2\n0:8 1:2\n"),
               "the lines have no labels");
}

static void libsvm_takes_missing_values(void) {
    gbt_table_options options = {.missing = (const char *[]){"-999"}, .missing_count = 1};
    CHECK_TEXT(render_with("1 0:-999.0 1:2\n", options), "#,#: _,2 -> 1");
}
