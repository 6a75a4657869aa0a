/* Headers with numbers in them, and first rows that only look like one. */

#define AMBIGUOUS_HEADER "line 1 could be a header or data; say --header or --no-header"

/* `first`, and below it 30 rows of `format`, in which T is one of three towns, U one of many, R the
 * row and N a scattered number. */
static const char *render_above(const char *first, const char *format) {
    static const char *const towns[] = {"Oslo", "Lima", "Pune"};
    char file[2048];
    int size = snprintf(file, sizeof file, "%s\n", first);
    for (int row = 0; row < 30; row++) {
        for (const char *c = format; *c; c++) {
            char *next = file + size;
            size_t room = sizeof file - (size_t)size;
            size += *c == 'T'   ? snprintf(next, room, "%s", towns[row % 3])
                    : *c == 'U' ? snprintf(next, room, "town%c", 'A' + row % 26)
                    : *c == 'R' ? snprintf(next, room, "%d", row)
                    : *c == 'N' ? snprintf(next, room, "%d", row * row * 997 % 9000)
                                : snprintf(next, room, "%c", *c);
        }
        file[size++] = '\n';
    }
    file[size] = '\0';
    return render_with(file, ROLES({"-1", GBT_ROLE_LABEL}));
}

static void years_and_dates_may_name_columns(void) {
    CHECK_SAYS(render_above("town,2019", "T,R.5"), "town{Lima|Oslo|Pune}: 1 -> 0.5;");
    CHECK_SAYS(render_above("town,2019", "T,N"), "town{Lima|Oslo|Pune}: 1 -> 0;");
    CHECK_SAYS(render_above("town,2019,2020", "U,N,N"), "},2019: 0,0 -> 0;");
    CHECK_SAYS(render_above("2020,2019,2018", "R,N,R"), "2020,2019: 0,0 -> 0;");
    CHECK_SAYS(render_above("Sales\ntown,2019,2020,2021", "T,R,N,R"), "},2019,2020: 1,0,0 -> 0;");
    CHECK_SAYS(render_above("town,1/22/20,1/23/20", "T,R,N"), "},1/22/20: 1,0 -> 0;");
    CHECK_TEXT(render_above("town,2019", "U,N"), AMBIGUOUS_HEADER);
    CHECK_SAYS(render_above("Oslo,2019", "T,2020"), "#{Lima|Oslo|Pune}: 1 -> 2019;");
}

static void positions_and_other_sequences_may_name_columns(void) {
    CHECK_SAYS(render_above(",0,1,2", "R,R,N,R"), "0,1: 0,0 -> 0; 1,997 -> 1;");
    CHECK_SAYS(render_above(",0,1", "R,R,R"), "0: 0 -> 0; 1 -> 1;");
    CHECK_SAYS(render_above("0,1,2", "R.5,N.5,R.25"), "0,1: 0.5,0.5 -> 0.25;");
    CHECK_SAYS(render_above("id,400,410,420", "R,0.R,0.N,1"), "id,400,410: 0,0,0 -> 1;");
    CHECK_SAYS(render_above("town,100", "T,R.5"), "town{Lima|Oslo|Pune}: 1 -> 0.5;");
    CHECK_TEXT(render_above("0,1,2", "R,N,R"), AMBIGUOUS_HEADER);
    CHECK_TEXT(render_above("0,1", "R.5,N.5"), AMBIGUOUS_HEADER);
    CHECK_TEXT(render_above("town,100", "T,N"), AMBIGUOUS_HEADER);
    CHECK_TEXT(render_above("100,200,500", "0.R,0.N,0.5"), AMBIGUOUS_HEADER);
}

static void a_first_row_of_round_numbers_is_data(void) {
    CHECK_SAYS(render_above("0,0,0", "R.5,N.5,R.5"), "#,#: 0,0 -> 0;");
    CHECK_SAYS(render_above("1,2,3", "R,N,R"), "#,#: 1,2 -> 3;");
    CHECK_SAYS(render_above("0,1", "R,N"), "#: 0 -> 1;");
    CHECK_SAYS(render_above("Oslo,7", "T,R"), "#{Lima|Oslo|Pune}: 1 -> 7;");
}

static void features_named_by_numbers_are_told_from_their_values(void) {
    const char *file = "0,1,2,label\n5,6,7,8\n";
    gbt_table *known = gbt_table_load_memory(file, strlen(file), NULL, NULL);
    gbt_table_options options = {.like = known, .features_only = 1};
    CHECK_TEXT(render_with("2,1,0\n5,6,7\n", options), "0,1,2: 7,6,5");
    CHECK_TEXT(render_with("1,0,1\n5,6,7\n", options), "0,1,2: 1,0,1; 5,6,7");
    CHECK_TEXT(render_with("1,5.5,4\n5,6,7\n", options), "0,1,2: 1,5.5,4; 5,6,7");
    gbt_table_free(known);
}

static void an_index_that_pandas_saved_again_is_no_feature(void) {
    const char *file = "Unnamed: 0,a,__index_level_0__,label\n7,1,8,2\n";
    CHECK_TEXT(render(file), "a: 1 -> 2");
    gbt_table_options options = ROLES({"Unnamed: 0", GBT_ROLE_NUMERIC});
    gbt_table *known = gbt_table_load_memory(file, strlen(file), &options, NULL);
    options = (gbt_table_options){.like = known};
    CHECK_TEXT(render_with(file, options), "Unnamed: 0,a: 7,1 -> 2");
    CHECK_TEXT(render_with(",a,label\n7,1,2\n", options), "Unnamed: 0,a: 7,1 -> 2");
    gbt_table_free(known);
}

static void arff_is_refused_by_its_name(void) {
    CHECK_SAYS(render("@relation iris\n@attribute a numeric\n@data\n1,2\n"), "is ARFF");
    CHECK_SAYS(render("% 1. Title: \"Iris\n%\n\n@RELATION\tiris\n@DATA\n1,2\n"), "is ARFF");
    CHECK_TEXT(render("% done,label\n1,2\n"), "% done: 1 -> 2");
}
