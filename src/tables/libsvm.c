/* Reads LIBSVM text: `label[:weight] [qid:N] index:value ... [# comment]`. As in XGBoost, an index
 * is used as written, so a file that counts from 1 has an empty column 0. */

#define GBTI_MOST_LIBSVM_COLUMNS ((size_t)1 << 26)
#define GBTI_SHORTEST_ENTRY 4 /* " 1:1" */

typedef struct gbti_svm_entry {
    uint32_t index;
    float value;
} gbti_svm_entry;

typedef struct gbti_svm_row {
    gbti_bytes text; /* without a comment */
    size_t line;
    gbti_svm_entry *entries; /* with room for all that a text of its length can hold */

    size_t count;
    size_t width; /* its largest index, plus 1 */
    float label, weight;
    int64_t query;
    bool has_weight, has_query, faulty;
} gbti_svm_row;

typedef struct gbti_libsvm {
    gbti_loader *loader;
    gbti_svm_row *rows; /* the window's */
    gbti_svm_entry *entries;

    gbti_pile counts, indices, values, queries;
    size_t surveyed_entries;
    size_t next_line;
    size_t width;
    size_t first_line; /* whose having a query or not goes for all; 0 before any row */
    bool has_weights, has_queries;
} gbti_libsvm;

static inline bool gbti_take_float(gbti_bytes *rest, float *value) {
    size_t used = gbti_parse_float(rest->start, rest->length, value);
    gbti_bytes_drop(rest, used);
    return used > 0;
}

/* Says whether an item has ended here, and moves to the next one. */
static inline bool gbti_take_item_end(gbti_bytes *rest) {
    bool ended = rest->length == 0;
    while (gbti_take_char(rest, ' ') || gbti_take_char(rest, '\t')) {
        ended = true;
    }
    return ended;
}

static bool gbti_take_svm_label(gbti_bytes *rest, gbti_svm_row *row) {
    row->weight = 1;
    bool labelled = gbti_take_float(rest, &row->label);
    row->has_weight = gbti_take_char(rest, ':');
    return labelled && (!row->has_weight || gbti_take_float(rest, &row->weight)) &&
           gbti_take_item_end(rest);
}

static bool gbti_take_svm_query(gbti_bytes *rest, gbti_svm_row *row) {
    row->has_query = gbti_take_text(rest, "qid:");
    if (!row->has_query) {
        return true;
    }
    size_t used = gbti_parse_integer(rest->start, rest->length, &row->query);
    gbti_bytes_drop(rest, used);
    return used > 0 && gbti_take_item_end(rest);
}

/* Takes "index:", and returns the index, or else -1. */
static inline int64_t gbti_take_svm_index(gbti_bytes *rest) {
    int64_t index = gbti_take_whole(rest, 1, 18);
    return index >= 0 && gbti_take_char(rest, ':') ? index : -1;
}

static inline bool gbti_take_svm_value(gbti_bytes *rest, float *value) {
    return gbti_take_float(rest, value) && gbti_take_item_end(rest);
}

/* What stands before the first padding. */
static gbti_bytes gbti_first_svm_item(gbti_bytes text) {
    gbti_bytes item = {text.start, 0};
    while (item.length < text.length && !gbti_is_padding(text.start[item.length])) {
        item.length++;
    }
    return item;
}

/* `rest` runs from the start of the faulty item to the end of its line. */
GBTI_COLD
static gbt_status gbti_refuse_svm_item(const gbti_svm_row *row, gbti_bytes rest,
                                       const char *problem, gbt_error *error) {
    gbti_bytes item = gbti_first_svm_item(rest);
    return gbti_fail(error, GBT_ERROR_DATA, "line %zu: \"%.*s\" %s", row->line,
                     gbti_excerpt_length(item), item.start, problem);
}

static int gbti_compare_svm_entries(const void *a, const void *b) {
    uint32_t first = ((const gbti_svm_entry *)a)->index;
    uint32_t second = ((const gbti_svm_entry *)b)->index;
    return (first > second) - (first < second);
}

