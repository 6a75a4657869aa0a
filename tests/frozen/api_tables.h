/* Tables, from memory, files, streams and Arrow. */

static const char sample_csv[] = "size,colour,label\n1,blue,0\n2,red,0\n3,blue,0\n4,red,0\n"
                                 "5,blue,8\n6,red,8\n7,blue,8\n8,red,8\n";

static gbt_table *table_of(const char *text, gbt_table_options options) {
    gbt_table *table = gbt_table_load_memory(text, strlen(text), &options, &error);
    CHECK_OK(error);
    return table;
}

static ptrdiff_t read_file(void *user, void *buffer, size_t size) {
    return (ptrdiff_t)fread(buffer, 1, size, user);
}

static FILE *open_sample_csv(void) {
    FILE *file = fopen(scratch_path("sample.csv"), "w+b");
    fputs(sample_csv, file);
    rewind(file);
    return file;
}

static void a_file_and_a_stream_train_the_stump(void) {
    FILE *file = open_sample_csv();
    gbt_byte_stream stream = {.read = read_file, .user = file, .size = sizeof sample_csv - 1};
    gbt_table *tables[] = {gbt_table_load(scratch_path("sample.csv"), NULL, &error),
                           gbt_table_load_stream(stream, NULL, &error)};
    for (size_t i = 0; i < 2; i++) {
        CHECK(is_the_stump(train_on(gbt_data_from_table(tables[i], &error), stump_params())));
        gbt_table_free(tables[i]);
    }
    fclose(file);
}

static void a_reader_gives_the_rows_as_a_model_codes_them(void) {
    FILE *file = open_sample_csv();
    gbt_model *model = sample_model();
    gbt_table_options options = {.model = model, .features_only = 1};
    gbt_byte_stream stream = {.read = read_file, .user = file};
    gbt_table_reader *reader = gbt_table_reader_create(stream, &options, &error);
    size_t rows = 0;
    for (const gbt_table *batch; (batch = gbt_table_reader_next(reader, &error));) {
        gbt_matrix x = gbt_table_describe(batch).x;
        CHECK(x.rows == 0 || same_floats(x.values, cells + rows * COLUMNS, x.rows * COLUMNS));
        rows += x.rows;
    }
    CHECK(error.status == GBT_OK && rows == ROWS);
    gbt_table_reader_free(reader);
    gbt_model_free(model);
    fclose(file);
}

static void columns_take_roles(void) {
    const gbt_role roles[] = {GBT_ROLE_LABEL,   GBT_ROLE_LABEL_UPPER, GBT_ROLE_WEIGHT,
                              GBT_ROLE_QUERY,   GBT_ROLE_MARGIN,      GBT_ROLE_IGNORED,
                              GBT_ROLE_NUMERIC, GBT_ROLE_CATEGORICAL};
    const char *const names[] = {"a", "b", "c", "d", "e", "f*", "6", "-1"};
    gbt_column_role given[8];
    for (size_t i = 0; i < 8; i++) {
        given[i] = (gbt_column_role){.column = names[i], .role = roles[i]};
    }
    gbt_table *table = table_of("a,b,c,d,e,far,g,h\n1,2,3,4,5,6,word,8\n1,2,3,4,5,6,7,8\n",
                                (gbt_table_options){.roles = given, .role_count = 8});
    gbt_table_contents got = gbt_table_describe(table);
    CHECK(got.labels[0] == 1 && got.options.label_upper[0] == 2 && got.options.weights[0] == 3);
    CHECK(got.options.query_ids && got.options.base_margin[0] == 5 && got.ignored_columns == 1);
    CHECK(got.x.columns == 2 && got.missing_cells == 1 && got.unknown_cells == 1);
    CHECK(got.first_unknown_feature == 0);
    CHECK(is(got.options.features[1].categories[0], "8") && !got.row_names);
    gbt_table_free(table);
}

static void options_say_how_a_text_is_written(void) {
    const char *const missing[] = {"-"};
    gbt_table_format format = GBT_TABLE_CSV;
    gbt_header header = GBT_HEADER_PRESENT;
    gbt_table_options options = {.format = format,
                                 .separator = ';',
                                 .decimal_mark = ',',
                                 .header = header,
                                 .skip_lines = 1,
                                 .missing = missing,
                                 .missing_count = 1,
                                 .skip_unlabelled = 1,
                                 .skip_bad_rows = 1,
                                 .nthread = 2,
                                 .jobs = &in_turn,
                                 .allocator = NULL};
    gbt_table *table = table_of("made today\nsize;label\n1,5;2\n3;-\n4\n", options);
    gbt_table_contents got = gbt_table_describe(table);
    CHECK(got.x.rows == 1 && *(const float *)got.x.values == 1.5f);
    CHECK(got.unlabelled_rows == 1 && got.bad_rows == 1 && got.title_lines == 0);
    CHECK(got.blank_rows == 0);
    gbt_table_free(table);

    table = table_of("1 0:2\n3 4:5\n", (gbt_table_options){.format = GBT_TABLE_LIBSVM});
    CHECK(gbt_table_describe(table).x.layout == GBT_LAYOUT_CSR);
    gbt_table_free(table);

    table = table_of(
        sample_csv,
        (gbt_table_options){.format = GBT_TABLE_AUTO, .header = GBT_HEADER_AUTO, .survey_only = 1});
    CHECK(gbt_table_describe(table).surveyed_rows == ROWS);
    gbt_table_free(table);
}

