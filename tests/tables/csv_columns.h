/* Roles, reading by another table's columns, and files that span many windows. */

static void roles_take_columns_out_of_the_features(void) {
    CHECK_TEXT(
        render_with("id,a,y_1,y_0,w,q,m\n7,1,2,TRUE,0.5,31,-1\n8,4,5,FALSE,2,-4,1\n",
                    ROLES({"ID", GBT_ROLE_IGNORED}, {"y_*", GBT_ROLE_LABEL}, {"w", GBT_ROLE_WEIGHT},
                          {"5", GBT_ROLE_QUERY}, {"-1", GBT_ROLE_MARGIN})),
        "a: 1 -> 2,1 weight 0.5 margin -1 query 31; 4 -> 5,0 weight 2 margin 1 query -4");
    CHECK_TEXT(render_with("a,low,high\n1,2,3\n1,2,inf\n1,2,\n",
                           ROLES({"low", GBT_ROLE_LABEL}, {"high", GBT_ROLE_LABEL_UPPER})),
               "a: 1 -> 2 to 3; 1 -> 2 to inf; 1 -> 2 to inf");
    CHECK_TEXT(render_with("a,ÉTÉ 2\n1,4\n", ROLES({"été_2", GBT_ROLE_LABEL})), "a: 1 -> 4");
    CHECK_SAYS(render_with("a,×\n1,4\n", ROLES({"÷", GBT_ROLE_LABEL})), "no column is named");
    CHECK_TEXT(render_with("a,label\n1,4\n1,2\n", ROLES({"label", GBT_ROLE_CATEGORICAL})),
               "a -> {2|4}: 1 -> 1; 1 -> 0");
}

static void short_whole_numbers_are_read_up_to_any_other_byte(void) {
    for (size_t length = 0; length <= 8; length++) {
        for (int stop = 0; stop < 256; stop++) {
            char text[] = "907654321";
            text[length] = (char)stop;
            size_t expected = gbti_min(strspn(text, "0123456789"), 7);
            float value = -1;
            size_t used = gbti_parse_short_integer(text, &value);
            text[expected] = '\0';
            CHECK(used == expected && value == (float)strtol(text, NULL, 10));
        }
    }
    CHECK_TEXT(render("a,b,c,label\n0,12,345,6789\n00007,16777217,7654321,123456789\n"),
               "a,b,c: 0,12,345 -> 6789; 7,16777216,7654321 -> 123456790");
}

static void codes_follow_byte_order(void) {
    CHECK_TEXT(render("a,label\nb,0\né,1\nB,2\nab,3\na,4\n"),
               "a{B|a|ab|b|é}: 3 -> 0; 4 -> 1; 0 -> 2; 2 -> 3; 1 -> 4");
}

/* Row r has the number r in binary after a stem, so that strings share starts of every length. */
static void many_strings_that_start_alike_are_coded_in_byte_order(void) {
    enum {
        STRING_COUNT = 700
    };
    static char strings[STRING_COUNT][32];
    static char file[2 * STRING_COUNT * 32];
    char *next = file + sprintf(file, "a,label\n");
    for (size_t row = 0; row < 2 * STRING_COUNT; row++) {
        char *text = strings[row % STRING_COUNT];
        char *end = text + sprintf(text, "stem");
        for (size_t bits = row % STRING_COUNT; bits > 0; bits /= 2) {
            end += sprintf(end, "%s", bits % 2 ? "é" : "z");
        }
        next += sprintf(next, "%s,0\n", text);
    }
    gbt_table *table = gbt_table_load_memory(file, strlen(file), NULL, NULL);
    gbt_table_contents contents = gbt_table_describe(table);
    bool right = CHECK(table && contents.options.features[0].category_count == STRING_COUNT);
    for (size_t row = 0; right && row < 2 * STRING_COUNT; row++) {
        size_t earlier = 0;
        for (size_t i = 0; i < STRING_COUNT; i++) {
            earlier += strcmp(strings[i], strings[row % STRING_COUNT]) < 0;
        }
        right = CHECK(((const float *)contents.x.values)[row] == (float)earlier) &&
                CHECK_TEXT(contents.options.features[0].categories[earlier],
                           strings[row % STRING_COUNT]);
    }
    gbt_table_free(table);
}

