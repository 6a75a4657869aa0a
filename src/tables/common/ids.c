/* Finds and leaves out the columns of nearly all-distinct strings. Trees can only memorise those,
 * and the model would carry every string. */

#define GBTI_MIN_ID_VALUES 50

GBT_API size_t gbt_find_id_columns(const gbt_feature *features, const size_t *string_cells,
                                   size_t count, unsigned char *is_id) {
    size_t found = 0;
    for (size_t i = 0; is_id && i < count; i++) {
        size_t counts = features && string_cells ? string_cells[i] : 0;
        is_id[i] =
            counts >= GBTI_MIN_ID_VALUES && features[i].category_count >= counts - counts / 10;
        found += is_id[i];
    }
    if (found > 0 && found == count) {
        memset(is_id, 0, count);
        return 0;
    }
    return found;
}

GBT_API gbt_status gbt_check_id_columns(const gbt_feature *features, const unsigned char *is_id,
                                        size_t count, gbt_error *error) {
    gbti_clear_error(error);
    for (size_t i = 0; features && is_id && i < count; i++) {
        const gbt_feature *feature = &features[i];
        const char *amount =
            is_id[i] ? gbti_find_common_amount(feature->categories, feature->category_count) : NULL;
        if (!amount) {
            continue;
        }
        char name[48];
        gbti_format(name, sizeof name, "feature %zu", i);
        if (feature->name) {
            gbti_format(name, sizeof name, "column \"%.*s\"",
                        gbti_excerpt_length(gbti_bytes_of(feature->name)), feature->name);
        }
        return gbti_fail(error, GBT_ERROR_DATA,
                         "%s has amounts such as \"%.*s\" that cannot be read as numbers; write "
                         "plain numbers or dates, or say --ignore or --categorical",
                         name, gbti_excerpt_length(gbti_bytes_of(amount)), amount);
    }
    return GBT_OK;
}

static gbt_status gbti_list_string_counts(gbt_table *table, const gbti_loader *loader) {
    size_t *counts = NULL;
    GBTI_TRY(GBTI_CALLOC(&table->heap, counts, table->contents.x.columns, loader->error));
    for (size_t i = 0; i < loader->column_count; i++) {
        const gbti_table_column *column = &loader->columns[i];
        if (gbti_is_category_feature(column) && !column->named_categorical) {
            counts[column->place] = column->category_values;
        }
    }
    table->contents.string_cells = counts;
    return GBT_OK;
}

/* Removes the marked columns from `rows` rows of `width` items. */
static void gbti_remove_marked(void *items, size_t item_size, size_t rows, size_t width,
                               const unsigned char *marks) {
    const char *from = (const char *)items;
    char *to = (char *)items;
    for (size_t row = 0; row < rows; row++) {
        for (size_t i = 0; i < width; i++, from += item_size) {
            if (!marks[i]) {
                memmove(to, from, item_size);
                to += item_size;
            }
        }
    }
}

static void gbti_remove_id_values(gbt_table *table, const unsigned char *is_id, size_t count) {
    gbt_matrix *x = &table->contents.x;
    gbti_batches *blocks = &table->blocks;
    if (blocks->columns) {
        gbti_remove_marked(blocks->columns, sizeof *blocks->columns, blocks->count, x->columns,
                           is_id);
    }
    for (size_t i = 0; blocks->floats && i < blocks->count; i++) {
        size_t rows = blocks->ends[i] - gbti_batch_start(blocks, i);
        gbti_remove_marked(blocks->floats[i], sizeof(float), rows, x->columns, is_id);
    }
    gbti_remove_marked(table->schema.features, sizeof(gbt_feature), 1, x->columns, is_id);
    table->schema.feature_count -= count;
    x->columns -= count;
    if (blocks->floats && x->layout == GBT_LAYOUT_DENSE) {
        *x = gbt_dense(blocks->floats[0], x->rows, x->columns);
    }
}

/* Makes the marked features ignored columns, and lists them as a role would name them. */
static gbt_status gbti_ignore_id_columns(gbt_table *table, gbti_loader *loader,
                                         const unsigned char *is_id, size_t count) {
    gbt_table_contents *contents = &table->contents;
    const char **names = NULL;
    GBTI_TRY(GBTI_CALLOC(&table->heap, names, count, loader->error));
    contents->id_columns = names;
    contents->ignored_columns += count;
    loader->widths[GBTI_PART_FEATURES] -= count;
    for (size_t i = 0; i < loader->column_count; i++) {
        gbti_table_column *column = &loader->columns[i];
        if (column->part != GBTI_PART_FEATURES) {
            continue;
        }
        if (!is_id[column->place]) {
            column->place -= contents->id_column_count;
            continue;
        }
        char position[24];
        gbti_format(position, sizeof position, "%zu", i);
        const char *name = column->name ? column->name : position;
        GBTI_TRY(gbti_duplicate_string(&table->heap, &name, loader->error));
        names[contents->id_column_count++] = name;
        column->part = GBTI_PART_NONE;
        column->left_out_unasked = true;
        contents->missing_cells -=
            contents->x.rows + contents->surveyed_rows - column->category_values;
    }
    return GBT_OK;
}

/* For a table without `model` or `like`, before it copies its schema. */
static gbt_status gbti_apply_id_rule(gbt_table *table, gbti_loader *loader) {
    GBTI_TRY(gbti_list_string_counts(table, loader));
    if (!loader->options.drop_id_columns) {
        return GBT_OK;
    }
    size_t width = table->contents.x.columns;
    unsigned char *is_id = NULL;
    GBTI_TRY(GBTI_CALLOC(&loader->heap, is_id, width, loader->error));
    size_t count =
        gbt_find_id_columns(table->schema.features, table->contents.string_cells, width, is_id);
    if (count == 0) {
        return GBT_OK;
    }
    GBTI_TRY(gbt_check_id_columns(table->schema.features, is_id, width, loader->error));
    GBTI_TRY(gbti_ignore_id_columns(table, loader, is_id, count));
    gbti_remove_id_values(table, is_id, count);
    return gbti_list_string_counts(table, loader);
}
