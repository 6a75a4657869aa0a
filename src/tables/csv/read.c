/* Reads a CSV file of a given layout, a window at a time. Nothing here guesses: what the caller
 * left automatic, the pass in sniff/ has filled in. */

typedef struct gbti_csv_layout {
    char separator;
    gbti_gutters gutters; /* where blanks separate the columns; the separator is then a tab */
    size_t column_count;
    gbti_record header; /* its `begin` is null if there is none */
    size_t row_names;   /* 1 if the header has no field for the first column */
    size_t title_lines;
    gbti_record data; /* the lines of the window after the header */
} gbti_csv_layout;

/* A row of empty fields, such as ",,", is data if every column is a feature. In prediction, where
 * results must line up with rows, it is data if more data follows; so is an empty line in a file of
 * one column. */
static bool gbti_blank_record_is_data(gbti_csv *csv, const gbti_record *record) {
    bool empty = *gbti_skip_padding(record->begin, csv->separator) == '\n';
    bool fits = gbti_check_row_width(csv, record, NULL) == GBT_OK;
    if (fits && !empty && csv->keeps_bare_rows) {
        return true;
    }
    if (!fits || !csv->loader->options.features_only) {
        csv->blank_run++;
    } else if (csv->pending_rows++ == 0) {
        csv->pending_line = record->line;
    }
    return false;
}

/* Adds a row of data to the window's `count` rows, after any pending blank rows. */
static gbt_status gbti_add_csv_row(gbti_csv *csv, gbti_record record, size_t *count) {
    gbti_loader *loader = csv->loader;
    size_t width = loader->column_count;
    GBTI_TRY(GBTI_RESERVE(&loader->heap, csv->rows, *count + csv->pending_rows + 1, loader->error));
    if (csv->pending_rows > 0 && !csv->bare_row) {
        GBTI_TRY(GBTI_CALLOC(&loader->heap, csv->bare_row, width, loader->error));
        memset(csv->bare_row, csv->separator, width - 1);
        csv->bare_row[width - 1] = '\n';
    }
    for (; csv->pending_rows > 0; csv->pending_rows--) {
        gbti_record bare = {csv->bare_row, csv->bare_row + width, csv->pending_line++};
        csv->rows[(*count)++].record = bare;
    }
    csv->rows[(*count)++].record = record;
    loader->notes.blank_rows += csv->blank_run;
    csv->blank_run = 0;
    return GBT_OK;
}

static bool gbti_record_is_data(gbti_csv *csv, const gbti_record *record) {
    if (gbti_record_is_blank(record, csv->separator)) {
        return gbti_blank_record_is_data(csv, record);
    }
    bool bad =
        csv->loader->options.skip_bad_rows && gbti_check_row_width(csv, record, NULL) != GBT_OK;
    csv->loader->notes.bad_rows += bad;
    return !bad;
}

/* Reads the whole records of `text`, and moves it past them. Under `stop_at_totals` it stops before
 * a row that is named as totals, if no other row follows that in `text`. */
static gbt_status gbti_read_csv_rows(gbti_csv *csv, gbti_record *text, bool stop_at_totals) {
    gbti_loader *loader = csv->loader;
    size_t size = (size_t)(text->end - text->begin);
    size_t count = 0;
    gbti_record record;
    while (gbti_take_record(text, csv->separator, &record)) {
        if (stop_at_totals && gbti_is_named_as_totals(record, csv->separator) &&
            gbti_has_no_rows(*text, csv->separator)) {
            text->begin = record.begin;
            text->line = record.line;
            break;
        }
        if (!gbti_record_is_data(csv, &record)) {
            continue;
        }
        /* Memory is reserved by the header's width, so a row with fewer bytes than columns is
         * refused first. */
        if ((size_t)(record.end - record.begin) < loader->column_count) {
            return gbti_check_row_width(csv, &record, loader->error);
        }
        GBTI_TRY(gbti_add_csv_row(csv, record, &count));
    }
    GBTI_TRY(gbti_loader_extend(loader, count, GBTI_PARTS, csv->parts));
    gbti_parallel_for(&loader->pool, count, gbti_rows_per_task(count, size), gbti_try_rows, csv);
    for (size_t row = 0; row < count; row++) {
        if (csv->rows[row].deferred) {
            GBTI_TRY(gbti_read_row_serially(csv, row));
        }
    }
    bool sums = stop_at_totals && gbti_sums_each_window(loader);
    return sums ? gbti_add_to_totals(loader, &csv->totals, csv->parts, count) : GBT_OK;
}

/* Leaves out a last row of totals, except in prediction, where results must line up with rows. A
 * row that may be one stays in `text` until the input has ended. */
static gbt_status gbti_read_csv_window(gbti_csv *csv, gbti_record *text) {
    gbti_loader *loader = csv->loader;
    GBTI_TRY(gbti_read_csv_rows(csv, text, !loader->options.features_only));
    gbti_record rest = *text;
    gbti_record last;
    if (!loader->input.ended || !gbti_take_record(&rest, csv->separator, &last)) {
        return GBT_OK;
    }
    GBTI_TRY(gbti_sums_each_window(loader) ? GBT_OK : gbti_sum_buffered_rows(loader, &csv->totals));
    if (!gbti_holds_the_sums(loader, &csv->totals, last, csv->separator)) {
        return gbti_read_csv_rows(csv, text, false);
    }
    loader->notes.total_rows++;
    text->begin = text->end;
    return GBT_OK;
}

static gbt_status gbti_create_csv_columns(gbti_loader *loader, const gbti_csv_layout *layout) {
    loader->notes.title_lines = layout->title_lines;
    GBTI_TRY(gbti_create_columns(loader, layout->column_count));
    if (!layout->header.begin) {
        return GBT_OK;
    }
    return gbti_read_column_names(loader, layout->header, layout->separator, layout->row_names);
}

/* For a loader whose columns have their roles and types, and which has its decimal mark. */
static void gbti_start_csv(gbti_csv *csv, gbti_loader *loader, const gbti_csv_layout *layout) {
    csv->loader = loader;
    csv->text = layout->data;
    csv->separator = layout->separator;
    csv->gutters = layout->gutters;
    csv->plain_numbers = loader->points_are_decimal;
    csv->needs_postprocessing = loader->doubles || loader->missing_number_count > 0;
    csv->keeps_bare_rows = loader->widths[GBTI_PART_FEATURES] == loader->column_count;
}

static gbt_status gbti_advance_csv(gbti_loader *loader, void *reader) {
    gbti_csv *csv = (gbti_csv *)reader;
    gbti_input *input = &loader->input;
    if (csv->started) {
        size_t marked = (size_t)(csv->text.end - csv->text.begin);
        GBTI_TRY(gbti_read_rest_of_record(input, &csv->text));
        csv->text = gbti_lines_in_window(input, csv->text.line);
        gbti_mark_gutters(&csv->gutters, input->bytes + input->begin + marked, csv->text.end);
    }
    csv->started = true;
    GBTI_TRY(gbti_read_csv_window(csv, &csv->text));
    input->begin = (size_t)(csv->text.begin - input->bytes);
    loader->ended = input->ended && input->begin == input->end;
    return GBT_OK;
}
