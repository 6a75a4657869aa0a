/* Failed allocations and reads in each reader. */

typedef struct swept_input {
    gbti_bytes bytes;
    gbt_table_options options;
} swept_input;

static ptrdiff_t read_or_fail(void *rest, void *buffer, size_t size) {
    return fault_strikes(FAULT_READ) ? -1 : gbti_read_from_memory(rest, buffer, gbti_min(size, 40));
}

static void note_table(const gbt_table *table) {
    const gbt_error fine = {GBT_OK, ""};
    render_table(table, &fine);
    note_result(rendering, strlen(rendering));
}

static gbt_table *load_through_faults(gbti_bytes bytes, const gbt_table_options *options) {
    gbt_error error;
    gbt_table *table;
    do {
        gbti_bytes rest = bytes;
        table = gbt_table_load_stream((gbt_byte_stream){read_or_fail, &rest, 0}, options, &error);
    } while (must_retry(&error));
    note_table(table);
    return table;
}

/* A reader that has failed stays so, and the caller begins again with another. */
static size_t count_rows_in_batches(gbti_bytes bytes, const gbt_table_options *options,
                                    gbt_error *error) {
    gbt_byte_stream stream = {read_or_fail, &bytes, 0};
    gbt_table_reader *reader = gbt_table_reader_create(stream, options, error);
    size_t rows = 0;
    for (const gbt_table *batch; reader && (batch = gbt_table_reader_next(reader, error));) {
        rows += gbt_table_describe(batch).x.rows;
    }
    gbt_status status = error->status;
    CHECK(!reader || (!gbt_table_reader_next(reader, error) && error->status == status));
    gbt_table_reader_free(reader);
    return rows;
}

/* Loads a table, makes data of it, and reads it again like the first, whole and in batches. */
static void read_in_each_way(const void *context) {
    const swept_input *input = context;
    gbt_table_options options = input->options;
    options.allocator = faulty_allocator();
    options.nthread = 1;
    gbt_table *table = load_through_faults(input->bytes, &options);
    gbt_table_contents contents = gbt_table_describe(table);
    gbt_error error;
    do {
        gbt_data_free(gbt_data_from_table(table, &error));
    } while (must_retry(&error));
    gbt_table *empty;
    do {
        empty = gbt_table_create_empty(contents.x.columns, &contents.options, &error);
    } while (must_retry(&error));
    options.like = empty;
    gbt_table_free(load_through_faults(input->bytes, &options));
    size_t rows;
    do {
        rows = count_rows_in_batches(input->bytes, &options, &error);
    } while (must_retry(&error));
    CHECK(rows == contents.x.rows);
    gbt_table_free(empty);
    gbt_table_free(table);
}

static void sweep_input(gbti_bytes bytes, gbt_table_options options, const char *title) {
    swept_input input = {bytes, options};
    sweep(FAULT_ALLOCATION, read_in_each_way, &input, title);
    sweep(FAULT_READ, read_in_each_way, &input, title);
}

/* The head, and then a line for each number below 30. */
static gbti_bytes numbered_lines(const char *head, const char *line_start) {
    static char text[2048];
    size_t size = (size_t)snprintf(text, sizeof text, "%s", head);
    for (int row = 0; row < 30; row++) {
        size += (size_t)snprintf(text + size, sizeof text - size, "%s%d\n", line_start, row);
    }
    return gbti_bytes_of(text);
}

static void csv_survives_each_injected_failure(void) {
    const char *head = "Title\nn;w;q;when;label;town\nNA;1;1;;no;\"K\xf6ln \"\"am\"\" Rhein\"\n";
    sweep_input(numbered_lines(head, "1,5;2;7;2020-01-02;yes;town"),
                ROLES({"w", GBT_ROLE_WEIGHT}, {"q", GBT_ROLE_IGNORED}), "CSV");
    sweep_input(numbered_lines("", "1,2,3,4,"),
                ROLES({"0", GBT_ROLE_LABEL}, {"1", GBT_ROLE_LABEL_UPPER}, {"2", GBT_ROLE_QUERY},
                      {"3", GBT_ROLE_MARGIN}, {"4", GBT_ROLE_CATEGORICAL}),
                "CSV without a header");
    gbti_bytes narrow = numbered_lines("label,a\n", "1,");
    char wide[1024] = "\xff\xfe";
    for (size_t i = 0; i < narrow.length; i++) {
        wide[2 + 2 * i] = narrow.start[i];
    }
    sweep_input((gbti_bytes){wide, 2 + 2 * narrow.length}, (gbt_table_options){0}, "UTF-16");
}

static void libsvm_survives_each_injected_failure(void) {
    sweep_input(numbered_lines("1:2 qid:1 1:1 2:2\n", "0 qid:2 1:1 3:"), (gbt_table_options){0},
                "LIBSVM");
}

static void npy_survives_each_injected_failure(void) {
    const char *items = numbered_lines("", "12345").start;
    gbti_bytes file = {npy_file, make_npy("|u1", "False", "(50, 3)", items, 150)};
    sweep_input(file, ROLES({"-1", GBT_ROLE_LABEL}), ".npy by rows");
    file.length = make_npy("|u1", "True", "(50, 3)", items, 150);
    sweep_input(file, ROLES({"-1", GBT_ROLE_LABEL}), ".npy by columns");
}

static void load_arrow_twice(const void *sample) {
    gbt_table *tables[2] = {NULL, NULL};
    for (size_t i = 0; i < 2; i++) {
        gbt_table_options options = {.like = tables[0], .allocator = faulty_allocator()};
        gbt_error error;
        do {
            tables[i] = load_arrow(sample, options, &error);
        } while (must_retry(&error));
        note_table(tables[i]);
    }
    gbt_table_free(tables[1]);
    gbt_table_free(tables[0]);
}

static void arrow_survives_each_failed_allocation(void) {
    arrow_sample sample;
    make_arrow_sample(&sample);
    sweep(FAULT_ALLOCATION, load_arrow_twice, &sample, "Arrow");
}
