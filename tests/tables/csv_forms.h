/* The ways in which people save one table. Each must read as the clean file does. */

#define CLEAN_CSV "size,city,label\n1234.5,Zürich,yes\n,Oslo,no\n-2,Oslo,yes\n"
#define CLEAN_TABLE "size,city{Oslo|Zürich} -> {no|yes}: 1234.5,1 -> 1; _,0 -> 0; -2,0 -> 1"

static void check_all_read_as_clean(const char *const *files, size_t count) {
    for (size_t i = 0; i < count; i++) {
        if (!CHECK_TEXT(render(files[i]), CLEAN_TABLE)) {
            printf("  from:\n%s\n", files[i]);
        }
    }
}

static void separators_quotes_and_line_ends_make_no_difference(void) {
    static const char *const files[] = {
        CLEAN_CSV,
        "size;city;label\n1234.5;Zürich;yes\n;Oslo;no\n-2;Oslo;yes\n",
        "size\tcity\tlabel\n1234.5\tZürich\tyes\n\tOslo\tno\n-2\tOslo\tyes\n",
        "size|city|label\n1234.5|Zürich|yes\n|Oslo|no\n-2|Oslo|yes\n",
        "size,city,label\r\n1234.5,Zürich,yes\r\n,Oslo,no\r\n-2,Oslo,yes\r\n",
        "size,city,label\r1234.5,Zürich,yes\r,Oslo,no\r-2,Oslo,yes\r",
        "size,city,label\n1234.5,Zürich,yes\r\n,Oslo,no\r-2,Oslo,yes",
        "\"size\", city, label\n\"1234.5\", \"Zürich\", yes\n\"\", \"Oslo\" , no\n-2, Oslo, yes",
        "size ,city ,label \n 1234.5 , Zürich ,yes\n ,\" Oslo \",no\n-2,Oslo,yes\n",
        "\xef\xbb\xbfsize,city,label\n1234.5,Zürich,yes\n,Oslo,no\n-2,Oslo,yes\n",
        "size,city,label\n1234.5,Z\xfcrich,yes\n,Oslo,no\n-2,Oslo,yes\n",
        "size,city,Label\n1234.5,Zürich,yes\n,Oslo,no\n-2,Oslo,yes\n",
    };
    check_all_read_as_clean(files, GBTI_COUNT_OF(files));
}

static void titles_blank_rows_and_row_names_are_left_out(void) {
    static const char *const files[] = {
        "Sizes by city\n\n" CLEAN_CSV,
        "Sizes by city,,\n,,\n" CLEAN_CSV,
        "Exported,2024-01-31\nBy,me\n" CLEAN_CSV,
        "# Sizes, weights, ages, and more, by city\n" CLEAN_CSV,
        "# Sizes\n# in metres, by city, for 2024\n" CLEAN_CSV,
        "Place,,Outcome\n" CLEAN_CSV,
        "sep=;\nsize;city;label\n1234.5;Zürich;yes\n;Oslo;no\n-2;Oslo;yes\n",
        "\nsize,city,label\n\n1234.5,Zürich,yes\n  \n,Oslo,no\n,,\n-2,Oslo,yes\n,,\n\n\n",
        "size,city,label,\n1234.5,Zürich,yes,\n,Oslo,no,\n-2,Oslo,yes,\n",
        "size,city,label\n1234.5,Zürich,yes,\n,Oslo,no,\n-2,Oslo,yes,\n",
        "size,city,label\n\"1\",1234.5,Zürich,yes\n\"2\",NA,Oslo,no\n\"3\",-2,Oslo,yes\n",
        ",size,city,label\n0,1234.5,Zürich,yes\n1,,Oslo,no\n2,-2,Oslo,yes\n",
    };
    check_all_read_as_clean(files, GBTI_COUNT_OF(files));
}