static void strings_with_one_hash_stay_apart(void) {
    const char *first = "w003332";
    const char *second = "w045518";
    CHECK(gbti_hash_bytes(gbti_bytes_of(first)) == gbti_hash_bytes(gbti_bytes_of(second)));
    char file[128];
    snprintf(file, sizeof file, "a,label\n%s,0\n%s,1\n", second, first);
    gbt_table *known = gbt_table_load_memory(file, strlen(file), NULL, NULL);
    CHECK_SAYS(render_with(file, (gbt_table_options){.like = known}), ": 1 -> 0; 0 -> 1");
    gbt_table_free(known);
}

#define KNOWN "n,code{7|x},flag -> {no|yes}"

static gbt_table *load_known(void) {
    const char *file = "n,code,flag,label\n1,x,TRUE,yes\n2,7,FALSE,no\n3,x,TRUE,no\n";
    return gbt_table_load_memory(file, strlen(file), NULL, NULL);
}

static void a_second_file_is_read_by_name_and_by_string(void) {
    gbt_table *known = load_known();
    gbt_table_options like = {.like = known};
    CHECK_TEXT(render_with("label,extra,FLAG,code,n\nyes,?,false,7,5\nyes,,1,7.0,6\n", like),
               KNOWN ": 5,0,0 -> 1; 6,0,1 -> 1");
    CHECK_TEXT(render_with("n,code,flag,label\n,new,,no\n", like), KNOWN ": _,_,_ -> 0");
    CHECK_TEXT(
        render_with("n,flag,label\n1,1,no\n", like),
        "no column is named \"code\", a feature of the model; the columns are n, flag, label");
    CHECK_SAYS(render_with("n,code,flag,label\nx,x,1,no\n", like),
               "line 2, column \"n\": \"x\" is not a number, which this column must hold");
    CHECK_SAYS(render_with("n,code,flag,label\n1,x,1,maybe\n", like),
               "\"maybe\" is not among the classes");
    like.features_only = 1;
    CHECK_TEXT(render_with("5,x,1\n6,7,0\n", like), KNOWN ": 5,1,1; 6,0,0");
    CHECK_SAYS(render_with("5,x,1,no\n", like), "the file has 4 feature columns and the model 3");
    CHECK_TEXT(render_with("n,code,flag\n", like), KNOWN);
    /* Bare separators are a row if data follows, or where features are all that a row has. */
    CHECK_TEXT(render_with("n,code,flag\n,,\n\n", like), KNOWN ": _,_,_");
    CHECK_TEXT(render_with("n,code,flag,label\n,,,\n1,x,1,\n,,,\n", like), KNOWN ": _,_,_; 1,1,1");
    gbt_table_free(known);
}

static void a_model_finds_features_by_name_and_categories_by_string(void) {
    gbt_table *known = load_known();
    gbt_data *data = gbt_data_from_table(known, NULL);
    gbt_params params = gbt_default_params();
    params.num_round = 1;
    gbt_model *model = gbt_train(&params, data, NULL, NULL);
    CHECK(gbt_model_find_feature(model, "code") == 1);
    CHECK(gbt_model_find_feature(model, "label") == -1);
    CHECK(gbt_model_category_code(model, 1, "x") == 1);
    CHECK(isnan(gbt_model_category_code(model, 1, "y")));
    CHECK(isnan(gbt_model_category_code(model, 3, "x")));
    gbt_model_free(model);
    gbt_data_free(data);
    gbt_table_free(known);
}

enum {
    LONG_ROWS = 1500
};

/* The last column is empty for longer than the survey looks. */
static const char *long_file(void) {
    static char file[LONG_ROWS * 48];
    char *next = file + sprintf(file, "n,word,label,late\r\n");
    for (int row = 0; row < LONG_ROWS; row++) {
        next += sprintf(next, "%d.25,\"w\r\n%03d\",%d,", row, 299 - row / 5, row % 2);
        next += row < 1200 ? sprintf(next, "NA\r\n") : sprintf(next, "%d\r\n", row);
    }
    return file;
}

