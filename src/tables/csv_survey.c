/* Works out a CSV file's form from its first rows: any title, the header, the decimal mark, and
 * which columns hold figures. */

/* Counts the kinds of value in each column, over the rows from `first` on. */
static void gbti_count_kinds_in_rows(gbti_csv_head *head, size_t first, size_t end,
                                     char decimal_mark) {
    memset(head->kinds, 0, head->width * sizeof *head->kinds);
    for (size_t row = first; row < gbti_min(end, head->row_count); row++) {
        gbti_record rest = head->rows[row];
        gbti_field field;
        for (size_t i = 0; i < head->width && gbti_take_field(&rest, head->separator, &field);
             i++) {
            float value = 0;
            if (!gbti_is_gap(head->loader, field.text)) {
                head->kinds[i].of[gbti_read_value(field.text, decimal_mark, &value)]++;
            }
            gbti_take_digits(&field.text);
            head->kinds[i].beyond_digits += field.text.length > 0;
        }
    }
}

GBTI_COLD
static gbt_status gbti_expect_names(gbti_csv_head *head) {
    gbti_loader *loader = head->loader;
    const gbti_schema *known = gbti_known_names(loader);
    gbti_heap *heap = &loader->heap;
    for (size_t i = 0; i < loader->options.role_count; i++) {
        const char *name = loader->options.roles[i].column;
        if (gbti_column_at_position(name, head->width) == GBTI_NO_COLUMN) {
            GBTI_TRY(gbti_add_words(heap, &head->expected, &name, 1, loader->error));
        }
    }
    for (size_t i = 0; known && i < known->feature_count; i++) {
        GBTI_TRY(gbti_add_words(heap, &head->expected, &known->features[i].name, 1, loader->error));
    }
    return GBT_OK;
}

/* What speaks for and against one row being the header. */
typedef struct gbti_header_signs {
    size_t expected;      /* words that the caller has named */
    size_t numbered;      /* figures that the caller has named */
    size_t above_figures; /* words at the top of a column of figures or truths */
    size_t figures;
    size_t counting; /* cells that hold their own position, as pandas names columns */
    size_t fields;
    bool sure; /* that it is the header */
} gbti_header_signs;

GBTI_COLD
static gbti_header_signs gbti_read_header_signs(gbti_csv_head *head, size_t row) {
    gbti_header_signs signs = {0, 0, 0, 0, 0, 0, false};
    gbti_count_kinds_in_rows(head, row + 1, row + GBTI_SEPARATOR_ROWS, 0);
    gbti_record rest = head->rows[row];
    gbti_field field;
    for (; gbti_take_field(&rest, head->separator, &field); signs.fields++) {
        float value = 0;
        gbti_cell_kind kind = gbti_read_value(field.text, 0, &value);
        bool expected = gbti_is_word(field.text, "label") ||
                        gbti_find_word(&head->expected, field.text) != GBTI_NO_WORD;
        if (kind == GBTI_CELL_WORD) {
            const gbti_kind_counts *below = &head->kinds[gbti_min(signs.fields, head->width - 1)];
            signs.expected += expected;
            signs.above_figures +=
                gbti_figures_among(below) + below->of[GBTI_CELL_TRUTH] > below->of[GBTI_CELL_WORD];
        } else if (kind != GBTI_CELL_GAP) {
            signs.numbered += expected;
            signs.figures++;
            signs.counting += value == (float)(uint32_t)signs.fields;
        }
    }
    signs.sure = signs.expected > 0 || 2 * signs.numbered > signs.fields ||
                 signs.above_figures > signs.figures;
    return signs;
}

/* A title is any lines above a header that has more cells filled than each of them. */
GBTI_COLD
static size_t gbti_count_title_rows(gbti_csv_head *head) {
    size_t top = 0;
    size_t fullest = 0;
    for (size_t row = 0; row < gbti_min(head->row_count, GBTI_SEPARATOR_ROWS / 2); row++) {
        gbti_row_shape shape = gbti_measure_head_row(head, row);
        if (row > 0 && shape.filled > fullest && 2 * shape.figures < shape.filled + 2 &&
            gbti_read_header_signs(head, row).sure) {
            top = row;
        }
        /* A sentence may hold any number of commas, and a comment as many as the header. */
        const char *start = head->rows[row].begin;
        if (shape.reach <= head->width && !(start[0] == '#' && start[1] == ' ')) {
            fullest = gbti_max(fullest, shape.filled);
        }
        if (fullest == head->width) {
            break;
        }
    }
    return top;
}

/* In a file of words alone, a row is data if most of its cells come again below it. */
static bool gbti_row_recurs(gbti_csv_head *head, size_t top) {
    gbti_record cursors[GBTI_SEPARATOR_ROWS];
    size_t count = gbti_min(head->row_count - top, GBTI_SEPARATOR_ROWS);
    memcpy(cursors, head->rows + top, count * sizeof *cursors);
    size_t recurring = 0;
    gbti_field first;
    while (gbti_take_field(&cursors[0], head->separator, &first)) {
        bool recurs = false;
        for (size_t i = 1; i < count; i++) {
            gbti_field other;
            if (gbti_take_field(&cursors[i], head->separator, &other)) {
                recurs = recurs || gbti_same_bytes(first.text, other.text);
            }
        }
        recurring += recurs;
    }
    return 2 * recurring > head->width;
}

