/* The files of queries, weights and margins that lie beside a data file. */

static void write_side_file(const char *name, const char *text) {
    FILE *file = fopen(scratch_path(name), "wb");
    if (CHECK(file)) {
        fputs(text, file);
        fclose(file);
    }
}

/* The ids are arbitrary, so the rendering numbers the runs of equal ones. */
static const char *render_path(const char *name, gbt_table_options options) {
    gbt_error error;
    gbt_table *table = gbt_table_load(scratch_path(name), &options, &error);
    gbt_table_contents contents = gbt_table_describe(table);
    int64_t *ids = (int64_t *)contents.options.query_ids;
    int64_t last = -1;
    for (size_t row = 0, run = 0; ids && row < contents.x.rows; row++) {
        run += ids[row] != last;
        last = ids[row];
        ids[row] = (int64_t)run;
    }
    render_table(table, &error);
    gbt_table_free(table);
    return rendering;
}

static void side_files_give_queries_weights_and_margins(void) {
    const gbt_table_options plain = {0};
    write_side_file("a.svm", "1 0:5\n0 0:6\n2 0:7\n");
    write_side_file("a.svm.query", "2\r\n0\r\n1");
    write_side_file("a.svm.weight", "0.5\n0.5\n2\n");
    write_side_file("a.svm.init", "1\t2\n3\t4\n5\t6\n\n");
    CHECK_TEXT(render_path("a.svm", plain),
               "#: 5 -> 1 weight 0.5 margin 1,2 query 1; 6 -> 0 weight 0.5 margin 3,4 query 1; "
               "7 -> 2 weight 2 margin 5,6 query 2");
    CHECK_TEXT(render_path("a.svm", (gbt_table_options){.features_only = 1}), "#: 5; 6; 7");

    write_side_file("b.csv.gz", "x,label\n5,1\n6,0\n7,2\n");
    write_side_file("b.csv.group", "1\n2\n");
    write_side_file("b.csv.weight", "3\n4\n");
    CHECK_TEXT(render_path("b.csv.gz", plain),
               "x: 5 -> 1 weight 3 query 1; 6 -> 0 weight 4 query 2; 7 -> 2 weight 4 query 2");

    write_side_file("c.svm", "1:2 qid:4 0:5\n0:2 qid:4 0:6\n");
    write_side_file("c.svm.query", "1\n1\n");
    write_side_file("c.svm.weight", "9\n9\n");
    CHECK_TEXT(render_path("c.svm", plain), "#: 5 -> 1 weight 2 query 1; 6 -> 0 weight 2 query 1");
}

static void a_side_file_must_fit_its_data_file(void) {
    static const char *const cases[][2] = {
        {"1\n1\n", "d.csv.query describes 2 rows, and the data file has 3"},
        {"2\n2\n", "d.csv.query describes 4 rows, and the data file has 3"},
        {"", "d.csv.query describes 0 rows"},
        {"1\nx\n", "d.csv.query, line 2: \"x\" is not a number"},
        {"1\n1 1\n", "d.csv.query, line 2: 2 numbers, unlike the lines before it"},
        {"1.5\n1.5\n", "d.csv.query: number 1 is not a count of rows"},
        {"4\n-1\n", "d.csv.query: number 2 is not a count of rows"}};
    write_side_file("d.csv", "x,label\n5,1\n6,0\n7,2\n");
    for (size_t i = 0; i < GBTI_COUNT_OF(cases); i++) {
        write_side_file("d.csv.query", cases[i][0]);
        CHECK_SAYS(render_path("d.csv", (gbt_table_options){0}), cases[i][1]);
    }
    write_side_file("d.csv", "x,label\n5,1\n6,\n7,2\n");
    write_side_file("d.csv.query", "2\n");
    CHECK_SAYS(render_path("d.csv", (gbt_table_options){.skip_unlabelled = 1}),
               "none can be skipped");
}

static void side_files_follow_a_reader_through_its_batches(void) {
    static char sizes[LONG_ROWS * 2];
    static char weights[LONG_ROWS * 8];
    for (int row = 0, used = 0; row < LONG_ROWS; row++) {
        used += sprintf(weights + used, "%d\n", row);
        sprintf(sizes + row / 5 * 2, "5\n");
    }
    write_side_file("long.csv.query", sizes);
    write_side_file("long.csv.weight", weights);
    gbti_bytes rest = gbti_bytes_of(long_file());
    gbt_table_options options = {.path = scratch_path("long.csv")};
    gbt_table *survey = survey_of(rest.start, options);
    CHECK(gbt_table_describe(survey).options.query_ids &&
          gbt_table_describe(survey).options.weights);
    options.like = survey;
    gbt_error error;
    gbt_table_reader *reader =
        gbt_table_reader_create((gbt_byte_stream){read_by_threes, &rest, 0}, &options, &error);
    size_t row = 0;
    int64_t last = -1;
    for (const gbt_table *batch = NULL; (batch = gbt_table_reader_next(reader, &error));) {
        gbt_table_contents got = gbt_table_describe(batch);
        for (size_t i = 0; i < got.x.rows; i++, row++) {
            CHECK((got.options.query_ids[i] != last) == (row % 5 == 0));
            CHECK(got.options.weights[i] == (float)row);
            last = got.options.query_ids[i];
        }
    }
    CHECK(CHECK_OK(error) && row == LONG_ROWS);
    gbt_table_reader_free(reader);
    gbt_table_free(survey);
}

static void load_aligned_with_side_files(const void *path) {
    gbt_table_options options = {.allocator = faulty_allocator(), .nthread = 1, .path = path};
    gbt_table_free(
        load_through_faults(gbti_bytes_of("a b  label\n  1      2\n  3      4\n"), &options));
}

static void gutters_and_side_files_survive_each_failed_allocation(void) {
    write_side_file("e.txt.query", "1\n1\n");
    write_side_file("e.txt.weight", "1\n2\n");
    write_side_file("e.txt.init", "1\n2\n");
    sweep(FAULT_ALLOCATION, load_aligned_with_side_files, scratch_path("e.txt"), "side files");
}
