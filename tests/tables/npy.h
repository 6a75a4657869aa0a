/* NumPy's .npy. The oracle's tests read files that NumPy itself wrote. */

static char npy_file[256];

static size_t make_npy(const char *type, const char *order, const char *shape, const char *items,
                       size_t size) {
    memcpy(npy_file, "\x93NUMPY\x01\0\0", 10);
    int length = sprintf(npy_file + 10, "{'descr': '%s', 'fortran_order': %s, 'shape': %s, }  \n",
                         type, order, shape);
    npy_file[8] = (char)length;
    memcpy(npy_file + 10 + length, items, size);
    return 10 + (size_t)length + size;
}

static const char *render_npy(size_t size, gbt_table_options options) {
    return render_bytes(npy_file, size, &options);
}

static void npy_is_read_in_either_order_of_values_and_bytes(void) {
    gbt_table_options last = ROLES({"-1", GBT_ROLE_LABEL});
    CHECK_TEXT(render_npy(make_npy("|i1", "False", "(2, 3)", "\1\2\3\4\5\xff", 6), last),
               "#,#: 1,2 -> 3; 4,5 -> -1");
    CHECK_TEXT(render_npy(make_npy("|u1", "True", "(2, 3)", "\1\2\3\4\5\xff", 6), last),
               "#,#: 1,3 -> 5; 2,4 -> 255");
    CHECK_TEXT(render_npy(make_npy("<u2", "False", "(1, 2)", "\1\2\3\0", 4), last), "#: 513 -> 3");
    CHECK_TEXT(render_npy(make_npy(">f4", "False", "(1, 2)", "\x7f\xc0\0\0\x3f\xc0\0\0", 8), last),
               "#: _ -> 1.5");
    CHECK_TEXT(render_npy(make_npy("|b1", "False", "(2,)", "\1\0", 2),
                          (gbt_table_options){.features_only = 1}),
               "#: 1; 0");
}

static void npy_columns_take_roles_as_those_of_csv_do(void) {
    gbt_table_options roles =
        ROLES({"0", GBT_ROLE_LABEL}, {"1", GBT_ROLE_CATEGORICAL}, {"2", GBT_ROLE_QUERY});
    const char *expected = "#{9|10}: 0 -> 1 query 7; 1 -> 0 query 6";
    CHECK_TEXT(render_npy(make_npy("|u1", "False", "(2, 3)", "\1\11\7\0\12\6", 6), roles),
               expected);
    CHECK_TEXT(render_with("1,9,7\n0,10,6\n", roles), expected);
}

static void npy_features_may_stand_on_both_sides_of_other_columns(void) {
    gbt_table_options roles =
        ROLES({"2", GBT_ROLE_LABEL}, {"4", GBT_ROLE_IGNORED}, {"5", GBT_ROLE_CATEGORICAL});
    const char *items = "\1\2\3\4\5\6\7\10\21\22\23\24\25\26\27\30";
    CHECK_TEXT(render_npy(make_npy("|u1", "False", "(2, 8)", items, 16), roles),
               "#,#,#,#{6|22},#,#: 1,2,4,0,7,8 -> 3; 17,18,20,1,23,24 -> 19");
    const char *infinite_at_5 = "\0\0\0\0\0\0\0\0\0\0\x7c\0";
    gbt_table_options first = ROLES({"0", GBT_ROLE_LABEL});
    CHECK_SAYS(render_npy(make_npy(">f2", "False", "(2, 3)", infinite_at_5, 12), first),
               "row 1, column 2: the value is infinite");
    CHECK_SAYS(render_npy(make_npy(">f2", "False", "(3, 2)", infinite_at_5, 12), first),
               "row 2, column 1: the value is infinite");
    CHECK_SAYS(render_npy(make_npy(">f2", "True", "(3, 2)", infinite_at_5, 12), first),
               "row 2, column 1: the value is infinite");
}

static void a_false_npy_header_allocates_nothing(void) {
    gbt_allocator little = {.limit = 20000};
    gbt_table_options options = ROLES({"0", GBT_ROLE_LABEL});
    options.allocator = &little;
    static const char *const cases[][4] = {
        {"|u1", "False", "(900000000000, 2)", "cut off"},
        {"|u1", "True", "(900000000000, 2)", "cut off"},
        {"<f8", "False", "(1, 4000000)", "cut off"},
        {"|u1", "False", "(1, 900000000)", "the limit is 4194304"},
        {"|u1", "False", "(1, 2)", "goes on after its 1 rows"},
        {"|u1", "False", "(1, 2, 2)", "shape must be"},
        {"|u1", "False", "(2, 0)", "shape must be"},
        {"|u1", "False", "(0, 65537)", "with no rows at most 65536"},
        {"|u1", "False", "(0, 2)", "goes on after its 0 rows"},
        {"|O", "False", "(2, 2)", "not one of plain numbers"},
        {"<c8", "False", "(2, 2)", "not one of plain numbers"},
    };
    for (size_t i = 0; i < GBTI_COUNT_OF(cases); i++) {
        size_t size = make_npy(cases[i][0], cases[i][1], cases[i][2], "\1\2\3\4", 4);
        CHECK_SAYS(render_npy(size, options), cases[i][3]);
    }
    size_t size = make_npy(">f2", "False", "(2, 2)", "\0\0\0\0\x7e\0\0\0", 8);
    CHECK_SAYS(render_npy(size, options), "row 1, column 0: the label is missing");
    check_survives_damage(npy_file, size, &options);
}
