/* Makes a table of Arrow record batches. Numbers are read in place. So are a dictionary's indices,
 * with one float for each of its entries. Any other column needs a float for each row, or a double
 * for a model that compares doubles. */

/* One batch, and its array of the current column. */
typedef struct gbti_arrow_chunk {
    const struct ArrowArray *const *children;
    int64_t first, rows;     /* of each child */
    bool repeats_dictionary; /* and shares the floats of the batch before */
    gbti_batch_column view;
    gbti_arrow_array array, entries; /* `entries` is the array's dictionary */
} gbti_arrow_chunk;

typedef struct gbti_arrow {
    gbti_loader *loader;
    gbti_arrow_chunk *chunks;
    size_t batch_count;
    size_t rows;
    const struct ArrowSchema *const *fields;

    /* The current column, across all batches. */
    gbti_table_column *column;
    gbti_arrow_values values;
    const gbti_arrow_type *index_type; /* null unless it has a dictionary */
    float *floats;                     /* the floats made for it, batch after batch */
    size_t float_count;
} gbti_arrow;

static gbt_status gbti_open_arrow_batches(gbti_arrow *arrow, const struct ArrowArray *batches,
                                          int64_t columns) {
    gbt_error *error = arrow->loader->error;
    GBTI_TRY(GBTI_CALLOC(&arrow->loader->heap, arrow->chunks, arrow->batch_count, error));
    for (size_t i = 0; i < arrow->batch_count; i++) {
        gbti_arrow_array batch;
        gbti_open_arrow_array(&batch, (const char *)batches + i * sizeof batch);
        bool valid = batch.release && batch.child_count == columns && batch.children &&
                     batch.offset >= 0 && batch.length >= 0;
        if (!valid) {
            return gbti_fail(error, GBT_ERROR_ARGUMENT,
                             "Arrow batch %zu has been released, or does not fit the schema", i);
        }
        if (batch.null_count != 0 && batch.buffer_count > 0 && batch.buffers && batch.buffers[0]) {
            return gbti_fail(error, GBT_ERROR_UNSUPPORTED, "Arrow batch %zu has rows that are null",
                             i);
        }
        if ((uint64_t)batch.length > GBTI_MAX_ROWS - arrow->rows) {
            return gbti_fail(error, GBT_ERROR_ARGUMENT, "the batches have over %u rows",
                             GBTI_MAX_ROWS);
        }
        arrow->rows += (size_t)batch.length;
        gbti_arrow_chunk *chunk = &arrow->chunks[i];
        chunk->children = batch.children;
        chunk->first = batch.offset;
        chunk->rows = batch.length;
    }
    return GBT_OK;
}

/* Makes a column the current one, and returns its name. */
static const char *gbti_select_arrow_column(gbti_arrow *arrow, size_t index) {
    gbti_arrow_schema field = gbti_open_arrow_schema(arrow->fields[index]);
    const gbti_arrow_type *type = gbti_find_arrow_type(field.format);
    arrow->column = &arrow->loader->columns[index];
    arrow->values = gbti_describe_arrow_values(field.format);
    arrow->index_type = field.dictionary ? type : NULL;
    if (arrow->index_type) {
        gbti_arrow_schema entries = gbti_open_arrow_schema(field.dictionary);
        bool usable = type->kind == GBTI_ARROW_NUMBERS && gbti_is_integer_type(type->type) &&
                      !entries.dictionary;
        arrow->values = gbti_describe_arrow_values(usable ? entries.format : NULL);
    }
    return field.name ? field.name : "";
}

static gbt_status gbti_create_arrow_columns(gbti_arrow *arrow, size_t count, const char *metadata) {
    gbti_loader *loader = arrow->loader;
    GBTI_TRY(gbti_create_columns(loader, count));
    for (size_t i = 0; i < count; i++) {
        const char *name = gbti_select_arrow_column(arrow, i);
        bool has_strings =
            arrow->index_type || (arrow->values.type && gbti_is_arrow_string(arrow->values.type));
        arrow->column->name = name;
        arrow->column->type = has_strings ? GBTI_COLUMN_NEW_STRINGS : GBTI_COLUMN_NUMBERS;
    }
    GBTI_TRY(gbti_leave_out_arrow_index(loader, metadata));
    return gbti_assign_typed_columns(loader);
}

/* The type of what the column's own arrays hold. */
static const gbti_arrow_type *gbti_outer_arrow_type(const gbti_arrow *arrow) {
    return arrow->index_type ? arrow->index_type : arrow->values.type;
}

static bool gbti_is_read_in_place(const gbti_arrow *arrow) {
    return !arrow->index_type && arrow->values.type->kind == GBTI_ARROW_NUMBERS &&
           gbti_copies_numbers_unchanged(arrow->loader, arrow->column);
}