static void numbers_read_alike_however_they_are_marked(void) {
    static const char *const files[] = {
        "size;city;label\n1234,5;Zürich;yes\n;Oslo;no\n-2;Oslo;yes\n",
        "size;city;label\n1.234,5;Zürich;yes\n;Oslo;no\n-2,0;Oslo;yes\n",
        "size;city;label\n1\xc2\xa0"
        "234,5;Zürich;yes\n;Oslo;no\n-2;Oslo;yes\n",
        "size;city;label\n1\xa0"
        "234,5;Z\xfcrich;yes\n;Oslo;no\n-2;Oslo;yes\n",
        "size;city;label\n1'234.5;Zürich;yes\n;Oslo;no\n-2;Oslo;yes\n",
        "size,city,label\n\"1,234.5\",Zürich,yes\n,Oslo,no\n-2,Oslo,yes\n",
        "size,city,label\n\"1234,5\",Zürich,yes\n,Oslo,no\n-2,Oslo,yes\n",
        "size,city,label\n+1.2345E+03,Zürich,yes\n,Oslo,no\n\xe2\x88\x92"
        "2,Oslo,yes\n",
        "size,city,label\n123450%,Zürich,yes\n,Oslo,no\n-200 %,Oslo,yes\n",
        "size,city,label\n\"$1,234.50\",Zürich,yes\n,Oslo,no\n-$2.00,Oslo,yes\n",
        "size,city,label\n£ 1234.5,Zürich,yes\n,Oslo,no\n£-2,Oslo,yes\n",
        "size;city;label\n1.234,50 €;Zürich;yes\n;Oslo;no\n-2€;Oslo;yes\n",
        "size;city;label\n1.234,50 \x80;Z\xfcrich;yes\n;Oslo;no\n-2\x80;Oslo;yes\n",
    };
    check_all_read_as_clean(files, GBTI_COUNT_OF(files));
    CHECK_TEXT(render("a,label\n\"1,234\",0\n1.234,1\n"), "a: 1234 -> 0; 1.234 -> 1");
    CHECK_TEXT(render("a;label\n123.456,5;0\n12.345,5;1\n"), "a: 123456.5 -> 0; 12345.5 -> 1");
    CHECK_TEXT(render("a\tlabel\n1.234\t0\n"), "a: 1.234 -> 0");
    CHECK_TEXT(render_with("1,5;2,5\n3,5;4,5\n", ROLES({"0", GBT_ROLE_LABEL})),
               "#: 2.5 -> 1.5; 4.5 -> 3.5");
    /* Dividing the float 8.1 by 100 would be 0.081 and a little more. */
    CHECK_TEXT(render("a,label\n8.1%,0\n"), "a: 0.081 -> 0");
}

static void commas_in_a_lone_column_of_numbers_separate_nothing(void) {
    gbt_table_options options = {.features_only = 1};
    CHECK_TEXT(render_with("x\n1,5\n2,25\n", options), "x: 1.5; 2.25");
    CHECK_TEXT(render_with("x\n1\nNA\n2\n-1.000,5\n", options), "x: 1; _; 2; -1000.5");
    CHECK_TEXT(render_with("x\n1,234.5\n2,000\n", options), "x: 1234.5; 2000");
    CHECK_TEXT(render_with("7\n1,5\n", options), "#: 7; 1.5");
    CHECK_SAYS(render_with("x\n1,234\n", options), "say --decimal . or --decimal ,");
    CHECK_TEXT(render_with("x\n\"1\",5\n\"2\",25\n", options), "x: 5; 25");
    CHECK_TEXT(render_with("x\n1,5\n2,2.5\n", options), "x: 5; 2.5");
    CHECK_TEXT(render_with("\n1,5\n2,25\n", options), "#,#: 1,5; 2,25");
    options.decimal_mark = ',';
    CHECK_TEXT(render_with("1,5\n2,25\n", options), "#: 1.5; 2.25");
    options.separator = ',';
    CHECK_TEXT(render_with("x\n1,5\n2,25\n", options), "x: 5; 25");
}

static void a_currency_sign_needs_one_number(void) {
    static const char *const strings[] = {"$", "$$", "-$", "$5$", "$5%", "5$5", "$-$5"};
    for (size_t i = 0; i < GBTI_COUNT_OF(strings); i++) {
        char file[64];
        snprintf(file, sizeof file, "a,label\n1,0\n2,0\n%s,0\n", strings[i]);
        CHECK(strstr(render(file), "is not a number"));
    }
}

