/* Finds what the caller left automatic of a CSV file's layout: its separator, title and header. */

/* Its declarations would pass for a title, or for rows. Its comments start with %. */
static gbt_status gbti_refuse_arff(gbti_record text, gbt_error *error) {
    gbti_bytes word = {"%", 1};
    while (text.begin < text.end && (word.length == 0 || word.start[0] == '%')) {
        const char *end = (const char *)memchr(text.begin, '\n', (size_t)(text.end - text.begin));
        gbti_bytes line = gbti_bytes_between(text.begin, end);
        gbti_take_token(&line, &word);
        text.begin = end + 1;
    }
    if (gbti_is_word(word, "@relation")) {
        return gbti_fail(error, GBT_ERROR_FORMAT,
                         "the file is ARFF, Weka's format; save it as CSV");
    }
    return GBT_OK;
}

/* Reads on until the window holds enough rows to judge by, and chooses their separator. */
static gbt_status gbti_sample_csv(gbti_csv_head *head, size_t first_line) {
    gbti_input *input = &head->loader->input;
    for (;;) {
        head->text = gbti_lines_in_window(input, first_line);
        GBTI_TRY(gbti_refuse_arff(head->text, input->error));
        gbti_choose_separator(head);
        size_t size = input->end - input->begin;
        if (input->ended || head->row_count >= GBTI_SEPARATOR_ROWS ||
            (head->row_count > 1 && size > GBTI_LONGEST_FIELD)) {
            break;
        }
        GBTI_TRY(gbti_input_continue(input, first_line + head->row_count));
    }
    if (head->row_count > 0) {
        GBTI_TRY(gbti_choose_spaces(head));
    }
    if (head->row_count == 0) {
        gbti_record text = head->text;
        bool quoted = memchr(text.begin, '"', (size_t)(text.end - text.begin)) != NULL;
        return gbti_fail(input->error, GBT_ERROR_DATA, "the file %s",
                         quoted ? "has no whole row; is a quote not closed?" : "is empty");
    }
    return GBT_OK;
}

/* R writes no name above its row names. Spreadsheets write empty columns after the last. */
static void gbti_count_named_columns(const gbti_csv_head *head, size_t top,
                                     gbti_csv_layout *layout) {
    gbti_row_shape header = gbti_measure_head_row(head, top);
    size_t reach = header.reach;
    size_t longer_rows = 0;
    size_t end = gbti_min(head->row_count, top + GBTI_SEPARATOR_ROWS);
    for (size_t row = top + 1; row < end; row++) {
        gbti_row_shape shape = gbti_measure_head_row(head, row);
        reach = gbti_max(reach, shape.reach);
        longer_rows += shape.fields == header.fields + 1;
    }
    layout->row_names = reach == header.fields + 1 && 2 * longer_rows >= end - top;
    layout->column_count = gbti_min(reach, header.fields + layout->row_names);
}

/* In an aligned table, pandas prints the name of its index alone on the line under the header. That
 * is no row of missing values, for which it would print NaN. */
static bool gbti_is_index_name(const gbti_csv_head *head, const gbti_csv_layout *layout,
                               size_t row) {
    gbti_record header = layout->header;
    gbti_field corner = {{"", 0}, false};
    gbti_take_field(&header, layout->separator, &corner);
    bool has_index = layout->row_names || corner.text.length == 0;
    return layout->gutters.count > 0 && has_index && row < head->row_count &&
           gbti_measure_head_row(head, row).reach == 1;
}

static void gbti_use_header(gbti_csv_head *head, size_t top, gbti_csv_layout *layout) {
    layout->header = head->rows[top];
    gbti_count_named_columns(head, top, layout);
    head->first_data_row = top + 1 + gbti_is_index_name(head, layout, top + 1);
    gbti_record skipped;
    while (layout->data.begin < head->rows[head->first_data_row - 1].end) {
        gbti_take_record(&layout->data, layout->separator, &skipped);
    }
}

static gbt_status gbti_sniff_layout(gbti_csv_head *head, size_t first_line,
                                    gbti_csv_layout *layout) {
    gbti_loader *loader = head->loader;
    GBTI_TRY(gbti_sample_csv(head, first_line));
    memset(layout, 0, sizeof *layout);
    layout->separator = head->separator;
    layout->gutters = head->gutters;
    layout->column_count = head->width;
    layout->data = head->text;

    GBTI_TRY(gbti_check_column_count(head->width, loader->error));
    GBTI_TRY(GBTI_CALLOC(head->scratch, head->kinds, head->width, loader->error));
    GBTI_TRY(gbti_expect_names(head));
    gbt_header header = loader->options.header;
    layout->title_lines = header == GBT_HEADER_ABSENT ? 0 : gbti_count_title_rows(head);
    bool present = header == GBT_HEADER_PRESENT;
    if (header == GBT_HEADER_AUTO) {
        GBTI_TRY(gbti_detect_header(head, layout->title_lines, &present));
    }
    if (present) {
        gbti_use_header(head, layout->title_lines, layout);
    }
    return GBT_OK;
}