/* Whether two validated arrays have the same buffers and range. */
static bool gbti_same_arrow_array(const gbti_arrow_array *a, const gbti_arrow_array *b) {
    return a->length == b->length && a->offset == b->offset && a->null_count == b->null_count &&
           a->buffer_count == b->buffer_count && a->buffers && b->buffers &&
           memcmp(a->buffers, b->buffers, (size_t)a->buffer_count * sizeof *a->buffers) == 0;
}

/* Opens a batch's array of the column. Returns how many floats it needs, or -1 if it is invalid. */
static int64_t gbti_open_arrow_chunk(const gbti_arrow *arrow, gbti_arrow_chunk *chunk,
                                     size_t index) {
    const gbti_arrow_array *array = &chunk->array;
    const gbti_arrow_array *entries = &chunk->entries;
    gbti_open_arrow_array(&chunk->array, chunk->children[index]);
    if (!gbti_is_valid_arrow_array(array, gbti_outer_arrow_type(arrow), chunk->first,
                                   chunk->rows) ||
        (array->dictionary != NULL) != (arrow->index_type != NULL)) {
        return -1;
    }
    if (!array->dictionary) {
        return gbti_is_read_in_place(arrow) ? 0 : chunk->rows;
    }
    gbti_open_arrow_array(&chunk->entries, array->dictionary);
    if (!gbti_is_valid_arrow_array(entries, arrow->values.type, 0, entries->length)) {
        return -1;
    }
    chunk->repeats_dictionary =
        chunk > arrow->chunks && gbti_same_arrow_array(&chunk[-1].entries, entries);
    return chunk->repeats_dictionary ? 0 : entries->length;
}

/* Checks the column, and counts the floats that it needs. */
static gbt_status gbti_size_arrow_column(gbti_arrow *arrow, size_t index) {
    gbti_loader *loader = arrow->loader;
    if (!arrow->values.type ||
        (gbti_is_arrow_string(arrow->values.type) && !gbti_is_string_column(arrow->column))) {
        return gbti_fail(loader->error, GBT_ERROR_UNSUPPORTED, "%s %s; cast it, or --ignore it",
                         gbti_name_column(loader, arrow->column),
                         arrow->values.type
                             ? "holds strings where numbers are needed"
                             : "has an Arrow type that is not a number, time, boolean or string");
    }
    arrow->float_count = 0;
    for (size_t i = 0; i < arrow->batch_count; i++) {
        int64_t count = gbti_open_arrow_chunk(arrow, &arrow->chunks[i], index);
        if (count < 0 || (uint64_t)count > SIZE_MAX - arrow->float_count) {
            return gbti_refuse_arrow_column(loader, arrow->column);
        }
        arrow->float_count += (size_t)count;
    }
    return GBT_OK;
}

/* Reads the entries that some row uses. The others keep the NaN that marks them as unread. */
static gbt_status gbti_read_arrow_dictionary(const gbti_arrow *arrow, gbti_arrow_chunk *chunk,
                                             float **floats) {
    const uint32_t unread = UINT32_MAX;
    gbti_loader *loader = arrow->loader;
    const gbti_arrow_array *entries = &chunk->entries;
    const gbti_batch_column *view = &chunk->view;
    if (!chunk->repeats_dictionary) {
        memset(*floats, 0xff, (size_t)entries->length * sizeof **floats);
        *floats += entries->length;
    }
    float *codes = *floats - entries->length;
    chunk->view.codes = codes;
    for (size_t row = 0; row < (size_t)chunk->rows; row++, loader->line++) {
        if (!gbti_batch_is_valid(view, row)) {
            continue;
        }
        int64_t index = gbti_load_integer(view->column.values, view->column.type, row);
        if (index < 0 || index >= entries->length) {
            return gbti_fail(loader->error, GBT_ERROR_DATA,
                             "row %zu, %s: index %lld is not in its dictionary", loader->line,
                             gbti_name_column(loader, arrow->column), (long long)index);
        }
        if (gbti_float_bits(codes[index]) == unread) {
            GBTI_TRY(gbti_read_arrow_value(loader, arrow->column, entries, &arrow->values,
                                           (size_t)index, &codes[index]));
        }
    }
    return GBT_OK;
}

