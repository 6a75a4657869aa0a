/* Options that are wrong, or that meet a file with less in it than the first. */

static void wrong_options_are_named(void) {
    const char *file = "a,b,c,label\n1,2,3,4\n";
    CHECK_TEXT(render_with(file, ROLES({"a", (gbt_role)8})), "role 0 is not a gbt_role");
    CHECK_SAYS(render_with(file, (gbt_table_options){.decimal_mark = ';'}), "a point or a comma");
    CHECK_TEXT(render_with(file, (gbt_table_options){.skip_lines = 3}),
               "the file has only 2 lines to skip");
    CHECK_SAYS(render_with(file, ROLES({"a", GBT_ROLE_WEIGHT}, {"b", GBT_ROLE_WEIGHT})),
               "only one column can be the weight");
    gbt_error error;
    CHECK(!gbt_table_load_stream((gbt_byte_stream){NULL, NULL, 0}, NULL, &error));
    CHECK_ERROR(error, GBT_ERROR_ARGUMENT, "read function is null");
    CHECK(!gbt_table_load(NULL, NULL, &error));
    CHECK_ERROR(error, GBT_ERROR_ARGUMENT, "the path is null");
}

static void skipped_lines_may_be_longer_than_the_window(void) {
    char file[1024];
    snprintf(file, sizeof file, "%900d\na,label\n1,2\n", 0);
    CHECK_TEXT(render_with(file, (gbt_table_options){.skip_lines = 1}), "a: 1 -> 2");
}

static void a_second_file_needs_the_features_but_not_the_weights(void) {
    const char *file = "a,w,label\n1,2,3\n";
    gbt_table_options options = ROLES({"w", GBT_ROLE_WEIGHT});
    gbt_table *first = gbt_table_load_memory(file, strlen(file), &options, NULL);
    options.like = first;
    CHECK_TEXT(render_with("label,a\n4,5\n", options), "a: 5 -> 4");
    options.roles = &(gbt_column_role){"a", GBT_ROLE_WEIGHT};
    CHECK_TEXT(render_with(file, options),
               "\"a\" is a feature of the model, and can have no other role");
    options.roles = &(gbt_column_role){"start", GBT_ROLE_MARGIN};
    options.features_only = 1;
    CHECK_SAYS(render_with(file, options), "\"start\"");
    CHECK_SAYS(rendering, "a, w, label");
    gbt_table_free(first);
}

static void a_feature_named_label_stays_one_for_prediction(void) {
    const char *file = "label,y\n1,2\n";
    gbt_table_options options = ROLES({"y", GBT_ROLE_LABEL});
    gbt_table *first = gbt_table_load_memory(file, strlen(file), &options, NULL);
    CHECK_TEXT(render_with("label\n7\n", (gbt_table_options){.like = first, .features_only = 1}),
               "label: 7");
    gbt_table_free(first);
}

static void booleans_match_their_classes_in_any_case(void) {
    const char *file = "a,label\n1,TRUE\n2,FALSE\n";
    gbt_table *first = gbt_table_load_memory(file, strlen(file), NULL, NULL);
    CHECK_TEXT(render_with("a,label\n1,False\n2,true\n", (gbt_table_options){.like = first}),
               "a -> {FALSE|TRUE}: 1 -> 0; 2 -> 1");
    gbt_table_free(first);
}

static void a_long_list_of_columns_is_cut_short(void) {
    char file[2048];
    size_t size = 0;
    for (int line = 0; line < 2; line++) {
        for (int column = 0; column < 100; column++) {
            size += (size_t)snprintf(file + size, sizeof file - size, "%s%d%c", line ? "" : "name",
                                     column, column < 99 ? ',' : '\n');
        }
    }
    const char *more = strstr(render(file), " and ");
    CHECK_SAYS(rendering, "name0, name1, ");
    /* The last name in the list and the count of the others add up. */
    const char *last = more ? strrchr(rendering, ',') : NULL;
    CHECK(last && strtol(last + strlen(", name"), NULL, 10) + strtol(more + 5, NULL, 10) == 99);
}