static gbt_status gbti_sort_svm_entries(gbti_svm_row *row, gbt_error *error) {
    qsort(row->entries, row->count, sizeof *row->entries, gbti_compare_svm_entries);
    for (size_t i = 1; i < row->count; i++) {
        if (row->entries[i].index == row->entries[i - 1].index) {
            return gbti_fail(error, GBT_ERROR_DATA, "line %zu has index %u twice", row->line,
                             (unsigned)row->entries[i].index);
        }
    }
    return GBT_OK;
}

/* An index beyond a known schema's is an extra column, and is ignored. */
static gbt_status gbti_read_svm_entries(const gbti_loader *loader, gbti_bytes rest,
                                        gbti_svm_row *row, gbt_error *error) {
    size_t kept_width = loader->known ? loader->known->feature_count : SIZE_MAX;
    bool rising = true;
    while (rest.length > 0) {
        gbti_bytes item = rest;
        int64_t index = gbti_take_svm_index(&rest);
        float value = 0;
        if (index < 0 || !gbti_take_svm_value(&rest, &value)) {
            return gbti_refuse_svm_item(row, item, "is not index:value", error);
        }
        if (index >= (int64_t)GBTI_MOST_LIBSVM_COLUMNS) {
            return gbti_fail(error, GBT_ERROR_FORMAT, "line %zu has index %lld; the limit is %zu",
                             row->line, (long long)index, GBTI_MOST_LIBSVM_COLUMNS - 1);
        }
        if (!gbti_is_usable(loader, GBTI_PART_FEATURES, value)) {
            return gbti_refuse_svm_item(row, item, "is infinite or too large for a float", error);
        }
        rising = rising && (size_t)index >= row->width;
        row->width = gbti_max(row->width, (size_t)index + 1);
        gbti_svm_entry entry = {(uint32_t)index, value};
        row->entries[row->count] = entry;
        row->count += (size_t)index < kept_width && !gbti_is_missing(value);
    }
    return rising ? GBT_OK : gbti_sort_svm_entries(row, error);
}

static gbt_status gbti_read_svm_row(const gbti_loader *loader, gbti_svm_row *row,
                                    gbt_error *error) {
    gbti_bytes rest = row->text;
    row->count = 0;
    row->width = 0;
    if (!gbti_take_svm_label(&rest, row) ||
        !(loader->options.features_only || gbti_is_finite(row->label))) {
        const char *problem = gbti_take_char(&rest, ',')
                                  ? "is several labels; those need CSV, with a column for each"
                                  : "is not a label, which in LIBSVM is a number or number:weight";
        return gbti_refuse_svm_item(row, row->text, problem, error);
    }
    gbti_bytes item = rest;
    if (!gbti_take_svm_query(&rest, row)) {
        return gbti_refuse_svm_item(row, item, "is not qid: and a whole number", error);
    }
    return gbti_read_svm_entries(loader, rest, row, error);
}

static void gbti_read_svm_rows(void *context, size_t begin, size_t end, size_t worker) {
    const gbti_libsvm *svm = (const gbti_libsvm *)context;
    (void)worker;
    for (size_t i = begin; i < end; i++) {
        svm->rows[i].faulty = gbti_read_svm_row(svm->loader, &svm->rows[i], NULL) != GBT_OK;
    }
}

/* Takes a line off `rest`, and returns what stands before any comment. */
static gbti_bytes gbti_take_svm_line(gbti_record *rest) {
    const char *begin = rest->begin;
    const char *end = (const char *)memchr(begin, '\n', (size_t)(rest->end - begin));
    const char *comment = (const char *)memchr(begin, '#', (size_t)(end - begin));
    rest->begin = end + 1;
    rest->line++;
    return gbti_trim(gbti_bytes_between(begin, comment ? comment : end));
}

/* Labels that cannot be read count too, so that they are refused for what they are. A word must
 * have two entries after it, since one could be the time in a title. */
