/* Columns that spaces separate, as pandas, R, NumPy and old data sets write them. */

static void runs_of_blanks_separate_columns(void) {
    static const char *const files[] = {
        "  size   city label\n1234.5 Zürich   yes\n   NaN   Oslo    no\n  -2.0   Oslo   yes\n",
        "size city label\n1234.5    Zürich yes \n NA\tOslo no\n\n-2 Oslo\t\tyes",
        "size\tcity\tlabel\n1234.5\t\tZürich\tyes\nNA\tOslo\tno\n-2\tOslo\tyes\n",
        "size city label\n1234,5 Zürich yes\nNA Oslo no\n-2,0 Oslo yes\n",
        "# Sizes\nsize city label\n1234.5 Zürich yes\nNA Oslo no\n-2 Oslo yes\n",
        /* One space, as from to_csv(sep=" "). */
        "size city label\n1234.5 Zürich yes\n Oslo no\n-2 Oslo yes\n",
        /* With row names, as from write.table and print. */
        "\"size\" \"city\" \"label\"\n\"a b\" 1234.5 \"Zürich\" \"yes\"\n\"c\" NA \"Oslo\" \"no\"\n"
        "\"d\" -2 \"Oslo\" \"yes\"\n",
        "    size   city label\n1 1234.5 Zürich   yes\n2     NA   Oslo    no\n3   -2.0   Oslo   "
        "yes\n",
    };
    check_all_read_as_clean(files, GBTI_COUNT_OF(files));
    gbt_table_options first = ROLES({"0", GBT_ROLE_LABEL});
    CHECK_TEXT(render_with("18.0   8   307.0\t\"ford torino\"\n9.0   12   70.0\t\"saab\"\n", first),
               "#,#,#{ford torino|saab}: 8,307,0 -> 18; 12,70,1 -> 9");
    CHECK_TEXT(render_with(" 1  5 \n 2  7 \n", first), "#: 5 -> 1; 7 -> 2");
    CHECK_TEXT(render_with("1,5 2,5\n3,5 4,5\n", first), "#: 2.5 -> 1.5; 4.5 -> 3.5");
    CHECK_TEXT(render("# a b label\n1 2 3\n"), "a,b: 1,2 -> 3");
    first.separator = ' ';
    CHECK_TEXT(render_with("1   5\n22  7\n", first), "#: 5 -> 1; 7 -> 22");
    CHECK_TEXT(render_with("1  5\n2 3 4\n", first), "#,#: _,5 -> 1; 3,4 -> 2");
    CHECK_SAYS(render("a b label\n1 2 3\n4 5\n6 7 8\n"), "line 3 has 2 of its 3 fields");
}

static void aligned_names_and_fields_may_hold_spaces(void) {
    CHECK_TEXT(render(" petal length (cm)     city  label\n"
                      "               1.5 New York      0\n"
                      "              12.5    Malmö      1\n"),
               "petal length (cm),city{Malmö|New York}: 1.5,1 -> 0; 12.5,0 -> 1");
    /* The header has as many strings as each row. */
    CHECK_TEXT(render("   net size  label\n0       1.5      7\n1       2.5      8\n"),
               "net size: 1.5 -> 7; 2.5 -> 8");
    CHECK_TEXT(
        render("               mpg label\nMazda RX4     21.0     6\nValiant       18.1     4\n"
               "Mazda RX4 Wag 22.0     8\n"),
        "mpg: 21 -> 6; 18.1 -> 4; 22 -> 8");
    CHECK_TEXT(render("               when  label\n1970-01-01 00:01:00      7\n"
                      "1970-01-01 00:02:00      8\n"),
               "when: 60 -> 7; 120 -> 8");
    CHECK_TEXT(render("      name  label\n  Owen, Mr      7\nLaina, Mrs      8\n"),
               "name{Laina, Mrs|Owen, Mr}: 1 -> 7; 0 -> 8");
    CHECK_TEXT(render("town      net size  label\nNew York  1         7\nOslo                8\n"),
               "town{New York|Oslo},net size: 0,1 -> 7; 1,_ -> 8");
    CHECK_TEXT(render("      a  label\nid            \n4   1.5      7\n9   2.5      8\n"),
               "a: 1.5 -> 7; 2.5 -> 8");
    CHECK_TEXT(
        render("          a  label\nrow id            \n4      -1.5      7\n9       2.5      8\n"),
        "a: -1.5 -> 7; 2.5 -> 8");
    CHECK_TEXT(render_with("   0  1\n0  5  6\n1  7  8\n", ROLES({"-1", GBT_ROLE_LABEL})),
               "0: 5 -> 6; 7 -> 8");
}

static void spaces_in_fields_separate_nothing(void) {
    gbt_table_options options = {.features_only = 1};
    CHECK_TEXT(render_with("city\nNew York\nSan Juan\n", options), "city{New York|San Juan}: 0; 1");
    CHECK_TEXT(render_with("1970-01-01 00:01\n1970-01-01 00:02\n", options), "#: 60; 120");
    CHECK_TEXT(render_with("1970-01-01 00:01\t5\n1970-01-01 00:02\t6\n", options),
               "#,#: 60,5; 120,6");
    CHECK_TEXT(render_with("1, 5\n2, 7\n", options), "#,#: 1,5; 2,7");
    CHECK_TEXT(render("Sales 2024\na, label\n1, 2\n3, 4\n"), "a: 1 -> 2; 3 -> 4");
    CHECK_TEXT(render("net size,label\n1 234,5\n"), "net size: 1234 -> 5");
}

/* The numbers outgrow their columns after the rows that are surveyed. */
static void gutters_are_found_in_every_window(void) {
    static char file[LONG_ROWS * 24];
    char *next = file + sprintf(file, "a b  label\r\n");
    for (int row = 0; row < LONG_ROWS; row++) {
        next += sprintf(next, "%3d  %5d\r\n", row < 1000 ? row : row * 1000, row % 7);
    }
    gbt_table *table = gbt_table_load_memory(file, strlen(file), NULL, NULL);
    gbt_table_contents contents = gbt_table_describe(table);
    bool right = CHECK(contents.x.rows == LONG_ROWS && contents.x.columns == 1);
    for (int row = 0; right && row < LONG_ROWS; row++) {
        right =
            CHECK_NEAR(((const float *)contents.x.values)[row], row < 1000 ? row : row * 1000, 0) &&
            CHECK_NEAR(contents.labels[row], row % 7, 0);
    }
    gbt_table_free(table);
    const char *small =
        "     net size \"a b\" label\nx y       1.5     é     7\nz         2.5     o     8\n";
    check_survives_damage(small, strlen(small), NULL);
}