static void accounts_have_losses_in_brackets_and_a_dash_for_nothing(void) {
    CHECK_TEXT(render("a,label\n\"($1,604.5)\",0\n $(2) ,1\n(3),0\n(50%),1\n $-   ,0\n£ -,1\n"),
               "a: -1604.5 -> 0; -2 -> 1; -3 -> 0; -0.5 -> 1; 0 -> 0; 0 -> 1");
    CHECK_TEXT(render("a;label\n1.604,5-;0\n7-;1\n"), "a: -1604.5 -> 0; -7 -> 1");
    CHECK_TEXT(render("a;label\n(1.604,5 €);0\n"), "a: -1604.5 -> 0");
    static const char *const strings[] = {"()",   "(5",    "5)",  ")",   "(-5)",
                                          "-(5)", "((5))", "-5-", "($)", "-"};
    for (size_t i = 0; i < GBTI_COUNT_OF(strings); i++) {
        char file[64];
        snprintf(file, sizeof file, "a,label\n1,0\n2,0\n%s,0\n", strings[i]);
        CHECK_SAYS(render(file), "is not a number");
    }
}

/* The surrogates, U+D800 to U+DFFF, have no UTF-8. */
static void a_string_that_is_not_quite_utf8_is_windows_1252(void) {
    static const char *const cases[][2] = {{"\xed\x9f\xbf", "\xed\x9f\xbf"},
                                           {"\xed\xa0\x80", "í\xc2\xa0€"},
                                           {"\xed\xbf\xbf", "í¿¿"},
                                           {"\xee\x80\x80", "\xee\x80\x80"},
                                           {"\xc1\xbf", "Á¿"},
                                           {"\xf4\x8f\xbf\xbf", "\xf4\x8f\xbf\xbf"},
                                           {"\xf4\xa1\xa1\xa1", "ô¡¡¡"}};
    for (size_t i = 0; i < GBTI_COUNT_OF(cases); i++) {
        char file[64];
        snprintf(file, sizeof file, "a,label\nx%s,0\n", cases[i][0]);
        CHECK_SAYS(render(file), cases[i][1]);
    }
}

static void spellings_of_missing_are_missing(void) {
    static const char *const strings[] = {"NA", "N/A", "#N/A", "NaN", "null", "?", "n/a", "None"};
    for (size_t i = 0; i < GBTI_COUNT_OF(strings); i++) {
        char file[128];
        snprintf(file, sizeof file, "size,city,label\n1234.5,Zürich,yes\n%s,Oslo,no\n-2,Oslo,yes\n",
                 strings[i]);
        CHECK_TEXT(render(file), CLEAN_TABLE);
    }
    const char *with_na = "a,label\nNone,0\nNA,1\nSome,0\n,1\n";
    CHECK_TEXT(render(with_na), "a{Some}: _ -> 0; _ -> 1; 0 -> 0; _ -> 1");
    CHECK_TEXT(render_with(with_na, (gbt_table_options){.keep_na = 1}),
               "a{NA|None|Some}: 1 -> 0; 0 -> 1; 2 -> 0; _ -> 1");
    CHECK_TEXT(render("a,b,label\nNA,,0\n?,,1\n"), "a,b: _,_ -> 0; _,_ -> 1");
    const char *const missing[] = {"-999", "NA"};
    CHECK_TEXT(render_with("a,b,label\n-999,NA,0\n1,x,1\n",
                           (gbt_table_options){.missing = missing, .missing_count = 2}),
               "a,b{x}: _,_ -> 0; 1,0 -> 1");
}

static void utf16_is_read_in_both_byte_orders(void) {
    const char *text = "size,city,label\r\n1234.5,Z\xfcrich,yes\r\n,Oslo,no\r\n-2,Oslo,yes\r\n";
    for (size_t high = 0; high < 2; high++) {
        unsigned char bytes[256] = {0};
        bytes[high] = 0xfe;
        bytes[1 - high] = 0xff;
        size_t size = 2;
        for (const char *c = text; *c; c++, size += 2) {
            bytes[size + 1 - high] = (unsigned char)*c;
        }
        CHECK_TEXT(render_bytes(bytes, size, NULL), CLEAN_TABLE);
        CHECK_SAYS(render_bytes(bytes + 2, size - 2, NULL), "not text");
        CHECK_SAYS(render_bytes(bytes, size - 1, NULL), "half a character");
    }
    static const char pair[] = "\xff\xfe=\xd8\x00\xde,\0l\0a\0b\0e\0l\0\n\0001\0,\0002\0";
    CHECK_TEXT(render_bytes(pair, sizeof pair - 1, NULL), "\xf0\x9f\x98\x80: 1 -> 2");
}