GBTI_COLD
static bool gbti_looks_like_libsvm(gbti_bytes line) {
    gbti_bytes rest = line;
    gbti_svm_row row;
    bool labelled = gbti_take_svm_label(&rest, &row);
    while (!labelled && gbti_take_char(&rest, ',')) {
        labelled = gbti_take_svm_label(&rest, &row);
    }
    if (!labelled) {
        gbti_bytes_drop(&line, gbti_first_svm_item(line).length);
        rest = gbti_trim(line);
        labelled = gbti_take_svm_index(&rest) >= 0 && gbti_take_svm_value(&rest, &row.label);
    }
    return labelled && (gbti_take_text(&rest, "qid:") || gbti_take_svm_index(&rest) >= 0);
}

/* Judges by the first line that holds more than a label. */
GBTI_COLD
static gbt_status gbti_detect_libsvm(gbti_input *input, size_t line, bool *found) {
    for (size_t judged = 0;;) {
        gbti_record lines = gbti_lines_in_window(input, line);
        size_t size = (size_t)(lines.end - lines.begin);
        lines.begin += judged;
        while (lines.begin < lines.end) {
            gbti_bytes text = gbti_take_svm_line(&lines);
            gbti_bytes rest = text;
            gbti_svm_row row;
            if (text.length > 0 && !(gbti_take_svm_label(&rest, &row) && rest.length == 0)) {
                *found = gbti_looks_like_libsvm(text);
                return GBT_OK;
            }
        }
        if (input->ended || size > GBTI_LONGEST_FIELD) {
            return GBT_OK;
        }
        judged = size;
        GBTI_TRY(gbti_input_continue(input, line));
    }
}

/* Reports the first fault, and counts the entries. */
static gbt_status gbti_check_svm_rows(gbti_libsvm *svm, size_t count, size_t *entries) {
    for (size_t i = 0; i < count; i++) {
        gbti_svm_row *row = &svm->rows[i];
        if (row->faulty) {
            return gbti_read_svm_row(svm->loader, row, svm->loader->error);
        }
        if (svm->first_line == 0) {
            svm->first_line = row->line;
            svm->has_queries = row->has_query;
        }
        if (row->has_query != svm->has_queries) {
            return gbti_fail(svm->loader->error, GBT_ERROR_DATA,
                             "of lines %zu and %zu only one has a qid; all need one, or none",
                             svm->first_line, row->line);
        }
        svm->has_weights = svm->has_weights || row->has_weight;
        svm->width = gbti_max(svm->width, row->width);
        *entries += row->count;
    }
    return GBT_OK;
}

static gbt_status gbti_pile_svm_rows(gbti_libsvm *svm, size_t count, size_t entries) {
    float *parts[GBTI_PARTS];
    GBTI_TRY(gbti_loader_extend(svm->loader, count, GBTI_PART_FEATURES, parts));
    uint32_t *counts = GBTI_PILE_ON(svm->loader, &svm->counts, uint32_t, count);
    int64_t *queries =
        GBTI_PILE_ON(svm->loader, &svm->queries, int64_t, svm->has_queries ? count : 0);
    uint32_t *indices = GBTI_PILE_ON(svm->loader, &svm->indices, uint32_t, entries);
    float *values = GBTI_PILE_ON(svm->loader, &svm->values, float, entries);
    if (!counts || !queries || !indices || !values) {
        return gbti_out_of_memory(&svm->loader->kept, svm->loader->error);
    }
    for (size_t i = 0; i < count; i++) {
        const gbti_svm_row *row = &svm->rows[i];
        counts[i] = (uint32_t)row->count;
        if (parts[GBTI_PART_LABELS]) {
            parts[GBTI_PART_LABELS][i] = row->label;
            parts[GBTI_PART_WEIGHTS][i] = row->weight;
        }
        if (svm->has_queries) {
            queries[i] = row->query;
        }
        for (size_t j = 0; j < row->count; j++) {
            *indices++ = row->entries[j].index;
            *values++ = row->entries[j].value;
        }
    }
    return GBT_OK;
}

