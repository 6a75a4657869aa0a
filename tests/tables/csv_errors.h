/* What is ambiguous or wrong is refused by line and column, and the named option settles it. */

static void a_stray_string_among_numbers_is_named(void) {
    const char *file = "a,label\n1,0\n\"2\n\",1\n3,0\n4,1\n";
    CHECK_SAYS(render(file), "line 3, column \"a\": \"2?\" is not a number");
    file = "a,label\n1,0\n\noops,1\n3,0\n";
    CHECK_TEXT(render(file), "line 4, column \"a\": \"oops\" is not a number, as the others are; "
                             "--numeric reads such values as missing, and --categorical the column "
                             "as strings");
    CHECK_TEXT(render_with(file, ROLES({"a", GBT_ROLE_NUMERIC})), "a: 1 -> 0; _ -> 1; 3 -> 0");
    CHECK_TEXT(render_with(file, ROLES({"a", GBT_ROLE_CATEGORICAL})),
               "a{1|3|oops}: 0 -> 0; 2 -> 1; 1 -> 0");
    CHECK_SAYS(render("a,label\n-,0\n-,0\n-,0\n1,0\n2,0\n"), "line 2, column \"a\": \"-\" is not");
    CHECK_SAYS(render("a,label\n2024-01-01,0\n2024-01-02,0\n45000,0\n"),
               "line 4, column \"a\": \"45000\" is not a date or time");
}

static void a_doubtful_decimal_mark_is_asked_for(void) {
    const char *file = "a;label\n1,234;0\n5;1\n";
    CHECK_SAYS(render(file), "line 2, column \"a\": \"1,234\" may have a decimal mark or");
    CHECK_SAYS(render("a;label\n1.234;0\n5;1\n"), "say --decimal . or --decimal ,");
    CHECK_TEXT(render_with(file, (gbt_table_options){.decimal_mark = ','}),
               "a: 1.234 -> 0; 5 -> 1");
    CHECK_TEXT(render_with(file, (gbt_table_options){.decimal_mark = '.'}), "a: 1234 -> 0; 5 -> 1");
    CHECK_SAYS(render("a;label\n1.5;0\n2.5;1\n3,5;1\n"),
               "line 4, column \"a\": \"3,5\" has another decimal mark");
}

static void columns_with_different_decimal_marks_are_refused(void) {
    const char *file = "a;b;label\n1,5;1.5;0,5\n";
    CHECK_SAYS(render(file), "line 2, column \"b\": \"1.5\" has another decimal mark");
    CHECK_TEXT(render_with(file, (gbt_table_options){.decimal_mark = ','}),
               "a,b{1.5}: 1.5,0 -> 0.5");
}

static void a_row_of_the_wrong_width_is_named(void) {
    const char *file = "a,b,label\n1,2,0\n1000,2\n3,4,1\n5,6,7,8\n9,9,0\n";
    CHECK_TEXT(render(file), "line 3 has 2 of its 3 fields, and stops before column \"label\"; "
                             "--skip-bad-rows leaves such rows out");
    CHECK_TEXT(render_with(file, (gbt_table_options){.skip_bad_rows = 1}),
               "a,b: 1,2 -> 0; 3,4 -> 1; 9,9 -> 0");
    CHECK_SAYS(render("a,label\n1,0\n2,0\n5,6,7\n"),
               "line 4 has 3 fields, where the columns are 2");
    CHECK_SAYS(render_with("1,2\n1,2,3\n4,5,6\n", ROLES({"0", GBT_ROLE_LABEL})),
               "line 1 has 2 of its 3 fields, and stops before column 2");
    CHECK_TEXT(render("a,label\nx,0\n\"y,1\nz,1\n"), "line 3 opens a quote that is not closed");
}

static void a_missing_label_is_named_or_skipped(void) {
    const char *file = "a,label\nx,1\ny,\nz,NA\nx,2\n";
    CHECK_TEXT(render(file), "line 3, column \"label\": the label is missing; --skip-unlabelled "
                             "leaves such rows out");
    gbt_table_options skip = {.skip_unlabelled = 1};
    CHECK_TEXT(render_with(file, skip), "a{x}: 0 -> 1; 0 -> 2");
    CHECK_TEXT(render_with("a,label\n1,u\n2,\n3,v\n", skip), "a -> {u|v}: 1 -> 0; 3 -> 1");
    CHECK_SAYS(render("a,label\n1,TRUE\n2,NA\n"), "line 3, column \"label\": the label is missing");
    CHECK_SAYS(render_with("a,w,label\n1,,0\n", ROLES({"w", GBT_ROLE_WEIGHT})),
               "line 2, column \"w\": the value is missing");
}