static void quotes_hold_separators_line_ends_and_quotes(void) {
    CHECK_TEXT(
        render("a,label\n\"x,y\",0\n\"x\r\ny\",1\n\"say \"\"x\"\"\",2\n5'11\",3\n\"A\" b,4\n"),
        "a{\"A\" b|5'11\"|say \"x\"|x\ny|x,y}: 4 -> 0; 3 -> 1; 2 -> 2; 1 -> 3; 0 -> 4");
    CHECK_TEXT(render("a,label\n\x80 \x93x\x94,0\n"), "a{€ “x”}: 0 -> 0");
}

static void booleans_are_numbers_in_features_and_classes_in_labels(void) {
    CHECK_TEXT(render("a,label\nTRUE,true\nfalse,False\n,TRUE\n"),
               "a -> {FALSE|TRUE}: 1 -> 1; 0 -> 0; _ -> 1");
    CHECK_TEXT(render("a,label\nTRUE,0\nmaybe,1\n"), "a{TRUE|maybe}: 0 -> 0; 1 -> 1");
}

/* The expected values are those of `date -u +%s -d TEXT`. */
static void iso_times_are_seconds(void) {
    static const struct {
        const char *text;
        double seconds;
    } times[] = {
        {"1970-01-02", 86400},         {"1969-12-31T23:59:58.5Z", -1.5},
        {"1970-01-01 05:30+05:30", 0}, {"1970-01-01T00:00:00-0130", 5400},
        {"1900-03-01", -2203891200},   {"2000-03-01", 951868800},
        {"2024/02/29", 1709164800},    {"2015-02-02 14:19:00", 1422886740},
        {"14:19:05", 51545},
    };
    for (size_t i = 0; i < GBTI_COUNT_OF(times); i++) {
        float value = 1;
        CHECK(gbti_parse_bare_field(gbti_bytes_of(times[i].text), '.', &value) == GBTI_FIELD_TIME);
        CHECK_NEAR(value, (float)times[i].seconds, 0);
    }
    CHECK_TEXT(render("a,label\n1970-01-02,0\nNA,1\n"), "a: 86400 -> 0; _ -> 1");
    CHECK_TEXT(render("a,label\n2023-02-29,0\n13/13/2024,1\n"),
               "a{13/13/2024|2023-02-29}: 1 -> 0; 0 -> 1");
}

static void a_header_is_told_from_data(void) {
    gbt_table_options last = ROLES({"-1", GBT_ROLE_LABEL});
    CHECK_TEXT(render_with("1,x,2\n3,y,4\n", last), "#,#{x|y}: 1,0 -> 2; 3,1 -> 4");
    CHECK_TEXT(render_with("a,b,c\n3,y,4\n", last), "a,b{y}: 3,0 -> 4");
    CHECK_TEXT(render_with("a,b\nx,y\nx,z\n", last), "a{x} -> {y|z}: 0 -> 0; 0 -> 1");
    CHECK_TEXT(render_with("x,y\nx,z\nx,y\n", last), "#{x} -> {y|z}: 0 -> 0; 0 -> 1; 0 -> 0");
    CHECK_TEXT(render("# a,label\n5,6\n"), "a: 5 -> 6");
    CHECK_TEXT(render("0,1,2,label\n5,6,7,8\n"), "0,1,2: 5,6,7 -> 8");
    CHECK_TEXT(render_with("0,1,2\n5,6,7\n", last),
               "line 1 could be a header or data; say --header or --no-header");
    last.header = GBT_HEADER_PRESENT;
    CHECK_TEXT(render_with("0,1,2\n5,6,7\n", last), "0,1: 5,6 -> 7");
    last.header = GBT_HEADER_ABSENT;
    last.skip_lines = 1;
    CHECK_TEXT(render_with("notes\n0,1,2\n5,6,7\n", last), "#,#: 0,1 -> 2; 5,6 -> 7");
}
