/* Finds what the caller left automatic of a CSV file's layout: its separator, title and header. */

/* ARFF's declarations would pass for a title, or for rows. Its comments start with %. */
static gbt_status gbti_refuse_arff(gbti_record text, gbt_error *error) {
    gbti_bytes token = {"%", 1};
    while (text.begin < text.end && (token.length == 0 || token.start[0] == '%')) {
        const char *end = (const char *)memchr(text.begin, '\n', (size_t)(text.end - text.begin));
        gbti_bytes line = gbti_bytes_between(text.begin, end);
        gbti_take_token(&line, &token);
        text.begin = end + 1;
    }
    if (gbti_lowercase_equals(token, "@relation")) {
        return gbti_fail(error, GBT_ERROR_FORMAT,
                         "the file is ARFF, Weka's format; save it as CSV");
    }
    return GBT_OK;
}

/* Reads on until the window holds enough rows to judge by, and chooses their separator. */
static gbt_status gbti_sample_csv(gbti_csv_sample *sample, size_t first_line) {
    gbti_input *input = &sample->loader->input;
    for (;;) {
        sample->text = gbti_lines_in_window(input, first_line);
        GBTI_TRY(gbti_refuse_arff(sample->text, input->error));
        gbti_choose_separator(sample);
        size_t size = input->end - input->begin;
        if (input->ended || sample->row_count >= GBTI_SEPARATOR_ROWS ||
            (sample->row_count > 1 && size > GBTI_MAX_FIELD_LENGTH)) {
            break;
        }
        GBTI_TRY(gbti_input_continue(input, first_line + sample->row_count));
    }
    if (sample->row_count > 0) {
        GBTI_TRY(gbti_choose_spaces(sample));
    }
    if (sample->row_count == 0) {
        gbti_record text = sample->text;
        bool quoted = memchr(text.begin, '"', (size_t)(text.end - text.begin)) != NULL;
        return gbti_fail(input->error, GBT_ERROR_DATA, "the file %s",
                         quoted ? "has no whole row; is a quote not closed?" : "is empty");
    }
    return GBT_OK;
}

/* R writes no name above its row names. Spreadsheets write empty columns after the last. */
static void gbti_count_named_columns(const gbti_csv_sample *sample, size_t top,
                                     gbti_csv_layout *layout) {
    gbti_row_shape header = gbti_measure_sample_row(sample, top);
    size_t reach = header.reach;
    size_t longer_rows = 0;
    size_t end = gbti_min(sample->row_count, top + GBTI_SEPARATOR_ROWS);
    for (size_t row = top + 1; row < end; row++) {
        gbti_row_shape shape = gbti_measure_sample_row(sample, row);
        reach = gbti_max(reach, shape.reach);
        longer_rows += shape.fields == header.fields + 1;
    }
    layout->row_names = reach == header.fields + 1 && 2 * longer_rows >= end - top;
    layout->column_count = gbti_min(reach, header.fields + layout->row_names);
}

/* In an aligned table, pandas prints the name of its index alone on the line under the header. That
 * is no row of missing values, for which it would print NaN. */
static bool gbti_is_index_name(const gbti_csv_sample *sample, const gbti_csv_layout *layout,
                               size_t row) {
    gbti_record header = layout->header;
    gbti_field corner = {{"", 0}, false};
    gbti_take_field(&header, layout->separator, &corner);
    bool has_index = layout->row_names || corner.text.length == 0;
    return layout->gutters.count > 0 && has_index && row < sample->row_count &&
           gbti_measure_sample_row(sample, row).reach == 1;
}

static void gbti_use_header(gbti_csv_sample *sample, size_t top, gbti_csv_layout *layout) {
    layout->header = sample->rows[top];
    gbti_count_named_columns(sample, top, layout);
    sample->first_data_row = top + 1 + gbti_is_index_name(sample, layout, top + 1);
    gbti_record skipped;
    while (layout->data.begin < sample->rows[sample->first_data_row - 1].end) {
        gbti_take_record(&layout->data, layout->separator, &skipped);
    }
}

static gbt_status gbti_sniff_layout(gbti_csv_sample *sample, size_t first_line,
                                    gbti_csv_layout *layout) {
    gbti_loader *loader = sample->loader;
    GBTI_TRY(gbti_sample_csv(sample, first_line));
    memset(layout, 0, sizeof *layout);
    layout->separator = sample->separator;
    layout->gutters = sample->gutters;
    layout->column_count = sample->width;
    layout->data = sample->text;

    GBTI_TRY(gbti_check_column_count(sample->width, loader->error));
    GBTI_TRY(GBTI_CALLOC(sample->scratch, sample->counts, sample->width, loader->error));
    GBTI_TRY(gbti_expect_names(sample));
    gbt_header header = loader->options.header;
    layout->title_lines = header == GBT_HEADER_ABSENT ? 0 : gbti_count_title_rows(sample);
    bool present = header == GBT_HEADER_PRESENT;
    if (header == GBT_HEADER_AUTO) {
        GBTI_TRY(gbti_detect_header(sample, layout->title_lines, &present));
    }
    if (present) {
        gbti_use_header(sample, layout->title_lines, layout);
    }
    return GBT_OK;
}
