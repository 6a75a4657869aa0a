/* Reads LIBSVM text: rows of a sparse matrix. As in XGBoost, an index is used as written, so a file
 * that counts from 1 has an empty column 0. */

#define GBTI_MAX_LIBSVM_COLUMNS ((size_t)1 << 26)
#define GBTI_MIN_SVM_ENTRY_LENGTH 4 /* " 1:1" */

typedef struct gbti_libsvm {
    gbti_loader *loader;
    gbti_svm_row *rows; /* the window's */
    gbti_svm_entry *entries;

    gbti_byte_buffer counts, indices, values, queries;
    size_t surveyed_entries;
    size_t next_line;
    size_t width;
    size_t first_line; /* the first row, which decides whether all have a qid; 0 before any row */
    size_t stored_missing;
    bool has_labels, has_weights, has_queries;
    bool ignores_extra_indices;
} gbti_libsvm;

/* `rest` runs from the start of the invalid item to the end of its line. */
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

static gbt_status gbti_refuse_extra_index(const gbti_loader *loader, const gbti_svm_row *row,
                                          int64_t index, gbt_error *error) {
    return gbti_fail(error, GBT_ERROR_DATA,
                     "line %zu has index %lld, but the model's %zu features count from 0; if the "
                     "file does too, --ignore-extra-indices leaves such entries out",
                     row->line, (long long)index, loader->known->feature_count);
}

/* `text` starts with the number whose float is `rounded`. */
static double gbti_svm_value(const gbti_loader *loader, gbti_bytes text, float rounded) {
    if (!loader->doubles && loader->missing.count == 0) {
        return rounded;
    }
    double exact = 0;
    gbti_parse_double(text.start, text.length, &exact);
    if (gbti_is_missing_number(loader, exact)) {
        return gbti_nan();
    }
    return loader->doubles ? exact : rounded;
}

static gbt_status gbti_read_svm_entries(const gbti_libsvm *svm, gbti_bytes rest, gbti_svm_row *row,
                                        gbt_error *error) {
    const gbti_loader *loader = svm->loader;
    size_t kept_width = loader->known ? loader->known->feature_count : SIZE_MAX;
    bool rising = true;
    while (rest.length > 0) {
        gbti_bytes item = rest;
        int64_t index = gbti_take_svm_index(&rest);
        gbti_bytes number = rest;
        float value = 0;
        if (index < 0 || !gbti_take_svm_value(&rest, &value)) {
            return gbti_refuse_svm_item(row, item, "is not index:value", error);
        }
        if (index >= (int64_t)GBTI_MAX_LIBSVM_COLUMNS) {
            return gbti_fail(error, GBT_ERROR_FORMAT, "line %zu has index %lld; the limit is %zu",
                             row->line, (long long)index, GBTI_MAX_LIBSVM_COLUMNS - 1);
        }
        if ((size_t)index >= kept_width && !svm->ignores_extra_indices) {
            return gbti_refuse_extra_index(loader, row, index, error);
        }
        gbti_svm_entry entry = {(uint32_t)index, gbti_svm_value(loader, number, value)};
        bool missing = gbti_is_missing((float)entry.value);
        if (!missing && !gbti_is_usable(loader, GBTI_PART_FEATURES, value)) {
            return gbti_refuse_svm_item(row, item, "is infinite or too large for a float", error);
        }
        rising = rising && (size_t)index >= row->width;
        row->width = gbti_max(row->width, (size_t)index + 1);
        /* A LightGBM model reads an absent entry as 0, so a missing value must be stored. */
        bool kept = (size_t)index < kept_width && (!missing || loader->options.model);
        row->entries[row->count] = entry;
        row->count += kept;
        row->missing += kept && missing;
    }
    return rising ? GBT_OK : gbti_sort_svm_entries(row, error);
}

static gbt_status gbti_read_svm_row(const gbti_libsvm *svm, gbti_svm_row *row, gbt_error *error) {
    gbti_bytes rest = row->text;
    row->count = 0;
    row->width = 0;
    row->missing = 0;
    row->has_weight = false;
    if (svm->has_labels && (!gbti_take_svm_label(&rest, row) ||
                            !(svm->loader->options.features_only || gbti_is_finite(row->label)))) {
        const char *problem = gbti_take_char(&rest, ',')
                                  ? "is several labels; those need CSV, with a column for each"
                                  : "is not a label, which in LIBSVM is a number or number:weight";
        return gbti_refuse_svm_item(row, row->text, problem, error);
    }
    gbti_bytes item = rest;
    if (!gbti_take_svm_query(&rest, row)) {
        return gbti_refuse_svm_item(row, item, "is not qid: and a whole number", error);
    }
    return gbti_read_svm_entries(svm, rest, row, error);
}