GBTI_COLD
static gbt_status gbti_detect_header(gbti_csv_head *head, size_t top, bool *present) {
    gbti_header_signs signs = gbti_read_header_signs(head, top);
    *present = signs.sure;
    if (*present) {
        return GBT_OK;
    }
    /* A header would have shown one of a known schema's names. */
    bool stray_words = signs.above_figures > 0 && !gbti_known_names(head->loader);
    if (signs.figures == 0) {
        *present = !gbti_row_recurs(head, top);
    } else if (stray_words || signs.numbered > 0 ||
               (signs.counting == signs.fields && signs.fields > 2)) {
        return gbti_fail(head->loader->error, GBT_ERROR_DATA,
                         "line %zu could be a header or data; say --header or --no-header",
                         head->rows[top].line);
    }
    return GBT_OK;
}

/* The figures in those columns that have more figures than words, under one decimal mark. */
GBTI_COLD
static size_t gbti_count_figures(gbti_csv_head *head, size_t first, char decimal_mark) {
    size_t figures = 0;
    gbti_count_kinds_in_rows(head, first, head->row_count, decimal_mark);
    for (size_t i = 0; i < head->width; i++) {
        const gbti_kind_counts *kinds = &head->kinds[i];
        figures += gbti_reading_for(kinds) == GBTI_READ_NEW_WORDS ? 0 : gbti_figures_among(kinds);
    }
    return figures;
}

/* The mark is the one under which more can be read. Between commas it is a point unless shown. */
GBTI_COLD
static char gbti_choose_decimal_mark(gbti_csv_head *head, size_t first) {
    size_t with_point = gbti_count_figures(head, first, '.');
    size_t with_comma = gbti_count_figures(head, first, ',');
    if (with_point != with_comma) {
        return with_point > with_comma ? '.' : ',';
    }
    return head->separator == ',' ? '.' : '\0';
}

GBTI_COLD
static gbt_status gbti_read_column_names(gbti_csv_head *head, gbti_record header, size_t first) {
    gbti_loader *loader = head->loader;
    loader->line = header.line;
    for (size_t i = 0; i < loader->column_count; i++) {
        gbti_field field = {{"", 0}, false};
        char stand_in[32];
        if (i >= first) {
            gbti_take_field(&header, head->separator, &field);
        }
        GBTI_TRY(gbti_decode_field(loader, &field));
        const char *name = field.text.start;
        if (!*name) {
            gbti_format(stand_in, sizeof stand_in, "unnamed_%zu", i);
            name = stand_in;
            loader->notes.row_names |= i == 0;
        }
        loader->columns[i].name = gbti_copy_text(&loader->heap, name);
        if (!loader->columns[i].name) {
            return gbti_out_of_memory(&loader->heap, loader->error);
        }
    }
    if (loader->notes.row_names) {
        loader->columns[0].part = GBTI_PART_NONE;
    }
    return GBT_OK;
}

/* R writes no name above its row names. Spreadsheets write empty columns after the last. */
GBTI_COLD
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
    return gbti_read_column_names(head, head->rows[top], unnamed);
}

GBTI_COLD
static void gbti_choose_readings(gbti_csv_head *head, size_t first) {
    gbti_loader *loader = head->loader;
    if (!loader->decimal_mark) {
        loader->decimal_mark = gbti_choose_decimal_mark(head, first);
    }
    gbti_count_kinds_in_rows(head, first, head->row_count, loader->decimal_mark);
    for (size_t i = 0; i < loader->column_count; i++) {
        gbti_table_column *column = &loader->columns[i];
        column->reading = GBTI_READ_NEW_WORDS;
        if (i < head->width) {
            column->reading = gbti_reading_for(&head->kinds[i]);
            column->likely_whole = 8 * head->kinds[i].beyond_digits < head->row_count;
        }
    }
}

/* Creates the loader's columns, and moves `text` past any title and header. */
GBTI_COLD
static gbt_status gbti_survey_rows(gbti_csv_head *head, gbti_record *text) {
    gbti_loader *loader = head->loader;
    gbt_header header = loader->options.header;
    GBTI_TRY(gbti_check_column_count(head->width, loader->error));
    GBTI_TRY(GBTI_TAKE(&loader->heap, head->kinds, head->width, loader->error));
    GBTI_TRY(gbti_expect_names(head));
    size_t top = header == GBT_HEADER_ABSENT ? 0 : gbti_count_title_rows(head);
    bool present = header == GBT_HEADER_PRESENT;
    if (header == GBT_HEADER_AUTO) {
        GBTI_TRY(gbti_detect_header(head, top, &present));
    }
    if (present) {
        GBTI_TRY(gbti_create_named_columns(head, top));
        gbti_record record;
        while (text->begin < head->rows[top].end) {
            gbti_take_record(text, head->separator, &record);
        }
    } else {
        GBTI_TRY(gbti_create_columns(loader, head->width));
    }
    loader->notes.title_lines = top;
    gbti_choose_readings(head, top + present);
    gbti_free(&loader->heap, head->kinds);
    return gbti_assign_columns(loader);
}

/* Reads on until the window holds enough rows to judge by. `text` gets what follows the header. */
GBTI_COLD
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
        gbti_choose_separator(head);
        size_t size = input->end - input->begin;
        if (input->ended || head->row_count >= GBTI_SEPARATOR_ROWS ||
            (head->row_count > 1 && size > GBTI_LONGEST_FIELD)) {
            break;
        }
        GBTI_TRY(gbti_input_continue(input, text->line + head->row_count));
    }
    *separator = head->separator;
    if (head->row_count == 0) {
        bool quoted = memchr(text->begin, '"', (size_t)(text->end - text->begin)) != NULL;
        return gbti_fail(loader->error, GBT_ERROR_DATA, "the file %s",
                         quoted ? "has no whole row; is a quote not closed?" : "is empty");
    }
    return gbti_survey_rows(head, text);
}