static gbt_status gbti_read_svm_window(gbti_libsvm *svm, gbti_record *text) {
    gbti_loader *loader = svm->loader;
    const char *begin = text->begin;
    size_t size = (size_t)(text->end - begin);
    GBTI_TRY(
        GBTI_RESERVE(&loader->heap, svm->entries, size / GBTI_SHORTEST_ENTRY + 1, loader->error));
    size_t count = 0;
    while (text->begin < text->end) {
        GBTI_TRY(GBTI_RESERVE(&loader->heap, svm->rows, count + 1, loader->error));
        gbti_svm_row *row = &svm->rows[count];
        row->line = text->line;
        row->entries = svm->entries + (text->begin - begin) / GBTI_SHORTEST_ENTRY;
        row->text = gbti_take_svm_line(text);
        count += row->text.length > 0;
    }
    gbti_parallel_for(&loader->pool, count, gbti_rows_per_share(count, size), gbti_read_svm_rows,
                      svm);
    size_t entries = 0;
    GBTI_TRY(gbti_check_svm_rows(svm, count, &entries));
    bool kept = !loader->options.survey_only;
    loader->notes.surveyed_rows += kept ? 0 : count;
    svm->surveyed_entries += kept ? 0 : entries;
    return kept ? gbti_pile_svm_rows(svm, count, entries) : GBT_OK;
}

GBTI_COLD
static gbt_status gbti_assemble_libsvm(gbt_table *table, gbti_loader *loader, void *reader) {
    gbti_libsvm *svm = (gbti_libsvm *)reader;
    size_t rows = loader->rows;
    size_t columns = loader->known ? loader->known->feature_count : gbti_max(svm->width, 1);
    GBTI_TRY(gbti_table_take_parts(table, loader));
    gbti_own_sparse own = {GBTI_NEW_ZEROED(&table->heap, uint64_t, rows + 1),
                           (uint32_t *)gbti_pile_take(&table->heap, &svm->indices),
                           (float *)gbti_pile_take(&table->heap, &svm->values)};
    const int64_t *queries = (const int64_t *)gbti_pile_take(&table->heap, &svm->queries);
    uint32_t *counts = (uint32_t *)gbti_pile_take(&table->heap, &svm->counts);
    if (!counts || !own.starts || !own.indices || !own.values || !queries) {
        return gbti_out_of_memory(&table->heap, loader->error);
    }
    for (size_t row = 0; row < rows; row++) {
        own.starts[row + 1] = own.starts[row] + counts[row];
    }
    gbti_free(&table->heap, counts);
    if (!svm->has_weights) {
        gbti_free(&table->heap, table->parts[GBTI_PART_WEIGHTS]);
        table->parts[GBTI_PART_WEIGHTS] = NULL;
    }
    table->schema.feature_count = columns;
    table->contents.x = gbti_own_csr(&own, rows, columns);
    table->contents.options.query_ids = svm->has_queries ? queries : NULL;
    table->contents.missing_cells = gbti_product(rows + loader->notes.surveyed_rows, columns) -
                                    (size_t)own.starts[rows] - svm->surveyed_entries;
    table->contents.ignored_columns = gbti_max(svm->width, columns) - columns;
    return GBT_OK;
}

GBTI_COLD
static gbt_status gbti_open_libsvm(gbti_libsvm *svm, gbti_loader *loader, size_t first_line) {
    const gbt_table_options *options = &loader->options;
    if (options->role_count > 0 || options->missing_count > 0) {
        return gbti_fail(
            loader->error, GBT_ERROR_ARGUMENT,
            "each line of a LIBSVM file says what its items are, so --label, --missing "
            "and the other options for columns do not apply");
    }
    svm->loader = loader;
    svm->next_line = first_line;
    loader->widths[GBTI_PART_LABELS] = !options->features_only;
    loader->widths[GBTI_PART_WEIGHTS] = !options->features_only;
    return GBT_OK;
}

GBTI_COLD
static gbt_status gbti_advance_libsvm(gbti_loader *loader, void *reader) {
    gbti_libsvm *svm = (gbti_libsvm *)reader;
    gbti_input *input = &loader->input;
    gbti_record text = gbti_lines_in_window(input, svm->next_line);
    GBTI_TRY(gbti_read_svm_window(svm, &text));
    input->begin = (size_t)(text.begin - input->bytes);
    svm->next_line = text.line;
    loader->ended = input->ended;
    return loader->ended ? GBT_OK : gbti_input_continue(input, text.line);
}
