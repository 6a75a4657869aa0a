/* Codes, decimal marks, dates, units and totals: what only a whole column shows. */

/* A column of 60 whole numbers, of which each `step`-th stands between `before` and `after`. */
static const char *render_with_every(int step, const char *before, const char *after) {
    char file[2048];
    char *next = file + sprintf(file, "a,label\n");
    for (int row = 1; row <= 60; row++) {
        bool marked = row % step == 0;
        next +=
            sprintf(next, "%s%d%s,0\n", marked ? before : "", 100 + row % 50, marked ? after : "");
    }
    return render(file);
}

static void numbers_of_which_many_have_letters_are_codes(void) {
    CHECK_SAYS(render_with_every(4, "PC ", ""), "|PC 104|");
    CHECK_SAYS(render_with_every(15, "A/5 ", ""), "|A/5 115|");
    CHECK_SAYS(render_with_every(4, "", "B"), "|104B|");
    CHECK_SAYS(render_with_every(60, "PC ", ""),
               "line 61, column \"a\": \"PC 110\" is not a number");
    CHECK_SAYS(render_with_every(4, "", "K"), "\"104K\" is not a number");
    CHECK_SAYS(render_with_every(4, "", " kg"), "\"104 kg\" is not a number");
    CHECK_SAYS(render_with_every(4, "<", ""), "\"<104\" is not a number");
    CHECK_SAYS(render("a,label\n1,0\n2,0\n3,0\n4,0\nlost,0\nlost,0\nlost,0\n"), "is not a number");
}

static void a_decimal_mark_is_not_borrowed_from_another_column(void) {
    static const char *const files[] = {
        "a\tb\tlabel\n7\t3,7\t0\n1.250\t3,7\t0\n", "a|b|label\n7|3,7|0\n1,250|3,7|0\n",
        "a\tb\tlabel\n7\t3.7\t0\n1,250\t3.7\t0\n", "a,b,label\n7,\"3,7\",0\n1.250,\"3,7\",0\n",
        "a;b;label\n7;3.7;0\n1,250;3.7;0\n"};
    gbt_table_options unused = ROLES({"b", GBT_ROLE_IGNORED});
    for (size_t i = 0; i < GBTI_COUNT_OF(files); i++) {
        CHECK_SAYS(render(files[i]), "line 3, column \"a\": \"1");
        CHECK_SAYS(rendering, "only another column suggests which; say --decimal");
        CHECK_SAYS(render_with(files[i], unused), "only another column suggests");
    }
    const char *export = "a;b;label\n1.250;3,7;0\n";
    CHECK_TEXT(render(export), "a,b: 1250,3.7 -> 0");
    CHECK_SAYS(render_with(export, unused), "only another column suggests");
    CHECK_TEXT(render_with("a;b;label\n1,250;3,7;0\n", unused), "a: 1.25 -> 0");
    CHECK_TEXT(render("a\tb\tlabel\n1.250\t3.7\t0\n"), "a,b: 1.25,3.7 -> 0");
    CHECK_TEXT(render_with("a\tb\tlabel\n1.250\t3,7\t0\n0.5\t3,7\t0\n", unused),
               "a: 1.25 -> 0; 0.5 -> 0");
    unused.decimal_mark = '.';
    CHECK_TEXT(render_with(files[0], unused), "a: 7 -> 0; 1.25 -> 0");
}

/* The expected values are those of `date -u +%s -d TEXT`. */
static void dates_are_read_in_their_usual_forms(void) {
    static const struct {
        const char *text;
        double seconds;
    } times[] = {
        {"1/31/2024", 1706659200},       {"31/01/24", 1706659200},   {"31-01-2024", 1706659200},
        {"1.2.2024", 1706745600},        {"2024.02.01", 1706745600}, {"1-Feb-24", 1706745600},
        {"1 February 2024", 1706745600}, {"01FEB2024", 1706745600},  {"Feb 1, 2024", 1706745600},
        {"Sept 1 2024", 1725148800},     {"1/1/69", -31536000},      {"1/1/1970 12:05 AM", 300},
        {"1/1/1970 2:19:05 PM", 51545},  {"12:00pm", 43200},
    };
    gbti_notation unknown = {0};
    for (size_t i = 0; i < GBTI_COUNT_OF(times); i++) {
        CHECK_NEAR(gbti_parse_field_as_double(gbti_bytes_of(times[i].text), '.', &unknown),
                   times[i].seconds, 0);
    }
    static const char *const strings[] = {"1.2.24",      "10-11-12", "1/2/202", "May",
                                          "30 Feb 2024", "13:00 PM", "1/2"};
    for (size_t i = 0; i < GBTI_COUNT_OF(strings); i++) {
        CHECK(!gbti_is_number_or_time(gbti_bytes_of(strings[i])));
    }
}