static bool holds_long_rows(const gbt_table *table, size_t first) {
    gbt_table_contents contents = gbt_table_describe(table);
    const float *values = contents.x.values;
    bool right = contents.x.columns == 3;
    for (size_t row = first; right && row < first + contents.x.rows; row++, values += 3) {
        size_t code = 299 - row / 5;
        right = values[0] == (float)row + 0.25f && values[1] == (float)code &&
                (row < 1200 ? isnan(values[2]) : values[2] == (float)row) &&
                contents.labels[row - first] == (float)(row % 2);
    }
    return right;
}

static ptrdiff_t read_by_threes(void *user, void *buffer, size_t size) {
    return gbti_read_from_memory(user, buffer, gbti_min(size, 3));
}

static void windows_threads_and_short_reads_change_nothing(void) {
    for (int threads = 1; threads <= 3; threads++) {
        gbti_bytes rest = gbti_bytes_of(long_file());
        gbt_table_options options = {.nthread = threads};
        gbt_table *table =
            gbt_table_load_stream((gbt_byte_stream){read_by_threes, &rest, 0}, &options, NULL);
        CHECK(gbt_table_describe(table).x.rows == LONG_ROWS && holds_long_rows(table, 0));
        CHECK(gbt_table_describe(table).missing_cells == 1200);
        gbt_table_free(table);
    }
}

static void a_late_error_has_the_right_line(void) {
    static char file[LONG_ROWS * 48];
    snprintf(file, sizeof file, "%sx,w,0,1\ny,w,0,1\n", long_file());
    CHECK_SAYS(render(file), "line 3002, column \"n\": \"x\"");
    snprintf(file, sizeof file, "%s1,w,0,x\n", long_file());
    CHECK_SAYS(render(file), "line 3002, column \"late\": \"x\"");
}

static gbt_table *survey_of(const char *file, gbt_table_options options) {
    options.survey_only = 1;
    return gbt_table_load_memory(file, strlen(file), &options, NULL);
}

static void a_survey_finds_the_codes_and_keeps_no_rows(void) {
    gbt_table_options options = {.survey_only = 1, .skip_unlabelled = 1};
    CHECK_TEXT(render_with("a,b,label\ny,,u\nw,1,\nx,2,v\n", options), "a{x|y},b -> {u|v}");
    gbt_table *survey = survey_of("1 0:1\n0 1:1 3:1\n", options);
    gbt_table_contents contents = gbt_table_describe(survey);
    CHECK(contents.surveyed_rows == 2 && contents.x.columns == 4 && contents.missing_cells == 5);
    gbt_table_free(survey);
}

static void a_reader_returns_small_batches_in_order(void) {
    gbti_bytes rest = gbti_bytes_of(long_file());
    gbt_table *survey = survey_of(rest.start, (gbt_table_options){0});
    CHECK(gbt_table_describe(survey).surveyed_rows == LONG_ROWS);
    gbt_table_options options = {.like = survey};
    gbt_error error;
    gbt_table_reader *reader =
        gbt_table_reader_create((gbt_byte_stream){read_by_threes, &rest, 0}, &options, &error);
    size_t rows = 0;
    for (const gbt_table *batch = NULL; (batch = gbt_table_reader_next(reader, &error));) {
        CHECK(holds_long_rows(batch, rows) && gbt_table_describe(batch).x.rows < LONG_ROWS / 4);
        rows += gbt_table_describe(batch).x.rows;
    }
    CHECK(CHECK_OK(error) && rows == LONG_ROWS);
    gbt_table_reader_free(reader);
    gbt_table_free(survey);
    CHECK(!gbt_table_reader_create((gbt_byte_stream){read_by_threes, &rest, 0}, NULL, &error));
    CHECK_ERROR(error, GBT_ERROR_ARGUMENT, "needs `model` or `like`");
}

static void a_table_of_known_length_is_never_held_twice(void) {
    enum {
        ROWS = 20000,
        LINE = sizeof "1,2,3,4,5\n" - 1
    };
    static char file[ROWS * LINE];
    for (size_t row = 0; row < ROWS; row++) {
        memcpy(file + row * LINE, "1,2,3,4,5\n", LINE);
    }
    byte_counts used;
    gbt_allocator counted = counting_allocator(&used);
    gbt_table_options options = {.features_only = 1, .allocator = &counted};
    gbt_table *table = gbt_table_load_memory(file, sizeof file, &options, NULL);
    CHECK(gbt_table_describe(table).x.rows == ROWS);
    CHECK((double)used.peak < 1.3 * ROWS * 5 * sizeof(float));
    gbt_table_free(table);
}