static void a_table_is_read_like_another(void) {
    gbt_data_options described = {.features = features};
    gbt_table *like = gbt_table_create_empty(COLUMNS, &described, &error);
    gbt_table_options options = {.like = like, .header = GBT_HEADER_ABSENT, .features_only = 1};
    gbt_table *table = table_of("2,red\n", options);
    CHECK(same_floats(gbt_table_describe(table).x.values, cells + 2, COLUMNS));
    gbt_table_free(table);
    gbt_table_free(like);
}

static void unseen_categories_and_na_have_options(void) {
    gbt_table *like = table_of("a,label\nNA,1\nDE,2\n", (gbt_table_options){.keep_na = 1});
    CHECK(is(gbt_table_describe(like).options.features[0].categories[1], "NA"));
    gbt_table_options options = {.like = like, .features_only = 1, .allow_unseen = 1};
    gbt_table *table = table_of("a\nFR\nIT\nUS\nNA\n", options);
    CHECK(gbt_table_describe(table).unknown_cells == 3);
    gbt_table_free(table);
    gbt_table_free(like);
}

static void a_remembered_margin_can_be_done_without(void) {
    gbt_column_role margin = {"m", GBT_ROLE_MARGIN};
    gbt_table *like =
        table_of("a,m,label\n1,2,3\n", (gbt_table_options){.roles = &margin, .role_count = 1});
    for (int without = 0; without < 2; without++) {
        gbt_table_options options = {.like = like, .features_only = 1, .no_margin = without};
        gbt_table *table = table_of("a,m\n4,5\n", options);
        const float *margins = gbt_table_describe(table).options.base_margin;
        CHECK(without ? !margins : margins && margins[0] == 5);
        gbt_table_free(table);
    }
    gbt_table_free(like);
}

static void a_column_of_ids_is_found_and_left_out(void) {
    char text[1024] = "who,a,label\n";
    for (int row = 0; row < 60; row++) {
        snprintf(text + strlen(text), 16, "id%d,1,0\n", row);
    }
    gbt_table *table = table_of(text, (gbt_table_options){0});
    gbt_table_contents got = gbt_table_describe(table);
    unsigned char is_id[2];
    CHECK(gbt_find_id_columns(got.options.features, got.string_cells, 2, is_id) == 1 && is_id[0]);
    gbt_table_free(table);
    table = table_of(text, (gbt_table_options){.drop_id_columns = 1});
    got = gbt_table_describe(table);
    CHECK(got.x.columns == 1 && got.id_column_count == 1 && is(got.id_columns[0], "who"));
    gbt_table_free(table);
}

static void numbers_as_categories_go_by_value(void) {
    const char *names[] = {"100", "20", "5"};
    gbt_sort_categories(names, 3);
    CHECK(is(names[0], "5") && is(names[1], "20") && is(names[2], "100"));
}

/* The two structs of Arrow's C data interface, which the user's Arrow library declares. */
struct ArrowSchema {
    const char *format, *name, *metadata;
    int64_t flags, n_children;
    struct ArrowSchema **children, *dictionary;
    void (*release)(struct ArrowSchema *);
    void *private_data;
};

struct ArrowArray {
    int64_t length, null_count, offset, n_buffers, n_children;
    const void **buffers;
    struct ArrowArray **children, *dictionary;
    void (*release)(struct ArrowArray *);
    void *private_data;
};

static void release_schema(struct ArrowSchema *schema) {
    schema->release = NULL;
}

static void release_array(struct ArrowArray *array) {
    array->release = NULL;
}

static void a_table_comes_from_arrow(void) {
    struct ArrowSchema size = {.format = "f", .name = "size"};
    struct ArrowSchema label = {.format = "f", .name = "label"};
    struct ArrowSchema schema = {.format = "+s",
                                 .n_children = 2,
                                 .release = release_schema,
                                 .children = (struct ArrowSchema *[]){&size, &label}};
    struct ArrowArray column = {
        .length = ROWS, .n_buffers = 2, .buffers = (const void *[]){NULL, prices}};
    struct ArrowArray batch = {.length = ROWS,
                               .n_children = 2,
                               .release = release_array,
                               .children = (struct ArrowArray *[]){&column, &column}};
    gbt_table *table = gbt_table_from_arrow(&schema, &batch, 1, NULL, &error);
    gbt_matrix x = gbt_table_describe(table).x;
    gbt_model *model = train_on(gbt_data_from_table(table, &error), stump_params());
    CHECK(x.layout == GBT_LAYOUT_ARROW && predicts_prices(model, x));
    gbt_model_free(model);
    gbt_table_free(table);
}

static void run_table_tests(void) {
    RUN(a_file_and_a_stream_train_the_stump);
    RUN(a_reader_gives_the_rows_as_a_model_codes_them);
    RUN(columns_take_roles);
    RUN(options_say_how_a_text_is_written);
    RUN(a_table_is_read_like_another);
    RUN(a_table_comes_from_arrow);
    RUN(unseen_categories_and_na_have_options);
    RUN(a_remembered_margin_can_be_done_without);
    RUN(a_column_of_ids_is_found_and_left_out);
    RUN(numbers_as_categories_go_by_value);
}