static void a_column_shows_whether_its_days_come_first(void) {
    CHECK_TEXT(render("a,label\n1/2/1970,0\n1/13/1970,1\n"), "a: 86400 -> 0; 1036800 -> 1");
    CHECK_TEXT(render("a,label\n1/2/1970,0\n13/1/1970,1\n"), "a: 2678400 -> 0; 1036800 -> 1");
    CHECK_TEXT(render("a,b,label\n1/2/70,1/13/70,0\n"), "a,b: 86400,1036800 -> 0");
    CHECK_SAYS(render("a,label\n13/1/70,0\n14/1/70,0\n1/15/70,0\n"), "line 4, column \"a\"");
    const char *file = "a,label\n1/1/1970,0\n1/2/1970,1\n";
    CHECK_SAYS(render(file),
               "line 3, column \"a\": \"1/2/1970\" may have the day or the month first");
    gbt_table_options options = {.date_order = GBT_DATES_DAY_FIRST};
    CHECK_TEXT(render_with(file, options), "a: 0 -> 0; 2678400 -> 1");

    gbt_table *known = gbt_table_load_memory(file, strlen(file), &options, NULL);
    options = (gbt_table_options){.like = known};
    CHECK_TEXT(render_with(file, options), "a: 0 -> 0; 2678400 -> 1");
    CHECK_TEXT(render_with("a,label\n1/2/70,0\n1/13/70,1\n", options),
               "a: 86400 -> 0; 1036800 -> 1");
    gbt_table_free(known);

    static char late[LONG_ROWS * 12];
    char *next = late + sprintf(late, "a,label\n");
    for (int row = 1; row <= LONG_ROWS; row++) {
        next += sprintf(next, "1/%d/70,0\n", row < LONG_ROWS ? 2 : 13);
    }
    CHECK_SAYS(render(late), "a: 86400 -> 0;");
}

static void numbers_with_one_unit_are_numbers(void) {
    const char *file = "a,b,label\n39.1 mm,1 month,0\nNA,36 months,1\n-2mm,60 Months,0\n";
    CHECK_TEXT(render(file), "a,b: 39.1,1 -> 0; _,36 -> 1; -2,60 -> 0");
    gbt_table *known = gbt_table_load_memory(file, strlen(file), NULL, NULL);
    gbt_table_options like = {.like = known};
    CHECK_TEXT(render_with("a,b,label\n5 mm,7,0\n", like), "a,b: 5,7 -> 0");
    CHECK_SAYS(render_with("a,b,label\n5 mm,7,0\n6 cm,7,0\n", like), "\"6 cm\" has another unit");
    gbt_table_free(known);
    CHECK_SAYS(render("a,label\n1st,0\n2nd,0\n"), "a{1st|2nd}");
    CHECK_SAYS(render("a,label\n1,36 months\n2,60 months\n"), "a -> {36 months|60 months}");
    CHECK_SAYS(render("a,label\n3G,0\n4G,0\n"), "a{3G|4G}");
    CHECK_SAYS(render("a,label\n6 months,0\n2 years,0\n"), "a{2 years|6 months}");

    char mixed[1024];
    char *next = mixed + sprintf(mixed, "a,label\n");
    for (int row = 0; row < 40; row++) {
        next += sprintf(next, "%d %s,0\n", row, row < 30 ? "kg" : "g");
    }
    CHECK_SAYS(render(mixed), "line 32, column \"a\": \"30 g\" is not a number");
}

static void a_last_row_of_totals_is_left_out(void) {
    CHECK_TEXT(render("a,b,label\nx,1,2\ny,3,4\nTotal,4,6\n,,\n"), "a{x|y},b: 0,1 -> 2; 1,3 -> 4");
    CHECK_TEXT(render("a,b,label\n7,1,2\n8,3,4\n\"Grand Total\",,6"), "a,b: 7,1 -> 2; 8,3 -> 4");
    CHECK_TEXT(render("a,label\nTotal,1\nx,2\nTotal,4\n"), "a{Total|x}: 0 -> 1; 1 -> 2; 0 -> 4");
    CHECK_SAYS(render("a,b,label\nShell,1,2\nBP,3,4\nTotal,4,7\n"), "a{BP|Shell|Total}");
    CHECK_SAYS(render("a,b,label\nShell,5000,2\nBP,3000,4\nTotal,8001,6\n"), "a{BP|Shell|Total}");
    CHECK_SAYS(render("a,label\nShell,0\nBP,0\nTotal,0\n"), "a{BP|Shell|Total}");
    CHECK_SAYS(render("a,label\nShell,no\nTotal,\n"), "line 3");
    CHECK_TEXT(render("a,label\nx,1.2\ny,1.2\nz,1.2\nSum,3.7\n"),
               "a{x|y|z}: 0 -> 1.2; 1 -> 1.2; 2 -> 1.2");
    CHECK_SAYS(render("a,b,label\nShell,UK,1\nTotal,France,2\n"), "a{Shell|Total}");
    CHECK_TEXT(render_with("a,b\nx,1\nTotal,1\n", (gbt_table_options){.features_only = 1}),
               "a{Total|x},b: 1,1; 0,1");
    /* It may end any window, with more blank rows in the next. */
    for (size_t rows = 100; rows < 200; rows++) {
        char file[2048];
        char *next = file + sprintf(file, "a,label\n");
        for (size_t row = 0; row < rows; row++) {
            next += sprintf(next, "x,1\n");
        }
        sprintf(next, "Total,%zu\n,\n,\n\n%s", rows, rows % 2 ? "x,1\n" : "");
        gbt_table *table = gbt_table_load_memory(file, strlen(file), NULL, NULL);
        gbt_table_contents contents = gbt_table_describe(table);
        CHECK(contents.x.rows == rows + rows % 2 * 2 && contents.total_rows == 1 - rows % 2);
        gbt_table_free(table);
    }
}