static gbt_table *load_as_from_a_pipe(gbti_bytes file, const gbt_table_options *options) {
    return gbt_table_load_stream((gbt_byte_stream){gbti_read_from_memory, &file, 0}, options, NULL);
}

/* The peak is worst just after an array has grown, so every length is tried. The windows of this
 * build are tiny, and the rows short enough for several to fit in one. */
static void a_table_of_unknown_length_is_never_held_twice(void) {
    static const char *const lines[] = {"1,2,3,4,5,6,7,8\n", "1,2\n", "1 1:2 3:4 5:6\n"};
    static const size_t row_bytes[] = {8 * 4, 2 * 4, 4 + 8 + 3 * 8};
    static char file[400000];
    for (size_t form = 0; form < GBTI_COUNT_OF(lines); form++) {
        size_t line = strlen(lines[form]);
        for (size_t at = 0; at + line <= sizeof file; at += line) {
            memcpy(file + at, lines[form], line);
        }
        for (size_t rows = sizeof file / line; rows > sizeof file / line * 2 / 3;
             rows -= rows / 25) {
            byte_counts used;
            gbt_allocator counted = counting_allocator(&used);
            gbt_table_options options = ROLES({"0", GBT_ROLE_LABEL});
            options.role_count = strchr(lines[form], ':') ? 0 : 1;
            options.allocator = &counted;
            gbt_table *table = load_as_from_a_pipe((gbti_bytes){file, rows * line}, &options);
            CHECK(gbt_table_describe(table).x.rows == rows);
            CHECK(used.peak < 2 * rows * row_bytes[form]);
            gbt_table_free(table);
        }
    }
}

static void rows_in_blocks_are_those_of_one_array(void) {
    enum {
        ROWS = 300
    };
    static char file[ROWS * 20] = "size,town,w,label\n";
    for (size_t row = 0; row < ROWS; row++) {
        const char *label = row % 2 ? "yes" : "no";
        bool labelled = row % 7 > 0 && row / 60 != 2;
        snprintf(file + strlen(file), 20, "%zu,%.*s,%zu,%s\n", row, (int)(row / 40), "zyxwvut",
                 row % 5, labelled ? label : "");
    }
    gbt_table_options options = ROLES({"w", GBT_ROLE_WEIGHT});
    options.skip_unlabelled = 1;
    gbt_table *whole = load_as_from_a_pipe(gbti_bytes_of(file), &options);
    byte_counts used;
    gbt_allocator counted = counting_allocator(&used);
    options.allocator = &counted;
    gbt_table *blocks = load_as_from_a_pipe(gbti_bytes_of(file), &options);
    gbt_table_contents want = gbt_table_describe(whole);
    gbt_table_contents got = gbt_table_describe(blocks);
    static float values[ROWS * 2];
    if (CHECK(got.x.layout == GBT_LAYOUT_ARROW && got.x.rows == want.x.rows)) {
        size_t bytes = got.x.rows * sizeof(float);
        gbti_matrix_copy_rows(&got.x, 0, got.x.rows, values);
        CHECK(memcmp((const void *)values, want.x.values, 2 * bytes) == 0);
        CHECK(memcmp(got.labels, want.labels, bytes) == 0);
        CHECK(memcmp(got.options.weights, want.options.weights, bytes) == 0);
        CHECK(got.missing_cells == want.missing_cells &&
              got.options.features[1].category_count == 6);
    }
    gbt_table_free(whole);
    gbt_table_free(blocks);
}

static ptrdiff_t read_then_fail(void *user, void *buffer, size_t size) {
    ptrdiff_t count = gbti_read_from_memory(user, buffer, size);
    return count > 0 ? count : -1;
}

static void a_failed_read_is_not_an_end(void) {
    gbti_bytes rest = gbti_bytes_of(long_file());
    gbt_error error;
    CHECK(!gbt_table_load_stream((gbt_byte_stream){read_then_fail, &rest, 0}, NULL, &error));
    CHECK_ERROR(error, GBT_ERROR_IO, "could not be read");
}
