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

static void a_fault_in_libsvm_is_named(void) {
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
