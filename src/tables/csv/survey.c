/* Works out a CSV file's form from its first rows, and creates its columns. */

/* R writes no name above its row names. Spreadsheets write empty columns after the last. */
static gbt_status gbti_create_named_columns(gbti_csv_head *head, size_t top) {
    gbti_row_shape header = gbti_measure_head_row(head, top);
    size_t reach = header.reach;
    size_t longer_rows = 0;
    size_t end = gbti_min(head->row_count, top + GBTI_SEPARATOR_ROWS);
    for (size_t row = top + 1; row < end; row++) {
        gbti_row_shape shape = gbti_measure_head_row(head, row);
        reach = gbti_max(reach, shape.reach);
        longer_rows += shape.fields == header.fields + 1;
    }
    size_t unnamed = reach == header.fields + 1 && 2 * longer_rows >= end - top;
    GBTI_TRY(gbti_create_columns(head->loader, gbti_min(reach, header.fields + unnamed)));
    return gbti_read_column_names(head->loader, head->rows[top], head->separator, unnamed);
}

/* pandas prints the name of its index on a line of its own, where it would print NaN for a missing
 * value. */
static bool gbti_is_index_name(const gbti_csv_head *head, size_t row) {
    const gbti_loader *loader = head->loader;
    return loader->input.gutters.count > 0 && loader->notes.row_names && row < head->row_count &&
           gbti_measure_head_row(head, row).reach == 1;
}

/* Creates the loader's columns, and moves `text` past any title and header. */
static gbt_status gbti_survey_rows(gbti_csv_head *head, gbti_record *text) {
    gbti_loader *loader = head->loader;
    gbt_header header = loader->options.header;
    GBTI_TRY(gbti_check_column_count(head->width, loader->error));
    GBTI_TRY(GBTI_CALLOC(&loader->heap, head->kinds, head->width, loader->error));
    GBTI_TRY(gbti_expect_names(head));
    size_t top = header == GBT_HEADER_ABSENT ? 0 : gbti_count_title_rows(head);
    bool present = header == GBT_HEADER_PRESENT;
    if (header == GBT_HEADER_AUTO) {
        GBTI_TRY(gbti_detect_header(head, top, &present));
    }
    GBTI_TRY(present ? gbti_create_named_columns(head, top)
                     : gbti_create_columns(loader, head->width));
    size_t first = present ? top + 1 + gbti_is_index_name(head, top + 1) : 0;
    gbti_record record;
    while (first > 0 && text->begin < head->rows[first - 1].end) {
        gbti_take_record(text, head->separator, &record);
    }
    loader->notes.title_lines = top;
    gbti_count_kinds_in_rows(head, first, head->row_count, loader->decimal_mark);
    gbti_choose_readings(head);
    GBTI_TRY(gbti_assign_columns(loader));
    if (!loader->decimal_mark) {
        GBTI_TRY(gbti_choose_decimal_mark(head));
    }
    gbti_free(&loader->heap, head->kinds);
    return GBT_OK;
}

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

/* Reads on until the window holds enough rows to judge by. `text` gets what follows the header. */
static gbt_status gbti_survey_csv(gbti_loader *loader, gbti_record *text, char *separator) {
    gbti_input *input = &loader->input;
    gbti_csv_head *head = GBTI_NEW_ZEROED(&loader->heap, gbti_csv_head, 1);
    if (!head) {
        return gbti_out_of_memory(&loader->heap, loader->error);
    }
    head->loader = loader;
    for (;;) {
        *text = gbti_lines_in_window(input, text->line);
        head->text = *text;
        GBTI_TRY(gbti_refuse_arff(*text, loader->error));
        gbti_choose_separator(head);
        size_t size = input->end - input->begin;
        if (input->ended || head->row_count >= GBTI_SEPARATOR_ROWS ||
            (head->row_count > 1 && size > GBTI_LONGEST_FIELD)) {
            break;
        }
        GBTI_TRY(gbti_input_continue(input, text->line + head->row_count));
    }
    if (head->row_count > 0) {
        GBTI_TRY(gbti_choose_spaces(head));
    }
    *separator = head->separator;
    if (head->row_count == 0) {
        bool quoted = memchr(text->begin, '"', (size_t)(text->end - text->begin)) != NULL;
        return gbti_fail(loader->error, GBT_ERROR_DATA, "the file %s",
                         quoted ? "has no whole row; is a quote not closed?" : "is empty");
    }
    return gbti_survey_rows(head, text);
}
