/* Makes a table of the rows that a reader has buffered. */

static gbt_table *gbti_table_create(gbti_loader *loader) {
    gbt_table *table = GBTI_NEW_ZEROED(&loader->kept, gbt_table, 1);
    if (!table) {
        gbti_out_of_memory(&loader->kept, loader->error);
        return NULL;
    }
    table->heap = loader->kept;
    loader->kept = gbti_heap_within(&loader->heap);
    table->allocator = loader->kept.allocator;
    table->contents = loader->notes;
    table->blocks = loader->blocks;
    table->doubles = loader->doubles;
    return table;
}

/* Takes the parts that come before the features. */
static gbt_status gbti_table_take_parts(gbt_table *table, gbti_loader *loader) {
    for (size_t part = 0; part < GBTI_PART_FEATURES; part++) {
        if (loader->widths[part] > 0) {
            table->parts[part] =
                (float *)gbti_byte_buffer_release(&table->heap, &loader->buffers[part]);
            if (!table->parts[part]) {
                return gbti_out_of_memory(&table->heap, loader->error);
            }
        }
    }
    return GBT_OK;
}

/* A feature that turned out to be numeric has not yet been compared with the missing numbers. */
static void gbti_mask_missing_numbers(const gbti_loader *loader, const gbti_table_column *column,
                                      const gbti_column_blocks *column_blocks) {
    bool wanted = loader->missing_number_count > 0 && column->part == GBTI_PART_FEATURES &&
                  !gbti_is_string_column(column);
    for (size_t block = 0; wanted && block < column_blocks->blocks->count; block++) {
        gbti_strided_floats run = gbti_values_in_block(column_blocks, block);
        for (size_t row = 0; row < run.count; row++) {
            float *value = &run.out[row * run.stride];
            *value = gbti_is_missing_number(loader, *value) ? gbti_nan() : *value;
        }
    }
}

/* Finalises the string columns of one part. `names` has an entry for each of its columns. */
static gbt_status gbti_finalize_string_columns(gbti_loader *loader, gbti_part part,
                                               const gbti_batches *blocks, gbt_feature *names) {
    for (size_t i = 0; i < loader->column_count; i++) {
        gbti_table_column *column = &loader->columns[i];
        if (column->part == part && gbti_finds_categories(column)) {
            gbti_column_blocks column_blocks = {blocks, column->place, loader->widths[part]};
            GBTI_TRY(
                gbti_finalize_string_column(loader, column, &column_blocks, &names[column->place]));
            gbti_mask_missing_numbers(loader, column, &column_blocks);
        }
    }
    return GBT_OK;
}

/* Only a sole label column is ever read as strings. */
static gbt_status gbti_finalize_labels(gbt_table *table, gbti_loader *loader) {
    gbt_feature label;
    memset(&label, 0, sizeof label);
    gbti_batches labels = gbti_one_block(&table->parts[GBTI_PART_LABELS], &table->contents.x.rows);
    GBTI_TRY(gbti_finalize_string_columns(loader, GBTI_PART_LABELS, &labels, &label));
    table->schema.classes = label.categories;
    table->schema.class_count = label.category_count;
    return GBT_OK;
}

/* Gives the table a schema of numeric features, on the loader's heap. */
static gbt_status gbti_name_features(gbt_table *table, gbti_loader *loader) {
    gbti_schema *schema = &table->schema;
    schema->feature_count = loader->widths[GBTI_PART_FEATURES];
    GBTI_TRY(GBTI_CALLOC(&loader->heap, schema->features, schema->feature_count, loader->error));
    for (size_t i = 0; i < loader->column_count; i++) {
        const gbti_table_column *column = &loader->columns[i];
        if (column->part == GBTI_PART_FEATURES) {
            schema->features[column->place].name = column->name;
        }
    }
    return GBT_OK;
}

/* The id depends only on the string, so that it is the same in every file and on every rank. */
static int64_t gbti_query_id_of(gbti_bytes text) {
    int64_t id = 0;
    bool plain = text.length == 1 || text.start[0] != '0';
    if (plain && gbti_parse_integer(text.start, text.length, &id) == text.length) {
        return id;
    }
    uint64_t hash = 0;
    for (size_t i = 0; i < text.length; i++) {
        hash = gbti_draw(hash, (unsigned char)text.start[i]);
    }
    return (int64_t)(hash >> 1);
}

static gbt_status gbti_table_number_queries(gbt_table *table, const gbti_loader *loader) {
    const float *numbers = table->parts[GBTI_PART_QUERIES];
    if (!numbers) {
        return GBT_OK;
    }
    int64_t *ids = GBTI_NEW(&table->heap, int64_t, table->contents.x.rows);
    if (!ids) {
        return gbti_out_of_memory(&table->heap, loader->error);
    }
    const gbti_table_column *column = loader->columns;
    while (column->part != GBTI_PART_QUERIES) {
        column++;
    }
    for (size_t row = 0; row < table->contents.x.rows; row++) {
        ids[row] =
            gbti_query_id_of(gbti_dictionary_string(&column->strings, (uint32_t)numbers[row]));
    }
    table->contents.options.query_ids = ids;
    return GBT_OK;
}