static void gbti_read_svm_rows(void *context, size_t begin, size_t end, size_t worker) {
    const gbti_libsvm *svm = (const gbti_libsvm *)context;
    (void)worker;
    for (size_t i = begin; i < end; i++) {
        svm->rows[i].invalid = gbti_read_svm_row(svm, &svm->rows[i], NULL) != GBT_OK;
    }
}

/* Reports the first error, and counts the entries. */
static gbt_status gbti_check_svm_rows(gbti_libsvm *svm, size_t count, size_t *entries) {
    for (size_t i = 0; i < count; i++) {
        gbti_svm_row *row = &svm->rows[i];
        if (row->invalid) {
            return gbti_read_svm_row(svm, row, svm->loader->error);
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
        svm->stored_missing += row->missing;
        *entries += row->count;
    }
    return GBT_OK;
}

static gbt_status gbti_store_svm_rows(gbti_libsvm *svm, size_t count, size_t entries) {
    float *parts[GBTI_PARTS];
    GBTI_TRY(gbti_loader_extend(svm->loader, count, GBTI_PART_FEATURES, parts));
    uint32_t *counts = GBTI_APPEND_ITEMS(svm->loader, &svm->counts, uint32_t, count);
    int64_t *queries =
        GBTI_APPEND_ITEMS(svm->loader, &svm->queries, int64_t, svm->has_queries ? count : 0);
    uint32_t *indices = GBTI_APPEND_ITEMS(svm->loader, &svm->indices, uint32_t, entries);
    bool doubles = svm->loader->doubles;
    void *values = gbti_append_items(svm->loader, &svm->values, entries,
                                     doubles ? sizeof(double) : sizeof(float));
    if (!counts || !queries || !indices || !values) {
        return gbti_out_of_memory(&svm->loader->kept, svm->loader->error);
    }
    for (size_t i = 0, next = 0; i < count; i++) {
        const gbti_svm_row *row = &svm->rows[i];
        counts[i] = (uint32_t)row->count;
        if (parts[GBTI_PART_LABELS]) {
            parts[GBTI_PART_LABELS][i] = row->label;
            parts[GBTI_PART_WEIGHTS][i] = row->weight;
        }
        if (svm->has_queries) {
            queries[i] = row->query;
        }
        for (size_t j = 0; j < row->count; j++, next++) {
            indices[next] = row->entries[j].index;
            if (doubles) {
                ((double *)values)[next] = row->entries[j].value;
            } else {
                ((float *)values)[next] = (float)row->entries[j].value;
            }
        }
    }
    return GBT_OK;
}

static gbt_status gbti_read_svm_window(gbti_libsvm *svm, gbti_record *text) {
    gbti_loader *loader = svm->loader;
    const char *begin = text->begin;
    size_t size = (size_t)(text->end - begin);
    GBTI_TRY(GBTI_RESERVE(&loader->heap, svm->entries, size / GBTI_MIN_SVM_ENTRY_LENGTH + 1,
                          loader->error));
    size_t count = 0;
    while (text->begin < text->end) {
        GBTI_TRY(GBTI_RESERVE(&loader->heap, svm->rows, count + 1, loader->error));
        gbti_svm_row *row = &svm->rows[count];
        row->line = text->line;
        row->entries = svm->entries + (text->begin - begin) / GBTI_MIN_SVM_ENTRY_LENGTH;
        bool is_empty = *gbti_skip_padding(text->begin, '\n') == '\n';
        row->text = gbti_take_uncommented_line(text);
        /* Without a label, that is how a row without entries is written. */
        count += row->text.length > 0 || (is_empty && !svm->has_labels && !svm->has_queries);
    }
    gbti_parallel_for(&loader->pool, count, gbti_rows_per_task(count, size), gbti_read_svm_rows,
                      svm);
    size_t entries = 0;
    GBTI_TRY(gbti_check_svm_rows(svm, count, &entries));
    bool kept = !loader->options.survey_only;
    loader->notes.surveyed_rows += kept ? 0 : count;
    svm->surveyed_entries += kept ? 0 : entries;
    return kept ? gbti_store_svm_rows(svm, count, entries) : GBT_OK;
}

static gbt_status gbti_assemble_libsvm(gbt_table *table, gbti_loader *loader, void *reader) {
    gbti_libsvm *svm = (gbti_libsvm *)reader;
    size_t rows = loader->rows;
    size_t columns = loader->known ? loader->known->feature_count : gbti_max(svm->width, 1);
    GBTI_TRY(gbti_table_take_parts(table, loader));
    uint64_t *starts = GBTI_NEW_ZEROED(&table->heap, uint64_t, rows + 1);
    gbt_sparse own = {starts,
                      GBT_U64,
                      gbti_byte_buffer_release(&table->heap, &svm->indices),
                      GBT_U32,
                      gbti_byte_buffer_release(&table->heap, &svm->values),
                      loader->doubles ? GBT_F64 : GBT_F32};
    const int64_t *queries = (const int64_t *)gbti_byte_buffer_release(&table->heap, &svm->queries);
    uint32_t *counts = (uint32_t *)gbti_byte_buffer_release(&table->heap, &svm->counts);
    if (!counts || !own.starts || !own.indices || !own.values || !queries) {
        return gbti_out_of_memory(&table->heap, loader->error);
    }
    for (size_t row = 0; row < rows; row++) {
        starts[row + 1] = starts[row] + counts[row];
    }
    gbti_free(&table->heap, counts);
    if (!svm->has_weights) {
        gbti_free(&table->heap, table->parts[GBTI_PART_WEIGHTS]);
        table->parts[GBTI_PART_WEIGHTS] = NULL;
    }
    table->schema.feature_count = columns;
    table->contents.x = gbt_csr(own, rows, columns);
    table->contents.options.query_ids = svm->has_queries ? queries : NULL;
    table->contents.missing_cells =
        gbti_saturating_mul(rows + loader->notes.surveyed_rows, columns) - (size_t)starts[rows] -
        svm->surveyed_entries + svm->stored_missing;
    svm->stored_missing = 0;
    table->contents.ignored_columns = gbti_max(svm->width, columns) - columns;
    return GBT_OK;
}

/* Sparse training rows may simply never have had a feature. Dense rows had them all, so a larger
 * index means that the file counts from 1, or belongs to another model. */
static bool gbti_was_trained_on_sparse_rows(const gbt_table_options *options) {
    if (options->model) {
        const char *sparse = gbt_model_attribute(options->model, "gbt.sparse");
        return sparse && gbti_same_string(sparse, "true");
    }
    const gbt_table_contents *like = &options->like->contents;
    bool only_a_count = like->x.rows + like->surveyed_rows == 0 && !like->options.features;
    return like->x.layout == GBT_LAYOUT_CSR || only_a_count;
}

static gbt_status gbti_choose_svm_labels(gbti_libsvm *svm) {
    gbti_loader *loader = svm->loader;
    svm->has_labels = loader->options.libsvm_labels == GBT_LIBSVM_LABELS_PRESENT;
    if (loader->options.libsvm_labels == GBT_LIBSVM_LABELS_AUTO) {
        GBTI_TRY(gbti_detect_svm_labels(loader, svm->next_line, &svm->has_labels));
    }
    if (!svm->has_labels && !loader->options.features_only) {
        return gbti_fail(loader->error, GBT_ERROR_DATA,
                         "the lines have no labels, which only prediction can do without; if they "
                         "start with label:weight, say --libsvm-labels yes");
    }
    return GBT_OK;
}

static gbt_status gbti_open_libsvm(gbti_libsvm *svm, gbti_loader *loader, size_t first_line) {
    const gbt_table_options *options = &loader->options;
    if (options->role_count > 0) {
        return gbti_fail(loader->error, GBT_ERROR_ARGUMENT,
                         "each line of a LIBSVM file says what its items are, so --label "
                         "and the other options for columns do not apply");
    }
    svm->loader = loader;
    svm->next_line = first_line;
    loader->widths[GBTI_PART_LABELS] = !options->features_only;
    loader->widths[GBTI_PART_WEIGHTS] = !options->features_only;
    svm->ignores_extra_indices = loader->known && (options->ignore_extra_indices ||
                                                   gbti_was_trained_on_sparse_rows(options));
    return gbti_choose_svm_labels(svm);
}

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
