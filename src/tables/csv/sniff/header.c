/* Finds the header of a CSV file, if it has one, and any title above it. */

static gbt_status gbti_expect_names(gbti_csv_head *head) {
    gbti_loader *loader = head->loader;
    const gbti_schema *known = gbti_known_names(loader);
    gbti_heap *heap = head->scratch;
    for (size_t i = 0; i < loader->options.role_count; i++) {
        const char *name = loader->options.roles[i].column;
        if (gbti_column_at_position(name, head->width) == GBTI_NO_COLUMN) {
            GBTI_TRY(gbti_add_words(heap, &head->expected, &name, 1, loader->error));
        }
    }
    for (size_t i = 0; i < loader->remembered.count; i++) {
        const char *name = loader->remembered.names[i];
        if (name && gbti_column_at_position(name, head->width) == GBTI_NO_COLUMN) {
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
    size_t above_figures; /* words or dates at the top of a column of numbers, times or truths */
    size_t figures;
    size_t fields;
    bool repeats; /* one of those figures, which a header would not */
    gbti_verdict by_numbers;
    bool sure; /* that it is the header */
} gbti_header_signs;

static void gbti_read_header_cell(gbti_csv_head *head, gbti_bytes text,
                                  const gbti_kind_counts *below, gbti_header_signs *signs) {
    float value = 0;
    gbti_cell_kind kind = gbti_read_value(text, 0, &value);
    uint32_t name = gbti_find_word(&head->expected, text);
    bool is_time = kind == GBTI_CELL_TIME || kind == GBTI_CELL_AMBIGUOUS_DATE;
    if (kind == GBTI_CELL_WORD || (is_time && gbti_reading_for(below) == GBTI_READ_NUMBERS)) {
        signs->expected += name != GBTI_NO_WORD || gbti_is_word(text, "label");
        signs->above_figures +=
            gbti_figures_among(below) + below->of[GBTI_CELL_TRUTH] > below->of[GBTI_CELL_WORD] &&
            !(gbti_holds_codes(below) && gbti_looks_like_code(text));
    } else if (kind != GBTI_CELL_GAP) {
        signs->figures++;
        if (name != GBTI_NO_WORD) {
            signs->numbered++;
            signs->repeats = signs->repeats || head->expected.list[name].uses++ > 0;
        }
    }
}

static gbti_header_signs gbti_read_header_signs(gbti_csv_head *head, size_t row) {
    gbti_header_signs signs;
    memset(&signs, 0, sizeof signs);
    for (size_t i = 0; i < head->expected.count; i++) {
        head->expected.list[i].uses = 0;
    }
    gbti_count_kinds_in_rows(head, row + 1, row + GBTI_SEPARATOR_ROWS, 0);
    /* R writes no name above its row names. */
    size_t shift = gbti_measure_head_row(head, row).fields + 1 == head->width;
    gbti_record rest = head->rows[row];
    gbti_field field;
    for (; gbti_take_field(&rest, head->separator, &field); signs.fields++) {
        size_t column = gbti_min(signs.fields + shift, head->width - 1);
        gbti_read_header_cell(head, field.text, &head->kinds[column], &signs);
    }
    /* A model's features may be named 0, 1 and 2. Its header would have each of them once. */
    const gbti_schema *known = gbti_known_names(head->loader);
    if (signs.repeats || (known && signs.numbered < known->feature_count)) {
        signs.numbered = 0;
    }
    signs.by_numbers =
        gbti_judge_number_names(head, row, shift, signs.above_figures + signs.numbered > 0);
    signs.sure = signs.expected > 0 || 2 * signs.numbered > signs.fields ||
                 signs.above_figures > signs.figures || signs.by_numbers == GBTI_IS_HEADER;
    return signs;
}

static bool gbti_ends_title(gbti_csv_head *head, size_t row, gbti_row_shape shape) {
    gbti_header_signs signs = gbti_read_header_signs(head, row);
    return signs.sure &&
           (2 * signs.figures < shape.filled + 2 || signs.by_numbers == GBTI_IS_HEADER);
}

/* A title is any lines above a header that has more cells filled than each of them. */
static size_t gbti_count_title_rows(gbti_csv_head *head) {
    size_t top = 0;
    size_t fullest = 0;
    for (size_t row = 0; row < gbti_min(head->row_count, GBTI_SEPARATOR_ROWS / 2); row++) {
        gbti_row_shape shape = gbti_measure_head_row(head, row);
        if (row > 0 && shape.filled > fullest && gbti_ends_title(head, row, shape)) {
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
    } else if (stray_words || signs.numbered > 0 || signs.by_numbers == GBTI_IS_AMBIGUOUS) {
        return gbti_fail(head->loader->error, GBT_ERROR_DATA,
                         "line %zu could be a header or data; say --header or --no-header",
                         head->rows[top].line);
    }
    return GBT_OK;
}