static void an_infinite_feature_is_named_unless_it_is_for_prediction(void) {
    const char *file = "a,label\n1,0\n-1e39,1\n";
    CHECK_SAYS(render(file), "line 3, column \"a\": the value is infinite or too large");
    CHECK_SAYS(render("a,label\nNA,0\nInf,1\n"), "line 3, column \"a\": the value is infinite");
    CHECK_TEXT(render_with(file, (gbt_table_options){.features_only = 1}), "a: 1; -inf");
}

static void columns_that_cannot_be_told_are_listed(void) {
    CHECK_TEXT(render("a,b\n1,2\n"),
               "no column is named \"label\", so choose one with --label; the columns are a, b");
    CHECK_SAYS(render("1,2\n3,4\n"),
               "the columns are 0 to 1 (or -1), since the file has no header");
    CHECK_SAYS(render_with("a,label\n1,2\n", ROLES({"c", GBT_ROLE_IGNORED})), "named \"c\";");
    CHECK_SAYS(render("a,a,label\n1,2,3\n"), "several columns are named \"a\"");
    CHECK_TEXT(render_with("a,a,label\n1,2,3\n", ROLES({"0", GBT_ROLE_IGNORED})), "a: 2 -> 3");
    CHECK_SAYS(render("label\n1\n"), "no column is left to be a feature");
    CHECK_SAYS(render_with("a,b\n1,2\n", ROLES({"b", GBT_ROLE_LABEL}, {"b", GBT_ROLE_WEIGHT})),
               "column \"b\" has been given two roles");
}

static void what_is_no_table_is_refused(void) {
    CHECK_TEXT(render(""), "the file is empty");
    CHECK_TEXT(render("\n \n"), "the file is empty");
    CHECK_SAYS(render_bytes("\0\0\0\0", 4, NULL), "not text");
    CHECK_SAYS(render_bytes("a,label\nx\0y,1\n", 14, NULL), "line 2 is not text");
    CHECK_SAYS(render_with("a", (gbt_table_options){.separator = '"'}), "the separator must be");
    gbt_error error;
    CHECK(!gbt_table_load(scratch_path("absent.csv"), NULL, &error));
    CHECK_ERROR(error, GBT_ERROR_IO, "absent.csv");
    CHECK(!gbt_table_load_memory(NULL, 0, NULL, &error));
    CHECK_ERROR(error, GBT_ERROR_ARGUMENT, "null");
    CHECK(!gbt_data_from_table(NULL, &error));
    CHECK_ERROR(error, GBT_ERROR_ARGUMENT, "null");
}

static void a_string_past_the_limit_is_refused(void) {
    size_t size = GBTI_MAX_FIELD_LENGTH + 20;
    char *file = malloc(size);
    if (CHECK(file)) {
        memset(file, 'x', size);
        memcpy(file, "label,a\n1,", sizeof "label,a\n1," - 1);
        CHECK_TEXT(render_bytes(file, size, NULL),
                   "line 2 has a string of 1048586 bytes; the limit is 1048576");
    }
    free(file);
}

/* Whatever is left must load or be refused in one line; the sanitizers watch the rest. */
static void check_survives_damage(const char *file, size_t size, const gbt_table_options *options) {
    static const char damage[] = {'\0', '"', ',', '\n', '\xff', '9', ':', ' '};
    char copy[256];
    gbt_error error;
    for (size_t i = 0; CHECK(size <= sizeof copy) && i < size; i++) {
        for (size_t j = 0; j <= sizeof damage; j++) {
            memcpy(copy, file, size);
            copy[i] = damage[j % sizeof damage];
            gbt_table *table =
                gbt_table_load_memory(copy, j < sizeof damage ? size : i, options, &error);
            CHECK(table ? error.status == GBT_OK
                        : error.message[0] && !strchr(error.message, '\n'));
            gbt_table_free(table);
        }
    }
}

static void cut_and_damaged_text_is_survived(void) {
    const char *file =
        "Title\n,a,\"b \"\"c\"\"\",label\r\n1,\"1,234.5\",\"x\ny\",u\n2,NA,2024-01-01,v\n";
    check_survives_damage(file, strlen(file), NULL);
}