/* Sets the chunk's view, and moves `floats` past those that it has used. */
static gbt_status gbti_read_arrow_chunk(const gbti_arrow *arrow, gbti_arrow_chunk *chunk,
                                        float **floats) {
    gbti_loader *loader = arrow->loader;
    size_t first = (size_t)chunk->first;
    if (arrow->index_type || gbti_is_read_in_place(arrow)) {
        chunk->view = gbti_view_arrow_numbers(&chunk->array, gbti_outer_arrow_type(arrow), first);
        return arrow->index_type ? gbti_read_arrow_dictionary(arrow, chunk, floats) : GBT_OK;
    }
    gbti_batch_column view = {{*floats, GBT_F32, sizeof(float)}, NULL, 0, NULL};
    chunk->view = view;
    for (size_t row = 0; row < (size_t)chunk->rows; row++, loader->line++) {
        GBTI_TRY(gbti_read_arrow_value(loader, arrow->column, &chunk->array, &arrow->values,
                                       first + row, (*floats)++));
    }
    return GBT_OK;
}

/* The floats of a chunk say which of its rows are missing. */
static double gbti_arrow_double_at(const gbti_arrow *arrow, const gbti_arrow_chunk *chunk,
                                   size_t row) {
    const gbti_batch_column *view = &chunk->view;
    float rounded = 0;
    gbti_strided_floats to = {&rounded, 1, 1};
    gbti_read_batch_column(view, row, gbti_nan(), to);
    if (gbti_is_missing(rounded)) {
        return rounded;
    }
    if (!arrow->index_type) {
        return gbti_arrow_number(&chunk->array, &arrow->values, (size_t)chunk->first + row);
    }
    int64_t index = gbti_load_integer(view->column.values, view->column.type, row);
    return gbti_arrow_number(&chunk->entries, &arrow->values, (size_t)index);
}

/* Replaces the floats that were made for a numeric column with doubles. */
static gbt_status gbti_keep_arrow_doubles(gbti_arrow *arrow, gbt_table *table) {
    double *next = NULL;
    GBTI_TRY(GBTI_CALLOC(&table->heap, next, arrow->rows, arrow->loader->error));
    for (size_t i = 0; i < arrow->batch_count; i++) {
        gbti_arrow_chunk *chunk = &arrow->chunks[i];
        gbti_batch_column doubles = {{next, GBT_F64, sizeof(double)}, NULL, 0, NULL};
        for (size_t row = 0; row < (size_t)chunk->rows; row++) {
            *next++ = gbti_arrow_double_at(arrow, chunk, row);
        }
        chunk->view = doubles;
    }
    gbti_free(&table->heap, arrow->floats);
    return GBT_OK;
}

static gbt_status gbti_add_arrow_feature(gbti_arrow *arrow, gbt_table *table) {
    gbti_table_column *column = arrow->column;
    if (arrow->loader->doubles && !gbti_is_string_column(column) && !gbti_is_read_in_place(arrow)) {
        GBTI_TRY(gbti_keep_arrow_doubles(arrow, table));
    }
    for (size_t i = 0; i < arrow->batch_count; i++) {
        table->blocks.columns[i * table->contents.x.columns + column->place] =
            arrow->chunks[i].view;
    }
    if (!gbti_finds_categories(column)) {
        return GBT_OK;
    }
    gbti_batches block = gbti_one_block(&arrow->floats, &arrow->float_count);
    gbti_column_blocks floats = {&block, 0, 1};
    return gbti_finalize_string_column(arrow->loader, column, &floats,
                                       &table->schema.features[column->place]);
}

/* Labels, weights and the like are copied, as gbt_data_options wants them. */
static gbt_status gbti_copy_arrow_column(const gbti_arrow *arrow, gbt_table *table) {
    gbti_loader *loader = arrow->loader;
    const gbti_table_column *column = arrow->column;
    loader->line = 0;
    for (size_t i = 0; i < arrow->batch_count; i++) {
        if (arrow->chunks[i].rows == 0) {
            continue;
        }
        gbti_strided_floats to = {gbti_value_address(loader, table->parts, column, loader->line),
                                  (size_t)arrow->chunks[i].rows, loader->widths[column->part]};
        gbti_read_batch_column(&arrow->chunks[i].view, 0, gbti_nan(), to);
        for (size_t row = 0; row < to.count; row++, loader->line++) {
            GBTI_TRY(gbti_check_usable(loader, column, to.out[row * to.stride]));
        }
    }
    gbti_free(&table->heap, arrow->floats);
    return GBT_OK;
}

static gbt_status gbti_read_arrow_column(gbti_arrow *arrow, size_t index, gbt_table *table) {
    gbti_loader *loader = arrow->loader;
    gbti_select_arrow_column(arrow, index);
    if (arrow->column->part == GBTI_PART_NONE) {
        return GBT_OK;
    }
    GBTI_TRY(gbti_size_arrow_column(arrow, index));
    GBTI_TRY(GBTI_CALLOC(&table->heap, arrow->floats, arrow->float_count, loader->error));
    float *floats = arrow->floats;
    loader->line = 0;
    for (size_t i = 0; i < arrow->batch_count; i++) {
        GBTI_TRY(gbti_read_arrow_chunk(arrow, &arrow->chunks[i], &floats));
    }
    return arrow->column->part == GBTI_PART_FEATURES ? gbti_add_arrow_feature(arrow, table)
                                                     : gbti_copy_arrow_column(arrow, table);
}

