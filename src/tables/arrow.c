/* Makes a table of Arrow record batches.
 *
 * Numbers are read where they lie. So are a dictionary's indices, through a float for each of its
 * entries. Any other column takes a float for each row. */

/* One column, through all the batches. */
typedef struct gbti_arrow_column {
    gbti_table_column *column;
    size_t index;
    const gbti_arrow_type *type;       /* of its values */
    const gbti_arrow_type *index_type; /* null unless it has a dictionary */
    gbti_run cells;                    /* the floats made for it, batch after batch */
} gbti_arrow_column;

typedef struct gbti_arrow {
    gbti_loader *loader;
    gbti_arrow_schema schema;
    const struct ArrowArray *batches;
    size_t batch_count;
    size_t rows;
    gbti_batch_column *views; /* of the column in hand, one for each batch */
} gbti_arrow;

static gbti_arrow_array gbti_arrow_child(const gbti_arrow *arrow, size_t batch, size_t column) {
    return gbti_open_arrow_array(gbti_open_arrow_array(arrow->batches, batch).children[column], 0);
}

GBTI_COLD
static gbt_status gbti_check_arrow_batches(gbti_arrow *arrow, gbt_error *error) {
    for (size_t i = 0; i < arrow->batch_count; i++) {
        gbti_arrow_array batch = gbti_open_arrow_array(arrow->batches, i);
        bool sound = batch.release && batch.child_count == arrow->schema.child_count &&
                     batch.children && batch.offset >= 0 && batch.length >= 0;
        if (!sound) {
            return gbti_fail(error, GBT_ERROR_ARGUMENT,
                             "Arrow batch %zu has been released, or does not fit the schema", i);
        }
        if (batch.null_count != 0 && batch.buffer_count > 0 && batch.buffers && batch.buffers[0]) {
            return gbti_fail(error, GBT_ERROR_UNSUPPORTED, "Arrow batch %zu has rows that are null",
                             i);
        }
        if ((uint64_t)batch.length > GBTI_MOST_ROWS - arrow->rows) {
            return gbti_fail(error, GBT_ERROR_ARGUMENT, "the batches have over %u rows",
                             GBTI_MOST_ROWS);
        }
        arrow->rows += (size_t)batch.length;
    }
    return GBT_OK;
}

GBTI_COLD
static gbti_arrow_column gbti_open_arrow_column(const gbti_arrow *arrow, size_t index) {
    gbti_arrow_schema field = gbti_open_arrow_schema(arrow->schema.children[index]);
    gbti_arrow_column opened = {&arrow->loader->columns[index],
                                index,
                                gbti_find_arrow_type(field.format),
                                NULL,
                                {NULL, 0, 1}};
    if (field.dictionary && opened.type) {
        gbti_arrow_schema entries = gbti_open_arrow_schema(field.dictionary);
        opened.index_type = opened.type;
        bool usable = opened.type->kind == GBTI_ARROW_NUMBERS &&
                      gbti_is_integer_type(gbti_stored_arrow_type(opened.type)) &&
                      !entries.dictionary;
        opened.type = usable ? gbti_find_arrow_type(entries.format) : NULL;
    }
    return opened;
}

GBTI_COLD
static gbt_status gbti_create_arrow_columns(const gbti_arrow *arrow, gbt_error *error) {
    gbti_loader *loader = arrow->loader;
    GBTI_TRY(gbti_create_columns(loader, (size_t)arrow->schema.child_count, error));
    for (size_t i = 0; i < loader->column_count; i++) {
        const char *name = gbti_open_arrow_schema(arrow->schema.children[i]).name;
        gbti_arrow_column opened = gbti_open_arrow_column(arrow, i);
        bool worded = opened.index_type || (opened.type && gbti_is_arrow_text(opened.type));
        opened.column->name = name ? name : "";
        opened.column->reading = worded ? GBTI_READ_NEW_WORDS : GBTI_READ_NUMBERS;
    }
    return gbti_assign_typed_columns(loader, error);
}

static bool gbti_is_read_in_place(const gbti_loader *loader, const gbti_arrow_column *from) {
    return !from->index_type && from->type->kind == GBTI_ARROW_NUMBERS &&
           gbti_takes_numbers_as_they_are(loader, from->column);
}

/* Whether a batch's dictionary lies where that of the batch before does, so that they can share its
 * floats. Both have been checked. */
