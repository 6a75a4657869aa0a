/* Each type of Arrow array, put in place of the first column of the sample. */

/* The four rows are rendered in the order 1, 2, 3, 0. */
static arrow_sample *sample_with(const char *format, const void **buffers, int64_t buffer_count) {
    static arrow_sample s;
    make_arrow_sample(&s);
    s.fields[0].format = format;
    s.arrays[0] = (gbti_arrow_array){.length = 4, .buffer_count = buffer_count, .buffers = buffers};
    return &s;
}

static const char *render_first_column(const arrow_sample *s) {
    return render_arrow(s, ROLES({"colour", GBT_ROLE_IGNORED}));
}

static void arrow_times_are_seconds(void) {
    const int32_t days[] = {0, 1, -1, 10};
    const int64_t ticks[] = {500, 1000, 60000, -250};
    CHECK_SAYS(render_first_column(sample_with("tdD", (const void *[]){NULL, days}, 2)),
               ": 86400 -> 0; -86400 -> 0; 864000 -> 1; 0 -> 1");
    CHECK_SAYS(render_first_column(sample_with("tsm:UTC", (const void *[]){NULL, ticks}, 2)),
               ": 1 -> 0; 60 -> 0; -0.25 -> 1; 0.5 -> 1");
    CHECK_SAYS(render_first_column(sample_with("ttu", (const void *[]){NULL, ticks}, 2)),
               ": 0.001 -> 0; 0.06 -> 0;");
    CHECK_SAYS(render_first_column(sample_with("tss:", (const void *[]){NULL, ticks}, 2)),
               ": 1000 -> 0; 60000 -> 0; -250 -> 1; 500 -> 1");
    const int64_t nanoseconds[] = {500000000, 1000000000, 60000000000, -250000000};
    CHECK_SAYS(render_first_column(sample_with("tsn:", (const void *[]){NULL, nanoseconds}, 2)),
               ": 1 -> 0; 60 -> 0; -0.25 -> 1; 0.5 -> 1");
}

static void arrow_booleans_are_numbers_or_categories(void) {
    const uint8_t filled = 0x0b;
    const uint8_t booleans = 0x06;
    const void *buffers[] = {&filled, &booleans};
    arrow_sample *s = sample_with("b", buffers, 2);
    CHECK_SAYS(render_arrow(s, ROLES({"size", GBT_ROLE_CATEGORICAL}, {"colour", GBT_ROLE_IGNORED})),
               "size{FALSE|TRUE} -> {no|yes}: 1 -> 0; 1 -> 0; 0 -> 1; 0 -> 1");
    s->arrays[0].null_count = 1;
    CHECK_SAYS(render_first_column(s), ": 1 -> 0; _ -> 0; 0 -> 1; 0 -> 1");
    CHECK_SAYS(render_first_column(sample_with("n", NULL, 0)), ": _ -> 0; _ -> 0; _ -> 1; _ -> 1");
}

static void arrow_numbers_may_be_categories_or_mean_missing(void) {
    const double numbers[] = {7, 0.5, -99, 7};
    const void *buffers[] = {NULL, numbers};
    arrow_sample *s = sample_with("g", buffers, 2);
    CHECK_SAYS(render_arrow(s, ROLES({"size", GBT_ROLE_CATEGORICAL}, {"colour", GBT_ROLE_IGNORED})),
               "size{-99|0.5|7} -> {no|yes}: 1 -> 0; 0 -> 0; 2 -> 1; 2 -> 1");
    gbt_table_options options = ROLES({"colour", GBT_ROLE_IGNORED});
    options.missing = (const char *[]){"-99"};
    options.missing_count = 1;
    CHECK_SAYS(render_arrow(s, options), ": 0.5 -> 0; _ -> 0; 7 -> 1; 7 -> 1");
}

static void arrow_views_hold_short_strings_and_point_to_long_ones(void) {
    struct {
        int32_t length;
        char start[4];
        int32_t buffer, place;
    } views[] = {{3, "ant", 0, 0}, {13, "a lo", 0, 2}, {0, "", 0, 0}, {3, "ant", 0, 0}};
    const int64_t sizes[] = {15};
    const void *buffers[] = {NULL, views, "..a longer name", sizes};
    arrow_sample *s = sample_with("vu", buffers, 4);
    CHECK_TEXT(render_first_column(s),
               "size{a longer name|ant} -> {no|yes}: 0 -> 0; _ -> 0; 1 -> 1; 1 -> 1");
    const int32_t strays[][3] = {{13, 0, 3}, {13, 0, -1}, {13, 1, 0}, {13, -1, 0}, {-1, 0, 0}};
    for (size_t i = 0; i < GBTI_COUNT_OF(strays); i++) {
        views[1].length = strays[i][0];
        views[1].buffer = strays[i][1];
        views[1].place = strays[i][2];
        CHECK_SAYS(render_first_column(s), "column \"size\" does not fit its schema");
    }
}