static gbt_status gbti_count_missing_in_matrix(gbti_heap *heap, gbt_table_contents *contents,
                                               gbt_error *error) {
    const gbt_matrix *x = &contents->x;
    size_t step = gbti_divide_up(GBTI_TUNED(16384, 8), x->columns);
    float *values = NULL;
    GBTI_TRY(GBTI_CALLOC(heap, values, step * x->columns, error));
    for (size_t row = 0; row < x->rows; row += step) {
        size_t rows = gbti_min(step, x->rows - row);
        gbti_matrix_copy_rows(x, row, rows, values);
        contents->missing_cells += gbti_count_missing(values, rows * x->columns);
    }
    return GBT_OK;
}

/* Gives the table its matrix, whose columns are yet to be filled in, and room for its parts. */
static gbt_status gbti_lay_out_arrow_table(gbt_table *table, const gbti_arrow *arrow) {
    const size_t *widths = arrow->loader->widths;
    gbti_heap *heap = &table->heap;
    gbt_error *error = arrow->loader->error;
    gbti_batches *batches = &table->blocks;
    batches->count = arrow->batch_count;
    GBTI_TRY(GBTI_CALLOC(heap, batches->ends, batches->count, error));
    GBTI_TRY(GBTI_CALLOC(heap, batches->columns,
                         gbti_saturating_mul(batches->count, widths[GBTI_PART_FEATURES]), error));
    for (size_t i = 0, rows = 0; i < batches->count; i++) {
        rows += (size_t)arrow->chunks[i].rows;
        batches->ends[i] = rows;
    }
    for (size_t part = 0; part < GBTI_PART_FEATURES; part++) {
        if (widths[part] > 0) {
            GBTI_TRY(GBTI_CALLOC(heap, table->parts[part],
                                 gbti_saturating_mul(arrow->rows, widths[part]), error));
        }
    }
    table->contents.x = gbti_matrix_make(GBT_LAYOUT_ARROW, arrow->rows, widths[GBTI_PART_FEATURES]);
    table->contents.x.values = batches;
    return GBT_OK;
}

static gbt_status gbti_assemble_arrow(gbt_table *table, gbti_loader *loader, void *reader) {
    gbti_arrow *arrow = (gbti_arrow *)reader;
    GBTI_TRY(gbti_lay_out_arrow_table(table, arrow));
    GBTI_TRY(gbti_name_features(table, loader));
    for (size_t i = 0; i < loader->column_count; i++) {
        GBTI_TRY(gbti_read_arrow_column(arrow, i, table));
    }
    table->contents.unknown_cells = loader->notes.unknown_cells;
    table->contents.first_unknown_feature = loader->notes.first_unknown_feature;
    GBTI_TRY(gbti_finalize_labels(table, loader));
    return gbti_count_missing_in_matrix(&loader->heap, &table->contents, loader->error);
}

static gbt_status gbti_read_arrow(gbti_loader *loader, const struct ArrowSchema *schema,
                                  const struct ArrowArray *batches, size_t batch_count,
                                  gbt_table **table) {
    GBTI_TRY(gbti_require(schema, "the Arrow schema", loader->error));
    GBTI_TRY(gbti_require(batches, "the list of Arrow batches", loader->error));
    gbti_arrow_schema record = gbti_open_arrow_schema(schema);
    if (!record.release || !record.format || !gbti_same_string(record.format, "+s") ||
        record.child_count < 1 || !record.children) {
        return gbti_fail(loader->error, GBT_ERROR_ARGUMENT,
                         "the Arrow schema has been released, or is not that of a record batch");
    }
    if (loader->options.survey_only || loader->options.skip_unlabelled) {
        return gbti_fail(
            loader->error, GBT_ERROR_UNSUPPORTED,
            "Arrow batches are borrowed whole, so survey_only and skip_unlabelled do not apply");
    }
    gbti_arrow arrow = {loader, NULL,           batch_count, 0,    record.children,
                        NULL,   {NULL, {0, 0}}, NULL,        NULL, 0};
    GBTI_TRY(gbti_open_arrow_batches(&arrow, batches, record.child_count));
    GBTI_TRY(gbti_create_arrow_columns(&arrow, (size_t)record.child_count, record.metadata));
    return gbti_assemble(loader, gbti_assemble_arrow, &arrow, table);
}