static bool gbti_repeats_dictionary(const gbti_arrow *arrow, size_t batch, size_t column) {
    const struct ArrowArray *entries = gbti_arrow_child(arrow, batch, column).dictionary;
    if (batch == 0 || !entries) {
        return false;
    }
    gbti_arrow_array a =
        gbti_open_arrow_array(gbti_arrow_child(arrow, batch - 1, column).dictionary, 0);
    gbti_arrow_array b = gbti_open_arrow_array(entries, 0);
    return a.length == b.length && a.offset == b.offset && a.null_count == b.null_count &&
           a.buffer_count == b.buffer_count && a.buffers && b.buffers &&
           memcmp(a.buffers, b.buffers, (size_t)a.buffer_count * sizeof *a.buffers) == 0;
}

/* Checks the column, and counts the floats that it needs. */
GBTI_COLD
static gbt_status gbti_size_arrow_column(const gbti_arrow *arrow, gbti_arrow_column *from,
                                         gbt_error *error) {
    const gbti_loader *loader = arrow->loader;
    if (!from->type || (gbti_is_arrow_text(from->type) && !gbti_reads_words(from->column))) {
        return gbti_fail(error, GBT_ERROR_UNSUPPORTED, "%s %s; cast it, or --ignore it",
                         gbti_name_column(loader, from->column).text,
                         from->type
                             ? "holds text where numbers are needed"
                             : "has an Arrow type that is not a number, time, truth or text");
    }
    for (size_t i = 0; i < arrow->batch_count; i++) {
        gbti_arrow_array batch = gbti_open_arrow_array(arrow->batches, i);
        gbti_arrow_array array = gbti_arrow_child(arrow, i, from->index);
        bool sound = gbti_is_sound_array(&array, from->index_type ? from->index_type : from->type,
                                         batch.offset, batch.length) &&
                     (array.dictionary != NULL) == (from->index_type != NULL);
        int64_t count = gbti_is_read_in_place(loader, from) ? 0 : batch.length;
        if (sound && array.dictionary) {
            gbti_arrow_array entries = gbti_open_arrow_array(array.dictionary, 0);
            count = entries.length;
            sound = gbti_is_sound_array(&entries, from->type, 0, count);
        }
        if (!sound || (uint64_t)count > SIZE_MAX - from->cells.count) {
            return gbti_refuse_arrow_column(loader, from->column, error);
        }
        from->cells.count += gbti_repeats_dictionary(arrow, i, from->index) ? 0 : (size_t)count;
    }
    return GBT_OK;
}

/* A stretch of one column, and the floats that are made for it. */
typedef struct gbti_arrow_stretch {
    gbti_arrow_array array;
    size_t first, rows; /* of the array */
    size_t table_row;   /* of the first */
    float *cells;
    bool repeats_dictionary; /* whose floats end at `cells` */
} gbti_arrow_stretch;

/* Reads the entries that some row uses. The others keep the NaN that marks them as unread. */
GBTI_COLD
static gbt_status gbti_read_arrow_dictionary(gbti_loader *loader, const gbti_arrow_column *from,
                                             gbti_arrow_stretch *stretch, gbti_batch_column *view,
                                             gbt_error *error) {
    const uint32_t unread = UINT32_MAX;
    gbti_arrow_array entries = gbti_open_arrow_array(stretch->array.dictionary, 0);
    if (!stretch->repeats_dictionary) {
        memset(stretch->cells, 0xff, (size_t)entries.length * sizeof *stretch->cells);
        stretch->cells += entries.length;
    }
    float *codes = stretch->cells - entries.length;
    *view = gbti_view_arrow_numbers(&stretch->array, from->index_type, stretch->first);
    view->codes = codes;
    for (size_t row = 0; row < stretch->rows; row++) {
        if (!gbti_batch_is_filled(view, row)) {
            continue;
        }
        int64_t index = gbti_load_integer(view->column.values, view->column.type, row);
        if (index < 0 || index >= entries.length) {
            return gbti_fail(error, GBT_ERROR_DATA,
                             "row %zu, %s: index %lld is not in its dictionary",
                             stretch->table_row + row, gbti_name_column(loader, from->column).text,
                             (long long)index);
        }
        if (gbti_float_bits(codes[index]) == unread) {
            GBTI_TRY(gbti_read_arrow_value(loader, from->column, &entries, from->type,
                                           (size_t)index, stretch->table_row + row, &codes[index],
                                           error));
        }
    }
    return GBT_OK;
}

