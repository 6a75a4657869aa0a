/* Finds the header of a CSV file, if it has one, and any title above it. */

static gbt_status gbti_expect_names(gbti_csv_sample *sample) {
    gbti_loader *loader = sample->loader;
    const gbti_schema *known = gbti_known_names(loader);
    gbti_heap *heap = sample->scratch;
    for (size_t i = 0; i < loader->options.role_count; i++) {
        const char *name = loader->options.roles[i].column;
        if (gbti_column_at_position(name, sample->width) == GBTI_NO_COLUMN) {
            GBTI_TRY(gbti_dictionary_add_all(heap, &sample->expected, &name, 1, loader->error));
        }
    }
    for (size_t i = 0; i < loader->remembered.count; i++) {
        const char *name = loader->remembered.names[i];
        if (name && gbti_column_at_position(name, sample->width) == GBTI_NO_COLUMN) {
            GBTI_TRY(gbti_dictionary_add_all(heap, &sample->expected, &name, 1, loader->error));
        }
    }
    for (size_t i = 0; known && i < known->feature_count; i++) {
        GBTI_TRY(gbti_dictionary_add_all(heap, &sample->expected, &known->features[i].name, 1,
                                         loader->error));
    }
    return GBT_OK;
}

/* The evidence for and against one row being the header. */
typedef struct gbti_header_evidence {
    size_t expected; /* strings that the caller has named */
    size_t numbered; /* numbers that the caller has named */
    size_t
        above_numbers; /* strings or dates at the top of a column of numbers, times or booleans */
    size_t numbers;
    size_t fields;
    bool repeats; /* one of those numbers occurs twice, which a name would not */
    gbti_header_decision by_numbers;
    bool sure; /* it is certainly the header */
} gbti_header_evidence;

static void gbti_weigh_header_field(gbti_csv_sample *sample, gbti_bytes text,
                                    const gbti_type_counts *below, gbti_header_evidence *evidence) {
    float value = 0;
    gbti_field_type type = gbti_parse_bare_field(text, 0, &value);
    uint32_t name = gbti_dictionary_find(&sample->expected, text);
    bool is_time = type == GBTI_FIELD_TIME || type == GBTI_FIELD_AMBIGUOUS_DATE;
    if (type == GBTI_FIELD_STRING ||
        (is_time && gbti_infer_column_type(below) == GBTI_COLUMN_NUMBERS)) {
        evidence->expected += name != GBTI_NO_ENTRY || gbti_lowercase_equals(text, "label");
        evidence->above_numbers += gbti_count_numeric(below) + below->of[GBTI_FIELD_BOOLEAN] >
                                       below->of[GBTI_FIELD_STRING] &&
                                   !(gbti_holds_codes(below) && gbti_looks_like_code(text));
    } else if (type != GBTI_FIELD_MISSING) {
        evidence->numbers++;
        if (name != GBTI_NO_ENTRY) {
            evidence->numbered++;
            evidence->repeats = evidence->repeats || sample->expected.list[name].uses++ > 0;
        }
    }
}

static gbti_header_evidence gbti_gather_header_evidence(gbti_csv_sample *sample, size_t row) {
    gbti_header_evidence evidence;
    memset(&evidence, 0, sizeof evidence);
    for (size_t i = 0; i < sample->expected.count; i++) {
        sample->expected.list[i].uses = 0;
    }
    gbti_count_types_in_rows(sample, row + 1, row + GBTI_SEPARATOR_ROWS, 0);
    /* R writes no name above its row names. */
    size_t shift = gbti_measure_sample_row(sample, row).fields + 1 == sample->width;
    gbti_record rest = sample->rows[row];
    gbti_field field;
    for (; gbti_take_field(&rest, sample->separator, &field); evidence.fields++) {
        size_t column = gbti_min(evidence.fields + shift, sample->width - 1);
        gbti_weigh_header_field(sample, field.text, &sample->counts[column], &evidence);
    }
    /* A model's features may be named 0, 1 and 2. Its header would have each of them once. */
    const gbti_schema *known = gbti_known_names(sample->loader);
    if (evidence.repeats || (known && evidence.numbered < known->feature_count)) {
        evidence.numbered = 0;
    }
    evidence.by_numbers =
        gbti_decide_by_numbers(sample, row, shift, evidence.above_numbers + evidence.numbered > 0);
    evidence.sure = evidence.expected > 0 || 2 * evidence.numbered > evidence.fields ||
                    evidence.above_numbers > evidence.numbers ||
                    evidence.by_numbers == GBTI_IS_HEADER;
    return evidence;
}

static bool gbti_ends_title(gbti_csv_sample *sample, size_t row, gbti_row_shape shape) {
    gbti_header_evidence evidence = gbti_gather_header_evidence(sample, row);
    return evidence.sure &&
           (2 * evidence.numbers < shape.filled + 2 || evidence.by_numbers == GBTI_IS_HEADER);
}

/* A title is any lines above a header that has more fields filled than each of them. */
static size_t gbti_count_title_rows(gbti_csv_sample *sample) {
    size_t top = 0;
    size_t fullest = 0;
    for (size_t row = 0; row < gbti_min(sample->row_count, GBTI_SEPARATOR_ROWS / 2); row++) {
        gbti_row_shape shape = gbti_measure_sample_row(sample, row);
        if (row > 0 && shape.filled > fullest && gbti_ends_title(sample, row, shape)) {
            top = row;
        }
        /* A sentence may hold any number of commas, and a comment as many as the header. */
        const char *start = sample->rows[row].begin;
        if (shape.reach <= sample->width && !(start[0] == '#' && start[1] == ' ')) {
            fullest = gbti_max(fullest, shape.filled);
        }
        if (fullest == sample->width) {
            break;
        }
    }
    return top;
}

/* In a file of strings alone, a row is data if most of its fields come again below it. */
static bool gbti_row_recurs(gbti_csv_sample *sample, size_t top) {
    gbti_record cursors[GBTI_SEPARATOR_ROWS];
    size_t count = gbti_min(sample->row_count - top, GBTI_SEPARATOR_ROWS);
    memcpy(cursors, sample->rows + top, count * sizeof *cursors);
    size_t recurring = 0;
    gbti_field first;
    while (gbti_take_field(&cursors[0], sample->separator, &first)) {
        bool recurs = false;
        for (size_t i = 1; i < count; i++) {
            gbti_field other;
            if (gbti_take_field(&cursors[i], sample->separator, &other)) {
                recurs = recurs || gbti_same_bytes(first.text, other.text);
            }
        }
        recurring += recurs;
    }
    return 2 * recurring > sample->width;
}

static gbt_status gbti_detect_header(gbti_csv_sample *sample, size_t top, bool *present) {
    gbti_header_evidence evidence = gbti_gather_header_evidence(sample, top);
    *present = evidence.sure;
    if (*present) {
        return GBT_OK;
    }
    /* A header would have shown one of a known schema's names. */
    bool stray_strings = evidence.above_numbers > 0 && !gbti_known_names(sample->loader);
    if (evidence.numbers == 0) {
        *present = !gbti_row_recurs(sample, top);
    } else if (stray_strings || evidence.numbered > 0 || evidence.by_numbers == GBTI_IS_AMBIGUOUS) {
        return gbti_fail(sample->loader->error, GBT_ERROR_DATA,
                         "line %zu could be a header or data; say --header or --no-header",
                         sample->rows[top].line);
    }
    return GBT_OK;
}