static void gbti_fill_missing_upper_bounds(float *bounds, size_t rows) {
    for (size_t row = 0; bounds && row < rows; row++) {
        bounds[row] = gbti_is_missing(bounds[row]) ? gbti_infinity() : bounds[row];
    }
}

/* Unnamed numeric features get no schema, so that they train the same model as a bare matrix. */
static bool gbti_schema_is_trivial(const gbti_schema *schema) {
    for (size_t i = 0; schema->features && i < schema->feature_count; i++) {
        if (schema->features[i].name || schema->features[i].kind != GBT_NUMERIC) {
            return false;
        }
    }
    return true;
}

/* The known schema, and any categories that were found beyond those that it has. */
static gbt_status gbti_take_known_schema(gbt_table *table, gbti_loader *loader) {
    const gbt_feature *found = table->schema.features;
    gbti_schema *schema = &table->schema;
    *schema = *loader->known;
    for (size_t i = 0; found && i < schema->feature_count; i++) {
        if (found[i].category_count == 0) {
            continue;
        }
        if (schema->features == loader->known->features) {
            GBTI_TRY(GBTI_DUPLICATE(&loader->heap, schema->features, schema->feature_count,
                                    loader->error));
        }
        schema->category_states = NULL;
        schema->features[i].categories = found[i].categories;
        schema->features[i].category_count = found[i].category_count;
    }
    return GBT_OK;
}

static size_t gbti_count_shifted_features(const gbti_loader *loader) {
    size_t count = 0;
    bool shifted = false;
    for (size_t i = 0; i < loader->column_count; i++) {
        const gbti_table_column *column = &loader->columns[i];
        shifted = shifted || (column->left_out_unasked && !column->has_role);
        count += shifted && column->part == GBTI_PART_FEATURES;
    }
    return count;
}

static gbt_status gbti_finalize_schema(gbt_table *table, gbti_loader *loader) {
    if (table->blocks.columns) {
        gbti_count_categories_in_matrix(loader, &table->contents.x);
    }
    if (loader->known) {
        GBTI_TRY(loader->has_reader && !loader->ended ? GBT_OK : gbti_check_unseen(loader));
        return gbti_take_known_schema(table, loader);
    }
    if (loader->column_count > 0) {
        GBTI_TRY(gbti_apply_id_rule(table, loader));
        table->contents.shifted_features = gbti_count_shifted_features(loader);
    }
    if (gbti_schema_is_trivial(&table->schema)) {
        table->schema.features = NULL;
    }
    return GBT_OK;
}

/* The last step for any format: copies the schema, and points the contents at the parts. */
static gbt_status gbti_table_publish(gbt_table *table, gbti_loader *loader) {
    GBTI_TRY(gbti_finalize_schema(table, loader));
    GBTI_TRY(gbti_table_record_attributes(table, loader));
    if (table->contents.x.layout == GBT_LAYOUT_CSR) {
        GBTI_TRY(gbti_table_add_attribute(table, "gbt.sparse", "true", loader->error));
    }
    GBTI_TRY(gbti_record_notation(table, loader));
    /* A reader's batch borrows the schema, which outlives it and may be far larger than its
     * rows. */
    if (!loader->in_batches || loader->options.survey_only) {
        GBTI_TRY(gbti_schema_own(&table->heap, &table->schema, loader->error));
    }
    GBTI_TRY(gbti_table_number_queries(table, loader));
    gbti_fill_missing_upper_bounds(table->parts[GBTI_PART_UPPER], table->contents.x.rows);
    gbt_data_options *options = &table->contents.options;
    table->contents.x.ignore_model_missing = 1;
    table->contents.labels = table->parts[GBTI_PART_LABELS];
    options->label_columns = loader->widths[GBTI_PART_LABELS];
    options->label_upper = table->parts[GBTI_PART_UPPER];
    options->weights = table->parts[GBTI_PART_WEIGHTS];
    options->base_margin = table->parts[GBTI_PART_MARGINS];
    options->base_margin_columns = loader->widths[GBTI_PART_MARGINS];
    options->features = table->schema.features;
    options->classes = table->schema.classes;
    options->class_count = table->schema.class_count;
    options->allocator = &table->allocator;
    return GBT_OK;
}

/* Puts the doubles in place of the table's one block of floats. */
static void gbti_take_doubles(gbt_table *table, const gbti_loader *loader, double *exact) {
    gbt_matrix *x = &table->contents.x;
    const float *floats = table->blocks.floats[0];
    for (size_t row = 0; row < x->rows; row++) {
        for (size_t i = 0; i < loader->column_count; i++) {
            const gbti_table_column *column = &loader->columns[i];
            if (column->part != GBTI_PART_FEATURES) {
                continue;
            }
            size_t item = row * x->columns + column->place;
            if (gbti_is_string_column(column) || gbti_is_missing(floats[item])) {
                exact[item] = floats[item];
            }
        }
    }
    gbti_free(&table->heap, table->blocks.floats[0]);
    table->blocks.floats[0] = NULL;
    *x = gbt_strided(exact, GBT_F64, x->rows, x->columns, (ptrdiff_t)(x->columns * sizeof *exact),
                     sizeof *exact);
}