/* Moves the stretch's cells past those that it has used. */
static gbt_status gbti_read_arrow_stretch(gbti_loader *loader, const gbti_arrow_column *from,
                                          gbti_arrow_stretch *stretch, gbti_batch_column *view,
                                          gbt_error *error) {
    if (from->index_type) {
        return gbti_read_arrow_dictionary(loader, from, stretch, view, error);
    }
    if (gbti_is_read_in_place(loader, from)) {
        *view = gbti_view_arrow_numbers(&stretch->array, from->type, stretch->first);
        return GBT_OK;
    }
    gbti_batch_column floats = {{stretch->cells, GBT_F32, sizeof(float)}, NULL, 0, NULL};
    *view = floats;
    for (size_t row = 0; row < stretch->rows; row++) {
        GBTI_TRY(gbti_read_arrow_value(loader, from->column, &stretch->array, from->type,
                                       stretch->first + row, stretch->table_row + row,
                                       stretch->cells++, error));
    }
    return GBT_OK;
}

/* Fills `views`. The floats that they point to are on `heap`. */
static gbt_status gbti_read_arrow_column(gbti_arrow *arrow, gbti_heap *heap,
                                         gbti_arrow_column *from, gbt_error *error) {
    GBTI_TRY(gbti_size_arrow_column(arrow, from, error));
    GBTI_TRY(GBTI_TAKE(heap, from->cells.out, from->cells.count, error));
    gbti_arrow_stretch stretch;
    stretch.table_row = 0;
    stretch.cells = from->cells.out;
    for (size_t i = 0; i < arrow->batch_count; i++) {
        gbti_arrow_array batch = gbti_open_arrow_array(arrow->batches, i);
        stretch.array = gbti_arrow_child(arrow, i, from->index);
        stretch.first = (size_t)batch.offset;
        stretch.rows = (size_t)batch.length;
        stretch.repeats_dictionary = gbti_repeats_dictionary(arrow, i, from->index);
        GBTI_TRY(gbti_read_arrow_stretch(arrow->loader, from, &stretch, &arrow->views[i], error));
        stretch.table_row += stretch.rows;
    }
    return GBT_OK;
}

GBTI_COLD
static gbt_status gbti_add_arrow_feature(gbti_arrow *arrow, gbt_table *table, gbti_batches *batches,
                                         gbti_arrow_column *from, gbt_error *error) {
    gbti_table_column *column = from->column;
    GBTI_TRY(gbti_read_arrow_column(arrow, &table->heap, from, error));
    for (size_t i = 0; i < arrow->batch_count; i++) {
        batches->columns[i * table->contents.x.columns + column->place] = arrow->views[i];
    }
    if (column->reading != GBTI_READ_NEW_WORDS) {
        return GBT_OK;
    }
    gbt_feature *names = &table->schema.features[column->place];
    gbti_batches block = gbti_one_block(&from->cells.out, &from->cells.count);
    gbti_column_cells cells = {&block, 0, 1};
    return gbti_settle_column(arrow->loader, column, &cells, names, error);
}

/* Labels, weights and the like are copied, as gbt_data_options wants them. */
static gbt_status gbti_copy_arrow_column(gbti_arrow *arrow, gbt_table *table,
                                         const gbti_batches *batches, gbti_arrow_column *from,
                                         gbt_error *error) {
    gbti_loader *loader = arrow->loader;
    GBTI_TRY(gbti_read_arrow_column(arrow, &loader->heap, from, error));
    size_t stride = loader->widths[from->column->part];
    for (size_t i = 0, row = 0; i < batches->count; row = batches->ends[i++]) {
        gbti_run to = {gbti_cell_in(loader, table->parts, from->column, row),
                       batches->ends[i] - row, stride};
        gbti_read_batch_column(&arrow->views[i], 0, gbti_nan(), to);
        for (size_t j = 0; j < to.count; j++) {
            GBTI_TRY(gbti_check_usable(loader, from->column, to.out[j * stride], row + j, error));
        }
    }
    gbti_free(&loader->heap, from->cells.out);
    return GBT_OK;
}

GBTI_COLD
static gbt_status gbti_count_missing_cells(gbti_heap *heap, gbt_table_contents *contents,
                                           gbt_error *error) {
    const gbt_matrix *x = &contents->x;
    size_t step = gbti_divide_up(GBTI_TUNED(16384, 8), x->columns);
    float *values = NULL;
    GBTI_TRY(GBTI_TAKE(heap, values, step * x->columns, error));
    for (size_t row = 0; row < x->rows; row += step) {
        size_t rows = gbti_min(step, x->rows - row);
        gbti_matrix_copy_rows(x, row, rows, values);
        contents->missing_cells += gbti_count_missing(values, rows * x->columns);
    }
    return GBT_OK;
}