static void what_arrow_batches_cannot_be_is_refused(void) {
    const int32_t backwards[] = {0, 2, 1, 2, 2};
    CHECK_SAYS(render_first_column(sample_with("u", (const void *[]){NULL, backwards, "ab"}, 3)),
               "column \"size\" does not fit its schema");
    arrow_sample s;
    make_arrow_sample(&s);
    CHECK_SAYS(render_arrow(&s, (gbt_table_options){.survey_only = 1}), "are borrowed whole");
    s.batches[1].length = (int64_t)1 << 32;
    CHECK_SAYS(render_first_column(&s), "the batches have over");
    s.batches[0].null_count = s.batches[0].buffer_count = 1;
    s.batches[0].buffers = s.buffers[0];
    CHECK_TEXT(render_first_column(&s), "Arrow batch 0 has rows that are null");
}

static void arrow_durations_are_seconds(void) {
    const int64_t ticks[] = {500, 1000, 60000, -250};
    const void *buffers[] = {NULL, ticks};
    CHECK_SAYS(render_first_column(sample_with("tDs", buffers, 2)),
               ": 1000 -> 0; 60000 -> 0; -250");
    CHECK_SAYS(render_first_column(sample_with("tDm", buffers, 2)), ": 1 -> 0; 60 -> 0; -0.25");
    CHECK_SAYS(render_first_column(sample_with("tDu", buffers, 2)), ": 0.001 -> 0; 0.06 -> 0;");
}

/* Four values of `bytes` each, in this machine's byte order; `shift` multiplies them by 256s. */
static const void *widen_integers(const int64_t *values, size_t bytes, size_t shift) {
    static unsigned char out[4 * 32];
    const uint16_t probe = 1;
    for (size_t row = 0; row < 4; row++) {
        for (size_t i = 0; i < bytes; i++) {
            uint64_t sign = values[row] < 0 ? 0xff : 0;
            uint64_t byte = i < shift       ? 0
                            : i - shift < 8 ? (uint64_t)values[row] >> 8 * (i - shift)
                                            : sign;
            out[row * bytes + (*(const char *)&probe ? i : bytes - 1 - i)] = (unsigned char)byte;
        }
    }
    return out;
}

static void arrow_decimals_are_numbers(void) {
    static const char *const formats[] = {"d:9,2,32", "d:18,2,64", "d:38,2", "d:76,2,256"};
    const int64_t cents[] = {0, 1999, -5, -256};
    for (size_t i = 0; i < GBTI_COUNT_OF(formats); i++) {
        const void *buffers[] = {NULL, widen_integers(cents, (size_t)4 << i, 0)};
        CHECK_SAYS(render_first_column(sample_with(formats[i], buffers, 2)),
                   ": 19.99 -> 0; -0.05 -> 0; -2.56 -> 1; 0 -> 1");
    }
    const void *buffers[] = {NULL, widen_integers(cents, 16, 0)};
    CHECK_SAYS(render_first_column(sample_with("d:5,-2", buffers, 2)), ": 199900 -> 0; -500 -> 0;");
    CHECK_SAYS(render_first_column(sample_with("d:5,2,48", buffers, 2)), "has an Arrow type that");

    /* 2^64 is 18446744073709551616. */
    const void *wide = widen_integers((const int64_t[]){1, -1, 3, 0}, 16, 8);
    gbti_arrow_decimal decimal = {4, 18};
    CHECK_NEAR(gbti_load_decimal(wide, 0, decimal), 18.446744073709551616, 0);
    CHECK_NEAR(gbti_load_decimal(wide, 1, decimal), -18.446744073709551616, 0);
    CHECK_NEAR(gbti_load_decimal(wide, 2, decimal), 55.340232221128654848, 0);
}

/* One pair whose key is not "pandas", and then `json` under that key. */
static const char *pandas_metadata(const char *json) {
    static char bytes[256];
    const char *strings[] = {"other", "[]", "pandas", json};
    const int32_t pairs = 2;
    char *next = (char *)memcpy(bytes, &pairs, sizeof pairs) + sizeof pairs;
    for (size_t i = 0; i < GBTI_COUNT_OF(strings); i++) {
        int32_t length = (int32_t)strlen(strings[i]);
        memcpy(next, &length, sizeof length);
        next += sizeof length;
        next += sprintf(next, "%s", strings[i]);
    }
    return bytes;
}

static void the_index_of_a_frame_is_no_feature(void) {
    const gbt_table_options plain = {0};
    arrow_sample s;
    make_arrow_sample(&s);
    s.fields[0].name = "__index_level_0__";
    CHECK(strncmp(render_arrow(&s, plain), "colour{blue|red} ->", 19) == 0);

    s.fields[0].name = "n\xc2\xb0";
    s.schema.metadata = pandas_metadata(
        "{\"index_columns\": [{\"name\": \"colour\"}, \"n\\u00b0\"], \"columns\": [\"colour\"]}");
    CHECK(strncmp(render_arrow(&s, plain), "colour{blue|red} ->", 19) == 0);
    gbt_table_options wanted = ROLES({"n\xc2\xb0", GBT_ROLE_NUMERIC});
    gbt_table *known = load_arrow(&s, wanted, NULL);
    CHECK_SAYS(render_arrow(&s, (gbt_table_options){.like = known}), "n\xc2\xb0,colour{blue|red}");
    gbt_table_free(known);
    s.schema.metadata = pandas_metadata("{\"index_columns\": [\"n\\");
    CHECK_SAYS(render_arrow(&s, plain), "n\xc2\xb0,colour{blue|red}");
}