/* Drops the unlabelled rows now, before the labels are compacted. */
static gbt_status gbti_take_double_buffer(gbt_table *table, gbti_loader *loader, double **exact) {
    *exact = (double *)gbti_byte_buffer_release(&table->heap, &loader->double_buffer);
    if (!*exact) {
        return gbti_out_of_memory(&table->heap, loader->error);
    }
    gbti_keep_labelled(loader, table->parts[GBTI_PART_LABELS], 0, loader->rows, *exact,
                       loader->widths[GBTI_PART_FEATURES] * sizeof **exact);
    return GBT_OK;
}

static gbt_status gbti_assemble_dense(gbt_table *table, gbti_loader *loader, void *reader) {
    (void)reader;
    gbt_matrix *x = &table->contents.x;
    gbti_batches *blocks = &table->blocks;
    GBTI_TRY(gbti_table_take_parts(table, loader));
    GBTI_TRY(gbti_end_block(&table->heap, &loader->buffers[GBTI_PART_FEATURES], loader->rows,
                            blocks, loader->error));
    *x = gbt_dense(blocks->floats[0], loader->rows, loader->widths[GBTI_PART_FEATURES]);
    if (blocks->count > 1) {
        x->layout = GBT_LAYOUT_ARROW;
        x->values = blocks;
    }

    /* Labels come first, so that a row without one adds no category. */
    GBTI_TRY(gbti_finalize_labels(table, loader));
    double *exact = NULL;
    GBTI_TRY(loader->doubles ? gbti_take_double_buffer(table, loader, &exact) : GBT_OK);
    gbti_keep_labelled_blocks(table, loader);
    x->rows = gbti_keep_labelled_rows(loader, table->parts);
    table->contents.unlabelled_rows += loader->rows - x->rows;
    if (!loader->has_reader) {
        GBTI_TRY(gbti_name_features(table, loader));
        GBTI_TRY(gbti_finalize_string_columns(loader, GBTI_PART_FEATURES, blocks,
                                              table->schema.features));
    }
    for (size_t i = 0; i < blocks->count; i++) {
        size_t rows = blocks->ends[i] - gbti_batch_start(blocks, i);
        table->contents.missing_cells += gbti_count_missing(blocks->floats[i], rows * x->columns);
        gbti_count_categories_in_rows(loader, blocks->floats[i], rows);
    }
    if (exact) {
        gbti_take_doubles(table, loader, exact);
    }
    return GBT_OK;
}

/* Moves the buffered rows into `table`, as its matrix and parts, and borrows a schema for it. */
typedef gbt_status (*gbti_assembler)(gbt_table *table, gbti_loader *loader, void *reader);

static gbt_status gbti_assemble(gbti_loader *loader, gbti_assembler fill, void *reader,
                                gbt_table **out) {
    gbt_table *table = gbti_table_create(loader);
    if (!table) {
        return GBT_ERROR_MEMORY;
    }
    gbt_status status = fill(table, loader, reader);
    if (status == GBT_OK) {
        status = gbti_table_publish(table, loader);
    }
    if (status != GBT_OK) {
        gbt_table_free(table);
        return status;
    }
    loader->rows = 0;
    loader->notes.unknown_cells = 0;
    loader->notes.bad_rows = 0;
    loader->notes.blank_rows = 0;
    loader->notes.total_rows = 0;
    *out = table;
    return GBT_OK;
}

/* For a survey: counts the uses of each string in the buffered rows, and drops the rows. */
static void gbti_discard_surveyed_rows(gbti_loader *loader) {
    float *parts[GBTI_PARTS];
    for (size_t part = 0; part < GBTI_PARTS; part++) {
        parts[part] = (float *)(void *)loader->buffers[part].bytes;
        loader->buffers[part].size = 0;
    }
    loader->double_buffer.size = 0;
    size_t rows = gbti_keep_labelled_rows(loader, parts);
    gbti_count_categories_in_rows(loader, parts[GBTI_PART_FEATURES], rows);
    for (size_t i = 0; i < loader->column_count; i++) {
        gbti_table_column *column = &loader->columns[i];
        if (column->part != GBTI_PART_NONE && gbti_finds_categories(column)) {
            gbti_strided_floats column_blocks = {gbti_value_address(loader, parts, column, 0), rows,
                                                 loader->widths[column->part]};
            gbti_count_string_uses(&column->strings, column_blocks);
        }
    }
    loader->notes.missing_cells +=
        gbti_count_missing(parts[GBTI_PART_FEATURES], rows * loader->widths[GBTI_PART_FEATURES]);
    loader->notes.unlabelled_rows += loader->rows - rows;
    loader->notes.surveyed_rows += rows;
    loader->rows = 0;
}