/* Gives the table its matrix, whose columns are yet to be filled in, and room for its parts. */
GBTI_COLD
static gbt_status gbti_lay_out_arrow_table(gbt_table *table, const gbti_arrow *arrow,
                                           gbti_batches **out, gbt_error *error) {
    const size_t *widths = arrow->loader->widths;
    gbti_heap *heap = &table->heap;
    gbti_batches *batches = NULL;
    GBTI_TRY(GBTI_TAKE(heap, batches, 1, error));
    batches->count = arrow->batch_count;
    GBTI_TRY(GBTI_TAKE(heap, batches->ends, batches->count, error));
    GBTI_TRY(GBTI_TAKE(heap, batches->columns,
                       gbti_product(batches->count, widths[GBTI_PART_FEATURES]), error));
    for (size_t i = 0, rows = 0; i < batches->count; i++) {
        rows += (size_t)gbti_open_arrow_array(arrow->batches, i).length;
        batches->ends[i] = rows;
    }
    for (size_t part = 0; part < GBTI_PART_FEATURES; part++) {
        if (widths[part] > 0) {
            GBTI_TRY(GBTI_TAKE(heap, table->parts[part], gbti_product(arrow->rows, widths[part]),
                               error));
        }
    }
    table->contents.x = gbti_matrix_make(GBT_LAYOUT_ARROW, arrow->rows, widths[GBTI_PART_FEATURES]);
    table->contents.x.values = batches;
    *out = batches;
    return GBT_OK;
}

GBTI_COLD
static gbt_status gbti_assemble_arrow(gbt_table *table, gbti_loader *loader, void *reader,
                                      gbt_error *error) {
    gbti_arrow *arrow = (gbti_arrow *)reader;
    gbti_batches *batches = NULL;
    GBTI_TRY(gbti_lay_out_arrow_table(table, arrow, &batches, error));
    GBTI_TRY(gbti_name_features(table, loader, error));
    for (size_t i = 0; i < loader->column_count; i++) {
        gbti_arrow_column from = gbti_open_arrow_column(arrow, i);
        if (from.column->part == GBTI_PART_FEATURES) {
            GBTI_TRY(gbti_add_arrow_feature(arrow, table, batches, &from, error));
        } else if (from.column->part != GBTI_PART_NONE) {
            GBTI_TRY(gbti_copy_arrow_column(arrow, table, batches, &from, error));
        }
    }
    table->contents.unknown_cells = loader->notes.unknown_cells;
    table->contents.first_unknown_feature = loader->notes.first_unknown_feature;
    GBTI_TRY(gbti_settle_labels(table, loader, error));
    return gbti_count_missing_cells(&loader->heap, &table->contents, error);
}

GBTI_COLD
static gbt_status gbti_read_arrow(gbti_loader *loader, const struct ArrowSchema *schema,
                                  const struct ArrowArray *batches, size_t batch_count,
                                  gbt_table **table, gbt_error *error) {
    GBTI_TRY(gbti_require(schema, "the Arrow schema", error));
    GBTI_TRY(gbti_require(batches, "the list of Arrow batches", error));
    gbti_arrow arrow = {loader, gbti_open_arrow_schema(schema), batches, batch_count, 0, NULL};
    if (!arrow.schema.release || !arrow.schema.format ||
        !gbti_same_text(arrow.schema.format, "+s") || arrow.schema.child_count < 1 ||
        !arrow.schema.children) {
        return gbti_fail(error, GBT_ERROR_ARGUMENT,
                         "the Arrow schema has been released, or is not that of a record batch");
    }
    if (loader->options.survey_only || loader->options.skip_unlabelled) {
        return gbti_fail(
            error, GBT_ERROR_UNSUPPORTED,
            "Arrow batches are borrowed whole, so survey_only and skip_unlabelled do not apply");
    }
    GBTI_TRY(gbti_check_arrow_batches(&arrow, error));
    GBTI_TRY(gbti_create_arrow_columns(&arrow, error));
    GBTI_TRY(GBTI_TAKE(&loader->heap, arrow.views, batch_count, error));
    return gbti_assemble(loader, gbti_assemble_arrow, &arrow, table, error);
}
